//! Copies the user's text, with directives replaced and names changed where a construct needs it.

use warpline_omp_syntax::Expr;
use warpline_omp_syntax::lexer::{Lexer, TokenKind};

use super::Generator;
use crate::source::Tokens;

/// While it is in force, these words are written as `replacement`, unless they name a member of
/// something.
pub struct Rename {
    pub words: Vec<String>,
    pub replacement: String,
}

/// A replacement for the tokens from its key up to `end`.
pub struct Edit {
    pub end: usize,
    pub replacement: String,
}

fn words_of(text: &str) -> Vec<&str> {
    Lexer::new(text).map(|token| token.text(text)).collect()
}

impl Generator<'_> {
    pub(super) fn rename(&mut self, text: &str, replacement: &str) {
        let words = words_of(text).into_iter().map(str::to_owned).collect();
        self.renames.push(Rename { words, replacement: replacement.to_owned() });
    }

    pub(super) fn edit(&mut self, tokens: Tokens, replacement: impl Into<String>) {
        self.edits.insert(tokens.start, Edit { end: tokens.end, replacement: replacement.into() });
    }

    /// The length and the replacement of the latest rename that matches at `word(0)`.
    fn renamed<'w>(&self, before: &str, word: impl Fn(usize) -> &'w str) -> Option<(usize, &str)> {
        let matches = |rename: &&Rename| {
            rename.words.iter().enumerate().all(|(index, wanted)| word(index) == wanted)
        };
        let rename =
            self.renames.iter().rfind(matches).filter(|_| !matches!(before, "." | "->" | "::"))?;
        Some((rename.words.len(), &rename.replacement))
    }

    /// Code for a piece of a directive or of the source, on one line.
    pub(super) fn code_for(&self, text: &str) -> String {
        self.code_for_words(&words_of(text))
    }

    pub(super) fn code_for_tokens(&self, tokens: Tokens) -> String {
        let tokens = tokens.filter(|&token| self.source.kind(token) != Some(TokenKind::HashLine));
        self.code_for_words(&tokens.map(|token| self.source.word(token)).collect::<Vec<_>>())
    }

    fn code_for_words(&self, words: &[&str]) -> String {
        let mut code = Vec::new();
        let mut at = 0;
        while at < words.len() {
            let before = at.checked_sub(1).map_or("", |index| words[index]);
            let word = |index: usize| words.get(at + index).copied().unwrap_or_default();
            let (length, text) = self.renamed(before, word).unwrap_or((1, words[at]));
            code.push(text);
            at += length;
        }
        code.join(" ")
    }

    /// Code for a clause's expression, in parentheses.
    pub(super) fn value(&self, expression: &Expr) -> String {
        let evaluated = self.evaluated.get(&expression.span.start).cloned();
        evaluated.unwrap_or_else(|| format!("({})", self.code_for(&expression.text)))
    }

    pub(super) fn value_or(&self, expression: Option<&Expr>, default: &str) -> String {
        expression.map_or(default.to_owned(), |expression| self.value(expression))
    }

    /// Copies the current directive's statement.
    pub(super) fn copy_body(&mut self) {
        self.copy(self.site.body.clone());
    }

    pub(super) fn copy(&mut self, tokens: Tokens) {
        let source = self.source;
        let mut next_site = self.sites.first_from(tokens.start);
        let (mut copied, mut at) = (tokens.start, tokens.start);
        while at < tokens.end {
            let site = self.sites.all.get(next_site).filter(|site| site.tokens.start == at);
            let before = source.word(at.wrapping_sub(1));
            let replacement = match self.edits.get(&at) {
                Some(edit) => Some((edit.end, edit.replacement.clone())),
                None => (self.renamed(before, |index| source.word(at + index)))
                    .map(|(length, text)| (at + length, text.to_owned())),
            };
            let call = self.facts.calls.get(&at).filter(|call| self.has_variants(call));
            if replacement.is_none() && site.is_none() && call.is_none() {
                at += 1;
                continue;
            }
            self.out.copy(source.bytes(copied..at));
            if let Some((end, text)) = replacement {
                self.out.code(source.offset(at), &text);
                at = end;
            } else if let Some(site) = site {
                self.write_site(site);
                at = site.body.end;
            } else if let Some(call) = call {
                at = self.call_with_variants(call);
            }
            copied = at;
            next_site = self.sites.first_from(at);
        }
        self.out.copy(source.bytes(copied.min(tokens.end)..tokens.end));
    }
}
