//! Builds and runs a folder of programs that are not the project's own, and tabulates the results.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use clap::Args;
use warpline_test_programs::{Finished, compiler_for, entries, is_source, run_with_limit};

use crate::options::{absolute_path, seconds};
use crate::process::{Profile, target_folder};
use crate::tools::Tools;

const BUILD_LIMIT: Duration = Duration::from_secs(600);

/// Build and run outside programs
///
/// Each C, C++ or Fortran file under the PATHS is one program, compiled with FLAGS. Its PTX goes through
/// ptxas, and it passes if it exits with 0. Results gather in OUT/results.tsv, with a log for each program.
#[derive(Args)]
#[command(verbatim_doc_comment)]
pub struct Suite {
    #[arg(required = true, value_parser = absolute_path())]
    paths: Vec<PathBuf>,
    #[arg(last = true)]
    flags: Vec<OsString>,
    /// Each path is instead a folder to build with `make CC=... CXX=... FC=... FLAGS`
    #[arg(long)]
    make: bool,
    /// Take the Fortran files, and not those of C and C++
    #[arg(long)]
    fortran: bool,
    /// With --make, set CC to the C++ compiler
    #[arg(long = "cc-is-c++")]
    cc_is_cxx: bool,
    /// With --make, keep the objects that are up to date
    #[arg(long)]
    incremental: bool,
    /// With --make, run only the folders listed, one `NAME COMMAND...` a line
    #[arg(long = "arguments", value_name = "FILE", value_parser = read_commands)]
    commands: Option<Commands>,
    /// Do not run anything
    #[arg(long)]
    build_only: bool,
    /// Run on this device
    #[arg(long, default_value = "sim")]
    device: String,
    /// A run passes only if its output holds this text
    #[arg(long = "expect", value_name = "TEXT")]
    expected: Option<String>,
    /// A run fails if its output holds this text. Give it again for more
    #[arg(long = "reject", value_name = "TEXT")]
    rejected: Vec<String>,
    /// Skip the programs that passed last time
    #[arg(long = "failed")]
    only_failed: bool,
    /// The seconds that one run may take
    #[arg(long, value_name = "S", value_parser = seconds, default_value = "60")]
    timeout: Duration,
    /// How many programs to work on at once
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// The folder of warpline-cc
    #[arg(long, value_parser = absolute_path(), default_value_os_t = Profile::Development.folder())]
    bin: PathBuf,
    /// Where the results go
    #[arg(long, value_parser = absolute_path(), default_value_os_t = target_folder().join("suite"))]
    out: PathBuf,
}

/// The command that runs each folder's program.
type Commands = BTreeMap<String, Vec<String>>;

fn read_commands(path: &str) -> std::io::Result<Commands> {
    let entry = |line: &str| {
        let mut words = line.split_whitespace().map(str::to_owned);
        Some((words.next()?, words.collect()))
    };
    Ok(fs::read_to_string(path)?.lines().filter_map(entry).collect())
}

/// How far a program got: `pass`, `built`, or the step that failed.
type Verdict = &'static str;

pub fn run(suite: &Suite) -> Result<()> {
    ensure!(suite.bin.join("warpline").exists(), "build Warpline first: `cargo build -p warpline`");
    let tools = Tools::install()?;
    fs::create_dir_all(&suite.out)?;
    let table = suite.out.join("results.tsv");
    let earlier = fs::read_to_string(&table).unwrap_or_default();
    let rows = earlier.lines().filter_map(|line| line.split_once('\t'));
    let rows: BTreeMap<String, String> =
        rows.map(|(name, rest)| (name.into(), rest.into())).collect();
    let is_good = |row: &String| row.starts_with("pass") || row.starts_with("built");
    let programs = suite.programs()?;
    let is_due =
        |path: &&PathBuf| !suite.only_failed || !rows.get(&name_of(path)).is_some_and(is_good);
    let queue = Mutex::new(programs.iter().filter(is_due).collect::<Vec<_>>().into_iter());
    let rows = Mutex::new(rows);

    let work = || -> Result<()> {
        loop {
            let Some(path) = queue.lock().expect("no worker panics").next() else { return Ok(()) };
            let (name, start) = (name_of(path), Instant::now());
            let (verdict, finished) = suite.attempt(path, &tools)?;
            fs::write(suite.file_for(path, "log"), finished.to_string())?;
            let cause =
                if matches!(verdict, "pass" | "built") { "" } else { first_complaint(&finished) };
            let row = format!("{verdict}\t{:.1}\t{cause}", start.elapsed().as_secs_f64());
            println!("{name}\t{row}");
            let mut rows = rows.lock().expect("no worker panics");
            rows.insert(name, row);
            let lines = rows.iter().map(|(name, row)| format!("{name}\t{row}\n"));
            fs::write(&table, lines.collect::<String>())?;
        }
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..suite.jobs.get()).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
    })?;

    let rows = rows.into_inner()?;
    let mut counts = BTreeMap::<&str, usize>::new();
    for path in &programs {
        *counts.entry(rows[&name_of(path)].split('\t').next().unwrap_or_default()).or_default() +=
            1;
    }
    println!("{} programs: {counts:?}; see {}", programs.len(), table.display());
    Ok(())
}

fn name_of(path: &Path) -> String {
    path.display().to_string()
}

fn first_complaint(finished: &Finished) -> &str {
    let mut lines = finished.stderr.lines().chain(finished.stdout.lines());
    let is_complaint = |line: &&str| {
        ["error", "panicked", "fail"].iter().any(|word| line.to_lowercase().contains(word))
    };
    let line = lines.find(is_complaint).unwrap_or_default();
    &line[..line.floor_char_boundary(300)]
}

impl Suite {
    fn programs(&self) -> Result<Vec<PathBuf>> {
        let (mut programs, mut open) = (Vec::new(), self.paths.clone());
        while let Some(path) = open.pop() {
            let is_named = self.paths.contains(&path);
            let is_wanted = is_named || (compiler_for(&path) == "fc") == self.fortran;
            if self.make || is_source(&path) && is_wanted {
                programs.push(path);
            } else if path.is_dir() {
                open.extend(entries(&path)?);
            }
        }
        programs.sort();
        Ok(programs)
    }

    fn file_for(&self, program: &Path, extension: &str) -> PathBuf {
        let name = name_of(program).trim_start_matches('/').replace('/', "_");
        self.out.join(name).with_added_extension(extension)
    }

    fn attempt(&self, path: &Path, tools: &Tools) -> Result<(Verdict, Finished)> {
        let mut command = self.build_command(path);
        // Programs that are built side by side may define modules of one name.
        let modules = self.file_for(path, "modules");
        if !self.make && compiler_for(path) == "fc" {
            fs::create_dir_all(&modules)?;
            command.arg("-J").arg(&modules);
        }
        let built = run_with_limit(&command, BUILD_LIMIT)?;
        fs::remove_dir_all(modules).ok();
        if !built.succeeded() {
            return Ok(("compile", built));
        }
        let executables =
            if self.make { executables_in(path)? } else { vec![self.file_for(path, "exe")] };
        if executables.is_empty() {
            return Ok(("compile", built));
        }
        for executable in &executables {
            if let Some(refusal) = self.assemble(path, executable, tools)? {
                return Ok(("ptxas", refusal));
            }
        }
        let Some(mut command) = self.run_command(path).filter(|_| !self.build_only) else {
            return Ok(("built", built));
        };
        command.env("WARPLINE_DEVICE", &self.device).env("KMP_BLOCKTIME", "0");
        let run = run_with_limit(&command, self.timeout)?;
        let says = |text: &String| run.stdout.contains(text) || run.stderr.contains(text);
        let verdict = match run.status {
            None => "timeout",
            Some(0) if self.expected.iter().all(says) && !self.rejected.iter().any(says) => "pass",
            Some(0) => "output",
            Some(_) => "run",
        };
        if verdict == "pass" && !self.make {
            fs::remove_file(&executables[0])?;
        }
        Ok((verdict, run))
    }

    fn build_command(&self, path: &Path) -> Command {
        if !self.make {
            let mut command = Command::new(self.bin.join("warpline"));
            command.arg(compiler_for(path)).arg(path).args(&self.flags);
            command.args(["-lm", "-o"]).arg(self.file_for(path, "exe"));
            return command;
        }
        let (cc, cxx) = (self.bin.join("warpline-cc"), self.bin.join("warpline-c++"));
        let mut command = Command::new("make");
        command.args((!self.incremental).then_some("--always-make")).current_dir(path);
        command.arg(format!("CC={}", if self.cc_is_cxx { &cxx } else { &cc }.display()));
        command.arg(format!("CXX={}", cxx.display()));
        command.arg(format!("FC={}", self.bin.join("warpline-fc").display())).args(&self.flags);
        command
    }

    fn run_command(&self, path: &Path) -> Option<Command> {
        if !self.make {
            let mut command = Command::new(self.file_for(path, "exe"));
            command.current_dir(&self.out);
            return Some(command);
        }
        let (program, arguments) =
            self.commands.as_ref()?.get(path.file_name()?.to_str()?)?.split_first()?;
        let mut command = Command::new(path.join(program));
        command.args(arguments).current_dir(path);
        Some(command)
    }

    /// What ptxas said, if it refuses the executable's PTX.
    fn assemble(&self, path: &Path, executable: &Path, tools: &Tools) -> Result<Option<Finished>> {
        let ptx = self.file_for(path, "ptx");
        let mut objcopy = Command::new("llvm-objcopy");
        objcopy.args(["--output-target=binary", "--only-section=warpline_images"]);
        crate::process::run(tools.provide(objcopy.arg(executable).arg(&ptx)))?;
        let image = fs::read(&ptx)?;
        let Some(text) = image.split(|&byte| byte == 0).find(|text| !text.is_empty()) else {
            return Ok(None);
        };
        fs::write(&ptx, text)?;
        let mut ptxas = Command::new("ptxas");
        ptxas.args(["-arch=sm_90", "-O0", "-o", "/dev/null"]).arg(&ptx);
        Ok(Some(run_with_limit(tools.provide(&mut ptxas), BUILD_LIMIT)?)
            .filter(|run| !run.succeeded()))
    }
}

/// The linked programs in a folder and those below it.
fn executables_in(folder: &Path) -> Result<Vec<PathBuf>> {
    use std::os::unix::fs::PermissionsExt;
    let mut found = Vec::new();
    for path in entries(folder)? {
        let metadata = fs::symlink_metadata(&path)?;
        if metadata.is_dir() {
            found.extend(executables_in(&path)?);
        } else if metadata.is_file()
            && metadata.permissions().mode() & 0o100 != 0
            && fs::read(&path)?.starts_with(b"\x7fELF")
        {
            found.push(path);
        }
    }
    Ok(found)
}
