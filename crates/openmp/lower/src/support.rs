//! The routines under `support/`, as bitcode for [`warpline_llvm::Module::link_on_demand`].

pub const HOST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/host.bc"));
pub const LANES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/lanes.bc"));
pub const GPU: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/gpu.bc"));
pub const FORTRAN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fortran.bc"));
pub const STANDARD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/standard.bc"));
