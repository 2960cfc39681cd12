//! The table of estimated times, which says what limits each kernel.

use super::record::{Directive, Origin, Record};
use std::fmt::Write;
use warpline_sim::table::write_columns;
use warpline_sim::{ESTIMATED_MULTIPROCESSORS, Limit};

/// Advice is given for a kernel with at least this share of the time.
const NOTABLE_SHARE: f64 = 0.1;

pub(super) fn write_estimates(text: &mut String, record: &Record, most_rows: usize) {
    let mut kernels: Vec<_> =
        record.directives.iter().filter(|(_, it)| !it.counts.is_empty()).collect();
    if kernels.is_empty() {
        return;
    }
    kernels.sort_by(|(_, one), (_, other)| other.estimate.seconds.total_cmp(&one.estimate.seconds));
    let total: f64 = kernels.iter().map(|(_, it)| it.estimate.seconds).sum();
    let _ = writeln!(text, "\nEstimate for an H100, from counts: {} in kernels\n", time(total));
    let heading =
        ["line", "estimate", "instructions", "memory", "stretch", "registers", "limited by"];
    let (top, rest) = kernels.split_at(most_rows.min(kernels.len()));
    let mut rows: Vec<_> = top.iter().map(|(line, directive)| row(line, directive)).collect();
    if !rest.is_empty() {
        let mut others: [String; 7] = std::array::from_fn(|_| "-".to_owned());
        others[0] = format!("{} more", rest.len());
        others[1] = time(rest.iter().map(|(_, it)| it.estimate.seconds).sum());
        rows.push(others);
    }
    write_columns(text, heading, &rows);
    for (line, directive) in &kernels {
        let is_notable = directive.estimate.seconds >= NOTABLE_SHARE * total;
        if let Some((fault, help)) = advice(directive.estimate.limit()).filter(|_| is_notable) {
            let _ = writeln!(text, "\n  {line} {fault}\n  help: {help}");
        }
    }
    if kernels.iter().all(|(_, directive)| directive.assembly.is_none()) {
        text.push_str("\n  note: registers are counted only if NVIDIA's `ptxas` is on PATH\n");
    }
    if record.multiprocessors != ESTIMATED_MULTIPROCESSORS {
        let _ = writeln!(
            text,
            "\n  note: the launch shapes are for {} multiprocessors; set \
             WARPLINE_SIM_MULTIPROCESSORS={ESTIMATED_MULTIPROCESSORS}",
            record.multiprocessors
        );
    }
}

fn time(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{:.2}us", seconds * 1e6),
        ..1.0 => format!("{:.2}ms", seconds * 1e3),
        _ => format!("{seconds:.2}s"),
    }
}

fn row(line: &Origin, Directive { estimate, assembly, .. }: &Directive) -> [String; 7] {
    [
        line.to_string(),
        time(estimate.seconds),
        time(estimate.instruction_seconds),
        time(estimate.memory_seconds),
        format!("{:.1}x", estimate.seconds / estimate.unstretched_seconds),
        match assembly {
            None => "-".to_owned(),
            Some(it) if it.spilled_bytes > 0 => format!("{}, spills", it.registers),
            Some(it) => it.registers.to_string(),
        },
        estimate.limit().name().to_owned(),
    ]
}

fn advice(limit: Limit) -> Option<(&'static str, &'static str)> {
    Some(match limit {
        Limit::LaunchShape => (
            "has too few threads to fill the GPU",
            "if this is the real size, `collapse` more loops, and drop `num_teams` and `thread_limit`",
        ),
        Limit::Registers => (
            "needs so many registers that few threads fit",
            "split the loop's body into several kernels",
        ),
        Limit::SharedMemory => (
            "needs so much shared memory that few teams fit",
            "make the team's local arrays smaller",
        ),
        Limit::Waiting => (
            "has warps that mostly wait",
            "move serial code into the parallel region, and give the teams equal work",
        ),
        Limit::Atomics => {
            ("updates one place atomically from many warps", "use a `reduction` clause")
        }
        Limit::TeamStarts => {
            ("has many teams with little to do", "raise `thread_limit`, or drop `num_teams`")
        }
        _ => return None,
    })
}
