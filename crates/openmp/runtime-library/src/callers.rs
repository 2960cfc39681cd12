//! The line that called the template whose directives are running: see [`warpline_abi::check::Hook::Caller`].

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::LazyLock;
use warpline_abi::check::Site;
use warpline_runtime::{Location, ProfileSettings, Settings};

static IS_WANTED: LazyLock<bool> = LazyLock::new(|| {
    let settings = Settings::from_environment();
    settings.is_ok_and(|it| it.profile != ProfileSettings::default() && it.findings.is_none())
});

thread_local! {
    static CALLER: Cell<*const Site> = const { Cell::new(std::ptr::null()) };
}

pub extern "C" fn announce(site: *const Site, keeps: c_int) -> *const Site {
    let earlier = CALLER.get();
    if keeps == 0 || earlier.is_null() {
        CALLER.set(site);
    }
    earlier
}

/// The place of a directive that this thread has reached.
pub fn locate(file: &'static CStr, line: u32) -> Location<'static> {
    // SAFETY: compiled code announces only static sites, with static strings.
    let caller = unsafe { CALLER.get().as_ref().map(|it| (CStr::from_ptr(it.file), it.line)) };
    match caller {
        Some(caller) if *IS_WANTED => Location::Called { file, line, caller },
        _ => Location::Directive { file, line },
    }
}
