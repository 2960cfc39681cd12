//! The Fortran descriptors that lie inside mappings, as those of allocatable components do.
//!
//! A descriptor's bounds must follow the host's, but seldom change. So a mapping keeps what it was last
//! sent, and a directive on resident arrays copies nothing.

use super::{Item, Mapping, Table};
use crate::host_memory;
use std::ops::Range;

impl Mapping {
    /// # Safety
    /// The item must be readable.
    unsafe fn has_descriptor(&self, item: &Item<'_>) -> bool {
        // SAFETY: the caller vouches for the item.
        let bytes = unsafe { host_memory::bytes(&item.range()) };
        self.descriptors.get(&item.begin).is_some_and(|sent| sent == bytes)
    }

    /// Whether the item is a descriptor that must be sent, which is then taken to be done.
    ///
    /// # Safety
    /// A descriptor must be readable.
    pub(super) unsafe fn takes_descriptor(&mut self, item: &Item<'_>) -> bool {
        // SAFETY: the caller vouches for the item.
        let is_new = item.modifiers.descriptor && !unsafe { self.has_descriptor(item) };
        if is_new {
            // SAFETY: likewise.
            let bytes = unsafe { host_memory::bytes(&item.range()) };
            self.descriptors.insert(item.begin, bytes.to_vec());
        }
        is_new
    }
}

impl Table {
    /// Whether mapping the item would send a descriptor to what is present.
    ///
    /// # Safety
    /// A descriptor must be readable.
    pub(crate) unsafe fn lacks_descriptor(&self, item: &Item<'_>) -> bool {
        let holder =
            self.containing(item.begin).filter(|_| item.modifiers.descriptor && item.size > 0);
        // SAFETY: the caller vouches for the item.
        holder.is_some_and(|mapping| !unsafe { mapping.has_descriptor(item) })
    }

    /// For an update, after which the device holds whatever the host does there.
    pub(super) fn forget_descriptors(&mut self, range: &Range<usize>) {
        if let Some(mapping) = self.containing_mut(range.start) {
            mapping.descriptors.retain(|start, _| !range.contains(start));
        }
    }
}

/// The descriptors among a directive's items, in order.
pub(super) struct Spared(Vec<Range<usize>>);

impl Spared {
    pub(super) fn of(items: &[Item<'_>]) -> Self {
        let descriptors = items.iter().filter(|item| item.modifiers.descriptor);
        let mut ranges: Vec<_> = descriptors.map(Item::range).collect();
        ranges.sort_by_key(|range| range.start);
        Self(ranges)
    }

    /// The parts of a range that may be copied to the host.
    pub(super) fn around(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let before = |end| self.0.partition_point(|it| it.start < end);
        let inside = &self.0[before(range.start)..before(range.end)];
        let starts = std::iter::once(range.start).chain(inside.iter().map(|it| it.end));
        let ends = inside.iter().map(|it| it.start).chain([range.end]);
        starts.zip(ends).map(|(start, end)| start..end)
    }
}
