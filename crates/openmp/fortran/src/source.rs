//! The directives as the program spells them, and places as its user names them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs, path};

#[derive(Clone, Debug, Default)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

pub struct Sources {
    /// The unit's own file, as it was given.
    given: PathBuf,
    lines: HashMap<String, Vec<String>>,
}

/// What follows the sentinel of a directive's line, without a comment.
fn after_sentinel(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix(['!', 'c', '*'])?.strip_prefix("$omp")?;
    rest.split('!').next()
}

impl Sources {
    pub fn new(given: &Path) -> Self {
        Sources { given: given.to_owned(), lines: HashMap::new() }
    }

    /// Flang makes every path absolute.
    pub fn shown(&self, file: &str) -> String {
        let file = Path::new(file);
        let is_own = path::absolute(&self.given).is_ok_and(|it| it == file);
        let near = env::current_dir().ok().and_then(|folder| file.strip_prefix(folder).ok());
        if is_own { &self.given } else { near.unwrap_or(file) }.display().to_string()
    }

    /// The directive that starts on a line: in lower case, on one line, and without its sentinel.
    pub fn directive(&mut self, place: &Place) -> Option<String> {
        let lines = self.lines.entry(place.file.clone()).or_insert_with(|| {
            let bytes = fs::read(&place.file).unwrap_or_default();
            String::from_utf8_lossy(&bytes).lines().map(str::to_ascii_lowercase).collect()
        });
        let mut lines = lines.iter().skip((place.line as usize).checked_sub(1)?);
        let mut text = after_sentinel(lines.next()?)?.trim().to_owned();
        for line in lines {
            match (text.strip_suffix('&'), after_sentinel(line)) {
                (Some(start), Some(more)) => {
                    text = format!("{start} {}", more.trim().trim_start_matches('&'));
                }
                (Some(_), None) => {}
                // Fixed form marks a continuation in the column after the sentinel.
                (None, Some(more)) if more.starts_with(|it: char| !" \t0".contains(it)) => {
                    text.extend(more.trim_end().chars().skip(1));
                }
                (None, _) => break,
            }
        }
        Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// Whether a directive's text has this word.
pub fn mentions(directive: &str, word: &str) -> bool {
    directive.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == word)
}
