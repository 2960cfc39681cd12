//! What host code that is built for `warpline check` tells the runtime of the order of its threads and tasks.

functions! {
    /// Each does nothing unless the program runs under the checker. None changes `errno`.
    OrderHook {
        /// Reports an [`Event`] with its operands, of which the unused are 0.
        Event = "void" check_order "int event, unsigned long subject, unsigned long detail";
        /// Before a thread is made. Returns a block that holds the two, which the thread gets as its argument.
        WrapThread = "void *" check_wrap_thread "void *main, void *argument";
        /// At the start of that thread. Frees the block.
        UnwrapThread = "void" check_unwrap_thread "void *wrapped";
        /// Before a call of a function that may have been built without the flag. One of the system's
        /// libraries counts as such only if it `may_wait`. Returns the kind of code that ran until now.
        Calls = "int" check_calls "const void *function, int may_wait";
        /// From now on this thread runs another kind of code: [`CHECKED_CODE`], or one that either of these
        /// hooks has returned. Returns the kind that ran until now.
        Runs = "int" check_runs "int code";
    }
}

/// The kind of code that is built with the flag.
pub const CHECKED_CODE: u32 = 0;

choices! {
    Event {
        /// After the lock or flag at `subject` is taken or read, and before it is given back or written.
        /// A `subject` below 4096 stands for a kind of synchronisation that has no address.
        Acquire = 0,
        Release = 1,
        /// Before and after a parallel region, and at the start and the end of each of its threads.
        /// `subject` is the argument that those get.
        Fork = 2,
        Join = 3,
        Enter = 4,
        Leave = 5,
        /// At the start and the end of a parallel region that libomp does not fork.
        EnterSerial = 6,
        LeaveSerial = 7,
        /// Before and after a barrier.
        Arrive = 8,
        Depart = 9,
        /// Before a `std::thread` is made, and at its start. Its end releases its `pthread_t`.
        Spawn = 10,
        Start = 11,
        /// After the task `subject` is allocated, with its size in `detail`, and before it gets an event.
        Allocated = 12,
        Detach = 13,
        /// Before and after the task `subject` is submitted, with its list of dependences or 0.
        Submit = 14,
        Submitted = 15,
        /// Before the task `subject` is run at once.
        Include = 16,
        /// After a wait for the `detail` dependences at `subject`, or with none, for all children.
        Waited = 17,
        BeginGroup = 18,
        EndGroup = 19,
        /// Before `omp_fulfill_event`.
        Fulfil = 20,
        /// From a constructor: the `detail` functions listed at `subject` are built with the flag.
        Defines = 21,
        /// Before a call that has a library order threads later, as they end.
        Postpone = 22,
    }
}
