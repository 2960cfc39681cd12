//! The `interop` directive and its routines, which hand a device's context and a stream to CUDA
//! libraries.

use crate::directives::select_device;
use crate::process::OrFail;
use std::ffi::{CStr, c_char, c_int, c_void};
use warpline_cuda::Stream;
use warpline_runtime::{Device, Error, Location};

const DIRECTIVE: Location<'static> = Location::Routine("`interop`");

/// `omp_ifr_cuda_driver`
const CUDA_DRIVER_ID: isize = 2;
/// From the list of vendors in "OpenMP API Additional Definitions".
const NVIDIA_ID: isize = 11;

/// `omp_interop_rc_t`
mod code {
    use std::ffi::c_int;

    pub const NO_VALUE: c_int = 1;
    pub const SUCCESS: c_int = 0;
    pub const EMPTY: c_int = -1;
    pub const OUT_OF_RANGE: c_int = -2;
    pub const TYPE_INT: c_int = -3;
    pub const TYPE_POINTER: c_int = -4;
    pub const TYPE_TEXT: c_int = -5;
    pub const OTHER: c_int = -6;
}

pub struct Interop {
    device: &'static Device,
    stream: Option<Stream>,
}

#[derive(Clone, Copy)]
enum Value {
    Integer(isize),
    Pointer(*mut c_void),
    Text(&'static CStr),
    Missing,
}

struct Property {
    name: &'static CStr,
    type_name: &'static CStr,
    read: fn(&Interop) -> Value,
}

/// The properties numbered -1, -2 and so on.
const PROPERTIES: [Property; 9] = [
    Property { name: c"fr_id", type_name: c"int", read: |_| Value::Integer(CUDA_DRIVER_ID) },
    Property {
        name: c"fr_name",
        type_name: c"const char *",
        read: |_| Value::Text(c"cuda_driver"),
    },
    Property { name: c"vendor", type_name: c"int", read: |_| Value::Integer(NVIDIA_ID) },
    Property { name: c"vendor_name", type_name: c"const char *", read: |_| Value::Text(c"nvidia") },
    Property {
        name: c"device_num",
        type_name: c"int",
        read: |interop| Value::Integer(interop.device.number() as isize),
    },
    Property { name: c"platform", type_name: c"N/A", read: |_| Value::Missing },
    Property {
        name: c"device",
        type_name: c"CUdevice",
        read: |interop| Value::Integer(interop.device.context().raw_handles().0 as isize),
    },
    Property {
        name: c"device_context",
        type_name: c"CUcontext",
        read: |interop| Value::Pointer(interop.device.context().raw_handles().1),
    },
    Property {
        name: c"targetsync",
        type_name: c"CUstream",
        read: |it| it.stream.as_ref().map_or(Value::Missing, |it| Value::Pointer(it.raw_handle())),
    },
];

fn property_numbered(number: c_int) -> Option<&'static Property> {
    PROPERTIES.get(usize::try_from(!number).ok()?)
}

/// The host and the CPU device have no foreign runtime, so there the object is `omp_interop_none`.
pub unsafe extern "C" fn init(interop: *mut *mut Interop, device: i64, has_stream: c_int) {
    let gpu = select_device(device, DIRECTIVE).filter(|it| !it.is_cpu());
    let made = gpu.map_or(std::ptr::null_mut(), |device| {
        let stream = (has_stream != 0).then(|| device.context().create_stream()).transpose();
        let stream = stream.map_err(Error::from).or_fail(DIRECTIVE);
        Box::into_raw(Box::new(Interop { device, stream }))
    });
    // SAFETY: compiled code passes the address of the variable.
    unsafe { interop.write(made) };
}

pub unsafe extern "C" fn synchronize(interop: *mut *mut Interop) {
    // SAFETY: the variable is null or came from `init`.
    if let Some(Interop { stream: Some(stream), .. }) = unsafe { (*interop).as_ref() } {
        stream.synchronize().map_err(Error::from).or_fail(DIRECTIVE);
    }
}

pub unsafe extern "C" fn destroy(interop: *mut *mut Interop) {
    // SAFETY: the variable is null or came from `init`, and is null afterwards.
    unsafe {
        synchronize(interop);
        let made = interop.replace(std::ptr::null_mut());
        if !made.is_null() {
            drop(Box::from_raw(made));
        }
    }
}

/// Reads a property if `select` takes its type, and stores why not in `code`, unless that is null.
///
/// # Safety
/// `interop` must be null or come from [`init`], and `code` must be null or writable.
unsafe fn read<T>(
    interop: *const Interop,
    property: c_int,
    code: *mut c_int,
    select: fn(Value) -> Option<T>,
) -> Option<T> {
    // SAFETY: the caller vouches for both.
    let (interop, code) = unsafe { (interop.as_ref(), code.as_mut()) };
    let result = interop.ok_or(code::EMPTY).and_then(|interop| {
        let value = (property_numbered(property).ok_or(code::OUT_OF_RANGE)?.read)(interop);
        select(value).ok_or(match value {
            Value::Integer(_) => code::TYPE_INT,
            Value::Pointer(_) => code::TYPE_POINTER,
            Value::Text(_) => code::TYPE_TEXT,
            Value::Missing => code::NO_VALUE,
        })
    });
    if let Some(code) = code {
        *code = *result.as_ref().err().unwrap_or(&code::SUCCESS);
    }
    result.ok()
}

pub unsafe extern "C" fn integer(
    interop: *const Interop,
    property: c_int,
    code: *mut c_int,
) -> isize {
    let select = |value| if let Value::Integer(integer) = value { Some(integer) } else { None };
    // SAFETY: the program vouches for its pointers.
    unsafe { read(interop, property, code, select) }.unwrap_or(0)
}

pub unsafe extern "C" fn pointer(
    interop: *const Interop,
    property: c_int,
    code: *mut c_int,
) -> *mut c_void {
    let select = |value| if let Value::Pointer(pointer) = value { Some(pointer) } else { None };
    // SAFETY: the program vouches for its pointers.
    unsafe { read(interop, property, code, select) }.unwrap_or(std::ptr::null_mut())
}

pub unsafe extern "C" fn text(
    interop: *const Interop,
    property: c_int,
    code: *mut c_int,
) -> *const c_char {
    let select = |value| if let Value::Text(text) = value { Some(text.as_ptr()) } else { None };
    // SAFETY: the program vouches for its pointers.
    unsafe { read(interop, property, code, select) }.unwrap_or(std::ptr::null())
}

/// Warpline defines no properties beyond OpenMP's.
pub extern "C" fn own_property_count(_interop: *const Interop) -> c_int {
    0
}

pub extern "C" fn property_name(_interop: *const Interop, property: c_int) -> *const c_char {
    property_numbered(property).map_or(std::ptr::null(), |property| property.name.as_ptr())
}

pub extern "C" fn property_type(interop: *const Interop, property: c_int) -> *const c_char {
    let property = property_numbered(property).filter(|_| !interop.is_null());
    property.map_or(std::ptr::null(), |property| property.type_name.as_ptr())
}

pub extern "C" fn describe_code(_interop: *const Interop, code: c_int) -> *const c_char {
    let text = match code {
        code::NO_VALUE => c"the property has no value",
        code::SUCCESS => c"success",
        code::EMPTY => c"the object is omp_interop_none",
        code::OUT_OF_RANGE => c"there is no such property",
        code::TYPE_INT => c"the property is an integer: use omp_get_interop_int",
        code::TYPE_POINTER => c"the property is a pointer: use omp_get_interop_ptr",
        code::TYPE_TEXT => c"the property is a string: use omp_get_interop_str",
        code::OTHER => c"the property cannot be read",
        _ => return std::ptr::null(),
    };
    text.as_ptr()
}
