//! CPU lowering: the host's version of a target region, with teams across cores and a team's threads
//! across vector lanes. `docs/cpu-lowering.md` explains it.
//!
//! It works on copies of all that a kernel reaches. If the [survey](survey) of those finds that the
//! kernel needs real threads, they are dropped, and host lowering gives the original libomp's.

mod anonymity;
mod atomics;
mod constructs;
mod copies;
mod cuts;
mod instruction_sets;
mod lanes;
mod league;
mod loops;
mod reductions;
mod region;
mod serial;
mod survey;
mod team_variables;
mod variants;
mod waiting;

use std::collections::HashSet;
use std::fmt;

use indexmap::IndexSet;
use warpline_abi::cpu::league_flags;
use warpline_abi::markers::{PLACE_ATTRIBUTE, REGION_ATTRIBUTE};
use warpline_abi::offload::Entry;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Linkage, Module, TargetMachine, Value};

use self::copies::Copies;
pub use self::lanes::expose_finished;
use self::league::League;
use self::survey::Survey;
use self::team_variables::TeamVariables;
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::gpu::program::place_of;
use crate::regions::Launch;
use crate::{Error, Place};

/// Why a region does not get something faster. It completes "because".
#[derive(Clone, Debug)]
pub struct Obstacle {
    reason: String,
    place: Option<Place>,
}

impl Obstacle {
    fn new(reason: impl Into<String>) -> Self {
        Obstacle { reason: reason.into(), place: None }
    }

    fn at(reason: impl Into<String>, instruction: Value) -> Self {
        Obstacle { reason: reason.into(), place: place_of(instruction) }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.reason)?;
        self.place.iter().try_for_each(|place| write!(formatter, " ({place})"))
    }
}

/// How a target region runs, in words.
pub struct Note {
    /// `file:line`
    pub place: String,
    pub lines: Vec<String>,
}

/// Which target regions run in lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lanes {
    /// None, and all keep libomp's threads.
    Never,
    #[default]
    WhereFaster,
    WherePossible,
}

/// The unit, as every stage sees it.
pub struct Workshop<'a, 'ctx> {
    module: &'a Module<'ctx>,
    machine: &'a TargetMachine,
    lanes: Lanes,
}

impl<'ctx> Workshop<'_, 'ctx> {
    fn run(&self, function: Value<'ctx>, pipeline: &str) -> Result<(), Error> {
        Ok(self.module.run_passes_on(function, pipeline, self.machine)?)
    }

    /// Adds routines of a library of [`crate::support`] now, so that they can be inlined. Their names get a prefix.
    fn link(&self, library: &[u8], prefix: &str, names: &[&str]) -> Result<(), Error> {
        let (module, own_name) = (self.module, |name: &str| format!("{prefix}{name}"));
        if module.function(&own_name(names[0])).is_some() {
            return Ok(());
        }
        // Linking into the unit itself would also define all else that it declares.
        let wanted = module.context().new_module("routines");
        wanted.set_target(&module.triple(), &module.data_layout());
        let ty = module.context().void().function(&[]);
        names.iter().for_each(|name| _ = wanted.add_function(name, ty));
        wanted.link_on_demand(library)?;
        for routine in wanted.definitions() {
            let is_named = names.contains(&&*routine.name());
            routine.set_comdat(None);
            routine.set_linkage(if is_named { Linkage::External } else { Linkage::Internal });
            routine.set_name(&own_name(&if is_named {
                routine.name()
            } else {
                routine.name() + ".aside"
            }));
        }
        module.link(wanted)?;
        let routines = names.iter().filter_map(|name| module.function(&own_name(name)));
        routines.for_each(|routine| routine.set_linkage(Linkage::Internal));
        Ok(())
    }
}

/// Lowers each kernel as far as host lowering does not.
pub fn lower<'ctx>(
    module: &Module<'ctx>,
    launches: &[Launch<'ctx>],
    team_variables: &HashSet<Value<'ctx>>,
    machine: &TargetMachine,
    lanes: Lanes,
) -> Result<Vec<Note>, Error> {
    let workshop = (lanes != Lanes::Never).then_some(Workshop { module, machine, lanes });
    let team_variables = &TeamVariables::new(module, team_variables);
    let mut copies = workshop.as_ref().map(|it| Copies::new(it, team_variables));
    let mut surveyed = Vec::new();
    for &Launch { kernel, ref requests, .. } in launches {
        let league = League::take(module, kernel);
        let original = league.map_or(kernel, |league| league.call.callee());
        let root = copies.as_mut().map_or(Ok(original), |copies| copies.of(original))?;
        let mut survey = Survey::of(root, league.is_some(), team_variables);
        if workshop.is_none() {
            survey.obstacle = Some(Obstacle::new("the build's flags rule them out"));
        }
        if survey.obstacle.is_none() && !reaches(root, waiting::listens) {
            for &request in requests {
                let (name, void) = (Entry::SelfContained.name(), module.context().void());
                Builder::before(module, request).call_named(name, void, &[request.operand(0)]);
            }
        }
        surveyed.push((kernel, league, original, survey));
    }

    let (mut notes, mut lowered) = (Vec::new(), HashSet::new());
    for (kernel, league, original, survey) in surveyed {
        let mut lines = vec![summary(&survey, league.is_some())];
        let lower =
            |workshop| serial::lower_kernel(workshop, &survey, league, &mut lowered, &mut lines);
        let own = workshop.as_ref().filter(|_| survey.obstacle.is_none()).map(lower).transpose()?;
        if let Some(league) = league {
            league.launch(
                module,
                own.unwrap_or(original),
                survey.league_flags(),
                survey.iteration_cost,
            );
            if own.is_some() {
                erase_regions(original, Value::erase);
            }
        } else if let Some(own) = own {
            erase_regions(kernel, Value::delete_body);
            // The kernel now has no debug information, so its body would lose its own in it.
            own.add_attribute(Function, "noinline");
            let builder = Builder::at_start(module, kernel);
            builder.call(own, &kernel.parameters());
            builder.return_void();
        }
        notes.push(Note {
            place: kernel.string_attribute(Function, PLACE_ATTRIBUTE).unwrap_or_default(),
            lines,
        });
    }
    if let Some(copies) = copies {
        copies.erase_unused();
    }
    Ok(notes)
}

fn summary(survey: &Survey, has_league: bool) -> String {
    let flags = survey.league_flags();
    let has = |flag: u32| flags & flag != 0;
    let teams = match () {
        _ if !has_league => "one team",
        _ if has(league_flags::IN_TURN) => {
            "teams one after another, since they have a variable each"
        }
        _ if has(league_flags::USES_LIBOMP) && has(league_flags::HAS_THREADS) => {
            "teams one after another"
        }
        _ => "teams across cores",
    };
    match &survey.obstacle {
        Some(obstacle) => format!("{teams}; system threads and no lanes, because {obstacle}"),
        None if survey.has_threads && !has_league => {
            format!("{teams}, whose threads share the cores")
        }
        None => teams.to_owned(),
    }
}

/// Erases the regions that only `function` used, once `empty` has removed its body.
fn erase_regions<'ctx>(function: Value<'ctx>, empty: fn(Value<'ctx>)) {
    let is_region =
        |it: &Value| it.is_function() && it.string_attribute(Function, REGION_ATTRIBUTE).is_some();
    let calls = function.instructions().into_iter().filter(|it| it.is_call());
    let regions: IndexSet<_> = calls.flat_map(Value::operands).filter(is_region).collect();
    empty(function);
    for region in regions.into_iter().filter(|it| !it.is_deleted() && !it.is_used()) {
        erase_regions(region, Value::erase);
    }
}

/// Whether any code that a function reaches is such.
fn reaches<'ctx>(function: Value<'ctx>, is_such: impl Fn(Value<'ctx>) -> bool) -> bool {
    reachable_instructions(function).into_iter().any(is_such)
}
