//! Chooses the one copy of the runtime that serves the process.
//!
//! Every executable and library holds the runtime, so that it runs wherever it is copied, but the
//! process must have one data environment. Each copy advertises its function table in an ELF note,
//! and all use the first in the order of loading. Unlike a symbol, a note needs no linker flag and
//! is seen across `RTLD_LOCAL`.

use crate::exports::{TABLE, Table};
use crate::process;
use std::ops::ControlFlow;
use std::sync::OnceLock;
use warpline_runtime::{Error, NOTE_HEADER, Segment, find_segment};

// The content is the distance to the table. The image section gets an empty image, so that the
// linker defines its bounds in a binary with no device code too.
std::arch::global_asm!(
    ".pushsection .note.warpline, \"aR\", @note",
    ".balign 4",
    ".long 9, 4, 1",
    ".ascii \"Warpline\\0\\0\\0\\0\"",
    ".long {table} - .",
    ".popsection",
    ".pushsection warpline_images, \"aR\", @progbits",
    ".byte 0",
    ".popsection",
    ".hidden __start_warpline_images, __stop_warpline_images",
    table = sym TABLE,
);

unsafe extern "C" {
    static __start_warpline_images: u8;
    static __stop_warpline_images: u8;
}

/// The start of this binary's images, which also stands for the binary.
pub fn this_binary() -> *const u8 {
    &raw const __start_warpline_images
}

// Priorities up to 100 are the implementation's, so these enclose all of the program's.
#[used]
#[unsafe(link_section = ".init_array.00040")]
static ON_LOAD: extern "C" fn() = on_load;
#[used]
#[unsafe(link_section = ".fini_array.00040")]
static ON_UNLOAD: extern "C" fn() = on_unload;

extern "C" fn on_load() {
    let size = (&raw const __stop_warpline_images).addr() - this_binary().addr();
    // SAFETY: the section is mapped until `on_unload` unregisters it.
    unsafe { (table().register_binary)(this_binary(), size) };
}

extern "C" fn on_unload() {
    if std::ptr::eq(table(), &TABLE) {
        process::finish();
    } else {
        // SAFETY: `on_load` registered it.
        unsafe { (table().unregister_binary)(this_binary()) };
    }
}

/// The functions of the copy that serves the process.
pub fn table() -> &'static Table {
    static OWNER: OnceLock<&Table> = OnceLock::new();
    OWNER.get_or_init(|| {
        let owner = cuda_runtimes_table().or_else(|| find_segment(table_in));
        let owner = owner.unwrap_or(&raw const TABLE);
        keep_loaded(owner);
        // SAFETY: the table of every release starts with its size, and its binary stays loaded.
        if unsafe { owner.cast::<usize>().read() } < size_of::<Table>() {
            let message = "a library needs a newer runtime than the one that was loaded first";
            process::fail(&Error::new(message).help("relink the program with the newer Warpline"));
        }
        // SAFETY: later releases only add to the table, and this one is long enough.
        unsafe { &*owner }
    })
}

/// Only the stand-in for CUDA's runtime exports this.
#[unsafe(no_mangle)]
extern "C" fn __cudaWarplineTable() -> *const Table {
    &raw const TABLE
}

/// The stand-in serves any process that has it, so that CUDA and OpenMP share one simulator.
fn cuda_runtimes_table() -> Option<*const Table> {
    let found = crate::dynamic_section::symbol(c"__cudaWarplineTable")?;
    // SAFETY: it is the function above.
    Some(unsafe { std::mem::transmute::<usize, extern "C" fn() -> *const Table>(found) }())
}

/// Whether Warpline linked the object that is loaded at `base`.
pub fn has_runtime(base: usize) -> bool {
    find_segment(|it| if it.base == base { table_in(it) } else { ControlFlow::Continue(()) })
        .is_some()
}

fn table_in(segment: Segment) -> ControlFlow<*const Table> {
    if segment.kind != libc::PT_NOTE {
        return ControlFlow::Continue(());
    }
    let start = segment.addresses.start;
    // SAFETY: the notes of a loaded object are mapped.
    let notes = unsafe { std::slice::from_raw_parts(start as *const u8, segment.addresses.len()) };
    for offset in (0..notes.len()).step_by(4) {
        let content = notes[offset..].strip_prefix(NOTE_HEADER).and_then(<[u8]>::first_chunk);
        if let Some(&distance) = content {
            let from = start + offset + NOTE_HEADER.len();
            let address = from.wrapping_add_signed(i32::from_ne_bytes(distance) as isize);
            return ControlFlow::Break(address as *const Table);
        }
    }
    ControlFlow::Continue(())
}

/// Stops `dlclose` from unloading the library that holds the table.
fn keep_loaded(table: *const Table) {
    let is_in_executable =
        find_segment(|segment| match segment.addresses.contains(&table.addr()) {
            true => ControlFlow::Break(segment.is_of_executable),
            false => ControlFlow::Continue(()),
        });
    if is_in_executable == Some(true) {
        return;
    }
    // SAFETY: `Dl_info` is plain pointers, which `dladdr` fills, and the library is only marked.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(table.cast(), &mut library) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            libc::dlopen(library.dli_fname, flags);
        }
    }
}
