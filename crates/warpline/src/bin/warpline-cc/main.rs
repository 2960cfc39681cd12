//! The executable that links LLVM. Its name decides what it is: `warpline-cc`, `warpline-c++`, or
//! `warpline` for the commands that `warpline` hands over.

use std::process::ExitCode;

fn main() -> ExitCode {
    warpline::complete_installation();
    let command = std::env::args_os().nth(1).unwrap_or_default();
    eprintln!("warpline: error: this build has no `{}` command", command.display());
    ExitCode::FAILURE
}
