//! `WARPLINE_DEVICE=cpu`: the host's own code for each region, run as a device with its own memory.
//!
//! The data environment is the one that a GPU has, over a [`driver`] whose memory is the process's.
//! The device's global variables are those of a second copy of each executable and library, whose
//! code it also runs: see [`copies`].

mod copies;
mod driver;
mod elf;
mod launch;
mod strays;
mod undefined;

pub(crate) use copies::original_of;
pub use copies::{NOTE_HEADER, original_address};
pub(crate) use driver::{find, spoil};

use crate::program::Registered;
use crate::{Device, Error, Location, Result, Wishes};
use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Mutex;
use warpline_abi::image::CONSTRUCTOR_KERNEL;
use warpline_abi::markers::Declaration;

/// The host's code for a target region, which takes the kernel's arguments.
pub type Body = unsafe extern "C" fn(arguments: *const u64);

/// What the CPU device and reverse offload need of the host's OpenMP.
#[derive(Clone, Copy)]
pub struct HostThreads {
    /// Runs a region for the device with this number, or for the host.
    pub run: fn(Location<'_>, &Wishes, Option<usize>, &(dyn Fn() + Sync)),
    /// Runs a region of reverse offload, and waits for it.
    pub run_for_device: fn(Location<'_>, &(dyn Fn() + Sync)),
    /// The function that the device's code is to call in place of a library's, if any.
    pub replace: fn(&CStr) -> Option<usize>,
}

pub(crate) struct Cpu {
    threads: HostThreads,
    pub(crate) copies: copies::Copies,
    /// [`strays`]' findings, by the address of a kernel's name.
    followed_arguments: Mutex<HashMap<usize, u64>>,
    /// For [`undefined`], by a kernel's name.
    read_only_arguments: Mutex<HashMap<String, u64>>,
    /// The firstprivate objects of the running regions, which are mapped but are no originals.
    pub(crate) private_objects: Mutex<Vec<usize>>,
    /// Held by the one region of reverse offload that runs.
    pub(crate) reverse_turn: Mutex<()>,
}

impl Cpu {
    pub(crate) fn new(threads: HostThreads) -> Self {
        let (copies, followed_arguments, private_objects, reverse_turn) = Default::default();
        let read_only_arguments = Mutex::default();
        Self {
            threads,
            copies,
            followed_arguments,
            read_only_arguments,
            private_objects,
            reverse_turn,
        }
    }
}

impl Device {
    /// Constructs the variables of a binary's units, but for the first `done`.
    pub(crate) fn construct_on_cpu(
        &self,
        cpu: &Cpu,
        binary: &Registered,
        done: usize,
    ) -> Result<()> {
        let units = &binary.units[done..];
        if needs_newer_code(binary, units.iter().any(Option::is_none) && !self.has_unified_memory())
        {
            return Err(cannot_run("this code of release 0.1.0").help("compile and link it again"));
        }
        if self.has_unified_memory() {
            return match units.iter().flatten().any(|unit| unit.has_local_variables != 0) {
                true => Err(cannot_run("`declare target local` with `unified_shared_memory`")),
                false => Ok(()),
            };
        }
        for construct in units.iter().flatten().filter_map(|unit| unit.construct) {
            let location = Location::Routine("the constructor of a `declare target` variable");
            let body = cpu.copies.code_of(construct).map_err(|error| error.at(location))?;
            // SAFETY: it is the same function in the device's copy, and takes no arguments.
            let region = || unsafe { body(std::ptr::null()) };
            (cpu.threads.run)(location, &Wishes::default(), Some(self.number()), &region);
        }
        Ok(())
    }
}

fn cannot_run(what: &str) -> Error {
    Error::new(format!("the `cpu` device cannot run {what}")).note("WARPLINE_DEVICE=sim can")
}

/// Whether some code would choose the host's variants, or a unit that lacks the CPU device's tables may
/// have constructors for the device, or let it call the host's function pointers.
fn needs_newer_code(binary: &Registered, lacks_tables: bool) -> bool {
    let kernels: Vec<_> = binary.headers().flat_map(|it| it.kernels).collect();
    let needs_tables = kernels.iter().any(|it| it.name == CONSTRUCTOR_KERNEL)
        || binary.globals.iter().any(|it| it.kind == Declaration::HostValue);
    lacks_tables && needs_tables || !kernels.iter().all(|it| it.knows_cpu)
}
