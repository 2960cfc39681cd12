//! A shader in the terms and numbers of Direct3D's reflection, which a container keeps as JSON in its private part.

use std::ffi::CStr;

use serde::{Deserialize, Serialize};
use warpline_shader_ir::reflection::{Layout, LayoutShape, ReflectedResource, Reflection};
use warpline_shader_ir::{
    Dimension, Normalization, RegisterClass, ResourceKind, Sampling, Scalar, Stage, SystemValue,
    Topology,
};

pub const PART: &[u8; 4] = b"PRIV";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Description {
    version: u32,
    pub is_library: bool,
    pub shader_version: u32,
    pub features: u64,
    pub threads: [u32; 3],
    pub is_per_sample: bool,
    /// The fields of `D3D12_SHADER_DESC` from `GSOutputTopology` to `TessellatorDomain`.
    pub stage_numbers: [u32; 9],
    /// Each with the fields of `D3D12_SHADER_INPUT_BIND_DESC`.
    pub bindings: Vec<Node>,
    /// A buffer has its kind and size, and holds variables. A variable has its offset and size, and
    /// holds its type. A type has the fields of `D3D12_SHADER_TYPE_DESC`, and holds its members as variables.
    pub buffers: Vec<Node>,
    /// Inputs, outputs and patch constants, each with the words of its record in the container.
    pub signatures: [Vec<Node>; 3],
    /// Of a library, by name. Each has its version and the two words of its features, and holds the
    /// resources that it uses, each with just its place in `bindings`.
    #[serde(default)]
    pub functions: Vec<Node>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Node {
    pub name: String,
    pub numbers: [u32; 9],
    pub children: Vec<Node>,
}

fn node(name: &str, given: &[u32], children: Vec<Node>) -> Node {
    Node {
        name: name.to_owned(),
        numbers: std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)),
        children,
    }
}

pub fn decode(container: &[u8]) -> Option<Description> {
    let (_, json) = warpline_dxil::parts(container)?.into_iter().find(|part| part.0 == PART)?;
    serde_json::from_slice(json).ok().filter(|it: &Description| it.version == FORMAT_VERSION)
}

pub fn encode(shader: &Reflection, parts: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    let part =
        |name: &[u8; 4]| parts.iter().find(|part| part.0 == name).map_or(&[][..], |part| part.1);
    let signatures = [b"ISG1", b"OSG1", b"PSG1"].map(|name| signature(part(name)));
    let mut description = Description {
        version: FORMAT_VERSION,
        is_library: !shader.exports.is_empty(),
        shader_version: part(b"DXIL").first_chunk().copied().map_or(0, u32::from_le_bytes),
        features: part(b"SFI0").first_chunk().copied().map_or(0, u64::from_le_bytes),
        threads: if shader.stage.has_groups() { shader.threads } else { [0; 3] },
        is_per_sample: shader.stage == Stage::Pixel
            && shader.inputs.iter().any(|it| {
                it.sampling == Sampling::Sample || it.system == Some(SystemValue::SampleIndex)
            }),
        stage_numbers: stage_numbers(shader, signatures[2].len() as u32),
        bindings: Vec::new(),
        buffers: Vec::new(),
        signatures,
        functions: Vec::new(),
    };
    let mut bound = Vec::new();
    for class in [RegisterClass::B, RegisterClass::S, RegisterClass::T, RegisterClass::U] {
        let used = shader.resources.iter().enumerate().filter(|(_, it)| {
            it.used && it.register.is_some_and(|register| register.class == class)
        });
        for ((position, resource), id) in used.zip(0..) {
            bound.push(position);
            description.bindings.push(binding(resource, id));
            description.buffers.extend(buffer(resource));
        }
    }
    let features = warpline_dxil::function_features(part(b"RDAT"));
    for (export, features) in shader.exports.iter().zip(features) {
        let version = u32::from(export.stage.number()) << 16 | description.shader_version & 0xffff;
        let used = (0..).zip(&bound).filter(|(_, position)| export.resources.contains(position));
        let used = used.map(|(place, _)| node("", &[place], Vec::new())).collect();
        description.functions.push(node(
            &export.name,
            &[version, features as u32, (features >> 32) as u32],
            used,
        ));
    }
    description.functions.sort_by(|first, second| first.name.cmp(&second.name));
    serde_json::to_vec(&description).expect("a description has only string keys")
}

fn stage_numbers(shader: &Reflection, patch_constants: u32) -> [u32; 9] {
    const PATCH_OF_NO_POINTS: u32 = 7;
    let it = shader.primitives;
    let (topology, domain) = (it.topology as u32, 1 + it.domain as u32);
    match shader.stage {
        Stage::Geometry => {
            let input = match it.input_vertices {
                4 => 6,
                6 => 7,
                vertices => vertices,
            };
            [1 + 2 * topology, it.output_vertices, input, 0, it.instances, 0, 0, 0, 0]
        }
        Stage::Hull => {
            let output =
                1 + topology + u32::from(it.counterclockwise && it.topology == Topology::Triangles);
            [
                0,
                0,
                PATCH_OF_NO_POINTS + it.input_vertices,
                patch_constants,
                0,
                it.output_vertices,
                output,
                1 + it.partitioning as u32,
                domain,
            ]
        }
        Stage::Domain => [0, 0, 0, patch_constants, 0, it.input_vertices, 0, 0, domain],
        _ => [0, 0, 0, patch_constants, 0, 0, 0, 0, 0],
    }
}

/// The records of a signature part. Reflection gives their names in capitals.
fn signature(part: &[u8]) -> Vec<Node> {
    let words: Vec<u32> = part.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let [count, _, records @ ..] = &words[..] else { return Vec::new() };
    let name = |offset: u32| {
        CStr::from_bytes_until_nul(&part[offset as usize..])
            .unwrap_or_default()
            .to_string_lossy()
            .to_uppercase()
    };
    records
        .chunks(8)
        .take(*count as usize)
        .map(|record| node(&name(record[1]), record, Vec::new()))
        .collect()
}

fn binding(resource: &ReflectedResource, id: u32) -> Node {
    const BUFFER: u32 = 1;
    const MIXED: u32 = 6;
    let (mut scalar, mut channels) = (Scalar::F32, 0);
    resource.element.iter().filter(|_| resource.kind.has_texels()).for_each(|texel| {
        texel.for_each_scalar(0, &mut |_, it| (scalar, channels) = (it, channels + 1))
    });
    let texel = match resource.normalization {
        Some(Normalization::Unsigned) => 1,
        Some(Normalization::Signed) => 2,
        None if scalar == Scalar::F64 => 7,
        None if scalar.is_float() => 5,
        None if scalar.is_signed() => 3,
        None => 4,
    };
    let (written, stride) = (u32::from(resource.writable), resource.stride.unwrap_or(0));
    let typed =
        |dimension, samples| [2 + 2 * written, (channels - 1) << 2, texel, dimension, samples];
    // The kind, the flags, the type of the data, the dimension, and the samples or the stride.
    let [kind, flags, data, dimension, samples] = match resource.kind {
        ResourceKind::TextureBuffer => [1, 1, 0, 0, 0],
        ResourceKind::Sampler { comparison } => [3, 2 * u32::from(comparison), 0, 0, 0],
        ResourceKind::StructuredBuffer | ResourceKind::AppendConsumeBuffer
            if resource.has_counter =>
        {
            [11, 0, MIXED, BUFFER, stride]
        }
        ResourceKind::StructuredBuffer | ResourceKind::AppendConsumeBuffer => {
            [5 + written, 0, MIXED, BUFFER, stride]
        }
        ResourceKind::ByteAddressBuffer => [7 + written, 0, MIXED, BUFFER, 0],
        ResourceKind::AccelerationStructure => [12, 0, 3, 0, u32::MAX],
        ResourceKind::TypedBuffer => typed(BUFFER, u32::MAX),
        ResourceKind::Texture { multisampled: true, arrayed, .. } => {
            typed(6 + u32::from(arrayed), 0)
        }
        ResourceKind::Texture { dimension, arrayed, .. } => {
            let first = match dimension {
                Dimension::D1 => 2,
                Dimension::D2 => 4,
                Dimension::D3 => 8,
                Dimension::Cube => 9,
            };
            typed(first + u32::from(arrayed), u32::MAX)
        }
        _ => [0, 1, 0, 0, 0],
    };
    let (number, space) = resource.register.map_or((0, 0), |it| (it.number, it.space));
    node(
        &resource.name,
        &[kind, number, resource.count.unwrap_or(0), flags, data, dimension, samples, space, id],
        Vec::new(),
    )
}

fn buffer(resource: &ReflectedResource) -> Option<Node> {
    const ELEMENT_OF_RESOURCE: u32 = 3;
    let layout = resource.element.as_ref().filter(|_| !resource.kind.has_texels())?;
    let constants =
        [u32::from(resource.kind == ResourceKind::TextureBuffer), layout.size.next_multiple_of(16)];
    let (numbers, variables) = match (&layout.shape, resource.stride) {
        (_, Some(stride)) => {
            ([ELEMENT_OF_RESOURCE, stride], vec![variable("$Element", 0, layout, 0)])
        }
        // The struct of a `cbuffer` has the buffer's name. A `ConstantBuffer` is one variable.
        (LayoutShape::Struct { name, members }, _) if *name == resource.name => (
            constants,
            members.iter().map(|it| variable(&it.name, it.offset, &it.layout, 0)).collect(),
        ),
        _ => (constants, vec![variable(&resource.name, 0, layout, 0)]),
    };
    Some(node(&resource.name, &numbers, variables))
}

/// A member's offset stands in its type.
fn variable(name: &str, offset: u32, layout: &Layout, offset_in_struct: u32) -> Node {
    let (mut inner, mut elements) = (layout, 0);
    while let LayoutShape::Array { element, length, .. } = &inner.shape {
        (inner, elements) = (element, elements.max(1) * length);
    }
    let numeric = |scalar, class, rows, columns, suffix: String| {
        let (stem, number) = scalar_type(scalar);
        node(
            &format!("{stem}{suffix}"),
            &[class, number, rows, columns, elements, 0, offset_in_struct],
            Vec::new(),
        )
    };
    let ty = match inner.shape {
        LayoutShape::Scalar { scalar } => numeric(scalar, 0, 1, 1, String::new()),
        LayoutShape::Vector { scalar, length } => numeric(scalar, 1, 1, length, length.to_string()),
        LayoutShape::Matrix { scalar, rows, columns, row_major, .. } => {
            numeric(scalar, 3 - u32::from(row_major), rows, columns, format!("{rows}x{columns}"))
        }
        LayoutShape::Struct { ref name, ref members } => {
            let mut scalars = 0;
            inner.for_each_scalar(0, &mut |_, _| scalars += 1);
            let variables = members
                .iter()
                .map(|it| variable(&it.name, it.offset, &it.layout, it.offset))
                .collect();
            node(
                name,
                &[5, 0, 1, scalars, elements, members.len() as u32, offset_in_struct],
                variables,
            )
        }
        LayoutShape::Array { .. } => unreachable!("arrays were taken off above"),
    };
    node(name, &[offset, layout.size], vec![ty])
}

fn scalar_type(scalar: Scalar) -> (&'static str, u32) {
    match scalar {
        Scalar::Bool => ("bool", 1),
        Scalar::I32 => ("int", 2),
        Scalar::F32 => ("float", 3),
        Scalar::U32 => ("uint", 19),
        Scalar::F64 => ("double", 39),
        Scalar::I16 => ("int16_t", 58),
        Scalar::U16 => ("uint16_t", 59),
        Scalar::F16 => ("float16_t", 60),
        Scalar::I64 => ("int64_t", 61),
        Scalar::U64 => ("uint64_t", 62),
        Scalar::Opaque(_) => unreachable!("only SPIR-V has inline types"),
    }
}
