//! Gives a small block of the heap that never leaves its function a local instead.
//!
//! Flang puts every temporary array on the heap, even three numbers. On a GPU all threads contend for that.
//! A temporary whose size is not constant goes to an *arena* among the locals, or to the heap if that is full.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use warpline_abi::markers::PLACE_ATTRIBUTE;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::IntPredicate::{Eq, Ult};
use warpline_llvm::{Opcode, Value};

use super::fortran::ARE_APART;
use super::unified_heap::is_release;
use crate::Error;
use crate::fortran::is_in_fortran;
use crate::gpu::analysis::memory::argument_positions;
use crate::gpu::program::{Program, is_intrinsic_call};
use crate::gpu::stand_ins::is_call_of;

const MOST_BYTES: u64 = 1024;
const HEAP_ALIGNMENT: u32 = 16;
/// The driver reserves it for every thread that the GPU can hold.
const ARENA_BYTES: u64 = 2048;

/// A function's room for temporaries. A block's is used again if it is the latest when it is freed, or else once
/// all are.
struct Arena<'ctx> {
    start: Value<'ctx>,
    /// Locals, for the bytes in use, the offset of the latest block and the number of blocks.
    used: Value<'ctx>,
    latest: Value<'ctx>,
    blocks: Value<'ctx>,
}

impl<'ctx> Arena<'ctx> {
    fn new(program: &Program<'_, 'ctx>, function: Value<'ctx>) -> Self {
        let (context, builder) = (program.context(), program.after_locals(function));
        let start = builder.local(context.i8().array(ARENA_BYTES), "temporary");
        start.set_alignment(HEAP_ALIGNMENT);
        let counts = ["used", "latest", "blocks"].map(|name| builder.local(context.i32(), name));
        for count in counts {
            builder.store(context.const_i32(0), count);
        }
        let [used, latest, blocks] = counts;
        Arena { start, used, latest, blocks }
    }

    fn allocate(&self, program: &Program<'_, 'ctx>, call: Value<'ctx>) {
        let (context, builder) = (program.context(), program.before(call));
        let (int, wanted, first) =
            (context.i32(), call.operand(0), builder.load(context.i32(), self.used));
        let room =
            builder.resize(builder.sub(int.const_int(ARENA_BYTES), first), wanted.ty(), false);
        let take = || {
            // Even an empty block has an offset of its own.
            let last = builder
                .or(builder.resize(wanted, int, false), context.const_i32(HEAP_ALIGNMENT - 1));
            builder.store(builder.add(first, builder.add(last, int.const_int(1))), self.used);
            builder.store(first, self.latest);
            builder
                .store(builder.add(builder.load(int, self.blocks), int.const_int(1)), self.blocks);
            builder.offset(self.start, first)
        };
        let on_heap = || builder.call(call.callee(), &[wanted]);
        call.replace_and_erase(builder.if_else(builder.compare(Ult, wanted, room), take, on_heap));
    }

    fn free(&self, program: &Program<'_, 'ctx>, call: Value<'ctx>) {
        let (context, builder) = (program.context(), program.before(call));
        let (int, long) = (context.i32(), context.i64());
        let [block, start] =
            [call.operand(0), self.start].map(|it| builder.cast(Opcode::PtrToInt, it, long));
        let offset = builder.sub(block, start);
        let is_own = builder.compare(Ult, offset, long.const_int(ARENA_BYTES));
        builder.if_then(is_own, || {
            let [used, latest, blocks] =
                [self.used, self.latest, self.blocks].map(|it| builder.load(int, it));
            let is_latest = builder.compare(Eq, builder.resize(offset, int, false), latest);
            let (used, blocks) =
                (builder.select(is_latest, latest, used), builder.sub(blocks, int.const_int(1)));
            builder.store(builder.select(builder.is_zero(blocks), int.zero(), used), self.used);
            builder.store(blocks, self.blocks);
        });
        builder
            .if_then(builder.not(is_own), || _ = builder.call(call.callee(), &[call.operand(0)]));
        call.erase();
    }
}

/// What is done with the address of a block that never leaves its function.
#[derive(Default)]
struct Uses<'ctx> {
    followed: HashSet<Value<'ctx>>,
    frees: IndexSet<Value<'ctx>>,
    /// Whether it is chosen among others, so that a use need not mean the latest block.
    is_chosen: bool,
}

impl<'ctx> Uses<'ctx> {
    fn of(allocation: Value<'ctx>) -> Option<Self> {
        let mut uses = Uses::default();
        let stays = uses.follow(allocation)
            && !uses.frees.is_empty()
            && uses.frees.iter().all(|it| it.function() == allocation.function());
        stays.then_some(uses)
    }

    fn follow(&mut self, pointer: Value<'ctx>) -> bool {
        !self.followed.insert(pointer)
            || pointer.users().into_iter().all(|user| self.allows(user, pointer))
    }

    fn allows(&mut self, user: Value<'ctx>, pointer: Value<'ctx>) -> bool {
        match (user.opcode(), user.called_function()) {
            (Some(Opcode::Load | Opcode::ICmp), _) => true,
            (Some(Opcode::Store), _) => user.operand(0) != pointer,
            (Some(Opcode::GetElementPtr), _) => self.follow(user),
            (Some(Opcode::Phi | Opcode::Select), _) => {
                self.is_chosen = true;
                self.follow(user)
            }
            (Some(Opcode::PtrToInt), _) => only_tests_alignment(user) || is_only_subtracted(user),
            (_, Some(callee)) if !callee.is_declaration() => {
                let parameters = callee.parameters();
                let mut positions = argument_positions(user, pointer).into_iter();
                positions
                    .all(|position| parameters.get(position).is_some_and(|&it| self.follow(it)))
            }
            (_, Some(callee)) if is_release(&callee.name()) => {
                self.frees.insert(user);
                true
            }
            _ => {
                ["llvm.mem", "llvm.lifetime"].iter().any(|it| is_intrinsic_call(user, it))
                    || is_call_of(user, ARE_APART)
            }
        }
    }
}

fn only_tests_alignment(number: Value) -> bool {
    number.users().into_iter().all(|user| match user.opcode() {
        Some(Opcode::Or) => only_tests_alignment(user),
        Some(Opcode::And) => user.operand(1).as_u64().is_some_and(|it| it < HEAP_ALIGNMENT.into()),
        _ => false,
    })
}

/// Whether an address is only used to find its distance from another.
fn is_only_subtracted(number: Value) -> bool {
    let is_distance =
        |it: Value| it.is(Opcode::Sub) && it.operands().iter().all(|it| it.is(Opcode::PtrToInt));
    number.users().into_iter().all(is_distance)
}

/// The calls that free a block, if it never leaves its function.
pub fn frees_of(allocation: Value) -> Option<IndexSet<Value>> {
    Uses::of(allocation).map(|uses| uses.frees)
}

/// Whether no memory can hold an address, or one that is derived from it.
pub fn is_never_stored(pointer: Value) -> bool {
    Uses::default().follow(pointer)
}

pub fn make_locals(program: &Program) -> Result<(), Error> {
    let place = |it: Value| it.string_attribute(Function, PLACE_ATTRIBUTE);
    let has_fortran = program.kernels().into_iter().filter_map(place).any(|it| is_in_fortran(&it));
    if has_fortran && !program.module.calls_of("__gpu_malloc").is_empty() {
        // The descriptor of an argument's copy goes round the loop, which hides its constants from what frees it.
        program.run("function(sccp)")?;
        program.simplify()?;
    }
    let (mut has_changed, mut arenas, mut frees) = (false, HashMap::new(), IndexSet::new());
    for call in program.module.calls_of("__gpu_malloc") {
        let Some(uses) = Uses::of(call) else { continue };
        match call.operand(0).as_u64() {
            // No `phi` and no memory holds its address, so each use means the latest block, even in a loop.
            Some(bytes @ 1..=MOST_BYTES)
                if !uses.is_chosen && uses.frees.iter().all(|it| it.operand(0) == call) =>
            {
                let local =
                    program.before(call).local(program.context().i8().array(bytes), "temporary");
                local.set_alignment(HEAP_ALIGNMENT);
                uses.frees.into_iter().for_each(Value::erase);
                call.replace_and_erase(local);
            }
            None | Some(1..=ARENA_BYTES) if has_fortran => {
                let new = || Arena::new(program, call.function());
                arenas.entry(call.function()).or_insert_with(new).allocate(program, call);
                frees.extend(uses.frees);
            }
            _ => continue,
        }
        has_changed = true;
    }
    frees.into_iter().for_each(|call| arenas[&call.function()].free(program, call));
    if has_changed { program.simplify() } else { Ok(()) }
}
