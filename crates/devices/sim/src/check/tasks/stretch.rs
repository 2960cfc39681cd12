//! What one host thread has accessed since it last synchronised.

use std::ops::Range;
use std::sync::Arc;

use super::operations::{Source, Touch};
use crate::SourceLine;
use crate::check::cells::Cells;
use crate::check::order::IntegerMap;
use crate::execute::Direction;

const PAGE_BYTES: u64 = 4096;
/// A range of this size is kept as such, and not as bits.
const LONG_BYTES: u64 = 64 << 10;
/// How many bitmaps and long ranges make a stretch full.
const MOST_PIECES: usize = 1 << 14;
const RUNS: usize = 32;

/// An access's site, shifted left by 1, with the low bit set for a write.
pub type Key = u64;
/// Stands for the bytes that begin or cease to be an object, and for those that atomics use.
pub const RENEWED: Key = 1;

type Bits = Box<[u64; PAGE_BYTES as usize / 64]>;

#[derive(Default)]
pub struct Stretch {
    /// The bytes that some sites have just accessed, without a gap.
    runs: [(Key, Range<u64>); RUNS],
    pages: IntegerMap<u64, Vec<(Key, Bits)>>,
    long: Vec<(Key, Range<u64>)>,
    pieces: usize,
    sources: IntegerMap<Key, Arc<Source>>,
}

/// Visits the index and the bits of each word of a page's bitmap that a range covers.
fn for_each_word(page: u64, range: &Range<u64>, mut visit: impl FnMut(usize, u64)) {
    let (mut at, end) = (range.start.max(page), range.end.min(page + PAGE_BYTES));
    while at < end {
        let length = (end - at).min(64 - at % 64);
        visit((at - page) as usize / 64, u64::MAX >> (64 - length) << (at % 64));
        at += length;
    }
}

fn pages_of(range: &Range<u64>) -> impl Iterator<Item = u64> + use<> {
    (range.start / PAGE_BYTES * PAGE_BYTES..range.end).step_by(PAGE_BYTES as usize)
}

impl Stretch {
    #[inline]
    pub fn add(&mut self, key: Key, range: Range<u64>, source: &dyn Fn() -> Vec<SourceLine>) {
        let (known, run) = &mut self.runs[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59) as usize];
        if *known == key && range.start <= run.end && run.start <= range.end {
            *run = run.start.min(range.start)..run.end.max(range.end);
            return;
        }
        let (known, run) = (std::mem::replace(known, key), std::mem::replace(run, range));
        if known != key {
            self.sources.entry(key).or_insert_with(|| {
                let direction = if key & 1 != 0 { Direction::Write } else { Direction::Read };
                Arc::new(Source {
                    stack: source(),
                    direction,
                    is_atomic: false,
                    is_counterpart: false,
                })
            });
        }
        self.keep(known, run);
    }

    fn keep(&mut self, key: Key, range: Range<u64>) {
        if range.end - range.start >= LONG_BYTES {
            if !self.long.iter().rev().take(RUNS).any(|it| it.0 == key && it.1 == range) {
                self.long.push((key, range));
                self.pieces += 1;
            }
            return;
        }
        for page in pages_of(&range).filter(|_| !range.is_empty()) {
            let all = self.pages.entry(page).or_default();
            let index = all.iter().position(|it| it.0 == key).unwrap_or_else(|| {
                all.push((key, Box::new([0; _])));
                self.pieces += 1;
                all.len() - 1
            });
            for_each_word(page, &range, |word, bits| all[index].1[word] |= bits);
        }
    }

    pub fn renew(&mut self, range: Range<u64>) {
        self.keep(RENEWED, range);
    }

    pub fn is_full(&self) -> bool {
        self.pieces >= MOST_PIECES
    }

    /// Whether it may have accessed an object in this range that is older than itself.
    pub fn has_used_older(&self, range: &Range<u64>) -> bool {
        let overlaps = |it: &Range<u64>| it.start < range.end && range.start < it.end;
        if range.end - range.start >= LONG_BYTES {
            return true;
        }
        let mut is_used = self.runs.iter().chain(&self.long).any(|(_, it)| overlaps(it));
        let mut is_renewed = true;
        for page in pages_of(range) {
            let all = self.pages.get(&page).map_or(&[][..], Vec::as_slice);
            for_each_word(page, range, |word, bits| {
                is_used |= all.iter().any(|(key, it)| *key != RENEWED && it[word] & bits != 0);
                is_renewed &=
                    all.iter().any(|(key, it)| *key == RENEWED && it[word] & bits == bits);
            });
        }
        is_used && !is_renewed
    }

    /// Empties it, and returns its accesses and the bytes that it has renewed.
    pub fn take(&mut self) -> (Vec<Touch>, Vec<Cells>) {
        let runs = self.runs.iter_mut().map(|(key, run)| (*key, std::mem::take(run)));
        let whole = runs.filter(|(_, run)| !run.is_empty()).chain(self.long.drain(..));
        let whole = whole.map(|(key, range)| (key, Cells::whole(range)));
        let partial = std::mem::take(&mut self.pages).into_iter().flat_map(|(page, all)| {
            all.into_iter().filter_map(move |(key, it)| Some((key, Cells::of_bits(page, 0, &*it)?)))
        });
        let (mut touches, mut renewed) = (Vec::new(), Vec::new());
        for (key, cells) in whole.chain(partial) {
            match self.sources.get(&key) {
                Some(source) => touches.push(Touch { cells, source: source.clone(), to_device: 0 }),
                None => renewed.push(cells),
            }
        }
        self.pieces = 0;
        (touches, renewed)
    }
}
