//! Finds code in which a thread may wait for another outside a barrier. Threads that take turns on one
//! core, or run in step, would then wait for ever.

use std::collections::{HashMap, HashSet};

use warpline_abi::markers::Marker;
use warpline_llvm::{Opcode, Ordering, Value};

use super::lanes::operations::{is_hint, is_pure_call};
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

pub fn listens(instruction: Value) -> bool {
    hears(instruction) || acquires(instruction)
}

/// Whether a call or marker leads to code that listens.
fn leads_to_listening(instruction: Value) -> bool {
    let is_such = |it: Value| it.is_function() && !it.is_declaration() && reaches(it, listens);
    instruction.is_call() && instruction.operands().into_iter().any(is_such)
}

/// An instruction at which a function may be waiting. `loops` are its loops. `has_cuts` says that its
/// barriers let the core's other threads run.
pub fn find<'ctx>(
    function: Value<'ctx>,
    loops: &[Loop<'ctx>],
    has_cuts: bool,
) -> Option<Value<'ctx>> {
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
        let lets_others_run = |it: Value<'ctx>| {
            has_cuts && marker_of(it) == Some(Marker::Barrier) || is_retried(each, it)
        };
        let ends = instructions.iter().any(|&it| lets_others_run(it) && always_runs(it));
        (!ends && end_depends_on_others(each, &instructions)).then_some(listener)
    })
}

/// Whether this is a compare-and-swap that the loop repeats, with the value that it found, only until it
/// succeeds. That takes at most two tries while no other thread runs.
fn is_retried<'ctx>(each: &Loop<'ctx>, exchange: Value<'ctx>) -> bool {
    let bits =
        |value: Value<'ctx>| if value.is(Opcode::BitCast) { value.operand(0) } else { value };
    // After a failure, that is all that the next try may expect.
    let is_found = |next: Value<'ctx>| {
        let (next, is_old) = (bits(next), |it| is_field(bits(it), exchange, 0));
        is_old(next)
            || next.is(Opcode::Select)
                && is_field(next.operand(0), exchange, 1)
                && is_old(next.operand(2))
    };
    exchange.is(Opcode::AtomicCmpXchg) && !each.contains(exchange.operand(0)) && {
        let expected = bits(exchange.operand(1));
        expected.is(Opcode::Phi)
            && expected.block() == each.header
            && each.next_value(expected).is_some_and(is_found)
            && leaves_on_success(each, exchange)
    }
}

fn is_field<'ctx>(value: Value<'ctx>, exchange: Value<'ctx>, index: u32) -> bool {
    value.is(Opcode::ExtractValue) && value.operand(0) == exchange && value.field_path() == [index]
}

/// Follows the branches after a compare-and-swap that has succeeded.
fn leaves_on_success<'ctx>(each: &Loop<'ctx>, exchange: Value<'ctx>) -> bool {
    let (mut block, mut known) = (exchange.block(), HashMap::new());
    loop {
        let truth = |known: &HashMap<_, _>, value: Value<'ctx>| {
            known.get(&value).copied().or(value.as_u64())
        };
        for instruction in block.instructions() {
            let value = match instruction.opcode() {
                _ if is_field(instruction, exchange, 1) => Some(1),
                Some(Opcode::Xor) => truth(&known, instruction.operand(0))
                    .zip(truth(&known, instruction.operand(1)))
                    .map(|(one, other)| one ^ other),
                _ => None,
            };
            known.extend(value.map(|it| (instruction, it)));
        }
        let next = match (&block.successors()[..], block.terminator()) {
            (&[only], _) => only,
            (&[then, otherwise], Some(branch)) if branch.is(Opcode::Br) => {
                match truth(&known, branch.operand(0)) {
                    Some(condition) => {
                        if condition == 1 {
                            then
                        } else {
                            otherwise
                        }
                    }
                    None => return false,
                }
            }
            _ => return false,
        };
        if !each.blocks.contains(&next) {
            return true;
        } else if next == each.header || known.insert(next.as_value(), 0).is_some() {
            return false;
        }
        for phi in next.phis() {
            let value = phi
                .incoming()
                .into_iter()
                .find(|it| it.1 == block)
                .and_then(|it| truth(&known, it.0));
            known.extend(value.map(|it| (phi, it)));
        }
        block = next;
    }
}

/// Whether a branch compares a value to which each iteration adds something.
fn tests_counter<'ctx>(each: &Loop<'ctx>, branch: Value<'ctx>) -> bool {
    let is_step = |it: Value<'ctx>| it.is(Opcode::Add) || it.is(Opcode::GetElementPtr);
    let is_counter = |phi: Value<'ctx>| {
        phi.is(Opcode::Phi)
            && phi.block() == each.header
            && each
                .next_value(phi)
                .is_some_and(|next| is_step(next) && next.operands().contains(&phi))
    };
    let counts = |side: Value<'ctx>| {
        let is_derived = is_step(side) || side.is(Opcode::SExt) || side.is(Opcode::ZExt);
        is_counter(side) || is_derived && is_counter(side.operand(0))
    };
    branch.operand(0).is(Opcode::ICmp) && branch.operand(0).operands().into_iter().any(counts)
}

/// Whether an instruction may leave in memory what its thread has heard.
fn may_write(instruction: Value) -> bool {
    instruction.is(Opcode::Store)
        || instruction.is_call() && !is_pure_call(instruction) && !is_hint(instruction)
}

fn end_depends_on_others<'ctx>(each: &Loop<'ctx>, instructions: &[Value<'ctx>]) -> bool {
    let sees_all = instructions.iter().any(|&it| acquires(it) || leads_to_listening(it));
    let branches = || each.blocks.iter().filter_map(|it| it.terminator());
    let leaves = |branch: &Value<'ctx>| {
        branch.block().successors().iter().any(|it| !each.blocks.contains(it))
    };
    let (mut pending, mut seen): (Vec<_>, _) =
        (branches().filter(leaves).collect(), HashSet::new());
    let is_counted = pending.iter().any(|&it| tests_counter(each, it));
    // The other branches decide whether an exit is reached, unless that ends every iteration.
    if pending.iter().any(|it| it.block() != each.header && each.latches != [it.block()]) {
        pending.extend(branches());
    }
    while let Some(value) = pending.pop() {
        if !each.contains(value) || !seen.insert(value) {
            continue;
        }
        let is_read = value.is(Opcode::Load) || value.is_call() && !is_pure_call(value);
        let is_rewritten = || {
            let object = value.accessed_pointer().map(Value::underlying_object);
            let writes = |it: &Value<'ctx>| {
                !it.is(Opcode::Load)
                    && it.accessed_pointer().map(Value::underlying_object) == object
                    // Nobody waits for a counter's bound to shrink under another name.
                    || !is_counted && may_write(*it)
            };
            instructions.iter().any(writes)
        };
        if hears(value) || is_read && (sees_all || is_rewritten()) {
            return true;
        } else if value.is(Opcode::Phi)
            && (value.block() != each.header || each.latches.len() > 1 && !is_counted)
        {
            pending.extend(branches());
        }
        pending.extend(value.operands());
    }
    false
}
