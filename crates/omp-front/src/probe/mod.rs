//! Asks libclang what the names in and under each directive refer to.
//!
//! Clang parses a copy of the text in which each directive is plain code that mentions the
//! directive's expressions.

mod class;
mod facts;
mod function;
mod libclang;
mod mention;
mod text;
mod variable;
mod visit;

use std::fmt::Write;

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::Association;

pub use self::facts::{
    Callee, Class, ClassId, Facts, Field, Function, FunctionDeclaration, Reference, Scope,
    ScopeKind, Shape, Storage, Variable, VariableId, any_in,
};
use self::libclang::Unit;
use self::text::{Headers, ProbeText};
use crate::selection::VariantBlocks;
use crate::sites::Sites;
use crate::source::Source;

pub enum ProbeError {
    Unavailable(Diagnostic),
    /// Clang's messages, a line each.
    InvalidSource(String),
}

pub fn run(
    source: &Source,
    sites: &Sites,
    blocks: &VariantBlocks,
    clang_flags: &[String],
) -> Result<Facts, ProbeError> {
    let attempt = |headers| {
        let text = ProbeText::new(source, sites, blocks, headers);
        parse(source, sites, &text, clang_flags)
    };
    match attempt(Headers::WithoutBodies) {
        Err(ProbeError::InvalidSource(_)) if source.is_cxx() => attempt(Headers::Whole),
        result => result,
    }
}

fn parse(
    source: &Source,
    sites: &Sites,
    text: &ProbeText,
    clang_flags: &[String],
) -> Result<Facts, ProbeError> {
    let (name, language) = if source.is_cxx() { (c"probe.cpp", "c++") } else { (c"probe.c", "c") };
    let mut flags: Vec<&str> = clang_flags.iter().map(String::as_str).collect();
    flags.extend(["-x", language, "-w", "-undef", "-nostdinc", "-fno-spell-checking"]);
    let unit = Unit::parse(name, &text.text, &flags).map_err(|cause| {
        let help = "install libclang 22; on Debian, the package libclang1-22";
        ProbeError::Unavailable(Diagnostic::error(cause).help(help))
    })?;
    let mut errors = String::new();
    for (offset, message) in unit.errors() {
        let offset = text.original(offset);
        let site = sites.starting_at(source.token_at(offset));
        // A list may name an overloaded function, whose type cannot be taken.
        let is_declarative =
            site.is_some_and(|site| site.directive.association() == Association::Declarative);
        if !(is_declarative && message.contains("overloaded function")) {
            let place = source.place(offset);
            let file = String::from_utf8_lossy(&place.file()).into_owned();
            let _ = writeln!(errors, "{file}:{}: error: {message}", place.line);
        }
    }
    if !errors.is_empty() {
        return Err(ProbeError::InvalidSource(errors));
    }
    Ok(visit::gather(source, sites, text, unit.root()))
}
