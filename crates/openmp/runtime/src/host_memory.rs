//! The program's own memory, which the runtime knows only by address.

use std::ffi::{CStr, c_int, c_void};
use std::ops::{ControlFlow, Range};

/// # Safety
/// The range must not be empty, and must be readable for as long as the slice is used.
pub(crate) unsafe fn bytes<'a>(range: &Range<usize>) -> &'a [u8] {
    // SAFETY: the caller vouches for the range.
    unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) }
}

/// # Safety
/// The range must not be empty, and must be writable for as long as the slice is used.
pub(crate) unsafe fn bytes_mut<'a>(range: &Range<usize>) -> &'a mut [u8] {
    // SAFETY: the caller vouches for the range.
    unsafe { std::slice::from_raw_parts_mut(range.start as *mut u8, range.len()) }
}

/// Whether the process can read this address. The kernel says so without a fault.
pub(crate) fn is_readable(address: usize) -> bool {
    const NO_SUCH_OPERATION: c_int = -1;
    let (word, size) = (address & !7, size_of::<u64>());
    // SAFETY: the call reads one word, or fails with EFAULT, before it refuses the operation.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, NO_SUCH_OPERATION, word, 0usize, size) };
    word != 0 && std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}

/// One entry in the program header table of a loaded executable or library.
pub struct Segment<'a> {
    pub kind: u32,
    pub flags: u32,
    pub addresses: Range<usize>,
    /// The loader's name for its object.
    pub name: &'a CStr,
    pub is_of_executable: bool,
    /// Where its object is loaded, which tells that from all others.
    pub base: usize,
    /// How many objects the process has loaded so far.
    pub loads: u64,
}

/// Visits the segments of everything that is loaded, in the order of loading, until `visit` breaks.
pub fn find_segment<T>(mut visit: impl FnMut(Segment) -> ControlFlow<T>) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(Segment) -> bool;

    unsafe extern "C" fn each_object(
        object: *mut libc::dl_phdr_info,
        _size: usize,
        visitor: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a loaded object, and `visitor` is the one passed below.
        let (object, visitor) = unsafe { (&*object, &mut *visitor.cast::<Visitor>()) };
        // SAFETY: the loader gives the table's address and length.
        let headers =
            unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        // SAFETY: the name is a string, which is empty for the executable.
        let name = unsafe { CStr::from_ptr(object.dlpi_name) };
        c_int::from(headers.iter().any(|header| {
            let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            let addresses = start..start + header.p_memsz as usize;
            visitor(Segment {
                kind: header.p_type,
                flags: header.p_flags,
                addresses,
                name,
                is_of_executable: name.is_empty(),
                base: object.dlpi_addr as usize,
                loads: object.dlpi_adds,
            })
        }))
    }

    let mut found = None;
    let mut visitor: Visitor = &mut |segment| {
        found = visit(segment).break_value();
        found.is_some()
    };
    // SAFETY: the callback gets the visitor's address, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(each_object), (&raw mut visitor).cast()) };
    found
}

/// Where the constants of the executable and its libraries lie. They are looked up on first use.
#[derive(Default)]
pub(crate) struct Constants(Option<Vec<Range<usize>>>);

impl Constants {
    pub(crate) fn hold(&mut self, address: usize) -> bool {
        let ranges = self.0.get_or_insert_with(|| {
            let mut ranges = Vec::new();
            find_segment::<()>(|segment| {
                let is_constant = segment.kind == libc::PT_GNU_RELRO
                    || (segment.kind == libc::PT_LOAD && segment.flags & libc::PF_W == 0);
                ranges.extend(is_constant.then_some(segment.addresses));
                ControlFlow::Continue(())
            });
            ranges
        });
        ranges.iter().any(|range| range.contains(&address))
    }
}
