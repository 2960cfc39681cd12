//! An atomic update of a team's own memory needs no lock while one core runs the team.

use warpline_llvm::{AtomicOperation, Builder, Module, Opcode, Value};

use crate::gpu::analysis::memory::underlying_objects;

const ONE_CORE: &str = "singlethread";

/// Marks the updates through `own`, which are parameters. They stay atomic while they are vectorised.
pub fn mark<'ctx>(function: Value<'ctx>, own: &[Value<'ctx>]) {
    for update in function.instructions().into_iter().filter(|it| it.is(Opcode::AtomicRMW)) {
        if underlying_objects(update.operand(0)).iter().all(|it| own.contains(it)) {
            update.set_sync_scope(ONE_CORE);
        }
    }
}

pub fn is_marked(instruction: Value) -> bool {
    instruction.is(Opcode::AtomicRMW) && instruction.has_sync_scope(ONE_CORE)
}

/// Makes each marked update a load and a store.
pub fn lower<'ctx>(module: &Module<'ctx>, function: Value<'ctx>) {
    use AtomicOperation::*;
    for update in function.instructions().into_iter().filter(|&it| is_marked(it)) {
        let (builder, pointer, value) =
            (Builder::before(module, update), update.operand(0), update.operand(1));
        let old = builder.load(value.ty(), pointer);
        let extreme = |name| builder.intrinsic(name, &[value.ty()], &[old, value]);
        let new = match update.atomic_operation() {
            Some(Exchange) => value,
            Some(Add) => builder.add(old, value),
            Some(Sub) => builder.sub(old, value),
            Some(And) => builder.and(old, value),
            Some(Or) => builder.or(old, value),
            Some(Xor) => builder.xor(old, value),
            Some(FAdd) => builder.binary(Opcode::FAdd, old, value),
            Some(FSub) => builder.binary(Opcode::FSub, old, value),
            Some(Max) => extreme("llvm.smax"),
            Some(Min) => extreme("llvm.smin"),
            Some(UMax) => extreme("llvm.umax"),
            Some(UMin) => extreme("llvm.umin"),
            _ => {
                old.erase();
                continue;
            }
        };
        builder.store(new, pointer);
        update.replace_and_erase(old);
    }
}
