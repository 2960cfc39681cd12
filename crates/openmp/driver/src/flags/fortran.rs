//! The flags and suffixes of Fortran: gfortran's, Flang's, and the commonest of ifx's and nvfortran's.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Parser;
use super::foreign::{Meaning, matches_any};

/// How a source is read unless a flag says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub is_fixed: bool,
    pub is_preprocessed: bool,
}

impl Form {
    /// As in gfortran, a suffix in capitals asks for the preprocessor.
    pub fn of(path: &Path) -> Option<Self> {
        let suffix = path.extension()?.to_str()?;
        let is_fixed = match &*suffix.to_ascii_lowercase() {
            "f" | "for" | "ftn" | "fpp" | "f77" => true,
            "f90" | "f95" | "f03" | "f08" | "f18" | "f23" => false,
            _ => return None,
        };
        Some(Form { is_fixed, is_preprocessed: suffix.starts_with('F') || suffix == "fpp" })
    }

    /// The form that `-x` names.
    pub fn named(name: &str) -> Option<Self> {
        let language = name.trim_end_matches("-cpp-input");
        let form = Form { is_fixed: language == "f77", is_preprocessed: language != name };
        matches!(language, "f77" | "f95").then_some(form)
    }
}

#[derive(Debug, Default)]
pub struct FortranFlags {
    /// Whether `fc` was started.
    pub is_compiler: bool,
    /// Whether these flags are read at all: by `fc`, or beside a Fortran source.
    pub are_read: bool,
    /// In the spelling of `flang -fc1`.
    pub front_end: Vec<OsString>,
    /// Where module files are written.
    pub module_folder: Option<PathBuf>,
}

impl FortranFlags {
    pub fn new(is_compiler: bool, arguments: &[OsString]) -> Self {
        let names_fortran = |argument: &OsString| {
            let text = argument.to_string_lossy();
            !text.starts_with('-') && Form::of(argument.as_ref()).is_some()
                || Form::named(text.trim_start_matches("-x")).is_some()
        };
        let are_read = is_compiler || arguments.iter().any(names_fortran);
        FortranFlags { is_compiler, are_read, ..Self::default() }
    }

    /// The form of a source once the flags have had their say.
    pub fn apply(&self, mut form: Form) -> Form {
        for flag in &self.front_end {
            match flag.to_str() {
                Some("-ffixed-form") => form.is_fixed = true,
                Some("-ffree-form") => form.is_fixed = false,
                Some("-cpp") => form.is_preprocessed = true,
                Some("-nocpp") => form.is_preprocessed = false,
                _ => {}
            }
        }
        form
    }
}

/// Flang's front end takes these as they are, each `-f` flag also with `no-`.
const FLANGS_OWN: &[&str] = &[
    "-cpp",
    "-nocpp",
    "-std=f2018",
    "-falternative-parameter-statement",
    "-fautomatic",
    "-fbackslash",
    "-fcoarray",
    "-fconvert=*",
    "-fd-lines-as-*",
    "-fdefault-double-8",
    "-fdefault-integer-*",
    "-fdefault-real-4",
    "-fdefault-real-8",
    "-fdo-concurrent-to-openmp=*",
    "-ffast-real-mod",
    "-ffixed-form",
    "-ffixed-line-length=*",
    "-ffree-form",
    "-fhermetic-module-files",
    "-fimplicit-none",
    "-fimplicit-none-ext",
    "-finit-global-zero",
    "-flarge-sizes",
    "-flogical-abbreviations",
    "-frealloc-lhs",
    "-frepack-arrays",
    "-frepack-arrays-contiguity=*",
    "-fsave-main-program",
    "-fstack-arrays",
    "-fstack-repack-arrays",
    "-funderscoring",
    "-funsafe-cray-pointers",
    "-funsigned",
    "-fversion-loops-for-stride",
    "-fxor-operator",
];

/// They ask for what Flang always does, or only tune another compiler.
const HARMLESS: &[&str] = &[
    "-std=f*",
    "-std=gnu",
    "-std=legacy",
    "-fall-intrinsics",
    "-fallow-*",
    "-faggressive-*",
    "-fautomatic",
    "-fbacktrace",
    "-fblas-matmul-limit=*",
    "-fcoarray=none",
    "-fcray-pointer",
    "-fdec",
    "-fdec-char-conversions",
    "-fdec-format-defaults",
    "-fdec-include",
    "-fdec-intrinsic-ints",
    "-fdec-math",
    "-fdec-static",
    "-fdec-structure",
    "-fdiagnostics-*",
    "-fdollar-ok",
    "-fdump-core",
    "-fexternal-blas",
    "-ffpe-summary=*",
    "-ffree-line-length-*",
    "-ffrontend-*",
    "-finline-arg-packing",
    "-finline-matmul-limit=*",
    "-fmax-array-constructor=*",
    "-fmax-errors=*",
    "-fmax-identifier-length=*",
    "-fmax-stack-var-size=*",
    "-fno-aggressive-*",
    "-fno-backtrace",
    "-fno-bounds-check",
    "-fno-frontend-*",
    "-fno-inline-arg-packing",
    "-fno-protect-parens",
    "-fno-range-check",
    "-fno-second-underscore",
    "-fpad-source",
    "-fprotect-parens",
    "-frange-check",
    "-frecord-marker=4",
    "-frecursive",
    "-fsign-zero",
    "-funroll-all-loops",
    "-shared-libflangrt",
    "-static-libflangrt",
    "-static-libgfortran",
    "-static-libquadmath",
    "-Minform=*",
    "-Mrecursive",
    "-Mbackslash",
    "-Mcontiguous",
    "-Mnodepchk",
    "-heap-arrays",
    "-traceback",
    // CMake tries this for a compiler that it does not know, and it must not mean `-o penmp`.
    "-openmp",
];

const RUN_TIME_CHECKS: &[&str] =
    &["-fcheck=*", "-fbounds-check", "-fcheck-array-temporaries", "-Mbounds"];
const POISONED_VALUES: &[&str] = &[
    "-finit-real=nan",
    "-finit-real=snan",
    "-finit-real=inf",
    "-finit-real=-inf",
    "-finit-derived",
];

/// A program that is built with one of these may rely on it.
const CHANGE_THE_MEANING: &[&str] = &[
    "-finit-*",
    "-fdec-*",
    "-fdefault-real-1*",
    "-ff2c",
    "-finteger-4-integer-8",
    "-fmodule-private",
    "-fno-align-commons",
    "-fno-pad-source",
    "-fno-sign-zero",
    "-fpack-derived",
    "-freal-4-*",
    "-freal-8-*",
    "-frecord-marker=*",
    "-fsecond-underscore",
    "-fshort-enums",
];

fn meaning(flag: &str) -> Option<Meaning> {
    Some(match flag {
        "-fpp" | "-Mpreprocess" => Meaning::Flags(&["-cpp"]),
        "-fpreprocessed" => Meaning::Flags(&["-nocpp"]),
        "-free" | "-Mfree" | "-Mfreeform" => Meaning::Flags(&["-ffree-form"]),
        "-fixed" | "-Mfixed" => Meaning::Flags(&["-ffixed-form"]),
        "-Mextend" | "-extend-source" => Meaning::Flags(&["-ffixed-line-length=132"]),
        "-Mnobackslash" => Meaning::Flags(&["-fbackslash"]),
        "-r8" => Meaning::Flags(&["-fdefault-real-8", "-fdefault-double-8"]),
        "-i8" => Meaning::Flags(&["-fdefault-integer-8"]),
        "-stdpar"
        | "-stdpar=gpu"
        | "-fopenmp-target-do-concurrent"
        | "-fdo-concurrent-parallel=device" => {
            Meaning::Flags(&["-fdo-concurrent-to-openmp=device"])
        }
        "-stdpar=multicore" | "-fdo-concurrent-parallel=host" => {
            Meaning::Flags(&["-fdo-concurrent-to-openmp=host"])
        }
        "-fcoarray=single" => Meaning::Nothing,
        "-fcoarray=lib" => Meaning::Error("Flang has no library for coarrays"),
        _ if matches_any(flag, HARMLESS) => Meaning::Nothing,
        _ if matches_any(flag, RUN_TIME_CHECKS) => {
            Meaning::Warning("Flang adds no run-time checks; `warpline check` watches kernels")
        }
        _ if flag.starts_with("-ffpe-trap=") => {
            Meaning::Warning("call `ieee_set_halting_mode` for traps on the host")
        }
        _ if matches_any(flag, POISONED_VALUES) => {
            Meaning::Warning("`warpline check` finds a kernel's reads of unset data")
        }
        _ if matches_any(flag, CHANGE_THE_MEANING) => {
            Meaning::Error("it changes what a program means, and Flang has nothing like it")
        }
        _ => return None,
    })
}

impl Parser {
    pub(super) fn fortran_flag(&mut self, argument: &OsStr) -> Result<bool> {
        if !self.invocation.fortran.are_read {
            return Ok(false);
        }
        let flag = &*argument.to_string_lossy();
        let joined = |name: &str| argument.as_bytes().strip_prefix(name.as_bytes());
        let words = match flag {
            _ if let Some(folder) =
                ["-J", "-module-dir", "-module"].into_iter().find_map(joined) =>
            {
                let folder = match folder.strip_prefix(b"=").unwrap_or(folder) {
                    [] => self.next_value(flag)?,
                    folder => OsStr::from_bytes(folder).into(),
                };
                self.invocation.fortran.module_folder = Some(folder.into());
                return Ok(true);
            }
            "-Xflang" => vec![self.next_value(flag)?],
            "-mmlir" | "-fintrinsic-modules-path" => vec![flag.into(), self.next_value(flag)?],
            _ if let Some(folder) = joined("-fintrinsic-modules-path=") => {
                vec!["-fintrinsic-modules-path".into(), OsStr::from_bytes(folder).into()]
            }
            _ if let Some(length) = flag.strip_prefix("-ffixed-line-length-") => {
                vec![format!("-ffixed-line-length={length}").into()]
            }
            // C's side has a use for it too.
            _ if flag.starts_with("-fopenmp-version=") => {
                self.invocation.fortran.front_end.push(flag.into());
                return Ok(false);
            }
            _ if flag != "-fautomatic"
                && matches_any(&flag.replacen("-fno-", "-f", 1), FLANGS_OWN) =>
            {
                vec![flag.into()]
            }
            _ if flag.starts_with("-fdiagnostics-color") => return Ok(false),
            _ => {
                let Some(meaning) = meaning(flag) else { return Ok(false) };
                self.obey(flag, meaning)?;
                return Ok(true);
            }
        };
        if let [only] = &words[..]
            && let Some(place) = only.to_string_lossy().strip_prefix("-fdo-concurrent-to-openmp=")
            && !matches!(place, "none" | "host" | "device")
        {
            bail!("-fdo-concurrent-to-openmp must be none, host or device, not `{place}`");
        }
        self.invocation.fortran.front_end.extend(words);
        Ok(true)
    }
}
