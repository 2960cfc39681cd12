//! The profile as JSON: a report by source line, and a timeline in Chrome's trace event format.

use super::record::{Activity, Directive, Line, Origin, Record};
use crate::Direction;
use serde_json::{Value, json};
use warpline_sim::Counts;
use warpline_sim::table::is_uncoalesced;

const REPORT_VERSION: u32 = 1;

fn direction_name(direction: Direction) -> &'static str {
    match direction {
        Direction::ToDevice => "to",
        Direction::FromDevice => "from",
    }
}

pub(super) fn report(record: &Record) -> String {
    let report = json!({
        "version": REPORT_VERSION,
        "device": record.device_name,
        "simulated": record.is_simulated,
        "directives": record.directives.iter().map(directive).collect::<Value>(),
    });
    format!("{report:#}\n")
}

fn directive((Origin { line, caller }, directive): (&Origin, &Directive)) -> Value {
    let transfers = directive.copies.iter().map(|((name, direction), copies)| {
        json!({
            "item": name,
            "direction": direction_name(*direction),
            "count": copies.count,
            "bytes": copies.bytes,
            "redundant_count": copies.redundant_count,
            "redundant_bytes": copies.redundant_bytes,
        })
    });
    json!({
        "file": line.file,
        "line": line.number,
        "caller": caller.as_ref().map(|it| json!({ "file": it.file, "line": it.number })),
        "launches": directive.launches,
        "teams": directive.shape.map_or(0, |shape| shape.teams),
        "threads": directive.shape.map_or(0, |shape| shape.threads),
        "kernel_seconds": directive.kernel_time.as_secs_f64(),
        "copy_seconds": directive.copy_time.as_secs_f64(),
        "bytes_to_device": directive.bytes(Direction::ToDevice),
        "bytes_from_device": directive.bytes(Direction::FromDevice),
        "redundant_bytes": directive.redundant_bytes(),
        "transfers": transfers.collect::<Value>(),
        "estimate": (!directive.counts.is_empty()).then(|| estimate(directive)),
        "lines": directive.counts.iter().map(counts).collect::<Value>(),
    })
}

fn estimate(Directive { estimate, assembly, .. }: &Directive) -> Value {
    json!({
        "seconds": estimate.seconds,
        "instruction_seconds": estimate.instruction_seconds,
        "memory_seconds": estimate.memory_seconds,
        "limit": estimate.limit().name(),
        "registers": assembly.map(|it| it.registers),
        "spilled_bytes": assembly.map(|it| it.spilled_bytes),
    })
}

fn counts((line, counts): (&Line, &Counts)) -> Value {
    json!({
        "file": line.file,
        "line": line.number,
        "warp_instructions": counts.instructions,
        "lane_instructions": counts.lane_instructions,
        "instruction_cost": counts.cost,
        "global_requests": counts.global_requests,
        "global_sectors": counts.global_sectors,
        "fewest_global_sectors": counts.fewest_global_sectors,
        "uncoalesced": is_uncoalesced(counts),
        "shared_requests": counts.shared_requests,
        "bank_conflicts": counts.bank_conflicts,
        "global_atomics": counts.global_atomics,
        "shared_atomics": counts.shared_atomics,
        "barriers": counts.barriers,
    })
}

/// Each device is a process and each of its streams a thread.
pub(super) fn timeline(record: &Record) -> String {
    let mut lanes: Vec<_> = record.events.iter().map(|(_, span, _)| span.lane).collect();
    lanes.sort_unstable();
    lanes.dedup();
    let names = lanes.iter().enumerate().flat_map(|(index, &(device, _))| {
        let process = format!("device {device}: {}", record.device_name);
        [("process_name", process), ("thread_name", "stream".to_owned())].map(|(kind, name)| {
            json!({
                "ph": "M",
                "name": kind,
                "pid": device + 1,
                "tid": index + 1,
                "args": json!({ "name": name }),
            })
        })
    });
    let events = record.events.iter().map(|(line, span, activity)| {
        let place = line.to_string();
        let (category, name, details) = match activity {
            Activity::Copy { direction, name, bytes, is_redundant } => (
                "copy",
                format!("{name} {} device", direction_name(*direction)),
                json!({ "place": place, "bytes": bytes, "redundant": is_redundant }),
            ),
            Activity::Launch { shape, .. } => (
                "kernel",
                format!("kernel at {line}"),
                json!({ "place": place, "teams": shape.teams, "threads": shape.threads }),
            ),
        };
        json!({
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": span.lane.0 + 1,
            "tid": lanes.partition_point(|&lane| lane <= span.lane),
            "ts": span.start.as_nanos() as f64 / 1e3,
            "dur": span.duration.as_nanos() as f64 / 1e3,
            "args": details,
        })
    });
    let timeline = json!({
        "traceEvents": names.chain(events).collect::<Value>(),
        "otherData": json!({ "version": REPORT_VERSION, "events_left_out": record.events_left_out }),
    });
    format!("{timeline}\n")
}
