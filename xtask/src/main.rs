//! `cargo xtask TASK`: the tasks that need more than cargo.

mod bench;
mod bench_build;
mod bench_host;
mod dist;
mod gpu_kit;
mod process;
mod setup;
mod suite;
mod tools;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};

use crate::process::{cargo, release_folder, repository, run};
use crate::tools::Tools;

const USAGE: &str = "\
Usage: cargo xtask TASK

  demo              Install what is missing, build, and run an example on a GPU or the simulator
  test [ARGS]       Install what the tests need, and run `cargo test --workspace ARGS`
  setup             Only install what the tests need
  exec COMMAND...   Run a command with the test tools on PATH
  suite FOLDER...   Build and run outside programs; `suite --help` says how
  bench [NAME...]   Compare programs with their CUDA twins; `bench --help` says how
  bench-build       Measure builds of many kernels beside nvcc's
  bench-host        Time programs on the CPU beside Clang, GCC and PoCL; `--help` says how
  dist              Build a Debian package in target/dist
  gpu-kit           Pack the device tests and benchmarks for a GPU machine, in target/gpu-kit
";

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let task = arguments.next().unwrap_or_default();
    match run_task(&task.to_string_lossy(), arguments.collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run_task(task: &str, arguments: Vec<OsString>) -> Result<()> {
    match task {
        "demo" => demo(),
        "test" => test(&arguments),
        "setup" => Tools::install().map(drop),
        "exec" => {
            let (program, arguments) = arguments.split_first().context("`exec` needs a command")?;
            run(Tools::install()?.provide(Command::new(program).args(arguments)))
        }
        "suite" => suite::run(arguments),
        "bench" => bench::run(arguments),
        "bench-build" => bench_build::run(arguments),
        "bench-host" => bench_host::run(arguments),
        "dist" => dist::build_package(),
        "gpu-kit" => gpu_kit::build(arguments),
        "" | "help" | "--help" | "-h" => {
            print!("{USAGE}");
            Ok(())
        }
        _ => bail!("unknown task `{task}`\n\n{USAGE}"),
    }
}

fn test(arguments: &[OsString]) -> Result<()> {
    let names_package = |argument: &OsString| argument == "-p" || argument == "--package";
    let scope = (!arguments.iter().any(names_package)).then_some("--workspace");
    let mut command = cargo();
    run(Tools::install()?
        .provide(command.args(["test", "--no-fail-fast"]).args(scope).args(arguments)))
}

fn demo() -> Result<()> {
    setup::install_system_packages(&setup::for_building())?;
    run(cargo().args(["build", "--release", "--package", "warpline"]))?;
    let warpline = || Command::new(release_folder().join("warpline"));
    let has_gpu = warpline().args(["devices", "--require", "cuda"]).output()?.status.success();
    let arguments = ["run", "--device", if has_gpu { "cuda" } else { "sim" }, "examples/heat.c"];
    eprintln!("\n$ target/release/warpline {}", arguments.join(" "));
    run(warpline().args(arguments).current_dir(repository()))
}
