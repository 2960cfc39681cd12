//! Sees the blocks that code without instrumentation frees, as Flang's runtime does on an assignment.
//! The checker would else hold the next block at that address to the old one's size.

use crate::dynamic_section::{self, base_of, overwrite};
use std::ffi::{CStr, c_void};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use warpline_runtime::{find_segment, host_objects};

static FREE: AtomicUsize = AtomicUsize::new(0);
static REALLOCATE: AtomicUsize = AtomicUsize::new(0);

/// Diverts the calls of all that is loaded.
pub fn divert() {
    divert_one(c"free", &FREE, free as *const () as usize);
    divert_one(c"realloc", &REALLOCATE, reallocate as *const () as usize);
}

fn divert_one(name: &CStr, real: &AtomicUsize, replacement: usize) {
    let Some(address) = dynamic_section::symbol(name) else { return };
    real.store(address, Relaxed);
    // An executable that takes a function's address stands for that function, and would call itself.
    let executable = find_segment(|first| ControlFlow::Break(first.base));
    let (skipped, mut slots) = (base_of(address).filter(|&it| Some(it) == executable), Vec::new());
    dynamic_section::find::<()>(|section| {
        slots.extend(section.slots(name).into_iter().filter(|_| Some(section.base()) != skipped));
        None
    });
    // SAFETY: each slot is that of a loaded object, and the replacement ends by calling the real function.
    slots.into_iter().for_each(|slot| unsafe { overwrite(slot, replacement) });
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
