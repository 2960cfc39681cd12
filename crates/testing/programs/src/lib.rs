//! The programs in `tests/programs`, and the comments in which they say what must happen.
//! `docs/testing.md` lists those comments.

mod process;
mod random;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use crate::process::{Finished, run_with_limit};
pub use crate::random::{divergent_programs, lane_programs, nested_programs, varied_programs};

/// `tests/programs`, which is also on the programs' include path, for `check.h`.
pub fn folder() -> PathBuf {
    let crate_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    crate_folder.ancestors().nth(3).unwrap_or(crate_folder).join("tests/programs")
}

/// The entries of a folder, in order.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing =
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn is_source(path: &Path) -> bool {
    is_fortran(path)
        || path.extension().is_some_and(|extension| extension == "c" || extension == "cpp")
}

fn is_fortran(path: &Path) -> bool {
    let suffix = path.extension().unwrap_or_default().to_ascii_lowercase();
    ["f", "f90", "f95", "f03", "f08"].iter().any(|known| suffix == *known)
}

/// `cc`, `c++` or `fc`.
pub fn compiler_for(source: &Path) -> &'static str {
    match source.extension() {
        _ if is_fortran(source) => "fc",
        Some(extension) if extension == "c" => "cc",
        _ => "c++",
    }
}

/// The flags that have a source's module files, if it can have any, written to `folder`.
pub fn module_flags<'a>(source: &Path, folder: &'a Path) -> Vec<&'a OsStr> {
    if is_fortran(source) { vec!["-J".as_ref(), folder.as_os_str()] } else { Vec::new() }
}

/// What starts a comment in a source.
pub fn comment_mark(source: &Path) -> &'static str {
    if is_fortran(source) { "! " } else { "// " }
}

/// A text that a compiler's or a program's messages must hold.
#[derive(Clone, Debug)]
pub struct Message {
    pub text: String,
    /// `file:line`, if the comment followed code on its line.
    pub place: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// `topic/file.c`
    pub name: String,
    pub path: PathBuf,
    /// More sources, to be linked with it.
    pub files: Vec<PathBuf>,
    pub flags: Vec<String>,
    pub levels: Vec<String>,
    /// `sim` stands for a real GPU too, unless the program needs the simulator itself.
    pub devices: Vec<String>,
    pub needs_simulator: bool,
    /// Whether it runs on the CPU device too, as all do that give no reason not to.
    pub suits_cpu: bool,
    /// Whether it also runs with every kernel in generic mode.
    pub generic: bool,
    /// How many seeded schedules it runs under, besides the plain one.
    pub seeds: u32,
    pub environment: Vec<(String, String)>,
    pub arguments: Vec<String>,
    /// If there are any, the compile must fail.
    pub errors: Vec<Message>,
    pub warnings: Vec<Message>,
    pub status: i32,
    /// Texts that standard output holds in this order.
    pub output: Vec<String>,
    pub stderr: Vec<Message>,
    /// These four apply to the optimised PTX.
    pub ptx: Vec<String>,
    pub no_ptx: Vec<String>,
    pub most_registers: Option<u32>,
    pub most_stack: Option<u32>,
}

impl Program {
    /// The sources directly inside each topic's folder. Deeper folders hold their other files.
    pub fn all() -> Result<Vec<Self>> {
        let mut programs = Vec::new();
        for topic in entries(&folder())?.iter().filter(|topic| topic.is_dir()) {
            for path in entries(topic)?.iter().filter(|path| is_source(path)) {
                programs.push(Self::read(path)?);
            }
        }
        Ok(programs)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        let file_name = path.file_name().unwrap_or_default().display();
        let topic = path.parent().and_then(Path::file_name).unwrap_or_default().display();
        let offloads_parallel_code =
            text.contains("omp target") && (text.contains("parallel") || text.contains(" loop"));
        let mut program = Program {
            name: format!("{topic}/{file_name}"),
            path: path.to_owned(),
            levels: words("-O0 -O2"),
            devices: words("sim host"),
            suits_cpu: true,
            generic: offloads_parallel_code,
            ..Program::default()
        };
        for (index, line) in text.lines().enumerate() {
            let Some((code, comment)) = line.split_once(comment_mark(path)) else { continue };
            let Some((key, value)) = comment.split_once(": ") else { continue };
            let place = format!("{file_name}:{}", index + 1);
            let follows_code = !code.trim().is_empty();
            program.set(key, value.trim(), follows_code.then(|| place.clone())).context(place)?;
        }
        Ok(program)
    }

    fn set(&mut self, key: &str, value: &str, place: Option<String>) -> Result<()> {
        let message = || Message { text: value.to_owned(), place };
        match key {
            "flags" => self.flags.extend(words(value)),
            "files" => {
                self.files.extend(words(value).iter().map(|file| self.path.with_file_name(file)))
            }
            "levels" => self.levels = words(value),
            "devices" => {
                self.needs_simulator = value == "sim only";
                self.devices = words(value.trim_end_matches(" only"));
                let is_known = |device: &String| device == "sim" || device == "host";
                ensure!(self.devices.iter().all(is_known), "the devices are `sim` and `host`");
            }
            "not-cpu" => self.suits_cpu = false,
            "generic" => self.generic = value == "yes",
            "seeds" => self.seeds = value.parse()?,
            "env" => {
                let (name, value) = value.split_once('=').context("expected NAME=VALUE")?;
                self.environment.push((name.to_owned(), value.to_owned()));
            }
            "args" => self.arguments = words(value),
            "error" => self.errors.push(message()),
            "warning" => self.warnings.push(message()),
            "status" => self.status = value.parse()?,
            "output" => self.output.push(value.to_owned()),
            "stderr" => self.stderr.push(message()),
            "ptx" => self.ptx.push(value.to_owned()),
            "no-ptx" => self.no_ptx.push(value.to_owned()),
            "registers" => self.most_registers = Some(value.parse()?),
            "stack" => self.most_stack = Some(value.parse()?),
            _ => {}
        }
        Ok(())
    }

    /// The command of `warpline` that links this program.
    pub fn linker(&self) -> &'static str {
        let is_used = |name: &&str| self.sources().any(|source| compiler_for(source) == *name);
        ["c++", "fc"].into_iter().find(is_used).unwrap_or("cc")
    }

    /// In the order of compiling. A Fortran program comes after the modules that it may use.
    pub fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        let (before, after) =
            self.files.split_at(self.files.len() * usize::from(is_fortran(&self.path)));
        before.iter().chain([&self.path]).chain(after)
    }

    /// Fails unless a run of the program did what its comments say.
    pub fn judge(&self, run: &Finished) -> Result<()> {
        ensure!(run.status == Some(self.status), "expected status {}, but {run}", self.status);
        let mut rest = run.stdout.as_str();
        for text in &self.output {
            let Some((_, after)) = rest.split_once(text) else {
                bail!("expected `{text}`, but {run}")
            };
            rest = after;
        }
        expect_messages(&self.stderr, &run.stderr)
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

pub fn expect_messages(expected: &[Message], said: &str) -> Result<()> {
    // An excerpt of the source holds the comment itself.
    let code_of = |line| {
        ["// ", " ! "].iter().fold(line, |code: &str, mark| code.split(mark).next().unwrap_or(code))
    };
    let without_comments = said.lines().map(code_of);
    for Message { text, place } in expected {
        ensure!(
            without_comments.clone().any(|line| line.contains(text)),
            "expected `{text}` in:\n{said}"
        );
        if let Some(place) = place {
            let ends_there =
                |(at, _)| !said[at + place.len()..].starts_with(|next: char| next.is_ascii_digit());
            ensure!(
                said.match_indices(place).any(ends_there),
                "expected `{text}` at {place} in:\n{said}"
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_judged_by_the_comments() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.c");
        fs::write(&path, "// status: 3\n// output: one\n// output: two\nf(); // stderr: race\n")
            .unwrap();
        let program = Program::read(&path).unwrap();
        let passes = |status, stdout: &str, stderr: &str| {
            let run = Finished { status, stdout: stdout.into(), stderr: stderr.into() };
            program.judge(&run).is_ok()
        };
        assert!(passes(Some(3), "one two", "a.c:4: race"));
        assert!(!passes(Some(0), "one two", "a.c:4: race"));
        assert!(!passes(None, "one two", "a.c:4: race"));
        assert!(!passes(Some(3), "two one", "a.c:4: race"));
        assert!(!passes(Some(3), "one two", "a.c:41: race"));
        assert!(!passes(Some(3), "one two", "a.c:4: deadlock\n4 | f(); // stderr: race"));
    }
}
