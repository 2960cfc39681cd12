//! Checks modules with `spirv-val`, and their bindings and layouts against DXC's. What modules
//! compute is tested in `crates/testing/shaders`.

mod inline;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use warpline_hlsl::FileSystem;
use warpline_shader_ir::reflection::LayoutShape;
use warpline_spirv::{Compiled, Options, disassemble};

struct OneFile<'a>(&'a str);

impl FileSystem for OneFile<'_> {
    fn read(&self, _: &Path) -> std::io::Result<Vec<u8>> {
        Ok(self.0.into())
    }
}

fn try_compile(profile: &str, flags: &str, source: &str) -> Result<Compiled, String> {
    let (mut options, mut words) = (Options::default(), flags.split_whitespace().map(String::from));
    while let Some(flag) = words.next() {
        options.trusts_inline |= flag == "-Vd";
        assert!(flag == "-Vd" || options.parse_flag(&flag, &mut words)?, "{flag}");
    }
    let language = warpline_hlsl::Options {
        profile: profile.parse()?,
        enable_16bit_types: true,
        spirv: true,
        ..Default::default()
    };
    let front = warpline_hlsl::compile(Path::new("test.hlsl"), &language, &OneFile(source));
    let render = |it: &warpline_diagnostics::Diagnostic| it.render(&front.sources, false);
    let module = front
        .module
        .as_ref()
        .ok_or_else(|| front.diagnostics.iter().map(render).collect::<String>())?;
    warpline_spirv::compile(module, &options).map_err(|error| render(&error))
}

/// Compiles and validates.
fn compile(profile: &str, flags: &str, source: &str) -> Compiled {
    let compiled = try_compile(profile, flags, source).unwrap_or_else(|error| panic!("{error}"));
    validate(&compiled, flags).unwrap_or_else(|error| panic!("invalid with `{flags}`: {error}"));
    compiled
}

fn validate(compiled: &Compiled, flags: &str) -> Result<(), String> {
    let stated = flags.split_whitespace().find_map(|it| it.strip_prefix("-fspv-target-env="));
    let mut validator = Command::new("spirv-val");
    validator.args(["--target-env", &stated.unwrap_or("vulkan1.1").replace("spirv", "spv"), "-"]);
    if flags.contains("dx-layout") || flags.contains("scalar-layout") {
        validator.arg("--scalar-block-layout");
    }
    let mut child = validator
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("spirv-val is on PATH");
    let bytes: Vec<_> = compiled.words.iter().flat_map(|word| word.to_le_bytes()).collect();
    child.stdin.take().unwrap().write_all(&bytes).unwrap();
    let output = child.wait_with_output().unwrap();
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn every_environment_gives_valid_modules() {
    for environment in ["1.0", "1.1", "1.1spirv1.4", "1.2", "1.3"] {
        let flags = format!("-fspv-target-env=vulkan{environment} -fspv-reflect");
        compile(
            "cs_6_6",
            &format!("{flags} -fvk-use-gl-layout"),
            include_str!("shaders/resources.hlsl"),
        );
        compile("vs_6_6", &flags, include_str!("shaders/vertex.hlsl"));
        compile("ps_6_6", &flags, include_str!("shaders/pixel.hlsl"));
    }
}

#[test]
fn every_layout_and_conversion_gives_valid_modules() {
    for flags in
        ["", "-fvk-use-dx-layout", "-fvk-use-scalar-layout -fspv-enable-maximal-reconvergence"]
    {
        compile("cs_6_6", flags, include_str!("shaders/resources.hlsl"));
    }
    let flags = "-fvk-invert-y -fvk-support-nonzero-base-vertex -fvk-support-nonzero-base-instance";
    let text = disassemble(&compile("vs_6_6", flags, include_str!("shaders/vertex.hlsl")).words);
    assert!(
        ["OpFNegate", "BaseVertex", "BaseInstance"].iter().all(|it| text.contains(it)),
        "{text}"
    );
}

#[test]
fn offsets_and_strides_are_dxcs() {
    let source = "
        cbuffer C { float a; float2 b[2]; float c; float2x3 d; float e; };
        struct S { float a; float3 b; float3 c; };
        RWStructuredBuffer<S> buffer;
        [numthreads(1, 1, 1)] void main() { buffer[0].a = e; }";
    for (flags, offsets, stride) in [
        ("", [0, 16, 48, 64, 112], 32),
        ("-fvk-use-dx-layout", [0, 16, 40, 48, 88], 28),
        ("-fvk-use-gl-layout", [0, 16, 48, 64, 112], 48),
        ("-fvk-use-scalar-layout", [0, 4, 20, 24, 48], 28),
    ] {
        let compiled = compile("cs_6_2", flags, source);
        let named = |name| compiled.reflection.resources.iter().find(|it| it.name == name).unwrap();
        let Some(LayoutShape::Struct { members, .. }) =
            named("C").element.as_ref().map(|it| &it.shape)
        else {
            panic!("a constant buffer holds a struct");
        };
        assert_eq!(members.iter().map(|it| it.offset).collect::<Vec<_>>(), offsets, "{flags}");
        assert_eq!(named("buffer").stride, Some(stride), "{flags}");
        let text = disassemble(&compiled.words);
        assert!(text.contains(&format!("4 Offset {}", offsets[4])), "{text}");
        assert!(text.contains(&format!("ArrayStride {stride}")), "{text}");
    }
}

/// Each resource as `name set.binding`, and `+binding` for its counter.
fn bindings(flags: &str, source: &str) -> String {
    let resources = compile("cs_6_6", flags, source).reflection.resources;
    let describe = |resource: &warpline_shader_ir::reflection::ReflectedResource| {
        let at = resource.binding.unwrap();
        let counter =
            resource.counter_binding.map_or(String::new(), |it| format!("+{}", it.binding));
        format!("{} {}.{}{counter}", resource.name, at.set, at.binding)
    };
    resources.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn bindings_are_dxcs() {
    let source = "
        RWStructuredBuffer<uint> a;
        Texture2D unused[3];
        AppendStructuredBuffer<uint> b;
        StructuredBuffer<uint> c : register(t1);
        [[vk::binding(4, 2)]] RWByteAddressBuffer d : register(u9);
        SamplerState e : register(space2);
        [numthreads(1, 1, 1)] void main() { b.Append(a.IncrementCounter() + c[0] + d.Load(0)); }";
    assert_eq!(bindings("", source), "a 0.0+5, unused 0.2, b 0.3+4, c 0.1, d 2.4, e 2.0");
    assert_eq!(
        bindings("-fvk-t-shift 10 0 -fvk-u-shift 20 all", source),
        "a 0.0+4, unused 0.1, b 0.2+3, c 0.11, d 2.4, e 2.0"
    );
    assert_eq!(
        bindings("-fvk-t-shift 10 0 -fvk-u-shift 20 all -fvk-auto-shift-bindings", source),
        "a 0.20+1, unused 0.10, b 0.21+0, c 0.11, d 2.4, e 2.0"
    );
    let source = "
        float loose;
        RWBuffer<float> a : register(u3, space1);
        [numthreads(1, 1, 1)] void main() { a[0] = loose; }";
    let flags = "-fvk-bind-globals 7 3 -fvk-bind-register u3 1 5 6";
    assert_eq!(bindings(flags, source), "$Globals 3.7, a 6.5");
}

#[test]
fn locations_follow_declarations_or_the_alphabet() {
    let source =
        "float4 main(float4 z : Z, float2x2 m : M, float a : A) : SV_Position { return z + a; }";
    let locations = |flags| -> Vec<_> {
        let inputs = compile("vs_6_2", flags, source).reflection.inputs;
        inputs.iter().map(|input| input.location.unwrap()).collect()
    };
    assert_eq!(locations(""), [0, 1, 2, 3]);
    assert_eq!(locations("-fvk-stage-io-order=alpha"), [3, 1, 2, 0]);
}

#[test]
fn a_discarded_pixel_runs_on_only_if_that_can_be_seen() {
    let text = |body: &str| {
        let source = format!("float main(float x : X) : SV_Target {{ {body} }}");
        disassemble(&compile("ps_6_2", "", &source).words)
    };
    assert!(text("float y = ddx(x); clip(x); return y;").contains("OpKill"));
    assert!(text("clip(x); return ddx(x);").contains("OpDemoteToHelperInvocation"));
}

#[test]
fn what_the_flags_forbid_is_refused_by_name() {
    let waves =
        "RWBuffer<uint> b[]; [numthreads(4, 1, 1)] void main() { b[0][0] = WaveActiveSum(1u); }";
    for (flags, expected) in [
        ("-fspv-target-env=vulkan1.0", "wave operations need Vulkan 1.1"),
        ("-fspv-extension=KHR", "needs the extension SPV_EXT_descriptor_indexing"),
        ("-fspv-target-env=opengl", "unknown target environment `opengl`"),
        ("-fvk-b-shift x 0", "-fvk-b-shift expects a number, not `x`"),
        ("-fvk-bind-globals 1", "-fvk-bind-globals lacks a value"),
        ("-fspv-flatten-resource-arrays", "-fspv-flatten-resource-arrays is not supported"),
    ] {
        let error = try_compile("cs_6_2", flags, waves).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn attributes_that_would_make_an_invalid_module_are_refused() {
    for (declaration, expected) in [
        ("[[vk::image_format(\"r32ui\")]] RWBuffer<float> b;", "holds u32, not f32"),
        (
            "struct S { float2 x; [[vk::offset(4)]] float y; }; RWStructuredBuffer<S> b;",
            "`x` and `y` of `b` overlap",
        ),
    ] {
        let source = format!("{declaration} [numthreads(1, 1, 1)] void main() {{ b[0] = b[1]; }}");
        let error = try_compile("cs_6_2", "", &source).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
