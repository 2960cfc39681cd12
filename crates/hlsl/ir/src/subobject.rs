//! The parts of a Direct3D state object that a library declares beside its shaders.

use warpline_diagnostics::Span;

#[derive(Clone, Debug)]
pub struct Subobject {
    pub name: String,
    pub kind: SubobjectKind,
    /// Its members, as many of each sort as [`SubobjectKind::from_name`] says.
    pub texts: Vec<String>,
    pub numbers: Vec<u32>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubobjectKind {
    Config,
    GlobalRootSignature,
    LocalRootSignature,
    /// A subobject, and exports with semicolons between them.
    Association,
    ShaderConfig,
    PipelineConfig,
    PipelineConfigWithFlags,
    /// The any-hit and the closest-hit shader.
    TriangleHitGroup,
    /// Those, and the intersection shader.
    ProceduralHitGroup,
}

impl SubobjectKind {
    /// The kind with this name in HLSL, and how many strings and how many numbers it has.
    pub fn from_name(name: &str) -> Option<(Self, usize, usize)> {
        Some(match name {
            "StateObjectConfig" => (Self::Config, 0, 1),
            "GlobalRootSignature" => (Self::GlobalRootSignature, 1, 0),
            "LocalRootSignature" => (Self::LocalRootSignature, 1, 0),
            "SubobjectToExportsAssociation" => (Self::Association, 2, 0),
            "RaytracingShaderConfig" => (Self::ShaderConfig, 0, 2),
            "RaytracingPipelineConfig" => (Self::PipelineConfig, 0, 1),
            "RaytracingPipelineConfig1" => (Self::PipelineConfigWithFlags, 0, 2),
            "TriangleHitGroup" => (Self::TriangleHitGroup, 2, 0),
            "ProceduralPrimitiveHitGroup" => (Self::ProceduralHitGroup, 3, 0),
            _ => return None,
        })
    }
}
