//! A source as Flang's preprocessor leaves it, with continued lines joined.
//!
//! A statement that opens or closes a loop or a block has a line of its own.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{self, Path, PathBuf};
use std::rc::Rc;

use super::directive::Directive;
use super::statement::{Kind, Statement, parts, quote_after};

const SENTINEL: &str = "!$omp";
/// In fixed form a statement starts after this column.
const MARGIN: usize = 6;

#[derive(Clone)]
pub struct Line {
    pub file: Rc<Path>,
    pub number: u32,
    /// It has one character for each byte, so that any encoding survives.
    pub text: String,
    /// Whether it is a directive that stands for a `do concurrent`.
    pub is_concurrent: bool,
}

#[derive(Clone)]
pub struct Listing {
    pub lines: Vec<Line>,
}

fn bytes(text: &str) -> impl Iterator<Item = u8> {
    text.chars().map(|letter| letter as u8)
}

/// Flang's preprocessor doubles those in strings, which would then be read as two.
fn with_single_backslashes(text: &str) -> String {
    let (mut quote, mut is_added) = (None, false);
    let is_kept = |&letter: &char| {
        quote = quote_after(quote, letter);
        is_added = quote.is_some() && letter == '\\' && !is_added;
        !is_added
    };
    text.chars().filter(is_kept).collect()
}

impl Line {
    pub fn directive(&self) -> Option<Directive> {
        let (start, text) = self.text.split_at_checked(SENTINEL.len())?;
        let directive = start.eq_ignore_ascii_case(SENTINEL).then(|| Directive::new(text))?;
        Some(Directive { is_concurrent: self.is_concurrent, ..directive })
    }

    /// Another line in the same place.
    pub fn with_directive(&self, directive: &Directive) -> Line {
        let text = format!("{SENTINEL} {}", directive.text);
        Line { text, is_concurrent: directive.is_concurrent, ..self.clone() }
    }

    /// Likewise. It may start with a label.
    pub fn with_statement(&self, statement: &str) -> Line {
        let statement = statement.trim();
        let (label, rest) =
            statement.split_at(statement.find(|it: char| !it.is_ascii_digit()).unwrap_or(0));
        Line {
            text: format!("{label:MARGIN$}{}", rest.trim_start()),
            is_concurrent: false,
            ..self.clone()
        }
    }

    /// The file that it includes, in its quotes, if it is an `include` line.
    pub fn included(text: &str) -> Option<&str> {
        let (word, rest) = text.trim_start().split_at_checked("include".len())?;
        let rest = rest
            .trim_start()
            .strip_prefix(['\'', '"'])
            .filter(|_| word.eq_ignore_ascii_case("include"));
        rest?.split(['\'', '"']).next()
    }
}

impl Listing {
    /// From the output of `flang -E`. `has_escapes` is whether a backslash in the source starts one.
    pub fn read(output: &[u8], has_escapes: bool) -> Self {
        let text: String = output.iter().map(|&byte| char::from(byte)).collect();
        let (mut file, mut number) = (Rc::<Path>::from(Path::new("")), 1);
        let (mut joined, mut is_open) = (Vec::<Line>::new(), false);
        for line in text.lines() {
            if let Some(place) = line.strip_prefix("#line ") {
                let (name, next) = place.rsplit_once(' ').unwrap_or(("", place));
                let name =
                    PathBuf::from(OsString::from_vec(bytes(name.trim_matches('"')).collect()));
                file = path::absolute(name).map_or(file, Rc::from);
                number = next.parse().unwrap_or(number);
                continue;
            }
            let piece = line.strip_suffix('&').unwrap_or(line);
            match joined.last_mut().filter(|_| is_open) {
                Some(last) => last.text += piece.split_once('&').map_or(piece, |it| it.1),
                None if line.trim().is_empty() => {}
                None => {
                    let text =
                        piece.strip_prefix("!$ ").map_or(piece.to_owned(), |it| format!("   {it}"));
                    joined.push(Line { file: file.clone(), number, text, is_concurrent: false });
                }
            }
            (is_open, number) = (line.ends_with('&'), number + 1);
        }
        let is_structural = |it: &&str| !matches!(Statement::of(it).kind, Kind::Other);
        let apart = |mut line: Line| {
            if !has_escapes {
                line.text = with_single_backslashes(&line.text);
            }
            match &parts(&line.text, ';')[..] {
                all @ [_, _, ..]
                    if !line.text.starts_with('!') && all.iter().any(is_structural) =>
                {
                    all.iter()
                        .filter(|it| !it.trim().is_empty())
                        .map(|it| line.with_statement(it))
                        .collect()
                }
                _ => vec![line.clone()],
            }
        };
        Listing { lines: joined.into_iter().flat_map(apart).collect() }
    }

    /// A source in which each line has its place. It is in fixed form if lines have a `width`.
    pub fn write(&self, width: Option<usize>) -> Vec<u8> {
        let (mut out, mut expected) = (Vec::new(), None);
        for Line { file, number, text, .. } in &self.lines {
            if expected != Some((file, *number)) {
                let name = file.as_os_str().as_encoded_bytes();
                out.extend([format!("#line {number} \"").as_bytes(), name, b"\"\n"].concat());
            }
            let text: Vec<_> = bytes(text).collect();
            let width = width.unwrap_or(usize::MAX).max(2 * MARGIN);
            let (first, rest) = text.split_at(width.min(text.len()));
            let margin = if first.starts_with(b"!") {
                &first[..first.len().min(MARGIN - 1)]
            } else {
                b"     "
            };
            out.extend(first);
            rest.chunks(width - MARGIN)
                .for_each(|piece| out.extend([b"\n", margin, b"&", piece].concat()));
            out.push(b'\n');
            expected = rest.is_empty().then_some((file, number + 1));
        }
        out
    }

    /// The index of the directive that starts on a line of a file, or is continued there.
    pub fn directive_at(&self, file: &Path, number: u32) -> Option<usize> {
        let near = self
            .lines
            .iter()
            .enumerate()
            .filter(|(_, it)| it.number <= number && *it.file == *file);
        let (index, line) =
            near.max_by_key(|(_, it)| (it.number, it.text.starts_with('!'), it.is_concurrent))?;
        line.directive().map(|_| index)
    }
}
