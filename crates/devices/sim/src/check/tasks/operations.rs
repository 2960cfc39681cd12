//! Kernels, copies and stretches of host code that something may yet be unordered with, and which of
//! them a new one races with.
//!
//! Mapped memory goes by the host's address and the device's number. Two regions that map one array
//! thus conflict whether or not they happened to share its storage in this run.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::past::{Numbers, Past, REMEMBERED};
use crate::SourceLine;
use crate::check::Language;
use crate::check::cells::{Cells, for_each_overlap};
use crate::check::host::Arguments;
use crate::execute::Direction;

const HOST_BITS: u32 = 48;
/// What the kernels and copies may take in all, and what the host's stretches may.
const MOST_BYTES: usize = 16 << 20;

pub fn mapped_address(device: usize, host: usize) -> u64 {
    (device as u64 + 1) << HOST_BITS | host as u64
}

pub fn is_on_host(address: u64) -> bool {
    address >> HOST_BITS == 0
}

/// The host's address of host memory or of mapped memory.
pub fn host_address(address: u64) -> Option<u64> {
    (address >> 62 == 0).then_some(address & ((1 << HOST_BITS) - 1))
}

/// The code that makes an access.
pub struct Source {
    pub stack: Vec<SourceLine>,
    pub direction: Direction,
    pub is_atomic: bool,
    /// It stands for a kernel's write to mapped data, at the host's address of that.
    pub is_counterpart: bool,
}

pub struct Touch {
    pub cells: Cells,
    pub source: Arc<Source>,
    /// What to add to an address to get one of the device's that has the variable's name, or 0.
    pub to_device: u64,
}

/// Why mapped data is copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Entry,
    Exit,
    /// `target update`, or the `always` modifier.
    Update,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Actor {
    Host,
    /// Whether it has acquired or released through memory, and whether it has polled that for long.
    Kernel {
        can_order: bool,
        has_waited: bool,
    },
    MapCopy {
        occasion: Occasion,
        device: usize,
        is_to_device: bool,
    },
    /// A routine that copies or fills memory.
    Routine,
    Unmapping,
}

pub struct Operation {
    pub actor: Actor,
    pub language: Language,
    /// Sorted by their first addresses.
    pub touches: Vec<Touch>,
    /// Those of a kernel.
    pub arguments: Arguments,
    /// The count of [`History::now`] before it began.
    pub began: u64,
    number: u64,
    bytes: usize,
}

impl Operation {
    pub fn new(actor: Actor, language: Language, mut touches: Vec<Touch>, began: u64) -> Operation {
        touches.sort_by_key(|it| (Arc::as_ptr(&it.source), it.cells.range.start));
        touches.dedup_by(|next, it| {
            Arc::ptr_eq(&it.source, &next.source)
                && it.to_device == next.to_device
                && it.cells.absorb(&next.cells)
        });
        touches.sort_by_key(|it| it.cells.range.start);
        touches.shrink_to_fit();
        let bytes = touches.iter().map(|it| it.cells.bytes()).sum();
        let arguments = Arguments::default();
        Operation { actor, language, touches, arguments, began, number: 0, bytes }
    }

    fn is_in(&self, past: &Past) -> bool {
        match self.actor {
            Actor::Host => past.stretches.contains(self.number),
            _ => past.operations.contains(self.number),
        }
    }

    /// Whether the two may have ordered their accesses themselves, by a lock or a flag.
    fn may_meet(&self, other: &Operation) -> bool {
        let has_flag_on_host = |it: &Operation| {
            it.touches.iter().any(|it| it.source.is_atomic && is_on_host(it.cells.range.start))
        };
        match (self.actor, other.actor) {
            (
                Actor::Kernel { has_waited: true, .. },
                Actor::MapCopy { occasion: Occasion::Update, .. } | Actor::Routine,
            )
            | (
                Actor::MapCopy { occasion: Occasion::Update, .. } | Actor::Routine,
                Actor::Kernel { has_waited: true, .. },
            ) => true,
            (Actor::Kernel { can_order: true, .. }, Actor::Host) => has_flag_on_host(self),
            (Actor::Host, Actor::Kernel { can_order: true, .. }) => has_flag_on_host(other),
            (Actor::Kernel { can_order: true, .. }, Actor::Kernel { can_order: true, .. }) => {
                let mut has_common_flag = false;
                self.for_each_common(other, |first, second| {
                    has_common_flag |= first.source.is_atomic
                        && second.source.is_atomic
                        && first.cells.next_common(&second.cells, 0).is_some();
                });
                has_common_flag
            }
            _ => false,
        }
    }

    /// Whether it is the host's, and reads a value that it has not made itself. A kernel that writes
    /// the same variable on a device races with that, since the value is stale if the kernel comes first.
    fn reads_unwritten(&self, touch: &Touch, address: u64) -> bool {
        let writes = |it: &Touch| {
            it.source.direction != Direction::Read && it.cells.next(address) == Some(address)
        };
        self.actor == Actor::Host
            && touch.source.direction == Direction::Read
            && !self.touches.iter().any(writes)
    }

    fn for_each_common<'a>(&'a self, other: &'a Self, visit: impl FnMut(&'a Touch, &'a Touch)) {
        for_each_overlap([&self.touches, &other.touches], |it| &it.cells.range, visit);
    }
}

/// An address that two unordered operations access. The earlier one comes first.
pub struct Conflict<'a> {
    pub sides: [(&'a Operation, &'a Touch); 2],
    pub address: u64,
}

#[derive(Default)]
struct Open {
    operations: VecDeque<Operation>,
    bytes: usize,
    /// How many have been numbered.
    count: u64,
}

#[derive(Default)]
pub struct History {
    on_device: Open,
    on_host: Open,
    /// The host's bytes that have changed objects, each batch with the time that it was learnt.
    renewals: VecDeque<(u64, Vec<Cells>)>,
    renewal_bytes: usize,
    /// The time of the last batch that has been forgotten.
    forgotten: u64,
    pub now: u64,
    /// What those who let go of mapped data had done, by its range and whether the last to let go takes
    /// over the copy back from them.
    handed_over: HashMap<(Range<u64>, bool), Numbers>,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.on_device.operations.is_empty() && self.on_host.operations.is_empty()
    }

    pub fn has_operations(&self) -> bool {
        !self.on_device.operations.is_empty()
    }

    /// A number among the operations' for something else, whose order is to be asked about.
    pub fn mark(&mut self, past: &mut Past) -> u64 {
        past.operations.insert(self.on_device.count);
        self.on_device.count += 1;
        self.on_device.count - 1
    }

    /// Keeps an operation, which joins the past of whoever has done it.
    pub fn add(&mut self, mut operation: Operation, past: &mut Past) {
        let (open, numbers) = match operation.actor {
            Actor::Unmapping => return,
            Actor::Host => (&mut self.on_host, &mut past.stretches),
            _ => (&mut self.on_device, &mut past.operations),
        };
        operation.number = open.count;
        numbers.insert(open.count);
        open.count += 1;
        open.bytes += operation.bytes;
        while (open.operations.len() >= REMEMBERED || open.bytes > MOST_BYTES)
            && let Some(oldest) = open.operations.pop_front()
        {
            open.bytes -= oldest.bytes;
        }
        open.operations.push_back(operation);
    }

    /// Forgets what all of these follow.
    pub fn close<'a>(&mut self, pasts: impl Iterator<Item = &'a Past> + Clone) {
        for open in [&mut self.on_device, &mut self.on_host] {
            open.operations.retain(|operation| {
                let is_open = !pasts.clone().all(|past| operation.is_in(past));
                open.bytes -= if is_open { 0 } else { operation.bytes };
                is_open
            });
        }
        if !self.has_operations() {
            self.handed_over.clear();
        }
    }

    pub fn renew(&mut self, cells: Vec<Cells>) {
        let bytes = |all: &[Cells]| all.iter().map(Cells::bytes).sum::<usize>();
        self.now += 1;
        self.renewal_bytes += bytes(&cells);
        self.renewals.push_back((self.now, cells));
        while (self.renewals.len() > REMEMBERED || self.renewal_bytes > MOST_BYTES / 4)
            && let Some((time, oldest)) = self.renewals.pop_front()
        {
            self.renewal_bytes -= bytes(&oldest);
            self.forgotten = time;
        }
    }

    fn is_renewed(&self, address: u64, since: u64) -> bool {
        let Some(address) = host_address(address) else { return false };
        let later = self.renewals.iter().rev().take_while(|(time, _)| *time > since);
        self.forgotten > since
            || later.flat_map(|(_, cells)| cells).any(|it| it.next(address) == Some(address))
    }

    /// Whoever maps data that is present finds the copy that made it so complete.
    pub fn follow_entries(&self, ranges: &[Range<u64>], past: &mut Past) {
        for operation in &self.on_device.operations {
            if let Actor::MapCopy { occasion: Occasion::Entry, .. } = operation.actor
                && !operation.is_in(past)
                && operation.touches.iter().any(|Touch { cells, .. }| {
                    ranges.iter().any(|it| it.start < cells.range.end && cells.range.start < it.end)
                })
            {
                past.operations.insert(operation.number);
            }
        }
    }

    pub fn hand_over(&mut self, range: Range<u64>, is_copy_taken_over: bool, past: &Past) {
        let is_full = self.handed_over.len() >= REMEMBERED;
        let key = (if is_full { 0..u64::MAX } else { range }, is_copy_taken_over);
        self.handed_over.entry(key).or_default().join(&past.operations);
    }

    fn is_handed_over(&self, operation: &Operation, address: u64, needs_copy: bool) -> bool {
        let address = match operation.actor {
            Actor::MapCopy { device, .. } if is_on_host(address) => {
                mapped_address(device, address as usize)
            }
            _ => address,
        };
        self.handed_over.iter().any(|((range, has_copy), numbers)| {
            range.contains(&address)
                && (*has_copy || !needs_copy)
                && numbers.contains(operation.number)
        })
    }

    /// Whether the data environment's reference counts make up for the lack of order.
    fn is_excused(&self, earlier: &Operation, later: &Operation, address: u64) -> bool {
        use Actor::{Host, Kernel, MapCopy, Unmapping};
        use Occasion::{Entry, Exit, Update};
        match (earlier.actor, later.actor) {
            (Host, _) | (_, Host) => false,
            (Kernel { .. }, Unmapping) => self.is_handed_over(earlier, address, false),
            (_, Unmapping) => true,
            (
                MapCopy { occasion: first, device, is_to_device },
                MapCopy { occasion: second, device: other, is_to_device: is_back },
            ) if device == other => {
                is_to_device == is_back
                    || first != Update && second != Update
                    || second == Exit && self.is_handed_over(earlier, address, true)
            }
            _ if is_on_host(address) => false,
            (_, MapCopy { occasion: Exit, .. }) => self.is_handed_over(earlier, address, true),
            (_, MapCopy { occasion: Entry, .. }) | (MapCopy { occasion: Exit, .. }, _) => true,
            _ => false,
        }
    }

    /// Visits the conflicts of a new operation with each one that is not in `past`: for each pair of
    /// sources, the first.
    pub fn compare(&self, later: &Operation, past: &Past, mut visit: impl FnMut(Vec<Conflict>)) {
        let stretches =
            (later.actor != Actor::Host).then_some(&self.on_host.operations).into_iter().flatten();
        for earlier in self.on_device.operations.iter().chain(stretches) {
            if earlier.is_in(past) {
                continue;
            }
            let mut found = BTreeMap::new();
            earlier.for_each_common(later, |first, second| {
                let sources = [&first.source, &second.source];
                let key = (sources.map(Arc::as_ptr), first.to_device, second.to_device);
                if !sources.iter().all(|it| it.direction == Direction::Read)
                    && !sources.iter().all(|it| it.is_atomic)
                    && !found.contains_key(&key)
                    && let Some(address) = first.cells.next_common(&second.cells, 0)
                    && (!first.source.is_counterpart || later.reads_unwritten(second, address))
                    && (!second.source.is_counterpart || earlier.reads_unwritten(first, address))
                    && !self.is_excused(earlier, later, address)
                    && !self.is_renewed(address, earlier.began.min(later.began))
                {
                    found.insert(
                        key,
                        Conflict { sides: [(earlier, first), (later, second)], address },
                    );
                }
            });
            if !found.is_empty() && !earlier.may_meet(later) {
                visit(found.into_values().collect());
            }
        }
    }
}
