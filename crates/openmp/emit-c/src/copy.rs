//! Copies the user's text, with directives replaced and names changed where a construct needs it.

use std::collections::BTreeSet;
use std::ops::Range;

use warpline_c_facts::{Reference, Storage, Usage, VariableId};
use warpline_diagnostics::Diagnostic;
use warpline_omp_plan::Call;
use warpline_omp_syntax::Expr;
use warpline_omp_syntax::lexer::{TokenKind, words_of};
use warpline_omp_syntax::text::Tokens;

use crate::Generator;
use crate::call::Piece;

/// How deep calls with variants may lie in each other's arguments, which each choice repeats.
const DEEPEST_CALL: usize = 10;

/// While it is in force, these words are written as `replacement`, unless they name a member of
/// something.
pub struct Rename {
    pub words: Vec<String>,
    pub replacement: String,
    /// If the words stand for a variable, they are left alone where they mean something else.
    pub variable: Option<VariableId>,
    /// A typedef for the type that the variable is declared with, if some code asks for that.
    pub declared_type: Option<String>,
}

/// A replacement for the tokens from its key up to `end`.
pub struct Edit {
    pub end: usize,
    pub replacement: String,
}

impl Generator<'_> {
    pub(crate) fn rename(&mut self, text: &str, replacement: &str) {
        self.rename_variable(None, text, replacement);
    }

    pub(crate) fn rename_variable(
        &mut self,
        variable: Option<VariableId>,
        text: &str,
        replacement: &str,
    ) -> &mut Rename {
        let words = words_of(text).into_iter().map(str::to_owned).collect();
        self.renames.push_mut(Rename {
            words,
            replacement: replacement.to_owned(),
            variable,
            declared_type: None,
        })
    }

    pub(crate) fn edit(&mut self, tokens: Tokens, replacement: impl Into<String>) {
        self.edits.insert(tokens.start, Edit { end: tokens.end, replacement: replacement.into() });
    }

    /// The length and the replacement of the latest rename that matches at `word(0)`, which is the
    /// source's `token` or else a word of the current directive.
    fn renamed<'w>(
        &self,
        before: &str,
        word: impl Fn(usize) -> &'w str,
        token: Option<usize>,
    ) -> Option<(usize, String)> {
        let matches = |rename: &&Rename| {
            let means = |id| match token {
                // A plain name that is no use of a variable may be declaring another.
                Some(token) => self
                    .facts
                    .reference_at(token)
                    .map_or(rename.words.len() > 1, |used| used.variable == id),
                None => {
                    let used = self.facts.lookup(&self.site.tokens, &rename.words.concat());
                    used.is_none_or(|used| used == id)
                }
            };
            rename.words.iter().enumerate().all(|(index, wanted)| word(index) == wanted)
                && rename.variable.is_none_or(means)
        };
        let rename = self
            .renames
            .iter()
            .rfind(matches)
            .filter(|_| !matches!(before, "." | "->" | "::" | "using"))?;
        let asking = token
            .and_then(|token| self.facts.reference_at(token))
            .filter(|used| used.gives_declared_type);
        let code = match rename.declared_type.as_ref().zip(asking) {
            Some((declared, used)) if used.usage == Usage::Unevaluated => {
                format!("((__omp_declared<{declared}> *)0)->name")
            }
            Some((declared, _)) => format!("static_cast<{declared}>({})", rename.replacement),
            None => rename.replacement.clone(),
        };
        Some((rename.words.len(), code))
    }

    /// Code for a piece of a directive, on one line.
    pub(crate) fn code_for(&self, text: &str) -> String {
        let text = self.kept_names.in_clause(self.site.tokens.start, text);
        let words = words_of(&text);
        let word = |at: usize| words.get(at).copied().unwrap_or_default();
        let call_at = |within| self.variants.clause_call_at(self.site, &words, within);
        self.code_for_words(&word, 0..words.len(), &call_at, false)
    }

    /// The same for a variant's selector, whose calls could otherwise lead back to that selector.
    pub(crate) fn code_without_variants(&self, text: &str) -> String {
        let words = words_of(text);
        let word = |at: usize| words.get(at).copied().unwrap_or_default();
        self.code_for_words(&word, 0..words.len(), &|_| None, false)
    }

    /// Code for a piece of the source, on one line.
    pub(crate) fn code_for_tokens(&self, tokens: Tokens) -> String {
        let word = |at: usize| match self.source.kind(at) {
            Some(TokenKind::HashLine) => "",
            _ => self.source.word(at),
        };
        self.code_for_words(&word, tokens, &|within| self.variants.source_call_at(within), true)
    }

    fn code_for_words<'w, 'c>(
        &self,
        word: &dyn Fn(usize) -> &'w str,
        range: Range<usize>,
        call_at: &dyn Fn(Range<usize>) -> Option<Call<'c>>,
        is_source: bool,
    ) -> String {
        let mut code = Vec::new();
        let mut at = range.start;
        while at < range.end {
            if let Some(call) = call_at(at..range.end) {
                code.extend(self.choice_of_calls(&call, None).into_iter().map(
                    |piece| match piece {
                        Piece::Code(text) => text,
                        Piece::Words(inner) => self.code_for_words(word, inner, call_at, is_source),
                    },
                ));
                at = call.end();
                continue;
            }
            let later = |index: usize| if at + index < range.end { word(at + index) } else { "" };
            let (length, text) = self
                .renamed(word(at.wrapping_sub(1)), later, is_source.then_some(at))
                .unwrap_or_else(|| (1, word(at).to_owned()));
            code.push(if is_source { self.with_kept_names(at..at + length, text) } else { text });
            at += length;
        }
        code.join(" ")
    }

    fn with_kept_names(&self, tokens: Tokens, code: String) -> String {
        match [tokens.start, tokens.end - 1].map(|at| self.kept_names.around.get(&at)) {
            [None, None] => code,
            [first, last] => {
                format!("{} {code} {}", first.map_or("", |it| &it.0), last.map_or("", |it| &it.1))
            }
        }
    }

    /// Code for a clause's expression, in parentheses.
    pub(crate) fn value(&self, expression: &Expr) -> String {
        let evaluated = self.evaluated.get(&expression.span.start).cloned();
        evaluated.unwrap_or_else(|| format!("({})", self.code_for(&expression.text)))
    }

    pub(crate) fn value_or(&self, expression: Option<&Expr>, default: &str) -> String {
        expression.map_or(default.to_owned(), |expression| self.value(expression))
    }

    /// Copies the current directive's statement.
    pub(crate) fn copy_body(&mut self) {
        self.copy(self.site.body.clone());
    }

    /// What replaces the bracket that ends a lambda's captures, if it uses a static variable or a member
    /// for which a local stands. It would not have copied those, so it captures the local by reference.
    fn more_captures(&self, bracket: usize) -> Option<String> {
        let start = Some(self.source.partner(bracket)).filter(|&start| start < bracket)?;
        let lambda = self
            .facts
            .lambdas
            .iter()
            .find(|it| it.tokens.start == start && !it.refers_by_default)?;
        let uses = self.facts.references_in(&(bracket..lambda.tokens.end)).iter();
        let uses =
            uses.filter(|used| self.facts.variable(used.variable).storage != Storage::Automatic);
        let is_evaluated = |used: &&Reference| used.usage != Usage::Unevaluated;
        let local =
            |used: &Reference| self.renames.iter().rfind(|it| it.variable == Some(used.variable));
        let captures: BTreeSet<_> = uses
            .filter(is_evaluated)
            .filter_map(local)
            .map(|it| format!("&{}", it.replacement))
            .collect();
        let comma = if bracket > start + 1 { "," } else { "" };
        (!captures.is_empty()).then(|| format!("{comma} {} ]", Vec::from_iter(captures).join(", ")))
    }

    fn copy_call(&mut self, call: &Call, offset: usize) {
        if self.calls == DEEPEST_CALL {
            let message = format!(
                "calls of functions with variants are nested more than {DEEPEST_CALL} deep"
            );
            let token = self.source.token_at(offset);
            let error = Diagnostic::over_limit(message).at(self.source.span_at(token));
            return self.diagnostics.push(error.help("keep an inner call's result in a variable"));
        }
        self.calls += 1;
        let dispatch = self.dispatch.as_ref().filter(|dispatch| dispatch.call_end == call.end());
        for piece in self.choice_of_calls(call, dispatch) {
            match piece {
                Piece::Code(code) => self.out.code(offset, &code),
                Piece::Words(tokens) => self.copy(tokens),
            }
        }
        self.calls -= 1;
    }

    pub(crate) fn copy(&mut self, tokens: Tokens) {
        let source = self.source;
        let mut next_site = self.sites.first_from(tokens.start);
        let (mut copied, mut at) = (tokens.start, tokens.start);
        while at < tokens.end {
            let site = self.sites.all.get(next_site).filter(|site| site.tokens.start == at);
            let before = source.word(at.wrapping_sub(1));
            let replacement = match self.edits.get(&at) {
                Some(edit) => Some((edit.end, edit.replacement.clone())),
                None => (self.renamed(before, |index| source.word(at + index), Some(at)))
                    .filter(|(length, text)| *length > 1 || text != source.word(at))
                    .map(|(length, text)| (at + length, text))
                    .or_else(|| Some((at + 1, self.more_captures(at)?)))
                    .or_else(|| {
                        self.kept_names
                            .around
                            .get(&at)
                            .map(|_| (at + 1, source.word(at).to_owned()))
                    }),
            };
            let call = self.variants.source_call_at(at..tokens.end);
            if replacement.is_none() && site.is_none() && call.is_none() {
                at += 1;
                continue;
            }
            self.out.copy(source.bytes(copied..at));
            if let Some(call) = call {
                self.copy_call(&call, source.offset(at));
                at = call.end();
            } else if let Some((end, text)) = replacement {
                self.out.code(source.offset(at), &self.with_kept_names(at..end, text));
                at = end;
            } else if let Some(site) = site {
                at = if self.write_site(site) { site.body.end } else { site.tokens.end };
            }
            copied = at;
            next_site = self.sites.first_from(at);
        }
        self.out.copy(source.bytes(copied.min(tokens.end)..tokens.end));
    }
}
