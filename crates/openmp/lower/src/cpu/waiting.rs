//! Finds code in which a thread may wait for another outside a barrier. Threads that take turns on one
//! core, or run in step, would then wait for ever.

use std::collections::HashSet;

use warpline_abi::markers::Marker;
use warpline_llvm::{Opcode, Ordering, Value};

use super::reaches;
use crate::gpu::analysis::natural_loops::{Dominance, Loop, is_reducible};
use crate::gpu::program::marker_of;

/// Whether an instruction's result can tell what another thread has done meanwhile.
fn hears(instruction: Value) -> bool {
    let is_special = instruction.is_volatile() || instruction.ordering() != Ordering::NotAtomic;
    is_special && instruction.is_used()
}

/// Whether plain loads after an instruction can tell that.
fn acquires(instruction: Value) -> bool {
    use Ordering::{Acquire, AcquireRelease, Sequential};
    matches!(instruction.ordering(), Acquire | AcquireRelease | Sequential)
        || marker_of(instruction) == Some(Marker::CriticalBegin)
}

fn listens(instruction: Value) -> bool {
    hears(instruction) || acquires(instruction)
}

/// Whether a call or marker leads to code that listens.
fn leads_to_listening(instruction: Value) -> bool {
    let is_such = |it: Value| it.is_function() && !it.is_declaration() && reaches(it, listens);
    instruction.is_call() && instruction.operands().into_iter().any(is_such)
}

/// An instruction at which a function may be waiting. `loops` are its loops.
pub fn find<'ctx>(function: Value<'ctx>, loops: &[Loop<'ctx>]) -> Option<Value<'ctx>> {
    let listener =
        function.instructions().into_iter().find(|&it| listens(it) || leads_to_listening(it))?;
    if !is_reducible(function) || reaches(function, |it| it.called_function() == Some(function)) {
        return Some(listener);
    }
    let dominance = Dominance::new(function);
    loops.iter().find_map(|each| {
        let instructions = each.instructions();
        let listener =
            instructions.iter().copied().find(|&it| listens(it) || leads_to_listening(it))?;
        let always_runs = |it: Value<'ctx>| {
            each.latches.iter().all(|&latch| dominance.dominates(it.block(), latch))
        };
        let lets_others_run =
            |it: Value<'ctx>| marker_of(it) == Some(Marker::Barrier) || is_retried(each, it);
        let ends = instructions.iter().any(|&it| lets_others_run(it) && always_runs(it));
        (!ends && end_depends_on_others(each, &instructions)).then_some(listener)
    })
}

/// Whether this is a compare-and-swap that the loop repeats, with the value that it found, only until it
/// succeeds. That takes at most two tries while no other thread runs.
fn is_retried<'ctx>(each: &Loop<'ctx>, exchange: Value<'ctx>) -> bool {
    let is_field = |value: Value<'ctx>, index| {
        value.is(Opcode::ExtractValue)
            && value.operand(0) == exchange
            && value.field_path() == [index]
    };
    let bits =
        |value: Value<'ctx>| if value.is(Opcode::BitCast) { value.operand(0) } else { value };
    let leaves_on_success = || {
        let branch =
            exchange.block().terminator().filter(|it| it.is(Opcode::Br) && it.operand_count() == 3);
        branch.is_some_and(|it| {
            is_field(it.operand(0), 1) && !each.blocks.contains(&it.block().successors()[0])
        })
    };
    exchange.is(Opcode::AtomicCmpXchg)
        && !each.contains(exchange.operand(0))
        && leaves_on_success()
        && {
            let expected = bits(exchange.operand(1));
            expected.is(Opcode::Phi)
                && expected.block() == each.header
                && each.next_value(expected).is_some_and(|next| is_field(bits(next), 0))
        }
}

fn end_depends_on_others<'ctx>(each: &Loop<'ctx>, instructions: &[Value<'ctx>]) -> bool {
    let sees_all = instructions.iter().any(|&it| acquires(it) || leads_to_listening(it));
    let branches = || each.blocks.iter().filter_map(|it| it.terminator());
    let leaves = |branch: &Value<'ctx>| {
        branch.block().successors().iter().any(|it| !each.blocks.contains(it))
    };
    let (mut pending, mut seen): (Vec<_>, _) =
        (branches().filter(leaves).collect(), HashSet::new());
    // The other branches decide whether an exit is reached, unless that ends every iteration.
    if pending.iter().any(|it| it.block() != each.header && each.latches != [it.block()]) {
        pending.extend(branches());
    }
    while let Some(value) = pending.pop() {
        if !each.contains(value) || !seen.insert(value) {
            continue;
        }
        let is_read = value.is(Opcode::Load)
            || value.is_call() && !super::lanes::operations::is_pure_call(value);
        let is_rewritten = || {
            let object = value.accessed_pointer().map(Value::underlying_object);
            let writes = |it: &Value<'ctx>| {
                !it.is(Opcode::Load)
                    && it.accessed_pointer().map(Value::underlying_object) == object
            };
            instructions.iter().any(writes)
        };
        if hears(value) || is_read && (sees_all || is_rewritten()) {
            return true;
        } else if value.is(Opcode::Phi) && value.block() != each.header {
            pending.extend(branches());
        }
        pending.extend(value.operands());
    }
    false
}
