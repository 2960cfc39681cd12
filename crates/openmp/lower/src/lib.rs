//! Lowering of marked LLVM IR: for the host when a file is compiled, and for a GPU when a program is
//! linked. This crate knows nothing of Clang or of source text.

mod closure_checks;
mod code_addresses;
mod contraction;
mod cpu;
mod dynamic_types;
mod error;
mod fortran;
pub mod gpu;
mod host;
mod host_callers;
pub mod host_checks;
mod host_effects;
mod host_libraries;
mod host_order;
mod host_sites;
mod initialisers;
mod lost_writes;
mod regions;
pub mod support;
mod unit;
mod verify;

pub use cpu::Lanes;
pub use error::{Error, Place, Problem};
pub use fortran::concurrent::check as check_concurrent_loops;
pub use unit::{Output, UnitOptions, compile_unit};
pub use warpline_llvm::register_targets;
