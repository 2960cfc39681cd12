//! The markers and layouts that the compiler and the runtime share, defined once.
//!
//! All of it is stored in users' object files: add to it, but never renumber or redefine.

#[macro_use]
mod table;

pub mod check;
pub mod concurrent;
pub mod cpu;
pub mod device_code;
pub mod formula;
pub mod fortran;
pub mod image;
pub mod libraries;
pub mod mailbox;
pub mod markers;
pub mod offload;
pub mod order;
pub mod outline;
pub mod output;
pub mod stack;

/// The version of the device bitcode in an object file, and so of [`markers`].
pub const DEVICE_CODE_VERSION: u32 = 1;

/// The text of `omp.h`, which declares the runtime's routines to programs.
pub const OMP_HEADER: &str = include_str!("../include/omp.h");
