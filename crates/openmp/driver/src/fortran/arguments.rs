//! The command line of Flang's front end, `flang -fc1`.
//!
//! Starting Flang's own driver takes as long as compiling a small file, so it is asked only about
//! flags that are not spelled out here.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::files::UNIFIED_HEADER;
use crate::flags::fortran::Form;
use crate::flags::{Invocation, SourceKind, matches_any, response};
use crate::session::{Reported, Session};

/// Flags for every stage that mean something to Flang.
const FOR_FLANGS_DRIVER: &[&str] = &[
    "-m*",
    "-fapprox-func",
    "-fassociative-math",
    "-fcomplex-arithmetic=*",
    "-ffast-math",
    "-ffp-contract=*",
    "-finput-charset=*",
    "-fomit-frame-pointer",
    "-freciprocal-math",
    "-fhonor-*",
    "-fsigned-zeros",
    "-fveclib=*",
    "-fwrapv",
    "--target=*",
];

/// Flags for every stage, each also with `no-`, that are dealt with here or after Flang, or that
/// only tune the code of C.
const NOT_FOR_FLANG: &[&str] = &[
    "-O*",
    "-g*",
    "-pthread",
    "-pg",
    "-Qunused-arguments",
    "-R*",
    "-Wa,*",
    "-m64",
    "-mcmodel=*",
    "-mlarge-data-threshold=*",
    "-mfpmath=sse",
    "-mdaz-ftz",
    "-mno-daz-ftz",
    "-mno-omit-leaf-frame-pointer",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fpie",
    "-falign-*",
    "-fasynchronous-unwind-tables",
    "-fbuiltin*",
    "-fcf-protection*",
    "-fcolor-diagnostics",
    "-fcommon",
    "-fcx-limited-range",
    "-fdata-sections",
    "-fdebug-prefix-map=*",
    "-fdenormal-fp-math=*",
    "-fdiagnostics-*",
    "-fexceptions",
    "-ffile-prefix-map=*",
    "-ffinite-math-only",
    "-ffunction-sections",
    "-finline*",
    "-fmath-errno",
    "-fplt",
    "-fprofile-*",
    "-frounding-math",
    "-fsanitize*",
    "-fsemantic-interposition",
    "-fsignaling-nans",
    "-fslp-vectorize",
    "-fstack-clash-protection",
    "-fstack-protector*",
    "-fstrict-aliasing",
    "-ftest-coverage",
    "-ftrapping-math",
    "-ftree-*",
    "-funroll-loops",
    "-funsafe-math-optimizations",
    "-fvectorize",
    "-fvisibility*",
    "--coverage",
    "--sysroot=*",
    "--gcc-*",
];

/// gfortran's commonest warnings. Flang refuses a name that it does not know.
const GFORTRANS_WARNINGS: &[&str] = &[
    "-Wall",
    "-Wextra",
    "-W",
    "-Werror=*",
    "-Wno-error*",
    "-Waliasing",
    "-Wampersand",
    "-Warray-*",
    "-Wcharacter-truncation",
    "-Wcompare-reals",
    "-Wconversion*",
    "-Wimplicit-*",
    "-Wintrinsic*",
    "-Wline-truncation",
    "-Wmaybe-uninitialized",
    "-Wsurprising",
    "-Wtabs",
    "-Wunderflow",
    "-Wuninitialized",
    "-Wunused",
    "-Wunused-dummy-argument",
    "-Wunused-function",
    "-Wunused-label",
    "-Wunused-parameter",
];

/// All that follows `-fc1` for any source, but for its form.
pub fn for_all_sources(session: &Session, flang: &Path) -> Result<Vec<OsString>> {
    let invocation = &session.invocation;
    let level = invocation.optimisation.unwrap_or(0);
    let mut arguments = code_generation(session, flang, &format!("-O{level}"))?;
    let mut add = |flag: &str| arguments.push(flag.into());
    if level == 3 {
        add("-fversion-loops-for-stride");
    }
    if invocation.has_common(&["-gline-*", "-g1"]) {
        add("-debug-info-kind=line-tables-only");
    } else if invocation.debug_info {
        add("-debug-info-kind=standalone");
    }
    if session.colour {
        add("-fcolor-diagnostics");
    }
    add("-fopenmp");
    add("-U_OPENMP");
    add(&format!("-D_OPENMP={}", invocation.openmp_date));
    add("-D__WARPLINE__=1");
    arguments.extend(preprocessor(invocation));
    arguments.extend(warnings(session, flang)?);
    arguments.extend(invocation.fortran.front_end.iter().cloned());
    if let Some(folder) = &invocation.fortran.module_folder {
        arguments.extend(["-module-dir".into(), folder.into()]);
    }
    Ok(arguments)
}

/// The end of the line for one source.
pub fn for_form(form: Form) -> [OsString; 4] {
    let layout = if form.is_fixed { "-ffixed-form" } else { "-ffree-form" };
    let macros = if form.is_preprocessed { "-cpp" } else { "-nocpp" };
    [layout, macros, "-x", "f95-cpp-input"].map(OsString::from)
}

fn code_generation(session: &Session, flang: &Path, level: &str) -> Result<Vec<OsString>> {
    let flags = for_flangs_driver(&session.invocation);
    if flags.is_empty() {
        let frames = if level == "-O0" { "-mframe-pointer=all" } else { "-mframe-pointer=none" };
        let plain = ["-mrelocation-model", "pic", "-pic-level", "2", "-target-cpu", "x86-64"];
        return Ok(plain.into_iter().chain([frames, level]).map(OsString::from).collect());
    }
    let mut command = Command::new(flang);
    command.args(["-###", "-Qunused-arguments", "-fPIC", level]).args(flags);
    let output = session.capture(command.args(["-c", "-x", "f95-cpp-input", "/dev/null"]))?;
    let said = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        for (_, error) in said.lines().filter_map(|line| line.split_once(": error: ")) {
            eprintln!("warpline: error: {error}");
        }
        return Err(Reported.into());
    }
    let line = said.lines().find_map(|line| line.split_once(r#""-emit-obj""#));
    let mut words = response::words(line.context("Flang's driver gave no command")?.1.as_bytes());
    words.truncate(words.iter().rposition(|word| word == "-o").unwrap_or(words.len()));
    Ok(words)
}

/// A flag that is in neither list is Clang's to judge if there is a source of C, and else Flang's.
fn for_flangs_driver(invocation: &Invocation) -> Vec<OsString> {
    let has_c = invocation.sources.iter().any(|it| !matches!(it.kind, SourceKind::Fortran(_)));
    let (mut flags, mut given) = (Vec::new(), invocation.common.iter());
    while let Some(flag) = given.next() {
        let text = flag.to_string_lossy();
        let positive = text.replacen("-fno-", "-f", 1);
        match &*text {
            "-Xclang" | "-Xassembler" | "-mllvm" | "--param" | "-B" | "--sysroot" | "-isysroot" => {
                given.next();
            }
            "-ffp-contract=fast-honor-pragmas" | "-ffp-model=fast" | "-ffp-model=aggressive" => {}
            "-ffp-contract=on" | "-ffp-model=precise" | "-ffp-model=strict" => {
                flags.push("-ffp-contract=off".into());
            }
            _ if matches_any(&positive, NOT_FOR_FLANG) => {}
            _ if matches_any(&positive, FOR_FLANGS_DRIVER) || !has_c => flags.push(flag.clone()),
            _ => {}
        }
    }
    flags
}

fn preprocessor(invocation: &Invocation) -> Vec<OsString> {
    let (mut flags, mut given) = (Vec::new(), invocation.preprocessor.iter());
    while let Some(flag) = given.next() {
        match &*flag.to_string_lossy() {
            name @ ("-D" | "-U" | "-I") => {
                flags.extend([name.into()].into_iter().chain(given.next().cloned()));
            }
            "-isystem" | "-iquote" | "-idirafter" => {
                flags.extend(["-I".into()].into_iter().chain(given.next().cloned()));
            }
            UNIFIED_HEADER => flags.push("-fopenmp-force-usm".into()),
            name @ ("-P" | "-dM") => flags.push(name.into()),
            text if let Some(list) = text.strip_prefix("-Wp,") => {
                let macros = list.split(',').filter(|it| matches_any(it, &["-D*", "-U*"]));
                flags.extend(macros.map(OsString::from));
            }
            _ => {}
        }
    }
    flags
}

/// The flags for warnings that Flang knows.
fn warnings(session: &Session, flang: &Path) -> Result<Vec<OsString>> {
    let mut flags: Vec<String> = Vec::new();
    for flag in session.invocation.warnings.iter().map(|flag| flag.to_string_lossy()) {
        match &*flag {
            "-Wpedantic" | "-pedantic-errors" => flags.push("-pedantic".into()),
            "-Wno-error" => flags.retain(|earlier| earlier != "-Werror"),
            _ if matches_any(&flag.replacen("-Wno-", "-W", 1), GFORTRANS_WARNINGS) => {}
            _ => flags.push(flag.into_owned()),
        }
    }
    if flags.iter().any(|flag| flag.starts_with("-W") && flag != "-Werror") {
        let mut command = Command::new(flang);
        command.args(["-fc1", "-init-only"]).args(&flags).args(["-x", "f95", "/dev/null"]);
        let said = String::from_utf8_lossy(&session.capture(&mut command)?.stderr).into_owned();
        flags.retain(|flag| !said.lines().any(|line| line.ends_with(&format!("option: {flag}"))));
    }
    Ok(flags.into_iter().map(OsString::from).collect())
}
