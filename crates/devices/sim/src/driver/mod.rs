//! The simulator behind the CUDA driver's function table.
//!
//! As with a real driver, a kernel's fault is reported by the next call that needs the context, and
//! by every such call after it.

mod copies;
mod device;
mod functions;
mod streams;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use warpline_cuda::sys::{self, CUresult};

pub use functions::{FUNCTION_NAMES, TABLE};

use crate::check::Check;
use crate::counters::Transfers;
use crate::lock;
use crate::memory::{AddressSpace, Allocation};
use crate::program::Program;
use crate::settings::Settings;
use device::Device;
use streams::{Point, Stream};

/// A status other than success, with what the simulator can add to it.
#[derive(Clone)]
pub struct Failure {
    status: CUresult,
    detail: String,
}

type Result<T = ()> = std::result::Result<T, Failure>;

fn failure(status: CUresult, detail: impl Into<String>) -> Failure {
    Failure { status, detail: detail.into() }
}

/// What a handle stands for.
#[derive(Clone)]
enum Object {
    Module(Arc<Program>),
    Function { program: Arc<Program>, name: Arc<str> },
    Stream(Arc<Stream>),
    Event(Option<Point>),
}

/// The devices, and what they have in common.
pub struct Simulator {
    settings: Settings,
    /// Why no call can succeed, if the settings are wrong or give no device.
    refusal: Option<Failure>,
    /// Whether `cuInit` has been called.
    is_initialised: AtomicBool,
    /// Whether the exit handler that `cuInit` registers has run.
    has_shut_down: AtomicBool,
    /// What `cuMemHostAlloc` gave, by host address.
    pinned: Mutex<BTreeMap<usize, Arc<Allocation>>>,
    pub devices: Vec<Device>,
    pub addresses: Arc<AddressSpace>,
    pub check: OnceLock<Check>,
    pub transfers: Mutex<Transfers>,
    /// Each with the number of its device.
    objects: Mutex<HashMap<usize, (usize, Object)>>,
    last_handle: AtomicU64,
    /// By the function's number.
    calls: [AtomicU64; FUNCTION_NAMES.len()],
    all_calls: AtomicU64,
}

/// The only state of the whole process: a driver function has no parameter that could lead to it.
pub static SIMULATOR: LazyLock<Simulator> = LazyLock::new(Simulator::new);

thread_local! {
    static CURRENT_DEVICE: Cell<Option<usize>> = const { Cell::new(None) };
    /// Never dropped, since the driver is still called while a thread's locals are destroyed.
    static LAST_DETAIL: std::mem::ManuallyDrop<RefCell<String>> =
        const { std::mem::ManuallyDrop::new(RefCell::new(String::new())) };
}

/// What the simulator has to say about the last failure on this thread.
pub fn last_fault() -> Option<String> {
    Some(LAST_DETAIL.with(|detail| detail.borrow().clone())).filter(|detail| !detail.is_empty())
}

/// Counts a call of the function with this number, and makes it unless it is to fail.
fn serve(function: usize, work: impl FnOnce(&'static Simulator) -> Result) -> CUresult {
    let result = SIMULATOR.admit(function).and_then(|()| work(&SIMULATOR));
    result.map_or_else(
        |Failure { status, detail }| {
            LAST_DETAIL.with(|last| last.replace(detail));
            status
        },
        |()| sys::CUDA_SUCCESS,
    )
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
}

/// NVIDIA's driver ends in this way, before the destructors of all that was constructed before `cuInit`.
extern "C" fn shut_down() {
    SIMULATOR.has_shut_down.store(true, Relaxed);
}

impl Simulator {
    fn new() -> Simulator {
        let (settings, refusal) = match Settings::from_environment() {
            Ok(settings) if settings.devices > 0 => (settings, None),
            Ok(settings) => {
                (settings, Some(failure(sys::CUDA_ERROR_NO_DEVICE, "WARPLINE_SIM_DEVICES is 0")))
            }
            Err(cause) => {
                (Settings::default(), Some(failure(sys::CUDA_ERROR_INVALID_VALUE, cause)))
            }
        };
        let addresses = Arc::<AddressSpace>::default();
        let device = |number| Device::new(number, &settings, addresses.clone());
        Simulator {
            devices: (0..settings.devices).map(device).collect(),
            settings,
            refusal,
            is_initialised: false.into(),
            has_shut_down: false.into(),
            pinned: Mutex::default(),
            addresses,
            check: OnceLock::new(),
            transfers: Mutex::default(),
            objects: Mutex::default(),
            last_handle: 0x1000.into(),
            calls: [const { AtomicU64::new(0) }; _],
            all_calls: 0.into(),
        }
    }

    pub fn host_threads(&self) -> usize {
        self.settings.threads.max(1)
    }

    pub fn calls(&self) -> BTreeMap<&'static str, u64> {
        let counts = self.calls.iter().map(|count| count.load(Relaxed));
        FUNCTION_NAMES.into_iter().zip(counts).filter(|&(_, count)| count > 0).collect()
    }

    /// Counts a call, and says whether it may go ahead.
    fn admit(&self, function: usize) -> Result {
        let name = FUNCTION_NAMES[function];
        let own_calls = self.calls[function].fetch_add(1, Relaxed) + 1;
        let all_calls = self.all_calls.fetch_add(1, Relaxed) + 1;
        if name == "cuInit" && !self.is_initialised.swap(true, Relaxed) {
            atexit(shut_down);
        }
        if self.has_shut_down.load(Relaxed) {
            return Err(failure(sys::CUDA_ERROR_DEINITIALIZED, ""));
        }
        if !self.is_initialised.load(Relaxed) {
            return Err(failure(sys::CUDA_ERROR_NOT_INITIALIZED, ""));
        }
        let injected = self.settings.fault.as_ref().filter(|fault| match &fault.function {
            Some(only) => only == name && own_calls == fault.call,
            None => all_calls == fault.call,
        });
        let injected = injected.map(|fault| failure(fault.status, "injected by WARPLINE_SIM_FAIL"));
        self.refusal.clone().or(injected).map_or(Ok(()), Err)
    }

    fn device(&self, number: sys::CUdevice) -> Result<&Device> {
        self.devices.get(number as usize).ok_or_else(|| failure(sys::CUDA_ERROR_INVALID_DEVICE, ""))
    }

    /// The device of this thread's context, unless a kernel has faulted on it.
    fn current(&self) -> Result<&Device> {
        let number =
            CURRENT_DEVICE.get().ok_or_else(|| failure(sys::CUDA_ERROR_INVALID_CONTEXT, ""))?;
        self.devices[number].usable()
    }

    fn create(&self, object: Object) -> Result<*mut c_void> {
        let owner = self.current()?.memory.device;
        let handle = self.last_handle.fetch_add(16, Relaxed) as usize;
        lock(&self.objects).insert(handle, (owner, object));
        Ok(std::ptr::without_provenance_mut(handle))
    }

    /// What `select` finds in the object behind a handle of the current context.
    fn with_object<T>(
        &self,
        handle: *mut c_void,
        select: impl FnOnce(&mut Object) -> Option<T>,
    ) -> Result<T> {
        let current = self.current()?.memory.device;
        let mut objects = lock(&self.objects);
        let object = objects.get_mut(&handle.addr()).filter(|(owner, _)| *owner == current);
        object
            .and_then(|(_, object)| select(object))
            .ok_or_else(|| failure(sys::CUDA_ERROR_INVALID_HANDLE, ""))
    }

    /// A stream of the current device, or the default stream.
    fn stream(&self, stream: sys::CUstream) -> Result<Arc<Stream>> {
        if stream.is_null() {
            return self.current().map(|_| Arc::default());
        }
        self.with_object(stream, |object| match object {
            Object::Stream(stream) => Some(stream.clone()),
            _ => None,
        })
    }

    /// Adds work to a stream. If it fails, the context is spoilt.
    fn enqueue(
        &'static self,
        stream: sys::CUstream,
        work: impl FnOnce(&Device) -> Result + Send + 'static,
    ) -> Result {
        let device = self.current()?;
        self.stream(stream)?.add(move || {
            if let Ok(Err(failure)) = device.usable().map(work) {
                device.spoil(failure);
            }
        });
        Ok(())
    }

    /// Waits for every stream of the current device.
    fn finish_streams(&self) -> Result {
        let current = self.current()?.memory.device;
        let own = |(owner, object): &(usize, Object)| match object {
            Object::Stream(stream) if *owner == current => Some(stream.clone()),
            _ => None,
        };
        let streams: Vec<_> = lock(&self.objects).values().filter_map(own).collect();
        streams.iter().for_each(|stream| stream.finish());
        self.current().map(drop)
    }

    fn module(&self, module: sys::CUmodule) -> Result<Arc<Program>> {
        self.with_object(module, |object| match object {
            Object::Module(program) => Some(program.clone()),
            _ => None,
        })
    }

    fn function(&self, function: sys::CUfunction) -> Result<(Arc<Program>, Arc<str>)> {
        self.with_object(function, |object| match object {
            Object::Function { program, name } => Some((program.clone(), name.clone())),
            _ => None,
        })
    }

    /// Where the event was last recorded.
    fn event(&self, event: sys::CUevent) -> Result<Option<Point>> {
        self.with_object(event, |object| match object {
            Object::Event(point) => Some(point.clone()),
            _ => None,
        })
    }

    fn destroy(&self, handle: *mut c_void) {
        lock(&self.objects).remove(&handle.addr());
    }

    fn unload(&self, module: sys::CUmodule) -> Result {
        let unloaded = self.module(module)?;
        self.finish_streams()?;
        self.current()?.memory.release_variables(&unloaded);
        lock(&self.objects).retain(|_, (_, object)| match object {
            Object::Module(program) | Object::Function { program, .. } => {
                !Arc::ptr_eq(program, &unloaded)
            }
            _ => true,
        });
        Ok(())
    }
}
