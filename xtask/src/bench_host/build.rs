//! Builds a program with one compiler, unless an earlier run has built the same.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use wait4::Wait4;
use warpline_test_programs::{compiler_for, entries};
use warpline_toolchain::Toolchain;

use super::Options;
use super::subjects::{Kind, Subject};
use crate::process::repository;
use crate::tools::{find_conda, install_with_conda};

/// OpenCL too fuses products and has no `errno`.
const FLAGS: [&str; 4] = ["-ffp-contract=fast", "-fno-math-errno", "-fopenmp", "-w"];
const CONDA_POCL: &[&str] = &["pocl-cpu", "ocl-icd", "opencl-headers"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Warpline,
    /// Warpline with system threads for every region. Only its compile is timed.
    WithoutLanes,
    Clang,
    Gcc,
    Pocl,
}

pub struct Built {
    pub compiler: Compiler,
    /// Its other files differ in their extensions.
    pub program: PathBuf,
    /// The CPU time of the build, if that succeeded.
    pub seconds: Option<f64>,
}

impl Built {
    pub fn new(
        compiler: Compiler,
        subject: &Subject,
        bin: &Path,
        options: &Options,
    ) -> Result<Self> {
        let folder = options.out.join(&subject.name);
        fs::create_dir_all(&folder)?;
        let program = folder.join(format!("{compiler:?}").to_lowercase());
        let mut command = command_for(compiler, subject, bin, options)?;
        command.args(&subject.inputs).args(&options.flags).args(["-lm", "-o"]).arg(&program);
        let (recipe, stamp) = (recipe(&command, subject)?, program.with_extension("built"));
        let earlier = fs::read_to_string(&stamp).unwrap_or_default();
        if let Some(seconds) = earlier.strip_prefix(&recipe) {
            return Ok(Self { compiler, program, seconds: seconds.parse().ok() });
        }
        let _ = fs::remove_file(program.with_extension("time"));
        let log = File::create(program.with_extension("log"))?;
        let started = command.current_dir(&subject.folder).stderr(log).spawn();
        let ended = started.with_context(|| format!("cannot run {command:?}"))?.wait4()?;
        let seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
        let seconds = ended.status.success().then_some(seconds);
        fs::write(stamp, recipe + &seconds.map_or("failed".into(), |it| it.to_string()))?;
        Ok(Self { compiler, program, seconds })
    }
}

/// It changes with the command, its compiler, and the files beside the program's.
fn recipe(command: &Command, subject: &Subject) -> Result<String> {
    let changed = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let is_text = |path: &PathBuf| {
        let kind = path.extension().unwrap_or_default().to_string_lossy();
        kind.starts_with(['c', 'h', 'f', 'F'])
    };
    let files = entries(&subject.folder)?.into_iter().filter(is_text);
    let newest = files.map(|path| changed(&path)).max();
    Ok(format!("{command:?} {:?} {newest:?}\n", changed(command.get_program().as_ref())))
}

fn command_for(
    compiler: Compiler,
    subject: &Subject,
    bin: &Path,
    options: &Options,
) -> Result<Command> {
    let is_c = subject.inputs.iter().any(|it| it.as_encoded_bytes().ends_with(b".c"));
    let is_fortran = subject.inputs.iter().any(|it| compiler_for(it.as_ref()) == "fc");
    let choose = |names: [&'static str; 3]| names[if is_fortran { 2 } else { usize::from(!is_c) }];
    let mut command = Command::new(match compiler {
        Compiler::Warpline | Compiler::WithoutLanes => {
            bin.join(choose(["warpline-cc", "warpline-c++", "warpline-fc"]))
        }
        Compiler::Clang | Compiler::Pocl => {
            Toolchain::find()?.program(choose(["clang", "clang++", "flang"]))
        }
        Compiler::Gcc => choose(["gcc", "g++", "gfortran"]).into(),
    });
    command.arg("-O3").args((!options.times_compiles).then_some("-march=native"));
    command.args((compiler == Compiler::WithoutLanes).then_some("-fno-openmp-lanes"));
    // Fortran has no `errno`, and Flang no flag for it.
    command.args(FLAGS.iter().filter(|flag| !is_fortran || **flag != "-fno-math-errno"));
    if compiler == Compiler::Gcc {
        command.arg("-foffload=disable");
    }
    if subject.kind == Kind::Empty && matches!(compiler, Compiler::Clang | Compiler::Gcc) {
        command.arg("-DPLAIN_PARALLEL");
    }
    if let (Compiler::Pocl, Some(kernel)) = (compiler, &subject.opencl) {
        let pocl = pocl_folder()?;
        let name = kernel.file_name().unwrap_or_default().display();
        command
            .args(["-fno-openmp", "-DCUDA_TWIN", "--embed-dir=."])
            .arg(format!("-DOPENCL_TWIN=<{name}>"));
        for folder in [pocl.join("include"), repository().join("crates/openmp/abi/include")] {
            command.arg("-idirafter").arg(folder);
        }
        command.arg(pocl.join("lib/libOpenCL.so")).arg("-rpath").arg(pocl.join("lib"));
    }
    Ok(command)
}

/// Installs it if it is missing.
pub fn pocl_folder() -> Result<PathBuf> {
    let conda = find_conda().context("PoCL comes from conda-forge: install `micromamba`")?;
    install_with_conda(&conda, "pocl", CONDA_POCL)
}
