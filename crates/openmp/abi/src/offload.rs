//! What compiled host code says to the runtime: requests to map and launch, and each unit's globals.
//!
//! Each device directive builds a *request*, then executes it. Strings are static and end in NUL.

use std::ffi::{c_char, c_void};

/// The version of [`Unit`] and [`Kernel`].
pub const VERSION: u32 = 1;

/// Words that are null in a file. In the CPU device's copy of it they hold a function, which gives that
/// copy's address for one of the host's code. Compiled code passes each indirect callee through it.
pub const CALLEE_SECTION: &str = "warpline_callees";
/// The symbols that a binary's units use and do not define, each ending in NUL. The CPU device's copy
/// calls the host's own functions of those names.
pub const FOREIGN_SECTION: &str = "warpline_foreign";

/// The `device` of a request with no `device` clause: the default device at that moment.
pub const DEFAULT_DEVICE: i64 = 1 << 32;
/// The `device` of a request whose `if` clause is false.
pub const HOST_DEVICE: i64 = DEFAULT_DEVICE + 1;

functions! {
    /// The runtime's entry points.
    Entry {
        /// Starts a request for an [`Action`]. Until it is executed it reads no memory but that of
        /// [`Entry::Argument`], and it may be executed on another thread.
        Request = "void *" request "int action, long device, const char *file, int line";
        /// Adds one list item of a `map`, `to` or `from` clause, or of a mapper, with its [`flags`].
        /// Items come in the source's order; the runtime orders their effects.
        ///
        /// `object` is the address from which the item is reached without following a pointer: `&s`
        /// for `s.a[2:3]`, the value of `p` for `p[2:3]` and `p->x`. Items with one `object` and
        /// `MEMBER` keep their distances on the device. `base_pointer` is the address of the last pointer
        /// followed, or null; if that pointer and the item are both present, it is attached, so that it
        /// holds the device address of `object`. An item of size 0 maps nothing but may still attach.
        Item = "void" item "void *request, const char *name, unsigned flags, void *begin, unsigned long size, void *object, void *base_pointer";
        /// Repeats the last item of an update `count` times, `stride` bytes apart. Outermost first.
        Repeat = "void" repeat "void *request, unsigned long count, unsigned long stride";
        /// Adds the kernel's next argument: a variable, and in `flags` its [`Passing`]. `size` bytes
        /// are read at once, unless it is passed by `Address`, `DeviceAddress` or `Unused`.
        Argument = "void" argument "void *request, const char *name, unsigned flags, void *address, unsigned long size";
        /// Gives `num_teams`, `thread_limit` and, as a hint, the `num_threads` of a parallel region
        /// directly inside; 0 is not given.
        Shape = "void" shape "void *request, long fewest_teams, long most_teams, long thread_limit, long threads";
        /// Gives, as a hint, the count of one loop of the kernel's outermost divided nest, outermost
        /// first. Either all its loops are given or none.
        TripCount = "void" trip_count "void *request, unsigned long count";
        /// Gives `ompx_dyn_cgroup_mem`: the bytes of memory that each team gets.
        TeamMemory = "void" team_memory "void *request, long bytes";
        /// Names the [`Kernel`] of a `Target` request.
        SetKernel = "void" set_kernel "void *request, const void *kernel";
        /// Carries out the request and waits for it. Frees it, unless it is a `Data` request.
        Execute = "void" execute "void *request";
        /// Says that the next task which this thread makes will execute the request, and has this list of
        /// dependences. The request may then be started before that task runs.
        Defer = "void" defer "void *request, void *dependences";
        /// Says that the host's version of the request's kernel ends whatever other threads do, and knows
        /// nothing of the task that runs it.
        SelfContained = "void" self_contained "void *request";
        /// Whether the task that follows [`Entry::Defer`] is for a helper thread of libomp's, or a plain one.
        NeedsHelper = "int" needs_helper "void";
        /// Gives libomp a deferred task with a list of dependences.
        SubmitTask = "void" submit_task "void *task, void *dependences";
        /// The device address of `object` for `use_device_ptr` and `use_device_addr`, in an executed
        /// `Data` request; `begin` is its first byte that may be present. Returns `object` if it is not.
        DeviceAddress = "void *" device_address "void *request, void *object, void *begin";
        /// The value that the request's device has for the host's integer of `size` bytes, or the host's if
        /// it has none. With `is_hint` that is so too if it would cost a copy. The higher bytes are 0.
        CurrentValue = "long" current_value "void *request, const void *address, int size, int is_hint";
        /// Where the host can read what the request's device has for the data at `address`, until the request
        /// is executed. With `is_descriptor` both are Fortran descriptors; one of a derived type is unchanged.
        CurrentData = "void *" current_data "void *request, const void *address, int is_descriptor";
        /// Whether [`Entry::CurrentValue`] gives what it would once all deferred directives have ended.
        IsValueSettled = "int" is_value_settled "void *request, const void *address";
        /// Whether a device is in use, and these bytes are present there or can all be read on the host.
        IsOnHost = "int" is_on_host "void *request, const void *begin, unsigned long size";
        /// Ends a `Data` request and frees it.
        EndData = "void" end_data "void *request";

        /// Called from each object file's constructor and destructor with its [`Unit`], if it has one.
        RegisterUnit = "void" register_unit "const void *unit";
        UnregisterUnit = "void" unregister_unit "const void *unit";

        /// The host's `teams`, in a fallback or outside any target region: calls `body(context)` once
        /// for each team. A bound or limit of 0 is not given.
        HostTeams = "void" host_teams "void (*body)(void *), void *context, int fewest, int most, int thread_limit";
        /// In a fallback: calls `kernel(arguments)` once for each of the teams that the request asks for.
        /// `flags` are [`crate::cpu::league_flags`]. `cost` is the instructions of one of the iterations
        /// that [`Entry::TripCount`] counts, or 0 if that has no bound.
        HostLeague = "void" host_league "void (*kernel)(void *), void *arguments, unsigned flags, unsigned cost";
        /// Calls `body(context)` on each of up to `cores` threads of libomp, in the current team.
        HostCores = "void" host_cores "void (*body)(void *), void *context, int cores";
        /// The host team or fallback region that this thread works for, or null.
        CurrentTeam = "void *" current_team "void";
        /// Makes this thread work for a team, and returns its previous one. Each thread of a parallel
        /// region enters the team of the thread that forked it.
        EnterTeam = "void *" enter_team "void *team";
        /// The threads to ask of libomp for a parallel region of a team. 0 is libomp's default.
        TeamThreads = "int" team_threads "void *team, int requested";

        /// Whether the devices are GPUs, real or simulated, and not the CPU.
        DevicesAreGpus = "int" devices_are_gpus "void";

        /// The `interop` directive, on an `omp_interop_t`. `targetsync` is 0 or 1.
        InteropInit = "void" interop_init "void **interop, long device, int targetsync";
        InteropUse = "void" interop_use "void **interop";
        InteropDestroy = "void" interop_destroy "void **interop";
    }
}

choices! {
    /// The directive of a request.
    Action {
        Target = 0,
        Data = 1,
        EnterData = 2,
        ExitData = 3,
        Update = 4,
    }
}

/// The `flags` of an item or an argument. An item with no direction is `alloc` or `release`.
pub mod flags {
    pub const TO: u32 = 1;
    pub const FROM: u32 = 2;
    pub const DELETE: u32 = 4;
    pub const ALWAYS: u32 = 8;
    pub const CLOSE: u32 = 16;
    pub const PRESENT: u32 = 32;
    /// No clause names it. If only a part of it is present, that part is used.
    pub const IMPLICIT: u32 = 64;
    /// It is a member, or a part of one, of the structure at `object`.
    pub const MEMBER: u32 = 128;
    /// The pointer is declared `restrict`.
    pub const RESTRICT: u32 = 256;
    /// The device is to use the host's storage.
    pub const SELF: u32 = 512;
    /// It is a member pointer that another item follows. It is mapped only if the directive newly maps
    /// other members of its structure, so that a later implicit map of that structure reaches it.
    pub const WITH_SIBLINGS: u32 = 1024;
    /// The argument is a firstprivate copy that the host has constructed, and stands for no variable.
    pub const OWNED: u32 = 2048;
    /// It is an allocatable component in Fortran, which is mapped only because its structure is.
    pub const WITH_PARENT: u32 = 1 << 12;
    /// It is the target of a Fortran pointer that no clause names, and is mapped only if it is host memory.
    pub const IF_ON_HOST: u32 = 1 << 13;
    /// Its `base_pointer` is a temporary, which only links it to an argument and is never attached.
    pub const UNATTACHED: u32 = 1 << 14;
    /// It is a Fortran descriptor. The device gets it whenever it differs from the last that it got, and
    /// no other item of the directive copies it back.
    pub const DESCRIPTOR: u32 = 1 << 15;
    /// The bits from here up hold an argument's [`super::Passing`].
    pub const PASSING_SHIFT: u32 = 16;
    /// Only for an item, which maps nothing: the region names this component of the Fortran structure at `object`.
    pub const USED: u32 = 1 << 24;
}

choices! {
    /// What the kernel gets for an argument. Each is 8 bytes wide.
    Passing {
        /// Nothing: the kernel does not read it.
        Unused = 0,
        /// The variable's bytes, at most 8.
        Value = 1,
        /// The variable's device address, by the items whose `object` it is. If there is none, it is
        /// mapped whole with the argument's flags.
        Address = 2,
        /// The variable is a pointer, and the kernel gets its value translated: by the items whose
        /// `base_pointer` it is, or else as a section of length 0. If nothing is present, it is unchanged.
        Pointer = 3,
        /// The address of a copy of the variable that belongs to this launch, on the host too.
        Copy = 4,
        /// The variable is a pointer to device memory, and the kernel gets it unchanged.
        DevicePointer = 5,
        /// The variable lies in device memory, and the kernel gets its address unchanged.
        DeviceAddress = 6,
    }
}

impl Passing {
    pub const fn flags(self) -> u32 {
        (self as u32) << flags::PASSING_SHIFT
    }

    pub const fn from_flags(flags: u32) -> Option<Self> {
        Self::from_number((flags >> flags::PASSING_SHIFT) as u64)
    }
}

/// The clauses of `requires` that the runtime must know.
pub mod requirements {
    /// No clause: a [`super::CpuDevice`] follows the [`super::Unit`].
    pub const HAS_CPU_DEVICE: u32 = 1 << 31;
    pub const UNIFIED_SHARED_MEMORY: u32 = 1;
    pub const UNIFIED_ADDRESS: u32 = 2;
    /// No clause: the unit uses a variable of which each team is to have its own.
    pub const TEAM_VARIABLES: u32 = 1 << 16;
}

/// A target region, as its object file describes it.
#[repr(C)]
pub struct Kernel {
    /// Its name in a device image; that of the same executable or library is preferred.
    pub name: *const c_char,
    /// The host fallback, which takes the kernel's arguments.
    pub host: unsafe extern "C" fn(arguments: *const u64),
}

/// What one object file declares.
#[repr(C)]
pub struct Unit {
    pub version: u32,
    /// See [`requirements`].
    pub requirements: u32,
    pub global_count: u64,
    pub globals: *const Global,
}

/// What the CPU device needs of a unit. Those of release 0.1.0 lack it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CpuDevice {
    /// Constructs the variables that a device has its own of. It reads no argument.
    pub construct: Option<unsafe extern "C" fn(arguments: *const u64)>,
    /// Not 0 if it has `declare target local` variables.
    pub has_local_variables: u64,
}

/// A variable that a device image has too. Several units may list the same one.
#[repr(C)]
pub struct Global {
    pub host: *mut c_void,
    pub size: u64,
    /// Its name in the device image.
    pub symbol: *const c_char,
    /// Its name for messages.
    pub name: *const c_char,
    /// `Resident`, `Link` or `HostValue` of [`crate::markers::Declaration`].
    pub kind: u64,
}
