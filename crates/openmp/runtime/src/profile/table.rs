//! The profile as text.

use super::estimates::write_estimates;
use super::record::{Directive, Origin, Record, shortened};
use crate::{Bytes, Direction};
use std::fmt::Write;
use std::time::Duration;
use warpline_sim::table::{unless_zero, write_columns, write_lines};

/// For so many rows of a table, one kernel is shown line by line.
const ROWS_FOR_A_KERNEL: usize = 4;

pub(super) fn render(record: &Record, most_rows: usize) -> String {
    let mut text = format!("\nProfile on {}", record.device_name);
    if record.is_simulated {
        text.push_str(" (times are those of simulating, not of a GPU)");
    }
    if record.directives.is_empty() {
        return text + ": nothing was launched or copied\n";
    }
    text.push_str("\n\n");
    let heading =
        ["line", "launches", "kernel time", "to device", "from device", "copy time", "redundant"];
    let mut all: Vec<_> = record.directives.iter().collect();
    all.sort_by_key(|(_, it)| std::cmp::Reverse(it.kernel_time + it.copy_time));
    let (top, rest) = all.split_at(most_rows.min(all.len()));
    let mut rows: Vec<_> = top.iter().map(|(line, it)| summary(line.to_string(), &[it])).collect();
    if !rest.is_empty() {
        let others: Vec<_> = rest.iter().map(|&(_, it)| it).collect();
        rows.push(summary(format!("{} more", rest.len()), &others));
    }
    if rows.len() > 1 {
        rows.push(summary("total".to_owned(), &record.directives.values().collect::<Vec<_>>()));
    }
    write_columns(&mut text, heading, &rows);
    write_redundant_copies(&mut text, record, most_rows);
    write_estimates(&mut text, record, most_rows);
    let is_cut = !rest.is_empty();
    all.retain(|(_, it)| !it.counts.is_empty());
    all.sort_by(|(_, one), (_, other)| other.estimate.seconds.total_cmp(&one.estimate.seconds));
    let detailed = most_rows.div_ceil(ROWS_FOR_A_KERNEL);
    all.iter()
        .take(detailed)
        .for_each(|(line, directive)| write_counts(&mut text, line, directive));
    if is_cut || all.len() > detailed {
        text.push_str("\n  note: `--top N` shows more, and `--json FILE` has everything\n");
    }
    text
}

fn summary(label: String, directives: &[&Directive]) -> [String; 7] {
    let bytes = |measure: fn(&Directive) -> usize| {
        let sum = directives.iter().map(|directive| measure(directive)).sum();
        unless_zero(sum as u64, Bytes(sum))
    };
    let launches: usize = directives.iter().map(|directive| directive.launches).sum();
    [
        label,
        unless_zero(launches as u64, launches),
        time(directives.iter().map(|directive| directive.kernel_time).sum()),
        bytes(|directive| directive.bytes(Direction::ToDevice)),
        bytes(|directive| directive.bytes(Direction::FromDevice)),
        time(directives.iter().map(|directive| directive.copy_time).sum()),
        bytes(Directive::redundant_bytes),
    ]
}

fn time(duration: Duration) -> String {
    unless_zero(duration.as_nanos() as u64, format!("{duration:.1?}").replace('µ', "u"))
}

fn write_redundant_copies(text: &mut String, record: &Record, most_rows: usize) {
    let all = record.directives.iter().flat_map(|(line, directive)| {
        directive.copies.iter().map(move |(item, copies)| (line, item, copies))
    });
    let mut redundant: Vec<_> = all.filter(|(.., copies)| copies.redundant_count > 0).collect();
    if redundant.is_empty() {
        return;
    }
    redundant.sort_by_key(|(.., copies)| std::cmp::Reverse(copies.redundant_bytes));
    text.push_str("\nRedundant transfers\n\n");
    let rest = redundant.split_off(most_rows.min(redundant.len()));
    for (line, (name, direction), copies) in redundant {
        let (way, cause) = match direction {
            Direction::ToDevice => ("to", "the device had these bytes before; keep them mapped"),
            Direction::FromDevice => ("from", "the host had these bytes already; try `to`"),
        };
        let (some, all, bytes) =
            (copies.redundant_count, copies.count, Bytes(copies.redundant_bytes));
        let _ = writeln!(
            text,
            "  {line}: {some} of {all} copies of `{name}` {way} the device ({bytes}): {cause}"
        );
    }
    if !rest.is_empty() {
        let bytes = Bytes(rest.iter().map(|(.., copies)| copies.redundant_bytes).sum());
        let _ = writeln!(text, "  {} more ({bytes})", rest.len());
    }
}

fn write_counts(text: &mut String, place: &Origin, directive: &Directive) {
    let _ = write!(text, "\nKernel at {place}");
    if let Some(shape) = directive.shape.filter(|it| it.teams > 0) {
        let _ = write!(text, ", {} x {} threads", shape.teams, shape.threads);
    }
    text.push_str("\n\n");
    write_lines(text, &directive.counts.iter().map(|(line, &it)| (shortened(line), it)).collect());
}
