//! Saves a finding when a checked program crashes. `warpline check` sees only how its own child ends,
//! which may be a script that hides the signal.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use warpline_findings::Finding;

use super::{callers, journal};

const FATAL: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT];
/// Where a signal's context has each general register, by its number in an instruction.
const REGISTERS: [c_int; 16] = {
    use libc::*;
    [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9,
        REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    ]
};

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// What the handler needs for any crash, since it may not allocate then.
struct Prepared {
    /// A forked child, such as a test that is meant to die, is its parent's business.
    process: u32,
    /// Each signal, the finding for it, and what the program had asked to happen.
    signals: [(c_int, String, libc::sigaction); FATAL.len()],
}

static PREPARED: OnceLock<Prepared> = OnceLock::new();

/// A handler that the program has set still gets its signal.
pub(super) fn save_crashes() {
    let signals = FATAL.map(|signal| {
        // SAFETY: zeros are a valid action, which the call only fills in.
        let action = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action
        };
        (signal, journal::encode(&Finding::crash(signal)), action)
    });
    let prepared = PREPARED.get_or_init(|| Prepared { process: std::process::id(), signals });
    for &(signal, _, mut action) in &prepared.signals {
        match action.sa_sigaction {
            libc::SIG_IGN => continue,
            libc::SIG_DFL => action.sa_flags = libc::SA_RESETHAND,
            _ => {}
        }
        action.sa_sigaction = handle as Handler as usize;
        action.sa_flags |= libc::SA_SIGINFO;
        // SAFETY: `handle` takes what that flag gives it.
        unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
    }
}

unsafe extern "C" fn handle(signal: c_int, details: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(prepared) = PREPARED.get() else { return };
    let Some((_, text, action)) = prepared.signals.iter().find(|it| it.0 == signal) else { return };
    if prepared.process == std::process::id() {
        // SAFETY: the kernel passes both. Another handler that calls this one may pass neither.
        let fault = unsafe { details.as_ref().zip(context.cast::<libc::ucontext_t>().as_ref()) };
        if let Some((_, context)) = fault.filter(|(it, _)| it.si_code == libc::SI_KERNEL) {
            save_use_of_device_address(&context.uc_mcontext.gregs);
        }
        if action.sa_sigaction == libc::SIG_DFL {
            journal::write(text).ok();
        }
    }
    // SAFETY: a signal that has its default action again arrives when this returns. A handler of either
    // form can be called with all three arguments.
    unsafe {
        match action.sa_sigaction {
            libc::SIG_DFL => _ = libc::raise(signal),
            own => std::mem::transmute::<usize, Handler>(own)(signal, details, context),
        }
    }
}

/// A device address is not canonical, so the processor does not say which address faulted. It is in
/// a register, though. Such a fault comes from the program's own code, so allocating is safe.
fn save_use_of_device_address(registers: &[libc::greg_t]) {
    let Some(check) = journal::active() else { return };
    let instruction = registers[libc::REG_RIP as usize] as u64;
    // SAFETY: the processor has just read this instruction, and no byte after it is asked for.
    let named = address_registers(|at| unsafe { (instruction as *const u8).add(at).read() });
    let values = named.into_iter().map(|number| registers[REGISTERS[number] as usize] as u64);
    let addresses: Vec<_> = values.filter(|&value| check.is_device_address(value)).collect();
    if !addresses.is_empty() {
        let stack = vec![callers::callers_of_fault(instruction)];
        journal::append(&[check.host_use_of_device(&addresses, "uses", stack)]).ok();
    }
}

/// The registers from which an x86-64 instruction forms its address, given its bytes.
fn address_registers(byte: impl Fn(usize) -> u8) -> Vec<usize> {
    let is_prefix = |byte: u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let start = (0..15).find(|&at| !is_prefix(byte(at))).unwrap_or(0);
    let rex = start.checked_sub(1).map(&byte).filter(|it| it >> 4 == 4).unwrap_or(0);
    // Where the ModRM byte is, and the top bits of the index and base registers.
    let (operand, top_bits) = match byte(start) {
        // The string instructions use rsi and rdi.
        0xa4..=0xaf => return vec![6, 7],
        // `ret` and `hlt` also fault in this way, and have no operand.
        0xc3 | 0xf4 => return Vec::new(),
        0xc5 => (start + 3, 0),
        0xc4 => (start + 4, !byte(start + 1) >> 5),
        0x62 => (start + 5, !byte(start + 1) >> 5),
        0x0f if matches!(byte(start + 1), 0x38 | 0x3a) => (start + 3, rex),
        0x0f => (start + 2, rex),
        _ => (start + 1, rex),
    };
    let number = |low: u8, top: u8| usize::from(low & 7 | (top & 1) << 3);
    match byte(operand) {
        plain if plain & 7 != 4 || plain >> 6 == 3 => vec![number(plain, top_bits)],
        _ => {
            vec![number(byte(operand + 1), top_bits), number(byte(operand + 1) >> 3, top_bits >> 1)]
        }
    }
}
