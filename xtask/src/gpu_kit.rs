//! Packs the device tests and the benchmarks, prebuilt, for a GPU machine that has no tools.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use warpline_test_programs::{Program, compiler_for, entries, folder};
use warpline_toolchain::find_on_path;

use crate::process::{cargo, release_folder, run, target_folder};
use crate::setup::{self, Package};

const USAGE: &str = "\
Usage: cargo xtask gpu-kit [--bin FOLDER] [--only TEXT]

  --bin FOLDER   Use the warpline in this folder, instead of building a release one
  --only TEXT    Pack only the tests whose names hold this text, and no benchmarks
";

const SCRIPT: &str = include_str!("gpu_kit.sh");
const SIZE_LIMIT: u64 = 50 << 20;

/// A machine's C library belongs with its loader, so the kit brings neither.
const SYSTEM_LIBRARIES: [&str; 6] =
    ["libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so", "ld-linux"];

pub fn build(arguments: Vec<OsString>) -> Result<()> {
    let (mut bin, mut only) = (None, None);
    for pair in arguments.chunks(2) {
        match pair {
            [option, value] if option == "--bin" => bin = Some(std::path::absolute(value)?),
            [option, value] if option == "--only" => only = Some(value.to_string_lossy()),
            _ => bail!("{USAGE}"),
        }
    }
    let mut packages = setup::for_building();
    packages.push(Package::with_program("xz-utils", "xz"));
    setup::install_system_packages(&packages)?;
    if bin.is_none() {
        run(cargo().args(["build", "--release", "--package", "warpline"]))?;
    }
    let is_release = bin.is_none();
    let warpline = bin.unwrap_or_else(release_folder).join("warpline");

    let (kit, contents) = (target_folder().join("gpu-kit"), target_folder().join("gpu-kit-parts"));
    for stale in [&kit, &contents] {
        if stale.exists() {
            fs::remove_dir_all(stale)?;
        }
        fs::create_dir_all(stale)?;
    }
    let mut programs = Program::all()?;
    programs.retain(|program| {
        program.errors.is_empty()
            && !program.needs_simulator
            && program.devices.iter().any(|device| device == "sim")
            && only.as_ref().is_none_or(|text| program.name.contains(&**text))
    });
    let has_shaders = only.as_ref().is_none_or(|text| text.starts_with("shader"));
    ensure!(has_shaders || !programs.is_empty(), "no test is selected");
    if has_shaders {
        pack_shader_tests(&contents.join("tests"), only.as_deref(), is_release)?;
    }
    build_tests(&warpline, &programs, &contents.join("tests"))?;

    if only.is_none() {
        crate::bench::pack(&warpline, &contents.join("benchmarks"))?;
    }
    assemble(&kit, &contents)?;
    fs::remove_dir_all(contents)?;
    let sizes = files_in(&kit)?.into_iter().map(|path| Ok(path.metadata()?.len()));
    let size = sizes.sum::<Result<u64>>()?;
    let mebibytes = size as f64 / f64::from(1 << 20);
    ensure!(size < SIZE_LIMIT, "the kit takes {mebibytes:.1} MiB, which is over its limit of 50");
    println!("{}: {} test programs, {mebibytes:.1} MiB", kit.display(), programs.len());
    println!("Copy the folder to a GPU machine, and start its `run` there.");
    Ok(())
}

/// The compute shaders' tests, as the topics `shader-*`: their PTX, and a runner with no LLVM in it.
fn pack_shader_tests(tests: &Path, only: Option<&str>, is_release: bool) -> Result<()> {
    let (profile, folder) = if is_release { ("release", "release") } else { ("dev", "debug") };
    run(cargo()
        .args(["build", "--profile", profile, "--example", "prebuilt", "--example", "pack_kit"])
        .args(["--package", "warpline-shader-commands", "--package", "warpline-shader-tests"]))?;
    let examples = target_folder().join(folder).join("examples");
    run(Command::new(examples.join("pack_kit"))
        .arg(tests)
        .arg(examples.join("prebuilt"))
        .args(only))
}

fn build_tests(warpline: &Path, programs: &[Program], tests: &Path) -> Result<()> {
    let queue = Mutex::new(programs.iter());
    let work = || -> Result<()> {
        loop {
            let Some(program) = queue.lock().expect("no worker panics").next() else {
                return Ok(());
            };
            build_test(warpline, program, &tests.join(&program.name))
                .with_context(|| format!("cannot build {}", program.name))?;
        }
    };
    thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
    })
}

/// Leaves the executables in `case`, with what the script must know in files of one value a line.
fn build_test(warpline: &Path, program: &Program, case: &Path) -> Result<()> {
    fs::create_dir_all(case)?;
    let level = program.levels.last().context("it has no level of optimisation")?;
    let command = |compiler: &str| {
        let mut command = Command::new(warpline);
        command.args([compiler, level, "-w", "-I"]).arg(folder());
        command.current_dir(program.path.with_file_name(""));
        command
    };
    let mut objects = Vec::new();
    for source in program.sources() {
        let object = case.join(format!("{}.o", objects.len()));
        let mut compile = command(compiler_for(source));
        run(compile.args(&program.flags).arg("-c").arg(source).arg("-o").arg(&object))?;
        objects.push(object);
    }
    let modes = [("default", None), ("generic", Some("-fopenmp-force-generic"))];
    for (mode, flag) in modes.into_iter().filter(|(_, flag)| flag.is_none() || program.generic) {
        let mut link = command(program.linker());
        link.args(&objects).args(&program.flags).args(flag).args(["-lm", "-s", "-o"]);
        run(link.arg(case.join(mode)))?;
    }
    objects.iter().try_for_each(fs::remove_file)?;

    let environment = program.environment.iter().map(|(name, value)| format!("{name}={value}"));
    let lists = [
        ("status", vec![program.status.to_string()]),
        ("environment", environment.collect()),
        ("arguments", program.arguments.clone()),
        ("output", program.output.clone()),
        ("stderr", program.stderr.iter().map(|message| message.text.clone()).collect()),
    ];
    for (name, lines) in lists {
        fs::write(case.join(name), lines.into_iter().map(|line| line + "\n").collect::<String>())?;
    }
    Ok(())
}

/// Compresses the contents, and adds the script with the libraries and the tool that it needs.
fn assemble(kit: &Path, contents: &Path) -> Result<()> {
    let xz = find_on_path("xz").context("xz is not on PATH")?;
    let mut executables = files_in(contents)?;
    executables.retain(|path| path.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0));
    executables.push(xz.clone());
    fs::create_dir(kit.join("lib"))?;
    for library in libraries_of(&executables)? {
        fs::copy(&library, kit.join("lib").join(library.file_name().unwrap_or_default()))?;
    }
    fs::copy(xz, kit.join("lib/xz"))?;
    // Each program holds the same runtime, which a dictionary of this size stores about once.
    run(Command::new("tar")
        .env("XZ_OPT", "--threads=1 --lzma2=preset=2,dict=16MiB")
        .args(["--create", "--xz", "--sort=name", "--owner=0", "--group=0", "--file"])
        .arg(kit.join("programs.tar.xz"))
        .arg("--directory")
        .args([contents, Path::new(".")]))?;
    fs::write(kit.join("run"), SCRIPT)?;
    Ok(fs::set_permissions(kit.join("run"), fs::Permissions::from_mode(0o755))?)
}

/// The shared libraries that the executables load at their start, except the C library's own.
fn libraries_of(executables: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
    // `ldd` fails on a script, and lists the libraries of the others all the same.
    let listing = Command::new("ldd").args(executables).output().context("cannot run ldd")?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    let found = listing.lines().filter_map(|line| {
        let (name, rest) = line.trim().split_once(" => ")?;
        let (path, _address) = rest.rsplit_once(" (")?;
        (!SYSTEM_LIBRARIES.iter().any(|system| name.starts_with(system))).then(|| path.into())
    });
    Ok(found.collect())
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in entries(folder)? {
        if path.is_dir() {
            files.extend(files_in(&path)?);
        } else {
            files.push(path);
        }
    }
    Ok(files)
}
