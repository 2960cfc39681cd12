//! Judges the results of two runs that both ended with status 0, by what they printed.

use anyhow::{Result, bail};

const FAILURE: [&str; 5] = ["FAIL", "FAILED", "Failed", "WRONG", "MISMATCH"];
const ERRORS: [&str; 5] = ["err", "fail", "mismatch", "diff", "expect"];
const SUCCESS: [&str; 4] = ["PASS", "PASSED", "Passed", "RIGHT"];
/// A line with one of these in it is about speed, and differs from run to run. If it has no
/// digits, it heads a table that goes on to the next empty line.
const SPEED: [&str; 8] =
    ["time", "elapsed", "second", "took", "/s", "flop", "throughput", "bandwidth"];
/// The same, as whole words, since they are also the ends of others.
const SPEED_WORDS: [&str; 2] = ["rate", "ms"];
const TOLERANCE: f64 = 1e-3;
/// Numbers that differ by less are rounding errors of zero.
const NOISE: f64 = 1e-12;

/// What says that the results are right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// Each program says that it passed.
    OwnCheck,
    /// They print the same numbers.
    SameOutput,
    /// They print no results, so only their statuses speak.
    Status,
}

fn says(output: &str, words: &[&str]) -> Option<String> {
    let has_word =
        |line: &&str| line.split(|it: char| !it.is_alphabetic()).any(|word| words.contains(&word));
    output.lines().find(has_word).map(str::to_owned)
}

/// The words and the numbers of each line that has results.
fn results(output: &str) -> Vec<(String, Vec<f64>)> {
    let is_about_speed = |line: &str| {
        let line = line.to_lowercase();
        SPEED.iter().any(|word| line.contains(word)) || says(&line, &SPEED_WORDS).is_some()
    };
    let mut is_in_table = false;
    let lines = output.lines().filter(|line| {
        let is_heading = is_about_speed(line) && !line.contains(|it: char| it.is_ascii_digit());
        is_in_table = is_heading || is_in_table && !line.trim().is_empty();
        !is_in_table && !is_about_speed(line)
    });
    let split = |line: &str| {
        let pieces = line.split(|it: char| it.is_whitespace() || ",:=()[]".contains(it));
        let words = pieces.clone().filter(|it| it.parse::<f64>().is_err()).collect();
        (words, pieces.filter_map(|it| it.parse().ok()).collect::<Vec<_>>())
    };
    lines.map(split).filter(|(_, numbers)| !numbers.is_empty()).collect()
}

pub fn judge(output: &str, twin_output: &str) -> Result<Evidence> {
    for (whose, output) in [("it", output), ("its twin", twin_output)] {
        if let Some(line) = says(output, &FAILURE) {
            bail!("{whose} failed its check: {line}");
        }
    }
    match (says(output, &SUCCESS), says(twin_output, &SUCCESS)) {
        (Some(_), Some(_)) => return Ok(Evidence::OwnCheck),
        (None, Some(line)) => bail!("only its twin says `{line}`"),
        _ => {}
    }
    let (mut own, mut twins) = (results(output), results(twin_output));
    // Each may describe its set-up in its own way, but a line about errors must have a counterpart.
    if own.iter().any(|(words, _)| twins.iter().any(|(other, _)| words == other)) {
        let is_about_errors =
            |words: &str| ERRORS.iter().any(|it| words.to_lowercase().contains(it));
        twins.retain(|(words, _)| own.iter().any(|(other, _)| words == other));
        own.retain(|(words, _)| {
            is_about_errors(words) || twins.iter().any(|(other, _)| words == other)
        });
    }
    let [own, twins] =
        [own, twins].map(|it| it.into_iter().flat_map(|it| it.1).collect::<Vec<_>>());
    let agree = |(one, other): &(&f64, &f64)| {
        one.to_bits() == other.to_bits() || (*one - *other).abs() <= TOLERANCE * other.abs() + NOISE
    };
    if own.len() != twins.len() {
        bail!("it prints {} results, and its twin {}", own.len(), twins.len());
    }
    match own.iter().zip(&twins).find(|pair| !agree(pair)) {
        Some((one, other)) => bail!("it prints {one} where its twin prints {other}"),
        None if own.is_empty() => Ok(Evidence::Status),
        None => Ok(Evidence::SameOutput),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_on_either_side_counts() {
        assert_eq!(judge("PASS\n", "Test PASSED!\n").unwrap(), Evidence::OwnCheck);
        assert!(judge("PASS\nFAIL\n", "PASS\n").is_err());
        assert!(judge("PASS\n", "WRONG 3\n").is_err());
        assert!(judge("", "PASS\n").is_err());
    }

    #[test]
    fn other_programs_must_print_the_same_results() {
        let twin = "Kernel time: 3.5 (us)\nchecksum=1000.0\n";
        assert_eq!(
            judge("Kernel time: 9 (us)\nchecksum=1000.1\n", twin).unwrap(),
            Evidence::SameOutput
        );
        assert!(judge("checksum=1002\n", twin).is_err());
        assert!(judge("checksum=nan\n", twin).is_err());
        assert!(judge("Name MB/s\ncopy 12\n\nchecksum 1000\n", twin).is_ok());
        assert!(judge("sum 1\n", "grid 4 4\nsum 1\n").is_ok());
        assert!(judge("sum 1\nerror at 4\n", "sum 1\n").is_err());
        assert!(judge("generated 1\n", "generated 2\n").is_err());
        assert!(judge("done\n", twin).is_err());
        assert_eq!(judge("Time 1\n", "Time 2\n").unwrap(), Evidence::Status);
    }
}
