//! A stage's inputs or outputs as Direct3D links them: named elements in a grid of four-column registers.

mod packing;

use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::reflection::Reflection;
use warpline_shader_ir::{
    Domain, Interpolation, Rate, Sampling, Scalar, Stage, SystemValue, Varying,
};

/// Which signature of which stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    VertexInput,
    /// Any vertex or control point before the rasteriser.
    Vertices,
    Patch,
    Primitives,
    PixelInput,
    PixelOutput,
}

/// How an element gets its register. Of those that share one, the earlier kinds lie further left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Packing {
    Arbitrary,
    System,
    TessFactor,
    /// Made by the rasteriser, so no earlier stage writes it.
    Generated,
    /// Shares registers only with other clip and cull distances.
    Distance,
    /// The register is the semantic index.
    Target,
    NoRegister,
}

/// What Direct3D knows of a system value that signatures list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Semantic {
    pub value: SystemValue,
    name: &'static str,
    /// Its number in metadata and in the pipeline state part.
    pub kind: u8,
    /// Its number in the signature parts; that of a tessellation factor is for quads.
    code: u32,
    /// The type in which it travels, if that is fixed.
    scalar: Option<Scalar>,
    packing: Packing,
}

const SEMANTICS: [Semantic; 21] = {
    use {Packing::*, Scalar::*, SystemValue as V};
    const fn row(
        value: SystemValue,
        name: &'static str,
        (kind, code): (u8, u32),
        scalar: Option<Scalar>,
        packing: Packing,
    ) -> Semantic {
        Semantic { value, name, kind, code, scalar, packing }
    }
    [
        row(V::VertexId, "SV_VertexID", (1, 6), Some(U32), System),
        row(V::InstanceId, "SV_InstanceID", (2, 8), Some(U32), System),
        row(V::Position, "SV_Position", (3, 1), Some(F32), System),
        row(V::RenderTargetArrayIndex, "SV_RenderTargetArrayIndex", (4, 4), Some(U32), System),
        row(V::ViewportArrayIndex, "SV_ViewportArrayIndex", (5, 5), Some(U32), System),
        row(V::ClipDistance, "SV_ClipDistance", (6, 2), Some(F32), Distance),
        row(V::CullDistance, "SV_CullDistance", (7, 3), Some(F32), Distance),
        row(V::PrimitiveId, "SV_PrimitiveID", (10, 7), Some(U32), Generated),
        row(V::SampleIndex, "SV_SampleIndex", (12, 10), Some(U32), NoRegister),
        row(V::IsFrontFace, "SV_IsFrontFace", (13, 9), Some(U32), Generated),
        row(V::Coverage, "SV_Coverage", (14, 66), Some(U32), NoRegister),
        row(V::Target, "SV_Target", (16, 64), None, Target),
        row(V::Depth, "SV_Depth", (17, 65), Some(F32), NoRegister),
        row(V::DepthLessEqual, "SV_DepthLessEqual", (18, 68), Some(F32), NoRegister),
        row(V::DepthGreaterEqual, "SV_DepthGreaterEqual", (19, 67), Some(F32), NoRegister),
        row(V::StencilRef, "SV_StencilRef", (20, 69), Some(U32), NoRegister),
        row(V::TessFactor, "SV_TessFactor", (25, 11), Some(F32), TessFactor),
        row(V::InsideTessFactor, "SV_InsideTessFactor", (26, 12), Some(F32), TessFactor),
        row(V::Barycentrics, "SV_Barycentrics", (28, 23), Some(F32), NoRegister),
        row(V::ShadingRate, "SV_ShadingRate", (29, 24), Some(U32), System),
        row(V::CullPrimitive, "SV_CullPrimitive", (30, 25), Some(Bool), NoRegister),
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterpolationMode {
    Undefined = 0,
    Constant = 1,
    Linear = 2,
    Centroid = 3,
    NoPerspective = 4,
    NoPerspectiveCentroid = 5,
    Sample = 6,
    NoPerspectiveSample = 7,
}

#[derive(Clone, Debug)]
pub struct Element {
    pub name: String,
    span: Span,
    pub system: Option<Semantic>,
    /// The semantic index of each row.
    pub indices: Vec<u32>,
    pub scalar: Scalar,
    pub columns: u32,
    pub interpolation: InterpolationMode,
    pub stream: u32,
    /// The first row and column, if it has a register.
    pub start: Option<(u32, u32)>,
    /// The columns that the code reads or writes, counted from the element's first.
    pub used_columns: u8,
}

impl Element {
    pub fn rows(&self) -> u32 {
        self.indices.len() as u32
    }

    pub fn is(&self, value: SystemValue) -> bool {
        self.system.is_some_and(|system| system.value == value)
    }

    fn packing(&self) -> Packing {
        self.system.map_or(Packing::Arbitrary, |system| system.packing)
    }

    pub fn kind(&self) -> u8 {
        self.system.map_or(0, |system| system.kind)
    }

    /// The number of a row's system value in the signature parts.
    pub fn code(&self, row: u32, domain: Domain) -> u32 {
        let code = self.system.map_or(0, |system| system.code);
        match domain {
            Domain::Triangles if self.packing() == Packing::TessFactor => code + 2,
            Domain::Isolines if self.packing() == Packing::TessFactor => code + 4 + row,
            _ => code,
        }
    }

    /// Moves a mask of this element's columns to those of its register.
    pub fn in_register(&self, columns: u8) -> u8 {
        columns << self.start.map_or(0, |(_, column)| column)
    }

    pub fn all_columns(&self) -> u8 {
        (1 << self.columns) - 1
    }

    /// The type's number in the signature and pipeline state parts.
    pub fn part_type(&self) -> u8 {
        match self.scalar {
            Scalar::I32 => 2,
            Scalar::F32 => 3,
            Scalar::U16 => 4,
            Scalar::I16 => 5,
            Scalar::F16 => 6,
            _ => 1,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub elements: Vec<Element>,
    /// For each varying, its element and its row there. A value that an operation gives has none.
    pub places: Vec<Option<(usize, u32)>>,
}

#[derive(Clone, Debug, Default)]
pub struct Signatures {
    pub inputs: Signature,
    pub outputs: Signature,
    /// The constants of a patch, or the outputs that a mesh shader has for each primitive.
    pub third: Signature,
}

impl Signatures {
    pub fn new(reflection: &Reflection) -> Result<Signatures, Diagnostic> {
        let Reflection { stage, inputs, outputs, .. } = reflection;
        let sides = match stage {
            Stage::Vertex => [Side::VertexInput, Side::Vertices],
            Stage::Pixel => [Side::PixelInput, Side::PixelOutput],
            _ => [Side::Vertices; 2],
        };
        Ok(Signatures {
            inputs: Signature::new(*stage, sides[0], inputs, true)?,
            outputs: Signature::new(*stage, sides[1], outputs, false)?,
            third: match stage {
                Stage::Domain => Signature::new(*stage, Side::Patch, inputs, true)?,
                Stage::Hull => Signature::new(*stage, Side::Patch, outputs, false)?,
                _ => Signature::new(*stage, Side::Primitives, outputs, false)?,
            },
        })
    }

    pub fn of(&mut self, varying: &Varying, is_input: bool) -> &mut Signature {
        match varying.rate {
            Rate::Patch | Rate::Primitive => &mut self.third,
            _ if is_input => &mut self.inputs,
            _ => &mut self.outputs,
        }
    }
}

/// Whether a signature lists it. An operation gives or takes each of the others.
fn is_listed(varying: &Varying, stage: Stage, is_input: bool) -> bool {
    use SystemValue::*;
    match varying.system {
        Some(Coverage) => !is_input,
        Some(PrimitiveId) => !matches!(stage, Stage::Hull | Stage::Domain),
        Some(
            PointSize | HelperInvocation | BaseVertex | BaseInstance | DrawIndex | DeviceIndex,
        )
        | None => true,
        Some(value) => SEMANTICS.iter().any(|row| row.value == value),
    }
}

impl Signature {
    fn new(
        stage: Stage,
        side: Side,
        varyings: &[Varying],
        is_input: bool,
    ) -> Result<Signature, Diagnostic> {
        let mut signature = Signature::default();
        for varying in varyings {
            let is_here = matches!(varying.rate, Rate::Patch | Rate::Primitive)
                == matches!(side, Side::Patch | Side::Primitives);
            if !is_here || !is_listed(varying, stage, is_input) {
                signature.places.push(None);
                continue;
            }
            let mut element = element(side, varying)?;
            match &mut element.system {
                Some(system) if system.value != SystemValue::PrimitiveId => {}
                Some(system) if stage == Stage::Geometry && is_input => {
                    (system.packing, element.interpolation) =
                        (Packing::NoRegister, InterpolationMode::Undefined);
                }
                Some(system) if stage == Stage::Mesh => system.packing = Packing::System,
                _ => {}
            }
            let index = match signature.continued_element(varying, &element) {
                Some(index) => {
                    signature.elements[index].indices.push(varying.semantic_index);
                    index
                }
                None => {
                    signature.elements.push(element);
                    signature.elements.len() - 1
                }
            };
            signature.places.push(Some((index, signature.elements[index].rows() - 1)));
        }
        for stream in signature.elements.chunk_by_mut(|first, second| first.stream == second.stream)
        {
            packing::assign_registers(side, stream)?;
        }
        Ok(signature)
    }

    /// The element of which the next varying is a further row. The rows of an array or a matrix stay one element, as
    /// do those of one member in an array of structs, so that they get the registers that DXC gives them.
    fn continued_element(&self, varying: &Varying, next: &Element) -> Option<usize> {
        let index = match next.packing() {
            Packing::TessFactor => self.elements.len().checked_sub(1)?,
            _ => (*self.places.get(self.places.len().checked_sub(varying.previous_row)?)?)?.0,
        };
        let element = &self.elements[index];
        let follows = match next.packing() {
            Packing::TessFactor => {
                element.indices.last()?.checked_add(1) == Some(varying.semantic_index)
            }
            _ => element.system.is_none() && element.span == next.span,
        };
        (follows && element.name == next.name).then_some(index)
    }

    pub fn has(&self, value: SystemValue) -> bool {
        self.elements.iter().any(|element| element.is(value))
    }

    /// Direct3D wants each column of a system value written somewhere.
    pub fn require_written(&self) -> Result<(), Diagnostic> {
        let is_checked =
            |element: &&Element| element.system.is_some() && !element.is(SystemValue::Target);
        match self
            .elements
            .iter()
            .filter(is_checked)
            .find(|element| element.used_columns != element.all_columns())
        {
            Some(element) => {
                Err(Diagnostic::error(format!("Direct3D needs all of `{}` written", element.name))
                    .at(element.span))
            }
            None => Ok(()),
        }
    }

    /// One more than the last position taken, where a position is `4 * register + column`.
    pub fn positions(&self, stream: u32) -> u32 {
        let end = |element: &Element| {
            element
                .start
                .map(|(row, column)| 4 * (row + element.rows() - 1) + column + element.columns)
        };
        self.elements
            .iter()
            .filter(|element| element.stream == stream)
            .filter_map(end)
            .max()
            .unwrap_or(0)
    }

    pub fn registers(&self, stream: u32) -> u32 {
        self.positions(stream).div_ceil(4)
    }

    /// A bit for each position that the code reads or writes.
    pub fn used_positions(&self, stream: u32) -> u128 {
        let mut used = 0;
        for element in self.elements.iter().filter(|element| element.stream == stream) {
            let Some((first_row, _)) = element.start else { continue };
            for row in first_row..first_row + element.rows() {
                used |= u128::from(element.in_register(element.used_columns)) << (4 * row);
            }
        }
        used
    }
}

fn element(side: Side, varying: &Varying) -> Result<Element, Diagnostic> {
    let refuse = |problem: &str| {
        Diagnostic::error(format!("`{}` {problem}", varying.semantic)).at(varying.span)
    };
    let system = SEMANTICS.into_iter().find(|row| Some(row.value) == varying.system);
    if varying.scalar.bits() == 64 {
        return Err(refuse("has a 64-bit type, which Direct3D cannot pass between stages"));
    }
    if system.is_none() && side == Side::PixelOutput {
        return Err(refuse("is not an output of a pixel shader in Direct3D"));
    }
    let is_position = system.is_some_and(|system| system.value == SystemValue::Position);

    let scalar = match system {
        Some(system) => system.scalar.unwrap_or(varying.scalar.stored()),
        None => varying.scalar,
    };
    let interpolation = match (varying.interpolation, varying.sampling) {
        _ if matches!(side, Side::VertexInput | Side::Patch | Side::PixelOutput) => {
            InterpolationMode::Undefined
        }
        _ if side == Side::Primitives => InterpolationMode::Constant,
        (interpolation, sampling)
            if is_position || interpolation == Interpolation::NoPerspective =>
        {
            match sampling {
                _ if !scalar.is_float() => InterpolationMode::Constant,
                Sampling::Center => InterpolationMode::NoPerspective,
                Sampling::Centroid => InterpolationMode::NoPerspectiveCentroid,
                Sampling::Sample => InterpolationMode::NoPerspectiveSample,
            }
        }
        (interpolation, _) if !scalar.is_float() || interpolation == Interpolation::Flat => {
            InterpolationMode::Constant
        }
        (_, Sampling::Center) => InterpolationMode::Linear,
        (_, Sampling::Centroid) => InterpolationMode::Centroid,
        (_, Sampling::Sample) => InterpolationMode::Sample,
    };
    Ok(Element {
        name: system.map_or(&*varying.semantic, |system| system.name).to_owned(),
        span: varying.span,
        system,
        indices: vec![varying.semantic_index],
        scalar,
        columns: if is_position { 4 } else { varying.components },
        interpolation,
        stream: varying.stream,
        start: None,
        used_columns: 0,
    })
}
