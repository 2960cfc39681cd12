//! Stores the stand-in for CUDA's runtime where the dynamic loader can be sent for it.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result};
use warpline_embedded::{CUDA_ALIASES, CUDA_LIBRARY, CUDA_LIBRARY_NAME};

use crate::files::{in_cache, replace};

/// A folder that holds it under all its names. It is compared on every use, so a damaged cache mends itself.
pub fn cuda_folder() -> Result<PathBuf> {
    let fill = |cache: PathBuf| -> io::Result<PathBuf> {
        let folder = cache.join(format!("cuda-{:016x}", xxhash_rust::xxh3::xxh3_64(CUDA_LIBRARY)));
        let library = folder.join(CUDA_LIBRARY_NAME);
        if !fs::read(&library).is_ok_and(|cached| cached == CUDA_LIBRARY) {
            fs::create_dir_all(&folder)?;
            replace(&library, CUDA_LIBRARY, fs::Permissions::from_mode(0o755))?;
        }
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
