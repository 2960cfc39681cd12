//! Joins the units into one module for the GPU, and takes the host's conventions out of it.

pub mod constructors;
pub mod definitions;
mod destructors;
pub mod exceptions;
pub mod floating_point;
pub mod host_code;
pub mod host_variables;
pub mod instrumentation;
pub mod retarget;
pub mod units;
pub mod variables;
pub mod x86;
