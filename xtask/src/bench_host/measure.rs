//! Runs the builds of one program in turns, checks what they print, and keeps each one's best time.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use warpline_test_programs::run_with_limit;

use super::Options;
use super::build::{Built, Compiler, pocl_folder};
use super::subjects::{Clock, Subject};

/// How far two compilers' results may differ, as a share of the larger.
const TOLERANCE: f64 = 1e-3;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    NotRun,
    Seconds(f64),
    /// In a word or two.
    Failed(String),
}

pub fn in_turns(subject: &Subject, builds: &[Built], options: &Options) -> Result<Vec<Outcome>> {
    let settled = |built: &Built| match built.compiler {
        _ if built.seconds.is_none() => Some(Outcome::Failed("no build".into())),
        Compiler::Warpline => None,
        _ => last_outcome(built).filter(|_| options.is_tuning),
    };
    let settled: Vec<_> = builds.iter().map(settled).collect();
    let mut outcomes: Vec<_> =
        settled.iter().map(|it| it.clone().unwrap_or(Outcome::NotRun)).collect();
    for _ in 0..options.rounds {
        for index in (0..builds.len()).filter(|&index| settled[index].is_none()) {
            let best = match outcomes[index] {
                Outcome::Failed(_) => continue,
                Outcome::Seconds(best) => best,
                Outcome::NotRun => f64::INFINITY,
            };
            let mut outcome = run_once(subject, &builds[index], options)?;
            if let Outcome::Seconds(seconds) = outcome {
                outcome = match agrees_with_a_peer(subject, index, builds, &outcomes)? {
                    true => Outcome::Seconds(seconds.min(best)),
                    false => Outcome::Failed("differs".into()),
                };
            }
            save(&builds[index], &outcome)?;
            outcomes[index] = outcome;
        }
    }
    Ok(outcomes)
}

fn save(built: &Built, outcome: &Outcome) -> Result<()> {
    let text = match outcome {
        Outcome::NotRun => return Ok(()),
        Outcome::Seconds(seconds) => seconds.to_string(),
        Outcome::Failed(why) => why.clone(),
    };
    Ok(fs::write(built.program.with_extension("time"), text)?)
}

fn last_outcome(built: &Built) -> Option<Outcome> {
    let text = fs::read_to_string(built.program.with_extension("time")).ok()?;
    Some(text.parse().map_or(Outcome::Failed(text), Outcome::Seconds))
}

fn run_once(subject: &Subject, built: &Built, options: &Options) -> Result<Outcome> {
    let mut command = Command::new(&built.program);
    command.args(&subject.arguments).current_dir(&subject.folder).env("WARPLINE_DEVICE", "host");
    if built.compiler == Compiler::Pocl {
        command.env("OCL_ICD_VENDORS", pocl_folder()?.join("etc/OpenCL/vendors"));
        command.env("POCL_CACHE_DIR", built.program.with_extension("cache"));
    }
    let start = Instant::now();
    let run = run_with_limit(&command, options.timeout)?;
    let whole = start.elapsed().as_secs_f64();
    let output = run.stdout + &run.stderr;
    fs::write(built.program.with_extension("out"), &output)?;
    let seconds = match &subject.clock {
        Clock::Process => Some(whole),
        Clock::Least(text) => times_after(text, &output).reduce(f64::min),
        Clock::Sum(text) => times_after(text, &output).reduce(|sum, each| sum + each),
    };
    let lacks_result = subject.checked.as_ref().is_some_and(|text| !output.contains(text));
    Ok(match (run.status, seconds) {
        (None, _) => Outcome::Failed(format!("over {} s", options.timeout.as_secs())),
        (Some(0), Some(seconds)) if !lacks_result && !output.contains("FAIL") => {
            Outcome::Seconds(seconds)
        }
        _ => Outcome::Failed("wrong".into()),
    })
}

/// In seconds: the first number after each `text`, in the unit that follows it.
fn times_after<'a>(text: &'a str, output: &'a str) -> impl Iterator<Item = f64> + 'a {
    output.lines().filter_map(move |line| {
        let mut words = words(line.split_once(text)?.1);
        let number: f64 = words.find_map(|word| word.parse().ok())?;
        Some(match words.next() {
            Some("ms") => number * 1e-3,
            Some("us") => number * 1e-6,
            _ => number,
        })
    })
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', '(', ')', ':', ',', '=']).filter(|word| !word.is_empty())
}

/// Only Warpline is held to this, and only if some peer has given a result.
fn agrees_with_a_peer(
    subject: &Subject,
    index: usize,
    builds: &[Built],
    outcomes: &[Outcome],
) -> Result<bool> {
    let (Some(text), Compiler::Warpline) = (&subject.checked, builds[index].compiler) else {
        return Ok(true);
    };
    let output = |built: &Built| fs::read_to_string(built.program.with_extension("out"));
    let ours = output(&builds[index])?;
    let peers =
        builds[..index].iter().zip(outcomes).filter(|(_, it)| matches!(it, Outcome::Seconds(_)));
    let theirs = peers.map(|(built, _)| output(built)).collect::<Result<Vec<_>, _>>()?;
    Ok(theirs.is_empty() || theirs.iter().any(|theirs| are_alike(text, &ours, theirs)))
}

/// Whether the lines that hold `text` have the same words, and nearly the same numbers. One that ends
/// in a colon goes on in the next.
fn are_alike(text: &str, ours: &str, theirs: &str) -> bool {
    let [ours, theirs] = [ours, theirs].map(|output| {
        let mut is_announced = false;
        let is_result = |line: &&str| {
            let holds = line.contains(text);
            std::mem::replace(&mut is_announced, holds && line.ends_with(':')) || holds
        };
        output.lines().filter(is_result).flat_map(words).collect::<Vec<_>>()
    });
    let is_alike =
        |(ours, theirs): (&&str, &&str)| match (ours.parse::<f64>(), theirs.parse::<f64>()) {
            (Ok(ours), Ok(theirs)) => {
                (ours - theirs).abs() <= TOLERANCE * ours.abs().max(theirs.abs())
            }
            _ => ours == theirs,
        };
    ours.len() == theirs.len() && ours.iter().zip(&theirs).all(is_alike)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_in_its_unit() {
        let output = "size 3\ntime of k1: 250 (ms)\ntime 500000 us\ntime = 2(s)\ntime unknown";
        assert_eq!(times_after("time", output).collect::<Vec<_>>(), [0.25, 0.5, 2.0]);
    }

    #[test]
    fn results_may_differ_only_by_rounding() {
        assert!(are_alike("sum", "time 1\nsum = 100.00", "time 9\nsum = 100.01"));
        for theirs in ["sum = 101", "sum = nan", "sum = 100\nsum = 100", ""] {
            assert!(!are_alike("sum", "sum = 100", theirs), "{theirs}");
        }
    }
}
