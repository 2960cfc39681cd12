//! A view of some of a directive's tokens, and the ways to cut it at commas, colons and brackets.
//!
//! Expressions are never parsed, so the grammar is read from the outside in: a view is cut at
//! separators that are outside all brackets, and the pieces are kept as text.

use warpline_diagnostics::{Diagnostic, Span};

use super::Parsed;
use crate::keyword::{Keyword, alternatives, closest};
use crate::lexer::{Lexer, Token, TokenKind};
use crate::{Expr, Language};

/// How deep brackets may nest in one directive. It bounds the parser's recursion too.
const MAXIMUM_DEPTH: usize = 256;

/// A directive's text with its tokens.
pub(super) struct Line<'a> {
    text: &'a str,
    span: Span,
    language: Language,
    tokens: Vec<Token>,
    /// For each token, the index after it, or after its group if it opens one.
    after: Vec<usize>,
}

impl<'a> Line<'a> {
    pub fn new(text: &'a str, span: Span, language: Language) -> Parsed<Self> {
        let tokens = tokens_with_plain_colons(text, language);
        let after = (1..=tokens.len()).collect();
        let mut line = Line { text, span, language, tokens, after };
        line.match_brackets()?;
        Ok(line)
    }

    pub fn all(&self) -> Tokens<'_> {
        Tokens { line: self, start: 0, end: self.tokens.len() }
    }

    fn span_of(&self, start: u32, end: u32) -> Span {
        let place = |offset: u32| self.span.start.saturating_add(offset).min(self.span.end);
        Span { file: self.span.file, start: place(start), end: place(end) }
    }

    fn error_at(&self, index: usize, message: String) -> Diagnostic {
        let token = self.tokens[index];
        Diagnostic::error(message).at(self.span_of(token.start, token.end))
    }

    /// Pairs brackets. In C++, `<` after a name opens template arguments if `>` follows before
    /// anything that rules them out.
    fn match_brackets(&mut self) -> Parsed<()> {
        let mut open: Vec<(usize, &str)> = Vec::new();
        for index in 0..self.tokens.len() {
            let text = self.tokens[index].text(self.text);
            if matches!(text, ")" | "]" | "}" | "?" | ":" | ";" | "||" | "=") {
                while open.pop_if(|(_, opener)| *opener == "<").is_some() {}
            }
            let follows_name = index > 0 && self.tokens[index - 1].kind == TokenKind::Identifier;
            match text {
                "(" | "[" | "{" => open.push((index, text)),
                "<" if follows_name && self.language == Language::Cxx => open.push((index, text)),
                ">" | ">>" => {
                    for _ in 0..text.len() {
                        if let Some((opening, _)) = open.pop_if(|(_, opener)| *opener == "<") {
                            self.after[opening] = index + 1;
                        }
                    }
                }
                ")" | "]" | "}" => match open.pop() {
                    Some((opening, opener)) if closer_of(opener) == text => {
                        self.after[opening] = index + 1;
                    }
                    Some((_, opener)) => {
                        let message = format!("expected `{}`, found `{text}`", closer_of(opener));
                        return Err(self.error_at(index, message));
                    }
                    None => return Err(self.error_at(index, format!("unmatched `{text}`"))),
                },
                _ => {}
            }
            if open.len() > MAXIMUM_DEPTH {
                let message = format!("brackets nest more than {MAXIMUM_DEPTH} deep");
                return Err(self.error_at(index, message));
            }
        }
        match open.iter().rfind(|(_, opener)| *opener != "<") {
            Some(&(index, opener)) => {
                Err(self.error_at(index, format!("this `{opener}` is never closed")))
            }
            None => Ok(()),
        }
    }
}

fn closer_of(opener: &str) -> &'static str {
    match opener {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}

/// Lexes `text`, giving `::` as two colons where it cannot be a scope operator, as in `a[::2]`.
fn tokens_with_plain_colons(text: &str, language: Language) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut lexer = Lexer::new(text).peekable();
    while let Some(token) = lexer.next() {
        let is_scope = language == Language::Cxx
            && lexer.peek().is_some_and(|next| next.kind == TokenKind::Identifier)
            && tokens.last().is_none_or(|last| last.kind != TokenKind::Number);
        if token.text(text) == "::" && !is_scope {
            tokens.push(Token { end: token.start + 1, ..token });
            tokens.push(Token { start: token.start + 1, ..token });
        } else {
            tokens.push(token);
        }
    }
    tokens
}

/// A run of tokens in which all brackets are closed.
#[derive(Clone, Copy)]
pub(crate) struct Tokens<'a> {
    line: &'a Line<'a>,
    start: usize,
    end: usize,
}

impl<'a> Tokens<'a> {
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn language(self) -> Language {
        self.line.language
    }

    /// An empty view has the place of the token after it.
    fn offsets(self) -> (u32, u32) {
        let tokens = &self.line.tokens;
        match tokens.get(self.start) {
            Some(first) => (first.start, tokens[self.end.max(self.start + 1) - 1].end),
            None => tokens.last().map_or((0, 0), |last| (last.end, last.end)),
        }
    }

    pub fn span(self) -> Span {
        let (start, end) = self.offsets();
        self.line.span_of(start, end)
    }

    pub fn text(self) -> &'a str {
        let (start, end) = self.offsets();
        if self.is_empty() { "" } else { &self.line.text[start as usize..end as usize] }
    }

    /// The first token's text, or nothing.
    pub fn peek(self) -> &'a str {
        if self.is_empty() { "" } else { self.line.tokens[self.start].text(self.line.text) }
    }

    pub fn peek_kind(self) -> Option<TokenKind> {
        (!self.is_empty()).then(|| self.line.tokens[self.start].kind)
    }

    /// Takes one token, or one whole bracketed group.
    pub fn take(&mut self) -> Self {
        let start = self.start;
        self.start = if self.is_empty() { start } else { self.line.after[start].min(self.end) };
        Tokens { line: self.line, start, end: self.start }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.start += usize::from(found);
        found
    }

    pub fn take_identifier(&mut self) -> Option<Self> {
        (self.peek_kind() == Some(TokenKind::Identifier)).then(|| self.take())
    }

    /// Takes the group that `opener` begins, and gives what is inside it.
    pub fn take_group(&mut self, opener: &str) -> Option<Self> {
        let group = (self.peek() == opener).then(|| self.take())?;
        Some(Tokens { line: self.line, start: group.start + 1, end: group.end - 1 })
    }

    /// The tokens before `rest`, which is a later state of this view.
    pub fn before(self, rest: Self) -> Self {
        Tokens { end: rest.start, ..self }
    }

    /// Cuts at the first `separator` outside brackets and outside `? :`.
    pub fn split_once(self, separator: &str) -> Option<(Self, Self)> {
        let mut open_conditionals = 0;
        let mut rest = self;
        while !rest.is_empty() {
            let before = self.before(rest);
            match rest.take().peek() {
                "?" => open_conditionals += 1,
                ":" if open_conditionals > 0 => open_conditionals -= 1,
                text if text == separator && open_conditionals == 0 => return Some((before, rest)),
                _ => {}
            }
        }
        None
    }

    /// Always gives at least one piece.
    pub fn split(self, separator: &str) -> Vec<Self> {
        let mut pieces = Vec::new();
        let mut rest = self;
        while let Some((piece, after)) = rest.split_once(separator) {
            pieces.push(piece);
            rest = after;
        }
        pieces.push(rest);
        pieces
    }

    /// Parses each of the comma-separated pieces.
    pub fn list<T>(self, parse: impl FnMut(Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.split(",").into_iter().map(parse).collect()
    }

    /// Cuts off the last token or group.
    pub fn split_last(self) -> (Self, Self) {
        let (mut rest, mut last) = (self, self);
        while !rest.is_empty() {
            last = rest.take();
        }
        (self.before(last), last)
    }

    /// What is inside the parentheses, if the view is exactly `name(...)`.
    pub fn call(mut self, name: &str) -> Option<Self> {
        let inside = if self.eat(name) { self.take_group("(") } else { None };
        inside.filter(|_| self.is_empty())
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.span())
    }

    pub fn expected(self, what: &str) -> Diagnostic {
        const LONGEST_QUOTE: usize = 40;
        match self.text() {
            text if text.is_empty() || text.len() > LONGEST_QUOTE => {
                self.error(format!("expected {what}"))
            }
            text => self.error(format!("expected {what}, found `{text}`")),
        }
    }

    pub fn lacks_argument(self) -> Diagnostic {
        self.error(format!("`{}` needs an argument in parentheses", self.text()))
    }

    /// The error for a word that is none of `words`.
    pub fn expected_one_of(self, words: &[&str]) -> Diagnostic {
        self.suggest(self.expected(&alternatives(words.iter().copied())), words.iter().copied())
    }

    pub fn suggest<'w>(
        self,
        diagnostic: Diagnostic,
        words: impl IntoIterator<Item = &'w str>,
    ) -> Diagnostic {
        match closest(self.text(), words) {
            Some(word) => diagnostic.help(format!("did you mean `{word}`?")),
            None => diagnostic,
        }
    }

    pub fn expect_end(self) -> Parsed<()> {
        if self.is_empty() {
            Ok(())
        } else {
            Err(self.error(format!("unexpected `{}`", self.peek())))
        }
    }

    pub fn expect_word(self, word: &str) -> Parsed<()> {
        if self.text() == word { Ok(()) } else { Err(self.expected_one_of(&[word])) }
    }

    pub fn keyword<K: Keyword>(self) -> Parsed<K> {
        K::from_spelling(self.text())
            .ok_or_else(|| self.expected_one_of(&K::spellings().collect::<Vec<_>>()))
    }

    pub fn to_expr(self) -> Expr {
        Expr { text: self.text().to_owned(), span: self.span() }
    }

    /// One expression or type. A separator outside brackets is an error.
    pub fn expression(self) -> Parsed<Expr> {
        if self.is_empty() {
            return Err(self.expected("an expression"));
        }
        for separator in [",", ":", ";"] {
            if let Some((before, _)) = self.split_once(separator) {
                Tokens { start: before.end, end: before.end + 1, ..self }.expect_end()?;
            }
        }
        Ok(self.to_expr())
    }

    /// Like [`Self::expression`], but it may have commas, as a combiner may.
    pub fn statement(self) -> Parsed<Expr> {
        self.list(Self::expression).map(|_| self.to_expr())
    }

    /// Like [`Self::expression`], but there may be none.
    pub fn optional_expression(self) -> Parsed<Option<Expr>> {
        (!self.is_empty()).then(|| self.expression()).transpose()
    }

    pub fn identifier(self) -> Parsed<Expr> {
        let mut rest = self;
        match rest.take_identifier() {
            Some(name) if rest.is_empty() => Ok(name.to_expr()),
            _ => Err(self.expected("a name")),
        }
    }
}
