//! Moves diagnostics from the preprocessed text to the user's own files.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use warpline_diagnostics::{Diagnostic, FileId, SourceFile, SourceMap, Span};

use crate::source::Source;

pub fn in_users_files(source: &Source, found: Vec<Diagnostic>) -> (Vec<Diagnostic>, SourceMap) {
    let mut files = Files { source, sources: SourceMap::default(), read: HashMap::new() };
    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    for mut diagnostic in found {
        for label in &mut diagnostic.labels {
            label.span = files.original(label.span);
        }
        // Code under a metadirective or a loop transformation is visited more than once.
        if !diagnostics.iter().rev().take(MOST_COMPARED).any(|earlier| *earlier == diagnostic) {
            diagnostics.push(diagnostic);
        }
    }
    (diagnostics, files.sources)
}

const MOST_COMPARED: usize = 100;

struct Files<'a> {
    source: &'a Source,
    sources: SourceMap,
    read: HashMap<&'a str, Option<FileId>>,
}

impl Files<'_> {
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
        let marked =
            span.start as usize - line_start..(span.end as usize - line_start).min(expanded.len());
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
    let first_word = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(text);
    let found = [text, first_word].into_iter().filter(|text| !text.is_empty()).find_map(|text| {
        let earlier = expanded[..marked.start].matches(text).count();
        original.match_indices(text).nth(earlier).map(|(at, _)| at..at + text.len())
    });
    found.unwrap_or(original.len() - original.trim_start().len()..original.len())
}
