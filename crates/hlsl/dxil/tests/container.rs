//! What the container says about a shader, and what Direct3D cannot take. The expected registers, flags and
//! bytes are those that DXC 1.7 gives for the same source. The shader tests run the code itself.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use warpline_dxil::{Compiled, Denormals, Options};
use warpline_toolchain::Toolchain;

fn try_compile(profile: &str, source: &str, options: &Options) -> Result<Compiled, String> {
    let path = Path::new("test.hlsl");
    let files: HashMap<PathBuf, String> = [(path.to_owned(), source.to_owned())].into();
    let front_options = warpline_hlsl::Options {
        profile: profile.parse().unwrap(),
        enable_16bit_types: source.contains("16_t"),
        ..Default::default()
    };
    let front = warpline_hlsl::compile(path, &front_options, &files);
    let render =
        |diagnostic: &warpline_diagnostics::Diagnostic| diagnostic.render(&front.sources, false);
    let module = front
        .module
        .as_ref()
        .ok_or_else(|| front.diagnostics.iter().map(render).collect::<String>())?;
    warpline_dxil::compile(module, options).map_err(|error| render(&error))
}

fn compile(profile: &str, source: &str) -> Compiled {
    try_compile(profile, source, &Options::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

fn part<'a>(compiled: &'a Compiled, name: &str) -> &'a [u8] {
    let header = words(&compiled.container);
    let mut offsets = header[8..][..header[7] as usize].iter().map(|offset| *offset as usize);
    let offset =
        offsets.find(|offset| compiled.container[*offset..].starts_with(name.as_bytes())).unwrap();
    &compiled.container[offset + 8..][..words(&compiled.container[offset..])[1] as usize]
}

/// The output of one of LLVM's tools for `input`, with single spaces between words.
fn read_with(tool: &str, arguments: &[&str], input: &[u8]) -> String {
    let mut command = Command::new(Toolchain::find().unwrap().program(tool));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{tool} failed");
    squeezed(&String::from_utf8_lossy(&output.stdout))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_holds(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(squeezed(text).contains(piece), "`{piece}` is missing from:\n{text}");
    }
}

fn compute(declarations: &str, body: &str) -> String {
    format!("{declarations}\n[numthreads(4, 2, 1)] void main(uint i : SV_GroupIndex) {{ {body} }}")
}

#[test]
fn llvm_reads_the_container_and_its_bitcode() {
    let source = compute(
        "Texture2D<float> unused; Buffer<float> table[3] : register(t4, space2); AppendStructuredBuffer<float> list;",
        "list.Append(table[i % 3][i]);",
    );
    for minor in 0..=6 {
        let compiled = compile(&format!("cs_6_{minor}"), &source);
        assert_holds(
            &read_with("obj2yaml", &[], &compiled.container),
            &[
                &format!("MajorVersion: 6 MinorVersion: {minor} ShaderKind: 5"),
                "NumThreadsX: 4 NumThreadsY: 2 NumThreadsZ: 1",
                "Type: SRVTyped Space: 2 LowerBound: 4 UpperBound: 6 Kind: TypedBuffer",
                "Type: UAVStructuredWithCounter Space: 0 LowerBound: 0 UpperBound: 0 Kind: StructuredBuffer",
            ],
        );
        let bitcode = read_with("llvm-bcanalyzer", &["-dump"], &part(&compiled, "DXIL")[24..]);
        assert_holds(&bitcode, &["Stream type: LLVM IR", "<INST_CALL", "<INST_RET/>"]);
        let handle =
            if minor < 6 { "@dx.op.createHandle(" } else { "@dx.op.createHandleFromBinding(" };
        let store =
            if minor < 2 { "@dx.op.bufferStore.f32(" } else { "@dx.op.rawBufferStore.f32(" };
        assert_holds(&compiled.text(), &[handle, store, "; table Buffer t4, space2 3"]);
    }
}

const BETWEEN_STAGES: &str = "
    struct Between {
        float4 position : SV_Position; float2 a : texcoord0; float b : B; nointerpolation uint c : C1;
        centroid float3 d : D; float e : E; float clip : SV_ClipDistance0; float2 cull : SV_CullDistance0;
        uint layer : SV_RenderTargetArrayIndex; bool f : F; float2 g[2] : G; float h : G2;
    };";

#[test]
fn an_array_of_structs_is_packed_member_by_member() {
    let source = "struct Part { float2 a; float3 b; }; struct One { float c; };
        struct Pair { One first, second; };
        struct V { float4 p : SV_Position; Part parts[2] : PART; Pair pair : PAIR; };
        V main() { return (V)1; }";
    assert_holds(
        &compile("vs_6_0", source).text(),
        &[
            "PART0 f32 1.xy Linear ; PART2 f32 2.xy Linear ; PART1 f32 3.xyz Linear ; PART3 f32 4.xyz",
            "PAIR0 f32 1.z Linear ; PAIR1 f32 1.w Linear",
        ],
    );
}

#[test]
fn both_stages_pack_their_signatures_as_dxc_does() {
    let shared = [
        "SV_Position0 f32 0.xyzw NoPerspective",
        "texcoord0 f32 1.xy Linear ; B0 f32 1.z Linear",
        "C1 u32 2.x Constant ; D0 f32 3.xyz Centroid ; E0 f32 1.w Linear",
        "SV_ClipDistance0 f32 4.x Linear ; SV_CullDistance0 f32 4.yz Linear",
        "SV_RenderTargetArrayIndex0 u32 2.y Constant ; F0 u32 5.x Constant",
        "G0 f32 6.xy Linear ; G1 f32 7.xy Linear ; G2 f32 6.z Linear",
    ];
    let vertex = "Between main(float2 p : P, uint id : SV_VertexID, float q : Q) { return (Between)(p.y + id); }";
    let vertex = compile("vs_6_0", &format!("{BETWEEN_STAGES}{vertex}"));
    assert_holds(&vertex.text(), &shared);
    assert_holds(
        &vertex.text(),
        &["P0 f32 0.xy Undefined ; SV_VertexID0 u32 1.x Undefined ; Q0 f32 2.x"],
    );

    let pixel =
        "float2 main(Between v, bool front : SV_IsFrontFace, out float z : SV_Depth) : SV_Target2 {
        z = v.b; return front ? v.g[1] : v.a; }";
    let pixel = compile("ps_6_0", &format!("{BETWEEN_STAGES}{pixel}"));
    assert_holds(&pixel.text(), &shared);
    assert_holds(
        &pixel.text(),
        &["SV_IsFrontFace0 u32 2.z", "SV_Target2 f32 2.xy", "SV_Depth0 f32 none"],
    );
    assert_holds(
        &read_with("obj2yaml", &[], &pixel.container),
        &[
            "DepthOutput: 1",
            "Name: B Index: 0 SystemValue: Undefined CompType: Float32 Register: 1 Mask: 4 ExclusiveMask: 4",
        ],
    );
}

#[test]
fn the_feature_part_names_exactly_what_the_code_needs() {
    let cases = [
        ("RWBuffer<float> b;", "b[0] = b[i];", 0),
        ("RWBuffer<float2> b;", "b[0] = b[i];", 0x800),
        ("RWStructuredBuffer<double> b;", "b[0] = b[i] * b[1];", 0x1),
        ("RWStructuredBuffer<double> b;", "b[0] = b[i] / b[1];", 0x21),
        ("RWStructuredBuffer<uint> b[9];", "b[0][0] = WaveActiveSum(i);", 0x4008),
        ("RWStructuredBuffer<uint16_t> b;", "b[0] = b[i] + b[1];", 0x4_0000),
        ("RWBuffer<uint64_t> b;", "InterlockedAdd(b[0], 1);", 0x40_8000),
        ("groupshared uint64_t s;", "InterlockedAdd(s, 1);", 0x80_8000),
    ];
    for (declarations, body, features) in cases {
        let compiled = compile("cs_6_6", &compute(declarations, body));
        assert_eq!(words(part(&compiled, "SFI0")), [features, 0], "{declarations} {body}");
    }
}

#[test]
fn precise_arithmetic_is_not_marked_fast() {
    let source = compute(
        "RWBuffer<float> b;",
        "precise float x = sqrt(b[0] * b[1]); b[2] = x; b[3] = b[4] - b[5];",
    );
    assert_holds(
        &compile("cs_6_0", &source).text(),
        &["fmul float", "!dx.precise", "fsub fast float"],
    );

    let mut options = Options::default();
    options.denormals = Denormals::Preserve;
    let text = try_compile("cs_6_2", &source, &options).unwrap().text();
    assert_holds(&text, &[r#""fp32-denorm-mode"="preserve""#]);
}

#[test]
fn a_root_signature_is_serialised() {
    let source = compute(
        r#"RWStructuredBuffer<float> b; Texture2D<float> t : register(t2, space1); SamplerState s;
        [RootSignature("RootFlags(ALLOW_STREAM_OUTPUT), RootConstants(b1, num32BitConstants = 3), UAV(u0),"
            "DescriptorTable(SRV(t1, space = 1, numDescriptors = unbounded, flags = DATA_STATIC)),"
            "StaticSampler(s0, addressU = TEXTURE_ADDRESS_CLAMP, filter = FILTER_MAXIMUM_MIN_MAG_MIP_LINEAR, maxLOD = 2.f)")]"#,
        "b[i] = t.SampleLevel(s, 0, 0);",
    );
    let expected: [&[u32]; 6] = [
        &[2, 3, 24, 1, 116, 0x40],
        &[1, 0, 60, 4, 0, 72, 0, 0, 84],
        &[1, 0, 3],
        &[0, 0, 0],
        &[1, 92, 0, u32::MAX, 1, 1, 8, u32::MAX],
        &[0x195, 3, 1, 1, 0, 16, 4, 2, 0, 2f32.to_bits(), 0, 0, 0],
    ];
    assert_eq!(words(part(&compile("cs_6_0", &source), "RTS0")), expected.concat());
}

#[test]
fn a_library_of_any_stage_tells_drivers_what_each_function_needs() {
    let source = "RWStructuredBuffer<uint> b;
        [shader(\"compute\")] [numthreads(64, 1, 1)] void sum(uint i : SV_GroupIndex) { b[i] = WaveActiveSum(i); }";
    let function = |profile, source: &str, length| {
        let all = words(part(&compile(profile, source), "RDAT"));
        let table = all[2..][..all[1] as usize]
            .iter()
            .map(|&at| &all[at as usize / 4..])
            .find(|table| table[0] == 4);
        table.unwrap()[4..][..length].to_vec()
    };
    let none = u32::MAX;
    assert_eq!(function("lib_6_6", source, 11), [3, 3, 0, none, 5, 0, 0, 0x4000, 0, 0x20, 0x50066]);
    // No validator has seen the longer record of 6.8, which adds the sizes of a wave.
    let ranged = source.replace("void", "[WaveSize(16, 64, 32)] void");
    assert_eq!(function("lib_6_8", &ranged, 13)[10..], [0x50068, 64 << 8 | 16, none]);
}

#[test]
fn a_library_holds_its_subobjects() {
    let library = |subobjects: &str| {
        let shader = "struct R { float c; }; [shader(\"miss\")] void m(inout R r) { r.c = 1; }";
        try_compile("lib_6_6", &format!("{subobjects}\n{shader}"), &Options::default())
    };
    let compiled = library(
        r#"LocalRootSignature own = {"UAV(u1)"}; SubobjectToExportsAssociation tie = {"own", "m;hit"};
           RaytracingShaderConfig sizes = {4 * 32, 8}; ProceduralPrimitiveHitGroup hit = {"", "b", "c"};"#,
    );
    let compiled = compiled.unwrap();
    let all = words(part(&compiled, "RDAT"));
    let table = |kind| {
        all[2..][..all[1] as usize]
            .iter()
            .map(|&at| &all[at as usize / 4..])
            .find(|it| it[0] == kind)
            .map(|it| &it[2..][..it[1] as usize / 4])
            .unwrap()
    };
    assert!(part(&compiled, "RDAT")[36..].starts_with(b"\0m\0own\0tie\0hit\0sizes\0b\0c\0"));
    assert_eq!(table(2), [2, 1, 11]);
    assert_eq!(table(5), [2, 1, 24, 0, 48, 0x80, 4, 0, 36, 1, 0, 0]);
    assert_eq!(
        table(6)[2..],
        [[2, 3, 0, 48, 0, 0], [8, 7, 3, 0, 0, 0], [9, 15, 128, 8, 0, 0], [11, 11, 1, 0, 21, 23]]
            .concat()
    );
    for (wrong, message) in [
        ("RaytracingPipelineConfig depth = {-1};", "of the type `uint`"),
        ("TriangleHitGroup hit = {\"a\"};", "a list of 2 members"),
        ("TriangleHitGroup hit = {\"a\", 1};", "a string literal"),
        ("GlobalRootSignature all = {\"UAV(t0)\"};", "`t0` is not valid"),
    ] {
        assert_holds(&library(wrong).unwrap_err(), &[message, "test.hlsl:1"]);
    }
}

#[test]
fn a_faulty_root_signature_is_refused() {
    let cases = [
        ("UAV(u0", "expected `,` or `)` at its end"),
        ("UAV(t0)", "`t0` is not valid for `UAV`"),
        ("UAV(u0, size = 2)", "`UAV` does not take `size` here"),
        ("DescriptorTable(UAV(u0), Sampler(s0))", "mixes samplers"),
        ("DescriptorTable(UAV(u0, numDescriptors = 3)), UAV(u2)", "overlaps an earlier one"),
        ("DescriptorTable(UAV(u1))", "does not bind `b` at `u0, space0`"),
        ("DescriptorTable(UAV(u0), visibility = SHADER_VISIBILITY_PIXEL)", "does not bind `b`"),
        ("UAV(u0)", "must bind it in a table"),
    ];
    for (text, message) in cases {
        let source =
            compute(&format!("RWBuffer<uint> b; [RootSignature(\"{text}\")]"), "b[i] = 1;");
        assert_holds(
            &try_compile("cs_6_0", &source, &Options::default()).unwrap_err(),
            &[message, "test.hlsl:1"],
        );
    }
}

#[test]
fn what_direct3d_cannot_take_is_refused_with_its_cause() {
    let buffer =
        "RWStructuredBuffer<uint> b; Texture2D<uint> t; Texture2D<float> f; SamplerState s;";
    let cases = [
        ("cs_6_3", compute(buffer, "b[0] = dot4add_u8packed(i, i, i);"), "6.4"),
        ("cs_6_4", compute(buffer, "b[0] = WaveMatch(i).x;"), "6.5"),
        ("cs_6_5", compute(buffer, "b[0] = ddx((float)i);"), "6.6"),
        ("cs_6_5", compute("RWStructuredBuffer<uint64_t> b;", "InterlockedAdd(b[0], 1);"), "6.6"),
        ("cs_6_5", compute("[WaveSize(8)]", ""), "6.6"),
        ("cs_6_6", compute(buffer, "b[0] = t.SampleLevel(s, 0, 0);"), "6.7"),
        ("cs_6_6", compute(buffer, "b[0] = f.SampleLevel(s, 0, 0, int2(8, 0));"), "-8 and 7"),
        (
            "cs_6_6",
            compute(buffer, "b.IncrementCounter(); b.DecrementCounter();"),
            "both increment and decrement",
        ),
        (
            "cs_6_6",
            compute("groupshared uint g[8193];", "g[i] = 1; InterlockedAdd(g[0], 1);"),
            "32768",
        ),
        (
            "cs_6_6",
            compute("struct S { uint a[513]; }; RWStructuredBuffer<S> b;", "b[0].a[i] = 1;"),
            "2048",
        ),
        (
            "vs_6_6",
            "float4 main(float4 a[33] : A) : SV_Position { return a[0]; }".into(),
            "32 vertex inputs",
        ),
    ];
    for (profile, source, message) in cases {
        let error =
            try_compile(profile, &source, &Options::default()).map(|_| ()).expect_err(&source);
        assert_holds(&error, &[message, "test.hlsl:"]);
    }
}
