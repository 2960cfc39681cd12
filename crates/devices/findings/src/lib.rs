//! What the checker finds, and the text form in which a checked program hands it to `warpline check`.
//!
//! The simulator makes findings and `warpline-report` renders them; this crate knows of neither.

mod frames;
mod rank;

use std::fmt::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

pub use rank::Rank;

/// The label of the place at which memory with no name was allocated. A report can read the name there.
pub const ALLOCATED_HERE: &str = "it is allocated here";

/// The first line of a file of findings. Its number is the format's version.
pub const REPORT_HEADER: &str = "warpline-findings 1";

macro_rules! kinds {
    ($($variant:ident = $name:literal, $is_error:literal, $summary:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = $summary] $variant,)*
        }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$variant),*];

            /// The name in reports, which never changes.
            pub fn name(self) -> &'static str {
                match self { $(Kind::$variant => $name,)* }
            }

            /// Whether it is an error, and not just a note.
            pub fn is_error(self) -> bool {
                match self { $(Kind::$variant => $is_error,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Kind::$variant => $summary,)* }
            }
        }
    };
}

kinds! {
    HostPointer = "host-pointer", true, "The device uses a host pointer.";
    OutOfBounds = "out-of-bounds", true, "An access lies outside a mapped section or a variable.";
    UseAfterUnmap = "use-after-unmap", true, "The device uses memory that was unmapped or freed.";
    InvalidAddress = "invalid-address", true, "A pointer is null, misaligned or not valid here.";
    UnwrittenRead = "unwritten-read", true, "Device memory is read that nothing has written.";
    StaleOnDevice = "stale-on-device", true, "The device reads data that the host has changed.";
    StaleOnHost = "stale-on-host", true, "The host reads data that the device has changed.";
    DataRace = "data-race", true, "Two threads access the same data with nothing to order them.";
    TaskRace = "task-race", true, "Kernels, copies, tasks or the host access the same data with nothing to order them.";
    DivergentBarrier = "divergent-barrier", true, "Not all threads reach a barrier.";
    Deadlock = "deadlock", true, "Threads wait for something that cannot happen.";
    InactiveLane = "inactive-lane", true, "A wave operation reads from an inactive lane.";
    KernelFault = "kernel-fault", true, "A kernel trapped, failed an assertion or overflowed its stack.";
    SameValueRace = "same-value-race", false, "Unordered threads write the same value to one place.";
    LockAcrossTeams = "lock-across-teams", false, "Several teams take one lock, which OpenMP does not promise to work.";
    DroppedResult = "dropped-result", false, "What the device wrote is unmapped unread.";
    OverwrittenChange = "overwritten-change", false, "A copy from the device undoes the host's change.";
    NeverReleased = "never-released", false, "A mapping still exists when the program ends.";
    OutOfRange = "out-of-range", false, "A shader accesses a buffer outside its range.";
    Crash = "crash", true, "The program was ended by a signal.";
    StaleArgument = "stale-argument", false, "A library is given data that the device has changed.";
    HostOverrun = "host-overrun", true, "A map or a copy is longer than the host's object.";
    DevicePointer = "device-pointer", true, "The host uses an address of the device.";
    FailedCall = "failed-call", true, "A call of the CUDA runtime, or a launch, is not valid.";
    NotSimulated = "not-simulated", true, "The program needs something that the simulator lacks.";
    LostWrite = "lost-write", true, "A write to a firstprivate scalar has no effect, and the original is then used.";
    PrivateWrite = "private-write", false, "A firstprivate scalar is written, and the original is then used.";
    ChecksMissing = "checks-missing", false, "The program was not built for all checks.";
}

impl Kind {
    pub fn is_race(self) -> bool {
        matches!(self, Kind::DataRace | Kind::TaskRace | Kind::SameValueRace)
    }
}

/// A place in the program's source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// A place in the source that has a part in a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The line, then each line that inlined or called it. Empty if nothing is known.
    pub stack: Vec<SourceLine>,
    /// What happens there.
    pub label: String,
    /// The coordinates of the team and of the thread, if a kernel did it.
    pub thread: Option<[[u32; 3]; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    pub variable: Option<String>,
    /// The first is where it went wrong.
    pub places: Vec<Place>,
    /// The fix to try.
    pub help: String,
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\t', "%09").replace('\n', "%0A").replace('\r', "%0D")
}

fn unescape(text: &str) -> String {
    text.replace("%0D", "\r").replace("%0A", "\n").replace("%09", "\t").replace("%25", "%")
}

impl Finding {
    /// A finding with no variable and no place.
    pub fn general(kind: Kind, message: impl Into<String>, help: impl Into<String>) -> Finding {
        Finding {
            kind,
            message: message.into(),
            variable: None,
            places: Vec::new(),
            help: help.into(),
        }
    }

    pub fn crash(signal: i32) -> Finding {
        let ending = ExitStatus::from_raw(signal);
        Finding::general(
            Kind::Crash,
            format!("the program was ended by {ending}, so the rest of it went unchecked"),
            "run it in a debugger, with WARPLINE_DEVICE=sim, to see where",
        )
    }

    /// Lines of fields separated by tabs: one for the finding, then one for each place and each frame.
    pub fn encode(&self) -> String {
        let variable = escape(self.variable.as_deref().unwrap_or_default());
        let (kind, message, help) = (self.kind.name(), escape(&self.message), escape(&self.help));
        let mut text = format!("finding\t{kind}\t{message}\t{variable}\t{help}\n");
        for place in &self.places {
            let numbers =
                place.thread.iter().flatten().flatten().map(|number| format!("\t{number}"));
            let _ =
                writeln!(text, "place\t{}{}", escape(&place.label), numbers.collect::<String>());
            for SourceLine { file, line, column } in &place.stack {
                let _ = writeln!(text, "frame\t{}\t{line}\t{column}", escape(file));
            }
        }
        text
    }

    /// The same, and then a line for the MPI rank that found it.
    pub fn encode_for(&self, rank: Option<u32>) -> String {
        self.encode() + &rank.map(|rank| format!("rank\t{rank}\n")).unwrap_or_default()
    }

    pub fn decode_all(text: &str) -> Result<Vec<Finding>, String> {
        Ok(Self::decode_ranked(text)?.into_iter().map(|(finding, _)| finding).collect())
    }

    /// Reads what several processes have appended to one file, or says which line it cannot.
    pub fn decode_ranked(text: &str) -> Result<Vec<(Finding, Option<u32>)>, String> {
        let mut findings = Vec::new();
        for line in text.lines().filter(|&line| line != REPORT_HEADER) {
            decode_line(line, &mut findings).ok_or_else(|| line.to_owned())?;
        }
        Ok(findings)
    }
}

fn decode_line(line: &str, findings: &mut Vec<(Finding, Option<u32>)>) -> Option<()> {
    match line.split('\t').collect::<Vec<_>>()[..] {
        ["finding", kind, message, variable, help] => findings.push((
            Finding {
                kind: *Kind::ALL.iter().find(|known| known.name() == kind)?,
                message: unescape(message),
                variable: Some(unescape(variable)).filter(|name| !name.is_empty()),
                places: Vec::new(),
                help: unescape(help),
            },
            None,
        )),
        ["rank", rank] => findings.last_mut()?.1 = Some(rank.parse().ok()?),
        ["place", label, ref numbers @ ..] => {
            let numbers: Vec<u32> =
                numbers.iter().map(|number| number.parse().ok()).collect::<Option<_>>()?;
            let thread = numbers.as_chunks::<3>().0.try_into().ok();
            findings.last_mut()?.0.places.push(Place {
                stack: Vec::new(),
                label: unescape(label),
                thread,
            });
        }
        ["frame", file, line, column] => {
            let (file, line, column) = (unescape(file), line.parse().ok()?, column.parse().ok()?);
            findings.last_mut()?.0.places.last_mut()?.stack.push(SourceLine { file, line, column });
        }
        _ => return None,
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_the_round_trip() {
        let awkward = "a\tb\r\n%0A %25 é".to_owned();
        let stack = vec![SourceLine { file: awkward.clone(), line: 3, column: 4 }];
        let place = Place { stack, label: awkward.clone(), thread: Some([[1, 2, 3], [4, 5, 6]]) };
        let finding = Finding {
            kind: Kind::DataRace,
            message: awkward.clone(),
            variable: Some(awkward.clone()),
            places: vec![place, Place::default()],
            help: awkward,
        };
        assert_eq!(Finding::decode_all(&finding.encode()), Ok(vec![finding]));
        assert!(Finding::decode_all("warpline-findings 2\n").is_err());
    }
}
