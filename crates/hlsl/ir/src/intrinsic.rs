//! The operations of single stages and of ray tracing, which pass through both forms of the IR.

use crate::{Scalar, Stage};

/// The flat form has the scalars of all operands in order, and the resources in a list of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// `(stream, vertex)`. The stream is a constant. The flat form has written the vertex before.
    EmitVertex,
    /// `(stream)`.
    RestartStrip,
    /// `(vertices, primitives)`.
    SetMeshOutputCounts,
    /// `(x, y, z, payload)`. It ends the shader.
    DispatchMesh,
    /// `(scene, flags, mask, hit group offset, hit group stride, miss index, ray, payload)`, where a
    /// ray is an origin, a least distance, a direction and a greatest distance.
    TraceRay,
    /// `(index, payload)`.
    CallShader,
    /// `(distance, kind, attributes) -> Bool`.
    ReportHit,
    /// This and the next end the shader.
    IgnoreHit,
    AcceptHitAndEndSearch,
    /// What a ray-tracing stage knows of its ray.
    ShaderValue(RayValue),
    /// Gives a `U32` that names a new ray query with these flags. In the flat form that is a
    /// constant, whose low [`QUERY_FLAG_BITS`] are the flags, and this operation is gone.
    NewQuery(u32),
    /// `(query, scene, flags, mask, ray)`.
    TraceRayInline,
    /// `(query) -> Bool`.
    Proceed,
    /// `(query)`, like the next.
    Abort,
    CommitTriangle,
    /// `(query, distance)`.
    CommitProcedural,
    /// `(query)`. Values of the ray alone are asked of the committed hit.
    QueryValue(Hit, RayValue),
    /// `printf`, with the index of its format in the module, and then any numbers.
    Print(usize),
    /// `() -> U64`, for a scope of SPIR-V's.
    ReadClock(u32),
    /// Each with the index of its [`crate::Inline`] in the module. Only a built-in input has no effect.
    Inline(usize),
    InlineBuiltIn(usize),
    /// Only in the flat form.
    InlineOutput(usize),
    /// Only in the flat form: copies a scalar or vector to a new variable, and gives a reference to it.
    Spill,
    /// `(reference)` gives what that variable holds by now.
    Reload,
    /// `(pointer) -> U32`: 1 if that part of a structured or byte-address buffer is mapped. The flat
    /// form has an operation of its own.
    IsMapped,
    /// Shader Model 6.8's `Barrier`, with its constant flags. The flat form has an operation of its own.
    Barrier {
        memory: u32,
        semantics: u32,
    },
    /// `(texture, sample) -> F32 x 2`, from the pixel's centre. Only DXIL sees it and the next two.
    SamplePosition,
    /// `(sample)`, likewise.
    TargetSamplePosition,
    /// `() -> U32`.
    TargetSampleCount,
}

pub const QUERY_FLAG_BITS: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hit {
    Candidate,
    Committed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RayValue {
    LaunchIndex,
    LaunchSize,
    Flags,
    WorldOrigin,
    WorldDirection,
    LeastDistance,
    Distance,
    ObjectOrigin,
    ObjectDirection,
    InstanceIndex,
    InstanceId,
    GeometryIndex,
    PrimitiveIndex,
    HitGroupOffset,
    /// Three rows of four, like the next.
    ObjectToWorld,
    WorldToObject,
    HitKind,
    Barycentrics,
    IsFrontFace,
    /// `COMMITTED_STATUS` or `CANDIDATE_TYPE`.
    Status,
    IsNonOpaqueProcedural,
}

impl RayValue {
    /// The type and the number of its scalars.
    pub fn scalars(self) -> (Scalar, u32) {
        use RayValue::*;
        match self {
            LaunchIndex | LaunchSize => (Scalar::U32, 3),
            WorldOrigin | WorldDirection | ObjectOrigin | ObjectDirection => (Scalar::F32, 3),
            LeastDistance | Distance => (Scalar::F32, 1),
            ObjectToWorld | WorldToObject => (Scalar::F32, 12),
            Barycentrics => (Scalar::F32, 2),
            IsFrontFace | IsNonOpaqueProcedural => (Scalar::Bool, 1),
            _ => (Scalar::U32, 1),
        }
    }
}

impl Intrinsic {
    pub fn has_effect(self) -> bool {
        !matches!(
            self,
            Self::ShaderValue(_)
                | Self::QueryValue(..)
                | Self::ReadClock(_)
                | Self::InlineBuiltIn(_)
                | Self::Spill
                | Self::Reload
                | Self::SamplePosition
                | Self::TargetSamplePosition
                | Self::TargetSampleCount
        )
    }

    /// Whether its first operand is a ray query.
    pub fn takes_query(self) -> bool {
        use Intrinsic::*;
        matches!(
            self,
            TraceRayInline | Proceed | Abort | CommitTriangle | CommitProcedural | QueryValue(..)
        )
    }

    pub fn is_vulkan_only(self) -> bool {
        matches!(
            self,
            Self::Print(_) | Self::ReadClock(_) | Self::Inline(_) | Self::InlineBuiltIn(_)
        )
    }

    /// The stages that have it, unless all do.
    pub fn stages(self) -> Option<&'static [Stage]> {
        use {RayValue::*, Stage::*};
        Some(match self {
            Self::EmitVertex | Self::RestartStrip => &[Geometry],
            Self::SetMeshOutputCounts => &[Mesh],
            Self::TargetSamplePosition | Self::TargetSampleCount => &[Pixel],
            Self::DispatchMesh => &[Amplification],
            Self::TraceRay => &[RayGeneration, ClosestHit, Miss],
            Self::CallShader => &[RayGeneration, ClosestHit, Miss, Callable],
            Self::ReportHit => &[Intersection],
            Self::IgnoreHit | Self::AcceptHitAndEndSearch => &[AnyHit],
            Self::ShaderValue(LaunchIndex | LaunchSize) => {
                &[RayGeneration, Intersection, AnyHit, ClosestHit, Miss, Callable]
            }
            Self::ShaderValue(Flags | WorldOrigin | WorldDirection | LeastDistance | Distance) => {
                &[Intersection, AnyHit, ClosestHit, Miss]
            }
            Self::ShaderValue(HitKind) => &[AnyHit, ClosestHit],
            Self::ShaderValue(_) => &[Intersection, AnyHit, ClosestHit],
            _ => return None,
        })
    }
}
