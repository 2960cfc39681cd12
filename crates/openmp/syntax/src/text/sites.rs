//! Finds the directives in the text, and the statement that each one governs.

use crate::lexer::TokenKind;
use crate::{Association, Clause, ClauseKind, Directive, DirectiveKind, intended_kind, parse};
use warpline_diagnostics::{Diagnostic, FileId, Span};

use super::doubts::Doubts;
use super::source::{Source, Tokens};
use super::statement;

/// How many directives may enclose one another. Each adds up to four levels of outlined blocks.
const DEEPEST_NESTING: usize = 40;

/// One directive in the text.
#[derive(Debug)]
pub struct Site {
    /// The `#pragma` line, or this directive's share of an attribute.
    pub tokens: Tokens,
    pub directive: Directive,
    /// The directive as written, after macro expansion.
    pub text: String,
    /// The statement that it governs, which follows it at once. Empty if there is none.
    pub body: Tokens,
    /// The index of the innermost site whose body holds this one.
    pub parent: Option<usize>,
}

impl Site {
    /// The directive and its statement.
    pub fn whole(&self) -> Tokens {
        self.tokens.start..self.body.end
    }

    /// The declaration that follows a `declare simd` of the user's, without its body.
    pub fn simd_declaration(&self, source: &Source) -> Option<Tokens> {
        let start = self.tokens.end;
        (self.directive.kind() == DirectiveKind::DeclareSimd
            && !source.place_of(self.tokens.start).is_system)
            .then_some(())?;
        let mut rest = source.outermost(start..source.tokens.len());
        Some(start..rest.find(|&at| matches!(source.word(at), ";" | "{")).unwrap_or(start))
    }

    pub fn transforms_loops(&self) -> bool {
        let kind = self.directive.kind();
        kind.is_loop_transformation() || kind == DirectiveKind::Nothing && !self.body.is_empty()
    }
}

/// All the sites, in the order of the text.
#[derive(Debug, Default)]
pub struct Sites {
    pub all: Vec<Site>,
}

impl Sites {
    /// The valid directives. There is no result if an error leaves the shape of the whole unit open.
    pub fn find(
        source: &Source,
        diagnostics: &mut Vec<Diagnostic>,
        doubts: &mut Doubts,
    ) -> Option<Self> {
        let mut sites = Sites::default();
        let mut invalid: Vec<(Tokens, Option<DirectiveKind>)> = Vec::new();
        for index in 0..source.tokens.len() {
            diagnostics.extend(refuse_decl_attribute(source, index));
            let spellings = spellings(source, index);
            let earlier = sites.all.len();
            for (tokens, bytes) in spellings.iter().cloned() {
                let text = &source.text[bytes.clone()];
                let (directive, found) = parse(text, Span::new(FileId(0), bytes), source.language);
                diagnostics.extend(found);
                sites.all.extend(directive.map(|directive| Site {
                    body: tokens.end..tokens.end,
                    tokens,
                    directive: without_empty_choices(directive),
                    text: text.split_whitespace().collect::<Vec<_>>().join(" "),
                    parent: None,
                }));
            }
            // The directives of one attribute share its brackets, so they stand or fall together.
            if sites.all.len() - earlier < spellings.len() {
                sites.all.truncate(earlier);
                invalid.extend(spellings.into_iter().map(|(_, bytes)| {
                    (
                        index..source.after(index),
                        intended_kind(&source.text[bytes], source.language),
                    )
                }));
            }
        }
        let invalid = invalid.into_iter().map(|(tokens, kind)| {
            let may_delimit = |kind: &DirectiveKind| {
                *kind == DirectiveKind::DeclareTarget
                    || kind.association() == Association::Delimited
            };
            Some((tokens, kind.filter(|kind| !may_delimit(kind))?))
        });
        let mut invalid = invalid.collect::<Option<Vec<_>>>()?;
        let unpaired = unpaired_delimiters(&sites);
        if !unpaired.is_empty() {
            diagnostics.extend(unpaired);
            return None;
        }
        for index in find_bodies(source, &mut sites) {
            let Site { tokens, directive, .. } = sites.all.remove(index);
            // An invalid directive may have been meant as the statement.
            if !invalid.iter().any(|(next, _)| next.start == tokens.end) {
                let message = format!("`{}` must be followed by a statement", directive.name());
                diagnostics.push(Diagnostic::error(message).at(directive.span));
            }
            if source.kind(tokens.start) != Some(TokenKind::HashLine) {
                return None;
            }
            invalid.push((tokens, directive.kind()));
        }
        if let Some(too_deep) = find_parents(&mut sites) {
            let message = format!("directives are nested more than {DEEPEST_NESTING} deep");
            diagnostics.push(Diagnostic::over_limit(message).at(too_deep));
            return None;
        }
        for (tokens, kind) in invalid {
            doubts.add_directive(source, &sites, tokens, kind);
        }
        Some(sites)
    }

    /// Makes a site that has a statement the loop transformation, or the `nothing`, that it stands for.
    pub fn replace(&mut self, source: &Source, index: usize, directive: Directive) {
        self.all[index].directive = directive;
        let site = &self.all[index];
        if site.directive.kind() == DirectiveKind::Nothing
            && !is_identity_transformation(source, self, site)
        {
            self.all[index].body.end = self.all[index].body.start;
            find_parents(self);
        }
    }

    /// The statements of a block, or the statement itself.
    pub fn statements(&self, source: &Source, tokens: Tokens) -> Vec<Tokens> {
        let tokens = source.unwrapped(tokens, "{");
        let mut statements = Vec::new();
        let mut start = tokens.start;
        while start < tokens.end {
            let end = self.statement_end(source, start).unwrap_or(tokens.end).min(tokens.end);
            if source.words(start..end.min(start + 2)) != [";"] {
                statements.push(start..end);
            }
            start = end;
        }
        statements
    }

    /// The index of the first site that starts at or after `token`.
    pub fn first_from(&self, token: usize) -> usize {
        self.all.partition_point(|site| site.tokens.start < token)
    }

    pub fn starting_at(&self, token: usize) -> Option<&Site> {
        self.all.get(self.first_from(token)).filter(|site| site.tokens.start == token)
    }

    pub fn within(&self, tokens: &Tokens) -> &[Site] {
        &self.all[self.first_from(tokens.start)..self.first_from(tokens.end)]
    }

    /// The sites whose directive or body holds `token`, innermost first.
    pub fn around(&self, token: usize) -> impl Iterator<Item = &Site> {
        let last = self.first_from(token + 1).checked_sub(1).map(|index| &self.all[index]);
        std::iter::successors(last, |site| site.parent.map(|parent| &self.all[parent]))
            .filter(move |site| token < site.body.end)
    }

    pub fn statement_end(&self, source: &Source, start: usize) -> Option<usize> {
        statement::end(source, start, &|token| {
            let site = self.starting_at(token)?;
            // `nothing` is no statement, and leaves the next one to whatever needs one.
            if site.directive.kind() == DirectiveKind::Nothing && site.body.is_empty() {
                return None;
            }
            (!site.body.is_empty() || !takes_statement(&site.directive)).then_some(site.body.end)
        })
    }

    /// Forgets the outermost sites that `is_dropped` chooses, and all inside them.
    pub fn drop_constructs(&mut self, is_dropped: impl Fn(&Site) -> bool) {
        let mut dropped_until = 0;
        self.all.retain(|site| {
            if site.parent.is_none() && is_dropped(site) {
                dropped_until = site.body.end;
            }
            site.tokens.start >= dropped_until
        });
        find_parents(self);
    }

    /// The `end` directive that matches the `begin` at `index`.
    pub fn closing(&self, index: usize) -> Option<&Site> {
        let (begin, end) =
            DELIMITERS.iter().find(|pair| pair.0 == self.all[index].directive.kind())?;
        let mut depth = 0;
        self.all[index..].iter().find(|site| {
            depth += i32::from(site.directive.kind() == *begin);
            depth -= i32::from(site.directive.kind() == *end);
            depth == 0
        })
    }
}

const DELIMITERS: [(DirectiveKind, DirectiveKind); 4] = [
    (DirectiveKind::BeginAssumes, DirectiveKind::EndAssumes),
    (DirectiveKind::BeginDeclareTarget, DirectiveKind::EndDeclareTarget),
    (DirectiveKind::BeginDeclareVariant, DirectiveKind::EndDeclareVariant),
    (DirectiveKind::BeginMetadirective, DirectiveKind::EndMetadirective),
];

/// The directive that a `when` or `otherwise` clause selects.
pub fn variant_of(clause: &Clause) -> Option<&Directive> {
    match &clause.kind {
        ClauseKind::When { variant, .. } | ClauseKind::Otherwise { variant } => Some(variant),
        _ => None,
    }
}

fn takes_statement(directive: &Directive) -> bool {
    match directive.association() {
        Association::Block | Association::Loop => true,
        Association::Variant => {
            directive.clauses.iter().filter_map(variant_of).any(takes_statement)
        }
        _ => false,
    }
}

/// Clang would ignore the attribute, and its directive would be lost.
fn refuse_decl_attribute(source: &Source, index: usize) -> Option<Diagnostic> {
    (source.word(index) == "decl" && source.word(index + 1) == "(").then_some(())?;
    let before = [3, 2, 1].map(|back| source.word(index.wrapping_sub(back)));
    matches!(before, ["[" | ",", "omp", "::"] | ["using", "omp", ":"]).then(|| {
        let error = error_at!(source.span_at(index), "`omp::decl` is not supported");
        error.help("write the directive after the declaration, with the variable in its list")
    })
}

/// The directives that start at a token: for each, its tokens and the bytes after `omp`.
fn spellings(source: &Source, index: usize) -> Vec<(Tokens, std::ops::Range<usize>)> {
    let token = source.tokens[index];
    if token.kind == TokenKind::HashLine {
        let words = source.word(index)[1..].trim_start().strip_prefix("pragma");
        let rest = words.and_then(|words| words.trim_start().strip_prefix("omp"));
        let rest = rest.filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']));
        let bytes = rest.map(|rest| token.end as usize - rest.len()..token.end as usize);
        return bytes.map(|bytes| (index..index + 1, bytes)).into_iter().collect();
    }
    let is_attribute = source.word(index) == "[" && source.word(index + 1) == "[";
    if !is_attribute || !matches!(source.word(index + 2), "omp" | "using") {
        return Vec::new();
    }
    // [[omp::directive(a)]], [[omp::sequence(directive(a), omp::directive(b))]], [[using omp: ...]]
    let end = source.after(index);
    let mut found = Vec::new();
    let (mut at, mut start) = (index, index);
    while at < end {
        if source.word(at) == "directive" && source.word(at + 1) == "(" {
            let bytes = source.bytes(source.inside(at + 1));
            at = source.after(at + 1);
            found.push((std::mem::replace(&mut start, at)..at, bytes));
        } else {
            at += 1;
        }
    }
    if let Some((tokens, _)) = found.last_mut() {
        tokens.end = end;
    }
    found
}

fn unpaired_delimiters(sites: &Sites) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (begin, end) in DELIMITERS {
        let mut open = Vec::new();
        for Site { directive, .. } in &sites.all {
            if directive.kind() == begin {
                open.push(directive.span);
            } else if directive.kind() == end && open.pop().is_none() {
                let message =
                    format!("`{}` has no `{}` before it", end.spelling(), begin.spelling());
                diagnostics.push(Diagnostic::error(message).at(directive.span));
            }
        }
        let message = format!("this block has no `{}`", end.spelling());
        diagnostics.extend(open.into_iter().map(|span| Diagnostic::error(&message).at(span)));
    }
    diagnostics
}

/// Whether this is a `nothing` before a loop, which then stands for that loop.
fn is_identity_transformation(source: &Source, sites: &Sites, site: &Site) -> bool {
    site.directive.kind() == DirectiveKind::Nothing
        && (source.word(site.tokens.end) == "for"
            || sites.starting_at(site.tokens.end).is_some_and(Site::transforms_loops))
}

/// Goes backwards, so that the end of each nested construct is already known. Returns the
/// indices of the sites that lack their statement, the last first.
fn find_bodies(source: &Source, sites: &mut Sites) -> Vec<usize> {
    let mut lacking = Vec::new();
    for index in (0..sites.all.len()).rev() {
        let site = &sites.all[index];
        let end = if site.directive.kind() == DirectiveKind::BeginMetadirective {
            sites.closing(index).map(|closing| closing.tokens.end)
        } else if takes_statement(&site.directive)
            || is_identity_transformation(source, sites, site)
        {
            sites.statement_end(source, site.tokens.end)
        } else {
            continue;
        };
        match end {
            Some(end) => sites.all[index].body.end = end,
            None => lacking.push(index),
        }
    }
    lacking
}

/// Stops at the first directive that is nested too deep, and returns its name.
fn find_parents(sites: &mut Sites) -> Option<Span> {
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (index, site) in sites.all.iter_mut().enumerate() {
        while open.pop_if(|(_, end)| *end <= site.tokens.start).is_some() {}
        if open.len() == DEEPEST_NESTING {
            return Some(site.directive.span);
        }
        site.parent = open.last().map(|&(parent, _)| parent);
        open.push((index, site.body.end));
    }
    None
}

/// A metadirective that gives nothing, whatever it selects, is `nothing`.
fn without_empty_choices(directive: Directive) -> Directive {
    let mut variants = directive.clauses.iter().filter_map(variant_of);
    let is_empty =
        directive.kind() == DirectiveKind::Metadirective && variants.all(Directive::is_nothing);
    if is_empty { Directive::nothing(directive.span) } else { directive }
}
