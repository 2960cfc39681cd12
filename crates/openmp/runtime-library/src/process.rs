//! The process's one runtime, and how the process ends.

use crate::{cpu_device, driver_exit};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use warpline_findings::Finding;
use warpline_runtime::{Error, Location, Program, Result, Runtime, Settings, lock};

const FAILURE_STATUS: i32 = 1;

pub static PROGRAM: LazyLock<Arc<Program>> =
    LazyLock::new(|| Arc::new(Program::new(cpu_device::HOST_THREADS)));
static RUNTIME: OnceLock<Runtime> = OnceLock::new();

/// Whether the observers have reported. The thread that ends the process keeps the lock.
static HAS_FINISHED: Mutex<bool> = Mutex::new(false);

/// Finds the devices on first use.
pub fn runtime() -> &'static Runtime {
    RUNTIME.get_or_init(|| {
        crate::mpi::divert_calls();
        Settings::from_environment()
            .and_then(|settings| {
                driver_exit::hold_during(&settings, || {
                    Runtime::new(settings.clone(), PROGRAM.clone())
                })
            })
            .unwrap_or_else(|error| fail(&error))
    })
}

/// Ends the process with one message, however many threads fail.
pub fn fail(error: &Error) -> ! {
    let mut has_finished = lock(&HAS_FINISHED);
    flush_output();
    let reported = report(&mut has_finished, true);
    for error in [error].into_iter().filter(|it| !it.is_a_finding()).chain(reported.as_ref().err())
    {
        eprintln!("warpline: error: {error}");
    }
    exit_now(error.status().map_or(FAILURE_STATUS, i32::from))
}

/// Ends a checked program that cannot go on after this finding.
pub fn stop_for(finding: Finding) -> ! {
    if let Some(check) = warpline_sim::check::journal::active() {
        check.report(finding);
        warpline_runtime::save_findings().unwrap_or_else(|error| fail(&error));
        fail(&Error::new("").also_a_finding());
    }
    fail(&Error::new(finding.message).help("`warpline check` names the line"))
}

pub trait OrFail<T> {
    /// The value, or else the end of the process with an error at this location.
    fn or_fail(self, location: Location<'_>) -> T;
}

impl<T> OrFail<T> for Result<T> {
    fn or_fail(self, location: Location<'_>) -> T {
        self.unwrap_or_else(|error| fail(&error.at(location)))
    }
}

/// Runs the destructors of a binary's variables on each device.
pub fn destroy_variables(binary: usize) {
    cpu_device::destroy_variables(binary);
    for device in RUNTIME.get().into_iter().flat_map(Runtime::open_devices) {
        device.destroy_variables(binary).unwrap_or_else(|error| fail(&error));
    }
}

/// Called as the process exits normally.
pub fn finish() {
    destroy_variables(crate::owner::this_binary().addr());
    if RUNTIME.get().is_some() {
        flush_output();
    }
    let reported = report(&mut lock(&HAS_FINISHED), false);
    reported.unwrap_or_else(|error| fail(&error));
    driver_exit::release();
}

fn report(has_finished: &mut bool, has_failed: bool) -> Result<()> {
    match RUNTIME.get() {
        Some(runtime) if !std::mem::replace(has_finished, true) => runtime.finish(has_failed),
        _ => Ok(()),
    }
}

/// Puts what the program has printed before what the runtime is about to.
fn flush_output() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps `stdout` valid.
    unsafe { libc::fflush(stdout) };
}

/// Exits with files flushed but no destructor run, since one might use the device that has failed.
/// Fortran's host code flushes its own files in a handler of `at_quick_exit`.
fn exit_now(status: i32) -> ! {
    unsafe extern "C" {
        fn quick_exit(status: i32) -> !;
    }
    // SAFETY: a null stream stands for all of them, and neither call has any other requirement.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        quick_exit(status)
    }
}
