//! Builds the runtime with a nested cargo, always optimised, and reduces it to one object.
//!
//! That object keeps only what the entry points reach and hides all else, so that programs link
//! quickly and the Rust standard library in it cannot clash with that of a user's Rust code.
//! A second object, with CUDA's entry points, becomes the library that stands in for `libcudart`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use warpline_toolchain::Toolchain;

include!("src/cuda_names.rs");

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    if let Err(error) = build() {
        println!("cargo::error=cannot build the runtime: {error}");
    }
}

fn build() -> Result<()> {
    let toolchain = Toolchain::find()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let archive = build_archive(&out)?;
    // A dependency file is `target: first second`, with a backslash before a space in a path.
    let rule = fs::read_to_string(archive.with_extension("d"))?.replace("\\ ", "\0");
    for source in rule.split_whitespace().skip(1) {
        println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
    }
    println!("cargo::rerun-if-changed=../../../Cargo.toml");
    let names = entry_points(&toolchain, &archive)?;
    let archive = with_inert_unwind_tables(&toolchain, &archive, &out)?;
    let is_cudas = |name: &String| ["cu", "__cu", "nccl"].iter().any(|it| name.starts_with(it));
    let (cudas, own): (Vec<_>, Vec<_>) = names.iter().cloned().partition(is_cudas);
    let object = out.join("warpline-runtime.o");
    reduce(&toolchain, &archive, &own, &own, &object)?;
    run(Command::new(toolchain.program("llvm-ar"))
        .arg("rcs")
        .args([&out.join("runtime.a"), &object]))?;
    let object = out.join("warpline-cuda.o");
    reduce(&toolchain, &archive, &names, &cudas, &object)?;
    link_cuda_library(&toolchain, &object, &out)?;
    build_driver_guard(&toolchain, &out)?;
    Ok(fs::remove_file(archive)?)
}

fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed").into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn build_archive(out: &Path) -> Result<PathBuf> {
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. One folder beside PROFILE serves `check`,
    // `clippy`, `build` and `test` alike, and lies outside the outer cargo's lock.
    let folder = out.ancestors().nth(4).ok_or("OUT_DIR is too short")?.join("embedded");
    let profile = if env::var("PROFILE")? == "release" { "runtime-release" } else { "runtime" };
    let target = env::var("TARGET")?;
    run(Command::new(env::var_os("CARGO").ok_or("CARGO is not set")?)
        .args(["rustc", "--package", "warpline-runtime-library", "--lib", "--crate-type=staticlib"])
        .args(["--profile", profile, "--target", &target])
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS"))?;
    Ok(folder.join(target).join(profile).join("libwarpline_runtime_library.a"))
}

/// The symbols that Warpline's crates define without Rust's mangling.
fn entry_points(toolchain: &Toolchain, archive: &Path) -> Result<Vec<String>> {
    let flags = ["--extern-only", "--defined-only", "--no-llvm-bc", "--quiet", "--format=posix"];
    let listing = run(Command::new(toolchain.program("llvm-nm")).args(flags).arg(archive))?;
    let mut is_ours = false;
    let mut names = Vec::new();
    for line in listing.lines() {
        let name = line.split(' ').next().unwrap_or_default();
        let is_rust = ["_ZN", "_R", "rust_", "__rust", "DW.ref.", "anon."];
        if line.ends_with(':') {
            is_ours = line.contains("warpline_");
        } else if is_ours
            && !name.is_empty()
            && !name.contains('.')
            && !is_rust.iter().any(|prefix| name.starts_with(prefix))
        {
            names.push(name.to_owned());
        }
    }
    Ok(names)
}

/// The checker walks the stack through the runtime, so that needs its unwind tables. A partial link would
/// drop them, or keep every function for their sake, unless they look like debug information to it.
fn with_inert_unwind_tables(toolchain: &Toolchain, archive: &Path, out: &Path) -> Result<PathBuf> {
    let copy = out.join("inert.a");
    run(Command::new(toolchain.program("llvm-objcopy"))
        .args(["--strip-debug", "--set-section-flags=.eh_frame=readonly,contents"])
        .args([archive, &copy]))?;
    Ok(copy)
}

/// Keeps what `roots` reach, and leaves only `names` global.
fn reduce(
    toolchain: &Toolchain,
    archive: &Path,
    roots: &[String],
    names: &[String],
    object: &Path,
) -> Result<()> {
    run(Command::new(toolchain.program("ld.lld"))
        .args(["-m", "elf_x86_64", "--relocatable", "--gc-sections", "--strip-debug"])
        .args(["--force-group-allocation", "--undefined=DW.ref.rust_eh_personality", "-o"])
        .args([object, archive])
        .args(roots.iter().map(|name| format!("--undefined={name}"))))?;
    // Weak entry points let several objects that `cc -r` finished meet in one link.
    run(Command::new(toolchain.program("llvm-objcopy"))
        .args(["--strip-debug", "--remove-section=.llvmbc", "--remove-section=.llvmcmd"])
        .arg("--set-section-flags=.eh_frame=alloc,readonly,contents")
        .args(names.iter().map(|name| format!("--keep-global-symbol={name}")))
        .args(names.iter().map(|name| format!("--weaken-symbol={name}")))
        .arg(object))?;
    Ok(())
}

fn build_driver_guard(toolchain: &Toolchain, out: &Path) -> Result<()> {
    const SOURCE: &str = "src/driver_guard.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    let mut command = Command::new(toolchain.program("clang"));
    command.args(["-shared", "-fPIC", "-O2", "-fuse-ld=lld", "-s", SOURCE, "-ldl"]);
    command.arg(format!("-DSTAND_IN=\"{CUDA_LIBRARY_NAME}\"")).arg("-o").arg(out.join("guard.so"));
    run(&mut command).map(drop)
}

fn link_cuda_library(toolchain: &Toolchain, object: &Path, out: &Path) -> Result<()> {
    let (versions, libomp) = (out.join("versions.map"), toolchain.libomp()?);
    fs::write(
        &versions,
        CUDA_ALIASES.iter().map(|name| format!("{name} {{}};\n")).collect::<String>(),
    )?;
    let mut command = Command::new(toolchain.program("clang"));
    command.args([
        "-shared",
        "-fuse-ld=lld",
        "-s",
        "-Wl,-z,nodelete,-z,defs,-Bsymbolic,--as-needed",
    ]);
    command.arg(format!("-Wl,-soname,{CUDA_LIBRARY_NAME}"));
    command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(versions);
    if let Some(folder) = libomp.parent().filter(|folder| !folder.starts_with("/usr/lib")) {
        command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder);
    }
    command
        .args([object, &libomp])
        .args(["-lm", "-ldl", "-lpthread", "-o"])
        .arg(out.join("cuda.so"));
    run(&mut command).map(drop)
}
