//! The C entry points, under the names and with the contracts of CUDA's runtime API.
//!
//! Safety, for all of them: each pointer is what that API requires of its caller. A pointer that may
//! be the device's is a `u64` here.
#![allow(non_snake_case)]

use std::mem::MaybeUninit;

use crate::status::{Result, Status};

/// Exports functions whose bodies give a [`Result`]. Further names are the same function for
/// programs built with `--default-stream per-thread`, or for another release of CUDA.
macro_rules! export {
    ($(fn $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $(export!(@each $($name)+, ($($parameters)*) $body);)*
    };
    (@each $($name:ident)+, $parameters:tt $body:block) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name $parameters -> crate::status::Status {
            crate::status::conclude(stringify!($name), || $body)
        }
    )+};
}

mod allocation;
mod copies;
mod devices;
mod kernels;
mod refusals;
mod registration;
mod streams;

/// A pointer through which the caller wants a result.
#[repr(transparent)]
struct Out<'a, T>(Option<&'a mut MaybeUninit<T>>);

impl<T> Out<'_, T> {
    fn set(self, value: T) -> Result {
        self.0.ok_or(Status::INVALID_VALUE)?.write(value);
        Ok(())
    }

    fn set_if_wanted(self, value: T) {
        self.set(value).ok();
    }
}
