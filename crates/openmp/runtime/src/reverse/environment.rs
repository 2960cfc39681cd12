//! The host's data environment for one region of reverse offload.
//!
//! It is a [`Table`] with the two sides exchanged: it is ordered by the GPU's addresses, and translates
//! them to the host's. What has an original on the host is present there. The rest, such as the
//! kernel's locals, gets storage for as long as the region runs.

use crate::data::{Attachment, Lifetime, Mapping, POINTER_SIZE, Table};
use crate::host_memory::Constants;
use crate::{Bytes, Device, Direction, Error, Item, Location, Result, Transfer, host_memory};
use std::collections::HashMap;
use std::ops::Range;

/// New storage has the GPU's address modulo this, and so the same alignment.
const ALIGNMENT: usize = 256;

/// How the host reaches the memory of the device's thread that calls it.
pub(super) trait DeviceMemory {
    fn read(&self, bytes: &mut [u8], address: usize) -> Result<()>;
    fn write(&self, address: usize, bytes: &[u8]) -> Result<()>;
}

pub(super) struct Environment<'a> {
    device: &'a Device,
    memory: &'a dyn DeviceMemory,
    location: Location<'static>,
    table: Table,
    storage: Vec<Vec<u8>>,
    /// The host's own pointers that are attached for this region, each with its value before.
    displaced: Vec<(Range<usize>, Vec<u8>)>,
    /// What came from each range of the GPU's. If that is unchanged it does not go back, since it
    /// may be a constant.
    received: HashMap<Range<usize>, Vec<u8>>,
}

/// The host's original of all that is mapped as a kernel starts, in a table with the sides exchanged.
pub(super) fn originals(mapped: &Table, firstprivate: &[usize]) -> Table {
    let mappings = mapped.iter().filter(|it| !firstprivate.contains(&it.host.start)).map(exchanged);
    let mut originals = Table::default();
    for mapping in mappings {
        // `omp_target_associate_ptr` can give two variables the same storage.
        if originals.overlapping(mapping.host.clone()).next().is_none() {
            originals.insert(mapping);
        }
    }
    originals
}

fn exchanged(mapping: &Mapping) -> Mapping {
    let on_device = |address| mapping.translate(address) as usize;
    let attachment = |(&pointer, attachment): (&usize, &Attachment)| {
        let (host_value, device_value) =
            (attachment.device_value as usize, attachment.host_value as u64);
        (on_device(pointer), Attachment { host_value, device_value, ..*attachment })
    };
    let mut other = mapping.alias();
    (other.host, other.device) =
        (translated(mapping, mapping.host.clone()), mapping.host.start as u64);
    other.base = on_device(mapping.base);
    other.attachments = mapping.attachments.iter().map(attachment).collect();
    other
}

/// The parts of an item that are copied, each as the GPU's range and the host's. They leave out the
/// attached pointers.
fn copied_parts(table: &Table, item: &Item<'_>) -> Vec<(Range<usize>, Range<usize>)> {
    let is_copied = |mapping: &&Mapping| mapping.is_counted() || item.modifiers.always;
    let Some(mapping) = table.holding(item).filter(|_| item.size > 0).filter(is_copied) else {
        return Vec::new();
    };
    let Range { mut start, end } = mapping.clip(&item.range());
    let pointers = mapping.attachments.range(start.saturating_sub(POINTER_SIZE - 1)..end);
    let mut parts = Vec::new();
    for stop in pointers.map(|(&pointer, _)| pointer).chain([end]) {
        parts.extend((start < stop).then(|| (start..stop, translated(mapping, start..stop))));
        start = stop + POINTER_SIZE;
    }
    parts
}

fn translated(mapping: &Mapping, range: Range<usize>) -> Range<usize> {
    mapping.translate(range.start) as usize..mapping.translate(range.end) as usize
}

impl<'a> Environment<'a> {
    pub(super) fn new(
        device: &'a Device,
        memory: &'a dyn DeviceMemory,
        location: Location<'static>,
    ) -> Self {
        let (table, received) = Default::default();
        Self { device, memory, location, table, storage: vec![], displaced: vec![], received }
    }

    pub(super) fn table(&self) -> &Table {
        &self.table
    }

    /// # Safety
    /// The host's storage of what is mapped on the device must be alive.
    pub(super) unsafe fn enter(&mut self, items: &[Item<'_>], originals: &Table) -> Result<()> {
        items.iter().try_for_each(Item::check_bounds)?;
        self.find_originals(items, originals);
        for item in
            items.iter().filter(|item| item.begin != 0 && self.table.holding(item).is_none())
        {
            if item.modifiers.present || item.modifiers.in_place {
                let message = format!("{} exists only on the device", item.quoted());
                return Err(Error::new(message).help("leave out `present` and `self`"));
            }
        }
        for (range, item) in self.device.absent_blocks(&self.table, items, |_| true)? {
            self.create(range, item)?;
        }
        // SAFETY: the table holds only this region's storage, and what the caller vouches for.
        unsafe {
            items.iter().for_each(|item| self.attach(item));
            for item in items.iter().filter(|item| item.modifiers.to) {
                for (on_device, on_host) in copied_parts(&self.table, item) {
                    item.check_not_null()?;
                    if item.modifiers.always && Constants::default().hold(on_host.start) {
                        continue;
                    }
                    let bytes = host_memory::bytes_mut(&on_host);
                    self.memory.read(bytes, on_device.start)?;
                    if item.modifiers.from {
                        self.received.insert(on_device.clone(), bytes.to_vec());
                    }
                    self.announce(Direction::FromDevice, on_host, on_device.start, item)?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Self::enter`].
    pub(super) unsafe fn exit(self, items: &[Item<'_>]) -> Result<()> {
        for item in items.iter().filter(|item| item.modifiers.from) {
            for (on_device, on_host) in copied_parts(&self.table, item) {
                // SAFETY: it is this region's storage, or what the caller vouches for.
                let bytes = unsafe { host_memory::bytes(&on_host) };
                if self.received.get(&on_device).is_none_or(|before| before != bytes) {
                    self.memory.write(on_device.start, bytes)?;
                    self.announce(Direction::ToDevice, on_host, on_device.start, item)?;
                }
            }
        }
        for (pointer, value) in self.displaced.iter().rev() {
            // SAFETY: `attach` has written there.
            unsafe { host_memory::bytes_mut(pointer) }.copy_from_slice(value);
        }
        Ok(())
    }

    fn find_originals(&mut self, items: &[Item<'_>], originals: &Table) {
        for item in items {
            let holder = item.base_pointer.and_then(|pointer| originals.containing(pointer));
            for mapping in
                originals.overlapping(item.range()).chain(originals.holding(item)).chain(holder)
            {
                if self.table.containing(mapping.host.start).is_none() {
                    self.table.insert(mapping.alias());
                }
            }
        }
    }

    fn create(&mut self, range: Range<usize>, item: &Item<'_>) -> Result<()> {
        let mut storage = Vec::<u8>::new();
        let size = range.len() + ALIGNMENT;
        storage.try_reserve_exact(size).map_err(|_| {
            Error::new(format!(
                "the host has no room for {} ({})",
                item.quoted(),
                Bytes(range.len())
            ))
        })?;
        storage.resize(size, 0);
        let start = storage.as_mut_ptr() as usize;
        let address = start + range.start.wrapping_sub(start) % ALIGNMENT;
        self.storage.push(storage);
        let lifetime = Lifetime::Counted { references: 1, storage: None };
        self.table.insert(Mapping::for_item(range, address as u64, lifetime, item, self.location));
        Ok(())
    }

    /// Points the host's copy of an item's base pointer at the host's copy of the item.
    ///
    /// # Safety
    /// As for [`Self::enter`].
    unsafe fn attach(&mut self, item: &Item<'_>) {
        let value = self.table.holding(item).map(|pointee| pointee.translate(item.base));
        let Some((pointer, value)) = item.base_pointer.zip(value) else { return };
        let slot = pointer..pointer + POINTER_SIZE;
        let Some(holder) = self.table.containing_mut(pointer).filter(|it| it.contains(&slot))
        else {
            return;
        };
        let attachment = Attachment { host_value: item.base, device_value: value, presumed: false };
        holder.attachments.insert(pointer, attachment);
        let slot = translated(holder, slot);
        // SAFETY: it lies in the holder, for which the caller vouches, and a constant is only read.
        unsafe {
            let before = host_memory::bytes(&slot).to_vec();
            if before != value.to_ne_bytes() && !Constants::default().hold(slot.start) {
                host_memory::bytes_mut(&slot).copy_from_slice(&value.to_ne_bytes());
                self.displaced.push((slot, before));
            }
        }
    }

    fn announce(
        &self,
        direction: Direction,
        on_host: Range<usize>,
        on_device: usize,
        item: &Item<'_>,
    ) -> Result<()> {
        let transfer = Transfer::plain(direction, on_host, on_device as u64, item.name);
        let mut observers = self.device.observers().iter();
        observers.try_for_each(|observer| observer.copied_by_kernel(&transfer, self.location))
    }
}
