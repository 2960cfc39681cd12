//! What the finished teams of a launch have touched: a bit for each word and source line.
//!
//! Teams add to it from any host thread, and the result does not depend on their order. Each sets one
//! bit at most for a byte that it writes, and none for its reads of that byte, so bits that conflict at
//! the launch's end are those of different teams.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::check::cells::Cells;
use crate::check::order::IntegerMap;
use crate::check::shadow::{PAGE_WORDS, WORD_SIZE};
use crate::execute::Direction;
use crate::lock;
use crate::program::{Program, Scope};
use crate::registers::{Lanes, PerLane, WARP_SIZE, each_lane, per_lane};
use crate::storage::{Bytes, Storage};

const CHUNK_BITS: u32 = 16;
const CHUNK_BYTES: u64 = 1 << CHUNK_BITS;
/// What all threads together may spend on bits of their own, which need no atomic operation.
const MOST_OWN_BYTES: usize = 32 << 20;

/// The instructions of one source line that access memory in one way.
#[derive(Clone, Copy)]
pub struct Line {
    /// The first of them.
    pub origin: usize,
    pub direction: Direction,
    pub scope: Option<Scope>,
}

/// A line's number, shifted left by 8, and these flags.
pub type Class = u32;

pub mod flag {
    /// The team went on to release something to the others, or had acquired something from them.
    pub const RELEASED: u32 = 1;
    pub const ACQUIRED: u32 = 2;
    /// An atomic write of what the team also read plainly.
    pub const EXCLUSIVE: u32 = 4;
    /// A write of what the team may have among the reads.
    pub const MAY_HAVE_READ: u32 = 8;
    /// Another team had set the bit.
    pub const AGAIN: u32 = 16;
    /// Its bits stand for bytes.
    pub const BYTES: u32 = 32;
    /// No other team may do the same.
    pub const SOLE: u32 = 64;
}

type Bits = Arc<[AtomicU64]>;
/// For each word, a hash of the values that plain stores gave it: 0 for none, or [`SEVERAL_VALUES`].
type Values = Arc<Storage>;
const SEVERAL_VALUES: u8 = u8::MAX;

/// A line's files and numbers from the innermost outwards, or else its instruction; and its kind.
type LineKey = (Result<Vec<(String, u32)>, usize>, u8, Option<u8>);

#[derive(Default)]
pub struct Summary {
    lines: Mutex<(Vec<Line>, HashMap<LineKey, u32>)>,
    /// By chunk and class.
    bits: Mutex<IntegerMap<(u64, u64), Bits>>,
    values: Mutex<IntegerMap<u64, Values>>,
}

/// Some of what a launch touched.
pub struct Mark {
    pub cells: Cells,
    pub line: Line,
    flags: u32,
}

impl Mark {
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// Whether its team has ordered it with those of others.
    pub fn is_tied(&self) -> bool {
        self.has(flag::RELEASED | flag::ACQUIRED)
    }

    fn may_race_with(&self, other: &Mark) -> bool {
        let both = |holds: fn(&Mark) -> bool| holds(self) && holds(other);
        let either = |holds: fn(&Mark, &Mark) -> bool| holds(self, other) || holds(other, self);
        !(both(|it| it.line.direction == Direction::Read)
            || both(|it| it.line.scope == Some(Scope::Device) && !it.has(flag::EXCLUSIVE))
            || either(|a, b| a.has(flag::RELEASED) && b.has(flag::ACQUIRED))
            || either(|a, b| a.has(flag::MAY_HAVE_READ) && b.line.direction == Direction::Read))
    }
}

impl Summary {
    pub fn class_of(&self, program: &Program, line: Line) -> Class {
        let stack = program.source_lines(line.origin).into_iter().map(|it| (it.file, it.line));
        let stack = Some(stack.collect()).filter(|it: &Vec<_>| !it.is_empty()).ok_or(line.origin);
        let (lines, numbers) = &mut *lock(&self.lines);
        let key = (stack, line.direction as u8, line.scope.map(|it| it as u8));
        let number = *numbers.entry(key).or_insert_with(|| {
            lines.push(line);
            lines.len() as u32 - 1
        });
        let first = &mut lines[number as usize].origin;
        *first = line.origin.min(*first);
        number << 8
    }

    /// Ends the summary. The marks are sorted by their first addresses.
    pub fn take_marks(&self) -> Vec<Mark> {
        let (lines, _) = &*lock(&self.lines);
        let mut marks = Vec::new();
        for ((chunk, class), bits) in std::mem::take(&mut *lock(&self.bits)) {
            let (line, flags) = (lines[class as usize >> 8], class as u32 & 0xff);
            let words: Vec<_> = bits.iter().map(|word| word.load(Relaxed)).collect();
            let cells = Cells::of_bits(chunk << CHUNK_BITS, shift_of(flags), &words);
            marks.extend(cells.map(|cells| Mark { cells, line, flags }));
        }
        marks.sort_by_key(|it| (it.cells.range.start, it.line.origin, it.flags));
        marks
    }

    /// Visits the first address at which two marks race, and whether that is only a matter of storing
    /// the same value.
    pub fn for_each_race(&self, marks: &[Mark], mut visit: impl FnMut(&Mark, &Mark, u64, bool)) {
        let values = lock(&self.values);
        let has_one_value = |address: &u64| {
            let chunk = values.get(&(address >> CHUNK_BITS));
            chunk.is_some_and(|it| it.bytes().read::<u8>(word_in_chunk(*address)) != SEVERAL_VALUES)
        };
        for (index, first) in marks.iter().enumerate() {
            let later = marks[index + 1..].iter();
            let near = later.take_while(|it| it.cells.range.start < first.cells.range.end);
            for second in near.filter(|it| it.may_race_with(first)) {
                let next = |from| first.cells.next_common(&second.cells, from);
                let Some(lowest) = next(0) else { continue };
                let stores = |it: &Mark| it.line.direction == Direction::Write;
                let mut all = std::iter::successors(Some(lowest), |at| next((at | 3) + 1));
                let harmful =
                    all.find(|at| !(stores(first) && stores(second) && has_one_value(at)));
                visit(first, second, harmful.unwrap_or(lowest), harmful.is_none());
            }
        }
    }
}

fn shift_of(class: Class) -> u32 {
    if class & flag::BYTES != 0 { 0 } else { WORD_SIZE.ilog2() }
}

fn word_in_chunk(address: u64) -> usize {
    (address % CHUNK_BYTES / WORD_SIZE) as usize
}

/// One host thread's way into a summary, which takes a lock only for a chunk that is new to it.
pub struct Marker {
    pub summary: Arc<Summary>,
    /// Each with whether it is this thread's own, until [`Marker::finish`].
    bits: Recent<(u64, u64), (Bits, bool)>,
    room: usize,
    values: Recent<u64, Values>,
}

/// A table that is quickest for the key of the last look-up.
struct Recent<K, V> {
    numbers: IntegerMap<K, usize>,
    all: Vec<V>,
    last: Option<(K, usize)>,
}

impl<K: Copy + Eq + std::hash::Hash, V> Recent<K, V> {
    fn new() -> Self {
        Recent { numbers: IntegerMap::default(), all: Vec::new(), last: None }
    }

    #[inline(always)]
    fn get(&mut self, key: K, fetch: impl FnOnce() -> V) -> &mut V {
        let number = match self.last {
            Some((last, number)) if last == key => number,
            _ => self.numbers.get(&key).copied().unwrap_or_else(|| {
                self.all.push(fetch());
                *self.numbers.entry(key).or_insert(self.all.len() - 1)
            }),
        };
        self.last = Some((key, number));
        &mut self.all[number]
    }
}

impl Marker {
    /// For one of so many threads.
    pub fn new(summary: Arc<Summary>, threads: usize) -> Marker {
        Marker {
            summary,
            bits: Recent::new(),
            room: MOST_OWN_BYTES / threads,
            values: Recent::new(),
        }
    }

    /// Sets some of the 64 bits that include that of `address`, and returns those that were set before.
    #[inline(always)]
    fn set(&mut self, class: Class, address: u64, bits: u64) -> u64 {
        let (key, span) = ((address >> CHUNK_BITS, u64::from(class)), shift_of(class) + 6);
        let (chunk, is_own) = self.bits.get(key, || {
            let zeroes = || (0..CHUNK_BYTES >> span).map(|_| AtomicU64::new(0)).collect();
            self.room = self.room.saturating_sub((CHUNK_BYTES >> span) as usize * size_of::<u64>());
            match self.room {
                0 => (lock(&self.summary.bits).entry(key).or_insert_with(zeroes).clone(), false),
                _ => (zeroes(), true),
            }
        });
        let word = &chunk[((address % CHUNK_BYTES) >> span) as usize];
        let before = word.load(Relaxed);
        if *is_own {
            word.store(before | bits, Relaxed);
        } else if before & bits != bits {
            return word.fetch_or(bits, Relaxed) & bits;
        }
        before & bits
    }

    /// The same, and notes where another team has been first though none may.
    #[inline(always)]
    fn mark(&mut self, class: Class, address: u64, bits: u64) {
        let before = self.set(class, address, bits);
        if before != 0 && class & flag::SOLE != 0 {
            self.mark_again(class, address, before);
        }
    }

    #[cold]
    fn mark_again(&mut self, class: Class, address: u64, bits: u64) {
        self.set(class & !flag::SOLE | flag::AGAIN, address, bits);
    }

    /// Adds this thread's own bits to the summary.
    pub fn finish(&mut self) {
        let Recent { numbers, all, .. } = std::mem::replace(&mut self.bits, Recent::new());
        self.room = 0;
        for ((chunk, class), number) in numbers.into_iter().filter(|&(_, number)| all[number].1) {
            let (own, span) = (&all[number].0, shift_of(class as Class) + 6);
            let shared =
                lock(&self.summary.bits).entry((chunk, class)).or_insert(own.clone()).clone();
            for (word, index) in own.iter().zip(0..).filter(|_| !Arc::ptr_eq(own, &shared)) {
                if let bits @ 1.. = word.load(Relaxed) {
                    self.mark(class as Class, (chunk << CHUNK_BITS) + (index << span), bits);
                }
            }
        }
    }

    /// Marks adjacent elements of `size` bytes.
    #[inline(always)]
    pub fn mark_run(&mut self, class: Class, mut address: u64, size: u64, count: u64) {
        let class = if size < WORD_SIZE { class | flag::BYTES } else { class };
        let (shift, end) = (shift_of(class), address + size * count);
        while address < end {
            let first = (address >> shift) % 64;
            let length = ((end - address) >> shift).min(64 - first);
            self.mark(class, address, u64::MAX >> (64 - length) << first);
            address += length << shift;
        }
    }

    /// Marks the same `bytes` in some `words` of a page.
    #[inline(always)]
    pub fn mark_page(&mut self, class: Class, page: u64, words: u64, bytes: u64) {
        if bytes == 0b1111 {
            return self.mark(class, page, words);
        }
        for part in 0..PAGE_WORDS as u64 / 16 {
            let own = each_lane((words >> (16 * part)) as u32 & 0xffff);
            let bits = own.fold(0, |bits, word| bits | bytes << (4 * word));
            if bits != 0 {
                self.mark(class | flag::BYTES, page + 64 * part, bits);
            }
        }
    }

    /// Starts to fetch what [`Marker::note_values`] will need for a store at this address.
    #[inline(always)]
    pub fn prefetch_values(&mut self, address: u64) {
        let cells = self.values_at(address);
        [0, 64, 128].into_iter().for_each(|offset| cells.prefetch(offset));
    }

    #[inline(always)]
    fn values_at(&mut self, address: u64) -> Bytes<'_> {
        let key = address >> CHUNK_BITS;
        let chunk = self.values.get(key, || {
            let zeroes = || {
                Arc::new(
                    Storage::new((CHUNK_BYTES / WORD_SIZE) as usize).expect("memory for a chunk"),
                )
            };
            lock(&self.summary.values).entry(key).or_insert_with(zeroes).clone()
        });
        chunk.bytes().from(word_in_chunk(address))
    }

    /// Notes what some lanes store at `base` plus their offsets. `step` is the words from each lane to
    /// the next, if all are active and that is the same for all.
    #[inline(always)]
    pub fn note_values(
        &mut self,
        (base, offsets, lanes): (u64, &PerLane<u64>, Lanes),
        step: Option<usize>,
        values: &PerLane<u64>,
    ) {
        let hashes = per_lane(|lane| {
            let folded = values[lane] as u32 ^ ((values[lane] >> 32) as u32).rotate_left(7);
            (folded.wrapping_mul(0x9e37_79b9) >> 25) as u8 + 1
        });
        let after =
            |old: u8, hash: u8| if (old == 0) | (old == hash) { hash } else { SEVERAL_VALUES };
        let first = base + offsets[0];
        match step.filter(|step| {
            word_in_chunk(first) + step * WARP_SIZE <= (CHUNK_BYTES / WORD_SIZE) as usize
        }) {
            Some(1) => {
                let cells = self.values_at(first);
                let old: PerLane<u8> = cells.read(0);
                cells.write(0, per_lane(|lane| after(old[lane], hashes[lane])));
            }
            Some(2) => {
                let cells = self.values_at(first);
                let old: PerLane<u16> = cells.read(0);
                cells.write(
                    0,
                    per_lane(|lane| {
                        u16::from(after(old[lane] as u8, hashes[lane])) | old[lane] & 0xff00
                    }),
                );
            }
            _ => {
                for lane in each_lane(lanes) {
                    let cell = self.values_at(base + offsets[lane]);
                    cell.write(0, after(cell.read(0), hashes[lane]));
                }
            }
        }
    }
}
