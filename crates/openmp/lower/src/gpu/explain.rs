//! Says in words what was decided for each target region, for `warpline explain`.

use indexmap::IndexSet;
use warpline_abi::image::{Division, UNBOUNDED};
use warpline_abi::offload::{Passing, flags};

use super::contract::{Mode, Strategy};
use super::execution::escape::Reason;
use super::plan::{Kind, Plan, ReductionNote, SharedLocal};

pub fn explain(plan: &Plan, versions: &[&Plan]) -> String {
    let sections = [
        ("mode", vec![mode(plan)]),
        ("launch", launch(plan, versions)),
        ("versions", versions.iter().map(|it| version(it)).chain(serial_lanes(plan)).collect()),
        ("variables", variables(plan)),
        ("sharing", plan.shared_locals.iter().map(shared_local).collect()),
        ("reductions", plan.reductions.iter().map(reduction).collect()),
    ];
    let mut text = format!("{}: {}\n", plan.place, plan.directive);
    for (title, lines) in sections {
        for (index, line) in lines.into_iter().enumerate() {
            text += &format!("  {:<11} {line}\n", if index == 0 { title } else { "" });
        }
    }
    text
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn mode(plan: &Plan) -> String {
    match (plan.mode, &plan.obstacle) {
        (Mode::Serial, _) => {
            "serial: there is no parallel region, so a team is one thread".to_owned()
        }
        (Mode::ThreadsAreTeams, _) => {
            "SPMD: there is no parallel region, so each GPU thread runs a team".to_owned()
        }
        (_, Some((reason, Some(place)))) => format!("generic, because {reason} ({place})"),
        (_, Some((reason, None))) => format!("generic, because {reason}"),
        _ if plan.added_barriers == 0 => "SPMD".to_owned(),
        _ => format!(
            "SPMD, with {} and {} for the serial code",
            counted(plan.added_barriers, "barrier"),
            counted(plan.broadcasts, "broadcast")
        ),
    }
}

fn launch(plan: &Plan, versions: &[&Plan]) -> Vec<String> {
    let facts = &plan.facts;
    let teams = match facts.division {
        Division::OneTeam => "one team".to_owned(),
        Division::Unknown => "enough teams to occupy the device".to_owned(),
        Division::Teams if facts.iterations_per_thread == 1 => {
            "a team for each iteration".to_owned()
        }
        Division::Teams => {
            format!("a team for every 1 to {} iterations", facts.iterations_per_thread)
        }
        Division::Threads if facts.iterations_per_thread == 1 => {
            "a thread for each iteration".to_owned()
        }
        Division::Threads => {
            format!("a thread for every 1 to {} iterations", facts.iterations_per_thread)
        }
    };
    let threads = plan.usual_threads();
    let mut lines = vec![format!(
        "{teams}; up to {} in a team, unless clauses say otherwise",
        counted(threads as usize, "thread")
    )];
    if facts.waves > 0 && facts.division != Division::OneTeam {
        lines.push("no more teams than the device holds at once".to_owned());
    }
    for array in &versions.last().unwrap_or(&plan).histograms {
        lines.push(format!(
            "each team counts `{array}` in shared memory, and adds its totals at the end"
        ));
    }
    if plan.shared_bytes > 0 {
        lines.push(format!("{} bytes of shared memory", plan.shared_bytes));
    }
    match facts.team_stack {
        0 => {}
        UNBOUNDED => lines.push("a sharing stack that grows".to_owned()),
        bytes => lines.push(format!("a sharing stack of {bytes} bytes")),
    }
    lines
}

/// What a faster version does, and when the runtime launches it.
fn version(plan: &Plan) -> String {
    let conditions = &plan.facts.conditions;
    let lines: Vec<_> = plan.inner_lines.iter().map(u32::to_string).collect();
    let inner = match &lines[..] {
        [line] => format!("the inner loop (line {line})"),
        _ => format!("the inner loops (lines {})", lines.join(", ")),
    };
    let threads = plan.usual_threads();
    let what = match plan.kind {
        Kind::Grid if lines.is_empty() => {
            "the nested loops are spread over all threads, as if collapsed".to_owned()
        }
        Kind::Grid => {
            format!("the nest down to {inner} is spread over all threads, as if collapsed")
        }
        Kind::LaneWarps => format!("each outer iteration has a warp, whose lanes divide {inner}"),
        Kind::Lanes if plan.facts.division == Division::OneTeam => {
            format!("{threads} threads divide {inner}")
        }
        Kind::LaneWide | Kind::Lanes => {
            format!("each outer iteration has {threads} threads, which divide {inner}")
        }
        Kind::Wide => format!("each team has {threads} threads"),
        Kind::Warps => "each team is one warp, and needs no barrier".to_owned(),
        Kind::Columns => "as the next, with wide accesses".to_owned(),
        Kind::Fields => "as the next, with the fields of small objects as parameters".to_owned(),
        Kind::Unbounded => "with no limit on registers, for a team that is small enough".to_owned(),
        Kind::Usual | Kind::General => "compiled for the usual launch".to_owned(),
    };
    let has_lanes = !lines.is_empty();
    let whens = [
        (
            has_lanes && plan.coalesces && !conditions.preferences.is_empty(),
            "the inner count suits that",
        ),
        (
            has_lanes && !plan.coalesces && plan.facts.division != Division::OneTeam,
            "the outer loop alone would leave the device idle",
        ),
        (
            plan.kind == Kind::Warps && !conditions.preferences.is_empty(),
            "the inner loops are short",
        ),
        (
            matches!(plan.kind, Kind::LaneWide | Kind::Wide),
            "there are few outer iterations and many inner ones",
        ),
        (plan.kind == Kind::Columns, "each column is aligned"),
        (plan.kind == Kind::Fields, "the host knows those fields"),
        (
            matches!(plan.kind, Kind::Fields | Kind::Usual) && conditions.threads > 0,
            &format!("a team has {threads} threads"),
        ),
        (
            matches!(plan.kind, Kind::Fields | Kind::Usual) && plan.runs_once,
            "none has a second iteration",
        ),
        (conditions.aligned_parameters != 0, "arrays are aligned"),
        (conditions.needs_disjoint, "arrays do not overlap"),
    ];
    let whens: Vec<_> = whens.into_iter().filter(|it| it.0).map(|it| it.1).collect();
    if whens.is_empty() { what } else { format!("{what}; if {}", whens.join(", ")) }
}

fn serial_lanes(plan: &Plan) -> Option<String> {
    plan.lanes_obstacle
        .map(|reason| format!("an inner `simd` or `loop` stays on one thread, because {reason}"))
}

fn variables(plan: &Plan) -> Vec<String> {
    if !plan.is_fortran() {
        return plan.arguments.iter().map(|(name, flags)| variable(name, *flags)).collect();
    }
    // The other arguments are bounds, which have a phrase or nothing for a name.
    let named = plan.arguments.iter().filter(|it| !it.0.is_empty() && !it.0.contains(' '));
    let describe = |(name, flags): &(String, u32)| match Passing::from_flags(*flags) {
        Some(Passing::Pointer) => format!("{name}: mapped, with its bounds as kernel parameters"),
        Some(Passing::DeviceAddress | Passing::DevicePointer) => format!("{name}: not mapped"),
        _ => variable(name, *flags),
    };
    named.map(describe).collect::<IndexSet<_>>().into_iter().collect()
}

fn variable(name: &str, argument_flags: u32) -> String {
    let direction = match (argument_flags & flags::TO != 0, argument_flags & flags::FROM != 0) {
        (true, true) => " tofrom",
        (true, false) => " to",
        (false, true) => " from",
        (false, false) => "",
    };
    let is_implicit = argument_flags & flags::IMPLICIT != 0;
    let how = match Passing::from_flags(argument_flags) {
        Some(Passing::Value) => "firstprivate, passed as a kernel parameter".to_owned(),
        Some(Passing::Copy) => "firstprivate, copied to the device for each launch".to_owned(),
        Some(Passing::Address) => format!("mapped{direction}"),
        Some(Passing::Pointer) if is_implicit => {
            "a pointer into whatever is already mapped".to_owned()
        }
        Some(Passing::Pointer) => format!("a pointer to a section that is mapped{direction}"),
        Some(Passing::DevicePointer) => "a device pointer".to_owned(),
        Some(Passing::DeviceAddress) => "already on the device".to_owned(),
        Some(Passing::Unused) | None => "not used".to_owned(),
    };
    format!("{name}: {how}{}", if is_implicit { " (implicit)" } else { "" })
}

fn shared_local(local: &SharedLocal) -> String {
    let name = if local.name.is_empty() { "a temporary" } else { &local.name };
    let size =
        local.bytes.map_or("size known at run time".to_owned(), |bytes| format!("{bytes} bytes"));
    let home = if local.is_on_stack {
        "on the sharing stack in global memory"
    } else {
        "in shared memory"
    };
    let reason = match local.reason {
        Reason::Captured => "a parallel region shares it",
        Reason::Stored => "its address is stored where other threads can read it",
        Reason::Broadcast => "other threads copy from it",
        Reason::Placed => "its allocator asks for the team's memory",
    };
    format!("{name} ({size}) is {home}, because {reason}")
}

fn reduction(note: &ReductionNote) -> String {
    let how = match note.strategy {
        Strategy::Direct => "combined directly",
        Strategy::Turns => {
            "threads take turns, since its elements are large or its combiner follows pointers"
        }
        Strategy::Shuffles => "warp shuffles, then shared memory",
        Strategy::Atomic => "warp shuffles, shared memory, then one atomic for each team",
        Strategy::Records => "warp shuffles, shared memory, then a buffer that the last team folds",
        Strategy::HeapRecords => {
            "warp shuffles, shared memory, then heap blocks that the last team folds"
        }
    };
    let line =
        note.place.as_ref().map(|place| format!(" (line {})", place.line)).unwrap_or_default();
    format!("{}{line}: {how}", note.name)
}
