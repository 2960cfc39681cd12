//! `warpline hlsl` and `warpline dispatch`, and `warpline check` and `profile` on shaders.
//!
//! Each command takes the arguments that follow its name. This crate does not link LLVM: the
//! executable that does hands [`dispatch::command`] the compiler for PTX.

pub mod dispatch;
pub mod hlsl;
mod terminal;
