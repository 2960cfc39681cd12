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
    }
}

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
    }
}
