//! Keeps masks in the form that AVX2's comparisons give them.
//!
//! LLVM would pack a vector of `i1` into narrow elements to combine it with another or to carry it to
//! another block, and then unpack it again.

use std::collections::HashMap;

use warpline_llvm::{Block, Builder, IntPredicate, Module, Opcode, TypeKind, Value};

use crate::gpu::analysis::natural_loops::Dominance;

fn is_mask(value: Value) -> bool {
    let ty = value.ty();
    ty.kind() == TypeKind::Vector && ty.element().is_integer() && ty.element().bits() == 1
}

/// The operation on masks that an instruction is, with its operands.
fn logic(instruction: Value) -> Option<(Opcode, Value, Value)> {
    match (instruction.opcode().filter(|_| is_mask(instruction))?, &instruction.operands()[..]) {
        (opcode @ (Opcode::And | Opcode::Or | Opcode::Xor), &[left, right]) => {
            Some((opcode, left, right))
        }
        (Opcode::Select, &[left, right, never]) if is_mask(left) && never.is_zero() => {
            Some((Opcode::And, left, right))
        }
        (Opcode::Select, &[left, always, right])
            if is_mask(left) && always == always.ty().all_ones() =>
        {
            Some((Opcode::Or, left, right))
        }
        _ => None,
    }
}

/// Makes such masks vectors of `i32`. No pass may combine instructions afterwards.
pub fn widen_masks<'ctx>(module: &Module<'ctx>, function: Value<'ctx>) {
    let mut masks: Vec<_> =
        Dominance::new(function).blocks().into_iter().flat_map(Block::instructions).collect();
    masks.retain(|&it| is_mask(it));
    let wide_type = |mask: Value<'ctx>| module.context().i32().vector(mask.ty().length() as u32);
    let is_rewritten = |it: Value<'ctx>| it.is(Opcode::Phi) || logic(it).is_some();
    let mut wide = HashMap::new();
    let widened = |wide: &HashMap<_, _>, builder: &Builder<'_, 'ctx>, mask: Value<'ctx>| {
        wide.get(&mask)
            .copied()
            .unwrap_or_else(|| builder.cast(Opcode::SExt, mask, wide_type(mask)))
    };
    for &mask in &masks {
        let (builder, mut users) = (Builder::before(module, mask), mask.users());
        let result = match logic(mask) {
            Some((opcode, left, right)) => builder.binary(
                opcode,
                widened(&wide, &builder, left),
                widened(&wide, &builder, right),
            ),
            None if mask.is(Opcode::Phi) => builder.phi(wide_type(mask), &[]),
            None => Builder::after(module, mask).cast(Opcode::SExt, mask, wide_type(mask)),
        };
        wide.insert(mask, result);
        users.retain(|&user| {
            !is_rewritten(user) && (is_rewritten(mask) || user.block() != mask.block())
        });
        for user in users {
            let narrow = Builder::before(module, user).compare(
                IntPredicate::Slt,
                result,
                result.ty().zero(),
            );
            user.replace_operand(mask, narrow);
        }
    }
    for &phi in masks.iter().filter(|it| it.is(Opcode::Phi)) {
        for (value, block) in phi.incoming() {
            let builder = Builder::before(module, block.terminator().expect("it has a successor"));
            wide[&phi].add_incoming(widened(&wide, &builder, value), block);
        }
    }
    masks.retain(|&it| is_rewritten(it));
    masks.into_iter().for_each(Value::erase);
}
