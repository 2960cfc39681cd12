//! Chooses how many teams a target region has on the CPU, and puts them on cores.

use crate::host_teams::{self, Team, clause, first_given};
use crate::{device_settings, libomp, root_threads};
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64};
use warpline_abi::cpu::league_flags::*;

pub type Body = unsafe extern "C" fn(*mut c_void);

/// So many instructions take about as long as it does to wake the other cores and wait for them.
const LEAST_SHARED_COST: u64 = 8000;
/// Uneven work is cut into up to so many teams for each core, so that a core can take over another's.
const MOST_TEAMS_PER_CORE: c_int = 8;
/// Such teams have at least so many iterations, which keeps their lanes full.
const LEAST_ITERATIONS: c_int = 256;

/// Whether any code of the process uses a variable of which each team is to have its own. The host
/// has only one copy of it.
static HAS_TEAM_VARIABLES: AtomicBool = AtomicBool::new(false);

pub fn note_team_variables() {
    HAS_TEAM_VARIABLES.store(true, Relaxed);
}

/// The teams that a core runs unless another is done first. It has its cache lines to itself.
#[repr(align(128))]
struct Share {
    next: AtomicI64,
    end: i64,
}

/// Hands out the numbers of teams. The lowest team that has not ended is always running or about to,
/// so a team may wait for an earlier one.
struct Queue {
    count: c_int,
    /// Empty if no core has more than one team.
    shares: Vec<Share>,
}

impl Queue {
    fn new(count: c_int, workers: c_int) -> Self {
        let start = |worker: c_int| i64::from(count) * i64::from(worker) / i64::from(workers);
        let share = |worker| Share { next: start(worker).into(), end: start(worker + 1) };
        let shares = if count > workers { (0..workers).map(share).collect() } else { Vec::new() };
        Queue { count, shares }
    }

    /// Calls `run` for each team that falls to one of `workers`, which may be fewer than were planned.
    fn serve(&self, worker: c_int, workers: c_int, mut run: impl FnMut(c_int)) {
        if self.shares.is_empty() {
            return (worker..self.count).step_by(workers as usize).for_each(run);
        }
        let (earlier, from_own) = self.shares.split_at(worker as usize);
        for share in from_own.iter().chain(earlier) {
            // Short teams are taken many at a time, and fewer as the share runs out.
            loop {
                let batch = ((share.end - share.next.load(Relaxed)) / 16).max(1);
                let first = share.next.fetch_add(batch, Relaxed);
                if first >= share.end {
                    break;
                }
                (first..share.end.min(first + batch)).for_each(|number| run(number as c_int));
            }
        }
    }
}

/// How many teams to make, and on how many cores to run them side by side.
fn plan(region: &Team, asked: c_int, flags: u32, is_in_turn: bool) -> (c_int, c_int) {
    let (cores, has) = (region.facts.cores, |flag: u32| flags & flag != 0);
    let iterations = region.wishes.iterations.map(clause);
    let useful = match iterations {
        _ if is_in_turn || !has(DIVIDES) => 1,
        Some(iterations) if has(UNEVEN) && cores > 1 && iterations >= cores => {
            cores * (iterations / cores / LEAST_ITERATIONS).clamp(1, MOST_TEAMS_PER_CORE)
        }
        Some(iterations) => iterations.clamp(1, cores),
        None => cores,
    };
    let count = match asked {
        0 => useful,
        _ if has(ANY_COUNT) => asked.min(useful),
        _ => asked,
    };
    let gains_more_by_threads = has(HAS_THREADS) && count <= cores / 2;
    (count, if is_in_turn || gains_more_by_threads { 1 } else { count.min(cores) })
}

pub unsafe extern "C" fn run(kernel: Body, arguments: *mut c_void, flags: u32, cost: u32) {
    let region = host_teams::current().expect("a fallback has a team");
    let has = |flag: u32| flags & flag != 0;
    let mut region =
        region.limited(first_given([region.stated_limit, device_settings::thread_limit()]));
    let is_short = |iterations: u64| iterations.saturating_mul(cost.into()) < LEAST_SHARED_COST;
    if cost > 0 && region.wishes.iterations.is_some_and(is_short) {
        region.facts.cores = 1;
    }
    let is_in_turn = has(IN_TURN)
        || has(USES_LIBOMP) && has(HAS_THREADS)
        || has(CALLS_UNSEEN) && HAS_TEAM_VARIABLES.load(Relaxed);
    let asked = first_given([clause(region.wishes.teams), device_settings::most_teams()]);
    let (count, workers) = plan(&region, asked, flags, is_in_turn);
    region.facts.count = count;
    // Lanes would be more teams than the one that was asked for.
    if asked == 1 && has(ANY_COUNT) && !has(HAS_THREADS) {
        region.facts.vector_bits = 128;
    }
    let threads = match has(NUMBERS_THREADS) {
        true => region.facts.threads,
        false => (region.usual_threads / workers).max(1),
    };
    if workers > 1 {
        region.facts.cores = 1;
    }
    let threads = has(USES_LIBOMP).then_some(threads);
    let league = League { kernel, threads, queue: Queue::new(count, workers), region };
    let arguments = Arguments(arguments);
    if workers == 1 {
        (0..count).for_each(|number| league.run_team(region, number, &arguments));
    } else if has(USES_LIBOMP) {
        let arrivals = AtomicI32::new(1);
        let other = || league.serve(arrivals.fetch_add(1, Relaxed), workers, &arguments);
        let own = || league.serve(0, workers, &arguments);
        root_threads::run_beside(workers as usize - 1, &other, own);
    } else {
        libomp::fork(workers, &league, arguments.0);
    }
}

/// What compiled code has passed for its own function, which only reads it.
struct Arguments(*mut c_void);

// SAFETY: the runtime only hands the pointer back.
unsafe impl Sync for Arguments {}

/// All that another core must fetch before it can start, in cache lines that nobody writes meanwhile.
#[repr(align(64))]
struct League {
    kernel: Body,
    /// `nthreads-var`, if the kernel uses libomp.
    threads: Option<c_int>,
    queue: Queue,
    region: Team,
}

impl League {
    fn run_team(&self, mut team: Team, number: c_int, arguments: &Arguments) {
        team.facts.number = number;
        // SAFETY: compiled code passes a kernel with its own arguments.
        let body = || unsafe { (self.kernel)(arguments.0) };
        match self.threads {
            Some(threads) => team.lead(threads, body),
            None => team.enter(body),
        }
    }

    fn serve(&self, worker: c_int, workers: c_int, arguments: &Arguments) {
        self.region.with_memory(|team| {
            self.queue.serve(worker, workers, |number| self.run_team(team, number, arguments));
        });
    }
}

impl libomp::Region for League {
    fn run(&self, arguments: *mut c_void) {
        let (worker, workers) = (libomp::omp_get_thread_num(), libomp::omp_get_num_threads());
        self.serve(worker, workers, &Arguments(arguments));
    }
}

/// A parallel region of one team.
#[repr(align(64))]
struct Threads {
    body: Body,
    team: Team,
}

impl libomp::Region for Threads {
    fn run(&self, context: *mut c_void) {
        // SAFETY: compiled code passes a body with its own context.
        self.team.enter(|| unsafe { (self.body)(context) });
    }
}

pub unsafe extern "C" fn run_on_cores(body: Body, context: *mut c_void, cores: c_int) {
    let team = host_teams::current().expect("a fallback has a team");
    libomp::fork(cores, &Threads { body, team }, context);
}
