//! What is known to have happened before: a set of numbered events.
//!
//! A set holds only the most recent numbers, and takes all older ones as known. That bounds its size
//! however many tasks a program makes, and can hide a race but not invent one.

/// How many of the latest numbers are told apart.
pub const REMEMBERED: usize = 2048;

#[derive(Clone, Default)]
pub struct Numbers {
    /// How many words of ones come before `words`.
    first: u64,
    words: Vec<u64>,
}

impl Numbers {
    pub fn contains(&self, number: u64) -> bool {
        self.word(number / 64) >> (number % 64) & 1 != 0
    }

    fn word(&self, index: u64) -> u64 {
        let own = index.checked_sub(self.first);
        own.map_or(u64::MAX, |own| self.words.get(own as usize).copied().unwrap_or(0))
    }

    fn end(&self) -> u64 {
        self.first + self.words.len() as u64
    }

    /// Makes room for the words before `end`, and takes those before `first` as known.
    fn shift(&mut self, first: u64, end: u64) {
        let end = end.max(self.end());
        let first = first.max(self.first).max(end.saturating_sub(REMEMBERED as u64 / 64 + 1));
        self.words.drain(..self.words.len().min((first - self.first) as usize));
        self.words.resize((end - first) as usize, 0);
        self.first = first;
    }

    pub fn insert(&mut self, number: u64) {
        self.shift(0, number / 64 + 1);
        if let Some(own) = (number / 64).checked_sub(self.first) {
            self.words[own as usize] |= 1 << (number % 64);
        }
    }

    /// Returns whether it has grown.
    pub fn join(&mut self, other: &Numbers) -> bool {
        let mut has_grown = other.first > self.first;
        self.shift(other.first, other.end());
        for (word, index) in self.words.iter_mut().zip(self.first..) {
            has_grown |= other.word(index) & !*word != 0;
            *word |= other.word(index);
        }
        has_grown
    }
}

/// What a thread, a task or a stream follows, or what an event has recorded of that.
#[derive(Clone, Default)]
pub struct Past {
    /// Kernels and copies.
    pub(super) operations: Numbers,
    /// The stretches of code between a thread's synchronisations, which are far more numerous.
    pub(crate) stretches: Numbers,
}

impl Past {
    /// Adds all that `other` follows, and returns whether some of that is new.
    pub fn join(&mut self, other: &Past) -> bool {
        self.operations.join(&other.operations) | self.stretches.join(&other.stretches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_old_numbers_are_taken_as_known() {
        let (mut even, mut thirds) = (Numbers::default(), Numbers::default());
        (0..10_000).step_by(2).for_each(|it| even.insert(it));
        (0..9_000).step_by(3).for_each(|it| thirds.insert(it));
        assert!(thirds.join(&even));
        assert!(!thirds.clone().join(&even));
        assert!(thirds.contains(1) && !thirds.contains(10_000));
        for number in 10_000 - REMEMBERED as u64..10_000 {
            assert_eq!(
                thirds.contains(number),
                number % 2 == 0 || number % 3 == 0 && number < 9_000
            );
        }
    }
}
