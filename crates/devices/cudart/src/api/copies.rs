//! Copying and filling memory.

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use super::allocation::{Extent, Pitched};
use crate::device::{self, Handle};
use crate::memory::{self, is_on_device};
use crate::status::{Result, Status, refuse, report, require};
use crate::{check, order};

/// A `cudaMemcpyKind`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Direction(u32);

impl Direction {
    const WITHIN_DEVICES: Direction = Direction(3);

    /// Whether it says that the destination is the device's, and whether the source is.
    fn claims(self) -> Result<(bool, bool)> {
        match self.0 {
            0..=3 => Ok((self.0 & 1 != 0, self.0 & 2 != 0)),
            4 => Ok((false, false)),
            _ => Err(Status::INVALID_DIRECTION),
        }
    }
}

/// One side of a `cudaMemcpy3DParms`.
#[repr(C)]
struct Side {
    array: usize,
    position: [usize; 3],
    rows: Pitched,
}

#[repr(C)]
struct Copy3d {
    from: Side,
    to: Side,
    extent: Extent,
    direction: Direction,
}

/// Refuses a range of host memory that a device cannot reach though it must, or that outruns its
/// allocation. The simulator checks its own addresses.
fn check_range(address: u64, size: usize, must_be_reachable: bool) -> Result {
    let is_valid = is_on_device(address)
        || match memory::holding(address) {
            Some(range) => size <= range.size - (address - range.start) as usize,
            None => address != 0 && !must_be_reachable,
        };
    if !is_valid {
        check::explain(match memory::holding(address) {
            Some(range) => format!(
                "{size} bytes at offset {} outrun an allocation of {}",
                address - range.start,
                range.size
            ),
            None if address == 0 => "an address is null".to_owned(),
            None => format!("{address:#x} is to be the device's, but is an address of the host"),
        });
    }
    require(is_valid, Status::INVALID_VALUE)
}

/// # Safety
/// A host address is valid for `size` bytes.
unsafe fn copy(to: u64, from: u64, size: usize, direction: Direction, handle: Handle) -> Result {
    let ((writes_device, reads_device), stream) =
        (direction.claims()?, device::queue(handle)?.stream);
    stream.synchronize()?;
    if size == 0 {
        return Ok(());
    }
    check_range(to, size, writes_device)?;
    check_range(from, size, reads_device)?;
    order::transferred(to, Some(from), size, handle);
    if !is_on_device(from) {
        check::reading_host(from, size);
    }
    let (host_to, host_from) = (
        with_exposed_provenance_mut::<u8>(to as usize),
        with_exposed_provenance::<u8>(from as usize),
    );
    // SAFETY: the caller's promise; the copy is waited for.
    let copied = unsafe {
        match (is_on_device(to), is_on_device(from)) {
            (true, true) => stream.start_copy(to, from, size),
            (true, false) => stream.start_write(to, host_from, size),
            (false, true) => stream.start_read(host_to, from, size),
            (false, false) => {
                host_to.copy_from(host_from, size);
                Ok(())
            }
        }
    };
    Ok(copied.and_then(|()| stream.synchronize()).inspect_err(report)?)
}

fn fill(to: u64, value: i32, size: usize, handle: Handle) -> Result {
    let stream = device::queue(handle)?.stream;
    stream.synchronize()?;
    order::transferred(to, None, size, handle);
    if size == 0 || is_on_device(to) {
        let filled = stream.start_fill(to, value as u8, size).and_then(|()| stream.synchronize());
        return Ok(filled.inspect_err(report)?);
    }
    check_range(to, size, true)?;
    // SAFETY: the range lies in memory that the program has allocated or registered here.
    unsafe { with_exposed_provenance_mut::<u8>(to as usize).write_bytes(value as u8, size) };
    Ok(())
}

/// The address of each row of a block that starts at `position`.
fn rows_of(
    rows: Pitched,
    position: [usize; 3],
    extent: Extent,
) -> Result<impl Iterator<Item = u64>> {
    let [x, y, z] = position;
    let is_one_row = extent.height <= 1 && extent.depth <= 1;
    require(is_one_row || x.saturating_add(extent.width) <= rows.pitch, Status::INVALID_PITCH)?;
    let row = move |slice: usize, row: usize| {
        let number = (z + slice).wrapping_mul(rows.height).wrapping_add(y + row);
        rows.address.wrapping_add(number.wrapping_mul(rows.pitch).wrapping_add(x) as u64)
    };
    Ok((0..extent.depth).flat_map(move |slice| (0..extent.height).map(move |it| row(slice, it))))
}

fn plane(
    address: u64,
    pitch: usize,
    width: usize,
    height: usize,
) -> Result<impl Iterator<Item = u64>> {
    rows_of(Pitched { address, pitch, width, height }, [0; 3], Extent { width, height, depth: 1 })
}

/// The address `offset` bytes into a device variable that has room for `size` more.
fn in_variable(symbol: usize, offset: usize, size: usize) -> Result<u64> {
    let variable = device::current()?.variable(symbol)?;
    require(offset.saturating_add(size) <= variable.size, Status::INVALID_VALUE)?;
    Ok(variable.address + offset as u64)
}

/// Exports each operation twice: on the default stream, and with a stream as the last parameter.
macro_rules! export_with_stream {
    ($stream:ident; $(fn $($waiting:ident)|+, $($queued:ident)|+ ($($parameters:tt)*) $body:block)*) => {$(
        export! {
            fn $($waiting)|+ ($($parameters)*) {
                let $stream = Handle::WAITING;
                $body
            }
            fn $($queued)|+ ($($parameters)*, $stream: Handle) $body
        }
    )*};
}

export_with_stream! {
    stream;

    fn cudaMemcpy | cudaMemcpy_ptds, cudaMemcpyAsync | cudaMemcpyAsync_ptsz(
        to: u64, from: u64, size: usize, direction: Direction
    ) {
        // SAFETY: the caller vouches for host addresses.
        unsafe { copy(to, from, size, direction, stream) }
    }
    fn cudaMemcpyPeer, cudaMemcpyPeerAsync(
        to: u64, to_device: i32, from: u64, from_device: i32, size: usize
    ) {
        if stream == Handle::WAITING {
            order::streams_parted();
        }
        device::numbered(to_device).and(device::numbered(from_device))?;
        // SAFETY: in this direction, only known memory is accepted.
        unsafe { copy(to, from, size, Direction::WITHIN_DEVICES, stream) }?;
        if stream == Handle::WAITING {
            order::streams_parted();
        }
        Ok(())
    }
    fn cudaMemcpyToSymbol | cudaMemcpyToSymbol_ptds,
        cudaMemcpyToSymbolAsync | cudaMemcpyToSymbolAsync_ptsz(
        symbol: usize, from: u64, size: usize, offset: usize, direction: Direction
    ) {
        // SAFETY: the caller vouches for host addresses.
        unsafe { copy(in_variable(symbol, offset, size)?, from, size, direction, stream) }
    }
    fn cudaMemcpyFromSymbol | cudaMemcpyFromSymbol_ptds,
        cudaMemcpyFromSymbolAsync | cudaMemcpyFromSymbolAsync_ptsz(
        to: u64, symbol: usize, size: usize, offset: usize, direction: Direction
    ) {
        // SAFETY: the caller vouches for host addresses.
        unsafe { copy(to, in_variable(symbol, offset, size)?, size, direction, stream) }
    }
    fn cudaMemcpy2D | cudaMemcpy2D_ptds, cudaMemcpy2DAsync | cudaMemcpy2DAsync_ptsz(
        to: u64, to_pitch: usize, from: u64, from_pitch: usize, width: usize, height: usize,
        direction: Direction
    ) {
        let mut rows = plane(to, to_pitch, width, height)?.zip(plane(from, from_pitch, width, height)?);
        // SAFETY: the caller vouches for host addresses.
        rows.try_for_each(|(to, from)| unsafe { copy(to, from, width, direction, stream) })
    }
    fn cudaMemcpy3D | cudaMemcpy3D_ptds, cudaMemcpy3DAsync | cudaMemcpy3DAsync_ptsz(
        block: Option<&Copy3d>
    ) {
        let &Copy3d { ref from, ref to, extent, direction } = block.ok_or(Status::INVALID_VALUE)?;
        if from.array != 0 || to.array != 0 {
            refuse("`cudaMemcpy3D` with a CUDA array cannot be simulated");
        }
        let sources = rows_of(from.rows, from.position, extent)?;
        let mut rows = rows_of(to.rows, to.position, extent)?.zip(sources);
        // SAFETY: the caller vouches for host addresses.
        rows.try_for_each(|(to, from)| unsafe { copy(to, from, extent.width, direction, stream) })
    }

    fn cudaMemset | cudaMemset_ptds, cudaMemsetAsync | cudaMemsetAsync_ptsz(
        to: u64, value: i32, size: usize
    ) {
        fill(to, value, size, stream)
    }
    fn cudaMemset2D | cudaMemset2D_ptds, cudaMemset2DAsync | cudaMemset2DAsync_ptsz(
        to: u64, pitch: usize, value: i32, width: usize, height: usize
    ) {
        plane(to, pitch, width, height)?.try_for_each(|row| fill(row, value, width, stream))
    }
    fn cudaMemset3D | cudaMemset3D_ptds, cudaMemset3DAsync | cudaMemset3DAsync_ptsz(
        rows: Pitched, value: i32, extent: Extent
    ) {
        rows_of(rows, [0; 3], extent)?.try_for_each(|row| fill(row, value, extent.width, stream))
    }
}
