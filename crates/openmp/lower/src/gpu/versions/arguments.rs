//! The objects that a kernel's arguments point to: which it only reads, and which fields of those can be
//! parameters instead.

use std::cell::Cell;

use indexmap::IndexSet;
use warpline_abi::formula::Input;
use warpline_abi::image::Extra;
use warpline_abi::offload::Passing;
use warpline_llvm::{Opcode, Ordering, TypeKind, Value};

use super::formulas::field_of;
use super::listening::listens;
use super::precompute::{placeholder, room};
use crate::gpu::analysis::memory::argument_positions;
use crate::gpu::execution::parallel::{FIRST_CAPTURE, Parallel};
use crate::gpu::plan::Plan;
use crate::gpu::program::{Program, is_intrinsic_call};

/// An object with more stays in memory, which leaves parameters for other uses.
const MOST_FIELDS: usize = 64;
/// There each array's descriptor has several.
const MOST_FIELDS_IN_FORTRAN: usize = 128;

pub fn is_plain_load(instruction: Value) -> bool {
    instruction.is(Opcode::Load)
        && instruction.ordering() == Ordering::NotAtomic
        && !instruction.is_volatile()
}

/// Whether nothing is done through a pointer, or one derived from it, but plain loads.
pub fn is_only_loaded(pointer: Value) -> bool {
    is_only_used(pointer, |user, pointer| match user.opcode() {
        Some(Opcode::ICmp) => true,
        Some(Opcode::Call) => {
            is_intrinsic_call(user, "llvm.mem")
                && argument_positions(user, pointer) == [1]
                && user.operand(3).is_zero()
        }
        _ => is_plain_load(user),
    })
}

/// Whether a pointer is only an address to load from and store to, so that its bits do not matter.
/// One with no use may be a `FILE *`, which only the host's code needs.
fn is_only_followed(pointer: Value) -> bool {
    let is_accessed = Cell::new(false);
    let is_plain = is_only_used(pointer, |user, pointer| {
        let is_access = match user.opcode() {
            Some(Opcode::ICmp) => return user.operands().into_iter().any(Value::is_zero),
            Some(Opcode::Load) => true,
            Some(Opcode::Store) => user.operand(0) != pointer,
            Some(Opcode::AtomicRMW | Opcode::AtomicCmpXchg) => {
                !user.operands()[1..].contains(&pointer)
            }
            _ => is_intrinsic_call(user, "llvm.mem"),
        };
        is_accessed.set(is_accessed.get() || is_access);
        is_access
    });
    is_plain && is_accessed.get()
}

/// Whether `allows` holds for each user of a pointer, or of one derived from it, that derives no other.
fn is_only_used<'ctx>(
    pointer: Value<'ctx>,
    allows: impl Fn(Value<'ctx>, Value<'ctx>) -> bool,
) -> bool {
    let (mut pointers, mut next) = (IndexSet::from([pointer]), 0);
    while let Some(&pointer) = pointers.get_index(next) {
        for user in pointer.users() {
            match user.opcode() {
                Some(
                    Opcode::GetElementPtr | Opcode::Phi | Opcode::Select | Opcode::AddrSpaceCast,
                ) => {
                    pointers.insert(user);
                }
                _ if allows(user, pointer) => {}
                Some(Opcode::Call) if user.callee() != pointer => {
                    for position in argument_positions(user, pointer) {
                        match parameter_for(user, position) {
                            Some(parameter) => drop(pointers.insert(parameter)),
                            None => return false,
                        }
                    }
                }
                _ => return false,
            }
        }
        next += 1;
    }
    true
}

fn parameter_for(call: Value, position: usize) -> Option<Value> {
    let (callee, index) = match Parallel::of(call) {
        Some(parallel) => (parallel.body(), position.checked_sub(FIRST_CAPTURE)?),
        None => (call.called_function().filter(|it| !it.is_declaration())?, position),
    };
    callee.parameters().get(index).copied()
}

/// The kernel's pointer parameters that the facts have a bit for.
pub fn pointers<'ctx>(program: &Program<'_, 'ctx>, plan: &Plan) -> Vec<Value<'ctx>> {
    let arguments =
        plan.kernel(program).parameters().into_iter().take(plan.arguments.len().min(64));
    arguments.filter(|it| it.ty().is_pointer()).collect()
}

pub fn passing(plan: &Plan, parameter: Value) -> Option<Passing> {
    Passing::from_flags(plan.arguments[parameter.parameter_index()].1)
}

/// Notes the arguments that are only read. The host may write to any while a kernel is calling it.
pub fn note_reads(program: &Program, plan: &mut Plan) {
    if plan.facts.extras.contains(&Extra::Mailbox) {
        return;
    }
    for pointer in pointers(program, plan).into_iter().filter(|&it| is_only_loaded(it)) {
        plan.facts.read_only_arguments |= 1 << pointer.parameter_index();
    }
}

pub fn note_followed(program: &Program, plan: &mut Plan) {
    for pointer in pointers(program, plan) {
        if passing(plan, pointer) == Some(Passing::Pointer) && is_only_followed(pointer) {
            plan.facts.followed_arguments |= 1 << pointer.parameter_index();
        }
    }
}

/// Whose fields become parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Objects {
    /// Those of firstprivate copies, which the runtime always knows.
    Private,
    /// Those of mapped objects. The kernel can then be launched only when the runtime knows them.
    Mapped,
}

/// The loads that can become parameters, with their fields. An array that is also indexed at run time is
/// too large for the runtime to know.
pub fn fields<'ctx>(
    program: &Program<'_, 'ctx>,
    plan: &Plan,
    objects: Objects,
) -> Vec<(Value<'ctx>, Input)> {
    let kernel = plan.kernel(program);
    let is_scalar = |it: &Value| {
        it.ty().is_integer() && it.ty().bits().is_multiple_of(8)
            || it.ty().is_float()
            || it.ty() == program.context().pointer()
            || it.ty().kind() == TypeKind::Vector
                && it.ty().element().is_float()
                && it.ty().length().is_power_of_two()
    };
    let loads = kernel.instructions().into_iter().filter(|it| it.is(Opcode::Load));
    let loads: Vec<_> = loads.collect();
    let mut all = Vec::new();
    for pointer in pointers(program, plan) {
        let is_wanted = match passing(plan, pointer) {
            Some(Passing::Copy) => objects == Objects::Private,
            Some(Passing::Address | Passing::Pointer) => {
                objects == Objects::Mapped && !listens(kernel)
            }
            _ => false,
        };
        if !is_wanted || plan.facts.read_only_arguments >> pointer.parameter_index() & 1 == 0 {
            continue;
        }
        let own = loads.iter().copied().filter(|it| it.operand(0).underlying_object() == pointer);
        let field = |load| Some((load, field_of(program, kernel, plan.arguments.len(), load)?));
        let found: Vec<_> = own.clone().filter(is_scalar).filter_map(field).collect();
        let is_array = own.count() > found.len()
            && passing(plan, pointer) == Some(Passing::Pointer)
            && !found.iter().any(|it| it.0.ty().is_pointer());
        let distinct: IndexSet<_> =
            all.iter().chain(&found).map(|it: &(Value, Input)| it.1).collect();
        let most = if plan.is_fortran() { MOST_FIELDS_IN_FORTRAN } else { MOST_FIELDS };
        if !is_array && distinct.len() <= most.min(room(plan)) {
            all.extend(found);
        }
    }
    all
}

pub fn pass_fields(program: &Program, plan: &mut Plan, objects: Objects) {
    let mut read = IndexSet::new();
    for (load, field) in fields(program, plan, objects) {
        read.insert(load.operand(0).underlying_object());
        load.replace_and_erase(placeholder(&program.before(load), plan, field.into(), load.ty()));
    }
    for pointer in read.into_iter().filter(|&it| leads_nowhere(it)) {
        plan.facts.unread_arguments |= 1 << pointer.parameter_index();
    }
}

fn leads_nowhere(pointer: Value) -> bool {
    pointer.users().into_iter().all(|it| it.is(Opcode::GetElementPtr) && leads_nowhere(it))
}
