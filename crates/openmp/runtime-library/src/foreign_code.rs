//! Tells code built with `-fwarpline-check` from the rest, and sees that wait for OpenMP's tasks.
//! [`warpline_sim::check::tasks::Code`] says what the checker makes of it.

use crate::entry_rows::{ENTRY_BYTES, entry_row};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::{CStr, c_int};
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use warpline_runtime::{find_segment, lock};
use warpline_sim::check::host::epoch;
use warpline_sim::check::tasks::{Code, Event};

use crate::check_hooks::keeping_errno;
use crate::dynamic_section::{self, Diversion};
use crate::order_hooks;

/// Whose waits the compiler knows by their names.
const SYSTEM_LIBRARIES: [&str; 14] = [
    "libc.",
    "libm.",
    "libmvec.",
    "libpthread.",
    "librt.",
    "libdl.",
    "libgcc_s.",
    "libstdc++.",
    "libc++.",
    "libc++abi.",
    "libomp.",
    "libflang_rt",
    "linux-vdso.",
    "ld-linux",
];
const CACHED: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Checked = 1,
    System = 2,
    Foreign = 3,
}

static CHECKED_FUNCTIONS: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
/// Addresses, each shifted left by 2 and with its [`Origin`].
static CACHE: [AtomicUsize; CACHED] = [const { AtomicUsize::new(0) }; CACHED];

thread_local! {
    /// When this thread last called foreign code.
    static CALLED_AT: Cell<u64> = const { Cell::new(0) };
}

pub fn start() {
    divert_libomp();
    // `main` may be such code too.
    runs(Code::Foreign as c_int);
}

pub fn defines(functions: &[usize]) {
    lock(&CHECKED_FUNCTIONS).extend(functions);
}

#[inline]
pub fn origin_of(function: usize) -> Origin {
    let entry = &CACHE[(function >> 4 ^ function >> 14) % CACHED];
    match entry.load(Relaxed) ^ function << 2 {
        1 => Origin::Checked,
        2 => Origin::System,
        3 => Origin::Foreign,
        _ => {
            let origin = keeping_errno(|| look_up(function));
            entry.store(function << 2 | origin as usize, Relaxed);
            origin
        }
    }
}

#[cold]
fn look_up(function: usize) -> Origin {
    if lock(&CHECKED_FUNCTIONS).contains(&function) {
        return Origin::Checked;
    }
    let function = dynamic_section::behind_stub(function).unwrap_or(function);
    let is_system = find_segment(|segment| match segment.addresses.contains(&function) {
        true => {
            let file = segment.name.to_bytes().rsplit(|&it| it == b'/').next().unwrap_or_default();
            ControlFlow::Break(SYSTEM_LIBRARIES.iter().any(|it| file.starts_with(it.as_bytes())))
        }
        false => ControlFlow::Continue(()),
    });
    if is_system == Some(true) {
        return Origin::System;
    }
    divert_libomp();
    Origin::Foreign
}

pub extern "C" fn calls(function: usize, may_wait: c_int) -> c_int {
    if order_hooks::check().is_some() {
        let origin = origin_of(function);
        if origin == Origin::Foreign || origin == Origin::System && may_wait != 0 {
            CALLED_AT.set(epoch());
            return runs(Code::running().max(Code::Foreign) as c_int);
        }
    }
    Code::running() as c_int
}

pub extern "C" fn runs(code: c_int) -> c_int {
    let earlier = Code::running();
    if let Some(check) = order_hooks::check().filter(|_| code != earlier as c_int) {
        keeping_errno(|| check.switch_to(Code::from_number(code)));
    }
    earlier as c_int
}

/// Whether this thread is just back from foreign code, during which no device was used.
pub fn has_stayed_on_host() -> bool {
    Code::running() != Code::Checked && CALLED_AT.get() == epoch()
}

/// libomp's functions that make tasks, under LLVM's names and GCC's, and then those that may wait for tasks.
const MAKERS: usize = 5;
const FUNCTIONS: [&CStr; 24] = [
    c"__kmpc_omp_task_alloc",
    c"__kmpc_omp_target_task_alloc",
    c"GOMP_task",
    c"GOMP_taskloop",
    c"GOMP_taskloop_ull",
    c"__kmpc_omp_taskwait",
    c"__kmpc_omp_wait_deps",
    c"__kmpc_omp_taskwait_deps_51",
    c"__kmpc_end_taskgroup",
    c"__kmpc_barrier",
    c"__kmpc_cancel_barrier",
    c"__kmpc_copyprivate",
    c"__kmpc_reduce",
    c"__kmpc_fork_call",
    c"__kmpc_end_serialized_parallel",
    c"GOMP_taskwait",
    c"GOMP_taskwait_depend",
    c"GOMP_taskgroup_end",
    c"GOMP_barrier",
    c"GOMP_barrier_cancel",
    c"GOMP_loop_end",
    c"GOMP_sections_end",
    c"GOMP_parallel",
    c"GOMP_parallel_sections",
];

static REAL: [AtomicUsize; FUNCTIONS.len()] = [const { AtomicUsize::new(0) }; FUNCTIONS.len()];

/// Does nothing unless a library has been loaded since the last call.
fn divert_libomp() {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    let loads = find_segment(|first| ControlFlow::Break(first.loads)).unwrap_or(0);
    if LOADS.swap(loads, Relaxed) != loads {
        let diversion = |(number, (name, real))| {
            let replacement = entries as *const () as usize + number * ENTRY_BYTES;
            Diversion { name, real, replacement }
        };
        let all = FUNCTIONS.into_iter().zip(&REAL).enumerate().map(diversion);
        // SAFETY: each entry passes on all its arguments.
        unsafe { dynamic_section::divert(&all.collect::<Vec<_>>()) };
    }
}

/// A row of functions, each of which calls [`notice`] with its number and then goes where that says.
/// None of [`FUNCTIONS`] takes a floating-point argument.
#[unsafe(naked)]
unsafe extern "C" fn entries() {
    entry_row!(
        FUNCTIONS.len(),
        notice,
        ".irp saved, rax, r9, r8, rcx, rdx, rsi, rdi",
        "push \\saved",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, r11",
        "call {handler}",
        "mov r11, rax",
        ".irp saved, rdi, rsi, rdx, rcx, r8, r9, rax",
        "pop \\saved",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp r11",
    )
}

extern "C" fn notice(number: usize) -> usize {
    if Code::running() != Code::Checked {
        match number < MAKERS {
            true => order_hooks::report(Event::UnseenTask),
            false => _ = runs(Code::Waiting as c_int),
        }
    }
    REAL[number].load(Relaxed)
}
