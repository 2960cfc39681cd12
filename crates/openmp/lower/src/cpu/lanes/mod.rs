//! The vectoriser: turns a function that one thread runs into one that runs a *gang* of threads, each
//! in a lane of the processor's vectors, through branches, inner loops and calls.
//!
//! The lanes run in step, which is one of the orders that threads may have. So it is right for any
//! code in which no thread waits for another, except at a barrier that all lanes reach together.

mod bases;
mod cost;
mod emit;
mod failures;
mod gathers;
mod inner_loops;
mod locals;
mod masks;
mod math;
mod memory;
pub mod operations;
mod shapes;
mod solo;
mod structure;
mod turns;
mod values;

use std::collections::HashSet;

use warpline_abi::markers::Marker;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Block, Builder, Context, Module, Opcode, Type, TypeKind, Value};

pub use self::cost::Estimate;
pub use self::inner_loops::FULL_VECTORS;
use self::operations::{fits_lanes, fits_memory};
use self::shapes::Shapes;
use self::structure::Company;
use super::constructs::markers;
use super::instruction_sets::InstructionSet;
use super::{Obstacle, Workshop};
use crate::Error;
use crate::gpu::analysis::natural_loops::{is_reducible, loops_of};
use crate::gpu::program::{external_callee, is_fixed_local, marker_of};

const MOST_INSTRUCTIONS: usize = 12000;
/// For one lane. A gang's must fit any thread's stack many times over.
const MOST_LOCAL_BYTES: u64 = 16 << 10;
/// On a local that holds nothing from one instruction of the source to the next.
const SCRATCH: &str = "warpline.scratch";

/// On a function that needs no more optimising, and that has `optnone` until the unit's is done.
const FINISHED: &str = "warpline-finished";
/// With more, a region calls the mathematical functions, which takes less time to compile.
const MOST_INLINED_CALLS: usize = 4;

/// What one thread's code goes through first. It unrolls, so that small arrays end in registers.
const OPTIMISE: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm),simplifycfg,\
    instcombine<no-verify-fixpoint>,loop(indvars,loop-deletion),\
    loop-unroll<O3;no-partial;no-runtime;no-peeling>,sroa,gvn,\
    instcombine<no-verify-fixpoint>,dse,scalarizer<load-store>,loop-mssa(licm),adce,simplifycfg";
const TIDY: &str = "sroa,instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,loop-mssa(licm),\
    instcombine<no-verify-fixpoint>,adce,simplifycfg";

fn mark_scratch<'ctx>(context: &'ctx Context, local: Value<'ctx>) {
    local.set_metadata(SCRATCH, Some(context.metadata_node(&[])));
}

pub fn is_scratch(local: Value) -> bool {
    local.metadata(SCRATCH).is_some()
}

/// Optimises a thread's function for gangs of any width.
pub fn prepare<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    function: Value<'ctx>,
) -> Result<Result<(), Obstacle>, Error> {
    workshop.run(function, OPTIMISE)?;
    let (instructions, locals) = (function.instructions(), locals::of(function));
    // A Fortran statement holds its unit's lock from its first call to its last.
    let is_critical = |it: &&Value<'ctx>| {
        marker_of(**it) == Some(Marker::CriticalBegin)
            || external_callee(**it).is_some_and(|name| name.starts_with("_FortranAio"))
    };
    let local_bytes: u64 = locals.iter().filter_map(|&it| locals::bytes(workshop.module, it)).sum();
    let obstacle = match () {
        _ if let Some(&it) = instructions.iter().find(is_critical) => {
            Obstacle::at("it takes a lock", it)
        }
        _ if let Some(&it) = locals.iter().find(|&&it| !is_fixed_local(it)) => {
            Obstacle::at("it has an array of variable length", it)
        }
        _ if local_bytes > MOST_LOCAL_BYTES => Obstacle::new("its private arrays are too large"),
        _ if instructions.len() > MOST_INSTRUCTIONS => Obstacle::new("it is too long"),
        _ if !is_reducible(function) => Obstacle::new("a `goto` leads into a loop"),
        _ => {
            locals::expand_block_operations(workshop.module, function);
            return Ok(Ok(()));
        }
    };
    Ok(Err(obstacle))
}

/// Gives a function the form that the analyses need.
fn normalise<'ctx>(workshop: &Workshop<'_, 'ctx>, function: Value<'ctx>) -> Result<(), Error> {
    if function
        .blocks()
        .into_iter()
        .any(|it| it.terminator().is_some_and(|it| it.is(Opcode::Switch)))
    {
        workshop.run(function, "lower-switch")?;
    }
    failures::rejoin(workshop.module, function);
    workshop.run(function, "unreachableblockelim,loop-simplify,lcssa")
}

/// A prepared function, analysed for one width.
pub struct Gang<'a, 'ctx> {
    workshop: &'a Workshop<'a, 'ctx>,
    lane: Value<'ctx>,
    shapes: Shapes<'a, 'ctx>,
    set: InstructionSet,
    interleaved: HashSet<Value<'ctx>>,
    /// The blocks at which code for one lane starts.
    solos: HashSet<Block<'ctx>>,
    math: Vec<math::Call<'ctx>>,
}

impl<'a, 'ctx> Gang<'a, 'ctx> {
    /// `lane` is the parameter that counts up to `width`.
    pub fn new(
        workshop: &'a Workshop<'a, 'ctx>,
        lane: Value<'ctx>,
        width: u32,
        set: InstructionSet,
    ) -> Result<Result<Self, Obstacle>, Error> {
        let (module, function) = (workshop.module, lane.function());
        workshop.run(function, "instcombine<no-verify-fixpoint>,early-cse,simplifycfg")?;
        operations::show_truncations(module, function);
        locals::expand_block_operations(module, function);
        let interleaved = locals::widen(module, lane, width);
        normalise(workshop, function)?;
        if !is_reducible(function) || loops_of(function).iter().any(|it| it.latches.len() != 1) {
            return Ok(Err(Obstacle::new("a `goto` leads into a loop")));
        }
        let mut shapes = Shapes::new(module, lane, width);
        let solos = solo::isolate(module, &shapes);
        if !solos.is_empty() {
            shapes = Shapes::new(module, lane, width);
        }
        let math = if set.has_fma { math::calls(module, &shapes) } else { Vec::new() };
        let gang = Gang { workshop, lane, set, shapes, interleaved, solos, math };
        Ok(gang.obstacle().map_or(Ok(gang), Err))
    }

    fn obstacle(&self) -> Option<Obstacle> {
        // A lane may miss all the barriers, as in `if (i < n)`, but none may reach one at another time.
        let (companies, barriers) =
            (self.shapes.structure.companies(), markers(self.function(), Marker::Barrier));
        let is_apart = |barrier: Value<'ctx>| {
            let company = companies[&barrier.block()];
            company == Company::Changing || company != companies[&barriers[0].block()]
        };
        let check = |instruction: Value<'ctx>| {
            let reason = match () {
                _ if barriers.contains(&instruction) && is_apart(instruction) => {
                    "its threads may not reach a barrier together"
                }
                _ if !self.can_widen(instruction) => "it computes with a type that has no vectors",
                _ => return None,
            };
            Some(Obstacle::at(reason, instruction))
        };
        self.shapes.structure.blocks.iter().flat_map(|it| it.instructions()).find_map(check)
    }

    fn can_widen(&self, instruction: Value<'ctx>) -> bool {
        use Opcode::*;
        let (ty, is_uniform) =
            (instruction.ty(), |it: Value<'ctx>| self.shapes.of(it).is_uniform());
        let mut operands = instruction.operands().into_iter();
        let fits_fields = |ty: Type| {
            fits_lanes(ty)
                || ty.kind() == TypeKind::Struct && ty.parts().into_iter().all(fits_lanes)
        };
        match instruction.opcode() {
            Some(Br | Ret | Unreachable) => true,
            None | Some(Switch | IndirectBr | Invoke | CallBr | Resume | LandingPad | VAArg) => {
                false
            }
            _ if is_uniform(instruction) && operands.clone().all(is_uniform) => true,
            Some(Load | Store) => {
                fits_memory(memory::accessed_value(instruction).ty())
                    && operands.all(|it| fits_lanes(it.ty()))
            }
            Some(Call | AtomicRMW | AtomicCmpXchg) => {
                (!instruction.is_used() || fits_fields(ty))
                    && operands.all(|it| is_uniform(it) || fits_lanes(it.ty()))
            }
            Some(ExtractValue | InsertValue | Phi | Select) => {
                fits_fields(ty) && operands.all(|it| fits_fields(it.ty()))
            }
            _ => fits_lanes(ty) && operands.all(|it| fits_lanes(it.ty())),
        }
    }

    pub fn function(&self) -> Value<'ctx> {
        self.lane.function()
    }

    pub fn width(&self) -> u32 {
        self.shapes.width
    }

    pub fn estimate(&self) -> Estimate {
        cost::estimate(self)
    }

    /// Rewrites the function. `active` writes how many of the first lanes run, unless all do.
    pub fn emit(
        mut self,
        active: impl FnOnce(&Builder<'_, 'ctx>) -> Option<Value<'ctx>>,
    ) -> Result<(), Error> {
        let (workshop, function, width) = (self.workshop, self.function(), self.width());
        if (1..=MOST_INLINED_CALLS).contains(&self.math.len()) {
            self.math.drain(..).try_for_each(|call| call.inline(workshop))?;
            workshop.run(function, "early-cse,simplifycfg")?;
            normalise(workshop, function)?;
            self.shapes = Shapes::new(workshop.module, self.lane, width);
        }
        let routine =
            |it: &math::Call<'ctx>| Ok((it.call, (it.shared(workshop, width, self.set)?, it.ty)));
        let routines = self.math.iter().map(routine).collect::<Result<_, Error>>()?;
        self.set.apply_to_lanes(function);
        emit::emit(&self, &routines, active);
        workshop.run(
            function,
            "unreachableblockelim,mem2reg,instsimplify,simplifycfg,early-cse,jump-threading,adce",
        )
    }
}

/// Gives a gang's function the last passes that it gets before its code is generated.
pub fn finish<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    function: Value<'ctx>,
    set: InstructionSet,
) -> Result<(), Error> {
    workshop.run(function, TIDY)?;
    if !set.has_masks {
        masks::widen_masks(workshop.module, function);
        workshop.run(function, "dce")?;
    }
    // LLVM allows none of these beside `optnone`.
    for level in ["optsize", "minsize", "optdebug"] {
        function.remove_attribute(Function, level);
    }
    function.add_attribute(Function, "optnone");
    function.set_string_attribute(Function, FINISHED, "");
    Ok(())
}

/// Lets the code generator optimise the functions that the unit's optimiser was to pass over.
pub fn expose_finished(module: &Module) {
    for function in module.definitions() {
        if function.string_attribute(Function, FINISHED).is_some() {
            function.remove_attribute(Function, "optnone");
            function.remove_string_attribute(Function, FINISHED);
        }
    }
}
