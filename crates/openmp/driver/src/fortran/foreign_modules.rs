//! Keeps Flang's own versions of the module files that gfortran has written for a library.
//!
//! Each folder that has such files gets a twin in the cache, which is searched just before it. A module is put there
//! when Flang first stumbles on it.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use warpline_fortran::gfortran::Translation;
use xxhash_rust::xxh3::xxh3_64;

use super::supplied::{is_gfortrans, store_modules};
use crate::session::Session;

/// A change to the translation takes a new number.
const VERSION: u32 = 1;

pub struct Twin {
    original: PathBuf,
    translated: PathBuf,
}

impl Twin {
    fn of(session: &Session, folder: &Path) -> Option<Self> {
        // Those where this build writes its own are left from an earlier one.
        let original = fs::canonicalize(folder).ok()?;
        let own = [Some(Path::new(".")), session.invocation.fortran.module_folder.as_deref()];
        if own.into_iter().flatten().any(|it| fs::canonicalize(it).is_ok_and(|it| it == original)) {
            return None;
        }
        let paths = fs::read_dir(&original).ok()?.flatten().map(|entry| entry.path());
        let modules =
            paths.filter(|it| it.extension().is_some_and(|it| it == "mod") && is_gfortrans(it));
        let state = |path: PathBuf| {
            fs::metadata(&path).ok().map(|it| (path, it.size(), it.mtime(), it.mtime_nsec()))
        };
        let mut states: Vec<_> = modules.filter_map(state).collect();
        states.sort();
        let digest = xxh3_64(format!("{states:?}").as_bytes());
        let translated = session.cache_folder().join(format!("gfortran-{VERSION}-{digest:016x}"));
        (!states.is_empty()).then_some(Twin { original, translated })
    }

    fn file(&self, module: &str) -> Option<PathBuf> {
        Some(self.original.join(format!("{module}.mod"))).filter(|it| is_gfortrans(it))
    }
}

/// Adds the twins to Flang's arguments.
pub fn add_twins(session: &Session, arguments: &mut Vec<OsString>) -> Vec<Twin> {
    let mut twins = Vec::new();
    for index in (1..arguments.len()).rev() {
        if arguments[index - 1] == "-I"
            && let Some(twin) = Twin::of(session, arguments[index].as_ref())
        {
            arguments.splice(index..index, [twin.translated.clone().into(), "-I".into()]);
            twins.insert(0, twin);
        }
    }
    twins
}

/// The start of Flang's message and the module's name, if a line says that its file is gfortran's. Flang complains of
/// each byte, since gfortran compresses them.
pub fn unreadable(line: &str) -> Option<(&str, &str)> {
    let (start, rest) = line.split_once("Cannot parse module file for module '")?;
    Some((start, rest.split_once("': bad character (0x1f)")?.0))
}

/// Gives whether Flang can now read the module.
pub fn translate(session: &Session, flang: &Path, twins: &[Twin], module: &str) -> Result<bool> {
    let Some(twin) = twins.iter().find(|it| it.file(module).is_some()) else { return Ok(false) };
    let find = |name: &str| fs::read(twin.file(name)?).ok();
    let intrinsic = session.toolchain.root().join("include/flang");
    let Some(Translation { source, modules, .. }) = Translation::of(module, &find, &intrinsic)
    else {
        return Ok(false);
    };
    let original = twin.original.join(format!("{module}.mod"));
    store_modules(session, flang, &source, &modules, &twin.translated, &original).map(|()| true)
}
