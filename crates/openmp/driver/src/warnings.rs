//! Sifts what Clang says about the original source, which it reads without its directives.
//!
//! A variable that only a directive names looks unused to it, and the two functions of a
//! `declare variant` block look like one defined twice.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use warpline_c_facts::{Message, Outcome};
use warpline_omp_syntax::lexer::{Lexer, TokenKind};
use warpline_omp_syntax::text::users_files;

/// Other compilers define these when they compile for a GPU.
const DEVICE_MACROS: [&str; 2] = ["__NVPTX__", "__CUDA_ARCH__"];

/// Switches off the warning about them.
pub const NO_DEVICE_MACROS: &str = "-Wno-device-macros";

const ADVICE: &str = "is never defined, since one compilation serves the host and the GPU: \
    select device code with '#pragma omp declare variant ... match(device = {kind(gpu)})' or a \
    metadirective, or test 'omp_is_initial_device()' [-Wdevice-macros]";

/// Warnings and errors, each followed by its notes.
pub struct Messages(Vec<Vec<Message>>);

impl Messages {
    /// Runs `command`, and leaves out the complaints about unused names that the directives of
    /// `preprocessed` use.
    pub fn review(command: Command, preprocessed: &[u8], watches_macros: bool) -> Outcome<Self> {
        let macros = if watches_macros { &DEVICE_MACROS[..] } else { &[] };
        let (all, used) =
            (warpline_c_facts::review(command, macros, ADVICE)?, names_in_directives(preprocessed));
        let is_deserved = |group: &&[Message]| {
            let Message { option, names, .. } = &group[0];
            let is_about_use = option.starts_with("unused-") || option.starts_with("unneeded-");
            !(is_about_use && names.iter().any(|name| used.contains(name.as_bytes())))
        };
        Ok(Messages(Message::groups(&all).filter(is_deserved).map(<[Message]>::to_vec).collect()))
    }

    /// Keeps what `-W` flags control. The other errors count only if the rewritten text has some.
    pub fn only_warnings(mut self) -> Self {
        self.0.retain(|group| !group[0].is_error() || !group[0].option.is_empty());
        self
    }

    pub fn only_device_macros(mut self) -> Self {
        self.0.retain(|group| group[0].words.ends_with(ADVICE));
        self
    }

    pub fn has_error(&self) -> bool {
        self.0.iter().any(|group| group[0].is_error())
    }

    pub fn text(&self) -> String {
        self.0.iter().flatten().map(|message| message.rendered.as_str()).collect()
    }
}

/// Whether one of the user's own files has the name of a device macro, which it may then test.
pub fn may_test_device_macros(preprocessed: &[u8]) -> bool {
    let files = users_files(preprocessed);
    let contents = files.iter().filter_map(|name| std::fs::read(OsStr::from_bytes(name)).ok());
    contents.into_iter().any(|bytes| {
        DEVICE_MACROS.iter().any(|name| String::from_utf8_lossy(&bytes).contains(name))
    })
}

fn names_in_directives(preprocessed: &[u8]) -> HashSet<&[u8]> {
    let lines = preprocessed.split(|&byte| byte == b'\n');
    let directives = lines.filter_map(|line| line.trim_ascii_start().strip_prefix(b"#pragma omp"));
    let names = directives.flat_map(|text| {
        let words = Lexer::new(text).filter(|token| token.kind == TokenKind::Identifier);
        words.map(|token| &text[token.range()])
    });
    names.collect()
}
