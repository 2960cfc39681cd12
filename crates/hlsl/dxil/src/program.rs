//! All that the metadata and the container's parts say about a shader, apart from its code.

use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::reflection::Reflection;
use warpline_shader_ir::{
    Domain, EntryPoint, Module, Primitives, ResourceId, Stage, Topology, WaveSize,
};

use crate::flags::{Flags, VIEW_INSTANCING};
use crate::resources::Resources;
use crate::signature::{Signature, Signatures};

const LATEST_MODEL_MINOR: u32 = 8;

pub const LIBRARY_KIND: u8 = 6;

#[derive(Clone, Debug)]
pub struct Program {
    pub is_library: bool,
    /// In a library, each entry point as if it stood alone, but without the resources.
    pub exports: Vec<Program>,
    /// A library has those of its first entry point here, and no signatures.
    pub name: String,
    pub stage: Stage,
    /// The `x` of Shader Model 6.`x`.
    pub model_minor: u32,
    pub threads: [u32; 3],
    pub wave_size: Option<WaveSize>,
    pub primitives: Primitives,
    pub resources: Resources,
    pub signatures: Signatures,
    /// Empty until the code is lowered, like the next two.
    pub flags: Flags,
    pub definitions: Vec<Definition>,
    pub group_shared_bytes: u32,
}

/// An entry function, or a hull shader's patch function.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub stage: Stage,
    pub function: u32,
    pub span: Span,
    /// The size of each payload that it is given, or of that which `DispatchMesh` passes on.
    pub payload_bytes: Vec<u32>,
    pub resources: Vec<ResourceId>,
    pub flags: Flags,
    pub is_patch_function: bool,
    pub takes_derivatives: bool,
    /// Whether it uses the memory or the barriers of a group.
    pub needs_group: bool,
    /// The latest Shader Model 6.`x` that one of its operations needs.
    pub latest_operation: u32,
}

impl Definition {
    /// The sizes of the payloads that are its parameters.
    pub fn parameter_bytes(&self) -> &[u32] {
        if self.stage.is_ray_tracing() { &self.payload_bytes } else { &[] }
    }
}

/// Which outputs of one stream may depend on which inputs.
pub struct Dependencies<'a> {
    pub inputs: &'a Signature,
    pub outputs: &'a Signature,
    pub stream: u32,
    /// Whether there is a mask for the view as well.
    pub has_view: bool,
}

impl Dependencies<'_> {
    /// Every output is taken to depend on all that the shader reads, which is safe.
    fn mask(&self, is_read: bool) -> impl Iterator<Item = u32> + use<> {
        let written = if is_read { self.outputs.used_positions(self.stream) } else { 0 };
        (0..self.outputs.positions(self.stream).div_ceil(32))
            .map(move |word| (written >> (32 * word)) as u32)
    }

    pub fn view_mask(&self) -> impl Iterator<Item = u32> {
        self.has_view.then(|| self.mask(true)).into_iter().flatten()
    }

    /// A mask for each of the first `input_positions`.
    pub fn table(&self, input_positions: u32) -> impl Iterator<Item = u32> {
        let read = self.inputs.used_positions(0);
        (0..input_positions).flat_map(move |position| self.mask(read >> position & 1 != 0))
    }
}

impl Program {
    pub fn new(
        module: &Module,
        entry: &EntryPoint,
        reflection: &Reflection,
        resources: Resources,
    ) -> Result<Self, Diagnostic> {
        let program = Program {
            is_library: module.is_library,
            exports: Vec::new(),
            name: entry.name.clone(),
            stage: entry.stage,
            model_minor: entry.shader_model_minor,
            threads: entry.threads,
            wave_size: entry.wave_size,
            primitives: entry.primitives,
            resources,
            signatures: Signatures::new(reflection)?,
            flags: Flags::default(),
            definitions: Vec::new(),
            group_shared_bytes: 0,
        };
        let (profile, minor) = (program.profile(), program.model_minor);
        let fault = if minor > LATEST_MODEL_MINOR {
            Diagnostic::unsupported(format!(
                "this DXIL is written for Shader Models up to 6.{LATEST_MODEL_MINOR}, but the profile is {profile}"
            ))
        } else if entry.waves_include_helpers && minor < 7 {
            Diagnostic::error(format!(
                "`WaveOpsIncludeHelperLanes` needs Shader Model 6.7, but the profile is {profile}"
            ))
        } else if entry.waves_include_helpers != module.entry.waves_include_helpers {
            Diagnostic::unsupported(
                "all or none of a library's shaders must have `WaveOpsIncludeHelperLanes`",
            )
        } else if matches!(entry.stage, Stage::Amplification | Stage::Mesh) && minor < 5 {
            Diagnostic::error(format!(
                "this stage needs Shader Model 6.5, but the profile is {profile}"
            ))
        } else if module.is_library && entry.root_signature.is_some() {
            Diagnostic::error("a library's shader gets its root signature from the state object")
        } else {
            return Ok(program);
        };
        Err(fault.at(entry.span))
    }

    /// The library of these entry points.
    pub fn library(exports: Vec<Program>) -> Self {
        let definitions = exports.iter().flat_map(|export| export.definitions.clone()).collect();
        let first = exports[0].clone();
        Program {
            exports,
            definitions,
            signatures: Signatures::default(),
            flags: Flags::default(),
            ..first
        }
    }

    pub fn profile_prefix(&self) -> &'static str {
        if self.is_library { "lib" } else { self.stage.profile_prefix() }
    }

    pub fn profile(&self) -> String {
        format!("{}_6_{}", self.profile_prefix(), self.model_minor)
    }

    pub fn kind(&self) -> u8 {
        if self.is_library { LIBRARY_KIND } else { self.stage.number() }
    }

    /// The `x` of the validator 1.`x` whose rules the container follows. Later validators keep to
    /// them, so it is the oldest that knows the model.
    pub fn validator_minor(&self) -> u32 {
        self.model_minor.max(6)
    }

    /// Of a mesh or amplification shader.
    pub fn payload_bytes(&self) -> u32 {
        self.definitions[0].payload_bytes.first().copied().unwrap_or(0)
    }

    pub fn domain_number(&self) -> u32 {
        match self.primitives.domain {
            Domain::Isolines => 1,
            Domain::Triangles => 2,
            Domain::Quads => 3,
        }
    }

    /// What a geometry shader reads.
    pub fn input_primitive_number(&self) -> u32 {
        match self.primitives.input_vertices {
            4 => 6,
            6 => 7,
            vertices => vertices,
        }
    }

    /// What the stage makes. Each has its own numbers.
    pub fn topology_number(&self) -> u32 {
        let Primitives { topology, counterclockwise, .. } = self.primitives;
        match self.stage {
            Stage::Geometry => 1 + 2 * topology as u32,
            Stage::Hull => {
                1 + topology as u32 + u32::from(counterclockwise && topology == Topology::Triangles)
            }
            _ => topology as u32,
        }
    }

    pub fn stream_mask(&self) -> u32 {
        (1 << self.primitives.streams) - 1
    }

    /// Those of each stream, and then those of the third signature.
    pub fn dependencies(&self) -> Vec<Dependencies<'_>> {
        let Signatures { inputs, outputs, third } = &self.signatures;
        let has_view = self.flags.has(VIEW_INSTANCING);
        let streams = 0..if self.stage == Stage::Geometry { 4 } else { 1 };
        let mut all = Vec::from_iter(streams.map(|stream| Dependencies {
            inputs,
            outputs,
            stream,
            has_view,
        }));
        match self.stage {
            Stage::Hull | Stage::Mesh => {
                all.push(Dependencies { inputs, outputs: third, stream: 0, has_view })
            }
            Stage::Domain => {
                all.push(Dependencies { inputs: third, outputs, stream: 0, has_view: false })
            }
            _ => {}
        }
        all
    }
}
