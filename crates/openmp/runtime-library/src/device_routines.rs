//! The `omp_*` routines that count, name and pause devices.

use crate::process::{OrFail, runtime};
use crate::{host_teams, libomp};
use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::LazyLock;
use warpline_runtime::{INVALID_DEVICE, Location};

const PAUSE_SOFT: c_int = 1;
const PAUSE_HARD: c_int = 2;
const FAILURE: c_int = -1;

/// By device number, the host's last.
static IDENTIFIERS: LazyLock<Vec<CString>> = LazyLock::new(|| {
    let devices = (0..runtime().device_count()).map(|number| {
        runtime().identifier(number).or_fail(Location::Routine("omp_get_uid_from_device"))
    });
    devices.chain(["host".to_owned()]).filter_map(|text| CString::new(text).ok()).collect()
});

/// It is also the number of the host.
pub extern "C" fn device_count() -> c_int {
    runtime().device_count() as c_int
}

pub extern "C" fn current_device() -> c_int {
    host_teams::device().unwrap_or_else(|| device_count())
}

pub extern "C" fn is_on_host() -> c_int {
    host_teams::device().is_none().into()
}

pub extern "C" fn devices_are_gpus() -> c_int {
    runtime().has_gpus().into()
}

pub extern "C" fn identifier(device: c_int) -> *const c_char {
    let index = if runtime().is_host(device.into()) { device_count() } else { device };
    IDENTIFIERS.get(index as usize).map_or(std::ptr::null(), |text| text.as_ptr())
}

pub unsafe extern "C" fn identified(identifier: *const c_char) -> c_int {
    // SAFETY: the program passes a string, or null.
    let wanted = (!identifier.is_null()).then(|| unsafe { CStr::from_ptr(identifier) });
    let index = IDENTIFIERS.iter().position(|known| Some(known.as_c_str()) == wanted);
    index.map_or(INVALID_DEVICE as c_int, |index| index as c_int)
}

/// Pausing a device gives back its unused memory. Mapped data survives both kinds of pause.
pub extern "C" fn pause(kind: c_int, device: c_int) -> c_int {
    if runtime().is_host(device.into()) {
        return libomp::omp_pause_resource_all_(kind);
    }
    if !runtime().is_valid(device.into()) || !matches!(kind, PAUSE_SOFT | PAUSE_HARD) {
        return FAILURE;
    }
    if let Some(open) = runtime().open_devices().find(|open| open.number() == device as usize) {
        open.release_unused_memory();
    }
    0
}

pub extern "C" fn pause_all(kind: c_int) -> c_int {
    let results = (0..=device_count()).map(|device| pause(kind, device));
    results.fold(0, |first, result| if first == 0 { result } else { first })
}

/// libomp runs every task on a thread of its team, and has no free agents.
pub extern "C" fn is_free_agent() -> c_int {
    0
}

pub extern "C" fn ancestor_is_free_agent(_level: c_int) -> c_int {
    is_free_agent()
}
