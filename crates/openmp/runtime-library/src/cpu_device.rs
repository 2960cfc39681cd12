//! What the CPU device and reverse offload need of the host's threads, and the library functions that differ for its code.

use crate::{host_teams, root_threads};
use std::ffi::{CStr, c_int};
use warpline_runtime::{HostThreads, Wishes};

pub const HOST_THREADS: HostThreads = HostThreads {
    run: |wishes, device, region| {
        host_teams::run_fallback(wishes, device.map(|it| it as c_int), region)
    },
    // The thread that serves a kernel ends with it. libomp must never know that thread, since it takes
    // the end of one for the end of its helper threads, and waits for them.
    run_for_device: |region| {
        root_threads::run(&|| host_teams::run_fallback(&Wishes::default(), None, region))
    },
    replace,
};

/// As on a GPU, the device's variables are never destroyed.
fn replace(symbol: &CStr) -> Option<usize> {
    (symbol == c"__cxa_atexit").then_some(do_nothing as *const () as usize)
}

extern "C" fn do_nothing() -> c_int {
    0
}
