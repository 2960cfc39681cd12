//! Runs Flang's front end on each side of the translation.
//!
//! Flang has no option that stops it at the `llvm` dialect, but `-save-temps` has it write that to a
//! file. The file is a named pipe here, and Flang is ended once it has filled it, so its own
//! translation of OpenMP neither takes time nor gets to refuse anything.

mod copies;
pub mod localisers;

use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

pub use self::copies::corrected_expansion;
use crate::Job;
use crate::do_concurrent::Processor;
use crate::source::Listing;

pub const VERSION_FLAG: &str = "-fopenmp-version=";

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

const OPENMP_PASSES: [&str; 5] = [
    "--omp-maps-for-privatized-symbols",
    "--omp-automap-to-target-data",
    "--omp-map-info-finalization",
    "--omp-mark-declare-target",
    "--omp-generic-loop-conversion",
];

const CONCURRENT_FLAG: &str = "-fdo-concurrent-to-openmp=";
const RESUMED: &str = "resumed.mlir";
const BITCODE: &str = "plain.bc";

pub enum Reading {
    Failed,
    /// The file has no OpenMP, so Flang went on to this bitcode.
    Plain(Vec<u8>),
    Forms {
        fir: String,
        llvm_dialect: String,
    },
}

pub struct Flang<'a> {
    job: &'a Job<'a>,
    /// The source, or what stands in for it.
    input: PathBuf,
    /// The text of that, once it has been asked for.
    listing: Option<Listing>,
    /// Flags that come before the job's.
    pub added: Vec<OsString>,
}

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

impl<'a> Flang<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Flang { job, input: job.source.to_owned(), listing: None, added: Vec::new() }
    }

    pub fn has_flag(&self, start: &str) -> bool {
        self.job.arguments.iter().any(|it| it.as_bytes().starts_with(start.as_bytes()))
    }

    /// Where a `do concurrent` is to run in parallel.
    pub fn for_concurrent(&self) -> Option<Processor> {
        let mut places =
            self.job.arguments.iter().filter_map(|it| it.to_str()?.strip_prefix(CONCURRENT_FLAG));
        match places.next_back()? {
            "device" => Some(Processor::Device),
            "host" => Some(Processor::Host),
            _ => None,
        }
    }

    /// The job's, but that Flang itself converts no `do concurrent`.
    fn arguments(&self) -> impl Iterator<Item = &OsString> {
        self.job
            .arguments
            .iter()
            .filter(|it| !it.as_bytes().starts_with(CONCURRENT_FLAG.as_bytes()))
    }

    fn must_translate(&self, llvm_dialect: &str) -> bool {
        has_openmp(llvm_dialect) || self.job.names_all_locals && !llvm_dialect.is_empty()
    }

    /// One of the programs that come with Flang.
    fn tool(&self, name: &str) -> io::Result<Command> {
        let mut command = Command::new(fs::canonicalize(self.job.flang)?.with_file_name(name));
        command.env(NO_SYMBOLS, "1");
        Ok(command)
    }

    fn front_end(&self, more: &[&str]) -> Command {
        let mut command = Command::new(self.job.flang);
        command.env(NO_SYMBOLS, "1").arg("-fc1").args(READING_FLAGS).args(more).args(&self.added);
        if !self.has_flag("-debug-info-kind=") {
            command.arg("-debug-info-kind=line-tables-only");
        }
        command.arg("-o").arg(self.job.scratch.join(BITCODE)).args(self.arguments());
        if self.input.ends_with(RESUMED) {
            command.args(["-x", "mlir"]);
        }
        (self.job.announce)(command.arg(&self.input).stderr(Stdio::piped()));
        command
    }

    /// Where `-save-temps` puts a form.
    fn saved(&self, form: &str) -> PathBuf {
        let mut name = OsString::from(self.input.file_stem().unwrap_or_default());
        name.push(format!("-{form}.mlir"));
        self.job.scratch.join(name)
    }

    /// Reads the input, and gives Flang's messages too.
    pub fn read(&self) -> io::Result<(Reading, Vec<u8>)> {
        let pipe = self.saved("llvmir");
        make_pipe(&pipe)?;
        let mut child = self.front_end(&[]).spawn()?;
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
            if self.must_translate(&text) {
                child.kill()?;
            }
            io::Result::Ok((text, listener.join().expect("the listener does not panic")?))
        })?;
        let status = child.wait()?;
        let messages = match self.listing {
            Some(_) => {
                let [copy, source] = [&self.input, self.job.source].map(|it| it.to_string_lossy());
                String::from_utf8_lossy(&messages).replace(&*copy, &source).into_bytes()
            }
            None => messages,
        };
        fs::remove_file(pipe)?;
        // Flang reports some errors and goes on.
        let says = |text| String::from_utf8_lossy(&messages).contains(text);
        let has_errors = says("error: loc(") || says("): error: ");
        let reading = match self.must_translate(&llvm_dialect) {
            _ if has_errors => Reading::Failed,
            true => {
                let fir = if self.input.ends_with(RESUMED) {
                    self.input.clone()
                } else {
                    self.saved("fir")
                };
                Reading::Forms { fir: fs::read_to_string(fir)?, llvm_dialect }
            }
            false if status.success() => Reading::Plain(fs::read(self.job.scratch.join(BITCODE))?),
            false => Reading::Failed,
        };
        Ok((reading, messages))
    }

    /// The module as it is before any pass, which Flang prints even if it is not valid.
    pub fn first_form(&self) -> io::Result<String> {
        let options = [
            "--mlir-print-ir-before-all",
            "--mlir-print-ir-module-scope",
            "--mlir-disable-threading",
        ];
        let mut child = self.front_end(&options.map(|it| ["-mmlir", it]).concat()).spawn()?;
        let lines = BufReader::new(child.stderr.take().expect("it is piped")).split(b'\n');
        let mut lines =
            lines.map_while(Result::ok).map(|it| String::from_utf8_lossy(&it).into_owned());
        let is_in_one_dump =
            |line: &String| !line.contains("IR Dump Before") && !line.starts_with("error: ");
        lines.find(|line| !is_in_one_dump(line));
        let form = lines.take_while(is_in_one_dump).collect::<Vec<_>>().join("\n");
        child
            .kill()
            .and_then(|()| child.wait())
            .map(|_| localisers::separate(&form).unwrap_or(form))
    }

    /// Makes a [`Self::first_form`] the input, after the passes that Flang runs only on a source.
    pub fn resume(&mut self, form: &str) -> io::Result<Result<(), String>> {
        let mut command = self.tool("fir-opt")?;
        let passed = self.filter(
            command.args(OPENMP_PASSES).args(["--mlir-print-debuginfo", "--mlir-print-op-generic"]),
            "repaired.mlir",
            form,
        )?;
        self.input = self.job.scratch.join(RESUMED);
        Ok(match passed {
            Ok(text) => Ok(fs::write(&self.input, text)?),
            Err(printed) => Err(printed),
        })
    }

    /// Turns MLIR that has no `omp` operation into LLVM's text.
    ///
    /// `tco` does only that, where Flang's front end would first inline every call.
    pub fn finish(&self, marked: &str) -> io::Result<Result<Vec<u8>, String>> {
        self.filter(self.tool("tco")?.arg("-code-gen-llvm"), "marked.mlir", marked)
    }

    /// Gives a tool's output for a text, or else the first line of its complaint.
    fn filter(
        &self,
        command: &mut Command,
        name: &str,
        text: &str,
    ) -> io::Result<Result<Vec<u8>, String>> {
        let path = self.job.scratch.join(name);
        fs::write(&path, text)?;
        (self.job.announce)(command.args(["-o", "-"]).arg(path));
        let output = command.output()?;
        let complaint = || {
            String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned()
        };
        Ok(if output.status.success() { Ok(output.stdout) } else { Err(complaint()) })
    }
}
