//! `cargo xtask bench`: the programs of `benchmarks/kernels`, built by Warpline, by nvcc from their CUDA
//! twins, and by Clang.

mod build;
mod counts;
mod table;

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};

use self::build::Compilers;
use crate::process::{cargo, release_folder, repository, run as run_command, target_folder};

const USAGE: &str = "\
Usage: cargo xtask bench [--times] [--no-clang] [--bin FOLDER] [NAME...]

Prints the simulator's counts and the static figures of ptxas, after checking every result.
The programs, their PTX and their counts by opcode stay in target/bench.

  --times        Print times on this machine's GPU instead
  --no-clang     Leave Clang out
  --bin FOLDER   Use the warpline in this folder, instead of building a release one
";

/// Programs that measure the runtime, so that their kernels are not worth counting.
const ONLY_TIMED: [&str; 2] = ["latency", "transfer"];

pub fn run(arguments: Vec<OsString>) -> Result<()> {
    let (mut wants_times, mut wants_clang, mut bin, mut names) = (false, true, None, Vec::new());
    let known = all_names()?;
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        match &*argument.to_string_lossy() {
            "--times" => wants_times = true,
            "--no-clang" => wants_clang = false,
            "--bin" => bin = Some(std::path::absolute(arguments.next().context(USAGE)?)?),
            "--help" => {
                print!("{USAGE}");
                return Ok(());
            }
            name if known.iter().any(|it| it == name) => names.push(name.to_owned()),
            other => bail!("no option or benchmark is called `{other}`\n\n{USAGE}"),
        }
    }
    if names.is_empty() {
        names = known;
        names.retain(|name| wants_times || !ONLY_TIMED.contains(&name.as_str()));
    }
    if bin.is_none() {
        run_command(cargo().args(["build", "--release", "--package", "warpline"]))?;
    }
    let compilers =
        Compilers::install(bin.unwrap_or_else(release_folder).join("warpline"), wants_clang)?;
    let folder = target_folder().join("bench");
    if wants_times {
        let folder = folder.join("times");
        write_timing_folder(&compilers, &names, &folder)?;
        let mut script = Command::new(folder.join("run"));
        if wants_clang {
            script.env("LD_LIBRARY_PATH", std::env::join_paths(compilers.clang_libraries())?);
        }
        return run_command(script.env("WARPLINE_DEVICE", "cuda"));
    }

    let driver = build_stand_in_driver(&folder)?;
    let mut rows = Vec::new();
    for name in names {
        eprintln!("{name}");
        let measure = |compiler| counts::measure(&compilers, compiler, &name, &folder, &driver);
        let results: Vec<_> = thread::scope(|scope| {
            let start = |compiler| scope.spawn(move || measure(compiler));
            let workers: Vec<_> = compilers.available().into_iter().map(start).collect();
            workers
                .into_iter()
                .map(|it| it.join().expect("no worker panics"))
                .collect::<Result<_>>()
        })?;
        // A wrong result of Clang's is part of the comparison, and no reason to stop.
        let clang = results.get(2).copied();
        rows.push(table::Row {
            warpline: results[0].with_context(|| format!("Warpline's {name} failed its check"))?,
            cuda: results[1].with_context(|| format!("the twin of {name} failed its check"))?,
            has_clang_failed: matches!(clang, Some(None)),
            clang: clang.flatten(),
            name,
        });
    }
    print!("{}", table::render(&rows));
    Ok(())
}

/// Leaves in `folder` what times the benchmarks on a machine with no tools. Clang's programs are left
/// out, because their runtime needs all of LLVM.
pub fn pack(warpline: &Path, folder: &Path) -> Result<()> {
    write_timing_folder(&Compilers::install(warpline.to_owned(), false)?, &all_names()?, folder)
}

fn sources() -> PathBuf {
    repository().join("benchmarks/kernels")
}

fn all_names() -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(sources())? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".c").map(str::to_owned));
    }
    names.sort();
    Ok(names)
}

fn write_timing_folder(compilers: &Compilers, names: &[String], folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    for name in names {
        for compiler in compilers.available() {
            compilers.build(compiler, name, folder)?;
        }
    }
    fs::copy(repository().join("benchmarks/times.sh"), folder.join("run"))?;
    Ok(fs::set_permissions(folder.join("run"), fs::Permissions::from_mode(0o755))?)
}

/// Returns a folder in which the simulator has the names of the CUDA driver.
fn build_stand_in_driver(folder: &Path) -> Result<PathBuf> {
    run_command(cargo().args(["build", "--release", "--package", "warpline-bench-driver"]))?;
    let (library, driver) =
        (release_folder().join("libwarpline_bench_driver.so"), folder.join("driver"));
    ensure!(library.is_file(), "cargo did not leave {}", library.display());
    fs::create_dir_all(&driver)?;
    for name in ["libcuda.so", "libcuda.so.1"] {
        fs::copy(&library, driver.join(name))?;
    }
    Ok(driver)
}
