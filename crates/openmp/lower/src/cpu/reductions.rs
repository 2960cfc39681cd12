//! Reductions in CPU lowering. A gang folds its lanes' copies, and combines the result with the
//! original, under a lock if another core may do the same.

use std::mem::offset_of;

use warpline_abi::cpu::TeamFacts;
use warpline_abi::markers::{ElementClass, Marker, ReductionKind, ReductionScope};
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, IntPredicate, Module, Opcode, Type, Value};

use super::Workshop;
use super::anonymity::Level;
use super::constructs::{Thread, inline, markers, team_fact};
use super::lanes::operations::{self, REDUCE_BEGIN, REDUCE_END};
use crate::Error;
use crate::gpu::analysis::memory::constant_offset;
use crate::host::REDUCTION_OPERANDS;
use crate::regions::one_copy::{Access, access_through};

/// A longer array is combined by each lane in turn.
const MOST_FOLDED_ELEMENTS: u64 = 32;
/// A larger copy would not be in registers anyway.
const MOST_MOVED_BYTES: u64 = 256;

/// The operands of one variable.
struct Variable<'ctx> {
    combine: Value<'ctx>,
    kind: Option<ReductionKind>,
    original: Value<'ctx>,
    copy: Value<'ctx>,
    size: Value<'ctx>,
    count: Value<'ctx>,
}

impl<'ctx> Variable<'ctx> {
    /// The type and number of its elements, and the operation, if vector instructions can fold them.
    fn folding(&self, builder: &Builder<'_, 'ctx>) -> Option<(Type<'ctx>, u64, &'static str)> {
        let (context, kind) = (builder.context(), self.kind?);
        let ty = match (kind.class, self.size.as_u64()?) {
            (ElementClass::Float, 4) => context.f32(),
            (ElementClass::Float, 8) => context.f64(),
            (ElementClass::Signed | ElementClass::Unsigned, size @ (1 | 2 | 4 | 8)) => {
                context.int(8 * size as u32)
            }
            _ => return None,
        };
        let count = self.count.as_u64().filter(|&count| count <= MOST_FOLDED_ELEMENTS)?;
        Some((
            ty,
            count,
            operations::fold_name(kind.operator, ty, kind.class == ElementClass::Signed)?,
        ))
    }

    fn call(&self, builder: &Builder<'_, 'ctx>, routine: &str, copy: Value<'ctx>) {
        let operands = [self.combine, self.original, copy, self.size, self.count];
        builder.call_named(routine, builder.context().void(), &operands);
    }

    /// The copy's bytes at a new address, if its own is never kept. It can then stay in registers.
    fn moved(&self, builder: &Builder<'_, 'ctx>) -> Value<'ctx> {
        let (context, local) = (builder.context(), self.copy.underlying_object());
        let bytes = self
            .size
            .as_u64()
            .zip(self.count.as_u64())
            .and_then(|(size, count)| size.checked_mul(count));
        match bytes {
            Some(bytes @ 1..=MOST_MOVED_BYTES)
                if local.is(Opcode::Alloca)
                    && local == self.copy
                    && access_through(&[local]) != Access::Any =>
            {
                let moved = builder.local(context.i8().array(bytes), "moved");
                moved.set_alignment(local.alignment());
                builder.copy_memory(moved, local, context.const_i64(bytes), local.alignment());
                moved
            }
            _ => self.copy,
        }
    }
}

/// Programs forget to repeat a `reduction` on `teams`, which does no harm where teams take turns. This
/// widens the scope of those in a parallel region whose original may be all the teams'. `own` are the
/// region's parameters that lead to the team's locals.
pub fn guard_against_teams<'ctx>(module: &Module<'ctx>, region: Value<'ctx>, own: &[Value<'ctx>]) {
    let runs_once = region.instructions().into_iter().any(|it| Level::Teams.divides(it));
    let is_common = |variable: &[Value<'ctx>]| {
        // A region for each row mostly has an element for each, and should not wait for a lock.
        let (object, base) =
            (variable[2].underlying_object(), constant_offset(module, variable[2]).0);
        !object.is(Opcode::Alloca)
            && !own.contains(&object)
            && (runs_once || !base.is_instruction())
    };
    for marker in markers(region, Marker::Reduce) {
        if marker.operand(0).as_u64() == Some(ReductionScope::Team as u64)
            && marker.arguments()[1..].chunks(REDUCTION_OPERANDS).any(is_common)
        {
            marker.set_operand(0, module.context().const_i32(ReductionScope::LeagueThreads as u32));
        }
    }
}

pub fn lower<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    marker: Value<'ctx>,
    thread: Thread<'ctx>,
) -> Result<(), Error> {
    let (context, builder, operands) =
        (workshop.module.context(), Builder::before(workshop.module, marker), marker.arguments());
    let scope = operands[0].as_u64().and_then(ReductionScope::from_number);
    let variable = |operands: &[Value<'ctx>]| Variable {
        combine: operands[0],
        kind: operands[1].as_u64().and_then(ReductionKind::from_number),
        original: operands[2],
        copy: operands[3],
        size: operands[4],
        count: operands[5],
    };
    // Each lane has its own original, unless those who reduce are the lanes.
    let lanes_share = thread.lanes.is_some_and(|lanes| match scope {
        Some(ReductionScope::League | ReductionScope::LeagueThreads) => true,
        Some(ReductionScope::Team) => lanes.level == Level::Threads,
        _ => false,
    });
    let several = |count| builder.compare(IntPredicate::Ugt, count, context.const_i32(1));
    let is_contended = match scope {
        Some(ReductionScope::Thread) => context.const_bool(false),
        Some(ReductionScope::Team) => several(thread.share.cores),
        Some(ReductionScope::League | ReductionScope::LeagueThreads) => builder.or(
            several(thread.share.cores),
            several(team_fact(&builder, thread.share.team, offset_of!(TeamFacts, count))),
        ),
        _ => context.const_bool(true),
    };
    let locking = |routine| {
        builder.if_then(is_contended, || {
            // A gang takes the lock once, so its lanes must not get copies of the call.
            builder.call_named(routine, context.void(), &[]).add_attribute(Function, "convergent")
        })
    };
    let mut combinations = Vec::new();
    locking(REDUCE_BEGIN);
    for variable in operands[1..].chunks(REDUCTION_OPERANDS).map(variable) {
        match variable.folding(&builder) {
            Some((ty, count, name)) => {
                for index in 0..count {
                    let element =
                        |pointer| builder.element_address(ty, pointer, &[context.const_i64(index)]);
                    let (own, folded) =
                        (builder.load(ty, element(variable.copy)), builder.local(ty, "folded"));
                    builder.store(
                        if lanes_share { operations::fold(&builder, name, own) } else { own },
                        folded,
                    );
                    combinations.push(
                        builder.call(variable.combine, &[element(variable.original), folded]),
                    );
                }
            }
            None if lanes_share => {
                variable.call(&builder, "__warpline_cpu_reduce_in_turn", variable.moved(&builder))
            }
            None => variable.call(&builder, "__warpline_host_reduce", variable.moved(&builder)),
        }
    }
    locking(REDUCE_END);
    marker.erase();
    combinations.into_iter().try_for_each(inline)
}
