//! A recursive-descent parser from tokens to the syntax tree. It never backtracks.
//!
//! After an error it skips to the end of the statement or declaration and goes on.

mod annotations;
mod declarations;
mod expressions;
mod lookahead;
mod statements;
mod type_names;

use bumpalo::Bump;
use rustc_hash::FxHashMap;
use warpline_diagnostics::Span;

use crate::ast::{Declaration, Name};
use crate::limits;
use crate::options::Options;
use crate::report::{Report, Result, fail, over_limit};
use crate::token::{Token, TokenKind};
use lookahead::{NameKind, is_keyword};

struct Parser<'a, 'c> {
    arena: &'a Bump,
    options: &'c Options,
    report: &'c mut Report,
    tokens: Vec<Token<'a>>,
    position: usize,
    /// What the names of each open scope stand for, the innermost last.
    scopes: Vec<FxHashMap<&'a str, NameKind>>,
    /// The types and templates of all scopes, for names that are reached through another.
    members: FxHashMap<&'a str, NameKind>,
    /// Whether `>` closes a list of template arguments here.
    in_angle_brackets: bool,
    /// Whether the next name to be declared is that of a template.
    declares_template: bool,
    nesting: usize,
}

/// unit: declaration*
pub fn parse<'a>(
    tokens: Vec<Token<'a>>,
    arena: &'a Bump,
    options: &Options,
    report: &mut Report,
) -> &'a [Declaration<'a>] {
    let mut parser = Parser {
        arena,
        options,
        report,
        tokens,
        position: 0,
        scopes: vec![FxHashMap::default()],
        members: FxHashMap::default(),
        in_angle_brackets: false,
        declares_template: false,
        nesting: 0,
    };
    let declarations = parser.items(Parser::declaration);
    if parser.is("}") && !parser.report.has_errors() {
        parser.report.add(crate::report::error(parser.peek().span, "this `}` closes nothing"));
    }
    declarations
}

impl<'a> Parser<'a, '_> {
    /// The token at an index, or the end token.
    fn token(&self, index: usize) -> &Token<'a> {
        &self.tokens[index.min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> &Token<'a> {
        self.token(self.position)
    }

    fn ahead(&self, distance: usize) -> &Token<'a> {
        self.token(self.position + distance)
    }

    fn is(&self, text: &str) -> bool {
        self.peek().text == text
    }

    fn at_end(&self) -> bool {
        self.peek().kind == TokenKind::End
    }

    fn advance(&mut self) -> Token<'a> {
        let token = *self.peek();
        self.position += usize::from(!self.at_end());
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.is(text);
        self.position += usize::from(found);
        found
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        fail(self.peek().span, format!("expected {what}, found {}", self.peek().describe()))
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            return Ok(());
        }
        if text != ";" {
            return self.expected(&format!("`{text}`"));
        }
        let previous = self.previous_span();
        let message = format!("expected `;` before {}", self.peek().describe());
        fail(Span { start: previous.end, ..previous }, message)
    }

    fn previous_span(&self) -> Span {
        self.token(self.position.saturating_sub(1)).span
    }

    /// From `start` to the last token read.
    fn span_from(&self, start: Span) -> Span {
        start.to(self.previous_span())
    }

    fn at_name(&self) -> bool {
        self.peek().is_word() && !is_keyword(self.peek().text)
    }

    fn name(&mut self) -> Result<Name<'a>> {
        if !self.at_name() {
            return self.expected("a name");
        }
        self.word()
    }

    /// A name or a keyword.
    fn word(&mut self) -> Result<Name<'a>> {
        if !self.peek().is_word() {
            return self.expected("a name");
        }
        let Token { text, span, .. } = self.advance();
        Ok(Name { text, span, position: self.position })
    }

    fn keep<T>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    fn keep_all<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(nodes)
    }

    fn needs_version(&self, version: u32, span: Span, what: &str) -> Result<()> {
        if self.options.language_version < version {
            return fail(span, format!("{what} need `-HV {version}` or later"));
        }
        Ok(())
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= limits::NESTING {
            return over_limit(self.peek().span, "the depth of nesting", limits::NESTING);
        }
        let outer = (self.nesting, self.in_angle_brackets);
        self.nesting += 1;
        let result = rule(self);
        (self.nesting, self.in_angle_brackets) = outer;
        result
    }

    fn scoped<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(FxHashMap::default());
        let result = rule(self);
        self.scopes.pop();
        result
    }

    /// open (item (',' item)* ','?)? close, where only braces allow the last comma.
    fn list<T: Copy>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<&'a [T]> {
        self.expect(open)?;
        self.nested(|parser| {
            parser.in_angle_brackets = close == ">";
            let mut items = Vec::new();
            while !parser.eat_closing(close) {
                if !items.is_empty() && !parser.eat(",") {
                    return parser.expected(&format!("`,` or `{close}`"));
                }
                if !(close == "}" && parser.is("}")) {
                    items.push(item(parser)?);
                }
            }
            Ok(parser.keep_all(&items))
        })
    }

    /// Takes only the first half of a `>>` that closes a list.
    fn eat_closing(&mut self, close: &str) -> bool {
        if close == ">" && matches!(self.peek().text, ">>" | ">=" | ">>=") {
            let token = &mut self.tokens[self.position];
            token.text = &token.text[1..];
            return true;
        }
        self.eat(close)
    }

    /// '{' item* '}', as a scope.
    fn braced<T: Copy>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        let open = self.peek().span;
        self.expect("{")?;
        let items = self.nested(|parser| {
            parser.in_angle_brackets = false;
            parser.scoped(|parser| Ok(parser.items(item)))
        })?;
        if !self.eat("}") {
            return fail(open, "this `{` is never closed");
        }
        Ok(items)
    }

    fn items<T: Copy>(&mut self, item: fn(&mut Self) -> Result<T>) -> &'a [T] {
        let mut items = Vec::new();
        while !self.is("}") && !self.at_end() && !self.report.is_full() {
            if self.eat(";") {
                continue;
            }
            let start = self.position;
            match item(self) {
                Ok(item) => items.push(item),
                Err(failure) => {
                    self.report.add(failure);
                    self.skip_item(start);
                }
            }
        }
        self.keep_all(&items)
    }

    /// Moves past the statement or declaration that starts at `start` and holds an error.
    fn skip_item(&mut self, start: usize) {
        let error = std::mem::replace(&mut self.position, start);
        let (mut braces, mut parentheses) = (0usize, 0usize);
        self.declares_template = false;
        while !self.at_end() && (braces > 0 || !self.is("}")) {
            let text = self.advance().text;
            match text {
                "{" => (braces, parentheses) = (braces + 1, 0),
                "}" => braces -= 1,
                "(" if self.token(self.position.saturating_sub(2)).text == "for" => parentheses = 1,
                "(" if parentheses > 0 => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                _ => {}
            }
            let ends = matches!(text, ";" | "}") && braces + parentheses == 0 && !self.is("else");
            if ends && self.position >= error {
                break;
            }
        }
    }
}
