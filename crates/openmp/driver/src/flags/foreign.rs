//! Other compilers' flags: those that ask for OpenMP and offload, and those that Clang would refuse.

/// What to do with a flag.
#[derive(Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It asks for what Warpline always does, or only tunes another compiler.
    Nothing,
    /// The same, and the next argument belongs to it.
    NothingWithValue,
    /// The next argument holds options for a device.
    DeviceOptionsFollow,
    /// It stands for these flags.
    Flags(&'static [&'static str]),
    /// It has no effect, which the user should know.
    Warning(&'static str),
    Error(&'static str),
}

/// A `*` at the end matches any text.
const HARMLESS: &[&str] = &[
    // Clang and its derivatives.
    "-fopenmp",
    "-fopenmp=*",
    "-fopenmp-*",
    "-fno-openmp-*",
    "-foffload-*",
    "-fno-offload-*",
    "--offload-*",
    "--no-offload-*",
    "-fgpu-*",
    "--cuda-*",
    "--rocm-*",
    "--ptxas-path=*",
    "--libomptarget-*",
    "-nogpulib",
    "-nogpuinc",
    "-nocudalib",
    "-march=sm_*",
    "-march=gfx*",
    // Device code is always optimised as a whole, and host objects are always machine code.
    "-flto",
    "-flto=*",
    "-flto-*",
    "-fno-lto",
    "-ffat-lto-objects",
    "-fno-fat-lto-objects",
    "-fuse-linker-plugin",
    "-gsplit-dwarf*",
    // The runtimes that Warpline replaces or links by itself.
    "-lomp",
    "-lomp5",
    "-lgomp",
    "-liomp5",
    "-lomptarget*",
    "-lflang",
    "-lflang_rt.runtime",
    "-lpgmath",
    "-lFortranRuntime",
    "-lFortranDecimal",
    // GCC.
    "-foffload=*",
    "-fipa-*",
    "-fno-ipa-*",
    "-ftree-loop-*",
    "-ftree-vectorizer-verbose*",
    "-fvect-cost-model*",
    "-fopt-info*",
    "-fgraphite*",
    "-floop-*",
    "-fcx-fortran-rules",
    // Intel.
    "-fiopenmp*",
    "--fiopenmp",
    "-qopenmp*",
    "-qnextgen",
    "-qopt-*",
    "-ipo",
    "-device-math-lib=*",
    // NVIDIA.
    "-mp",
    "-mp=*",
    "-gpu=*",
    "-target=gpu",
    "-target=multicore",
    "-Minfo*",
    "-Mneginfo*",
    "-Minline*",
    "-Mvect*",
    "-Munroll*",
    "-Mfprelaxed*",
    "-Msafeptr*",
    "-Mcache_align",
    "-Mfma",
    "-Mipa*",
    "-tp=*",
];

const HARMLESS_WITH_VALUE: &[&str] = &["-tp", "--diag_suppress"];
const BEFORE_DEVICE_OPTIONS: &[&str] = &[
    "-Xopenmp-target*",
    "-Xoffload-*",
    "-Xarch_device",
    "-Xarch_nvptx*",
    "-Xarch_sm_*",
    "-Xcuda-*",
];

/// The options for a device that are joined to this flag.
pub fn device_options(flag: &str) -> Option<&str> {
    ["-gpu=", "-foffload=", "-foffload-options="].iter().find_map(|start| flag.strip_prefix(start))
}

/// Flags that change what the source means.
const OF_THE_LANGUAGE: &[&str] =
    &["-D*", "-U*", "-funsigned-char", "-fsigned-char", "-fshort-*", "-fpack-struct*"];

/// `options` follow `flag`, which gives them to the host alone or to a device alone.
pub fn refuse_for_one_side(flag: &str, options: &str) -> anyhow::Result<()> {
    match options.split(' ').find(|it| matches_any(it, OF_THE_LANGUAGE)) {
        Some(option) => anyhow::bail!(
            "`{option}` cannot follow `{flag}`, since one compilation serves host and device; \
             give it to both, or use `declare variant`"
        ),
        None => Ok(()),
    }
}

pub fn matches_any(flag: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => flag.starts_with(prefix),
        None => flag == *pattern,
    })
}

pub fn meaning(flag: &str) -> Option<Meaning> {
    let has_gpu_option = |wanted| {
        let options = flag.strip_prefix("-gpu=").unwrap_or_default();
        options.split([',', ':']).any(|option| option == wanted)
    };
    Some(match flag {
        _ if flag == "-fopenmp-force-usm" || has_gpu_option("unified") => {
            Meaning::Flags(&["-include", crate::files::UNIFIED_HEADER])
        }
        _ if has_gpu_option("managed") => Meaning::Warning(
            "host memory stays separate; write `#pragma omp requires unified_shared_memory`",
        ),
        "-fno-openmp" | "-nomp" | "-qno-openmp" => Meaning::Warning("OpenMP is always on"),
        "-foffload=disable" | "--offload-host-only" => {
            Meaning::Warning("run with WARPLINE_DEVICE=host to keep a program on the host")
        }
        _ if matches_any(flag, &["-acc", "-acc=*", "-fopenacc"]) => {
            Meaning::Warning("Warpline does not compile OpenACC")
        }
        "-fsycl" | "-cuda" | "-stdpar" | "-stdpar=gpu" => {
            Meaning::Error("Warpline compiles OpenMP, and no other offload language")
        }
        "-Ofast" => Meaning::Flags(&["-O3", "-ffast-math"]),
        "-fast" => Meaning::Flags(&["-O3"]),
        "-xHost" | "-xhost" => Meaning::Flags(&["-march=native"]),
        _ if let Some(flags) = super::floating_point::translation(flag) => Meaning::Flags(flags),
        _ if matches_any(flag, HARMLESS) => Meaning::Nothing,
        _ if matches_any(flag, HARMLESS_WITH_VALUE) => Meaning::NothingWithValue,
        _ if matches_any(flag, BEFORE_DEVICE_OPTIONS) => Meaning::DeviceOptionsFollow,
        _ => return None,
    })
}
