//! The end of a checked launch: joins what its host threads have found, in the order of the teams.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;

use super::annotations::{LockUse, ScalarWrite};
use super::summary::Mark;
use super::teams::Crew;
use super::{Checker, Found, check_of, global_subject};
use crate::check::wording::{self, Distance, Race};
use crate::check::{Description, Finding, Kind, Place, faults, host};
use crate::execute::Launch;
use crate::fault::KernelFault;

/// What is left of one host thread's checker.
#[derive(Default)]
pub struct Results {
    findings: Vec<Found>,
    placed: BTreeMap<u64, Description>,
    scalar_writes: Vec<(usize, ScalarWrite)>,
    locks: Vec<(u64, LockUse)>,
    /// By address in the shadow: that on the device, the last team there, and whether that wrote last.
    usages: BTreeMap<u64, (u64, (u64, bool))>,
}

impl Checker {
    pub fn finish(mut self, launch: &Launch) -> Results {
        if self.is_summarising || self.crew.is_concurrent {
            self.summarise(launch);
            self.marker.finish();
        }
        Results {
            findings: self.findings,
            placed: self.placed,
            scalar_writes: self.scalar_writes.into_iter().collect(),
            locks: self.locks.into_iter().collect(),
            usages: self.usages.iter().map(|it| (it.base, (it.start, it.last))).collect(),
        }
    }
}

impl Results {
    pub fn merge(&mut self, other: Results) {
        self.findings.extend(other.findings);
        self.placed.extend(other.placed);
        self.scalar_writes.extend(other.scalar_writes);
        self.locks.extend(other.locks);
        for (base, usage) in other.usages {
            let known = self.usages.entry(base).or_insert(usage);
            *known = usage.max(*known);
        }
    }

    fn device_address(&self, address: u64) -> u64 {
        let usage = self.usages.range(..=address).next_back();
        usage.map_or(address, |(base, (start, _))| start + (address - base))
    }

    /// Reports what the launch has found, and the fault that ended it, if one did, with its team.
    pub fn report(mut self, launch: &Launch, crew: &Crew, fault: Option<(u64, &KernelFault)>) {
        let check = check_of(launch);
        // The teams after a fault have run only by chance.
        self.findings.retain(|it| it.is_certain || fault.is_none_or(|(team, _)| it.team <= team));
        self.findings.sort_by_key(|it| it.team);
        let mut seen = HashSet::new();
        let found = std::mem::take(&mut self.findings).into_iter();
        let mut findings: Vec<_> =
            found.filter(|it| seen.insert(it.problem)).map(|it| it.finding).collect();
        let marks = crew.summary.take_marks();
        match fault {
            None => findings.extend(self.races_in(launch, crew, &marks)),
            Some((_, fault)) => {
                let fatal = faults::explain(check, launch, fault, &crew.arguments);
                // A stuck or divergent barrier is often followed by a fault that says the same again.
                let is_known = matches!(fatal.kind, Kind::Deadlock | Kind::DivergentBarrier)
                    && findings.iter().any(|finding| finding.kind == Kind::DivergentBarrier);
                findings.extend((!is_known).then_some(fatal));
            }
        }
        findings.extend(LockUse::notes(launch, std::mem::take(&mut self.locks)));
        let races: Vec<_> =
            findings.iter().filter(|it| it.kind == Kind::DataRace).cloned().collect();
        findings.retain(|finding| !races.iter().any(|race| is_symptom(finding, race)));
        findings.into_iter().for_each(|finding| check.log.report(finding));

        for &(start, (_, has_written)) in self.usages.values() {
            let allocation = check.addresses.holding(start, 0);
            if let Some(watch) = allocation.as_ref().and_then(|it| it.watch.as_ref()) {
                watch.has_unread_result.store(has_written, Relaxed);
            }
        }
        ScalarWrite::report(launch, &crew.arguments, std::mem::take(&mut self.scalar_writes));
        if crew.is_concurrent && fault.is_none() {
            check.launched(launch.program, &crew.arguments, (marks, crew.has_waited()), |it| {
                self.device_address(it)
            });
        }
        host::take_arguments();
        host::quiet::forget();
    }

    /// The races between teams that did not share a shadow.
    fn races_in(&self, launch: &Launch, crew: &Crew, marks: &[Mark]) -> Vec<Finding> {
        let (check, program) = (check_of(launch), launch.program);
        let language = check.language_of(program);
        let mut first = BTreeMap::new();
        crew.summary.for_each_race(marks, |one, other, address, is_same_value| {
            let mut lines = [one.line, other.line];
            lines.sort_by_key(|it| it.origin);
            let address = self.device_address(address);
            let key = (lines.map(|it| it.origin), crate::address::start_of_slot(address));
            let race = (is_same_value, address, lines);
            let known = first.entry(key).or_insert(race);
            if (race.0, race.1) < (known.0, known.1) {
                *known = race;
            }
        });
        let mut findings = Vec::new();
        for (is_same_value, address, [earlier, later]) in first.into_values() {
            let subject = global_subject(check, &self.placed, address);
            let team = language.choose("team", "block", "group");
            let place =
                |origin, label| Place { stack: program.source_lines(origin), label, thread: None };
            let (doing, offset) = (wording::verb(later.direction), subject.offset as i64);
            let race = Race {
                kind: if is_same_value { Kind::SameValueRace } else { Kind::DataRace },
                here: place(later.origin, format!("one {team} {doing} it at offset {offset}")),
                earlier: place(
                    earlier.origin,
                    format!("another {team} {} it", wording::verb(earlier.direction)),
                ),
                distance: Distance::Grid,
                are_both_atomic: earlier.scope.min(later.scope)
                    == Some(crate::program::Scope::Team),
            };
            findings.push(wording::race(language, &subject, race));
        }
        findings
    }
}

/// A read that comes too early finds its data unwritten; the race is the cause to report.
fn is_symptom(finding: &Finding, race: &Finding) -> bool {
    let line = |place: &Place| place.stack.first().map(|at| (at.file.clone(), at.line));
    // Otherwise a missing `to` in the mapping may be a second cause.
    let is_sole_cause = race.places.len() == 2 || race.places[0].thread.is_none();
    (finding.kind == Kind::SameValueRace || finding.kind == Kind::UnwrittenRead && is_sole_cause)
        && race.variable == finding.variable
        && race.places[..2].iter().any(|place| line(place) == line(&finding.places[0]))
}
