//! The runtime that is linked into every compiled program. `cargo install` installs only
//! executables, so it travels inside the compiler; `build.rs` builds it.

/// A static library of one object, whose only global symbols are the runtime's C entry points.
pub static RUNTIME_ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.a"));

/// The same runtime as a shared library, whose only global symbols are those of CUDA's runtime.
pub static CUDA_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cuda.so"));

/// A library to preload, which refuses a CUDA runtime that the stand-in has not replaced.
pub static DRIVER_GUARD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/guard.so"));

include!("cuda_names.rs");
