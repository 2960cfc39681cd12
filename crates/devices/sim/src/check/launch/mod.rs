//! The checker's part in one launch: the executor tells it of accesses and synchronisation.

mod annotations;
mod races;
mod states;

use std::collections::{BTreeMap, HashSet};

use super::order::{GridOrder, TeamOrder};
use super::shadow::{Layout, Shadow};
use super::wording::{self, Subject};
use super::{Check, Description, Finding, Kind, Language, Place, faults, host};
use crate::address::{self, SHARED_WINDOW};
use crate::execute::{Backing, Direction, Launch, Part, Path, Result, TeamState, Warp};
use crate::fault::KernelFault;
use crate::program::{Access, Scope};
use crate::registers::{Lanes, PerLane};
use crate::storage::Storage;
use crate::vector_unit::VectorUnit;

/// A memory instruction that has run in this launch.
struct Site {
    origin: usize,
    direction: Direction,
    scope: Option<Scope>,
    /// The allocation that it last wrote, by serial number, and its number among that one's writers.
    writer: (u64, u8),
}

/// What the checker keeps for one resident team.
struct Resident {
    order: TeamOrder,
    /// A state for each byte of shared memory.
    shared_states: Storage,
    /// For each thread, the barrier of the source program that it is about to wait at.
    announced: Vec<Option<annotations::Announcement>>,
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

pub struct Checker {
    /// `None` if the launch has too many threads for races to be found.
    layout: Option<Layout>,
    vector_unit: Option<VectorUnit>,
    shadow: Shadow,
    order: GridOrder,
    residents: Vec<Resident>,
    sites: Vec<Site>,
    /// By origin: the site's number plus one.
    site_numbers: Vec<u32>,
    /// What has been looked into already: a kind, two instructions and a region.
    examined: HashSet<(Kind, usize, usize, u64)>,
    /// Locals that the compiler has placed in global memory, by their first address.
    placed: BTreeMap<u64, Description>,
    /// By the argument's number: the last value written to the kernel's copy of a scalar, and where.
    scalar_writes: BTreeMap<usize, (u64, usize)>,
    findings: Vec<Finding>,
}

impl Checker {
    pub fn new(launch: &Launch) -> Checker {
        let instructions = launch.program.origins.len();
        Checker {
            layout: Layout::new(
                launch.teams(),
                launch.threads_per_team().next_multiple_of(32),
                instructions,
            ),
            vector_unit: VectorUnit::detect(),
            shadow: Shadow::new(),
            order: GridOrder::default(),
            residents: Vec::new(),
            sites: Vec::new(),
            site_numbers: vec![0; instructions],
            examined: HashSet::new(),
            placed: BTreeMap::new(),
            scalar_writes: BTreeMap::new(),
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
            });
        }
        let resident = &mut self.residents[team.residence];
        resident.order = TeamOrder::new(team.number, launch.warps_per_team());
        resident
            .shared_states
            .bytes()
            .fill(launch.shared_storage as usize, crate::watch::state::UNWRITTEN);
        resident.announced.clear();
    }

    #[inline]
    fn site(&mut self, event: &Event) -> usize {
        let origin = event.context.origin();
        if self.site_numbers[origin] == 0 {
            let (direction, scope) = (event.direction, event.access.ordering.scope);
            self.sites.push(Site { origin, direction, scope, writer: (0, 0) });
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
        if let Backing::Global(..) | Backing::Shared(..) = event.part.region.backing {
            let site = self.site(event);
            self.check_states(event, site)?;
            self.check_races(event, site);
        }
        Ok(())
    }

    pub fn fence(&mut self, team: &TeamState, warp: usize, lanes: Lanes, scope: Scope) {
        self.residents[team.residence].order.fence(warp, lanes, scope);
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

    /// Whether this is the first time that such a problem is met in this launch.
    fn is_new(&mut self, kind: Kind, instructions: [usize; 2], region: u64) -> bool {
        self.examined.insert((kind, instructions[0], instructions[1], region))
    }

    /// What one lane of an access touches.
    fn subject(&self, event: &Event, lane: usize) -> Subject {
        let (region, offset) = (&event.part.region, event.part.offsets[lane]);
        let address = region.start + offset;
        match region.backing {
            Backing::Shared(..) => {
                let slot = address::shared_slot(address % SHARED_WINDOW);
                Subject::shared(&event.context.launch.program.shared_variables[slot].name, offset)
            }
            _ => match self.placed.range(..=address).next_back() {
                Some((_, local)) if local.range.contains(&address) => {
                    Subject::described(local, address)
                }
                _ => Subject::global(check_of(event.context.launch), address),
            },
        }
    }

    /// Reports what the launch has found, and the fault that ended it, if one did.
    pub fn finish(mut self, launch: &Launch, fault: Option<&KernelFault>) {
        let check = check_of(launch);
        let arguments = host::take_arguments();
        let fatal = fault.map(|fault| faults::explain(check, launch, fault, &arguments));
        // A stuck or divergent barrier is often followed by a fault that says the same again.
        let is_known = |fatal: &Finding| {
            matches!(fatal.kind, Kind::Deadlock | Kind::DivergentBarrier)
                && self.findings.iter().any(|finding| finding.kind == Kind::DivergentBarrier)
        };
        self.findings.extend(fatal.filter(|fatal| !is_known(fatal)));
        for (argument, (value, origin)) in std::mem::take(&mut self.scalar_writes) {
            check.scalar_written(&arguments, argument, value, launch.program.source_lines(origin));
        }
        // A read that comes too early finds its data unwritten; the race is the cause to report.
        let races: Vec<_> = self
            .findings
            .iter()
            .filter(|finding| finding.kind == Kind::DataRace)
            .cloned()
            .collect();
        let line = |place: &Place| place.stack.first().map(|at| (at.file.clone(), at.line));
        for finding in self.findings {
            let is_symptom = matches!(finding.kind, Kind::UnwrittenRead | Kind::SameValueRace)
                && races.iter().filter(|race| race.variable == finding.variable).any(|race| {
                    race.places[..2].iter().any(|place| line(place) == line(&finding.places[0]))
                        && (finding.kind == Kind::SameValueRace || race.places.len() == 2)
                });
            if !is_symptom {
                check.log.report(finding);
            }
        }
    }
}
