//! Calls methods by their places in DXC's tables, for the interfaces that `hassle-rs` lacks.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

type Pointer = *mut c_void;

/// Calls the method at a place in the table of an object.
macro_rules! call {
    ($object:expr, $place:literal $(, $argument:expr => $ty:ty)*; $result:ty) => {{
        let table = *$object.cast::<*const unsafe extern "system" fn(Pointer $(, $ty)*) -> $result>();
        (*table.add($place))($object $(, $argument)*)
    }};
}

fn guid(number: u128) -> [u8; 16] {
    let mut bytes = number.to_be_bytes();
    [0..4, 4..6, 6..8].into_iter().for_each(|field| bytes[field].reverse());
    bytes
}

/// The functions of a library, each as its name, the names of its bindings, and its constants' sizes.
pub fn functions(library: &libloading::Library, container: &[u8]) -> Vec<String> {
    type Guid = *const [u8; 16];
    #[repr(C)]
    struct Buffer(*const u8, usize, u32);
    let (mut utilities, mut reflection, mut functions) = (null_mut(), null_mut(), Vec::new());
    // Room for any of the descriptions, which begin with a name or hold it at a known place.
    let mut room = [0usize; 32];
    let out: Pointer = room.as_mut_ptr().cast();
    // SAFETY: each call has the place and the types of `dxcapi.h` and `d3d12shader.h`, and all that
    // the descriptions point at lives as long as the reflection.
    unsafe {
        let word = |index| *out.cast::<u32>().add(index);
        let text =
            |index| CStr::from_ptr(*out.cast::<*const c_char>().add(index)).to_str().unwrap();
        let create = library.get::<unsafe extern "system" fn(Guid, Guid, *mut Pointer) -> i32>(
            b"DxcCreateInstance",
        );
        let (class, interface) = (
            guid(0x6245d6af_66e0_48fd_80b4_4d271796748c),
            guid(0x4605c4cb_2019_492a_ada4_65f20bb7d67f),
        );
        assert_eq!(create.unwrap()(&class, &interface, &mut utilities), 0);
        let (buffer, wanted) = (
            Buffer(container.as_ptr(), container.len(), 0),
            guid(0x8e349d19_54db_4a56_9dc9_119d87bdb804),
        );
        assert_eq!(
            call!(utilities, 13, &buffer => *const Buffer, &wanted => Guid, &mut reflection => *mut Pointer; i32),
            0
        );
        assert_eq!(call!(reflection, 3, out => Pointer; i32), 0);
        for index in 0..word(3) {
            let function = call!(reflection, 4, index => u32; Pointer);
            assert_eq!(call!(function, 0, out => Pointer; i32), 0);
            let (mut line, buffers, bindings) =
                (format!("{} of kind {}:", text(16), word(0) >> 16), word(5), word(6));
            for index in 0..bindings {
                assert_eq!(call!(function, 3, index => u32, out => Pointer; i32), 0);
                line += &format!(" {} at {}", text(0), word(3));
            }
            for index in 0..buffers {
                let buffer = call!(function, 1, index => u32; Pointer);
                assert_eq!(call!(buffer, 0, out => Pointer; i32), 0);
                line += &format!(", {} bytes in {}", word(4), text(0));
            }
            functions.push(line);
        }
        call!(reflection, 2; u32);
        call!(utilities, 2; u32);
    }
    functions
}
