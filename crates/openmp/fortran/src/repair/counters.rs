//! Gives the counters of a converted `do concurrent` a scope of their own, as they had before.
//!
//! A plain loop assigns the variable of that name, which may count an enclosing loop or be `intent(in)`.

use crate::source::statement::counter;
use crate::source::{Line, Listing, whole_loop};

/// What Flang then says.
pub const SYMPTOM: &str = "DO variable";
const KIND: &str = "warpline_kind_";

/// The counters of the loops that stand for a `do concurrent`, if this is its directive. Only then do they share its line.
fn counters_after(lines: &[Line]) -> Option<Vec<String>> {
    let depth = lines[0].directive()?.arguments("collapse").next()?.parse().ok()?;
    let is_beside = |line: &Line| line.number == lines[0].number && line.file == lines[0].file;
    lines
        .get(1..=depth)?
        .iter()
        .map(|line| counter(&line.text).filter(|_| is_beside(line)))
        .collect()
}

/// Gives whether there was any such loop.
pub fn declare(listing: &mut Listing) -> bool {
    let (length, lines) = (listing.lines.len(), &mut listing.lines);
    if lines.iter().any(|line| line.text.contains(KIND)) {
        return false;
    }
    for start in (0..length).rev() {
        let Some(counters) = counters_after(&lines[start..]) else { continue };
        let Some(end) = whole_loop(&lines[start + 1..]).map(|it| start + it.len()) else {
            continue;
        };
        let mut before = vec!["block".to_owned()];
        before
            .extend(counters.iter().map(|it| format!("integer,parameter::{KIND}{it}=kind({it})")));
        before.push("block".to_owned());
        before.extend(counters.iter().map(|it| format!("integer({KIND}{it})::{it}")));
        let (first, last) = (lines[start].clone(), lines[end].with_statement("end block"));
        lines.splice(end + 1..end + 1, [last.clone(), last]);
        lines.splice(start..start, before.iter().map(|it| first.with_statement(it)));
    }
    lines.len() > length
}
