//! The commands that compile a program and then run it.

use std::convert::Infallible;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use warpline::command_line::DEVICES;

use crate::cuda;

const DEVICE_VARIABLE: &str = "WARPLINE_DEVICE";

/// `[--device D] FILE... [FLAGS] [-- ARGS]`, or `[--device D] -- PROGRAM [ARGS]`
pub struct Program {
    /// From `--device`, or else from the environment.
    pub device: String,
    pub compiler_arguments: Vec<OsString>,
    pub program_arguments: Vec<OsString>,
    /// What to add to the program's environment.
    pub variables: Vec<(&'static str, OsString)>,
}

/// Takes `NAME VALUE` or `NAME=VALUE` out of the arguments before `--`. The last one counts.
pub fn take_option(arguments: &mut Vec<OsString>, name: &str) -> Result<Option<OsString>> {
    let (mut value, mut index) = (None, 0);
    while let Some(argument) = arguments.get(index).filter(|argument| *argument != "--") {
        match argument.as_bytes().strip_prefix(name.as_bytes()) {
            Some([]) => {
                ensure!(index + 1 < arguments.len(), "`{name}` needs a value after it");
                value = Some(arguments.remove(index + 1));
            }
            Some([b'=', rest @ ..]) => value = Some(OsStr::from_bytes(rest).to_owned()),
            _ => {
                index += 1;
                continue;
            }
        }
        arguments.remove(index);
    }
    Ok(value)
}

impl Program {
    pub fn parse(mut arguments: Vec<OsString>) -> Result<Self> {
        let given = take_option(&mut arguments, "--device")?;
        let device = given
            .map(|name| name.to_string_lossy().into_owned())
            .or_else(|| env::var(DEVICE_VARIABLE).ok().filter(|name| !name.trim().is_empty()));
        let mut arguments = arguments.into_iter();
        let compiler_arguments =
            arguments.by_ref().take_while(|argument| argument != "--").collect();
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

    /// Whether there is nothing to compile, and the words after `--` are the whole command.
    pub fn is_prebuilt(&self) -> bool {
        self.compiler_arguments.is_empty() && !self.program_arguments.is_empty()
    }

    /// Compiles the program. The command that runs it works while the file is open.
    pub fn command(mut self) -> Result<(Command, Option<File>)> {
        let (mut command, executable) = if self.is_prebuilt() {
            (Command::new(self.program_arguments.remove(0)), None)
        } else {
            let name = self.name();
            let is_simulated = self.device == "sim";
            let _objects =
                is_simulated.then(|| cuda::compile(&mut self.compiler_arguments)).transpose()?;
            let executable = warpline_driver::build_program(self.compiler_arguments)?;
            let mut command = Command::new(format!("/proc/self/fd/{}", executable.as_raw_fd()));
            command.arg0(name);
            (command, Some(executable))
        };
        if self.device == "auto" {
            announce_device();
        }
        command
            .args(self.program_arguments)
            .env(DEVICE_VARIABLE, &self.device)
            .envs(self.variables);
        if self.device == "sim" {
            cuda::simulate(&mut command, executable.is_none())?;
        }
        Ok((command, executable))
    }

    /// Replaces this process by the program, so that its status and signals are the user's own.
    pub fn run(self) -> Result<Infallible> {
        let (mut command, _executable) = self.command()?;
        Err(command.exec()).with_context(|| cannot_start(&command))
    }

    /// The first source, or the built program, for a report that must name some file.
    pub fn first_file(&self) -> Option<String> {
        let mut words = self.compiler_arguments.iter().chain(&self.program_arguments);
        let file =
            words.find(|word| Path::new(word).is_file()).or(self.program_arguments.first())?;
        Some(file.to_string_lossy().trim_start_matches("./").to_owned())
    }

    /// The program's `argv[0]`: its first file, without the extension.
    fn name(&self) -> OsString {
        let first_file = self.compiler_arguments.iter().map(Path::new).find(|path| path.is_file());
        first_file.and_then(Path::file_stem).map_or("a.out".into(), Into::into)
    }
}

pub fn cannot_start(command: &Command) -> String {
    match Path::new(command.get_program()) {
        compiled if compiled.starts_with("/proc/self") => {
            "cannot start the program; TMPDIR must name a folder that allows programs".into()
        }
        built => format!("cannot run {}", built.display()),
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
