//! Finds what code that reports nothing, such as a library, has written to mapped host memory.
//!
//! The host's bytes are compared with a mirror's snapshot just before a kernel first touches their block
//! on the device. A launch thus pays for what it touches, and not for all that is mapped.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::mirror::Mirror;
use crate::check::wording::{bytes, source_place};
use crate::check::{Check, Kind};
use crate::{SourceLine, lock};

const BLOCK_BITS: u32 = 14;

thread_local! {
    /// Whether this thread is making a directive's copy, after which the host's bytes are looked at anyway.
    pub(super) static IS_COPYING_MAPPING: Cell<bool> = const { Cell::new(false) };
}

/// A function whose accesses are not seen.
pub struct Borrower<'a> {
    pub name: &'a str,
    pub may_write: bool,
    /// How many bytes it may use from a pointer on.
    pub reach: usize,
}

/// The part of an allocation's record that leads back to the host.
pub struct Sweep {
    /// For each block, the last launch before which it was compared.
    compared: Box<[AtomicU32]>,
    /// By offset in the allocation.
    mirrors: Mutex<BTreeMap<usize, Weak<Mirror>>>,
}

impl Sweep {
    pub fn new(size: usize) -> Sweep {
        let compared = (0..=size >> BLOCK_BITS).map(|_| AtomicU32::new(0)).collect();
        Sweep { compared, mirrors: Mutex::default() }
    }

    pub(super) fn add(&self, offset: usize, mirror: &Arc<Mirror>) {
        let mut mirrors = lock(&self.mirrors);
        mirrors.extract_if(offset..offset + mirror.host.len(), |_, _| true).for_each(drop);
        mirrors.insert(offset, Arc::downgrade(mirror));
    }

    #[cold]
    fn compare(&self, block: usize, launch: u32) {
        // Other threads of the launch wait here, and then find it done.
        let mirrors = lock(&self.mirrors);
        if self.compared[block].load(Ordering::Relaxed) == launch {
            return;
        }
        let offsets = block << BLOCK_BITS..(block + 1) << BLOCK_BITS;
        for_each_mirror(&mirrors, offsets, Mirror::find_unseen_writes);
        self.compared[block].store(launch, Ordering::Release);
    }

    /// A copy is about to replace the device's bytes, which makes earlier writes to the host's moot.
    pub fn overwriting(&self, offsets: Range<usize>) {
        if !IS_COPYING_MAPPING.get() {
            for_each_mirror(&lock(&self.mirrors), offsets, Mirror::accept_unseen_writes);
        }
    }
}

/// Visits the mirrors in a range of an allocation, each with its own offsets for that.
fn for_each_mirror(
    mirrors: &BTreeMap<usize, Weak<Mirror>>,
    Range { start, end }: Range<usize>,
    visit: fn(&Mirror, Range<usize>),
) {
    let first = mirrors.range(..=start).next_back().map_or(start, |(&offset, _)| offset);
    for (&offset, mirror) in mirrors.range(first..end) {
        if let Some(mirror) = mirror.upgrade().filter(|it| start < offset + it.host.len()) {
            visit(&mirror, start.saturating_sub(offset)..mirror.host.len().min(end - offset));
        }
    }
}

impl Check {
    /// Makes later launches look for such writes. That needs a program which says when memory is freed.
    pub fn expect_unseen_writes(&self) {
        self.mappings.launches.fetch_max(1, Ordering::Relaxed);
    }

    /// This thread is about to make a copy, of which it will tell [`Check::copied`].
    pub fn expect_copy(&self) {
        IS_COPYING_MAPPING.set(true);
    }

    /// Brings the states of these bytes up to date, before a kernel uses them.
    #[inline(always)]
    pub(crate) fn catch_up(&self, sweep: &Sweep, offset: usize, size: usize) {
        let launch = self.mappings.launches.load(Ordering::Relaxed);
        for block in offset >> BLOCK_BITS..((offset + size - 1) >> BLOCK_BITS) + 1 {
            if sweep.compared.get(block).is_some_and(|it| it.load(Ordering::Acquire) != launch) {
                sweep.compare(block, launch);
            }
        }
    }

    /// Notes it if bytes at or after an address are stale and the function has left them so, since it may
    /// then have read them. Returns whether it made a note.
    pub fn note_stale_argument(
        &self,
        address: usize,
        borrower: &Borrower,
        source: &dyn Fn() -> Vec<SourceLine>,
    ) -> bool {
        let has_noted = Cell::new(false);
        self.mappings.index.visit(&(address..address + 1), |mirror| {
            let Some((subject, writer, distance)) = mirror.stale_argument(address, borrower) else {
                return;
            };
            let (callee, title, item) = (borrower.name, subject.title(), subject.item());
            let message = match distance {
                0..64 => format!("`{callee}` is given {title}, which was last written on the device"),
                _ => format!(
                    "`{callee}` is given {title}, of which a part {} further on was last written on the device",
                    bytes(distance as u64)
                ),
            };
            let help = format!(
                "if it reads that, copy it back first, as with `#pragma omp target update from({item})`"
            );
            let places = [
                source_place(source(), "it is given here"),
                source_place(writer, "the device wrote it here"),
            ];
            self.report(subject.finding(Kind::StaleArgument, message, places, help));
            has_noted.set(true);
        });
        has_noted.get()
    }

    /// A function that may report nothing has had this address, and has returned.
    pub fn lent(&self, address: usize, site: usize, source: &dyn Fn() -> Vec<SourceLine>) {
        let visit = |mirror: &Mirror| mirror.note_borrower(address, site, source);
        self.mappings.index.visit(&(address..address + 1), visit);
    }
}
