//! Reads gcc's command line and sorts its flags by the stage that needs them.
//!
//! A flag that is not known here goes to Clang at every stage, and Clang judges it.

mod coverage;
mod floating_point;
mod foreign;
pub mod fortran;
pub mod response;

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use warpline_omp_lower::Lanes;
use warpline_omp_syntax::Language;

use self::foreign::Meaning;
pub use self::foreign::matches_any;
use self::fortran::{Form, FortranFlags};

/// Where the driver stops. Of several, the earliest wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Help,
    Version,
    /// A question that Clang answers, such as `-dumpmachine`.
    Query,
    Preprocess,
    SyntaxOnly,
    Plan,
    Source,
    Llvm,
    Device(DeviceText),
    Assembly,
    Object,
    #[default]
    Link,
}

/// What to write about the kernels that a link would generate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceText {
    Ptx,
    Llvm,
    Explanation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Code(Language),
    Fortran(Form),
    /// Assembly or a header, by the name that `-x` gives it. Clang compiles it alone.
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    pub kind: SourceKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkItem {
    /// The object of this entry of [`Invocation::sources`].
    Source(usize),
    File(PathBuf),
    Flag(OsString),
}

/// `-MD` and its companions.
#[derive(Debug, Default)]
pub struct Dependencies {
    pub flags: Vec<OsString>,
    pub as_side_effect: bool,
    pub has_file: bool,
    pub has_target: bool,
}

impl Dependencies {
    /// Whether they are written in place of the preprocessed text.
    pub fn are_the_output(&self) -> bool {
        self.flags.iter().any(|flag| flag == "-M" || flag == "-MM")
    }

    /// The value of the last `-MF`.
    pub fn file(&self) -> Option<&Path> {
        self.flags.windows(2).rfind(|pair| pair[0] == "-MF").map(|pair| pair[1].as_ref())
    }
}

/// What only the device's code generation needs to know.
#[derive(Debug, Default)]
pub struct DeviceFlags {
    pub force_generic: bool,
    /// Build host and device code for `warpline check`.
    pub checked: bool,
    pub no_speculative_loads: bool,
    pub deterministic: bool,
}

#[derive(Debug, Default)]
pub struct Invocation {
    pub stage: Stage,
    pub output: Option<PathBuf>,
    pub sources: Vec<Source>,
    /// In the order given.
    pub link: Vec<LinkItem>,
    pub preprocessor: Vec<OsString>,
    pub dependencies: Dependencies,
    pub warnings: Vec<OsString>,
    /// The flags for every stage: the standard, the target, code generation.
    pub common: Vec<OsString>,
    pub fortran: FortranFlags,
    pub device: DeviceFlags,
    pub optimisation: Option<u8>,
    pub debug_info: bool,
    pub lanes: Lanes,
    /// The value of `_OPENMP`.
    pub openmp_date: u32,
    pub verbose: bool,
    /// Warnings about the flags themselves.
    pub remarks: Vec<String>,
}

/// What `_OPENMP` announces. It does not limit the directives. Meson and CMake, as Debian 12 has
/// them, know no later date, and Meson then finds no OpenMP at all.
const DEFAULT_VERSION: &str = "50";

/// These take a value, joined to them or as the next argument.
const PREPROCESSOR_WITH_VALUE: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-iprefix",
    "-iwithprefixbefore",
    "-iwithprefix",
    "-Xpreprocessor",
];
const LINKER_WITH_VALUE: &[&str] = &["-L", "-T", "-u", "-z", "-e", "-Xlinker", "-rpath"];
const COMMON_WITH_VALUE: &[&str] = &[
    "-target",
    "-isysroot",
    "--sysroot",
    "-B",
    "-Xclang",
    "-Xassembler",
    "-mllvm",
    "--param",
    "-gcc-toolchain",
    "--std",
];

const PREPROCESSOR: &[&str] = &["-Wp,*", "-nostdinc*", "-undef", "-H", "-trigraphs"];
/// These change what `-E` prints, and mean nothing to a compile.
const PREPROCESSOR_OUTPUT: &[&str] = &["-P", "-C", "-CC", "-dM", "-dD", "-dI"];
const LINKER: &[&str] = &[
    "-Wl,*",
    "-shared*",
    "-static*",
    "-r",
    "-s",
    "-rdynamic",
    "-pie",
    "-no-pie",
    "-nostdlib*",
    "-nodefaultlibs",
    "-nostartfiles",
    "-fuse-ld=*",
    "--ld-path=*",
];
const QUERIES: &[&str] =
    &["-dumpversion", "-dumpfullversion", "-dumpmachine", "-print-*", "--print-*"];

struct Parser {
    arguments: VecDeque<OsString>,
    /// The compiler that was started: `c++` takes `.c` files as C++.
    driver: Language,
    /// The `-x` in force.
    forced_kind: Option<SourceKind>,
    preprocessor_output: Vec<OsString>,
    invocation: Invocation,
}

impl Invocation {
    pub fn parse(driver: Language, arguments: Vec<OsString>) -> Result<Self> {
        Self::parse_for(driver, false, arguments)
    }

    /// The command line of `fc`, which takes other sources as `cc` does.
    pub fn parse_fortran(arguments: Vec<OsString>) -> Result<Self> {
        Self::parse_for(Language::C, true, arguments)
    }

    fn parse_for(driver: Language, is_fortran: bool, arguments: Vec<OsString>) -> Result<Self> {
        let arguments = response::expand(arguments)?;
        let fortran = FortranFlags::new(is_fortran, &arguments);
        let mut parser = Parser {
            arguments: arguments.into(),
            driver,
            forced_kind: None,
            preprocessor_output: Vec::new(),
            invocation: Invocation {
                openmp_date: openmp_date(DEFAULT_VERSION)?,
                fortran,
                ..Invocation::default()
            },
        };
        while let Some(argument) = parser.arguments.pop_front() {
            parser.argument(argument)?;
        }
        if parser.invocation.stage == Stage::Preprocess {
            parser.invocation.preprocessor.append(&mut parser.preprocessor_output);
        }
        let defaults = floating_point::defaults(&parser.invocation);
        parser.invocation.common.splice(..0, defaults);
        Ok(parser.invocation)
    }

    /// Whether a flag for every stage matches one of `patterns`.
    pub fn has_common(&self, patterns: &[&str]) -> bool {
        self.common.iter().any(|flag| matches_any(&flag.to_string_lossy(), patterns))
    }

    pub fn has_link_flag(&self, patterns: &[&str]) -> bool {
        self.link.iter().any(|item| {
            matches!(item, LinkItem::Flag(flag) if matches_any(&flag.to_string_lossy(), patterns))
        })
    }
}

impl Parser {
    fn argument(&mut self, argument: OsString) -> Result<()> {
        let flag = argument.to_string_lossy().into_owned();
        if flag == "-" || !flag.starts_with('-') {
            return self.input(argument.into());
        }
        if self.fortran_flag(&argument)?
            || self.own_flag(&flag)?
            || self.foreign_flag(&flag)?
            || self.flag_with_value(&argument)?
        {
            return Ok(());
        }
        self.observe(&flag);
        let invocation = &mut self.invocation;
        match &*flag {
            "-M" | "-MM" | "-MD" | "-MMD" | "-MP" | "-MG" => {
                invocation.dependencies.flags.push(argument)
            }
            _ if matches_any(&flag, PREPROCESSOR) => invocation.preprocessor.push(argument),
            _ if matches_any(&flag, PREPROCESSOR_OUTPUT) => self.preprocessor_output.push(argument),
            _ if matches_any(&flag, LINKER) => invocation.link.push(LinkItem::Flag(argument)),
            _ if matches_any(&flag, &["-W*", "-w", "-pedantic*"]) && !flag.starts_with("-Wa,") => {
                invocation.warnings.push(argument);
            }
            _ => invocation.common.push(argument),
        }
        Ok(())
    }

    fn stop_at(&mut self, stage: Stage) {
        self.invocation.stage = self.invocation.stage.min(stage);
    }

    /// Handles the flags that only the driver sees.
    fn own_flag(&mut self, flag: &str) -> Result<bool> {
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("--help" | "-help" | "-h", "") => self.stop_at(Stage::Help),
            ("--version", "") => self.stop_at(Stage::Version),
            ("-E", "") => self.stop_at(Stage::Preprocess),
            ("-fsyntax-only", "") => self.stop_at(Stage::SyntaxOnly),
            ("-S", "") => self.stop_at(Stage::Assembly),
            ("-c", "") => self.stop_at(Stage::Object),
            ("--emit", "plan") => self.stop_at(Stage::Plan),
            ("--emit", "source") => self.stop_at(Stage::Source),
            ("--emit", "llvm") | ("-emit-llvm", "") => self.stop_at(Stage::Llvm),
            ("--emit", "ptx") => self.stop_at(Stage::Device(DeviceText::Ptx)),
            ("--emit", "device-llvm") => self.stop_at(Stage::Device(DeviceText::Llvm)),
            ("--emit", _) => {
                bail!("`{flag}` is not one of --emit=ptx, llvm, device-llvm, source and plan")
            }
            ("-v" | "--verbose", "") => self.invocation.verbose = true,
            ("-pipe" | "-Winvalid-pch" | "-fpch-instantiate-templates", "") => {}
            ("-fopenmp-version", version) => self.invocation.openmp_date = openmp_date(version)?,
            ("-fopenmp-force-lanes", "") => self.invocation.lanes = Lanes::WherePossible,
            ("-fno-openmp-lanes", "") => self.invocation.lanes = Lanes::Never,
            ("-fopenmp-force-generic", "") => self.invocation.device.force_generic = true,
            ("-fopenmp-deterministic", "") => self.invocation.device.deterministic = true,
            ("-fwarpline-check", "") => self.invocation.device.checked = true,
            ("-fno-speculative-loads", "") => self.invocation.device.no_speculative_loads = true,
            ("-fp-model" | "-fp-speculation", "") => {
                let value = self.next_value(flag)?;
                self.insert(&[&format!("{flag}={}", value.display())]);
            }
            ("-Xarch_host", "") => match &*self.next_value(flag)?.to_string_lossy() {
                "-Ofast" => self.insert(&["-O3"]),
                given if floating_point::is_liberty(given) => {}
                given => {
                    foreign::refuse_for_one_side(flag, given)?;
                    self.insert(&[given]);
                }
            },
            ("-save-temps" | "--save-temps" | "-###", _) => {
                bail!(
                    "`{flag}` is not supported; `--emit` writes a stage, and `-v` shows the commands"
                )
            }
            _ if let Some(rest) = flag.strip_prefix("-Wp,-M")
                && let Some((kind @ ("D" | "MD"), file)) = rest.split_once(',') =>
            {
                self.insert(&[&format!("-M{kind}"), "-MF", file]);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn insert(&mut self, flags: &[&str]) {
        flags.iter().rev().for_each(|flag| self.arguments.push_front(flag.into()));
    }

    fn foreign_flag(&mut self, flag: &str) -> Result<bool> {
        if let Some(options) = foreign::device_options(flag) {
            self.insert(&floating_point::kept_for_device(options));
        }
        let Some(meaning) = foreign::meaning(flag) else { return Ok(false) };
        self.obey(flag, meaning).map(|()| true)
    }

    fn obey(&mut self, flag: &str, meaning: Meaning) -> Result<()> {
        match meaning {
            Meaning::Nothing => {}
            Meaning::NothingWithValue => drop(self.next_value(flag)?),
            Meaning::DeviceOptionsFollow => {
                let options = self.next_value(flag)?;
                foreign::refuse_for_one_side(flag, &options.to_string_lossy())?;
                self.insert(&floating_point::kept_for_device(&options.to_string_lossy()));
            }
            Meaning::Flags(flags) => self.insert(flags),
            Meaning::Warning(why) => {
                self.invocation.remarks.push(format!("ignoring `{flag}`: {why}"))
            }
            Meaning::Error(why) => bail!("`{flag}` is not supported: {why}"),
        }
        Ok(())
    }

    /// Notes what the driver must know of the flags that it passes on.
    fn observe(&mut self, flag: &str) {
        let invocation = &mut self.invocation;
        match flag {
            "-M" | "-MM" => self.stop_at(Stage::Preprocess),
            "-MD" | "-MMD" => invocation.dependencies.as_side_effect = true,
            "-O0" => invocation.optimisation = Some(0),
            "-O" | "-O1" | "-Og" => invocation.optimisation = Some(1),
            "-O2" | "-Os" | "-Oz" => invocation.optimisation = Some(2),
            "-g0" | "-ggdb0" => invocation.debug_info = false,
            _ if flag.starts_with("-O") => invocation.optimisation = Some(3),
            _ if matches_any(
                flag,
                &["-g", "-g1", "-g2", "-g3", "-ggdb*", "-gdwarf*", "-gline-*"],
            ) =>
            {
                invocation.debug_info = true;
            }
            _ if matches_any(flag, QUERIES) => self.stop_at(Stage::Query),
            _ => {}
        }
    }

    fn next_value(&mut self, flag: &str) -> Result<OsString> {
        self.arguments.pop_front().with_context(|| format!("`{flag}` needs a value after it"))
    }

    /// Directives are found in preprocessed text, for which Clang reads the header that was compiled.
    /// CMake names that header as well, and it must not be read twice.
    fn precompiled_header(&mut self) -> Result<()> {
        let compiled = self.next_value("-include-pch")?;
        let header = Path::new(&compiled).with_extension("");
        let mut others = self.arguments.iter().chain(&self.invocation.preprocessor);
        if !others.any(|argument| argument == header.as_os_str()) {
            self.invocation.preprocessor.extend(["-include-pch".into(), compiled]);
        }
        Ok(())
    }

    fn flag_with_value(&mut self, argument: &OsStr) -> Result<bool> {
        const OWN: &[&str] = &["-o", "-x", "-l", "-MF", "-MT", "-MQ"];
        let bytes = argument.as_bytes();
        let may_join = |name: &str| name.len() <= 3 || name.starts_with("-i");
        let names = [OWN, PREPROCESSOR_WITH_VALUE, LINKER_WITH_VALUE, COMMON_WITH_VALUE];
        let found = names.into_iter().flatten().find_map(|&name| {
            let joined = bytes.strip_prefix(name.as_bytes())?;
            (joined.is_empty() || may_join(name) && !matches!(name, "-u" | "-e" | "-z"))
                .then_some((name, joined))
        });
        let (name, value) = match found {
            _ if bytes == b"-include-pch" => return self.precompiled_header().map(|()| true),
            Some((name, b"")) => (name, self.next_value(name)?),
            Some((name, joined)) => (name, OsStr::from_bytes(joined).to_owned()),
            None => return Ok(false),
        };
        let invocation = &mut self.invocation;
        match name {
            "-o" => invocation.output = Some(value.into()),
            "-x" => self.forced_kind = kind_named(&value.to_string_lossy())?,
            "-l" | "-L" => {
                let flag = [OsStr::new(name), &value].into_iter().collect();
                invocation.link.push(LinkItem::Flag(flag));
            }
            "-MF" | "-MT" | "-MQ" => {
                invocation.dependencies.has_file |= name == "-MF";
                invocation.dependencies.has_target |= name != "-MF";
                invocation.dependencies.flags.extend([name.into(), value]);
            }
            // Build systems hand precompiled headers to Clang this way.
            "-Xclang" if value == "-include" || value == "-include-pch" => {
                self.next_value(name)?;
                self.arguments.push_front(value);
            }
            "-Xpreprocessor" if value == "-fopenmp" => {}
            _ if PREPROCESSOR_WITH_VALUE.contains(&name) => {
                invocation.preprocessor.extend([name.into(), value])
            }
            _ if LINKER_WITH_VALUE.contains(&name) => {
                invocation.link.extend([name.into(), value].map(LinkItem::Flag))
            }
            _ => invocation.common.extend([name.into(), value]),
        }
        Ok(true)
    }

    fn input(&mut self, path: PathBuf) -> Result<()> {
        let kind = match &self.forced_kind {
            Some(kind) => Some(kind.clone()),
            None if self.invocation.fortran.is_compiler && path == Path::new("-") => {
                kind_named("f95")?
            }
            None => kind_of(&path, self.driver)?,
        };
        let invocation = &mut self.invocation;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match kind {
            Some(kind) => {
                invocation.link.push(LinkItem::Source(invocation.sources.len()));
                invocation.sources.push(Source { path, kind });
            }
            None if matches_any(&name, &["libomp.so*", "libgomp.so*", "libiomp5.so*"]) => {}
            None => invocation.link.push(LinkItem::File(path)),
        }
        Ok(())
    }
}

fn openmp_date(version: &str) -> Result<u32> {
    Ok(match version {
        "45" => 201511,
        "50" => 201811,
        "51" => 202011,
        "52" => 202111,
        "60" => 202411,
        _ => bail!("-fopenmp-version must be 45, 50, 51, 52 or 60, not `{version}`"),
    })
}

fn kind_named(name: &str) -> Result<Option<SourceKind>> {
    Ok(Some(match name {
        "none" => return Ok(None),
        "c" | "cpp-output" => SourceKind::Code(Language::C),
        "c++" | "c++-cpp-output" => SourceKind::Code(Language::Cxx),
        "c-header" | "c++-header" | "assembler" | "assembler-with-cpp" => {
            SourceKind::Other(name.into())
        }
        _ if let Some(form) = Form::named(name) => SourceKind::Fortran(form),
        _ => bail!("Warpline compiles C, C++ and Fortran, not `-x {name}`"),
    }))
}

/// A file of no known kind is for the linker.
fn kind_of(path: &Path, driver: Language) -> Result<Option<SourceKind>> {
    if let Some(form) = Form::of(path) {
        return Ok(Some(SourceKind::Fortran(form)));
    }
    let is_cxx = driver == Language::Cxx;
    kind_named(match path.extension().unwrap_or_default().to_string_lossy().as_ref() {
        _ if path == Path::new("-") => {
            if is_cxx {
                "c++"
            } else {
                "c"
            }
        }
        "c" | "i" if !is_cxx => "c",
        "c" | "i" | "ii" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" => "c++",
        "h" if !is_cxx => "c-header",
        "h" | "hh" | "hpp" | "hxx" | "H" => "c++-header",
        "s" => "assembler",
        "S" | "sx" => "assembler-with-cpp",
        "cu" | "hip" | "cuf" | "CUF" | "m" | "mm" | "hlsl" => {
            bail!(
                "{} is not C, C++ or Fortran; if it is C or C++, put `-x c` or `-x c++` before it",
                path.display()
            )
        }
        _ => "none",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Invocation> {
        let arguments = line.split(' ').map(OsString::from).collect();
        let mut invocation = Invocation::parse(Language::C, arguments)?;
        let is_default = invocation.has_common(&["-ffp-contract=fast-honor-pragmas"]);
        invocation.common.drain(..4 + usize::from(is_default));
        Ok(invocation)
    }

    #[test]
    fn flags_go_to_their_stages() {
        let invocation =
            parse("-DA -I inc -Wall -Ofast -c a.c -o a.o -l m -Wl,-z,now -MD -MT t -undef -P")
                .unwrap();
        assert_eq!(invocation.preprocessor, ["-D", "A", "-I", "inc", "-undef"]);
        assert_eq!(invocation.warnings, ["-Wall"]);
        assert_eq!(invocation.common, ["-O3", "-ffast-math"]);
        assert_eq!(invocation.dependencies.flags, ["-MD", "-MT", "t"]);
        let flag = |text: &str| LinkItem::Flag(text.into());
        assert_eq!(invocation.link, [LinkItem::Source(0), flag("-lm"), flag("-Wl,-z,now")]);
        assert_eq!((invocation.stage, invocation.optimisation), (Stage::Object, Some(3)));
    }

    #[test]
    fn other_compilers_offload_flags_leave_nothing_behind() {
        for line in [
            "-fiopenmp -fopenmp-targets=spir64 -Xopenmp-target-backend -device",
            "-fopenmp --offload-arch=sm_90 -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx906 -lomp",
            "-fopenmp -foffload=nvptx-none -foffload-options=-lm -flto",
            "-mp=gpu -gpu=cc80 -Minfo=mp -tp zen3",
        ] {
            let invocation = parse(line).unwrap();
            assert!(invocation.common.is_empty() && invocation.link.is_empty(), "{line}");
            assert!(invocation.remarks.is_empty(), "{line}");
        }
        assert!(
            parse("-gpu=cc80,mem:managed").unwrap().remarks[0].contains("unified_shared_memory")
        );
    }

    #[test]
    fn a_restriction_for_one_side_holds_for_both_and_a_liberty_for_neither() {
        for line in [
            "-no-fma",
            "-gpu=cc80,nofma,fastmath",
            "-Xarch_device -ffp-contract=off -Xarch_host -ffast-math",
            "-Xopenmp-target=nvptx64 -ffp-contract=off -Xarch_device -ffast-math",
            "-Xcuda-ptxas --fmad=false",
            "-foffload-options=nvptx-none=-ffp-contract=off",
            "-foffload=-ffp-contract=off",
        ] {
            assert_eq!(parse(line).unwrap().common, ["-ffp-contract=off"], "{line}");
        }
        for line in ["-fp-model strict", "-fp-model=strict"] {
            assert_eq!(parse(line).unwrap().common, ["-ffp-model=strict"], "{line}");
        }
    }

    #[test]
    fn bad_flags_say_what_is_wrong() {
        for (line, words) in [
            ("a.c -o", "needs a value"),
            ("--emit=sass", "--emit=ptx"),
            ("k.cu", "not C, C++ or Fortran"),
            ("@missing", "response file"),
            ("a.c -Xarch_device -DWIDTH=32", "`-DWIDTH=32` cannot follow `-Xarch_device`"),
            ("a.c -Xarch_host -UNDEBUG", "one compilation serves host and device"),
        ] {
            assert!(parse(line).unwrap_err().to_string().contains(words), "{line}");
        }
    }
}
