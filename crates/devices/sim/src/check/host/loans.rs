//! Memory of either side that a library such as MPI reads or writes for the program.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::address::{Window, start_of_slot, window_of};
use crate::check::cells::Cells;
use crate::check::wording::{self, Subject, actor, bytes, source_place};
use crate::check::{Check, Finding, Kind};
use crate::driver::SIMULATOR;
use crate::memory::{Allocation, Slot};
use crate::watch::state;
use crate::{SourceLine, lock};

/// Whether only a simulated device could have given this address. It says nothing of what is there.
#[inline]
pub fn is_in_device_window(address: u64) -> bool {
    window_of(address) != Window::Other
}

/// An allocation that the host reaches directly, as a GPU-aware library does. This keeps it alive.
#[derive(Clone)]
pub struct Loan(Arc<Allocation>);

impl Loan {
    /// The allocation that an address is meant for, or what is wrong if `used` does not lie in it.
    pub fn of(address: u64, used: &Range<u64>) -> Result<Loan, String> {
        let (addresses, size) = (&SIMULATOR.addresses, used.end.wrapping_sub(used.start));
        match addresses.slot_of(address) {
            Some(Slot::Live(live))
                if size == 0 || addresses.holding(used.start, size).is_some() =>
            {
                Ok(Loan(live))
            }
            _ => Err(format!("its {} start {}", bytes(size), addresses.describe(used.start))),
        }
    }

    /// The finding for what [`Loan::of`] has refused. `stack` starts with the library's function.
    pub fn refusal(address: u64, problem: &str, stack: Vec<SourceLine>) -> Finding {
        let subject = match SIMULATOR.check.get() {
            Some(check) => Subject::global(check, address),
            None => {
                Subject { anonymous: "device memory", ..Subject::described(&Default::default(), 0) }
            }
        };
        let (kind, help) = match SIMULATOR.addresses.slot_of(address) {
            Some(Slot::Live(_)) => (Kind::OutOfBounds, "check the count, the type and the offset"),
            _ => (Kind::UseAfterUnmap, "keep it on the device until its last use"),
        };
        let message = format!("{} cannot use {}: {problem}", actor(&stack), subject.title());
        subject.finding(kind, message, [source_place(stack, "it is passed here")], help.to_owned())
    }

    pub fn host_address(&self, address: u64) -> usize {
        self.0.bytes().host_address().wrapping_add(self.offset(address))
    }

    fn offset(&self, address: u64) -> usize {
        address.wrapping_sub(self.0.start) as usize
    }
}

/// A buffer that a library is still using after its call has returned.
struct Pending {
    ranges: Vec<Range<u64>>,
    is_written: bool,
    stack: Vec<SourceLine>,
    /// The states that a device's buffer had, since it has no value for now.
    earlier_states: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Loans {
    pending: Mutex<BTreeMap<u64, Pending>>,
    last_ticket: AtomicU64,
}

/// Stands last in the stack of a writer that has not finished.
pub(in crate::check) fn unfinished() -> SourceLine {
    SourceLine::of_routine("")
}

impl Check {
    /// Calls `visit` with the states of the device's bytes in each range, and their offsets.
    fn each_on_device(
        &self,
        ranges: &[Range<u64>],
        mut visit: impl FnMut(&Allocation, &crate::watch::Watch, Range<usize>),
    ) {
        for range in ranges {
            let size = range.end - range.start;
            let Some(allocation) = self.addresses.holding(range.start, size) else { continue };
            let Some(watch) = &allocation.watch else { continue };
            let offset = (range.start - allocation.start) as usize;
            self.catch_up(&watch.sweep, offset, (size as usize).max(1));
            visit(&allocation, watch, offset..offset + size as usize);
        }
    }

    /// A library is about to read these bytes. `stack` starts with its name.
    pub fn library_reads(&self, ranges: &[Range<u64>], stack: &dyn Fn() -> Vec<SourceLine>) {
        self.transferred(self.language, [&mut ranges.iter().cloned(), &mut [].into_iter()], stack);
        for range in ranges.iter().filter(|range| !is_in_device_window(range.start)) {
            self.host_reads(range.start as usize..range.end as usize, false, stack);
        }
        // A buffer may have gaps, so one written byte is enough.
        let (mut stale, mut is_written) = (None, None);
        self.each_on_device(ranges, |allocation, watch, offsets| {
            watch.has_unread_result.store(false, Relaxed);
            for at in offsets {
                let found: u8 = watch.states().read(at);
                let is_stale = found & state::MASK == state::NEWER_ON_HOST;
                *is_written.get_or_insert(false) |= is_stale || found & state::READABLE != 0;
                if is_stale && stale.is_none() {
                    stale = Some((allocation.start + at as u64, watch.writer(found)));
                }
            }
        });
        let place = || {
            let stack = stack();
            let label = format!("{} reads it on the device here", actor(&stack));
            source_place(stack, label).unwrap_or_default()
        };
        if let Some((address, writer)) = stale {
            self.report(wording::stale_on_device(&Subject::global(self, address), place(), writer));
        } else if is_written == Some(false) {
            let subject = Subject::global(self, ranges[0].start);
            self.report(wording::unwritten_read(self.language, &subject, place()));
        }
    }

    /// A library has written these bytes.
    pub fn library_wrote(&self, ranges: &[Range<u64>], stack: &[SourceLine]) {
        self.transferred(
            self.language,
            [&mut [].into_iter(), &mut ranges.iter().cloned()],
            &|| stack.to_vec(),
        );
        for range in ranges.iter().filter(|range| !is_in_device_window(range.start)) {
            self.host_wrote(range.start as usize..range.end as usize, 0, &|| stack.to_vec());
        }
        self.set_device_states(ranges, state::NEWER_ON_DEVICE, stack);
    }

    /// Other processes may write these bytes of a device at any time, so none counts as unwritten.
    pub fn library_may_write(&self, ranges: &[Range<u64>]) {
        self.each_on_device(ranges, |_, watch, offsets| {
            watch.set_states(offsets.start as u64, offsets.len() as u64, state::IN_STEP);
        });
    }

    fn set_device_states(&self, ranges: &[Range<u64>], new: u8, writer: &[SourceLine]) {
        let mut bits = None;
        self.each_on_device(ranges, |_, watch, offsets| {
            let bits = *bits.get_or_insert_with(|| watch.writer_bits(writer.to_vec()));
            watch.set_states(offsets.start as u64, offsets.len() as u64, new | bits);
        });
        super::quiet::forget();
    }

    /// A library goes on using these bytes until the ticket is given to [`Check::library_finished`].
    pub fn library_started(
        &self,
        ranges: Vec<Range<u64>>,
        is_written: bool,
        stack: Vec<SourceLine>,
    ) -> u64 {
        let mut earlier_states = Vec::new();
        if is_written {
            self.each_on_device(&ranges, |_, watch, offsets| {
                earlier_states.extend(offsets.map(|at| watch.states().read::<u8>(at)));
            });
            self.set_device_states(
                &ranges,
                state::NEWER_ON_HOST,
                &[&stack[..], &[unfinished()]].concat(),
            );
        }
        let loans = &self.mappings.loans;
        let ticket = loans.last_ticket.fetch_add(1, Relaxed);
        lock(&loans.pending).insert(ticket, Pending { ranges, is_written, stack, earlier_states });
        ticket
    }

    pub fn library_finished(&self, ticket: u64) {
        let Some(pending) = lock(&self.mappings.loans.pending).remove(&ticket) else { return };
        let mut earlier = pending.earlier_states.into_iter();
        self.each_on_device(&pending.ranges, |_, watch, offsets| {
            offsets.zip(&mut earlier).for_each(|(at, old)| watch.states().write(at, old));
        });
        super::quiet::forget();
    }

    pub(in crate::check) fn has_loans_on_device(&self) -> bool {
        let pending = lock(&self.mappings.loans.pending);
        pending.values().flat_map(|it| it.ranges.first()).any(|it| is_in_device_window(it.start))
    }

    /// Reports a kernel's write, at these addresses, to a buffer which a library is still using.
    pub(in crate::check) fn check_write_against_loans(&self, cells: &Cells, writer: &[SourceLine]) {
        for Pending { ranges, stack, .. } in lock(&self.mappings.loans.pending).values() {
            let mut hits =
                ranges.iter().filter_map(|it| cells.next(it.start).filter(|&at| at < it.end));
            if let Some(address) = hits.next() {
                let place =
                    source_place(writer.to_vec(), "the device writes it here").unwrap_or_default();
                self.report(wording::still_in_use(
                    &Subject::global(self, address),
                    place,
                    stack.clone(),
                ));
            }
        }
    }

    /// Reports a directive's copy that touches a buffer which a library is still using.
    pub(super) fn check_copy_against_loans(
        &self,
        from: Range<u64>,
        to: Range<u64>,
        directive: &Option<SourceLine>,
    ) {
        let on_device = if is_in_device_window(from.start) { from.start } else { to.start };
        for Pending { ranges, is_written, stack, .. } in lock(&self.mappings.loans.pending).values()
        {
            let overlaps = |copied: &Range<u64>| {
                ranges.iter().any(|range| range.start < copied.end && copied.start < range.end)
            };
            if overlaps(&to) || *is_written && overlaps(&from) {
                let place =
                    source_place(directive.clone(), "it is copied here").unwrap_or_default();
                let subject = Subject::global(self, on_device);
                self.report(wording::still_in_use(&subject, place, stack.clone()));
            }
        }
    }

    /// Whether it lies in an allocation of a device, or on a thread's stack or in a team's memory there.
    pub fn is_device_address(&self, address: u64) -> bool {
        match window_of(address) {
            Window::Global { .. } => self.addresses.slot_of(address).is_some(),
            // Text, or other junk in a pointer, has more bits set.
            window => window != Window::Other && address << 8 >> 56 == 0,
        }
    }

    /// The finding for an access by the host to one of these addresses.
    pub fn host_use_of_device(
        &self,
        addresses: &[u64],
        verb: &str,
        stack: Vec<SourceLine>,
    ) -> Finding {
        let first = addresses[0];
        let is_known = self.addresses.slot_of(first).is_some()
            && addresses.iter().all(|&it| start_of_slot(it) == start_of_slot(first));
        let subject = match is_known {
            true => Subject::global(self, first),
            false => Subject { anonymous: "memory", ..Subject::described(&Default::default(), 0) },
        };
        let message = format!(
            "the host {verb} {} through an address that only the device can use",
            subject.title()
        );
        let help = match subject.description.map_type {
            "" => "copy the data to the host first, with `omp_target_memcpy` or `cudaMemcpy`"
                .to_owned(),
            _ => format!(
                "use the host's own pointer, after `target update from({})`",
                subject.item()
            ),
        };
        let place = source_place(stack, format!("the host {verb} it here"));
        subject.finding(Kind::DevicePointer, message, [place], help)
    }
}
