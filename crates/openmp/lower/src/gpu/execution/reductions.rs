//! Chooses how each reduction variable is combined, and calls `support/gpu/reductions.c` to do it.

use std::collections::{HashMap, HashSet};

use warpline_abi::image::ZEROED_SCRATCH_BYTES;
use warpline_abi::markers::{
    ElementClass, Marker, ReductionKind, ReductionOperator, ReductionScope,
};
use warpline_llvm::{Block, Opcode, Value};

use super::routines::touches_no_shared_memory;
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::gpu::analysis::memory::underlying_objects;
use crate::gpu::contract::{MOST_SHUFFLED_BYTES, Strategy};
use crate::gpu::plan::{Plan, ReductionNote};
use crate::gpu::program::{Program, is_intrinsic_call, marker_of, place_of, source_name};
use crate::{Error, Problem};

const OPERANDS_PER_VARIABLE: usize = 6;
/// The bytes that each warp passes through shared memory at once, unless one element is larger.
const BATCH_BYTES: u64 = 128;
const MOST_ELEMENTS_IN_BATCH: u64 = 32;
/// A reduction across teams runs once. If its slots are this small it has its own, and saves a barrier.
const MOST_OWN_SLOT_BYTES: u64 = 1024;
const MOST_RECORD_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
pub struct Variable<'ctx> {
    pub scope: ReductionScope,
    combine: Value<'ctx>,
    kind: ReductionKind,
    pub original: Value<'ctx>,
    pub copy: Value<'ctx>,
    pub size: u64,
    pub count: Value<'ctx>,
}

/// The variables of a `Reduce` marker, or nothing for any other instruction.
pub fn variables_of(marker: Value) -> Option<Vec<Variable>> {
    (marker_of(marker) == Some(Marker::Reduce)).then_some(())?;
    let scope = ReductionScope::from_number(marker.operand(0).as_u64()?)?;
    let mut variables = Vec::new();
    for &[combine, kind, original, copy, size, count] in
        marker.arguments()[1..].as_chunks::<OPERANDS_PER_VARIABLE>().0
    {
        let kind = ReductionKind::from_number(kind.as_u64()?)?;
        variables.push(Variable {
            scope,
            combine,
            kind,
            original,
            copy,
            size: size.as_u64()?,
            count,
        });
    }
    Some(variables)
}

fn writes_to<'ctx>(instruction: Value<'ctx>, object: Value<'ctx>) -> bool {
    let written = match instruction.accessed_pointer() {
        Some(pointer) => Some(pointer).filter(|_| !instruction.is(Opcode::Load)),
        None => is_intrinsic_call(instruction, "llvm.mem").then(|| instruction.operand(0)),
    };
    written.is_some_and(|it| underlying_objects(it).contains(&object))
}

/// Whether an instruction of a combiner keeps an operand's address, or compares it with a kept one.
fn observes_address(instruction: Value) -> bool {
    let is_address = |it: &Value| it.ty().is_pointer() && it.underlying_object().is_parameter();
    let operands = instruction.operands();
    match instruction.opcode() {
        Some(Opcode::Store | Opcode::PtrToInt) => is_address(&operands[0]),
        Some(Opcode::ICmp) => {
            operands.iter().any(is_address) && operands.iter().any(|it| it.is(Opcode::Load))
        }
        _ => false,
    }
}

impl<'ctx> Variable<'ctx> {
    fn is_across_teams(&self) -> bool {
        matches!(self.scope, ReductionScope::League | ReductionScope::LeagueThreads)
    }

    /// Whether a copy of an element's bytes is as good as the element. It is not if the combiner follows
    /// pointers, manages memory, takes something out of `omp_in` or cares where an object lies.
    fn can_be_moved(&self) -> bool {
        let is_own = |pointer| {
            let is_own_object = |object: Value| {
                object.is_parameter() || object.is(Opcode::Alloca) || object.is_variable()
            };
            underlying_objects(pointer).into_iter().all(is_own_object)
        };
        let stays_inside = |instruction: Value<'ctx>| match instruction.accessed_pointer() {
            Some(pointer) => is_own(pointer),
            None if is_intrinsic_call(instruction, "llvm.mem") => {
                instruction.arguments().into_iter().filter(|it| it.ty().is_pointer()).all(is_own)
            }
            None => !instruction.is_call() || touches_no_shared_memory(instruction),
        };
        self.size <= MOST_SHUFFLED_BYTES
            && !self
                .combine
                .instructions()
                .into_iter()
                .any(|it| writes_to(it, self.combine.parameter(1)) || observes_address(it))
            && self.combine.instructions().into_iter().all(stays_inside)
    }

    /// Whether an initialiser reads it. One team may then start after another has combined.
    fn original_is_read(&self) -> bool {
        fn is_read(address: Value) -> bool {
            address.users().into_iter().any(|user| match user.opcode() {
                Some(Opcode::GetElementPtr) => is_read(user),
                Some(Opcode::Call) => {
                    is_intrinsic_call(user, "llvm.mem") && user.operand(1) == address
                }
                opcode => opcode == Some(Opcode::Load),
            })
        }
        self.original.is_parameter() && is_read(self.original)
    }

    /// Whether the combiner is harmless on values that the reduction would never give it.
    fn takes_any_values(&self) -> bool {
        let is_harmless = |instruction: Value| match instruction.opcode() {
            Some(Opcode::GetElementPtr) => {
                instruction.operands()[1..].iter().all(|it| it.is_constant())
            }
            Some(Opcode::Call) => instruction.callee().is_intrinsic(),
            _ => !instruction
                .accessed_pointer()
                .is_some_and(|it| it.underlying_object().is_variable()),
        };
        let blocks = self.combine.blocks();
        let only_goes_on = |(index, block): (usize, &Block<'ctx>)| {
            block.successors().iter().all(|it| blocks[index + 1..].contains(it))
        };
        blocks.iter().enumerate().all(only_goes_on)
            && self.combine.instructions().into_iter().all(is_harmless)
    }

    /// A bound below on the alignment of an element of the private copy.
    fn alignment(&self, program: &Program<'_, 'ctx>) -> u32 {
        let alignment = match self.kind.class {
            ElementClass::Other if self.copy.is(Opcode::Alloca) => {
                program.module.alignment_of(self.copy.allocated_type()).into()
            }
            ElementClass::Other => 1,
            _ => self.size,
        };
        1 << (alignment | self.size | 8).trailing_zeros()
    }

    fn has_atomic(&self, program: &Program) -> bool {
        use ReductionOperator::*;
        let has_instruction = match self.kind.class {
            ElementClass::Signed | ElementClass::Unsigned => {
                matches!(self.kind.operator, Add | BitAnd | BitOr | BitXor | Min | Max)
            }
            ElementClass::Float if program.options.deterministic => false,
            // A team's serial code has one thread, which would take long to fold all the records.
            ElementClass::Float if self.scope == ReductionScope::League => {
                matches!(self.kind.operator, Add | Min | Max)
            }
            ElementClass::Float => self.kind.operator == Add,
            ElementClass::Other => false,
        };
        has_instruction && matches!(self.size, 4 | 8)
    }

    pub fn strategy(&self, program: &Program) -> Strategy {
        match self.scope {
            ReductionScope::Thread | ReductionScope::Task => Strategy::Direct,
            _ if !self.can_be_moved() => Strategy::Turns,
            ReductionScope::Team => Strategy::Shuffles,
            _ if self.has_atomic(program) => Strategy::Atomic,
            _ if self.record_bytes().is_some() => Strategy::Records,
            _ => Strategy::HeapRecords,
        }
    }

    fn record_bytes(&self) -> Option<u64> {
        self.count.as_u64()?.checked_mul(self.size).filter(|&bytes| bytes <= MOST_RECORD_BYTES)
    }

    fn batch(&self) -> u64 {
        let most = (BATCH_BYTES / self.size.max(1)).clamp(1, MOST_ELEMENTS_IN_BATCH);
        self.count.as_u64().map_or(most, |count| count.clamp(1, most))
    }

    /// The shared memory through which warps exchange elements, if they do.
    fn slot_bytes(&self, program: &Program) -> Option<u64> {
        let warps = program.target.most_threads_in_team() / program.target.warp_width();
        let has_slots = !matches!(self.strategy(program), Strategy::Direct | Strategy::Turns);
        has_slots.then(|| (u64::from(warps) * self.batch() * self.size).next_power_of_two())
    }

    fn has_own_slots(&self, program: &Program) -> bool {
        self.is_across_teams()
            && self.slot_bytes(program).is_some_and(|it| it <= MOST_OWN_SLOT_BYTES)
    }

    /// Whether thread 0 alone touches the original, after a barrier that all the region's threads pass.
    pub fn is_delivered_by_main_thread(&self, program: &Program) -> bool {
        self.count.as_u64() == Some(1)
            && matches!(self.strategy(program), Strategy::Shuffles | Strategy::Atomic)
    }
}

/// Whether a region's parameter is only the original of reductions that thread 0 delivers.
pub fn is_only_touched_by_main_thread(program: &Program, parameter: Value) -> bool {
    let is_safe = |it: &Variable| {
        it.copy != parameter
            && (it.original != parameter || it.is_delivered_by_main_thread(program))
    };
    parameter
        .users()
        .into_iter()
        .all(|user| variables_of(user).is_some_and(|it| it.iter().all(is_safe)))
}

/// The shared memory that the reductions among these instructions will take.
pub fn shared_bytes(program: &Program, instructions: &[Value]) -> u64 {
    let (mut own, mut common) = (0, HashSet::new());
    for variable in instructions.iter().filter_map(|&it| variables_of(it)).flatten() {
        match variable.slot_bytes(program) {
            Some(bytes) if variable.has_own_slots(program) => own += bytes,
            bytes => common.extend(bytes),
        }
    }
    own + common.into_iter().sum::<u64>()
}

pub fn lower(program: &Program, plans: &mut [Plan]) -> Result<(), Error> {
    let context = program.context();
    let mut common_slots = HashMap::new();
    let add_slots = |bytes| program.add_shared("reduction", context.i8().array(bytes), 16);
    let mut lowered = HashSet::new();
    for plan in plans {
        let mut sites = 0;
        for marker in reachable_instructions(plan.kernel(program)) {
            if marker_of(marker) != Some(Marker::Reduce) {
                continue;
            }
            let variables = variables_of(marker)
                .ok_or_else(|| Error::Internal(format!("cannot read `{marker}`")))?;
            let is_new = lowered.insert(marker);
            for variable in variables {
                let strategy = variable.strategy(program);
                let name = source_name(variable.copy.underlying_object());
                check_is_possible(program, marker, variable, &name, sites)?;
                plan.reductions.push(ReductionNote { name, place: place_of(marker), strategy });
                if !is_new {
                    continue;
                }
                let has_own_slots = variable.has_own_slots(program);
                let slots = match variable.slot_bytes(program) {
                    None => context.null(),
                    Some(bytes) if has_own_slots => add_slots(bytes),
                    Some(bytes) => *common_slots.entry(bytes).or_insert_with(|| add_slots(bytes)),
                };
                let arguments = [
                    context.const_i32(variable.scope as u32),
                    context.const_i32(strategy as u32),
                    variable.combine,
                    context.const_i32(variable.kind.operator as u32),
                    context.const_i32(variable.kind.class as u32),
                    variable.original,
                    variable.copy,
                    context.const_i64(variable.size),
                    variable.count,
                    context.const_i32(variable.alignment(program)),
                    context.const_bool(variable.takes_any_values()),
                    slots,
                    context.const_i32(variable.batch() as u32),
                    context.const_bool(!has_own_slots),
                    context.const_i32(sites as u32),
                    context.const_i64(plan.facts.scratch_per_team),
                ];
                super::serial_regions::inline_always(variable.combine);
                program.call(&program.before(marker), "__gpu_reduce", &arguments);
                if matches!(strategy, Strategy::Records | Strategy::HeapRecords) {
                    sites += 1;
                    plan.facts.scratch_per_team +=
                        variable.record_bytes().unwrap_or(8).max(1).next_multiple_of(16);
                }
                if variable.is_across_teams() && strategy != Strategy::Atomic {
                    plan.facts.waves = 1;
                }
            }
        }
    }
    // Any marker that was not lowered is in a function that no kernel uses.
    program.markers(Marker::Reduce).into_iter().for_each(Value::erase);
    Ok(())
}

fn check_is_possible(
    program: &Program,
    marker: Value,
    variable: Variable,
    name: &str,
    sites: u64,
) -> Result<(), Problem> {
    let most_sites = ZEROED_SCRATCH_BYTES / 4;
    match variable.strategy(program) {
        Strategy::Turns if variable.is_across_teams() && program.options.deterministic => {
            let message = format!(
                "the reduction of `{name}` across teams cannot be deterministic: its elements are over \
             {MOST_SHUFFLED_BYTES} bytes, or its combiner follows pointers"
            );
            Err(Problem::unsupported(message, place_of(marker)))
        }
        Strategy::Turns if variable.is_across_teams() && variable.original_is_read() => {
            let message =
                "`omp_orig` is not supported across teams where the combiner has side effects";
            Err(Problem::unsupported(message, place_of(marker)))
        }
        Strategy::Records | Strategy::HeapRecords if sites == most_sites => {
            let message = format!(
                "a target region can reduce at most {most_sites} variables that have no atomic instruction"
            );
            Err(Problem::over_limit(message, place_of(marker)))
        }
        _ => Ok(()),
    }
}
