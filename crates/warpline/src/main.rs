//! The `warpline` command.

mod devices;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::{env, io};

use clap_complete::Shell;
use warpline::{COMPILER, command_line, sibling};

fn main() -> ExitCode {
    warpline_crash::install();
    warpline::complete_installation();
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let words: Vec<&str> = arguments.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    #[cfg(feature = "shaders")]
    if let Some(status) = warpline_shader_commands::run_without_llvm(&arguments) {
        return status;
    }
    match words[..] {
        ["help", name @ ("cc" | "c++" | "fc")] => become_compiler(&[name.into(), "--help".into()]),
        [
            "cc" | "c++" | "fc" | "run" | "check" | "profile" | "explain" | "hlsl" | "dispatch",
            ..,
        ] => become_compiler(&arguments),
        _ => own_command(),
    }
}

fn become_compiler(arguments: &[OsString]) -> ExitCode {
    let path = sibling(COMPILER);
    let error = Command::new(&path).arg0("warpline").args(arguments).exec();
    eprintln!(
        "warpline: error: cannot run {}, which belongs beside `warpline`: {error}",
        path.display()
    );
    ExitCode::FAILURE
}

fn own_command() -> ExitCode {
    let matches = command_line::command().get_matches();
    let (text, succeeded) = match matches.subcommand() {
        Some(("completions", options)) => {
            let shell = *options.get_one::<Shell>("SHELL").expect("the shell is required");
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command_line::command(), "warpline", &mut script);
            (script, true)
        }
        Some(("devices", options)) => {
            let is_met = !options.contains_id("require") || warpline_runtime::probe_cuda().is_ok();
            (devices::report().into_bytes(), is_met)
        }
        _ => (command_line::command().render_help().to_string().into_bytes(), false),
    };
    ExitCode::from(u8::from(io::stdout().write_all(&text).is_err() || !succeeded))
}
