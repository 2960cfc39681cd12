//! How a call fails: with one of CUDA's error codes, or by ending a program that cannot be simulated.

use std::cell::Cell;
use std::ffi::{CStr, c_uint};
use std::fmt::Display;

use warpline_findings::{Finding, Kind};

use crate::check;

/// A `cudaError_t`. Where the driver has a status for the same cause, it has the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub c_uint);

pub type Result<T = ()> = std::result::Result<T, Status>;

macro_rules! statuses {
    ($($value:literal $(= $constant:ident)?, $name:literal, $meaning:literal;)*) => {
        impl Status {
            $($(pub const $constant: Status = Status($value);)?)*

            /// Its name in `driver_types.h`, and what it means.
            pub fn describe(self) -> (&'static CStr, &'static CStr) {
                match self.0 {
                    $($value => ($name, $meaning),)*
                    _ => (c"unrecognized error code", c"unrecognized error code"),
                }
            }
        }
    };
}

statuses! {
    0 = SUCCESS, c"cudaSuccess", c"no error";
    1 = INVALID_VALUE, c"cudaErrorInvalidValue", c"invalid argument";
    2 = OUT_OF_MEMORY, c"cudaErrorMemoryAllocation", c"out of memory";
    4, c"cudaErrorCudartUnloading", c"the program is ending";
    9 = INVALID_CONFIGURATION, c"cudaErrorInvalidConfiguration", c"invalid launch configuration";
    12 = INVALID_PITCH, c"cudaErrorInvalidPitchValue", c"a row is wider than its pitch";
    13 = INVALID_SYMBOL, c"cudaErrorInvalidSymbol", c"not a device variable";
    21 = INVALID_DIRECTION, c"cudaErrorInvalidMemcpyDirection", c"invalid direction for a copy";
    52 = MISSING_CONFIGURATION, c"cudaErrorMissingConfiguration", c"the launch has no configuration";
    98 = INVALID_KERNEL, c"cudaErrorInvalidDeviceFunction", c"not a kernel";
    100 = NO_DEVICE, c"cudaErrorNoDevice", c"there is no device";
    101 = INVALID_DEVICE, c"cudaErrorInvalidDevice", c"there is no device with this number";
    215, c"cudaErrorUnsupportedLimit", c"the device does not have this limit";
    217 = NO_PEER_ACCESS, c"cudaErrorPeerAccessUnsupported", c"the devices cannot reach each other's memory";
    400 = INVALID_HANDLE, c"cudaErrorInvalidResourceHandle", c"a handle is not valid";
    600, c"cudaErrorNotReady", c"the work has not finished";
    700, c"cudaErrorIllegalAddress", c"a kernel used an invalid address";
    701, c"cudaErrorLaunchOutOfResources", c"the launch needs more resources than the device has";
    702, c"cudaErrorLaunchTimeout", c"a kernel ran for too long";
    710, c"cudaErrorAssert", c"an assertion failed in a kernel";
    712 = ALREADY_REGISTERED, c"cudaErrorHostMemoryAlreadyRegistered", c"the memory is registered already";
    713 = NOT_REGISTERED, c"cudaErrorHostMemoryNotRegistered", c"the memory is not registered";
    714, c"cudaErrorHardwareStackError", c"a kernel overflowed or corrupted its stack";
    715, c"cudaErrorIllegalInstruction", c"a kernel ran an illegal instruction";
    716, c"cudaErrorMisalignedAddress", c"a kernel used a misaligned address";
    717, c"cudaErrorInvalidAddressSpace", c"a kernel used an address of the wrong space";
    718, c"cudaErrorInvalidPc", c"a kernel jumped to an invalid address";
    719, c"cudaErrorLaunchFailure", c"a kernel failed";
    999, c"cudaErrorUnknown", c"unknown error";
}

impl Status {
    /// Whether it means that a call was wrong, and not that something is lacking or an earlier kernel failed.
    pub fn is_a_mistake(self) -> bool {
        matches!(self.0, 1 | 9 | 12 | 13 | 21 | 52 | 98 | 400 | 701 | 713)
    }
}

impl From<warpline_cuda::Error> for Status {
    fn from(error: warpline_cuda::Error) -> Self {
        Status(error.status)
    }
}

thread_local! {
    pub static LAST_ERROR: Cell<Status> = const { Cell::new(Status::SUCCESS) };
}

/// The status of a call, which is also kept for `cudaGetLastError` if it is a failure.
pub fn conclude(function: &str, call: impl FnOnce() -> Result) -> Status {
    let Err(status) = call() else { return Status::SUCCESS };
    LAST_ERROR.set(status);
    check::call_failed(function, status);
    status
}

pub fn require(condition: bool, otherwise: Status) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// Shows what the simulator knows of a failure.
pub fn report(error: &warpline_cuda::Error) {
    check::explain(error.detail.as_deref().unwrap_or(error.meaning()).to_owned());
}

/// Ends the program. An error code would be ignored, and the results be wrong.
pub fn refuse(message: impl Display) -> ! {
    let text = message.to_string();
    let (cause, help) = text.split_once("\n  help: ").unwrap_or((&text, ""));
    if check::report(Finding::general(Kind::NotSimulated, cause, help)) {
        exit()
    } else {
        end(text)
    }
}

pub fn end(message: impl Display) -> ! {
    eprintln!("warpline: error: {message}");
    exit()
}

fn exit() -> ! {
    // SAFETY: a null stream stands for all. The program's exit handlers are skipped, because they
    // may call this library, whose locks are held.
    unsafe {
        unsafe extern "C" {
            fn fflush(stream: *mut std::ffi::c_void) -> i32;
            fn _exit(status: i32) -> !;
        }
        fflush(std::ptr::null_mut());
        _exit(1)
    }
}
