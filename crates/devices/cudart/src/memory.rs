//! The memory that a program has allocated or registered.
//!
//! Pinned and managed memory must have one address on both sides, so they are host memory that
//! kernels are allowed to reach.

use std::collections::BTreeMap;
use std::sync::Mutex;

use warpline_cuda::Buffer;

use crate::status::{Result, Status, require};
use crate::{check, device, lock, order};

const PAGE_SIZE: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    Pinned,
    Managed,
    Registered,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub start: u64,
    pub size: usize,
    pub kind: Kind,
    pub device: usize,
}

/// What is freed with a range.
#[expect(dead_code, reason = "the fields are only owned")]
enum Storage {
    Device(Buffer),
    Host(Vec<u8>),
    Borrowed,
}

static RANGES: Mutex<BTreeMap<u64, (Range, Storage)>> = Mutex::new(BTreeMap::new());

/// No address of the simulator's is one that the host could use.
pub fn is_on_device(address: u64) -> bool {
    address >> 56 != 0
}

fn add(start: u64, size: usize, kind: Kind, storage: Storage) -> u64 {
    if kind != Kind::Device {
        // SAFETY: the range is withdrawn before it is freed. The program answers for what it registers.
        unsafe { warpline_sim::share_host_bytes(start, size as u64) };
    }
    check::active().inspect(|check| check.allocated(start..start + size as u64));
    order::streams_parted();
    let range = Range { start, size, kind, device: device::CURRENT.get() };
    lock(&RANGES).insert(start, (range, storage));
    start
}

pub fn allocate(size: usize, kind: Kind) -> Result<u64> {
    let device = device::current()?;
    if size == 0 {
        return Ok(0);
    }
    if kind == Kind::Device {
        let buffer = device.context.allocate(size)?;
        return Ok(add(buffer.address(), size, kind, Storage::Device(buffer)));
    }
    let mut bytes = Vec::<u8>::new();
    let padded = size.saturating_add(2 * PAGE_SIZE);
    bytes.try_reserve_exact(padded).map_err(|_| Status::OUT_OF_MEMORY)?;
    bytes.resize(padded, 0);
    let start = bytes.as_mut_ptr().expose_provenance().next_multiple_of(PAGE_SIZE);
    Ok(add(start as u64, size, kind, Storage::Host(bytes)))
}

/// Lets kernels reach memory that stays the program's own.
pub fn register(start: u64, size: usize, kind: Kind) -> Result {
    let end = start.checked_add(size as u64).ok_or(Status::INVALID_VALUE)?;
    require(start != 0 && size != 0 && !is_on_device(end), Status::INVALID_VALUE)?;
    let overlaps = last_before(end).is_some_and(|it| it.start + it.size as u64 > start);
    require(!overlaps, Status::ALREADY_REGISTERED)?;
    add(start, size, kind, Storage::Borrowed);
    Ok(())
}

/// Frees the range that starts at `start`, if it is of one of these kinds.
pub fn release(start: u64, kinds: &[Kind]) -> Result {
    order::device_awaited();
    let mut ranges = lock(&RANGES);
    let fits = ranges.get(&start).is_some_and(|(range, _)| kinds.contains(&range.kind));
    if !fits && start != 0 {
        check::explain(format!(
            "{start:#x} is freed already, or is not the start of such an allocation"
        ));
        return Err(Status::INVALID_VALUE);
    }
    warpline_sim::withdraw_host_bytes(start);
    ranges.remove(&start);
    Ok(())
}

pub fn release_all(device: usize) {
    lock(&RANGES).retain(|&start, (range, storage)| {
        let is_variable = range.kind == Kind::Managed && matches!(storage, Storage::Borrowed);
        let stays = is_variable || range.device != device;
        if !stays {
            warpline_sim::withdraw_host_bytes(start);
        }
        stays
    });
}

fn last_before(address: u64) -> Option<Range> {
    lock(&RANGES).range(..address).next_back().map(|(_, (range, _))| *range)
}

pub fn holding(address: u64) -> Option<Range> {
    last_before(address.checked_add(1)?).filter(|range| address - range.start < range.size as u64)
}
