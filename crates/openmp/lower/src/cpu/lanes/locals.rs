//! Gives each lane its own copy of the locals that are not in registers.
//!
//! Where all accesses have one size, the copies are *interleaved*: element `i` of all lanes is one row,
//! so an index that the lanes share gives one vector access. Other copies lie one after another.

use std::collections::HashSet;

use indexmap::IndexSet;
use warpline_llvm::{Builder, Module, Opcode, Value};

use super::memory::accessed_value;
use super::operations::{fits_memory, intrinsic_among, is_hint, is_plain};
use crate::gpu::analysis::memory::{offset_terms, underlying_objects};

/// Longer copies and fills are left to the C library, unless they are of an interleaved local.
const LONGEST_EXPANSION: u64 = 64;

pub fn of(function: Value) -> Vec<Value> {
    function.instructions().into_iter().filter(|it| it.is(Opcode::Alloca)).collect()
}

pub fn bytes<'ctx>(module: &Module<'ctx>, local: Value<'ctx>) -> Option<u64> {
    let bytes = module.size_of(local.allocated_type()).checked_mul(local.operand(0).as_u64()?)?;
    Some(bytes.max(1).next_multiple_of(local.alignment().into()))
}

fn is_block_operation(call: Value) -> bool {
    intrinsic_among(call, ["memcpy", "memset"]).is_some() && call.operand(3).is_zero()
}

/// The pointers into a local and the instructions that access it, unless its address goes elsewhere.
fn uses<'ctx>(
    module: &Module<'ctx>,
    local: Value<'ctx>,
) -> Option<(IndexSet<Value<'ctx>>, IndexSet<Value<'ctx>>)> {
    let (mut pointers, mut accesses, mut next) = (IndexSet::from([local]), IndexSet::new(), 0);
    while let Some(&pointer) = pointers.get_index(next) {
        for user in pointer.users() {
            let is_own = |it: Value<'ctx>| underlying_objects(it) == [local];
            match user.opcode()? {
                Opcode::GetElementPtr => {
                    _ = pointers.insert(offset_terms(module, user).and(Some(user))?)
                }
                Opcode::Phi | Opcode::Select if is_own(user) => _ = pointers.insert(user),
                Opcode::ICmp if user.operands().into_iter().all(is_own) => {}
                Opcode::Load | Opcode::Store
                    if is_plain(user) && accessed_value(user) != pointer =>
                {
                    accesses.insert(user);
                }
                Opcode::Call if is_block_operation(user) && user.operand(2).as_u64().is_some() => {
                    accesses.insert(user);
                }
                _ => return None,
            }
        }
        next += 1;
    }
    Some((pointers, accesses))
}

/// The alignment of a `memcpy` or `memset`, and of its length.
fn block_alignment(call: Value) -> u64 {
    let pointers = (0..2).filter(|&index| call.operand(index).ty().is_pointer());
    let stated =
        |index| call.attribute(warpline_llvm::AttributePlace::Parameter(index), "align")?.number();
    let all = pointers
        .fold(call.operand(2).as_u64().unwrap_or(1), |all, it| all | stated(it).unwrap_or(1));
    1 << all.trailing_zeros()
}

/// The size that all accesses to a local have, or can be given.
fn element_size<'ctx>(module: &Module<'ctx>, local: Value<'ctx>) -> Option<u64> {
    let (blocks, single): (Vec<_>, Vec<_>) =
        uses(module, local)?.1.into_iter().partition(|it| it.is_call());
    let size_of = |access: &Value<'ctx>| module.size_of(accessed_value(*access).ty());
    let size = single.iter().map(size_of).min()?;
    let fits = |access: &Value<'ctx>| {
        fits_memory(accessed_value(*access).ty())
            && u64::from(access.alignment()) >= size
            && size_of(access) == size
    };
    (single.iter().all(fits)
        && blocks.iter().all(|&it| block_alignment(it) >= size)
        && u64::from(local.alignment()) >= size)
        .then_some(size)
}

/// Replaces a `memcpy` or `memset` of constant length by accesses of `size` bytes.
fn expand<'ctx>(module: &Module<'ctx>, call: Value<'ctx>, size: u64) {
    let (builder, context) = (Builder::before(module, call), module.context());
    let (length, ty) = (call.operand(2), context.int(8 * size as u32));
    let step = |bytes: Value<'ctx>| {
        let value = match call.operand(1) {
            source if source.ty().is_pointer() => builder.load(ty, builder.offset(source, bytes)),
            byte => builder.mul(builder.resize(byte, ty, false), ty.const_int(u64::MAX / 255)),
        };
        builder.store(value, builder.offset(call.operand(0), bytes));
    };
    match length.as_u64() {
        Some(length @ ..=LONGEST_EXPANSION) => {
            (0..length).step_by(size as usize).for_each(|bytes| step(context.const_i64(bytes)));
        }
        _ => {
            let length = builder.resize(length, context.i64(), false);
            builder.counted_loop(context.const_i64(0), length, context.const_i64(size), step);
        }
    }
    call.erase();
}

/// Turns into loads and stores the copies and fills that are short, or of a local that can be interleaved.
pub fn expand_block_operations<'ctx>(module: &Module<'ctx>, function: Value<'ctx>) {
    function.instructions().into_iter().filter(|&it| is_hint(it)).for_each(Value::erase);
    for local in of(function) {
        let Some((size, (_, accesses))) = element_size(module, local).zip(uses(module, local))
        else {
            continue;
        };
        accesses.into_iter().filter(|it| it.is_call()).for_each(|call| expand(module, call, size));
    }
    for call in function.instructions().into_iter().filter(|&it| is_block_operation(it)) {
        let size = block_alignment(call).min(4);
        if call.operand(2).as_u64().is_some_and(|length| length <= LONGEST_EXPANSION.min(16 * size))
        {
            expand(module, call, size);
        }
    }
}

/// Makes each local large enough for `width` lanes, and each use that of `lane`'s copy. Returns the
/// interleaved ones.
pub fn widen<'ctx>(module: &Module<'ctx>, lane: Value<'ctx>, width: u32) -> HashSet<Value<'ctx>> {
    let (context, width, mut interleaved) = (module.context(), u64::from(width), HashSet::new());
    for local in of(lane.function()) {
        let (builder, bytes) =
            (Builder::after(module, local), bytes(module, local).expect("its size is fixed"));
        let all = builder.local(context.i8().array(bytes * width), &local.name());
        all.set_alignment(local.alignment().max(32));
        let rows = element_size(module, local).zip(uses(module, local));
        let rows = rows.filter(|(_, (_, accesses))| accesses.iter().all(|it| !it.is_call()));
        let step = rows.as_ref().map_or(bytes, |&(size, _)| size);
        let number = builder.resize(lane, context.i64(), false);
        local.replace_and_erase(builder.element_address(context.i8().array(step), all, &[number]));
        let Some((size, (pointers, accesses))) = rows else { continue };
        for address in pointers.into_iter().skip(1).filter(|it| it.is(Opcode::GetElementPtr)) {
            let (builder, (bytes, terms)) = (
                Builder::before(module, address),
                offset_terms(module, address).expect("`uses` has checked"),
            );
            let start = builder
                .offset(address.operand(0), context.const_i64((bytes as u64).wrapping_mul(width)));
            let add = |pointer, (index, scale): (Value<'ctx>, i64)| {
                builder.unbounded_address(
                    context.i8().array(scale as u64 * width),
                    pointer,
                    &[index],
                )
            };
            address.replace_and_erase(terms.into_iter().fold(start, add));
        }
        accesses.into_iter().for_each(|access| access.set_alignment(size as u32));
        interleaved.insert(all);
    }
    interleaved
}
