//! The Vulkan runner on another compiler's SPIR-V, so that it is tested apart from Warpline's own.

use std::process::Command;

use warpline_dispatch::Number;
use warpline_dispatch::job::{Binding, Draw, Extent, Job, Memory, Texel, Topology, View, Work};
use warpline_dispatch::vulkan::{Device, DeviceOptions, Shader, Slot, Slots};

/// Compiles GLSL whose only resource, if it has one, is at binding 0.
fn glslang(stage: &str, source: &str) -> Shader {
    let folder = tempfile::tempdir().unwrap();
    let file = format!("shader.{stage}");
    std::fs::write(folder.path().join(&file), format!("#version 460\n{source}")).unwrap();
    let mut command = Command::new("glslangValidator");
    command.current_dir(&folder).args(["--target-env", "vulkan1.1", "-o", "shader.spv", &file]);
    let output = command.output().expect("glslangValidator is on PATH under `cargo xtask test`");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    let bytes = std::fs::read(folder.path().join("shader.spv")).unwrap();
    let words = Number::U32.load_all(&bytes).map(|word| word as u32).collect();
    let slots = vec![Slots { resource: Some(Slot { set: 0, binding: 0 }), counter: None }];
    Shader { words, slots, wave_size: None }
}

fn run(shaders: &[Shader], job: &mut Job) -> Result<Vec<u64>, String> {
    let mut device = Device::open(&DeviceOptions { name: None, validate: true }).unwrap();
    device.run(shaders, job, 2).map_err(|error| error.to_string())?;
    Ok(Number::U32.load_all(&job.memories[0].bytes).collect())
}

#[test]
fn each_repeat_starts_from_the_same_data_and_an_unbound_buffer_is_named() {
    let source = "layout(binding = 0) buffer Data { uint values[]; } data;
                  void main() { data.values[gl_WorkGroupID.x] += 10; }";
    let shaders = [glslang("comp", source)];
    let mut job = Job { work: Work::Dispatch { groups: [2, 1, 1] }, ..Job::default() };
    let memory = job.add(Memory::untyped("data", [1u32, 2, 3].map(u32::to_le_bytes).concat()));
    assert_eq!(
        run(&shaders, &mut job).unwrap_err(),
        "nothing is bound to `data` (set 0, binding 0)"
    );
    let views = vec![View { memory: Some(memory), ..View::default() }];
    job.bindings.push(Binding { stage: 0, resource: 0, views });
    assert_eq!(run(&shaders, &mut job), Ok(vec![11, 12, 3]));
}

#[test]
fn y_points_up_and_undrawn_pixels_keep_their_contents() {
    let upper_half = "void main() {
        gl_Position = vec4(vec2[](vec2(-9, 0), vec2(9, 0), vec2(0, 9))[gl_VertexIndex], 0, 1); }";
    let seven = "layout(location = 0) out uint colour; void main() { colour = 7; }";
    let shaders = [glslang("vert", upper_half), glslang("frag", seven)];
    let mut job = Job::default();
    let target = job.add(Memory {
        name: "target".into(),
        bytes: [1u32, 2].map(u32::to_le_bytes).concat(),
        texel: Texel::new(Number::U32, 1),
        extent: Some(Extent { size: [1, 2, 1], layers: 1, levels: 1 }),
    });
    let (topology, attributes, targets) = (Topology::Triangles, Vec::new(), vec![target]);
    job.work = Work::Draw(Draw {
        groups: [1; 3],
        topology,
        vertices: 3,
        instances: 1,
        front_is_clockwise: true,
        attributes,
        targets: targets.into_iter().map(Some).collect(),
    });
    assert_eq!(run(&shaders, &mut job), Ok(vec![7, 2]));
}
