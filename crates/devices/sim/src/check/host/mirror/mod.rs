//! One mapping as the host sees it: which bytes are newer on which side.

mod libraries;
mod reads;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::Backing;
use crate::SourceLine;
use crate::address::{Window, start_of_slot, window_of};
use crate::check::log::Log;
use crate::check::wording::{Subject, source_place};
use crate::check::{Check, Description, Kind};
use crate::lock;
use crate::memory::{AddressSpace, Allocation, Purpose};
use crate::pieces::for_all_pieces;
use crate::storage::{self, Bytes, Storage};
use crate::watch::{Watch, state};

/// Stands as the map type of a kernel's own copy of a scalar.
pub const PRIVATE_COPY: &str = "firstprivate";
/// States are scanned in blocks of this size, most of which need no closer look.
const BLOCK: usize = 32;
/// How far from the start of its allocation a pointer is still taken for one.
const FARTHEST_POINTER: u64 = 1 << 34;

type Source<'a> = &'a dyn Fn() -> Vec<SourceLine>;

pub struct Mirror {
    pub host: Range<usize>,
    addresses: Arc<AddressSpace>,
    log: Arc<Log>,
    allocation: Arc<Allocation>,
    /// Of `host.start` in the allocation.
    offset: usize,
    /// The host's bytes as the checker last saw them.
    snapshot: Storage,
    has_ended: AtomicBool,
    /// The host's memory has been given to something else while it was still mapped.
    pub is_abandoned: AtomicBool,
    /// Nothing is left to note about its results.
    is_accounted_for: AtomicBool,
    /// The last site that wrote, shifted left by 8, and its bits as a writer.
    last_writer: AtomicU64,
    /// The same for the last call of other code that was seen to change the bytes.
    borrower: AtomicU64,
    /// How often that has been looked into since the device last used them.
    probes: AtomicU64,
    /// For libraries that only read, and for the others: an epoch, and the offset from which one of them
    /// has had the bytes in it.
    examined: Mutex<[(u64, usize); 2]>,
    /// Where the host has released the memory, unless a clause has taken the mapping over since.
    pub released_at: Mutex<Option<Vec<SourceLine>>>,
    /// How many reads have been found stale.
    findings: AtomicU64,
}

impl Mirror {
    /// `None` if the allocation is not checked.
    pub fn new(
        check: &Check,
        host: Range<usize>,
        allocation: Arc<Allocation>,
        offset: usize,
    ) -> Option<Mirror> {
        allocation.watch.as_ref()?;
        let snapshot = Storage::dense(host.len())?;
        // Memory that is only mapped `alloc` need not exist on the host.
        let exists = for_all_pieces(host.clone(), |piece| {
            storage::try_copy_from_host(snapshot.bytes().from(piece.start - host.start), &piece)
        });
        let is_abandoned = (!exists).into();
        let (has_ended, is_accounted_for) = (false.into(), false.into());
        Some(Mirror {
            host,
            addresses: check.addresses.clone(),
            log: check.log.clone(),
            allocation,
            offset,
            snapshot,
            has_ended,
            is_abandoned,
            is_accounted_for,
            last_writer: 0.into(),
            borrower: 0.into(),
            probes: 0.into(),
            examined: Mutex::default(),
            released_at: Mutex::default(),
            findings: 0.into(),
        })
    }

    pub fn watch(&self) -> &Watch {
        self.allocation.watch.as_ref().expect("`new` tested it")
    }

    fn states(&self) -> Bytes<'_> {
        self.watch().states().from(self.offset)
    }

    fn device(&self) -> Bytes<'_> {
        self.allocation.bytes().from(self.offset)
    }

    /// The host's bytes, of which only those that the program is accessing or copying may be used.
    fn host_bytes(&self) -> Bytes<'_> {
        // SAFETY: callers use only the part that the program itself has just vouched for.
        unsafe { Bytes::of_host(self.host.start, self.host.len()) }
    }

    pub fn is_live(&self) -> bool {
        !self.has_ended.load(Relaxed)
    }

    pub fn layer(&self) -> (usize, bool) {
        (self.allocation.device, self.is_live())
    }

    /// Whether this is the live mapping that puts `host` at `device`.
    pub fn is_at(&self, host: &Range<usize>, device: u64) -> bool {
        let start = self.allocation.start + self.offset as u64;
        self.is_live()
            && start.wrapping_add(host.start.wrapping_sub(self.host.start) as u64) == device
    }

    /// The offsets in this mirror of a range of host addresses.
    #[inline]
    fn clip(&self, host: &Range<usize>) -> Range<usize> {
        host.start.max(self.host.start) - self.host.start
            ..host.end.min(self.host.end).saturating_sub(self.host.start)
    }

    pub fn subject(&self, offset: usize) -> Subject {
        let address = self.allocation.start + (self.offset + offset) as u64;
        let names = lock(&self.watch().names);
        Subject::described(names.nearest(address).unwrap_or(&Description::default()), address)
    }

    /// Whether the device's byte is part of a pointer to device memory, which no host value can equal.
    fn is_in_device_pointer(&self, offset: usize) -> bool {
        let word: u64 = self.allocation.bytes().read((self.offset + offset) & !7);
        let is_function = crate::address::function_at(word).is_some_and(|number| number < 1 << 32);
        is_function
            || matches!(window_of(word), Window::Global { .. })
                // The bits of 2.0 lie in the first slot.
                && word.abs_diff(start_of_slot(word)) < FARTHEST_POINTER
                && self.addresses.slot_of(word).is_some()
    }

    /// Calls `visit` for each offset at which two ranges of bytes differ.
    fn for_each_difference(
        &self,
        offsets: Range<usize>,
        other: Bytes,
        mut visit: impl FnMut(usize),
    ) {
        let snapshot = self.snapshot.bytes();
        for start in offsets.clone().step_by(BLOCK) {
            let end = offsets.end.min(start + BLOCK);
            if end - start < BLOCK
                || snapshot.read::<[u8; BLOCK]>(start) != other.read::<[u8; BLOCK]>(start)
            {
                (start..end)
                    .filter(|&at| snapshot.read::<u8>(at) != other.read::<u8>(at))
                    .for_each(&mut visit);
            }
        }
    }

    /// The first offset whose state, without its writer, is `wanted`.
    fn find_state(&self, offsets: Range<usize>, wanted: u8) -> Option<usize> {
        let states = self.states();
        offsets.clone().step_by(BLOCK).find_map(|start| {
            let block = states.read::<[u8; BLOCK]>(start);
            let is_there =
                block.iter().fold(false, |found, own| found | (own & state::MASK == wanted));
            let position =
                is_there.then(|| block.iter().position(|own| own & state::MASK == wanted))??;
            Some(start + position).filter(|&at| at < offsets.end)
        })
    }

    pub fn begin(&self, backing: Backing) {
        let (watch, size) = (self.watch(), self.host.len());
        match (backing, &self.allocation.purpose) {
            (Backing::Supplied, _) => {}
            // The host may have changed the variable before the device was first used.
            (Backing::Initialised, _) => self.for_each_difference(0..size, self.device(), |at| {
                let is_pointer = self.is_in_device_pointer(at);
                self.states()
                    .write(at, if is_pointer { state::TRANSLATED } else { state::NEWER_ON_HOST });
            }),
            (Backing::Fresh, Purpose::Buffer) => {
                watch.set_states(0, self.offset as u64, state::FORBIDDEN)
            }
            (Backing::Fresh, _) => {
                watch.set_states(self.offset as u64, size as u64, state::UNWRITTEN)
            }
        }
    }

    /// Ends the mapping, and returns whether the host's bytes are still worth watching.
    pub fn end(&self) -> bool {
        self.has_ended.store(true, Relaxed);
        let is_current = |piece| !self.may_be_stale(&piece);
        !self.is_abandoned.load(Relaxed) && !for_all_pieces(self.host.clone(), is_current)
    }

    pub fn become_private_copy(&self, writer: Vec<SourceLine>) {
        self.states()
            .fill(self.host.len(), state::NEWER_ON_DEVICE | self.watch().writer_bits(writer));
        self.has_ended.store(true, Relaxed);
        self.is_accounted_for.store(true, Relaxed);
    }

    fn take_snapshot(&self, offsets: &Range<usize>) {
        self.snapshot
            .bytes()
            .from(offsets.start)
            .copy_from(self.host_bytes().from(offsets.start), offsets.len());
    }

    /// The driver has marked the bytes as in step. Those that differ all the same are attached pointers.
    pub fn copied_to_device(&self, host: &Range<usize>) {
        let offsets = self.clip(host);
        // Only an attached pointer is copied without being read.
        let is_read = offsets.len() > size_of::<usize>();
        let own = self.host.start + offsets.start..self.host.start + offsets.end;
        if !is_read && !storage::try_copy_from_host(self.snapshot.bytes().from(offsets.start), &own)
        {
            return;
        }
        if offsets.len() == self.host.len() {
            self.is_abandoned.store(false, Relaxed);
            lock(&self.released_at).take();
        }
        for_all_pieces(offsets, |piece| {
            if is_read {
                self.take_snapshot(&piece);
            }
            self.for_each_difference(piece, self.device(), |at| {
                self.states().write(at, state::TRANSLATED)
            });
            true
        });
    }

    pub fn copied_to_host(&self, host: &Range<usize>, directive: Option<&SourceLine>) {
        let (offsets, states) = (self.clip(host), self.states());
        if let Some(at) = self.find_state(offsets.clone(), state::NEWER_ON_HOST) {
            let subject = self.subject(at).narrowed();
            let (title, item) = (subject.title(), subject.item());
            let message = format!(
                "the host's change to {title} is overwritten by an older value from the device"
            );
            let places = [
                source_place(self.watch().writer(states.read(at)), "the host changes it here"),
                source_place(directive.cloned(), "this directive copies it back")
                    .filter(|_| directive != subject.description.directive.as_ref()),
            ];
            let help = format!(
                "add `#pragma omp target update to({item})` after the change, unless this is meant"
            );
            self.log.report(subject.finding(Kind::OverwrittenChange, message, places, help));
        }
        for_all_pieces(offsets, |piece| {
            self.note_arrival(piece);
            true
        });
    }

    fn note_arrival(&self, offsets: Range<usize>) {
        self.take_snapshot(&offsets);
        self.change_states(offsets, |before| match before & state::MASK {
            state::UNWRITTEN | state::JUNK_ON_HOST => state::JUNK_ON_HOST,
            state::TRANSLATED => state::TRANSLATED,
            _ => state::IN_STEP,
        });
    }

    #[inline(always)]
    fn change_states(&self, offsets: Range<usize>, change: impl Fn(u8) -> u8) {
        let (states, rest) = (self.states(), offsets.end - offsets.len() % BLOCK);
        for at in (offsets.start..rest).step_by(BLOCK) {
            states.write(at, states.read::<[u8; BLOCK]>(at).map(&change));
        }
        (rest..offsets.end).for_each(|at| states.write(at, change(states.read(at))));
    }

    pub fn host_wrote(&self, host: &Range<usize>, site: usize, source: Source) {
        if self.is_abandoned.load(Relaxed) {
            return;
        }
        let offsets = self.clip(host);
        let mut writer = self.last_writer.load(Relaxed);
        if self.is_live() && (site == 0 || writer >> 8 != site as u64) {
            writer = (site as u64) << 8 | u64::from(self.watch().writer_bits(source()));
            self.last_writer.store(writer, Relaxed);
        }
        let values = self.host_bytes();
        offsets.for_each(|at| self.absorb(at, values.read(at), writer as u8));
    }

    /// The host's byte now has this value.
    #[inline(always)]
    fn absorb(&self, at: usize, value: u8, writer: u8) {
        self.snapshot.bytes().write(at, value);
        self.states().write(
            at,
            match self.states().read::<u8>(at) & state::MASK {
                state::UNWRITTEN | state::JUNK_ON_HOST => state::UNWRITTEN,
                state::TRANSLATED => state::TRANSLATED,
                _ if value == self.device().read::<u8>(at) => state::IN_STEP,
                _ => state::NEWER_ON_HOST | writer,
            },
        );
    }

    pub fn differs_from_device(&self, host: &Range<usize>) -> bool {
        let (offsets, device) = (self.clip(host), self.device());
        let Some(now) = Storage::new(offsets.len()) else { return false };
        let own = self.host.start + offsets.start..self.host.start + offsets.end;
        storage::try_copy_from_host(now.bytes(), &own)
            && offsets.zip(0..).any(|(at, index)| {
                now.bytes().read::<u8>(index) != device.read::<u8>(at)
                    && !self.is_in_device_pointer(at)
            })
    }
}
