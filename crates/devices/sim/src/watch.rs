//! What the checker knows of one allocation: a state for each byte, and names for its parts.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use crate::SourceLine;
use crate::check::host::Sweep;
use crate::lock;
use crate::pieces::for_all_pieces;
use crate::storage::{Bytes, Storage};

/// The low three bits of a byte's state. The device may read the odd ones.
/// The other five number the byte's last writer, if that is known.
pub mod state {
    pub const UNWRITTEN: u8 = 0;
    /// Copied, and not written since by either side.
    pub const IN_STEP: u8 = 1;
    pub const NEWER_ON_HOST: u8 = 2;
    pub const NEWER_ON_DEVICE: u8 = 3;
    /// Padding, which no mapping covers.
    pub const FORBIDDEN: u8 = 4;
    /// Part of a pointer that is meant to differ between host and device.
    pub const TRANSLATED: u8 = 5;
    /// Unwritten, and copied to the host like that.
    pub const JUNK_ON_HOST: u8 = 6;

    pub const MASK: u8 = 7;
    pub const READABLE: u8 = 1;
    pub const WRITER_SHIFT: u32 = 3;
}

/// What a range of device memory holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// Device addresses.
    pub range: Range<u64>,
    /// As the program spells it, such as `a[0:n]`.
    pub name: String,
    /// With this, findings give an element's index and not a byte's offset.
    pub element_size: Option<u64>,
    /// Likewise, for Fortran.
    pub shape: Option<Box<crate::check::Shape>>,
    /// The directive that mapped it.
    pub directive: Option<SourceLine>,
    /// `to`, `from`, `tofrom` or `alloc`; empty if no map clause applies.
    pub map_type: &'static str,
    /// No clause names it.
    pub is_implicit: bool,
}

impl Description {
    /// The name without its last array section.
    pub fn variable(&self) -> &str {
        let mut name = self.name.trim();
        while let Some(open) = name.strip_suffix([']', ')']).and_then(opening_bracket)
            && name[open..].contains(':')
            && open > 0
        {
            name = name[..open].trim_end();
        }
        name
    }
}

/// Where the bracket opens that closes just after `text`.
fn opening_bracket(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.bytes().rposition(|byte| {
        depth += i32::from(b"])".contains(&byte)) - i32::from(b"[(".contains(&byte));
        depth == 0
    })
}

/// The names of an allocation, which outlive it.
#[derive(Clone, Default)]
pub struct Names {
    pub parts: Vec<Description>,
    /// The directive that unmapped it.
    pub unmapped_at: Option<SourceLine>,
}

impl Names {
    /// The smallest part that holds `address`, or else the nearest.
    pub fn nearest(&self, address: u64) -> Option<&Description> {
        self.parts.iter().min_by_key(|Description { range, .. }| {
            let distance =
                range.start.saturating_sub(address) + (address + 1).saturating_sub(range.end);
            (distance, range.end - range.start)
        })
    }
}

pub struct Watch {
    states: Storage,
    /// Unlike an address, this is never used for another allocation.
    pub serial: u64,
    pub names: Mutex<Names>,
    pub sweep: Sweep,
    /// The source of each numbered writer, from 1.
    writers: Mutex<Vec<Vec<SourceLine>>>,
    /// Whether nothing has been read since the device last wrote.
    pub has_unread_result: AtomicBool,
    /// It is the runtime's own, which lends it to one launch at a time.
    pub is_set_aside: AtomicBool,
}

impl Watch {
    pub fn new(size: u64, is_initialised: bool, serial: u64) -> Option<Watch> {
        let states = Storage::dense(size as usize)?;
        if is_initialised {
            states.bytes().fill(size as usize, state::IN_STEP);
        }
        Some(Watch {
            states,
            serial,
            names: Mutex::default(),
            sweep: Sweep::new(size as usize),
            writers: Mutex::default(),
            has_unread_result: false.into(),
            is_set_aside: false.into(),
        })
    }

    #[inline(always)]
    pub fn states(&self) -> Bytes<'_> {
        self.states.bytes()
    }

    pub fn set_states(&self, offset: u64, size: u64, state: u8) {
        for_all_pieces(offset as usize..(offset + size) as usize, |piece| {
            self.states().from(piece.start).fill(piece.len(), state);
            true
        });
    }

    pub fn describe(&self, description: Description) {
        let parts = &mut lock(&self.names).parts;
        parts.retain(|part| part.range != description.range);
        parts.push(description);
    }

    /// The bits that name a writer in a state. There is room for 31; the rest are unknown.
    pub fn writer_bits(&self, stack: Vec<SourceLine>) -> u8 {
        let mut writers = lock(&self.writers);
        let index = writers.iter().position(|known| *known == stack).unwrap_or(writers.len());
        if index == usize::from(u8::MAX >> state::WRITER_SHIFT) {
            return 0;
        }
        if index == writers.len() {
            writers.push(stack);
        }
        (index as u8 + 1) << state::WRITER_SHIFT
    }

    pub fn writer(&self, state: u8) -> Vec<SourceLine> {
        let index = usize::from(state >> state::WRITER_SHIFT).wrapping_sub(1);
        lock(&self.writers).get(index).cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_its_item_without_the_sections() {
        let cases =
            [("a[0:n]", "a"), ("m[0:n][:k[1]]", "m"), ("rows[2][0:n]", "rows[2]"), ("s.p", "s.p")];
        for (name, variable) in cases {
            assert_eq!(
                Description { name: name.to_owned(), ..Description::default() }.variable(),
                variable
            );
        }
    }
}
