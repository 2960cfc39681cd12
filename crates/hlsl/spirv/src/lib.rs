//! The SPIR-V back end: shaders for Vulkan, bound and laid out as DXC does it.

mod arithmetic;
mod buffer;
mod buffer_type;
mod debug;
mod deferred;
mod descriptor;
mod entry;
mod function;
mod image;
mod inline;
mod interface;
mod intrinsic;
mod locations;
mod memory_model;
mod options;
mod subgroup;
mod variables;
mod vectorise;
mod vectors;
mod writer;

use rspirv::binary::Disassemble;
use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::reflection::Reflection;
use warpline_shader_ir::{Module, Target, flatten_all, with_deep_stack};

pub use options::Options;

#[derive(Clone, Debug)]
pub struct Compiled {
    pub words: Vec<u32>,
    pub reflection: Reflection,
}

pub fn compile(module: &Module, options: &Options) -> Result<Compiled, Diagnostic> {
    let mut shaders = flatten_all(module, &Target::Spirv(options.vulkan.clone()))?;
    with_deep_stack(move || {
        shaders
            .iter_mut()
            .try_for_each(|shader| locations::assign(&mut shader.reflection, options))?;
        let words = entry::translate(module, &shaders, options)?;
        Ok(Compiled { words, reflection: shaders.swap_remove(0).reflection })
    })
}

/// A module as text, or a comment that says why it cannot be read.
pub fn disassemble(words: &[u32]) -> String {
    match rspirv::dr::load_words(words) {
        Ok(module) => module.disassemble() + "\n",
        Err(error) => format!("; not a SPIR-V module: {error}\n"),
    }
}
