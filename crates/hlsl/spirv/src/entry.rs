//! The entry points of a module, each with its execution model and modes.

use rspirv::spirv::{
    BuiltIn, Capability, ExecutionMode as Mode, ExecutionModel as Model, MemorySemantics, Op, Scope,
};
use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::flat::{self, Shader};
use warpline_shader_ir::{Domain, Module, Partitioning, ResourceKind, Scalar, Stage, Topology};

use crate::Options;
use crate::function::{Result, Translator};
use crate::inline::Dialect;
use crate::variables::Interface;

/// The first version that has mesh shaders and ray tracing.
const LATE_STAGES_MINOR: u32 = 4;

fn is_late(stage: Stage) -> bool {
    stage.is_ray_tracing() || matches!(stage, Stage::Amplification | Stage::Mesh)
}

fn least_version(shader: &Shader) -> u32 {
    let mut uses_waves = false;
    shader.body.for_each_instruction(&mut |instruction| {
        uses_waves |= matches!(instruction.op, flat::Op::Wave(..))
    });
    match shader.reflection.stage {
        stage if is_late(stage) => LATE_STAGES_MINOR,
        _ if uses_waves => 3,
        _ => 0,
    }
}

pub fn translate(module: &Module, shaders: &[Shader], options: &Options) -> Result<Vec<u32>> {
    let minor_version =
        options.minor_version.or(shaders.iter().map(least_version).max()).unwrap_or(0);
    let mut dialect =
        Dialect { minor_version, has_vulkan_memory_model: options.vulkan_memory_model };
    loop {
        let mut translator = Translator::new(module, &shaders[0], options, dialect);
        let outcome = translate_all(&mut translator, shaders);
        match translator.writer.needed_dialect(options.minor_version)? {
            needed if needed == dialect => return outcome.map(|()| translator.writer.finish()),
            needed => dialect = needed,
        }
    }
}

fn translate_all<'a>(translator: &mut Translator<'a>, shaders: &'a [Shader]) -> Result<()> {
    let (module, options) = (translator.module, translator.options);
    translator.declare_sources();
    translator.declare_specialization_constants();
    translator.declare_resources(shaders)?;
    for (entry, functions) in
        module.entries().zip(shaders.chunk_by(|first, second| first.entry == second.entry))
    {
        if module.is_library {
            translator.writer.interface.clear();
        }
        (translator.entry, translator.span) = (entry, entry.span);
        translator.entry_point(functions)?;
    }
    translator.mark_aliased_views();

    let extensions = &mut translator.writer.extensions;
    // NVIDIA's older extension has the same instructions.
    let [khronos, nvidia] =
        ["SPV_KHR_compute_shader_derivatives", "SPV_NV_compute_shader_derivatives"];
    if !options.allows_extension(khronos)
        && options.allows_extension(nvidia)
        && extensions.remove(khronos)
    {
        extensions.insert(nvidia);
    }
    if let Some(name) = extensions.iter().find(|name| !options.allows_extension(name)) {
        return Err(Diagnostic::error(format!("the shader needs the extension {name}"))
            .at(module.entry.span)
            .help(format!("add -fspv-extension={name}")));
    }
    Ok(())
}

impl<'a> Translator<'a> {
    /// `functions` are the entry function, and a hull shader's patch function.
    fn entry_point(&mut self, functions: &'a [Shader]) -> Result<()> {
        let (entry, module) = (self.entry, self.module);
        if is_late(entry.stage) && self.writer.minor_version < LATE_STAGES_MINOR {
            let error = self.error(format!("{} shaders need SPIR-V 1.4", entry.stage.name()));
            return Err(error.help("pass -fspv-target-env=vulkan1.1spirv1.4 or later"));
        }
        self.interface = Interface::default();
        self.descriptors.retain(|(id, _), _| {
            !matches!(
                module.resources[*id].resource_type(&module.types).kind,
                ResourceKind::Payload(_)
            )
        });
        let [function, first_block] = [self.writer.id(), self.writer.id()];
        self.label = first_block;
        self.describe_function(function);
        self.take_up(&functions[0])?;
        self.declare_interface()?;
        for &payload in &entry.payloads {
            self.payload_variable(payload)?;
        }

        let is_ordered = self.orders_pixels()?;
        if is_ordered {
            // A killed pixel would never leave the critical section.
            self.demotes = true;
            self.writer.capability(Capability::FragmentShaderPixelInterlockEXT);
            self.writer.mode(Mode::PixelInterlockOrderedEXT, &[]);
            self.writer.effect(Op::BeginInvocationInterlockEXT, &[]);
        }
        self.block(&functions[0].body, &[])?;
        if is_ordered {
            self.writer.effect(Op::EndInvocationInterlockEXT, &[]);
        }
        if let Some(patch) = functions.get(1) {
            self.patch_function(patch)?;
        }

        let model = self.execution_model();
        self.common_modes();
        self.check_inline_modes()?;
        let name =
            self.options.entry_name.as_ref().filter(|_| !module.is_library).unwrap_or(&entry.name);
        self.writer.finish_entry_point(model, name, function, first_block);
        Ok(())
    }

    /// Whether the code uses a rasteriser-ordered view.
    fn orders_pixels(&self) -> Result<bool> {
        let mut first_use = None;
        self.shader.body.for_each_instruction(&mut |instruction| {
            if instruction
                .op
                .handles()
                .any(|handle| self.module.resources[handle.resource].rasterizer_ordered)
            {
                first_use.get_or_insert(instruction.span);
            }
        });
        match first_use {
            Some(span) if self.entry.stage != Stage::Pixel => {
                Err(Diagnostic::error("only a pixel shader can use a rasteriser-ordered view")
                    .at(span))
            }
            _ => Ok(first_use.is_some()),
        }
    }

    /// The first invocation runs it, once all have written their control points.
    fn patch_function(&mut self, patch: &'a Shader) -> Result<()> {
        let mut barrier =
            [Scope::Workgroup as u32, Scope::Invocation as u32, 0].map(|it| self.writer.u32(it));
        if self.writer.has_vulkan_memory_model {
            barrier = [
                barrier[0],
                barrier[0],
                self.writer.barrier_semantics(MemorySemantics::OUTPUT_MEMORY),
            ];
        }
        self.writer.effect(Op::ControlBarrier, &barrier);
        let operands = [self.built_in(BuiltIn::InvocationId), self.writer.u32(0)];
        let is_first = self.writer.scalar_op(Op::IEqual, Scalar::Bool, &operands);
        let merge = self.begin_if(is_first);
        self.take_up(patch)?;
        self.block(&patch.body, &[])?;
        self.writer.effect(Op::Branch, &[merge]);
        self.begin(merge);
        Ok(())
    }

    fn execution_model(&mut self) -> Model {
        let (entry, writer) = (self.entry, &mut self.writer);
        let primitives = entry.primitives;
        if entry.stage.has_groups() {
            writer.mode(Mode::LocalSize, &entry.threads);
        }
        let (model, capability) = match entry.stage {
            Stage::Compute => (Model::GLCompute, Capability::Shader),
            Stage::Vertex => (Model::Vertex, Capability::Shader),
            Stage::Hull => (Model::TessellationControl, Capability::Tessellation),
            Stage::Domain => (Model::TessellationEvaluation, Capability::Tessellation),
            Stage::Geometry => (Model::Geometry, Capability::Geometry),
            Stage::Amplification => (Model::TaskEXT, Capability::MeshShadingEXT),
            Stage::Mesh => (Model::MeshEXT, Capability::MeshShadingEXT),
            Stage::Pixel => (Model::Fragment, Capability::Shader),
            Stage::RayGeneration => (Model::RayGenerationKHR, Capability::RayTracingKHR),
            Stage::Intersection => (Model::IntersectionKHR, Capability::RayTracingKHR),
            Stage::AnyHit => (Model::AnyHitKHR, Capability::RayTracingKHR),
            Stage::ClosestHit => (Model::ClosestHitKHR, Capability::RayTracingKHR),
            Stage::Miss => (Model::MissKHR, Capability::RayTracingKHR),
            Stage::Callable => (Model::CallableKHR, Capability::RayTracingKHR),
        };
        writer.capability(capability);
        if matches!(entry.stage, Stage::Hull | Stage::Geometry | Stage::Mesh) {
            writer.mode(Mode::OutputVertices, &[primitives.output_vertices.max(1)]);
        }
        if capability == Capability::Tessellation {
            writer.mode(
                match primitives.domain {
                    Domain::Isolines => Mode::Isolines,
                    Domain::Triangles => Mode::Triangles,
                    Domain::Quads => Mode::Quads,
                },
                &[],
            );
        }
        let by_topology = |modes: [Mode; 3]| modes[primitives.topology as usize];
        match entry.stage {
            Stage::Hull => {
                // Direct3D's tessellator too takes powers of two as any other integers.
                writer.mode(
                    match primitives.partitioning {
                        Partitioning::Integer | Partitioning::PowerOfTwo => Mode::SpacingEqual,
                        Partitioning::FractionalOdd => Mode::SpacingFractionalOdd,
                        Partitioning::FractionalEven => Mode::SpacingFractionalEven,
                    },
                    &[],
                );
                match primitives.topology {
                    Topology::Points => writer.mode(Mode::PointMode, &[]),
                    Topology::Lines => {}
                    Topology::Triangles if primitives.counterclockwise => {
                        writer.mode(Mode::VertexOrderCcw, &[])
                    }
                    Topology::Triangles => writer.mode(Mode::VertexOrderCw, &[]),
                }
            }
            Stage::Geometry => {
                writer.mode(Mode::Invocations, &[primitives.instances]);
                writer.mode(
                    match primitives.input_vertices {
                        1 => Mode::InputPoints,
                        2 => Mode::InputLines,
                        3 => Mode::Triangles,
                        4 => Mode::InputLinesAdjacency,
                        _ => Mode::InputTrianglesAdjacency,
                    },
                    &[],
                );
                writer.mode(
                    by_topology([
                        Mode::OutputPoints,
                        Mode::OutputLineStrip,
                        Mode::OutputTriangleStrip,
                    ]),
                    &[],
                );
            }
            Stage::Mesh => {
                writer.mode(Mode::OutputPrimitivesEXT, &[primitives.output_primitives.max(1)]);
                writer.mode(
                    by_topology([
                        Mode::OutputPoints,
                        Mode::OutputLinesEXT,
                        Mode::OutputTrianglesEXT,
                    ]),
                    &[],
                );
            }
            Stage::Pixel => self.pixel_modes(),
            _ => {}
        }
        model
    }

    fn pixel_modes(&mut self) {
        let writer = &mut self.writer;
        writer.mode(Mode::OriginUpperLeft, &[]);
        if self.entry.early_depth_stencil {
            writer.mode(Mode::EarlyFragmentTests, &[]);
        }
        for name in &self.entry.vulkan_modes {
            let mode = match name.as_str() {
                "depth_unchanged" => Mode::DepthUnchanged,
                "post_depth_coverage" => Mode::PostDepthCoverage,
                "early_and_late_tests" => Mode::EarlyAndLateFragmentTestsAMD,
                "stencil_ref_unchanged_front" => Mode::StencilRefUnchangedFrontAMD,
                "stencil_ref_greater_equal_front" => Mode::StencilRefGreaterFrontAMD,
                "stencil_ref_less_equal_front" => Mode::StencilRefLessFrontAMD,
                "stencil_ref_unchanged_back" => Mode::StencilRefUnchangedBackAMD,
                "stencil_ref_greater_equal_back" => Mode::StencilRefGreaterBackAMD,
                _ => Mode::StencilRefLessBackAMD,
            };
            writer.mode(mode, &[]);
            if mode == Mode::PostDepthCoverage {
                writer.capability(Capability::SampleMaskPostDepthCoverage);
                writer.mode(Mode::EarlyFragmentTests, &[]);
            } else if mode != Mode::DepthUnchanged {
                writer.extensions.insert("SPV_AMD_shader_early_and_late_fragment_tests");
            }
            if name.starts_with("stencil") {
                writer.capability(Capability::StencilExportEXT);
            }
        }
    }

    fn common_modes(&mut self) {
        // This mode also keeps helper lanes in wave operations. Rays regroup lanes, so they cannot have it.
        if (self.options.maximal_reconvergence || self.entry.waves_include_helpers)
            && !self.entry.stage.is_ray_tracing()
        {
            self.writer.extensions.insert("SPV_KHR_maximal_reconvergence");
            self.writer.mode(Mode::MaximallyReconvergesKHR, &[]);
        }
        if let Some(preserve) = self.options.preserve_denormals {
            let (capability, mode) = match preserve {
                true => (Capability::DenormPreserve, Mode::DenormPreserve),
                false => (Capability::DenormFlushToZero, Mode::DenormFlushToZero),
            };
            self.writer.capability(capability);
            self.writer.mode(mode, &[32]);
        }
    }
}
