//! The runtime of OpenMP offload programs: devices, the device data environment and launches.
//!
//! A [`Program`] lists what is loaded in the process, a [`Runtime`] holds the devices, and a
//! [`Request`] carries out one directive on one [`Device`]. Nothing here is global or knows of
//! libomp: `warpline-runtime-library` adds those, with the C entry points.

mod check;
mod check_order;
mod copy;
mod cpu;
mod data;
mod deferred;
mod device;
mod discovery;
mod error;
pub mod faults;
pub mod fortran_arrays;
mod host_memory;
pub mod host_objects;
mod launch;
mod loader;
mod observer;
mod output;
mod overrides;
mod overruns;
mod pool;
mod profile;
mod program;
mod progress;
mod request;
mod reverse;
mod runtime;
mod settings;
mod variables;
mod views;

pub use check::{active_check, note_instrumented_code, save_findings, stack_of};
pub use check_order::from_this_call;
pub use copy::{Dimension, Place, Runs};
pub use cpu::{Body, HostThreads, NOTE_HEADER, original_address};
pub use data::{Direction, Item, Mapping, Modifiers, Transfer};
pub use deferred::Job;
pub use device::{Device, TeamSettings};
pub use discovery::{describe_devices, probe_cuda};
pub use error::{Bytes, Error, Location, Result};
pub use host_memory::{Segment, find_segment};
pub use launch::{Argument, Launch, Shape, Wishes};
pub use loader::KernelName;
pub use observer::Observer;
pub use program::{Binary, GlobalVariable, Program};
pub use request::Request;
pub use runtime::{INVALID_DEVICE, Runtime};
pub use settings::{DeviceKind, OffloadPolicy, ProfileSettings, Settings};
pub use views::Views;
pub use warpline_sim::ESTIMATED_MULTIPROCESSORS;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex, poisoned or not: a panic ends the program anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
