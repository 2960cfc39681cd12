//! A simulated GPU. It executes PTX behind the same table of driver functions as a real one.
//!
//! A module is parsed (`ptx`) and decoded once (`decode`) into steps that each act on a whole warp
//! (`program`, `execute`). `driver` holds the devices and implements the table. This crate knows
//! nothing of the compiler: it follows the PTX manual. See `docs/simulator.md`.

mod address;
mod assembler;
pub mod check;
mod cost;
mod counters;
mod decode;
mod driver;
mod estimate;
mod execute;
mod fault;
mod limits;
mod memory;
mod pieces;
mod program;
mod ptx;
mod random;
mod registers;
mod settings;
mod soft_float;
mod storage;
pub mod table;
mod vector_unit;
mod watch;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use assembler::Assembly;
pub use counters::{Counts, KernelCounters, Transfers};
/// The driver's functions, for a library that stands in for `libcuda.so`.
pub use driver::TABLE as FUNCTIONS;
pub use estimate::{ESTIMATED_MULTIPROCESSORS, Estimate, Limit};
use warpline_cuda::Driver;
use warpline_findings::SourceLine;

use crate::check::{Check, Language};
use crate::driver::SIMULATOR;

/// The simulator's driver. The first use of the simulator reads the `WARPLINE_SIM_*` variables.
///
/// An error's detail says what the simulator knows, such as the thread and line of a bad access.
pub fn driver() -> warpline_cuda::Result<Driver> {
    // SAFETY: each function of the table behaves as the CUDA driver's of that name.
    unsafe { Driver::from_functions(&driver::TABLE, driver::last_fault) }
}

/// Lets kernels use host addresses from now on, as `requires unified_shared_memory` demands.
///
/// A kernel's bad pointer can then damage the host's memory, as it can on a real GPU.
pub fn allow_host_addresses() {
    for device in &SIMULATOR.devices {
        device.accepts_host_addresses.store(true, Ordering::Relaxed);
    }
}

/// Lets kernels use these bytes of the host by their own addresses, until they are withdrawn.
///
/// # Safety
/// They must stay valid, with the three bytes that follow them, for as long as a kernel may use them.
pub unsafe fn share_host_bytes(start: u64, size: u64) {
    lock(&SIMULATOR.addresses.host_ranges).insert(start, size);
}

pub fn withdraw_host_bytes(start: u64) {
    lock(&SIMULATOR.addresses.host_ranges).remove(&start);
}

/// Where the host finds the allocation that starts at a device's address, for as long as that lasts.
pub fn host_address_of(start: u64) -> Option<u64> {
    let allocation = SIMULATOR.addresses.holding(start, 0).filter(|it| it.start == start)?;
    Some(allocation.bytes().host_address() as u64)
}

/// Checks everything that is loaded, allocated and launched from now on. Later calls give the same check.
pub fn enable_check(language: Language) -> &'static Check {
    SIMULATOR.check.get_or_init(|| Check::new(language, SIMULATOR.addresses.clone()))
}

/// Counts what all later launches execute. `ptxas`, if it is on `PATH`, is asked about later modules.
pub fn enable_counters() {
    for device in &SIMULATOR.devices {
        lock(&device.counters).get_or_insert_default();
    }
}

/// The counts since the last call: for each device, of each kernel in the order of its first launch.
pub fn take_counters() -> Vec<KernelCounters> {
    let taken = SIMULATOR.devices.iter().map(|it| lock(&it.counters).as_mut().map(std::mem::take));
    taken.flatten().flatten().collect()
}

/// What has been copied and filled in this process.
pub fn transfers() -> Transfers {
    *lock(&SIMULATOR.transfers)
}

/// How often each driver function has been called in this process, by its name in the table.
pub fn driver_calls() -> BTreeMap<&'static str, u64> {
    SIMULATOR.calls()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
