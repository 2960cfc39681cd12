//! The team that a thread of the host works for, and what the `omp_*` routines say of it.
//!
//! libomp shares the machine's cores among teams, so on a small machine `num_threads(64)` in a team
//! gets one thread. Kernels in CUDA style depend on the sizes that they ask for, so teams are the
//! runtime's own, and only `thread_limit` lowers a request. [`crate::league`] puts them on cores.

use crate::process::fail;
use crate::{device_settings, libomp, root_threads, stacks, task_settings};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use warpline_abi::cpu::{MOST_DEFAULT_THREADS, TeamFacts};
use warpline_runtime::{Location, Settings, Wishes};

/// One team of a league, or a target region that has no teams.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Team {
    /// Compiled code reads these.
    pub facts: TeamFacts,
    /// What a clause or `OMP_TEAMS_THREAD_LIMIT` says, or 0.
    pub stated_limit: c_int,
    /// `nthreads-var` where the region started.
    pub usual_threads: c_int,
    /// Whether the program has left that at its default, so that `thread_limit` can stand for it.
    fills_limit: bool,
    pub wishes: Wishes,
    /// What `ompx_dyn_cgroup_mem` asked for.
    pub memory: *mut u128,
    device: Option<c_int>,
    /// That of its target region, which outlives it. It is null for a `teams` outside any.
    location: *const Location<'static>,
}

// SAFETY: the runtime only hands `memory` to the program, and only reads `location`.
unsafe impl Sync for Team {}

thread_local! {
    /// Null, or a team that [`Team::enter`] keeps alive until its threads have all left it.
    static CURRENT: Cell<*const Team> = const { Cell::new(std::ptr::null()) };
}

/// What stays the same while the process runs.
struct Machine {
    vector_bits: c_int,
    has_thread_count: bool,
}

static MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    let settings = Settings::from_environment().unwrap_or_else(|error| fail(&error));
    Machine {
        vector_bits: widest_vectors().min(settings.vector_bits.map_or(c_int::MAX, c_int::from)),
        has_thread_count: std::env::var_os("OMP_NUM_THREADS").is_some_and(|it| !it.is_empty()),
    }
});

fn widest_vectors() -> c_int {
    macro_rules! has {
        ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    if !has!("avx2" "fma" "bmi1" "bmi2" "f16c" "lzcnt" "movbe" "popcnt") {
        128
    } else if !has!("avx512f" "avx512vl" "avx512bw" "avx512dq" "avx512cd") {
        256
    } else {
        512
    }
}

pub fn current() -> Option<Team> {
    // SAFETY: see `CURRENT`.
    unsafe { CURRENT.get().as_ref() }.copied()
}

/// A clause's value, of which 0 says that it is not given.
pub fn clause(value: u64) -> c_int {
    c_int::try_from(value).unwrap_or(c_int::MAX)
}

pub fn first_given<const N: usize>(values: [c_int; N]) -> c_int {
    values.into_iter().find(|&value| value > 0).unwrap_or(0)
}

impl Team {
    /// The only team of a region that starts on this thread.
    fn new(location: Option<&Location<'_>>, wishes: Wishes, device: Option<c_int>) -> Self {
        let (usual_threads, processors) =
            (libomp::omp_get_max_threads(), libomp::omp_get_num_procs());
        let facts = TeamFacts {
            number: 0,
            count: 1,
            thread_limit: libomp::omp_get_thread_limit_(),
            threads: usual_threads,
            cores: usual_threads.min(processors).max(1),
            vector_bits: MACHINE.vector_bits,
        };
        let is_default = !MACHINE.has_thread_count && usual_threads == processors;
        let fills_limit = device.is_some() || is_default;
        let memory = std::ptr::null_mut();
        let location = location.map_or(std::ptr::null(), |it| std::ptr::from_ref(it).cast());
        Team {
            facts,
            stated_limit: 0,
            usual_threads,
            fills_limit,
            wishes,
            memory,
            device,
            location,
        }
        .limited(clause(wishes.thread_limit))
    }

    /// The same with a `thread_limit`, unless that is 0.
    pub fn limited(mut self, limit: c_int) -> Self {
        if limit > 0 {
            self.stated_limit = limit;
            self.facts.thread_limit = self.facts.thread_limit.min(limit);
            if self.fills_limit {
                self.facts.threads = MOST_DEFAULT_THREADS;
            }
        }
        self.facts.threads = self.facts.threads.min(self.facts.thread_limit);
        self
    }

    /// Runs `body` with new memory for `ompx_dyn_cgroup_mem`.
    pub fn with_memory(self, body: impl FnOnce(Team)) {
        let mut memory = vec![0; (self.wishes.team_memory as usize).div_ceil(size_of::<u128>())];
        body(Team { memory: memory.as_mut_ptr(), ..self });
    }

    /// Makes this thread work for the team while it runs `body`.
    pub fn enter(&self, body: impl FnOnce()) {
        let outer = CURRENT.replace(self);
        if self.location.is_null() {
            body()
        } else {
            stacks::run(body)
        }
        CURRENT.set(outer);
    }

    /// Runs `body` as the team's initial thread, with an `nthreads-var` that ends with it.
    pub fn lead(&self, threads: c_int, body: impl FnOnce()) {
        let (outer, threads) =
            (libomp::omp_get_max_threads(), threads.min(self.facts.thread_limit));
        if threads != outer {
            libomp::omp_set_num_threads(threads);
        }
        self.enter(body);
        if libomp::omp_get_max_threads() != outer {
            libomp::omp_set_num_threads(outer);
        }
    }
}

/// Runs the host's version of a target region, which starts outside any parallel region or task.
/// `device` is the number of the device that it stands for, unless that is the host.
pub fn run_fallback(
    location: Location<'_>,
    wishes: &Wishes,
    device: Option<c_int>,
    region: &(dyn Fn() + Sync),
) {
    let run = || run_here(location, wishes, device, &|| task_settings::keep_during(region));
    if libomp::omp_get_level() > 0 || libomp::omp_in_explicit_task() != 0 {
        root_threads::run(&run);
    } else {
        run();
    }
}

/// The same on this thread, for a region that leaves its task and that task's settings alone.
pub fn run_here(location: Location<'_>, wishes: &Wishes, device: Option<c_int>, region: &dyn Fn()) {
    Team::new(Some(&location), *wishes, device)
        .with_memory(|team| team.lead(team.usual_threads, region));
}

/// Runs teams one after another, for a `teams` that is not all of a target region.
pub unsafe extern "C" fn run_teams(
    body: unsafe extern "C" fn(*mut c_void),
    context: *mut c_void,
    fewest: c_int,
    most: c_int,
    thread_limit: c_int,
) {
    let region = current().unwrap_or_else(|| Team::new(None, Wishes::default(), None));
    let limits = [thread_limit, region.stated_limit, device_settings::thread_limit()];
    let mut team = region.limited(first_given(limits));
    team.facts.count = first_given([most, fewest, device_settings::most_teams(), 1]);
    for number in 0..team.facts.count {
        team.facts.number = number;
        // SAFETY: compiled code passes a body with its own context.
        team.lead(team.usual_threads, || unsafe { body(context) });
    }
}

pub extern "C" fn current_team() -> *const Team {
    CURRENT.get()
}

/// # Safety
/// The team must be null or another thread's current one, and be left before that thread leaves it.
pub unsafe extern "C" fn enter_team(team: *const Team) -> *const Team {
    CURRENT.replace(team)
}

/// # Safety
/// The team must be another thread's current one, which does not leave it meanwhile.
pub unsafe extern "C" fn in_team(
    team: *const Team,
    body: unsafe extern "C" fn(*mut c_void),
    argument: *mut c_void,
) {
    // SAFETY: the caller vouches for the team, and passes a body with its own argument.
    unsafe { (*team).enter(|| body(argument)) }
}

pub unsafe extern "C" fn team_threads(team: *const Team, requested: c_int) -> c_int {
    // SAFETY: compiled code passes its current team.
    match unsafe { team.as_ref() }.map_or(0, |team| team.stated_limit) {
        0 => requested,
        limit if requested > 0 => requested.min(limit),
        limit => libomp::omp_get_max_threads().min(limit),
    }
}

pub extern "C" fn team_memory() -> *mut u128 {
    current().map_or(std::ptr::null_mut(), |team| team.memory)
}

/// The place of the target region that this thread runs. It lasts as long as that does.
pub fn location() -> Option<Location<'static>> {
    // SAFETY: see the field.
    current().and_then(|team| unsafe { team.location.as_ref() }).copied()
}

/// The device whose region this thread runs, unless that is the host.
pub fn device() -> Option<c_int> {
    current().and_then(|team| team.device)
}

pub extern "C" fn team_number() -> c_int {
    current().map_or_else(|| libomp::omp_get_team_num_(), |team| team.facts.number)
}

pub extern "C" fn team_count() -> c_int {
    current().map_or_else(|| libomp::omp_get_num_teams_(), |team| team.facts.count)
}

pub extern "C" fn thread_limit() -> c_int {
    match current() {
        Some(Team { stated_limit: limit @ 1.., .. }) => limit,
        _ => libomp::omp_get_thread_limit_(),
    }
}
