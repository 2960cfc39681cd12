//! The parts of the text in which an error may only follow from an earlier one.

use std::ops::Range;

use crate::{Association, DirectiveKind};
use warpline_diagnostics::Diagnostic;

use super::sites::{Site, Sites};
use super::source::{Source, Tokens};
use super::statement::follows_parameters;

/// Ranges of bytes.
#[derive(Default)]
pub struct Doubts(Vec<Range<usize>>);

impl Doubts {
    /// Adds all that an invalid directive has a say in: its statement and the directives around it, or
    /// for a declaration the rest of the text.
    pub fn add_directive(
        &mut self,
        source: &Source,
        sites: &Sites,
        tokens: Tokens,
        kind: DirectiveKind,
    ) {
        let end = match kind.association() {
            _ if kind.is_declarative() => source.tokens.len(),
            Association::Standalone | Association::Separating => tokens.end,
            _ => sites.statement_end(source, tokens.end).unwrap_or(tokens.end),
        };
        self.0.push(source.bytes(tokens.start..end));
        self.0.extend(sites.around(tokens.start).map(|site| source.bytes(site.tokens.clone())));
    }

    /// Adds the function that holds an error in plain code. One outside any may affect all the text.
    pub fn add_function_around(&mut self, source: &Source, token: usize) {
        let mut tokens = 0..source.tokens.len();
        while let Some(open) = source
            .outermost(tokens)
            .find(|&open| source.word(open) == "{" && source.inside(open).contains(&token))
        {
            tokens = source.inside(open);
            if follows_parameters(source, open) {
                return self.0.push(source.bytes(tokens));
            }
        }
        self.add_everything(source);
    }

    pub fn add_everything(&mut self, source: &Source) {
        self.0.push(0..source.text.len());
    }

    pub fn add_error(&mut self, error: &Diagnostic) {
        self.0.extend(error.labels.iter().map(|label| label.span.range()));
    }

    pub fn cover_everything(&self, source: &Source) -> bool {
        self.0.contains(&(0..source.text.len()))
    }

    pub fn cover(&self, diagnostic: &Diagnostic) -> bool {
        let mut starts = diagnostic.labels.iter().map(|label| label.span.start as usize);
        starts.any(|start| self.0.iter().any(|range| range.contains(&start)))
    }

    /// Forgets the outermost constructs that are partly in doubt, and returns whether the rest of the
    /// text can do without them.
    pub fn drop_constructs(&self, source: &Source, sites: &mut Sites) -> bool {
        let is_in_doubt = |site: &Site| {
            let bytes = source.bytes(site.tokens.start..site.body.end);
            self.0.iter().any(|range| range.start < bytes.end && bytes.start < range.end)
        };
        let loses_declaration = sites.all.iter().any(|site| {
            site.parent.is_none() && site.directive.kind().is_declarative() && is_in_doubt(site)
        });
        sites.drop_constructs(is_in_doubt);
        !loses_declaration
    }
}
