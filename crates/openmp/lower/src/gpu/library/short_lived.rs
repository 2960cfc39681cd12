//! Gives a small block of the heap that never leaves its function a local instead.
//!
//! Flang puts every temporary array on the heap, even three numbers. On a GPU all threads contend for that.
//! A temporary whose size is not constant goes to an *arena* among the locals, or to the heap if that is full.

use std::collections::{HashMap, HashSet};

use warpline_abi::markers::PLACE_ATTRIBUTE;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::IntPredicate::{Eq, Ule};
use warpline_llvm::{Opcode, Value};

use crate::fortran::is_in_fortran;
use crate::gpu::analysis::memory::argument_positions;
use crate::gpu::program::{Program, external_callee, is_intrinsic_call};

const MOST_BYTES: u64 = 1024;
const HEAP_ALIGNMENT: u32 = 16;
/// The driver reserves it for every thread that the GPU can hold.
const ARENA_BYTES: u64 = 2048;

/// A function's room for temporaries, with locals for the bytes in use and the number of blocks.
struct Arena<'ctx> {
    start: Value<'ctx>,
    used: Value<'ctx>,
    blocks: Value<'ctx>,
}

impl<'ctx> Arena<'ctx> {
    fn new(program: &Program<'_, 'ctx>, function: Value<'ctx>) -> Self {
        let (context, builder) = (program.context(), program.after_locals(function));
        let start = builder.local(context.i8().array(ARENA_BYTES), "temporary");
        start.set_alignment(HEAP_ALIGNMENT);
        let [used, blocks] = ["used", "blocks"].map(|name| builder.local(context.i32(), name));
        for count in [used, blocks] {
            builder.store(context.const_i32(0), count);
        }
        Arena { start, used, blocks }
    }

    /// A block's room is used again if it is the last in the arena when it is freed, or else once all are.
    fn serve(&self, program: &Program<'_, 'ctx>, call: Value<'ctx>, frees: Vec<Value<'ctx>>) {
        let (context, builder) = (program.context(), program.before(call));
        let (int, wanted, users) = (context.i32(), call.operand(0), call.users());
        let first = builder.load(int, self.used);
        let room = builder.sub(int.const_int(ARENA_BYTES), first);
        let fits = builder.compare(Ule, wanted, builder.resize(room, wanted.ty(), false));
        let padded =
            builder.add(builder.resize(wanted, int, false), context.const_i32(HEAP_ALIGNMENT - 1));
        let end = builder.add(first, builder.and(padded, context.const_i32(!(HEAP_ALIGNMENT - 1))));
        let take = || {
            builder.store(end, self.used);
            builder
                .store(builder.add(builder.load(int, self.blocks), int.const_int(1)), self.blocks);
            context.null()
        };
        let on_heap = builder.if_else(fits, take, || builder.call(call.callee(), &[wanted]));
        let block = builder.select(fits, builder.offset(self.start, first), on_heap);
        for user in users.into_iter().filter(|it| !frees.contains(it)) {
            user.replace_operand(call, block);
        }
        for free in frees {
            let builder = program.before(free);
            builder.if_then(fits, || {
                let blocks = builder.sub(builder.load(int, self.blocks), int.const_int(1));
                let used = builder.load(int, self.used);
                let used = builder.select(builder.compare(Eq, used, end), first, used);
                builder.store(builder.select(builder.is_zero(blocks), int.zero(), used), self.used);
                builder.store(blocks, self.blocks);
            });
            builder.if_then(builder.not(fits), || _ = builder.call(free.callee(), &[on_heap]));
            free.erase();
        }
        call.erase();
    }
}

/// No `phi` and no memory holds such a block's address, so each use means the latest one, even in a loop.
/// Returns whether it changed anything.
pub fn make_locals(program: &Program) -> bool {
    let place = |it: Value| it.string_attribute(Function, PLACE_ATTRIBUTE);
    let has_fortran = program.kernels().into_iter().filter_map(place).any(|it| is_in_fortran(&it));
    let (mut has_changed, mut arenas) = (false, HashMap::new());
    for call in program.module.calls_of("__gpu_malloc") {
        let is_free = |it: &Value| external_callee(*it).is_some_and(|name| name == "__gpu_free");
        let (frees, others): (Vec<_>, Vec<_>) = call.users().into_iter().partition(is_free);
        let followed = &mut HashSet::new();
        if frees.is_empty() || !others.into_iter().all(|user| only_accesses(user, call, followed)) {
            continue;
        }
        match call.operand(0).as_u64() {
            Some(bytes @ 1..=MOST_BYTES) => {
                let local =
                    program.before(call).local(program.context().i8().array(bytes), "temporary");
                local.set_alignment(HEAP_ALIGNMENT);
                frees.into_iter().for_each(Value::erase);
                call.replace_and_erase(local);
            }
            None | Some(1..=ARENA_BYTES) if has_fortran => {
                let new = || Arena::new(program, call.function());
                arenas.entry(call.function()).or_insert_with(new).serve(program, call, frees);
            }
            _ => continue,
        }
        has_changed = true;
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
