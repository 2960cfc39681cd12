//! What code built with `-fwarpline-check` calls as it synchronises: see [`warpline_abi::order`].

use crate::check_hooks::{keeping_errno, save_findings};
use crate::libomp::{self, Task, TaskEntry};
use crate::tasks::{self, List};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::{Mutex, OnceLock};
use warpline_abi::check::Site;
use warpline_abi::order::Event as Hook;
use warpline_runtime::{lock, stack_of};
use warpline_sim::check::tasks::{Dependence, Event};
use warpline_sim::check::{Check, Language};

/// Threads start before any device is used, so this is set when the program is loaded.
static CHECK: OnceLock<&Check> = OnceLock::new();
/// The entries of the tasks that have been given [`run_task`] instead, by the tasks' addresses.
static ENTRIES: Mutex<BTreeMap<usize, TaskEntry>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// Whether the next task of this thread is that of a directive for a device.
    pub static IS_NEXT_FOR_DEVICE: Cell<bool> = const { Cell::new(false) };
    /// How many parallel regions it is in that libomp has not forked.
    static SERIAL_REGIONS: Cell<u64> = const { Cell::new(0) };
}

pub fn start() {
    CHECK.get_or_init(|| warpline_sim::enable_check(Language::OpenMp));
}

/// The checker, if the program runs under it.
#[inline]
pub fn check() -> Option<&'static Check> {
    CHECK.get().copied()
}

/// The checker, if something can be unordered with what this thread does to these bytes.
#[inline]
fn check_in_company(address: usize, size: usize) -> Option<&'static Check> {
    let is_valid = || address != 0 && size != 0 && (address | size) >> 47 == 0;
    CHECK.get().copied().filter(|check| check.has_company() && is_valid())
}

/// # Safety
/// As for [`stack_of`].
#[inline]
pub unsafe fn accessed(address: usize, size: usize, site: *const Site, is_write: bool) {
    CHECK.get().inspect(|check| keeping_errno(|| check.look_at_page(address, is_write)));
    if let Some(check) = check_in_company(address, size) {
        // SAFETY: the caller vouches for the site.
        let source = || unsafe { stack_of(site) };
        keeping_errno(|| {
            check.host_accessed(address..address + size, (site.addr(), is_write), &source)
        });
    }
}

#[inline]
pub fn renewed(address: usize, size: usize) {
    if let Some(check) = check_in_company(address, size) {
        keeping_errno(|| check.host_renewed(address..address + size));
    }
}

pub fn report(event: Event) {
    let Some(check) = CHECK.get() else { return };
    keeping_errno(|| {
        check.host_event(event);
        if !matches!(event, Event::Acquire(_) | Event::Release(_)) {
            save_findings();
        }
    });
}

fn translate(all: &[libomp::Dependence]) -> Vec<(u64, Dependence)> {
    all.iter().map(|it| (it.address as u64, Dependence::from_number(it.kind.into()))).collect()
}

/// # Safety
/// The task must be new, and about to be submitted.
pub unsafe fn submit(task: *mut Task, dependences: &[libomp::Dependence], is_deferred: bool) {
    unsafe extern "C" fn run_task(thread: c_int, task: *mut Task) -> c_int {
        let entry = lock(&ENTRIES).remove(&task.addr());
        report(Event::Begin { key: task.addr() as u64 });
        // SAFETY: this is the task's own entry, called as libomp would.
        let result = entry.map_or(0, |entry| unsafe { entry(thread, task) });
        report(Event::End);
        result
    }

    if CHECK.get().is_some() {
        // SAFETY: no other thread knows the task yet.
        let entry = std::mem::replace(unsafe { &mut (*task).entry }, run_task);
        lock(&ENTRIES).insert(task.addr(), entry);
        let is_deferred = is_deferred && libomp::omp_in_final() == 0;
        report(Event::Submit {
            key: task.addr() as u64,
            dependences: &translate(dependences),
            is_deferred,
        });
    }
}

pub unsafe extern "C" fn event(event: c_int, subject: usize, detail: usize) {
    let Some((check, hook)) = CHECK.get().zip(Hook::from_number(event as u64)) else { return };
    let key = subject as u64;
    // No address has the top bit.
    let serial_key =
        |depth: u64| SERIAL_REGIONS.with(|it| 1 << 63 | depth << 48 | it.as_ptr().addr() as u64);
    match hook {
        Hook::Acquire => report(Event::Acquire(key)),
        Hook::Release => report(Event::Release(key)),
        Hook::Fork => report(Event::Fork { key }),
        Hook::Join => report(Event::Join { key }),
        Hook::Enter => report(Event::Enter { key }),
        Hook::Leave => report(Event::Leave),
        Hook::EnterSerial => {
            let key = serial_key(SERIAL_REGIONS.replace(SERIAL_REGIONS.get() + 1));
            [Event::Fork { key }, Event::Enter { key }].into_iter().for_each(report);
        }
        Hook::LeaveSerial => {
            SERIAL_REGIONS.set(SERIAL_REGIONS.get().saturating_sub(1));
            [Event::Leave, Event::Join { key: serial_key(SERIAL_REGIONS.get()) }]
                .into_iter()
                .for_each(report);
        }
        Hook::Arrive => report(Event::Arrive),
        Hook::Depart => report(Event::Depart),
        Hook::Spawn => report(Event::Spawn { key }),
        Hook::Start => start_thread(key),
        Hook::Allocated => crate::check_hooks::reused(subject, detail),
        Hook::Detach => report(Event::Detach { key }),
        // SAFETY: compiled code passes its new task, and its list or null.
        Hook::Submit | Hook::Include => unsafe {
            submit(
                subject as *mut Task,
                tasks::dependences(detail as *mut List),
                hook == Hook::Submit,
            );
            IS_NEXT_FOR_DEVICE.set(IS_NEXT_FOR_DEVICE.get() && hook == Hook::Submit);
        },
        Hook::Submitted if IS_NEXT_FOR_DEVICE.take() => keeping_errno(|| check.await_submitted()),
        Hook::Submitted => {}
        Hook::Waited if detail == 0 => report(Event::Waited(&[])),
        Hook::Waited => {
            // SAFETY: compiled code passes the dependences that it has just given libomp.
            let all =
                unsafe { std::slice::from_raw_parts(subject as *const libomp::Dependence, detail) };
            report(Event::Waited(&translate(all)));
        }
        Hook::BeginGroup => report(Event::BeginGroup),
        Hook::EndGroup => report(Event::EndGroup),
        Hook::Fulfil => report(Event::Fulfil),
        // SAFETY: compiled code passes its static list.
        Hook::Defines => crate::foreign_code::defines(unsafe {
            std::slice::from_raw_parts(subject as *const usize, detail)
        }),
        Hook::Postpone => report(Event::Postpone),
    }
}

/// Lets the task of an `_async` routine run to its end, as a directive's does.
pub fn await_routine() {
    CHECK.get().inspect(|check| check.await_submitted());
}

fn start_thread(key: u64) {
    // SAFETY: it has no requirement.
    report(Event::Start { key, handle: unsafe { libc::pthread_self() } });
}

pub extern "C" fn wrap_thread(main: *mut c_void, argument: *mut c_void) -> *mut [*mut c_void; 2] {
    let wrapped = Box::into_raw(Box::new([main, argument]));
    report(Event::Spawn { key: wrapped.addr() as u64 });
    wrapped
}

pub unsafe extern "C" fn unwrap_thread(wrapped: *mut [*mut c_void; 2]) {
    start_thread(wrapped.addr() as u64);
    // SAFETY: `wrap_thread` made the box, for this thread alone.
    drop(unsafe { Box::from_raw(wrapped) });
}
