//! Changes a loop's body until its accesses to shared variables are its own instructions, with addresses in registers.

use warpline_abi::concurrent::Note;
use warpline_abi::markers::REGION_ATTRIBUTE;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Module, Opcode, TargetMachine, Value};

use super::accesses::Effect;
use super::survey::{Survey, may_assign};
use crate::Error;
use crate::fortran::is_local_descriptor;

/// Calls that are nested more deeply, as by recursion, are not followed.
const DEEPEST: usize = 16;
/// Nor are any, once the body has so many instructions.
const LONGEST: usize = 200_000;

pub fn survey<'m, 'ctx>(
    module: &'m Module<'ctx>,
    machine: &TargetMachine,
    body: Value<'ctx>,
    note: &'m Note,
) -> Result<Survey<'m, 'ctx>, Error> {
    body.remove_attribute(Function, "optnone");
    let mut depth = 0;
    loop {
        // The second pass finds the scalars whose addresses only locals had held.
        for _ in 0..2 {
            call_regions(module, body);
            keep_scalars_in_locals(module, body, note);
            pass_copies_of_descriptors(module, body);
            module.run_passes_on(body, "sroa,instsimplify,simplifycfg", machine)?;
        }
        let survey = Survey::of(module, body, note);
        let unknown = survey
            .accesses()
            .into_iter()
            .filter(|it| it.effect == Effect::Unknown && it.is_repeated);
        let calls: Vec<_> = unknown.map(|it| it.instruction).collect();
        let can_follow = |call: &&Value| {
            !call.is_deleted()
                && call.called_function().is_some_and(|it| !it.is_declaration() && it != body)
        };
        depth += 1;
        if depth > DEEPEST
            || body.instructions().len() > LONGEST
            || calls.iter().filter(can_follow).filter(|it| it.inline()).count() == 0
        {
            return Ok(survey);
        }
    }
}

/// A subroutine may have constructs of its own. Their counters are some values that all iterations have alike.
fn call_regions<'ctx>(module: &Module<'ctx>, body: Value<'ctx>) {
    let is_region =
        |it: &Value| it.is_function() && it.string_attribute(Function, REGION_ATTRIBUTE).is_some();
    for marker in body.instructions().into_iter().filter(|it| it.is_call()) {
        let mut operands = marker.arguments();
        let Some(region) = operands.first().copied().filter(is_region) else { continue };
        let builder = Builder::before(module, marker);
        let mut given = |parameter: Value<'ctx>| {
            let capture =
                operands.pop().filter(|it| it.ty() == parameter.ty() && it.ty().is_pointer());
            capture.unwrap_or_else(|| builder.freeze(parameter.ty().poison()))
        };
        let mut arguments: Vec<_> = region.parameters().into_iter().rev().map(&mut given).collect();
        arguments.reverse();
        builder.call(region, &arguments);
        marker.set_operand(0, module.context().null());
    }
}

/// A private scalar, such as an inner loop's counter, may have a value that varies in one place and not in another.
fn keep_scalars_in_locals<'ctx>(module: &Module<'ctx>, body: Value<'ctx>, note: &Note) {
    let named = body.parameters().into_iter().zip(&note.parameters);
    for (address, _) in named.filter(|it| it.1.is_empty()) {
        let users = address.users();
        let Some(store) = users.iter().find(|it| it.is(Opcode::Store)) else { continue };
        if users.iter().all(|it| it.accessed_pointer() == Some(address)) {
            let (builder, ty) =
                (Builder::before(module, body.instructions()[0]), store.operand(0).ty());
            let local = builder.local(ty, "");
            address.replace_all_uses_with(local);
            builder.store(builder.load(ty, address), local);
        }
    }
}

/// A descriptor that a call only reads can then go into registers, where its base is apart from its extents.
fn pass_copies_of_descriptors<'ctx>(module: &Module<'ctx>, body: Value<'ctx>) {
    const COPY: &str = "descriptor.copy";
    for call in body
        .instructions()
        .into_iter()
        .filter(|it| it.is_call() && !it.callee().name().starts_with("llvm."))
    {
        for (index, argument) in call.arguments().into_iter().enumerate() {
            if is_local_descriptor(argument)
                && !may_assign(call, index)
                && !argument.name().starts_with(COPY)
            {
                let (builder, ty) = (Builder::before(module, call), argument.allocated_type());
                let copy = builder.local(ty, COPY);
                builder.store(builder.load(ty, argument), copy);
                call.set_operand(index, copy);
            }
        }
    }
}
