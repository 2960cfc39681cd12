//! The host's call stack, as addresses. `warpline check` turns them into lines when the program has ended.

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

use crate::SourceLine;

const MOST_FRAMES: usize = 48;

static EXECUTABLE: LazyLock<String> =
    LazyLock::new(|| std::env::current_exe().unwrap_or_default().display().to_string());

/// The calls that led here.
pub fn callers() -> SourceLine {
    callers_of_fault(0)
}

/// The same in a signal's handler, where `instruction` has faulted.
pub(super) fn callers_of_fault(instruction: u64) -> SourceLine {
    let mut returns = [std::ptr::null_mut(); MOST_FRAMES];
    // SAFETY: the array has that many elements.
    let count = unsafe { libc::backtrace(returns.as_mut_ptr(), MOST_FRAMES as c_int) };
    // A call lies just before the address to which it returns.
    let frame = |address: u64| (address.wrapping_sub(u64::from(address != instruction)), None);
    let mut frames: Frames =
        returns[..count as usize].iter().map(|address| frame(address.addr() as u64)).collect();
    // SAFETY: the callback gets the list's address, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(place_in_object), (&raw mut frames).cast()) };
    SourceLine::of_code(frames.into_iter().filter_map(|(_, place)| place))
}

/// Each address in the process, and once it is known, that in its file.
type Frames = Vec<(u64, Option<(u64, String)>)>;

unsafe extern "C" fn place_in_object(
    object: *mut libc::dl_phdr_info,
    _size: usize,
    frames: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes a loaded object, and `frames` is the list passed above.
    let (object, frames, headers, name) = unsafe {
        let object = &*object;
        let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        (object, &mut *frames.cast::<Frames>(), headers, CStr::from_ptr(object.dlpi_name))
    };
    let name = name.to_string_lossy();
    // The system's libraries hold none of the user's lines.
    if name.starts_with("/lib") || name.starts_with("/usr/lib") {
        return 0;
    }
    for (address, place) in frames {
        let in_file = address.wrapping_sub(object.dlpi_addr);
        let holds = |it: &libc::Elf64_Phdr| {
            it.p_type == libc::PT_LOAD && in_file.wrapping_sub(it.p_vaddr) < it.p_memsz
        };
        if headers.iter().any(holds) {
            let path = if name.is_empty() { EXECUTABLE.clone() } else { name.to_string() };
            *place = Some((in_file, path));
        }
    }
    0
}
