//! The steps of a compilation, for Warpline's own commands. This module is not a stable interface.

use std::io;
use std::path::{Path, PathBuf};

use warpline_diagnostics::{Diagnostic, SourceMap};
pub use warpline_hlsl::decode;
use warpline_hlsl::{Disk, FileSystem, without_dots};
use warpline_shader_ir::Module;
use warpline_shader_ir::reflection::Reflection;

pub use crate::flags::{flag_text, flag_value, with_one_dash};
pub use crate::options::text;
use crate::{Error, Options, Shader};

/// Whether `-denorm preserve` was given.
pub fn preserves_subnormals(options: &Options) -> bool {
    options.spirv.preserve_denormals == Some(true)
}

pub(crate) enum Code {
    Spirv(Vec<u32>),
    Dxil(Box<warpline_dxil::Compiled>),
}

/// A shader that the front end has accepted.
pub struct Analysis {
    pub module: Module,
    pub sources: SourceMap,
    pub warnings: String,
    dependencies: Vec<PathBuf>,
    colour: bool,
}

impl Analysis {
    pub fn of_file(path: &Path, options: &Options) -> Result<Analysis, Error> {
        Analysis::new(path, options, &Files { main: None, options })
    }

    pub fn of_source(path: &Path, source: &str, options: &Options) -> Result<Analysis, Error> {
        Analysis::new(path, options, &Files { main: Some((path, source)), options })
    }

    fn new(path: &Path, options: &Options, files: &dyn FileSystem) -> Result<Analysis, Error> {
        let compilation = warpline_hlsl::compile(path, &options.front_end, files);
        let (mut module, warnings) =
            report(compilation.module, compilation.diagnostics, &compilation.sources, options)?;

        let (sources, dependencies) = (compilation.sources, compilation.dependencies);
        module.sources = options.debug.then(|| sources.clone());
        module.names_locals = options.debug && options.unoptimised;
        Ok(Analysis { module, sources, warnings, dependencies, colour: options.colour })
    }

    /// Runs the back end that `options` names.
    pub fn compile(&self, options: &Options) -> Result<Shader, Error> {
        let (code, reflection) = if options.front_end.spirv {
            let compiled = warpline_spirv::compile(&self.module, &options.spirv);
            let compiled = compiled.map_err(|diagnostic| self.error(&diagnostic))?;
            (Code::Spirv(compiled.words), compiled.reflection)
        } else {
            let compiled = warpline_dxil::compile(&self.module, &options.dxil);
            let compiled = compiled.map_err(|diagnostic| self.error(&diagnostic))?;
            let reflection = compiled.reflection.clone();
            (Code::Dxil(Box::new(compiled)), reflection)
        };
        let (warnings, dependencies) = (self.warnings.clone(), self.dependencies.clone());
        Ok(Shader { code, reflection, warnings, dependencies })
    }

    /// Renders what a back end has to say about this shader.
    pub fn error(&self, diagnostic: &Diagnostic) -> Error {
        Error { rendered: self.warnings.clone() + &diagnostic.render(&self.sources, self.colour) }
    }
}

pub fn reflection(shader: &Shader) -> &Reflection {
    &shader.reflection
}

pub struct Preprocessed {
    pub text: String,
    pub warnings: String,
    pub dependencies: Vec<PathBuf>,
}

/// Without `source`, the main file is read like the others.
pub fn preprocess(
    path: &Path,
    source: Option<&str>,
    options: &Options,
) -> Result<Preprocessed, Error> {
    let output = warpline_hlsl::preprocess(
        path,
        &options.front_end,
        &Files { main: source.map(|source| (path, source)), options },
    );
    let (text, warnings) = report(output.text, output.diagnostics, &output.sources, options)?;
    Ok(Preprocessed { text, warnings, dependencies: output.dependencies })
}

/// The result with its rendered warnings, or all the messages if any is an error.
fn report<T>(
    result: Option<T>,
    diagnostics: Vec<Diagnostic>,
    sources: &SourceMap,
    options: &Options,
) -> Result<(T, String), Error> {
    let rendered = diagnostics.iter().map(|it| it.render(sources, options.colour)).collect();
    match result {
        Some(result) => Ok((result, rendered)),
        None => Err(Error { rendered }),
    }
}

/// The main file, if it is in memory, and then what the callback or the disk has.
struct Files<'a> {
    main: Option<(&'a Path, &'a str)>,
    options: &'a Options,
}

impl FileSystem for Files<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match (self.main, &self.options.reader) {
            (Some((main, source)), _) if main == path => Ok(source.into()),
            (_, Some(reader)) => reader(path),
            (_, None) => Disk.read(path),
        }
    }

    fn identify(&self, path: &Path) -> PathBuf {
        if self.options.reader.is_some() { without_dots(path) } else { Disk.identify(path) }
    }
}
