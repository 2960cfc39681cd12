//! The operations that end in a later call, by their requests.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex};

use warpline_runtime::lock;
use warpline_sim::check::journal;

use super::buffers::Operation;
use super::entry::Call;
use super::layout;
use super::library::Handle;
use super::transfer::Transfer;

struct Active {
    transfer: Arc<Transfer>,
    tickets: Vec<u64>,
}

impl Active {
    fn start(transfer: Arc<Transfer>) -> Active {
        transfer.read();
        Active { tickets: transfer.hold(), transfer }
    }

    fn end(self, received: Option<usize>) {
        if let Some(check) = journal::active() {
            self.tickets.iter().rev().for_each(|&ticket| check.library_finished(ticket));
        }
        self.transfer.wrote(received);
    }
}

/// Operations that are complete at once may all get the same handle.
static ACTIVE: Mutex<BTreeMap<Handle, Vec<Active>>> = Mutex::new(BTreeMap::new());
static PERSISTENT: Mutex<BTreeMap<Handle, Arc<Transfer>>> = Mutex::new(BTreeMap::new());

/// # Safety
/// For all that take a [`Call`] here: it must have the arguments that MPI requires.
pub unsafe fn create(call: &mut Call, operation: &Operation, is_persistent: bool) -> c_int {
    // SAFETY: the caller's promise.
    let transfer = Arc::new(unsafe { Transfer::prepare(call, operation) });
    let active = (!is_persistent).then(|| Active::start(transfer.clone()));
    // SAFETY: the caller's promise; a call that succeeds has stored its request.
    let (result, request) = unsafe {
        let result = call.make();
        (
            result,
            (result == 0).then(|| call.library.handle_in(call.arguments[operation.arguments], 0)),
        )
    };
    match (request, active) {
        (Some(request), Some(active)) => lock(&ACTIVE).entry(request).or_default().push(active),
        (Some(request), None) => drop(lock(&PERSISTENT).insert(request, transfer)),
        (None, active) => active.into_iter().for_each(|it| it.end(None)),
    }
    result
}

/// How a call says which of its requests have ended. Numbers are the positions of its arguments.
#[derive(Clone, Copy)]
enum Ended {
    All,
    AllIf(usize),
    /// An index, which is negative for none.
    One(usize),
    /// A count, and then a list of indices.
    Several(usize),
}

pub fn function(name: &str) -> Option<unsafe fn(&mut Call) -> c_int> {
    // SAFETY: each runs only for a valid call of the function that it is listed for.
    let serve: fn(&mut Call) -> c_int = unsafe {
        match name {
            "Wait" => |it| complete(it, listed(it, None), Ended::All, 1),
            "Test" => |it| complete(it, listed(it, None), Ended::AllIf(1), 2),
            "Request_get_status" => {
                |it| complete(it, vec![it.library.handle(it.arguments[0])], Ended::AllIf(1), 2)
            }
            "Waitall" => |it| complete(it, listed(it, Some(0)), Ended::All, 2),
            "Testall" => |it| complete(it, listed(it, Some(0)), Ended::AllIf(2), 3),
            "Waitany" => |it| complete(it, listed(it, Some(0)), Ended::One(2), 3),
            "Testany" => |it| complete(it, listed(it, Some(0)), Ended::One(2), 4),
            "Waitsome" | "Testsome" => |it| complete(it, listed(it, Some(0)), Ended::Several(2), 4),
            "Start" => |it| start(it, listed(it, None)),
            "Startall" => |it| start(it, listed(it, Some(0))),
            "Request_free" => |it| free(it, listed(it, None)[0]),
            "Type_free" => |it| {
                layout::forget(listed(it, None)[0]);
                it.make()
            },
            _ => return None,
        }
    };
    Some(serve)
}

/// The handles that follow a count, or else the one that the first argument points at.
unsafe fn listed(call: &Call, count: Option<usize>) -> Vec<Handle> {
    let (count, list) = count.map_or((1, 0), |at| (call.integer(at).max(0) as usize, at + 1));
    // SAFETY: the list has that many.
    (0..count).map(|index| unsafe { call.library.handle_in(call.arguments[list], index) }).collect()
}

unsafe fn start(call: &Call, requests: Vec<Handle>) -> c_int {
    for request in requests {
        let transfer = lock(&PERSISTENT).get(&request).cloned();
        if let Some(active) = transfer.map(Active::start) {
            lock(&ACTIVE).entry(request).or_default().push(active);
        }
    }
    // SAFETY: the caller's promise.
    unsafe { call.make() }
}

unsafe fn free(call: &Call, request: Handle) -> c_int {
    lock(&PERSISTENT).remove(&request);
    let unfinished = lock(&ACTIVE).remove(&request).unwrap_or_default();
    for active in unfinished {
        // MPI goes on using the storage, and will never say when it has finished.
        std::mem::forget(active.transfer.clone());
        active.end(Some(usize::MAX));
    }
    // SAFETY: the caller's promise.
    unsafe { call.make() }
}

unsafe fn complete(call: &mut Call, requests: Vec<Handle>, ended: Ended, statuses: usize) -> c_int {
    // They are taken out first, since another thread may be given a handle as soon as it is free.
    let mut taken: Vec<_> =
        requests.iter().map(|it| lock(&ACTIVE).remove(it).unwrap_or_default()).collect();
    let statuses =
        taken.iter().any(|it| !it.is_empty()).then(|| call.statuses(statuses, requests.len()));
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    let Some(statuses) = statuses else { return result };
    // SAFETY: the call has succeeded, and so has stored these results.
    let number = |at, index| usize::try_from(unsafe { call.element::<c_int>(at, index) }).ok();
    let indices: Vec<_> = match ended {
        _ if result != 0 => (0..requests.len()).collect(),
        Ended::AllIf(flag) if number(flag, 0) == Some(0) => Vec::new(),
        Ended::All | Ended::AllIf(_) => (0..requests.len()).collect(),
        Ended::One(at) => Vec::from_iter(number(at, 0)),
        Ended::Several(at) => {
            (0..number(at, 0).unwrap_or(0)).filter_map(|it| number(at + 1, it)).collect()
        }
    };
    for (status, index) in indices.into_iter().enumerate() {
        for active in std::mem::take(&mut taken[index]) {
            let has_count = result == 0 && active.transfer.is_partial();
            // SAFETY: each request that has ended has the next status.
            active.end(has_count.then(|| unsafe { statuses.received_bytes(status) }));
        }
    }
    for (request, left) in requests.into_iter().zip(taken).filter(|(_, left)| !left.is_empty()) {
        lock(&ACTIVE).entry(request).or_default().extend(left);
    }
    result
}
