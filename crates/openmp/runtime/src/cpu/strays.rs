//! Stops a region on the CPU device that follows a pointer to memory which nothing maps.
//!
//! The host's memory is in reach, so the mistake would go unseen. Such a pointer must keep its value,
//! but where the link has proved that the region only follows it, nothing can tell. Then it gets
//! high bits that make each access a fault, which names the variable.

use super::{Cpu, driver};
use crate::faults::{self, Cause, Fault};
use crate::launch::Region;
use crate::{Device, Error, KernelName, lock};
use std::sync::Mutex;
use warpline_abi::offload::Passing;

/// They turn a program's address into one of the kernel's.
const TRAP_BITS: u64 = 0xffff_8000_0000_0000;

/// The trapped pointers of the running regions, each with the message for a fault near it.
static TRAPS: Mutex<Vec<(u64, String)>> = Mutex::new(Vec::new());

/// Keeps a region's traps until it is dropped.
pub(super) struct Watched(Vec<(u64, String)>);

impl Drop for Watched {
    fn drop(&mut self) {
        for own in &self.0 {
            let mut traps = lock(&TRAPS);
            let index = traps.iter().position(|it| it == own);
            index.into_iter().for_each(|index| drop(traps.swap_remove(index)));
        }
    }
}

impl Device {
    pub(super) fn trap_strays(
        &self,
        cpu: &Cpu,
        region: &Region<'_>,
        parameters: &mut [u64],
    ) -> Watched {
        let mut traps = Vec::new();
        for (index, (argument, value)) in
            region.arguments.iter().zip(parameters).enumerate().take(64)
        {
            let is_stray = argument.passing == Passing::Pointer
                && (1..!TRAP_BITS).contains(value)
                && *value == argument.value
                && !self.has_unified_memory()
                && !driver::owns(*value as usize, 0);
            if is_stray && self.followed_arguments(cpu, region.kernel) >> index & 1 == 1 {
                *value |= TRAP_BITS;
                let name = argument.name.to_string_lossy();
                let error =
                    Error::new(format!("`{name}` points to host memory that is not mapped"))
                        .help(format!("map what it points to, as in `map({name}[:length])`"));
                traps.push((*value, error.at(region.location).to_string()));
            }
        }
        if !traps.is_empty() {
            faults::watch_for(Cause::StrayPointer, explain);
            lock(&TRAPS).extend(traps.iter().cloned());
        }
        Watched(traps)
    }

    /// None if the program has a heap on the device, since that is not told from the host's.
    fn followed_arguments(&self, cpu: &Cpu, kernel: KernelName) -> u64 {
        let key = kernel.name.as_ptr() as usize;
        if let Some(&known) = lock(&cpu.followed_arguments).get(&key) {
            return known;
        }
        let binaries = self.shared.program.binaries();
        let all: Vec<_> =
            binaries.values().flat_map(|it| it.headers()).flat_map(|it| it.kernels).collect();
        let own = all.iter().find(|it| it.name.as_bytes() == kernel.name.to_bytes());
        let followed = own
            .filter(|_| !all.iter().any(|it| it.uses_heap))
            .map_or(0, |it| it.followed_arguments);
        lock(&cpu.followed_arguments).insert(key, followed);
        followed
    }
}

fn explain(fault: Fault) {
    let address = fault.address as u64;
    if address & TRAP_BITS == TRAP_BITS {
        // The fault is in a region's code, so this thread does not hold the lock. It keeps it to the end.
        let traps = lock(&TRAPS);
        if let Some((_, message)) = traps.iter().min_by_key(|it| it.0.abs_diff(address)) {
            faults::stop(message);
        }
    }
}
