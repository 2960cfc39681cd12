//! Describes a flattened shader's resources, once it is known which of them the code uses.

use warpline_diagnostics::Diagnostic;

use super::Result;
use crate::flat::{Block, Instruction, Op};
use crate::layout::{Calculator, Rules};
use crate::reflection::{
    Export, FORMAT_VERSION, Layout, LayoutShape, ReflectedResource, Reflection,
};
use crate::{EntryPoint, Module, Resource, ResourceKind, Target, Type, TypeId, binding};

pub fn resources<'a>(
    module: &Module,
    target: &Target,
    bodies: impl Iterator<Item = &'a Block>,
) -> Result<Vec<ReflectedResource>> {
    let describe = |resource| describe(module, target, resource);
    let mut resources: Vec<_> = module.resources.values().map(describe).collect();
    let mut note_uses = |instruction: &Instruction| {
        for handle in instruction.op.handles() {
            let resource = &mut resources[handle.resource.as_u32() as usize];
            resource.used = true;
            resource.has_counter |= matches!(instruction.op, Op::Counter { .. });
        }
    };
    bodies.for_each(|body| body.for_each_instruction(&mut note_uses));
    for (declared, resource) in module.resources.values().zip(&resources).filter(|it| it.1.used) {
        if let Some((first, second)) = resource.element.as_ref().and_then(overlapping_members) {
            let message =
                format!("the members `{first}` and `{second}` of `{}` overlap", declared.name);
            return Err(Diagnostic::error(message).at(declared.span));
        }
    }
    match target {
        Target::Spirv(options) => binding::assign_vulkan_bindings(module, options, &mut resources)?,
        Target::Dxil | Target::Ptx => binding::assign_registers(module, &mut resources)?,
    }
    Ok(resources)
}

/// The entry points of a library. Each of `bodies` comes with the index of its own.
pub fn exports<'a>(
    module: &Module,
    bodies: impl Iterator<Item = (usize, &'a Block)>,
) -> Vec<Export> {
    if !module.is_library {
        return Vec::new();
    }
    let export = |entry: &EntryPoint| Export {
        name: entry.name.clone(),
        stage: entry.stage,
        threads: entry.threads,
        resources: Vec::new(),
    };
    let mut exports: Vec<_> = module.entries().map(export).collect();
    for (entry, body) in bodies {
        let used = &mut exports[entry].resources;
        body.for_each_instruction(&mut |instruction| {
            used.extend(instruction.op.handles().map(|handle| handle.resource.as_u32() as usize));
        });
        used.sort_unstable();
        used.dedup();
    }
    exports
}

pub fn entry_point(
    module: &Module,
    entry: &EntryPoint,
    resources: Vec<ReflectedResource>,
    exports: Vec<Export>,
) -> Reflection {
    Reflection {
        version: FORMAT_VERSION,
        entry: entry.name.clone(),
        stage: entry.stage,
        threads: entry.threads,
        wave_size: entry.wave_size.and_then(crate::WaveSize::exact),
        wave_sizes: entry.wave_size,
        primitives: entry.primitives,
        exports,
        resources,
        specialization_constants: module.specialization_constants.clone(),
        inputs: entry.inputs.clone(),
        outputs: entry.outputs.clone(),
    }
}

/// Two members, at any depth, whose stated offsets put them on the same bytes.
fn overlapping_members(layout: &Layout) -> Option<(&str, &str)> {
    let members = match &layout.shape {
        LayoutShape::Struct { members, .. } => members,
        LayoutShape::Array { element, .. } => return overlapping_members(element),
        _ => return None,
    };
    let mut by_offset: Vec<_> = members.iter().filter(|member| member.layout.size > 0).collect();
    by_offset.sort_by_key(|member| member.offset);
    let mut pairs = by_offset.windows(2);
    let pair = pairs.find(|pair| pair[1].offset - pair[0].offset < pair[0].layout.size);
    pair.map(|pair| (pair[0].name.as_str(), pair[1].name.as_str()))
        .or_else(|| members.iter().find_map(|member| overlapping_members(&member.layout)))
}

fn describe(module: &Module, target: &Target, resource: &Resource) -> ReflectedResource {
    use ResourceKind::{AppendConsumeBuffer, StructuredBuffer};
    let types = &module.types;
    let declared = resource.resource_type(types);
    let rules = match declared.kind {
        kind if kind.has_texels() => Rules::Natural,
        kind => target.layout_rules(kind),
    };
    let calculator = Calculator { types, rules, vulkan: target.is_spirv(), all_row_major: false };
    let element = (declared.element != TypeId::VOID)
        .then(|| calculator.layout(declared.element, resource.row_major));
    let is_structured = matches!(declared.kind, StructuredBuffer | AppendConsumeBuffer);
    ReflectedResource {
        name: resource.name.clone(),
        kind: declared.kind,
        writable: declared.writable,
        used: false,
        is_array: matches!(types[resource.ty], Type::Array { .. }),
        from_heap: resource.from_heap,
        combined_sampler: resource.combined_sampler,
        count: resource.count(types),
        stride: element.as_ref().filter(|_| is_structured).map(|it| calculator.repeat(it, 1).2),
        element,
        normalization: resource.normalization,
        image_format: resource.image_format.clone(),
        has_counter: false,
        register: None,
        binding: None,
        counter_binding: None,
    }
}
