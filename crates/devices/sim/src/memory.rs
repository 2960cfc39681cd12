//! Global memory: the allocations of all devices, found by the slot in their addresses.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, PoisonError, RwLock};

use crate::address::{ALLOCATION_SLOTS, Window, allocation_start, window_of};
use crate::lock;
use crate::program::Program;
use crate::registers::JUNK;
use crate::storage::{Bytes, Storage};
use crate::watch::{Names, Watch, state};

/// How many freed slots wait before one is used again. A stale pointer is caught for that long.
const QUARANTINE: usize = 1 << 16;
const LARGEST_ALLOCATION: u64 = 1 << 35;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// From `cuMemAlloc`.
    Buffer,
    /// From `malloc` in a kernel.
    Heap,
    /// From `cuMemHostAlloc`. The host uses it directly, so the checker cannot follow it.
    Pinned,
    Variable {
        name: String,
        read_only: bool,
    },
}

pub struct Allocation {
    pub start: u64,
    pub size: u64,
    pub device: usize,
    pub purpose: Purpose,
    /// Present in a checked run.
    pub watch: Option<Watch>,
    storage: Storage,
    /// Junk is written on first use, since the first use usually overwrites everything.
    filled: Once,
    freed: AtomicBool,
}

impl Allocation {
    fn new(
        addresses: &AddressSpace,
        start: u64,
        size: u64,
        device: usize,
        purpose: Purpose,
    ) -> Option<Arc<Allocation>> {
        let storage =
            if addresses.is_watched() { Storage::dense } else { Storage::new }(size as usize)?;
        let is_zeroed = matches!(purpose, Purpose::Variable { .. } | Purpose::Pinned);
        let watch = match addresses.is_watched() && purpose != Purpose::Pinned {
            true => Some(Watch::new(size, is_zeroed, addresses.watches.fetch_add(1, Relaxed) + 1)?),
            false => None,
        };
        let (filled, freed) = (Once::new(), false.into());
        if is_zeroed {
            filled.call_once(|| ());
        }
        Some(Arc::new(Allocation { start, size, device, purpose, watch, storage, filled, freed }))
    }

    #[inline(always)]
    pub fn bytes(&self) -> Bytes<'_> {
        self.filled.call_once(|| self.storage.fill(JUNK as u8));
        self.storage.bytes()
    }

    /// The bytes from `offset` on, of which the caller is about to overwrite `size`.
    pub fn bytes_to_overwrite(&self, offset: u64, size: u64) -> Bytes<'_> {
        if size == self.size {
            self.filled.call_once(|| ());
        }
        if let Some(watch) = &self.watch {
            watch.sweep.overwriting(offset as usize..(offset + size) as usize);
            watch.set_states(offset, size, state::IN_STEP);
        }
        self.bytes().from(offset as usize)
    }

    /// The bytes from `offset` on, which the caller is about to copy elsewhere.
    pub fn bytes_to_copy(&self, offset: u64) -> Bytes<'_> {
        if let Some(watch) = &self.watch {
            watch.has_unread_result.store(false, Relaxed);
        }
        self.bytes().from(offset as usize)
    }

    #[inline(always)]
    pub fn is_read_only(&self) -> bool {
        matches!(self.purpose, Purpose::Variable { read_only: true, .. })
    }
}

pub fn describe(purpose: &Purpose, size: u64) -> String {
    match purpose {
        Purpose::Buffer => format!("an allocation of {size} bytes"),
        Purpose::Pinned => format!("{size} bytes of pinned host memory"),
        Purpose::Heap => format!("a block of {size} bytes from malloc"),
        Purpose::Variable { name, .. } => format!("the variable `{name}` of {size} bytes"),
    }
}

#[derive(Clone)]
pub enum Slot {
    Live(Arc<Allocation>),
    Freed { purpose: Purpose, size: u64, names: Option<Box<Names>> },
}

#[derive(Default)]
struct Slots {
    slots: Vec<Slot>,
    freed: VecDeque<u32>,
}

/// The addresses that all devices draw from, so that one of another device is known for what it is.
#[derive(Default)]
pub struct AddressSpace {
    table: RwLock<Slots>,
    /// The sizes of the pieces of host memory that kernels may use, by their starts.
    pub host_ranges: Mutex<BTreeMap<u64, u64>>,
    /// How many functions have been given addresses.
    functions: AtomicUsize,
    /// Whether new allocations get a [`Watch`], and how many have.
    is_watched: AtomicBool,
    watches: AtomicU64,
}

impl AddressSpace {
    pub fn start_watching(&self) {
        self.is_watched.store(true, Relaxed);
    }

    pub fn is_watched(&self) -> bool {
        self.is_watched.load(Relaxed)
    }

    /// Reserves numbers for a module's functions, and returns the first.
    pub fn number_functions(&self, count: usize) -> usize {
        self.functions.fetch_add(count, Relaxed)
    }

    /// Bytes that no device and no address has.
    pub fn detached(&self, bytes: &[u8]) -> Option<Arc<Allocation>> {
        let allocation = Allocation::new(self, 0, bytes.len() as u64, usize::MAX, Purpose::Buffer)?;
        allocation.bytes().write_slice(bytes);
        Some(allocation)
    }

    /// What the slot of `address` holds, wherever in the slot `address` lies.
    pub fn slot_of(&self, address: u64) -> Option<Slot> {
        let Window::Global { slot } = window_of(address) else { return None };
        self.table.read().unwrap_or_else(PoisonError::into_inner).slots.get(slot as usize).cloned()
    }

    pub fn live_allocations(&self) -> Vec<Arc<Allocation>> {
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        let live =
            |slot: &Slot| if let Slot::Live(live) = slot { Some(live.clone()) } else { None };
        table.slots.iter().filter_map(live).collect()
    }

    /// The allocation that holds all of these bytes.
    pub fn holding(&self, address: u64, size: u64) -> Option<Arc<Allocation>> {
        let Slot::Live(allocation) = self.slot_of(address)? else { return None };
        let end = address.checked_sub(allocation.start)?.checked_add(size)?;
        (end <= allocation.size).then_some(allocation)
    }

    /// The start and size of the last piece of shared host memory that starts at or before `address`.
    pub fn host_range_near(&self, address: u64) -> Option<(u64, u64)> {
        lock(&self.host_ranges).range(..=address).next_back().map(|(&start, &size)| (start, size))
    }

    /// Says what a global address points at, for messages.
    pub fn describe(&self, address: u64) -> String {
        match self.slot_of(address) {
            Some(Slot::Live(allocation)) => {
                let what = describe(&allocation.purpose, allocation.size);
                describe_offset(address.wrapping_sub(allocation.start), allocation.size, &what)
            }
            Some(Slot::Freed { purpose, size, .. }) => {
                format!("in {} that has been freed", describe(&purpose, size))
            }
            None if address < 4096 => "a null pointer".to_owned(),
            None if address == JUNK => "a pointer read from uninitialised memory".to_owned(),
            None if let Some((start, size)) = self.host_range_near(address)
                && address - start < size + 4096 =>
            {
                describe_offset(
                    address - start,
                    size,
                    &format!("{size} bytes of managed or pinned memory"),
                )
            }
            None if address < 1 << 48 => "a host address, which the device cannot use".to_owned(),
            None => "not in global memory".to_owned(),
        }
    }
}

/// Says where `offset`, which may be negative, lies in relation to something of `size` bytes.
pub fn describe_offset(offset: u64, size: u64, what: &str) -> String {
    match offset as i64 {
        before @ ..0 => format!("{} bytes before {what}", before.unsigned_abs()),
        _ if offset >= size => format!("{} bytes past the end of {what}", offset - size),
        _ => format!("{offset} bytes into {what}"),
    }
}

/// The global memory of one device.
pub struct Memory {
    pub addresses: Arc<AddressSpace>,
    pub device: usize,
    pub capacity: u64,
    pub heap_capacity: AtomicU64,
    used: AtomicU64,
    heap_used: AtomicU64,
    /// Host memory, which takes none of the capacity.
    pinned: AtomicU64,
}

impl Memory {
    pub fn new(device: usize, capacity: u64, addresses: Arc<AddressSpace>) -> Memory {
        let heap_capacity = crate::limits::DEFAULT_HEAP_SIZE.into();
        Memory {
            addresses,
            device,
            capacity,
            heap_capacity,
            used: 0.into(),
            heap_used: 0.into(),
            pinned: 0.into(),
        }
    }

    pub fn free_bytes(&self) -> u64 {
        self.capacity - self.used.load(Relaxed)
    }

    /// Takes bytes that no allocation can have, and returns whether there were as many.
    pub fn reserve(&self, bytes: u64) -> bool {
        let take = |used: u64| Some(used + bytes).filter(|&it| it <= self.capacity);
        self.used.fetch_update(Relaxed, Relaxed, take).is_ok()
    }

    fn budget(&self, purpose: &Purpose) -> (&AtomicU64, u64) {
        match purpose {
            Purpose::Heap => (&self.heap_used, self.heap_capacity.load(Relaxed)),
            Purpose::Pinned => (&self.pinned, u64::MAX),
            _ => (&self.used, self.capacity),
        }
    }

    pub fn allocate(&self, size: u64, purpose: Purpose) -> Option<Arc<Allocation>> {
        let (used, capacity) = self.budget(&purpose);
        let mut table = self.addresses.table.write().unwrap_or_else(PoisonError::into_inner);
        let reuses = table.freed.len() > QUARANTINE;
        let has_slot = reuses || table.slots.len() < ALLOCATION_SLOTS as usize;
        if !has_slot || size >= LARGEST_ALLOCATION || used.load(Relaxed) + size > capacity {
            return None;
        }
        let slot = if reuses { table.freed[0] } else { table.slots.len() as u32 };
        let allocation =
            Allocation::new(&self.addresses, allocation_start(slot), size, self.device, purpose)?;
        used.fetch_add(size, Relaxed);
        table.freed.pop_front_if(|_| reuses);
        match table.slots.get_mut(slot as usize) {
            Some(old) => *old = Slot::Live(allocation.clone()),
            None => table.slots.push(Slot::Live(allocation.clone())),
        }
        Some(allocation)
    }

    /// Frees the allocation that starts at `address`, if there is one and it has this purpose.
    pub fn free(&self, address: u64, purpose: &Purpose) -> bool {
        let Window::Global { slot } = window_of(address) else { return false };
        let mut table = self.addresses.table.write().unwrap_or_else(PoisonError::into_inner);
        let Some(Slot::Live(allocation)) = table.slots.get(slot as usize) else { return false };
        if (allocation.start, allocation.device, &allocation.purpose)
            != (address, self.device, purpose)
        {
            return false;
        }
        allocation.freed.store(true, Relaxed);
        let size = allocation.size;
        self.budget(purpose).0.fetch_sub(size, Relaxed);
        let names = allocation.watch.as_ref().map(|watch| Box::new(lock(&watch.names).clone()));
        table.slots[slot as usize] = Slot::Freed { purpose: purpose.clone(), size, names };
        table.freed.push_back(slot);
        true
    }

    pub fn release_variables(&self, program: &Program) {
        for variable in program.variables.values() {
            self.free(variable.start, &variable.purpose);
        }
    }
}

/// One thread's recent allocations, so that an access takes no lock.
pub struct AllocationCache([Option<Arc<Allocation>>; 64]);

impl AllocationCache {
    pub fn new() -> Self {
        AllocationCache([const { None }; 64])
    }

    #[inline(always)]
    pub fn get(&mut self, addresses: &AddressSpace, slot: u32) -> Option<&Allocation> {
        let start = allocation_start(slot);
        let entry = &mut self.0[slot as usize % 64];
        if !entry
            .as_ref()
            .is_some_and(|cached| cached.start == start && !cached.freed.load(Relaxed))
        {
            *entry = addresses.holding(start, 0);
        }
        entry.as_deref()
    }
}
