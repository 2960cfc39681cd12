//! The first part of a text, which nothing changes. It holds the headers, where Clang spends most of its time.

use warpline_emit_c::prelude;
use warpline_omp_syntax::DirectiveKind;
use warpline_omp_syntax::lexer::TokenKind;
use warpline_omp_syntax::text::{Sites, Source};

pub struct Opening {
    /// The prelude, and then the source's first `tokens` tokens. It ends a line.
    pub text: String,
    pub tokens: usize,
    /// The byte of `text` at which the source starts.
    pub source_start: usize,
}

impl Opening {
    pub fn new(source: &Source, sites: &Sites) -> Self {
        // The first line marker names the unit, so it stays ahead of the prelude.
        let first_line =
            source.text.lines().next().filter(|line| line.starts_with("# ")).unwrap_or_default();
        let mut text =
            format!("{first_line}\n{}{}", prelude(source.language), source.place(0).marker());
        let (source_start, tokens) = (text.len(), unchanged_declarations(source, sites));
        text.push_str(&source.text[..source.offset(tokens)]);
        Opening { text: text + "\n", tokens, source_start }
    }

    /// The source's byte for one of the opening, unless that lies in the prelude.
    pub fn in_source(&self, offset: usize) -> Option<usize> {
        offset.checked_sub(self.source_start)
    }
}

/// The token after the last whole declaration that comes before all that a directive may change.
fn unchanged_declarations(source: &Source, sites: &Sites) -> usize {
    let mut limit = sites.all.first().map_or(source.tokens.len(), |site| site.tokens.start);
    // These change earlier declarations, and calls in earlier templates.
    let reaches_back = [
        DirectiveKind::Threadprivate,
        DirectiveKind::DeclareVariant,
        DirectiveKind::BeginDeclareVariant,
    ];
    let mut own = sites.all.iter().filter(|site| reaches_back.contains(&site.directive.kind()));
    if own.any(|site| {
        site.directive.kind() == DirectiveKind::Threadprivate
            || !source.place_of(site.tokens.start).is_system
    }) {
        limit = (0..limit).find(|&token| !source.place_of(token).is_system).unwrap_or(limit);
    }
    let (mut end, mut is_namespace) = (0, false);
    // In C a semicolon need not end a declaration, and the headers are small.
    for token in source
        .outermost(0..limit)
        .take_while(|&token| source.is_cxx() && source.after(token) <= limit)
    {
        match source.word(token) {
            "namespace" => is_namespace = true,
            "{" if !is_namespace
                && source.kind(token.wrapping_sub(1)) != Some(TokenKind::String) => {}
            "{" | ";" => (end, is_namespace) = (source.after(token), false),
            _ => {}
        }
    }
    end
}
