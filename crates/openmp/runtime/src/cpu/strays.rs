//! Stops a region on the CPU device that follows a pointer to memory which nothing maps.
//!
//! The host's memory is in reach, so the mistake would go unseen. Such a pointer must keep its value,
//! but where the link has proved that the region only follows it, nothing can tell. Then it gets
//! high bits that make each access a fault, which names the variable.

use super::{Cpu, driver};
use crate::launch::Region;
use crate::{Device, Error, KernelName, lock};
use std::ffi::{c_int, c_void};
use std::sync::{Mutex, OnceLock};
use warpline_abi::offload::Passing;

/// They turn a program's address into one of the kernel's.
const TRAP_BITS: u64 = 0xffff_8000_0000_0000;

/// The trapped pointers of the running regions, each with the message for a fault near it.
static TRAPS: Mutex<Vec<(u64, String)>> = Mutex::new(Vec::new());
static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// Keeps a region's traps until it is dropped.
pub(super) struct Watched(Vec<(u64, String)>);

impl Drop for Watched {
    fn drop(&mut self) {
        for own in &self.0 {
            let mut traps = lock(&TRAPS);
            let index = traps.iter().position(|it| it == own);
            index.into_iter().for_each(|index| drop(traps.swap_remove(index)));
        }
    }
}

impl Device {
    pub(super) fn trap_strays(
        &self,
        cpu: &Cpu,
        region: &Region<'_>,
        parameters: &mut [u64],
    ) -> Watched {
        let mut traps = Vec::new();
        for (index, (argument, value)) in
            region.arguments.iter().zip(parameters).enumerate().take(64)
        {
            let is_stray = argument.passing == Passing::Pointer
                && (1..!TRAP_BITS).contains(value)
                && *value == argument.value
                && !self.has_unified_memory()
                && !driver::owns(*value as usize, 0);
            if is_stray && self.followed_arguments(cpu, region.kernel) >> index & 1 == 1 {
                *value |= TRAP_BITS;
                let name = argument.name.to_string_lossy();
                let error =
                    Error::new(format!("`{name}` points to host memory that is not mapped"))
                        .help(format!("map what it points to, as in `map({name}[:length])`"));
                traps.push((*value, format!("warpline: error: {}\n", error.at(region.location))));
            }
        }
        if !traps.is_empty() {
            EARLIER_ACTION.get_or_init(install);
            lock(&TRAPS).extend(traps.iter().cloned());
        }
        Watched(traps)
    }

    /// None if the program has a heap on the device, since that is not told from the host's.
    fn followed_arguments(&self, cpu: &Cpu, kernel: KernelName) -> u64 {
        let key = kernel.name.as_ptr() as usize;
        if let Some(&known) = lock(&cpu.followed_arguments).get(&key) {
            return known;
        }
        let binaries = self.shared.program.binaries();
        let all: Vec<_> =
            binaries.values().flat_map(|it| it.headers()).flat_map(|it| it.kernels).collect();
        let own = all.iter().find(|it| it.name.as_bytes() == kernel.name.to_bytes());
        let followed = own
            .filter(|_| !all.iter().any(|it| it.uses_heap))
            .map_or(0, |it| it.followed_arguments);
        lock(&cpu.followed_arguments).insert(key, followed);
        followed
    }
}

fn install() -> libc::sigaction {
    // SAFETY: zeros are an action with no flag and an empty mask, and `handle` takes a `siginfo_t`.
    unsafe {
        let (mut action, mut earlier): (libc::sigaction, _) = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, &mut earlier);
        earlier
    }
}

extern "C" fn handle(signal: c_int, details: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes the details of this fault.
    let address = unsafe { (*details).si_addr() } as u64;
    if address & TRAP_BITS == TRAP_BITS {
        // The fault is in a region's code, so this thread does not hold the lock. It keeps it to the end.
        let traps = lock(&TRAPS);
        if let Some((_, message)) =
            traps.iter().min_by_key(|(pointer, _)| pointer.abs_diff(address))
        {
            // SAFETY: a null stream stands for all of them, and the text is readable.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
                libc::_exit(1);
            }
        }
    }
    let Some(earlier) = EARLIER_ACTION.get() else { return };
    // SAFETY: it is the program's own action. A handler that takes fewer arguments ignores the others.
    unsafe {
        if matches!(earlier.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN) {
            libc::sigaction(signal, earlier, std::ptr::null_mut());
            libc::raise(signal);
        } else {
            type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
            std::mem::transmute::<usize, Handler>(earlier.sa_sigaction)(signal, details, context);
        }
    }
}
