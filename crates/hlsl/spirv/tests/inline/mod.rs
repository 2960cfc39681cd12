//! Seeded pieces of inline SPIR-V, most of them wrong. Each must give a valid module or an error.
//!
//! `WARPLINE_FUZZ_SEEDS=FIRST..END` runs other seeds than the usual ones.

mod pieces;

use fastrand::Rng;

use crate::{try_compile, validate};

/// Each with its profile, what stands before its function, and that function's head and last statement.
const STAGES: [(&str, &str, &str, &str); 8] = [
    ("cs_6_6", "[numthreads(4, 2, 1)]", "void main()", ""),
    ("cs_6_6", "[numthreads(1, 1, 1)]", "void main()", ""),
    ("ps_6_6", "", "float4 main(INPUT float4 v : V) : SV_Target", "return v;"),
    (
        "vs_6_6",
        "",
        "void main(INPUT float4 v : V, OUTPUT out float4 w : W, out float4 p : SV_Position)",
        "w = p = v;",
    ),
    (
        "gs_6_6",
        "[maxvertexcount(1)]",
        "void main(point Corner c[1], inout PointStream<Corner> s)",
        "s.Append(c[0]);",
    ),
    (
        "ds_6_6",
        "[domain(\"tri\")]",
        "float4 main(float3 at : SV_DomainLocation) : SV_Position",
        "return at.xyzz;",
    ),
    (
        "ms_6_6",
        "[outputtopology(\"line\")] [numthreads(1, 1, 1)]",
        "void main(out vertices Corner c[2], out indices uint2 l[1])",
        "SetMeshOutputCounts(0, 0);",
    ),
    (
        "lib_6_6",
        "[shader(\"closesthit\")]",
        "void main(inout Corner c, BuiltInTriangleIntersectionAttributes a)",
        "",
    ),
];

#[test]
fn a_wrong_piece_is_refused_at_its_line_and_an_unknown_one_needs_trust() {
    let shader = |declaration: &str, statement: &str| {
        format!(
            "RWStructuredBuffer<float> b; {declaration}\n[numthreads(1, 1, 1)] void main() {{ {statement} }}"
        )
    };
    for (declaration, statement, message) in [
        (
            "[[vk::ext_instruction(128)]] float add(float a, float b);",
            "b[0] = add(b[1], 2);",
            "`OpIAdd` cannot take (f32, f32)",
        ),
        (
            "[[vk::ext_instruction(249)]] void go(uint label);",
            "go(1);",
            "`OpBranch` cannot be an inline instruction",
        ),
        (
            "[[vk::ext_builtin_input(15)]] static const float4 place;",
            "b[0] = place.x;",
            "`FragCoord`",
        ),
        (
            "[[vk::ext_decorate(6, 3)]] RWBuffer<float> c;",
            "c[0] = 1;",
            "`ArrayStride` cannot stand here",
        ),
        ("", "vk::ext_execution_mode(9);", "cannot have the mode `EarlyFragmentTests`"),
        ("[[vk::ext_capability(6)]]", "", "Vulkan has no capability `Kernel`"),
        ("vk::BufferPointer<float4, 3> p;", "b[0] = p.Get().x;", "align"),
    ] {
        let error = try_compile("cs_6_6", "", &shader(declaration, statement)).expect_err(message);
        assert!(error.contains(message) && error.contains("test.hlsl:"), "{error}");
    }
    let unknown = shader(
        "[[vk::ext_extension(\"SPV_KHR_subgroup_vote\")]] [[vk::ext_capability(4431)]] [[vk::ext_instruction(4429)]] bool any_lane(bool test);",
        "b[0] = any_lane(b[1] > 0);",
    );
    assert!(try_compile("cs_6_6", "", &unknown).unwrap_err().contains("with `-Vd`"));
    crate::compile("cs_6_6", "-Vd", &unknown);
}

#[test]
fn what_is_accepted_is_valid() {
    let range = std::env::var("WARPLINE_FUZZ_SEEDS").unwrap_or("0..1200".to_owned());
    let (first, end) = range.split_once("..").expect("a range such as 0..1000");
    let seeds = first.parse().unwrap()..end.parse::<u64>().unwrap();
    let (mut accepted, mut faults) = (0, Vec::new());
    for seed in seeds.clone() {
        let random = &mut Rng::with_seed(seed);
        let (profile, attributes, head, last) = random.choice(STAGES).unwrap();
        let piece = pieces::any(random);
        let head = head.replace("INPUT", &piece.on_input).replace("OUTPUT", &piece.on_output);
        let source = format!(
            "struct Corner {{ float4 p : SV_Position; }};\n{}\n{attributes} {head} {{ {} {last} }}",
            piece.declarations, piece.statements
        );
        let flags = random
            .choice(["1.1", "1.1spirv1.4", "1.2", "1.3", "1.3 -fspv-use-vulkan-memory-model"])
            .unwrap();
        let flags = format!("-fspv-target-env=vulkan{flags}");
        let fault = match std::panic::catch_unwind(|| try_compile(profile, &flags, &source)) {
            Ok(Ok(compiled)) => {
                accepted += 1;
                validate(&compiled, &flags).err()
            }
            Ok(Err(message)) => (!message.contains("test.hlsl:")).then_some(message),
            Err(_) => Some("the compiler panics".to_owned()),
        };
        faults.extend(fault.map(|fault| format!("seed {seed}, {flags}: {fault}\n{source}\n")));
    }
    println!("{accepted} were accepted");
    assert!(faults.is_empty(), "{}", faults.concat());
    assert!(accepted > seeds.count() / 20);
}
