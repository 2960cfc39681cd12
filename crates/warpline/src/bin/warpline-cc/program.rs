//! The commands that compile a program and then become it.

use std::convert::Infallible;
use std::env;
use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use warpline::command_line::DEVICES;

const DEVICE_VARIABLE: &str = "WARPLINE_DEVICE";

/// `[--device D] FILE... [FLAGS] [-- ARGS]`
pub struct Program {
    /// From `--device`, or else from the environment.
    pub device: String,
    pub compiler_arguments: Vec<OsString>,
    pub program_arguments: Vec<OsString>,
    /// What to add to the program's environment.
    pub variables: Vec<(&'static str, OsString)>,
}

impl Program {
    pub fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let mut device = env::var(DEVICE_VARIABLE).ok().filter(|name| !name.trim().is_empty());
        let mut compiler_arguments = Vec::new();
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            match argument.to_str().unwrap_or_default() {
                "--" => break,
                "--device" => {
                    let name = arguments.next().context("`--device` needs a value after it")?;
                    device = Some(name.to_string_lossy().into_owned());
                }
                flag if let Some(name) = flag.strip_prefix("--device=") => {
                    device = Some(name.into())
                }
                _ => compiler_arguments.push(argument),
            }
        }
        let device = device.map_or("auto".into(), |name| name.trim().to_lowercase());
        ensure!(
            DEVICES.contains(&&*device),
            "the device must be one of {}, not `{device}`",
            DEVICES.join(", ")
        );
        Ok(Program {
            device,
            compiler_arguments,
            program_arguments: arguments.collect(),
            variables: Vec::new(),
        })
    }

    /// Replaces this process by the program, so that its status and signals are the user's own.
    pub fn run(self) -> Result<Infallible> {
        let name = self.name();
        let executable = warpline_driver::build_program(self.compiler_arguments)?;
        if self.device == "auto" {
            announce_device();
        }
        let error = Command::new(format!("/proc/self/fd/{}", executable.as_raw_fd()))
            .arg0(name)
            .args(self.program_arguments)
            .env(DEVICE_VARIABLE, self.device)
            .envs(self.variables)
            .exec();
        Err(error)
            .context("cannot start the program; TMPDIR must name a folder that allows programs")
    }

    /// The program's `argv[0]`: its first file, without the extension.
    fn name(&self) -> OsString {
        let first_file = self.compiler_arguments.iter().map(Path::new).find(|path| path.is_file());
        first_file.and_then(Path::file_stem).map_or("a.out".into(), Into::into)
    }
}

fn announce_device() {
    let is_disabled = env::var("OMP_TARGET_OFFLOAD")
        .is_ok_and(|value| value.trim().eq_ignore_ascii_case("disabled"));
    match warpline_runtime::probe_cuda() {
        _ if is_disabled => eprintln!("warpline: running on the host, as OMP_TARGET_OFFLOAD asks"),
        Ok(name) => eprintln!("warpline: running on {name}"),
        Err(_) => eprintln!(
            "warpline: no GPU found, so running on the host; `--device sim` simulates one"
        ),
    }
}
