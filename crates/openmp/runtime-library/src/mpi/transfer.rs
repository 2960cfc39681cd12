//! One of MPI's operations, from its start to its end.
//!
//! A device address is replaced by that of the simulator's own storage, so MPI works on that in place.

use std::ops::Range;

use warpline_findings::SourceLine;
use warpline_sim::check::host::{Loan, is_in_device_window};
use warpline_sim::check::{callers, journal};

use super::buffers::{Buffer, Operation, Use};
use super::entry::Call;
use crate::process::{fail, stop_for};

pub struct Transfer {
    /// Each with its address as the program gave it.
    buffers: Vec<(u64, Buffer)>,
    /// The function's name and its callers, in a checked run.
    stack: Vec<SourceLine>,
    _loans: Vec<Loan>,
}

/// The bytes of a buffer's first elements, as far as they hold `limit` bytes of data.
fn ranges_of((address, buffer): &(u64, Buffer), limit: usize) -> Vec<Range<u64>> {
    let mut ranges = Vec::new();
    for piece in &buffer.pieces {
        let count = piece.count.min(limit / piece.layout.size.max(1));
        piece.layout.add_ranges(address.wrapping_add(piece.offset as u64), count, &mut ranges);
    }
    ranges
}

fn save_findings() {
    warpline_runtime::save_findings().unwrap_or_else(|error| fail(&error));
}

impl Transfer {
    pub fn is_of_interest(call: &Call) -> bool {
        journal::active().is_some()
            || call.arguments.iter().any(|&it| is_in_device_window(it as u64))
    }

    /// Finds the buffers, and gives the call addresses that the host can use.
    ///
    /// # Safety
    /// The call must be one of this operation, with the arguments that MPI requires.
    pub unsafe fn prepare(call: &mut Call, operation: &Operation) -> Transfer {
        // SAFETY: the caller's promise.
        let buffers = unsafe { operation.buffers(call) }.into_iter();
        let buffers: Vec<_> = buffers.map(|it| (call.arguments[it.argument] as u64, it)).collect();
        let name = SourceLine::of_routine(&format!("`{}`", call.name));
        let stack: Vec<_> =
            [name].into_iter().chain(journal::active().map(|_| callers())).collect();
        let mut loans = Vec::new();
        for entry @ (address, buffer) in buffers.iter().filter(|(it, _)| is_in_device_window(*it)) {
            let span = ranges_of(entry, usize::MAX).into_iter();
            let span = span.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end));
            match Loan::of(*address, &span.clone().unwrap_or_default()) {
                Ok(loan) => {
                    call.arguments[buffer.argument] = loan.host_address(*address);
                    // Nothing here sees a window end.
                    std::mem::forget((buffer.usage == Use::Expose).then(|| loan.clone()));
                    loans.push(loan);
                }
                Err(problem) if span.is_some() => {
                    stop_for(Loan::refusal(*address, &problem, stack))
                }
                Err(_) => {}
            }
        }
        Transfer { buffers, stack, _loans: loans }
    }

    /// Whether only a status can say how much it wrote.
    pub fn is_partial(&self) -> bool {
        self.buffers.iter().any(|(_, buffer)| buffer.usage == Use::Receive)
    }

    pub fn read(&self) {
        let Some(check) = journal::active() else { return };
        for entry in self.buffers.iter().filter(|(_, buffer)| buffer.usage == Use::Read) {
            check.library_reads(&ranges_of(entry, usize::MAX), &|| self.stack.clone());
        }
        save_findings();
    }

    pub fn wrote(&self, received: Option<usize>) {
        let Some(check) = journal::active() else { return };
        for entry @ (address, buffer) in &self.buffers {
            let limit = match buffer.usage {
                Use::Read => continue,
                // On the host, such writes are found by their bytes when a kernel next reads.
                Use::Expose if !is_in_device_window(*address) => continue,
                Use::Expose => {
                    check.library_may_write(&ranges_of(entry, usize::MAX));
                    continue;
                }
                Use::Receive => received.unwrap_or(0),
                Use::Write => usize::MAX,
            };
            check.library_wrote(&ranges_of(entry, limit), &self.stack);
        }
    }

    /// Says that MPI has the buffers until these tickets are given back.
    pub fn hold(&self) -> Vec<u64> {
        let Some(check) = journal::active() else { return Vec::new() };
        let hold = |entry: &(u64, Buffer)| {
            check.library_started(
                ranges_of(entry, usize::MAX),
                entry.1.usage != Use::Read,
                self.stack.clone(),
            )
        };
        self.buffers.iter().filter(|(_, buffer)| !buffer.pieces.is_empty()).map(hold).collect()
    }
}
