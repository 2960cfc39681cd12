//! The compiler driver for C, C++ and Fortran. It reads gcc's flags, takes each source through Clang
//! or Flang and Warpline's stages, and links. How anything is lowered is not its business.

mod compile;
mod cuda_library;
mod files;
mod flags;
mod fortran;
mod kernel_cache;
mod link;
mod link_inputs;
mod objects;
mod session;
mod stages;
mod warnings;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

use anyhow::{Result, bail, ensure};
pub use warpline_embedded::CUDA_LIBRARY_NAME;
pub use warpline_omp_syntax::Language;

use crate::compile::{Unit, default_output};
pub use crate::cuda_library::{cuda_folder, cuda_refusals, driver_guard, is_from_cuda};
use crate::flags::{DeviceText, Invocation, LinkItem, SourceKind, Stage};
use crate::fortran::Flang;
use crate::session::{Reported, Session, add_input};

const HELP: &str = include_str!("help.txt");
const FORTRAN_HELP: &str = include_str!("fortran/help.txt");

/// Clang and LLVM recurse as deep as the source nests.
const STACK_SIZE: usize = 64 << 20;

/// Prints an error unless its messages are out already, and gives the status to exit with.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if !error.is::<Reported>() {
        eprintln!("warpline: error: {error:#}");
    }
    ExitCode::FAILURE
}

/// Does what `cc` or `c++` would do with `arguments`.
pub fn compiler(driver: Language, arguments: Vec<OsString>) -> Result<()> {
    obey(driver, Invocation::parse(driver, arguments)?)
}

/// Does what `gfortran` or `flang` would do with `arguments`.
pub fn fortran_compiler(arguments: Vec<OsString>) -> Result<()> {
    obey(Language::C, Invocation::parse_fortran(arguments)?)
}

fn obey(driver: Language, invocation: Invocation) -> Result<()> {
    if invocation.stage == Stage::Help {
        let help = if invocation.fortran.is_compiler { FORTRAN_HELP } else { HELP };
        return Ok(io::stdout().write_all(help.as_bytes())?);
    }
    let session = &Session::new(driver, invocation)?;
    let invocation = &session.invocation;
    let has_files = invocation.link.iter().any(|item| !matches!(item, LinkItem::Flag(_)));
    match invocation.stage {
        Stage::Version => print_version(session),
        Stage::Query => session.run(link::linker(session).args(session.link_flags())),
        _ if !has_files && invocation.link.is_empty() && invocation.verbose => {
            session.run(session.clang().arg("-v"))
        }
        _ if invocation.link.is_empty() => bail!("no input files"),
        Stage::Link if invocation.has_link_flag(&["-Wl,--version", "-Wl,-v"]) && !has_files => {
            session.run(link::linker(session).args(session.link_flags()))
        }
        Stage::Preprocess => preprocess(session),
        _ => build(session),
    }
}

/// Compiles and links a program to be run at once: optimised unless the flags say otherwise, and
/// with the C++ library in case it is needed. The file has no name left when this returns.
pub fn build_program(arguments: Vec<OsString>) -> Result<File> {
    let mut invocation = optimised_by_default(arguments)?;
    ensure!(
        invocation.stage == Stage::Link && !invocation.has_link_flag(&["-r", "-shared"]),
        "these flags give no program to run; use `warpline cc`"
    );
    let cxx_library = ["-Wl,--as-needed", "-lstdc++", "-lm"];
    invocation.link.extend(cxx_library.map(|flag| LinkItem::Flag(flag.into())));
    let session = fortran::leaving_no_modules(Session::new(Language::C, invocation)?)?;
    check_paths(&session)?;
    let program = link::link(&session, &compile_all(&session)?)?;
    let file = File::open(&program)?;
    if let Some(output) = &session.invocation.output {
        files::publish(&program, output)?;
    }
    Ok(file)
}

/// Prints what the compiler decides for each target region of a program, and why.
pub fn explain(arguments: Vec<OsString>) -> Result<()> {
    let stage = Stage::Device(DeviceText::Explanation);
    let invocation = Invocation { stage, ..optimised_by_default(arguments)? };
    build(&fortran::leaving_no_modules(Session::new(Language::C, invocation)?)?)
}

fn optimised_by_default(arguments: Vec<OsString>) -> Result<Invocation> {
    let arguments = std::iter::once("-O2".into()).chain(arguments).collect();
    let invocation = Invocation::parse(Language::C, arguments)?;
    ensure!(!invocation.link.is_empty(), "no input files");
    Ok(invocation)
}

/// Clang's or Flang's version comes first, because build systems choose flags by the first that they find.
fn print_version(session: &Session) -> Result<()> {
    let (name, program) = match session.invocation.fortran.is_compiler {
        true => ("flang", session.toolchain.flang()?),
        false => ("clang", session.toolchain.program("clang")),
    };
    let output = session.capture(Command::new(program).arg("--version"))?;
    let clang = String::from_utf8_lossy(&output.stdout);
    let mut words = clang.split_whitespace().skip_while(|word| *word != "version");
    let (clang_version, own_version) =
        (words.nth(1).unwrap_or("unknown"), env!("CARGO_PKG_VERSION"));
    let mut stdout = io::stdout();
    writeln!(
        stdout,
        "Warpline with {name} version {clang_version}\nWarpline version: {own_version}"
    )?;
    Ok(clang.lines().skip(1).try_for_each(|line| writeln!(stdout, "{line}"))?)
}

fn preprocess(session: &Session) -> Result<()> {
    let invocation = &session.invocation;
    check_paths(session)?;
    if let Some(flang) = Flang::for_sources(session)? {
        return fortran::preprocess(session, &flang);
    }
    let mut command = session.clang_for_source();
    command.arg("-E").args(invocation.verbose.then_some("-v")).args(&invocation.dependencies.flags);
    for source in &invocation.sources {
        add_input(&mut command, source, &source.path);
    }
    if let Some(output) = &invocation.output {
        command.arg("-o").arg(output);
    }
    session.run(&mut command)
}

/// Refuses missing inputs, and an output that would destroy one.
fn check_paths(session: &Session) -> Result<()> {
    let invocation = &session.invocation;
    let identity = |file: &fs::Metadata| file.is_file().then(|| (file.dev(), file.ino()));
    let output = invocation.output.as_ref().and_then(|path| identity(&fs::metadata(path).ok()?));
    for item in &invocation.link {
        let path = match item {
            LinkItem::Source(index) => &invocation.sources[*index].path,
            LinkItem::File(path) => path,
            LinkItem::Flag(_) => continue,
        };
        match fs::metadata(path) {
            _ if path == Path::new("-") => {}
            Err(error) => bail!("cannot read {}: {error}", path.display()),
            Ok(file) if file.is_dir() => bail!("{} is a folder", path.display()),
            Ok(file) => ensure!(
                output.is_none() || identity(&file) != output,
                "the output would overwrite the input {}",
                path.display()
            ),
        }
    }
    Ok(())
}

fn build(session: &Session) -> Result<()> {
    let invocation = &session.invocation;
    let (stage, sources) = (invocation.stage, &invocation.sources);
    check_paths(session)?;
    let is_header = |kind: &_| matches!(kind, SourceKind::Other(kind) if kind.ends_with("-header"));
    let has_only_headers =
        !sources.is_empty() && sources.iter().all(|source| is_header(&source.kind));
    let joins_inputs = matches!(stage, Stage::Link | Stage::Device(_)) && !has_only_headers;
    ensure!(joins_inputs || !sources.is_empty(), "no source files");
    ensure!(
        joins_inputs || sources.len() == 1 || invocation.output.is_none(),
        "`-o` names one file, but there are {} to write",
        sources.len()
    );
    let mut results = compile_all(session)?;
    let output_or = |default: PathBuf| invocation.output.clone().unwrap_or(default);
    match stage {
        Stage::SyntaxOnly => Ok(()),
        Stage::Device(wanted) if joins_inputs => {
            let linked = objects::linked_objects(session, &link::arguments(session, &results))?;
            ensure!(
                linked.iter().any(objects::LinkedObject::has_device_code),
                "these inputs hold no device code; name a program's sources, or the objects that \
                 Warpline made of them, and not what has been linked"
            );
            let image = stages::lower_device(session, &linked)?;
            let text = match wanted {
                DeviceText::Ptx => image.text,
                DeviceText::Llvm => image.llvm.unwrap_or_default(),
                DeviceText::Explanation if image.explanation.is_empty() => {
                    "The program has no target region.\n".to_owned()
                }
                DeviceText::Explanation => stages::with_cpu_notes(&image.explanation, &linked),
            };
            files::publish(&session.scratch.write("kernels.txt", text)?, &output_or("-".into()))
        }
        Stage::Link if joins_inputs => {
            // Makefiles list headers among a program's inputs. They have nothing to link.
            for (_, result) in
                sources.iter().zip(&mut results).filter(|(source, _)| is_header(&source.kind))
            {
                *result = session.scratch.write("empty.a", "!<arch>\n")?;
            }
            files::publish(&link::link(session, &results)?, &output_or("a.out".into()))
        }
        _ => sources.iter().zip(results).try_for_each(|(source, result)| {
            let default = match stage {
                Stage::Plan | Stage::Source | Stage::Llvm => "-".into(),
                Stage::Assembly => default_output(source, "s"),
                _ => default_output(source, "o"),
            };
            files::publish(&result, &output_or(default))
        }),
    }
}

/// Compiles the sources side by side, and reports the errors of all of them.
fn compile_all(session: &Session) -> Result<Vec<PathBuf>> {
    warpline_omp_lower::register_targets();
    let flang = Flang::for_sources(session)?;
    let batches = fortran::batches(&session.invocation);
    let next = AtomicUsize::new(0);
    let work = || {
        let taken = std::iter::from_fn(|| batches.get(next.fetch_add(1, Ordering::Relaxed)));
        let indices = taken.flatten().copied();
        let compile = |index: usize| {
            let _stage =
                warpline_crash::stage("compiling", &session.invocation.sources[index].path);
            let mut unit = Unit::new(session, index);
            let result = unit.compile(flang.as_ref());
            io::stderr().write_all(&unit.messages).ok();
            (index, result.inspect_err(|error| _ = report(error)).ok())
        };
        indices.map(compile).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| -> Result<Vec<_>> {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(batches.len());
        let spawn = |_| thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        let workers = (0..threads).map(spawn).collect::<io::Result<Vec<_>>>()?;
        let finished: Result<Vec<_>, _> = workers.into_iter().map(|worker| worker.join()).collect();
        Ok(finished.map_err(|_| Reported)?.concat())
    })?;
    results.sort();
    Ok(results.into_iter().map(|(_, path)| path).collect::<Option<_>>().ok_or(Reported)?)
}
