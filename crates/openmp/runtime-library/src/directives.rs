//! The entry points that compiled code calls for device directives.
//!
//! [`warpline_abi::offload::Entry`] states each function's contract, which its caller must keep.

use crate::process::{OrFail, PROGRAM, fail, runtime};
use crate::tasks::{self, List};
use crate::{callers, chains, driver_exit, host_teams, league, libomp, mpi};
use std::ffi::{CStr, c_char, c_int};
use std::sync::Arc;
use warpline_abi::markers::Declaration;
use warpline_abi::offload::{self, Action, CpuDevice, Kernel, Unit, requirements};
use warpline_runtime::{
    Argument, Binary, Device, Error, GlobalVariable, Item, Job, KernelName, Location, Modifiers,
    Request, Settings, Views,
};

/// A request, with what the host must know to run it.
pub struct Directive {
    request: Request,
    /// `None` is the host.
    device: Option<&'static Device>,
    /// The CPU device, if its code asks the host to run this.
    caller: Option<&'static Device>,
    /// It has taken over the request, if there is one.
    job: Option<Arc<Job<'static>>>,
    /// Whether it runs on the host only because there is no device.
    lacks_device: bool,
    /// See [`offload::Entry::SelfContained`]. A directive with no kernel is such.
    is_self_contained: bool,
    views: Views,
}

pub unsafe extern "C" fn register_binary(images: *const u8, size: usize) {
    // SAFETY: the binary passes its image section, and unregisters before that is unmapped.
    unsafe {
        let images = std::slice::from_raw_parts(images, size);
        PROGRAM.register(Binary { address: images.as_ptr().addr(), images }, Vec::new());
    }
    mpi::divert_calls();
    crate::thread_exit::divert();
    let has_device_code = size > 1;
    if has_device_code && let Ok(settings) = Settings::from_environment() {
        driver_exit::load_driver(&settings);
    }
}

pub extern "C" fn unregister_binary(images: *const u8) {
    crate::process::destroy_variables(images.addr());
    PROGRAM.unregister(images.addr());
}

pub unsafe extern "C" fn register_unit(binary: *const u8, unit: *const Unit) {
    // SAFETY: a unit is static, and every version of it starts with its version.
    let version = unsafe { (*unit).version };
    if version != offload::VERSION {
        let message = format!("an object file has offload tables of the unknown format {version}");
        fail(&Error::new(message).help("compile and link with one release of Warpline"));
    }
    // SAFETY: it is of this version.
    let (unit, after) = unsafe { (&*unit, unit.add(1).cast::<CpuDevice>()) };
    // SAFETY: the bit says that it follows the unit.
    let for_cpu =
        (unit.requirements & requirements::HAS_CPU_DEVICE != 0).then(|| unsafe { *after });
    if unit.requirements & requirements::UNIFIED_SHARED_MEMORY != 0 {
        PROGRAM.require_unified_memory();
    }
    if unit.requirements & requirements::TEAM_VARIABLES != 0 {
        league::note_team_variables();
    }
    let globals = (0..unit.global_count as usize).filter_map(|index| {
        // SAFETY: the unit has that many globals, with static strings.
        unsafe {
            let global = &*unit.globals.add(index);
            Some(GlobalVariable {
                host: global.host as usize..global.host as usize + global.size as usize,
                symbol: CStr::from_ptr(global.symbol),
                name: CStr::from_ptr(global.name),
                kind: Declaration::from_number(global.kind)?,
            })
        }
    });
    // SAFETY: the variables and strings are the binary's, which registered its images already.
    unsafe { PROGRAM.register(Binary { address: binary.addr(), images: &[] }, globals.collect()) };
    PROGRAM.add_unit(binary.addr(), for_cpu);
}

/// The device that a directive's `device` and `if` clauses select, or `None` for the host.
pub fn select_device(device: i64, location: Location<'_>) -> Option<&'static Device> {
    match device {
        offload::HOST_DEVICE => Ok(None),
        offload::DEFAULT_DEVICE => {
            runtime().default_device(libomp::omp_get_default_device().into())
        }
        number => runtime().device(number),
    }
    .or_fail(location)
}

pub unsafe extern "C" fn request(
    action: c_int,
    device: i64,
    file: *const c_char,
    line: c_int,
) -> *mut Directive {
    // SAFETY: the name is static.
    let location = callers::locate(unsafe { CStr::from_ptr(file) }, line as u32);
    let action = Action::from_number(action as u64)
        .ok_or_else(|| Error::new("this directive needs a newer runtime"))
        .or_fail(location);
    let caller = if device == offload::HOST_DEVICE { host_teams::device() } else { None };
    let caller = caller
        .and_then(|number| runtime().open_devices().find(|it| it.number() == number as usize));
    let (is_for_host, device) = (device == offload::HOST_DEVICE, select_device(device, location));
    let lacks_device = !is_for_host && device.is_none() && runtime().device_count() == 0;
    let request = Request::new(action, location);
    let is_self_contained = action != Action::Target;
    Box::into_raw(Box::new(Directive {
        request,
        device,
        caller,
        job: None,
        lacks_device,
        is_self_contained,
        views: Views::default(),
    }))
}

pub unsafe extern "C" fn item(
    directive: *mut Directive,
    name: *const c_char,
    flags: u32,
    begin: usize,
    size: usize,
    object: usize,
    base_pointer: usize,
) {
    // SAFETY: the request is open, and the name is static.
    let (directive, name) = unsafe { (&mut *directive, CStr::from_ptr(name)) };
    if directive.device.or(directive.caller).is_some() {
        let base_pointer = (base_pointer != 0).then_some(base_pointer);
        let modifiers = Modifiers::from_flags(flags);
        directive.request.add_item(Item {
            name,
            base: object,
            begin,
            size,
            base_pointer,
            modifiers,
        });
    }
}

pub unsafe extern "C" fn repeat(directive: *mut Directive, count: usize, stride: usize) {
    // SAFETY: the request is open.
    let request = unsafe { &mut (*directive).request };
    request.repeat_item(count, stride).or_fail(request.location);
}

pub unsafe extern "C" fn argument(
    directive: *mut Directive,
    name: *const c_char,
    flags: u32,
    address: usize,
    size: usize,
) {
    // SAFETY: the request is open, the name is static, and the variable is alive now.
    unsafe {
        let argument = Argument::capture(CStr::from_ptr(name), flags, address, size);
        (*directive).request.arguments.push(argument);
    }
}

pub unsafe extern "C" fn shape(
    directive: *mut Directive,
    fewest_teams: i64,
    most_teams: i64,
    thread_limit: i64,
    threads: i64,
) {
    // SAFETY: the request is open.
    let request = unsafe { &mut (*directive).request };
    let checked = |clause: &str, value: i64| {
        u64::try_from(value)
            .map_err(|_| Error::new(format!("`{clause}` is {value}, but must be positive")))
            .or_fail(request.location)
    };
    request.wishes.teams = checked("num_teams", fewest_teams).max(checked("num_teams", most_teams));
    request.wishes.thread_limit = checked("thread_limit", thread_limit);
    request.wishes.threads = checked("num_threads", threads);
}

pub unsafe extern "C" fn team_memory(directive: *mut Directive, bytes: i64) {
    // SAFETY: the request is open.
    let request = unsafe { &mut (*directive).request };
    request.wishes.team_memory = u32::try_from(bytes)
        .map_err(|_| Error::new(format!("`ompx_dyn_cgroup_mem` cannot be {bytes} bytes")))
        .or_fail(request.location);
}

pub unsafe extern "C" fn trip_count(directive: *mut Directive, count: u64) {
    // SAFETY: the request is open.
    let iterations = unsafe { &mut (*directive).request.wishes.iterations };
    *iterations = Some(iterations.unwrap_or(1).saturating_mul(count));
}

pub unsafe extern "C" fn set_kernel(
    directive: *mut Directive,
    binary: *const u8,
    kernel: *const Kernel,
) {
    // SAFETY: the request is open, and the kernel and its name are static.
    let (directive, kernel, name) =
        unsafe { (&mut *directive, &*kernel, CStr::from_ptr((*kernel).name)) };
    directive.request.kernel = Some(KernelName { binary: binary.addr(), name });
    directive.request.body = Some(kernel.host);
}

pub unsafe extern "C" fn self_contained(directive: *mut Directive) {
    // SAFETY: the request is open.
    unsafe { (*directive).is_self_contained = true };
}

pub unsafe extern "C" fn defer(directive: *mut Directive, list: *mut List) {
    crate::thread_exit::expect_helpers();
    // SAFETY: the request is open, and compiled code keeps the list for its task.
    let (directive, dependences) = unsafe { (&mut *directive, tasks::dependences(list)) };
    // Outside a parallel region a plain task runs at once. A helper would only compete for the same cores.
    tasks::IS_NEXT_PLAIN
        .set(directive.lacks_device && directive.is_self_contained && libomp::omp_get_level() == 0);
    let Some(device) = directive.device else { return };
    crate::order_hooks::IS_NEXT_FOR_DEVICE.set(true);
    let addresses = directive.request.addresses();
    directive.job = chains::add(device, dependences, &addresses, |predecessors| {
        let Request { action, location, .. } = directive.request;
        let request = std::mem::replace(&mut directive.request, Request::new(action, location));
        // SAFETY: compiled code gave the program's own variables, which must last until the task ends.
        unsafe { Job::submit(device, request, apply_team_settings, predecessors) }.or_fail(location)
    });
    tasks::IS_NEXT_A_JOB.set(directive.job.is_some() && !list.is_null());
}

pub unsafe extern "C" fn execute(directive: *mut Directive) {
    // SAFETY: the request is open, and no other thread uses it.
    let Directive { request, device, caller, job, is_self_contained, .. } =
        unsafe { &mut *directive };
    match (*device, request.body) {
        _ if let Some(job) = job => job.finish().or_fail(request.location),
        (Some(device), _) => {
            chains::await_unordered(device, request);
            apply_team_settings(request, device);
            // SAFETY: compiled code gave the program's own variables, and the kernel's arguments.
            unsafe { request.execute(device) }.or_fail(request.location);
        }
        (None, Some(_)) if let Some(caller) = caller => {
            // SAFETY: the device's code gave its own variables.
            unsafe { request.execute_for_ancestor(caller) }.or_fail(request.location);
        }
        (None, Some(fallback)) => {
            let values: Vec<_> = request.arguments.iter_mut().map(Argument::host_value).collect();
            // SAFETY: the fallback takes these arguments.
            let region = || unsafe { fallback(values.as_ptr()) };
            match *is_self_contained && libomp::omp_get_level() == 0 {
                true => host_teams::run_here(request.location, &request.wishes, None, &region),
                false => host_teams::run_fallback(request.location, &request.wishes, None, &region),
            }
        }
        (None, None) => {}
    }
    if request.action != Action::Data {
        // SAFETY: `request` made the box, and compiled code does not use it again.
        drop(unsafe { Box::from_raw(directive) });
    }
}

/// `OMP_NUM_TEAMS`, `OMP_TEAMS_THREAD_LIMIT` and their routines stand in for missing clauses.
/// What the device's own code has set comes first.
fn apply_team_settings(request: &mut Request, device: &Device) {
    if request.action != Action::Target {
        return;
    }
    let (wishes, own) = (&mut request.wishes, device.team_settings());
    let or_hosts = |own: u64, hosts: c_int| if own > 0 { own } else { hosts.max(0) as u64 };
    if wishes.teams == 0 {
        wishes.teams = or_hosts(own.teams, libomp::omp_get_max_teams_());
    }
    wishes.default_thread_limit = or_hosts(own.thread_limit, libomp::omp_get_teams_thread_limit_());
}

pub unsafe extern "C" fn device_address(
    directive: *mut Directive,
    object: usize,
    begin: usize,
) -> usize {
    // SAFETY: the request is open.
    let device = unsafe { (*directive).device };
    device.and_then(|device| device.translate(object, begin)).map_or(object, |found| found as usize)
}

pub unsafe extern "C" fn current_value(
    directive: *mut Directive,
    address: *const u8,
    size: c_int,
    is_hint: c_int,
) -> i64 {
    let mut value = [0; size_of::<i64>()];
    let bytes = &mut value[..size as usize];
    // SAFETY: the request is open, and compiled code passes a live integer.
    let Directive { request, device, .. } = unsafe {
        bytes.copy_from_slice(std::slice::from_raw_parts(address, bytes.len()));
        &*directive
    };
    if let Some(device) = device {
        device.read_current(address.addr(), bytes, is_hint == 0).or_fail(request.location);
    }
    i64::from_le_bytes(value)
}

pub unsafe extern "C" fn current_data(
    directive: *mut Directive,
    address: usize,
    is_descriptor: c_int,
) -> usize {
    // SAFETY: the request is open.
    let Directive { request, device, views, .. } = unsafe { &mut *directive };
    let Some(device) = device else { return address };
    // SAFETY: compiled code passes a live variable, or null for an absent one.
    unsafe {
        if is_descriptor == 0 {
            views.of_data(device, address)
        } else {
            views.of_array(device, address)
        }
    }
    .or_fail(request.location)
}

pub unsafe extern "C" fn is_value_settled(directive: *mut Directive, address: usize) -> c_int {
    // SAFETY: the request is open.
    unsafe { (*directive).device }.is_some_and(|device| device.is_settled(address)).into()
}

pub unsafe extern "C" fn is_on_host(directive: *mut Directive, begin: usize, size: usize) -> c_int {
    // SAFETY: the request is open.
    unsafe { (*directive).device }.is_some_and(|device| device.is_on_host(begin, size)).into()
}

pub unsafe extern "C" fn end_data(directive: *mut Directive) {
    // SAFETY: `request` made the box, and compiled code does not use it again.
    let Directive { request, device, .. } = *unsafe { Box::from_raw(directive) };
    if let Some(device) = device {
        // SAFETY: the variables of a data region are alive until its end.
        unsafe { request.end_data(device) }.or_fail(request.location);
    }
}
