//! `cargo xtask TASK`: the tasks that need more than cargo.

mod bench;
mod bench_build;
mod bench_host;
mod dist;
mod gpu_kit;
mod options;
mod process;
mod setup;
mod suite;
mod tools;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;

use crate::process::{Profile, build_warpline, cargo, repository, run};
use crate::tools::Tools;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what is missing, build, and run an example on a GPU or the simulator
    Demo,
    /// Install what the tests need, and run `cargo test --workspace ARGUMENTS`
    #[command(disable_help_flag = true)]
    Test,
    /// Only install what the tests need
    Setup,
    /// Run a command with the test tools on PATH
    Exec {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    Suite(suite::Suite),
    Bench(bench::Options),
    BenchBuild(bench_build::Options),
    BenchHost(bench_host::Options),
    /// Build a Debian package in target/dist
    Dist,
    GpuKit(gpu_kit::Options),
}

fn main() -> ExitCode {
    // Cargo's arguments pass as they are, a first `--` included.
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let is_test = arguments.get(1).is_some_and(|task| task == "test");
    let for_cargo = if is_test { arguments.split_off(2) } else { Vec::new() };
    let result = match Task::parse_from(arguments) {
        Task::Demo => demo(),
        Task::Test => test(&for_cargo),
        Task::Setup => Tools::install().map(drop),
        Task::Exec { command } => Tools::install()
            .and_then(|tools| run(tools.provide(Command::new(&command[0]).args(&command[1..])))),
        Task::Suite(suite) => suite::run(&suite),
        Task::Bench(options) => bench::run(&options),
        Task::BenchBuild(options) => bench_build::run(&options),
        Task::BenchHost(options) => bench_host::run(options),
        Task::Dist => dist::build_package(),
        Task::GpuKit(options) => gpu_kit::build(&options),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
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
    let bin = build_warpline(Profile::Release)?;
    let warpline = || Command::new(bin.join("warpline"));
    let has_gpu = warpline().args(["devices", "--require", "cuda"]).output()?.status.success();
    let arguments = ["run", "--device", if has_gpu { "cuda" } else { "sim" }, "examples/heat.c"];
    eprintln!("\n$ target/release/warpline {}", arguments.join(" "));
    run(warpline().args(arguments).current_dir(repository()))
}
