//! The frames of a stack that are not lines yet. Each is a [`SourceLine`] whose line is 0, so a reader
//! that does not know them passes over them.

use crate::SourceLine;

const CODE: char = '\u{1}';
const ROUTINE: char = '\u{2}';

impl SourceLine {
    /// Stands for the lines of these instructions: each an address in an executable or a library.
    pub fn of_code(frames: impl IntoIterator<Item = (u64, String)>) -> SourceLine {
        let file = frames.into_iter().map(|(address, path)| format!("{CODE}{address} {path}"));
        SourceLine { file: file.collect(), line: 0, column: 0 }
    }

    /// What [`SourceLine::of_code`] was given. It is empty for any other frame.
    pub fn code(&self) -> impl Iterator<Item = (u64, &str)> {
        self.file.split(CODE).skip(1).filter_map(|frame| {
            let (address, path) = frame.split_once(' ')?;
            Some((address.parse().ok()?, path))
        })
    }

    /// Stands for code without lines, under the words that a message is to use for it.
    pub fn of_routine(title: &str) -> SourceLine {
        SourceLine { file: format!("{ROUTINE}{title}"), line: 0, column: 0 }
    }

    pub fn routine(&self) -> Option<&str> {
        self.file.strip_prefix(ROUTINE)
    }
}
