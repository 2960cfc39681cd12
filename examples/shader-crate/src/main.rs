//! A program that carries the shaders that its build script compiled.

const SPIRV: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tone_map.spv"));
const DXIL: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tone_map.dxil"));
const VULKAN_BINDINGS: &str = include_str!(concat!(env!("OUT_DIR"), "/tone_map.spv.json"));

fn main() {
    println!("{} bytes of SPIR-V and {} of DXIL\n{VULKAN_BINDINGS}", SPIRV.len(), DXIL.len());
}
