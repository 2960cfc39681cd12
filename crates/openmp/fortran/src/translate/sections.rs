//! Reductions of an array section or an element, whose subscripts Flang drops, and of an array with gaps.
//!
//! Each thread has a copy of the whole array, and may use only the section. So the other elements keep
//! their first value, and combining just those that have changed leaves the rest of the original alone.

use super::builder::Is;
use super::reduction::Reduced;
use super::{Translated, Translator};
use crate::mlir::types::{self, descriptor};
use crate::mlir::{self, Value};

pub struct Section {
    /// The addresses of the first elements of the original and the copy.
    first: [Value; 2],
    /// The address of the original's descriptor.
    array: Value,
    rank: u64,
    /// The number of elements of the whole array.
    count: Value,
    /// The address of the value that each element of the copy started with.
    identity: Value,
}

impl Translator<'_> {
    /// For a copy that has just been made. Nothing is combined unless the `condition` holds.
    pub(super) fn start_section(
        &mut self,
        reduced: &Reduced,
        array: Value,
        rank: u64,
        condition: Option<Value>,
    ) -> Translated<Section> {
        let mut count = self.long(1);
        for dimension in 0..rank {
            let extent = self.word(array, descriptor::extent(dimension));
            count = self.binary("mul", count, extent);
        }
        let exists = condition.unwrap_or_else(|| self.is_not_zero(reduced.original));
        let (count, identity) = (self.zero_unless(exists, count), self.local(&reduced.ty));
        let has_elements = self.is_not_zero(count);
        self.when(has_elements, |this| {
            let first = this.load(&reduced.ty, reduced.copy);
            this.store(first, identity);
            Ok(())
        })?;
        Ok(Section { first: [reduced.original, reduced.copy], array, rank, count, identity })
    }

    pub(super) fn combine_section(&mut self, reduced: &Reduced, section: &Section) -> Translated {
        let (zero, size) = (self.long(0), types::size(&reduced.ty));
        self.repeat([zero, section.count], |this, index| {
            let each = this.bytes(size);
            let distance = this.binary("mul", index, each);
            let element = this.offset(section.first[1], distance);
            let has_changed = this.bits_differ([element, section.identity], size);
            this.when(has_changed, |this| {
                let (distance, value) = (
                    this.distance_to(section.array, section.rank, index),
                    this.load(&reduced.ty, element),
                );
                let (original, mut update) =
                    (this.offset(section.first[0], distance), this.names.copy(&reduced.combiner));
                let other = update[0].arguments.pop();
                mlir::replace_uses(&mut update, |it| (Some(it) == other).then_some(value));
                this.update_relaxed(original, update)
            })
        })
    }

    fn bits_differ(&mut self, addresses: [Value; 2], size: u64) -> Value {
        // No part is wider than the alignment of a `complex` of this size.
        let (mut differ, part) = (self.zero(types::TRUTH), size.min(4));
        for offset in (0..size).step_by(part as usize) {
            let [left, right] = addresses.map(|address| {
                let address = self.field(address, offset);
                self.load(&format!("i{}", 8 * part), address)
            });
            let differs = self.compare(left, Is::Unequal, right);
            differ = self.binary("or", differ, differs);
        }
        differ
    }

    /// The bytes from an array's first element to that with this number. It may have gaps.
    pub(super) fn distance_to(&mut self, array: Value, rank: u64, mut index: Value) -> Value {
        let mut distance = self.long(0);
        for dimension in 0..rank {
            let mut subscript = index;
            if dimension + 1 < rank {
                let extent = self.word(array, descriptor::extent(dimension));
                subscript = self.binary("urem", index, extent);
                index = self.binary("udiv", index, extent);
            }
            let stride = self.word(array, descriptor::stride(dimension));
            let step = self.binary("mul", subscript, stride);
            distance = self.binary("add", distance, step);
        }
        distance
    }
}
