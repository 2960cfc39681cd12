//! The output text, with line markers that keep every token on the user's line.

use std::ops::Range;

use warpline_diagnostics::Span;
use warpline_omp_syntax::text::Source;

/// Beyond this column, text is not padded back to its place.
const WIDEST_PADDING: usize = 200;

/// The text of a call of a marker or an entry point.
macro_rules! call {
    ($function:expr $(, $argument:expr)* $(,)?) => {{
        let arguments: &[String] = &[$($argument.to_string()),*];
        format!("{}({})", $function.name(), arguments.join(", "))
    }};
}

/// The same as a statement.
macro_rules! stated {
    ($($call:tt)*) => { call!($($call)*) + ";" };
}

/// Writes formatted code on the line of the current directive.
macro_rules! code {
    ($generator:expr, $($format:tt)*) => {{
        let code = format!($($format)*);
        $generator.write(&code)
    }};
}

/// Writes a call as a statement.
macro_rules! statement {
    ($generator:expr, $($call:tt)*) => { code!($generator, "{}", stated!($($call)*)) };
}

/// What the end of the output is known to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Unknown,
    /// Source text up to this byte.
    After(usize),
    /// Code that belongs to the line of this byte.
    Beside(usize),
}

/// What a piece of the output stands for.
#[derive(Clone, Copy)]
pub enum Origin {
    /// It is the source from this byte on.
    Copied(usize),
    /// It is code for the directive or the token at this byte.
    Written(usize),
    /// It is a static assertion about this part of the source.
    Assertion(Span),
}

/// Text without directives.
pub struct Translation {
    pub text: String,
    /// Where each piece starts.
    pieces: Vec<(usize, Origin)>,
}

impl Translation {
    /// The origin of one byte. What stands before the first piece has none.
    pub fn origin(&self, offset: usize) -> Option<Origin> {
        let earlier = self.pieces.partition_point(|&(start, _)| start <= offset);
        Some(match *self.pieces[..earlier].last()? {
            (start, Origin::Copied(first)) => Origin::Copied(first + offset - start),
            (_, origin) => origin,
        })
    }
}

pub struct Writer<'a> {
    source: &'a Source,
    text: String,
    pieces: Vec<(usize, Origin)>,
    position: Position,
}

impl<'a> Writer<'a> {
    pub fn new(source: &'a Source) -> Self {
        Writer { source, text: String::new(), pieces: Vec::new(), position: Position::Unknown }
    }

    pub fn finish(mut self, first: String) -> Translation {
        self.pieces.iter_mut().for_each(|(start, _)| *start += first.len());
        Translation { text: first + &self.text + "\n", pieces: self.pieces }
    }

    /// Starts a line on which the next piece stands where the byte at `offset` does.
    fn move_to(&mut self, offset: usize, origin: Origin) {
        self.text.push_str(&self.source.place(offset).marker());
        let column = offset - self.source.line_start(offset);
        self.text.extend(std::iter::repeat_n(' ', column.min(WIDEST_PADDING)));
        self.pieces.push((self.text.len(), origin));
    }

    /// As [`Self::code`], but also in the byte's column.
    pub fn code_in_column(&mut self, offset: usize, code: &str) {
        self.move_to(offset, Origin::Written(offset));
        self.text.push_str(code);
        self.position = Position::Unknown;
    }

    pub fn copy(&mut self, bytes: Range<usize>) {
        if bytes.is_empty() {
            return;
        }
        if self.position != Position::After(bytes.start) {
            self.move_to(bytes.start, Origin::Copied(bytes.start));
        }
        self.position = Position::After(bytes.end);
        self.text.push_str(&self.source.text[bytes]);
    }

    /// Writes code, which has no line break, on the line of the byte at `offset`.
    pub fn code(&mut self, offset: usize, code: &str) {
        if self.position != Position::Beside(offset) {
            self.text.push_str(&self.source.place(offset).marker());
            self.pieces.push((self.text.len(), Origin::Written(offset)));
        }
        self.position = Position::Beside(offset);
        self.text.push_str(code);
        self.text.push(' ');
    }

    /// Has Clang test a constant expression. If it is false, `message` is reported at `span`.
    pub fn assertion(&mut self, span: Span, condition: &str, message: &str) {
        self.text.push_str(&self.source.place(span.start as usize).marker());
        self.pieces.push((self.text.len(), Origin::Assertion(span)));
        self.text.push_str(&format!("_Static_assert({condition}, {});", quoted(message)));
        self.position = Position::Unknown;
    }

    pub fn pragma(&mut self, words: &str) {
        self.text.push_str("\n#pragma ");
        self.text.push_str(words);
        self.position = Position::Unknown;
    }
}

/// A C string literal with these bytes.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    // The message of a static assertion may hold no numeric escape, so there are as few as can be.
    let numeric = |byte: u8| format!("\\{byte:03o}");
    let escaped = text.as_ref().utf8_chunks().flat_map(|chunk| {
        let valid = chunk.valid().chars().map(move |character| match character {
            '"' | '\\' | '?' => format!("\\{character}"),
            _ if character.is_ascii_control() => numeric(character as u8),
            _ => character.to_string(),
        });
        valid.chain(chunk.invalid().iter().copied().map(numeric))
    });
    format!("\"{}\"", escaped.collect::<String>())
}
