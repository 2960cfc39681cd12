//! Gives a kernel faster versions for its usual launches, which the runtime tests for.
//!
//! There the team has a known size, so reductions and inner loops unroll. No thread has a second iteration.
//! Arrays are aligned, so adjacent accesses merge into wide ones. And they do not overlap, whether or not
//! the source says `restrict`.

use warpline_abi::formula::{Formula, Input, Operator};
use warpline_abi::image::{Conditions, Division};
use warpline_abi::markers::RARE_ATTRIBUTE;
use warpline_abi::offload::Passing;
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::gpu::{Axis, Index};
use warpline_llvm::{Linkage, Opcode, Value};

use super::arguments::{self, Objects};
use super::formulas::{at_most, index_function};
use super::inner_loops::is_named;
use super::{division, histograms, warps};
use crate::Error;
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::gpu::analysis::memory::underlying_objects;
use crate::gpu::analysis::natural_loops::loops_of;
use crate::gpu::contract::Mode;
use crate::gpu::execution::routines::{may_synchronise, touches_no_shared_memory};
use crate::gpu::execution::{loops, shares};
use crate::gpu::plan::{Kind, Plan};
use crate::gpu::program::{Program, is_intrinsic_call};
use crate::gpu::stand_ins::is_call_of;

/// A larger kernel gains too little to be worth compiling again, unless it can lose its loop.
const MOST_INSTRUCTIONS: usize = 1500;
const MOST_INSTRUCTIONS_WITH_LOOP: usize = 8000;
/// A smaller kernel without loops seldom wants more registers than the largest team leaves it.
const FEWEST_INSTRUCTIONS_TO_SPILL: usize = 150;

const THREADS_IN_WIDE_TEAM: u32 = 512;

pub fn add_versions(program: &Program, plans: &mut Vec<Plan>) -> Result<(), Error> {
    for plan in std::mem::take(plans) {
        let versions = versions_of(program, plan)?;
        for mut version in versions {
            match finish(program, &mut version) {
                true => plans.push(version),
                false => version.kernel(program).erase(),
            }
        }
    }
    Ok(())
}

/// The plan itself, unless another serves wherever it would, and those that are made from it.
fn versions_of(program: &Program, plan: Plan) -> Result<Vec<Plan>, Error> {
    let kernel = plan.kernel(program);
    let size = reachable_instructions(kernel).len();
    let most = if may_run_once(&plan) { MOST_INSTRUCTIONS_WITH_LOOP } else { MOST_INSTRUCTIONS };
    let is_rare = kernel.string_attribute(Function, RARE_ATTRIBUTE).is_some();
    let is_small = kernel.instructions().len() <= most && !is_rare;
    let copy = |kind| {
        let version = plan.version(kind);
        kernel.clone_function(&version.facts.name).set_linkage(Linkage::External);
        version
    };
    let (mut versions, mut is_served) = (Vec::new(), false);
    if is_small && warps::may_suit(&plan) {
        let mut version =
            copy(if plan.kind == Kind::Lanes { Kind::LaneWarps } else { Kind::Warps });
        let (entry, width) = (version.kernel(program), program.target.warp_width());
        program.target.make_kernel(entry, Some(width * warps::TEAMS_IN_BLOCK));
        fix_team_size(program, entry, width);
        program.run("function(sccp,instcombine<no-verify-fixpoint>,simplifycfg)")?;
        if warps::pack(program, &mut version) {
            let preference = warps::preference(program, &plan);
            is_served = preference.is_none();
            version.facts.conditions.preferences.extend(preference);
            versions.push(version);
        } else {
            entry.erase();
        }
    }
    if let Some(preference) = few_long_rows(&plan).filter(|_| is_small) {
        let mut version = copy(if plan.kind == Kind::Lanes { Kind::LaneWide } else { Kind::Wide });
        version.facts.threads = THREADS_IN_WIDE_TEAM;
        version.facts.conditions.requirements.push(preference);
        version.has_short_loops = false;
        versions.push(version);
    }
    let is_parallel = matches!(plan.mode, Mode::Spmd | Mode::ThreadsAreTeams);
    if plan.kind == Kind::General && is_small && is_parallel && !is_served {
        versions.push(copy(Kind::Usual));
        if !arguments::fields(program, &plan, Objects::Mapped).is_empty() {
            versions.push(copy(Kind::Fields));
        }
    }
    if plan.is_bound_in_case
        && (size >= FEWEST_INSTRUCTIONS_TO_SPILL || !loops_of(kernel).is_empty())
    {
        versions.push(copy(Kind::Unbounded));
    }
    if plan.kind == Kind::Lanes && (is_served || plan.mode != Mode::Spmd) {
        kernel.erase();
    } else {
        versions.insert(0, plan);
    }
    Ok(versions)
}

/// When teams of the usual size would leave most of the device idle, though each has work for a wide one.
fn few_long_rows(plan: &Plan) -> Option<Formula> {
    let threads = u64::from(THREADS_IN_WIDE_TEAM);
    let inner = plan.inner_iterations.clone().filter(|_| plan.has_free_shape())?;
    let is_long = at_most(2 * threads, inner);
    let are_few = at_most(
        Formula::from(Input::Iterations).with(Operator::Multiply, threads),
        Input::Capacity,
    );
    (is_long.evaluate(|_| None) != Some(0)).then(|| is_long.with(Operator::And, are_few))
}

/// Whether the usual launch has a thread, or a team, for each iteration. A constant `num_teams` seldom does.
fn may_run_once(plan: &Plan) -> bool {
    plan.facts.waves == 0
        && plan.facts.iterations.is_some()
        && plan.num_teams.is_none_or(|teams| teams == 0)
}

/// Makes use of what a version may assume. Returns false if it cannot be launched.
fn finish(program: &Program, plan: &mut Plan) -> bool {
    use Kind::*;
    let (kind, entry) = (plan.kind, plan.kernel(program));
    // An inner loop must get its threads wherever the arrays lie.
    if matches!(kind, Warps | Wide | Fields | Usual) || plan.facts.conditions.needs_disjoint {
        assume_arrays_apart(program, plan, kind > Lanes);
    }
    arguments::pass_fields(program, plan, Objects::Private);
    if kind == Fields || kind == Grid && plan.reads_fields() {
        arguments::pass_fields(program, plan, Objects::Mapped);
    }
    if plan.is_bound_in_case && kind != General {
        // The runtime passes over a version whose registers do not allow the team that is asked for.
        program.target.make_kernel(entry, None);
    }
    // A flat loop gains nothing from a known size, and short ones are launched with smaller teams.
    let is_flat = plan.facts.division == Division::Threads
        && !entry.instructions().into_iter().any(may_synchronise);
    // Only reductions gain enough from a known size to bet on what a clause will ask for.
    let is_open =
        plan.thread_limit.is_none() || plan.asks_for_threads && plan.launch_bound.is_none();
    let has_any_size = (plan.is_bound_in_case || is_open) && plan.reductions.is_empty();
    let is_spread = matches!(kind, LaneWide | Lanes | Wide) && plan.is_spread();
    if is_spread || matches!(kind, Fields | Usual) && !is_flat && !has_any_size {
        let threads = plan.usual_threads();
        program.target.make_kernel(entry, Some(threads));
        fix_team_size(program, entry, threads);
        plan.facts.conditions.threads = threads;
        if is_spread {
            plan.facts.division = Division::Threads;
            plan.facts.threads_per_iteration = Some(u64::from(threads).into());
        }
    }
    if kind >= Fields {
        histograms::privatise(program, plan, entry);
    }
    if kind == Grid {
        if plan.mode != Mode::ThreadsAreTeams || !shares::require_hopes(program, plan) {
            return false;
        }
    } else if kind < Unbounded && may_run_once(plan) && (is_flat || plan.num_teams == Some(0)) {
        // A team's known size is worth more than the bet that `num_teams` covers its loop.
        shares::require_hopes(program, plan);
    }
    // A team that is always one warp is chosen for loops that are too short to repay unrolling.
    if plan.facts.conditions.threads > 0 && !plan.has_short_loops {
        loops::unroll_team_loops(program, entry);
    }
    division::multiply_instead(program, plan);
    true
}

/// If the version `may_ask`, it adds conditions of its own.
fn assume_arrays_apart(program: &Program, plan: &mut Plan, may_ask: bool) {
    let entry = plan.kernel(program);
    let mut pointers = entry.parameters();
    pointers.truncate(plan.arguments.len());
    pointers.retain(|it| it.ty().is_pointer() && it.is_used());
    let is_unmapped = |&it: &Value| {
        matches!(
            arguments::passing(plan, it),
            Some(Passing::DevicePointer | Passing::DeviceAddress)
        )
    };
    let may_be_disjoint = !pointers.iter().any(is_unmapped)
        && entry.instructions().into_iter().all(has_only_known_pointers);
    let conditions = &mut plan.facts.conditions;
    for pointer in pointers {
        let (index, place) = (pointer.parameter_index(), Parameter(pointer.parameter_index()));
        if may_ask && index < u64::BITS as usize && is_indexed(pointer) {
            entry.add_number_attribute(place, "align", Conditions::ALIGNMENT);
            conditions.aligned_parameters |= 1 << index;
        }
        if may_be_disjoint && !entry.has_attribute(place, "noalias") {
            entry.add_attribute(place, "noalias");
            conditions.needs_disjoint = true;
        }
    }
}

/// Whether a pointer leads to an array. A structure is often aligned to less, and gains little.
fn is_indexed(pointer: Value) -> bool {
    let mut addresses = pointer.users().into_iter().filter(|it| it.is(Opcode::GetElementPtr));
    addresses.any(|it| it.operands()[1..].iter().any(|it| !it.is_constant()) || is_indexed(it))
}

fn fix_team_size<'ctx>(program: &Program<'_, 'ctx>, entry: Value<'ctx>, threads: u32) {
    let reads = index_function(program, entry, Index::TeamSize(Axis::X)).calls().into_iter();
    for size in reads.filter(|call| call.function() == entry) {
        size.replace_and_erase(program.context().const_i32(threads));
    }
}

/// Whether an instruction reaches memory only through a parameter, a global, a local or a new block of the heap.
/// A pointer that is loaded from memory could lead into the same array as a parameter does.
fn has_only_known_pointers(instruction: Value) -> bool {
    let is_own = |object| is_named(object) || is_call_of(object, "malloc");
    let is_known = |pointer| underlying_objects(pointer).into_iter().all(is_own);
    match instruction.accessed_pointer() {
        Some(pointer) => is_known(pointer),
        None if is_call_of(instruction, "malloc") => true,
        None if is_intrinsic_call(instruction, "llvm.") || is_call_of(instruction, "free") => {
            instruction.arguments().into_iter().filter(|it| it.ty().is_pointer()).all(is_known)
        }
        None => !instruction.is_call() || touches_no_shared_memory(instruction),
    }
}
