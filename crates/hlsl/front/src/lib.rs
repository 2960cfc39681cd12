//! The HLSL front end: source text in, a [`Module`] of the shader IR out.
//!
//! ```text
//! preprocess --tokens--> parse --ast--> check --typed--> lower --> Module
//! ```
//!
//! `check` resolves every name, overload, template and conversion. `lower` then only translates
//! what the entry point reaches. Bindings and layouts are left as written, since they depend on
//! the target.

mod ast;
mod check;
mod files;
mod ir_types;
mod limits;
mod literal;
mod lower;
mod options;
mod parse;
mod predeclared;
mod preprocess;
mod reachability;
mod report;
mod symbols;
mod token;
mod typed;
mod types;
mod warnings;

use std::path::{Path, PathBuf};

use bumpalo::Bump;
use warpline_diagnostics::{Diagnostic, SourceMap};
use warpline_shader_ir::Module;

pub use files::{Disk, FileSystem, decode, without_dots};
pub use options::{Options, Profile};
use preprocess::{Preprocessor, Unit};
use report::{Failure, Report};
pub use warnings::WarningFlags;

pub struct Compilation {
    /// `None` if there are errors.
    pub module: Option<Module>,
    /// Errors and warnings, to be rendered against `sources`.
    pub diagnostics: Vec<Diagnostic>,
    pub sources: SourceMap,
    /// The files that were read, the main one first.
    pub dependencies: Vec<PathBuf>,
}

/// Like a [`Compilation`], for the preprocessor alone.
pub struct Preprocessed {
    pub text: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub sources: SourceMap,
    pub dependencies: Vec<PathBuf>,
}

/// Compiles the entry point that `options` names in the file at `path`.
pub fn compile(path: &Path, options: &Options, files: &dyn FileSystem) -> Compilation {
    let (module, diagnostics, sources, dependencies) =
        with_tokens(path, options, files, |unit, arena, _, report| {
            let declarations = parse::parse(unit.tokens, arena, options, report);
            if report.has_errors() {
                return Err(Failure::ALREADY_REPORTED);
            }
            let mut module = lower::lower(
                check::check(declarations, arena, options, report)?,
                options.profile.stage.is_none(),
            )?;
            // Builds pass `-rootsig-define` for all their shaders, and a library has no use for it.
            let defined = unit.root_signature.filter(|_| !module.is_library);
            module.entry.root_signature = defined.or(module.entry.root_signature);
            Ok(module)
        });
    Compilation { module, diagnostics, sources, dependencies }
}

/// Carries out the directives and expands the macros of the file at `path`.
pub fn preprocess(path: &Path, options: &Options, files: &dyn FileSystem) -> Preprocessed {
    let (text, diagnostics, sources, dependencies) =
        with_tokens(path, options, files, |unit, _, sources, _| {
            Ok(preprocess::to_text(&unit.tokens, sources, options.row_major))
        });
    Preprocessed { text, diagnostics, sources, dependencies }
}

/// Preprocesses and then runs `rest`, on a stack that is deep enough for the limits.
fn with_tokens<T: Send>(
    path: &Path,
    options: &Options,
    files: &dyn FileSystem,
    rest: impl for<'a> FnOnce(Unit<'a>, &'a Bump, &SourceMap, &mut Report) -> report::Result<T> + Send,
) -> (Option<T>, Vec<Diagnostic>, SourceMap, Vec<PathBuf>) {
    let (mut sources, mut dependencies, mut report) = Default::default();
    let work = || {
        let arena = Bump::new();
        let unit =
            Preprocessor::new(&arena, options, files, &mut sources, &mut dependencies, &mut report)
                .run(path)?;
        if report.has_errors() {
            return Err(Failure::ALREADY_REPORTED);
        }
        rest(unit, &arena, &sources, &mut report)
    };
    let result = std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn_scoped(scope, work)
        {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(cause) => Err(Diagnostic::error(format!("cannot start a thread: {cause}")).into()),
        }
    });
    let result = result.map_err(|failure| report.add(failure)).ok();
    let diagnostics = report.finish(&sources, &options.warnings);
    (
        result.filter(|_| !diagnostics.iter().any(Diagnostic::is_error)),
        diagnostics,
        sources,
        dependencies,
    )
}
