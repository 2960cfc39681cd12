//! Gets past faults of Flang 22's that would stop a valid program. But for `clauses`, `masked` and `workdistribute`, nothing here runs
//! unless Flang has refused the file, and its message says which repair to try.

pub mod clauses;
mod counters;
pub mod crash;
mod cycles;
mod directives;
mod host_variables;
mod masked;
pub mod regions;
pub mod workdistribute;

use std::io;

use crate::do_concurrent;
use crate::flang::{Flang, Reading, VERSION_FLAG};

const USUAL_VERSION: &str = "52";

/// The version of OpenMP that Flang advises for what it has refused.
fn advised_version(messages: &str) -> Option<&str> {
    let mut errors = messages.lines().filter(|line| line.contains("error: "));
    errors.find_map(|error| error.split_once(VERSION_FLAG)?.1.get(..2))
}

pub fn is_deprecation(message: &str) -> bool {
    message.contains("warning: ") && message.contains(" deprecated")
}

/// For a complaint that only came once the regions were repaired. Returns whether the input has changed.
pub fn change_directives(flang: &mut Flang, complaint: &str) -> io::Result<bool> {
    let Some(mut listing) = flang.listing()? else { return Ok(false) };
    let has_changed = directives::repair(&mut listing, complaint, &mut flang.added);
    has_changed.then(|| flang.substitute(listing)).transpose().map(|it| it.is_some())
}

/// Reads the input, or a copy with other directives. Gives Flang's last messages too.
pub fn read_source(flang: &mut Flang) -> io::Result<(Reading, Vec<u8>)> {
    let (mut may_choose_version, position) = (!flang.has_flag(VERSION_FLAG), flang.added.len());
    flang.added.extend(may_choose_version.then(|| format!("{VERSION_FLAG}{USUAL_VERSION}").into()));
    // What only Warpline's choice of a version deprecates must not fail a build.
    let mut may_hide_warnings = may_choose_version && flang.has_flag("-Werror");
    let mut outcome = flang.read()?;
    // No repair applies twice.
    while let (Reading::Failed, messages) = &outcome {
        let messages = String::from_utf8_lossy(messages);
        if let Some(version) = advised_version(&messages).filter(|_| may_choose_version) {
            flang.added[position] = format!("{VERSION_FLAG}{version}").into();
            may_choose_version = false;
        } else if may_hide_warnings && messages.lines().any(is_deprecation) {
            flang.added.push("-Wno-open-mp-usage".into());
            may_hide_warnings = false;
        } else {
            let Some(mut listing) = flang.listing()? else { break };
            let has_crashed = crash::has_crashed((&Reading::Failed, messages.as_bytes()));
            let has_changed = directives::repair(&mut listing, &messages, &mut flang.added)
                | (messages.contains(counters::SYMPTOM) && counters::declare(&mut listing))
                | (messages.contains(cycles::SYMPTOM) && cycles::name_loops(&mut listing))
                | (has_crashed && do_concurrent::remove_reductions(&mut listing));
            if !has_changed {
                break;
            }
            flang.substitute(listing)?;
        }
        outcome = flang.read()?;
    }
    let may_have_masked = match &outcome {
        (Reading::Forms { fir, .. }, _) => {
            fir.contains("\"omp.masked\"") || fir.contains("\"omp.master\"")
        }
        (_, messages) => String::from_utf8_lossy(messages).contains(regions::SYMPTOM),
    };
    if may_have_masked
        && let Some(mut listing) = flang.listing()?
        && masked::split(&mut listing)
    {
        flang.substitute(listing)?;
        outcome = flang.read()?;
    }
    Ok(outcome)
}
