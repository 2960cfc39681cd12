//! What is decided about each kernel, starting with its mode.

use std::collections::BTreeSet;

use warpline_abi::formula::{Formula, Input};
use warpline_abi::image::{Division, Header, KernelFacts};
use warpline_abi::markers::{self, Marker, loop_flags};
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::Value;

use super::analysis::call_graph::reachable_instructions;
use super::contract::{Mode, Strategy};
use super::execution::escape::Reason;
use super::execution::parallel::{Parallel, serial_instructions};
use super::execution::{loops, routines, spmd};
use super::program::{Program, external_callee, marker_of, place_of, source_name};
use super::versions::lanes;
use crate::Place;

/// A target region has one plan for the kernel that serves any launch, and one for each faster version.
#[derive(Clone)]
pub struct Plan {
    pub facts: KernelFacts,
    pub kind: Kind,
    pub directive: String,
    pub place: String,
    /// The name and flags of each argument.
    pub arguments: Vec<(String, u32)>,
    pub mode: Mode,
    /// What prevented SPMD mode.
    pub obstacle: Option<(String, Option<Place>)>,
    /// The `thread_limit` of its `teams`: `Some(0)` if there is none, and `None` if it is not constant.
    pub thread_limit: Option<u64>,
    /// The same for `num_teams`.
    pub num_teams: Option<u64>,
    /// Whether a parallel region has `num_threads`.
    pub asks_for_threads: bool,
    /// Whether it is made of loops alone, so that it cannot tell which thread runs an iteration.
    pub is_plain: bool,
    /// The count of the longest loop that a team's threads divide, which is an estimate if it is looked up.
    pub inner_iterations: Option<Formula>,
    /// Whether those loops are taken to be short at every launch.
    pub has_short_loops: bool,
    /// Whether it is launched only if no thread has a second iteration.
    pub runs_once: bool,
    /// The lines of the `simd` and `loop` constructs to which this version gives threads.
    pub inner_lines: Vec<u32>,
    /// Whether it takes those from a `parallel` construct around them.
    pub takes_threads: bool,
    /// Whether that makes their accesses adjacent.
    pub coalesces: bool,
    /// Why no version gives them threads.
    pub lanes_obstacle: Option<lanes::Obstacle>,
    /// The most threads that a team is launched with, if registers must not lower that.
    pub launch_bound: Option<u32>,
    /// Whether that is only the most that a clause might ask for.
    pub is_bound_in_case: bool,
    pub shared_locals: Vec<SharedLocal>,
    pub sharing_stacks_grow: bool,
    pub reductions: Vec<ReductionNote>,
    /// The barriers and broadcasts that SPMD mode added to the serial code.
    pub added_barriers: usize,
    pub broadcasts: usize,
    pub shared_bytes: u64,
    /// The arrays of counters of which each team has a copy.
    pub histograms: BTreeSet<String>,
}

/// The versions of a kernel, in the order in which the runtime tries them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A perfect nest is spread over all threads.
    Grid,
    /// `Lanes`, with a large team.
    LaneWide,
    /// `Lanes`, with a warp for each team.
    LaneWarps,
    /// The innermost `simd` and `loop` constructs have a team's threads.
    Lanes,
    /// Each team is large, since there are few.
    Wide,
    /// Each team is a warp.
    Warps,
    /// One of the next two, with wide accesses down the columns of Fortran's arrays.
    Columns,
    /// `Usual`, with the fields of mapped objects as parameters.
    Fields,
    /// For the usual launch.
    Usual,
    /// For teams that are small enough to leave each thread all the registers that it wants.
    Unbounded,
    General,
}

#[derive(Clone)]
pub struct SharedLocal {
    pub name: String,
    pub bytes: Option<u64>,
    pub reason: Reason,
    pub is_on_stack: bool,
}

#[derive(Clone)]
pub struct ReductionNote {
    pub name: String,
    pub place: Option<Place>,
    pub strategy: Strategy,
}

impl Plan {
    /// Reads what the markers say of a kernel, before its teams and loops are lowered.
    pub fn survey(kernel: Value) -> Self {
        let instructions = reachable_instructions(kernel);
        let markers =
            |wanted| instructions.iter().copied().filter(move |&it| marker_of(it) == Some(wanted));
        let teams = markers(Marker::Teams).next();
        let distributed =
            markers(Marker::Loop).map(loops::flags_of).find(|it| it & loop_flags::TEAMS != 0);
        let division = match (teams, distributed) {
            (None, _) => Division::OneTeam,
            (_, None) => Division::Unknown,
            (_, Some(flags)) if flags & loop_flags::THREADS != 0 => Division::Threads,
            _ => Division::Teams,
        };
        let text = |place, key| kernel.string_attribute(place, key).unwrap_or_default();
        let argument = |index| {
            let flags = text(Parameter(index), markers::FLAGS_ATTRIBUTE).parse().unwrap_or(0);
            (text(Parameter(index), markers::NAME_ATTRIBUTE), flags)
        };
        Plan {
            facts: KernelFacts {
                has_narrow_numbers: distributed.is_some(),
                ..KernelFacts::new(kernel.name(), division)
            },
            kind: Kind::General,
            directive: text(Function, markers::KERNEL_ATTRIBUTE),
            place: text(Function, markers::PLACE_ATTRIBUTE),
            arguments: (0..kernel.parameters().len()).map(argument).collect(),
            mode: Mode::Serial,
            obstacle: None,
            thread_limit: teams.map_or(Some(0), |teams| teams.operand(3).as_u64()),
            num_teams: teams.map_or(Some(0), |teams| teams.operand(2).as_u64()),
            asks_for_threads: false,
            is_plain: instructions.iter().copied().all(is_plain),
            inner_iterations: None,
            has_short_loops: false,
            runs_once: false,
            inner_lines: Vec::new(),
            takes_threads: false,
            coalesces: false,
            lanes_obstacle: None,
            launch_bound: None,
            is_bound_in_case: false,
            shared_locals: Vec::new(),
            sharing_stacks_grow: false,
            reductions: Vec::new(),
            added_barriers: 0,
            broadcasts: 0,
            shared_bytes: 0,
            histograms: BTreeSet::new(),
        }
    }

    pub fn kernel<'ctx>(&self, program: &Program<'_, 'ctx>) -> Value<'ctx> {
        program.module.function(&self.facts.name).expect("a kernel keeps its name")
    }

    pub fn is_fortran(&self) -> bool {
        crate::fortran::is_in_fortran(&self.place)
    }

    /// The name of the general kernel.
    pub fn family(&self) -> &str {
        match self.kind {
            Kind::General => &self.facts.name,
            _ => self.facts.name.rsplit_once('$').map_or("", |it| it.0),
        }
    }

    /// The plan for a version of this kernel, whose function the caller makes.
    pub fn version(&self, kind: Kind) -> Self {
        let mut plan = Plan { kind, ..self.clone() };
        plan.facts.name = format!("{}${}", self.family(), format!("{kind:?}").to_lowercase());
        plan
    }

    /// The faster versions of this kernel among `plans`, in order.
    pub fn versions<'a>(&self, plans: &'a [Plan]) -> Vec<&'a Plan> {
        let is_own = |it: &&Plan| it.kind != Kind::General && it.family() == self.facts.name;
        let mut versions: Vec<_> = plans.iter().filter(is_own).collect();
        versions.sort_by_key(|it| it.kind);
        versions
    }

    /// Whether its teams divide a loop, and their number is ours to choose.
    pub fn is_spread(&self) -> bool {
        self.facts.division == Division::Teams && self.num_teams == Some(0)
    }

    /// Whether it runs in SPMD mode, cannot tell how many teams and threads it has, and has not asked for any.
    pub fn has_free_shape(&self) -> bool {
        self.mode == Mode::Spmd
            && self.is_plain
            && self.is_spread()
            && self.thread_limit == Some(0)
            && !self.asks_for_threads
    }

    /// Whether one of its formulas reads a field.
    pub fn reads_fields(&self) -> bool {
        self.facts.formulas().flat_map(Formula::inputs).any(|it| matches!(it, Input::Field { .. }))
    }

    /// The threads of a team when there is plenty of work and the environment asks for nothing.
    pub fn usual_threads(&self) -> u32 {
        let most = self.launch_bound.unwrap_or(u32::MAX);
        match self.thread_limit {
            Some(1..) if self.launch_bound.is_some() => most,
            _ => self.facts.threads.min(most),
        }
    }

    pub fn choose_mode(&mut self, program: &Program) {
        let kernel = self.kernel(program);
        if !Parallel::outermost(kernel).is_empty() {
            self.obstacle = find_obstacle(program, kernel);
            self.mode = if self.obstacle.is_some() { Mode::Generic } else { Mode::Spmd };
        }
    }
}

fn is_plain(instruction: Value) -> bool {
    use Marker::{Barrier, Lanes, Loop, Parallel, Reduce, Teams};
    let is_routine = |name: String| {
        ["omp_", "ompc_", "ompx_", "__warpline_"].iter().any(|it| name.starts_with(it))
    };
    match marker_of(instruction) {
        Some(marker) => matches!(marker, Teams | Parallel | Loop | Lanes | Reduce | Barrier),
        None if !instruction.is_call() => true,
        None => {
            instruction.called_function().is_some()
                && !external_callee(instruction).is_some_and(is_routine)
        }
    }
}

pub fn header(plans: &[Plan]) -> Header {
    let facts = |plan: &Plan| KernelFacts {
        versions: plan.versions(plans).iter().map(|it| it.facts.name.clone()).collect(),
        ..plan.facts.clone()
    };
    Header { kernels: plans.iter().map(facts).collect(), ..Header::default() }
}

fn find_obstacle(program: &Program, kernel: Value) -> Option<(String, Option<Place>)> {
    if program.options.force_generic {
        return Some(("-fopenmp-force-generic is given".to_owned(), None));
    }
    for instruction in serial_instructions(kernel) {
        let function = instruction.function();
        let reason = if Parallel::of(instruction).is_some() && function != kernel {
            format!("a parallel region lies in the recursive function `{}`", source_name(function))
        } else if let Some(name) =
            external_callee(instruction).filter(|it| routines::SETTERS.contains(&it.as_str()))
        {
            format!("the serial code calls `{name}`, which later regions inherit")
        } else {
            continue;
        };
        return Some((reason, place_of(instruction)));
    }
    (!spmd::always_can_exit(kernel))
        .then(|| ("the serial code has a loop with no exit".to_owned(), None))
}
