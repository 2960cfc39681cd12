//! `warpline hlsl` and `warpline dispatch` on Vulkan, without the rest of Warpline or LLVM:
//! `cargo run -p warpline-shader-commands --example shader -- hlsl -T cs_6_6 FILE.hlsl`.

use std::process::ExitCode;

use warpline_shader_commands::{dispatch, hlsl};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match arguments.split_first() {
        Some((command, rest)) if command == "hlsl" => hlsl::command(rest),
        Some((command, rest)) if command == "dispatch" => dispatch::command(rest, None),
        _ => {
            eprintln!("usage: shader hlsl|dispatch ARGUMENTS");
            ExitCode::FAILURE
        }
    }
}
