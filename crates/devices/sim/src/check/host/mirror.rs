//! One mapping as the host sees it: which bytes are newer on which side.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::Backing;
use crate::SourceLine;
use crate::address::{Window, window_of};
use crate::check::log::Log;
use crate::check::wording::{Subject, actor, source_place};
use crate::check::{Check, Description, Kind};
use crate::lock;
use crate::memory::{AddressSpace, Allocation, Purpose};
use crate::storage::{self, Bytes, Storage};
use crate::watch::{Watch, state};

/// Stands as the map type of a kernel's own copy of a scalar.
pub const PRIVATE_COPY: &str = "firstprivate";
const UNSEEN_CODE: &str = "code built without -fwarpline-check, such as a library,";
/// States are scanned in blocks of this size, most of which need no closer look.
const BLOCK: usize = 32;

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
    /// How many calls have been given stale bytes.
    stale_arguments: AtomicU64,
    /// How many reads have been found stale.
    findings: AtomicU64,
}

/// Whether `work` holds for all pieces of a range. Several threads share a large one.
fn for_all_pieces(range: Range<usize>, work: impl Fn(Range<usize>) -> bool + Sync) -> bool {
    /// It fits a core's cache, beside those of the other tables.
    const PIECE: usize = 128 << 10;
    const BYTES_PER_THREAD: usize = 4 << 20;
    let threads =
        (range.len() / BYTES_PER_THREAD).clamp(1, crate::driver::SIMULATOR.host_threads());
    let share = range.len().div_ceil(threads);
    let run = |thread: usize| {
        let (start, end) =
            (range.start + thread * share, range.end.min(range.start + (thread + 1) * share));
        (start..end).step_by(PIECE).all(|at| work(at..end.min(at + PIECE)))
    };
    if threads == 1 {
        return run(0);
    }
    std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|thread| scope.spawn(move || run(thread))).collect();
        run(0)
            && helpers
                .into_iter()
                .all(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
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
            stale_arguments: 0.into(),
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
        self.is_abandoned.fetch_and(offsets.len() < self.host.len(), Relaxed);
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
        let states = self.states();
        self.take_snapshot(&offsets);
        let after_copy = |before: u8| match before & state::MASK {
            state::UNWRITTEN | state::JUNK_ON_HOST => state::JUNK_ON_HOST,
            state::TRANSLATED => state::TRANSLATED,
            _ => state::IN_STEP,
        };
        let blocks = offsets.len() / BLOCK * BLOCK;
        for at in (offsets.start..offsets.start + blocks).step_by(BLOCK) {
            states.write(at, states.read::<[u8; BLOCK]>(at).map(after_copy));
        }
        (offsets.start + blocks..offsets.end)
            .for_each(|at| states.write(at, after_copy(states.read(at))));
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

    /// Calls `visit` with the offset and value of each of these bytes that has changed on the host.
    fn for_each_unseen_write(&self, offsets: Range<usize>, mut visit: impl FnMut(usize, u8)) {
        let Range { start, end } = offsets.start..offsets.end.min(self.host.len());
        if start >= end || !self.is_live() || self.is_abandoned.load(Relaxed) {
            return;
        }
        // The memory may be gone, so the kernel is asked for it.
        let Some(copy) = Storage::new(end - start) else { return };
        let (now, before) = (copy.bytes(), self.snapshot.bytes().from(start));
        if !storage::try_copy_from_host(now, &(self.host.start + start..self.host.start + end)) {
            return;
        }
        for block in (0..end - start).step_by(BLOCK) {
            if now.read::<[u8; BLOCK]>(block) != before.read::<[u8; BLOCK]>(block) {
                (block..(end - start).min(block + BLOCK))
                    .filter(|&at| now.read::<u8>(at) != before.read::<u8>(at))
                    .for_each(|at| visit(start + at, now.read(at)));
            }
        }
    }

    pub fn accept_unseen_writes(&self, offsets: Range<usize>) {
        let host = self.host.start + offsets.start..self.host.start + offsets.end;
        storage::try_copy_from_host(self.snapshot.bytes().from(offsets.start), &host);
    }

    pub fn find_unseen_writes(&self, offsets: Range<usize>) {
        let mut writer = Some(self.borrower.load(Relaxed) as u8).filter(|&bits| bits != 0);
        self.probes.store(0, Relaxed);
        self.for_each_unseen_write(offsets, |at, value| {
            let unknown = || self.watch().writer_bits(vec![SourceLine::of_routine(UNSEEN_CODE)]);
            self.absorb(at, value, *writer.get_or_insert_with(unknown));
        });
    }

    /// If the first bytes at an address are stale: what they are, who wrote them, and the callee's name.
    pub fn stale_argument(
        &self,
        address: usize,
        callee: &dyn Fn() -> Option<String>,
    ) -> Option<(Subject, Vec<SourceLine>, String)> {
        const EXAMINED_BYTES: usize = 64;
        const MOST_LOOKS: u64 = 1 << 12;
        let offsets = self.clip(&(address..address + EXAMINED_BYTES));
        let (states, seen) = (self.states(), self.snapshot.bytes());
        let at = offsets.clone().find(|&at| {
            states.read::<u8>(at) & state::MASK == state::NEWER_ON_DEVICE
                && seen.read::<u8>(at) != self.device().read::<u8>(at)
                && !self.is_in_device_pointer(at)
        })?;
        if self.is_abandoned.load(Relaxed)
            || self.stale_arguments.fetch_add(1, Relaxed) > MOST_LOOKS
        {
            return None;
        }
        let (callee, now) = (callee()?, Storage::new(offsets.len())?);
        let is_untouched =
            storage::try_copy_from_host(now.bytes(), &(address..address + offsets.len()))
                && offsets
                    .zip(0..)
                    .all(|(at, index)| seen.read::<u8>(at) == now.bytes().read::<u8>(index));
        self.is_accounted_for.fetch_or(is_untouched, Relaxed);
        is_untouched.then(|| (self.subject(at), self.watch().writer(states.read(at)), callee))
    }

    /// Puts later unseen writes down to this call, if it has changed the first bytes that it was given.
    pub fn note_borrower(&self, address: usize, site: usize, source: Source) {
        const PROBED_BYTES: usize = 1024;
        const MOST_PROBES: u64 = 64;
        if self.probes.fetch_add(1, Relaxed) >= MOST_PROBES {
            return;
        }
        let start = address - self.host.start;
        self.for_each_unseen_write(start..start + PROBED_BYTES, |at, value| {
            if self.borrower.load(Relaxed) >> 8 != site as u64 {
                let bits = self.watch().writer_bits(source());
                self.borrower.store((site as u64) << 8 | u64::from(bits), Relaxed);
            }
            self.absorb(at, value, self.borrower.load(Relaxed) as u8);
        });
    }

    #[inline]
    pub fn host_read(&self, host: &Range<usize>, is_one_value: bool, source: Source) {
        let offsets = self.clip(host);
        // Both states that matter have this bit, which `IN_STEP` lacks.
        const SUSPECT: u64 = 0x0202_0202_0202_0202;
        if offsets.len() > 8 || self.states().read::<u64>(offsets.start) & SUSPECT != 0 {
            self.examine_read(offsets, is_one_value, source);
        }
    }

    /// Whether reading any of these bytes could be a mistake.
    pub fn may_be_stale(&self, host: &Range<usize>) -> bool {
        [state::NEWER_ON_DEVICE, state::JUNK_ON_HOST]
            .into_iter()
            .any(|it| self.find_state(self.clip(host), it).is_some())
    }

    fn examine_read(&self, offsets: Range<usize>, is_one_value: bool, source: Source) {
        /// After this many, a mirror has said all that it usefully can, and saying it takes time.
        const MOST_FINDINGS: u64 = 1 << 16;
        if self.is_abandoned.load(Relaxed) || self.findings.load(Relaxed) > MOST_FINDINGS {
            return;
        }
        let (values, device, states) = (self.host_bytes(), self.device(), self.states());
        let is_as_seen = |at: usize| values.read::<u8>(at) == self.snapshot.bytes().read::<u8>(at);
        let is_junk = |at: usize| states.read::<u8>(at) == state::JUNK_ON_HOST;
        let mut start = offsets.start;
        let stale = loop {
            match self.find_state(start..offsets.end, state::NEWER_ON_DEVICE) {
                Some(at)
                    if values.read::<u8>(at) == device.read::<u8>(at)
                        || self.is_in_device_pointer(at) =>
                {
                    start = at + 1
                }
                found => break found,
            }
        };
        let junk = (is_one_value && offsets.clone().all(is_junk)).then_some(offsets.start);
        let Some(at) = stale.or(junk).filter(|_| offsets.clone().all(is_as_seen)) else { return };
        self.findings.fetch_add(1, Relaxed);
        self.is_accounted_for.store(true, Relaxed);
        self.report_read(at, stale.is_some(), source());
    }

    #[cold]
    fn report_read(&self, at: usize, is_stale: bool, reader: Vec<SourceLine>) {
        let mut subject = self.subject(at).narrowed();
        let (title, item) = (subject.title(), subject.item().to_owned());
        let who = actor(&reader).to_owned();
        let element = subject.element().unwrap_or_else(|| "it".to_owned());
        let reader = source_place(reader, format!("{who} reads {element} here"));
        if !is_stale {
            let message = format!(
                "the host reads a part of {title} that was copied from the device, where nothing had written it"
            );
            let help = format!(
                "write all of it on the device, or keep the host's values with `map(tofrom: {item})`"
            );
            return self.log.report(subject.finding(Kind::UnwrittenRead, message, [reader], help));
        }
        let writer = self.watch().writer(self.states().read(at));
        let label = match writer.first().and_then(SourceLine::routine) {
            Some(routine) => format!("{routine} wrote it on the device here"),
            None => "the device wrote it here".to_owned(),
        };
        let mut places = vec![reader, source_place(writer, label)];
        let mut message = format!("{who} reads {title}, which was last written on the device");
        let help = match subject.description.map_type {
            PRIVATE_COPY => {
                message =
                    format!("{who} reads {title}, but the device wrote only its own copy of it");
                let label =
                    format!("{title} is a scalar with no clause, so it is `firstprivate` here");
                places.push(source_place(subject.description.directive.take(), label));
                format!("add `map(tofrom: {item})`, or a `reduction` clause")
            }
            _ if self.is_live() => format!(
                "add `#pragma omp target update from({item})` before the read; \
                 a `map(from:)` copies nothing while an outer mapping remains"
            ),
            _ => {
                let unmapped_at = lock(&self.watch().names).unmapped_at.clone();
                let elsewhere =
                    unmapped_at.filter(|at| Some(at) != subject.description.directive.as_ref());
                places.push(source_place(elsewhere, "it is unmapped here, with no copy back"));
                format!(
                    "copy it back when it is unmapped, with `map(from: {item})` or `map(tofrom: {item})`"
                )
            }
        };
        self.log.report(subject.finding(Kind::StaleOnHost, message, places, help));
    }

    /// Notes results that nobody has read on either side, once the mapping has ended.
    pub fn note_if_dropped(&self) {
        if self.is_live()
            || self.is_accounted_for.swap(true, Relaxed)
            || !self.watch().has_unread_result.load(Relaxed)
        {
            return;
        }
        let Some(at) = self.find_state(0..self.host.len(), state::NEWER_ON_DEVICE) else { return };
        let subject = self.subject(at);
        let message = format!("what the device wrote to {} is dropped unread", subject.title());
        let help = format!("if it is wanted, copy it back with `map(from: {})`", subject.item());
        let writer =
            source_place(self.watch().writer(self.states().read(at)), "the device writes it here");
        self.log.report(subject.finding(Kind::DroppedResult, message, [writer], help));
    }
}
