//! Puts Flang's own failures into errors at the user's line.
//!
//! Flang aborts at what it has not implemented, with a place in its own source and a dump of its stack.

use std::fs;
use std::path::Path;

use warpline_omp_lower::{Place, Problem};

const UNIMPLEMENTED: &str = "not yet implemented: ";
/// The lines from one of these on are about Flang itself.
const ABORTS: [&str; 5] = [
    "LLVM ERROR",
    "PLEASE submit a bug report",
    "fatal internal error",
    "Stack dump",
    "UNREACHABLE executed",
];
/// These only repeat that an earlier error has stopped it, or are about a choice of Warpline's.
const NOISE: [&str; 4] = [
    "in flang is still incomplete",
    "error: verification of lowering to FIR failed",
    "error: Lowering to LLVM IR failed",
    "error: cannot be converted to LLVM IR",
];

/// What to show of Flang's messages. `has_failed` says that the compile gave neither code nor another error.
pub fn for_user(said: &str, source: &Path, has_failed: bool) -> String {
    if let Some(error) = said.lines().find_map(foreign_module) {
        return error;
    }
    let (mut shown, mut has_error) = (String::new(), false);
    let mut lines = said.lines().filter(|line| !NOISE.iter().any(|noise| line.contains(noise)));
    let abort = loop {
        match lines.next() {
            Some(line) if !ABORTS.iter().any(|start| line.contains(start)) => {
                let problem =
                    line.split_once("loc(").and_then(|(start, rest)| located(start, rest));
                has_error |= line.contains("error: ");
                shown += &(problem.map_or_else(|| line.to_owned(), |it| it.to_string()) + "\n");
            }
            abort => break abort,
        }
    };
    if has_failed && !has_error {
        let mut problem =
            Problem::unsupported(format!("Flang crashed on {}", source.display()), None);
        let words = abort.filter(|it| it.contains("internal error") || it.contains("LLVM ERROR"));
        problem.notes.extend(words.map(|words| (None, words.trim().to_owned())));
        shown += &format!("{problem}\n");
    }
    shown
}

fn foreign_module(line: &str) -> Option<String> {
    let (start, name) = super::foreign_modules::unreadable(line)?;
    Some(format!(
        "{start}{name}.mod is gfortran's, and cannot be used\n\
         help: remove it if it is from an earlier build, or build its library with `warpline fc`\n"
    ))
}

/// `error: loc("FILE":LINE:COLUMN): MESSAGE`, where the place may be wrapped in others, or come first.
fn located(severity: &str, rest: &str) -> Option<Problem> {
    let (place, message) = rest.split_once("): ")?;
    let message =
        message.strip_prefix("error: ").or(severity.contains("error: ").then_some(message))?;
    let place = place.split_once("\":").and_then(|(start, numbers)| {
        let mut numbers = numbers.split(|it: char| !it.is_ascii_digit());
        let (line, column) = (numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?);
        let file = Path::new(start.rsplit_once('"')?.1);
        let near = std::env::current_dir().ok().and_then(|folder| file.strip_prefix(folder).ok());
        Some(Place { file: near.unwrap_or(file).display().to_string(), line, column })
    });
    Some(match message.split_once(UNIMPLEMENTED) {
        Some((_, what)) => Problem::unsupported(
            format!("Flang has not implemented this: {what}"),
            place.map(|place| at_its_directive(place, what)),
        ),
        None => Problem::unsupported(format!("Flang cannot compile this: {message}"), place),
    })
}

/// For a directive, Flang often gives the place of the statement before it, or that of its procedure. Of the
/// directives from there on, this is the first that shares a word with the message.
fn at_its_directive(place: Place, what: &str) -> Place {
    let what = what.to_lowercase().replace("utility", "error nothing").replace(['_', ' '], "");
    let text = fs::read(&place.file).unwrap_or_default();
    let names_it = |line: &str| {
        let directive = line.trim_start().strip_prefix(['!', 'c', '*'])?.strip_prefix("$omp")?;
        let mut words = directive.split(|it: char| !it.is_alphanumeric() && it != '_');
        Some(words.any(|word| word.len() > 3 && what.contains(&word.replace('_', ""))))
    };
    let text = String::from_utf8_lossy(&text).to_lowercase();
    let mut lines = text.lines().zip(1..).skip(place.line.saturating_sub(1) as usize).peekable();
    let is_about_openmp = ["openmp", "clause", "directive"].iter().any(|it| what.contains(it));
    let is_at_directive = lines.peek().is_some_and(|(line, _)| names_it(line).is_some());
    match lines.find(|(line, _)| names_it(line) == Some(true)) {
        Some((_, line)) if is_about_openmp && !is_at_directive => {
            Place { line, column: 0, ..place }
        }
        _ => place,
    }
}
