//! Compiles the shader for Vulkan and for Direct3D whenever it or a file that it includes changes.

use std::path::PathBuf;
use std::{env, error, fs};

use warpline_shader::{Format, Options, compile_file};

fn main() -> Result<(), Box<dyn error::Error>> {
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    for (format, name) in [(Format::Spirv, "tone_map.spv"), (Format::Dxil, "tone_map.dxil")] {
        let options = Options::new("cs_6_0", format)?.define("GROUP_SIDE", "8");
        let shader = compile_file("shaders/tone_map.hlsl", &options)?;
        fs::write(folder.join(name), shader.bytes())?;
        fs::write(folder.join(format!("{name}.json")), shader.reflection_json())?;
        for line in shader.warnings().lines() {
            println!("cargo::warning={line}");
        }
        for file in shader.dependencies() {
            println!("cargo::rerun-if-changed={}", file.display());
        }
    }
    Ok(())
}
