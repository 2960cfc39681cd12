//! Optimises the lowered kernels: LLVM's passes, with a GPU's own between them.

mod access_lines;
mod addresses;
pub mod aliasing;
mod barriers;
mod bit_counts;
mod choices;
pub mod columns;
mod copies;
mod global_pointers;
mod polynomials;
mod subscripts;
mod unrolling;

use super::plan::Plan;
use super::program::Program;
use crate::Error;

/// The first half of LLVM's `-O3`, which inlines, simplifies and unrolls the smallest loops whole.
const SIMPLIFY: &str = "thinlto-pre-link<O3>,elim-avail-extern,rpo-function-attrs,recompute-globalsaa,\
    function(drop-unnecessary-assumes,float2int,lower-constant-intrinsics,loop(loop-rotate,loop-deletion),\
    infer-alignment,loop-load-elim,instcombine<no-verify-fixpoint>,\
    simplifycfg<forward-switch-cond;switch-range-to-icmp;no-keep-loops;hoist-common-insts;sink-common-insts>,\
    vector-combine,instcombine<no-verify-fixpoint>)";
/// Replaces loops whose results follow from their counts.
const FOLD_COUNTED: &str = "function(loop(indvars,loop-deletion),correlated-propagation,\
    instcombine<no-verify-fixpoint>,simplifycfg,instcombine<no-verify-fixpoint>)";
/// Unrolls loops whole, and finds what that has made constant.
const FLATTEN: &str = "function(loop(loop-unroll-full),sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,\
    simplifycfg,gvn,dse,loop-mssa(licm),instcombine<no-verify-fixpoint>)";
/// The second half of `-O3`, without the vectorisers.
const FINISH: &str = "function(loop-unroll<O3>,sroa<preserve-cfg>,infer-alignment,instcombine<no-verify-fixpoint>,\
    early-cse<memssa>,loop-mssa(licm),alignment-from-assumptions,loop-sink,instsimplify,div-rem-pairs,tailcallelim,\
    simplifycfg<switch-range-to-icmp;speculate-unpredictables>),globaldce,constmerge";
/// Each round can flatten one more level of a nest.
const MOST_ROUNDS: usize = 3;

pub fn optimise(program: &Program) -> Result<(), Error> {
    let lines = access_lines::note(program);
    program.run(SIMPLIFY)?;
    if bit_counts::count_iterations(program) {
        program.run(FOLD_COUNTED)?;
    }
    for _ in 0..MOST_ROUNDS {
        if !unrolling::ask_for_whole(program) {
            break;
        }
        program.run(FLATTEN)?;
    }
    unrolling::ask_for_partial(program);
    program.run(FINISH)?;
    access_lines::restore(program, &lines);
    Ok(())
}

/// Chooses the instructions for accesses and costly choices. LLVM's simplifying passes would undo it, so none may follow.
pub fn shape_accesses(program: &Program, plans: &mut [Plan]) -> Result<(), Error> {
    choices::branch_round_costly_sides(program);
    copies::widen(program);
    for function in program.module.definitions() {
        let plan = plans.iter_mut().find(|plan| plan.kernel(program) == function);
        addresses::derive(program, function, plan);
    }
    for kernel in plans.iter().map(|plan| plan.kernel(program)) {
        barriers::remove_idle(program, kernel);
        global_pointers::mark(program, kernel);
    }
    plans.iter().for_each(|plan| drop_needless_bound(program, plan));
    program.run("function(adce)")
}

/// Told of a small team, `ptxas` spills a few registers to fit one more team. Such a team always has room
/// for all the registers that a thread can name, so it need not be told.
fn drop_needless_bound(program: &Program, plan: &Plan) {
    const MOST_THREADS_WITH_ALL_REGISTERS: u32 = 256;
    let fixed = Some(plan.facts.conditions.threads).filter(|&threads| threads > 0);
    if fixed
        .or(plan.launch_bound)
        .is_some_and(|threads| (2..=MOST_THREADS_WITH_ALL_REGISTERS).contains(&threads))
    {
        program.target.make_kernel(plan.kernel(program), None);
    }
}
