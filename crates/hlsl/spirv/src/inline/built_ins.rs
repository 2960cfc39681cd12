//! The built-in variables that inline SPIR-V names by number.

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};
use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::flat::Value;
use warpline_shader_ir::{Inline, InlineOperand, InlineShape, Rate, Scalar, Stage, Varying};

use super::Decorated;
use crate::function::{Result, Translator};
use crate::writer::Id;

/// What Vulkan says of a built-in variable. Integers may have either sign.
struct Rule {
    scalar: Scalar,
    components: u32,
    /// Its length, if it is an array.
    length: Option<u32>,
    read_in: &'static [Stage],
    written_in: &'static [Stage],
    /// Where the grammar gives a choice, or more than is needed, this is the one to take.
    capability: Option<Capability>,
}

fn rule(built_in: BuiltIn) -> Option<Rule> {
    use Scalar::{Bool, F32, U32};
    use {BuiltIn::*, Stage::*};
    const GROUPS: &[Stage] = Stage::WITH_GROUPS;
    const LAST: &[Stage] = &[Vertex, Domain, Geometry];
    const RASTER: &[Stage] = &[Vertex, Hull, Domain, Geometry, Amplification, Mesh, Pixel];
    const FIXED: &[Stage] = &[Compute, Vertex, Hull, Domain, Geometry, Amplification, Mesh, Pixel];
    const RAYS: &[Stage] = &[RayGeneration, Intersection, AnyHit, ClosestHit, Miss, Callable];
    let input = |scalar, components, read_in| Rule {
        scalar,
        components,
        length: None,
        read_in,
        written_in: &[],
        capability: None,
    };
    let output =
        |scalar, components, written_in| Rule { written_in, ..input(scalar, components, &[]) };
    let needing = |capability, rule| Rule { capability: Some(capability), ..rule };
    Some(match built_in {
        NumWorkgroups | WorkgroupId | LocalInvocationId | GlobalInvocationId => {
            input(U32, 3, GROUPS)
        }
        LocalInvocationIndex => input(U32, 1, GROUPS),
        NumSubgroups | SubgroupId => needing(Capability::GroupNonUniform, input(U32, 1, GROUPS)),
        SubgroupSize | SubgroupLocalInvocationId => {
            needing(Capability::GroupNonUniform, input(U32, 1, FIXED))
        }
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            needing(Capability::GroupNonUniformBallot, input(U32, 4, FIXED))
        }
        WarpsPerSMNV | SMCountNV | WarpIDNV | SMIDNV | DeviceIndex => input(U32, 1, FIXED),
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance => input(U32, 1, &[Vertex]),
        DrawIndex => {
            needing(Capability::DrawParameters, input(U32, 1, &[Vertex, Amplification, Mesh]))
        }
        ViewIndex => input(U32, 1, RASTER),
        InvocationId => needing(Capability::Shader, input(U32, 1, &[Hull, Geometry])),
        PatchVertices => input(U32, 1, &[Hull, Domain]),
        TessCoord => input(F32, 3, &[Domain]),
        PrimitiveId => needing(
            Capability::Shader,
            Rule { written_in: &[Geometry], ..input(U32, 1, &[Hull, Domain, Geometry, Pixel]) },
        ),
        Layer | ViewportIndex => {
            needing(Capability::Shader, Rule { written_in: LAST, ..input(U32, 1, &[Pixel]) })
        }
        Position => output(F32, 4, LAST),
        PointSize => output(F32, 1, LAST),
        PrimitiveShadingRateKHR => output(U32, 1, &[Vertex, Geometry]),
        FragCoord => input(F32, 4, &[Pixel]),
        PointCoord | SamplePosition => input(F32, 2, &[Pixel]),
        FrontFacing | HelperInvocation | FullyCoveredEXT => input(Bool, 1, &[Pixel]),
        SampleId | ShadingRateKHR | FragInvocationCountEXT => input(U32, 1, &[Pixel]),
        FragSizeEXT => input(U32, 2, &[Pixel]),
        SampleMask => Rule { length: Some(1), written_in: &[Pixel], ..input(U32, 1, &[Pixel]) },
        BaryCoordKHR | BaryCoordNoPerspKHR | BaryCoordPullModelAMD => input(F32, 3, &[Pixel]),
        BaryCoordNoPerspAMD
        | BaryCoordNoPerspCentroidAMD
        | BaryCoordNoPerspSampleAMD
        | BaryCoordSmoothAMD
        | BaryCoordSmoothCentroidAMD
        | BaryCoordSmoothSampleAMD => input(F32, 2, &[Pixel]),
        FragDepth => output(F32, 1, &[Pixel]),
        FragStencilRefEXT => output(U32, 1, &[Pixel]),
        LaunchIdKHR | LaunchSizeKHR => needing(Capability::RayTracingKHR, input(U32, 3, RAYS)),
        CullMaskKHR => input(U32, 1, &[Intersection, AnyHit, ClosestHit, Miss]),
        HitTriangleVertexPositionsKHR => {
            Rule { length: Some(3), ..input(F32, 3, &[AnyHit, ClosestHit]) }
        }
        _ => return None,
    })
}

/// The type and the number of the components of a built-in variable.
pub fn built_in_numbers(built_in: BuiltIn) -> Option<(Scalar, u32)> {
    rule(built_in).map(|rule| (rule.scalar, rule.components))
}

impl Rule {
    /// Its type, with integers like `declared`.
    fn shape(&self, declared: Option<Scalar>) -> InlineShape {
        let is_signed = self.scalar == Scalar::U32 && declared == Some(Scalar::I32);
        let numbers = InlineShape::Numbers(
            if is_signed { Scalar::I32 } else { self.scalar },
            self.components,
        );
        self.length.map_or(numbers.clone(), |length| InlineShape::Array(Box::new(numbers), length))
    }
}

fn scalar_of(shape: &InlineShape) -> Option<Scalar> {
    match shape {
        InlineShape::Numbers(scalar, _) => Some(*scalar),
        InlineShape::Array(element, _) => scalar_of(element),
        _ => None,
    }
}

impl Translator<'_> {
    /// Checks a use of a built-in variable, and gives its rule if it has one.
    fn check_built_in(
        &mut self,
        number: u32,
        class: StorageClass,
        shape: &InlineShape,
        span: Span,
    ) -> Result<Option<(BuiltIn, Rule)>> {
        let Some((built_in, rule)) = BuiltIn::from_u32(number).and_then(|it| Some((it, rule(it)?)))
        else {
            self.writer.lacks_rule(&format!("the built-in variable {number}"), span);
            return Ok(None);
        };
        let (stage, is_input) = (self.entry.stage, class == StorageClass::Input);
        if !if is_input { rule.read_in } else { rule.written_in }.contains(&stage) {
            let message = format!(
                "a {} shader cannot {} `{built_in:?}`",
                stage.name(),
                if is_input { "read" } else { "write" }
            );
            return Err(Diagnostic::error(message).at(span));
        }
        if rule.shape(scalar_of(shape)) != *shape {
            let length =
                rule.length.map_or(String::new(), |length| format!("an array of {length} with "));
            let message =
                format!("`{built_in:?}` must be {length}{} x {}", rule.components, rule.scalar);
            return Err(Diagnostic::error(message).at(span));
        }
        let operand = Operand::BuiltIn(built_in);
        match rule.capability.or(operand.required_capabilities().first().copied()) {
            Some(capability) => self.writer.needs(capability, span),
            None => self.writer.needs_extension(&operand.required_extensions(), span),
        }
        Ok(Some((built_in, rule)))
    }

    /// The variable, and its type in the module.
    fn inline_variable(
        &mut self,
        inline: &Inline,
        number: u32,
        class: StorageClass,
        shape: &InlineShape,
    ) -> Result<(Id, InlineShape)> {
        let known = self.check_built_in(number, class, shape, self.span)?;
        let shape = known.as_ref().map_or(shape.clone(), |(_, rule)| rule.shape(None));
        let variable = match known {
            Some((built_in, _)) if !self.entry.stage.is_ray_tracing() => {
                self.built_in_variable(class, built_in, None).id
            }
            _ => {
                let ty = self.writer.shape_type(&shape);
                self.whole_built_in(
                    class,
                    number,
                    ty,
                    scalar_of(&shape).is_some_and(Scalar::is_integer),
                )
            }
        };
        self.writer.decorate_inline(inline, variable, Decorated::BuiltIn(class));
        Ok((variable, shape))
    }

    pub(super) fn read_built_in(&mut self, inline: &Inline, number: u32) -> Result<Vec<Id>> {
        let declared = inline.result.as_ref().expect("an input has a type");
        let (variable, shape) =
            self.inline_variable(inline, number, StorageClass::Input, declared)?;
        let (ty, mut leaves) = (self.writer.shape_type(&shape), Vec::new());
        let whole = self.writer.load_variable(ty, variable);
        self.writer.take_apart(&shape, whole, &mut leaves);
        if shape != *declared {
            leaves.iter_mut().for_each(|id| *id = self.bitcast(*id, Scalar::U32, Scalar::I32));
        }
        Ok(leaves)
    }

    pub(super) fn write_built_in(
        &mut self,
        inline: &Inline,
        number: u32,
        mut values: &[Value],
    ) -> Result<()> {
        let [InlineOperand::Value(declared)] = &inline.operands[..] else {
            unreachable!("an output has a type")
        };
        let (variable, shape) =
            self.inline_variable(inline, number, StorageClass::Output, declared)?;
        let whole = if shape == *declared {
            self.put_together(declared, &mut values)?
        } else {
            // Each integer output has one component.
            let (signed, ty) = (self.id(values[0]), self.writer.shape_type(&shape));
            let word = self.bitcast(signed, Scalar::I32, Scalar::U32);
            if let InlineShape::Array(..) = shape {
                self.writer.op(Op::CompositeConstruct, ty, &[word])
            } else {
                word
            }
        };
        self.writer.effect(Op::Store, &[variable, whole]);
        Ok(())
    }

    pub fn check_built_in_varying(&mut self, varying: &Varying, class: StorageClass) -> Result<()> {
        let Some(number) = varying.inline_built_in else { return Ok(()) };
        let scalar = match BuiltIn::from_u32(number).and_then(built_in_numbers) {
            // A varying is never a `bool`.
            Some((Scalar::Bool, _)) if varying.scalar == Scalar::U32 => Scalar::Bool,
            Some(_) if varying.rate == Rate::Single => varying.scalar,
            _ => {
                let message =
                    format!("the built-in variable {number} cannot be such an input or output");
                return Err(Diagnostic::unsupported(message)
                    .at(varying.span)
                    .help("use `vk::ext_builtin_input` or `vk::ext_builtin_output`"));
            }
        };
        self.check_built_in(
            number,
            class,
            &InlineShape::Numbers(scalar, varying.components),
            varying.span,
        )
        .map(drop)
    }
}
