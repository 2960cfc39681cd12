//! What code built with `-fwarpline-check` calls at each access: see [`warpline_abi::check::Hook`].

use crate::order_hooks;
use crate::process::{fail, stop_for};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::RwLock;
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
        crate::foreign_code::start();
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
pub fn unnoticed(address: usize, size: usize, work: impl FnOnce(&Check, std::ops::Range<usize>)) {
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
            save_findings();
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

pub unsafe extern "C" fn destroys(address: usize, size: usize, site: *const Site) {
    if !IS_CHECKED.load(Relaxed) || address == 0 {
        return;
    }
    let size = if size > 0 { size } else { host_objects::block_size(address).unwrap_or(0) };
    // SAFETY: compiled code passes a static site.
    unsafe { order_hooks::accessed(address, size, site, true) };
    // SAFETY: as above.
    unnoticed(address, size, |check, range| check.destroyed(range, &|| unsafe { stack_of(site) }));
}

pub unsafe extern "C" fn lost_write(has_changed: c_int, facts: *const c_char) {
    static REPORTED: RwLock<BTreeSet<usize>> = RwLock::new(BTreeSet::new());
    let is_known = || REPORTED.read().is_ok_and(|all| all.contains(&facts.addr()));
    if has_changed == 0 || !IS_CHECKED.load(Relaxed) || keeping_errno(is_known) {
        return;
    }
    keeping_errno(|| {
        // The program need not have used a device.
        let check =
            std::env::var_os("WARPLINE_CHECK").and_then(|it| journal::start(it.as_ref()).ok());
        // SAFETY: compiled code passes a static string.
        check.inspect(|it| it.lost_write(&unsafe { CStr::from_ptr(facts) }.to_string_lossy()));
        save_findings();
        REPORTED.write().map(|mut all| all.insert(facts.addr())).ok();
    });
}

pub fn save_findings() {
    warpline_runtime::save_findings().unwrap_or_else(|error| fail(&error));
}
