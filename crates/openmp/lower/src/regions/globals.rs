//! Passes to a kernel the globals that its blocks use, and that the front end could not name for it.
//!
//! Each block treats such a global as one more capture, so it travels outwards until it is an argument.

use std::collections::HashSet;

use warpline_abi::markers::LOCK_PREFIX;
use warpline_abi::offload::{Entry, Passing, flags};
use warpline_abi::outline::Outline;
use warpline_llvm::{Builder, Linkage, Module, Opcode, Value};

/// The variables of this unit that device code has no way to reach, if no directive has `declared` them.
pub fn on_host_only<'ctx>(
    module: &Module<'ctx>,
    declared: &HashSet<Value<'ctx>>,
) -> Vec<Value<'ctx>> {
    // A static local of a region is the device's own, and its name holds that of the region's block.
    let takers =
        module.calls_of(Outline::TakeGlobals.name()).into_iter().map(|it| it.function().name());
    let blocks: Vec<_> = takers.map(|name| name.trim_start_matches("_Z").to_owned()).collect();
    if blocks.is_empty() {
        return Vec::new();
    }
    let is_special = |it: &Value| {
        let name = it.name();
        ["_ZGV", "llvm.", LOCK_PREFIX].iter().any(|start| name.starts_with(start))
            || blocks.iter().any(|block| name.contains(block))
    };
    let is_plain = |it: &Value| {
        !it.is_declaration()
            && !it.is_read_only()
            && !it.is_thread_local()
            && it.linkage() != Linkage::Private
            && it.ty().address_space() == 0
    };
    module
        .variables()
        .into_iter()
        .filter(|it| is_plain(it) && !is_special(it) && !declared.contains(it))
        .collect()
}

/// Gives each of the globals that a function uses a stand-in at its start, which is to be replaced.
pub fn stand_ins<'ctx>(
    module: &Module<'ctx>,
    function: Value<'ctx>,
    globals: &[Value<'ctx>],
) -> Vec<(Value<'ctx>, Value<'ctx>)> {
    let (builder, mut found) = (Builder::at_start(module, function), Vec::new());
    for instruction in function.instructions() {
        for (index, operand) in instruction.operands().into_iter().enumerate() {
            if operand.is_constant() && globals.contains(&operand.underlying_object()) {
                instruction.set_operand(index, rebuilt(&builder, operand, &mut found));
            }
        }
    }
    found
}

/// A constant address in a global, as instructions that start from its stand-in.
fn rebuilt<'ctx>(
    builder: &Builder<'_, 'ctx>,
    address: Value<'ctx>,
    found: &mut Vec<(Value<'ctx>, Value<'ctx>)>,
) -> Value<'ctx> {
    if address.is(Opcode::GetElementPtr) {
        let start = rebuilt(builder, address.operand(0), found);
        return builder.element_address(address.indexed_type(), start, &address.operands()[1..]);
    }
    let known = found.iter().find(|it| it.0 == address).map(|it| it.1);
    known.unwrap_or_else(|| found.push_mut((address, builder.freeze(address))).1)
}

/// OpenMP's default for a global that `is_named`, unless an item of the request that `set_kernel` ends maps it.
pub fn flags_of<'ctx>(global: Value<'ctx>, is_named: bool, set_kernel: Value<'ctx>) -> u32 {
    let is_call_of = |it: &Value, entry: Entry| {
        it.is_call() && it.called_function().is_some_and(|it| it.name() == entry.name())
    };
    let earlier =
        set_kernel.function().instructions().into_iter().rev().skip_while(|&it| it != set_kernel);
    let mut own = earlier.take_while(|it| !is_call_of(it, Entry::Request));
    let is_mapped = !is_named
        || own
            .any(|it| is_call_of(&it, Entry::Item) && it.operand(3).underlying_object() == global);
    flags::IMPLICIT
        | match global.value_type() {
            ty if !is_mapped && ty.is_pointer() => Passing::Pointer.flags(),
            ty if !is_mapped && (ty.is_integer() || ty.is_float()) => Passing::Copy.flags(),
            _ => Passing::Address.flags() | flags::TO | flags::FROM,
        }
}
