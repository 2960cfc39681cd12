//! Puts a race between kernels, copies and the host into words.

use std::collections::BTreeMap;

use super::operations::{Actor, Conflict, Occasion, Operation, Touch, is_on_host};
use crate::check::wording::{Subject, source_place, verb};
use crate::check::{Check, Description, Finding, Kind, Language, Place};
use crate::execute::Direction;

fn title<'a>((operation, touch): (&Operation, &'a Touch)) -> &'a str {
    match operation.actor {
        Actor::Host => "the host",
        Actor::Kernel { .. } => {
            operation.language.choose("a target region", "a kernel", "a shader")
        }
        Actor::MapCopy { is_to_device: true, .. } => "a copy to the device",
        Actor::MapCopy { .. } => "a copy from the device",
        Actor::Routine => {
            touch.source.stack.first().and_then(|it| it.routine()).unwrap_or("a copy or fill")
        }
        Actor::Unmapping => "the end of its mapping",
    }
}

fn place((operation, touch): (&Operation, &Touch)) -> Place {
    let doing = verb(touch.source.direction);
    let label = match operation.actor {
        Actor::MapCopy { is_to_device: true, .. } => "it is copied to the device here".to_owned(),
        Actor::MapCopy { occasion: Occasion::Update, .. } => "it is copied back here".to_owned(),
        Actor::MapCopy { .. } => "it is copied back when this mapping ends".to_owned(),
        Actor::Unmapping => "it is unmapped when this mapping ends".to_owned(),
        _ => format!("{} {doing} it here", title((operation, touch))),
    };
    Place { stack: touch.source.stack.clone(), label, thread: None }
}

fn subject(check: &Check, Conflict { sides, address }: &Conflict) -> Subject {
    if let Some((_, touch)) = sides.iter().rev().find(|(_, touch)| touch.to_device != 0) {
        return Subject::global(check, address.wrapping_add(touch.to_device));
    }
    let arguments = sides.iter().flat_map(|(operation, _)| &operation.arguments.list);
    let below = arguments.filter(|it| !it.is_implicit_copy && it.parameter <= *address);
    match below.max_by_key(|it| it.parameter).filter(|_| is_on_host(*address)) {
        Some(argument) => {
            let (range, name) = (argument.parameter..argument.parameter, argument.name.clone());
            Subject::described(&Description { range, name, ..Description::default() }, *address)
        }
        None => Subject::global(check, *address),
    }
}

fn help(sides: [&Operation; 2], item: &str) -> String {
    let is_host = sides.iter().any(|it| it.actor == Actor::Host);
    match (sides.iter().any(|it| it.language == Language::Cuda), is_host) {
        (true, _) => {
            "put the two in one stream, make one wait for the other with an event, or call \
                      `cudaStreamSynchronize` between them"
                .to_owned()
        }
        (false, true) => {
            "wait for the directive first, with `taskwait` or a `depend` clause; between \
                          threads, with a barrier or a join"
                .to_owned()
        }
        (false, false) => format!(
            "give both a `depend` clause such as `depend(inout: {item})`, or put a `taskwait` between \
             them; between threads, a barrier or a join"
        ),
    }
}

fn finding(check: &Check, conflict: &Conflict) -> Finding {
    let (subject, mut sides) = (subject(check, conflict), conflict.sides);
    // Which ran first is chance. The host comes first, and otherwise what is later in the source.
    sides.sort_by_key(|&(operation, touch)| {
        let lines: Vec<_> = touch.source.stack.iter().rev().map(|it| it.line).collect();
        let is_read = touch.source.direction == Direction::Read;
        (
            operation.actor != Actor::Host,
            std::cmp::Reverse(lines),
            is_read,
            title((operation, touch)),
        )
    });
    let operations = sides.map(|(operation, _)| operation);
    let between = match sides.map(title) {
        [first, second]
            if sides.iter().all(|it| matches!(it.0.actor, Actor::Kernel { .. }))
                && first == second =>
        {
            format!("two {}s", &first[2..])
        }
        [first, second] if first == second && first.starts_with("a copy") => {
            "two copies".to_owned()
        }
        [first, second] => format!("{first} and {second}"),
    };
    let mut places = sides.map(place).to_vec();
    for directive in operations.iter().filter_map(|it| it.arguments.directive.clone()) {
        let region = source_place([directive], "in this region");
        places.extend(region.filter(|it| !places.iter().any(|known| known.stack == it.stack)));
    }
    places.extend(subject.mapping().filter(|_| subject.variable().is_none()));
    Finding {
        kind: Kind::TaskRace,
        message: format!("race on {} between {between}", subject.title()),
        variable: subject.variable(),
        places,
        help: help(operations, subject.item()),
    }
}

/// One finding for each variable on which two operations conflict, at the earliest lines.
pub fn findings(check: &Check, conflicts: &[Conflict]) -> impl Iterator<Item = Finding> + use<> {
    let mut first = BTreeMap::new();
    let order = |it: &Finding| {
        let places = it.places.iter().map(|place| (place.stack.clone(), place.label.clone()));
        places.collect::<Vec<_>>()
    };
    for new in conflicts.iter().map(|it| finding(check, it)) {
        if first.get(&new.variable).is_none_or(|known| order(&new) < order(known)) {
            first.insert(new.variable.clone(), new);
        }
    }
    first.into_values()
}
