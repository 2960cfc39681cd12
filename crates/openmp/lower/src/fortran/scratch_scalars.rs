//! Gives each thread its own copy of a scalar that a kernel's loops write and no clause names.
//!
//! To OpenMP the threads share such a scalar. Other compilers' kernels keep it in a register, OpenACC makes it
//! private, and much Fortran relies on that. A program without data races cannot tell the difference if nothing
//! in the loop orders one thread after another, and nothing reads the scalar afterwards. A checked build keeps
//! the one copy, so that the race is reported.

use std::collections::HashSet;

use warpline_abi::markers::{FLAGS_ATTRIBUTE, Marker, PLACE_ATTRIBUTE};
use warpline_abi::offload::{Passing, flags};
use warpline_abi::outline::Outline;
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::{Builder, Module, Opcode, Ordering, Value};

use crate::regions::one_copy::{Access, access_through, can_be_apart, meeting_in};

/// These do not make one thread of the loop wait for another.
const HARMLESS: [Marker; 5] =
    [Marker::Lanes, Marker::Loop, Marker::Reduce, Marker::Place, Marker::IsDevice];

fn is_in_fortran(region: &Value) -> bool {
    let place = region.string_attribute(Function, PLACE_ATTRIBUTE);
    place.is_some_and(|it| super::is_in_fortran(&it))
}

/// Gives each iteration its own, where only loops use a scalar and each iteration starts by assigning it. Whatever they
/// call, no value then passes from one to another. This runs before kernels have their parameters.
pub fn privatise_temporaries(module: &Module) {
    for bind in module.calls_of(Outline::Bind.name()) {
        let [apart, size] = [4, 3].map(|it| bind.operand(it).as_u64().unwrap_or(0));
        let is_implicit =
            matches!(Passing::from_flags(apart as u32), Some(Passing::Value | Passing::Copy))
                && apart as u32 & flags::IMPLICIT != 0;
        let (address, mut bodies) = (bind.operand(2), Vec::new());
        let mut users = address.users();
        users.retain(|&user| user != bind);
        let is_temporary = is_implicit
            && reaches_only_loops(address, &users, &mut bodies).is_some()
            && bodies
                .iter()
                .all(|&it| is_in_fortran(&it.function()) && is_assigned_first(module, it, size));
        for inside in bodies.into_iter().filter(|_| is_temporary) {
            let Some(store) =
                inside.users().into_iter().find(|&it| assigns(module, it, inside, size))
            else {
                continue;
            };
            let builder = Builder::at_start(module, store.function());
            let own = builder
                .local(store.operand(0).ty(), &bind.operand(0).as_c_string().unwrap_or_default());
            inside.replace_all_uses_with(own);
        }
    }
}

/// Gives nothing unless an address only goes to the bodies of loops. `bodies` gets their parameters for it.
fn reaches_only_loops<'ctx>(
    address: Value<'ctx>,
    users: &[Value<'ctx>],
    bodies: &mut Vec<Value<'ctx>>,
) -> Option<()> {
    users.iter().try_for_each(|&call| {
        let inside = received(call, address)?;
        match marker_of(call)? {
            Marker::Loop => {
                bodies.push(inside);
                Some(())
            }
            Marker::Teams | Marker::Parallel | Marker::Lanes => {
                reaches_only_loops(inside, &inside.users(), bodies)
            }
            _ => None,
        }
    })
}

fn assigns<'ctx>(
    module: &Module<'ctx>,
    instruction: Value<'ctx>,
    address: Value<'ctx>,
    size: u64,
) -> bool {
    instruction.is(Opcode::Store)
        && instruction.operand(1) == address
        && instruction.ordering() == Ordering::NotAtomic
        && module.size_of(instruction.operand(0).ty()) == size
}

/// Whether each way through a function assigns what a parameter points to before it does anything else with that.
fn is_assigned_first<'ctx>(module: &Module<'ctx>, parameter: Value<'ctx>, size: u64) -> bool {
    let users: HashSet<_> = parameter.users().into_iter().collect();
    let (mut pending, mut seen) = (vec![parameter.function().entry_block()], HashSet::new());
    while let Some(block) = pending.pop() {
        match block.instructions().into_iter().find(|it| users.contains(it)) {
            Some(first) if !assigns(module, first, parameter, size) => return false,
            Some(_) => {}
            None => {
                pending.extend(block.successors().into_iter().filter(|&next| seen.insert(next)))
            }
        }
    }
    true
}

/// Gives each thread its own copy of any other, if the kernel has one loop.
pub fn privatise(module: &Module) {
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
    received(call, address).filter(|_| !is_repeated(call)).map(|parameter| (call, parameter))
}

/// The parameter through which a marker's region gets an address.
fn received<'ctx>(call: Value<'ctx>, address: Value<'ctx>) -> Option<Value<'ctx>> {
    marker_of(call)?;
    let region = *call.arguments().first()?;
    (region.is_function() && region.users().len() == 1).then_some(())?;
    let pairs = call.arguments().into_iter().rev().zip(region.parameters().into_iter().rev());
    let received: Vec<_> = pairs.filter(|it| it.0 == address).collect();
    let [(_, parameter)] = received[..] else { return None };
    Some(parameter)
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
