//! From the YAML tree to a [`Pipeline`].

use warpline_shader_ir::{RegisterClass, Stage};

use super::yaml::Node;
use super::{
    Buffer, Drawing, Expectation, Format, Pipeline, Resource, Rule, Spelling, VertexAttribute,
};
use crate::compare::Tolerance;
use crate::error::Result;
use crate::job::{
    self, AddressMode, Comparison, Extent, Filter, Sampler, Specialization, Topology,
};
use crate::number::{Class, Number};

const STAGES: &[(&str, Stage)] = &[
    ("Compute", Stage::Compute),
    ("Vertex", Stage::Vertex),
    ("Hull", Stage::Hull),
    ("Domain", Stage::Domain),
    ("Geometry", Stage::Geometry),
    ("Amplification", Stage::Amplification),
    ("Mesh", Stage::Mesh),
    ("Pixel", Stage::Pixel),
];
const BOOLEANS: &[(&str, bool)] = &[("true", true), ("false", false), ("1", true), ("0", false)];
const LARGEST_PUSH_CONSTANT_OFFSET: usize = 65536;

pub(super) fn pipeline(root: &Node) -> Result<Pipeline> {
    let (shaders, specializations) = shaders(root.required("Shaders")?)?;
    if let Some(node) = root.get("AccelerationStructures") {
        return Err(node.error("a pipeline file cannot describe a scene; use `--bind`"));
    }
    let mut buffers: Vec<_> = root.list("Buffers")?.iter().map(buffer).collect::<Result<_>>()?;
    let samplers: Vec<_> = root.list("Samplers")?.iter().map(sampler).collect::<Result<_>>()?;
    let mut resources = root_parameters(root, &mut buffers)?;
    for (set, node) in (0..).zip(root.list("DescriptorSets")?) {
        for node in node.list("Resources")? {
            resources.push(Resource { set, ..resource(node, &mut buffers, &samplers)? });
        }
    }
    let results = root.list("Results")?.iter().map(|node| expectation(node, &buffers));
    let parameters = root.get("DispatchParameters");
    let draws = shaders.iter().any(|(stage, _)| *stage != Stage::Compute);
    let pipeline = Pipeline {
        shaders,
        specializations,
        resources,
        push_constants: push_constants(root)?,
        results: results.collect::<Result<_>>()?,
        groups: parameters
            .and_then(|it| it.get("DispatchGroupCount"))
            .map_or(Ok([1; 3]), groups)?,
        draw: draws
            .then(|| drawing(root.required("Bindings")?, parameters, &buffers))
            .transpose()?,
        buffers,
    };
    root.check_all_read()?;
    Ok(pipeline)
}

type Shaders = (Vec<(Stage, String)>, Vec<Specialization>);

fn shaders(list: &Node) -> Result<Shaders> {
    let (mut shaders, mut specializations) = Shaders::default();
    for (stage, node) in list.items()?.iter().enumerate() {
        shaders.push((node.required("Stage")?.choice(STAGES)?, name(node, "Entry")?));
        for node in node.list("SpecializationConstants")? {
            let id = node.required("ConstantID")?.number()?;
            if specializations.iter().any(|it| (it.stage, it.id) == (stage, id)) {
                return Err(node.error(format_args!("the constant with ID {id} is set twice")));
            }
            let format = node.required("Type")?.choice(Format::NAMES)?;
            let bytes = values(std::slice::from_ref(node.required("Value")?), format)?;
            specializations.push(Specialization { stage, id, bytes });
        }
    }
    match shaders[..] {
        [(Stage::Compute, _)] | [_, .., (Stage::Pixel, _)] => Ok((shaders, specializations)),
        _ => Err(list.error("expected one compute shader, or the stages of a draw in their order")),
    }
}

fn name(node: &Node, key: &str) -> Result<String> {
    Ok(node.required(key)?.text()?.to_owned())
}

fn groups(node: &Node) -> Result<[u32; 3]> {
    match node.items()? {
        [x, y, z] => Ok([x.number()?, y.number()?, z.number()?]),
        _ => Err(node.error("expected three numbers")),
    }
}

fn values(nodes: &[Node], format: Format) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for node in nodes {
        let text = node.text()?;
        let (number, text) = match (format.spelling, format.number.class) {
            (Spelling::Bits, _) if !text.contains('.') => {
                (Number::new(Class::Unsigned, format.number.bytes), text.into())
            }
            // Here, as in C, a hexadecimal integer in a list of floats stands for its value.
            (_, Class::Float) if text.contains("0x") && !text.contains('p') => {
                (format.number, format!("{text}p0"))
            }
            _ => (format.number, text.into()),
        };
        number.append(number.parse(&text).map_err(|cause| node.error(cause))?, &mut bytes);
    }
    Ok(bytes)
}

fn buffer(node: &Node) -> Result<Buffer> {
    let format = node.required("Format")?.choice(Format::NAMES)?;
    let buffer = Buffer {
        name: name(node, "Name")?,
        format,
        channels: node.number_or::<u8>("Channels", 1)?.into(),
        stride: node.number_or("Stride", 0)?,
        extent: node.get("OutputProps").map(extent).transpose()?.flatten(),
        contents: contents(node, format)?,
        counters: Vec::new(),
    };
    if let Some(extent) = buffer.extent {
        let texel = (buffer.stride as usize).max(format.texel(buffer.channels).bytes());
        let (size, needed) = (buffer.contents[0].len(), extent.texels().saturating_mul(texel));
        if size != needed {
            return Err(node.error(format_args!(
                "`{}` has {size} bytes, but its OutputProps need {needed}",
                buffer.name
            )));
        }
    }
    Ok(buffer)
}

fn contents(node: &Node, format: Format) -> Result<Vec<Vec<u8>>> {
    let count = usize::from(node.number_or("ArraySize", std::num::NonZeroU16::MIN)?.get());
    if let Some(size) = node.get("FillSize") {
        let total = job::zeros(count, size.number()?).map_err(|cause| size.error(cause))?;
        let mut bytes = vec![0; total.len() / count];
        if let Some(value) = node.get("FillValue") {
            let pattern = values(std::slice::from_ref(value), format)?;
            bytes.iter_mut().zip(pattern.iter().cycle()).for_each(|(byte, fill)| *byte = *fill);
        }
        return Ok(vec![bytes; count]);
    }
    let data = node.required("Data")?;
    if count == 1 {
        return Ok(vec![values(data.items()?, format)?]);
    }
    let lists = data.items()?.iter().map(|list| values(list.items()?, format));
    let lists: Vec<_> = lists.collect::<Result<_>>()?;
    if lists.len() != count || lists.iter().any(|list| list.len() != lists[0].len()) {
        return Err(data.error(format_args!("expected {count} lists of one length")));
    }
    Ok(lists)
}

fn extent(node: &Node) -> Result<Option<Extent>> {
    let side = |key| node.required(key)?.number();
    let size = [side("Width")?, side("Height")?, side("Depth")?];
    let extent = Extent { size, layers: 1, levels: node.number_or("MipLevels", 1)? };
    if !(1..=extent.most_levels()).contains(&extent.levels) {
        return Err(node.error(format_args!("expected 1 to {} mip levels", extent.most_levels())));
    }
    Ok((!size.contains(&0)).then_some(extent))
}

fn sampler(node: &Node) -> Result<(String, Sampler)> {
    let kinds = [("Sampler", false), ("SamplerComparison", true)];
    let comparison = node.choice_or("ComparisonOp", job::COMPARISONS, Comparison::Never)?;
    let sampler = Sampler {
        minify: node.choice_or("MinFilter", job::FILTERS, Filter::Linear)?,
        magnify: node.choice_or("MagFilter", job::FILTERS, Filter::Linear)?,
        between_levels: Filter::Nearest,
        address: node.choice_or("Address", job::ADDRESS_MODES, AddressMode::Clamp)?,
        lowest_level: node.number_or("MinLOD", 0.0)?,
        highest_level: node.number_or("MaxLOD", f32::MAX)?,
        level_bias: node.number_or("MipLODBias", 0.0)?,
        comparison: node.choice_or("Kind", &kinds, false)?.then_some(comparison),
    };
    Ok((name(node, "Name")?, sampler))
}

fn buffer_named(name: &Node, buffers: &[Buffer]) -> Result<usize> {
    let text = name.text()?;
    let index = buffers.iter().position(|buffer| buffer.name == text);
    index.ok_or_else(|| name.error(format_args!("no buffer is named `{text}`")))
}

fn resource(
    node: &Node,
    buffers: &mut [Buffer],
    samplers: &[(String, Sampler)],
) -> Result<Resource> {
    use RegisterClass::{B, S, T, U};
    let kind = node.required("Kind")?;
    let class = kind.choice(&[
        ("Buffer", T),
        ("StructuredBuffer", T),
        ("ByteAddressBuffer", T),
        ("Texture2D", T),
        ("SampledTexture2D", T),
        ("RWBuffer", U),
        ("RWStructuredBuffer", U),
        ("RWByteAddressBuffer", U),
        ("RWTexture2D", U),
        ("ConstantBuffer", B),
        ("Constant", B),
        ("Sampler", S),
    ])?;
    if let Some(reserved) = node.get("IsReserved").or(node.get("TilesMapped")) {
        return Err(reserved.error("partly mapped resources are not supported"));
    }
    let name = name(node, "Name")?;
    let buffer = (class != S).then(|| buffer_named(node.required("Name")?, buffers)).transpose()?;
    let sampler = (class == S || kind.text()? == "SampledTexture2D").then(|| {
        let found = samplers.iter().find(|(other, _)| *other == name).map(|&(_, sampler)| sampler);
        found.ok_or_else(|| node.error(format_args!("no sampler is named `{name}`")))
    });
    if let (true, Some(buffer)) = (node.choice_or("HasCounter", BOOLEANS, false)?, buffer) {
        buffers[buffer].counters = vec![0; buffers[buffer].contents.len()];
    }
    let register = node.get("DirectXBinding").map(|binding| {
        Ok::<_, crate::Error>((
            binding.required("Register")?.number()?,
            binding.number_or("Space", 0)?,
        ))
    });
    let vulkan = node.get("VulkanBinding");
    Ok(Resource {
        class,
        buffer,
        sampler: sampler.transpose()?,
        register: register.transpose()?,
        set: 0,
        kind: kind.text()?.trim_start_matches("RW").to_owned(),
        heap_index: node.get("HeapIndex").map(Node::number).transpose()?,
        binding: vulkan.map(|it| it.required("Binding")?.number()).transpose()?,
        counter_binding: vulkan
            .and_then(|it| it.get("CounterBinding"))
            .map(Node::number)
            .transpose()?,
        name,
    })
}

/// Root constants and descriptors state no register, so they are bound by name.
fn root_parameters(root: &Node, buffers: &mut [Buffer]) -> Result<Vec<Resource>> {
    let mut resources = Vec::new();
    let Some(settings) = root.get("RuntimeSettings").and_then(|it| it.get("DirectX")) else {
        return Ok(resources);
    };
    for node in settings.list("RootParameters")? {
        if node.required("Kind")?.text()? != "DescriptorTable" {
            resources.push(resource(node.get("Resource").unwrap_or(node), buffers, &[])?);
        }
    }
    Ok(resources)
}

fn push_constants(root: &Node) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for block in root.list("PushConstants")? {
        block.required("Stage")?.choice(STAGES)?;
        for node in block.list("Values")? {
            let offset: usize = node.required("Offset")?.number()?;
            if offset > LARGEST_PUSH_CONSTANT_OFFSET {
                return Err(node.error("the offset is too large for push constants"));
            }
            let data = values(node.list("Data")?, node.required("Format")?.choice(Format::NAMES)?)?;
            bytes.resize(bytes.len().max(offset + data.len()), 0);
            bytes[offset..][..data.len()].copy_from_slice(&data);
        }
    }
    Ok(bytes)
}

fn expectation(node: &Node, buffers: &[Buffer]) -> Result<Expectation> {
    let actual = buffer_named(node.required("Actual")?, buffers)?;
    let expected = buffer_named(node.required("Expected")?, buffers)?;
    let modes = [("Any", true), ("FTZ", false), ("Preserve", false)];
    let flushes_subnormals = node.choice_or("DenormMode", &modes, true)?;
    let loose = Tolerance { flushes_subnormals, ..Tolerance::default() };
    let rule = match node.required("Rule")?.choice(&[
        ("BufferExact", Rule::Exact),
        ("BufferFloatULP", Rule::Ulps(loose)),
        ("BufferFloatEpsilon", Rule::Epsilon(loose)),
    ])? {
        Rule::Exact => Rule::Exact,
        Rule::Ulps(_) => Rule::Ulps(Tolerance {
            ulps: node.required("ULPT")?.number()?,
            near_zero: node.number_or("ZeroTolerance", 0.0)?,
            ..loose
        }),
        Rule::Epsilon(_) => {
            Rule::Epsilon(Tolerance { epsilon: node.required("Epsilon")?.number()?, ..loose })
        }
    };
    let number = buffers[actual].format.number;
    if !matches!(rule, Rule::Exact)
        && (number.class != Class::Float || number != buffers[expected].format.number)
    {
        return Err(node.error("this rule compares two buffers of one float format"));
    }
    Ok(Expectation { name: name(node, "Result")?, rule, actual, expected })
}

fn drawing(node: &Node, parameters: Option<&Node>, buffers: &[Buffer]) -> Result<Drawing> {
    let attribute = |node: &Node| {
        let format = node.required("Format")?.choice(Format::NAMES)?;
        Ok(VertexAttribute {
            semantic: name(node, "Name")?,
            offset: node.required("Offset")?.number()?,
            texel: format.texel(node.required("Channels")?.number::<u8>()?.into()),
        })
    };
    let mut topology = node.get("Topology").map(|it| it.choice(Topology::NAMES)).transpose()?;
    if let Some(Topology::Patches(points)) = &mut topology {
        *points = node.number_or("PatchControlPoints", 0)?;
    }
    Ok(Drawing {
        topology,
        vertices: parameters.and_then(|it| it.get("VertexCount")).map(Node::number).transpose()?,
        vertex_buffer: node.get("VertexBuffer").map(|it| buffer_named(it, buffers)).transpose()?,
        attributes: node.list("VertexAttributes")?.iter().map(attribute).collect::<Result<_>>()?,
        target: buffer_named(node.required("RenderTarget")?, buffers)?,
    })
}
