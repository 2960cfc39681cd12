//! Random compute shaders of control flow, integer arithmetic and wave operations, each fixed by a seed.
//!
//! The back ends share a front end and its passes, so they could agree on a wrong result. Each shader
//! therefore comes with the results of an interpreter that shares no code with the compiler.
//!
//! A group has four threads, the narrowest wave there is. It is then one wave on every device, and no
//! result depends on the wave's width.

mod evaluate;
mod generate;
mod interpret;
mod print;
mod tree;

const LANES: usize = 4;
pub const GROUPS: usize = 8;
const INPUT_LENGTH: usize = 64;

pub struct RandomShader {
    pub source: String,
    /// DXC's flags for it.
    pub flags: Vec<String>,
    /// The contents of the buffer `In`.
    pub input: Vec<u32>,
    /// What the buffer `Out`, zero at first, must hold after a dispatch of [`GROUPS`] groups.
    pub expected: Vec<u32>,
}

pub fn generate(seed: u64) -> RandomShader {
    let program = generate::program(seed);
    let mut flags = vec!["-T".to_owned(), format!("cs_6_{}", program.model_minor)];
    flags.extend(program.has_16_bit_types.then(|| "-enable-16bit-types".to_owned()));
    RandomShader {
        source: print::source(&program),
        flags,
        expected: interpret::run(&program),
        input: program.input,
    }
}
