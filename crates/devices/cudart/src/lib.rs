//! A CUDA runtime library on which nvcc's programs run whole on the simulated GPU.
//!
//! A program must link the shared runtime and hold PTX. `docs/cuda-programs.md` says what is served.
//! `api` has the C entry points; the other modules hold the state behind them.
//!
//! Each operation is finished before its call returns, which is one of the orders that streams allow.

mod api;
mod check;
mod device;
mod fat_binary;
mod memory;
mod order;
mod properties;
mod registry;
mod status;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
