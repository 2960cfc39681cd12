//! Gets past faults of Flang 22's that would stop a valid program. But for `masked`, nothing here runs unless
//! Flang has refused the file, and its message says which repair to try.

pub mod crash;
mod directives;
mod masked;
pub mod regions;

use std::io;

use crate::flang::{Flang, Reading, VERSION_FLAG};

const USUAL_VERSION: &str = "52";

/// The version of OpenMP that Flang advises for what it has refused.
fn advised_version(messages: &str) -> Option<&str> {
    let mut errors = messages.lines().filter(|line| line.contains("error: "));
    errors.find_map(|error| error.split_once(VERSION_FLAG)?.1.get(..2))
}

/// Reads the input, or a copy with other directives. Gives Flang's last messages too.
pub fn read_source(flang: &mut Flang) -> io::Result<(Reading, Vec<u8>)> {
    let (mut may_choose_version, position) = (!flang.has_flag(VERSION_FLAG), flang.added.len());
    flang.added.extend(may_choose_version.then(|| format!("{VERSION_FLAG}{USUAL_VERSION}").into()));
    let mut outcome = flang.read()?;
    // No repair applies twice.
    while let (Reading::Failed, messages) = &outcome {
        let messages = String::from_utf8_lossy(messages);
        if let Some(version) = advised_version(&messages).filter(|_| may_choose_version) {
            flang.added[position] = format!("{VERSION_FLAG}{version}").into();
            may_choose_version = false;
        } else {
            let Some(mut listing) = flang.listing()? else { break };
            if !directives::repair(&mut listing, &messages, &mut flang.added) {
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
