//! `cargo xtask bench-host`: times programs on the CPU beside Clang, GCC and PoCL.
//!
//! `docs/cpu.md` gives the method.

mod build;
mod measure;
mod subjects;
mod table;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use self::build::{Built, Compiler};
use self::measure::Outcome;
use self::subjects::Subject;
use self::table::Row;
use crate::options::{Warpline, absolute_path, seconds};
use crate::process::{Profile, target_folder};

/// Time programs on the CPU beside Clang, GCC and PoCL
///
/// Builds them with Warpline, Clang and GCC (for Fortran, Flang and gfortran), and their OpenCL twins
/// for PoCL. Checks each result, and times them in turns. Programs and their output stay in OUT/NAME.
#[derive(Args)]
#[command(verbatim_doc_comment)]
pub struct Options {
    /// Programs or kinds: compute, streaming, barriers, empty, overhead, host or whole
    names: Vec<String>,
    /// For every compiler
    #[arg(last = true)]
    flags: Vec<OsString>,
    /// Take the programs in this folder instead of the project's own. Each source file
    /// or folder of sources is one, and is timed as a whole
    #[arg(long, value_name = "FOLDER", value_parser = absolute_path(), verbatim_doc_comment)]
    from: Option<PathBuf>,
    /// Take only those listed, with one line for each:
    ///   NAME | KIND | TIMED | CHECKED | INPUTS | ARGUMENTS
    /// Its time is the sum of those that it prints after the text TIMED. The lines that
    /// hold CHECKED must match a peer's, and no line may hold FAIL. INPUTS are sources
    /// and flags. Any field after the kind may be empty
    #[arg(long, value_name = "FILE", requires = "from", verbatim_doc_comment)]
    list: Option<PathBuf>,
    /// Time only Warpline, and take the peers' times from the last run
    #[arg(long = "tune")]
    is_tuning: bool,
    /// Run nothing
    #[arg(long)]
    build_only: bool,
    /// Only compile, for any x86-64, with lanes and under -fno-openmp-lanes
    #[arg(long = "compile-time")]
    times_compiles: bool,
    /// How many times to run each program
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), default_value_t = 3)]
    rounds: u64,
    /// The seconds that one run may take
    #[arg(long, value_name = "S", value_parser = seconds, default_value = "10")]
    timeout: Duration,
    #[command(flatten)]
    warpline: Warpline,
    /// Where the results go
    #[arg(long, value_parser = absolute_path(), default_value_os_t = target_folder().join("bench/host"))]
    out: PathBuf,
}

impl Options {
    fn subjects(&self) -> Result<Vec<Subject>> {
        let mut all = match (&self.from, &self.list) {
            (None, _) => subjects::own()?,
            (Some(folder), None) => subjects::whole_programs(folder)?,
            (Some(folder), Some(list)) => subjects::listed(folder, list)?,
        };
        let is_called = |it: &Subject, name: &String| it.name == *name || it.kind.word() == name;
        for name in &self.names {
            ensure!(all.iter().any(|it| is_called(it, name)), "no program is `{name}`");
        }
        all.retain(|it| self.names.is_empty() || self.names.iter().any(|name| is_called(it, name)));
        all.sort_by_key(|it| it.kind);
        Ok(all)
    }
}

pub fn run(mut options: Options) -> Result<()> {
    if options.times_compiles {
        options.out.push("compile-time");
    }
    if options.times_compiles || options.build_only {
        options.rounds = 0;
    }
    let subjects = options.subjects()?;
    let bin = options.warpline.folder(Profile::Release)?;
    print!("{}", table::HEAD);
    let mut rows = Vec::new();
    for subject in &subjects {
        let row = compare(subject, &bin, &options)?;
        println!("{row}");
        rows.push(row);
    }
    print!("\n{}", table::summary(&rows));
    let is_faulty = |row: &&Row| matches!(row.outcome(Compiler::Warpline), Outcome::Failed(_));
    let faulty: Vec<_> = rows.iter().filter(is_faulty).map(|row| &*row.name).collect();
    ensure!(
        faulty.is_empty(),
        "Warpline failed on {}; see {}",
        faulty.join(", "),
        options.out.display()
    );
    Ok(())
}

fn compare(subject: &Subject, bin: &Path, options: &Options) -> Result<Row> {
    let mut compilers = vec![Compiler::Clang, Compiler::Gcc];
    compilers.extend(subject.opencl.is_some().then_some(Compiler::Pocl));
    if options.times_compiles {
        compilers = vec![Compiler::WithoutLanes];
    }
    // It comes last, so that its output can be held against the others'.
    compilers.push(Compiler::Warpline);
    let built = compilers.into_iter().map(|compiler| Built::new(compiler, subject, bin, options));
    let built = built.collect::<Result<Vec<_>>>()?;
    let outcomes = measure::in_turns(subject, &built, options)?;
    let results = built.into_iter().zip(outcomes).collect();
    Ok(Row { name: subject.name.clone(), kind: subject.kind, results })
}
