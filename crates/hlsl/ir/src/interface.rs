//! What flows into and out of a shader stage.

use serde::Serialize;
use warpline_diagnostics::Span;

use crate::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Compute,
    Vertex,
    Hull,
    Domain,
    Geometry,
    Amplification,
    Mesh,
    Pixel,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

impl Stage {
    /// In the order of the variants: the name in `[shader]`, the start of the profile, and DXIL's number.
    const ROWS: [(Stage, &str, &str, u8); 14] = [
        (Stage::Compute, "compute", "cs", 5),
        (Stage::Vertex, "vertex", "vs", 1),
        (Stage::Hull, "hull", "hs", 3),
        (Stage::Domain, "domain", "ds", 4),
        (Stage::Geometry, "geometry", "gs", 2),
        (Stage::Amplification, "amplification", "as", 14),
        (Stage::Mesh, "mesh", "ms", 13),
        (Stage::Pixel, "pixel", "ps", 0),
        (Stage::RayGeneration, "raygeneration", "lib", 7),
        (Stage::Intersection, "intersection", "lib", 8),
        (Stage::AnyHit, "anyhit", "lib", 9),
        (Stage::ClosestHit, "closesthit", "lib", 10),
        (Stage::Miss, "miss", "lib", 11),
        (Stage::Callable, "callable", "lib", 12),
    ];

    /// The stages whose threads come in groups with shared memory.
    pub const WITH_GROUPS: &[Stage] = &[Stage::Compute, Stage::Amplification, Stage::Mesh];

    pub fn all() -> impl Iterator<Item = Stage> {
        Self::ROWS.iter().map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        Self::ROWS[self as usize].1
    }

    pub fn profile_prefix(self) -> &'static str {
        Self::ROWS[self as usize].2
    }

    pub fn number(self) -> u8 {
        Self::ROWS[self as usize].3
    }

    pub fn has_groups(self) -> bool {
        Self::WITH_GROUPS.contains(&self)
    }

    pub fn is_ray_tracing(self) -> bool {
        self.profile_prefix() == "lib"
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topology {
    #[default]
    Points,
    Lines,
    Triangles,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    #[default]
    Isolines,
    Triangles,
    Quads,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Partitioning {
    #[default]
    Integer,
    PowerOfTwo,
    FractionalOdd,
    FractionalEven,
}

/// What a hull, domain, geometry or mesh shader takes and makes. Other stages leave the defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Primitives {
    /// The vertices of a primitive, or the control points of a patch.
    pub input_vertices: u32,
    /// The control points of a hull shader, or the most vertices that the shader may write.
    pub output_vertices: u32,
    pub output_primitives: u32,
    /// How often a geometry shader runs for each primitive, and how many streams it has.
    pub instances: u32,
    pub streams: u32,
    pub topology: Topology,
    pub counterclockwise: bool,
    pub domain: Domain,
    pub partitioning: Partitioning,
    /// The bits of the `F32` in `[maxtessfactor]`.
    #[serde(skip)]
    pub largest_factor: Option<u32>,
}

/// What a varying has one value for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rate {
    /// The invocation, or each vertex that a geometry shader emits.
    #[default]
    Single,
    /// Each element of an array of vertices or control points.
    Vertex,
    Patch,
    Primitive,
}

/// One of the arrays that a mesh shader fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeshArray {
    Vertices,
    Indices,
    Primitives,
}

/// The meaning of an `SV_` semantic or a `[[vk::builtin]]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SystemValue {
    DispatchThreadId,
    GroupId,
    GroupThreadId,
    GroupIndex,
    VertexId,
    InstanceId,

    Position,
    ClipDistance,
    CullDistance,
    RenderTargetArrayIndex,
    ViewportArrayIndex,
    ViewId,
    PrimitiveId,
    IsFrontFace,
    SampleIndex,
    Coverage,
    Target,
    Depth,
    DepthGreaterEqual,
    DepthLessEqual,
    StencilRef,
    InnerCoverage,
    Barycentrics,
    ShadingRate,
    OutputControlPointId,
    DomainLocation,
    TessFactor,
    InsideTessFactor,
    GeometryInstanceId,
    CullPrimitive,
    /// The corners of a mesh shader's primitive.
    Indices,
    StartVertexLocation,
    StartInstanceLocation,
    /// This and the following exist in Vulkan only.
    PointSize,
    HelperInvocation,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    DeviceIndex,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Interpolation {
    #[default]
    Perspective,
    NoPerspective,
    Flat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampling {
    #[default]
    Center,
    Centroid,
    Sample,
}

/// One scalar or vector input or output. A front end splits structs into members, and arrays and
/// matrices into rows with consecutive semantic indices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Varying {
    /// The semantic as written, without its trailing number.
    pub semantic: String,
    pub semantic_index: u32,
    /// `None` where the semantic is ordinary data, as `SV_Position` is for a vertex shader's input.
    pub system: Option<SystemValue>,
    pub rate: Rate,
    /// Of a geometry shader's output.
    pub stream: u32,
    /// For each component, its place among the leaves of the source's value, or of one vertex.
    #[serde(skip)]
    pub leaves: Vec<u32>,
    /// How far back in its list the previous row of the same array, matrix or member of an array's elements is, or 0.
    #[serde(skip)]
    pub previous_row: usize,
    pub scalar: Scalar,
    pub components: u32,
    /// As written. Back ends make integers flat.
    pub interpolation: Interpolation,
    pub sampling: Sampling,
    /// From `[[vk::location]]`; in a SPIR-V reflection, the location that was assigned.
    pub location: Option<u32>,
    /// From `[[vk::index]]`, for dual-source blending.
    pub blend_index: Option<u32>,
    pub precise: bool,
    /// Of a `min*` type.
    #[serde(skip)]
    pub relaxed: bool,
    /// As in [`crate::Member`].
    #[serde(skip)]
    pub inline: Option<usize>,
    /// SPIR-V's number, if a decoration makes it a built-in variable.
    #[serde(skip)]
    pub inline_built_in: Option<u32>,
    #[serde(skip)]
    pub span: Span,
}

impl Varying {
    pub fn mesh_array(&self) -> MeshArray {
        match self.rate {
            _ if self.system == Some(SystemValue::Indices) => MeshArray::Indices,
            Rate::Primitive => MeshArray::Primitives,
            _ => MeshArray::Vertices,
        }
    }

    pub fn new(semantic: impl Into<String>, scalar: Scalar, components: u32, span: Span) -> Self {
        Varying {
            semantic: semantic.into(),
            semantic_index: 0,
            system: None,
            rate: Rate::Single,
            stream: 0,
            leaves: Vec::new(),
            previous_row: 0,
            scalar,
            components,
            interpolation: Interpolation::default(),
            sampling: Sampling::default(),
            location: None,
            blend_index: None,
            precise: false,
            relaxed: false,
            inline: None,
            inline_built_in: None,
            span,
        }
    }
}
