//! What BLAS and a few of libc's functions read and write: see [`warpline_abi::libraries`].

use std::ffi::{CStr, c_char, c_int};

use warpline_abi::check::Site;
use warpline_abi::libraries::Known;
use warpline_sim::check::host::is_in_device_window;

use crate::check_hooks;
use crate::foreign_code::{Origin, origin_of};
use crate::order_hooks;

/// CBLAS's numbers.
const ROW_MAJOR: usize = 101;
const NOT_TRANSPOSED: i32 = 111;

/// `count` runs of `length` elements, whose starts are `stride` elements apart.
#[derive(Clone, Copy)]
struct Operand {
    address: usize,
    length: usize,
    count: usize,
    stride: usize,
}

#[derive(Default)]
struct Effects {
    reads: [Option<Operand>; 3],
    writes: [Option<Operand>; 2],
}

pub unsafe extern "C" fn called(
    name: *const c_char,
    function: usize,
    arguments: *const usize,
    count: c_int,
    has_returned: c_int,
    site: *const Site,
) {
    // The program may have its own function of that name, which may even use a device.
    if order_hooks::check().is_none() || origin_of(function) == Origin::Checked {
        return;
    }
    // SAFETY: compiled code passes a static name, and its arguments.
    let (name, arguments) =
        unsafe { (CStr::from_ptr(name), std::slice::from_raw_parts(arguments, count as usize)) };
    let found = match Known::named(name.to_str().unwrap_or_default()) {
        Some(Known::Blas { routine, real_size, is_complex, is_fortran }) => {
            let size = real_size << u32::from(is_complex);
            let call = Blas { arguments, size, is_complex, is_fortran, is_row_major: false };
            // SAFETY: the function is about to use the same arguments.
            unsafe { call.effects(routine) }.map(|it| (it, size))
        }
        // SAFETY: as above.
        Some(Known::String(name)) => unsafe { of_string(name, arguments) }.map(|it| (it, 1)),
        None => None,
    };
    let Some((Effects { reads, writes }, size)) = found else { return };
    let (operands, hook): (&[_], unsafe extern "C" fn(usize, usize, *const Site)) =
        match has_returned {
            0 => (&reads, check_hooks::read_block),
            _ => (&writes, check_hooks::wrote),
        };
    for &Operand { address, length, count, stride } in operands.iter().flatten() {
        let (length, count) = if stride == length { (length * count, 1) } else { (length, count) };
        // SAFETY: the function uses these bytes, and compiled code passes a static site.
        (0..count)
            .for_each(|run| unsafe { hook(address + run * stride * size, length * size, site) });
    }
}

/// # Safety
/// The arguments must be fit for the function.
unsafe fn of_string(function: &str, arguments: &[usize]) -> Option<Effects> {
    let is_copy = function == "strcpy";
    let address = *arguments.get(usize::from(is_copy)).filter(|&&it| it != 0)?;
    let length = match is_in_device_window(address as u64) {
        true => 1,
        // SAFETY: the caller's promise.
        false => unsafe { CStr::from_ptr(address as *const c_char) }.count_bytes() + 1,
    };
    let string = |address| Some(Operand { address, length, count: 1, stride: length });
    let written = string(arguments[0]).filter(|_| is_copy);
    Some(Effects { reads: [string(address), None, None], writes: [written, None] })
}

struct Blas<'a> {
    arguments: &'a [usize],
    /// Of an element.
    size: usize,
    is_complex: bool,
    is_fortran: bool,
    is_row_major: bool,
}

/// Numbers are those of the arguments in Fortran's interface, which must be fit for the routine.
impl Blas<'_> {
    /// The low half is enough of a 64-bit integer.
    unsafe fn integer(&self, at: usize) -> i32 {
        match self.is_fortran {
            // SAFETY: the argument is an integer's address.
            true => unsafe { (self.arguments[at] as *const i32).read() },
            false => self.arguments[at] as i32,
        }
    }

    unsafe fn count(&self, at: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.integer(at) }.max(0) as usize
    }

    /// An operand that is multiplied by zero is not read.
    unsafe fn is_not_zero(&self, at: usize) -> bool {
        let word = &self.arguments[at];
        let is_passed = self.is_fortran || self.is_complex;
        let address = if is_passed { *word as *const u8 } else { std::ptr::from_ref(word).cast() };
        // SAFETY: an element lies there.
        let bytes = unsafe { std::slice::from_raw_parts(address, self.size) };
        let is_zero = |real: &[u8]| {
            real.split_last()
                .is_some_and(|(top, rest)| top << 1 == 0 && rest.iter().all(|&it| it == 0))
        };
        !bytes.chunks(self.size >> u32::from(self.is_complex)).all(is_zero)
    }

    /// The two extents of a matrix as it is stored, if argument `at` says whether it is transposed.
    unsafe fn stored(&self, at: usize, [rows, columns]: [usize; 2]) -> [usize; 2] {
        let is_plain = match self.is_fortran {
            // SAFETY: the argument is a letter's address.
            true => unsafe { (self.arguments[at] as *const u8).read() }.eq_ignore_ascii_case(&b'n'),
            false => self.arguments[at] as i32 == NOT_TRANSPOSED,
        };
        if is_plain { [rows, columns] } else { [columns, rows] }
    }

    /// Its increment follows its address.
    unsafe fn vector(&self, at: usize, count: usize) -> Option<Operand> {
        // SAFETY: the caller's promise.
        let stride = unsafe { self.integer(at + 1) }.unsigned_abs() as usize;
        (stride > 0).then_some(Operand { address: self.arguments[at], length: 1, count, stride })
    }

    /// Its leading dimension follows its address.
    unsafe fn matrix(&self, at: usize, [rows, columns]: [usize; 2]) -> Option<Operand> {
        let [length, count] = if self.is_row_major { [columns, rows] } else { [rows, columns] };
        // SAFETY: the caller's promise.
        let stride = unsafe { self.count(at + 1) };
        (stride >= length).then_some(Operand { address: self.arguments[at], length, count, stride })
    }

    /// `None` if the call does not have the routine's number of arguments.
    unsafe fn effects(mut self, routine: &str) -> Option<Effects> {
        if !self.is_fortran && routine.starts_with("ge") {
            let (&layout, rest) = self.arguments.split_first()?;
            (self.is_row_major, self.arguments) = (layout as u32 as usize == ROW_MAJOR, rest);
        }
        let only = |is_read: bool, operand: Option<Operand>| operand.filter(|_| is_read);
        // SAFETY: the caller's promise. Fortran may add the lengths of the letters.
        let (reads, writes) = unsafe {
            let vector = |at| self.vector(at, self.count(0));
            match (routine, self.arguments.len()) {
                ("dot" | "dotu" | "dotc", 5) | ("dotu_sub" | "dotc_sub", 6) => {
                    ([vector(1), vector(3), None], [None; 2])
                }
                ("nrm2" | "asum" | "amax", 3) => {
                    ([only(self.integer(2) > 0, vector(1)), None, None], [None; 2])
                }
                ("axpy", 6) if self.is_not_zero(1) => {
                    ([vector(2), vector(4), None], [vector(4), None])
                }
                ("scal", 4) if self.integer(3) > 0 => {
                    ([only(self.is_not_zero(1), vector(2)), None, None], [vector(2), None])
                }
                ("copy", 5) => ([vector(1), None, None], [vector(3), None]),
                ("swap", 5) => ([vector(1), vector(3), None], [vector(1), vector(3)]),
                ("ger", 9) if self.is_not_zero(2) => {
                    let [m, n] = [self.count(0), self.count(1)];
                    let a = self.matrix(7, [m, n]);
                    ([self.vector(3, m), self.vector(5, n), a], [a, None])
                }
                ("gemv", 11..=12) if self.count(1) * self.count(2) > 0 => {
                    let extents = [self.count(1), self.count(2)];
                    let ([results, inputs], is_used) =
                        (self.stored(0, extents), self.is_not_zero(3));
                    let (a, x) = (self.matrix(4, extents), self.vector(6, inputs));
                    let y = self.vector(9, results);
                    ([only(is_used, a), only(is_used, x), only(self.is_not_zero(8), y)], [y, None])
                }
                ("gemm", 13..=15) if self.count(2) * self.count(3) > 0 => {
                    let ([m, n, k], is_used) =
                        ([2, 3, 4].map(|at| self.count(at)), self.is_not_zero(5));
                    let a = self.matrix(6, self.stored(0, [m, k]));
                    let (b, c) = (self.matrix(8, self.stored(1, [k, n])), self.matrix(11, [m, n]));
                    ([only(is_used, a), only(is_used, b), only(self.is_not_zero(10), c)], [c, None])
                }
                _ => return None,
            }
        };
        Some(Effects { reads, writes })
    }
}
