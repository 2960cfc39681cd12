//! What the CPU device and reverse offload need of the host's threads, and the library functions that differ for its code.

use crate::dynamic_section::base_of;
use crate::process::PROGRAM;
use crate::{host_teams, root_threads};
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::Mutex;
use warpline_runtime::faults::{self, Cause, Fault};
use warpline_runtime::{HostThreads, Location, Wishes, lock, original_address};

pub const HOST_THREADS: HostThreads = HostThreads {
    run: |location, wishes, device, region| {
        host_teams::run_fallback(location, wishes, device.map(|it| it as c_int), region)
    },
    // The thread that serves a kernel ends with it. libomp must never know that thread, since it takes
    // the end of one for the end of its helper threads, and waits for them.
    run_for_device: |location, region| {
        faults::watch_for(Cause::DeviceAddress, explain);
        root_threads::run(&|| {
            SERVES_DEVICE.set(true);
            host_teams::run_fallback(location, &Wishes::default(), None, region);
            SERVES_DEVICE.set(false);
        })
    },
    replace,
};

thread_local! {
    /// Whether this thread runs a region of reverse offload.
    static SERVES_DEVICE: Cell<bool> = const { Cell::new(false) };
}

fn explain(_: Fault) {
    if let Some(location) = host_teams::location().filter(|_| SERVES_DEVICE.get()) {
        faults::stop(format_args!(
            "{location}: this region of reverse offload used a bad address\n  \
             note: an address of the device means nothing here, also inside an object or behind a virtual call"
        ));
    }
}

/// One of the device's objects of static duration.
struct Object {
    destructor: unsafe extern "C" fn(usize),
    address: usize,
    /// Where the original of its binary is loaded.
    binary: Option<usize>,
}

/// In the order of their construction.
static OBJECTS: Mutex<Vec<Object>> = Mutex::new(Vec::new());

fn replace(symbol: &CStr) -> Option<usize> {
    (symbol == c"__cxa_atexit").then_some(note_object as *const () as usize)
}

extern "C" fn note_object(
    destructor: unsafe extern "C" fn(usize),
    address: usize,
    handle: usize,
) -> c_int {
    let binary = base_of(original_address(handle));
    lock(&OBJECTS).push(Object { destructor, address, binary });
    0
}

/// Destroys the objects of the binary that holds this address, if a GPU would.
pub fn destroy_variables(binary: usize) {
    let base = base_of(binary);
    let take_latest = || {
        let mut objects = lock(&OBJECTS);
        objects.iter().rposition(|it| it.binary == base).map(|index| objects.remove(index))
    };
    let mut is_wanted = None;
    while let Some(Object { destructor, address, .. }) = take_latest() {
        if *is_wanted.get_or_insert_with(|| PROGRAM.has_destructors(binary)) {
            let location = Location::Routine("the destructor of a device's variable");
            // SAFETY: the device's code has registered this call.
            let region = || unsafe { destructor(address) };
            host_teams::run_fallback(location, &Wishes::default(), Some(0), &region);
        }
    }
}
