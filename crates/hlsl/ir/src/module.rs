//! A whole shader, as a front end hands it over.

use cranelift_entity::{PrimaryMap, entity_impl};
use serde::Serialize;
use warpline_diagnostics::Span;

use crate::{Constant, Function, Primitives, Resource, ResourceId, Stage, TypeId, Types, Varying};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub types: Types,
    pub resources: PrimaryMap<ResourceId, Resource>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub specialization_constants: Vec<SpecializationConstant>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub entry: EntryPoint,
    /// Whether this is a library, and its entry points after the first.
    pub is_library: bool,
    pub further_entries: Vec<EntryPoint>,
    /// Only a DXIL library holds them.
    pub subobjects: Vec<crate::Subobject>,
    /// The files that spans refer to, if debug information is wanted.
    pub sources: Option<warpline_diagnostics::SourceMap>,
    /// Whether the flat form keeps the names of locals.
    pub names_locals: bool,
    /// The format of each `printf`, and the number of components of each argument.
    pub formats: Vec<(String, Vec<u32>)>,
    pub inline: Vec<crate::Inline>,
    /// The definitions of opaque scalars.
    pub inline_types: Vec<crate::Inline>,
}

impl Module {
    pub fn entries(&self) -> impl Iterator<Item = &EntryPoint> {
        std::iter::once(&self.entry).chain(&self.further_entries)
    }
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub ty: TypeId,
    pub storage: Storage,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// One for each thread, zero at first. The entry function stores any other initial value.
    Static,
    /// Read-only, with one constant for each leaf.
    Constant(Vec<Constant>),
    GroupShared,
    /// Like a static. Each store also runs this piece of inline SPIR-V on the whole.
    BuiltInOutput(usize),
}

/// `[[vk::constant_id]]`. Outside SPIR-V it has its default value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SpecializationConstant {
    pub name: String,
    pub id: u32,
    pub default: Constant,
}

/// `[WaveSize]`: the numbers of lanes with which a shader can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct WaveSize {
    pub least: u32,
    pub most: u32,
    pub preferred: Option<u32>,
}

impl std::fmt::Display for WaveSize {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.exact() {
            Some(lanes) => write!(formatter, "{lanes}"),
            None => write!(formatter, "{} to {}", self.least, self.most),
        }
    }
}

impl WaveSize {
    /// The only number, unless it is a range.
    pub fn exact(self) -> Option<u32> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn allows(self, lanes: u32) -> bool {
        (self.least..=self.most).contains(&lanes)
    }
}

#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub name: String,
    pub span: Span,
    pub stage: Stage,
    /// The `x` of Shader Model 6.`x`.
    pub shader_model_minor: u32,
    /// A function with no parameters and no result, which uses `Op::Input` and `Op::Output`.
    pub function: FunctionId,
    /// The same for a hull shader's patch constants. It runs once, after all control points.
    pub patch_function: Option<FunctionId>,
    pub primitives: Primitives,
    /// The payloads that it is given, in the order of its parameters.
    pub payloads: Vec<ResourceId>,
    /// `[WaveOpsIncludeHelperLanes]`.
    pub waves_include_helpers: bool,
    /// The `vk::` attributes that choose how a pixel shader meets the depth and stencil tests.
    pub vulkan_modes: Vec<String>,
    pub threads: [u32; 3],
    pub wave_size: Option<WaveSize>,
    pub early_depth_stencil: bool,
    /// `-Gis`: every operation is `precise`.
    pub strict_floats: bool,
    /// The text of `[RootSignature]` and its place. Only DXIL reads it.
    pub root_signature: Option<(String, Span)>,
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
}

impl EntryPoint {
    /// Whether a quad of the group is a square of threads, and not four in a row.
    pub fn has_square_quads(&self) -> bool {
        let [x, y, _] = self.threads;
        self.shader_model_minor >= 6 && x % 2 == 0 && y % 2 == 0
    }
}

impl Default for EntryPoint {
    fn default() -> Self {
        EntryPoint {
            name: "main".to_owned(),
            span: Span::default(),
            stage: Stage::Compute,
            shader_model_minor: 6,
            function: FunctionId(0),
            patch_function: None,
            primitives: Primitives::default(),
            payloads: Vec::new(),
            waves_include_helpers: false,
            vulkan_modes: Vec::new(),
            threads: [1; 3],
            wave_size: None,
            early_depth_stencil: false,
            strict_floats: false,
            root_signature: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
        }
    }
}
