//! Keeps masks in the form that AVX2's comparisons give them.
//!
//! Between blocks, LLVM would pack a vector of `i1` into 16-bit elements and unpack it again.

use std::collections::HashMap;

use warpline_llvm::{Builder, IntPredicate, Module, Opcode, TypeKind, Value};

fn is_mask(value: Value) -> bool {
    let ty = value.ty();
    ty.kind() == TypeKind::Vector && ty.element().is_integer() && ty.element().bits() == 1
}

/// Makes each mask that leaves its block do so as a vector of `i32`. No pass may combine instructions later.
pub fn widen_masks<'ctx>(module: &Module<'ctx>, function: Value<'ctx>) {
    let mut masks = function.instructions();
    masks.retain(|&it| is_mask(it));
    let wide_type = |mask: Value<'ctx>| module.context().i32().vector(mask.ty().length() as u32);
    let is_elsewhere = |mask: Value<'ctx>, user: Value<'ctx>| {
        mask.is(Opcode::Phi) || user.is(Opcode::Phi) || user.block() != mask.block()
    };
    let uses = |mask: Value<'ctx>| -> Vec<_> {
        mask.users().into_iter().filter(|&it| is_elsewhere(mask, it)).collect()
    };
    let crossing: Vec<_> = masks
        .iter()
        .map(|&it| (it, uses(it)))
        .filter(|it| !it.1.is_empty() || it.0.is(Opcode::Phi))
        .collect();
    let widen = |&(mask, _): &(Value<'ctx>, _)| match mask.is(Opcode::Phi) {
        true => (mask, Builder::before(module, mask).phi(wide_type(mask), &[])),
        false => (mask, Builder::after(module, mask).cast(Opcode::SExt, mask, wide_type(mask))),
    };
    let wide: HashMap<_, _> = crossing.iter().map(widen).collect();
    for (mask, users) in &crossing {
        for &user in users.iter().filter(|it| !it.is(Opcode::Phi)) {
            let narrow = Builder::before(module, user).compare(
                IntPredicate::Slt,
                wide[mask],
                wide_type(*mask).zero(),
            );
            user.replace_operand(*mask, narrow);
        }
    }
    let phis = || crossing.iter().map(|it| it.0).filter(|it| it.is(Opcode::Phi));
    for phi in phis() {
        for (value, block) in phi.incoming() {
            let extended = || {
                let end = block.terminator().expect("it has a successor");
                Builder::before(module, end).cast(Opcode::SExt, value, wide_type(phi))
            };
            wide[&phi].add_incoming(wide.get(&value).copied().unwrap_or_else(extended), block);
        }
    }
    phis().collect::<Vec<_>>().into_iter().for_each(Value::erase);
}
