//! The instruction sets for which a region gets code of its own.

use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Module, Value};

const FEATURES: &str = "target-features";
const PREFERRED_BITS: &str = "prefer-vector-width";
/// x86-64-v3 and v4, as the runtime tests for them.
const AVX2: &str = "+avx2,+fma,+bmi,+bmi2,+f16c,+lzcnt,+movbe,+popcnt";
const AVX512: &str = "+avx2,+fma,+bmi,+bmi2,+f16c,+lzcnt,+movbe,+popcnt,+avx512f,+avx512vl,+avx512bw,+avx512dq,+avx512cd";

#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    pub name: &'static str,
    /// The least [`warpline_abi::cpu::TeamFacts::vector_bits`] with which its code may run.
    pub needed_bits: u32,
    /// A gang has at least a lane for each 32 of these.
    pub bits: u32,
    pub has_masks: bool,
    pub has_fma: bool,
    /// What it adds to the function's own, which `-march` has chosen.
    features: Option<&'static str>,
}

impl InstructionSet {
    /// Those for a function, narrowest first.
    pub fn all(module: &Module, function: Value) -> Vec<Self> {
        let features = function.string_attribute(Function, FEATURES).unwrap_or_default();
        let has = |wanted: &str| features.split(',').any(|it| it == wanted);
        let preferred = function
            .string_attribute(Function, PREFERRED_BITS)
            .and_then(|it| it.parse::<u32>().ok());
        let bits = |natural: u32| preferred.unwrap_or(natural).clamp(128, 512);
        let avx2 = Self {
            name: "AVX2",
            needed_bits: 256,
            bits: bits(256),
            has_masks: false,
            has_fma: true,
            features: Some(AVX2),
        };
        let avx512 = Self {
            name: "AVX-512",
            needed_bits: 512,
            bits: bits(512),
            has_masks: true,
            has_fma: true,
            features: Some(AVX512),
        };
        match () {
            _ if !module.triple().starts_with("x86_64") => Vec::new(),
            _ if has("+avx512vl") && has("+avx512bw") => {
                vec![Self { needed_bits: 256, features: None, ..avx512 }]
            }
            _ if has("+avx2") => vec![Self { features: None, has_fma: has("+fma"), ..avx2 }],
            // `-march=native` also lists what the processor lacks, and `-mno-avx2` forbids it.
            _ if has("-avx2") || has("-fma") => Vec::new(),
            _ if has("-avx512f") || bits(512) < 512 => vec![avx2],
            _ => vec![avx2, avx512],
        }
    }

    /// Whether the function's own instruction set is this one.
    pub fn is_own(self) -> bool {
        self.features.is_none()
    }

    /// The same for a function that has no instruction set yet.
    pub fn in_full(self) -> Self {
        Self { features: Some(if self.has_masks { AVX512 } else { AVX2 }), ..self }
    }

    pub fn apply(self, function: Value) {
        if let Some(added) = self.features {
            add_features(function, added);
        }
    }

    /// The same for a function in lanes.
    pub fn apply_to_lanes(self, function: Value) {
        self.apply(function);
        // Else LLVM gathers with a branch for each lane.
        add_features(function, "+fast-gather");
        if self.has_masks {
            function.set_string_attribute(Function, PREFERRED_BITS, &self.bits.to_string());
        }
    }
}

fn add_features(function: Value, added: &str) {
    let own = function.string_attribute(Function, FEATURES);
    function.set_string_attribute(
        Function,
        FEATURES,
        &own.map_or(added.to_owned(), |own| format!("{own},{added}")),
    );
}
