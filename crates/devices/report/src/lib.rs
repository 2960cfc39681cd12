//! Renders the checker's findings for people and for CI. `docs/checking.md` describes the formats.

mod baseline;
mod fortran;
mod json;
mod merging;
mod places;
mod symbols;
mod text;

use warpline_findings::Finding;

pub use baseline::Baseline;
use baseline::Record;
use merging::Entry;
use places::Texts;
pub use symbols::resolve_addresses;

/// The exit status of a check that found an error.
pub const ERROR_STATUS: u8 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
}

impl Format {
    pub const NAMES: [&str; 3] = ["text", "json", "sarif"];

    pub fn named(name: &str) -> Option<Self> {
        let position = Self::NAMES.iter().position(|&known| known == name)?;
        Some([Self::Text, Self::Json, Self::Sarif][position])
    }
}

/// The findings of a run.
#[derive(Default)]
pub struct Report {
    /// Each once, but not yet by cause, since a baseline may know only some findings of one.
    entries: Vec<Entry>,
    /// Those of a baseline that were found, and those that were not.
    known: usize,
    gone: usize,
    /// The file that a finding without a line is put down to.
    pub program: Option<String>,
    /// The program's own exit status, unless that is 0.
    pub failure: Option<i32>,
}

impl Report {
    /// Each finding comes with its MPI rank, if it has one.
    pub fn new(mut findings: Vec<(Finding, Option<u32>)>) -> Report {
        let mut texts = Texts::default();
        findings.iter_mut().for_each(|(finding, _)| places::settle(finding, &mut texts));
        findings.iter_mut().for_each(|(finding, _)| fortran::reword(finding, &mut texts));
        Report { entries: merging::merge_repeats(findings), ..Report::default() }
    }

    fn records(&self) -> Vec<Option<Record>> {
        let mut texts = Texts::default();
        self.entries.iter().map(|entry| Record::of(&entry.finding, &mut texts)).collect()
    }

    /// A baseline that accepts these findings.
    pub fn baseline(&self) -> Baseline {
        Baseline(self.records().into_iter().flatten().collect())
    }

    pub fn leave_out(&mut self, baseline: &Baseline) {
        let (known, gone) = baseline.recognise(&self.records());
        (self.known, self.gone) = (baseline.count() - gone, gone);
        let mut known = known.into_iter();
        self.entries.retain(|_| known.next() == Some(false));
    }

    pub fn has_error(&self) -> bool {
        self.entries.iter().any(|entry| entry.finding.kind.is_error())
    }

    /// The whole report, errors first. The text form reads the source files for its excerpts.
    pub fn render(&self, format: Format, colour: bool) -> String {
        let mut entries = merging::merge_causes(self.entries.clone());
        entries.iter_mut().for_each(fortran::gather_scalars);
        entries.sort_by_key(|entry| !entry.finding.kind.is_error());
        match format {
            Format::Text => text::render(self, &entries, colour),
            Format::Json => format!("{:#}\n", json::report(self, &entries)),
            Format::Sarif => format!("{:#}\n", json::sarif(self, &entries)),
        }
    }
}

/// The report of one process, with no baseline.
pub fn render(findings: &[Finding], format: Format, colour: bool) -> String {
    Report::new(findings.iter().map(|it| (it.clone(), None)).collect()).render(format, colour)
}

fn severity(finding: &Finding) -> &'static str {
    if finding.kind.is_error() { "error" } else { "note" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;
    use warpline_findings::{Kind, Place, SourceLine};

    fn race(file: &str) -> Finding {
        let frame = |file: &str, line| SourceLine { file: file.to_owned(), line, column: 5 };
        let stack = vec![frame("/usr/include/c++/12/numeric", 9), frame(file, 1)];
        let place =
            Place { stack, label: "writes it".into(), thread: Some([[2, 0, 0], [7, 0, 0]]) };
        Finding {
            kind: Kind::DataRace,
            message: "data race on `sum`".into(),
            variable: Some("sum".into()),
            places: vec![place],
            help: "use `reduction`".into(),
        }
    }

    #[test]
    fn text_shows_the_users_line_and_not_the_librarys() {
        let text = render(&[race("Cargo.toml")], Format::Text, false);
        assert!(text.contains("Cargo.toml:1") && text.contains("[package]"), "{text}");
        assert!(text.contains("writes it") && !text.contains("numeric"), "{text}");
        assert!(text.ends_with("warpline check: 1 error\n"), "{text}");
    }

    #[test]
    fn text_does_without_a_source_that_is_gone() {
        let text = render(&[race("gone.c")], Format::Text, false);
        assert!(text.contains("gone.c:1: writes it"), "{text}");
    }

    #[test]
    fn awkward_paths_stay_text_in_json_and_sarif() {
        let findings = [race("/a b/\"é#.c")];
        let parse = |format| serde_json::from_str::<Value>(&render(&findings, format, false));
        assert_eq!(parse(Format::Json).unwrap()["findings"][0]["file"], "/a b/\"é#.c");
        let sarif = parse(Format::Sarif).unwrap();
        let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
        assert_eq!(location["artifactLocation"]["uri"], "file:///a%20b/%22%C3%A9%23.c");
        assert_eq!(location["region"]["startLine"], 1);
    }
}
