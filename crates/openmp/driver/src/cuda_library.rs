//! Stores the stand-in for CUDA's runtime where the dynamic loader can be sent for it.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use object::{Import, Object};
use warpline_embedded::{CUDA_ALIASES, CUDA_LIBRARY, CUDA_LIBRARY_NAME, DRIVER_GUARD};
use warpline_toolchain::Toolchain;

use crate::files::{in_cache, keep};

/// A folder that holds it under all its names. It is compared on every use, so a damaged cache mends itself.
pub fn cuda_folder() -> Result<PathBuf> {
    let fill = |cache: PathBuf| -> io::Result<PathBuf> {
        let folder = cache.join(format!("cuda-{:016x}", xxhash_rust::xxh3::xxh3_64(CUDA_LIBRARY)));
        keep(&folder.join(CUDA_LIBRARY_NAME), CUDA_LIBRARY)?;
        for alias in CUDA_ALIASES {
            match symlink(CUDA_LIBRARY_NAME, folder.join(alias)) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        Ok(folder)
    };
    in_cache(fill).context("cannot store the simulator's CUDA runtime; set XDG_CACHE_HOME to a folder that you can write")
}

/// Stores the library that refuses any other CUDA runtime in that folder, and gives its name there.
pub fn driver_guard(folder: &Path) -> Result<String> {
    let name = format!("guard-{:016x}.so", xxhash_rust::xxh3::xxh3_64(DRIVER_GUARD));
    keep(&folder.join(&name), DRIVER_GUARD)?;
    Ok(name)
}

/// Whether a program asks for it of one of the libraries that the stand-in replaces.
pub fn is_from_cuda(import: &Import<'_>) -> bool {
    CUDA_ALIASES.iter().any(|alias| alias.as_bytes() == import.library())
}

/// Builds a library in that folder which refuses, by name, each of NVIDIA's functions among these that
/// the stand-in lacks. A program that binds all its names at once could else not even start.
pub fn cuda_refusals(imports: &[Import<'_>]) -> Result<Option<String>> {
    let served = object::File::parse(CUDA_LIBRARY)?.exports()?;
    let is_missing = |import: &&Import<'_>| {
        is_from_cuda(import)
            && served.iter().all(|export| export.name() != import.name())
            && import.name().iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let names =
        imports.iter().filter(is_missing).map(|import| String::from_utf8_lossy(import.name()));
    let functions: String = names
        .map(|name| format!("void {name}(void) {{ __cudaWarplineRefuse(\"{name}\"); }}\n"))
        .collect();
    if functions.is_empty() {
        return Ok(None);
    }
    let name = format!("refusals-{:016x}.so", xxhash_rust::xxh3::xxh3_64(functions.as_bytes()));
    let scratch =
        tempfile::TempDir::new().context("cannot make a temporary folder; check TMPDIR")?;
    let (source, library) = (scratch.path().join("refusals.c"), scratch.path().join(&name));
    fs::write(&source, format!("void __cudaWarplineRefuse(const char *);\n{functions}"))?;
    let mut clang = Command::new(Toolchain::find()?.program("clang"));
    clang.args(["-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", "-o"]).args([&library, &source]);
    ensure!(clang.status()?.success(), "cannot build the refusals of CUDA's functions");
    keep(&cuda_folder()?.join(&name), &fs::read(library)?)?;
    Ok(Some(name))
}
