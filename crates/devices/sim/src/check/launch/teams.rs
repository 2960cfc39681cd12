//! Lets the teams of a checked launch run on many host threads, with the findings of one.
//!
//! The first teams run alone and share one shadow, so a race among them is known to the thread. After
//! them, the shadow is emptied into the [`Summary`] whenever a team ends. A team that is about to learn
//! something from an atomic operation first waits for all teams before it, so that it learns the same
//! on every run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::time::Duration;

use super::lists::{Lists, Run};
use super::summary::{Class, Line, Summary, flag};
use super::{Checker, Event, check_of};
use crate::check::order::{GridOrder, Stamp};
use crate::check::shadow::{Layout, Record};
use crate::check::{host, shadow};
use crate::execute::{Backing, Direction, Launch, TeamState};
use crate::program::Scope;

/// The first teams run alone until their lanes have accessed global memory this often.
const ACCESSES_ALONE: u64 = 1 << 16;
/// With fewer teams, a second one that runs alone would be too large a share of the work.
const MANY_TEAMS: u64 = 32;
/// How many reads of an allocation are listed before they are dealt with.
const MOST_LISTED_READS: usize = 1 << 17;
/// The largest allocation whose reads then go to the shadow, and not to the summary.
const MOST_SHADOWED_BYTES: u64 = 4 << 20;

/// What the host threads of a launch have in common.
pub struct Crew {
    pub(super) summary: Arc<Summary>,
    pub(super) arguments: host::Arguments,
    /// Whether anything may be unordered with this launch, so that all its accesses must be summarised.
    pub(super) is_concurrent: bool,
    /// For each thread, a number that its unfinished teams are not below.
    floors: Vec<AtomicU64>,
    /// A team may be waiting for a later one, so none waits for its turn.
    takes_no_turns: AtomicBool,
}

impl Crew {
    /// Runs on the thread that launches.
    pub fn new(launch: &Launch, threads: usize) -> Arc<Crew> {
        Arc::new(Crew {
            summary: Arc::default(),
            arguments: host::launch_arguments(),
            is_concurrent: check_of(launch).is_concurrent()
                || check_of(launch).has_loans_on_device(),
            floors: (0..threads).map(|_| AtomicU64::new(u64::MAX)).collect(),
            takes_no_turns: false.into(),
        })
    }

    pub(super) fn threads(&self) -> usize {
        self.floors.len()
    }

    pub fn set_floor(&self, thread: usize, team: u64) {
        self.floors[thread].store(team, SeqCst);
    }

    pub(super) fn has_waited(&self) -> bool {
        self.takes_no_turns.load(Relaxed)
    }

    pub fn stop_taking_turns(&self) {
        self.takes_no_turns.store(true, Relaxed);
    }
}

/// How a team has synchronised with others, in brief.
#[derive(Clone, Copy, Default)]
pub struct Ties {
    has_observed: bool,
    fenced: Stamp,
    /// What it stamped before this has been released, and what it stamped since that follows an acquire.
    released: Stamp,
    acquired: Option<Stamp>,
}

impl Ties {
    fn flags(self, layout: Layout, stamp: Stamp) -> u32 {
        let is_acquired = self.acquired.is_some_and(|it| stamp >= layout.limit(it));
        u32::from(stamp < self.released) * flag::RELEASED + u32::from(is_acquired) * flag::ACQUIRED
    }
}

/// What this thread's teams do with one allocation, or with a range of the host's memory.
pub struct Usage {
    /// Its address in the shadow, and on the device.
    pub base: u64,
    pub start: u64,
    /// The team of the last access, and whether that wrote.
    pub last: (u64, bool),
    /// Until then, accesses are only [listed](super::lists).
    pub is_shadowed: bool,
    pub lists: Lists,
    /// Some reads have gone to the summary early.
    pub has_spilled: bool,
    is_in_use: bool,
}

impl Checker {
    /// The number in `usages` of the global memory that an access touches.
    #[inline(always)]
    pub(super) fn usage(&mut self, event: &Event, site: usize) -> usize {
        let region = &event.part.region;
        let base = match region.backing {
            Backing::Global(_, Some(watch)) => shadow::address_of(watch),
            _ => region.start,
        };
        if self.sites[site].usage.0 != base {
            let number = *self.usage_numbers.entry(base).or_insert_with(|| {
                self.usages.push(Usage {
                    base,
                    start: region.start,
                    last: (0, false),
                    is_shadowed: false,
                    lists: Lists::default(),
                    has_spilled: false,
                    is_in_use: false,
                });
                self.usages.len() - 1
            });
            self.sites[site].usage = (base, number);
        }
        let number = self.sites[site].usage.1;
        let usage = &mut self.usages[number];
        usage.last = (event.context.team.number, event.direction != Direction::Read);
        if !std::mem::replace(&mut usage.is_in_use, true) {
            self.used.push(number);
        }
        self.accesses += u64::from(event.part.lanes.count_ones());
        number
    }

    /// Keeps a list of reads short.
    #[inline(always)]
    pub(super) fn limit_reads(&mut self, event: &Event, layout: Layout, usage: usize) {
        if self.usages[usage].lists.reads.len() >= MOST_LISTED_READS {
            self.empty_reads(event, layout, usage);
        }
    }

    #[cold]
    fn empty_reads(&mut self, event: &Event, layout: Layout, usage: usize) {
        if event.part.region.size <= MOST_SHADOWED_BYTES
            || !self.usages[usage].lists.writes.is_empty()
        {
            self.shadow_lists(layout, usage);
        } else {
            self.usages[usage].has_spilled = true;
            let reads = std::mem::take(&mut self.usages[usage].lists.reads);
            self.usages[usage].lists.reads =
                self.summarise_runs(event.context.launch, layout, (usage, reads), flag::RELEASED);
        }
    }

    /// Waits until all earlier teams have ended, before an access whose result depends on them.
    pub fn await_turn(&mut self, team: &TeamState) {
        if std::mem::replace(&mut self.residents[team.residence].has_had_turn, true) {
            return;
        }
        let crew = &self.crew;
        let is_behind = |(thread, floor): (usize, &AtomicU64)| {
            thread != self.thread && floor.load(SeqCst) <= team.number
        };
        for attempt in 0.. {
            if crew.takes_no_turns.load(Relaxed) || !crew.floors.iter().enumerate().any(is_behind) {
                return;
            } else if attempt < 256 {
                std::thread::yield_now();
            } else {
                std::thread::sleep(Duration::from_micros(100));
            }
        }
    }

    /// Whether a team can be waiting for another.
    pub fn has_observed(&self, team: &TeamState) -> bool {
        self.residents[team.residence].has_had_turn
    }

    /// Notes a strong access to global memory, before it is stamped.
    pub(super) fn note_strong_access(&mut self, event: &Event) {
        let (ordering, team) = (event.access.ordering, event.context.team);
        if ordering.scope != Some(Scope::Device) {
            return;
        }
        let order = &mut self.residents[team.residence].order;
        let ties = self.ties.entry(team.number).or_default();
        if event.direction != Direction::Write {
            ties.has_observed = true;
            if ordering.acquires {
                ties.acquired.get_or_insert_with(|| order.tick());
            }
        }
        if event.direction != Direction::Read {
            let until = if ordering.releases { order.clock + 1 } else { ties.fenced };
            ties.released = ties.released.max(until);
        }
    }

    /// Notes a fence of the device's scope, once it has advanced the team's clock.
    pub(super) fn note_fence(&mut self, team: &TeamState) {
        let ties = self.ties.entry(team.number).or_default();
        ties.fenced = self.residents[team.residence].order.clock;
        if ties.has_observed {
            ties.acquired.get_or_insert(ties.fenced);
        }
    }

    /// Whether teams that this thread does not run may have ordered an access before what `team` does now.
    pub(super) fn may_be_relayed(&self, (other, stamp): (u64, Stamp), team: u64) -> bool {
        self.is_summarising
            && self.ties.get(&other).is_some_and(|it| stamp < it.released)
            && self.ties.get(&team).is_some_and(|it| it.acquired.is_some())
    }

    /// Whether other host threads may take teams too. Those of a launch that races between its teams
    /// might then compute something else on each run.
    pub fn welcomes_help(&self) -> bool {
        self.is_summarising && !self.has_race_between_teams
    }

    /// The last of this thread's resident teams has ended.
    pub fn end_teams(&mut self, launch: &Launch, last: u64) {
        self.is_summarising |= self.accesses >= ACCESSES_ALONE
            && (last > 0 || launch.teams() < MANY_TEAMS)
            && last + 1 < launch.teams();
        if self.is_summarising {
            self.summarise(launch);
        }
    }

    #[inline(always)]
    fn class(&mut self, launch: &Launch, site: usize) -> Class {
        let site = &mut self.sites[site];
        let line = Line { origin: site.origin, direction: site.direction, scope: site.scope };
        *site.class.get_or_insert_with(|| self.marker.summary.class_of(launch.program, line))
    }

    #[inline(always)]
    fn flags(&self, layout: Layout, record: Record) -> u32 {
        if self.ties.is_empty() {
            return 0;
        }
        let fields = layout.unpack(record);
        self.ties.get(&fields.team).map_or(0, |it| it.flags(layout, fields.stamp))
    }

    /// Empties a list of some usage into the summary, and returns its storage.
    fn summarise_runs(
        &mut self,
        launch: &Launch,
        layout: Layout,
        (usage, mut runs): (usize, Vec<Run>),
        extra: u32,
    ) -> Vec<Run> {
        let base = self.usages[usage].base;
        for run in runs.drain(..) {
            let site = layout.unpack(run.record).site;
            let class = self.class(launch, site) | self.flags(layout, run.record) | extra;
            self.marker.mark_run(class, base + run.offset(), run.size(), run.lanes());
        }
        runs
    }

    /// Moves all that this thread's teams have done in global memory to the summary.
    pub(super) fn summarise(&mut self, launch: &Launch) {
        let Some(layout) = self.layout else { return };
        let mut spilled = Vec::new();
        while let Some(number) = self.used.pop() {
            let usage = &mut self.usages[number];
            let [reads, writes] =
                [&mut usage.lists.reads, &mut usage.lists.writes].map(std::mem::take);
            let reads = self.summarise_runs(launch, layout, (number, reads), 0);
            let writes = self.summarise_runs(launch, layout, (number, writes), flag::SOLE);
            let usage = &mut self.usages[number];
            (usage.lists.reads, usage.lists.writes) = (reads, writes);
            spilled.extend(usage.has_spilled.then_some(usage.base));
            (usage.is_shadowed, usage.has_spilled, usage.is_in_use) = (false, false, false);
        }
        let mut shadow = self.global.take().expect("only this function takes it");
        let unit = self.vector_unit;
        shadow.drain(layout, unit, &mut |kept| {
            let site = layout.unpack(kept.record).site;
            let mut class = self.class(launch, site) | self.flags(layout, kept.record);
            for read in kept.reads.into_iter().filter(|&it| it != 0) {
                if self.sites[layout.unpack(read).site].scope.is_none() {
                    class |= flag::EXCLUSIVE | self.flags(layout, read);
                }
            }
            if spilled.iter().any(|&base| shadow::is_near(base, kept.page)) {
                class |= flag::MAY_HAVE_READ;
            }
            let is_sole = self.sites[site].direction != Direction::Read
                && (self.sites[site].scope != Some(Scope::Device) || class & flag::EXCLUSIVE != 0);
            self.marker.mark_page(
                class | (u32::from(is_sole) * flag::SOLE),
                kept.page,
                kept.words,
                kept.bytes,
            );
        });
        self.global = Some(shadow);
        self.ties.clear();
        self.order = GridOrder::default();
    }
}
