//! The commands on shaders that need the PTX back end.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use warpline_shader_commands::dispatch::{self, Kernel, PtxCompiler};
use warpline_shader_ptx::{Options, compile};

use crate::check;

const PTX: PtxCompiler = |module, sources, checked| {
    let compiled = compile(module, sources, &Options { checked })?;
    Ok((Kernel { ptx: compiled.ptx, name: compiled.kernel }, compiled.reflection))
};

pub fn is_for_shader(command: &str, arguments: &[OsString]) -> bool {
    command == "dispatch"
        || matches!(command, "check" | "profile") && dispatch::names_shader(arguments)
}

pub fn run(command: &str, mut arguments: Vec<OsString>) -> Result<ExitCode> {
    match command {
        "check" => {
            let options = check::Options::take(&mut arguments)?;
            let (status, findings) = dispatch::check(&arguments, PTX);
            if findings.is_empty() && status == dispatch::ERROR {
                return Ok(status.into());
            }
            Ok(options.report(&findings)?.unwrap_or(status.into()))
        }
        "profile" => Ok(dispatch::profile(&arguments, Some(PTX))),
        _ => Ok(dispatch::command(&arguments, Some(PTX))),
    }
}
