//! A directive's words and clauses, as the program spells them.

use std::ops::{Range, RangeInclusive};

use super::statement::parts;

/// The words that make up the names of constructs.
const NAMES: [&str; 24] = [
    "critical",
    "data",
    "distribute",
    "do",
    "end",
    "enter",
    "exit",
    "loop",
    "masked",
    "master",
    "ordered",
    "parallel",
    "sections",
    "simd",
    "single",
    "target",
    "task",
    "taskgroup",
    "taskloop",
    "teams",
    "tile",
    "update",
    "workdistribute",
    "workshare",
];

#[derive(Clone, Default)]
pub struct Directive {
    /// In lower case, with single blanks, and without sentinels and comments.
    pub text: String,
    /// Whether it stands for a `do concurrent`.
    pub is_concurrent: bool,
    /// Other names of its `firstprivate` variables.
    pub unwritten: Vec<String>,
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

impl Directive {
    pub fn new(text: &str) -> Self {
        let words: Vec<_> = text.split_whitespace().collect();
        Directive { text: words.join(" ").to_ascii_lowercase(), ..Self::default() }
    }

    /// Those of a file that has not been preprocessed, each with its lines.
    pub fn all(file: &[u8]) -> Vec<(RangeInclusive<u32>, Directive)> {
        let (mut all, mut is_open) = (Vec::<(RangeInclusive<u32>, String)>::new(), false);
        for (line, number) in String::from_utf8_lossy(file).lines().zip(1..) {
            let line = line.trim_start().strip_prefix(['!', 'c', 'C', '*']).unwrap_or_default();
            let Some((_, rest)) =
                line.split_at_checked(4).filter(|it| it.0.eq_ignore_ascii_case("$omp"))
            else {
                continue;
            };
            let rest = rest.split('!').next().unwrap_or_default().trim_end();
            // Fixed form marks a continuation in the column after the sentinel.
            let marked = rest.strip_prefix(|it| !" \t0".contains(it));
            let continued = rest.trim_start().strip_prefix('&').or(marked);
            let piece = continued.unwrap_or(rest.trim_start_matches('0'));
            let text = piece.strip_suffix('&').unwrap_or(piece);
            match all.last_mut().filter(|_| is_open || marked.is_some()) {
                Some((lines, all)) => (*lines, _) = (*lines.start()..=number, all.push_str(text)),
                None => all.push((number..=number, text.to_owned())),
            }
            is_open = piece.ends_with('&');
        }
        all.into_iter().map(|(lines, text)| (lines, Directive::new(&text))).collect()
    }

    /// Every name in it, at any depth.
    pub fn identifiers(&self) -> impl Iterator<Item = &str> {
        self.text.split(|letter| !is_in_word(letter))
    }

    /// The words of a construct's name. Some may be written without a blank between them.
    pub fn names(&self) -> Vec<&'static str> {
        let (mut names, mut rest) = (Vec::new(), self.text.as_str());
        for word in self.identifiers() {
            let mut inside = Vec::new();
            let mut left = word;
            while let Some(name) =
                NAMES.iter().filter(|it| left.starts_with(**it)).max_by_key(|it| it.len())
            {
                (left, _) = (&left[name.len()..], inside.push(*name));
            }
            rest = rest.get(word.len()..).unwrap_or_default();
            names.extend(inside.into_iter().filter(|_| left.is_empty()));
            match rest.strip_prefix(' ').filter(|_| left.is_empty()) {
                Some(next) => rest = next,
                None => break,
            }
        }
        names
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
    fn clauses(&self, name: &str) -> impl Iterator<Item = Range<usize>> {
        self.words(name).map(|at| {
            let rest = self.text[at.end..].trim_start();
            let length =
                parts(rest, ')').first().filter(|_| rest.starts_with('(')).map(|it| it.len() + 1);
            at.start
                ..length
                    .map_or(at.end, |length| self.text.len() - rest.len() + length.min(rest.len()))
        })
    }

    /// Where the text in the parentheses of each such clause lies.
    fn insides(&self, clause: &str) -> Vec<Range<usize>> {
        let inside = |at: Range<usize>| {
            let start = at.start + self.text[at.clone()].strip_suffix(')')?.find('(')? + 1;
            Some(start..at.end - 1)
        };
        self.clauses(clause).filter_map(inside).collect()
    }

    /// What each such clause has in its parentheses.
    pub fn arguments(&self, clause: &str) -> impl Iterator<Item = &str> {
        self.insides(clause).into_iter().map(|at| self.text[at].trim())
    }

    /// The list items of all such clauses, without their blanks.
    pub fn items(&self, clause: &str) -> Vec<String> {
        let lists = self.arguments(clause).filter_map(|it| parts(it, ':').pop());
        lists.flat_map(|list| parts(list, ',')).map(|item| item.replace(' ', "")).collect()
    }

    /// Gives each such clause the arguments that `change` makes of its own.
    pub fn change_arguments(
        &mut self,
        clause: &str,
        mut change: impl FnMut(&str) -> Option<String>,
    ) {
        for at in self.insides(clause).into_iter().rev() {
            if let Some(changed) = change(self.text[at.clone()].trim()) {
                self.text.replace_range(at, &changed);
            }
        }
    }

    pub fn remove(&mut self, clause: &str) {
        for at in self.clauses(clause).collect::<Vec<_>>().into_iter().rev() {
            let start =
                self.text[..at.start].trim_end().strip_suffix(',').map_or(at.start, str::len);
            self.text.replace_range(start..at.end, "");
        }
    }

    /// Whether a clause may be what makes a variable `firstprivate`.
    pub fn makes_firstprivate(&self, name: &str) -> bool {
        let mut defaults = self.arguments("default").chain(self.arguments("defaultmap"));
        let is_it = |item: &String| item == name || item.starts_with('/');
        defaults.any(|it| it.starts_with("firstprivate"))
            || self.items("firstprivate").iter().chain(&self.unwritten).any(is_it)
    }

    /// Whether its lists have components of a variable or of its elements, and no more of it.
    pub fn maps_only_components(&self, name: &str) -> bool {
        let items = ["map", "to", "from"].map(|clause| self.items(clause)).concat();
        let paths = items.iter().map(|item| parts(item, '%'));
        let own: Vec<_> = paths.filter(|path| path[0].split('(').next() == Some(name)).collect();
        !own.is_empty() && own.iter().all(|path| path.len() > 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_continue_a_directive() {
        let free = "  !$OMP target map(a, & ! note\r\n! aside\n !$omp & b) &\n!$omp nowait\n!$omp barrier\n";
        let fixed = "C$OMP target map(a,\nC\nC$OMP+ b)\n*$omp1 nowait\nc$omp barrier\n";
        for file in [free, fixed] {
            let all = Directive::all(file.as_bytes());
            let texts: Vec<_> = all.iter().map(|it| (it.0.clone(), &*it.1.text)).collect();
            assert_eq!(texts, [(1..=4, "target map(a, b) nowait"), (5..=5, "barrier")]);
        }
    }

    #[test]
    fn names_and_items_are_found() {
        let directive =
            Directive::new("target paralleldo simdlen(2) map(to: a(1:2, 3)%b, c), map(c%d)");
        assert_eq!(directive.names(), ["target", "parallel", "do"]);
        assert_eq!(directive.items("map"), ["a(1:2,3)%b", "c", "c%d"]);
        assert_eq!(["a", "c"].map(|it| directive.maps_only_components(it)), [true, false]);
    }
}
