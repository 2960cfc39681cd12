//! Puts into words a write to a firstprivate scalar that the compiler has found to be lost.

use super::wording::source_place;
use super::{Check, Finding, Kind};
use crate::SourceLine;

/// `file:line:column`
fn line_of(place: &str) -> Option<SourceLine> {
    let (rest, column) = place.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    Some(SourceLine {
        file: file.to_owned(),
        line: line.parse().ok()?,
        column: column.parse().ok()?,
    })
}

/// `facts` are those of `check.lost` in `docs/simulator.md`.
pub(super) fn finding(facts: &str) -> Option<Finding> {
    let facts: Vec<_> = facts.split('\x1f').collect();
    let [name, clause, severity, write, directive, read, ..] = facts[..] else { return None };
    let read = source_place(line_of(read), "the original is used here, with its old value");
    let outcome = if read.is_some() { "is used later" } else { "keeps its value" };
    let (reason, help) = match clause {
        "listed" => (
            format!("`{name}` is `firstprivate` here"),
            format!(
                "if the new value is wanted, give `{name}` a `shared`, `reduction` or `lastprivate` \
                 clause instead, or on `target` a `map`"
            ),
        ),
        _ => (
            format!("`{name}` has no clause and is not shared, so it is `firstprivate` here"),
            format!(
                "add `shared({name})` or a reduction; if the old value is meant, say so with \
                 `firstprivate({name})`"
            ),
        ),
    };
    let directive = line_of(directive).map(|it| SourceLine { column: 0, ..it });
    let places = [
        source_place(line_of(write), "the copy is written here"),
        read,
        source_place(directive, reason),
    ];
    Some(Finding {
        kind: if severity == "error" { Kind::LostWrite } else { Kind::PrivateWrite },
        message: format!("this write to `{name}` changes only a copy, and the original {outcome}"),
        variable: Some(name.to_owned()),
        places: places.into_iter().flatten().collect(),
        help,
    })
}

impl Check {
    /// The host has run such a write.
    pub fn lost_write(&self, facts: &str) {
        finding(facts).into_iter().for_each(|it| self.report(it));
    }
}
