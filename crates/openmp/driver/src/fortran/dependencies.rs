//! `-M` and `-MD`, which Flang lacks. As in gfortran, a rule also makes the module files that a source
//! defines, and needs those that it uses.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::modules::Modules;
use super::{Flang, Job};
use crate::files;

/// The file that `-MD` asks for.
pub fn write_beside_output(flang: &Flang, job: &mut Job) -> Result<()> {
    let session = job.session;
    let target = session.invocation.output.as_deref();
    // The compile says again what the preprocessor has to say.
    let said = job.messages.len();
    let rule = rule(flang, job, target)?;
    job.messages.truncate(said);
    let beside = target.map_or_else(|| object_of(job.source), Into::into).with_extension("d");
    let file = session.invocation.dependencies.file().unwrap_or(&beside);
    files::publish(&session.scratch.write("fortran.d", rule)?, file)
}

fn object_of(source: &Path) -> PathBuf {
    Path::new(source.file_name().unwrap_or_default()).with_extension("o")
}

pub fn rule(flang: &Flang, job: &mut Job, object: Option<&Path>) -> Result<Vec<u8>> {
    let invocation = &job.session.invocation;
    let modules = Modules::of(&flang.act(job, &["-E"])?, false);
    let included = included_files(&flang.act(job, &["-w", "-fdebug-dump-provenance"])?);
    let flags = &invocation.dependencies.flags;
    let folder = invocation.fortran.module_folder.as_deref().unwrap_or("".as_ref());
    let file_in = |folder: &Path, name: &String| folder.join(format!("{name}.mod"));

    let named = flags.windows(2).filter_map(|pair| match pair[0].to_str()? {
        "-MT" => Some(pair[1].as_bytes().to_vec()),
        "-MQ" => Some(quoted(pair[1].as_ref())),
        _ => None,
    });
    let mut targets: Vec<_> = named.collect();
    if targets.is_empty() {
        targets.push(quoted(&object.map_or_else(|| object_of(job.source), Into::into)));
    }
    targets.extend(modules.defined.iter().map(|name| quoted(&file_in(folder, name))));

    let intrinsic = job.session.toolchain.root().join("include/flang");
    let used = modules.used.iter().filter_map(|name| {
        let folders =
            flang.search_folders().filter(|it| !it.starts_with(job.session.cache_folder()));
        let mut places = folders.map(|folder| file_in(folder, name));
        // One that is nowhere yet is for another rule to make.
        let unmade = || (!file_in(&intrinsic, name).exists()).then(|| file_in(folder, name));
        places.find(|path| path.exists()).or_else(unmade)
    });
    let needed = [job.source.to_owned()].into_iter().chain(included.iter().cloned()).chain(used);

    let mut rule = targets.join(&b' ');
    rule.push(b':');
    needed.for_each(|path| rule.extend([&b" "[..], &quoted(&path)].concat()));
    rule.push(b'\n');
    for path in included.iter().filter(|_| flags.iter().any(|flag| flag == "-MP")) {
        rule.extend([&quoted(path), &b":\n"[..]].concat());
    }
    Ok(rule)
}

/// The files after the first in Flang's account of where each byte came from. Unlike the preprocessed
/// text, it also names those that only define macros.
fn included_files(provenance: &[u8]) -> Vec<PathBuf> {
    const MARK: &[u8] = b" -> file ";
    let mut files = Vec::new();
    for line in provenance.split(|&byte| byte == b'\n') {
        let Some(at) = line.windows(MARK.len()).position(|it| it == MARK) else { continue };
        let rest = &line[at + MARK.len()..];
        let end = rest.windows(11).rposition(|it| it == b" replaces [").unwrap_or(rest.len());
        let path = Path::new(OsStr::from_bytes(&rest[..end]));
        let path = path.strip_prefix(".").unwrap_or(path).to_owned();
        if !files.contains(&path) {
            files.push(path);
        }
    }
    files.split_off(files.len().min(1))
}

/// A path as Make reads it.
fn quoted(path: &Path) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b' ' | b'\t' | b'#' => vec![b'\\', byte],
        b'$' => vec![byte, byte],
        _ => vec![byte],
    };
    path.as_os_str().as_bytes().iter().flat_map(escape).collect()
}
