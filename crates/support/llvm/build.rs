//! Compiles the C++ files of `src` against LLVM's own headers.

use warpline_toolchain::{LLVM_VARIABLE, Toolchain};

const SOURCES: [&str; 2] = ["src/handle.cpp", "src/inlining.cpp"];

fn main() {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    println!("cargo::rerun-if-env-changed={LLVM_VARIABLE}");
    let toolchain = match Toolchain::find() {
        Ok(toolchain) => toolchain,
        Err(missing) => return println!("cargo::error={missing}"),
    };
    cc::Build::new()
        .cpp(true)
        .compiler(toolchain.program("clang++"))
        .std("c++17")
        .opt_level(2)
        .flag("-fno-rtti")
        .flag("-isystem")
        .flag(toolchain.root().join("include"))
        .files(SOURCES)
        .compile("warpline-llvm-handle");
}
