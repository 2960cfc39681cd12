//! Builds the benchmarks that time themselves on a real GPU, in the form that the kit's runner takes.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use warpline_kit::{Benchmark, Entry, SIMULATOR, is_selected};

use super::build::{Compiler, Compilers, stand_in_folder};
use super::simulate;
use super::twins::{self, Form, Twin};
use crate::gpu_kit::{build_runner, copy_stripped};
use crate::process::{repository, run as run_command};

/// Machine code runs on the later GPUs of its generation, and the first one's PTX on all the rest.
const GENERATIONS: [u32; 5] = [70, 80, 90, 100, 120];

pub fn run(mut compilers: Compilers, twins: &[Twin], folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    let failures = build_all(&mut compilers, twins, folder, false)?;
    let mut runner = Command::new(build_runner()?);
    runner.args(["--seconds", "86400", "--contents"]).arg(folder).arg("--out").arg(folder);
    if !compilers.clang_libraries().is_empty() {
        runner.env("LD_LIBRARY_PATH", std::env::join_paths(compilers.clang_libraries())?);
    }
    run_command(&mut runner)?;
    ensure!(failures.is_empty(), "cannot build {}", failures.join(", "));
    Ok(())
}

/// Adds the benchmarks to a kit's contents, and returns the names of those that could not be built. Clang's
/// programs are left out, because their runtime needs all of LLVM.
pub fn pack(
    warpline: &Path,
    contents: &Path,
    filters: &[String],
    is_small: bool,
) -> Result<Vec<String>> {
    let mut twins = [twins::own()?, twins::in_fortran()?].concat();
    twins.retain(|twin| is_selected(&format!("benchmarks/{}", twin.name), filters));
    if twins.is_empty() {
        return Ok(Vec::new());
    }
    if is_small {
        let (library, name) = (simulate::build_library()?, "libsimulator.so");
        simulate::link_libraries(&library, &stand_in_folder())?;
        simulate::link_libraries(name.as_ref(), &contents.join(SIMULATOR))?;
        copy_stripped(&library, &contents.join(SIMULATOR).join(name))?;
    }
    build_all(&mut Compilers::install(warpline.to_owned(), false)?, &twins, contents, is_small)
}

/// Small benchmarks have the sizes of tests, and leave CUDA's runtime for the simulator to replace.
fn build_all(
    compilers: &mut Compilers,
    twins: &[Twin],
    contents: &Path,
    is_small: bool,
) -> Result<Vec<String>> {
    compilers.machine_code = GENERATIONS[..if is_small { 1 } else { GENERATIONS.len() }].into();
    compilers.cudart = if is_small { "shared" } else { "static" };
    let mut failures = Vec::new();
    for twin in twins {
        ensure!(
            twin.form != Form::Folders,
            "`{}` has a Makefile, and only single files are timed",
            twin.name
        );
        let keeps_data = twin.form == Form::Kernels;
        compilers.flags = vec![if is_small { "-DSMALL" } else { "-DTIMED" }.into()];
        if !keeps_data {
            let wraps =
                ["-Xlinker", "--wrap=main", "-Xlinker", "--wrap=cudaLaunchKernel", "-include"];
            compilers.flags.extend(wraps.map(OsString::from));
            compilers.flags.push(repository().join("benchmarks/repeat.h").into());
        }
        let folder = Path::new("benchmarks").join(&twin.name);
        for compiler in compilers.available(twin) {
            if compiler == Compiler::Clang && !keeps_data {
                continue;
            }
            let usual = compilers.architecture;
            if compiler == Compiler::Cuda {
                compilers.architecture = GENERATIONS[0];
            }
            if let Err(error) = compilers.build(compiler, twin, &contents.join(&folder)) {
                eprintln!("cannot build {} for {compiler:?}: {error:#}", twin.name);
                failures.push(format!("{} for {compiler:?}", twin.name));
            }
            compilers.architecture = usual;
        }
        Entry::Benchmark(Benchmark { name: twin.name.clone(), folder, keeps_data })
            .add_to(contents)?;
    }
    Ok(failures)
}
