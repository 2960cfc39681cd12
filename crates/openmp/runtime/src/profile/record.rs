//! What the profiler has seen, summed by source line.

use super::Lane;
use crate::{Direction, Location, Shape};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
pub(super) use warpline_sim::table::Line;
use warpline_sim::table::add_lines;
use warpline_sim::{Assembly, Counts, Estimate, KernelCounters};

/// The timeline keeps this many events, and the sums keep counting.
pub(super) const MOST_EVENTS: usize = 200_000;

pub(super) struct Span {
    pub(super) lane: Lane,
    pub(super) start: Duration,
    pub(super) duration: Duration,
}

pub(super) enum Activity {
    Copy { direction: Direction, name: String, bytes: usize, is_redundant: bool },
    Launch { shape: Shape },
}

#[derive(Clone, Copy, Default)]
pub(super) struct Copies {
    pub(super) count: usize,
    pub(super) bytes: usize,
    pub(super) redundant_count: usize,
    pub(super) redundant_bytes: usize,
}

/// A directive, and for one in a template, the line that called that.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Origin {
    pub(super) line: Line,
    pub(super) caller: Option<Line>,
}

impl From<Location<'_>> for Origin {
    fn from(location: Location<'_>) -> Self {
        let at = |file: &CStr, number| Line { file: file.to_string_lossy().into_owned(), number };
        let (line, caller) = match location {
            Location::Directive { file, line } => (at(file, line), None),
            Location::Called { file, line, caller } => {
                (at(file, line), Some(at(caller.0, caller.1)))
            }
            Location::Routine(name) => (Line { file: name.to_owned(), number: 0 }, None),
        };
        Origin { line, caller }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(caller) = &self.caller else { return shortened(&self.line).fmt(formatter) };
        let name = self.line.file.rsplit('/').next().unwrap_or_default();
        write!(formatter, "{} (in {name}:{})", shortened(caller), self.line.number)
    }
}

/// The line as tables show it: without the working folder, which build systems put before every file.
pub(super) fn shortened(line: &Line) -> Line {
    static HERE: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());
    let inside = Path::new(&line.file).strip_prefix(&*HERE).ok().and_then(Path::to_str);
    Line { file: inside.unwrap_or(&line.file).to_owned(), number: line.number }
}

/// The sums for one directive.
#[derive(Default)]
pub(super) struct Directive {
    pub(super) launches: usize,
    pub(super) kernel_time: Duration,
    /// That of the last launch.
    pub(super) shape: Option<Shape>,
    pub(super) copy_time: Duration,
    /// By list item and direction.
    pub(super) copies: BTreeMap<(String, Direction), Copies>,
    /// The simulator's counts for each line that its kernels ran.
    pub(super) counts: BTreeMap<Line, Counts>,
    pub(super) estimate: Estimate,
    /// That of the entry with the longest estimate, if `ptxas` is at hand.
    pub(super) assembly: Option<Assembly>,
}

impl Directive {
    pub(super) fn bytes(&self, wanted: Direction) -> usize {
        let copies = self.copies.iter().filter(|((_, direction), _)| *direction == wanted);
        copies.map(|(_, copies)| copies.bytes).sum()
    }

    pub(super) fn redundant_bytes(&self) -> usize {
        self.copies.values().map(|copies| copies.redundant_bytes).sum()
    }
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) device_name: String,
    pub(super) is_simulated: bool,
    /// Those that the launch shapes were chosen for.
    pub(super) multiprocessors: u32,
    pub(super) directives: BTreeMap<Origin, Directive>,
    /// What last launched each kernel, by its name.
    pub(super) kernels: BTreeMap<String, Origin>,
    pub(super) events: Vec<(Origin, Span, Activity)>,
    pub(super) events_left_out: usize,
}

impl Record {
    /// Adds the simulator's counts.
    pub(super) fn add_counts(&mut self, counters: KernelCounters) {
        let Some(place) = self.kernels.get(&counters.name) else { return };
        let directive = self.directives.entry(place.clone()).or_default();
        add_lines(&mut directive.counts, &counters, &place.line);
        if counters.estimate.seconds >= directive.estimate.seconds {
            directive.assembly = counters.assembly;
        }
        directive.estimate += counters.estimate;
    }

    pub(super) fn add(&mut self, location: Location<'_>, span: Span, activity: Activity) {
        let line = Origin::from(location);
        let directive = self.directives.entry(line.clone()).or_default();
        match &activity {
            &Activity::Copy { direction, ref name, bytes, is_redundant } => {
                directive.copy_time += span.duration;
                let copies = directive.copies.entry((name.clone(), direction)).or_default();
                copies.count += 1;
                copies.bytes += bytes;
                copies.redundant_count += usize::from(is_redundant);
                copies.redundant_bytes += usize::from(is_redundant) * bytes;
            }
            Activity::Launch { shape } => {
                directive.launches += 1;
                directive.kernel_time += span.duration;
                directive.shape = Some(*shape);
            }
        }
        if self.events.len() < MOST_EVENTS {
            self.events.push((line, span, activity));
        } else {
            self.events_left_out += 1;
        }
    }
}
