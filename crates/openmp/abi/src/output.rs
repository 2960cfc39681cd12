//! How kernels write to standard output, with no limit on its size.
//!
//! Each device has a *log*, an array of 64-bit words in host memory that the device can reach. Most of it is a
//! ring. A thread reserves the words of one *record* and fills them as the host makes room. The host takes
//! words in order, and sets them to 0 again. A word holds [`BYTES_PER_WORD`] bytes and a set bit above them,
//! so it says by itself that it has arrived, and no fence is needed.
//!
//! A record's first word holds the number of bytes in the others. Those are [`Field`]s.

/// The image's variable that the runtime sets to the device's address of the log.
pub const LOG_VARIABLE: &std::ffi::CStr = c"output_log$support$common";

/// How many words have ever been reserved. Only the device writes it.
pub const RESERVED: usize = 0;
/// How many words have ever been taken. Only the host writes it, in a cache line of its own.
pub const TAKEN: usize = 32;
/// 0, or 1 more than the status with which a kernel has asked the program to end.
pub const STATUS: usize = 48;
/// The ring's first word.
pub const RING: usize = 64;
pub const RING_WORDS: usize = 1 << 18;
pub const BYTES_PER_WORD: usize = 7;

choices! {
    /// The byte that starts each part of a record.
    Field {
        /// The rest of the record is printed as it is.
        Text = 0,
        /// A format of `printf`, up to its NUL. The other fields are its arguments.
        Format = 1,
        /// The 8 bytes of an integer, an address or a `double`.
        Value = 2,
        /// A string, up to its NUL.
        String = 3,
    }
}
