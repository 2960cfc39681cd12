//! Whether a region's threads, or a kernel's teams, are *anonymous*: all that they do is share loops, so
//! the program cannot tell how many there are or which ran an iteration. Then there can be as many as
//! the cores have lanes, whatever a clause asks for.

use warpline_abi::markers::{
    Marker, REGION_ATTRIBUTE, ReductionKind, ReductionOperator, Schedule, loop_flags,
};
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Opcode, Ordering, Value};

use super::Obstacle;
use super::lanes::operations::is_pure_call;
use super::survey::{Question, flags_of, question_of, schedule_of};
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::gpu::analysis::natural_loops::Dominance;
use crate::gpu::program::{external_callee, marker_of};
use crate::host::REDUCTION_OPERANDS;
use crate::regions::one_copy::{Access, access_through};

const TEAM_MEMORY: &str = "llvm_omp_target_dynamic_shared_alloc";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Teams,
    Threads,
}

impl Level {
    /// Whether an instruction is a loop whose iterations this level divides.
    pub fn divides(self, instruction: Value) -> bool {
        let flag = if self == Level::Teams { loop_flags::TEAMS } else { loop_flags::THREADS };
        flags_of(instruction).is_some_and(|flags| flags & flag != 0)
    }

    fn is_asked_for(self, instruction: Value) -> bool {
        use Question::*;
        if self == Level::Teams && external_callee(instruction).as_deref() == Some(TEAM_MEMORY) {
            return true;
        }
        matches!(
            (self, question_of(instruction)),
            (Level::Teams, Some(TeamNumber | TeamCount))
                | (Level::Threads, Some(ThreadNumber | ThreadCount))
        )
    }
}

/// Why those that run `region` are not anonymous.
pub fn obstacle(region: Value, level: Level) -> Option<Obstacle> {
    let reached = reachable_instructions(region);
    if let Some(&call) = reached.iter().find(|&&it| level.is_asked_for(it)) {
        return Some(Obstacle::at("it tells them apart", call));
    } else if !reached.iter().any(|&it| level.divides(it)) {
        return Some(Obstacle::new("it has no loop to share"));
    }
    outside_loops(region, level)
}

/// Whether the program itself has written nothing in a region but a loop.
fn is_combined(region: Value) -> bool {
    let directive = region.string_attribute(Function, REGION_ATTRIBUTE).unwrap_or_default();
    directive.split(' ').any(|it| matches!(it, "distribute" | "for" | "do" | "loop"))
}

fn outside_loops(region: Value, level: Level) -> Option<Obstacle> {
    let instructions = region.instructions();
    let obstacle = |instruction: Value| {
        let reason = match marker_of(instruction) {
            Some(Marker::Loop) if level == Level::Teams && !instruction.operand(4).is_zero() => {
                "it has a chunk in `dist_schedule`"
            }
            Some(Marker::Loop) if level.divides(instruction) => {
                return carried(instruction, &instructions);
            }
            Some(Marker::Parallel) if level == Level::Teams => {
                return carried(instruction, &instructions)
                    .or_else(|| outside_loops(instruction.operand(0), level));
            }
            Some(Marker::Reduce)
                if !is_combined(region) && counts_members(instruction, &instructions) =>
            {
                "it has work outside its loops"
            }
            Some(Marker::Reduce | Marker::Barrier) => return None,
            _ if question_of(instruction).is_some() => return None,
            _ if instruction.is_call()
                && !is_pure_call(instruction)
                && !instruction.callee().is_intrinsic()
                || instruction.ordering() != Ordering::NotAtomic
                || instruction.is_volatile()
                || is_update(instruction, &instructions) =>
            {
                "it has work outside its loops"
            }
            _ => return None,
        };
        Some(Obstacle::at(reason, instruction))
    };
    instructions.iter().copied().find_map(obstacle)
}

/// Where a store, `memcpy` or `memset` writes.
fn destination(instruction: Value) -> Option<Value> {
    match instruction.opcode()? {
        Opcode::Store => Some(instruction.operand(1)),
        Opcode::Call if instruction.callee().name().starts_with("llvm.mem") => {
            Some(instruction.operand(0))
        }
        _ => None,
    }
}

/// Whether code outside the loops may put something into a reduction, which would count once for each member.
fn counts_members<'ctx>(reduce: Value<'ctx>, instructions: &[Value<'ctx>]) -> bool {
    use ReductionOperator::*;
    reduce.arguments()[1..].chunks(REDUCTION_OPERANDS).any(|variable| {
        let operator =
            variable[1].as_u64().and_then(ReductionKind::from_number).map(|it| it.operator);
        let is_neutral = |write: &Value<'ctx>| {
            let value = write.operand(usize::from(write.is_call()));
            let number = value.as_f64().or(value.as_i64().map(|it| it as f64));
            match operator {
                Some(Add | BitXor) => number == Some(0.0),
                Some(Multiply) => number == Some(1.0) && !write.is_call(),
                Some(Min | Max | BitAnd | BitOr | LogicalAnd | LogicalOr) => number.is_some(),
                Some(UserDefined) | None => false,
            }
        };
        let copy = Some(variable[3].underlying_object());
        !instructions
            .iter()
            .filter(|&&it| destination(it).map(Value::underlying_object) == copy)
            .all(is_neutral)
    })
}

/// Whether this stores to memory that others see, and that the same code also loads.
fn is_update<'ctx>(store: Value<'ctx>, instructions: &[Value<'ctx>]) -> bool {
    let is_loaded =
        |pointer| instructions.iter().any(|it| it.is(Opcode::Load) && it.operand(0) == pointer);
    store.is(Opcode::Store)
        && !store.operand(1).underlying_object().is(Opcode::Alloca)
        && is_loaded(store.operand(1))
}

/// The locals that a marker's region takes, other than for a reduction, each with its parameter there.
fn private_variables<'ctx>(
    marker: Value<'ctx>,
    instructions: &[Value<'ctx>],
) -> Vec<(Value<'ctx>, Value<'ctx>)> {
    let is_reduced = |local| {
        let reductions = instructions.iter().filter(|&&it| marker_of(it) == Some(Marker::Reduce));
        reductions.flat_map(|it| it.arguments()).any(|it| it.underlying_object() == local)
    };
    let objects = marker.arguments().into_iter().rev().map(Value::underlying_object);
    let pairs = objects.zip(marker.operand(0).parameters().into_iter().rev());
    pairs.filter(|&(local, _)| local.is(Opcode::Alloca) && !is_reduced(local)).collect()
}

/// Whether an iteration may read through a parameter what an earlier one has written.
fn is_handed_on(parameter: Value) -> bool {
    access_through(&[parameter]) != Access::Read && !is_set_before_use(parameter)
}

/// Finds a private variable that starts with a value and goes from one iteration to the next.
fn carried<'ctx>(marker: Value<'ctx>, instructions: &[Value<'ctx>]) -> Option<Obstacle> {
    let is_set_outside = |local| {
        instructions.iter().any(|&it| destination(it).map(Value::underlying_object) == Some(local))
    };
    private_variables(marker, instructions)
        .into_iter()
        .find(|&(local, parameter)| is_set_outside(local) && is_handed_on(parameter))
        .map(|_| Obstacle::at("a private variable lasts from one iteration to the next", marker))
}

/// Whether a region that knows how many threads it has can tell which of them runs an iteration, by
/// a static schedule and what that thread has left in its private variables.
pub fn follows_its_schedule(region: Value) -> bool {
    let instructions = region.instructions();
    let keeps =
        |(local, parameter)| is_handed_on(parameter) || access_through(&[local]) == Access::Any;
    instructions.iter().any(|&marker| {
        Level::Threads.divides(marker)
            && schedule_of(marker) == Some(Schedule::Static)
            && (!is_combined(region)
                || private_variables(marker, &instructions).into_iter().any(keeps))
    })
}

/// Whether a function only loads through a parameter what it has stored itself.
fn is_set_before_use(parameter: Value) -> bool {
    let (loads, stores): (Vec<_>, Vec<_>) =
        parameter.users().into_iter().partition(|it| it.is(Opcode::Load));
    let dominance = Dominance::new(parameter.function());
    let precedes = |store: Value, load: Value| match store.block() == load.block() {
        true => std::iter::successors(store.next(), |it| it.next()).any(|it| it == load),
        false => dominance.dominates(store.block(), load.block()),
    };
    stores.iter().all(|it| it.is(Opcode::Store) && it.operand(0) != parameter)
        && loads.iter().all(|&load| {
            stores.iter().any(|&store| store.operand(0).ty() == load.ty() && precedes(store, load))
        })
}

/// A loop whose schedule promises that certain iterations run on one thread, in order. With a known
/// number of threads, any static schedule does.
pub fn binding_schedule(region: Value, is_counted: bool) -> Option<Value> {
    reachable_instructions(region).into_iter().filter(|&it| Level::Threads.divides(it)).find(
        |&marker| {
            !matches!(marker.operand(3).as_u64(), Some(0 | 1))
                || is_counted && schedule_of(marker) == Some(Schedule::Static)
        },
    )
}
