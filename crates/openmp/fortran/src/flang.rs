//! Runs Flang's front end on each side of the translation.
//!
//! Flang has no option that stops it at the `llvm` dialect, but `-save-temps` has it write that to a
//! file. The file is a named pipe here, and Flang is ended once it has filled it, so its own
//! translation of OpenMP neither takes time nor gets to refuse anything.

use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use crate::Job;

const USUAL_VERSION: &str = "52";
/// Flang refuses what 5.2 deprecates.
const OLDER_VERSION: &str = "51";
const VERSION_FLAG: &str = "-fopenmp-version=";

/// Spares a crash the seconds that naming its frames takes.
const NO_SYMBOLS: &str = "LLVM_DISABLE_SYMBOLIZATION";

const READING_FLAGS: &[&str] = &[
    "-emit-llvm-bc",
    "-save-temps=obj",
    "--offload-targets=nvptx64-nvidia-cuda",
    // Without it, `firstprivate` on a bare `target` is "not yet implemented".
    "-mmlir",
    "--enable-delayed-privatization-staging",
    "-mmlir",
    "--mlir-print-op-generic",
    "-mmlir",
    "--mlir-print-debuginfo",
    // The level must reach Flang's own passes, but none of LLVM's is to run.
    "-mllvm",
    "-opt-bisect-limit=0",
    "-mllvm",
    "-opt-bisect-verbose=false",
];

pub enum Reading {
    Failed,
    /// The file has no OpenMP, so Flang went on to this bitcode.
    Plain(Vec<u8>),
    Forms {
        fir: String,
        llvm_dialect: String,
    },
}

pub struct Flang<'a>(pub &'a Job<'a>);

fn make_pipe(path: &Path) -> io::Result<()> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the name ends in NUL, and outlives the call.
    match unsafe { libc::mkfifo(name.as_ptr(), 0o600) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn has_openmp(llvm_dialect: &str) -> bool {
    llvm_dialect.contains("\"omp.")
        || llvm_dialect.contains("omp.declare_target")
        || llvm_dialect.contains("omp.requires") && !llvm_dialect.contains("clause_requires none")
}

/// The version of OpenMP under which Flang may accept what it has refused with these messages.
fn other_version(messages: &str) -> Option<&str> {
    let mut errors = messages.lines().filter(|line| line.contains("error: "));
    errors.find_map(|error| match error.split_once(VERSION_FLAG) {
        Some((_, advice)) => advice.get(..2),
        None => (error.contains("deprecated") || error.contains("IS_DEVICE_PTR"))
            .then_some(OLDER_VERSION),
    })
}

impl Flang<'_> {
    fn has_flag(&self, start: &str) -> bool {
        self.0.arguments.iter().any(|it| it.as_bytes().starts_with(start.as_bytes()))
    }

    /// Where `-save-temps` puts a form.
    fn saved(&self, form: &str) -> PathBuf {
        let mut name = OsString::from(self.0.source.file_stem().unwrap_or_default());
        name.push(format!("-{form}.mlir"));
        self.0.scratch.join(name)
    }

    /// Reads the source, and gives Flang's messages too.
    pub fn read(&self) -> io::Result<(Reading, Vec<u8>)> {
        make_pipe(&self.saved("llvmir"))?;
        if self.has_flag(VERSION_FLAG) {
            return self.read_as(None);
        }
        let first = self.read_as(Some(USUAL_VERSION))?;
        if matches!(first.0, Reading::Failed)
            && let Some(version) = other_version(&String::from_utf8_lossy(&first.1))
            && let second @ (Reading::Plain(_) | Reading::Forms { .. }, _) =
                self.read_as(Some(version))?
        {
            return Ok(second);
        }
        Ok(first)
    }

    fn read_as(&self, version: Option<&str>) -> io::Result<(Reading, Vec<u8>)> {
        let (pipe, bitcode) = (self.saved("llvmir"), self.0.scratch.join("plain.bc"));
        let mut command = Command::new(self.0.flang);
        command.arg("-fc1").env(NO_SYMBOLS, "1");
        command.args(READING_FLAGS).args(version.map(|it| format!("{VERSION_FLAG}{it}")));
        if !self.has_flag("-debug-info-kind=") {
            command.arg("-debug-info-kind=line-tables-only");
        }
        command.arg("-o").arg(&bitcode).args(self.0.arguments).arg(self.0.source);
        (self.0.announce)(&command);
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        let mut errors = child.stderr.take().expect("it is piped");
        let (llvm_dialect, messages) = thread::scope(|scope| {
            let listener = scope.spawn(|| {
                let mut messages = Vec::new();
                let heard = errors.read_to_end(&mut messages);
                // If Flang has ended before it opened the pipe, this ends the wait for it.
                File::options().write(true).open(&pipe).and(heard).map(|_| messages)
            });
            let mut reader = File::open(&pipe)?;
            let text = io::read_to_string(&mut reader)?;
            if has_openmp(&text) {
                child.kill()?;
            }
            io::Result::Ok((text, listener.join().expect("the listener does not panic")?))
        })?;
        let status = child.wait()?;
        // Flang reports some errors and goes on.
        let has_errors = String::from_utf8_lossy(&messages).contains("error: loc(");
        let reading = match has_openmp(&llvm_dialect) {
            true if !has_errors => {
                Reading::Forms { fir: fs::read_to_string(self.saved("fir"))?, llvm_dialect }
            }
            false if status.success() && !has_errors => Reading::Plain(fs::read(bitcode)?),
            _ => Reading::Failed,
        };
        Ok((reading, messages))
    }

    /// Turns MLIR that has no `omp` operation into LLVM's text. The error is what was printed.
    ///
    /// Flang's `tco` does only that, where its front end would first inline every call.
    pub fn finish(&self, marked: &str) -> io::Result<Result<Vec<u8>, String>> {
        let path = self.0.scratch.join("marked.mlir");
        fs::write(&path, marked)?;
        let mut command = Command::new(fs::canonicalize(self.0.flang)?.with_file_name("tco"));
        command.args(["-code-gen-llvm", "-o", "-"]).arg(path).env(NO_SYMBOLS, "1");
        (self.0.announce)(&command);
        let output = command.output()?;
        Ok(match output.status.success() {
            true => Ok(output.stdout),
            false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
        })
    }
}
