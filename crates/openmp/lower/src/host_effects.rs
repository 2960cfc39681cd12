//! What the functions of the C and C++ libraries do to memory, as far as the checker knows.

/// What a library function does to memory. Numbers are those of its arguments.
#[derive(Clone, Copy)]
pub(crate) enum Effect {
    /// Reads as many bytes as the product of some arguments.
    Reads(usize, &'static [usize]),
    Writes(usize, &'static [usize]),
    /// Writes as many bytes as its result, times the product of some arguments.
    WritesResultTimes(usize, &'static [usize]),
    Allocates(&'static [usize]),
    /// Stores the block's address through an argument, if its result is 0.
    AllocatesThrough(usize, &'static [usize]),
    /// The block's contents end too, which those of `realloc` do not.
    Destroys(usize),
    Frees(usize),
}

pub(crate) fn effects_of(function: &str) -> &'static [Effect] {
    use Effect::*;
    // An intrinsic's name ends in its types, and that of `new` or `delete` in its further parameters.
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| function.starts_with(prefix));
    let copies = is(&["llvm.memcpy.", "llvm.memmove."]);
    match function.strip_prefix("__").and_then(|name| name.strip_suffix("_chk")).unwrap_or(function)
    {
        name if copies || name == "memcpy" || name == "memmove" => {
            &[Reads(1, &[2]), Writes(0, &[2])]
        }
        name if is(&["llvm.memset."]) || name == "memset" => &[Writes(0, &[2])],
        "memcmp" | "bcmp" => &[Reads(0, &[2]), Reads(1, &[2])],
        "fwrite" => &[Reads(0, &[1, 2])],
        "write" | "pwrite" | "pwrite64" | "send" | "sendto" => &[Reads(1, &[2])],
        "read" | "pread" | "pread64" | "recv" => &[WritesResultTimes(1, &[])],
        // `write` and `read` of C++'s streams.
        "_ZNSo5writeEPKcl" => &[Reads(1, &[2])],
        "_ZNSi4readEPcl" => &[Writes(1, &[2])],
        "fread" if function == "fread" => &[WritesResultTimes(0, &[1])],
        "malloc" | "omp_alloc" => &[Allocates(&[0])],
        "calloc" | "omp_calloc" => &[Allocates(&[0, 1])],
        "aligned_alloc" | "memalign" | "omp_aligned_alloc" => &[Allocates(&[1])],
        "posix_memalign" => &[AllocatesThrough(0, &[2])],
        "realloc" => &[Frees(0), Allocates(&[1])],
        "free" | "omp_free" => &[Destroys(0), Frees(0)],
        // The placement forms allocate nothing.
        "_ZnwmPv" | "_ZnamPv" | "_ZdlPvS_" | "_ZdaPvS_" => &[],
        _ if is(&["_Znwm", "_Znam"]) => &[Allocates(&[0])],
        _ if is(&["_ZdlPv", "_ZdaPv"]) => &[Destroys(0), Frees(0)],
        _ => &[],
    }
}
