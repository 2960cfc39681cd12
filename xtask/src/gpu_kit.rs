//! Packs the device tests and the benchmarks, prebuilt, for a GPU machine that has no tools.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::Args;
use warpline_kit::{ARCHIVE, Entry, SHADER_RUNNER, Test, is_selected};
use warpline_test_programs::{Program, compiler_for, entries, folder, module_flags};
use warpline_toolchain::{Toolchain, find_on_path};

use crate::options::Warpline;
use crate::process::{Profile, cargo, run, target_folder};
use crate::setup::{self, Package};

/// Pack the device tests and benchmarks for a GPU machine, in target/gpu-kit
#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    warpline: Warpline,
    /// Pack only what has this text in its name. Give it again for more
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Give the benchmarks the sizes of tests, so that the simulator can run them
    #[arg(long)]
    small: bool,
}

/// It leaves room for the repository where 64 MiB may travel in all.
const SIZE_LIMIT: u64 = 54 << 20;
/// Each executable adds about 90 KiB, so only these are also packed in generic mode.
const GENERIC_TOPICS: [&str; 5] = ["modes", "reductions", "sharing", "stacks", "synchronisation"];
/// Programs open it themselves, and a machine with only NVIDIA's driver lacks it.
const VULKAN_LOADER: &str = "/usr/lib/x86_64-linux-gnu/libvulkan.so.1";

/// A machine's C library belongs with its loader, so the kit brings neither.
const SYSTEM_LIBRARIES: [&str; 6] =
    ["libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so", "ld-linux"];

pub fn build(options: &Options) -> Result<()> {
    let filters = &options.only;
    let mut packages = setup::for_building();
    packages.push(Package::with_program("xz-utils", "xz"));
    setup::install_system_packages(&packages)?;
    let warpline = options.warpline.folder(Profile::Release)?.join("warpline");
    let profile = if options.warpline.is_given() { Profile::Development } else { Profile::Release };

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
            && is_selected(&program.name, filters)
    });
    if filters.is_empty()
        || filters.iter().any(|it| it.starts_with("shader") || it.starts_with("vulkan"))
    {
        pack_shader_tests(&contents, filters, profile)?;
    }
    let mut failures = build_tests(&warpline, &programs, &contents);
    failures.extend(crate::bench::pack(&warpline, &contents, filters, options.small)?);
    let count = Entry::all(&contents)?.len();

    assemble(&kit, &contents)?;
    fs::remove_dir_all(contents)?;
    let sizes = files_in(&kit)?.into_iter().map(|path| Ok(path.metadata()?.len()));
    let size = sizes.sum::<Result<u64>>()?;
    let mebibytes = size as f64 / f64::from(1 << 20);
    ensure!(size < SIZE_LIMIT, "the kit takes {mebibytes:.1} MiB, which is over its limit of 54");
    println!("{}: {count} tests and benchmarks, {mebibytes:.1} MiB", kit.display());
    println!("Copy the folder to a GPU machine, and start its `run` there.");
    ensure!(failures.is_empty(), "the kit lacks what could not be built: {}", failures.join(", "));
    Ok(())
}

pub fn build_runner() -> Result<PathBuf> {
    run(cargo().args(["build", "--quiet", "--package", "warpline-kit"]))?;
    Ok(Profile::Development.folder().join("warpline-kit"))
}

pub fn copy_stripped(program: &Path, copy: &Path) -> Result<()> {
    run(Command::new(Toolchain::find()?.program("llvm-strip")).arg(program).arg("-o").arg(copy))
}

/// The shaders' tests, as the topics `shader-*` and `vulkan-*`, and a runner with no LLVM in it.
fn pack_shader_tests(contents: &Path, filters: &[String], profile: Profile) -> Result<()> {
    // With the whole workspace's features, these are the examples that its tests have built.
    run(cargo().args(["build", "--workspace", "--profile", profile.name()]).args([
        "--example",
        "prebuilt",
        "--example",
        "pack_kit",
    ]))?;
    let examples = profile.folder().join("examples");
    copy_stripped(&examples.join("prebuilt"), &contents.join(SHADER_RUNNER))?;
    run(Command::new(examples.join("pack_kit")).arg(contents).args(filters))
}

/// Returns the names of those that could not be built.
fn build_tests(warpline: &Path, programs: &[Program], contents: &Path) -> Vec<String> {
    let queue = Mutex::new(programs.iter());
    let next = || queue.lock().expect("no worker panics").next();
    let failure = |program: &Program| {
        let error = build_test(warpline, program, contents).err()?;
        eprintln!("cannot build {}: {error:#}", program.name);
        Some(program.name.clone())
    };
    let work = || std::iter::from_fn(next).filter_map(failure).collect::<Vec<_>>();
    thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("no worker panics")).collect()
    })
}

fn build_test(warpline: &Path, program: &Program, contents: &Path) -> Result<()> {
    let own_folder = Path::new("tests").join(&program.name);
    let case = contents.join(&own_folder);
    fs::create_dir_all(&case)?;
    let level = program.levels.last().context("it has no level of optimisation")?;
    let command = |compiler: &str| {
        let mut command = Command::new(warpline);
        command.args([compiler, level, "-w", "-I"]).arg(folder());
        command.current_dir(program.path.with_file_name(""));
        command
    };
    let (mut objects, modules) = (Vec::new(), case.join("modules"));
    fs::create_dir_all(&modules)?;
    for source in program.sources() {
        let object = case.join(format!("{}.o", objects.len()));
        let mut compile = command(compiler_for(source));
        compile.args(module_flags(source, &modules));
        run(compile.args(&program.flags).arg("-c").arg(source).arg("-o").arg(&object))?;
        objects.push(object);
    }
    fs::remove_dir_all(modules)?;
    let modes = [("default", "", None), ("generic", "::generic", Some("-fopenmp-force-generic"))];
    let topic = program.name.split('/').next().unwrap_or_default();
    let wants_generic = program.generic && GENERIC_TOPICS.contains(&topic);
    for (mode, way, flag) in modes.into_iter().filter(|it| it.2.is_none() || wants_generic) {
        let mut link = command(program.linker());
        link.args(&objects).args(&program.flags).args(flag).args(["-lm", "-s", "-o"]);
        run(link.arg(case.join(mode)))?;
        let test = Test {
            name: format!("{}{way}", program.name),
            program: own_folder.join(mode),
            folder: own_folder.clone(),
            arguments: program.arguments.clone(),
            environment: program.environment.clone(),
            wave_widths: Vec::new(),
            status: program.status,
            output: program.output.clone(),
            messages: program.stderr.iter().map(|it| (it.text.clone(), it.place.clone())).collect(),
        };
        Entry::Test(test).add_to(contents)?;
    }
    Ok(objects.iter().try_for_each(fs::remove_file)?)
}

/// Compresses the contents, and adds the runner with the libraries and the tool that it needs.
fn assemble(kit: &Path, contents: &Path) -> Result<()> {
    let xz = find_on_path("xz").context("xz is not on PATH")?;
    let mut executables = files_in(contents)?;
    executables.retain(|path| path.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0));
    executables.push(xz.clone());
    fs::create_dir(kit.join("lib"))?;
    let loader = contents.join(SHADER_RUNNER).exists().then(|| PathBuf::from(VULKAN_LOADER));
    // The twins' CUDA runtime is the simulator's, or else part of them.
    let mut libraries = libraries_of(&executables)?;
    libraries.retain(|library| !library.to_string_lossy().contains("libcudart"));
    for library in libraries.into_iter().chain(loader.filter(|it| it.exists())) {
        fs::copy(&library, kit.join("lib").join(library.file_name().unwrap_or_default()))?;
    }
    fs::copy(xz, kit.join("lib/xz"))?;
    // Each program holds the same runtime, which a dictionary of this size stores about once.
    run(Command::new("tar")
        .env("XZ_OPT", "--threads=1 --lzma2=preset=2,dict=64MiB,mode=normal,nice=32")
        .args(["--create", "--xz", "--sort=name", "--owner=0", "--group=0", "--file"])
        .arg(kit.join(ARCHIVE))
        .arg("--directory")
        .args([contents, Path::new(".")]))?;
    copy_stripped(&build_runner()?, &kit.join("run"))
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
