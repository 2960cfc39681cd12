//! Lowers a team's serial code, and starts its parallel regions.

use std::collections::HashSet;
use std::mem::offset_of;

use warpline_abi::cpu::TeamFacts;
use warpline_abi::markers::{Marker, PLACE_ATTRIBUTE};
use warpline_abi::offload::Entry;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, IntPredicate, Linkage, Type, Value};

use super::anonymity::{self, Level};
use super::constructs::{Thread, after_locals, current_team, markers, team_fact};
use super::region::{Members, Region, Share};
use super::survey::Survey;
use super::variants::Variants;
use super::{League, Obstacle, Workshop, reaches, reductions};
use crate::Error;
use crate::gpu::program::{is_fixed_local, marker_of};
use crate::host::outlined;
use crate::regions::one_copy::{Access, access_through};

const FIRST_CAPTURE: usize = 4;

fn add_function<'a, 'ctx>(
    workshop: &Workshop<'a, 'ctx>,
    name: &str,
    parameters: &[Type<'ctx>],
) -> Builder<'a, 'ctx> {
    let function =
        workshop.module.add_function(name, workshop.module.context().void().function(parameters));
    function.set_linkage(Linkage::Internal);
    function.add_attribute(Function, "nounwind");
    function.add_number_attribute(Function, "uwtable", 2);
    Builder::at_start(workshop.module, function)
}

/// Gives the function that runs one team. `lowered` are those that kernels share, and that are done.
pub fn lower_kernel<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    survey: &Survey<'ctx>,
    league: Option<League<'ctx>>,
    lowered: &mut HashSet<Value<'ctx>>,
    notes: &mut Vec<String>,
) -> Result<Value<'ctx>, Error> {
    for &function in survey.serial_functions.iter().filter(|&&it| lowered.insert(it)) {
        lower_function(workshop, function, None, true, notes)?;
    }
    let root = survey.root;
    if survey.has_threads {
        lower_function(
            workshop,
            root,
            league.and_then(|it| it.thread_limit),
            !survey.has_twins,
            notes,
        )?;
        return Ok(root);
    }
    let obstacle = match league {
        Some(_) => survey.counts_teams.clone(),
        None => Some(Obstacle::new("it has only one thread")),
    };
    let region = Region {
        template: root,
        members: Members::Teams,
        obstacle,
        read_only: Vec::new(),
        own: Vec::new(),
        is_spread: false,
    };
    let variants = Variants::new(workshop, &region)?;
    notes.push(variants.describe(if league.is_some() { "the teams run" } else { "it runs" }));
    let builder = add_function(
        workshop,
        &format!("{}.team", root.name()),
        &root.value_type().parameter_types(),
    );
    variants.call(
        &builder,
        &builder.function().parameters(),
        Share::whole(&builder, current_team(&builder), builder.context().const_i32(1)),
    );
    builder.return_void();
    Ok(builder.function())
}

/// `thread_limit` is as in [`League`].
fn lower_function<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    function: Value<'ctx>,
    thread_limit: Option<u64>,
    may_spread: bool,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    let builder = after_locals(workshop, function);
    let team = current_team(&builder);
    Thread::alone(&builder, team).lower(workshop, function, false)?;
    markers(function, Marker::Barrier).into_iter().for_each(Value::erase);
    // Starting one region hides what becomes of the locals that it takes.
    let parallels = markers(function, Marker::Parallel);
    let regions: Vec<_> =
        parallels.iter().map(|&it| region_of(workshop, it, thread_limit)).collect();
    for (marker, mut region) in parallels.into_iter().zip(regions) {
        region.is_spread &= may_spread;
        let variants = Variants::new(workshop, &region)?;
        let place = region.template.string_attribute(Function, PLACE_ATTRIBUTE).unwrap_or_default();
        notes.push(variants.describe(&format!(
            "the threads of line {} run",
            place.rsplit(':').next().unwrap_or_default()
        )));
        start(workshop, marker, team, &region, &variants);
    }
    Ok(())
}

fn region_of<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    marker: Value<'ctx>,
    thread_limit: Option<u64>,
) -> Region<'ctx> {
    let (template, asked) = (marker.operand(0), marker.operand(2).as_u64());
    let is_anonymous = anonymity::obstacle(template, Level::Threads).is_none()
        && (asked == Some(0) || !anonymity::follows_its_schedule(template));
    let binding = anonymity::binding_schedule(template, !is_anonymous || asked != Some(0));
    let mut obstacle =
        binding.map(|it| Obstacle::at("a schedule keeps iterations on one thread", it));
    let members = match (asked, thread_limit) {
        _ if is_anonymous => Members::AnyThreads,
        (Some(0), Some(0)) => {
            obstacle.get_or_insert(Obstacle::new(
                "no clause gives it more threads than there are cores",
            ));
            Members::Threads(None)
        }
        (Some(0), limit) => {
            Members::Threads(limit.map(|it| it.min(warpline_abi::cpu::MOST_DEFAULT_THREADS as u64)))
        }
        (Some(asked), Some(limit @ 1..)) => Members::Threads(Some(asked.min(limit))),
        (asked, _) => Members::Threads(asked),
    };
    let is_spread = match members {
        // One thread keeps every order that a schedule promises.
        Members::AnyThreads => binding.is_none() || asked == Some(0),
        // A barrier between cores takes longer than most code between two barriers, unless that is a loop.
        _ => {
            !reaches(template, |it| marker_of(it) == Some(Marker::Barrier))
                || reaches(template, |it| Level::Threads.divides(it))
                || (asked, thread_limit) == (Some(0), Some(0))
        }
    };
    let captures = marker.arguments().into_iter().skip(FIRST_CAPTURE).enumerate();
    let own: Vec<_> =
        captures.filter(|&(_, it)| is_fixed_local(it.underlying_object())).map(|it| it.0).collect();
    let parameters: Vec<_> = own.iter().map(|&it| template.parameter(it)).collect();
    reductions::guard_against_teams(workshop.module, template, &parameters);
    Region {
        template,
        members,
        own,
        obstacle,
        read_only: read_only_captures(workshop, marker),
        is_spread,
    }
}

/// The captures that are whole locals which nothing changes while the region runs, each with its local.
fn read_only_captures<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    marker: Value<'ctx>,
) -> Vec<(usize, u64, u32)> {
    let (captures, parameters) =
        (&marker.arguments()[FIRST_CAPTURE..], marker.operand(0).parameters());
    let describe = |(index, &local): (usize, &Value<'ctx>)| {
        let is_only_read = |(capture, &parameter): (&Value<'ctx>, &Value<'ctx>)| {
            capture.underlying_object() != local || access_through(&[parameter]) == Access::Read
        };
        (is_fixed_local(local) && local.operand(0).as_u64() == Some(1)).then_some(())?;
        (captures.iter().zip(&parameters).all(is_only_read)
            && access_through(&[local]) != Access::Any)
            .then(|| (index, workshop.module.size_of(local.allocated_type()), local.alignment()))
    };
    captures.iter().enumerate().filter_map(describe).collect()
}

/// Replaces a `Parallel` marker.
fn start<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    marker: Value<'ctx>,
    team: Value<'ctx>,
    region: &Region<'ctx>,
    variants: &Variants<'ctx>,
) {
    let (module, context) = (workshop.module, workshop.module.context());
    let (builder, captures) =
        (Builder::before(module, marker), &marker.arguments()[FIRST_CAPTURE..]);
    let [zero, one] = [0, 1].map(|it| context.const_i32(it));
    let limit = team_fact(&builder, team, offset_of!(TeamFacts, thread_limit));
    let usual = match region.members {
        Members::AnyThreads => limit,
        _ => team_fact(&builder, team, offset_of!(TeamFacts, threads)),
    };
    let (is_enabled, asked) = (builder.is_not_zero(marker.operand(1)), marker.operand(2));
    let threads = builder.select(
        builder.compare(IntPredicate::Sgt, asked, zero),
        builder.umin(asked, limit),
        usual,
    );
    let threads = builder.select(is_enabled, threads, one);
    let alone = || {
        variants.call(&builder, captures, Share::whole(&builder, team, threads));
        one
    };
    if !region.is_spread {
        alone();
        return marker.erase();
    }
    let arguments = [captures, &[team, threads]].concat();
    let types: Vec<_> = arguments.iter().map(|it| it.ty()).collect();
    let on_core = add_function(workshop, &format!("{}.core", region.template.name()), &types);
    let mut parameters = on_core.function().parameters();
    let own = parameters.split_off(captures.len());
    let [core, cores] = ["omp_get_thread_num", "omp_get_num_threads"]
        .map(|it| on_core.call_named(it, context.i32(), &[]));
    variants.call(&on_core, &parameters, Share { team: own[0], threads: own[1], core, cores });
    on_core.return_void();

    let cores = builder.umin(team_fact(&builder, team, offset_of!(TeamFacts, cores)), threads);
    let together = || {
        let operands = [
            outlined::thunk(module, on_core.function()),
            outlined::packed(&builder, &arguments),
            cores,
        ];
        on_core.function().remove_attribute(Function, "noinline");
        builder.call_named(Entry::HostCores.name(), context.void(), &operands);
        one
    };
    builder.if_else(builder.compare(IntPredicate::Ugt, cores, one), together, alone);
    marker.erase();
}
