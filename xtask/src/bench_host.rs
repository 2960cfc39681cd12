//! `cargo xtask bench-host`: the programs of `benchmarks/host`, built by Warpline and by Clang for the
//! same libomp, and timed in turns.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use warpline_toolchain::Toolchain;

use crate::process::{cargo, release_folder, repository, run as run_command, target_folder};

const PROGRAMS: [&str; 3] = ["stencil", "dynamic", "tasks"];
const RUNS: usize = 7;

pub fn run(arguments: Vec<OsString>) -> Result<()> {
    let bin = match &arguments[..] {
        [] => {
            run_command(cargo().args(["build", "--release", "--package", "warpline"]))?;
            release_folder()
        }
        [flag, folder] if flag == "--bin" => PathBuf::from(folder),
        _ => bail!("Usage: cargo xtask bench-host [--bin FOLDER]"),
    };
    let compilers = [bin.join("warpline-cc"), Toolchain::find()?.program("clang")];
    let folder = target_folder().join("bench/host");
    fs::create_dir_all(&folder)?;

    println!("| Program | Warpline | Clang | Ratio |\n|---|---|---|---|");
    for name in PROGRAMS {
        let source = repository().join(format!("benchmarks/host/{name}.c"));
        let programs =
            ["warpline", "clang"].map(|compiler| folder.join(format!("{name}-{compiler}")));
        for (compiler, program) in compilers.iter().zip(&programs) {
            run_command(
                Command::new(compiler)
                    .args(["-O3", "-fopenmp"])
                    .arg(&source)
                    .arg("-o")
                    .arg(program),
            )?;
        }
        let mut best = [Duration::MAX; 2];
        for _ in 0..RUNS {
            for (best, program) in best.iter_mut().zip(&programs) {
                *best = time(program)?.min(*best);
            }
        }
        let [ours, theirs] = best.map(|time| time.as_secs_f64());
        println!("| {name} | {ours:.3} s | {theirs:.3} s | {:.2} |", ours / theirs);
    }
    Ok(())
}

/// Each program checks its own result.
fn time(program: &Path) -> Result<Duration> {
    let start = Instant::now();
    run_command(&mut Command::new(program))?;
    Ok(start.elapsed())
}
