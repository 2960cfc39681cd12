//! `warpline hlsl`, `dispatch`, `check` and `profile` on shaders, as a user runs them.

#![cfg(feature = "shaders")]

use std::fs;
use std::process::Command;

use tempfile::TempDir;

const SCALE: &str = "\
#include \"factor file.hlsli\"
StructuredBuffer<float2> In : register(t0);
RWStructuredBuffer<float2> Out : register(u0);
[numthreads(2, 1, 1)]
void main(uint i : SV_DispatchThreadID) { Out[i] = factor * In[i] + OFFSET; }
";
const RUN_SCALE: &str = "scale.hlsl -DOFFSET=0.5 --bind factor=10 --bind In=1,2,3,4";

struct Folder(TempDir);

struct Run {
    status: i32,
    output: String,
    errors: String,
}

impl Folder {
    fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        folder
            .write("scale.hlsl", SCALE)
            .write("factor file.hlsli", "cbuffer C { float factor; };");
        folder
    }

    fn write(&self, name: &str, text: &str) -> &Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn run_with(&self, variables: &[(&str, &str)], line: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpline"));
        command.current_dir(&self.0).args(line.split(' ')).envs(variables.iter().copied());
        let output = command.output().unwrap();
        let [printed, errors] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Run { status: output.status.code().unwrap(), output: printed, errors }
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        let run = self.run_with(&[], line);
        assert_eq!(run.status, 0, "{}", run.errors);
        run.output
    }

    #[track_caller]
    fn reports(&self, line: &str, status: i32, parts: &[&str]) {
        let run = self.run_with(&[], line);
        assert_eq!(run.status, status, "{}", run.errors);
        assert_holds(&run.errors, parts);
    }
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[test]
fn hlsl_writes_each_kind_of_output() {
    let folder = Folder::new();
    folder.write("flags.txt", "/T cs_6_0 -D \"OFFSET=1 + 2\"\r\n-O3 -Zi");
    folder.succeeds("hlsl @flags.txt scale.hlsl -Fo a.dxil -Fc a.txt -Fh a.h -Vn code -MD");
    assert!(folder.read("a.dxil").starts_with(b"DXBC"));
    assert_holds(&folder.text("a.txt"), &["dx.op.threadId"]);
    assert_holds(
        &folder.text("a.h"),
        &["const unsigned char code[] = {\n  0x44, 0x58, 0x42, 0x43,"],
    );
    assert_eq!(folder.text("a.d"), "a.dxil: scale.hlsl \\\n  factor\\ file.hlsli\n");

    folder.succeeds("hlsl @flags.txt -spirv -fvk-u-shift 7 all scale.hlsl -Foa.spv -Fre a.json");
    assert!(folder.read("a.spv").starts_with(&[3, 2, 0x23, 7]));
    assert_holds(&folder.text("a.json"), &["\"version\": 1", "\"binding\": 7", "\"factor\""]);
    assert_holds(
        &folder.succeeds("hlsl @flags.txt -spirv scale.hlsl"),
        &["OpEntryPoint GLCompute"],
    );
    assert_holds(&folder.succeeds("hlsl -P -DOFFSET=42 scale.hlsl"), &["42", "cbuffer"]);
}

#[test]
fn hlsl_refuses_bad_input_and_keeps_the_old_output() {
    let folder = Folder::new();
    folder.write("old.dxil", "old");
    folder.reports("hlsl -T cs_6_0 scale.hlsl -Fo old.dxil", 1, &["OFFSET", "scale.hlsl:5:", "^"]);
    assert_eq!(folder.text("old.dxil"), "old");
    folder.reports("hlsl scale.hlsl", 1, &["-T cs_6_6"]);
    folder.reports("hlsl -T ms_6_4 scale.hlsl", 1, &["ms_6_5"]);
    folder.reports("hlsl -T cs_6_0 -frobnicate scale.hlsl", 1, &["`-frobnicate`"]);
    folder.reports("hlsl -T cs_6_0 absent.hlsl", 1, &["absent.hlsl"]);
    folder.reports("hlsl -T cs_6_0 scale.hlsl -Fo ./scale.hlsl", 1, &["the shader itself"]);
    folder.reports(
        "hlsl -T cs_6_0 -DOFFSET scale.hlsl -Fo no/a.dxil",
        1,
        &["cannot write no/a.dxil"],
    );
}

#[test]
fn dispatch_prints_saves_and_compares_on_each_device() {
    let folder = Folder::new();
    for device in ["vulkan --validate", "sim"] {
        let run = format!("dispatch --device {device} {RUN_SCALE} --bind Out=zeros:2");
        assert_eq!(folder.succeeds(&run), "Out = (10.5, 20.5), (30.5, 40.5)\n");
        assert_eq!(folder.succeeds(&format!("{run} --save Out=out.npy")), "");
        let again = "scale.hlsl -DOFFSET=0 --bind factor=2 --bind In=out.npy --expect Out=21,41,_,";
        folder.succeeds(&format!("dispatch --device {device} {again}81"));
        let parts = ["Out[1][1] is 81", "expected 80"];
        folder.reports(&format!("dispatch --device {device} {again}80"), 1, &parts);
    }
}

#[test]
fn a_drawn_picture_can_be_read_back_as_a_texture() {
    let folder = Folder::new();
    let draw = "float4 vertex(float2 at : POSITION) : SV_Position { return float4(at, 0, 1); }
                float4 pixel() : SV_Target { return float4(1, 0.2, 0, 1); }";
    let copy = "Texture2D<uint4> Picture; RWTexture2D<uint2> Copy;
                [numthreads(2, 2, 1)] void main(uint2 at : SV_DispatchThreadID) { Copy[at] = Picture[at].rg; }";
    folder.write("draw.hlsl", draw).write("copy.hlsl", copy).succeeds(
        "dispatch draw.hlsl --vertex vertex --pixel pixel --bind POSITION=-1,1,0.5,1,-1,-0.5 \
         --bind SV_Target=zeros:2x2 --save SV_Target=a.png",
    );
    let printed = folder.succeeds("dispatch copy.hlsl --bind Picture=a.png --bind Copy=zeros:2x2");
    assert_eq!(printed, "Copy = 2x2:\n  (255, 51), (0, 0)\n  (0, 0), (0, 0)\n");
}

#[test]
fn a_pipeline_is_checked_and_its_mistakes_have_a_line() {
    let pipeline = "\
Shaders: [{Stage: Compute, Entry: main}]
Buffers:
  - {Name: C, Format: Float32, Data: [10]}
  - {Name: In, Format: Float32, Data: [1, 2, 3, 4]}
  - {Name: Out, Format: Float32, FillSize: 16}
  - {Name: Wanted, Format: Float32, Data: [10, 20, 30, 40]}
DescriptorSets:
  - Resources: [{Name: C, Kind: ConstantBuffer}, {Name: In, Kind: StructuredBuffer},
                {Name: Out, Kind: RWStructuredBuffer}]
Results: [{Result: Scaled, Rule: BufferExact, Actual: Out, Expected: Wanted}]";
    let folder = Folder::new();
    folder.write("p.yaml", pipeline).write("typo.yaml", &pipeline.replace("16}", "16, Strde: 8}"));
    let run = "dispatch scale.hlsl -fvk-u-shift 9 0 --pipeline";
    assert_holds(&folder.succeeds(&format!("{run} p.yaml -DOFFSET=0")), &["[ 10, 20, 30, 40 ]"]);
    folder.reports(&format!("{run} p.yaml -DOFFSET=1"), 1, &["`Scaled`", "Out[0] is 11"]);
    folder.reports(&format!("{run} typo.yaml"), 2, &["typo.yaml:5:", "`Strde`"]);
    let colliding = "dispatch scale.hlsl -DOFFSET=0 --pipeline p.yaml";
    folder.reports(colliding, 2, &["set 0, binding 0", "-fvk-u-shift"]);
}

#[test]
fn dispatch_names_what_is_missing_or_wrong() {
    let folder = Folder::new();
    let run = format!("dispatch {RUN_SCALE}");
    folder.reports(&run, 2, &["nothing is bound to `Out`"]);
    folder.reports(&format!("{run} --bind Oot=1"), 2, &["no `Oot`", "`Out`"]);
    folder.reports(&format!("{run} --bind Out=1,2,3"), 2, &["`Out`", "3 values"]);
    folder.reports(&format!("{run} --bind Out=absent.npy"), 2, &["absent.npy"]);
    folder.reports(
        &format!("{run} --bind Out=1,2 --groups 1,99999999"),
        2,
        &["groups in y", "allows"],
    );
    folder.reports(&format!("{run} --adapter nonesuch"), 2, &["`nonesuch`", "llvmpipe"]);
    folder.write("wide.hlsl", "[WaveSize(128)] [numthreads(128, 1, 1)] void main() {}");
    folder.reports("dispatch wide.hlsl", 2, &["llvmpipe", "lacks waves of 128 lanes"]);
    let no_driver = folder.run_with(&[("VK_ICD_FILENAMES", "absent.json")], &run);
    assert_holds(&no_driver.errors, &["no Vulkan device", "--device sim"]);
}

#[test]
fn check_names_the_line_and_the_variable_and_profile_counts_by_line() {
    let reverse = "\
groupshared uint tile[64];
RWStructuredBuffer<uint> Out;
[numthreads(64, 1, 1)] void main(uint i : SV_GroupIndex) {
  tile[i] = i;
  BARRIER;
  Out[32 * i] = tile[63 - i];
}";
    let folder = Folder::new();
    folder.write("reverse.hlsl", reverse);
    let run = "reverse.hlsl --bind Out=zeros:2048 -DBARRIER=";
    folder.reports(&format!("check {run}"), 3, &["`tile`", "reverse.hlsl:6"]);
    let fixed = format!("{run}GroupMemoryBarrierWithGroupSync()");
    assert_holds(&folder.succeeds(&format!("check {fixed}")), &["Out = 63, 0"]);
    folder.reports(&format!("profile {fixed}"), 0, &["reverse.hlsl:6 is uncoalesced"]);
    folder.reports(&format!("profile --device vulkan {fixed}"), 0, &["ms on llvmpipe"]);
}

#[test]
fn paths_need_not_be_utf_8() {
    use std::os::unix::ffi::OsStrExt;
    let folder = Folder::new();
    let [source, binary] = [b"caf\xe9.hlsl", b"caf\xe9.dxil"]
        .map(|name| folder.0.path().join(std::ffi::OsStr::from_bytes(name)));
    fs::write(&source, SCALE).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpline"));
    command.args(["hlsl", "-Tcs_6_0", "-DOFFSET=1", "-MD"]).arg(&source).arg("-Fo").arg(&binary);
    assert!(command.status().unwrap().success());
    assert!(fs::read(&binary).unwrap().starts_with(b"DXBC"));
    let rule = fs::read(binary.with_extension("d")).unwrap();
    assert!(rule.starts_with(binary.as_os_str().as_bytes()));
}

#[test]
fn a_shader_prints_without_a_flag_and_no_flag_is_passed_over() {
    let folder = Folder::new();
    folder.write("say.hlsl", r#"[numthreads(1, 1, 1)] void main() { printf("said %d", 42); }"#);
    assert_holds(&folder.succeeds("dispatch say.hlsl"), &["said 42"]);
    let preserving =
        format!("dispatch --device sim -denorm preserve {RUN_SCALE} --bind Out=zeros:2");
    folder.reports(&preserving, 2, &["`-denorm preserve` needs `--device vulkan`"]);
}
