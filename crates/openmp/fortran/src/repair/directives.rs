//! Rewrites a directive that Flang refuses as one that means the same.

use std::ffi::OsString;
use std::path::{self, PathBuf};

use super::regions::SYMPTOM;
use crate::source::statement::counter;
use crate::source::{Directive, Line, Listing, parts};

/// The clauses of `simd` that only allow or tune lanes.
const SIMD_HINTS: [&str; 5] = ["safelen", "simdlen", "aligned", "nontemporal", "order"];

/// The place of an error in either of Flang's forms, `file:1:2: error` and `error: loc("file":1:2)`.
fn place_of(error: &str) -> Option<(PathBuf, u32)> {
    let located = || error.split_once("loc(")?.1.split_once("): ");
    let place = error.split_once(": error: ").or_else(located)?.0;
    let (file, line) = place.rsplit_once(':')?.0.rsplit_once(':')?;
    Some((path::absolute(file.trim_matches('"')).ok()?, line.parse().ok()?))
}

fn has_stride(item: &str) -> bool {
    let last = parts(item, '%').pop().and_then(|it| it.strip_suffix(')')?.split_once('('));
    last.is_some_and(|(_, subscripts)| {
        parts(subscripts, ',').iter().any(|it| parts(it, ':').len() == 3)
    })
}

fn are_predefined(allocators: &str) -> bool {
    allocators
        .split(',')
        .map(str::trim)
        .all(|it| it.starts_with("omp_") && it.ends_with("_mem_alloc"))
}

/// Returns whether the messages led to any change. `flags` gets those that make up for what is taken out.
pub fn repair(listing: &mut Listing, messages: &str, flags: &mut Vec<OsString>) -> bool {
    let errors = messages.lines().filter(|line| line.contains("error: "));
    let named = |error| place_of(error).and_then(|(file, line)| listing.directive_at(&file, line));
    let errors: Vec<_> = errors.map(|error| (error, named(error))).collect();
    let (mut lines, mut has_changed) = (Vec::new(), false);
    for (index, line) in listing.lines.iter().enumerate() {
        let Some(written) = line.directive() else {
            lines.push(line.clone());
            continue;
        };
        let own: Vec<_> = errors.iter().filter(|it| it.1 == Some(index)).map(|it| it.0).collect();
        let mut directive = written.clone();
        // Flang ends at the first thing that it has not implemented, so many rules are for every directive.
        apply_anywhere(&mut directive, messages);
        apply_where_named(&mut directive, &own, flags);
        if own.iter().any(|it| it.contains("Trip count must be computable and invariant")) {
            collapse_fewer(&mut directive, &listing.lines[index + 1..]);
        }
        let is_task = messages.contains("Unhandled clause DEPEND in TASKWAIT")
            && wait_in_task(&mut directive);
        let mut sections = Vec::new();
        if messages.contains("stride cannot be specified on an array section") {
            sections = name_strided_sections(&mut directive);
        }
        has_changed |= directive.text != written.text;
        let statements = |text: fn(&String) -> String| {
            sections.iter().map(move |it| line.with_statement(&text(it)))
        };
        lines.extend(statements(|section| format!("associate({section})")));
        lines.extend((!directive.text.is_empty()).then(|| Line::with_directive(line, &directive)));
        lines.extend(is_task.then(|| line.with_directive(&Directive::new("end task"))));
        lines.extend(statements(|_| "end associate".to_owned()));
    }
    remove_stale_ends(&mut lines);
    listing.lines = lines;
    has_changed
}

/// The `end` of a `teams loop` is optional, and must go if that has become another construct.
fn remove_stale_ends(lines: &mut Vec<Line>) {
    lines.retain(|line| {
        let names = line.directive().unwrap_or_default().names();
        !(names.starts_with(&["end"]) && names.ends_with(&["teams", "loop"]))
    });
}

/// Gives each section of a `target update` that has a stride a name, through which Flang finds it in a
/// descriptor. Returns the associations.
fn name_strided_sections(directive: &mut Directive) -> Vec<String> {
    let mut sections = Vec::new();
    for clause in ["to", "from"]
        .into_iter()
        .filter(|_| directive.names() == ["target", "update"])
        .collect::<Vec<_>>()
    {
        directive.change_arguments(clause, |arguments| {
            let list = parts(arguments, ':').pop()?;
            let mut named = |item: &str| {
                if !has_stride(item.trim()) {
                    return item.to_owned();
                }
                let name = format!("warpline_section_{}", sections.len());
                sections.push(format!("{name} => {item}"));
                name
            };
            let items: Vec<_> = parts(list, ',').into_iter().map(&mut named).collect();
            Some(format!("{}{}", arguments.strip_suffix(list)?, items.join(",")))
        });
    }
    sections
}

/// OpenMP defines a `taskwait` with `depend` as an empty task. Returns whether the directive has become its start.
fn wait_in_task(directive: &mut Directive) -> bool {
    let is_wait = directive.text.starts_with("taskwait") && directive.word("depend").is_some();
    if is_wait {
        let start = if directive.word("nowait").is_some() { "task" } else { "task if(.false.)" };
        directive.remove("nowait");
        directive.text = directive.text.replacen("taskwait", start, 1);
    }
    is_wait
}

/// Runs the innermost loop of a nest that is not rectangular within an iteration. Flang's error stays if a clause
/// could tell, because it numbers the iterations or takes a value from the last.
fn collapse_fewer(directive: &mut Directive, following: &[Line]) -> Option<()> {
    let depth: usize = directive.arguments("collapse").next()?.parse().ok().filter(|&it| it > 1)?;
    let counters: Vec<_> = following.iter().map_while(|it| counter(&it.text)).collect();
    let innermost = counters.get(depth - 1)?;
    let could_tell = ["ordered", "linear", "safelen"].iter().any(|it| directive.word(it).is_some())
        || directive.arguments("reduction").any(|it| it.starts_with("inscan"))
        || directive.items("lastprivate").iter().any(|it| !counters.contains(it));
    (!could_tell).then_some(())?;
    directive.change_arguments("collapse", |_| Some((depth - 1).to_string()));
    // Its counter keeps the attribute that the nest gave it. A construct that makes threads or tasks sees to that.
    let names = directive.names();
    let has = |name| names.contains(&name);
    let clause = match (has("simd"), has("do")) {
        (true, true) if !has("distribute") && !has("target") => "lastprivate",
        (false, _) if names.len() == 1 && !has("taskloop") => "private",
        _ => return None,
    };
    let is_named =
        ["private", "lastprivate"].iter().any(|it| directive.items(it).contains(innermost));
    (!is_named).then(|| directive.text += &format!(" {clause}({innermost})"))
}

fn apply_anywhere(directive: &mut Directive, messages: &str) {
    let errors: Vec<_> = messages.lines().filter(|line| line.contains("error: ")).collect();
    let says = |text| errors.iter().any(|error| error.contains(text));
    let written = directive.clone();
    let (is, has) = (
        |name| written.word(name).is_some_and(|at| at.start == 0),
        |name| written.word(name).is_some(),
    );
    if says("The minus reduction operator") {
        for clause in ["reduction", "in_reduction", "task_reduction"] {
            let has_minus = |it: &str| parts(it, ':')[0].contains('-');
            directive
                .change_arguments(clause, |it| has_minus(it).then(|| it.replacen('-', "+", 1)));
        }
    }
    if says("Composite TASKLOOP SIMD") && has("taskloop") && has("simd") && !has("linear") {
        SIMD_HINTS.into_iter().chain(["simd"]).for_each(|clause| directive.remove(clause));
    }
    if [" order in omp.loop", SYMPTOM].into_iter().any(says) && has("loop") {
        // Every `loop` is `order(concurrent)`. Flang checks that after it has verified the regions.
        directive.remove("order");
    }
    if says("Unhandled clause AFFINITY") {
        directive.remove("affinity");
    }
    if says("does not dominate this use") {
        // It fails on a variable that follows its own components.
        for clause in ["map", "to", "from"] {
            directive.change_arguments(clause, |arguments| {
                let list = parts(arguments, ':').pop()?;
                let mut items = parts(list, ',');
                items.sort_by_key(|item| parts(item, '%').len());
                Some(format!("{}{}", arguments.strip_suffix(list)?, items.join(",")))
            });
        }
    }
    if says("ALLOCATE in TARGET") && is("target") {
        remove_allocators(directive);
    }
    if says("OpenMPUtilityConstruct") && is("nothing")
        || ["UNROLL construct", "unroll construct"].into_iter().any(says)
            && ["unroll", "end unroll"].into_iter().any(is)
        || says("DeclareSimd") && is("declare") && has("simd")
        || says("ASSUME") && ["assume", "assumes", "end assume"].into_iter().any(is)
    {
        directive.text.clear();
    }
}

/// `errors` are those at the directive's own lines.
fn apply_where_named(directive: &mut Directive, errors: &[&str], flags: &mut Vec<OsString>) {
    let says = |text: &str| errors.iter().any(|error| error.contains(text));
    let names = directive.names();
    if says("found lexically after device construct") {
        // Flang counts the constructs of other program units, for which it holds all the same.
        match directive.text.trim_start_matches("requires").trim() {
            "unified_shared_memory" => flags.push("-fopenmp-force-usm".into()),
            // Every device has these.
            "unified_address" | "dynamic_allocators" => {}
            _ => return,
        }
        directive.text.clear();
    }
    if says("error: expected ") {
        // Flang takes a variable that is called `self` or `present`, say, for a modifier.
        let usual = match names[..] {
            [_, "enter", ..] => "to",
            [_, "exit", ..] => "from",
            _ => "tofrom",
        };
        directive.change_arguments("map", |it| {
            (parts(it, ':').len() == 1).then(|| format!("{usual}:{it}"))
        });
    }
    if says("does not dominate this use")
        && names.ends_with(&["teams", "loop"])
        && directive.word("reduction").is_some()
    {
        // It fails on the reduction of an array there.
        ["bind", "order"].into_iter().for_each(|clause| directive.remove(clause));
        directive.text = directive.text.replacen("loop", "distribute parallel do", 1);
    }
    // It means `has_device_addr` for what is no `c_ptr`. Each error names one such item.
    let is_no_pointer =
        |item: &String| says(&format!("'{item}' in IS_DEVICE_PTR clause must be of type C_PTR"));
    let (others, pointers): (Vec<_>, Vec<_>) =
        directive.items("is_device_ptr").into_iter().partition(is_no_pointer);
    if !others.is_empty() {
        directive.remove("is_device_ptr");
        for (clause, items) in [("has_device_addr", others), ("is_device_ptr", pointers)] {
            directive
                .text
                .extend((!items.is_empty()).then(|| format!(" {clause}({})", items.join(","))));
        }
    }
    if !errors.is_empty() && names.first() == Some(&"target") {
        remove_allocators(directive);
    }
}

/// Private copies take ordinary memory, whichever predefined allocator is named.
fn remove_allocators(directive: &mut Directive) {
    if directive.arguments("uses_allocators").all(are_predefined) {
        directive.remove("uses_allocators");
    }
    if directive
        .arguments("allocate")
        .filter_map(|it| it.split_once(':'))
        .all(|it| are_predefined(it.0))
    {
        directive.remove("allocate");
    }
}
