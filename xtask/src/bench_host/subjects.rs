//! The programs to time: how each is built and run, and where its time and its result are.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use warpline_test_programs::{entries, is_source};

use crate::process::repository;

/// Of the project's kernels without barriers, those whose arithmetic takes longer than their memory.
const COMPUTE_BOUND: [&str; 4] = ["mandelbrot", "nbody", "options", "product"];
/// More runs of a kernel than its time limit usually allows.
const MOST_RUNS: &str = "500";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Compute,
    Streaming,
    Barriers,
    /// Empty target regions, against the peers' empty `parallel for`.
    Empty,
    /// It measures the runtime, and the peers have nothing to do.
    Overhead,
    /// It has no target region.
    Host,
    /// Nothing is known of it.
    Whole,
}

impl Kind {
    pub const ALL: [(Kind, &str); 7] = [
        (Kind::Compute, "compute"),
        (Kind::Streaming, "streaming"),
        (Kind::Barriers, "barriers"),
        (Kind::Empty, "empty"),
        (Kind::Overhead, "overhead"),
        (Kind::Host, "host"),
        (Kind::Whole, "whole"),
    ];

    pub fn word(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

pub enum Clock {
    /// From the start of the process to its end.
    Process,
    /// The least of the times that it prints after this text.
    Least(String),
    /// The sum of those.
    Sum(String),
}

pub struct Subject {
    pub name: String,
    pub kind: Kind,
    /// Where it is built and run.
    pub folder: PathBuf,
    /// Its sources and flags.
    pub inputs: Vec<OsString>,
    pub arguments: Vec<String>,
    pub clock: Clock,
    /// The text of the lines that hold its result. Without one, its exit status says all.
    pub checked: Option<String>,
    /// Its kernel for PoCL.
    pub opencl: Option<PathBuf>,
}

pub fn own() -> Result<Vec<Subject>> {
    let folder = |name| repository().join("benchmarks").join(name);
    let mut subjects = whole_programs(&folder("kernels"))?;
    subjects.extend(whole_programs(&folder("cpu"))?);
    for subject in &mut subjects {
        let opencl = subject.folder.join(&subject.name).with_extension("cl");
        subject.opencl = opencl.exists().then_some(opencl);
        subject.kind = match &*subject.name {
            _ if subject.opencl.is_some() => Kind::Barriers,
            name if COMPUTE_BOUND.contains(&name) => Kind::Compute,
            "empty" | "empty_loop" => Kind::Empty,
            "latency" | "transfer" => Kind::Overhead,
            _ => Kind::Streaming,
        };
        subject.inputs.push("-DON_CPU".into());
        subject.arguments.push(MOST_RUNS.into());
        subject.clock = Clock::Least("wall".into());
    }
    for (place, prefix) in [("host", "host"), ("fortran/host", "fortran")] {
        subjects.extend(whole_programs(&folder(place))?.into_iter().map(|it| Subject {
            name: format!("{prefix}_{}", it.name),
            kind: Kind::Host,
            ..it
        }));
    }
    Ok(subjects)
}

pub fn whole_programs(folder: &Path) -> Result<Vec<Subject>> {
    let subjects = entries(folder)?.into_iter().map(|path| whole_program(&path));
    let mut subjects = subjects.collect::<Result<Vec<_>>>()?;
    subjects.retain(|it| !it.inputs.is_empty());
    Ok(subjects)
}

fn whole_program(path: &Path) -> Result<Subject> {
    let (folder, name, files) = match path.is_dir() {
        true => (path.to_owned(), path.file_name(), entries(path)?),
        false => (path.with_file_name(""), path.file_stem(), vec![path.to_owned()]),
    };
    Ok(Subject {
        name: name.unwrap_or_default().display().to_string(),
        kind: Kind::Whole,
        folder,
        inputs: files.into_iter().filter(|it| is_source(it)).map(Into::into).collect(),
        arguments: Vec::new(),
        clock: Clock::Process,
        checked: None,
        opencl: None,
    })
}

/// `#` starts a line of comment.
pub fn listed(folder: &Path, list: &Path) -> Result<Vec<Subject>> {
    let text =
        fs::read_to_string(list).with_context(|| format!("cannot read {}", list.display()))?;
    let lines =
        text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
    let subject = |(line, number)| {
        listed_subject(folder, line).with_context(|| format!("{}:{number}", list.display()))
    };
    lines.map(subject).collect()
}

fn listed_subject(folder: &Path, line: &str) -> Result<Subject> {
    let fields: Vec<_> = line.split('|').map(str::trim).collect();
    let [name, kind, timed, checked, inputs, arguments] = fields[..] else {
        bail!("expected NAME | KIND | TIMED | CHECKED | INPUTS | ARGUMENTS");
    };
    let path = folder.join(name);
    path.metadata().with_context(|| format!("cannot find {}", path.display()))?;
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let known = Kind::ALL.iter().find(|(_, word)| *word == kind);
    let mut subject = Subject {
        kind: known.with_context(|| format!("`{kind}` is no kind of program"))?.0,
        arguments: arguments.split_whitespace().map(Into::into).collect(),
        clock: given(timed).map_or(Clock::Process, Clock::Sum),
        checked: given(checked),
        ..whole_program(&path)?
    };
    if inputs.split_whitespace().any(|word| !word.starts_with('-')) {
        subject.inputs.clear();
    }
    subject.inputs.extend(inputs.split_whitespace().map(Into::into));
    Ok(subject)
}
