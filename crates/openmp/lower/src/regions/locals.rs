//! Moves, names and aligns the variables that the rewritten source asks for.

use std::collections::HashMap;

use warpline_abi::markers::Marker;
use warpline_abi::outline::Outline;
use warpline_llvm::{Builder, Module, Opcode, Value};

use super::is_lifetime_marker;
use crate::Error;

pub fn apply_alignments(module: &Module) {
    for call in module.calls_of(Outline::Align.name()) {
        let variable = call.operand(0).underlying_object();
        if variable.is(Opcode::Alloca) || variable.is_variable() {
            let wanted =
                call.operand(1).as_u64().filter(|bytes| bytes.is_power_of_two()).unwrap_or(1);
            variable.set_alignment(variable.alignment().max(wanted as u32));
        }
        call.erase();
    }
}

pub fn apply_names(module: &Module) {
    for call in module.calls_of(Outline::Name.name()) {
        let [local, name] = [0, 1].map(|index| call.operand(index));
        call.erase();
        let name = name.as_c_string().unwrap_or_default();
        local.set_name(&name);
        // LLVM tells namesakes apart by a number, which must not look like a part of the name.
        if local.name() != name {
            local.set_name(&format!("{name}."));
        }
    }
}

pub fn apply_reservations(module: &Module) -> Result<(), Error> {
    let reservations = module.calls_of(Outline::Reserve.name());
    let mut waiting: HashMap<_, _> =
        reservations.into_iter().map(|call| ((call.function(), call.operand(0)), call)).collect();
    for call in module.calls_of(Outline::Occupy.name()) {
        let local = call.operand(1).underlying_object();
        let reservation = waiting.remove(&(call.function(), call.operand(0)));
        let Some(reservation) = reservation.filter(|_| local.is(Opcode::Alloca)) else {
            return Err(Error::Internal(format!("`{local}` cannot be moved")));
        };
        let operands = [call.operand(2), call.operand(3), reservation.operand(1)];
        let builder = Builder::before(module, reservation);
        let memory = builder.call_named(Marker::Allocate.name(), reservation.ty(), &operands);
        reservation.replace_and_erase(memory);
        call.erase();
        local.users().into_iter().filter(|&user| is_lifetime_marker(user)).for_each(Value::erase);
        local.replace_and_erase(memory);
    }
    Ok(())
}

/// Clang lays a function out in the order of its source, so the uses that follow the call in that
/// order are the ones in its scope.
pub fn apply_aliases(module: &Module) -> Result<(), Error> {
    let mut positions: HashMap<Value, usize> = HashMap::new();
    let mut calls = module.calls_of(Outline::Alias.name());
    for call in &calls {
        if !positions.contains_key(call) {
            positions.extend(call.function().instructions().into_iter().zip(0..));
        }
    }
    calls.sort_by_key(|call| positions[call]);
    for call in calls {
        let (local, address) = (call.operand(0), call.operand(1));
        if !local.is(Opcode::Alloca) {
            return Err(Error::Internal(format!("`{local}` cannot be moved")));
        }
        let position = positions[&call];
        call.erase();
        let (markers, uses): (Vec<_>, Vec<_>) =
            local.users().into_iter().partition(|&user| is_lifetime_marker(user));
        for user in uses.into_iter().filter(|user| positions[user] > position) {
            user.replace_operand(local, address);
        }
        if local.users().len() == markers.len() {
            markers.into_iter().chain([local]).for_each(Value::erase);
        }
    }
    Ok(())
}
