//! Words a finding's advice in Fortran, if that is the language of the code which it is about.

use std::collections::BTreeSet;
use std::path::Path;

use warpline_findings::{Finding, Kind, Place, SourceLine};

use crate::merging::Entry;
use crate::places::{Texts, main_frame};

/// The checker's first advice for a race.
const RACE_ADVICE: &str = "use `reduction`, `atomic` or `private`";
/// For the directive of a loop in which threads race for a scalar.
const SHARES_SCALARS: &str = "the threads share each scalar that no clause here makes private";

/// What the checker says of C, and the same for Fortran. Longer phrases come before their parts.
const PHRASES: [(&str, &str); 11] = [
    ("#pragma omp", "!$omp"),
    ("`[first:length]` in elements, and `malloc` counts bytes", "`(first:last)`"),
    ("`[first:length]`, in elements", "`(first:last)`"),
    (
        "add an array section, as in `map(s.member[0:length])` or `map(rows[i][0:length])`",
        "name the component too, as in `map(s, s%member)`",
    ),
    ("`map(s.member[0:length])`", "`map(s%member)`"),
    ("map the data with an array section, such as", "map its target, with"),
    ("[0:length])`", ")`"),
    ("a block from `malloc` or `new`", "an array that the device allocated"),
    (
        "free each block from `malloc` once",
        "deallocate each array once, on the side that allocated it",
    ),
    ("copy it with `memcpy`", "copy it with `transfer`"),
    (" or `cudaMemcpy`", ""),
];

fn is_fortran(file: &str) -> bool {
    let suffix = Path::new(file).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let rest = suffix.strip_prefix('f');
    rest.is_some_and(|rest| matches!(rest, "" | "or" | "tn" | "pp") || rest.parse::<u8>().is_ok())
}

/// The advice is mostly about a directive, which is the last place. An included file may have any suffix,
/// so the frames that led there count too.
fn is_about_fortran(finding: &Finding) -> bool {
    let last = finding.places.iter().rfind(|place| !place.stack.is_empty());
    last.is_some_and(|place| place.stack.iter().any(|frame| is_fortran(&frame.file)))
}

pub(crate) fn reword(finding: &mut Finding, texts: &mut Texts) {
    if !is_about_fortran(finding) {
        return;
    }
    for text in [&mut finding.message, &mut finding.help] {
        *text = PHRASES.iter().fold(text.clone(), |text, (c, fortran)| text.replace(c, fortran));
    }
    let Some(variable) = finding.variable.take() else { return };
    if finding.kind.is_race() && !variable.contains('%') {
        advise_private(finding, &variable, texts);
    }
    // The elements of an array share their mistakes, so `blocks(2)%u` counts as `blocks%u`.
    let parts = variable.split(")%").map(|it| it.split('(').next().unwrap_or(it));
    finding.variable = Some(parts.collect::<Vec<_>>().join("%"));
}

/// The nearest directive of the same procedure, at or above a line, that starts threads or divides a loop.
fn directive_above(frame: &SourceLine, texts: &mut Texts) -> Option<SourceLine> {
    for line in (1..=frame.line).rev() {
        let text = texts.line(&frame.file, line)?.to_lowercase();
        let words: Vec<_> = text.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
        let has = |wanted: &[&str]| words.iter().any(|it| wanted.contains(it));
        if text.get(1..).is_some_and(|it| it.starts_with("$omp")) {
            if has(&["parallel", "do", "loop", "distribute"]) && !has(&["end"]) {
                return Some(SourceLine { line, column: 0, ..frame.clone() });
            }
        } else if !text.starts_with('!') && has(&["subroutine", "function", "concurrent"]) {
            break;
        }
    }
    None
}

fn advise_private(finding: &mut Finding, variable: &str, texts: &mut Texts) {
    let is_scalar = |it: &Place| it.label.ends_with(&format!("`{variable}`"));
    let frames: Vec<_> = finding.places.iter().flat_map(|it| it.stack.clone()).collect();
    if let Some(directive) = frames.iter().find_map(|frame| directive_above(frame, texts))
        && finding.places.len() == 2
        && finding.places.iter().any(is_scalar)
    {
        finding.places.push(Place {
            stack: vec![directive],
            label: SHARES_SCALARS.into(),
            thread: None,
        });
        finding.help = format!(
            "add `private({variable})` for what each iteration sets before it reads it, \
             and `reduction` for a result"
        );
    } else {
        let advice = format!(
            "add `private({variable})` if it is scratch space; else use `reduction` or `atomic`"
        );
        finding.help = finding.help.replace(RACE_ADVICE, &advice);
    }
}

/// Makes the advice for a directive's scalars name them all.
pub(crate) fn gather_scalars(entry: &mut Entry) {
    if let Some(first) = entry.finding.variable.as_ref().filter(|_| shares_scalars(&entry.finding))
    {
        let all = [&entry.finding].into_iter().chain(&entry.others);
        let names: BTreeSet<_> = all.filter_map(|it| it.variable.as_deref()).collect();
        let list = format!("private({})", Vec::from_iter(names).join(", "));
        entry.finding.help = entry.finding.help.replace(&format!("private({first})"), &list);
    }
}

pub(crate) fn shares_scalars(finding: &Finding) -> bool {
    finding.places.last().is_some_and(|it| it.label == SHARES_SCALARS)
}

/// Whether a bad address only follows from a stale descriptor that its statement has read.
pub(crate) fn follows_from(fault: &Finding, stale: &Finding) -> bool {
    let line = |it: &Finding| main_frame(it.places.first()?).map(|it| (it.file.clone(), it.line));
    (fault.kind, stale.kind) == (Kind::InvalidAddress, Kind::StaleOnDevice)
        && is_about_fortran(fault)
        && line(fault) == line(stale)
}
