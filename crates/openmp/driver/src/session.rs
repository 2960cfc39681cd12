//! What all the stages of one invocation share, and how they start Clang.

use std::ffi::OsString;
use std::fmt;
use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, bail};
use warpline_omp_syntax::Language;
use warpline_toolchain::Toolchain;

use crate::files::{self, Scratch};
use crate::flags::{Invocation, LinkItem, Source, SourceKind};

const TUNABLES: &str = "GLIBC_TUNABLES";

/// A failure whose messages have been printed already.
#[derive(Debug)]
pub struct Reported;

impl fmt::Display for Reported {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the compile failed")
    }
}

impl std::error::Error for Reported {}

pub struct Session {
    pub invocation: Invocation,
    /// `c++` links the C++ library.
    pub driver: Language,
    pub toolchain: Toolchain,
    pub scratch: Scratch,
    pub colour: bool,
    include_folder: PathBuf,
}

impl Session {
    pub fn new(driver: Language, invocation: Invocation) -> Result<Self> {
        for remark in &invocation.remarks {
            eprintln!("warpline: warning: {remark}");
        }
        let colour = !invocation
            .has_common(&["-fno-color-diagnostics", "-fdiagnostics-color=never"])
            && (stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()
                || invocation.has_common(&["-fcolor-diagnostics", "-fdiagnostics-color=always"]));
        Ok(Session {
            invocation,
            driver,
            toolchain: Toolchain::find()?,
            scratch: Scratch::new()?,
            colour,
            include_folder: files::include_folder()?,
        })
    }

    /// Where files that outlast the invocation are kept.
    pub fn cache_folder(&self) -> &Path {
        self.include_folder.parent().expect("the header's folder lies in the cache")
    }

    pub fn link_flags(&self) -> impl Iterator<Item = &OsString> {
        self.invocation.link.iter().filter_map(|item| match item {
            LinkItem::Flag(flag) => Some(flag),
            _ => None,
        })
    }

    /// Clang with the flags for every stage.
    pub fn clang(&self) -> Command {
        let name = if self.driver == Language::Cxx { "clang++" } else { "clang" };
        let mut command = Command::new(self.toolchain.program(name));
        // With its heap in huge pages, Clang takes a twentieth less time, and its fork for the facts copies fewer tables.
        if std::env::var_os(TUNABLES).is_none() {
            command.env(TUNABLES, "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x1000000");
        }
        command.args(["-Qunused-arguments", "-Wno-unknown-warning-option"]);
        // Other compilers, and Clang before 19, take `object.template f(x)`.
        command.arg("-Wno-error=missing-template-arg-list-after-template-kw");
        command.args(self.colour.then_some("-fcolor-diagnostics")).args(&self.invocation.common);
        command
    }

    /// Clang, ready to read the user's own text.
    pub fn clang_for_source(&self) -> Command {
        let mut command = self.clang();
        command.arg(format!("-D_OPENMP={}", self.invocation.openmp_date));
        command.args(["-D__WARPLINE__=1", "-pthread", "-isystem"]).arg(&self.include_folder);
        command.args(&self.invocation.preprocessor).args(&self.invocation.warnings);
        command
    }

    /// The argument that makes a tool read more arguments from `text`.
    pub fn response_file(&self, name: &str, text: &[u8]) -> Result<OsString> {
        Ok(["@".as_ref(), self.scratch.write(name, text)?.as_os_str()].into_iter().collect())
    }

    /// Shows the command if that is asked for, and gives the words for a failure to start it.
    pub fn announce(&self, command: &Command) -> String {
        if self.invocation.verbose {
            eprintln!("warpline: {command:?}");
        }
        format!("cannot run {}", command.get_program().display())
    }

    /// Runs a tool that prints its own messages.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        let failure = self.announce(command);
        match command.status().context(failure)? {
            status if status.success() => Ok(()),
            status if status.code().is_some() => Err(Reported.into()),
            status => bail!("{} was stopped ({status})", command.get_program().display()),
        }
    }

    /// Runs a tool and keeps what it prints.
    pub fn capture(&self, command: &mut Command) -> Result<Output> {
        let failure = self.announce(command);
        let output = command.output().context(failure)?;
        if output.status.code().is_none() {
            bail!("{} was stopped ({})", command.get_program().display(), output.status);
        }
        Ok(output)
    }
}

/// Names `path` as an input in the language of `source`.
pub fn add_input<'a>(command: &'a mut Command, source: &Source, path: &Path) -> &'a mut Command {
    let language = match &source.kind {
        SourceKind::Code(Language::C) => "c",
        SourceKind::Code(Language::Cxx) => "c++",
        SourceKind::Fortran(_) => unreachable!("Flang reads Fortran"),
        SourceKind::Other(name) => name,
    };
    command.args(["-x", language]).arg(path)
}
