//! Markers: the calls that stand for OpenMP constructs in LLVM IR until the host or a GPU lowers them.
//!
//! The rewritten source has already made private copies, run constructors and worked out trip
//! counts. A marker stands for what is left, which depends on the execution model.
//!
//! # Regions
//!
//! A region is an internal function with the attribute [`REGION_ATTRIBUTE`]. It is used once, as the
//! first operand of its marker (a task's also by [`Marker::TaskNew`]). Its parameters are those that
//! the marker lists, then one for each of the marker's trailing *captures*. A capture is the address
//! of a variable, `this`, or the `long` extent of a variable-length array.
//!
//! No marker implies a barrier unless it says so: the front end writes [`Marker::Barrier`] itself.
//!
//! # Kernels
//!
//! A target region is a function with the attribute [`KERNEL_ATTRIBUTE`] that nothing calls. Its name
//! is a valid PTX name. Its linkage is `weak_odr`, so those of inline functions merge. Parameter `k`
//! is argument `k` of [`crate::offload::Entry::Argument`]: a `ptr` (`noalias` if the source says
//! `restrict`) or the bytes of a scalar in an `i64`. The kernel copies a scalar or a pointer variable
//! to a local at its start, so that from there on it is a local like any other.

/// On a region's function. Its value is the directive's name.
pub const REGION_ATTRIBUTE: &str = "warpline-region";
/// On a kernel. Its value is the text of the directive.
pub const KERNEL_ATTRIBUTE: &str = "warpline-kernel";
/// On a kernel that stands in for a faster one in a rare case, and is not worth further versions.
pub const RARE_ATTRIBUTE: &str = "warpline-rare";
/// On a kernel and a region: `file:line` of the directive.
pub const PLACE_ATTRIBUTE: &str = "warpline-place";
/// On a kernel's parameter: the variable's name.
pub const NAME_ATTRIBUTE: &str = "warpline-name";
/// On a kernel's parameter: its [`crate::offload::flags`], in decimal.
pub const FLAGS_ATTRIBUTE: &str = "warpline-flags";
/// On a function whose `contract` flags say which operations a device may fuse. Without it, all may.
/// Its value is [`CONTRACTION_BY_DEFAULT`], or `stated` if the user's flags chose.
pub const CONTRACTION_ATTRIBUTE: &str = "warpline-contraction";
/// The flags are for devices, and the host fuses only within an expression.
pub const CONTRACTION_BY_DEFAULT: &str = "default";
/// On a function whose `float` arithmetic takes subnormal numbers as zero on a device.
pub const FLUSH_ATTRIBUTE: &str = "warpline-flush-subnormals";
/// On the declaration of [`Marker::IsDevice`]. Without it the unit is of release 0.1.0, whose selectors
/// take the CPU device for the host.
pub const KNOWS_CPU_ATTRIBUTE: &str = "warpline-knows-cpu";
/// Starts the name of each lock of [`Marker::CriticalBegin`]: a zeroed, weak `long[4]`, of which the
/// host and each device have their own.
pub const LOCK_PREFIX: &str = "__warpline_lock_";

/// The largest element of a [`Marker::Scan`].
pub const MOST_SCANNED_BYTES: u64 = 128;

functions! {
    /// Every marker of the device bitcode.
    Marker {
        /// Runs `body(captures...)` once in each team. A bound or limit of 0 is not given.
        Teams = "void" teams "void *body, int fewest, int most, int thread_limit, ...";
        /// Runs `body(captures...)` on each thread of a new team and waits for all of them. The team
        /// has one thread if `condition` is 0. A `threads` or `proc_bind` of 0 is not given.
        Parallel = "void" parallel "void *body, int condition, int threads, int proc_bind, ...";
        /// Gives the sizes of the teams at each level, from that of the next [`Marker::Parallel`] inwards.
        /// Only the host has it.
        NestedThreads = "void" nested_threads "int levels, int *sizes";
        /// Runs this thread's share of a rectangular loop nest, and returns whether that included the
        /// last iteration. After `depth` come four operands for each loop, outermost first: a constant
        /// `int` [`Counter`], then `long` count, first value and step. The captures follow.
        ///
        /// An iteration is `body(long number, counters..., captures...)`, where `number` counts the
        /// whole nest's iterations from 0 and each counter is `first + index * step`, which does not
        /// overflow its type. The constants `flags` and `schedule` are [`loop_flags`] and a
        /// [`Schedule`]. `chunk` belongs to `schedule` and `team_chunk` to `dist_schedule`; 0 is not
        /// given. `distribute parallel for` is one loop, inside the parallel region.
        Loop = "int" loop "void *body, int flags, int schedule, long chunk, long team_chunk, int depth, ...";
        /// Runs `body(captures...)`, which is a whole `simd` construct, or a `loop` that binds to one
        /// thread: it makes the private copies, has one [`Marker::Loop`] with neither `TEAMS` nor
        /// `THREADS`, writes back where that returns 1, and reduces with [`ReductionScope::Thread`]. The
        /// caller may run it alone, or several lanes may each run it and divide the loop. A construct
        /// whose clauses order its iterations, as `safelen` does, has no such marker.
        Lanes = "void" lanes "void *body, ...";
        /// Combines private copies into their originals. Everyone in the constant [`ReductionScope`]
        /// calls it. There follow six operands for each variable: the region
        /// `combine(void *out, void *in)` for one element, which has no captures; a constant `int` from
        /// [`ReductionKind::number`]; the original; the private copy, which may be overwritten; a
        /// constant `long` element size; and a `long` element count. An original is complete after
        /// the next barrier or the end of the region.
        Reduce = "void" reduce "int scope, ...";

        /// One round of a scan, which every thread of the team calls with its own `carry` and `sum`.
        /// `combine` is as for [`Marker::Reduce`], on elements that can be moved as bytes, of a constant
        /// `size` up to [`MOST_SCANNED_BYTES`]. Each `sum` becomes the carry combined with the sums of
        /// the threads before, in order. The carry, equal on all, is combined with all the sums. It
        /// implies a barrier.
        Scan = "void" scan "void *combine, void *carry, void *sum, unsigned long size";

        /// Returns the storage for a task's firstprivate variables, aligned to 16 bytes, which lasts
        /// until the task has run. It also names the task. `flags` are [`task_flags`].
        TaskNew = "void *" task_new "void *body, unsigned long size, int flags, int priority";
        /// Returns the event of a detachable task.
        TaskEvent = "unsigned long" task_event "void *task";
        /// Runs `body(task, captures...)` once its dependences are met: at once if `deferred` is 0.
        /// Consumes the list of dependences.
        Task = "void" task "void *body, void *task, int deferred, void *dependences, ...";
        /// Adds a [`Dependence`] to a list, which starts null, and returns the list.
        Depend = "void *" depend "void *list, int kind, void *address, unsigned long size";
        /// Adds a copy of the list `object` to `list`, and returns `list`.
        DependOnObject = "void *" depend_on_object "void *list, void *object";
        /// Gives every dependence of a list another kind.
        DependUpdate = "void" depend_update "void *list, int kind";
        DependDestroy = "void" depend_destroy "void *list";
        /// Waits for all child tasks or, if there is a list, consumes it and waits for those it names.
        TaskWait = "void" task_wait "void *dependences, int nowait";
        TaskYield = "void" task_yield "void";
        TaskGroupBegin = "void" task_group_begin "void";
        TaskGroupEnd = "void" task_group_end "void";
        /// Notes, in a `void *[4]`, that tasks which reduce into the private `copy` are to reduce into
        /// `original`. Where tasks run at once, this does nothing.
        RedirectBegin = "void" redirect_begin "void *note, void *copy, void *original";
        RedirectEnd = "void" redirect_end "void *note";
        /// Returns what a task is to reduce into, which is `address` unless that is redirected.
        Redirected = "void *" redirected "void *address";

        /// Waits for the threads of the innermost parallel region, if there is one.
        Barrier = "void" barrier "void";
        /// A barrier that returns whether the parallel region is cancelled.
        CancelBarrier = "int" cancel_barrier "void";
        /// Cancels the [`Cancellable`] construct if `request` is not 0. Returns whether it is cancelled.
        Cancel = "int" cancel "int construct, int request";
        /// Returns 1 on one thread of the team, which then calls [`Marker::SingleEnd`].
        SingleBegin = "int" single_begin "void";
        SingleEnd = "void" single_end "void";
        /// Every thread of the team calls this, and gets the `pointer` of the one that is the `source`.
        /// It implies a barrier. A barrier follows it before the next one.
        Broadcast = "void *" broadcast "void *pointer, int source";
        /// The number of this thread in the innermost parallel region.
        ThreadNumber = "int" thread_number "void";
        ThreadCount = "int" thread_count "void";
        /// Takes a lock that excludes every other thread of the host or the device. See [`LOCK_PREFIX`].
        CriticalBegin = "void" critical_begin "void *lock";
        CriticalEnd = "void" critical_end "void *lock";
        /// Brackets the `ordered` block of a loop with [`loop_flags::ORDERED`].
        OrderedBegin = "void" ordered_begin "void";
        OrderedEnd = "void" ordered_end "void";
        /// Brackets a loop with [`loop_flags::DOACROSS`], on every thread.
        DoacrossBegin = "void" doacross_begin "int depth, long *counts";
        DoacrossEnd = "void" doacross_end "void";
        /// Waits until the iteration with these indices, counted from 0, has posted, if it exists.
        DoacrossWait = "void" doacross_wait "long *indices";
        DoacrossPost = "void" doacross_post "long *indices";

        /// 1 on a GPU and 0 on the host. The branch not taken may hold what cannot be compiled there.
        IsDevice = "int" is_device "void";
        /// Asks that a local lie in the memory of a constant, predefined allocator.
        Place = "void" place "void *local, unsigned long allocator";
        /// As `omp_aligned_alloc` and `omp_free`, for a private variable.
        Allocate = "void *" allocate "unsigned long alignment, unsigned long size, unsigned long allocator";
        Free = "void" free "void *memory, unsigned long allocator";
        /// Prints the `error` directive's message, and ends the program if it is `fatal`.
        Error = "void" error "const char *message, int fatal";
        /// Starts the request of `target device(ancestor: 1)`, for the host. Device code goes on with it
        /// through `Item`, `Argument`, `SetKernel` and `Execute` of [`crate::offload::Entry`].
        ReverseRequest = "void *" reverse_request "const char *file, int line";
        /// States a [`Declaration`]. These stand in one external function of each unit that nothing calls.
        Declare = "void" declare "int kind, void *symbol, void *detail";
    }
}

/// The `flags` of [`Marker::Loop`]. With neither `TEAMS` nor `THREADS` the caller runs every iteration.
pub mod loop_flags {
    /// The iterations are divided among the teams.
    pub const TEAMS: u32 = 1;
    /// The iterations, or the team's, are divided among the threads of the innermost parallel region.
    pub const THREADS: u32 = 2;
    /// Iterations may run in SIMD lanes.
    pub const SIMD: u32 = 4;
    /// No iteration touches memory that another writes, private variables aside.
    pub const INDEPENDENT: u32 = 8;
    /// The body has `ordered` blocks. Running the loop on one thread honours them.
    pub const ORDERED: u32 = 16;
    /// The body has doacross waits. Running the loop on one thread honours them.
    pub const DOACROSS: u32 = 32;
    /// Each thread takes its chunks in increasing order.
    pub const MONOTONIC: u32 = 64;
    /// It, or its parallel region, may be cancelled, so a thread may leave early or never come.
    pub const CANCELLABLE: u32 = 128;
    /// The bits from here up hold `safelen` or `simdlen`, or 0.
    pub const WIDTH_SHIFT: u32 = 16;
}

/// The `flags` of [`Marker::TaskNew`].
pub mod task_flags {
    pub const UNTIED: u32 = 1;
    pub const FINAL: u32 = 2;
    pub const DETACHABLE: u32 = 4;
    /// The task waits for a device, so it runs on a helper thread.
    pub const OFFLOAD: u32 = 8;
    /// Its storage starts with null or a function, which is called with the storage when the task
    /// ends. A task that runs sets it to null; one that is discarded gets no chance to.
    pub const HAS_CLEANUP: u32 = 16;
}

choices! {
    /// The type of a loop counter.
    Counter {
        Signed32 = 0,
        Unsigned32 = 1,
        Signed64 = 2,
        Unsigned64 = 3,
    }
}

choices! {
    Schedule {
        /// No `schedule` clause, or `auto`: any division that is the same for equal loops.
        Default = 0,
        Static = 1,
        Dynamic = 2,
        Guided = 3,
        Runtime = 4,
    }
}

choices! {
    /// Who takes part in a [`Marker::Reduce`].
    ReductionScope {
        /// The caller alone, and nobody else touches the original.
        Thread = 0,
        /// The threads of the innermost parallel region.
        Team = 1,
        /// The teams, each from its serial code.
        League = 2,
        /// Every thread of every team, as the last act of a parallel region that is all of a `teams`.
        LeagueThreads = 3,
        /// The caller alone, while other tasks may do the same. The original may be a thread's local.
        Task = 4,
    }
}

choices! {
    ReductionOperator {
        /// Only `combine` knows.
        UserDefined = 0,
        Add = 1,
        Multiply = 2,
        BitAnd = 3,
        BitOr = 4,
        BitXor = 5,
        LogicalAnd = 6,
        LogicalOr = 7,
        Min = 8,
        Max = 9,
    }
}

choices! {
    ElementClass {
        /// `bool`, complex numbers, classes and the rest.
        Other = 0,
        Signed = 1,
        Unsigned = 2,
        Float = 3,
    }
}

/// What a reduction's `combine` does, so that one atomic instruction can stand for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReductionKind {
    pub operator: ReductionOperator,
    pub class: ElementClass,
}

impl ReductionKind {
    pub const CLASS_SHIFT: u32 = 8;

    pub const fn number(self) -> u32 {
        self.operator as u32 | (self.class as u32) << Self::CLASS_SHIFT
    }

    pub fn from_number(number: u64) -> Option<Self> {
        let operator = ReductionOperator::from_number(number & ((1 << Self::CLASS_SHIFT) - 1))?;
        Some(ReductionKind {
            operator,
            class: ElementClass::from_number(number >> Self::CLASS_SHIFT)?,
        })
    }
}

choices! {
    /// The numbers are libomp's.
    Dependence {
        In = 1,
        InOut = 3,
        MutexInOutSet = 4,
        InOutSet = 8,
        AllMemory = 128,
    }
}

choices! {
    /// The numbers are libomp's.
    Cancellable {
        Parallel = 1,
        Loop = 2,
        Sections = 3,
        TaskGroup = 4,
    }
}

choices! {
    /// What [`Marker::Declare`] says of its `symbol`.
    ///
    /// The runtime finds the variables of the first three kinds in the device image by their name in
    /// the bitcode, which is never internal. Device code may use no other writable variable, except
    /// locks and the static locals of its functions.
    Declaration {
        /// `declare target`: the variable is always present on the device. `detail` may be the words of
        /// its shape, for the checker.
        Resident = 0,
        /// `declare target link`: the device has storage for it, which mapping it makes present.
        Link = 1,
        /// The device's variable is given the bytes of the host's when the image is loaded.
        HostValue = 2,
        /// `declare target indirect`: `detail` is a `HostValue` variable that holds the function's host
        /// address. An indirect call of that address on the device calls the function.
        Indirect = 3,
        /// `device_type(host)`: device code must not use it.
        HostOnly = 4,
        /// `threadprivate`: the variable is thread-local, and device code must not use it.
        ThreadPrivate = 5,
        /// `allocate`: `detail` is the number of a predefined allocator.
        Allocator = 6,
        /// `requires`: `detail` holds [`crate::offload::requirements`], and there is no symbol.
        Requires = 7,
        /// `groupprivate`: each team has its own uninitialised copy of the variable.
        GroupPrivate = 8,
        /// `declare target local`: the host and each device have unrelated copies.
        DeviceLocal = 9,
        /// The virtual table of a class whose objects are mapped. `detail` is a `HostValue` variable
        /// with its host address, which those objects hold. The rewritten source names the class's
        /// `type_info` instead.
        VirtualTable = 10,
        /// Under `unified_shared_memory`: device code uses the host's variable, whose address is in the
        /// `HostValue` variable `detail`.
        OnHost = 11,
        /// Under `unified_shared_memory`: a function whose address is taken, or a constant that leads to
        /// one. The device has a copy, but its pointers to it hold the host's address, which is in the
        /// `HostValue` variable `detail`.
        HostAddress = 12,
        /// Besides `Resident`: the language gives the variable no initial value.
        Undefined = 13,
    }
}
