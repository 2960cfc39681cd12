//! The types and constants that need no declaration, and the names of features that are refused.
//!
//! They are recognised from their spelling when first met, so nothing is set up at start.

use warpline_shader_ir::{Dimension, ResourceKind, Topology};

use crate::types::{Numeric, Primitive, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predeclared {
    Void,
    /// With the meaning that it has without `-enable-16bit-types`.
    Numeric(Numeric),
    Vector,
    Matrix,
    Resource {
        kind: ResourceKind,
        writable: bool,
    },
    Stream(Topology),
    Patch {
        is_output: bool,
    },
    RayQuery,
    Vulkan(VulkanType),
    /// With the name and the number of floats of each member.
    Struct(&'static [(&'static str, u32)]),
    /// A type of the named feature.
    Unsupported(&'static str),
}

/// The templates of the namespace `vk` that are no textures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VulkanType {
    BufferPointer,
    Sized,
    Opaque,
    Constant,
    Literal,
    ResultId,
}

impl Predeclared {
    pub fn named(name: &str) -> Option<Predeclared> {
        match name {
            "void" => Some(Predeclared::Void),
            "vector" => Some(Predeclared::Vector),
            "matrix" => Some(Predeclared::Matrix),
            "InputPatch" | "OutputPatch" => {
                Some(Predeclared::Patch { is_output: name == "OutputPatch" })
            }
            "RayQuery" => Some(Predeclared::RayQuery),
            "RayDesc" => Some(Predeclared::Struct(&[
                ("Origin", 3),
                ("TMin", 1),
                ("Direction", 3),
                ("TMax", 1),
            ])),
            "BuiltInTriangleIntersectionAttributes" => {
                Some(Predeclared::Struct(&[("barycentrics", 2)]))
            }
            "RAY_FLAG"
            | "COMMITTED_STATUS"
            | "CANDIDATE_TYPE"
            | "MEMORY_TYPE_FLAG"
            | "BARRIER_SEMANTIC_FLAG" => numeric("uint").map(Predeclared::Numeric),
            _ if let Some(row) = STREAMS.iter().find(|row| row.0 == name) => {
                Some(Predeclared::Stream(row.1))
            }
            _ => numeric(name)
                .map(Predeclared::Numeric)
                .or_else(|| resource(name))
                .or_else(|| unsupported_type(name).map(Predeclared::Unsupported)),
        }
    }

    /// A type of the namespace `vk`.
    pub fn in_vulkan(name: &str) -> Option<Predeclared> {
        Some(Predeclared::Vulkan(match name {
            "BufferPointer" => VulkanType::BufferPointer,
            "SpirvType" => VulkanType::Sized,
            "SpirvOpaqueType" => VulkanType::Opaque,
            "integral_constant" => VulkanType::Constant,
            "Literal" => VulkanType::Literal,
            "ext_result_id" => VulkanType::ResultId,
            _ => {
                let texture = name.strip_prefix("Sampled")?.replace("CUBE", "Cube");
                return resource(&texture)
                    .filter(|_| texture.starts_with("Texture") && texture != "TextureBuffer");
            }
        }))
    }

    pub fn is_template(self) -> bool {
        !matches!(self, Predeclared::Void | Predeclared::Numeric(_) | Predeclared::Struct(_))
    }

    /// A `uint` constant of ray tracing or of `Barrier`.
    pub fn constant(name: &str) -> Option<u32> {
        const RAY_FLAGS: [&str; 10] = [
            "FORCE_OPAQUE",
            "FORCE_NON_OPAQUE",
            "ACCEPT_FIRST_HIT_AND_END_SEARCH",
            "SKIP_CLOSEST_HIT_SHADER",
            "CULL_BACK_FACING_TRIANGLES",
            "CULL_FRONT_FACING_TRIANGLES",
            "CULL_OPAQUE",
            "CULL_NON_OPAQUE",
            "SKIP_TRIANGLES",
            "SKIP_PROCEDURAL_PRIMITIVES",
        ];
        Some(match name {
            "RAY_FLAG_NONE" | "COMMITTED_NOTHING" | "CANDIDATE_NON_OPAQUE_TRIANGLE" => 0,
            "COMMITTED_TRIANGLE_HIT" | "CANDIDATE_PROCEDURAL_PRIMITIVE" => 1,
            "COMMITTED_PROCEDURAL_PRIMITIVE_HIT" => 2,
            "UAV_MEMORY" | "GROUP_SYNC" => 1,
            "GROUP_SHARED_MEMORY" | "GROUP_SCOPE" => 2,
            "NODE_INPUT_MEMORY" | "DEVICE_SCOPE" => 4,
            "NODE_OUTPUT_MEMORY" => 8,
            "ALL_MEMORY" => 15,
            // Direct3D spells these two so.
            "STATE_OBJECT_FLAGS_ALLOW_LOCAL_DEPENDENCIES_ON_EXTERNAL_DEFINITONS" => 1,
            "STATE_OBJECT_FLAGS_ALLOW_EXTERNAL_DEPENDENCIES_ON_LOCAL_DEFINITIONS" => 2,
            "STATE_OBJECT_FLAG_ALLOW_STATE_OBJECT_ADDITIONS" => 4,
            "RAYTRACING_PIPELINE_FLAG_NONE" => 0,
            "RAYTRACING_PIPELINE_FLAG_SKIP_TRIANGLES" => 0x100,
            "RAYTRACING_PIPELINE_FLAG_SKIP_PROCEDURAL_PRIMITIVES" => 0x200,
            "HIT_KIND_TRIANGLE_FRONT_FACE" => 254,
            "HIT_KIND_TRIANGLE_BACK_FACE" => 255,
            _ => {
                let flag = name.strip_prefix("RAY_FLAG_")?;
                1 << RAY_FLAGS.iter().position(|known| *known == flag)?
            }
        })
    }

    /// A constant of the namespace `vk`.
    pub fn vulkan_constant(name: &str) -> Option<u32> {
        let scopes =
            ["CrossDevice", "Device", "Workgroup", "Subgroup", "Invocation", "QueueFamily"];
        (0..)
            .zip(scopes)
            .find(|(_, scope)| name.strip_suffix("Scope") == Some(scope))
            .map(|it| it.0)
    }
}

const STREAMS: [(&str, Topology); 3] = [
    ("PointStream", Topology::Points),
    ("LineStream", Topology::Lines),
    ("TriangleStream", Topology::Triangles),
];

pub fn stream_name(topology: Topology) -> &'static str {
    STREAMS[topology as usize].0
}

fn numeric(name: &str) -> Option<Numeric> {
    let size = |digit: &u8| u32::from(digit - b'0');
    let (stem, shape) = match name.as_bytes() {
        [stem @ .., rows @ b'1'..=b'4', b'x', columns @ b'1'..=b'4'] => {
            (stem, Shape::Matrix(size(rows), size(columns)))
        }
        [stem @ .., length @ b'1'..=b'4'] => (stem, Shape::Vector(size(length))),
        stem => (stem, Shape::Scalar),
    };
    let primitive = match stem {
        b"bool" => Primitive::Bool,
        b"int" | b"int32_t" => Primitive::Int,
        b"uint" | b"uint32_t" | b"dword" => Primitive::Uint,
        b"int8_t4_packed" | b"uint8_t4_packed" if shape == Shape::Scalar => Primitive::Uint,
        b"int16_t" => Primitive::Int16,
        b"uint16_t" => Primitive::Uint16,
        b"int64_t" => Primitive::Int64,
        b"uint64_t" => Primitive::Uint64,
        b"half" => Primitive::WideHalf,
        b"float16_t" => Primitive::Float16,
        b"float" | b"float32_t" => Primitive::Float,
        b"double" | b"float64_t" => Primitive::Double,
        b"min16float" => Primitive::MinFloat,
        b"min10float" => Primitive::Min10Float,
        b"min16int" => Primitive::MinInt,
        b"min12int" => Primitive::Min12Int,
        b"min16uint" => Primitive::MinUint,
        _ => return None,
    };
    Some(Numeric { primitive, shape })
}

const fn texture(dimension: Dimension, arrayed: bool, multisampled: bool) -> ResourceKind {
    ResourceKind::Texture { dimension, arrayed, multisampled }
}

/// Each name, its kind, and whether it has a form with `RW` in front.
const RESOURCES: [(&str, ResourceKind, bool); 20] = [
    ("RaytracingAccelerationStructure", ResourceKind::AccelerationStructure, false),
    ("SubpassInput", ResourceKind::InputAttachment { multisampled: false }, false),
    ("SubpassInputMS", ResourceKind::InputAttachment { multisampled: true }, false),
    ("StructuredBuffer", ResourceKind::StructuredBuffer, true),
    ("ByteAddressBuffer", ResourceKind::ByteAddressBuffer, true),
    ("Buffer", ResourceKind::TypedBuffer, true),
    ("ConstantBuffer", ResourceKind::ConstantBuffer, false),
    ("TextureBuffer", ResourceKind::TextureBuffer, false),
    ("Texture1D", texture(Dimension::D1, false, false), true),
    ("Texture1DArray", texture(Dimension::D1, true, false), true),
    ("Texture2D", texture(Dimension::D2, false, false), true),
    ("Texture2DArray", texture(Dimension::D2, true, false), true),
    ("Texture2DMS", texture(Dimension::D2, false, true), true),
    ("Texture2DMSArray", texture(Dimension::D2, true, true), true),
    ("Texture3D", texture(Dimension::D3, false, false), true),
    ("TextureCube", texture(Dimension::Cube, false, false), false),
    ("TextureCubeArray", texture(Dimension::Cube, true, false), false),
    ("SamplerState", ResourceKind::Sampler { comparison: false }, false),
    ("sampler", ResourceKind::Sampler { comparison: false }, false),
    ("SamplerComparisonState", ResourceKind::Sampler { comparison: true }, false),
];

fn resource(name: &str) -> Option<Predeclared> {
    if matches!(name, "AppendStructuredBuffer" | "ConsumeStructuredBuffer") {
        let kind = ResourceKind::AppendConsumeBuffer;
        return Some(Predeclared::Resource { kind, writable: true });
    }
    let stem = name.strip_prefix("RW").or(name.strip_prefix("RasterizerOrdered"));
    let (_, kind, can_write) = RESOURCES.iter().find(|row| row.0 == stem.unwrap_or(name))?;
    let writable = stem.is_some();
    (*can_write || !writable).then_some(Predeclared::Resource { kind: *kind, writable })
}

/// The name of a resource type, without `RW` and its element.
pub fn resource_stem(kind: ResourceKind) -> &'static str {
    RESOURCES.iter().find(|row| row.1 == kind).map_or("ConstantBuffer", |row| row.0)
}

fn unsupported_type(name: &str) -> Option<&'static str> {
    Some(match name {
        _ if warpline_shader_ir::SubobjectKind::from_name(name).is_some() => {
            "subobjects that are not plain globals"
        }
        "string" => "string variables",

        "FeedbackTexture2D" | "FeedbackTexture2DArray" => "sampler feedback",

        "NodeOutput" | "NodeOutputArray" | "EmptyNodeInput" | "EmptyNodeOutput" => "work graphs",
        "sampler1D" | "sampler2D" | "sampler3D" | "samplerCUBE" => "Direct3D 9 samplers",

        _ if name.ends_with("NodeInputRecord") || name.ends_with("NodeInputRecords") => {
            "work graphs"
        }
        _ => return None,
    })
}

/// The feature that an undeclared function or constant belongs to.
pub fn unsupported_function(name: &str) -> Option<&'static str> {
    Some(match name {
        "abort" => "shader debug output",
        _ if name.starts_with("Process") && name.contains("TessFactors") => {
            "helpers for tessellation factors"
        }
        "tex1D" | "tex2D" | "tex3D" | "texCUBE" | "tex2Dlod" => "Direct3D 9 samplers",
        _ => return None,
    })
}
