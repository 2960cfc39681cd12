//! Gives each thread its own copy of a scalar that a kernel's one loop writes and no clause names.
//!
//! To OpenMP the threads share such a scalar. Other compilers' kernels keep it in a register, OpenACC makes it
//! private, and much Fortran relies on that. A program without data races cannot tell the difference if nothing
//! in the loop orders one thread after another, and nothing reads the scalar afterwards. A checked build keeps
//! the one copy, so that the race is reported.

use std::collections::HashSet;

use warpline_abi::markers::{FLAGS_ATTRIBUTE, Marker, PLACE_ATTRIBUTE};
use warpline_abi::offload::{Passing, flags};
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::{Builder, Module, Opcode, Value};

use crate::regions::one_copy::{Access, access_through, can_be_apart, meeting_in};

/// These do not make one thread of the loop wait for another.
const HARMLESS: [Marker; 5] =
    [Marker::Lanes, Marker::Loop, Marker::Reduce, Marker::Place, Marker::IsDevice];

pub fn privatise(module: &Module) {
    let is_in_fortran = |function: &Value| {
        let place = function.string_attribute(Function, PLACE_ATTRIBUTE);
        place.is_some_and(|it| super::is_in_fortran(&it))
    };
    for kernel in module.definitions().into_iter().filter(is_in_fortran) {
        for index in 0..kernel.parameters().len() {
            implicit_copy(kernel, index).and_then(|store| privatise_copy(module, store));
        }
    }
}

/// The store of a scalar argument that no clause names, into the kernel's local for it.
fn implicit_copy(kernel: Value, index: usize) -> Option<Value> {
    let given: u32 = kernel.string_attribute(Parameter(index), FLAGS_ATTRIBUTE)?.parse().ok()?;
    (Passing::from_flags(given)? == Passing::Value && given & flags::IMPLICIT != 0).then_some(())?;
    let user = *kernel.parameter(index).users().first()?;
    let store = if user.is(Opcode::Trunc) { *user.users().first()? } else { user };
    (store.is(Opcode::Store) && store.operand(1).is(Opcode::Alloca)).then_some(store)
}

fn privatise_copy<'ctx>(module: &Module<'ctx>, store: Value<'ctx>) -> Option<()> {
    let shared = store.operand(1);
    let mut users = shared.users();
    users.retain(|&user| user != store);
    let (mut call, mut inside) = passed_once(&users, shared)?;
    if marker_of(call)? == Marker::Teams {
        (call, inside) = passed_once(&inside.users(), inside)?;
    }
    let (the_loop, in_loop) = passed_once(&inside.users(), inside)?;
    let is_safe = marker_of(call)? == Marker::Parallel
        && marker_of(the_loop)? == Marker::Loop
        && access_through(&[in_loop]) != Access::Read
        && has_only_harmless_markers(in_loop.function())
        && can_be_apart(&[in_loop], || meeting_in(in_loop.function()));
    is_safe.then_some(())?;
    let (builder, ty) = (Builder::before(module, the_loop), store.operand(0).ty());
    let own = builder.local(shared.allocated_type(), &shared.name());
    own.set_alignment(shared.alignment());
    the_loop.replace_operand(inside, own);
    builder.store(builder.load(ty, inside), own);
    Some(())
}

fn marker_of(call: Value) -> Option<Marker> {
    Marker::from_name(&call.called_function()?.name())
}

/// If the one user of `address` is a marker that runs once, gives that and its region's parameter for the address.
fn passed_once<'ctx>(
    users: &[Value<'ctx>],
    address: Value<'ctx>,
) -> Option<(Value<'ctx>, Value<'ctx>)> {
    let &[call] = users else { return None };
    marker_of(call)?;
    let region = *call.arguments().first()?;
    (region.is_function() && region.users().len() == 1 && !is_repeated(call)).then_some(())?;
    let pairs = call.arguments().into_iter().rev().zip(region.parameters().into_iter().rev());
    let received: Vec<_> = pairs.filter(|it| it.0 == address).collect();
    let [(_, parameter)] = received[..] else { return None };
    Some((call, parameter))
}

fn is_repeated(instruction: Value) -> bool {
    let (mut pending, mut seen) = (instruction.block().successors(), HashSet::new());
    while let Some(block) = pending.pop() {
        pending.extend(block.successors().into_iter().filter(|&next| seen.insert(next)));
    }
    seen.contains(&instruction.block())
}

fn has_only_harmless_markers(body: Value) -> bool {
    let (mut pending, mut seen) = (vec![body], HashSet::from([body]));
    while let Some(function) = pending.pop() {
        if Marker::from_name(&function.name()).is_some_and(|it| !HARMLESS.contains(&it)) {
            return false;
        }
        let operands = function.instructions().into_iter().flat_map(Value::operands);
        pending.extend(operands.filter(|&it| it.is_function() && seen.insert(it)));
    }
    true
}
