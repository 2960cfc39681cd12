//! The simulated devices, and what a program has made on each: modules, streams and events.

use std::cell::Cell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::ffi::CString;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use warpline_cuda::{Context, Function, Global, Module, Stream, sys};

use crate::registry::{self, Symbol, Unit};
use crate::status::{Result, Status, refuse};
use crate::{check, lock, memory, order};

/// A `cudaStream_t` or a `cudaEvent_t`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    pub const DEFAULT_STREAM: Handle = Handle(0);
    /// The default stream, in a call that is not `Async`.
    pub const WAITING: Handle = Handle(3);
    /// Below this lie `cudaStreamLegacy` (1), `cudaStreamPerThread` (2), and the driver's streams, which OpenMP's `interop` hands out.
    const FIRST_CREATED: Handle = Handle(1 << 40);

    pub fn is_created(self) -> bool {
        self >= Handle::FIRST_CREATED
    }

    pub fn is_of_driver(self) -> bool {
        self > Handle::WAITING && !self.is_created()
    }

    fn fresh() -> Handle {
        static NEXT: AtomicUsize = AtomicUsize::new(Handle::FIRST_CREATED.0);
        Handle(NEXT.fetch_add(16, Relaxed))
    }
}

/// A device that is in use.
pub struct Device {
    pub number: usize,
    pub context: Context,
    default_stream: Arc<Stream>,
    modules: Mutex<BTreeMap<Unit, Module>>,
    /// By the kernel's address on the host.
    kernels: Mutex<BTreeMap<usize, Function>>,
}

#[derive(Clone)]
pub struct Queue {
    pub device: usize,
    pub flags: u32,
    pub priority: i32,
    pub stream: Arc<Stream>,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub is_timed: bool,
    pub recorded: Option<Instant>,
}

static OPEN: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());
/// The modules with `__managed__` variables. The host points into them, so they outlast a reset.
static MANAGED: Mutex<BTreeMap<Unit, Module>> = Mutex::new(BTreeMap::new());
static STREAMS: Mutex<BTreeMap<Handle, Queue>> = Mutex::new(BTreeMap::new());
static EVENTS: Mutex<BTreeMap<Handle, Event>> = Mutex::new(BTreeMap::new());

thread_local! {
    pub static CURRENT: Cell<usize> = const { Cell::new(0) };
}

pub fn all() -> Result<&'static [warpline_cuda::Device]> {
    static ALL: OnceLock<Vec<warpline_cuda::Device>> = OnceLock::new();
    check::active();
    let all = ALL.get_or_init(|| match warpline_sim::driver().and_then(|it| it.devices()) {
        Ok(devices) => devices,
        Err(error) if error.status == sys::CUDA_ERROR_NO_DEVICE => Vec::new(),
        Err(error) => refuse(format_args!("cannot start the simulator: {error}")),
    });
    if all.is_empty() { Err(Status::NO_DEVICE) } else { Ok(all) }
}

pub fn numbered(number: i32) -> Result<warpline_cuda::Device> {
    all()?.get(number as usize).copied().ok_or(Status::INVALID_DEVICE)
}

pub fn open(number: usize) -> Result<Arc<Device>> {
    Ok(match lock(&OPEN).entry(number) {
        Entry::Occupied(open) => open.get().clone(),
        Entry::Vacant(place) => {
            let context = numbered(number as i32)?.open()?;
            let default_stream = Arc::new(context.create_stream()?);
            let (modules, kernels) = Default::default();
            let device = Device { number, context, default_stream, modules, kernels };
            place.insert(Arc::new(device)).clone()
        }
    })
}

pub fn current() -> Result<Arc<Device>> {
    open(CURRENT.get())
}

/// Drops all that keeps the current device's context alive, which also clears its fault.
pub fn reset() {
    let number = CURRENT.get();
    order::device_awaited();
    memory::release_all(number);
    lock(&STREAMS).retain(|_, queue| queue.device != number);
    lock(&OPEN).remove(&number);
}

/// The PTX that defines a symbol, marked so that findings in it speak of CUDA.
fn marked_ptx(symbol: &Symbol) -> CString {
    let ptx = registry::ptx_of(symbol).to_string_lossy().into_owned();
    check::module_loaded(&ptx);
    CString::new(ptx + warpline_sim::check::CUDA_MODULE).expect("neither part has a NUL")
}

impl Device {
    fn module(&self, symbol: &Symbol) -> Result<Module> {
        Ok(match lock(&self.modules).entry(symbol.unit) {
            Entry::Occupied(loaded) => loaded.get().clone(),
            Entry::Vacant(place) if let Some(kept) = lock(&MANAGED).get(&symbol.unit) => {
                if self.number != 0 {
                    refuse("`__managed__` variables can be simulated only on device 0");
                }
                place.insert(kept.clone()).clone()
            }
            Entry::Vacant(place) => match self.context.load_module(&marked_ptx(symbol)) {
                Ok(module) => place.insert(module).clone(),
                Err(error) if error.status == sys::CUDA_ERROR_INVALID_PTX => refuse(format_args!(
                    "the simulator cannot run the file that defines `{}`: {}",
                    symbol.name.to_string_lossy(),
                    error.detail.as_deref().unwrap_or(error.meaning())
                )),
                Err(error) => return Err(error.into()),
            },
        })
    }

    pub fn kernel(&self, host_address: usize) -> Result<Function> {
        Ok(match lock(&self.kernels).entry(host_address) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => {
                let symbol = registry::symbol(host_address).ok_or(Status::INVALID_KERNEL)?;
                let function = self.module(&symbol)?.function(&symbol.name);
                place.insert(function.map_err(|_| Status::INVALID_KERNEL)?).clone()
            }
        })
    }

    pub fn variable(&self, host_address: usize) -> Result<Global> {
        self.variable_named(&registry::symbol(host_address).ok_or(Status::INVALID_SYMBOL)?)
    }

    fn variable_named(&self, symbol: &Symbol) -> Result<Global> {
        self.module(symbol)?.global(&symbol.name)?.ok_or(Status::INVALID_SYMBOL)
    }

    /// Forgets the code of a library that is being unloaded, whose addresses may be used again.
    fn unload(&self, unit: Unit) {
        lock(&self.kernels).clear();
        lock(&self.modules).remove(&unit);
    }
}

/// Returns the address at which the host, too, finds a device variable from now on.
pub fn share_variable(symbol: &Symbol) -> Result<u64> {
    let device = open(0)?;
    let (module, variable) = (device.module(symbol)?, device.variable_named(symbol)?);
    lock(&MANAGED).insert(symbol.unit, module);
    let address = warpline_sim::host_address_of(variable.address).ok_or(Status::INVALID_SYMBOL)?;
    memory::register(address, variable.size, memory::Kind::Managed)?;
    Ok(address)
}

pub fn unload(unit: Unit) {
    lock(&OPEN).values().for_each(|device| device.unload(unit));
}

pub fn create_stream(flags: u32, priority: i32) -> Result<Handle> {
    let (device, handle) = (current()?, Handle::fresh());
    let stream = Arc::new(device.context.create_stream()?);
    lock(&STREAMS).insert(handle, Queue { device: device.number, flags, priority, stream });
    Ok(handle)
}

pub fn queue(handle: Handle) -> Result<Queue> {
    if handle.is_created() {
        return lock(&STREAMS).get(&handle).cloned().ok_or(Status::INVALID_HANDLE);
    }
    let device = current()?;
    let stream = device.default_stream.clone();
    Ok(Queue { device: device.number, flags: 0, priority: 0, stream })
}

/// Fails if the stream does not exist, or a kernel has faulted on its device.
pub fn wait_for(stream: Handle) -> Result {
    Ok(queue(stream)?.stream.synchronize()?)
}

pub fn destroy_stream(handle: Handle) -> Result {
    order::destroyed(handle);
    lock(&STREAMS).remove(&handle).map(drop).ok_or(Status::INVALID_HANDLE)
}

pub fn create_event(is_timed: bool) -> Handle {
    let handle = Handle::fresh();
    lock(&EVENTS).insert(handle, Event { is_timed, recorded: None });
    handle
}

pub fn event(handle: Handle) -> Result<Event> {
    lock(&EVENTS).get(&handle).copied().ok_or(Status::INVALID_HANDLE)
}

pub fn record_event(handle: Handle) -> Result {
    lock(&EVENTS).get_mut(&handle).ok_or(Status::INVALID_HANDLE)?.recorded = Some(Instant::now());
    Ok(())
}

pub fn destroy_event(handle: Handle) -> Result {
    order::destroyed(handle);
    lock(&EVENTS).remove(&handle).map(drop).ok_or(Status::INVALID_HANDLE)
}
