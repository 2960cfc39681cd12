//! What host code that is built for `warpline check` tells the runtime of its memory accesses.

use std::ffi::c_char;

functions! {
    /// Each does nothing unless the program runs under the checker. None changes `errno`.
    Hook {
        /// Called from the constructor of each object file that calls the others.
        Instrumented = "void" check_instrumented "void";
        /// Before the load of one value.
        Read = "void" check_read "const void *address, unsigned long size, const void *site";
        /// Before bytes are copied or compared that may include padding.
        ReadBlock = "void" check_read_block "const void *address, unsigned long size, const void *site";
        /// After a store.
        Wrote = "void" check_wrote "const void *address, unsigned long size, const void *site";
        /// The bytes begin or cease to be a variable or an allocation. `address` may be null.
        Reused = "void" check_reused "const void *address, unsigned long size";
        /// The bytes begin to be an object of some [`Storage`], which implies `Reused`. `address` may be null.
        Begins = "void" check_begins "const void *address, unsigned long size, const void *site, int storage";
        /// The locals in these bytes end, which implies `Reused` unless `address` is null.
        Ends = "void" check_ends "const void *address, unsigned long size";
        /// Before a block of the heap is freed.
        Frees = "void" check_frees "const void *address";
        /// After a call that was given this address, of a function that may report nothing.
        Lent = "void" check_lent "const void *address, const void *site, const char *callee";
        /// Before the items of a Fortran array, with their name and a descriptor of the whole array, or null.
        Array = "void" check_array "const char *name, const void *descriptor";
        /// Before the items of a Fortran variable of a derived type, with its name and the words of its
        /// element's shape, as the simulator's `Shape::parse` reads them.
        Type = "void" check_type "const char *name, const char *shape";
        /// Before a local array or a block of the heap ends. A block's `size` is 0.
        Destroys = "void" check_destroys "const void *address, unsigned long size, const void *site";
        /// Before and after a call of a function that [`crate::libraries`] knows, with each argument's
        /// bits in a word.
        Library = "void" check_library "const char *name, const void *function, const unsigned long *arguments, int count, int has_returned, const void *site";
        /// At a write to a firstprivate scalar whose original is read later. Device bitcode has it too. The
        /// facts are those of `check.lost` in `docs/simulator.md`.
        LostWrite = "void" check_lost_write "int has_changed, const char *facts";
        /// For a profile, and in all code: this thread's directives now run for a call at `site`, or for
        /// none if that is null. With `keeps`, an earlier site stays. Returns the earlier one.
        Caller = "void *" caller "const void *site, int keeps";
    }
}

/// In a checked build, this and the words of its shape may follow the name of a Fortran local or global.
pub const SHAPE_MARK: &str = "shape$";

/// Stands between the facts of [`Hook::LostWrite`].
pub const FACT_SEPARATOR: &str = "\x1f";

/// Where an object of the host lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Storage {
    Heap = 0,
    Stack = 1,
    Global = 2,
}

/// The place of an access in the source.
#[repr(C)]
pub struct Site {
    pub file: *const c_char,
    pub line: u32,
    pub column: u32,
    /// The call that was inlined, or null.
    pub caller: *const Site,
}
