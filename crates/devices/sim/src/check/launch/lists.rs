//! Spares most accesses to global memory the shadow.
//!
//! A team's accesses to an allocation are only listed, as runs of adjacent elements, for as long as none
//! can race with another: all are reads, or each run that is written meets only the same run of the same
//! threads. The first access that does not fit moves the lists to the shadow.

use super::races::{Visit, WHOLE_WORD, bytes_of, first_and_last_readers};
use super::{Checker, Event};
use crate::check::order::IntegerMap;
use crate::check::shadow::{Effect, Fields, Layout, PAGE_WORDS, Record, WORD_SIZE};
use crate::execute::{Part, Pattern};
use crate::registers::{Lanes, WARP_SIZE, each_lane, first_lane, lanes_where, per_lane};

/// How far back a run looks for the same run.
const MOST_SEARCHED: usize = 64;
/// The room for blocks that outlasts a team, since clearing takes time for all of it.
const KEPT_BLOCKS: usize = 256;
/// An access of more runs than this is not worth taking as runs.
const MOST_RUNS: u32 = 4;
const LANE_BITS: u32 = 6;
const SIZE_BITS: u32 = 6;

/// What some neighbouring lanes access.
#[derive(Clone, Copy)]
pub struct Run {
    /// That of the first lane, with no bytes.
    pub record: Record,
    /// From the top: the offset, an element's size and the number of lanes.
    extent: u64,
}

impl Run {
    #[inline(always)]
    fn new(record: Record, offset: u64, size: u64, lanes: u64) -> Run {
        Run { record, extent: (offset << SIZE_BITS | size) << LANE_BITS | lanes }
    }

    #[inline(always)]
    pub fn offset(self) -> u64 {
        self.extent >> (SIZE_BITS + LANE_BITS)
    }

    #[inline(always)]
    pub fn size(self) -> u64 {
        (self.extent >> LANE_BITS) % (1 << SIZE_BITS)
    }

    #[inline(always)]
    pub fn lanes(self) -> u64 {
        self.extent % (1 << LANE_BITS)
    }
}

/// The lanes that start runs and those that end them, if there are few runs.
#[inline(always)]
fn runs_of(part: &Part, size: u64) -> Option<(Lanes, Lanes)> {
    if part.pattern == Pattern::Adjacent {
        return Some((1, 1 << (WARP_SIZE - 1)));
    }
    let mut next = *part.offsets;
    next[..WARP_SIZE - 1].copy_from_slice(&part.offsets[1..]);
    let gaps = per_lane(|lane| u32::from(part.offsets[lane].wrapping_add(size) != next[lane]));
    let continued = lanes_where(|lane| gaps[lane] == 0) & part.lanes & part.lanes >> 1;
    let ends = part.lanes & !continued;
    (ends.count_ones() <= MOST_RUNS).then_some((part.lanes & !(continued << 1), ends))
}

/// A bit for each word of a block.
#[derive(Clone, Copy, Default)]
struct Words {
    read: u128,
    /// By more than one run.
    read_again: u128,
    written: u128,
}

const BLOCK_WORDS: u64 = u128::BITS as u64;

/// A team's accesses to one allocation.
#[derive(Default)]
pub struct Lists {
    pub reads: Vec<Run>,
    pub writes: Vec<Run>,
    /// By block: what the lists cover, once there is a write.
    covered: IntegerMap<u64, Words>,
}

impl Lists {
    /// Marks the words of a run, and says which kinds of earlier access it meets.
    #[inline(always)]
    fn cover(&mut self, run: Run, is_write: bool) -> Words {
        let (mut word, mut met) = (run.offset() / WORD_SIZE, Words::default());
        let end = (run.offset() + run.size() * run.lanes()).div_ceil(WORD_SIZE);
        while word < end {
            let length = (end - word).min(BLOCK_WORDS - word % BLOCK_WORDS);
            let own = u128::MAX >> (BLOCK_WORDS - length) << (word % BLOCK_WORDS);
            let block = self.covered.entry(word / BLOCK_WORDS).or_default();
            met.read |= block.read & own;
            met.read_again |= block.read_again & own;
            met.written |= block.written & own;
            if is_write {
                block.written |= own;
            } else {
                block.read_again |= block.read & own;
                block.read |= own;
            }
            word += length;
        }
        met
    }

    /// Returns whether the run fits. A write takes the place of its threads' earlier accesses.
    #[inline(always)]
    fn add(&mut self, run: Run, visit: &Visit) -> bool {
        let is_write = visit.effect != Effect::Read;
        if self.writes.is_empty() {
            if !is_write {
                self.reads.push(run);
                return true;
            }
            self.covered.clear();
            self.covered.shrink_to(KEPT_BLOCKS);
            (0..self.reads.len()).for_each(|at| _ = self.cover(self.reads[at], false));
        }
        let find = |list: &[Run]| {
            let is_same = |it: &Run| {
                it.extent == run.extent && visit.view.has_one_owner(it.record, run.record)
            };
            list.iter()
                .rev()
                .take(MOST_SEARCHED)
                .position(is_same)
                .map(|back| list.len() - 1 - back)
        };
        let met = self.cover(run, is_write);
        if met.written != 0 {
            let Some(at) = find(&self.writes) else { return false };
            if is_write {
                self.writes[at] = run;
            }
            // After a barrier, a read can race with more than the write can.
            let stamp = |it: Run| visit.layout.unpack(it.record).stamp;
            return stamp(self.writes[at]) == stamp(run);
        }
        if is_write && met.read != 0 {
            let Some(at) = find(&self.reads).filter(|_| met.read_again == 0) else { return false };
            self.reads.remove(at);
        }
        if is_write { &mut self.writes } else { &mut self.reads }.push(run);
        true
    }
}

impl Checker {
    /// Lists a weak access, and returns whether all of it fits.
    #[inline(always)]
    pub(super) fn list(&mut self, event: &Event, visit: &Visit, number: usize) -> bool {
        let (part, size, usage) =
            (event.part, u64::from(event.access.size()), &mut self.usages[number]);
        let is_read = visit.effect == Effect::Read;
        if !is_read && (size < WORD_SIZE || usage.has_spilled) {
            return false;
        }
        let run = |first: usize, last: usize| {
            Run::new(visit.record(first), part.offsets[first], size, (last + 1 - first) as u64)
        };
        let fits = match runs_of(part, size) {
            Some((starts, ends)) => {
                for (first, last) in each_lane(starts).zip(each_lane(ends)) {
                    if !usage.lists.add(run(first, last), visit) {
                        return false;
                    }
                }
                true
            }
            None if is_read && usage.lists.writes.is_empty() => {
                let lanes = match part.pattern {
                    Pattern::Uniform(_) => 1 << first_lane(part.lanes) | 1 << part.lanes.ilog2(),
                    _ => first_and_last_readers(part.offsets, part.lanes),
                };
                usage.lists.reads.extend(each_lane(lanes).map(|lane| run(lane, lane)));
                true
            }
            None => false,
        };
        self.limit_reads(event, visit.layout, number);
        fits
    }

    /// Moves the lists of an allocation to the shadow, where nothing can conflict with them yet.
    #[inline(always)]
    pub(super) fn shadow_lists(&mut self, layout: Layout, usage: usize) {
        let usage = &mut self.usages[usage];
        usage.is_shadowed = true;
        let Some(shadow) = &mut self.global else { return };
        let reads = usage.lists.reads.drain(..).map(|it| (it, Effect::Read));
        for (run, effect) in
            reads.chain(usage.lists.writes.drain(..).map(|it| (it, Effect::WeakWrite)))
        {
            let Fields { team, .. } = layout.unpack(run.record);
            let resident = self.residents.iter().find(|it| it.order.number == team);
            let view = layout.viewpoint(team, resident.map_or(0, |it| it.order.barrier), false);
            let (start, size) = (usage.base + run.offset(), run.size());
            if run.lanes() == WARP_SIZE as u64 && size >= WORD_SIZE {
                let (shift, step) = ((size / WORD_SIZE).ilog2(), view.next_thread.ilog2());
                for first in (0..(WARP_SIZE as u64) << shift).step_by(WARP_SIZE) {
                    let records = per_lane(|word| {
                        (run.record | WHOLE_WORD) + ((first + word as u64) >> shift << step)
                    });
                    shadow.try_access_run(start + first * WORD_SIZE, &records, effect, &view);
                }
                continue;
            }
            for lane in 0..run.lanes() {
                let address = start + lane * size;
                let record =
                    (run.record + lane * view.next_thread) | bytes_of(address, size, WHOLE_WORD);
                let (page, first) = shadow.page(address);
                for word in first..PAGE_WORDS.min(first + size.div_ceil(WORD_SIZE) as usize) {
                    page.access(word, record, effect, &view, |_| ());
                }
            }
        }
    }
}
