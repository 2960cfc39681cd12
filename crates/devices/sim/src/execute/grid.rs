//! Shares the teams of a launch among host threads.
//!
//! A thread runs one team to its end where it can. When a team waits for another, more teams become
//! resident, up to the number that the card would hold. A seeded run uses one thread.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::team::{Team, Turn};
use super::{Launch, Worker};
use crate::check::launch::{Checker, Crew, Results};
use crate::counters::{Counts, Tally};
use crate::estimate::meter::Meter;
use crate::fault::KernelFault;
use crate::limits;
use crate::memory::AllocationCache;
use crate::random::Random;
use crate::vector_unit::VectorUnit;

/// A launch that ends sooner is not worth starting threads for.
const TIME_ALONE: Duration = Duration::from_micros(300);
/// The teams that a seeded run interleaves even when none waits.
const SEEDED_TEAMS: usize = 4;
/// Turns without any team ending, after which another team is let in, in case they wait for it.
const TURNS_BEFORE_ADMITTING: u32 = 64;
/// How many times as patient a checked launch is, in which each resident team costs memory.
const CHECKED_PATIENCE: u32 = 64;
/// How long every team must be stuck, in rounds and in time, since the host may yet write.
const STUCK_ROUNDS: u32 = 64;
const STUCK_TIME: Duration = Duration::from_millis(200);
const STUCK_TIME_WITH_HOST_MEMORY: Duration = Duration::from_secs(10);

/// A fault, with the number of its team.
type Failure = (u64, Box<KernelFault>);
type Outcome = (Result<Tally, Failure>, Results);

struct Grid<'a> {
    launch: &'a Launch<'a>,
    next_team: AtomicU64,
    /// How many teams may yet become resident, beyond the first of each thread.
    room: AtomicU32,
    /// The first team with a fault. In a checked launch, those before it run to their ends.
    failed_team: AtomicU64,
    crew: Option<Arc<Crew>>,
    /// For each thread that still has work, the rounds for which all its teams have been stuck.
    stuck_rounds: Mutex<Vec<Option<u32>>>,
}

/// Runs all teams. The tally is empty unless the launch asks for counts.
pub fn run(launch: &Launch) -> Result<Tally, Box<KernelFault>> {
    let _environment = super::rounding::DefaultEnvironment::enter();
    let conditions = &launch.conditions;
    let capacity = conditions.multiprocessors
        * limits::resident_teams(launch.threads_per_team(), launch.shared_size);
    let threads = match conditions.seed.is_some() {
        true => 1,
        false => conditions.host_threads.min(launch.teams().min(capacity.into()) as usize),
    };
    let grid = &Grid {
        launch,
        next_team: 0.into(),
        room: (capacity - threads as u32).into(),
        failed_team: u64::MAX.into(),
        crew: conditions.check.map(|_| Crew::new(launch, threads)),
        stuck_rounds: Mutex::new((0..threads).map(|it| (it == 0).then_some(0)).collect()),
    };
    let (outcome, results) = std::thread::scope(|scope| {
        let mut started = (threads > 1).then(Instant::now);
        let mut helpers = Vec::new();
        let own = grid.work(0, &mut |worker| {
            if worker.checker.as_ref().is_none_or(Checker::welcomes_help)
                && started.take_if(|started| started.elapsed() > TIME_ALONE).is_some()
            {
                for thread in 1..threads {
                    grid.report(thread, Some(false));
                    let work = move || grid.work(thread, &mut |_| ());
                    match std::thread::Builder::new().spawn_scoped(scope, work) {
                        Ok(helper) => helpers.push(helper),
                        Err(_) => drop(grid.report(thread, None)),
                    }
                }
            }
        });
        helpers.into_iter().fold(own, |(total, mut results), helper| {
            let (part, more) =
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            results.merge(more);
            let total = match (total, part) {
                (Ok(mut total), Ok(part)) => {
                    total.merge(part);
                    Ok(total)
                }
                (Err(first), Err(second)) if second.0 < first.0 => Err(second),
                (Err(failure), _) | (_, Err(failure)) => Err(failure),
            };
            (total, results)
        })
    });
    if let Some(crew) = &grid.crew {
        results.report(launch, crew, outcome.as_ref().err().map(|(team, fault)| (*team, &**fault)));
    }
    outcome.map_err(|(_, fault)| fault)
}

impl Grid<'_> {
    fn work(&self, thread: usize, between_turns: &mut dyn FnMut(&Worker)) -> Outcome {
        let conditions = &self.launch.conditions;
        let instructions = if conditions.counts { self.launch.program.origins.len() } else { 0 };
        let mut worker = Worker {
            allocations: AllocationCache::new(),
            vector_unit: VectorUnit::detect(),
            random: conditions
                .seed
                .map(|seed| Random::new(Random::new(seed).next() ^ conditions.number)),
            counts: vec![Counts::default(); instructions],
            meter: Meter::default(),
            checker: self.crew.as_ref().map(|crew| Checker::new(self.launch, crew, thread)),
            clock: 0,
        };
        self.set_floor(thread, 0);
        let result = self.run_teams(thread, &mut worker, between_turns);
        if let Err((team, _)) = &result {
            self.failed_team.fetch_min(*team, Relaxed);
        }
        self.set_floor(thread, u64::MAX);
        self.report(thread, None);
        let results = worker.checker.take().map(|it| it.finish(self.launch)).unwrap_or_default();
        (result.map(|()| Tally { counts: worker.counts, meter: worker.meter }), results)
    }

    fn set_floor(&self, thread: usize, team: u64) {
        self.crew.iter().for_each(|crew| crew.set_floor(thread, team));
    }

    fn start_next_team(&self, team: &mut Team, worker: &mut Worker) -> bool {
        let number = self.next_team.fetch_add(1, Relaxed);
        let exists = number < self.launch.teams();
        if exists {
            team.start(self.launch, number);
            if let Some(checker) = &mut worker.checker {
                checker.start_team(self.launch, &team.state);
            }
        }
        exists
    }

    fn admit(&self, resident: &mut Vec<Team>, worker: &mut Worker) -> bool {
        let take_room =
            || self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1)).is_ok();
        if self.next_team.load(Relaxed) >= self.launch.teams()
            || !(resident.is_empty() || take_room())
        {
            return false;
        }
        let is_free =
            |residence: &usize| resident.iter().all(|it| it.state.residence != *residence);
        let residence = (0..resident.len()).find(is_free).unwrap_or(resident.len());
        let mut team = Team::new(self.launch, residence);
        let started = self.start_next_team(&mut team, worker);
        resident.extend(started.then_some(team));
        started
    }

    fn run_teams(
        &self,
        thread: usize,
        worker: &mut Worker,
        between_turns: &mut dyn FnMut(&Worker),
    ) -> Result<(), Failure> {
        let mut resident = Vec::new();
        let wanted = if worker.random.is_some() { SEEDED_TEAMS } else { 1 };
        while resident.len() < wanted && self.admit(&mut resident, worker) {}
        let (mut idle_rounds, mut stuck_since) = (0, None);
        // The checker can forget a team's accesses only when no other is resident.
        let prefers_one = worker.checker.is_some() && worker.random.is_none();
        let patience = if prefers_one { CHECKED_PATIENCE } else { 1 };
        while let Some(lowest) = resident.iter().map(|team| team.state.number).min() {
            let failed = self.failed_team.load(Relaxed);
            let has_failure = failed != u64::MAX;
            if has_failure && (worker.checker.is_none() || lowest > failed) {
                break;
            }
            self.set_floor(thread, lowest);
            if let Some(random) = &mut worker.random {
                let shift = random.below(resident.len());
                resident.rotate_left(shift);
            }
            let (mut all_wait, mut all_stuck) = (true, true);
            for index in (0..resident.len()).rev() {
                let number = resident[index].state.number;
                let turn =
                    resident[index].take_turn(self.launch, worker).map_err(|it| (number, it))?;
                all_wait &= matches!(turn, Turn::Spinning | Turn::Stuck);
                all_stuck &= turn == Turn::Stuck;
                if turn == Turn::Finished {
                    idle_rounds = 0;
                    if let Some(checker) = worker.checker.as_mut().filter(|_| resident.len() == 1) {
                        checker.end_teams(self.launch, number);
                    }
                    if prefers_one && resident.len() > 1 {
                        self.room.fetch_add(1, Relaxed);
                        resident.swap_remove(index);
                    } else if !self.start_next_team(&mut resident[index], worker) {
                        resident.swap_remove(index);
                    }
                }
            }
            between_turns(worker);
            let may_wait =
                |team: &Team| worker.checker.as_ref().is_none_or(|it| it.has_observed(&team.state));
            idle_rounds += match all_wait {
                true => TURNS_BEFORE_ADMITTING / 8 * patience,
                false => u32::from(!prefers_one || resident.iter().any(may_wait)),
            };
            if idle_rounds >= TURNS_BEFORE_ADMITTING * patience {
                // They may be waiting for the team that has failed.
                if has_failure {
                    break;
                }
                idle_rounds = 0;
                all_stuck &= !self.admit(&mut resident, worker);
                if let Some((crew, check)) = self.crew.as_ref().zip(self.launch.conditions.check) {
                    crew.stop_taking_turns();
                    check.note_waiting_kernel();
                }
            }
            if all_stuck {
                let since = *stuck_since.get_or_insert_with(Instant::now);
                let shares_memory = self.launch.conditions.accepts_host_addresses;
                let patience = if shares_memory { STUCK_TIME_WITH_HOST_MEMORY } else { STUCK_TIME };
                let is_hopeless =
                    !self.launch.conditions.may_wait_for_host && since.elapsed() > patience;
                if self.report(thread, Some(true)) && is_hopeless {
                    let message = "deadlock: every thread waits for a change that none will make";
                    return Err((lowest, resident[0].deadlock(self.launch, message)));
                }
                std::thread::sleep(Duration::from_micros(200));
            } else if stuck_since.take().is_some() {
                self.report(thread, Some(false));
            }
        }
        Ok(())
    }

    /// Records whether a thread's teams are all stuck, or with `None`, that it has ended.
    /// Returns whether every thread has been stuck since well after the last one moved.
    fn report(&self, thread: usize, is_stuck: Option<bool>) -> bool {
        let mut rounds = self.stuck_rounds.lock().unwrap_or_else(PoisonError::into_inner);
        if is_stuck != Some(true) || rounds[thread] == Some(0) {
            rounds.iter_mut().flatten().for_each(|others| *others = (*others).min(1));
        }
        rounds[thread] = is_stuck
            .map(|stuck| if stuck { rounds[thread].unwrap_or(0).saturating_add(1) } else { 0 });
        rounds.iter().flatten().all(|&rounds| rounds >= STUCK_ROUNDS)
    }
}
