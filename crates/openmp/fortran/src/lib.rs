//! Fortran to marked LLVM IR.
//!
//! Flang takes a file as far as MLIR's `llvm` dialect, in which OpenMP's constructs are still `omp`
//! operations. `translate` replaces those with outlined functions and calls of
//! [`warpline_abi::markers`], and Flang turns the result into LLVM IR.

mod flang;
mod mlir;
mod source;
mod translate;
mod variables;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use warpline_diagnostics::Cause;

use self::flang::{Flang, Reading};

pub struct Job<'a> {
    pub flang: &'a Path,
    /// What follows `flang -fc1`, without the action, the output and the input.
    pub arguments: &'a [OsString],
    pub source: &'a Path,
    /// An empty folder that belongs to this job.
    pub scratch: &'a Path,
    /// Hears of each command before it runs.
    pub announce: &'a dyn Fn(&Command),
}

#[derive(Default)]
pub struct Compiled {
    /// Marked IR that no pass has seen, as bitcode or as text, unless the compile failed.
    pub bitcode: Option<Vec<u8>>,
    /// What Flang printed.
    pub messages: Vec<u8>,
    pub errors: Vec<Refusal>,
}

/// What Flang accepts, but cannot be translated.
#[derive(Debug)]
pub struct Refusal {
    pub file: String,
    /// 0 if it concerns the whole file.
    pub line: u32,
    pub column: u32,
    pub message: String,
    pub cause: Cause,
}

impl Refusal {
    fn bug(source: &Path, message: String) -> Self {
        let file = source.display().to_string();
        Refusal { file, line: 0, column: 0, message, cause: Cause::Bug }
    }
}

pub fn compile(job: &Job) -> io::Result<Compiled> {
    let flang = Flang(job);
    let (reading, messages) = flang.read()?;
    let mut compiled = Compiled { messages, ..Compiled::default() };
    let translated = match reading {
        Reading::Failed => return Ok(compiled),
        Reading::Plain(bitcode) => return Ok(Compiled { bitcode: Some(bitcode), ..compiled }),
        Reading::Forms { fir, llvm_dialect } => translate::module(&llvm_dialect, &fir, job.source),
    };
    match translated {
        Err(errors) => compiled.errors = errors,
        Ok(marked) => match flang.finish(&marked)? {
            Ok(bitcode) => compiled.bitcode = Some(bitcode),
            Err(printed) => {
                let message = format!("Flang refuses the translated code: {printed}");
                compiled.errors.push(Refusal::bug(job.source, message));
            }
        },
    }
    Ok(compiled)
}
