//! The source as Flang's preprocessor leaves it, and the changed copies of that which Flang reads in its place.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, PathBuf};
use std::process::Command;
use std::{fs, io};

use super::{Flang, NO_SYMBOLS};
use crate::source::{Directive, Line, Listing};

/// How deep `include` lines are followed for a listing.
const DEEPEST_INCLUDE: usize = 8;
/// `-E` continues lines after this column, whatever their length may be.
const USUAL_WIDTH: usize = 72;

/// `-E` leaves an `include` line as it is.
fn with_includes_for_preprocessor(text: &[u8]) -> Vec<u8> {
    let convert = |line: &[u8]| match str::from_utf8(line).ok().and_then(Line::included) {
        Some(file) => format!("#include \"{file}\"\n").into_bytes(),
        None => line.to_vec(),
    };
    text.split_inclusive(|&byte| byte == b'\n').flat_map(convert).collect()
}

/// Whether `wanted` is the last of itself and `other` among the arguments.
fn is_chosen(arguments: &[OsString], wanted: &str, other: &str) -> bool {
    arguments.iter().rfind(|it| *it == wanted || *it == other).is_some_and(|it| it == wanted)
}

/// The length of a line, if the form is fixed and that has a limit.
fn width(arguments: &[OsString]) -> Option<usize> {
    let given =
        arguments.iter().rev().find_map(|it| it.to_str()?.strip_prefix("-ffixed-line-length="));
    let width = given.map_or(Some(USUAL_WIDTH), |it| it.parse().ok().filter(|&it| it > 0));
    width.filter(|_| is_chosen(arguments, "-ffixed-form", "-ffree-form"))
}

fn has_escapes(arguments: &[OsString]) -> bool {
    is_chosen(arguments, "-fbackslash", "-fno-backslash")
}

/// What `flang -E` has written with these arguments, as a source that means what the original did.
pub fn corrected_expansion(output: Vec<u8>, arguments: &[OsString]) -> Vec<u8> {
    let is_source = !arguments.iter().any(|it| it == "-P" || it == "-dM");
    let has_other_width = is_chosen(arguments, "-ffixed-form", "-ffree-form")
        && width(arguments) != Some(USUAL_WIDTH);
    match is_source && (has_other_width || output.contains(&b'\\') && !has_escapes(arguments)) {
        true => Listing::read(&output, has_escapes(arguments)).write(width(arguments)),
        false => output,
    }
}

impl Flang<'_> {
    /// The input with its macros expanded and its files included. Gives nothing if that fails.
    pub fn listing(&mut self) -> io::Result<Option<Listing>> {
        if self.listing.is_some() {
            return Ok(self.listing.clone());
        }
        let source = path::absolute(self.job.source)?;
        let written = fs::read(&source)?;
        let written = written.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&written);
        let mut text = [b"#line 1 \"", source.as_os_str().as_bytes(), b"\"\n", written].concat();
        let folder = source.parent().unwrap_or(&source);
        for _ in 0..DEEPEST_INCLUDE {
            let copy = self.write_copy("expanded", &with_includes_for_preprocessor(&text))?;
            let mut command = Command::new(self.job.flang);
            command.env(NO_SYMBOLS, "1").args(["-fc1", "-E", "-I"]).arg(folder);
            (self.job.announce)(command.args(self.arguments()).arg(copy));
            let output = command.output()?;
            let listing = Some(Listing::read(&output.stdout, has_escapes(self.job.arguments)))
                .filter(|_| output.status.success());
            let Some(listing) = listing else { break };
            text = listing.write(width(self.job.arguments));
            let is_whole = listing.lines.iter().all(|line| Line::included(&line.text).is_none());
            self.listing = Some(listing);
            if is_whole {
                break;
            }
        }
        Ok(self.listing.clone())
    }

    /// The input's listing, unless the source's directives are sure to be as they are written.
    pub fn listing_if_needed(&mut self) -> io::Result<Option<Listing>> {
        let text = fs::read(self.job.source)?;
        let has_macros = |directive: &Directive| {
            let defined =
                self.job.arguments.iter().filter_map(|it| it.to_str()?.split(['=', '(']).next());
            let mut names = defined.map(|it| it.trim_start_matches("-D").to_ascii_lowercase());
            names.any(|name| directive.identifiers().any(|it| it == name))
        };
        let is_needed = self.listing.is_some()
            || text
                .split(|&byte| byte == b'\n')
                .any(|line| line.trim_ascii_start().starts_with(b"#"))
            || Directive::all(&text).iter().any(|it| has_macros(&it.1));
        if is_needed { self.listing() } else { Ok(None) }
    }

    /// A copy has the source's name, from which Flang takes those of its own files.
    fn write_copy(&self, folder: &str, text: &[u8]) -> io::Result<PathBuf> {
        let folder = self.job.scratch.join(folder);
        let path = folder.join(self.job.source.file_name().unwrap_or_default());
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).map(|()| path)
    }

    /// Makes a changed listing the input.
    pub fn substitute(&mut self, listing: Listing) -> io::Result<()> {
        self.input = self.write_copy("copy", &listing.write(width(self.job.arguments)))?;
        self.listing = Some(listing);
        Ok(())
    }
}
