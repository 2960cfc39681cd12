//! The `omp_target_*` routines. A bad argument gives the routine's failure value, as OpenMP
//! prescribes; a fault in the driver ends the program.

use crate::process::{OrFail, runtime};
use crate::tasks;
use std::ffi::{c_int, c_void};
use warpline_runtime::{Device, Dimension, Error, INVALID_DEVICE, Location, Place, Result, Runs};

const SUCCESS: c_int = 0;
const FAILURE: c_int = -1;

enum Target {
    Host,
    Device(&'static Device),
    Unknown,
}

impl Target {
    fn of(number: c_int, routine: Location<'_>) -> Self {
        let (runtime, number) = (runtime(), i64::from(number));
        let must_fail = number == INVALID_DEVICE || runtime.is_offload_mandatory();
        if !runtime.is_valid(number) && !must_fail {
            return Self::Unknown;
        }
        // Under unified shared memory, a device's memory is the host's.
        let device = runtime.device(number).or_fail(routine);
        device.filter(|device| !device.has_unified_memory()).map_or(Self::Host, Self::Device)
    }

    fn place(self, address: usize, offset: usize) -> Option<Place<'static>> {
        let device = match self {
            Self::Host => None,
            Self::Device(device) => Some(device),
            Self::Unknown => return None,
        };
        (address != 0).then_some(Place { device, address: address.checked_add(offset)? })
    }
}

fn status(succeeded: bool) -> c_int {
    if succeeded { SUCCESS } else { FAILURE }
}

pub extern "C" fn allocate(size: usize, device: c_int) -> usize {
    let routine = Location::Routine("omp_target_alloc");
    match Target::of(device, routine) {
        _ if size == 0 => 0,
        // SAFETY: `malloc` takes any size.
        Target::Host => unsafe { libc::malloc(size) as usize },
        Target::Device(device) => {
            let address = device.allocate(size).or_fail(routine);
            if let Some((check, start)) = warpline_runtime::active_check().zip(address) {
                check.allocated(start..start + size as u64);
            }
            address.unwrap_or(0) as usize
        }
        Target::Unknown => 0,
    }
}

pub unsafe extern "C" fn free(address: usize, device: c_int) {
    let routine = Location::Routine("omp_target_free");
    if address == 0 {
        return;
    }
    match Target::of(device, routine) {
        // SAFETY: the program got the address from `allocate`, for the host.
        Target::Host => unsafe { libc::free(address as *mut c_void) },
        Target::Device(device) => {
            warpline_runtime::active_check().inspect(|check| check.freeing(address as u64));
            device.free(address as u64).or_fail(routine)
        }
        Target::Unknown => {}
    }
}

pub extern "C" fn is_present(address: usize, device: c_int) -> c_int {
    match Target::of(device, Location::Routine("omp_target_is_present")) {
        Target::Host => (address != 0).into(),
        Target::Device(device) => device.is_present(address).into(),
        Target::Unknown => 0,
    }
}

pub extern "C" fn mapped_address(address: usize, device: c_int) -> usize {
    match Target::of(device, Location::Routine("omp_get_mapped_ptr")) {
        Target::Host => address,
        Target::Device(device) => device.mapped_address(address).unwrap_or(0) as usize,
        Target::Unknown => 0,
    }
}

pub extern "C" fn is_accessible(_address: usize, _size: usize, device: c_int) -> c_int {
    match Target::of(device, Location::Routine("omp_target_is_accessible")) {
        Target::Host => 1,
        Target::Device(device) => device.can_access_host_memory().into(),
        Target::Unknown => 0,
    }
}

pub extern "C" fn associate(
    host: usize,
    address: usize,
    size: usize,
    offset: usize,
    device: c_int,
) -> c_int {
    let target = Target::of(device, Location::Routine("omp_target_associate_ptr"));
    match (target.place(address, offset), host.checked_add(size)) {
        (Some(Place { device: Some(device), address }), Some(end)) if host != 0 && size > 0 => {
            status(device.associate(host..end, address as u64))
        }
        _ => FAILURE,
    }
}

pub extern "C" fn disassociate(host: usize, device: c_int) -> c_int {
    let target = Target::of(device, Location::Routine("omp_target_disassociate_ptr"));
    status(matches!(target, Target::Device(device) if device.disassociate(host)))
}

pub unsafe extern "C" fn copy_after(
    to: usize,
    from: usize,
    size: usize,
    to_offset: usize,
    from_offset: usize,
    to_device: c_int,
    from_device: c_int,
    dependence_count: c_int,
    dependences: *const c_void,
) -> c_int {
    let routine = Location::Routine("omp_target_memcpy");
    let to = Target::of(to_device, routine).place(to, to_offset);
    let from = Target::of(from_device, routine).place(from, from_offset);
    let Some((to, from)) = to.zip(from).filter(|_| size > 0) else {
        if size == 0 {
            // SAFETY: the program vouches for its dependences.
            unsafe { tasks::run_after(dependence_count, dependences, || ()) };
        }
        return status(size == 0);
    };
    let runs = Runs { size, offsets: vec![(0, 0)] };
    // SAFETY: the program vouches for its memory and its dependences.
    unsafe {
        run_copy(move || runs.copy(to, from, routine), routine, dependence_count, dependences)
    }
}

/// Addresses that the driver refuses are a bad argument, unless the routine has returned by then.
///
/// # Safety
/// As for [`tasks::run_after`].
unsafe fn run_copy(
    copy: impl FnOnce() -> Result<()> + Send + 'static,
    routine: Location<'static>,
    dependence_count: c_int,
    dependences: *const c_void,
) -> c_int {
    let copy = || copy().map_err(Error::explain_refused_copy);
    if dependence_count > 0 {
        // SAFETY: the caller's promise.
        unsafe { tasks::run_after(dependence_count, dependences, move || copy().or_fail(routine)) };
        return SUCCESS;
    }
    match copy() {
        Err(error) if error.is_refusal() => {
            eprintln!("warpline: warning: {}", error.at(routine));
            FAILURE
        }
        outcome => outcome.map(|()| SUCCESS).or_fail(routine),
    }
}

#[allow(clippy::too_many_arguments, reason = "OpenMP gives the signature")]
pub unsafe extern "C" fn copy_rectangle_after(
    to: usize,
    from: usize,
    element_size: usize,
    rank: c_int,
    volume: *const usize,
    to_offsets: *const usize,
    from_offsets: *const usize,
    to_extents: *const usize,
    from_extents: *const usize,
    to_device: c_int,
    from_device: c_int,
    dependence_count: c_int,
    dependences: *const c_void,
) -> c_int {
    // This is how a program asks for the most dimensions that the routine takes.
    if to == 0 && from == 0 {
        return c_int::MAX;
    }
    let arrays = [volume, to_offsets, from_offsets, to_extents, from_extents];
    if rank < 1 || arrays.iter().any(|array| array.is_null()) {
        return FAILURE;
    }
    let dimensions: Vec<_> = (0..rank as usize)
        .map(|index| {
            // SAFETY: each array has `rank` elements.
            let values = arrays.map(|array| unsafe { array.add(index).read() });
            let [volume, to_offset, from_offset, to_extent, from_extent] = values;
            Dimension {
                volume,
                offsets: (to_offset, from_offset),
                extents: (to_extent, from_extent),
            }
        })
        .collect();
    let routine = Location::Routine("omp_target_memcpy_rect");
    let to = Target::of(to_device, routine).place(to, 0);
    let from = Target::of(from_device, routine).place(from, 0);
    let runs = Runs::of_rectangle(element_size, &dimensions);
    let (Some(to), Some(from), Some(runs)) = (to, from, runs) else { return FAILURE };
    // SAFETY: the program vouches for its memory and its dependences.
    unsafe {
        run_copy(move || runs.copy(to, from, routine), routine, dependence_count, dependences)
    }
}

pub unsafe extern "C" fn fill_after(
    address: usize,
    value: c_int,
    size: usize,
    device: c_int,
    dependence_count: c_int,
    dependences: *const c_void,
) -> usize {
    let routine = Location::Routine("omp_target_memset");
    let Some(place) = Target::of(device, routine).place(address, 0) else { return 0 };
    // SAFETY: the program vouches for its memory and its dependences.
    unsafe {
        tasks::run_after(dependence_count, dependences, move || match place.device {
            Some(device) => device.fill(address as u64, value as u8, size).or_fail(routine),
            None => (address as *mut u8).write_bytes(value as u8, size),
        });
    }
    address
}

/// Defines a routine as its `_async` form with no dependences.
macro_rules! at_once {
    ($name:ident = $routine:ident($($parameter:ident: $type:ty),*) -> $result:ty) => {
        pub unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            // SAFETY: the two forms have one contract.
            unsafe { $routine($($parameter,)* 0, std::ptr::null()) }
        }
    };
}

at_once!(copy = copy_after(to: usize, from: usize, size: usize, to_offset: usize,
    from_offset: usize, to_device: c_int, from_device: c_int) -> c_int);
at_once!(copy_rectangle = copy_rectangle_after(to: usize, from: usize, element_size: usize,
    rank: c_int, volume: *const usize, to_offsets: *const usize, from_offsets: *const usize,
    to_extents: *const usize, from_extents: *const usize, to_device: c_int, from_device: c_int)
    -> c_int);
at_once!(fill = fill_after(address: usize, value: c_int, size: usize, device: c_int) -> usize);
