//! Where pointers come from, and values that pass through memory.

use std::collections::HashMap;

use indexmap::IndexSet;
use warpline_llvm::{Builder, Module, Opcode, TypeKind, Value};

/// The values from which `pointer` may be derived within its function, by offsets and choices.
pub fn underlying_objects(pointer: Value) -> Vec<Value> {
    let mut seen = IndexSet::from([pointer.underlying_object()]);
    let (mut objects, mut next) = (Vec::new(), 0);
    while let Some(&value) = seen.get_index(next) {
        let choices = match value.opcode() {
            Some(Opcode::Phi) => value.operands(),
            Some(Opcode::Select) => value.operands().split_off(1),
            _ => {
                objects.push(value);
                Vec::new()
            }
        };
        seen.extend(choices.into_iter().map(Value::underlying_object));
        next += 1;
    }
    objects.retain(|object| !object.is_undefined() && !object.is_zero());
    objects
}

/// The positions at which a call passes `value`.
pub fn argument_positions<'ctx>(call: Value<'ctx>, value: Value<'ctx>) -> Vec<usize> {
    let arguments = call.arguments().into_iter().enumerate();
    arguments.filter(|&(_, argument)| argument == value).map(|(index, _)| index).collect()
}

/// What a `getelementptr` adds to its base: a number of bytes, and indices with the bytes of each step.
pub fn offset_terms<'ctx>(
    module: &Module<'ctx>,
    address: Value<'ctx>,
) -> Option<(i64, Vec<(Value<'ctx>, i64)>)> {
    let (mut ty, mut bytes, mut terms) = (address.indexed_type(), 0i64, Vec::new());
    for (depth, index) in address.operands().into_iter().skip(1).enumerate() {
        if depth > 0 && ty.kind() == TypeKind::Struct {
            let field = index.as_u64()? as usize;
            bytes = bytes.checked_add(module.offset_of(ty, field as u32) as i64)?;
            ty = ty.parts()[field];
            continue;
        }
        ty = if depth > 0 { ty.element() } else { ty };
        let scale = module.size_of(ty) as i64;
        match index.as_i64() {
            Some(index) => bytes = bytes.checked_add(index.checked_mul(scale)?)?,
            None if index.ty().is_integer() => terms.push((index, scale)),
            None => return None,
        }
    }
    Some((bytes, terms))
}

/// The pointer from which this one is derived by constant offsets and casts, and their sum.
pub fn constant_offset<'ctx>(module: &Module<'ctx>, pointer: Value<'ctx>) -> (Value<'ctx>, i64) {
    let bytes = match pointer.opcode() {
        Some(Opcode::AddrSpaceCast) => Some(0),
        Some(Opcode::GetElementPtr) => {
            offset_terms(module, pointer).filter(|it| it.1.is_empty()).map(|it| it.0)
        }
        _ => None,
    };
    bytes.map_or((pointer, 0), |bytes| {
        let (base, more) = constant_offset(module, pointer.operand(0));
        (base, bytes.wrapping_add(more))
    })
}

/// For a value that no longer dominates its uses in other blocks. A local carries it there, until LLVM
/// puts that back in a register. Returns the local, if there are such uses.
pub fn keep_in_local<'ctx>(module: &Module<'ctx>, value: Value<'ctx>) -> Option<Value<'ctx>> {
    let mut users = value.users();
    users.retain(|user| user.block() != value.block() || user.is(Opcode::Phi));
    if users.is_empty() {
        return None;
    }
    let after = Builder::after(module, value);
    let local = after.local(value.ty(), "");
    after.store(value, local);
    let load_before = |instruction| Builder::before(module, instruction).load(value.ty(), local);
    for user in users {
        if !user.is(Opcode::Phi) {
            user.replace_operand(value, load_before(user));
            continue;
        }
        let mut loads = HashMap::new();
        for (index, (_, source)) in
            user.incoming().into_iter().enumerate().filter(|it| it.1.0 == value)
        {
            let Some(end) = source.terminator() else { continue };
            user.set_operand(index, *loads.entry(source).or_insert_with(|| load_before(end)));
        }
    }
    Some(local)
}
