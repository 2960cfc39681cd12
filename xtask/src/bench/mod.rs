//! `cargo xtask bench`: compares OpenMP programs built by Warpline with their CUDA twins.
//!
//! `docs/performance.md` gives the method.

mod build;
mod counts;
mod simulate;
mod table;
mod times;
mod twins;
mod verdict;

use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};

use self::build::{Compiler, Compilers};
use self::simulate::Simulator;
use self::table::Row;
pub use self::times::pack;
use self::twins::Twin;
use crate::process::{cargo, run as run_command, target_folder};

const USAGE: &str = "\
Usage: cargo xtask bench [OPTIONS] [NAME...]

Runs OpenMP programs and their CUDA twins on the simulator, checks their results, and compares their
estimated times on an H100. Each one's PTX, output, counts and cost by opcode stay in OUT/NAME.

  --from FOLDER      Take the twins in this folder instead of the project's own. They are NAME.c or
                     NAME.cpp with NAME.cu, one file that is both under `nvcc -x cu`, or folders
                     NAME-omp and NAME-cuda with Makefiles
  --arguments FILE   Run only the twins listed, one `NAME ARGUMENT...` a line. A line for NAME-cuda
                     gives that side other arguments
  --fortran          Take the kernels that are ported to Fortran, and compare each with its C version too
  --clang            Also compare with Clang 19, for single files
  --times            Time the project's kernels on this machine's GPU instead
  --timeout S        The seconds that one run may take (default: 300)
  --jobs N           How many twins to work on at once (default: all cores)
  --bin FOLDER       Use the warpline in this folder, instead of building one
  --out FOLDER       Where the results go (default: target/bench)
";

/// Programs that measure the runtime, so that their kernels are not worth counting.
const ONLY_TIMED: [&str; 2] = ["latency", "transfer"];

#[derive(Default)]
struct Options {
    names: Vec<String>,
    from: Option<PathBuf>,
    arguments: Option<PathBuf>,
    wants_clang: bool,
    wants_fortran: bool,
    wants_times: bool,
    timeout: Duration,
    jobs: usize,
    bin: Option<PathBuf>,
    out: PathBuf,
}

impl Options {
    fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let mut options = Options {
            timeout: Duration::from_secs(300),
            jobs: thread::available_parallelism().map_or(1, usize::from),
            out: target_folder().join("bench"),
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
                "--from" => options.from = Some(absolute(value()?)?),
                "--arguments" => options.arguments = Some(value()?.into()),
                "--clang" => options.wants_clang = true,
                "--fortran" => options.wants_fortran = true,
                "--times" => options.wants_times = true,
                "--timeout" => options.timeout = Duration::from_secs(number(value()?)? as u64),
                "--jobs" => options.jobs = number(value()?)?,
                "--bin" => options.bin = Some(absolute(value()?)?),
                "--out" => options.out = absolute(value()?)?,
                _ if option.starts_with('-') => bail!("unknown option `{option}`\n\n{USAGE}"),
                name => options.names.push(name.to_owned()),
            }
        }
        Ok(options)
    }

    fn twins(&self) -> Result<Vec<Twin>> {
        let mut twins = self.from.as_deref().map_or_else(twins::own, twins::find)?;
        if self.wants_fortran {
            let ports = twins::in_fortran()?;
            twins.retain(|twin| ports.iter().any(|port| port.cuda.path == twin.cuda.path));
            twins.extend(ports);
        }
        if let Some(path) = &self.arguments {
            let list = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let list = String::from_utf8_lossy(&list);
            twins = twins::select(twins, list.trim_start_matches('\u{feff}'))?;
        }
        if let Some(name) = self.names.iter().find(|name| twins.iter().all(|it| it.name != **name))
        {
            bail!("no twin is called `{name}`");
        }
        twins.retain(|twin| match &self.names[..] {
            [] => self.wants_times || self.from.is_some() || !ONLY_TIMED.contains(&&*twin.name),
            names => names.contains(&twin.name),
        });
        ensure!(!twins.is_empty(), "there are no twins to run\n\n{USAGE}");
        Ok(twins)
    }

    /// Kernels are the same whichever way the compiler was built. Times need a release's runtime.
    fn warpline(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.bin {
            ensure!(
                folder.join("warpline").exists(),
                "there is no warpline in {}",
                folder.display()
            );
            return Ok(folder.join("warpline"));
        }
        let (profile, folder) =
            if self.wants_times { ("release", "release") } else { ("dev", "debug") };
        run_command(cargo().args(["build", "--profile", profile, "--package", "warpline"]))?;
        Ok(target_folder().join(folder).join("warpline"))
    }
}

pub fn run(arguments: Vec<OsString>) -> Result<()> {
    if arguments.iter().any(|argument| argument == "--help") {
        print!("{USAGE}");
        return Ok(());
    }
    let options = Options::parse(arguments)?;
    let twins = options.twins()?;
    let compilers = Compilers::install(options.warpline()?, options.wants_clang)?;
    if options.wants_times {
        return times::run(compilers, &twins, &options.out.join("times"));
    }

    let simulator = Simulator::new(&compilers, &options.out, options.timeout)?;
    let (queue, rows) = (Mutex::new(twins.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().expect("no worker panics").next();
    let work = || {
        while let Some(twin) = next() {
            let folder = options.out.join(&twin.name);
            match compare(&simulator, &compilers, twin, &folder) {
                Ok(row) => rows.lock().expect("no worker panics").push(row),
                Err(error) => report_failure(twin, &folder, &error),
            }
        }
    };
    thread::scope(|scope| (0..options.jobs).for_each(|_| drop(scope.spawn(work))));
    let mut rows = rows.into_inner().expect("no worker panics");
    rows.sort_by(|one, other| one.name.cmp(&other.name));
    if !rows.is_empty() {
        print!("{}", table::render(&rows));
        if options.wants_fortran {
            print!("\n{}", table::fortran_over_c(&rows));
        }
    }
    ensure!(
        rows.len() == twins.len(),
        "{} of {} twins failed",
        twins.len() - rows.len(),
        twins.len()
    );
    Ok(())
}

fn compare(
    simulator: &Simulator,
    compilers: &Compilers,
    twin: &Twin,
    folder: &Path,
) -> Result<Row> {
    fs::remove_file(folder.join("failure.txt")).ok();
    let cuda = simulator.run(Compiler::Cuda, twin).context("its twin")?;
    let warpline = simulator.run(Compiler::Warpline, twin)?;
    let evidence = verdict::judge(&warpline.output, &cuda.output)?;
    // A failure of Clang's is part of the comparison, and no reason to stop.
    let clang = compilers.available(twin).contains(&Compiler::Clang).then(|| {
        let run = simulator.run(Compiler::Clang, twin).ok()?;
        verdict::judge(&run.output, &cuda.output).is_ok().then_some(run.counts)
    });
    let row = Row {
        name: twin.name.clone(),
        evidence,
        warpline: warpline.counts,
        cuda: cuda.counts,
        clang,
    };
    fs::write(folder.join("opcodes.md"), table::opcodes(&row))?;
    eprintln!("{}", twin.name);
    Ok(row)
}

fn report_failure(twin: &Twin, folder: &Path, error: &anyhow::Error) {
    let (text, path) = (format!("{error:#}\n"), folder.join("failure.txt"));
    match fs::write(&path, &text) {
        Ok(()) => {
            let summary = text.lines().next().unwrap_or_default();
            eprintln!("{}: {summary}; see {}", twin.name, path.display());
        }
        Err(_) => eprint!("{}: {text}", twin.name),
    }
}
