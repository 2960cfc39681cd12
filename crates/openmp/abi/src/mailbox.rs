//! How a running kernel calls the host, for `target device(ancestor: 1)`, the device's settings, files and the
//! host's C library.
//!
//! A mailbox is an array of 64-bit words in host memory that the device can reach. The two sides take
//! turns. The kernel posts a [`Call`], and the host answers with [`Reply`]s until one ends the call.
//! The calling thread does all the copying, so the host can reach its locals and shared memory too.

/// 1 while it is the host's turn, and otherwise 0. Each side writes it last.
pub const TURN: usize = 0;
/// The [`Call`] or the [`Reply`].
pub const MESSAGE: usize = 1;
/// The first of the message's operands.
pub const OPERANDS: usize = 2;
pub const OPERAND_COUNT: usize = 7;
/// The first word of the bytes that are being copied.
pub const PAYLOAD: usize = 16;
pub const PAYLOAD_BYTES: usize = 16 << 10;
pub const WORDS: usize = PAYLOAD + PAYLOAD_BYTES / 8;

/// The values of `stdout` and `stderr` in device code.
pub const STANDARD_OUTPUT: u64 = 1;
pub const STANDARD_ERROR: u64 = 2;

choices! {
    /// Each has the operands of the function of its name, with the device's addresses.
    Call {
        /// [`crate::markers::Marker::ReverseRequest`]
        Request = 0,
        /// [`crate::offload::Entry::Item`]
        Item = 1,
        Argument = 2,
        /// The kernel is the host's address of a [`crate::offload::Kernel`].
        SetKernel = 3,
        Execute = 4,
        /// `omp_set_num_teams`
        SetTeams = 5,
        /// `omp_set_teams_thread_limit`
        SetThreadLimit = 6,
        /// `fwrite`, with the stream, the address and the size. The stream is the host's, or [`STANDARD_ERROR`].
        /// It returns 1, or 0 without writing if that is the host's standard output.
        Write = 7,
        /// `realloc` on the host's heap, with an alignment too if there is no old block.
        Allocate = 8,
        Free = 9,
        /// `rand`
        Random = 10,
        /// `srand`
        Seed = 11,
    }
}

choices! {
    Reply {
        /// Ends the call. The operand is its result.
        Return = 0,
        /// Asks for the bytes at an address, which is the first operand. The second is their number.
        Read = 1,
        /// The same, but no byte after a NUL is read.
        ReadText = 2,
        /// Gives the bytes for an address, with the operands of `Read`.
        Write = 3,
        /// Ends the kernel, since the host has an error to report.
        Stop = 4,
    }
}
