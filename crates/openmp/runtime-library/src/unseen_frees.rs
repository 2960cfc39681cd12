//! Sees the blocks that code without instrumentation frees, as Flang's runtime does on an assignment.
//! The checker would else hold the next block at that address to the old one's size.

use crate::dynamic_section::{self, Diversion};
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use warpline_runtime::host_objects;

static FREE: AtomicUsize = AtomicUsize::new(0);
static REALLOCATE: AtomicUsize = AtomicUsize::new(0);

/// Diverts the calls of all that is loaded.
pub fn divert() {
    let all = [
        Diversion { name: c"free", real: &FREE, replacement: free as *const () as usize },
        Diversion {
            name: c"realloc",
            real: &REALLOCATE,
            replacement: reallocate as *const () as usize,
        },
    ];
    // SAFETY: each replacement ends by calling the real function.
    unsafe { dynamic_section::divert(&all) };
}

/// The runtime's own frees come here too, perhaps under the checker's locks, so this takes none of those.
fn forget(block: *mut c_void) {
    if !block.is_null() {
        host_objects::end_block(block.addr());
    }
}

unsafe extern "C" fn free(block: *mut c_void) {
    forget(block);
    // SAFETY: it is the real function, for which the argument was meant.
    unsafe {
        std::mem::transmute::<usize, unsafe extern "C" fn(*mut c_void)>(FREE.load(Relaxed))(block)
    }
}

unsafe extern "C" fn reallocate(block: *mut c_void, size: usize) -> *mut c_void {
    type Reallocate = unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void;
    forget(block);
    // SAFETY: it is the real function, for which the arguments were meant.
    unsafe { std::mem::transmute::<usize, Reallocate>(REALLOCATE.load(Relaxed))(block, size) }
}
