//! Copies of what a device holds, for host code that works out the bounds of a kernel's loops.

use crate::fortran_arrays::Descriptor;
use crate::{Device, Result, host_memory, lock};
use std::ops::Range;

/// The copies last for as long as this does.
#[derive(Default)]
pub struct Views {
    /// Each mapping that has been asked for, and the address at which its start can be read.
    seen: Vec<(Range<usize>, usize)>,
    storage: Vec<Vec<u8>>,
}

impl Views {
    /// Where the device's value of what the host has at `address` can be read.
    ///
    /// # Safety
    /// The host's side of the mapping that holds it must be readable.
    pub unsafe fn of_data(&mut self, device: &Device, address: usize) -> Result<usize> {
        if let Some((host, start)) = self.seen.iter().find(|it| it.0.contains(&address)) {
            return Ok(start + (address - host.start));
        }
        let host = lock(&device.table).containing(address).map(|it| it.host.clone());
        let Some(host) = host else { return Ok(address) };
        // SAFETY: the caller vouches for it.
        let own = unsafe { host_memory::bytes(&host) };
        let mut current = own.to_vec();
        device.read_current(host.start, &mut current, true)?;
        let start = if current == own { host.start } else { self.keep(current) };
        self.seen.push((host.clone(), start));
        Ok(start + (address - host.start))
    }

    /// The same for an array of an intrinsic type, as a descriptor.
    ///
    /// # Safety
    /// `descriptor` must be null or a live one.
    pub unsafe fn of_array(&mut self, device: &Device, descriptor: usize) -> Result<usize> {
        // SAFETY: the caller vouches for it.
        let head = unsafe { (descriptor as *const Descriptor).as_ref() };
        let Some((base, length)) = head.and_then(Descriptor::of_plain_data) else {
            return Ok(descriptor);
        };
        // SAFETY: a live descriptor has live data.
        let (current, bytes) = unsafe {
            (self.of_data(device, base)?, host_memory::bytes(&(descriptor..descriptor + length)))
        };
        let copy = || [&current.to_le_bytes(), &bytes[size_of::<usize>()..]].concat();
        Ok(if current == base { descriptor } else { self.keep(copy()) })
    }

    /// The C library's allocator aligns them for any of Fortran's types.
    fn keep(&mut self, bytes: Vec<u8>) -> usize {
        let address = bytes.as_ptr().expose_provenance();
        self.storage.push(bytes);
        address
    }
}
