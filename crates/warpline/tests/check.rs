//! Runs the corpus in `tests/check` under `warpline check`.
//!
//! Each source is a faulty program, and with `-DFIXED` its correct twin. A comment
//! `// error: KIND VARIABLE` or `// note: KIND VARIABLE` follows the code of each line at which
//! there must be a finding. No other error may be reported, and none of those for the twin.
//! In Fortran the comments start with `!`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};
use serde_json::Value;
use warpline_test_programs::{Finished, comment_mark, entries, folder, is_source, run_with_limit};

/// Only a hang comes near this.
const LIMIT: Duration = Duration::from_secs(120);

/// Findings, each as its line and the text of the comment that expects it.
type Findings = BTreeSet<(u64, String)>;

fn main() -> Result<ExitCode> {
    let sources = entries(&folder().with_file_name("check"))?;
    let trial = |source: PathBuf| {
        let name = source.file_name().unwrap_or_default().display().to_string();
        Trial::test(name, move || test(&source).map_err(|error| format!("{error:#}").into()))
    };
    let trials = sources.into_iter().filter(|path| is_source(path)).map(trial).collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn is_error((_, text): &(u64, String)) -> bool {
    text.starts_with("error: ")
}

fn test(source: &Path) -> Result<()> {
    let text = fs::read_to_string(source)?;
    let comments = text.lines().zip(1..).filter_map(|(line, number)| {
        let (_, comment) = line.split_once(&format!(" {}", comment_mark(source)))?;
        let is_expectation = comment.starts_with("error: ") || comment.starts_with("note: ");
        is_expectation.then(|| (number, comment.trim().to_owned()))
    });
    let expected: Findings = comments.collect();
    ensure!(!expected.is_empty(), "no comment expects a finding");

    let (run, found) = check(source, None)?;
    let unexpected = found.difference(&expected).any(is_error);
    ensure!(found.is_superset(&expected) && !unexpected, "expected {expected:?}, found {found:?}");
    let status = if expected.iter().any(is_error) { 3 } else { 0 };
    ensure!(run.status == Some(status), "expected status {status}, but {run}");

    let (run, found) = check(source, Some("-DFIXED")).context("the twin")?;
    ensure!(found.is_disjoint(&expected) && !found.iter().any(is_error), "the twin got {found:?}");
    ensure!(run.succeeded(), "the twin failed: {run}");
    Ok(())
}

fn check(source: &Path, flag: Option<&str>) -> Result<(Finished, Findings)> {
    let report = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpline"));
    command.args(["check", "--format=json", "--output"]).arg(report.path()).arg(source).args(flag);
    let run = run_with_limit(command.env("KMP_BLOCKTIME", "0"), LIMIT)?;
    let report: Value = serde_json::from_slice(&fs::read(report.path())?)
        .with_context(|| format!("there is no report: {run}"))?;
    let findings = report["findings"].as_array().context("the report has no findings")?;
    let others = findings.iter().filter_map(|finding| finding["others"].as_array()).flatten();
    let found = findings.iter().chain(others).map(|finding| {
        let field = |name: &str| finding[name].as_str().unwrap_or_default();
        let line = finding["line"].as_u64().filter(|_| source.ends_with(field("file")));
        let text = format!("{}: {} {}", field("severity"), field("kind"), field("variable"));
        (line.unwrap_or(0), text.trim_end().to_owned())
    });
    Ok((run, found.collect()))
}
