//! The checker's part in one launch: the executor tells it of accesses and synchronisation.

mod annotations;
mod conclusion;
mod lists;
mod races;
mod states;
mod summary;
mod tasks;
mod teams;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub use self::conclusion::Results;
pub use self::summary::Mark;
use self::summary::{Class, Marker};
pub use self::teams::Crew;
use self::teams::{Ties, Usage};
use super::order::{GridOrder, IntegerMap, TeamOrder};
use super::shadow::{Layout, Shadow};
use super::wording::{self, Subject};
use super::{Check, Description, Finding, Kind, Language, Place, host};
use crate::address::{self, SHARED_WINDOW};
use crate::execute::{Backing, Direction, Launch, Part, Path, Result, TeamState, Warp};
use crate::program::{Access, Scope};
use crate::registers::{Lanes, PerLane};
use crate::storage::Storage;
use crate::vector_unit::VectorUnit;

/// A memory instruction that has run in this launch.
struct Site {
    origin: usize,
    direction: Direction,
    scope: Option<Scope>,
    class: Option<Class>,
    /// The global memory that it last touched: its address in the shadow, and its number in `usages`.
    usage: (u64, usize),
    /// The allocation that it last wrote, by serial number, and its number among that one's writers.
    writer: (u64, u8),
}

/// What the checker keeps for one resident team.
struct Resident {
    order: TeamOrder,
    /// A state for each byte of shared memory.
    shared_states: Storage,
    /// The barriers of the source program that its threads are about to wait at.
    announced: Vec<annotations::Announcement>,
    tasks: tasks::Tasks,
    /// The threads that are copying bytes which need not have values.
    movers: Vec<usize>,
    /// Whether the teams before it have ended.
    has_had_turn: bool,
}

/// What makes two findings of a launch the same: a kind, two instructions and a region.
type Problem = (Kind, usize, usize, u64);

struct Found {
    team: u64,
    /// It was found before any team ran on another host thread.
    is_certain: bool,
    problem: Problem,
    finding: Finding,
}

/// The instruction that a warp is executing.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub launch: &'a Launch<'a>,
    pub team: &'a TeamState,
    pub warp: &'a Warp,
    pub path: &'a Path,
}

fn check_of<'a>(launch: &'a Launch) -> &'a Check {
    launch.conditions.check.expect("only a checked launch has a checker")
}

impl Context<'_> {
    fn language(&self) -> Language {
        check_of(self.launch).language_of(self.launch.program)
    }

    fn origin(&self) -> usize {
        self.warp.origin(self.launch.program, self.path)
    }

    /// Where a lane is, with what it is `doing`.
    fn place(&self, lane: usize, doing: &str) -> Place {
        wording::thread_place(
            self.language(),
            &self.team.place(self.launch, self.warp, self.path, lane),
            doing,
        )
    }
}

/// The lanes of one access that fall in one region.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub context: Context<'a>,
    pub access: &'a Access,
    pub direction: Direction,
    pub part: &'a Part<'a>,
    /// For an atomic operation, the bits that each lane changed.
    pub changes: Option<&'a PerLane<u64>>,
}

/// One host thread's part in the check of a launch.
pub struct Checker {
    crew: Arc<Crew>,
    thread: usize,
    /// `None` if the launch has too many threads for races to be found.
    layout: Option<Layout>,
    vector_unit: Option<VectorUnit>,
    /// The shadows of global memory and of the teams' own.
    global: Option<Box<Shadow>>,
    shared: Box<Shadow>,
    /// Whether the first teams, which run alone, have ended.
    is_summarising: bool,
    has_race_between_teams: bool,
    accesses: u64,
    marker: Marker,
    usages: Vec<Usage>,
    usage_numbers: IntegerMap<u64, usize>,
    /// Those that the teams in the shadow have used, and how those teams have synchronised.
    used: Vec<usize>,
    ties: IntegerMap<u64, Ties>,
    order: GridOrder,
    residents: Vec<Resident>,
    sites: Vec<Site>,
    /// By origin: the site's number plus one.
    site_numbers: Vec<u32>,
    /// What has been looked into already.
    examined: HashSet<Problem>,
    /// Locals that the compiler has placed in global memory, by their first address.
    placed: BTreeMap<u64, Description>,
    /// By the argument's number, and by the lock's address.
    scalar_writes: BTreeMap<usize, annotations::ScalarWrite>,
    locks: IntegerMap<u64, annotations::LockUse>,
    findings: Vec<Found>,
}

impl Checker {
    /// Thread 0 is the one that launches, and the others start when it [welcomes](Checker::welcomes_help) them.
    pub fn new(launch: &Launch, crew: &Arc<Crew>, thread: usize) -> Checker {
        if thread > 0 {
            host::adopt_arguments(crew.arguments.clone());
        }
        let instructions = launch.program.origins.len();
        Checker {
            crew: crew.clone(),
            thread,
            layout: Layout::new(
                launch.teams(),
                launch.threads_per_team().next_multiple_of(32),
                instructions,
            ),
            vector_unit: VectorUnit::detect(),
            global: Some(Shadow::new()),
            shared: Shadow::new(),
            is_summarising: thread > 0,
            has_race_between_teams: false,
            accesses: 0,
            marker: Marker::new(crew.summary.clone(), crew.threads()),
            usages: Vec::new(),
            usage_numbers: IntegerMap::default(),
            used: Vec::new(),
            ties: IntegerMap::default(),
            order: GridOrder::default(),
            residents: Vec::new(),
            sites: Vec::new(),
            site_numbers: vec![0; instructions],
            examined: HashSet::new(),
            placed: BTreeMap::new(),
            scalar_writes: BTreeMap::new(),
            locks: IntegerMap::default(),
            findings: Vec::new(),
        }
    }

    pub fn start_team(&mut self, launch: &Launch, team: &TeamState) {
        while self.residents.len() <= team.residence {
            let shared_states =
                Storage::new(launch.shared_storage as usize).expect("memory for one team");
            self.residents.push(Resident {
                order: TeamOrder::default(),
                shared_states,
                announced: Vec::new(),
                tasks: tasks::Tasks::default(),
                movers: Vec::new(),
                has_had_turn: false,
            });
        }
        let resident = &mut self.residents[team.residence];
        resident.order = TeamOrder::new(team.number, launch.warps_per_team());
        resident
            .shared_states
            .bytes()
            .fill(launch.shared_storage as usize, crate::watch::state::UNWRITTEN);
        resident.announced.clear();
        (resident.tasks, resident.has_had_turn) = Default::default();
    }

    #[inline]
    fn site(&mut self, event: &Event) -> usize {
        let origin = event.context.origin();
        if self.site_numbers[origin] == 0 {
            let (direction, scope) = (event.direction, event.access.ordering.scope);
            let usage = (u64::MAX, 0);
            self.sites.push(Site { origin, direction, scope, class: None, usage, writer: (0, 0) });
            self.site_numbers[origin] = self.sites.len() as u32;
        }
        self.site_numbers[origin] as usize - 1
    }

    /// Checks a read or a write before it happens, or an atomic operation after.
    #[inline(never)]
    pub fn access(&mut self, event: &Event) -> Result {
        VectorUnit::run_if_present(
            self.vector_unit,
            self,
            event,
            #[inline(always)]
            |checker, event| checker.check_access(event),
        )
    }

    #[inline(always)]
    fn check_access(&mut self, event: &Event) -> Result {
        let context = &event.context;
        if event.access.may_be_idle
            && event.direction == Direction::Read
            && context.launch.program.may_guess
            && context.language() != Language::Shader
        {
            return Ok(());
        }
        if !self.residents[context.team.residence].tasks.is_empty() {
            self.check_tasks(event);
        }
        if let Backing::Global(..) | Backing::Shared(..) = event.part.region.backing {
            let site = self.site(event);
            self.check_states(event, site)?;
            self.check_races(event, site);
        }
        Ok(())
    }

    pub fn fence(&mut self, team: &TeamState, warp: usize, lanes: Lanes, scope: Scope) {
        self.residents[team.residence].order.fence(warp, lanes, scope);
        if scope == Scope::Device {
            self.note_fence(team);
        }
    }

    pub fn warp_barrier(&mut self, team: &TeamState, warp: usize, lanes: Lanes) {
        self.residents[team.residence].order.warp_barrier(warp, lanes);
    }

    /// A warp arrives at a barrier and does not wait.
    pub fn arrive(&mut self, team: &TeamState, barrier: usize, warp: usize) {
        self.residents[team.residence].order.arrive(barrier, warp);
    }

    /// A barrier is about to release its warps.
    pub fn release(&mut self, launch: &Launch, team: &TeamState, warps: &[Warp], barrier: usize) {
        let waits = |warp: &&Warp| warp.barrier == Some(barrier);
        let order = &mut self.residents[team.residence].order;
        if warps.iter().all(|warp| warp.live == 0 || waits(&warp)) {
            order.whole_barrier();
            self.check_barrier(launch, team, warps);
        } else {
            order.partial_barrier(barrier, warps.iter().filter(waits).map(|warp| warp.number));
        }
    }

    /// `None` if this thread has met such a problem in this launch.
    fn new_problem(
        &mut self,
        kind: Kind,
        instructions: [usize; 2],
        region: u64,
    ) -> Option<Problem> {
        Some((kind, instructions[0], instructions[1], region))
            .filter(|&it| self.examined.insert(it))
    }

    fn add(&mut self, team: &TeamState, problem: Problem, finding: Finding) {
        let (team, is_certain) = (team.number, !self.is_summarising);
        self.findings.push(Found { team, is_certain, problem, finding });
    }

    /// What one lane of an access touches.
    fn subject(&self, event: &Event, lane: usize) -> Subject {
        let (region, offset) = (&event.part.region, event.part.offsets[lane]);
        let address = region.start + offset;
        match region.backing {
            Backing::Shared(..) => {
                let slot = address::shared_slot(address % SHARED_WINDOW);
                let variable = &event.context.launch.program.shared_variables[slot];
                Subject::shared(&variable.name, variable.size.into(), offset)
            }
            _ => global_subject(check_of(event.context.launch), &self.placed, address),
        }
    }
}

fn global_subject(check: &Check, placed: &BTreeMap<u64, Description>, address: u64) -> Subject {
    match placed.range(..=address).next_back() {
        Some((_, local)) if local.range.contains(&address) => Subject::described(local, address),
        _ => Subject::global(check, address),
    }
}
