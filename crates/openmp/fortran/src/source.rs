//! The directives as the program spells them, and places as its user names them.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::{env, fmt, fs, path};

#[derive(Clone, Debug, Default)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

pub struct Directive {
    /// In lower case, on one line, and without sentinels and comments.
    pub text: String,
    /// Where each byte of that lies in the file.
    pub offsets: Vec<usize>,
    /// Where the `$` of each sentinel does.
    pub sentinels: Vec<usize>,
    pub lines: RangeInclusive<u32>,
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

impl Directive {
    pub fn all(file: &[u8]) -> Vec<Directive> {
        let (mut all, mut start, mut is_open) = (Vec::<Directive>::new(), 0, false);
        let mut number = 0;
        for line in file.split_inclusive(|&byte| byte == b'\n') {
            let renumbered = line
                .strip_prefix(b"#line ")
                .and_then(|it| str::from_utf8(it).ok()?.trim().parse::<u32>().ok());
            number = renumbered.map_or(number + 1, |next| next.saturating_sub(1));
            let (indent, line_start) = (line.len() - line.trim_ascii_start().len(), start);
            start += line.len();
            let Some(([b'!' | b'c' | b'C' | b'*', name @ ..], rest)) =
                line[indent..].split_first_chunk::<5>()
            else {
                continue;
            };
            if !name.eq_ignore_ascii_case(b"$omp") {
                continue;
            }
            let rest = rest.split(|&byte| byte == b'!').next().unwrap_or_default().trim_ascii_end();
            // Fixed form marks a continuation in the column after the sentinel.
            let is_marked = rest.first().is_some_and(|byte| !b" \t0".contains(byte));
            let blanks = rest.len() - rest.trim_ascii_start().len();
            let skipped = match rest.get(blanks) {
                Some(b'&') if is_open => blanks + 1,
                _ if is_open && !is_marked => 0,
                _ => blanks.max(1).min(rest.len()),
            };
            if !is_open && !is_marked || all.is_empty() {
                let (offsets, sentinels) = Default::default();
                all.push(Directive {
                    text: String::new(),
                    offsets,
                    sentinels,
                    lines: number..=number,
                });
            }
            is_open = rest.len() > skipped && rest.ends_with(b"&");
            let (last, sentinel) = (all.len() - 1, line_start + indent + 1);
            let Directive { text, offsets, sentinels, lines } = &mut all[last];
            for (at, byte) in
                rest[..rest.len() - usize::from(is_open)].iter().enumerate().skip(skipped)
            {
                text.push(if byte.is_ascii_graphic() {
                    byte.to_ascii_lowercase().into()
                } else {
                    ' '
                });
                offsets.push(sentinel + 4 + at);
            }
            sentinels.push(sentinel);
            *lines = *lines.start()..=number;
        }
        all
    }

    /// Each time that a word stands outside parentheses.
    fn words(&self, word: &str) -> impl Iterator<Item = Range<usize>> {
        let is_word = |at: &Range<usize>| {
            let (before, after) = (&self.text[..at.start], &self.text[at.end..]);
            !before.ends_with(is_in_word)
                && !after.starts_with(is_in_word)
                && before.matches('(').count() == before.matches(')').count()
        };
        self.text.match_indices(word).map(|(at, word)| at..at + word.len()).filter(is_word)
    }

    pub fn word(&self, word: &str) -> Option<Range<usize>> {
        self.words(word).next()
    }

    /// Each clause of this name, with its parentheses.
    pub fn clauses(&self, name: &str) -> impl Iterator<Item = Range<usize>> {
        self.words(name).map(|at| {
            let rest = self.text[at.end..].trim_start();
            let mut depths = rest.bytes().scan(0, |depth, byte| {
                *depth += i32::from(byte == b'(') - i32::from(byte == b')');
                Some(*depth)
            });
            let length = depths.position(|depth| depth == 0).filter(|_| rest.starts_with('('));
            at.start..length.map_or(at.end, |length| self.text.len() - rest.len() + length + 1)
        })
    }

    /// What the first such clause has in its parentheses.
    pub fn arguments(&self, clause: &str) -> Option<Range<usize>> {
        let at = self.clauses(clause).next()?;
        Some(at.start + self.text[at.clone()].find('(')? + 1..at.end - 1)
    }
}

pub struct Sources {
    /// The unit's own file, as it was given.
    given: PathBuf,
    directives: HashMap<String, Vec<Directive>>,
}

impl Sources {
    pub fn new(given: &Path) -> Self {
        Sources { given: given.to_owned(), directives: HashMap::new() }
    }

    /// Flang makes every path absolute.
    pub fn shown(&self, file: &str) -> String {
        let file = Path::new(file);
        let is_own = path::absolute(&self.given).is_ok_and(|it| it == file);
        let near = env::current_dir().ok().and_then(|folder| file.strip_prefix(folder).ok());
        if is_own { &self.given } else { near.unwrap_or(file) }.display().to_string()
    }

    /// The text of the directive on a line.
    pub fn directive(&mut self, place: &Place) -> Option<String> {
        let read = || Directive::all(&fs::read(&place.file).unwrap_or_default());
        let all = self.directives.entry(place.file.clone()).or_insert_with(read);
        let directive = all.iter().find(|it| it.lines.contains(&place.line))?;
        Some(directive.text.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// Whether a directive's text has this word.
pub fn mentions(directive: &str, word: &str) -> bool {
    directive.split(|letter| !is_in_word(letter)).any(|it| it == word)
}

/// Whether a directive's lists have components of a variable or of its elements, and no more of it.
pub fn mentions_only_components(directive: &str, name: &str) -> bool {
    let text = directive.replace(' ', "");
    let is_item = |&(at, _): &(usize, &str)| {
        let before = &text[..at];
        before.ends_with(['(', ',', ':'])
            && before.matches('(').count() == before.matches(')').count() + 1
    };
    let items = text.match_indices(name).filter(is_item);
    let after_subscripts = |(at, _): (usize, &str)| {
        let mut depth = 0;
        text[at + name.len()..].chars().find(|&letter| {
            let was_outside = depth == 0 && letter != '(';
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            was_outside
        })
    };
    let next: Vec<_> = items.filter_map(after_subscripts).collect();
    next.contains(&'%') && !next.iter().any(|it| ",)".contains(*it))
}

/// The items with subscripts in a directive's reduction clauses, without their blanks.
pub fn reduced_sections(directive: &str) -> Vec<String> {
    let (text, mut items) = (directive.replace(' ', ""), Vec::new());
    for (at, opening) in text.match_indices("reduction(") {
        let (list, mut start, mut depth) = (&text[at + opening.len()..], 0, 0);
        for (at, byte) in list.bytes().enumerate() {
            if depth == 0 && b":,)".contains(&byte) {
                items.extend(list[start..at].ends_with(')').then(|| list[start..at].to_owned()));
                start = at + 1;
            }
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            if depth < 0 {
                break;
            }
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_continue_a_directive() {
        let free = "  !$OMP target map(a, & ! note\r\n! aside\n !$omp & b) &\n!$omp nowait\n!$omp barrier\n";
        let fixed = "C$OMP target map(a,\nC$OMP+ b)\n*$omp1 nowait\nc$omp barrier\n";
        for file in [free, fixed] {
            let all = Directive::all(file.as_bytes());
            let words: Vec<Vec<_>> =
                all.iter().map(|it| it.text.split_whitespace().collect()).collect();
            assert_eq!(words, [vec!["target", "map(a,", "b)", "nowait"], vec!["barrier"]]);
            let last = all[0].arguments("map").unwrap().end - 1;
            assert_eq!(file.as_bytes()[all[0].offsets[last]], b'b');
        }
    }
}
