//! Keeps the host program's floating-point environment out of kernels.
//!
//! A program may round upward, or flush subnormal numbers as `-ffast-math` makes it do. A GPU does neither.

use std::arch::asm;

/// Rounding to the nearest, with subnormal numbers and without traps.
const DEFAULT: u32 = 0x1f80;

/// Gives this thread, and those that it starts, the default environment until it is dropped.
pub struct DefaultEnvironment(u32);

impl DefaultEnvironment {
    pub fn enter() -> Self {
        let mut own = 0;
        // SAFETY: it writes `own`, and selects the environment that Rust assumes.
        unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut own, in(reg) &DEFAULT) };
        Self(own)
    }
}

impl Drop for DefaultEnvironment {
    fn drop(&mut self) {
        // SAFETY: this is the environment in which the program called.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0) };
    }
}
