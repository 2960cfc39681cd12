//! The parts of LLVM's libomp that the runtime calls.
//!
//! Where the runtime replaces a routine, libomp's own is reached by its Fortran name, which ends in
//! an underscore.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::ffi::{c_int, c_void};

/// `kmp_task_t`
#[repr(C)]
pub struct Task {
    pub shared: *mut c_void,
    pub entry: TaskEntry,
    rest: [usize; 3],
}

pub type TaskEntry = unsafe extern "C" fn(c_int, *mut Task) -> c_int;

/// `kmp_depend_info_t`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dependence {
    pub address: usize,
    size: usize,
    /// See [`warpline_abi::markers::Dependence`].
    pub kind: u8,
}

/// `ident_t`
#[repr(C)]
struct SourceLocation {
    words: [i32; 4],
    text: &'static u8,
}

static NOWHERE: SourceLocation =
    SourceLocation { words: [0, 2, 0, 0], text: &b";unknown;unknown;0;0;;\0"[0] };

type Microtask = unsafe extern "C" fn(*const c_int, *const c_int, *const c_void, *mut c_void);

unsafe extern "C" {
    pub safe fn omp_get_default_device() -> c_int;
    pub safe fn omp_get_level() -> c_int;
    pub safe fn omp_in_final() -> c_int;
    pub safe fn omp_in_explicit_task() -> c_int;
    pub safe fn omp_get_max_threads() -> c_int;
    pub safe fn omp_get_num_procs() -> c_int;
    pub safe fn omp_get_thread_num() -> c_int;
    pub safe fn omp_get_num_threads() -> c_int;
    pub safe fn omp_set_num_threads(threads: c_int);
    pub safe fn omp_get_max_teams_() -> c_int;
    pub safe fn omp_get_teams_thread_limit_() -> c_int;
    pub safe fn omp_get_default_allocator() -> usize;
    pub safe fn omp_get_team_num_() -> c_int;
    pub safe fn omp_get_num_teams_() -> c_int;
    pub safe fn omp_get_thread_limit_() -> c_int;
    pub safe fn omp_pause_resource_all_(kind: c_int) -> c_int;

    /// Its value differs between releases.
    pub safe static omp_default_mem_space: usize;

    safe fn __kmpc_global_thread_num(location: Option<&c_void>) -> c_int;
    safe fn __kmpc_push_num_threads(location: &SourceLocation, thread: c_int, threads: c_int);
    fn __kmpc_fork_call(location: &SourceLocation, arguments: c_int, task: Microtask, ...);
    pub fn __kmpc_omp_target_task_alloc(
        location: Option<&c_void>,
        thread: c_int,
        flags: c_int,
        size: usize,
        shared_size: usize,
        entry: TaskEntry,
        device: i64,
    ) -> *mut Task;
    /// The address of a word of the current task, which tells that from all other live tasks.
    pub safe fn __kmpc_omp_get_target_async_handle_ptr(thread: c_int) -> usize;
    pub safe fn omp_get_cancellation() -> c_int;
    pub fn __kmpc_init_allocator(
        thread: c_int,
        space: usize,
        trait_count: c_int,
        traits: *const crate::allocators::Trait,
    ) -> usize;
    pub fn __kmpc_aligned_alloc(
        thread: c_int,
        alignment: usize,
        size: usize,
        allocator: usize,
    ) -> *mut c_void;
    pub fn __kmpc_realloc(
        thread: c_int,
        memory: *mut c_void,
        size: usize,
        allocator: usize,
        free_allocator: usize,
    ) -> *mut c_void;
    pub fn __kmpc_free(thread: c_int, memory: *mut c_void, allocator: usize);
}

/// libomp's number for this thread.
pub fn this_thread() -> c_int {
    __kmpc_global_thread_num(None)
}

/// What each thread of a parallel region does.
pub trait Region: Sync {
    fn run(&self, argument: *mut c_void);
}

/// Runs a parallel region of up to `threads` threads.
pub fn fork<R: Region>(threads: c_int, region: &R, argument: *mut c_void) {
    unsafe extern "C" fn run<R: Region>(
        _: *const c_int,
        _: *const c_int,
        region: *const c_void,
        argument: *mut c_void,
    ) {
        // SAFETY: a prefetch reads nothing, and `fork` has passed its `region`.
        unsafe {
            // Another core has just written all this. Asked for together, it takes as long as one line.
            let lines = (0..size_of::<R>()).step_by(64).map(|offset| region.byte_add(offset));
            let lines = lines.chain([argument.cast_const()]);
            lines.for_each(|line| _mm_prefetch::<_MM_HINT_T0>(line.cast()));
            (*region.cast::<R>()).run(argument);
        }
    }
    __kmpc_push_num_threads(&NOWHERE, this_thread(), threads);
    // SAFETY: `run` takes these two arguments, and the call returns only when all threads have finished.
    unsafe { __kmpc_fork_call(&NOWHERE, 2, run::<R>, std::ptr::from_ref(region), argument) };
}
