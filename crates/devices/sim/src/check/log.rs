//! The findings so far, each once.

use std::collections::HashSet;
use std::sync::Mutex;

use super::{Finding, Kind, callers, journal};
use crate::{SourceLine, lock};

/// What makes two findings the same: the kind, the variable and the lines that are at fault.
type Identity = (Kind, Option<String>, Vec<(String, u32)>);

#[derive(Default)]
struct Findings {
    seen: HashSet<Identity>,
    untaken: Vec<Finding>,
    /// Notes of dropped results wait for the program's end, since a stale read says the same better.
    dropped_results: Vec<Finding>,
}

#[derive(Default)]
pub struct Log(Mutex<Findings>);

impl Log {
    pub fn take(&self) -> Vec<Finding> {
        std::mem::take(&mut lock(&self.0).untaken)
    }

    /// Adds the calls that led here, so that each user of a library's kernel gets a finding.
    pub fn report(&self, mut finding: Finding) {
        let is_late = matches!(finding.kind, Kind::DroppedResult | Kind::NeverReleased);
        if let Some(place) = finding.places.first_mut().filter(|_| journal::is_open() && !is_late) {
            place.stack.push(callers());
        }
        self.report_without_callers(finding);
    }

    /// For a finding whose first place may be another thread's.
    pub fn report_without_callers(&self, finding: Finding) {
        let at_fault = if finding.kind.is_race() { 2 } else { 1 };
        let stacks = finding.places.iter().take(at_fault).flat_map(|place| &place.stack);
        let mut lines: Vec<_> =
            stacks.map(|SourceLine { file, line, .. }| (file.clone(), *line)).collect();
        lines.sort();
        lines.dedup();
        let mut findings = lock(&self.0);
        if findings.seen.insert((finding.kind, finding.variable.clone(), lines)) {
            match finding.kind {
                Kind::DroppedResult => findings.dropped_results.push(finding),
                _ => findings.untaken.push(finding),
            }
        }
    }

    pub fn report_dropped_results(&self) {
        let Findings { seen, untaken, dropped_results } = &mut *lock(&self.0);
        let was_read = |note: &Finding| {
            seen.iter()
                .any(|(kind, variable, _)| *kind == Kind::StaleOnHost && *variable == note.variable)
        };
        untaken.extend(dropped_results.drain(..).filter(|note| !was_read(note)));
    }
}
