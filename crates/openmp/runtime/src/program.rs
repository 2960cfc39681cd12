//! What the executable and its libraries have registered: device images and global variables.
//!
//! Registering touches no device. Each device catches up when it is next used.

use crate::{HostThreads, lock};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};
use warpline_abi::image::{DESTRUCTOR_KERNEL, Header};
use warpline_abi::markers::Declaration;
use warpline_abi::offload::CpuDevice;

/// An executable or a shared library. Its strings last until it is unregistered.
#[derive(Clone, Copy, Debug)]
pub struct Binary {
    /// An address inside it.
    pub address: usize,
    /// Its device images, each ending in NUL.
    pub images: &'static [u8],
}

/// A variable that is both in the program and in a device image.
#[derive(Clone, Debug)]
pub struct GlobalVariable {
    pub host: Range<usize>,
    pub symbol: &'static CStr,
    pub name: &'static CStr,
    pub kind: Declaration,
}

pub(crate) struct Registered {
    pub(crate) binary: Binary,
    pub(crate) globals: Vec<GlobalVariable>,
    /// What each of its units says, in the order of their constructors.
    pub(crate) units: Vec<Option<CpuDevice>>,
}

impl Registered {
    /// Those that this release can read.
    pub(crate) fn headers(&self) -> impl Iterator<Item = Header> + use<> {
        self.images().filter_map(|text| Header::parse(&text.to_string_lossy()).ok())
    }

    pub(crate) fn images(&self) -> impl Iterator<Item = &'static CStr> + use<> {
        let texts = self.binary.images.split_inclusive(|&byte| byte == 0);
        texts
            .filter_map(|text| CStr::from_bytes_with_nul(text).ok())
            .filter(|text| !text.is_empty())
    }
}

/// By the generation in which each was registered, since a library that is loaded again may get its
/// old address.
pub(crate) type Binaries = BTreeMap<u64, Registered>;

#[derive(Default)]
pub struct Program {
    binaries: Mutex<Binaries>,
    /// Grows with every change.
    generation: AtomicU64,
    requires_unified_memory: AtomicBool,
    /// The CPU device needs them.
    pub(crate) host_threads: Option<HostThreads>,
}

impl Program {
    pub fn new(host_threads: HostThreads) -> Self {
        Self { host_threads: Some(host_threads), ..Self::default() }
    }

    /// Registers a binary, if it is not yet, and adds variables to it.
    ///
    /// # Safety
    /// Until the binary is unregistered, its strings must last, and each variable must be readable
    /// host memory that is also writable unless it is a constant.
    pub unsafe fn register(&self, binary: Binary, globals: Vec<GlobalVariable>) {
        globals.iter().for_each(crate::fortran_arrays::note_global);
        let mut binaries = lock(&self.binaries);
        let generation = self.generation.fetch_add(1, Ordering::Release);
        match binaries.values_mut().find(|known| known.binary.address == binary.address) {
            Some(known) => known.globals.extend(globals),
            None => {
                drop(binaries.insert(generation, Registered { binary, globals, units: Vec::new() }))
            }
        }
    }

    /// Adds a unit to a binary that is registered, after the unit's variables.
    pub fn add_unit(&self, address: usize, unit: Option<CpuDevice>) {
        let mut binaries = lock(&self.binaries);
        self.generation.fetch_add(1, Ordering::Release);
        binaries
            .values_mut()
            .filter(|it| it.binary.address == address)
            .for_each(|it| it.units.push(unit));
    }

    pub fn unregister(&self, address: usize) {
        let mut binaries = lock(&self.binaries);
        self.generation.fetch_add(1, Ordering::Release);
        binaries.retain(|_, known| known.binary.address != address);
    }

    /// Whether the link of a binary has found that its device's destructors can be seen to run.
    pub fn has_destructors(&self, address: usize) -> bool {
        let binaries = lock(&self.binaries);
        let headers = binaries
            .values()
            .filter(|it| it.binary.address == address)
            .flat_map(Registered::headers);
        headers.flat_map(|it| it.kernels).any(|it| it.name == DESTRUCTOR_KERNEL)
    }

    pub fn require_unified_memory(&self) {
        let _binaries = lock(&self.binaries);
        self.requires_unified_memory.store(true, Ordering::Relaxed);
        self.generation.fetch_add(1, Ordering::Release);
    }

    pub(crate) fn requires_unified_memory(&self) -> bool {
        self.requires_unified_memory.load(Ordering::Relaxed)
    }

    pub(crate) fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// No binary comes or goes while the guard is held.
    pub(crate) fn binaries(&self) -> MutexGuard<'_, Binaries> {
        lock(&self.binaries)
    }
}
