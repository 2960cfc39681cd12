//! Findings as messages with source excerpts.

use std::collections::HashMap;

use warpline_diagnostics::{Diagnostic, FileId, Severity, SourceMap, Span};
use warpline_findings::SourceLine;

use crate::Report;
use crate::merging::Entry;
use crate::places::{main_frame, read_source};

/// So many places of a finding are shown, and the rest are counted.
const MOST_PLACES: usize = 8;

/// Reads each file when a finding first names it.
#[derive(Default)]
struct Sources {
    map: SourceMap,
    ids: HashMap<String, Option<FileId>>,
}

impl Sources {
    /// A line without its indentation. Columns are left aside, since they drift after a macro.
    fn span(&mut self, frame: &SourceLine) -> Option<Span> {
        let id = *self
            .ids
            .entry(frame.file.clone())
            .or_insert_with_key(|path| Some(self.map.add(path, read_source(path)?)));
        let file = self.map.file(id?);
        let range = file.line_range(frame.line)?;
        let line = &file.text[range.clone()];
        let start = range.end - line.trim_start().len();
        Some(Span::new(id?, start..start + line.trim().len()))
    }
}

pub(crate) fn render(report: &Report, entries: &[Entry], colour: bool) -> String {
    let mut sources = Sources::default();
    let mut text = String::new();
    for entry in entries {
        text += &diagnostic(entry, &mut sources).render(&sources.map, colour);
        text.push('\n');
    }
    let errors = entries.iter().filter(|entry| entry.finding.kind.is_error()).count();
    let notes = match entries.len() - errors {
        0 => String::new(),
        notes => format!(", {}", counted(notes, "note")),
    };
    let noun = if report.known + report.gone > 0 { "new error" } else { "error" };
    let mut summary = format!("warpline check: {}{notes}", counted(errors, noun));
    if report.known > 0 {
        summary += &format!("; the baseline hides {}", counted(report.known, "finding"));
    }
    if report.gone > 0 {
        summary += &format!("; {} of the baseline did not occur", counted(report.gone, "finding"));
    }
    if let Some(status) = report.failure.filter(|_| errors == 0) {
        summary += &format!("; the program ended with status {status}");
    }
    text + &summary + "\n"
}

fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

fn diagnostic(entry: &Entry, sources: &mut Sources) -> Diagnostic {
    let (finding, places) = (&entry.finding, entry.places());
    let severity = if finding.kind.is_error() { Severity::Error } else { Severity::Note };
    let message = format!("{} [{}]", finding.message, finding.kind.name());
    let mut diagnostic = Diagnostic::new(severity, message);
    for place in places.iter().take(MOST_PLACES) {
        diagnostic = match main_frame(place).map(|frame| (frame, sources.span(frame))) {
            Some((_, Some(span))) => diagnostic.label(span, &place.label),
            Some((SourceLine { file, line, .. }, None)) => {
                diagnostic.note(format!("{file}:{line}: {}", place.label))
            }
            None => diagnostic.note(&place.label),
        };
    }
    let more = places.len().checked_sub(MOST_PLACES).filter(|&more| more > 0);
    let more = more.map(|more| format!("`--format json` lists {}", counted(more, "more place")));
    diagnostic = more.into_iter().chain(entry.remarks()).fold(diagnostic, Diagnostic::note);
    if finding.help.is_empty() { diagnostic } else { diagnostic.help(&finding.help) }
}
