//! The public interface, on the shader of the example crate.

use warpline_shader::{Format, Options, compile_file, compile_source};

const EXAMPLE: &str = "../../examples/shader-crate/shaders/tone_map.hlsl";

#[test]
fn gives_code_reflection_and_dependencies_in_both_formats() {
    for (format, magic, place) in
        [(Format::Dxil, b"DXBC", "register"), (Format::Spirv, b"\x03\x02\x23\x07", "binding")]
    {
        let options = Options::new("cs_6_0", format).unwrap().define("GROUP_SIDE", "8");
        let shader = compile_file(EXAMPLE, &options).unwrap();
        assert!(shader.bytes().starts_with(magic));
        assert!(shader.dependencies()[1].ends_with("colour.hlsli"));
        let reflection: serde_json::Value = shader.reflection_json().parse().unwrap();
        assert_eq!(reflection["version"], 1);
        assert_eq!(reflection["threads"], serde_json::json!([8, 8, 1]));
        let camera = &reflection["resources"][0];
        assert_eq!(camera["element"]["members"][0]["name"], "exposure");
        assert!(camera[place].is_object(), "{camera}");
    }
}

#[test]
fn warnings_can_be_shown_hidden_or_fatal() {
    let source = "RWBuffer<float2> b; [numthreads(1, 1, 1)] void main() { b[0] = b[1].xyx; }";
    let compile = |flags: &[&str]| {
        let options = Options::new("cs_6_0", Format::Dxil)?.flags(flags.iter().copied())?;
        compile_source("memory.hlsl", source, &options).map(|it| it.warnings().to_owned())
    };
    assert!(compile(&[]).unwrap().contains("memory.hlsl:1:"));
    assert_eq!(compile(&["-no-warnings"]).unwrap(), "");
    assert!(compile(&["-WX"]).unwrap_err().to_string().starts_with("error"));
    assert!(compile(&["-Fo", "x"]).unwrap_err().to_string().contains("`-Fo`"));
}
