//! Keeps libomp's helper threads, which run `nowait` directives, alive when one of the program's threads ends.
//!
//! libomp ends them with the first thread that it knows and did not start, and then crashes at the next
//! parallel region or `nowait`. So once they may exist, it is not told that a thread ends.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Once, OnceLock};

use crate::dynamic_section::{self, overwrite};
use crate::tasks;

type Destructor = unsafe extern "C" fn(*mut c_void);

static HAS_HELPERS: AtomicBool = AtomicBool::new(false);
/// libomp makes its one key again after a hard pause, with the same destructor.
static DESTRUCTOR: OnceLock<Destructor> = OnceLock::new();

/// Comes before a task for the helpers is made.
pub fn expect_helpers() {
    HAS_HELPERS.store(true, SeqCst);
}

/// Has no effect if libomp has already been used.
pub fn divert() {
    static DIVERTED: Once = Once::new();
    DIVERTED.call_once(|| {
        let base = dynamic_section::base_of(*tasks::SUBMIT_ADDRESS);
        let slots = dynamic_section::find(|section| {
            (Some(section.base()) == base).then(|| section.slots(c"pthread_key_create"))
        });
        for slot in slots.into_iter().flatten() {
            // SAFETY: the slot is libomp's, and the replacement has the function's type.
            unsafe { overwrite(slot, create_key as *const () as usize) };
        }
    });
}

unsafe extern "C" fn create_key(key: *mut libc::pthread_key_t, given: Option<Destructor>) -> c_int {
    let is_known = given.is_some_and(|it| std::ptr::fn_addr_eq(it, *DESTRUCTOR.get_or_init(|| it)));
    // SAFETY: these are the caller's arguments, or a destructor that stands for its own.
    unsafe { libc::pthread_key_create(key, if is_known { Some(thread_ends) } else { given }) }
}

unsafe extern "C" fn thread_ends(value: *mut c_void) {
    if let Some(destructor) = DESTRUCTOR.get().filter(|_| !HAS_HELPERS.load(SeqCst)) {
        // SAFETY: this is the call that the thread's end would have made.
        unsafe { destructor(value) };
    }
}
