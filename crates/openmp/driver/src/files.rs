//! The files that the driver writes. An output appears whole or not at all.

use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io, thread};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

/// The header that `-fopenmp-force-usm` puts before each source. It lies beside `omp.h`.
pub const UNIFIED_HEADER: &str = "warpline_unified_memory.h";
const UNIFIED_HEADER_TEXT: &[u8] =
    b"#ifndef __ASSEMBLER__\n#pragma omp requires unified_shared_memory\n#endif\n";

/// A private folder for the stages' files. It is removed when dropped, on an interrupt and on a crash.
pub struct Scratch {
    /// The name that tools are given for it.
    path: PathBuf,
    _held: (fs::File, TempDir),
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("warpline-").tempdir();
        let folder = folder.context("cannot make a temporary folder; check TMPDIR")?;
        let (path, mut signals) = (folder.path().to_owned(), Signals::new([SIGINT, SIGTERM])?);
        thread::spawn(move || {
            for signal in signals.forever() {
                fs::remove_dir_all(&path).ok();
                signal_hook::low_level::emulate_default_handler(signal).ok();
            }
        });
        warpline_crash::remove_on_crash(folder.path());
        let opened = fs::File::open(folder.path())?;
        // LLVM's tools put a random digit for each `%` in an output's path, the folder's included.
        let path = match folder.path().as_os_str().as_encoded_bytes().contains(&b'%') {
            true => format!("/proc/{}/fd/{}", std::process::id(), opened.as_raw_fd()).into(),
            false => folder.path().to_owned(),
        };
        Ok(Scratch { path, _held: (opened, folder) })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(name);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

/// Moves a finished file to `output`, which may be `-` or a device such as `/dev/null`.
pub fn publish(finished: &Path, output: &Path) -> Result<()> {
    let attempt = || -> io::Result<()> {
        if output == Path::new("-") {
            return io::stdout().write_all(&fs::read(finished)?);
        }
        // Renaming would replace `/dev/stdout` itself, even where it leads to a plain file.
        if output.starts_with("/dev") && !output.starts_with("/dev/shm")
            || fs::metadata(output).is_ok_and(|existing| !existing.is_file())
        {
            return fs::write(output, fs::read(finished)?);
        }
        match fs::rename(finished, output) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                replace(output, &fs::read(finished)?, fs::metadata(finished)?.permissions())
            }
            result => result,
        }
    };
    attempt().with_context(|| format!("cannot write {}", output.display()))
}

fn replace(path: &Path, contents: &[u8], permissions: fs::Permissions) -> io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().prefix(".warpline-").tempfile_in(folder)?;
    file.write_all(contents)?;
    file.as_file().set_permissions(permissions)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// Makes a file of the cache hold `text`, and leaves it alone if it does.
pub fn keep(path: &Path, text: &[u8]) -> io::Result<()> {
    if !fs::read(path).is_ok_and(|cached| cached == text) {
        fs::create_dir_all(path.with_file_name(""))?;
        replace(path, text, fs::Permissions::from_mode(0o644))?;
    }
    Ok(())
}

/// A folder that holds `omp.h`. It outlasts the compile, since dependency files name the header.
///
/// The header is compared on every use, so a damaged cache mends itself.
pub fn include_folder() -> Result<PathBuf> {
    let header = warpline_abi::OMP_HEADER.as_bytes();
    let digest =
        header.iter().fold(0u32, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    let fill = |cache: PathBuf| -> io::Result<PathBuf> {
        let folder = cache.join(format!("include-{digest:08x}"));
        for (name, text) in [("omp.h", header), (UNIFIED_HEADER, UNIFIED_HEADER_TEXT)] {
            keep(&folder.join(name), text)?;
        }
        Ok(folder)
    };
    in_cache(fill).context("cannot store omp.h; set XDG_CACHE_HOME to a folder that you can write")
}

/// Has `fill` store something in Warpline's cache, and give its path.
pub fn in_cache(fill: impl Fn(PathBuf) -> io::Result<PathBuf>) -> io::Result<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    match caches.map(|caches| fill(caches.join("warpline"))) {
        Some(Ok(folder)) => Ok(folder),
        _ => private_temporary_folder().and_then(fill),
    }
}

/// For users without a home folder, as in many containers and package builds.
fn private_temporary_folder() -> io::Result<PathBuf> {
    let user = fs::metadata("/proc/self")?.uid();
    let folder = env::temp_dir().join(format!("warpline-cache-{user}"));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    match fs::symlink_metadata(&folder)?.uid() {
        owner if owner == user => Ok(folder),
        _ => Err(io::Error::other(format!("{} belongs to another user", folder.display()))),
    }
}
