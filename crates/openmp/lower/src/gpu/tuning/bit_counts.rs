//! Turns a loop that counts set bits by `x &= x - 1` into one instruction.
//!
//! LLVM knows that idiom, but not that a GPU has the instruction.

use warpline_llvm::{IntPredicate, Opcode, Value};

use crate::gpu::analysis::natural_loops::{Loop, loops_of};
use crate::gpu::program::Program;

/// Gives each such loop a plain counter, from which LLVM can work out its results. Returns whether there was any.
pub fn count_iterations(program: &Program) -> bool {
    let loops = program.module.definitions().into_iter().flat_map(loops_of);
    loops.filter_map(|body| rewrite(program, &body)).count() > 0
}

fn rewrite<'ctx>(program: &Program<'_, 'ctx>, body: &Loop<'ctx>) -> Option<()> {
    use Opcode::{Add, And, Br, ICmp, Phi};
    let only_counts = |it: &Value| matches!(it.opcode(), Some(Phi | Add | And | ICmp | Br));
    (body.blocks.len() == 1 && body.instructions().iter().all(only_counts)).then_some(())?;
    let back = body.header.terminator().filter(|it| it.operand_count() == 3)?;
    let test = Some(back.operand(0)).filter(|it| it.is_instruction() && it.is(ICmp))?;
    let predicate = match body.header.successors()[0] == body.header {
        true => IntPredicate::Ne,
        false => IntPredicate::Eq,
    };
    (test.int_predicate()? == predicate && test.operand(1).as_u64()? == 0).then_some(())?;
    let first = body.first_value(word_losing_a_bit(body, test.operand(0))?)?;
    let entry = body.header.predecessors().into_iter().find(|&it| it != body.header)?;

    let (ty, before) = (first.ty(), program.before(entry.terminator()?));
    let bits = before.intrinsic("llvm.ctpop", &[ty], &[first]);
    let count = before.intrinsic("llvm.umax", &[ty], &[bits, ty.const_int(1)]);
    let left = program.before(body.header.first_instruction()?).phi(ty, &[(count, entry)]);
    let builder = program.before(back);
    let next = builder.binary(Opcode::Sub, left, ty.const_int(1));
    left.add_incoming(next, body.header);
    back.set_operand(0, builder.compare(predicate, next, ty.zero()));
    Some(())
}

/// The loop's variable `x`, if `value` is `x & (x - 1)` and is its next value.
fn word_losing_a_bit<'ctx>(body: &Loop<'ctx>, value: Value<'ctx>) -> Option<Value<'ctx>> {
    (body.contains(value) && value.is(Opcode::And)).then_some(())?;
    let pairs = [[0, 1], [1, 0]].map(|it| it.map(|index| value.operand(index)));
    let is_idiom = |&[word, less]: &[Value<'ctx>; 2]| {
        body.contains(word)
            && word.is(Opcode::Phi)
            && body.next_value(word) == Some(value)
            && body.contains(less)
            && less.is(Opcode::Add)
            && less.operand(0) == word
            && less.operand(1).as_i64() == Some(-1)
    };
    pairs.into_iter().find(is_idiom).map(|[word, _]| word)
}
