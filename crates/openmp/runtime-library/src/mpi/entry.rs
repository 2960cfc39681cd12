//! Diverts the imports of MPI's functions, and makes the real calls.

use crate::entry_rows::{ENTRY_BYTES, entry_row};
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};
use std::sync::Mutex;

use warpline_runtime::{DeviceKind, Settings, lock};

use super::Role;
use super::library::{Library, Statuses};
use crate::dynamic_section::{self, base_of, overwrite, symbol};

const IN_REGISTERS: usize = 6;
/// No function that is diverted has more arguments, and each is an integer or a pointer.
const MOST_ARGUMENTS: usize = 12;
const ENTRIES: usize = 384;

#[derive(Clone, Copy)]
struct Diverted {
    name: &'static str,
    real: usize,
    role: Role,
    library: &'static Library,
}

/// By the number of its entry.
static DIVERTED: Mutex<Vec<Diverted>> = Mutex::new(Vec::new());

thread_local! {
    /// MPI's parts call each other, and a profiling tool calls `PMPI_`. Only the outer call is the program's.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

pub struct Call {
    /// As the standard spells it.
    pub name: &'static str,
    pub library: &'static Library,
    /// Those beyond the function's own hold anything, as does the upper half of an `int`.
    pub arguments: [usize; MOST_ARGUMENTS],
    real: usize,
}

impl Call {
    pub fn integer(&self, position: usize) -> c_int {
        self.arguments[position] as c_int
    }

    /// # Safety
    /// The argument must point at an array of `T` that has this element.
    pub unsafe fn element<T: Copy>(&self, position: usize, index: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { (self.arguments[position] as *const T).add(index).read() }
    }

    /// The statuses at this position. Room is made for them if the program ignores them.
    pub fn statuses(&mut self, position: usize, count: usize) -> Statuses {
        self.library.statuses(&mut self.arguments[position], count)
    }

    /// # Safety
    /// The arguments must be those that MPI requires.
    pub unsafe fn make(&self) -> c_int {
        // SAFETY: the caller's promise.
        unsafe { invoke(self.real, &self.arguments) }
    }
}

/// # Safety
/// `function` must take these integers or pointers, or fewer, and return an `int`.
pub unsafe fn invoke(function: usize, arguments: &[usize]) -> c_int {
    type W = usize;
    type Function = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W) -> c_int;
    let [a, b, c, d, e, f, g, h, i, j, k, l] =
        std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
    // SAFETY: under this calling convention, a function does not notice further arguments.
    unsafe { std::mem::transmute::<usize, Function>(function)(a, b, c, d, e, f, g, h, i, j, k, l) }
}

/// The stack as [`entries`] leaves it.
#[repr(C)]
struct Frame {
    number: usize,
    registers: [usize; IN_REGISTERS],
    _return_address: usize,
    stack: [usize; MOST_ARGUMENTS - IN_REGISTERS],
}

/// A row of functions, each of which calls [`serve`] with its own number.
#[unsafe(naked)]
unsafe extern "C" fn entries() {
    entry_row!(
        ENTRIES,
        serve,
        ".irp saved, r9, r8, rcx, rdx, rsi, rdi, r11",
        "push \\saved",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, rsp",
        "call {handler}",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "ret",
    )
}

unsafe extern "C" fn serve(frame: *const Frame) -> c_int {
    // SAFETY: `entries` has pushed the first part, and the rest is the caller's stack.
    let Frame { number, registers, stack, .. } = unsafe { frame.read_volatile() };
    let Diverted { name, real, role, library } = lock(&DIVERTED)[number];
    let arguments = std::array::from_fn(|at| {
        registers.get(at).copied().unwrap_or_else(|| stack[at - IN_REGISTERS])
    });
    let mut call = Call { name, library, arguments, real };
    let was_inside = IS_INSIDE.replace(true);
    // SAFETY: the program has passed what MPI requires.
    let result = unsafe { if was_inside { call.make() } else { role.serve(&mut call) } };
    IS_INSIDE.set(was_inside);
    result
}

/// Diverts the calls of all that is loaded, if the device is the simulator.
pub fn divert_calls() {
    let is_simulated =
        || Settings::from_environment().is_ok_and(|it| it.device_kind == DeviceKind::Simulator);
    let Some(library) = is_simulated().then(Library::loaded).flatten() else { return };
    let mut imports = Vec::new();
    dynamic_section::find::<()>(|section| {
        let is_mpi =
            |name: &CStr| [&b"MPI_"[..], b"PMPI_"].iter().any(|it| name.to_bytes().starts_with(it));
        let wanted = section
            .imports()
            .into_iter()
            .filter(|(name, _)| section.base() != library.base && is_mpi(name));
        imports.extend(
            wanted.map(|(name, slot)| (name.to_string_lossy().into_owned(), slot, section.base())),
        );
        None
    });
    let mut diverted = lock(&DIVERTED);
    for (import, slot, importer) in imports {
        let name = import.trim_start_matches('P');
        let Some(role) = Role::of(&name["MPI_".len()..]) else { continue };
        let find = |name: &str| symbol(&CString::new(name).ok()?);
        // An executable that takes a function's address stands for that function, and would call itself.
        let own = find(&import).filter(|&real| base_of(real) != Some(importer));
        let Some(real) = own.or_else(|| find(&format!("P{name}"))) else { continue };
        let number = diverted.iter().position(|it| it.real == real).unwrap_or_else(|| {
            diverted.push(Diverted { name: name.to_owned().leak(), real, role, library });
            diverted.len() - 1
        });
        assert!(number < ENTRIES, "each function has at most two addresses");
        // SAFETY: the slot is that of a loaded object, and the entry passes on all its arguments.
        unsafe { overwrite(slot, entries as *const () as usize + number * ENTRY_BYTES) };
    }
}
