fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    warpline_shader_commands::run_without_llvm(&arguments).unwrap_or_else(|| {
        eprintln!("usage: shader hlsl|dispatch ARGUMENTS, with no device but Vulkan");
        ExitCode::FAILURE
    })
}
