//! The output text, with line markers that keep every token on the user's line.

use std::ops::Range;

use crate::source::Source;

/// Beyond this column, text is not padded back to its place.
const WIDEST_PADDING: usize = 200;

/// The text of a call of a marker or an entry point.
macro_rules! call {
    ($function:expr $(, $argument:expr)* $(,)?) => {{
        let arguments: &[String] = &[$($argument.to_string()),*];
        format!("{}({})", $function.name(), arguments.join(", "))
    }};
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
    ($generator:expr, $($call:tt)*) => { code!($generator, "{};", call!($($call)*)) };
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

pub struct Writer<'a> {
    source: &'a Source,
    text: String,
    position: Position,
}

impl<'a> Writer<'a> {
    pub fn new(source: &'a Source) -> Self {
        Writer { source, text: String::new(), position: Position::Unknown }
    }

    pub fn finish(self) -> String {
        self.text + "\n"
    }

    pub fn copy(&mut self, bytes: Range<usize>) {
        if bytes.is_empty() {
            return;
        }
        if self.position != Position::After(bytes.start) {
            self.text.push_str(&self.source.place(bytes.start).marker());
            let column = bytes.start - self.source.line_start(bytes.start);
            self.text.extend(std::iter::repeat_n(' ', column.min(WIDEST_PADDING)));
        }
        self.position = Position::After(bytes.end);
        self.text.push_str(&self.source.text[bytes]);
    }

    /// Writes code, which has no line break, on the line of the byte at `offset`.
    pub fn code(&mut self, offset: usize, code: &str) {
        if self.position != Position::Beside(offset) {
            self.text.push_str(&self.source.place(offset).marker());
        }
        self.position = Position::Beside(offset);
        self.text.push_str(code);
        self.text.push(' ');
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
