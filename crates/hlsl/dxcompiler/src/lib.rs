//! Stands in for `libdxcompiler`: DXC's interfaces for compiling, and Direct3D 12's for reflection.
//!
//! `com` is the foreign boundary. The other modules each hold the methods of a few interfaces, in
//! the order of their tables.

mod arguments;
mod blob;
mod com;
mod compiler;
mod container;
mod description;
mod library;
mod outcome;
mod reflection;
mod utilities;

use std::ffi::c_void;

use com::{Guid, Interface, Out, Status};

const COMPILER: Guid = Guid::new(0x73e22d93_e6ce_47f3_b5bf_f0664f39c1b0);
const ARGUMENTS: Guid = Guid::new(0x3e56ae82_224d_470f_a1a1_fe3016ee9f9d);
const UTILITIES: Guid = Guid::new(0x6245d6af_66e0_48fd_80b4_4d271796748c);
const CONTAINER: Guid = Guid::new(0xb9f54489_55b8_400c_ba3a_1675e4728b91);

#[unsafe(export_name = "DxcCreateInstance")]
extern "system" fn create_instance(class: &Guid, id: &Guid, out: Out<Option<Interface>>) -> Status {
    let object = match *class {
        COMPILER => Ok(com::create(compiler::Compiler)),
        ARGUMENTS => Ok(com::create(arguments::Arguments::default())),
        UTILITIES => Ok(com::create(utilities::Utilities)),
        CONTAINER => Ok(com::create(container::Container::default())),
        _ => Err(Status::UNKNOWN_CLASS),
    };
    out.give(object.and_then(|object| object.query(id)))
}

/// The caller's allocator is not used.
#[unsafe(export_name = "DxcCreateInstance2")]
extern "system" fn create_instance_with(
    _: *mut c_void,
    class: &Guid,
    id: &Guid,
    out: Out<Option<Interface>>,
) -> Status {
    create_instance(class, id, out)
}
