//! Makes one entry of a finding's repeats, and then of all the findings that have one cause.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use warpline_findings::{Finding, Kind, Place};

use crate::fortran;
use crate::places::{callers_frame, main_frame};

/// A finding as it is reported.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub finding: Finding,
    /// The MPI ranks that found it.
    pub ranks: BTreeSet<u32>,
    /// Other findings of the same cause.
    pub others: Vec<Finding>,
}

/// What tells one place from another: its line and its caller's, or failing those, a kernel's name.
type Anchor = Vec<(String, u32)>;

fn anchor(place: &Place) -> Anchor {
    let frames = main_frame(place).or(place.stack.iter().find(|it| it.routine().is_some()));
    frames.into_iter().chain(callers_frame(place)).map(|it| (it.file.clone(), it.line)).collect()
}

fn has_two_sides(kind: Kind) -> bool {
    kind.is_race() || kind == Kind::TaskRace
}

fn is_fatal(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        HostPointer
            | DevicePointer
            | OutOfBounds
            | UseAfterUnmap
            | InvalidAddress
            | Deadlock
            | KernelFault
    )
}

/// The places that are wrong, as opposed to those that explain.
pub(crate) fn at_fault(finding: &Finding) -> &[Place] {
    &finding.places[..finding.places.len().min(if has_two_sides(finding.kind) { 2 } else { 1 })]
}

/// Joins each entry to the first that has its key.
fn merge<Key: Hash + Eq>(
    entries: impl IntoIterator<Item = Entry>,
    key: impl Fn(&Finding) -> Option<Key>,
    join: impl Fn(&mut Entry, Finding),
) -> Vec<Entry> {
    let (mut merged, mut positions) = (Vec::new(), HashMap::new());
    for entry in entries {
        let position = key(&entry.finding).map(|key| *positions.entry(key).or_insert(merged.len()));
        match position.and_then(|at| merged.get_mut(at)) {
            Some(first) => {
                join(first, entry.finding);
                first.ranks.extend(entry.ranks);
            }
            None => merged.push(entry),
        }
    }
    merged
}

pub(crate) fn merge_repeats(mut found: Vec<(Finding, Option<u32>)>) -> Vec<Entry> {
    // Ranks save their findings in any order.
    found.sort_by_key(|&(_, rank)| rank);
    // A crash that follows a fault, as when a library throws for a kernel's, says nothing more.
    let faults = found.iter().filter(|(finding, _)| is_fatal(finding.kind));
    let explained: Vec<_> = faults.map(|&(_, rank)| rank).collect();
    found.retain(|(finding, rank)| finding.kind != Kind::Crash || !explained.contains(rank));
    let stale = found.iter().filter(|it| it.0.kind == Kind::StaleOnDevice).map(|it| it.0.clone());
    let stale: Vec<_> = stale.collect();
    found.retain(|(it, _)| !stale.iter().any(|cause| fortran::follows_from(it, cause)));
    // A read that comes too early is stale if the kernel happens to have run.
    let access = |it: &Finding| (it.variable.clone(), it.places.first().map(anchor));
    let races = found.iter().filter(|it| it.0.kind == Kind::TaskRace);
    let early: BTreeSet<_> = races.map(|it| access(&it.0)).collect();
    found.retain(|(it, _)| it.kind != Kind::StaleOnHost || !early.contains(&access(it)));
    let key = |finding: &Finding| {
        let anchors: BTreeSet<_> = at_fault(finding).iter().map(anchor).collect();
        let is_vague = anchors.iter().flatten().all(|&(_, line)| line == 0);
        Some((
            finding.kind,
            finding.variable.clone(),
            anchors,
            is_vague.then(|| finding.message.clone()),
        ))
    };
    let entry =
        |(finding, rank)| Entry { finding, ranks: BTreeSet::from_iter(rank), others: Vec::new() };
    merge(found.into_iter().map(entry), key, |_, _| ())
}

/// What may be to blame for a race between tasks: either access, or the directive around it.
fn suspects(finding: &Finding) -> BTreeSet<Anchor> {
    let regions = finding.places.iter().filter(|place| place.label == "in this region");
    at_fault(finding).iter().chain(regions).map(anchor).collect()
}

pub(crate) fn merge_causes(entries: Vec<Entry>) -> Vec<Entry> {
    let mut races: HashMap<Anchor, usize> = HashMap::new();
    for entry in entries.iter().filter(|entry| entry.finding.kind == Kind::TaskRace) {
        suspects(&entry.finding).into_iter().for_each(|it| *races.entry(it).or_default() += 1);
    }
    let key = |finding: &Finding| {
        let (mut variable, places) = (finding.variable.clone(), &finding.places);
        let cause: Vec<_> = match finding.kind {
            // A team's variable has no mapping, so its kernel is told by the rest of the stack.
            Kind::UnwrittenRead if places.len() == 1 && variable.is_some() => {
                let outer = places[0].stack.iter().filter(|frame| frame.line > 0).skip(1);
                vec![outer.map(|frame| (frame.file.clone(), frame.line)).collect()]
            }
            // One write that was not copied, or one mapping that copies nothing, spoils many reads.
            Kind::StaleOnHost | Kind::StaleArgument | Kind::StaleOnDevice | Kind::UnwrittenRead => {
                places.iter().skip(1).map(anchor).collect()
            }
            // One region that nothing waits for races with all that follow, on all its variables.
            Kind::TaskRace => {
                variable = None;
                Vec::from_iter(suspects(finding).into_iter().max_by_key(|it| races[it]))
            }
            // One directive lacks a clause for many scalars, whatever values they happened to get.
            _ if fortran::shares_scalars(finding) => {
                return Some((
                    Kind::DataRace,
                    None,
                    places.last().map(anchor).into_iter().collect(),
                ));
            }
            // One write races with many reads.
            kind if kind.is_race() => {
                let writes = at_fault(finding).iter().filter(|it| !it.label.contains("read"));
                writes
                    .map(anchor)
                    .min()
                    .into_iter()
                    .chain(places.iter().skip(2).map(anchor))
                    .collect()
            }
            // One copy loses many writes.
            Kind::LostWrite | Kind::PrivateWrite => places.last().map(anchor).into_iter().collect(),
            // One directive maps many variables.
            Kind::NeverReleased | Kind::DroppedResult => {
                variable = None;
                places.last().map(anchor).into_iter().collect()
            }
            _ => return None,
        };
        cause.first()?.first().filter(|&&(_, line)| line > 0)?;
        Some((finding.kind, variable, cause))
    };
    merge(entries, key, |first, mut other| {
        if other.kind.is_error() && !first.finding.kind.is_error() {
            std::mem::swap(&mut first.finding, &mut other);
        }
        first.others.push(other)
    })
}

impl Entry {
    /// The finding's places, with the lines that called a header's code and those of the other findings.
    pub fn places(&self) -> Vec<Place> {
        let mut places = self.finding.places.clone();
        let is_new =
            |places: &[Place], new: &Place| places.iter().all(|it| anchor(it) != anchor(new));
        for other in self.others.iter().flat_map(at_fault) {
            if is_new(&places, other) {
                places.push(Place { label: format!("likewise, {}", other.label), ..other.clone() });
            }
        }
        for index in 0..places.len() {
            let stack = Vec::from_iter(callers_frame(&places[index]).cloned());
            let caller = Place { stack, label: "called from here".to_owned(), thread: None };
            if !caller.stack.is_empty() && is_new(&places, &caller) {
                places.push(caller);
            }
        }
        places
    }

    /// What the places leave out: further variables, and the ranks.
    pub fn remarks(&self) -> Vec<String> {
        let others = self.others.iter().filter(|other| other.variable != self.finding.variable);
        let names: BTreeSet<_> =
            others.filter_map(|other| Some(format!("`{}`", other.variable.as_ref()?))).collect();
        let variables = (!names.is_empty())
            .then(|| format!("the same goes for {}", Vec::from_iter(names).join(", ")));
        let ranks: Vec<_> = self.ranks.iter().copied().collect();
        let span = |run: &[u32]| match run {
            [first, _, .., last] => format!("{first} to {last}"),
            _ => run.iter().map(u32::to_string).collect::<Vec<_>>().join(", "),
        };
        let spans: Vec<_> = ranks.chunk_by(|one, next| one + 1 == *next).map(span).collect();
        let noun = if ranks.len() == 1 { "rank" } else { "ranks" };
        variables
            .into_iter()
            .chain((!ranks.is_empty()).then(|| format!("on {noun} {}", spans.join(", "))))
            .collect()
    }
}
