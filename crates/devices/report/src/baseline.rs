//! The findings that a project has accepted for now.
//!
//! One is known by its kind, its variable, and the file name and text of each line at fault. Moving,
//! indenting or commenting a line thus changes nothing. Each record covers one finding.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};
use warpline_findings::{Finding, Kind};

use crate::merging::at_fault;
use crate::places::{Texts, callers_frame, main_frame};

const FORMAT: &str = "warpline-baseline";
const VERSION: u64 = 1;

#[derive(Clone, PartialEq, Eq)]
struct Line {
    file: String,
    /// Used only where there is no text.
    number: u64,
    text: Option<String>,
    /// The line above, which tells apart lines of the same text.
    after: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Record {
    kind: String,
    variable: Option<String>,
    lines: Vec<Line>,
}

#[derive(Clone, Default)]
pub struct Baseline(pub(crate) Vec<Record>);

/// A line without its spaces and the comment at its end.
fn essence(text: &str, file: &str) -> String {
    let is_fortran =
        Path::new(file).extension().is_some_and(|it| it.to_string_lossy().starts_with(['f', 'F']));
    let code = match is_fortran {
        // A directive's own mark is no comment.
        true => text.trim_start_matches("!$").split('!').next().unwrap_or_default(),
        false => text.split("//").next().unwrap_or_default().trim_end(),
    };
    let comment = code.strip_suffix("*/").and_then(|it| it.rfind("/*"));
    code[..comment.unwrap_or(code.len())].split_whitespace().collect()
}

impl Record {
    /// `None` for what leaves the run unchecked, which no baseline may hide.
    pub(crate) fn of(finding: &Finding, texts: &mut Texts) -> Option<Record> {
        if matches!(finding.kind, Kind::Crash | Kind::NotSimulated | Kind::ChecksMissing) {
            return None;
        }
        let frames =
            at_fault(finding).iter().flat_map(|it| [main_frame(it), callers_frame(it)]).flatten();
        let lines = frames.map(|frame| {
            let mut text = |line| texts.line(&frame.file, line).map(str::to_owned);
            let after = (1..frame.line).rev().map_while(&mut text).find(|above| !above.is_empty());
            Line {
                file: frame.file.clone(),
                number: frame.line.into(),
                text: text(frame.line),
                after,
            }
        });
        Some(Record {
            kind: finding.kind.name().to_owned(),
            variable: finding.variable.clone(),
            lines: lines.collect(),
        })
    }

    pub(crate) fn fingerprint(&self, with_neighbours: bool) -> String {
        let line = |Line { file, number, text, after }: &Line| {
            let name = Path::new(file).file_name().unwrap_or_default().display();
            let after = after.as_ref().filter(|_| with_neighbours).map(|it| essence(it, file));
            let own = text.as_ref().map_or(number.to_string(), |it| essence(it, file));
            format!("{name}:{}{own}", after.unwrap_or_default())
        };
        let lines = Vec::from_iter(self.lines.iter().map(line).collect::<BTreeSet<_>>());
        format!(
            "{} {} {}",
            self.kind,
            self.variable.as_deref().unwrap_or_default(),
            lines.join(" ")
        )
    }

    /// Whether this comes from a report, which has only a line's number, and stands for that finding.
    fn has_line_of(&self, other: &Record) -> bool {
        let is_same = |own: &Line, line: &Line| {
            own.number == line.number
                && Path::new(&own.file).file_name() == Path::new(&line.file).file_name()
        };
        (&self.kind, &self.variable) == (&other.kind, &other.variable)
            && matches!((&self.lines[..], other.lines.first()), ([own @ Line { text: None, .. }], Some(line)) if is_same(own, line))
    }
}

fn optional_text(value: &Value) -> Option<Option<String>> {
    if value.is_null() { Some(None) } else { value.as_str().map(|it| Some(it.to_owned())) }
}

fn parse_line(line: &Value) -> Option<Line> {
    Some(Line {
        file: line["file"].as_str()?.to_owned(),
        number: line["line"].as_u64()?,
        text: optional_text(&line["text"])?,
        after: optional_text(&line["after"])?,
    })
}

fn parse_record(record: &Value, is_report: bool) -> Option<Record> {
    let lines = match is_report {
        true => Vec::from_iter(parse_line(record)),
        false => record["lines"].as_array()?.iter().map(parse_line).collect::<Option<_>>()?,
    };
    Some(Record {
        kind: record["kind"].as_str()?.to_owned(),
        variable: optional_text(record.get("variable")?)?,
        lines,
    })
}

impl Baseline {
    /// Reads a baseline, or a report in JSON, or says what is wrong with it.
    pub fn parse(text: &str) -> Result<Baseline, String> {
        let text = text.trim_start_matches('\u{feff}');
        let value: Value =
            serde_json::from_str(text).map_err(|error| format!("it is damaged: {error}"))?;
        let (findings, is_report) = (value["findings"].as_array(), value["format"].is_null());
        let findings = match (findings, value["version"].as_u64()) {
            (Some(findings), Some(VERSION)) if is_report || value["format"] == FORMAT => findings,
            (_, Some(later)) if later > VERSION => {
                return Err(format!(
                    "it has version {later}, and this Warpline reads version {VERSION}"
                ));
            }
            _ => return Err("it is not from `--write-baseline`".to_owned()),
        };
        let mut records = Vec::new();
        for (finding, number) in findings.iter().zip(1..) {
            let others = finding["others"].as_array().into_iter().flatten();
            for record in std::iter::once(finding).chain(others) {
                records.push(
                    parse_record(record, is_report)
                        .ok_or_else(|| format!("its finding {number} is damaged"))?,
                );
            }
        }
        Ok(Baseline(records))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn to_json(&self) -> String {
        let mut records = self.0.clone();
        records.sort_by_cached_key(|it| {
            (it.lines.first().map(|at| (at.file.clone(), at.number)), it.fingerprint(true))
        });
        let line = |it: &Line| json!({ "file": it.file, "line": it.number, "text": it.text, "after": it.after });
        let record = |it: &Record| json!({ "kind": it.kind, "variable": it.variable, "lines": it.lines.iter().map(line).collect::<Value>() });
        let findings: Value = records.iter().map(record).collect();
        format!("{:#}\n", json!({ "format": FORMAT, "version": VERSION, "findings": findings }))
    }

    /// Says for each of these whether it is known. Also gives how many of its own were not among them.
    pub(crate) fn recognise(&self, found: &[Option<Record>]) -> (Vec<bool>, usize) {
        let prints = |record: &Record| [true, false].map(|exact| record.fingerprint(exact));
        let mut unused: Vec<_> = self.0.iter().map(|record| (record, prints(record))).collect();
        let mut known = vec![false; found.len()];
        for round in 0..2 {
            for (record, is_known) in
                found.iter().zip(&mut known).filter(|(_, is_known)| !**is_known)
            {
                let Some((record, print)) = record.as_ref().map(|it| (it, prints(it))) else {
                    continue;
                };
                let position = unused
                    .iter()
                    .position(|(own, it)| it[round] == print[round] || own.has_line_of(record));
                *is_known = position.map(|at| unused.swap_remove(at)).is_some();
            }
        }
        (known, unused.len())
    }
}

#[cfg(test)]
mod tests {
    use super::essence;

    #[test]
    fn a_comment_at_the_end_changes_nothing() {
        let cases = [
            ("a.c", "x = *p / 2;", "x=*p/2; /* half */ // of it"),
            ("a.f90", "x = a // b", "x=a//b ! joined"),
            ("a.F90", "!$omp target map(a)", "!$omp  target map(a) ! all of it"),
        ];
        for (file, plain, commented) in cases {
            assert_eq!(essence(plain, file), essence(commented, file));
            assert_ne!(essence(plain, file), essence(&plain.replacen(' ', "+", 1), file));
        }
    }
}
