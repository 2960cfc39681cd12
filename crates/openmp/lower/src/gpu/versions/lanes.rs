//! Gives threads to a kernel's innermost `simd` and `loop` constructs, in a version of it.
//!
//! The version is a copy in which each iteration of the outer loop goes to a team, the parallel regions
//! have one thread, and each innermost `Lanes` marker is a parallel region. That is the kernel which
//! `teams distribute` and `parallel for` would give, so the later stages need to know nothing more.

use std::collections::HashMap;

use indexmap::IndexSet;
use warpline_abi::formula::{Formula, Input, Operator};
use warpline_abi::image::Division;
use warpline_abi::markers::{Marker, ReductionScope, loop_flags};
use warpline_llvm::{Linkage, Opcode, Value};

use super::formulas::at_most;
use super::inner_loops::{Access, InnerLoop, estimated_longest};
use crate::Error;
use crate::gpu::analysis::call_graph::{CallGraph, reachable_instructions};
use crate::gpu::analysis::natural_loops::loops_of;
use crate::gpu::contract::Strategy;
use crate::gpu::execution::loops::{self, SPREAD};
use crate::gpu::execution::parallel::Parallel;
use crate::gpu::execution::reductions::variables_of;
use crate::gpu::execution::routines::describe;
use crate::gpu::execution::serial_regions::call_region;
use crate::gpu::plan::{Kind, Plan};
use crate::gpu::program::{Program, marker_of, place_of};

/// A loop with fewer iterations leaves too many of a warp's lanes idle.
const FEWEST_ITERATIONS: u64 = 12;
/// A team's serial code runs on one lane, so the inner loops must do this many times as much.
const LEAST_RATIO_TO_SERIAL_CODE: u64 = 4;
/// Where a reduction across teams has no atomic instruction, one thread folds a record for each team.
const MOST_RECORDS: u64 = 512;

/// A checked build runs the version for so many outer iterations, even where that does not pay.
const MOST_CHECKED_ITERATIONS: u64 = 4096;

/// Why the inner loops of a kernel stay on one thread each.
pub type Obstacle = &'static str;

fn markers_among(instructions: Vec<Value>, marker: Marker) -> Vec<Value> {
    instructions.into_iter().filter(|&it| marker_of(it) == Some(marker)).collect()
}

/// The `Lanes` markers that a function reaches, but for those whose loops are short by their text.
fn long_lanes(function: Value) -> Vec<Value> {
    let mut markers = markers_among(reachable_instructions(function), Marker::Lanes);
    markers.retain(|lanes| {
        let mut own = markers_among(lanes.operand(0).instructions(), Marker::Loop).into_iter();
        own.any(|it| loops::constant_total(it).is_none_or(|total| total >= FEWEST_ITERATIONS))
    });
    markers
}

/// Runs while the kernels still have all their markers.
pub fn add_versions(program: &Program, plans: &mut Vec<Plan>) {
    let mut versions = Vec::new();
    for plan in plans.iter_mut().filter(|plan| !long_lanes(plan.kernel(program)).is_empty()) {
        match check_regions(program, plan).and_then(|()| copy(program, plan)) {
            Ok(version) => versions.push(version),
            Err(obstacle) => plan.lanes_obstacle = Some(obstacle),
        }
    }
    plans.extend(versions);
}

/// Checks that the kernel's parallel regions can do with one thread.
fn check_regions(program: &Program, plan: &Plan) -> Result<(), Obstacle> {
    if !plan.is_plain {
        return Err(
            "the region calls OpenMP routines or functions through pointers, or has constructs other than loops",
        );
    }
    for parallel in Parallel::outermost(plan.kernel(program)) {
        let divided = markers_among(parallel.body().instructions(), Marker::Loop);
        let divides = |flag| divided.iter().any(|&it| loops::flags_of(it) & flag != 0);
        let has_clause = match divides(loop_flags::TEAMS) {
            true => plan.num_teams != Some(0),
            false => !parallel.threads().is_zero(),
        };
        if has_clause || parallel.condition().as_u64().is_none_or(|it| it == 0) {
            return Err(
                "`num_teams`, `num_threads` or `if` has fixed the threads of the loop around it",
            );
        }
        let has_teams = matches!(plan.facts.division, Division::Teams | Division::Threads);
        if !has_teams || !divides(loop_flags::THREADS) || long_lanes(parallel.body()).is_empty() {
            return Err("the threads of a team are needed for its parallel regions");
        }
    }
    Ok(())
}

fn copy(program: &Program, plan: &Plan) -> Result<Plan, Obstacle> {
    let (kernel, graph) = (plan.kernel(program), CallGraph::new(program));
    let marked = graph.functions_reaching(|it| marker_of(it).is_some());
    let mut functions: IndexSet<_> =
        reachable_instructions(kernel).into_iter().map(Value::function).collect();
    functions.retain(|it| marked.contains(it));
    if functions.iter().any(|&it| graph.is_recursive(it)) {
        return Err("a recursive function holds constructs");
    }
    let mut version = plan.version(Kind::Lanes);
    let name = |it: Value| if it == kernel { version.facts.name.clone() } else { it.name() };
    let copies: HashMap<_, _> =
        functions.iter().map(|&it| (it, it.clone_function(&name(it)))).collect();
    copies[&kernel].set_linkage(Linkage::External);
    for call in functions.iter().flat_map(|it| copies[it].instructions()).filter(|it| it.is_call())
    {
        for (index, operand) in call.operands().into_iter().enumerate() {
            copies.get(&operand).into_iter().for_each(|&copy| call.set_operand(index, copy));
        }
    }
    version.takes_threads =
        plan.facts.division == Division::Teams && !Parallel::outermost(kernel).is_empty();
    if plan.facts.division == Division::Threads {
        version.facts.division = Division::Teams;
    }
    if version.is_spread() {
        version.thread_limit = Some(0);
    }
    version.inner_lines = move_threads_inwards(program, copies[&kernel]);
    Ok(version)
}

/// Returns the lines of the constructs that get the threads.
fn move_threads_inwards<'ctx>(program: &Program<'_, 'ctx>, kernel: Value<'ctx>) -> Vec<u32> {
    let (context, instructions) = (program.context(), reachable_instructions(kernel));
    let long = long_lanes(kernel);
    let innermost: Vec<_> =
        long.iter().copied().filter(|it| long_lanes(it.operand(0)).is_empty()).collect();
    let is_in = |markers: &[Value<'ctx>], it: Value<'ctx>| {
        markers.iter().any(|lanes| lanes.operand(0) == it.function())
    };
    let mut regions = Vec::new();
    for instruction in instructions {
        match marker_of(instruction) {
            Some(Marker::Loop) => {
                let flags = loops::flags_of(instruction);
                let has = |flag| flags & flag != 0;
                let workers = match () {
                    _ if is_in(&innermost, instruction) => loop_flags::THREADS,
                    _ if has(loop_flags::TEAMS) => loop_flags::TEAMS,
                    _ if has(loop_flags::THREADS) => SPREAD,
                    _ if is_in(&long, instruction) && !has(loop_flags::SIMD) => SPREAD,
                    _ => 0,
                };
                loops::set_workers(program, instruction, workers);
            }
            Some(Marker::Reduce) => {
                let scope =
                    match instruction.operand(0).as_u64().and_then(ReductionScope::from_number) {
                        _ if is_in(&innermost, instruction) => ReductionScope::Team,
                        Some(ReductionScope::Team) => ReductionScope::Thread,
                        Some(ReductionScope::LeagueThreads) => ReductionScope::League,
                        _ => continue,
                    };
                instruction.set_operand(0, context.const_i32(scope as u32));
            }
            Some(Marker::Barrier) => instruction.erase(),
            _ => regions.extend(Parallel::of(instruction)),
        }
    }
    for parallel in regions {
        call_region(&program.before(parallel.marker), parallel.body(), &parallel.captures());
        parallel.marker.erase();
    }
    let ty = context.void().variadic_function(&[
        context.pointer(),
        context.i32(),
        context.i32(),
        context.i32(),
    ]);
    let fork = program.module.declare_function(Marker::Parallel.name(), ty);
    describe(fork);
    let lines = innermost.iter().filter_map(|&it| Some(place_of(it)?.line)).collect();
    for lanes in innermost {
        let (arguments, clauses) = (lanes.arguments(), [1, 0, 0].map(|it| context.const_i32(it)));
        program.before(lanes).call(fork, &[&arguments[..1], &clauses, &arguments[1..]].concat());
        lanes.erase();
    }
    lines
}

/// Runs once the loops are written and their bodies inlined. It drops the versions that would be wrong or
/// never faster, and gives the others their conditions.
pub fn review(program: &Program, plans: &mut Vec<Plan>) -> Result<(), Error> {
    if plans.iter().all(|plan| plan.kind != Kind::Lanes) {
        return Ok(());
    }
    // The rewritten source has loops that run once, which would hide the shape of a nest.
    program.run(
        "function(loop(loop-rotate,loop-deletion),instcombine<no-verify-fixpoint>,simplifycfg)",
    )?;
    let mut obstacles = HashMap::new();
    plans.retain_mut(|plan| {
        let Some(Err(obstacle)) = (plan.kind == Kind::Lanes).then(|| review_version(program, plan))
        else {
            return true;
        };
        obstacles.insert(plan.family().to_owned(), obstacle);
        plan.kernel(program).erase();
        false
    });
    for plan in plans {
        plan.lanes_obstacle = obstacles.remove(&plan.facts.name).or(plan.lanes_obstacle);
    }
    Ok(())
}

fn review_version(program: &Program, plan: &mut Plan) -> Result<(), Obstacle> {
    let regions = Parallel::outermost(plan.kernel(program));
    let inner: Vec<_> = regions.iter().flat_map(|&it| InnerLoop::all_in(it)).collect();
    if inner.is_empty() || inner.len() != regions.len() {
        return Err("the loop does nothing, or runs at most once");
    }
    for each in &inner {
        // A `simd` loop may count on its lanes running each statement together, which threads do not.
        if each.share.has(loop_flags::SIMD) {
            let needs_disjoint = each.independence(program.module);
            plan.facts.conditions.needs_disjoint |= needs_disjoint
                .ok_or("an iteration of the `simd` loop may touch what another writes")?;
        }
        // Other compilers make such a variable private unasked, so programs that count on it are common.
        if each.shares_scratch(program.module) {
            return Err("its iterations write a variable that is neither private nor reduced");
        }
        // The last iteration's thread writes back what the others may not yet have copied.
        let mut instructions = each.share.worker.function().instructions().into_iter();
        if instructions.any(|it| writes_back(program, each, it)) {
            program.call(&program.before(each.share.worker), Marker::Barrier.name(), &[]);
        }
    }
    let weighed = weigh(program, plan, &inner);
    if program.options.checked && weighed.is_ok() {
        let is_small = at_most(Input::Iterations, MOST_CHECKED_ITERATIONS);
        let preferences = &mut plan.facts.conditions.preferences;
        preferences.iter_mut().for_each(|it| *it = it.clone().with(Operator::Or, is_small.clone()));
    }
    weighed
}

fn writes_back<'ctx>(
    program: &Program<'_, 'ctx>,
    inner: &InnerLoop<'ctx>,
    instruction: Value<'ctx>,
) -> bool {
    let is_stand_in = instruction == inner.share.worker || marker_of(instruction).is_some();
    let accesses = Access::all_of(program.module, instruction);
    !inner.body.contains(instruction)
        && !is_stand_in
        && accesses.is_none_or(|all| all.iter().any(|it| it.is_write))
}

/// Says when the version pays: if it makes accesses adjacent, or if the outer loop alone would leave most
/// of the device idle.
fn weigh<'ctx>(
    program: &Program<'_, 'ctx>,
    plan: &mut Plan,
    inner: &[InnerLoop<'ctx>],
) -> Result<(), Obstacle> {
    let (kernel, warp) = (plan.kernel(program), u64::from(program.target.warp_width()));
    let (length, instructions) = (estimated_longest(program, plan, inner), kernel.instructions());
    let reaches = |count: u64| length.clone().map_or(1.into(), |length| at_most(count, length));
    let conditions = &mut plan.facts.conditions;
    if plan.facts.division != Division::Teams {
        conditions.preferences.push(reaches(FEWEST_ITERATIONS));
        return Ok(());
    }

    let forks = |it: &Value| Parallel::of(*it).is_some();
    let is_heavy = loops_of(kernel).iter().any(|it| !it.instructions().iter().any(forks))
        || instructions
            .iter()
            .any(|it| it.called_function().is_some_and(|it| !it.is_declaration()));
    if is_heavy && plan.takes_threads {
        return Err("the loop around it has other work for the threads");
    }
    let variables = instructions.iter().filter_map(|&it| variables_of(it)).flatten();
    let mut across_teams = variables.filter(|it| it.scope == ReductionScope::League);
    if across_teams.any(|it| it.strategy(program) != Strategy::Atomic) && !plan.takes_threads {
        conditions.requirements.push(at_most(Input::Iterations, MOST_RECORDS));
    }
    let patterns = inner.iter().map(|it| it.along_and_across(program.module));
    let (along, across) = patterns.fold((0, 0), |sum, it| (sum.0 + it.0.len(), sum.1 + it.1));
    let warps = Formula::from(Input::Iterations).with(Operator::Multiply, warp);
    let is_idle = at_most(warps.clone(), Input::Capacity);
    plan.coalesces = along > across && !is_heavy;
    if plan.coalesces {
        let work = |it: &&Value| !it.is(Opcode::Phi) && !it.is_terminator();
        let serial = instructions.iter().filter(work).count() as u64;
        let each = inner.iter().map(|it| it.body.instructions().len() as u64).sum::<u64>();
        let fewest = (LEAST_RATIO_TO_SERIAL_CODE * serial / each).max(FEWEST_ITERATIONS);
        let is_long = match plan.takes_threads {
            true => reaches(fewest.max(2 * warp)).with(
                Operator::Or,
                at_most(Input::Capacity, warps).with(Operator::And, reaches(fewest)),
            ),
            false => reaches(fewest)
                .with(Operator::Or, is_idle.with(Operator::And, reaches(FEWEST_ITERATIONS))),
        };
        conditions.preferences.push(is_long);
    } else if plan.takes_threads {
        return Err("the loop around it touches memory as well, and keeps the threads");
    } else {
        conditions.preferences.push(reaches(warp));
        conditions.requirements.push(is_idle);
    }
    match conditions.preferences.iter().any(|it| it.evaluate(|_| None) == Some(0)) {
        true => Err("the loop is short"),
        false => Ok(()),
    }
}
