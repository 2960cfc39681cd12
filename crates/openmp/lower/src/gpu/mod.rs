//! GPU lowering, which runs when a program is linked.
//!
//! [`prepare`] and [`compile_part`] list the stages. `docs/gpu-lowering.md` explains the modes, the sharing and the reductions.

pub(crate) mod analysis;
mod checks;
pub(crate) mod contract;
mod execution;
mod explain;
mod finish;
pub(crate) mod join;
pub(crate) mod library;
mod parts;
mod plan;
pub(crate) mod program;
mod signatures;
mod stand_ins;
mod task_checks;
mod tuning;
mod versions;

use warpline_abi::image::{Header, UnwrittenVariable};
pub use warpline_llvm::OptimisationLevel;
use warpline_llvm::gpu::{GpuTarget, Nvptx, Scope};
use warpline_llvm::{Context, TargetMachine};

use self::contract::Mode;
use self::execution::{
    captures, generic, indirect, launch, loops, parallel, reductions, routines, scans, schedules,
    serial_regions, shared_reducers, shares, sharing, spmd, state, thread_promise,
};
use self::finish::{atomics, names, stack, unsupported};
pub use self::join::definitions::Overrides;
use self::join::variables::Declarations;
use self::join::{host_code, retarget, units, variables};
pub(crate) use self::library::math::is_pure as is_pure_library_function;
use self::library::{linking, long_double, math, primitives, printing, variadics};
pub use self::parts::Cache;
use self::parts::Region;
use self::plan::{Kind, Plan};
use self::program::Program;
pub(crate) use self::program::source_name;
use self::tuning::aliasing;
use self::versions::{arguments, grid, lanes, listening, precompute, specialise};
use crate::Error;

#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    pub level: OptimisationLevel,
    /// Compile every kernel that has a parallel region in generic mode.
    pub force_generic: bool,
    /// Make floating-point reductions give the same bits on every run.
    pub deterministic: bool,
    /// Build for `warpline check`: add annotations, and keep each access that the source makes.
    pub checked: bool,
    /// Optimise, but add no load that the checker could take for a race.
    pub no_speculative_loads: bool,
    /// Keep the optimised LLVM IR in [`Image::llvm`].
    pub keep_llvm: bool,
}

impl LinkOptions {
    fn is_optimising(&self) -> bool {
        self.level > OptimisationLevel::O0 && !self.checked
    }
}

/// A program's device code.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// The header of [`warpline_abi::image`], then the PTX. Empty if the program has no device code.
    pub text: String,
    pub llvm: Option<String>,
    /// What was decided for each target region, and why.
    pub explanation: String,
}

const TARGET: &dyn GpuTarget = &Nvptx;

/// Compiles the device bitcode of a program's units, each with the name of its file.
pub fn link(
    units: &[(&str, &[u8])],
    overrides: &Overrides,
    options: &LinkOptions,
    cache: Option<&dyn Cache>,
) -> Result<Image, Error> {
    let (bitcode, declarations, variables, parts, knows_cpu) = {
        let context = Context::new();
        let machine = machine(options)?;
        let Some(units::Joined { module, knows_cpu }) =
            units::link(&context, &machine, units, overrides)?
        else {
            return Ok(Image::default());
        };
        let program = Program { module: &module, target: TARGET, machine: &machine, options };
        let (declarations, variables) = prepare(&program)?;
        let parts = parts::divide(&program);
        (module.to_bitcode(), declarations, variables, parts, knows_cpu)
    };
    let compiler = parts::Compiler { declarations: &declarations, options, cache };
    let weak_symbols = declarations.weak_symbols.clone();
    let header = Header { kernels: Vec::new(), variables, weak_symbols };
    parts::join(TARGET, header, compiler.compile_all(&bitcode, &parts), knows_cpu)
}

fn machine(options: &LinkOptions) -> Result<TargetMachine, Error> {
    Ok(TARGET.machine(options.level.max(OptimisationLevel::O1))?)
}

/// The stages that see the whole program. They run on one core, and at every link.
fn prepare(program: &Program) -> Result<(Declarations, Vec<UnwrittenVariable>), Error> {
    linking::link_as_own(program, crate::support::STANDARD)?;
    retarget::start(program);
    let declarations = variables::apply_declarations(program)?;
    library::fortran::link(program)?;
    let unwritten = variables::unwritten(program, &declarations);
    if program.options.checked {
        checks::pin_locals(program);
    }
    checks::adopt_lost_writes(program);
    checks::keep_accesses(program);
    retarget::retarget(program)?;
    listening::mark_kernels(program);
    Ok((declarations, unwritten))
}

/// The stages that see one of [`parts`]. The result is cached, so they must read nothing but the arguments.
/// A variable that is not local may be used by other parts too.
fn compile_part(
    bitcode: &[u8],
    declarations: &Declarations,
    options: &LinkOptions,
) -> Result<parts::Output, Error> {
    let context = Context::new();
    let (module, machine) = (context.parse_bitcode(bitcode)?, machine(options)?);
    let program = Program { module: &module, target: TARGET, machine: &machine, options };

    let doubtful = host_code::Doubtful::survey(&program);
    let mut plans: Vec<Plan> = program.kernels().into_iter().map(Plan::survey).collect();
    let may_reshape = options.is_optimising() && !options.force_generic;
    // The checker must see the races that threads in an inner loop would have.
    let may_spread = may_reshape || options.checked && !options.force_generic;
    if may_spread {
        lanes::add_versions(&program, &mut plans);
    }
    expose_structure(&program, declarations)?;
    if may_spread {
        lanes::review(&program, &mut plans)?;
    }
    if may_reshape {
        grid::add_versions(&program, &mut plans)?;
    }
    lower_execution_model(&program, &mut plans)?;
    link_support(&program)?;
    // The host and other devices may use the same memory at the same time.
    let scope = if declarations.is_unified { Scope::System } else { Scope::Device };
    optimise(&program, &mut plans, scope)?;

    doubtful.defer_errors(&program, &declarations.forbidden)?;
    unsupported::check(&program, &declarations.forbidden)?;
    names::escape(&program);
    module.verify()?;
    launch::note_resources(&program, &mut plans);
    let describe = |plan: &Plan| Region {
        place: plan.place.clone(),
        explanation: explain::explain(plan, &plan.versions(&plans)),
    };
    Ok(parts::Output {
        llvm: options.keep_llvm.then(|| (module.to_bitcode(), Vec::new())),
        regions: plans.iter().filter(|it| it.kind == Kind::General).map(describe).collect(),
        header: plan::header(&plans),
        code: TARGET.with_atomic_scope(TARGET.emit(&machine, &module)?, scope),
    })
}

/// Leaves each kernel as one function of serial code, with direct calls, whose parallel regions take
/// by value what they only read.
fn expose_structure(program: &Program, declarations: &Declarations) -> Result<(), Error> {
    if program.options.checked {
        task_checks::note_tasks(program);
    }
    serial_regions::lower(program)?;
    loops::lower(program)?;
    routines::inline_users_of_state(program);
    if program.options.checked {
        checks::annotate_accesses(program)?;
    }
    program.simplify()?;
    if indirect::dispatch_directly(program, &declarations.indirect_functions)? {
        routines::inline_users_of_state(program);
        program.simplify()?;
    }
    if program.options.is_optimising() {
        library::short_lived::make_locals(program)?;
    }
    if declarations.is_unified {
        library::unified_heap::redirect_calls(program);
    }
    variadics::lower(program);
    printing::lower(program);
    captures::pass_by_value(program)?;
    task_checks::note_locals(program);
    Ok(())
}

fn lower_execution_model(program: &Program, plans: &mut [Plan]) -> Result<(), Error> {
    program.run("function(break-crit-edges)")?;
    for plan in plans.iter_mut() {
        plan.choose_mode(program);
        stack::estimate::foresee(program, plan);
    }
    let promises: Vec<_> = plans.iter().map(|it| thread_promise::is_needed(program, it)).collect();
    sharing::share_locals(program, plans);
    for plan in plans.iter_mut() {
        launch::choose_shape(program, plan);
    }
    shares::settle(program);
    schedules::start_in_regions(program);
    for plan in plans.iter_mut().filter(|plan| plan.mode == Mode::Spmd) {
        spmd::lower(program, plan);
    }
    generic::lower(program, plans);
    parallel::serialise_the_rest(program);
    reductions::lower(program, plans)?;
    shared_reducers::simplify(program);
    scans::lower(program);
    for (plan, needs_promise) in plans.iter_mut().zip(promises) {
        launch::start_kernel(program, plan);
        sharing::open_and_close_stacks(program, plan);
        if needs_promise {
            thread_promise::make(program, plan);
        }
    }
    program.verify_in_tests()
}

fn link_support(program: &Program) -> Result<(), Error> {
    if program.options.checked {
        checks::write_comments(program);
        task_checks::write_comments(program);
    }
    checks::promise_exact_loads(program);
    math::call_library(program);
    linking::link_routines(program)?;
    checks::write_comments_of_routines(program);
    primitives::lower(program);
    routines::inline_users_of_state(program);
    program.run("always-inline,function(sroa,instsimplify),globaldce")?;
    state::pass_explicitly(program)?;
    program.verify_in_tests()
}

/// `scope` is that of atomic operations on global memory.
fn optimise(program: &Program, plans: &mut Vec<Plan>, scope: Scope) -> Result<(), Error> {
    program.simplify()?;
    while long_double::fold_constants(program) | library::fortran::tell_variables_apart(program) {
        program.simplify()?;
    }
    plans.iter_mut().for_each(|plan| arguments::note_followed(program, plan));
    let is_optimising = program.options.is_optimising();
    if is_optimising {
        plans.iter_mut().for_each(|plan| arguments::note_reads(program, plan));
        specialise::add_versions(program, plans)?;
    }
    shares::abandon_hopes(program);
    aliasing::respect_synchronisation_in_kernels(program);
    if is_optimising {
        tuning::optimise(program)?;
    }
    // The optimiser may have made calls of its own, such as `exp2` from `pow`.
    long_double::fold_constants(program);
    if math::call_library(program) | long_double::lower(program)? {
        linking::link_routines(program)?;
        primitives::lower(program);
        program.simplify()?;
    }
    stack::lower(program, plans)?;
    atomics::legalise(program, scope)?;
    if is_optimising {
        tuning::columns::add_versions(program, plans);
        tuning::shape_accesses(program, plans)?;
        plans.iter_mut().try_for_each(|plan| precompute::hoist(program, plan))?;
        program.run("function(dce)")?;
        plans.iter_mut().for_each(|plan| precompute::add_parameters(program, plan));
    }
    Ok(())
}
