//! GPU lowering, which runs once on the whole program when it is linked.

use warpline_abi::image::Header;
pub use warpline_llvm::OptimisationLevel;

use crate::Error;

#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    pub level: OptimisationLevel,
    /// Compile every kernel that has a parallel region in generic mode.
    pub force_generic: bool,
    /// Assume that no thread reaches the locals of another, except those that a region names.
    pub cuda_mode: bool,
    /// Make floating-point reductions give the same bits on every run.
    pub deterministic: bool,
    /// Keep the optimised LLVM IR in [`Image::llvm`].
    pub keep_llvm: bool,
}

/// A program's device code.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// The header of [`warpline_abi::image`], then the PTX.
    pub text: String,
    pub llvm: Option<String>,
    /// What was decided for each target region, and why.
    pub explanation: String,
}

/// Compiles the device bitcode of a program's units, each with the name of its file.
pub fn link(_units: &[(&str, &[u8])], _options: &LinkOptions) -> Result<Image, Error> {
    Ok(Image { text: Header::default().to_string(), ..Image::default() })
}
