//! Gives a small block of the heap that never leaves its function a local instead.
//!
//! Flang puts every temporary array on the heap, even three numbers. On a GPU all threads contend for that.

use std::collections::HashSet;

use warpline_llvm::{Opcode, Value};

use crate::gpu::analysis::memory::argument_positions;
use crate::gpu::program::{Program, external_callee, is_intrinsic_call};

const MOST_BYTES: u64 = 1024;
const HEAP_ALIGNMENT: u32 = 16;

/// No `phi` and no memory holds such a block's address, so each use means the latest one, even in a loop.
/// Returns whether it changed anything.
pub fn make_locals(program: &Program) -> bool {
    let mut has_changed = false;
    for call in program.module.calls_of("__gpu_malloc") {
        let Some(bytes @ 1..=MOST_BYTES) = call.operand(0).as_u64() else { continue };
        let is_free = |it: &Value| external_callee(*it).is_some_and(|name| name == "__gpu_free");
        let (frees, others): (Vec<_>, Vec<_>) = call.users().into_iter().partition(is_free);
        let followed = &mut HashSet::new();
        if !frees.is_empty() && others.into_iter().all(|user| only_accesses(user, call, followed)) {
            let local =
                program.before(call).local(program.context().i8().array(bytes), "temporary");
            local.set_alignment(HEAP_ALIGNMENT);
            frees.into_iter().for_each(Value::erase);
            call.replace_and_erase(local);
            has_changed = true;
        }
    }
    has_changed
}

fn only_accesses<'ctx>(
    user: Value<'ctx>,
    pointer: Value<'ctx>,
    followed: &mut HashSet<Value<'ctx>>,
) -> bool {
    let mut follow = |derived: Value<'ctx>| {
        !followed.insert(derived)
            || derived.users().into_iter().all(|user| only_accesses(user, derived, followed))
    };
    match (user.opcode(), user.called_function()) {
        (Some(Opcode::Load | Opcode::ICmp), _) => true,
        (Some(Opcode::Store), _) => user.operand(0) != pointer,
        (Some(Opcode::GetElementPtr), _) => follow(user),
        (_, Some(callee)) if !callee.is_declaration() => {
            let parameters = callee.parameters();
            let mut positions = argument_positions(user, pointer).into_iter();
            positions.all(|position| parameters.get(position).is_some_and(|&it| follow(it)))
        }
        _ => is_intrinsic_call(user, "llvm.mem"),
    }
}
