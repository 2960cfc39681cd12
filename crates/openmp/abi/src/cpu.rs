//! What a target region's code for the CPU and the runtime know of each other.

use std::ffi::c_int;

/// The section of an object file that says how each of its target regions runs on the CPU. It has
/// `SHF_EXCLUDE`, and holds texts that end in NUL: a region's `file:line`, then its lines.
pub const NOTES_SECTION: &str = ".warpline.cpu";

/// The most threads that a team gets merely because `thread_limit` allows them, as on a GPU.
pub const MOST_DEFAULT_THREADS: c_int = 1024;

/// The start of what [`crate::offload::Entry::CurrentTeam`] gives in a target region.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TeamFacts {
    pub number: c_int,
    pub count: c_int,
    /// The most threads that a parallel region can have.
    pub thread_limit: c_int,
    /// Those of a parallel region that has no `num_threads`.
    pub threads: c_int,
    /// How many cores the team's parallel regions may use.
    pub cores: c_int,
    /// 128, 256 or 512: the widest vectors that code may use. 256 stands for x86-64-v3, and 512 for v4.
    pub vector_bits: c_int,
}

/// The `flags` of [`crate::offload::Entry::HostLeague`].
pub mod league_flags {
    /// The kernel shares its work among teams, so that it gains by one for each core.
    pub const DIVIDES: u32 = 1;
    /// It cannot tell how many teams there are.
    pub const ANY_COUNT: u32 = 2;
    /// Its iterations may differ in length.
    pub const UNEVEN: u32 = 4;
    /// It has a parallel region, so that one team can use several cores.
    pub const HAS_THREADS: u32 = 8;
    /// It uses libomp's threads and state, so each team must start on an initial thread.
    pub const USES_LIBOMP: u32 = 16;
    /// It calls code that the compiler has not seen.
    pub const CALLS_UNSEEN: u32 = 32;
    /// Its teams must run one after another.
    pub const IN_TURN: u32 = 64;
    /// Its threads divide the work by their numbers, as in CUDA.
    pub const NUMBERS_THREADS: u32 = 128;
}
