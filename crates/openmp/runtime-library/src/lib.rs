//! The C entry points of the runtime, linked into every compiled executable and library.
//!
//! [`exports`] lists them. All else in this crate runs in just one copy for each process.

mod affinity;
mod allocators;
mod callers;
mod chains;
mod check_hooks;
mod cpu_device;
mod device_routines;
mod device_settings;
mod directives;
mod driver_exit;
mod dynamic_section;
mod entry_rows;
mod exports;
mod foreign_code;
mod host_teams;
mod interop;
mod known_libraries;
mod league;
mod lent_pointers;
mod libomp;
mod memory_routines;
mod mpi;
mod order_hooks;
mod owner;
mod process;
mod root_threads;
mod sanitizer;
mod stacks;
mod task_settings;
mod tasks;
mod thread_exit;
mod unseen_frees;

// Only the stand-in for CUDA's runtime keeps these entry points; see `support/embedded`.
use warpline_cudart as _;
