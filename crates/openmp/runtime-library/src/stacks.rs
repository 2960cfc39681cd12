//! The stacks on which the host's threads run target regions.
//!
//! A thread's own has a few MiB, far less than a kernel may use on a GPU, and its overflow is a bare segmentation
//! fault. So a thread moves to a large one for a region. The system gives that memory only as it is touched.

use crate::{dynamic_section, host_teams};
use std::cell::{Cell, LazyCell};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::LazyLock;
use warpline_runtime::Settings;
use warpline_runtime::faults::{self, Cause, Fault};

/// What all the threads of a team may have on a GPU.
const USUAL_BYTES: usize = 512 << 20;
/// Stands for a thread's own stack if that has no limit.
const MOST_BYTES: usize = 64 << 30;
/// An array's first access may lie as far beyond the stack's end as the array is long.
const GUARD_BYTES: usize = 16 << 30;
/// Signals' handlers run there, the program's too, since they cannot on a stack that is full.
const SIGNAL_BYTES: usize = 1 << 20;
/// Where the process's memory is limited, a stack takes at most this fraction for each core.
const SHARE_OF_LIMIT: usize = 64;
/// A function may use this much below its stack pointer.
const RED_ZONE_BYTES: usize = 128;

thread_local! {
    static STACK: LazyCell<Option<Stack>> = const { LazyCell::new(Stack::new) };
    /// Whether the thread is in a region, and then the lowest address and the size of the stack that it has moved to.
    static IN_USE: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// What holds for all threads.
struct Sizes {
    wanted: usize,
    /// Set if memory counts against a limit even while it is not touched.
    allowed: Option<usize>,
}

/// None under a sanitizer, which keeps track of each thread's stack, and reports its overflow itself.
static SIZES: LazyLock<Option<Sizes>> = LazyLock::new(|| {
    let sanitizers = [c"__asan_init", c"__tsan_init", c"__msan_init"];
    if sanitizers.into_iter().any(|it| dynamic_section::symbol(it).is_some()) {
        return None;
    }
    faults::watch_for(Cause::StackOverflow, explain);
    let setting = Settings::from_environment().ok().and_then(|it| it.stack_size);
    let cores = crate::libomp::omp_get_num_procs().max(1) as usize;
    Some(Sizes {
        wanted: setting.unwrap_or(0).max(USUAL_BYTES),
        allowed: memory_limit().map(|it| (it / SHARE_OF_LIMIT / cores).max(setting.unwrap_or(0))),
    })
});

/// One mapping, which holds the guard, the stack and the room for signals, in this order.
struct Stack {
    start: *mut c_void,
    guard: usize,
    size: usize,
}

impl Stack {
    /// None if the thread is to stay on its own.
    fn new() -> Option<Self> {
        let (sizes, own) = (SIZES.as_ref()?, own_stack_size().min(MOST_BYTES));
        let size = sizes.wanted.max(own).min(sizes.allowed.unwrap_or(usize::MAX));
        let size = Some(size).filter(|&it| it >= own)?.checked_next_multiple_of(SIGNAL_BYTES)?;
        let guard = if sizes.allowed.is_some() { size } else { GUARD_BYTES };
        let usable = size.checked_add(SIGNAL_BYTES)?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: the mapping is new, and each later call concerns a part of it.
        unsafe {
            let start =
                libc::mmap(null_mut(), usable.checked_add(guard)?, libc::PROT_NONE, flags, -1, 0);
            let stack = (start != libc::MAP_FAILED).then(|| Stack { start, guard, size })?;
            let bottom = start.byte_add(guard);
            (libc::mprotect(bottom, usable, libc::PROT_READ | libc::PROT_WRITE) == 0)
                .then_some(())?;
            // A huge page would cost each of a team's 1,024 threads 2 MiB.
            libc::madvise(bottom, usable, libc::MADV_NOHUGEPAGE);
            if signal_stack().is_none() {
                let room = libc::stack_t { ss_sp: stack.top(), ss_flags: 0, ss_size: SIGNAL_BYTES };
                libc::sigaltstack(&room, null_mut());
            }
            Some(stack)
        }
    }

    fn top(&self) -> *mut c_void {
        self.start.wrapping_byte_add(self.guard + self.size)
    }

    fn run<F: FnOnce()>(&self, body: F) {
        unsafe extern "C" fn call<F: FnOnce()>(body: *mut c_void) {
            // SAFETY: `run` passes its own variable.
            unsafe { (*body.cast::<Option<F>>()).take() }.into_iter().for_each(|body| body());
        }
        let mut body = Some(body);
        IN_USE.set(Some((self.top().addr() - self.size, self.size)));
        // SAFETY: nothing else is on this stack, and its top is aligned.
        unsafe { call_on((&raw mut body).cast(), call::<F>, self.top()) };
        IN_USE.set(None);
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // A region that calls `exit` is still on it.
        if IN_USE.get().is_some() {
            return;
        }
        let none = libc::stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: neither a region nor, after the first call, a signal's handler uses the mapping.
        unsafe {
            if signal_stack() == Some(self.top()) {
                libc::sigaltstack(&none, null_mut());
            }
            libc::munmap(self.start, self.guard + self.size + SIGNAL_BYTES);
        }
    }
}

/// Runs `body` on this thread's stack for regions.
pub fn run(body: impl FnOnce()) {
    if IN_USE.get().is_some() {
        return body();
    }
    let mut body = Some(body);
    let mut run_on = |stack: &Option<Stack>| match (stack, body.take()) {
        (Some(stack), Some(body)) => stack.run(body),
        (_, body) => body.into_iter().for_each(|body| body()),
    };
    // The program's destructors run after the thread's.
    if STACK.try_with(|stack| run_on(stack)).is_err() {
        run_on(&Stack::new());
    }
}

/// Calls `function` with the stack pointer at `top`. Debuggers can follow the frames across.
#[unsafe(naked)]
unsafe extern "C" fn call_on(
    argument: *mut c_void,
    function: unsafe extern "C" fn(*mut c_void),
    top: *mut c_void,
) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

fn explain(Fault { address, stack_pointer }: Fault) {
    if let Some((bottom, size)) = IN_USE.get()
        && (stack_pointer.saturating_sub(RED_ZONE_BYTES)..bottom).contains(&address)
        && let Some(location) = host_teams::location()
    {
        faults::stop(format_args!(
            "{location}: stack overflow: a thread of this target region needs more than {} MiB\n  \
             help: raise WARPLINE_STACK_SIZE",
            size >> 20
        ));
    }
}

fn signal_stack() -> Option<*mut c_void> {
    let mut current = libc::stack_t { ss_sp: null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: this only fills `current`.
    unsafe { libc::sigaltstack(std::ptr::null(), &mut current) };
    (current.ss_flags & libc::SS_DISABLE == 0).then_some(current.ss_sp)
}

fn own_stack_size() -> usize {
    let mut size = 0;
    // SAFETY: the attributes are read only if the first call has made them.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstacksize(&attributes, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    size
}

/// That of `ulimit -v` or `-d`, or the machine's memory if the system does not overcommit it.
fn memory_limit() -> Option<usize> {
    let of_resource = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: this only fills `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
    };
    let is_strict = std::fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|it| it == b"2\n");
    // SAFETY: these are queries.
    let machine =
        || unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) };
    let limits = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(of_resource).into_iter().flatten();
    limits.chain(is_strict.then(|| machine() as usize)).min()
}
