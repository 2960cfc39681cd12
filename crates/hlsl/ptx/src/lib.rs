//! The PTX back end: a compute shader becomes one CUDA kernel, through LLVM.
//!
//! The kernel finds its resources through the table that [`warpline_shader_ir::descriptor`] lays
//! out, and behaves as Direct3D does where an access is out of range.

mod arithmetic;
mod check;
mod kernel;
mod lines;
mod memory;
mod number;
mod sampling;
mod texel;
mod wave;

use warpline_diagnostics::{Diagnostic, SourceMap};
use warpline_llvm::gpu::{GpuTarget, Nvptx};
use warpline_llvm::{Context, Linkage, OptimisationLevel};
use warpline_shader_ir::flat::{ArrayStorage, Shader};
use warpline_shader_ir::reflection::Reflection;
use warpline_shader_ir::{Module, Stage, Target, flatten, with_deep_stack};
use warpline_toolchain::Toolchain;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// For the simulator's checker: every access stays on its own line, and markers report what is
    /// out of range.
    pub checked: bool,
}

#[derive(Clone, Debug)]
pub struct Compiled {
    pub ptx: String,
    /// The name of the kernel in `ptx`.
    pub kernel: String,
    pub reflection: Reflection,
}

pub fn compile(
    module: &Module,
    sources: &SourceMap,
    options: &Options,
) -> Result<Compiled, Diagnostic> {
    if module.entry.stage != Stage::Compute {
        return Err(Diagnostic::error("only compute shaders compile to PTX").at(module.entry.span));
    }
    let shader = flatten(module, &Target::Ptx)?;
    check_limits(module, &shader, &Nvptx)?;
    let kernel = format!("shader_{}", kernel::identifier(&module.entry.name));
    with_deep_stack(move || {
        let (context, gpu) = (Context::new(), &Nvptx);
        let level = if options.checked { OptimisationLevel::O0 } else { OptimisationLevel::O2 };
        let machine = gpu.machine(level).map_err(internal_error)?;
        let (code, lines) = lines::new_module(&context, &kernel, sources, module.entry.span)?;
        machine.adopt(&code);
        let function = code.function(&kernel).expect("the module starts with its kernel");
        let source =
            kernel::Source { module, shader: &shader, lines: &lines, checked: options.checked };
        kernel::write(&code, function, gpu, source)?;
        link_mathematics(&code)?;
        for other in code.definitions().into_iter().filter(|&other| other != function) {
            other.set_linkage(Linkage::Internal);
            gpu.flush_denormals(other);
        }
        if cfg!(debug_assertions) {
            code.verify().map_err(internal_error)?;
        }
        let pipeline =
            if options.checked { "function(mem2reg),globaldce".into() } else { level.pipeline() };
        code.run_passes(&pipeline, Some(&machine)).map_err(internal_error)?;
        let ptx = gpu.emit(&machine, &code).map_err(internal_error)?;
        Ok(Compiled { ptx, kernel, reflection: shader.reflection })
    })
}

fn internal_error(error: warpline_llvm::Error) -> Diagnostic {
    Diagnostic::bug(format!("LLVM refused the shader: {}", error.0))
}

fn check_limits(module: &Module, shader: &Shader, gpu: &dyn GpuTarget) -> Result<(), Diagnostic> {
    let entry = &module.entry;
    let error = |message: String| Err(Diagnostic::error(message).at(entry.span));
    let shared = shader.arrays.values().filter(|array| array.storage == ArrayStorage::GroupShared);
    let bytes: u64 = shared.map(|array| u64::from(array.length * array.scalar.bytes())).sum();
    let (most_bytes, width) = (gpu.most_shared_bytes(), gpu.warp_width());
    if bytes > most_bytes {
        return error(format!(
            "the shader has {bytes} bytes of groupshared memory; PTX allows {most_bytes}"
        ));
    }
    match entry.wave_size {
        Some(size) if !size.allows(width) => {
            error(format!("the shader needs waves of {size} lanes; PTX has {width}"))
        }
        _ => Ok(()),
    }
}

/// Links those of libclc's functions that the kernel calls, if there are any.
fn link_mathematics(code: &warpline_llvm::Module) -> Result<(), Diagnostic> {
    if code.functions().iter().all(|function| !function.is_declaration() || function.is_intrinsic())
    {
        return Ok(());
    }
    let found = Toolchain::find().and_then(|toolchain| toolchain.libclc("nvptx64--.bc"));
    let path = found.map_err(|missing| Diagnostic::error(missing.to_string()))?;
    let bitcode = std::fs::read(&path)
        .map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", path.display())))?;
    code.link_on_demand(&bitcode).map_err(internal_error)
}
