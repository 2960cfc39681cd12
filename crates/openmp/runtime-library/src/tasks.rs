//! Tasks with dependences, on their way to libomp.

use crate::libomp::{self, Dependence, Task};
use crate::process::fail;
use crate::{chains, order_hooks};
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use warpline_runtime::Error;

/// libomp's function for a task with dependences. It is looked up and not imported, so that an
/// import of it shows which code goes to libomp behind our back.
pub const SUBMIT: &CStr = c"__kmpc_omp_task_with_deps";

pub static SUBMIT_ADDRESS: LazyLock<usize> =
    // SAFETY: the name is a string.
    LazyLock::new(|| unsafe { libc::dlsym(libc::RTLD_DEFAULT, SUBMIT.as_ptr()) }.addr());

const TIED: c_int = 1;

thread_local! {
    /// Whether the next task of this thread that has dependences is that of a job.
    pub static IS_NEXT_A_JOB: Cell<bool> = const { Cell::new(false) };
    /// Whether the next task of this thread that executes a directive needs no helper thread.
    pub static IS_NEXT_PLAIN: Cell<bool> = const { Cell::new(false) };
}

/// Whether a task has gone to a helper thread. A plain task that depends on such a one would not start
/// until its own thread waits.
static HAS_USED_HELPERS: AtomicBool = AtomicBool::new(false);

pub extern "C" fn needs_helper() -> c_int {
    let needs_helper = !IS_NEXT_PLAIN.take() || HAS_USED_HELPERS.load(Relaxed);
    if needs_helper {
        HAS_USED_HELPERS.store(true, Relaxed);
    }
    needs_helper.into()
}

/// What compiled code builds from `depend` clauses. An `omp_depend_t` points to one.
#[repr(C)]
pub struct List {
    count: c_int,
    capacity: c_int,
    all: [Dependence; 0],
}

/// # Safety
/// The list must be null, or alive for as long as the result is used.
pub unsafe fn dependences<'a>(list: *mut List) -> &'a mut [Dependence] {
    if list.is_null() {
        return &mut [];
    }
    // SAFETY: a list has that many entries.
    unsafe { std::slice::from_raw_parts_mut((&raw mut (*list).all).cast(), (*list).count as usize) }
}

pub unsafe extern "C" fn submit(task: *mut Task, list: *mut List) {
    // SAFETY: compiled code passes its new task, and keeps the list until this returns.
    unsafe { submit_with(task, dependences(list)) }
}

/// # Safety
/// The task must be new, from this thread.
unsafe fn submit_with(task: *mut Task, dependences: &mut [Dependence]) {
    type Submit =
        unsafe extern "C" fn(usize, c_int, *mut Task, c_int, *mut Dependence, c_int, usize);
    // SAFETY: the address is null or that of libomp's function, which has this signature.
    let submit = unsafe { std::mem::transmute::<usize, Option<Submit>>(*SUBMIT_ADDRESS) };
    let submit = submit.unwrap_or_else(|| fail(&Error::new("libomp is not loaded")));
    if !IS_NEXT_A_JOB.take() {
        chains::note_task(dependences);
    }
    let (count, all) = (dependences.len() as c_int, dependences.as_mut_ptr());
    // SAFETY: the caller vouches for the task, and the location and the second list are optional.
    unsafe { submit(0, libomp::this_thread(), task, count, all, 0, 0) }
}

/// Runs the work of an `_async` routine, in a task of its own if it has dependences.
///
/// # Safety
/// `objects` must point to `count` values of `omp_depend_t`.
pub unsafe fn run_after<F: FnOnce() + Send + 'static>(
    count: c_int,
    objects: *const c_void,
    work: F,
) {
    let mut all = Vec::new();
    for index in 0..count.max(0) as usize {
        // SAFETY: the caller vouches for the objects.
        all.extend_from_slice(unsafe {
            dependences(objects.cast::<*mut List>().add(index).read())
        });
    }
    if all.is_empty() {
        return work();
    }
    submit_work(warpline_runtime::from_this_call(work), all);
}

fn submit_work<F: FnOnce() + Send + 'static>(work: F, mut all: Vec<Dependence>) {
    unsafe extern "C" fn entry<F: FnOnce()>(_thread: c_int, task: *mut Task) -> c_int {
        // SAFETY: the box was put there below, and a task runs once.
        unsafe { (*task).shared.cast::<Box<F>>().read()() };
        0
    }

    crate::thread_exit::expect_helpers();
    let (thread, size) = (libomp::this_thread(), size_of::<Box<F>>());
    // SAFETY: the task is made here, with room for the box.
    unsafe {
        let task = libomp::__kmpc_omp_target_task_alloc(
            None,
            thread,
            TIED,
            size_of::<Task>(),
            size,
            entry::<F>,
            0,
        );
        (*task).shared.cast::<Box<F>>().write(Box::new(work));
        order_hooks::submit(task, &all, true);
        submit_with(task, &mut all);
    }
    order_hooks::await_routine();
}
