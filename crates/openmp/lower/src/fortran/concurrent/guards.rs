//! Finds the blocks that only one value of a counter can reach, such as those under `if (i == 1)`.

use std::collections::HashMap;

use warpline_llvm::{Block, IntPredicate, Opcode, Value};

/// One bit for each of a loop's counters.
pub type Counters = u32;

/// For each block, the counters that have only one value there. `counters` are the values in the order of their bits.
pub fn fixed_counters<'ctx>(
    body: Value<'ctx>,
    counters: &[Value<'ctx>],
) -> HashMap<Block<'ctx>, Counters> {
    let mut fixed = HashMap::from([(body.entry_block(), 0)]);
    let mut pending = vec![body.entry_block()];
    while let Some(block) = pending.pop() {
        for (index, next) in block.successors().into_iter().enumerate() {
            let on_edge = match block.terminator() {
                Some(end) if end.is(Opcode::Switch) && index > 0 => {
                    told_apart(end.operand(0), counters)
                }
                Some(end) if end.is(Opcode::Br) && end.operand_count() == 3 => {
                    fixed_by(end.operand(0), index == 0, counters)
                }
                _ => 0,
            };
            let common = (fixed[&block] | on_edge) & fixed.get(&next).unwrap_or(&Counters::MAX);
            pending.extend((fixed.insert(next, common) != Some(common)).then_some(next));
        }
    }
    fixed
}

/// The counters that are fixed where a condition has this truth.
fn fixed_by<'ctx>(condition: Value<'ctx>, truth: bool, counters: &[Value<'ctx>]) -> Counters {
    let part = |index, truth| fixed_by(condition.operand(index), truth, counters);
    let is = |index, bit| condition.operand(index).as_u64() == Some(bit);
    let (is_conjunction, other) = match condition.opcode() {
        Some(Opcode::And) => (true, 1),
        Some(Opcode::Or) => (false, 1),
        Some(Opcode::Select) if is(2, 0) => (true, 1),
        Some(Opcode::Select) if is(1, 1) => (false, 2),
        Some(Opcode::Xor) if is(1, 1) => return part(0, !truth),
        Some(Opcode::ICmp) => {
            let equal = if truth { IntPredicate::Eq } else { IntPredicate::Ne };
            let sides = condition
                .operands()
                .into_iter()
                .filter(|_| condition.int_predicate() == Some(equal));
            return sides.fold(0, |all, side| all | told_apart(side, counters));
        }
        _ => return 0,
    };
    let (first, second) = (part(0, truth), part(other, truth));
    if is_conjunction == truth { first | second } else { first & second }
}

/// The counters of which a value is a plain sum.
fn told_apart<'ctx>(value: Value<'ctx>, counters: &[Value<'ctx>]) -> Counters {
    use Opcode::{Add, SExt, Sub, Trunc};
    match counters.iter().position(|&it| it == value) {
        Some(level) => 1 << level,
        None if matches!(value.opcode(), Some(Add | Sub | SExt | Trunc)) => {
            value.operands().into_iter().fold(0, |all, it| all | told_apart(it, counters))
        }
        None => 0,
    }
}
