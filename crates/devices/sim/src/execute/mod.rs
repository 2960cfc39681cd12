//! Runs a launch: teams over host threads, warps within a team, and lanes within a warp.

mod access;
mod barrier;
mod built_in;
mod call;
mod collective;
mod format;
mod grid;
mod rounding;
mod team;
mod transfer;
mod warp;

use std::sync::Mutex;

use warpline_cuda::LaunchShape;

pub use access::{Backing, Direction, Part, Pattern};
pub use format::print_on_host;
pub use grid::run;
pub use team::TeamState;
pub use warp::{Path, Warp};

use crate::check::Check;
use crate::check::launch::Checker;
use crate::counters::Counts;
use crate::estimate::meter::Meter;
use crate::fault::Fault;
use crate::memory::{AllocationCache, Memory};
use crate::program::{DYNAMIC_SHARED_SLOT, Extent, Kernel, Program};
use crate::random::Random;
use crate::registers::{PerLane, WARP_SIZE};
use crate::storage::Storage;
use crate::vector_unit::VectorUnit;

pub type Result<T = ()> = std::result::Result<T, Box<Fault>>;

/// The state of the device that bears on a launch.
pub struct Conditions<'a> {
    pub memory: &'a Memory,
    pub check: Option<&'a Check>,
    pub multiprocessors: u32,
    pub host_threads: usize,
    pub seed: Option<u64>,
    pub stack_size: u64,
    pub accepts_host_addresses: bool,
    /// It is given pinned memory, which the host may change at any time.
    pub may_wait_for_host: bool,
    pub counts: bool,
    /// How many launches came before this one.
    pub number: u64,
}

/// What all threads of a launch share.
pub struct Launch<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub shape: LaunchShape,
    pub conditions: Conditions<'a>,
    /// What `printf` has written and the host has not yet printed.
    pub output: Mutex<Vec<u8>>,
    parameters: Storage,
    parameter_size: u64,
    /// Where each slot's variable lies in a team's shared memory.
    shared_extents: Vec<Extent>,
    /// As on hardware.
    pub shared_size: u32,
    /// With each variable aligned for any access.
    pub shared_storage: u32,
    /// For each warp, the three coordinates of its threads.
    thread_ids: Vec<[PerLane<u32>; 3]>,
}

/// The coordinates of the `number`th point of `shape`, where x varies fastest.
pub fn point_of(number: u64, shape: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = shape.map(u64::from);
    if number < width {
        return [number as u32, 0, 0];
    }
    [number % width, number / width % height, number / width / height].map(|axis| axis as u32)
}

impl<'a> Launch<'a> {
    /// `None` if the host is out of memory.
    pub fn new(
        program: &'a Program,
        kernel: &'a Kernel,
        shape: LaunchShape,
        parameter_bytes: &[u8],
        conditions: Conditions<'a>,
    ) -> Option<Self> {
        let parameters = Storage::new(parameter_bytes.len())?;
        parameters.bytes().write_slice(parameter_bytes);
        let mut shared_extents = vec![Extent::default(); program.shared_variables.len()];
        let mut shared_storage = 0u32;
        let sizes =
            kernel.shared_slots.iter().map(|&slot| (slot, program.shared_variables[slot].size));
        for (slot, size) in sizes.chain([(DYNAMIC_SHARED_SLOT, shape.dynamic_shared_bytes)]) {
            shared_extents[slot] = Extent { offset: shared_storage, size };
            shared_storage += size.next_multiple_of(16);
        }
        let threads = shape.block.iter().product::<u32>() as usize;
        let ids_from = |first: usize| {
            let mut ids = [[0; WARP_SIZE]; 3];
            for (lane, thread) in (first..threads.min(first + WARP_SIZE)).enumerate() {
                [ids[0][lane], ids[1][lane], ids[2][lane]] = point_of(thread as u64, shape.block);
            }
            ids
        };
        Some(Launch {
            program,
            kernel,
            shape,
            conditions,
            output: Mutex::default(),
            parameters,
            parameter_size: parameter_bytes.len() as u64,
            shared_extents,
            shared_size: kernel.static_shared_size + shape.dynamic_shared_bytes,
            shared_storage,
            thread_ids: (0..threads).step_by(WARP_SIZE).map(ids_from).collect(),
        })
    }

    pub fn threads_per_team(&self) -> u32 {
        self.shape.block.iter().product()
    }

    pub fn warps_per_team(&self) -> usize {
        self.thread_ids.len()
    }

    pub fn teams(&self) -> u64 {
        self.shape.grid.map(u64::from).iter().product()
    }
}

/// What one host thread keeps while it runs teams.
struct Worker {
    allocations: AllocationCache,
    vector_unit: Option<VectorUnit>,
    /// Present if the schedule is seeded.
    random: Option<Random>,
    /// By instruction; empty unless the launch is counted.
    counts: Vec<Counts>,
    meter: Meter,
    checker: Option<Checker>,
    /// What `%clock` reads. It advances with the work done, so that a seeded run repeats.
    clock: u64,
}

/// One warp while it runs, with everything that it can reach.
struct Executor<'a> {
    launch: &'a Launch<'a>,
    worker: &'a mut Worker,
    team: &'a mut team::TeamState,
    warp: &'a mut warp::Warp,
}
