//! Rows of numbered entry points, which stand in for the functions that are diverted.

/// The distance from one entry to the next.
pub const ENTRY_BYTES: usize = 11;

/// The body of a naked function that starts with `$count` entries. Each puts its number in `r11`, and
/// goes on with the `$shared` instructions, which may call `{handler}`.
macro_rules! entry_row {
    ($count:expr, $handler:path, $($shared:literal),+ $(,)?) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "3:",
            ".rept {count}",
            // `mov r11d, NUMBER` and `jmp 2f`, spelled out so that all entries have one size.
            ".byte 0x41, 0xbb",
            ".long (. - 3b) / {entry_bytes}",
            ".byte 0xe9",
            ".long 2f - . - 4",
            ".endr",
            "2:",
            $($shared,)+
            ".cfi_endproc",
            count = const $count,
            entry_bytes = const $crate::entry_rows::ENTRY_BYTES,
            handler = sym $handler,
        )
    };
}

pub(crate) use entry_row;
