//! The last accesses of each word of memory by the teams that one host thread is running.
//!
//! A word has up to eight records of 8 bytes: the last weak write of each of its bytes, two reads and
//! two strong writes. Each kind lies in a plane of its own that is allocated on first use, so a word
//! that one thread reads and writes costs 16 bytes. Reads beyond two are forgotten, in an order that
//! keeps the ones most likely to race.

use super::order::{IntegerMap, Stamp};
use crate::vector_unit::VectorUnit;
use crate::watch::Watch;

pub const WORD_SIZE: u64 = 4;
pub const PAGE_WORDS: usize = 64;
const PAGE_BYTES: u64 = PAGE_WORDS as u64 * WORD_SIZE;
const ALLOCATION_BITS: u32 = 35;

/// Where an allocation starts in the shadow. Unlike its address, this is never another's.
#[inline(always)]
pub fn address_of(watch: &Watch) -> u64 {
    1 << 62 | watch.serial << ALLOCATION_BITS & u64::MAX >> 2
}

/// Whether an address may be in the allocation, or the range of the host's memory, that starts at `base`.
pub fn is_near(base: u64, address: u64) -> bool {
    (base ^ address) >> ALLOCATION_BITS == 0 || (base | address) >> 62 == 0
}

const WEAK_WRITES: usize = 0;
const READS: usize = 4;
const STRONG_WRITES: usize = 6;
const PLANES: usize = 8;
/// The planes that hold weak and strong writes.
const WRITE_PLANES: u32 = 0b1100_1111;

type Plane = [Record; PAGE_WORDS];

/// From the top: the team, its stamp, the thread, the instruction's site, and four bits for the bytes
/// of the word. Zero is no record.
pub type Record = u64;
pub const BYTE_BITS: u32 = 4;
const BYTES: Record = (1 << BYTE_BITS) - 1;

/// Where the fields of a record lie, which depends on the size of the launch.
#[derive(Clone, Copy)]
pub struct Layout {
    thread_shift: u32,
    stamp_shift: u32,
    team_shift: u32,
}

pub struct Fields {
    pub team: u64,
    pub stamp: Stamp,
    pub thread: usize,
    pub site: usize,
}

fn bits_for(count: u64) -> u32 {
    count.next_power_of_two().ilog2().max(1)
}

fn field(record: Record, low: u32, high: u32) -> u64 {
    record >> low & ((1 << (high - low)) - 1)
}

impl Layout {
    /// `None` if the launch is too large to leave its stamps any room.
    pub fn new(teams: u64, threads: u32, sites: usize) -> Option<Layout> {
        let thread_shift = BYTE_BITS + bits_for(sites as u64);
        let stamp_shift = thread_shift + bits_for(threads.into());
        let team_shift = 64 - bits_for(teams);
        (team_shift > stamp_shift + 4).then_some(Layout { thread_shift, stamp_shift, team_shift })
    }

    /// Stamps beyond the largest are all recorded as that, which only makes them seem older.
    #[inline(always)]
    pub fn limit(self, stamp: Stamp) -> Stamp {
        stamp.min((1 << (self.team_shift - self.stamp_shift)) - 1)
    }

    #[inline(always)]
    pub fn pack(self, Fields { team, stamp, thread, site }: Fields) -> Record {
        team << self.team_shift
            | self.limit(stamp) << self.stamp_shift
            | (thread as u64) << self.thread_shift
            | (site as u64) << BYTE_BITS
    }

    #[inline(always)]
    pub fn unpack(self, record: Record) -> Fields {
        Fields {
            team: record >> self.team_shift,
            stamp: field(record, self.stamp_shift, self.team_shift),
            thread: field(record, self.thread_shift, self.stamp_shift) as usize,
            site: field(record, BYTE_BITS, self.thread_shift) as usize,
        }
    }

    /// `is_private` says that the memory is the team's own, so that other teams' records are leftovers.
    #[inline(always)]
    pub fn viewpoint(self, team: u64, barrier: Stamp, is_private: bool) -> Viewpoint {
        let team_mask = u64::MAX << self.team_shift;
        let is_saturated = barrier >> (self.team_shift - self.stamp_shift) != 0;
        Viewpoint {
            team_start: team << self.team_shift,
            before_barrier: if is_saturated { !team_mask } else { barrier << self.stamp_shift },
            team_mask,
            owner_mask: team_mask | ((1 << self.stamp_shift) - (1 << self.thread_shift)),
            leftover_mask: if is_private { team_mask } else { 0 },
            next_thread: 1 << self.thread_shift,
        }
    }
}

/// What it takes to see at a glance that a record is ordered before an access of one team.
#[derive(Clone, Copy)]
pub struct Viewpoint {
    team_start: Record,
    before_barrier: Record,
    team_mask: Record,
    owner_mask: Record,
    leftover_mask: Record,
    /// What to add to a record for the next thread.
    pub next_thread: Record,
}

impl Viewpoint {
    #[inline(always)]
    pub fn has_one_owner(&self, old: Record, new: Record) -> bool {
        (old ^ new) & self.owner_mask == 0
    }

    /// Whether `old` is no record, is by the same thread as `new`, or precedes a barrier.
    #[inline(always)]
    fn is_past(&self, old: Record, new: Record) -> bool {
        (old == 0)
            | self.has_one_owner(old, new)
            | (old.wrapping_sub(self.team_start) < self.before_barrier)
            | ((old ^ new) & self.leftover_mask != 0)
    }

    #[inline(always)]
    fn are_past(&self, old: &[Record], new: &[Record]) -> bool {
        let mut others = 0;
        for (&old, &new) in old.iter().zip(new) {
            others |= u64::from(!self.is_past(old, new));
        }
        others == 0
    }

    #[inline(always)]
    fn may_race(&self, old: Record, new: Record) -> bool {
        (old & new & BYTES != 0) & !self.is_past(old, new)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    WeakWrite,
    StrongWrite,
}

impl Effect {
    /// The planes that an access can conflict with.
    #[inline(always)]
    fn conflicting_planes(self) -> u32 {
        if self == Effect::Read { WRITE_PLANES } else { (1 << PLANES) - 1 }
    }
}

#[derive(Default)]
pub struct Page {
    planes: [Option<Box<Plane>>; PLANES],
    present: u32,
    /// A bit for each word that has a record.
    touched: u64,
    number: u64,
}

impl Page {
    #[inline(always)]
    fn plane(&mut self, plane: usize) -> &mut Plane {
        self.present |= 1 << plane;
        self.planes[plane].get_or_insert_with(new_plane)
    }

    #[inline(always)]
    fn conflicting(&self, effect: Effect) -> impl Iterator<Item = &Plane> {
        crate::registers::each_lane(self.present & effect.conflicting_planes())
            .filter_map(|plane| self.planes[plane % PLANES].as_deref())
    }

    /// Records an access, after passing `suspect` each record that it may race with.
    #[inline(always)]
    pub fn access(
        &mut self,
        word: usize,
        new: Record,
        effect: Effect,
        view: &Viewpoint,
        mut suspect: impl FnMut(Record),
    ) {
        self.touched |= 1 << word;
        for plane in self.conflicting(effect) {
            if view.may_race(plane[word], new) {
                suspect(plane[word]);
            }
        }
        let first = match effect {
            Effect::WeakWrite => {
                self.plane(WEAK_WRITES + (new.trailing_zeros() as usize).min(3))[word] = new;
                return;
            }
            Effect::Read => READS,
            Effect::StrongWrite => STRONG_WRITES,
        };
        let kept = &mut self.plane(first)[word];
        if view.is_past(*kept, new) {
            *kept = new;
            return;
        }
        // Two records of different teams race with any later write, so they are not given up.
        let (kept, spare) = (*kept, &mut self.plane(first + 1)[word]);
        if view.is_past(*spare, new) | ((kept ^ *spare) & view.team_mask == 0) {
            *spare = new;
        }
    }

    /// Records weak accesses of whole words while each is after all before it, and returns how many.
    #[inline(always)]
    pub fn access_words(
        &mut self,
        words: impl Iterator<Item = (usize, Record)>,
        effect: Effect,
        view: &Viewpoint,
    ) -> usize {
        let (own, other) =
            if effect == Effect::Read { (READS, WEAK_WRITES) } else { (WEAK_WRITES, READS) };
        if self.present & effect.conflicting_planes() & !(1 << own | 1 << other) != 0 {
            return 0;
        }
        self.plane(own);
        let Ok([Some(own), other]) = self.planes.get_disjoint_mut([own, other]) else { return 0 };
        let (other, view) = (other.as_deref().unwrap_or(&[0; PAGE_WORDS]), *view);
        let (mut count, mut touched) = (0, 0);
        // Most records are from before a barrier, so branches are quicker here than in a vector.
        let is_past = |old: Record, new| {
            old.wrapping_sub(view.team_start) < view.before_barrier || view.is_past(old, new)
        };
        for (word, new) in words {
            if !(is_past(other[word], new) && is_past(own[word], new)) {
                break;
            }
            own[word] = new;
            touched |= 1 << word;
            count += 1;
        }
        self.touched |= touched;
        count
    }

    /// Records weak accesses of adjacent whole words at once, if none of them can race with anything.
    #[inline(always)]
    fn try_access_run(
        &mut self,
        start: usize,
        new: &[Record],
        effect: Effect,
        view: &Viewpoint,
    ) -> bool {
        let run = start..start + new.len();
        self.touched |= u64::MAX >> (64 - new.len()) << start;
        for plane in self.conflicting(effect) {
            if !view.are_past(&plane[run.clone()], new) {
                return false;
            }
        }
        let first = self.plane(if effect == Effect::Read { READS } else { WEAK_WRITES });
        if effect == Effect::WeakWrite || view.are_past(&first[run.clone()], new) {
            first[run].copy_from_slice(new);
            return true;
        }
        self.plane(READS + 1);
        let [Some(kept), Some(spare)] = &mut self.planes[READS..READS + 2] else { return false };
        for ((kept, spare), &new) in kept[run.clone()].iter_mut().zip(&mut spare[run]).zip(new) {
            let replaces_kept = view.is_past(*kept, new);
            let replaces_spare =
                view.is_past(*spare, new) | ((*kept ^ *spare) & view.team_mask == 0);
            *spare = if !replaces_kept & replaces_spare { new } else { *spare };
            *kept = if replaces_kept { new } else { *kept };
        }
        true
    }

    /// Visits what is worth keeping of each byte, and empties the page: its last write, or else its reads.
    #[inline(always)]
    fn drain(&mut self, threads: Record, visit: &mut dyn FnMut(Kept)) {
        let (touched, page) = (std::mem::take(&mut self.touched), self.number * PAGE_BYTES);
        let span =
            touched.trailing_zeros() as usize..(u64::BITS - touched.leading_zeros()) as usize;
        let present = std::mem::take(&mut self.present);
        if touched == 0 {
            return;
        }
        if touched.is_power_of_two()
            && present.is_power_of_two()
            && let Some(plane) = &mut self.planes[present.ilog2() as usize]
        {
            let record = std::mem::take(&mut plane[span.start]);
            let kept = Kept { page, words: touched, bytes: record & BYTES, record, reads: [0; 2] };
            return if record != 0 {
                visit(kept)
            };
        }
        let mut written = [0; PAGE_WORDS];
        for number in [0, 1, 2, 3, STRONG_WRITES, STRONG_WRITES + 1, READS, READS + 1] {
            let (others, rest) = self.planes.split_at_mut(number);
            let Some(plane) = rest[0].as_mut().filter(|_| present >> number & 1 != 0) else {
                continue;
            };
            let plane = &mut plane[span.clone()];
            let own = if WRITE_PLANES >> number & 1 != 0 { BYTES } else { 0 };
            for (record, written) in plane.iter_mut().zip(&mut written[span.clone()]) {
                *record &= !*written;
                *written |= *record & own;
            }
            let has_reads = number >= STRONG_WRITES && present >> READS & 1 != 0;
            let mut left = words_where(plane, |record| record & BYTES != 0);
            while left != 0 {
                let first = left.trailing_zeros() as usize;
                let (record, mut reads) = (plane[first], [0; 2]);
                let mut alike = 1 << first;
                if has_reads {
                    let read =
                        |it: usize| others[it].as_ref().map_or(0, |it| it[span.start + first]);
                    reads = [READS, READS + 1]
                        .map(read)
                        .map(|it| it * u64::from(it & record & BYTES != 0));
                } else {
                    alike = words_where(plane, |other| (other ^ record) & !threads == 0);
                }
                visit(Kept {
                    page,
                    words: alike << span.start,
                    bytes: record & BYTES,
                    record,
                    reads,
                });
                left &= !alike;
            }
            plane.fill(0);
        }
    }
}

#[inline(always)]
fn words_where(records: &[Record], holds: impl Fn(Record) -> bool) -> u64 {
    let mut words = 0;
    for (word, &record) in records.iter().enumerate() {
        words |= u64::from(holds(record)) << (word % 64);
    }
    words
}

#[cold]
fn new_plane() -> Box<Plane> {
    Box::new([0; PAGE_WORDS])
}

/// Some bytes of some words of a page, which threads have accessed as `record` says of the first.
pub struct Kept {
    pub page: u64,
    pub words: u64,
    pub bytes: u64,
    pub record: Record,
    /// Of a strong write, the reads of those bytes. Zero is none.
    pub reads: [Record; 2],
}

const RECENT_PAGES: usize = 256;

pub struct Shadow {
    /// Those from `used` on are empty, and wait to be used again.
    pages: Vec<Page>,
    used: usize,
    /// By address divided by the bytes of a page.
    indices: IntegerMap<u64, usize>,
    recent: [(u64, usize); RECENT_PAGES],
}

#[inline(always)]
fn recent_index(number: u64) -> usize {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
}

impl Shadow {
    pub fn new() -> Box<Shadow> {
        let (pages, indices) = Default::default();
        Box::new(Shadow { pages, used: 0, indices, recent: [(u64::MAX, 0); RECENT_PAGES] })
    }

    /// The page of an address, and the number of its word there.
    #[inline(always)]
    pub fn page(&mut self, address: u64) -> (&mut Page, usize) {
        let number = address / PAGE_BYTES;
        if self.recent[recent_index(number)].0 != number {
            self.fetch(number);
        }
        let page = &mut self.pages[self.recent[recent_index(number)].1];
        (page, (address / WORD_SIZE) as usize % PAGE_WORDS)
    }

    /// Records weak accesses of `N` adjacent whole words, unless one of them may race.
    #[inline(always)]
    pub fn try_access_run<const N: usize>(
        &mut self,
        address: u64,
        new: &[Record; N],
        effect: Effect,
        view: &Viewpoint,
    ) -> bool {
        let (page, word) = self.page(address);
        if word + N <= PAGE_WORDS {
            return page.try_access_run(word, new, effect, view);
        }
        let (head, tail) = new.split_at(PAGE_WORDS - word);
        page.try_access_run(word, head, effect, view)
            && self
                .page(address + WORD_SIZE * head.len() as u64)
                .0
                .try_access_run(0, tail, effect, view)
    }

    #[inline(never)]
    fn fetch(&mut self, number: u64) {
        let index = *self.indices.entry(number).or_insert(self.used);
        if index == self.used {
            self.pages.resize_with(self.pages.len().max(index + 1), Page::default);
            self.pages[index].number = number;
            self.used += 1;
        }
        self.recent[recent_index(number)] = (number, index);
    }

    /// Empties it, and visits what another team could race with.
    pub fn drain(&mut self, layout: Layout, unit: Option<VectorUnit>, visit: &mut dyn FnMut(Kept)) {
        let threads = (1 << layout.stamp_shift) - (1 << layout.thread_shift);
        let used = std::mem::take(&mut self.used);
        for page in &mut self.pages[..used] {
            self.recent[recent_index(page.number)].0 = u64::MAX;
            VectorUnit::run_if_present(
                unit,
                page,
                &mut *visit,
                #[inline(always)]
                |page, visit| page.drain(threads, visit),
            );
        }
        self.indices.clear();
        self.indices.shrink_to(4 * used);
    }
}
