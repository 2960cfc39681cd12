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

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use self::build::{Compiler, Compilers};
use self::simulate::Simulator;
use self::table::Row;
pub use self::times::pack;
use self::twins::Twin;
use crate::options::{Warpline, absolute_path, seconds};
use crate::process::{Profile, target_folder};

/// Programs that measure the runtime, so that their kernels are not worth counting.
const ONLY_TIMED: [&str; 2] = ["latency", "transfer"];

/// Compare programs with their CUDA twins
///
/// Runs both on the simulator, checks their results, and compares their estimated times on an H100.
/// Each one's PTX, output, counts and cost by opcode stay in OUT/NAME.
#[derive(Args)]
#[command(verbatim_doc_comment)]
pub struct Options {
    names: Vec<String>,
    /// Take the twins in this folder instead of the project's own. They are NAME.c or
    /// NAME.cpp with NAME.cu, one file that is both under `nvcc -x cu`, or folders
    /// NAME-omp and NAME-cuda with Makefiles
    #[arg(long, value_name = "FOLDER", value_parser = absolute_path(), verbatim_doc_comment)]
    from: Option<PathBuf>,
    /// Run only the twins listed, one `NAME ARGUMENT...` a line. A line for NAME-cuda
    /// gives that side other arguments
    #[arg(long, value_name = "FILE", verbatim_doc_comment)]
    arguments: Option<PathBuf>,
    /// Take the kernels that are ported to Fortran, and compare each with its C version too
    #[arg(long = "fortran")]
    wants_fortran: bool,
    /// Also compare with Clang 19, for single files
    #[arg(long = "clang")]
    wants_clang: bool,
    /// Time the project's kernels on this machine's GPU instead
    #[arg(long = "times")]
    wants_times: bool,
    /// The seconds that one run may take
    #[arg(long, value_name = "S", value_parser = seconds, default_value = "300")]
    timeout: Duration,
    /// How many twins to work on at once [default: all cores]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    warpline: Warpline,
    /// Where the results go
    #[arg(long, value_parser = absolute_path(), default_value_os_t = target_folder().join("bench"))]
    out: PathBuf,
}

impl Options {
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
        ensure!(!twins.is_empty(), "there are no twins to run; see `--help`");
        Ok(twins)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let twins = options.twins()?;
    // Kernels are the same whichever way the compiler was built. Times need a release's runtime.
    let profile = if options.wants_times { Profile::Release } else { Profile::Development };
    let warpline = options.warpline.folder(profile)?.join("warpline");
    let compilers = Compilers::install(warpline, options.wants_clang)?;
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
    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?.get();
    thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(work))));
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
