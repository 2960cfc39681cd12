//! Lowers the markers for the host.
//!
//! Most markers are plain functions of `support/host`, which call libomp. This module handles those
//! that take a region, and describes the unit to the runtime.

pub mod cpu_device;
pub mod loops;
pub mod outlined;
mod registration;

use warpline_abi::markers::{Marker, ReductionScope};
use warpline_abi::offload::requirements;
use warpline_llvm::{AttributePlace, Builder, Linkage, Module, TargetMachine, Value};

use crate::regions::{Declarations, Launch};
use crate::{Error, cpu, support};

/// The operands that [`Marker::Reduce`] has for each variable.
pub const REDUCTION_OPERANDS: usize = 6;

/// Returns how each target region runs.
pub fn lower<'ctx>(
    module: &Module<'ctx>,
    launches: &[Launch<'ctx>],
    declarations: &mut Declarations<'ctx>,
    machine: &TargetMachine,
    lanes: cpu::Lanes,
) -> Result<Vec<cpu::Note>, Error> {
    let calls = |marker: Marker| module.calls_of(marker.name());
    calls(Marker::IsDevice).into_iter().for_each(|call| call.replace_and_erase(call.ty().zero()));
    calls(Marker::Place).into_iter().for_each(Value::erase);
    let team_variables = declarations.team_variables();
    if !team_variables.is_empty() {
        declarations.requirements |= requirements::TEAM_VARIABLES;
    }
    let notes = cpu::lower(module, launches, &team_variables, machine, lanes)?;
    outlined::lower(module);
    calls(Marker::Lanes).into_iter().for_each(|call| run_alone(module, call));
    calls(Marker::Loop).into_iter().try_for_each(|call| loops::lower(module, call, &[]))?;
    calls(Marker::Reduce).into_iter().for_each(|call| reduce(module, call));
    registration::describe(module, launches, declarations);

    let is_needed =
        |function: &Value| function.is_declaration() && function.name().starts_with("__warpline_");
    let needed: Vec<String> =
        module.functions().into_iter().filter(is_needed).map(Value::name).collect();
    if !needed.is_empty() {
        module.link_on_demand(support::HOST)?;
    }
    // Each object keeps its own copy of a routine, so that releases can differ.
    for function in needed
        .iter()
        .filter_map(|name| module.function(name))
        .filter(|function| !function.is_declaration())
    {
        function.set_comdat(None);
        function.set_linkage(Linkage::Internal);
    }
    Ok(notes)
}

/// The host's lanes are the vectoriser's, which needs no region.
fn run_alone<'ctx>(module: &Module<'ctx>, lanes: Value<'ctx>) {
    let body = lanes.operand(0);
    if !body.has_attribute(AttributePlace::Function, "noinline") {
        body.add_attribute(AttributePlace::Function, "alwaysinline");
    }
    Builder::before(module, lanes).call(body, &lanes.arguments()[1..]);
    lanes.erase();
}

fn reduce<'ctx>(module: &Module<'ctx>, call: Value<'ctx>) {
    let (builder, void) = (Builder::before(module, call), module.context().void());
    let operands = call.arguments();
    let is_contended = operands[0].as_u64() != Some(ReductionScope::Thread as u64);
    if is_contended {
        builder.call_named("__warpline_host_reduce_begin", void, &operands[..1]);
    }
    for variable in operands[1..].chunks(REDUCTION_OPERANDS) {
        builder.call_named(
            "__warpline_host_reduce",
            void,
            &[&variable[..1], &variable[2..]].concat(),
        );
    }
    if is_contended {
        builder.call_named("__warpline_host_reduce_end", void, &operands[..1]);
    }
    call.erase();
}
