//! Floating-point flags: other compilers' spellings, those meant for one side, and the default.

use std::ffi::OsString;

use warpline_abi::markers::{CONTRACTION_ATTRIBUTE, CONTRACTION_BY_DEFAULT, FLUSH_ATTRIBUTE};

use super::Invocation;
use super::foreign::matches_any;

const UNFUSED: &[&str] = &["-ffp-contract=off"];
const IEEE: &[&str] = &["-fno-fast-math", "-ffp-contract=off"];
const FLUSHED_ON_DEVICE: &[&str] =
    &["-Xclang", "-default-function-attr", "-Xclang", FLUSH_ATTRIBUTE];

/// With any of these, Clang's reading of the flags holds on both sides.
const CHOOSE_CONTRACTION: &[&str] = &[
    "-ffp-contract=*",
    "-ffp-model=*",
    "-ffast-math",
    "-funsafe-math-optimizations",
    "-frounding-math",
    "-ftrapping-math",
    "-ffp-exception-behavior=*",
];

/// Each of these only takes a liberty away.
const RESTRICTIONS: &[&str] = &[
    "-ffp-contract=off",
    "-ffp-contract=on",
    "-ffp-model=strict",
    "-ffp-model=precise",
    "-fno-fast-math",
    "-fno-unsafe-math-optimizations",
    "-fno-associative-math",
    "-fno-reciprocal-math",
    "-fno-approx-func",
    "-fno-finite-math-only",
    "-fno-cx-limited-range",
    "-fsigned-zeros",
    "-fhonor-nans",
    "-fhonor-infinities",
    "-fwrapv",
    "-fno-strict-overflow",
    "-fno-strict-aliasing",
];

/// Clang's flags for one of icpx's or nvc's.
pub fn translation(flag: &str) -> Option<&'static [&'static str]> {
    Some(match flag {
        "-Mnofma" | "-no-fma" | "-nofma" => UNFUSED,
        "-Kieee" | "-fp-model=consistent" => IEEE,
        "-fp-model=precise" | "-fp-model=source" => &["-ffp-model=precise"],
        "-fp-model=strict" => &["-ffp-model=strict"],
        "-fp-model=fast" | "-fp-model=fast=1" => &["-ffp-model=fast"],
        "-fp-model=fast=2" => &["-ffp-model=aggressive"],
        "-fp-model=double" => &["-ffp-eval-method=double"],
        "-fp-model=extended" => &["-ffp-eval-method=extended"],
        "-fp-model=except" | "-fp-speculation=strict" => &["-ffp-exception-behavior=strict"],
        "-fp-speculation=safe" => &["-ffp-exception-behavior=maytrap"],
        "-prec-div" | "-prec-sqrt" => &["-fno-reciprocal-math", "-fno-approx-func"],
        "-no-prec-div" | "-no-prec-sqrt" => &["-freciprocal-math"],
        "-ftz" | "-Mflushz" | "-Mdaz" => &["-fdenormal-fp-math=preserve-sign", "-mdaz-ftz"],
        "-no-ftz" | "-Mnoflushz" | "-Mnodaz" => &["-fdenormal-fp-math=ieee", "-mno-daz-ftz"],
        "-fgpu-flush-denormals-to-zero" | "-fcuda-flush-denormals-to-zero" => FLUSHED_ON_DEVICE,
        "-fma" | "-Knoieee" | "-fp-model=no-except" | "-fp-speculation=fast" => &[],
        _ => return None,
    })
}

/// What is kept of `options`, which another compiler would give to its device alone. One compilation
/// serves both sides, so a restriction holds for both, and a liberty is not taken.
pub fn kept_for_device(options: &str) -> Vec<&str> {
    let options = options.split([' ', ',']).map(|option| match option.split_once('=') {
        // GCC lets a target's name stand before the flags.
        Some((target, rest)) if !target.starts_with('-') => rest,
        _ => option,
    });
    let kept = |option| match option {
        "nofma" | "--fmad=false" | "-fmad=false" => UNFUSED.to_vec(),
        "flushz" | "ftz" | "-fgpu-flush-denormals-to-zero" => FLUSHED_ON_DEVICE.to_vec(),
        _ if is_restriction(option) => vec![option],
        _ => Vec::new(),
    };
    options.flat_map(kept).collect()
}

fn is_restriction(flag: &str) -> bool {
    matches_any(flag, RESTRICTIONS) || matches!(translation(flag), Some(UNFUSED | IEEE))
}

/// Whether a flag lets results change, and so must not reach a side for which it was not given.
pub fn is_liberty(flag: &str) -> bool {
    const LIBERTIES: &[&str] = &[
        "-ffast-math",
        "-funsafe-math-optimizations",
        "-fassociative-math",
        "-freciprocal-math",
        "-fapprox-func",
        "-ffinite-math-only",
        "-fcx-limited-range",
        "-fno-signed-zeros",
        "-fno-honor-*",
        "-ffp-contract=fast*",
        "-ffp-model=fast",
        "-ffp-model=aggressive",
        "-fdenormal-fp-math=*",
    ];
    matches_any(flag, LIBERTIES)
}

/// The flags that go before the user's, and that make each function say how it may be fused.
pub fn defaults(invocation: &Invocation) -> Vec<OsString> {
    let is_stated = invocation.has_common(CHOOSE_CONTRACTION);
    let rule = if is_stated { "stated" } else { CONTRACTION_BY_DEFAULT };
    let attribute = format!("{CONTRACTION_ATTRIBUTE}={rule}");
    let flags = ["-Xclang", "-default-function-attr", "-Xclang", &attribute].into_iter();
    let default = (!is_stated).then_some("-ffp-contract=fast-honor-pragmas");
    flags.chain(default).map(OsString::from).collect()
}
