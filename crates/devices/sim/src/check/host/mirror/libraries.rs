//! What can be told, from a mapping's bytes alone, of code that reports nothing.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::{BLOCK, Mirror, Source};
use crate::check::host::{Borrower, epoch};
use crate::check::wording::Subject;
use crate::storage::{self, Storage};
use crate::watch::state;
use crate::{SourceLine, lock};

const UNSEEN_CODE: &str = "code built without -fwarpline-check, such as a library,";

impl Mirror {
    /// Calls `visit` with the offset and value of each of these bytes that has changed on the host.
    fn for_each_unseen_write(&self, offsets: Range<usize>, mut visit: impl FnMut(usize, u8)) {
        let Range { start, end } = offsets.start..offsets.end.min(self.host.len());
        if start >= end || !self.is_live() || self.is_abandoned.load(Relaxed) {
            return;
        }
        // The memory may be gone, so the kernel is asked for it.
        let Some(copy) = Storage::new(end - start) else { return };
        let (now, before) = (copy.bytes(), self.snapshot.bytes().from(start));
        if !storage::try_copy_from_host(now, &(self.host.start + start..self.host.start + end)) {
            return;
        }
        for block in (0..end - start).step_by(BLOCK) {
            if now.read::<[u8; BLOCK]>(block) != before.read::<[u8; BLOCK]>(block) {
                (block..(end - start).min(block + BLOCK))
                    .filter(|&at| now.read::<u8>(at) != before.read::<u8>(at))
                    .for_each(|at| visit(start + at, now.read(at)));
            }
        }
    }

    pub fn accept_unseen_writes(&self, offsets: Range<usize>) {
        let host = self.host.start + offsets.start..self.host.start + offsets.end;
        storage::try_copy_from_host(self.snapshot.bytes().from(offsets.start), &host);
    }

    pub fn find_unseen_writes(&self, offsets: Range<usize>) {
        let mut writer = Some(self.borrower.load(Relaxed) as u8).filter(|&bits| bits != 0);
        self.probes.store(0, Relaxed);
        self.for_each_unseen_write(offsets, |at, value| {
            let unknown = || self.watch().writer_bits(vec![SourceLine::of_routine(UNSEEN_CODE)]);
            self.absorb(at, value, *writer.get_or_insert_with(unknown));
        });
    }

    /// A library has had this address. If it has left stale bytes as they were, returns what those are,
    /// who wrote them, and how far they lie from the address.
    pub fn stale_argument(
        &self,
        address: usize,
        borrower: &Borrower,
    ) -> Option<(Subject, Vec<SourceLine>, usize)> {
        const COMPARED_BYTES: usize = 64;
        let (states, seen) = (self.states(), self.snapshot.bytes());
        let mut offsets = self.clip(&(address..address.saturating_add(borrower.reach)));
        if offsets.end == self.host.len() {
            let (time, start) = &mut lock(&self.examined)[usize::from(borrower.may_write)];
            if std::mem::replace(time, epoch()) == epoch() {
                offsets.end = *start;
            }
            *start = offsets.start.min(offsets.end);
        }
        let at =
            self.first_stale(offsets.clone(), seen).filter(|_| !self.is_abandoned.load(Relaxed))?;
        let (written, mut is_untouched) = (states.read(at), true);
        let now = Storage::new(COMPARED_BYTES)?;
        let compared =
            self.host.start + at..self.host.end.min(self.host.start + at + COMPARED_BYTES);
        if borrower.may_write {
            is_untouched = storage::try_copy_from_host(now.bytes(), &compared)
                && (0..compared.len())
                    .all(|it| seen.read::<u8>(at + it) == now.bytes().read::<u8>(it));
            // It may have written the values that were there, so a later read need not be stale.
            self.change_states(at..offsets.end, |it| match it & state::MASK {
                state::NEWER_ON_DEVICE => state::IN_STEP,
                _ => it,
            });
        }
        self.is_accounted_for.fetch_or(is_untouched, Relaxed);
        is_untouched.then(|| (self.subject(at), self.watch().writer(written), at - offsets.start))
    }

    /// Puts later unseen writes down to this call, if it has changed the first bytes that it was given.
    pub fn note_borrower(&self, address: usize, site: usize, source: Source) {
        const PROBED_BYTES: usize = 1024;
        const MOST_PROBES: u64 = 64;
        if self.probes.fetch_add(1, Relaxed) >= MOST_PROBES {
            return;
        }
        let start = address - self.host.start;
        self.for_each_unseen_write(start..start + PROBED_BYTES, |at, value| {
            if self.borrower.load(Relaxed) >> 8 != site as u64 {
                let bits = self.watch().writer_bits(source());
                self.borrower.store((site as u64) << 8 | u64::from(bits), Relaxed);
            }
            self.absorb(at, value, self.borrower.load(Relaxed) as u8);
        });
    }
}
