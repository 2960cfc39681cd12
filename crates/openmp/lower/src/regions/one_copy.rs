//! Proves that the teams of a kernel cannot tell whether they share a firstprivate scalar.
//!
//! The plan gives such a variable one copy, in device memory. A copy for each team, which arrives as a
//! kernel parameter and can stay in a register, is the same to a program without data races if:
//!
//! - nothing writes it; or
//! - nothing in the kernel orders one team after another, and no atomic operation can reach it. A write
//!   by one team and any access by another are then a race.

use std::collections::HashSet;

use warpline_abi::markers::{LOCK_PREFIX, Marker, REGION_ATTRIBUTE};
use warpline_abi::outline::Outline;
use warpline_llvm::{AttributePlace, Opcode, Ordering, Value};

/// What may be done through an address. Each allows for those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Written,
    /// It goes where it cannot be followed, or into an atomic operation.
    Any,
}

/// How a kernel's threads may meet through memory. Each allows for those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meeting {
    Never,
    /// In relaxed atomic operations, which order nothing else.
    Atomically,
    InOrder,
}

fn is_atomic(instruction: Value) -> bool {
    let is_access = instruction.is(Opcode::Load) || instruction.is(Opcode::Store);
    [Opcode::AtomicRMW, Opcode::AtomicCmpXchg, Opcode::Fence]
        .iter()
        .any(|&opcode| instruction.is(opcode))
        || is_access && (instruction.ordering() != Ordering::NotAtomic || instruction.is_volatile())
}

/// Whether a function without a body is a library's, and orders nothing.
fn is_of_library(function: Value) -> bool {
    let name = function.name();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let orders = starts(&["__atomic", "__sync"])
        || name.ends_with("_lock")
        || name == Marker::CriticalBegin.name();
    // The C library's headers promise that its functions do not throw, but for those that print.
    let is_of_c = !starts(&["_Z"]) && function.has_attribute(AttributePlace::Function, "nounwind")
        || name.ends_with("printf")
        || name == "puts"
        || name == Outline::FirstPrivate.name();
    !orders
        && (is_of_c
            || function.is_intrinsic()
            || crate::gpu::is_pure_library_function(&name)
            || matches!(&*name, "malloc" | "free")
            || starts(&["_Fortran", "omp_", "__cxa_", "__gxx_", "_Zn", "_Zd", "_ZSt"]))
}

/// Looks through all the code that a kernel can reach.
pub fn meeting_in(kernel: Value) -> Meeting {
    let (mut pending, mut seen, mut most) = (vec![kernel], HashSet::from([kernel]), Meeting::Never);
    while let Some(function) = pending.pop() {
        if function.is_declaration() && !is_of_library(function) {
            return Meeting::InOrder;
        }
        for instruction in function.instructions() {
            if is_atomic(instruction) {
                let is_relaxed =
                    matches!(instruction.ordering(), Ordering::NotAtomic | Ordering::Relaxed);
                most = most.max(if is_relaxed { Meeting::Atomically } else { Meeting::InOrder });
            } else if instruction.is_call() {
                match instruction.called_function() {
                    // The lock that stands in for an atomic instruction orders no more than that would.
                    Some(callee)
                        if callee.name() == Marker::CriticalBegin.name()
                            && is_atomic_lock(instruction) =>
                    {
                        most = most.max(Meeting::Atomically)
                    }
                    Some(_) => pending.extend(
                        instruction
                            .operands()
                            .into_iter()
                            .filter(|&it| it.is_function() && seen.insert(it)),
                    ),
                    None => return Meeting::InOrder,
                }
            }
        }
    }
    most
}

fn is_atomic_lock(call: Value) -> bool {
    ["atomic", "lastprivate"]
        .iter()
        .any(|name| call.operand(0).name() == format!("{LOCK_PREFIX}{name}"))
}

/// `addresses` all hold the address of the variable.
pub fn can_be_apart(addresses: &[Value], meeting: impl FnOnce() -> Meeting) -> bool {
    match access_through(addresses) {
        Access::Read => true,
        Access::Written => meeting() < Meeting::InOrder,
        Access::Any => meeting() == Meeting::Never,
    }
}

/// What the code that gets these addresses of one variable may do with it.
pub fn access_through(addresses: &[Value]) -> Access {
    let (mut pending, mut seen, mut most) = (addresses.to_vec(), HashSet::new(), Access::Read);
    while let Some(address) = pending.pop() {
        if seen.insert(address) {
            most = address
                .users()
                .into_iter()
                .map(|user| follow(user, address, &mut pending))
                .fold(most, Access::max);
        }
    }
    most
}

/// What one instruction does with an address. The values that may then hold it join `pending`.
fn follow<'ctx>(user: Value<'ctx>, address: Value<'ctx>, pending: &mut Vec<Value<'ctx>>) -> Access {
    match user.opcode() {
        Some(Opcode::Load) | Some(Opcode::ICmp) => {}
        _ if is_atomic(user) => return Access::Any,
        Some(Opcode::Store) if user.operand(0) != address => return Access::Written,
        // Clang keeps each parameter and each pointer in a local of its own.
        Some(Opcode::Store) if is_plain_local(user.operand(1)) => {
            pending.extend(user.operand(1).users().into_iter().filter(|each| each.is(Opcode::Load)))
        }
        Some(Opcode::GetElementPtr | Opcode::Select | Opcode::Phi) => pending.push(user),
        Some(Opcode::Ret) => {
            let function = user.function();
            if function
                .users()
                .iter()
                .any(|each| !each.is_call() || each.called_function() != Some(function))
            {
                return Access::Any;
            }
            pending.extend(function.users())
        }
        _ if user.is_call() => return passed(user, address, pending),
        _ => return Access::Any,
    }
    Access::Read
}

fn is_plain_local(local: Value) -> bool {
    let is_plain = |user: &Value| {
        user.is(Opcode::Load)
            || user.is(Opcode::Store) && user.operand(0) != local
            || super::is_lifetime_marker(*user)
    };
    local.is(Opcode::Alloca) && local.users().iter().all(is_plain)
}

fn passed<'ctx>(call: Value<'ctx>, address: Value<'ctx>, pending: &mut Vec<Value<'ctx>>) -> Access {
    let Some(callee) = call.called_function() else { return Access::Any };
    let (arguments, name) = (call.arguments(), callee.name());
    let is_region = |first: &&Value| {
        first.is_function()
            && first.string_attribute(AttributePlace::Function, REGION_ATTRIBUTE).is_some()
    };
    // A marker's last operands are the last parameters of its region.
    let receiver = match (Marker::from_name(&name), arguments.first().filter(is_region)) {
        (Some(Marker::Reduce | Marker::Scan), _) => return Access::Written,
        (Some(_), Some(&region)) => region,
        _ if name.starts_with("llvm.mem") => {
            return if arguments[0] == address { Access::Written } else { Access::Read };
        }
        _ if super::is_lifetime_marker(call) || name == Outline::FirstPrivate.name() => {
            return Access::Read;
        }
        _ if callee.is_declaration() => return Access::Any,
        _ => callee,
    };
    let parameters = receiver.parameters();
    if receiver == callee && parameters.len() != arguments.len() {
        return Access::Any;
    }
    let pairs = arguments.iter().rev().zip(parameters.iter().rev());
    pending.extend(
        pairs.filter(|(argument, _)| **argument == address).map(|(_, parameter)| *parameter),
    );
    Access::Read
}
