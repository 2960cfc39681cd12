//! Findings as Warpline's own JSON, and as SARIF 2.1.0.

use serde_json::{Value, json};
use warpline_findings::{Finding, Kind, Place, SourceLine};

use crate::baseline::Record;
use crate::merging::Entry;
use crate::places::{Texts, callers_frame, main_frame};
use crate::{Report, severity};

const VERSION: u32 = 1;
const SARIF_SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub(crate) fn report(report: &Report, entries: &[Entry]) -> Value {
    let findings = entries.iter().map(|entry| {
        let mut value = finding(&entry.finding);
        value["ranks"] = entry.ranks.iter().copied().collect();
        value["others"] = entry.others.iter().map(finding).collect();
        value
    });
    json!({ "version": VERSION, "findings": findings.collect::<Value>(), "known": report.known })
}

fn finding(finding: &Finding) -> Value {
    let frame = finding.places.first().and_then(main_frame);
    json!({
        "kind": finding.kind.name(),
        "severity": severity(finding),
        "message": finding.message,
        "variable": finding.variable,
        "file": frame.map(|frame| &frame.file),
        "line": frame.map(|frame| frame.line),
        "help": finding.help,
        "places": finding.places.iter().map(place).collect::<Value>(),
    })
}

fn line(frame: &SourceLine) -> Value {
    json!({ "file": frame.file, "line": frame.line })
}

fn place(place: &Place) -> Value {
    let frame = main_frame(place);
    let stack = place.stack.iter().filter(|frame| frame.line > 0).map(line);
    json!({
        "file": frame.map(|frame| &frame.file),
        "line": frame.map(|frame| frame.line),
        "label": place.label,
        "caller": callers_frame(place).map(line),
        "team": place.thread.map(|[team, _]| team),
        "thread": place.thread.map(|[_, thread]| thread),
        "stack": stack.collect::<Value>(),
    })
}

pub(crate) fn sarif(report: &Report, entries: &[Entry]) -> Value {
    let rules = Kind::ALL
        .iter()
        .map(|kind| json!({ "id": kind.name(), "shortDescription": { "text": kind.summary() } }));
    let driver = json!({
        "name": "warpline check",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules.collect::<Value>(),
    });
    let mut texts = Texts::default();
    let results: Value =
        entries.iter().map(|entry| sarif_result(report, entry, &mut texts)).collect();
    json!({
        "$schema": SARIF_SCHEMA,
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "results": results }],
    })
}

fn sarif_result(report: &Report, entry: &Entry, texts: &mut Texts) -> Value {
    let (finding, places) = (&entry.finding, entry.places());
    let mut locations = places.iter().enumerate().filter_map(|(id, place)| {
        let SourceLine { file, line, .. } = main_frame(place)?;
        Some(json!({
            "id": id,
            "physicalLocation": {
                "artifactLocation": { "uri": uri(file) },
                "region": { "startLine": line },
            },
            "message": { "text": sarif_text(&place.label) },
        }))
    });
    let mut text = finding.message.clone();
    entry.remarks().iter().for_each(|remark| text += &format!("; {remark}"));
    if !finding.help.is_empty() {
        text += &format!(". To fix it: {}.", finding.help);
    }
    // Code-scanning services refuse a result that has no location.
    let whole_program =
        |path| json!({ "physicalLocation": { "artifactLocation": { "uri": uri(path) } } });
    let first = locations.next().or(report.program.as_deref().map(whole_program));
    let identity =
        Record::of(finding, texts).map_or(finding.message.clone(), |it| it.fingerprint(false));
    json!({
        "ruleId": finding.kind.name(),
        "level": severity(finding),
        "message": { "text": sarif_text(&text) },
        "locations": first.into_iter().collect::<Value>(),
        "relatedLocations": locations.collect::<Value>(),
        "partialFingerprints": { "warplineFinding/v1": identity },
    })
}

/// SARIF reads `[text](target)` as a link, and `rows[i](x)` must stay what it is.
fn sarif_text(text: &str) -> String {
    text.replace("](", "] (")
}

fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let encoded = path.bytes().map(|byte| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    });
    std::iter::once(scheme.to_owned()).chain(encoded).collect()
}
