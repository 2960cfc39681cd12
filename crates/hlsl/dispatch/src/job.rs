//! One run of a shader, described with no reference to a device: its data, what is bound where,
//! and the work to do.

pub use warpline_shader_ir::descriptor::{AddressMode, Comparison};

use warpline_shader_ir::Stage;
use warpline_shader_ir::reflection::Reflection;

use crate::error::{Result, error, fail};
use crate::number::Number;

/// The largest buffer or texture, in bytes. Shaders address them with 32 bits.
pub const LARGEST_MEMORY: usize = u32::MAX as usize;

#[derive(Clone, Debug, Default)]
pub struct Job {
    /// A device updates the ones that the shaders may write.
    pub memories: Vec<Memory>,
    pub bindings: Vec<Binding>,
    pub push_constants: Vec<u8>,
    pub specializations: Vec<Specialization>,
    pub addresses: Vec<Address>,
    /// The data in the record of a ray-tracing shader, by its position in the job.
    pub shader_records: Vec<(usize, Vec<u8>)>,
    pub work: Work,
    /// A device adds what the shaders give to `printf`.
    pub printed: String,
}

/// Eight bytes that the device fills with its address of the memory `target`.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    /// The memory in which they lie, or `None` for the push constants.
    pub holder: Option<usize>,
    pub offset: usize,
    pub target: usize,
}

impl Job {
    pub fn add(&mut self, memory: Memory) -> usize {
        self.memories.push(memory);
        self.memories.len() - 1
    }
}

/// The contents of one buffer, texture or counter.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub name: String,
    /// A texture's texels lie row by row with no padding, one mip level after another.
    pub bytes: Vec<u8>,
    /// How typed buffers and textures read the bytes.
    pub texel: Texel,
    pub extent: Option<Extent>,
}

impl Memory {
    pub fn untyped(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Memory { name: name.into(), bytes, texel: Texel::new(Number::U32, 1), extent: None }
    }

    /// The size of this memory as a texture, checked against the bytes that it holds.
    pub fn texture_extent(&self) -> Result<Extent> {
        let name = &self.name;
        let extent = self.extent.ok_or_else(|| error!("the texture `{name}` has no size"))?;
        if extent.texels().checked_mul(self.texel.bytes()) != Some(self.bytes.len()) {
            fail!(
                "`{name}` has {} bytes, which do not fit its size as a texture",
                self.bytes.len()
            );
        }
        Ok(extent)
    }
}

/// `count` times `size` bytes of zeros.
pub(crate) fn zeros(count: usize, size: usize) -> Result<Vec<u8>> {
    match count.checked_mul(size) {
        Some(bytes) if bytes <= LARGEST_MEMORY => Ok(vec![0; bytes]),
        _ => fail!("{count} elements of {size} bytes are over the limit of 4 GiB"),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texel {
    pub number: Number,
    pub channels: usize,
    /// A depth format, which comparison samplers need.
    pub depth: bool,
}

impl Texel {
    pub fn new(number: Number, channels: usize) -> Self {
        Texel { number, channels, depth: false }
    }

    pub fn bytes(self) -> usize {
        self.number.bytes * self.channels
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Width, height and depth of the largest level.
    pub size: [u32; 3],
    /// Array layers; a cube has six.
    pub layers: u32,
    pub levels: u32,
}

impl Extent {
    pub fn level_size(self, level: u32) -> [u32; 3] {
        self.size.map(|side| side.checked_shr(level).unwrap_or(0).max(1))
    }

    pub fn level_texels(self, level: u32) -> usize {
        let sides = self.level_size(level).into_iter();
        sides.fold(self.layers as usize, |texels, side| texels.saturating_mul(side as usize))
    }

    pub fn texels(self) -> usize {
        (0..self.levels).fold(0, |texels, level| self.level_texels(level).saturating_add(texels))
    }

    /// The number of levels down to a single texel.
    pub fn most_levels(self) -> u32 {
        self.size.into_iter().fold(1, u32::max).ilog2() + 1
    }
}

/// What one resource of one shader refers to.
#[derive(Clone, Debug)]
pub struct Binding {
    /// The position of the shader among those of the job.
    pub stage: usize,
    /// The position of the resource in that shader's reflection.
    pub resource: usize,
    /// One view, or one for each element of a resource array.
    pub views: Vec<View>,
}

/// Indices into [`Job::memories`], and a sampler where the resource is or includes one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct View {
    pub memory: Option<usize>,
    pub counter: Option<usize>,
    /// Of a scene for rays, whose `memory` has the corners of its triangles: two corners for each box.
    pub boxes: Option<usize>,
    pub sampler: Option<Sampler>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    pub minify: Filter,
    pub magnify: Filter,
    pub between_levels: Filter,
    pub address: AddressMode,
    pub lowest_level: f32,
    pub highest_level: f32,
    pub level_bias: f32,
    pub comparison: Option<Comparison>,
}

impl Default for Sampler {
    fn default() -> Self {
        Sampler {
            minify: Filter::Linear,
            magnify: Filter::Linear,
            between_levels: Filter::Linear,
            address: AddressMode::Clamp,
            lowest_level: 0.0,
            highest_level: f32::MAX,
            level_bias: 0.0,
            comparison: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    Linear,
}

pub(crate) const FILTERS: &[(&str, Filter)] =
    &[("Nearest", Filter::Nearest), ("Linear", Filter::Linear)];

pub(crate) const ADDRESS_MODES: &[(&str, AddressMode)] = &[
    ("Clamp", AddressMode::Clamp),
    ("Repeat", AddressMode::Repeat),
    ("Mirror", AddressMode::Mirror),
    ("Border", AddressMode::Border),
    ("MirrorOnce", AddressMode::MirrorOnce),
];

pub(crate) const COMPARISONS: &[(&str, Comparison)] = &[
    ("Never", Comparison::Never),
    ("Less", Comparison::Less),
    ("Equal", Comparison::Equal),
    ("LessEqual", Comparison::LessEqual),
    ("Greater", Comparison::Greater),
    ("NotEqual", Comparison::NotEqual),
    ("GreaterEqual", Comparison::GreaterEqual),
    ("Always", Comparison::Always),
];

/// The value of one specialisation constant.
#[derive(Clone, Debug)]
pub struct Specialization {
    pub stage: usize,
    pub id: u32,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub enum Work {
    Dispatch {
        groups: [u32; 3],
    },
    Draw(Draw),
    /// Each hit group lists its shaders by their positions in the job.
    Rays {
        size: [u32; 3],
        hit_groups: Vec<Vec<usize>>,
    },
}

impl Default for Work {
    fn default() -> Self {
        Work::Dispatch { groups: [1; 3] }
    }
}

/// A draw in which +Y is up, as in Direct3D. Nothing is culled or
/// blended, and a fragment passes if its depth is at most that of the earlier ones.
#[derive(Clone, Debug)]
pub struct Draw {
    pub topology: Topology,
    pub vertices: u32,
    pub instances: u32,
    /// What counts in their place if the draw begins with a mesh or amplification shader.
    pub groups: [u32; 3],
    pub front_is_clockwise: bool,
    pub attributes: Vec<Attribute>,
    /// The memories of `SV_Target0` and on. Pixels that are not drawn keep their contents.
    pub targets: Vec<Option<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    Points,
    Lines,
    Triangles,
    TriangleStrip,
    LinesWithAdjacency,
    TrianglesWithAdjacency,
    /// With this number of control points each.
    Patches(u32),
}

impl Topology {
    pub const NAMES: &[(&str, Self)] = &[
        ("PointList", Self::Points),
        ("LineList", Self::Lines),
        ("TriangleList", Self::Triangles),
        ("TriangleStrip", Self::TriangleStrip),
        ("LineListAdj", Self::LinesWithAdjacency),
        ("TriangleListAdj", Self::TrianglesWithAdjacency),
        ("PatchList", Self::Patches(0)),
    ];
}

/// Checks that these stages make a draw, and gives the topology that they take.
pub(crate) fn topology_for(shaders: &[Reflection], given: Option<Topology>) -> Result<Topology> {
    use Stage::*;
    let stages: Vec<_> = shaders.iter().map(|shader| shader.stage).collect();
    let vertices = shaders.get(1).map_or(0, |second| second.primitives.input_vertices);
    let needed = match stages[..] {
        [Vertex, Pixel] | [Mesh, Pixel] | [Amplification, Mesh, Pixel] => match given {
            Some(Topology::Patches(_)) => fail!("patches need a hull and a domain shader"),
            _ => return Ok(given.unwrap_or(Topology::Triangles)),
        },
        [Vertex, Hull, Domain, Pixel] | [Vertex, Hull, Domain, Geometry, Pixel] => match given {
            // A hull shader that reads no control points takes any number of them.
            Some(Topology::Patches(points @ 1..)) if vertices == 0 => Topology::Patches(points),
            _ => Topology::Patches(vertices.max(1)),
        },
        [Vertex, Geometry, Pixel] => match vertices {
            1 => Topology::Points,
            2 => Topology::Lines,
            3 if given == Some(Topology::TriangleStrip) => Topology::TriangleStrip,
            3 => Topology::Triangles,
            4 => Topology::LinesWithAdjacency,
            _ => Topology::TrianglesWithAdjacency,
        },
        _ => fail!(
            "the stages of a draw are vertex, [hull, domain,] [geometry,] pixel; or [amplification,] mesh, pixel"
        ),
    };
    match (given, needed) {
        (Some(Topology::Patches(0)), Topology::Patches(_)) | (None, _) => Ok(needed),
        (Some(given), _) if given == needed => Ok(needed),
        _ => fail!(
            "the topology does not give the {vertices} vertices that `{}` takes",
            shaders[1].entry
        ),
    }
}

/// One input of the vertex shader.
#[derive(Clone, Copy, Debug)]
pub struct Attribute {
    pub location: u32,
    pub memory: usize,
    pub offset: u32,
    pub stride: u32,
    pub texel: Texel,
}
