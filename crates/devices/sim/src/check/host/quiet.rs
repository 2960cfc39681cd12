//! Remembers the host's pages in which an access cannot matter, so that most cost one comparison.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed, Ordering::SeqCst};

use crate::check::Check;

const PAGE_BITS: u32 = 12;
const PAGE_BYTES: usize = 1 << PAGE_BITS;
const ENTRIES: usize = 1 << 16;
/// In an entry: the page has been looked at, and its accesses do matter.
const LOUD: u64 = 1 << 63;
/// Above the number of any page of the host's.
const NEXT_EPOCH: u64 = 1 << 36;

/// Advances when anything happens that can make an access matter.
static EPOCH: AtomicU64 = AtomicU64::new(0);
/// For reads and for writes, by the page's number modulo the size: that number plus the epoch.
static PAGES: [[AtomicU64; ENTRIES]; 2] = [const { [const { AtomicU64::new(0) }; ENTRIES] }; 2];

#[inline(always)]
fn entry(address: usize, is_write: bool) -> (&'static AtomicU64, u64) {
    let page = address >> PAGE_BITS;
    (&PAGES[usize::from(is_write)][page % ENTRIES], EPOCH.load(Relaxed).wrapping_add(page as u64))
}

/// Whether the checker is known to have no interest in this access.
#[inline(always)]
pub fn is_quiet(address: usize, size: usize, is_write: bool) -> bool {
    let (entry, expected) = entry(address, is_write);
    entry.load(Relaxed) == expected && size <= PAGE_BYTES - address % PAGE_BYTES
}

/// A number that changes with each launch, copy and mapping.
#[inline]
pub fn epoch() -> u64 {
    EPOCH.load(Relaxed)
}

/// Follows a change to a mapping or its states, or the start of anything concurrent.
pub(in crate::check) fn forget() {
    EPOCH.fetch_add(NEXT_EPOCH, SeqCst);
}

impl Check {
    /// Follows an access that was not known to be quiet, and finds whether the next in its page will be.
    #[inline]
    pub fn look_at_page(&self, address: usize, is_write: bool) {
        let (entry, expected) = entry(address, is_write);
        if self.has_company() || entry.load(Relaxed) == expected | LOUD || address >> 48 != 0 {
            return;
        }
        let page = address & !(PAGE_BYTES - 1)..(address | (PAGE_BYTES - 1)) + 1;
        let is_loud = std::cell::Cell::new(false);
        if self.may_be_mapped(page.start, 1) {
            self.mappings.index.visit(&page, |mirror| {
                is_loud.set(is_loud.get() || is_write || mirror.may_be_stale(&page));
            });
        }
        entry.store(if is_loud.get() { expected | LOUD } else { expected }, Relaxed);
    }
}
