//! The process's one runtime, and how the process ends.

use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use warpline_runtime::{Error, Location, Program, Result, Runtime, Settings, lock};

const FAILURE_STATUS: i32 = 1;

pub static PROGRAM: LazyLock<Arc<Program>> = LazyLock::new(Arc::default);
static RUNTIME: OnceLock<Runtime> = OnceLock::new();

/// Whether the observers have reported. The thread that ends the process keeps the lock.
static HAS_FINISHED: Mutex<bool> = Mutex::new(false);

/// Finds the devices on first use.
pub fn runtime() -> &'static Runtime {
    RUNTIME.get_or_init(|| {
        Settings::from_environment()
            .and_then(|settings| Runtime::new(settings, PROGRAM.clone()))
            .unwrap_or_else(|error| fail(&error))
    })
}

/// Ends the process with one message, however many threads fail.
pub fn fail(error: &Error) -> ! {
    let mut has_finished = lock(&HAS_FINISHED);
    flush_output();
    eprintln!("warpline: error: {error}");
    exit_now(report(&mut has_finished).unwrap_or(FAILURE_STATUS))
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

/// Called as the process exits normally.
pub fn finish() {
    let mut has_finished = lock(&HAS_FINISHED);
    if let Some(status) = report(&mut has_finished) {
        exit_now(status);
    }
}

fn report(has_finished: &mut bool) -> Option<i32> {
    let runtime = RUNTIME.get().filter(|_| !std::mem::replace(has_finished, true))?;
    flush_output();
    runtime.finish().unwrap_or_else(|error| {
        eprintln!("warpline: error: {error}");
        Some(FAILURE_STATUS)
    })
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
fn exit_now(status: i32) -> ! {
    // SAFETY: a null stream stands for all of them, and neither call has any other requirement.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status)
    }
}
