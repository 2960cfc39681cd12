//! Finds the directive on which Flang crashes, by reading the source with fewer and fewer of them.

use std::io;

use warpline_diagnostics::Cause;

use crate::Refusal;
use crate::flang::{Flang, Reading};
use crate::source::{Directive, Line, Listing, Sources};

/// Whether Flang has failed without saying where.
pub fn has_crashed((reading, messages): (&Reading, &[u8])) -> bool {
    let messages = String::from_utf8_lossy(messages);
    let is_error = |line: &str| line.contains("error: ") && !line.contains("internal error");
    matches!(reading, Reading::Failed) && !messages.lines().any(is_error)
}

/// The listing without the constructs that start at this line or later.
fn up_to(listing: &Listing, end: usize) -> Listing {
    let mut open = Vec::<(String, bool)>::new();
    let is_kept = |(index, line): &(usize, &Line)| {
        let Some(Directive { text, .. }) = line.directive() else { return true };
        let text = text.replace(' ', "").replace("nowait", "");
        let Some(name) = text.strip_prefix("end").and_then(|it| it.split('(').next()) else {
            open.push((text, *index < end));
            return *index < end;
        };
        let start = open.iter().rposition(|it| it.0.starts_with(name));
        start.is_some_and(|start| open.split_off(start)[0].1)
    };
    Listing {
        lines: listing.lines.iter().enumerate().filter(is_kept).map(|it| it.1.clone()).collect(),
    }
}

/// Gives nothing if no directive is to blame.
pub fn locate(flang: &mut Flang, sources: &Sources) -> io::Result<Option<Refusal>> {
    let Some(listing) = flang.listing()? else { return Ok(None) };
    // Without one of these, the construct that it belongs to is an error, which would hide the crash.
    let is_part =
        |text: &str| text.starts_with("end") || text.starts_with("scan") || text == "section";
    let starts = |line: &Line| line.directive().is_some_and(|it| !is_part(&it.text));
    let suspects: Vec<_> =
        (0..listing.lines.len()).filter(|&it| starts(&listing.lines[it])).collect();
    let is_fine_before = |&end: &usize| {
        let outcome = flang.substitute(up_to(&listing, end)).and_then(|()| flang.read());
        outcome.is_ok_and(|(reading, messages)| !has_crashed((&reading, &messages)))
    };
    let blamed = suspects[..suspects.partition_point(is_fine_before)].last();
    Ok(blamed.map(|&index| &listing.lines[index]).map(|line| Refusal {
        file: sources.shown(&line.file.to_string_lossy()),
        line: line.number,
        column: 0,
        message: "Flang crashes on this construct".to_owned(),
        cause: Cause::Unsupported,
    }))
}
