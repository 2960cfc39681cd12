//! The pipeline descriptions of LLVM's offload test suite: data, bindings and expected results
//! in one YAML file.

mod bind;
mod read;
mod report;
mod yaml;

use warpline_shader_ir::{RegisterClass, Stage};

use crate::compare::Tolerance;
use crate::error::{Result, error};
use crate::job::{Extent, Sampler, Specialization, Texel, Topology};
use crate::number::{Class, Number};

pub struct Pipeline {
    /// The stage and entry point of each shader.
    pub shaders: Vec<(Stage, String)>,
    specializations: Vec<Specialization>,
    buffers: Vec<Buffer>,
    resources: Vec<Resource>,
    push_constants: Vec<u8>,
    results: Vec<Expectation>,
    groups: [u32; 3],
    draw: Option<Drawing>,
}

impl Pipeline {
    /// Reads a description. `file` is its name in messages.
    pub fn parse(file: &str, text: &str) -> Result<Pipeline> {
        let pipeline = yaml::Node::parse(text).and_then(|root| read::pipeline(&root));
        pipeline.map_err(|cause| error!("{file}:{cause}"))
    }
}

/// How a buffer's values are written.
#[derive(Clone, Copy, PartialEq)]
struct Format {
    number: Number,
    spelling: Spelling,
}

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Decimal,
    /// The bits of each value in hexadecimal.
    Bits,
    Depth,
}

impl Format {
    const NAMES: &[(&str, Format)] = &[
        ("Hex8", Format::new(Class::Unsigned, 1, Spelling::Bits)),
        ("Hex16", Format::new(Class::Unsigned, 2, Spelling::Bits)),
        ("Hex32", Format::new(Class::Unsigned, 4, Spelling::Bits)),
        ("Hex64", Format::new(Class::Unsigned, 8, Spelling::Bits)),
        ("UInt16", Format::new(Class::Unsigned, 2, Spelling::Decimal)),
        ("UInt32", Format::new(Class::Unsigned, 4, Spelling::Decimal)),
        ("UInt64", Format::new(Class::Unsigned, 8, Spelling::Decimal)),
        ("Int16", Format::new(Class::Signed, 2, Spelling::Decimal)),
        ("Int32", Format::new(Class::Signed, 4, Spelling::Decimal)),
        ("Int64", Format::new(Class::Signed, 8, Spelling::Decimal)),
        ("Float16", Format::new(Class::Float, 2, Spelling::Bits)),
        ("Float32", Format::new(Class::Float, 4, Spelling::Decimal)),
        ("Float64", Format::new(Class::Float, 8, Spelling::Decimal)),
        ("Depth32", Format::new(Class::Float, 4, Spelling::Depth)),
        ("Bool", Format::new(Class::Bool, 4, Spelling::Decimal)),
    ];

    const fn new(class: Class, bytes: usize, spelling: Spelling) -> Self {
        Format { number: Number::new(class, bytes), spelling }
    }

    fn texel(self, channels: usize) -> Texel {
        Texel { number: self.number, channels, depth: self.spelling == Spelling::Depth }
    }
}

struct Buffer {
    name: String,
    format: Format,
    channels: usize,
    stride: u32,
    extent: Option<Extent>,
    /// The bytes of each element of a resource array; one entry for a single resource.
    contents: Vec<Vec<u8>>,
    /// One for each entry of `contents`, or none.
    counters: Vec<u32>,
}

struct Resource {
    name: String,
    class: RegisterClass,
    buffer: Option<usize>,
    sampler: Option<Sampler>,
    /// A register and a space.
    register: Option<(u32, u32)>,
    set: u32,
    binding: Option<u32>,
    counter_binding: Option<u32>,
    /// The `Kind`, without `RW`.
    kind: String,
    heap_index: Option<u16>,
}

struct Expectation {
    name: String,
    rule: Rule,
    actual: usize,
    expected: usize,
}

#[derive(Clone, Copy)]
enum Rule {
    Exact,
    Ulps(Tolerance),
    Epsilon(Tolerance),
}

struct Drawing {
    topology: Option<Topology>,
    vertices: Option<u32>,
    vertex_buffer: Option<usize>,
    attributes: Vec<VertexAttribute>,
    target: usize,
}

struct VertexAttribute {
    semantic: String,
    offset: u32,
    texel: Texel,
}
