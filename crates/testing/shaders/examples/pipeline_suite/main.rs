//! Runs a folder of lit-style pipeline tests, such as those of LLVM's offload test suite.
//!
//! ```sh
//! cargo xtask exec cargo run -p warpline-shader-tests --example pipeline_suite -- \
//!     FOLDER spirv|dxil|ptx [--direct3d] [PART_OF_A_NAME]...
//! ```
//!
//! Every way runs the tests whose requirements the Vulkan device meets; `--direct3d` takes those
//! for Direct3D instead. `XFAIL` lines are ignored: a failure counts, whoever else has it.
//! Tests that compare pictures run if `WARPLINE_SUITE_PICTURES` names the folder of references.

mod conditions;
mod pictures;
mod script;

use std::collections::BTreeMap;
use std::env;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use conditions::Features;
use script::Script;
use warpline_shader_tests::{Way, files_under};

/// Tests run in a copy of this program, so that a crash or a hang costs one test. This variable
/// tells the copy where to start.
const FIRST_TEST_VARIABLE: &str = "WARPLINE_SUITE_FIRST_TEST";
const TIME_LIMIT: Duration = Duration::from_secs(120);

fn main() -> Result<ExitCode> {
    let (flags, arguments): (Vec<_>, Vec<_>) =
        env::args().skip(1).partition(|it| it == "--direct3d");
    let [folder, way, filters @ ..] = &arguments[..] else {
        bail!("usage: pipeline_suite FOLDER spirv|dxil|ptx [--direct3d] [PART_OF_A_NAME]...");
    };
    let way = Way::ALL.into_iter().find(|it| it.name() == way).context("no such way")?;
    let mut tests = files_under(Path::new(folder), &["test", "yaml"])?;
    let chosen = |test: &PathBuf| filters.iter().any(|part| test.to_string_lossy().contains(part));
    tests.retain(|test| filters.is_empty() || chosen(test));
    match env::var(FIRST_TEST_VARIABLE) {
        Ok(first) => {
            run_tests(&tests[first.parse()?..], way, &Features::detect(!flags.is_empty())?)
        }
        Err(_) => supervise(&tests, Path::new(folder)),
    }
}

/// Prints a line for each test: its verdict, a tab, and the details with tabs for newlines.
fn run_tests(tests: &[PathBuf], way: Way, features: &Features) -> Result<ExitCode> {
    for test in tests {
        let script = Script::read(test)?;
        let (verdict, details) = match script.unmet_condition(way, features) {
            Some(condition) => ("UNSUPPORTED", condition),
            None => match script.run(way, features) {
                Ok(()) => ("PASS", String::new()),
                Err(error) => ("FAIL", format!("{error:#}")),
            },
        };
        println!("{verdict}\t{}", details.replace('\n', "\t"));
    }
    Ok(ExitCode::SUCCESS)
}

fn supervise(tests: &[PathBuf], folder: &Path) -> Result<ExitCode> {
    let mut counts = BTreeMap::<(&str, String), usize>::new();
    let mut next = 0;
    while next < tests.len() {
        let mut worker = Command::new(env::current_exe()?)
            .args(env::args().skip(1))
            .env(FIRST_TEST_VARIABLE, next.to_string())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut lines = BufReader::new(worker.stdout.take().context("no pipe")?).lines();
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || lines.try_for_each(|line| sender.send(line.ok()?).ok()));
        for test in &tests[next..] {
            let received = receiver.recv_timeout(TIME_LIMIT);
            let line = received.as_deref().unwrap_or("FAIL\tthe test crashed or did not end");
            let (verdict, details) = line.split_once('\t').unwrap_or(("FAIL", line));
            let kind = if Script::read(test)?.draws() { "draw" } else { "compute" };
            println!("{verdict} {kind} {}", test.strip_prefix(folder)?.display());
            details.split_terminator('\t').for_each(|line| println!("    {line}"));
            *counts.entry((kind, verdict.to_owned())).or_default() += 1;
            next += 1;
            if received.is_err() {
                break;
            }
        }
        worker.kill()?;
        worker.wait()?;
    }
    for ((kind, verdict), count) in &counts {
        println!("{kind}: {count} {}", verdict.to_lowercase());
    }
    Ok(ExitCode::from(u8::from(counts.keys().any(|(_, verdict)| verdict == "FAIL"))))
}
