//! The executable that links LLVM. Its name decides what it is: `warpline-cc`, `warpline-c++`,
//! `warpline-fc`, or `warpline` for the commands that `warpline` hands over.

mod check;
mod cuda;
mod job;
mod profile;
mod program;
#[cfg(feature = "shaders")]
mod shaders;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use warpline::command_line::print_help;
use warpline_driver::Language;

use crate::program::Program;

fn main() -> ExitCode {
    warpline_crash::install();
    warpline::complete_installation();
    let mut arguments = std::env::args_os();
    let own_path = arguments.next().unwrap_or_default();
    let command = match Path::new(&own_path).file_name().unwrap_or_default().to_string_lossy() {
        name if name == "warpline" => arguments.next().unwrap_or_default(),
        name if name.contains("++") || name.ends_with("cxx") => "c++".into(),
        name if name.ends_with("-fc") || name.contains("fort") => "fc".into(),
        _ => "cc".into(),
    };
    run(&command.to_string_lossy(), arguments.collect())
        .unwrap_or_else(|error| warpline_driver::report(&error))
}

fn run(command: &str, arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut before_program = arguments.iter().take_while(|argument| *argument != "--");
    let wants_help = before_program.any(|argument| argument == "--help" || argument == "-h");
    match command {
        "cc" => warpline_driver::compiler(Language::C, arguments)?,
        "c++" => warpline_driver::compiler(Language::Cxx, arguments)?,
        "fc" => warpline_driver::fortran_compiler(arguments)?,
        #[cfg(feature = "shaders")]
        _ if shaders::is_for_shader(command, &arguments) => {
            return shaders::run(command, arguments);
        }
        "run" | "check" | "profile" | "explain" if wants_help => print_help(command),
        "run" => match Program::parse(arguments)?.run()? {},
        "check" => return check::check(arguments),
        "profile" => match profile::profile(arguments)? {},
        "explain" => warpline_driver::explain(arguments)?,
        _ => bail!("this build has no `{command}` command"),
    }
    Ok(ExitCode::SUCCESS)
}
