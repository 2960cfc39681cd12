//! Fortran to marked LLVM IR.
//!
//! Flang takes a file as far as MLIR's `llvm` dialect, in which OpenMP's constructs are still `omp`
//! operations. `translate` replaces those with outlined functions and calls of
//! [`warpline_abi::markers`], and Flang turns the result into LLVM IR.

mod bound_statements;
mod do_concurrent;
mod flang;
pub mod gfortran;
mod mlir;
mod module_files;
mod procedures;
mod repair;
mod shapes;
mod source;
mod translate;
mod variables;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use warpline_diagnostics::Cause;

pub use self::flang::corrected_expansion;
use self::flang::{Flang, Reading, VERSION_FLAG};
use self::repair::clauses::Omission;
use self::repair::regions::Isolated;
use self::source::{Listing, Sources};
use self::translate::Translation;

/// Flang's warnings about its own translation, which does not run.
const REMARKS: [&str; 1] = ["Detected standalone OpenMP `loop`"];

pub struct Job<'a> {
    pub flang: &'a Path,
    /// What follows `flang -fc1`, without the action, the output and the input.
    pub arguments: &'a [OsString],
    pub source: &'a Path,
    /// An empty folder that belongs to this job.
    pub scratch: &'a Path,
    /// Whether the locals of procedures that have no directive are to have their names too.
    pub names_all_locals: bool,
    /// Hears of each command before it runs.
    pub announce: &'a dyn Fn(&Command),
}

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

fn convert_concurrent_loops(job: &Job, flang: &mut Flang) -> io::Result<()> {
    let Some(processor) = flang.for_concurrent() else { return Ok(()) };
    let text = String::from_utf8_lossy(&fs::read(job.source)?).to_lowercase();
    if ["concurrent", "include", "#"].iter().any(|sign| text.contains(sign))
        && let Some(mut listing) = flang.listing()?
        && do_concurrent::rewrite(&mut listing, processor)
    {
        flang.substitute(listing)?;
    }
    Ok(())
}

/// Leaves out the remarks, and warnings of what a version of OpenMP deprecates that the user did not ask for.
fn for_user(messages: &[u8], has_chosen_version: bool) -> Vec<u8> {
    let mut is_hidden = false;
    let is_wanted = |line: &&[u8]| {
        let line = String::from_utf8_lossy(line);
        // The source that a message shows is indented.
        is_hidden = is_hidden && line.starts_with(' ')
            || REMARKS.iter().any(|it| line.contains(it))
            || !has_chosen_version && repair::is_deprecation(&line);
        !is_hidden
    };
    messages.split_inclusive(|&byte| byte == b'\n').filter(is_wanted).flatten().copied().collect()
}

pub fn compile(job: &Job) -> io::Result<Compiled> {
    let mut flang = Flang::new(job);
    convert_concurrent_loops(job, &mut flang)?;
    compile_input(job, &mut flang, true)
}

fn compile_with(
    job: &Job,
    flang: &mut Flang,
    omissions: &[Omission],
    may_move_bounds: bool,
) -> io::Result<Compiled> {
    let mut listing = flang.listing()?.unwrap_or(Listing { lines: Vec::new() });
    if let Err(refusal) = repair::clauses::add(&mut listing, omissions) {
        return Ok(Compiled { bitcode: None, messages: Vec::new(), errors: vec![refusal] });
    }
    flang.substitute(listing)?;
    compile_input(job, flang, may_move_bounds)
}

fn compile_input(job: &Job, flang: &mut Flang, may_move_bounds: bool) -> io::Result<Compiled> {
    let (mut reading, mut messages) = repair::read_source(flang)?;
    let names = Sources::new(job.source, None);
    let failed = |messages, error| Ok(Compiled { bitcode: None, messages, errors: vec![error] });
    if repair::crash::has_crashed((&reading, &messages))
        && let Some(refusal) = repair::crash::locate(flang, &names)?
    {
        return failed(Vec::new(), refusal);
    }
    let said = String::from_utf8_lossy(&messages);
    if said.contains(repair::regions::SYMPTOM) || flang::localisers::have_clashed(&said) {
        let lines = messages.split_inclusive(|&byte| byte == b'\n');
        let warnings = lines.take_while(|line| !line.starts_with(b"error: ")).flatten();
        match repair::regions::isolate(&flang.first_form()?, &names) {
            None => {}
            Some(Isolated::Refused(refusal)) => {
                return failed(warnings.copied().collect(), refusal);
            }
            Some(Isolated::Lacking(all)) => return compile_with(job, flang, &all, may_move_bounds),
            Some(Isolated::Module(isolated)) => {
                if let Err(printed) = flang.resume(&isolated)? {
                    if repair::change_directives(flang, &printed)? {
                        return compile_input(job, flang, may_move_bounds);
                    }
                    return failed(messages, Refusal::bug(job.source, printed));
                }
                let later;
                (reading, later) = flang.read()?;
                messages = warnings.copied().chain(later).collect();
            }
        }
    }
    let messages = for_user(&messages, flang.has_flag(VERSION_FLAG));
    let (bitcode, errors) = match reading {
        Reading::Failed => (None, Vec::new()),
        Reading::Plain(bitcode) => (Some(bitcode), Vec::new()),
        Reading::Forms { fir, llvm_dialect } => match translate::module(
            &llvm_dialect,
            &fir,
            Sources::new(job.source, flang.listing_if_needed()?),
            job,
        ) {
            Err(errors) => (None, errors),
            Ok(Translation::Postponed(all)) => {
                let Some(mut listing) = flang.listing()?.filter(|_| may_move_bounds) else {
                    return failed(messages, all[0].refusal());
                };
                all.iter().for_each(|loops| bound_statements::rewrite(&mut listing, loops));
                flang.substitute(listing)?;
                return compile_input(job, flang, false);
            }
            Ok(Translation::Split(all)) => {
                let remove = |mut listing| {
                    all.iter()
                        .all(|it| repair::workdistribute::remove(&mut listing, it))
                        .then_some(listing)
                };
                let Some(listing) = flang.listing()?.and_then(remove) else {
                    return failed(
                        messages,
                        Refusal::bug(
                            job.source,
                            format!("cannot find the `workdistribute` of {}", all[0]),
                        ),
                    );
                };
                flang.substitute(listing)?;
                return compile_input(job, flang, may_move_bounds);
            }
            Ok(Translation::Lacking(all)) => {
                return compile_with(job, flang, &all, may_move_bounds);
            }
            Ok(Translation::Marked(marked)) => match flang.finish(&marked)? {
                Ok(text) => (Some(text), Vec::new()),
                Err(printed) => return failed(messages, Refusal::bug(job.source, printed)),
            },
        },
    };
    Ok(Compiled { bitcode, messages, errors })
}
