//! Moves diagnostics from the preprocessed text to the user's own files.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use warpline_diagnostics::{Diagnostic, FileId, SourceFile, SourceMap, Span};

use warpline_omp_syntax::text::Source;

use crate::words::{first_word, occurrences};
use crate::{Findings, Rewritten};

const MOST_COMPARED: usize = 100;

/// Fewer tokens in a row cannot fill Clang's stack.
const SHORTEST_DEEP_RUN: usize = 500;

pub fn in_users_files(source: &Source, text: Option<String>, found: Findings) -> Rewritten {
    let mut files = Files::new(source);
    let [diagnostics, plain_errors] =
        [found.diagnostics, found.plain_errors].map(|each| files.moved(each));
    Rewritten {
        text,
        diagnostics,
        plain_errors,
        may_have_warnings: found.may_have_warnings,
        sources: files.sources,
    }
}

/// Clang's stack overflows on deep code, so this points at the longest run of the user's tokens without
/// a break.
pub fn crash(source: &Source) -> Diagnostic {
    let is_break = |&token: &usize| {
        matches!(source.word(token), ";" | "}" | ",") && source.word(token + 1) != "else"
    };
    let breaks: Vec<usize> =
        (0..source.tokens.len()).filter(is_break).map(|token| token + 1).collect();
    let runs = [0].iter().chain(&breaks).zip(&breaks).map(|(&start, &end)| start..end);
    let runs =
        runs.filter(|run| run.len() >= SHORTEST_DEEP_RUN && !source.place_of(run.start).is_system);
    let Some(Range { start, .. }) = runs.max_by_key(|run| run.len()) else {
        let file = String::from_utf8_lossy(&source.place(source.text.len()).file()).into_owned();
        return Diagnostic::bug(format!("Clang crashed on {file}"));
    };
    Diagnostic::over_limit("Clang crashed on code that is nested too deeply")
        .label(source.span_at(start), "the longest statement starts here")
        .help("split a very long expression or chain of `else if`, or raise `ulimit -s`")
}

struct Files<'a> {
    source: &'a Source,
    sources: SourceMap,
    read: HashMap<&'a str, Option<FileId>>,
}

impl<'a> Files<'a> {
    fn new(source: &'a Source) -> Self {
        Files { source, sources: SourceMap::default(), read: HashMap::new() }
    }

    /// Also puts them in the order of the text.
    fn moved(&mut self, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        found.sort_by_key(|diagnostic| diagnostic.labels.first().map(|label| label.span.start));
        let mut diagnostics: Vec<Diagnostic> = Vec::new();
        for mut diagnostic in found {
            for label in &mut diagnostic.labels {
                label.span = self.original(label.span);
            }
            // Code under a metadirective or a loop transformation is visited more than once.
            if !diagnostics.iter().rev().take(MOST_COMPARED).any(|earlier| *earlier == diagnostic) {
                diagnostics.push(diagnostic);
            }
        }
        diagnostics
    }

    fn original(&mut self, span: Span) -> Span {
        let Self { source, sources, read } = self;
        let place = source.place(span.start as usize);
        let name = place.file();
        let shown = String::from_utf8_lossy(&name);
        let file = *read.entry(place.quoted_file).or_insert_with(|| {
            let bytes = std::fs::read(OsStr::from_bytes(&name)).ok()?;
            Some(sources.add(shown.as_ref(), String::from_utf8_lossy(&bytes)))
        });
        let line_start = source.line_start(span.start as usize);
        let expanded = source.text[line_start..].lines().next().unwrap_or_default();
        let [start, end] = [span.start, span.end]
            .map(|offset| expanded.floor_char_boundary(offset as usize - line_start));
        let marked = start..end;
        if let Some(id) = file
            && let Some(line) = logical_line(sources.file(id), place.line)
        {
            let found = same_words(expanded, marked, &sources.file(id).text[line.clone()]);
            return Span::new(id, line.start + found.start..line.start + found.end);
        }
        // The file cannot be read, so show the expanded line under its name and number.
        let padding = place.line.saturating_sub(1).min(1 << 20) as usize;
        let id = sources.add(shown, "\n".repeat(padding) + expanded);
        Span::new(id, padding + marked.start..padding + marked.end)
    }
}

/// A line with its continuations.
fn logical_line(file: &SourceFile, mut number: u32) -> Option<Range<usize>> {
    let mut range = file.line_range(number)?;
    while file.text[range.clone()].ends_with('\\')
        && let Some(next) = file.line_range(number + 1)
    {
        range.end = next.end;
        number += 1;
    }
    Some(range)
}

/// Finds the marked text, or else its first word, in the line as it was before macros were expanded.
fn same_words(expanded: &str, marked: Range<usize>, original: &str) -> Range<usize> {
    let text = expanded.get(marked.clone()).unwrap_or_default();
    let found =
        [text, first_word(text)].into_iter().filter(|text| !text.is_empty()).find_map(|text| {
            let earlier =
                occurrences(expanded, text).take_while(|at| at.start < marked.start).count();
            occurrences(original, text).nth(earlier)
        });
    found.unwrap_or(original.len() - original.trim_start().len()..original.len())
}
