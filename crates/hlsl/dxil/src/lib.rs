//! The DXIL back end: from the shader IR to a signed container for Direct3D 12.
//!
//! `lower` turns the IR's flat form into a module of `llvm`, this crate's own small LLVM 3.7. `metadata`
//! and `container` then describe the `program` around that code: its `resources`, `signature`s and `flags`.

mod builder;
mod container;
mod debug;
mod flags;
mod listing;
mod llvm;
mod lower;
mod metadata;
mod operations;
mod program;
mod resources;
mod root_signature;
mod signature;

use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::reflection::Reflection;
use warpline_shader_ir::{Module, Target, flat};

use builder::Builder;
pub use container::{assemble, function_features, parts};
use flags::Flags;
use program::Program;
use resources::Resources;

/// What 32-bit arithmetic does with subnormal numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Denormals {
    #[default]
    Any,
    Preserve,
    FlushToZero,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// `-denorm`.
    pub denormals: Denormals,
    /// `-all-resources-bound`: the driver may assume that no descriptor is null.
    pub all_resources_bound: bool,
    /// `-Qstrip_rootsignature`: it is checked, but left out of the container.
    pub strip_root_signature: bool,
    /// `-Qstrip_debug`.
    pub strip_debug: bool,
}

#[derive(Clone, Debug)]
pub struct Compiled {
    /// The bytes that Direct3D 12 takes as a shader.
    pub container: Vec<u8>,
    pub reflection: Reflection,
    /// A container with the root signature alone, if there is one.
    pub root_signature: Option<Vec<u8>>,
    program: Program,
    module: llvm::Module,
}

impl Compiled {
    /// The signatures, bindings and code as readable text.
    pub fn text(&self) -> String {
        let mut text = String::new();
        listing::write(&mut text, &self.program, &self.module)
            .expect("writing to a string cannot fail");
        text
    }
}

pub fn compile(module: &Module, options: &Options) -> Result<Compiled, Diagnostic> {
    warpline_shader_ir::with_deep_stack(|| {
        compile_flat(module, &warpline_shader_ir::flatten_all(module, &Target::Dxil)?, options)
    })
}

fn compile_flat(
    module: &Module,
    shaders: &[flat::Shader],
    options: &Options,
) -> Result<Compiled, Diagnostic> {
    let reflection = shaders[0].reflection.clone();

    let mut code = llvm::Module::new(shaders.iter().any(uses_16_bit_types));
    if module.entry.waves_include_helpers {
        code.entry_attributes.push(("waveops-include-helper-lanes", ""));
    }
    match options.denormals {
        Denormals::Any => {}
        Denormals::Preserve => code.entry_attributes.push(("fp32-denorm-mode", "preserve")),
        Denormals::FlushToZero => code.entry_attributes.push(("fp32-denorm-mode", "ftz")),
    }
    let needs_6_2 = code.native_16_bit_types || options.denormals != Denormals::Any;
    let feature = if code.native_16_bit_types { "a 16-bit type" } else { "`-denorm`" };

    let (mut builder, mut entries) = (Builder::new(code), Vec::new());
    let mut resources = Resources::new(module, &reflection)?;
    for (entry, functions) in
        module.entries().zip(shaders.chunk_by(|first, second| first.entry == second.entry))
    {
        let mut program = Program::new(module, entry, &functions[0].reflection, resources)?;
        if needs_6_2 && program.model_minor < 2 {
            let message = format!(
                "{feature} needs Shader Model 6.2, but the profile is {}",
                program.profile()
            );
            return Err(Diagnostic::error(message).at(entry.span));
        }
        lower::lower(entry, functions, &mut program, &mut builder)?;
        program.signatures.outputs.require_written()?;
        program.flags.set(flags::EARLY_DEPTH_STENCIL, entry.early_depth_stencil);
        resources = std::mem::take(&mut program.resources);
        entries.push(program);
    }
    let mut code = builder.module;
    let mut program =
        if module.is_library { Program::library(entries) } else { entries.swap_remove(0) };
    program.resources = resources;
    program.flags = Flags::needed_by(&program, &code);
    program.flags.set(flags::ALL_RESOURCES_BOUND, options.all_resources_bound);
    program.group_shared_bytes = code.group_shared_bytes();
    if u64::from(program.group_shared_bytes) > lower::MAX_GROUP_SHARED_BYTES {
        let (bytes, most) = (program.group_shared_bytes, lower::MAX_GROUP_SHARED_BYTES);
        let message = format!(
            "the library's `groupshared` memory takes {bytes} bytes in all; Direct3D allows {most}"
        );
        return Err(Diagnostic::error(message).at(module.entry.span));
    }
    metadata::describe(&program, &mut code);
    let root_signature = module.entry.root_signature.as_ref();
    let root_signature = root_signature
        .map(|(text, span)| root_signature::part(text, *span, &program))
        .transpose()?;
    let embedded = root_signature.clone().filter(|_| !options.strip_root_signature);
    let sources = module.sources.as_ref().filter(|_| !options.strip_debug);
    let debug =
        sources.map(|sources| debug::described(code.clone(), &program, sources).to_bitcode());
    let container = container::write(
        &program,
        &module.subobjects,
        embedded,
        &code.to_bitcode(),
        debug.as_deref(),
    )?;
    let root_signature = root_signature.map(container::of_root_signature);
    Ok(Compiled { container, root_signature, reflection, program, module: code })
}

fn uses_16_bit_types(shader: &flat::Shader) -> bool {
    let Reflection { resources, inputs, outputs, .. } = &shader.reflection;
    let values = shader.values.values().map(|value| value.scalar);
    let mut found = values
        .chain(inputs.iter().chain(outputs).map(|varying| varying.scalar))
        .any(|scalar| scalar.bits() == 16);
    for element in resources
        .iter()
        .filter(|resource| resource.used)
        .filter_map(|resource| resource.element.as_ref())
    {
        element.for_each_scalar(0, &mut |_, scalar| found |= scalar.bits() == 16);
    }
    found
}
