//! Preprocessed text as tokens, with matched brackets and the user's line for each byte.

use std::fmt::Write;
use std::ops::Range;

use crate::Language;
use crate::lexer::{Lexer, Token, TokenKind, usual_spelling};
use warpline_diagnostics::{FileId, Span};

/// A range of token indices.
pub type Tokens = Range<usize>;

pub struct Source {
    pub text: String,
    pub language: Language,
    /// Without the line markers.
    pub tokens: Vec<Token>,
    /// For a bracket, the index of its partner; for any other token, its own.
    partners: Vec<u32>,
    line_starts: Vec<u32>,
    line_markers: Vec<LineMarker>,
}

/// `# line "file" flags`
struct LineMarker {
    /// The index in `line_starts` of the line that it numbers.
    next_line: usize,
    line: u32,
    quoted_file: Range<usize>,
    is_system: bool,
}

/// A line of one of the user's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    /// A C string literal.
    pub quoted_file: &'a str,
    pub line: u32,
    pub is_system: bool,
}

impl<'a> Place<'a> {
    /// The place that a line marker gives the next line.
    pub fn of_marker(line: &'a str) -> Option<Self> {
        let number =
            line.get(1..)?.split_whitespace().find(|&word| word != "line")?.parse().ok()?;
        let (open, close) = (line.find('"')?, line.rfind('"')?);
        (open < close).then(|| Place {
            quoted_file: &line[open..=close],
            line: number,
            is_system: line[close..].contains('3'),
        })
    }

    /// The line marker that makes the next line this one.
    pub fn marker(&self) -> String {
        format!(
            "\n# {} {}{}\n",
            self.line,
            self.quoted_file,
            if self.is_system { " 3" } else { "" }
        )
    }

    /// The bytes of the file's name.
    pub fn file(&self) -> Vec<u8> {
        let quoted = self.quoted_file.as_bytes();
        let mut rest = &quoted[1..quoted.len() - 1];
        let mut name = Vec::new();
        while !rest.is_empty() {
            let (byte, length) = match *rest {
                [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                    ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), 4)
                }
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', escaped, ..] => (escaped, 2),
                _ => (rest[0], 1),
            };
            name.push(byte);
            rest = &rest[length..];
        }
        name
    }
}

impl Source {
    pub fn new(preprocessed: &[u8], language: Language) -> Self {
        let mut text = escape_invalid_utf8(preprocessed);
        let later_lines = text.match_indices('\n').map(|(newline, _)| newline as u32 + 1);
        let line_starts: Vec<u32> = std::iter::once(0).chain(later_lines).collect();
        let (mut tokens, mut line_markers) = (Vec::new(), Vec::new());
        for token in Lexer::new(&text) {
            match line_marker(&text, token, &line_starts) {
                Some(marker) => line_markers.push(marker),
                None => tokens.push(token),
            }
        }
        line_markers.iter().for_each(|marker| forget_nesting(&mut text, marker));
        let partners = match_brackets(&text, &tokens);
        Source { text, language, tokens, partners, line_starts, line_markers }
    }

    pub fn is_cxx(&self) -> bool {
        self.language == Language::Cxx
    }

    /// The text of a token, or nothing beyond the last. An alternative token gives its usual spelling.
    pub fn word(&self, index: usize) -> &str {
        self.tokens
            .get(index)
            .map_or("", |token| usual_spelling(token.text(&self.text), self.language))
    }

    pub fn kind(&self, index: usize) -> Option<TokenKind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    pub fn words(&self, tokens: Tokens) -> Vec<&str> {
        tokens.map(|index| self.word(index)).collect()
    }

    pub fn partner(&self, index: usize) -> usize {
        self.partners.get(index).map_or(index, |&partner| partner as usize)
    }

    /// The token after this one or, if it opens a bracket, after its partner.
    pub fn after(&self, index: usize) -> usize {
        self.partner(index).max(index) + 1
    }

    /// The tokens of a range that are not inside brackets. An opening bracket stands for its group.
    pub fn outermost(&self, tokens: Tokens) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(tokens.start), |&index| Some(self.after(index)))
            .take_while(move |&index| index < tokens.end)
    }

    /// The first of the outermost tokens that is `word`.
    pub fn find(&self, tokens: Tokens, word: &str) -> Option<usize> {
        self.outermost(tokens).find(|&index| self.word(index) == word)
    }

    /// The parts between the outermost occurrences of `separator`.
    pub fn split(&self, tokens: Tokens, separator: &str) -> Vec<Tokens> {
        let ends = self.outermost(tokens.clone()).filter(|&index| self.word(index) == separator);
        let mut start = tokens.start;
        ends.chain([tokens.end]).map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
    }

    /// Whether a token is a parenthesis that groups, and opens no call's arguments or statement's head.
    pub fn is_grouping(&self, index: usize) -> bool {
        let before = index.wrapping_sub(1);
        let follows_operand = match self.word(before) {
            "return" | "else" | "do" => false,
            ")" => {
                !matches!(self.word(self.partner(before).wrapping_sub(1)), "if" | "for" | "while")
            }
            "]" | ">" => true,
            _ => self.kind(before) == Some(TokenKind::Identifier),
        };
        self.word(index) == "(" && !follows_operand
    }

    /// The tokens between a bracket and its partner.
    pub fn inside(&self, open: usize) -> Tokens {
        open + 1..self.partner(open).max(open + 1)
    }

    /// The range without any `open` brackets that surround all of it.
    pub fn unwrapped(&self, mut tokens: Tokens, open: &str) -> Tokens {
        while tokens.len() >= 2
            && self.word(tokens.start) == open
            && self.after(tokens.start) == tokens.end
        {
            tokens = self.inside(tokens.start);
        }
        tokens
    }

    /// The end of the scope of a name that is declared at `token`: the bracket that closes around it
    /// or, for a parameter or a name in a statement's head, the end of the braces that follow.
    pub fn block_end(&self, token: usize) -> usize {
        let closes = |&index: &usize| self.partner(index) < index;
        let rest = self.tokens.len();
        match self.outermost(token..rest).find(closes) {
            Some(close) if self.word(close) == "}" => close,
            // A structured binding.
            Some(close) if self.word(close) == "]" => self.block_end(close + 1),
            Some(close) => {
                let ends = |&index: &usize| matches!(self.word(index), "{" | ";");
                self.outermost(close + 1..rest).find(ends).map_or(rest, |end| self.partner(end))
            }
            None => rest,
        }
    }

    /// The byte at which a token starts, or the end of the text.
    pub fn offset(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(self.text.len(), |token| token.start as usize)
    }

    /// The byte at which each of the first `count` tokens starts, as a `u32`, if `before` bytes precede the text.
    pub fn moved_offsets(&self, count: usize, before: usize) -> Vec<[u8; 4]> {
        self.tokens[..count]
            .iter()
            .map(|token| (token.start + before as u32).to_ne_bytes())
            .collect()
    }

    pub fn bytes(&self, tokens: Tokens) -> Range<usize> {
        let start = self.offset(tokens.start);
        start..if tokens.is_empty() { start } else { self.tokens[tokens.end - 1].end as usize }
    }

    /// The first token that ends after `offset`.
    pub fn token_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.end as usize <= offset)
    }

    /// A span in the preprocessed text, which `report` later moves to the user's file.
    pub fn span(&self, tokens: Tokens) -> Span {
        Span::new(FileId(0), self.bytes(tokens))
    }

    pub fn span_at(&self, token: usize) -> Span {
        self.span(token..token + 1)
    }

    fn line_index(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start as usize <= offset) - 1
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.line_starts[self.line_index(offset)] as usize
    }

    pub fn place_of(&self, token: usize) -> Place<'_> {
        self.place(self.offset(token))
    }

    pub fn place(&self, offset: usize) -> Place<'_> {
        let line = self.line_index(offset);
        let earlier = self.line_markers.partition_point(|marker| marker.next_line <= line);
        match self.line_markers[..earlier].last() {
            Some(marker) => Place {
                quoted_file: &self.text[marker.quoted_file.clone()],
                line: marker.line + (line - marker.next_line) as u32,
                is_system: marker.is_system,
            },
            None => Place { quoted_file: "\"<input>\"", line: line as u32 + 1, is_system: false },
        }
    }
}

/// The preprocessor has removed comments, so such bytes lie in literals, where an escape means the same.
fn escape_invalid_utf8(bytes: &[u8]) -> String {
    let (mut text, mut escapes) = (String::with_capacity(bytes.len()), Vec::new());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let start = text.len();
            let _ = write!(text, "\\{byte:03o}");
            escapes.push(start..text.len());
        }
    }
    if escapes.is_empty() { text } else { interrupt_raw_strings(&text, &escapes) }
}

/// A raw string has no escapes, so it ends before each and starts again after it.
fn interrupt_raw_strings(text: &str, escapes: &[Range<usize>]) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for token in Lexer::new(text).filter(|token| token.kind == TokenKind::String) {
        let raw = token.text(text).split_once('"').filter(|(prefix, _)| prefix.ends_with('R'));
        let Some((delimiter, _)) = raw.and_then(|(_, rest)| rest.split_once('(')) else { continue };
        let before = |offset: u32| escapes.partition_point(|it| it.start < offset as usize);
        for escape in &escapes[before(token.start)..before(token.end)] {
            let (earlier, own) = (&text[copied..escape.start], &text[escape.clone()]);
            let _ = write!(result, r#"{earlier}){delimiter}" "{own}" R"{delimiter}("#);
            copied = escape.end;
        }
    }
    result + &text[copied..]
}

fn line_marker(text: &str, token: Token, line_starts: &[u32]) -> Option<LineMarker> {
    if token.kind != TokenKind::HashLine {
        return None;
    }
    let Place { quoted_file, line, is_system } = Place::of_marker(token.text(text))?;
    let start = token.start as usize + token.text(text).find('"')?;
    let next_line = line_starts.partition_point(|&start| start <= token.start);
    Some(LineMarker { next_line, line, quoted_file: start..start + quoted_file.len(), is_system })
}

/// Blanks the flag that enters or leaves an included file, since a rewrite may drop or repeat a marker.
fn forget_nesting(text: &mut String, marker: &LineMarker) {
    let flags = marker.quoted_file.end;
    if text[flags..].starts_with(" 1") || text[flags..].starts_with(" 2") {
        text.replace_range(flags..flags + 2, "  ");
    }
}

fn match_brackets(text: &str, tokens: &[Token]) -> Vec<u32> {
    let mut partners: Vec<u32> = (0..tokens.len() as u32).collect();
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match usual_spelling(token.text(text), Language::C) {
            "(" | "[" | "{" => open.push(index),
            ")" | "]" | "}" => {
                if let Some(partner) = open.pop() {
                    partners.swap(index, partner);
                }
            }
            _ => {}
        }
    }
    partners
}
