//! What code built with `-fwarpline-check` calls at each access: see [`warpline_abi::check::Hook`].

use crate::dynamic_section::{base_of, symbol};
use crate::process::{fail, stop_for};
use crate::{order_hooks, owner};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use warpline_abi::check::{Site, Storage};
use warpline_runtime::{fortran_arrays, host_objects, stack_of};
use warpline_sim::check::host::{is_in_device_window, is_quiet};
use warpline_sim::check::{Check, journal};

static IS_CHECKED: AtomicBool = AtomicBool::new(false);

pub extern "C" fn instrumented() {
    warpline_runtime::note_instrumented_code();
    if std::env::var_os("WARPLINE_CHECK").is_some() && !IS_CHECKED.swap(true, Relaxed) {
        crate::unseen_frees::divert();
        order_hooks::start();
    }
}

/// Stops the program, which the access would crash.
///
/// # Safety
/// As for [`stack_of`].
#[cold]
unsafe fn refuse_device_address(address: usize, verb: &str, site: *const Site) {
    if let Some(check) = journal::active().filter(|it| it.is_device_address(address as u64)) {
        // SAFETY: the caller vouches for the site.
        let stack = unsafe { stack_of(site) };
        stop_for(check.host_use_of_device(&[address as u64], verb, stack));
    }
}

/// Runs the slow part of a hook, which the program must not notice.
#[inline]
fn unnoticed(address: usize, size: usize, work: impl FnOnce(&Check, std::ops::Range<usize>)) {
    let Some(check) = warpline_runtime::active_check() else { return };
    if address == 0 || size == 0 || !check.may_be_mapped(address, size) {
        return;
    }
    keeping_errno(|| work(check, address..address.saturating_add(size)));
}

#[inline]
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: this is the address of the thread's own `errno`.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: as above.
    let before = unsafe { errno.read() };
    let result = work();
    // SAFETY: as above.
    unsafe { errno.write(before) };
    result
}

/// # Safety
/// As for [`stack_of`].
#[inline]
unsafe fn examine(address: usize, size: usize, site: *const Site, is_one_value: bool) {
    if is_quiet(address, size, false) {
        return;
    }
    if address >> 56 != 0 && size > 0 && is_in_device_window(address as u64) {
        // SAFETY: the caller vouches for the site.
        unsafe { refuse_device_address(address, "reads", site) };
    }
    // SAFETY: the caller vouches for the site.
    unsafe { order_hooks::accessed(address, size, site, false) };
    unnoticed(address, size, |check, range| {
        // The checker asks where a read is only to report it.
        let has_found = Cell::new(false);
        check.host_reads(range, is_one_value, &|| {
            has_found.set(true);
            // SAFETY: the caller vouches for the site.
            unsafe { stack_of(site) }
        });
        if has_found.get() {
            warpline_runtime::save_findings().unwrap_or_else(|error| fail(&error));
        }
    });
}

pub unsafe extern "C" fn read(address: usize, size: usize, site: *const Site) {
    // SAFETY: compiled code passes a static site.
    unsafe { examine(address, size, site, true) }
}

pub unsafe extern "C" fn read_block(address: usize, size: usize, site: *const Site) {
    // SAFETY: compiled code passes a static site.
    unsafe { examine(address, size, site, false) }
}

pub unsafe extern "C" fn wrote(address: usize, size: usize, site: *const Site) {
    if is_quiet(address, size, true) {
        return;
    }
    // SAFETY: compiled code passes a static site.
    let source = || unsafe { stack_of(site) };
    // SAFETY: as above.
    unsafe { order_hooks::accessed(address, size, site, true) };
    unnoticed(address, size, |check, range| check.host_wrote(range, site.addr(), &source));
}

pub extern "C" fn reused(address: usize, size: usize) {
    order_hooks::renewed(address, size);
    unnoticed(address, size, Check::reused);
}

pub unsafe extern "C" fn begins(address: usize, size: usize, site: *const Site, storage: Storage) {
    if !IS_CHECKED.load(Relaxed) || address == 0 || size == 0 {
        return;
    }
    if storage != Storage::Global {
        reused(address, size);
    }
    // SAFETY: compiled code passes a live object and a static site.
    keeping_errno(|| unsafe {
        host_objects::begin(address..address.saturating_add(size), storage, site)
    });
}

pub unsafe extern "C" fn array(name: *const c_char, descriptor: *const c_void) {
    if IS_CHECKED.load(Relaxed) {
        // SAFETY: compiled code passes an item's name and a live descriptor.
        keeping_errno(|| unsafe { fortran_arrays::note(CStr::from_ptr(name), descriptor.cast()) });
    }
}

pub unsafe extern "C" fn derived_type(name: *const c_char, shape: *const c_char) {
    if IS_CHECKED.load(Relaxed) {
        // SAFETY: compiled code passes two static strings.
        keeping_errno(|| unsafe {
            fortran_arrays::note_type(CStr::from_ptr(name), CStr::from_ptr(shape))
        });
    }
}

pub extern "C" fn ends(address: usize, size: usize) {
    if IS_CHECKED.load(Relaxed) {
        if address != 0 {
            reused(address, size);
        }
        host_objects::end_locals(address..address.saturating_add(size));
    }
}

pub extern "C" fn frees(address: usize) {
    if IS_CHECKED.load(Relaxed) && address != 0 {
        // Failing its size, its first byte finds a mapping of the whole block.
        reused(address, host_objects::end_block(address).unwrap_or(1));
    }
}

pub unsafe extern "C" fn lent(address: usize, site: *const Site, callee: *const c_char) {
    // SAFETY: compiled code passes a static site.
    let source = || unsafe { stack_of(site) };
    unnoticed(address, 1, |check, _| {
        check.lent(address, site.addr(), &source);
        // SAFETY: compiled code passes a static string.
        let name = || Some(unsafe { CStr::from_ptr(callee) }).filter(|it| may_read_unseen(it));
        if check.note_stale_argument(address, &|| Some(name()?.to_string_lossy().into()), &source) {
            warpline_runtime::save_findings().unwrap_or_else(|error| fail(&error));
        }
    });
}

/// Whether a function is that of a shared library of which the checker knows nothing.
fn may_read_unseen(function: &CStr) -> bool {
    let name = function.to_bytes().to_ascii_lowercase();
    // The checker knows what MPI and CUDA read, and the rest only place or name memory.
    let known = ["mpi_", "pmpi_", "cuda", "__cuda", "mun", "madvise", "mlock", "mprotect", "numa_"];
    !known.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
        && symbol(function).and_then(base_of).is_some_and(|base| !owner::has_runtime(base))
}
