//! The file through which a checked process hands its findings to `warpline check`.
//!
//! Each finding is saved as soon as it is made, since a faulty program may well crash later.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use warpline_findings::{Finding, REPORT_HEADER, Rank};

use super::{Check, Language, signals};

static JOURNAL: OnceLock<(File, Option<Rank>)> = OnceLock::new();

/// Starts the checker, which must come before the simulator allocates anything. The OpenMP runtime and
/// the CUDA runtime both call this, and the first call counts.
pub fn start(path: &Path) -> io::Result<&'static Check> {
    let check = crate::enable_check(Language::OpenMp);
    if !is_open() {
        let mut file = File::options().create(true).append(true).open(path)?;
        file.write_all(format!("{REPORT_HEADER}\n").as_bytes())?;
        if JOURNAL.set((file, Rank::of_this_process())).is_ok() {
            signals::save_crashes();
        }
    }
    Ok(check)
}

pub(super) fn is_open() -> bool {
    JOURNAL.get().is_some()
}

/// The checker, if this process has started it for `warpline check`.
pub fn active() -> Option<&'static Check> {
    is_open().then(|| crate::enable_check(Language::OpenMp))
}

/// Saves what the checker has found since the last call.
pub fn save() -> io::Result<()> {
    append(&active().map(Check::take_findings).unwrap_or_default())
}

pub fn append(findings: &[Finding]) -> io::Result<()> {
    write(&findings.iter().map(encode).collect::<String>())
}

pub(super) fn encode(finding: &Finding) -> String {
    finding.encode_for(JOURNAL.get().and_then(|(_, rank)| Some(rank.as_ref()?.number)))
}

/// It neither allocates nor locks, so a signal's handler may call it.
pub(super) fn write(text: &str) -> io::Result<()> {
    JOURNAL.get().map(|(file, _)| file).map_or(Ok(()), |mut file| file.write_all(text.as_bytes()))
}
