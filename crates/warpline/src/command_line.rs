//! The commands, for `--help` and the shells' completions. Those that take gcc's or DXC's flags
//! read their arguments themselves.

use clap::{Arg, Command, ValueHint, value_parser};
use clap_complete::Shell;

/// The values of `--device` and `WARPLINE_DEVICE`.
pub const DEVICES: [&str; 5] = ["auto", "cuda", "sim", "cpu", "host"];

const EXAMPLES: &str = "\
Examples:
  warpline run saxpy.c                  Compile and run, on a GPU if there is one
  warpline check solver.cpp -- 1000     Find mapping mistakes and races on the simulated GPU
  make CC=warpline-cc CXX=warpline-c++  Build an existing project
  warpline hlsl -T cs_6_6 -E main -spirv blur.hlsl -Fo blur.spv";

fn with_files(name: &'static str, about: &'static str) -> Command {
    let files =
        Arg::new("FILE").num_args(1..).allow_hyphen_values(true).value_hint(ValueHint::FilePath);
    Command::new(name).about(about).arg(files.help("Sources, objects and the compiler's flags"))
}

fn program_command(
    name: &'static str,
    about: &'static str,
    device: &str,
    example: &str,
) -> Command {
    with_files(name, about)
        .override_usage(format!("warpline {name} {device}FILE... [FLAGS] [-- ARGS]"))
        .after_help(format!(
            "The flags are those of `warpline cc` or `fc`, with -O2 and libm by default. ARGS go to the \
             program. With no FILE, they name a program that is already built.\n\nExample:\n  warpline {name} {example}"
        ))
}

fn device_option() -> Arg {
    let option = Arg::new("device").long("device").value_name("D").value_parser(DEVICES);
    option.help("Where target regions run; `auto` is a GPU if there is one, and else the host")
}

fn file_option(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name("FILE").value_hint(ValueHint::FilePath).help(help)
}

pub fn command() -> Command {
    let run = "Compile and run a program, and exit with its status";
    let check = "Run on the simulated GPU with every check on; findings give status 3";
    let profile = "Run a program, and show where its time and bytes went";
    let explain = "Show what the compiler decides for each target region, and why";
    let require = Arg::new("require").long("require").value_name("KIND").value_parser(["cuda"]);
    let format = Arg::new("format").long("format").value_parser(warpline_report::Format::NAMES);
    let shell = Arg::new("SHELL").required(true).value_parser(value_parser!(Shell));
    Command::new("warpline")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help(EXAMPLES)
        .arg_required_else_help(true)
        .subcommands([
            with_files("cc", "Compile and link C with gcc's flags"),
            with_files("c++", "Compile and link C++ with gcc's flags"),
            with_files("fc", "Compile and link Fortran with gfortran's or Flang's flags"),
            program_command("run", run, "[--device D] ", "--device sim heat.c -DN=64 -- 100")
                .arg(device_option()),
            program_command("check", check, "[OPTIONS] ", "solver.cpp -Iinclude -- small.txt")
                .arg(format.help("The form of the report; `text` by default"))
                .arg(file_option("output", "Write the report here, not to standard error"))
                .arg(file_option("baseline", "Report only the findings that this file lacks"))
                .arg(file_option("write-baseline", "Record today's findings as accepted")),
            program_command("profile", profile, "[OPTIONS] ", "--timeline heat.json heat.c")
                .arg(
                    device_option().help("`auto` is a GPU if there is one, and else the simulator"),
                )
                .arg(
                    Arg::new("top")
                        .long("top")
                        .value_name("N")
                        .help("The rows of each table; 10 by default"),
                )
                .arg(file_option("json", "Also write the figures as JSON"))
                .arg(file_option("timeline", "Also write a timeline that Perfetto opens")),
            with_files("explain", explain).after_help("Example:\n  warpline explain heat.c -O3"),
            Command::new("devices")
                .about(
                    "List the devices and the compiler's parts, and say how to get what is missing",
                )
                .arg(require.help("Exit with status 1 unless there is a device of this kind")),
            with_files("hlsl", "Compile a shader to DXIL or SPIR-V with DXC's flags"),
            with_files("dispatch", "Run a shader on Vulkan, a CUDA device or the simulated GPU"),
            Command::new("completions")
                .about("Write the completion script for a shell")
                .after_help("Example:\n  source <(warpline completions bash)")
                .arg(shell),
        ])
}

/// Prints the help of a command that reads its own arguments.
pub fn print_help(name: &str) -> ! {
    let outcome = command().try_get_matches_from(["warpline", "help", name]);
    outcome.expect_err("clap gives help as an error").exit()
}
