//! Files that a program expects to find with its compiler, and that Flang cannot find or read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use crate::files;
use crate::session::Session;

/// A folder that holds `omp_lib.h`. Flang's own folder cannot be searched for it, since the intrinsic
/// modules there would be taken for the user's.
pub fn header_folder(session: &Session) -> Result<Option<PathBuf>> {
    let Ok(text) = fs::read(session.toolchain.root().join("include/flang/omp_lib.h")) else {
        return Ok(None);
    };
    let folder = session.cache_folder().join(format!("fortran-{:016x}", xxh3_64(&text)));
    files::keep(&folder.join("omp_lib.h"), &text).context("cannot store omp_lib.h")?;
    Ok(Some(folder))
}

/// Whether a module file is gfortran's, which compresses them.
pub fn is_gfortrans(module: &Path) -> bool {
    let mut start = [0; 2];
    let read =
        fs::File::open(module).and_then(|mut it| std::io::Read::read_exact(&mut it, &mut start));
    read.is_ok() && start == [0x1f, 0x8b]
}

/// A folder with an `mpif.h` and a module `mpi` for Flang, if those in `folders` are gfortran's. The
/// module is made from the header, so it has the same constants, and the routines have implicit interfaces.
pub fn mpi_folder(session: &Session, flang: &Path, folders: &[&Path]) -> Result<Option<PathBuf>> {
    let find = |name| folders.iter().map(|folder| folder.join(name)).find(|path| path.exists());
    let (Some(module), Some(header)) = (find("mpi.mod"), find("mpif.h")) else { return Ok(None) };
    if !is_gfortrans(&module) {
        return Ok(None);
    }
    let (mut headers, mut in_c) = (BTreeMap::new(), String::new());
    for entry in fs::read_dir(Path::new(".").join(header.with_file_name("")))?.flatten() {
        let read = || fs::read(entry.path()).map(|it| String::from_utf8_lossy(&it).into_owned());
        match entry.file_name().to_string_lossy() {
            name if name.starts_with("mpif") && name.ends_with(".h") => {
                headers.insert(name.into_owned(), without_quadruple_precision(&read()?));
            }
            name if name == "mpi.h" || name == "mpi_proto.h" => in_c += &read()?,
            _ => {}
        }
    }
    let in_fortran: String = headers.values().map(String::as_str).collect();
    let source = mpi_module(&in_fortran.to_lowercase(), &in_c.to_lowercase());
    let digest = xxh3_64([source.as_str(), &in_fortran].concat().as_bytes());
    let folder = session.cache_folder().join(format!("mpi-{digest:016x}"));
    let keep = |name: &str, text: &[u8]| {
        files::keep(&folder.join(name), text).with_context(|| format!("cannot store {name}"))
    };
    headers.iter().try_for_each(|(name, text)| keep(name, text.as_bytes()))?;
    if !folder.join("mpi.mod").exists() {
        store_modules(session, flang, &source, &["mpi".to_owned()], &folder, &header)?;
    }
    Ok(Some(folder))
}

/// Has Flang make the files of a source's modules, and puts them in a folder of the cache in the order given. The source
/// may include what is there. `original` is what it was made from.
pub fn store_modules(
    session: &Session,
    flang: &Path,
    source: &str,
    modules: &[String],
    folder: &Path,
    original: &Path,
) -> Result<()> {
    let scratch = tempfile::tempdir_in(session.scratch.path(""))
        .context("cannot make a folder for module files")?;
    let path = scratch.path().join("modules.f90");
    fs::write(&path, source).with_context(|| format!("cannot write {}", path.display()))?;
    let mut command = Command::new(flang);
    command.args(["-fc1", "-fsyntax-only", "-w", "-I"]).arg(folder).arg("-module-dir");
    let output = session.capture(command.arg(scratch.path()).arg(&path))?;
    let said = String::from_utf8_lossy(&output.stderr);
    let first_error =
        said.lines().find_map(|line| line.split_once(": error: ")).unwrap_or_default().1;
    ensure!(output.status.success(), "Flang cannot read {}: {first_error}", original.display());
    modules.iter().map(|name| format!("{name}.mod")).try_for_each(|name| {
        let text = fs::read(scratch.path().join(&name));
        text.and_then(|it| files::keep(&folder.join(&name), &it))
            .with_context(|| format!("cannot store {name}"))
    })
}

/// Leaves out the interfaces of `MPI_Sizeof` for `real128`, a kind that Flang may be built without.
fn without_quadruple_precision(header: &str) -> String {
    let (mut kept, mut start) = (String::new(), 0);
    for line in header.split_inclusive('\n') {
        let statement = line.trim_start().to_ascii_lowercase();
        if statement.starts_with("subroutine ") {
            start = kept.len();
        }
        kept += line;
        if statement.starts_with("end subroutine") && kept[start..].contains("(REAL128)") {
            kept.truncate(start);
        }
    }
    kept
}

/// Names each routine that C's header declares and Fortran's does not, so that `only:` can too.
fn mpi_module(in_fortran: &str, in_c: &str) -> String {
    let is_separator = |it: char| !it.is_ascii_alphanumeric() && it != '_';
    let code = in_fortran.lines().map(|line| line.split('!').next().unwrap_or_default());
    let taken: BTreeSet<_> = code.flat_map(|line| line.split(is_separator)).collect();
    let declared = in_c.split('(').filter_map(|head| {
        let mut words = head.rsplit(is_separator).filter(|word| !word.is_empty());
        let name = words.next().filter(|name| name.starts_with("mpi_") && !taken.contains(name));
        name.filter(|_| words.next() == Some("int"))
    });
    let lines = declared.collect::<BTreeSet<_>>().into_iter().map(|it| format!("external {it}\n"));
    format!("module mpi\ninclude 'mpif.h'\n{}end module\n", lines.collect::<String>())
}
