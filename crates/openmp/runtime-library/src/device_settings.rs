//! The `omp_*` routines for the settings of which each device has its own. libomp holds only the host's, so these
//! stand in for it, and answer for the CPU device.

use crate::process::runtime;
use crate::{host_teams, libomp};
use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::Mutex;
use warpline_runtime::{Device, TeamSettings, lock};

// Fortran's strings have their lengths after all other arguments, and are filled up with spaces.
unsafe extern "C" {
    safe fn omp_set_num_teams_(teams: &c_int);
    safe fn omp_set_teams_thread_limit_(limit: &c_int);
    fn omp_set_affinity_format_(format: *const c_char, length: usize);
    fn omp_get_affinity_format_(buffer: *mut c_char, room: usize) -> usize;
    fn omp_display_affinity_(format: *const c_char, length: usize);
    fn omp_capture_affinity_(
        buffer: *mut c_char,
        format: *const c_char,
        room: usize,
        length: usize,
    ) -> usize;
}

/// What the CPU device's code has set. Until then it has the host's.
static AFFINITY_FORMAT: Mutex<Option<CString>> = Mutex::new(None);

fn device() -> Option<&'static Device> {
    host_teams::device().and_then(|_| runtime().open_devices().next())
}

fn own(setting: fn(TeamSettings) -> u64) -> Option<c_int> {
    device().map(|it| host_teams::clause(setting(it.team_settings()))).filter(|&it| it > 0)
}

pub extern "C" fn set_teams(teams: c_int) {
    match device() {
        Some(device) => device.change_team_settings(|it| it.teams = teams.max(1) as u64),
        None => omp_set_num_teams_(&teams),
    }
}

pub extern "C" fn most_teams() -> c_int {
    own(|it| it.teams).unwrap_or_else(|| libomp::omp_get_max_teams_())
}

pub extern "C" fn set_thread_limit(limit: c_int) {
    match device() {
        Some(device) => device.change_team_settings(|it| it.thread_limit = limit.max(1) as u64),
        None => omp_set_teams_thread_limit_(&limit),
    }
}

pub extern "C" fn thread_limit() -> c_int {
    own(|it| it.thread_limit).unwrap_or_else(|| libomp::omp_get_teams_thread_limit_())
}

fn own_format() -> Option<CString> {
    host_teams::device().and_then(|_| lock(&AFFINITY_FORMAT).clone())
}

/// What a call means by its format. libomp takes an empty one for the host's.
///
/// # Safety
/// It must be a string, or null.
unsafe fn format_for(given: *const c_char) -> CString {
    // SAFETY: the caller vouches for it.
    let given = (!given.is_null()).then(|| unsafe { CStr::from_ptr(given) }.to_owned());
    given.filter(|it| !it.is_empty()).or_else(own_format).unwrap_or_default()
}

/// The text that one of libomp's routines gives. It must get room for all of it, or it fails an assertion.
fn whole_text(fill: impl Fn(*mut c_char, usize) -> usize) -> CString {
    let mut bytes = vec![0; fill(std::ptr::null_mut(), 0) + 1];
    let length = fill(bytes.as_mut_ptr().cast(), bytes.len());
    bytes.truncate(length);
    CString::new(bytes).unwrap_or_default()
}

/// Copies as much of a text as fits, and returns its whole length.
///
/// # Safety
/// The buffer must have this much room, or be null.
unsafe fn hand_over(text: &CStr, buffer: *mut c_char, room: usize) -> usize {
    let room = if buffer.is_null() { 0 } else { room };
    // SAFETY: the caller vouches for the room.
    unsafe { libc::snprintf(buffer, room, c"%s".as_ptr(), text.as_ptr()) as usize }
}

pub unsafe extern "C" fn set_format(format: *const c_char) {
    // SAFETY: the program passes a string.
    unsafe {
        let text = CStr::from_ptr(format);
        match host_teams::device() {
            Some(_) => *lock(&AFFINITY_FORMAT) = Some(text.to_owned()),
            None => omp_set_affinity_format_(format, text.count_bytes()),
        }
    }
}

pub unsafe extern "C" fn get_format(buffer: *mut c_char, room: usize) -> usize {
    // SAFETY: both the program and `whole_text` pass a buffer with its room, or null.
    unsafe {
        let hosts = || whole_text(|text, room| omp_get_affinity_format_(text, room));
        hand_over(&own_format().unwrap_or_else(hosts), buffer, room)
    }
}

pub unsafe extern "C" fn display_affinity(format: *const c_char) {
    // SAFETY: the program passes a string, or null.
    unsafe {
        let format = format_for(format);
        omp_display_affinity_(format.as_ptr(), format.count_bytes());
    }
}

pub unsafe extern "C" fn capture_affinity(
    buffer: *mut c_char,
    room: usize,
    format: *const c_char,
) -> usize {
    // SAFETY: the program passes a buffer with this much room and a string, or null for either.
    unsafe {
        let format = format_for(format);
        let capture =
            |text, room| omp_capture_affinity_(text, format.as_ptr(), room, format.count_bytes());
        hand_over(&whole_text(capture), buffer, room)
    }
}
