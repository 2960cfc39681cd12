//! What device code gets in place of the C library and the host's arithmetic.

pub mod fortran;
pub mod linking;
pub mod long_double;
pub mod math;
pub mod primitives;
pub mod printing;
pub mod short_lived;
pub mod unified_heap;
pub mod variadics;
