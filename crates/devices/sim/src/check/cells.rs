//! Sets of addresses, as a range or as a bit for each byte or word of one, and where two of them meet.

use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub struct Cells {
    /// From the first address of the set to its last.
    pub range: Range<u64>,
    /// `None` if the set is all of `range`.
    bitmap: Option<Bitmap>,
}

#[derive(Clone)]
struct Bitmap {
    /// The address of the first bit, and the logarithm of the bytes that each stands for.
    origin: u64,
    shift: u32,
    words: Arc<[u64]>,
}

impl Cells {
    pub fn whole(range: Range<u64>) -> Cells {
        Cells { range, bitmap: None }
    }

    /// `None` if no bit is set.
    pub fn of_bits(origin: u64, shift: u32, words: &[u64]) -> Option<Cells> {
        let low = words.iter().position(|&word| word != 0)?;
        let high = words.iter().rposition(|&word| word != 0)?;
        let first = low as u64 * 64 + u64::from(words[low].trailing_zeros());
        let end = high as u64 * 64 + u64::from(words[high].ilog2()) + 1;
        let count: u64 = words[low..=high].iter().map(|word| u64::from(word.count_ones())).sum();
        let bitmap = (count < end - first).then(|| Bitmap {
            origin: origin + ((low as u64 * 64) << shift),
            shift,
            words: words[low..=high].into(),
        });
        Some(Cells { range: origin + (first << shift)..origin + (end << shift), bitmap })
    }

    /// The part in `within`, moved up by `distance`, which may wrap.
    pub fn moved(&self, within: &Range<u64>, distance: u64) -> Option<Cells> {
        let (start, end) = (self.range.start.max(within.start), self.range.end.min(within.end));
        let moved = |it: Bitmap| Bitmap { origin: it.origin.wrapping_add(distance), ..it };
        (start < end).then(|| Cells {
            range: start.wrapping_add(distance)..end.wrapping_add(distance),
            bitmap: self.bitmap.clone().map(moved),
        })
    }

    /// Takes in a set that follows without a gap, if both are whole ranges.
    pub fn absorb(&mut self, next: &Cells) -> bool {
        let joins =
            self.bitmap.is_none() && next.bitmap.is_none() && self.range.end == next.range.start;
        if joins {
            self.range.end = next.range.end;
        }
        joins
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Cells>() + self.bitmap.as_ref().map_or(0, |it| size_of_val(&*it.words))
    }

    /// Its lowest address that is not below `from`.
    pub fn next(&self, from: u64) -> Option<u64> {
        let from = Some(from.max(self.range.start)).filter(|&it| it < self.range.end)?;
        let Some(Bitmap { origin, shift, words }) = &self.bitmap else { return Some(from) };
        let bit = (from - origin) >> shift;
        let mut index = (bit / 64) as usize;
        let mut word = words[index] & u64::MAX << (bit % 64);
        while word == 0 {
            index += 1;
            word = *words.get(index)?;
        }
        let found = origin + ((index as u64 * 64 + u64::from(word.trailing_zeros())) << shift);
        Some(found.max(from)).filter(|&it| it < self.range.end)
    }

    /// The lowest address of both that is not below `from`.
    pub fn next_common(&self, other: &Cells, from: u64) -> Option<u64> {
        let mut at = from.max(self.range.start).max(other.range.start);
        let end = self.range.end.min(other.range.end);
        // Interleaved sets, such as the fields of an array of structures, are passed a word at a time.
        if let (Some(own), Some(theirs)) = (&self.bitmap, &other.bitmap)
            && let span = own.shift + 6
            && own.shift == theirs.shift
            && own.origin.abs_diff(theirs.origin).trailing_zeros() >= span
        {
            let word = |it: &Bitmap, at: u64| it.words[((at - it.origin) >> span) as usize];
            while at < end && word(own, at) & word(theirs, at) == 0 {
                at = own.origin + ((((at - own.origin) >> span) + 1) << span);
            }
        }
        loop {
            let own = self.next(at)?;
            at = other.next(own)?;
            if at == own {
                return Some(at);
            }
        }
    }
}

/// Visits each pair from two lists whose ranges overlap. Both are sorted by their ranges' starts.
pub fn for_each_overlap<'a, T>(
    lists: [&'a [T]; 2],
    range: impl Fn(&T) -> &Range<u64>,
    mut visit: impl FnMut(&'a T, &'a T),
) {
    let [mut left, mut right] = lists;
    while let (Some(first), Some(second)) = (left.first(), right.first()) {
        if range(first).start <= range(second).start {
            let inside = right.iter().take_while(|it| range(it).start < range(first).end);
            inside.for_each(|it| visit(first, it));
            left = &left[1..];
        } else {
            let inside = left.iter().take_while(|it| range(it).start < range(second).end);
            inside.for_each(|it| visit(it, second));
            right = &right[1..];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn sets_meet_where_a_search_of_every_address_says() {
        let mut random = Random::new(1);
        for _ in 0..2000 {
            let mut make = || {
                let (origin, shift) = (256 * random.below(3) as u64, 2 * random.below(2) as u32);
                let rounds = random.below(7);
                let words =
                    [(); 3].map(|()| (0..rounds).fold(u64::MAX, |it, _| it & random.next()));
                let holds = move |at: u64| {
                    let bit = at.wrapping_sub(origin) >> shift;
                    bit < 192 && words[bit as usize / 64] >> (bit % 64) & 1 != 0
                };
                (Cells::of_bits(origin, shift, &words), holds)
            };
            let ((Some(first), in_first), (Some(second), in_second)) = (make(), make()) else {
                continue;
            };
            let from = random.below(600) as u64;
            let expected = (from..2000).find(|&at| in_first(at) && in_second(at));
            assert_eq!(first.next_common(&second, from), expected);
        }
    }
}
