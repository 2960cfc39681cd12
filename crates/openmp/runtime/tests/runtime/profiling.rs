//! The profiler's sums and its judgement of redundant copies.

use crate::bench::*;
use serde_json::{Value, json};
use std::path::Path;
use warpline_abi::offload::flags::{FROM, TO};
use warpline_abi::offload::{Action, Passing};
use warpline_runtime::{ProfileSettings, Settings};

/// The report and the timeline of some work.
fn profile(work: impl FnOnce(&Bench)) -> [Value; 2] {
    let _turn = take_turn();
    let paths = ["report", "timeline"]
        .map(|name| Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("profile {name}.json")));
    let [json, timeline] = paths.clone().map(Some);
    let profile = ProfileSettings { prints_table: false, json, timeline, rows: None };
    let bench = Bench::new(Settings { profile, ..Settings::default() });
    work(&bench);
    bench.runtime.finish(false).unwrap();
    paths.map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

/// For each transfer of each directive: its direction, count and redundant count.
fn transfers(report: &Value) -> Value {
    let directives = report["directives"].as_array().unwrap().iter();
    let all = directives.flat_map(|directive| directive["transfers"].as_array().unwrap());
    all.map(|it| json!([it["direction"], it["count"], it["redundant_count"]])).collect()
}

#[test]
fn a_round_trip_in_a_loop_sends_what_the_device_just_had() {
    let data = cells(1000);
    let [report, timeline] =
        profile(|bench| (0..5).for_each(|_| bench.execute(add(&data, 1, TO | FROM)).unwrap()));
    assert_eq!(transfers(&report), json!([["to", 5, 4], ["from", 5, 0]]));
    let directive = &report["directives"][0];
    assert_eq!([&directive["launches"], &directive["bytes_to_device"]], [5, 20_000]);
    let events = timeline["traceEvents"].as_array().unwrap();
    assert_eq!(events.iter().filter(|event| event["ph"] == "X").count(), 15);
}

#[test]
fn resetting_what_a_kernel_changed_is_not_redundant() {
    let data = cells(1000);
    let [report, _] =
        profile(|bench| (0..3).for_each(|_| bench.execute(add(&data, 1, TO)).unwrap()));
    assert_eq!(transfers(&report), json!([["to", 3, 0]]));
}

#[test]
fn updates_that_change_nothing_are_redundant() {
    let data = cells(10);
    let [report, _] = profile(|bench| {
        let run = |action, line, flags| {
            bench.run(action, line, &[item(c"a \"quoted\"\\\n name", &data[..], flags)]).unwrap();
        };
        run(Action::EnterData, 1, TO);
        run(Action::Update, 2, TO);
        data[3].set(99);
        run(Action::Update, 3, TO);
        run(Action::ExitData, 4, FROM);
    });
    let expected = json!([["to", 1, 0], ["to", 1, 1], ["to", 1, 0], ["from", 1, 1]]);
    assert_eq!(transfers(&report), expected);
    assert_eq!(report["directives"][0]["transfers"][0]["item"], "a \"quoted\"\\\n name");
}

#[test]
fn a_strided_line_is_uncoalesced() {
    let data = cells(32 * 256);
    let [report, _] = profile(|bench| {
        let mut region =
            target(c"add_strided", &[], vec![argument(&data[..], Passing::Address, TO)]);
        region.wishes.iterations = Some(256);
        bench.execute(region).unwrap();
    });
    let lines = report["directives"][0]["lines"].as_array().unwrap();
    let uncoalesced: Vec<_> = lines.iter().filter(|line| line["uncoalesced"] == true).collect();
    assert_eq!(uncoalesced.len(), 1);
    assert_eq!([&uncoalesced[0]["line"], &uncoalesced[0]["global_sectors"]], [77, 512]);
}
