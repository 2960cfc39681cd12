//! One open device, and the streams that threads borrow from it.

use crate::cpu::{self, Cpu};
use crate::data::{Staging, Table};
use crate::launch::StackPool;
use crate::loader::{Destructor, Loaded};
use crate::output::Log;
use crate::pool::Pool;
use crate::variables::Mirror;
use crate::{DeviceKind, Error, Observer, Program, Result, Settings, lock};
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, RwLock};
use warpline_cuda::{Buffer, Context, PinnedWords, Stream, sys};

/// The share of a device's memory that the pool may keep while the program does not use it.
const POOL_SHARE: usize = 4;

/// What all the devices of a process have in common.
pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) program: Arc<Program>,
    pub(crate) observers: Vec<Box<dyn Observer>>,
    pub(crate) is_simulated: bool,
    pub(crate) device_count: usize,
}

/// The properties of a device that shape a launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub(crate) multiprocessors: u32,
    pub(crate) warp_size: u32,
    pub(crate) most_teams: u32,
    /// In one team.
    pub(crate) most_threads: u32,
    pub(crate) memory: u64,
}

pub struct Device {
    number: usize,
    pub(crate) shared: Arc<Shared>,
    pub(crate) context: Context,
    /// Set if it is the CPU device.
    pub(crate) cpu: Option<Cpu>,
    pub(crate) capacity: Capacity,
    pub(crate) pool: Pool,
    pub(crate) staging: Mutex<Staging>,
    pub(crate) table: Mutex<Table>,
    /// Signalled when a mapping stops being busy.
    pub(crate) table_settled: Condvar,
    /// What `omp_target_alloc` gave out, by address.
    pub(crate) allocations: Mutex<BTreeMap<u64, Buffer>>,
    pub(crate) loaded: RwLock<Loaded>,
    pub(crate) destructors: Mutex<Vec<Destructor>>,
    pub(crate) mirrors: Mutex<Vec<Mirror>>,
    pub(crate) output: OnceLock<Arc<Log>>,
    idle_queues: Mutex<Vec<Queue>>,
    /// How many streams have `nowait` directives on them.
    pub(crate) lanes: AtomicUsize,
    /// How many deferred directives are neither queued nor finished.
    pub(crate) unstarted_jobs: AtomicUsize,
    shares_host_memory: AtomicBool,
    pub(crate) team_settings: Mutex<TeamSettings>,
}

/// What kernels have set for the teams of later regions. 0 is not set.
#[derive(Clone, Copy, Default)]
pub struct TeamSettings {
    pub teams: u64,
    pub thread_limit: u64,
}

/// A stream, with the memory that the one launch running on it may use.
pub(crate) struct Queue {
    pub(crate) stream: Stream,
    pub(crate) scratch: Option<Arc<Buffer>>,
    pub(crate) stack_pool: Option<StackPool>,
    pub(crate) mailbox: Option<PinnedWords>,
}

impl Device {
    pub(crate) fn open(
        number: usize,
        device: warpline_cuda::Device,
        shared: Arc<Shared>,
    ) -> warpline_cuda::Result<Self> {
        let context = device.open()?;
        let memory = device.total_memory()?;
        let pool_capacity = match shared.settings.pool.unwrap_or(!shared.is_simulated) {
            true => memory / POOL_SHARE,
            false => 0,
        };
        let is_cpu = shared.settings.device_kind == DeviceKind::Cpu;
        let cpu = shared.program.host_threads.filter(|_| is_cpu).map(Cpu::new);
        Ok(Self {
            number,
            cpu,
            shared,
            capacity: Capacity {
                multiprocessors: device.attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
                most_threads: device.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                memory: memory as u64,
                warp_size: device.attribute(sys::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
                most_teams: device.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            },
            pool: Pool::new(
                context.clone(),
                pool_capacity,
                if is_cpu { cpu::spoil } else { |_| {} },
            ),
            context,
            staging: Mutex::default(),
            table: Mutex::default(),
            table_settled: Condvar::new(),
            allocations: Mutex::default(),
            loaded: RwLock::default(),
            mirrors: Mutex::default(),
            output: OnceLock::new(),
            idle_queues: Mutex::default(),
            lanes: AtomicUsize::new(0),
            unstarted_jobs: AtomicUsize::new(0),
            shares_host_memory: AtomicBool::new(false),
            team_settings: Mutex::default(),
            destructors: Mutex::default(),
        })
    }

    pub fn number(&self) -> usize {
        self.number
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn team_settings(&self) -> TeamSettings {
        *lock(&self.team_settings)
    }

    pub fn change_team_settings(&self, change: impl FnOnce(&mut TeamSettings)) {
        change(&mut lock(&self.team_settings));
    }

    pub fn is_simulated(&self) -> bool {
        self.shared.is_simulated
    }

    pub fn is_cpu(&self) -> bool {
        self.cpu.is_some()
    }

    /// Whether the program has `requires unified_shared_memory`, so that nothing needs mapping.
    pub fn has_unified_memory(&self) -> bool {
        self.shared.program.requires_unified_memory()
    }

    /// Whether kernels can use host addresses now.
    pub fn can_access_host_memory(&self) -> bool {
        self.shares_host_memory()
            || (!self.is_simulated()
                && !self.is_cpu()
                && self.has_pageable_access().unwrap_or(false))
    }

    /// Whether the program has asked for that.
    pub(crate) fn shares_host_memory(&self) -> bool {
        self.shares_host_memory.load(Ordering::Relaxed)
    }

    /// Whether the checker is watching.
    pub(crate) fn is_checked(&self) -> bool {
        self.is_simulated() && self.shared.settings.findings.is_some()
    }

    /// Gives back the memory that the pool is keeping.
    pub fn release_unused_memory(&self) {
        self.pool.release_unused();
    }

    pub(crate) fn observers(&self) -> &[Box<dyn Observer>] {
        &self.shared.observers
    }

    fn has_pageable_access(&self) -> warpline_cuda::Result<bool> {
        Ok(self.context.device().attribute(sys::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)? != 0)
    }

    /// Lets kernels use host addresses, or says that this device cannot.
    pub(crate) fn share_host_memory(&self) -> Result<()> {
        if self.shares_host_memory.load(Ordering::Acquire) {
            return Ok(());
        }
        if !self.has_pageable_access()? {
            let name = self.context.device().name()?;
            return Err(Error::new(format!(
                "the program requires unified shared memory, which device {} ({name}) lacks",
                self.number
            ))
            .note("it needs a Grace Hopper system, or NVIDIA's open kernel modules with HMM")
            .help("map the data instead, or set WARPLINE_DEVICE=host"));
        }
        warpline_sim::allow_host_addresses();
        self.shares_host_memory.store(true, Ordering::Release);
        Ok(())
    }

    /// Borrows an idle stream, so that threads never wait for each other's work.
    pub(crate) fn take_queue(&self) -> Result<BorrowedQueue<'_>> {
        let idle = lock(&self.idle_queues).pop();
        let queue = match idle {
            Some(queue) => queue,
            None => Queue {
                stream: self.context.create_stream()?,
                scratch: None,
                stack_pool: None,
                mailbox: None,
            },
        };
        Ok(BorrowedQueue { device: self, queue: Some(queue) })
    }
}

pub(crate) struct BorrowedQueue<'a> {
    device: &'a Device,
    /// `None` only while it is being dropped.
    queue: Option<Queue>,
}

impl Deref for BorrowedQueue<'_> {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        self.queue.as_ref().expect("a borrowed queue is held until it is dropped")
    }
}

impl DerefMut for BorrowedQueue<'_> {
    fn deref_mut(&mut self) -> &mut Queue {
        self.queue.as_mut().expect("a borrowed queue is held until it is dropped")
    }
}

impl Drop for BorrowedQueue<'_> {
    fn drop(&mut self) {
        lock(&self.device.idle_queues).extend(self.queue.take());
    }
}
