//! Compiles the C routines of `support/host` and `support/gpu` to one bitcode library each.
//!
//! The files of a folder are compiled as one unit, so their static names must differ.

use std::env;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use warpline_toolchain::{LLVM_VARIABLE, Toolchain};

fn main() {
    println!("cargo::rerun-if-changed=support");
    println!("cargo::rerun-if-env-changed={LLVM_VARIABLE}");
    compile("host", &["-fPIC", "-fexceptions", "-fno-stack-protector"]);
    compile(
        "gpu",
        &[
            "--target=nvptx64-nvidia-cuda",
            "-march=sm_70",
            "-Xclang=-target-feature",
            "-Xclang=+ptx73",
            "-nogpulib",
            "-ffreestanding",
        ],
    );
}

fn compile(folder: &str, flags: &[&str]) {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let sources = Path::new("support").join(folder);
    let mut names: Vec<_> = (fs::read_dir(&sources).into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.ends_with(".c"))
        .collect();
    names.sort();
    let mut unit = String::new();
    for name in names {
        writeln!(unit, "#include \"{name}\"").expect("a string takes any text");
    }
    let unit_path = out.join(format!("{folder}.c"));
    fs::write(&unit_path, unit).expect("OUT_DIR is writable");

    let clang = Toolchain::find().unwrap_or_else(|missing| panic!("{missing}")).program("clang");
    let status = Command::new(&clang)
        .args(["-std=gnu23", "-O2", "-Wall", "-Wextra", "-Werror", "-c", "-emit-llvm"])
        .args(["-I../runtime/include", "-I"])
        .arg(&sources)
        .args(flags)
        .arg(&unit_path)
        .arg("-o")
        .arg(out.join(format!("{folder}.bc")))
        .status()
        .unwrap_or_else(|error| panic!("cannot run {clang:?}: {error}"));
    assert!(status.success(), "Clang could not compile {}", sources.display());
}
