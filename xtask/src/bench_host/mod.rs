//! `cargo xtask bench-host`: times programs on the CPU beside Clang, GCC and PoCL.
//!
//! `docs/cpu.md` gives the method.

mod build;
mod measure;
mod subjects;
mod table;

use std::ffi::OsString;
use std::path::{PathBuf, absolute};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use self::build::{Built, Compiler};
use self::measure::Outcome;
use self::subjects::Subject;
use self::table::Row;
use crate::process::{cargo, release_folder, run as run_command, target_folder};

const USAGE: &str = "\
Usage: cargo xtask bench-host [OPTIONS] [NAME...] [-- FLAGS]

Builds programs with Warpline, Clang and GCC (for Fortran, Flang and gfortran), and their OpenCL twins
for PoCL. Checks each result, and times them in turns. A NAME is a program or a kind: compute,
streaming, barriers, empty, overhead, host or whole. FLAGS go to every compiler. Programs and their
output stay in OUT/NAME.

  --from FOLDER     Take the programs in this folder instead of the project's own. Each source file
                    or folder of sources is one, and is timed as a whole
  --list FILE       With --from, take only those listed, with one line for each:
                      NAME | KIND | TIMED | CHECKED | INPUTS | ARGUMENTS
                    Its time is the sum of those that it prints after the text TIMED. The lines that
                    hold CHECKED must match a peer's, and no line may hold FAIL. INPUTS are sources
                    and flags. Any field after the kind may be empty
  --tune            Time only Warpline, and take the peers' times from the last run
  --build-only      Run nothing
  --compile-time    Only compile, for any x86-64, with lanes and under -fno-openmp-lanes
  --rounds N        How many times to run each program (default: 3)
  --timeout S       The seconds that one run may take (default: 10)
  --bin FOLDER      Use the warpline in this folder, instead of building one
  --out FOLDER      Where the results go (default: target/bench/host)
";

#[derive(Default)]
struct Options {
    names: Vec<String>,
    flags: Vec<OsString>,
    from: Option<PathBuf>,
    list: Option<PathBuf>,
    is_tuning: bool,
    rounds: u64,
    timeout: Duration,
    bin: PathBuf,
    times_compiles: bool,
    out: PathBuf,
}

impl Options {
    fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let mut options = Options {
            rounds: 3,
            timeout: Duration::from_secs(10),
            out: target_folder().join("bench/host"),
            ..Options::default()
        };
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let option = argument.to_string_lossy();
            let mut value =
                || arguments.next().with_context(|| format!("`{option}` needs a value"));
            let number = |value: OsString| {
                let number = value.to_str().and_then(|text| text.parse().ok()).filter(|&it| it > 0);
                number.with_context(|| format!("`{option}` needs a positive number"))
            };
            match &*option {
                "--" => break,
                "--from" => options.from = Some(absolute(value()?)?),
                "--list" => options.list = Some(value()?.into()),
                "--tune" => options.is_tuning = true,
                "--build-only" => options.rounds = 0,
                "--rounds" => options.rounds = number(value()?)?,
                "--timeout" => options.timeout = Duration::from_secs(number(value()?)?),
                "--bin" => options.bin = absolute(value()?)?,
                "--compile-time" => options.times_compiles = true,
                "--out" => options.out = absolute(value()?)?,
                _ if option.starts_with('-') => bail!("unknown option `{option}`\n\n{USAGE}"),
                name => options.names.push(name.to_owned()),
            }
        }
        options.flags = arguments.collect();
        if options.times_compiles {
            (options.rounds, options.out) = (0, options.out.join("compile-time"));
        }
        Ok(options)
    }

    fn subjects(&self) -> Result<Vec<Subject>> {
        let mut all = match (&self.from, &self.list) {
            (None, None) => subjects::own()?,
            (Some(folder), None) => subjects::whole_programs(folder)?,
            (Some(folder), Some(list)) => subjects::listed(folder, list)?,
            (None, Some(_)) => bail!("`--list` needs `--from`"),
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

pub fn run(arguments: Vec<OsString>) -> Result<()> {
    if arguments.first().is_some_and(|first| first == "--help") {
        print!("{USAGE}");
        return Ok(());
    }
    let mut options = Options::parse(arguments)?;
    let subjects = options.subjects()?;
    if options.bin.as_os_str().is_empty() {
        run_command(cargo().args(["build", "--release", "--package", "warpline"]))?;
        options.bin = release_folder();
    }
    print!("{}", table::HEAD);
    let mut rows = Vec::new();
    for subject in &subjects {
        let row = compare(subject, &options)?;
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

fn compare(subject: &Subject, options: &Options) -> Result<Row> {
    let mut compilers = vec![Compiler::Clang, Compiler::Gcc];
    compilers.extend(subject.opencl.is_some().then_some(Compiler::Pocl));
    if options.times_compiles {
        compilers = vec![Compiler::WithoutLanes];
    }
    // It comes last, so that its output can be held against the others'.
    compilers.push(Compiler::Warpline);
    let built = compilers.into_iter().map(|compiler| Built::new(compiler, subject, options));
    let built = built.collect::<Result<Vec<_>>>()?;
    let outcomes = measure::in_turns(subject, &built, options)?;
    let results = built.into_iter().zip(outcomes).collect();
    Ok(Row { name: subject.name.clone(), kind: subject.kind, results })
}
