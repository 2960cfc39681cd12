//! `warpline profile`: runs a program with the runtime's profiler on.

use std::convert::Infallible;
use std::ffi::OsString;

use anyhow::{Result, ensure};
use warpline_runtime::ESTIMATED_MULTIPROCESSORS;

use crate::program::{Program, take_option};

const MULTIPROCESSORS: &str = "WARPLINE_SIM_MULTIPROCESSORS";

pub fn profile(mut arguments: Vec<OsString>) -> Result<Infallible> {
    let mut variables = vec![("WARPLINE_PROFILE", "on".into())];
    let files = [("--json", "WARPLINE_PROFILE_JSON"), ("--timeline", "WARPLINE_PROFILE_TIMELINE")];
    for (option, variable) in files {
        if let Some(path) = take_option(&mut arguments, option)? {
            variables.push((variable, std::path::absolute(path)?.into()));
        }
    }
    if let Some(rows) = take_option(&mut arguments, "--top")? {
        let is_valid =
            rows.to_str().and_then(|it| it.parse::<usize>().ok()).is_some_and(|it| it > 0);
        ensure!(is_valid, "`--top` needs a positive number, not `{}`", rows.display());
        variables.push(("WARPLINE_PROFILE_TOP", rows));
    }
    // Launch shapes must be those of the GPU that the estimate is for.
    if std::env::var_os(MULTIPROCESSORS).is_none() {
        variables.push((MULTIPROCESSORS, ESTIMATED_MULTIPROCESSORS.to_string().into()));
    }
    let mut program = Program { variables, ..Program::parse(arguments)? };
    ensure!(program.device != "host", "the profile is of a device: use `cuda` or `sim`");
    if program.device == "auto" {
        program.device = if warpline_runtime::probe_cuda().is_ok() { "cuda" } else { "sim" }.into();
    }
    program.run()
}
