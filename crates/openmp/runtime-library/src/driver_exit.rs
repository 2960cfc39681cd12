//! Keeps the driver alive until the program's destructors have run.
//!
//! `cuInit` registers an exit handler that shuts the driver down. Handlers run last to first, so
//! that comes before the destructor of every global that was constructed earlier. Calling `cuInit`
//! before `main` would break programs that first fork or set `CUDA_VISIBLE_DEVICES`, and still miss
//! functions with the `destructor` attribute. Instead, the driver's calls of `__cxa_atexit` come here
//! while it starts, and are made for it when the program has ended.

use crate::dynamic_section::{self, overwrite};
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::{LazyLock, Mutex};
use warpline_runtime::{DeviceKind, OffloadPolicy, Settings, lock};

const REGISTER: &CStr = c"__cxa_atexit";

/// A handler, its argument and its library.
type Registration = [usize; 3];

static HELD: Mutex<Vec<Registration>> = Mutex::new(Vec::new());

/// The C library's function. This binary's own way to it may be the one that is diverted.
static TRUE_REGISTER: LazyLock<usize> =
    // SAFETY: the name is a string.
    LazyLock::new(|| unsafe { libc::dlsym(libc::RTLD_DEFAULT, REGISTER.as_ptr()) }.addr());

thread_local! {
    static IS_STARTING_DRIVER: Cell<bool> = const { Cell::new(false) };
}

/// Loads the driver that the settings select, without starting it, and gives the address of its `cuInit`.
///
/// Done early, this also puts the destructors of the driver's own globals after the program's.
pub fn load_driver(settings: &Settings) -> Option<usize> {
    match settings.device_kind {
        _ if settings.offload == OffloadPolicy::Disabled => None,
        DeviceKind::Host | DeviceKind::Cpu => None,
        DeviceKind::Simulator => Some(warpline_sim::FUNCTIONS.cuInit as usize),
        DeviceKind::Auto | DeviceKind::Cuda => warpline_cuda::Driver::locate(),
    }
}

/// Runs `start`, and holds back the exit handlers that the driver registers in it.
pub fn hold_during<T>(settings: &Settings, start: impl FnOnce() -> T) -> T {
    let base =
        load_driver(settings).and_then(dynamic_section::base_of).filter(|_| *TRUE_REGISTER != 0);
    let slots = dynamic_section::find(|it| (Some(it.base()) == base).then(|| it.slots(REGISTER)));
    let slots = slots.unwrap_or_default();
    // SAFETY: both functions can stand for `__cxa_atexit`, and the driver stays loaded.
    let divert = |function| slots.iter().for_each(|&slot| unsafe { overwrite(slot, function) });
    IS_STARTING_DRIVER.set(true);
    divert(hold as *const () as usize);
    let started = start();
    divert(*TRUE_REGISTER);
    IS_STARTING_DRIVER.set(false);
    started
}

/// Registers the handlers. As the process is exiting, they run when the driver's library is finalised.
pub fn release() {
    let held = std::mem::take(&mut *lock(&HELD));
    held.into_iter().for_each(|registration| _ = register(registration));
}

extern "C" fn hold(handler: usize, argument: usize, library: usize) -> c_int {
    if !IS_STARTING_DRIVER.get() {
        return register([handler, argument, library]);
    }
    lock(&HELD).push([handler, argument, library]);
    0
}

fn register([handler, argument, library]: Registration) -> c_int {
    type Register = unsafe extern "C" fn(usize, usize, usize) -> c_int;
    // SAFETY: nothing is diverted unless the function was found, and these arguments were meant for it.
    unsafe { std::mem::transmute::<usize, Register>(*TRUE_REGISTER)(handler, argument, library) }
}
