//! What the `omp_target_*` routines ask of one device.

use super::{Direction, Item, Lifetime, Mapping, Modifiers, Ticket, Transfer};
use crate::{Device, Error, Location, Result, lock};
use std::ops::Range;
use warpline_cuda::sys::CUDA_ERROR_OUT_OF_MEMORY;

impl Device {
    /// Allocates memory that the program manages. `None` means that the device has too little.
    pub fn allocate(&self, size: usize) -> Result<Option<u64>> {
        let buffer = match self.pool.allocate(size) {
            Err(error) if error.status == CUDA_ERROR_OUT_OF_MEMORY => return Ok(None),
            result => result?,
        };
        let address = buffer.address();
        lock(&self.allocations).insert(address, buffer);
        Ok(Some(address))
    }

    pub fn free(&self, address: u64) -> Result<()> {
        let buffer = lock(&self.allocations).remove(&address).ok_or_else(|| {
            Error::new(format!("{address:#x} is not an allocation of device {}", self.number()))
                .note(
                    "it was freed already, or did not come from `omp_target_alloc` on this device",
                )
        })?;
        self.pool.recycle(buffer);
        Ok(())
    }

    /// The block from [`Device::allocate`] that holds a device address.
    pub(crate) fn allocation_holding(&self, address: u64) -> Option<Range<u64>> {
        let allocations = lock(&self.allocations);
        let (&start, buffer) = allocations.range(..=address).next_back()?;
        Some(start..start + buffer.size() as u64).filter(|block| block.contains(&address))
    }

    pub fn is_present(&self, address: usize) -> bool {
        lock(&self.table).containing(address).is_some()
    }

    /// Whether a range that may be nothing at all is present, or else can be read.
    pub fn is_on_host(&self, begin: usize, size: usize) -> bool {
        const PAGE: usize = 4096;
        let Some(end) = begin.checked_add(size) else { return false };
        let is_held = lock(&self.table).containing(begin).is_some_and(|it| end <= it.host.end);
        is_held || (begin..end).step_by(PAGE).chain([end - 1]).all(crate::host_memory::is_readable)
    }

    /// The device address of a host address that is present.
    pub fn mapped_address(&self, address: usize) -> Option<u64> {
        let mut table = lock(&self.table);
        table.expose(address);
        table.containing(address).map(|mapping| mapping.translate(address))
    }

    /// The device address of `object`, which is reached by way of the storage at `begin`.
    pub fn translate(&self, object: usize, begin: usize) -> Option<u64> {
        let mut table = self.table_for(&[probe(begin..begin)], Ticket::default());
        let (start, address) =
            table.matching(begin).map(|it| (it.host.start, it.translate(object)))?;
        table.expose(start);
        Some(address)
    }

    /// Makes a host range present, at an address that the program supplies. Returns false if it is
    /// present somewhere else.
    pub fn associate(&self, host: Range<usize>, address: u64) -> bool {
        let mut table = self.table_for(&[probe(host.clone())], Ticket::default());
        if let Some(mapping) = table.overlapping(host.clone()).next() {
            return mapping.host.start == host.start && mapping.device == address;
        }
        let name = format!("{:#x}", host.start);
        let origin = Location::Routine("omp_target_associate_ptr");
        let mapping = Mapping::new(host, address, Lifetime::Associated, name, origin);
        for observer in self.observers() {
            observer.mapped(self, &mapping, &[], origin);
        }
        table.insert(mapping);
        true
    }

    /// Undoes [`Device::associate`]. Returns false if that did not make the address present.
    pub fn disassociate(&self, address: usize) -> bool {
        let mut table = self.table_for(&[probe(address..address)], Ticket::default());
        let is_associated = table.containing(address).is_some_and(|mapping| {
            mapping.host.start == address && matches!(mapping.lifetime, Lifetime::Associated)
        });
        if is_associated {
            self.unmap(&mut table, address, Location::Routine("omp_target_disassociate_ptr"));
        }
        is_associated
    }

    /// Copies runs of `size` bytes, each given as (host address, device address).
    ///
    /// # Safety
    /// The host's side of each run must be readable, and writable if it is the destination.
    pub(crate) unsafe fn copy_runs(
        &self,
        direction: Direction,
        runs: impl Iterator<Item = (usize, u64)>,
        size: usize,
        location: Location<'_>,
    ) -> Result<()> {
        let transfer =
            |(host, device)| Transfer::plain(direction, host..host + size, device, c"memory");
        // SAFETY: the caller vouches for the host's side.
        unsafe { self.transfer(runs.map(transfer).collect(), location) }
    }

    /// Copies runs of `size` bytes, each given as (destination, source).
    pub(crate) fn copy_within(
        &self,
        runs: impl Iterator<Item = (u64, u64)>,
        size: usize,
    ) -> Result<()> {
        let queue = self.take_queue()?;
        for (destination, source) in runs {
            queue.stream.start_copy(destination, source, size)?;
        }
        Ok(queue.stream.synchronize()?)
    }

    pub fn fill(&self, address: u64, value: u8, size: usize) -> Result<()> {
        crate::check_order::note_routine([(address as usize, None)].into_iter(), size);
        let queue = self.take_queue()?;
        queue.stream.start_fill(address, value, size)?;
        Ok(queue.stream.synchronize()?)
    }

    /// Calls `visit` for each mapping, in the order of their host addresses.
    pub fn for_each_mapping(&self, visit: impl FnMut(&Mapping)) {
        lock(&self.table).iter().for_each(visit);
    }
}

/// An item that only looks a range up.
fn probe(range: Range<usize>) -> Item<'static> {
    Item {
        name: c"",
        base: range.start,
        begin: range.start,
        size: range.len(),
        base_pointer: None,
        modifiers: Modifiers::default(),
    }
}
