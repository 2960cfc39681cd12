//! Gets past faults of Flang 22's that would stop a valid program. Nothing here runs unless Flang has
//! refused the file, and its message says which repair to try.

mod directives;
pub mod regions;

use std::os::unix::ffi::OsStrExt;
use std::{fs, io, path};

use self::directives::Rewritten;
use crate::Job;
use crate::flang::{Flang, Reading, VERSION_FLAG};

const USUAL_VERSION: &str = "52";

/// The version of OpenMP that Flang advises for what it has refused.
fn advised_version(messages: &str) -> Option<&str> {
    let mut errors = messages.lines().filter(|line| line.contains("error: "));
    errors.find_map(|error| error.split_once(VERSION_FLAG)?.1.get(..2))
}

/// Reads the job's source, or a copy with other directives. Gives Flang's last messages too.
pub fn read_source(job: &Job, flang: &mut Flang) -> io::Result<(Reading, Vec<u8>)> {
    let mut may_choose_version = !flang.has_flag(VERSION_FLAG);
    flang.added.extend(may_choose_version.then(|| format!("{VERSION_FLAG}{USUAL_VERSION}").into()));
    let mut outcome = flang.read()?;
    let mut rewritten = None;
    // No repair applies twice.
    while let (Reading::Failed, messages) = &outcome {
        let messages = String::from_utf8_lossy(messages);
        if let Some(version) = advised_version(&messages).filter(|_| may_choose_version) {
            flang.added[0] = format!("{VERSION_FLAG}{version}").into();
            may_choose_version = false;
        } else {
            let text = || fs::read(job.source).unwrap_or_default();
            let rewritten =
                rewritten.get_or_insert_with(|| Rewritten { text: text(), flags: Vec::new() });
            if !rewritten.repair(&messages) {
                break;
            }
            use_copy(job, flang, rewritten)?;
        }
        outcome = flang.read()?;
    }
    Ok(outcome)
}

/// The copy has the source's name and lines in every message, and includes the same files.
fn use_copy(job: &Job, flang: &mut Flang, rewritten: &mut Rewritten) -> io::Result<()> {
    let source = path::absolute(job.source)?;
    if flang.input == job.source {
        flang
            .added
            .extend(source.parent().into_iter().flat_map(|folder| ["-I".into(), folder.into()]));
        let folder = job.scratch.join("copy");
        fs::create_dir(&folder)?;
        flang.input = folder.join(source.file_name().unwrap_or_default());
    }
    flang.added.extend(rewritten.flags.drain(..).map(Into::into));
    let text = rewritten.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&rewritten.text);
    fs::write(&flang.input, [b"#line 1 \"", source.as_os_str().as_bytes(), b"\"\n", text].concat())
}
