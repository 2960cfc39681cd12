//! The `omp_*` routines for the affinity format, of which each device has its own. libomp holds only the host's, so
//! these stand in for it, and answer for the CPU device.
//!
//! C's strings end in a zero. Fortran's have their lengths after all other arguments, and are filled up with spaces.

use crate::host_teams;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use warpline_runtime::lock;

// Under these names libomp takes Fortran's arguments.
unsafe extern "C" {
    fn omp_set_affinity_format(format: *const u8, length: usize);
    fn omp_get_affinity_format(buffer: *mut u8, room: usize) -> usize;
    fn omp_display_affinity(format: *const u8, length: usize);
    fn omp_capture_affinity(
        buffer: *mut u8,
        format: *const u8,
        room: usize,
        length: usize,
    ) -> usize;
}

/// What the CPU device's code has set. Until then it has the host's.
static FORMAT: Mutex<Option<Vec<u8>>> = Mutex::new(None);

/// The text that one of libomp's routines gives. It must get room for all of it, or it fails an assertion.
fn whole_text(fill: impl Fn(*mut u8, usize) -> usize) -> Vec<u8> {
    let mut text = vec![0; fill(std::ptr::null_mut(), 0) + 1];
    let length = fill(text.as_mut_ptr(), text.len());
    text.truncate(length);
    text
}

fn current_format() -> Vec<u8> {
    let own = host_teams::device().and_then(|_| lock(&FORMAT).clone());
    // SAFETY: `whole_text` passes a buffer with its room, or null.
    own.unwrap_or_else(|| whole_text(|text, room| unsafe { omp_get_affinity_format(text, room) }))
}

/// A call's format, or the current one if that is empty.
///
/// # Safety
/// It must have this length, or be null.
unsafe fn chosen_format(given: *const u8, length: usize) -> Vec<u8> {
    match given.is_null() || length == 0 {
        true => current_format(),
        // SAFETY: the caller vouches for it.
        false => unsafe { std::slice::from_raw_parts(given, length) }.to_vec(),
    }
}

/// # Safety
/// As for [`chosen_format`].
unsafe fn captured(format: *const u8, length: usize) -> Vec<u8> {
    // SAFETY: the caller vouches for the format, and `whole_text` passes a buffer with its room, or null.
    unsafe {
        let format = chosen_format(format, length);
        whole_text(|text, room| omp_capture_affinity(text, format.as_ptr(), room, format.len()))
    }
}

/// Copies as much of a text as fits, in C's form if `is_for_c`, and returns its whole length.
///
/// # Safety
/// The buffer must have this much room, or be null.
unsafe fn hand_over(mut text: Vec<u8>, buffer: *mut u8, room: usize, is_for_c: bool) -> usize {
    let length = text.len();
    if !buffer.is_null() && room > 0 {
        if is_for_c {
            text.truncate(room - 1);
            text.push(0);
        } else {
            text.resize(room, b' ');
        }
        // SAFETY: the caller vouches for the room.
        unsafe { buffer.copy_from(text.as_ptr(), text.len()) };
    }
    length
}

/// # Safety
/// It must be a string of C's, or null.
unsafe fn length_of(text: *const u8) -> usize {
    // SAFETY: the caller vouches for it.
    if text.is_null() { 0 } else { unsafe { CStr::from_ptr(text.cast::<c_char>()) }.count_bytes() }
}

pub unsafe extern "C" fn set_for_fortran(format: *const u8, length: usize) {
    // SAFETY: the program passes a string of this length.
    unsafe {
        match host_teams::device() {
            Some(_) => *lock(&FORMAT) = Some(std::slice::from_raw_parts(format, length).to_vec()),
            None => omp_set_affinity_format(format, length),
        }
    }
}

pub unsafe extern "C" fn set(format: *const u8) {
    // SAFETY: the program passes a string.
    unsafe { set_for_fortran(format, length_of(format)) }
}

pub unsafe extern "C" fn get_for_fortran(buffer: *mut u8, room: usize) -> usize {
    // SAFETY: the program passes a buffer with this much room.
    unsafe { hand_over(current_format(), buffer, room, false) }
}

pub unsafe extern "C" fn get(buffer: *mut u8, room: usize) -> usize {
    // SAFETY: the program passes a buffer with this much room, or null.
    unsafe { hand_over(current_format(), buffer, room, true) }
}

pub unsafe extern "C" fn display_for_fortran(format: *const u8, length: usize) {
    // SAFETY: the program passes a string of this length, or null.
    unsafe {
        let format = chosen_format(format, length);
        omp_display_affinity(format.as_ptr(), format.len());
    }
}

pub unsafe extern "C" fn display(format: *const u8) {
    // SAFETY: the program passes a string, or null.
    unsafe { display_for_fortran(format, length_of(format)) }
}

pub unsafe extern "C" fn capture_for_fortran(
    buffer: *mut u8,
    format: *const u8,
    room: usize,
    length: usize,
) -> usize {
    // SAFETY: the program passes a buffer and a string of these lengths.
    unsafe { hand_over(captured(format, length), buffer, room, false) }
}

pub unsafe extern "C" fn capture(buffer: *mut u8, room: usize, format: *const u8) -> usize {
    // SAFETY: the program passes a buffer with this much room and a string, or null for either.
    unsafe { hand_over(captured(format, length_of(format)), buffer, room, true) }
}
