//! Takes a Fortran source through Flang and `warpline-fortran`, to the marked IR that C gives too.

mod arguments;
mod dependencies;
mod failures;
mod foreign_modules;
mod modules;
mod supplied;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use warpline_fortran::Refusal;
use warpline_omp_lower::{Place, Problem};

pub use self::modules::{batches, leaving_no_modules};
use crate::flags::fortran::Form;
use crate::flags::{SourceKind, Stage};
use crate::session::{Reported, Session};

/// Flang's front end, with the flags that all the sources of an invocation share.
pub struct Flang {
    program: PathBuf,
    arguments: Vec<OsString>,
    twins: Vec<foreign_modules::Twin>,
}

impl Flang {
    /// Gives nothing if no source is Fortran, so that only Fortran needs Flang.
    pub fn for_sources(session: &Session) -> Result<Option<Self>> {
        if !session.invocation.sources.iter().any(|it| matches!(it.kind, SourceKind::Fortran(_))) {
            return Ok(None);
        }
        let program = session.toolchain.flang()?;
        let mut flang = Flang {
            arguments: arguments::for_all_sources(session, &program)?,
            program,
            twins: Vec::new(),
        };
        let folders: Vec<_> = flang.search_folders().collect();
        let mpi = supplied::mpi_folder(session, &flang.program, &folders)?;
        flang.twins = foreign_modules::add_twins(session, &mut flang.arguments);
        let searched = |folder: PathBuf| ["-I".into(), folder.into()];
        flang.arguments.splice(..0, mpi.into_iter().flat_map(searched));
        flang.arguments.extend(supplied::header_folder(session)?.into_iter().flat_map(searched));
        Ok(Some(flang))
    }

    fn arguments(&self, session: &Session, form: Form) -> Vec<OsString> {
        let form = arguments::for_form(session.invocation.fortran.apply(form));
        self.arguments.iter().cloned().chain(form).collect()
    }

    /// Where Flang looks for a module file, in order.
    fn search_folders(&self) -> impl Iterator<Item = &Path> {
        let is_folder = |pair: &&[OsString]| pair[0] == "-I" || pair[0] == "-module-dir";
        let named = self.arguments.windows(2).filter(is_folder).map(|pair| Path::new(&pair[1]));
        std::iter::once(Path::new("")).chain(named)
    }

    /// Repeats an attempt for as long as its messages name new modules of gfortran's that can be translated.
    fn with_foreign_modules<T>(
        &self,
        session: &Session,
        mut attempt: impl FnMut() -> Result<T>,
        messages: impl Fn(&T) -> &[u8],
    ) -> Result<T> {
        let mut tried = HashSet::new();
        loop {
            let (outcome, mut has_more) = (attempt()?, false);
            let said = String::from_utf8_lossy(messages(&outcome)).into_owned();
            let named = said.lines().filter_map(foreign_modules::unreadable);
            for (_, module) in named.filter(|it| tried.insert(it.1.to_owned())) {
                has_more |=
                    foreign_modules::translate(session, &self.program, &self.twins, module)?;
            }
            if !has_more {
                return Ok(outcome);
            }
        }
    }

    /// Runs an action of the front end's that needs nothing of Warpline's, and gives its output.
    fn act(&self, job: &mut Job, actions: &[&str]) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command.arg("-fc1").args(actions);
        let arguments = self.arguments(job.session, job.form);
        if !arguments.iter().any(|it| it.as_encoded_bytes().starts_with(b"-fopenmp-version=")) {
            command.arg("-fopenmp-version=52");
        }
        command.args(arguments).arg(job.source).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let attempt = || {
            let failure = job.session.announce(&command);
            command.output().context(failure)
        };
        let output = self.with_foreign_modules(job.session, attempt, |it| &it.stderr)?;
        job.show(&output.stderr, !output.status.success());
        if output.status.success() { Ok(output.stdout) } else { Err(Reported.into()) }
    }

    /// Marked bitcode that no pass has seen, or nothing if only the syntax is to be checked.
    pub fn compile(&self, job: &mut Job, scratch: &Path) -> Result<Option<Vec<u8>>> {
        if job.session.invocation.dependencies.as_side_effect {
            dependencies::write_beside_output(self, job)?;
        }
        match job.session.invocation.stage {
            Stage::Plan | Stage::Source => bail!("only C and C++ have a plan and a rewritten text"),
            Stage::SyntaxOnly => return self.act(job, &["-fsyntax-only"]).map(|_| None),
            _ => {}
        }
        let attempt = || {
            _ = fs::remove_dir_all(scratch);
            fs::create_dir(scratch)
                .with_context(|| format!("cannot make {}", scratch.display()))?;
            let compiled = warpline_fortran::compile(&warpline_fortran::Job {
                flang: &self.program,
                arguments: &self.arguments(job.session, job.form),
                source: job.source,
                scratch,
                names_all_locals: job.session.invocation.device.checked,
                announce: &|command| _ = job.session.announce(command),
            });
            compiled.with_context(|| format!("cannot run {}", self.program.display()))
        };
        let compiled = self.with_foreign_modules(job.session, attempt, |it| &it.messages)?;
        job.show(&compiled.messages, compiled.bitcode.is_none() && compiled.errors.is_empty());
        for Refusal { file, line, column, message, cause } in compiled.errors {
            let problem = Problem::new(message, Some(Place { file, line, column }));
            writeln!(job.messages, "{}", Problem { cause, ..problem })?;
        }
        Ok(Some(compiled.bitcode.ok_or(Reported)?))
    }
}

/// One source, and where its messages go.
pub struct Job<'a> {
    pub session: &'a Session,
    pub source: &'a Path,
    pub form: Form,
    pub messages: &'a mut Vec<u8>,
}

impl Job<'_> {
    /// Passes on what Flang said. `has_failed` says that it gave neither a result nor a refusal.
    fn show(&mut self, said: &[u8], has_failed: bool) {
        let shown = failures::for_user(&String::from_utf8_lossy(said), self.source, has_failed);
        self.messages.extend(shown.as_bytes());
    }
}

/// `-E` or `-M`, for sources of which at least one is Fortran.
pub fn preprocess(session: &Session, flang: &Flang) -> Result<()> {
    let mut text = Vec::new();
    for source in &session.invocation.sources {
        let SourceKind::Fortran(form) = source.kind else {
            bail!("preprocess Fortran and {} with separate commands", source.path.display());
        };
        let mut messages = Vec::new();
        let job = &mut Job { session, source: &source.path, form, messages: &mut messages };
        let result = match session.invocation.dependencies.are_the_output() {
            true => dependencies::rule(flang, job, None),
            false => flang.act(job, &["-E"]).map(|it| {
                warpline_fortran::corrected_expansion(it, &flang.arguments(session, form))
            }),
        };
        io::stderr().write_all(&messages)?;
        text.extend(result?);
    }
    let dependencies = &session.invocation.dependencies;
    let file = dependencies.file().filter(|_| dependencies.are_the_output());
    let output = file.or(session.invocation.output.as_deref()).unwrap_or("-".as_ref());
    crate::files::publish(&session.scratch.write("preprocessed", text)?, output)
}
