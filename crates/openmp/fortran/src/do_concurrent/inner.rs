//! Lets a GPU's threads share a `do concurrent` that lies inside another loop of a kernel.
//!
//! One thread that runs it is always right, even if its iterations take turns with some storage. So it is shared
//! only if its text shows that they do not.

use super::accumulators;
use super::body::{Assignment, is_control, mentions, outline, statements};
use super::header::{Header, Locality};
use crate::source::statement::{Kind, Statement, counter};
use crate::source::{Line, whole_loop};

/// These give the same bound inside and outside a loop, and cannot fail.
const INQUIRIES: [&str; 3] = ["size(", "lbound(", "ubound("];

/// What a loop's body assigns other than at a place that all its counters choose. Gives nothing if it may assign more.
fn reused(header: &Header, whole: &[Line]) -> Option<Vec<Assignment>> {
    let mut reused = Vec::new();
    for text in whole[1..].iter().flat_map(statements) {
        match Assignment::of(text) {
            Some(it) if header.counters().all(|name| mentions(&it.variable, name) > 0) => {}
            Some(it) => reused.push(it),
            None if is_control(text) || matches!(Statement::of(text).kind, Kind::Do { .. }) => {}
            None => return None,
        }
    }
    let is_own = |name: &str| header.locality.get(name).is_some_and(|it| *it != Locality::Shared);
    reused.retain(|it| !is_own(it.name()));
    Some(reused)
}

/// Whether a bound can be computed even where its loop would not have been reached.
fn is_harmless(bounds: &str) -> bool {
    let rest = INQUIRIES.iter().fold(bounds.to_owned(), |text, name| text.replace(name, "("));
    let is_subscripted = |pair: &[u8]| pair[1] == b'(' && !b"(:+-*".contains(&pair[0]);
    !rest.contains(['/', '%']) && !rest.as_bytes().windows(2).any(is_subscripted)
}

/// The one header that stands for both, if a loop holds nothing but another.
fn merged(whole: &[Line]) -> Option<Header> {
    let [first, inside @ .., _] = whole else { return None };
    let (outer, mut inner) = (Header::of(first)?, Header::of(inside.first()?)?);
    let is_perfect = whole_loop(inside)?.len() == inside.len() && outer.end.is_none();
    let has_labels = outer.has_label() || inner.has_label();
    let has_labels = has_labels || Statement::of(&whole.last()?.text).label.is_some();
    let uses =
        |it: &Header, name: &str| it.counters().any(|it| it == name) || it.is_bounded_by(name);
    let is_rectangular = inner.ranges.iter().all(|it| is_harmless(&it.bounds))
        && !outer.counters().any(|it| uses(&inner, it))
        && !outer.locality.keys().any(|it| uses(&inner, it))
        && !inner.counters().any(|it| uses(&outer, it))
        && !inner.locality.keys().any(|it| uses(&outer, it));
    if !is_perfect || has_labels || !is_rectangular || outer.mask.is_some() || outer.ty != inner.ty
    {
        return None;
    }
    for (name, kind) in outer.locality {
        (kind != Locality::LocalInit).then_some(())?;
        (*inner.locality.entry(name).or_insert(kind.clone()) == kind).then_some(())?;
    }
    // A whole variable is treated alike in one loop and in two.
    reused(&inner, inside)?.iter().all(|it| outline(&it.variable) == it.name()).then_some(())?;
    inner.ranges.splice(..0, outer.ranges);
    Some(inner)
}

/// Makes one loop of each perfect nest, so that all its ranges are divided together.
pub fn merge_nests(lines: &mut Vec<Line>) {
    for start in (0..lines.len()).rev() {
        let is_claimed =
            start > 0 && lines[start - 1].directive().is_some_and(|it| super::is_for_loop(&it));
        let Some(whole) = Header::of(&lines[start]).and_then(|_| whole_loop(&lines[start..]))
        else {
            continue;
        };
        if let Some(header) = merged(whole).filter(|_| !is_claimed) {
            lines.remove(start + whole.len() - 1);
            lines.remove(start + 1);
            lines[start] = lines[start].with_statement(&header.statement());
        }
    }
}

/// Whether a name is used only inside the loops that it counts.
fn is_only_counter(name: &str, mut lines: &[Line]) -> bool {
    while let Some(line) = lines.first() {
        let header = Header::of(line);
        let counts = match &header {
            Some(header) => header.counters().any(|it| it == name) && !header.is_bounded_by(name),
            None => {
                counter(&line.text).is_some_and(|it| it == name) && mentions(&line.text, name) == 1
            }
        };
        let hides =
            line.directive().is_some_and(|it| it.items("private").iter().any(|it| it == name))
                || header.is_some_and(|it| it.locality.get(name) == Some(&Locality::Local));
        let passed = match mentions(&line.text, name) {
            0 => Some(1),
            1 if hides => Some(1),
            _ if counts => whole_loop(lines).map(<[Line]>::len),
            _ => None,
        };
        let Some(passed) = passed else { return false };
        lines = &lines[passed..];
    }
    true
}

/// Whether a loop assigns nothing of which the `do concurrent` around it would need copies. That is found only in the
/// outer loop's own code.
fn is_plain_to(outer: &[Line], inner: &Header, whole: &[Line]) -> bool {
    let Some(mut header) = Header::of(&outer[0]) else { return true };
    header.locality.extend(accumulators::of(outer));
    let is_started = |name: &str| {
        let mut assignments = outer.iter().flat_map(statements).filter_map(Assignment::of);
        assignments.any(|it| it.variable == name && mentions(&it.value, name) == 0)
    };
    let is_known = |it: &Assignment| match inner.locality.get(it.name()) {
        Some(Locality::Reduce(_)) => is_started(it.name()),
        kind => kind.is_some(),
    };
    reused(&header, whole).is_some_and(|all| all.iter().all(is_known))
}

/// The header with the locality that a `loop` construct needs, if it can be one. `kernel` is all the loop around it.
pub fn as_loop_construct(mut header: Header, whole: &[Line], kernel: &[Line]) -> Option<Header> {
    header.locality.extend(accumulators::of(whole));
    header.locality.retain(|_, kind| *kind != Locality::Shared);
    let serial: Vec<_> = whole.iter().filter_map(|line| counter(&line.text)).collect();
    // A directive is found by its line, which must thus be its own.
    let is_possible = whole[0].number != kernel[0].number
        && whole[1..].iter().all(|line| Header::of(line).is_none())
        && header.locality.values().all(|it| *it != Locality::LocalInit)
        && reused(&header, whole)?.is_empty()
        && is_plain_to(kernel, &header, whole)
        && header.counters().all(|name| is_only_counter(name, kernel))
        && serial.iter().all(|name| is_only_counter(name, kernel));
    header.locality.extend(serial.into_iter().map(|name| (name, Locality::Local)));
    is_possible.then_some(header)
}
