//! Rewrites preprocessed C and C++ with OpenMP directives into plain source with marker calls.
//!
//! 1. `source` lexes the text, and `sites` finds each directive and its statement by tokens alone.
//! 2. `probe` asks libclang what the names in those statements refer to.
//! 3. `generate` writes the new text, which Clang then compiles with [`CLANG_FLAGS`].
//!
//! The new text does only what needs C++ types. See `warpline_abi::markers` for the rest.

mod generate;
mod probe;
mod report;
mod selection;
mod sites;
mod source;
mod statement;

use warpline_diagnostics::{Diagnostic, SourceMap};
use warpline_omp_syntax::Language;

use crate::probe::ProbeError;
use crate::source::Source;

/// What Clang needs, beyond the user's flags, to turn the rewritten text into marked bitcode.
pub const CLANG_FLAGS: &[&str] =
    &["-w", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"];

#[derive(Clone, Debug)]
pub struct Options {
    pub language: Language,
    /// The flags that change how the text parses, such as `-std`, `-f...` and `-m...`.
    pub clang_flags: Vec<String>,
}

#[derive(Debug)]
pub enum Outcome {
    NoDirectives,
    /// Preprocessed text without directives.
    Source(String),
    /// The diagnostics say why.
    InvalidDirectives,
    /// Clang's errors for a text in which each directive only mentions its expressions.
    InvalidSource(String),
}

#[derive(Debug)]
pub struct Rewritten {
    pub outcome: Outcome,
    pub diagnostics: Vec<Diagnostic>,
    /// The user's files that the diagnostics point into.
    pub sources: SourceMap,
}

/// Whether preprocessed text may hold a directive. This is much cheaper than [`rewrite`].
pub fn has_directives(preprocessed: &[u8]) -> bool {
    let text = String::from_utf8_lossy(preprocessed);
    text.match_indices("omp").any(|(at, _)| {
        let (before, after) = (text[..at].trim_end(), text[at + 3..].trim_start());
        before.ends_with("#pragma")
            || (before.ends_with(['[', ',']) && after.starts_with("::"))
            || (before.ends_with("using") && after.starts_with(':'))
    })
}

pub fn rewrite(preprocessed: &[u8], options: &Options) -> Rewritten {
    let source = Source::new(preprocessed, options.language);
    let mut diagnostics = Vec::new();
    let outcome = translate(&source, options, &mut diagnostics);
    let (diagnostics, sources) = report::in_users_files(&source, diagnostics);
    Rewritten { outcome, diagnostics, sources }
}

fn translate(source: &Source, options: &Options, diagnostics: &mut Vec<Diagnostic>) -> Outcome {
    let sites = sites::find(source, diagnostics);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Outcome::InvalidDirectives;
    }
    if sites.is_empty() {
        return Outcome::NoDirectives;
    }
    let blocks = selection::VariantBlocks::find(source, &sites);
    let facts = match probe::run(source, &sites, &blocks, &options.clang_flags) {
        Ok(facts) => facts,
        Err(ProbeError::InvalidSource(errors)) => return Outcome::InvalidSource(errors),
        Err(ProbeError::Unavailable(diagnostic)) => {
            diagnostics.push(diagnostic);
            return Outcome::InvalidDirectives;
        }
    };
    let text = generate::run(source, &sites, &facts, &blocks, options, diagnostics);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Outcome::InvalidDirectives;
    }
    Outcome::Source(text)
}
