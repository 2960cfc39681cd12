//! Lowering of marked LLVM IR: for the host when a file is compiled, and for a GPU when a program is
//! linked. This crate knows nothing of Clang or of source text.

mod error;
pub mod gpu;
pub mod host_checks;
pub mod support;

pub use error::{Error, Place, Problem};
