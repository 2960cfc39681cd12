//! Which varyings are built in, and the locations of the others.

use rspirv::spirv::{BuiltIn, StorageClass};
use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::reflection::Reflection;
use warpline_shader_ir::{Interpolation, Rate, Stage, SystemValue, Varying};

use crate::Options;

/// The built-in variable that stands for a varying; without one, it has a location.
pub fn built_in_of(varying: &Varying, stage: Stage, class: StorageClass) -> Option<BuiltIn> {
    use SystemValue::*;
    if let Some(number) = varying.inline_built_in {
        return BuiltIn::from_u32(number);
    }
    Some(match (varying.system?, stage, class) {
        (Target, ..) | (IsFrontFace, Stage::Geometry, _) => return None,
        // Vulkan has no arrays of these.
        (RenderTargetArrayIndex | ViewportArrayIndex | ShadingRate, ..)
            if varying.rate == Rate::Vertex =>
        {
            return None;
        }
        (DispatchThreadId, ..) => BuiltIn::GlobalInvocationId,
        (GroupId, ..) => BuiltIn::WorkgroupId,
        (GroupThreadId, ..) => BuiltIn::LocalInvocationId,
        (GroupIndex, ..) => BuiltIn::LocalInvocationIndex,
        (VertexId, ..) => BuiltIn::VertexIndex,
        (InstanceId, ..) => BuiltIn::InstanceIndex,
        (Position, Stage::Pixel, _) => BuiltIn::FragCoord,
        (Position, ..) => BuiltIn::Position,
        (ClipDistance, ..) => BuiltIn::ClipDistance,
        (CullDistance, ..) => BuiltIn::CullDistance,
        (RenderTargetArrayIndex, ..) => BuiltIn::Layer,
        (ViewportArrayIndex, ..) => BuiltIn::ViewportIndex,
        (ViewId, ..) => BuiltIn::ViewIndex,
        (PrimitiveId, ..) => BuiltIn::PrimitiveId,
        (IsFrontFace, ..) => BuiltIn::FrontFacing,
        (SampleIndex, ..) => BuiltIn::SampleId,
        (Coverage, ..) => BuiltIn::SampleMask,
        (Depth | DepthGreaterEqual | DepthLessEqual, ..) => BuiltIn::FragDepth,
        (StencilRef, ..) => BuiltIn::FragStencilRefEXT,
        (PointSize, ..) => BuiltIn::PointSize,
        (HelperInvocation, ..) => BuiltIn::HelperInvocation,
        (BaseVertex | StartVertexLocation, ..) => BuiltIn::BaseVertex,
        (BaseInstance | StartInstanceLocation, ..) => BuiltIn::BaseInstance,
        (DrawIndex, ..) => BuiltIn::DrawIndex,
        (DeviceIndex, ..) => BuiltIn::DeviceIndex,
        (InnerCoverage, ..) => BuiltIn::FullyCoveredEXT,
        (Barycentrics, ..) if varying.interpolation == Interpolation::NoPerspective => {
            BuiltIn::BaryCoordNoPerspKHR
        }
        (Barycentrics, ..) => BuiltIn::BaryCoordKHR,
        (ShadingRate, _, StorageClass::Input) => BuiltIn::ShadingRateKHR,
        (ShadingRate, ..) => BuiltIn::PrimitiveShadingRateKHR,
        (OutputControlPointId | GeometryInstanceId, ..) => BuiltIn::InvocationId,
        (DomainLocation, ..) => BuiltIn::TessCoord,
        (TessFactor, ..) => BuiltIn::TessLevelOuter,
        (InsideTessFactor, ..) => BuiltIn::TessLevelInner,
        (CullPrimitive, ..) => BuiltIn::CullPrimitiveEXT,
        (Indices, ..) if varying.components == 1 => BuiltIn::PrimitivePointIndicesEXT,
        (Indices, ..) if varying.components == 2 => BuiltIn::PrimitiveLineIndicesEXT,
        (Indices, ..) => BuiltIn::PrimitiveTriangleIndicesEXT,
    })
}

/// Numbers the varyings that are not built in, in declaration or alphabetical order.
pub fn assign(reflection: &mut Reflection, options: &Options) -> Result<(), Diagnostic> {
    let stage = reflection.stage;
    let sides = [
        (StorageClass::Input, &mut reflection.inputs),
        (StorageClass::Output, &mut reflection.outputs),
    ];
    for (class, varyings) in sides {
        let mut located: Vec<_> = varyings.iter_mut().collect();
        located.retain(|varying| built_in_of(varying, stage, class).is_none());
        // Hull and domain shaders may declare control points and patch constants in either order.
        let is_patch = matches!(
            (stage, class),
            (Stage::Hull, StorageClass::Output) | (Stage::Domain, StorageClass::Input)
        );
        if options.alphabetical_locations || is_patch {
            located.sort_by_key(|varying| (varying.semantic.clone(), varying.semantic_index));
        }
        let any_stated = located.iter().any(|varying| varying.location.is_some());
        let (mut next, mut taken) = (0, Vec::new());
        for varying in located {
            let error = |message: &str| Err(Diagnostic::error(message).at(varying.span));
            let location = match varying.location {
                Some(stated) => stated,
                None if varying.system == Some(SystemValue::Target) => varying.semantic_index,
                None if any_stated => {
                    return error("this needs a [[vk::location]], since another has one");
                }
                None => next,
            };
            next =
                location.saturating_add((varying.scalar.bytes() * varying.components).div_ceil(16));
            for slot in (location..next).map(|it| (it, varying.blend_index.unwrap_or(0))) {
                if taken.contains(&slot) {
                    return error(&format!("location {} is used twice", slot.0));
                }
                taken.push(slot);
            }
            varying.location = Some(location);
        }
    }
    Ok(())
}
