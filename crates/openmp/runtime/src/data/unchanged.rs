//! Copies back only what a kernel has changed of the target of a Fortran pointer component that no clause names.
//!
//! The region may never follow such a pointer, which may then be dangling. Its target has another owner, perhaps the
//! allocator or this thread's stack, and must not get the values back that it had at the launch.

use super::{Item, Table};
use crate::lock;
use std::sync::{Arc, Mutex};

/// What was sent to a mapping.
#[derive(Clone)]
pub(super) struct Sent {
    /// The host address of the first byte.
    start: usize,
    bytes: Arc<Mutex<Vec<u8>>>,
}

impl Sent {
    pub(super) fn record(&self, address: usize, bytes: &[u8]) {
        lock(&self.bytes)[address - self.start..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Gives the host the words of `arrived` that differ from those that were sent.
    pub(super) fn write_changes(&self, address: usize, arrived: &[u8], on_host: &mut [u8]) {
        const WORD: usize = size_of::<usize>();
        let sent = &lock(&self.bytes)[address - self.start..][..arrived.len()];
        let pairs = arrived.chunks(WORD).zip(sent.chunks(WORD));
        for ((new, old), word) in pairs.zip(on_host.chunks_mut(WORD)) {
            if new != old {
                word.copy_from_slice(new);
            }
        }
    }
}

impl Table {
    /// For the new mappings of a target region, by their starts.
    pub(super) fn note_doubtful(&mut self, items: &[Item<'_>], created: &[usize]) {
        let is_doubtful = |item: &&Item<'_>| item.modifiers.if_on_host && item.modifiers.from;
        if created.is_empty() || !items.iter().any(|item| is_doubtful(&item)) {
            return;
        }
        let only_returned: Vec<_> =
            items.iter().filter(|item| item.modifiers.from && !item.modifiers.to).collect();
        for item in items.iter().filter(is_doubtful) {
            if let Some(mapping) = self.containing_mut(item.begin)
                && mapping.sent.is_none()
                && created.binary_search(&mapping.host.start).is_ok()
                && !only_returned.iter().any(|other| mapping.host.contains(&other.begin))
            {
                let bytes = Arc::new(Mutex::new(vec![0; mapping.host.len()]));
                mapping.sent = Some(Sent { start: mapping.host.start, bytes });
            }
        }
    }
}
