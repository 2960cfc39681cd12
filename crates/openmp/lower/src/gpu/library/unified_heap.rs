//! Under `unified_shared_memory`, makes kernels allocate from the host's heap, so that either side can use and
//! free any block.
//!
//! Each such call is a round trip to the host. So a block that never leaves its function stays on the device's heap.

use std::collections::HashSet;

use warpline_llvm::{Opcode, Value};

use super::short_lived::frees_of;
use crate::gpu::analysis::memory::underlying_objects;
use crate::gpu::execution::routines::describe;
use crate::gpu::program::Program;

/// Starts the names of the routines of `support/gpu/unified_heap.c`.
pub const PREFIX: &str = "__gpu_unified_";

const FUNCTIONS: [&str; 6] =
    ["__gpu_malloc", "__gpu_free", "calloc", "realloc", "aligned_alloc", "posix_memalign"];
/// How the mangled names of `new` and `delete` start, for one object and for an array, and how they may go on.
const NEW: ([&str; 2], &[&str]) = (["_Znw", "_Zna"], &["m", "mSt11align_val_t", "mRKSt9nothrow_t"]);
const DELETE: ([&str; 2], &[&str]) =
    (["_Zdl", "_Zda"], &["Pv", "Pvm", "PvSt11align_val_t", "PvmSt11align_val_t"]);

fn is_operator(name: &str, (starts, ends): ([&str; 2], &[&str])) -> bool {
    starts.iter().filter_map(|it| name.strip_prefix(it)).any(|rest| ends.contains(&rest))
}

/// Whether a function of this name ends the block that is its first argument.
pub fn is_release(name: &str) -> bool {
    name == "__gpu_free" || is_operator(name, DELETE)
}

pub fn redirect_calls(program: &Program) {
    let is_of_heap = |name: &str| {
        FUNCTIONS.contains(&name) || is_operator(name, NEW) || is_operator(name, DELETE)
    };
    let mut functions = program.module.functions();
    functions.retain(|it| it.is_declaration() && is_of_heap(&it.name()));
    let allocators =
        functions.iter().filter(|it| it.name() != "realloc" && it.name() != "posix_memalign");
    let kept: HashSet<_> = allocators.flat_map(|it| it.calls()).flat_map(private_block).collect();
    for function in functions {
        let name = function.name();
        let name = format!("{PREFIX}{}", name.trim_start_matches("__gpu_"));
        for call in function.calls().into_iter().filter(|it| !kept.contains(it)) {
            let routine = program.module.function(&name);
            let routine =
                routine.unwrap_or_else(|| program.module.add_function(&name, call.called_type()));
            describe(routine);
            call.set_callee(routine);
        }
    }
}

/// An allocation with its frees, if only its own function sees the block, and those free no other.
fn private_block(allocation: Value) -> Vec<Value> {
    let frees_only_this = |free: &Value| {
        let mut objects = underlying_objects(free.operand(0)).into_iter();
        objects.all(|it| it == allocation || it.is(Opcode::Alloca))
    };
    let frees = frees_of(allocation).filter(|frees| frees.iter().all(frees_only_this));
    frees.map(|frees| frees.into_iter().chain([allocation]).collect()).unwrap_or_default()
}
