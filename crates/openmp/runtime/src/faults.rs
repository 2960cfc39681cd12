//! Gives a message to the segmentation faults whose cause the runtime knows. Any other stays the program's.

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::io::{Cursor, Write};
use std::sync::OnceLock;

/// What the processor says of a fault.
#[derive(Clone, Copy)]
pub struct Fault {
    pub address: usize,
    pub stack_pointer: usize,
}

/// Calls [`stop`] if it knows the cause. It runs in a signal's handler, on the thread at fault.
pub type Explainer = fn(Fault);

#[derive(Clone, Copy)]
pub enum Cause {
    StrayPointer,
    StackOverflow,
    DeviceAddress,
}

static EXPLAINERS: [OnceLock<Explainer>; 3] = [const { OnceLock::new() }; 3];
static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

pub fn watch_for(cause: Cause, explainer: Explainer) {
    EXPLAINERS[cause as usize].get_or_init(|| explainer);
    EARLIER_ACTION.get_or_init(install);
}

/// Ends the process with an error. It allocates nothing, since the fault may lie inside `malloc`.
pub fn stop(error: impl Display) -> ! {
    let mut text = Cursor::new([0; 8192]);
    // A longer message is cut short.
    let _ = writeln!(text, "warpline: error: {error}");
    // SAFETY: a null stream stands for all of them, and the text is readable.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::write(libc::STDERR_FILENO, text.get_ref().as_ptr().cast(), text.position() as usize);
        libc::_exit(1)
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
    // SAFETY: the system passes the details of this fault, and the registers of its thread.
    let fault = unsafe {
        let registers = (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
        let stack_pointer = registers[libc::REG_RSP as usize] as usize;
        Fault { address: (*details).si_addr().addr(), stack_pointer }
    };
    EXPLAINERS.iter().filter_map(OnceLock::get).for_each(|explain| explain(fault));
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
