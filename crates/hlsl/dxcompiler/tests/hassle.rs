//! The library as `hassle-rs`, a client written for DXC, sees it.

mod tables;

use hassle_rs::{Dxc, DxcBlob, DxcIncludeHandler};
use warpline_shader::{Format, Options, compile_source};

const SOURCE: &str = "#include \"size.hlsli\"
RWStructuredBuffer<float> values;
[numthreads(SIZE, ROWS, 1)] void scale(uint index : SV_GroupIndex) { values[index] *= 2; }";
const HEADER: &str = "#define SIZE 32\n";

struct Headers(std::thread::ThreadId);

impl DxcIncludeHandler for Headers {
    fn load_source(&mut self, name: String) -> Option<String> {
        (name == "./headers/size.hlsli" && self.0 == std::thread::current().id())
            .then(|| HEADER.to_owned())
    }
}

fn path() -> std::path::PathBuf {
    std::env::current_exe().unwrap().with_file_name("libdxcompiler.so")
}

fn library() -> Dxc {
    Dxc::new(Some(path())).unwrap()
}

fn compile(dxc: &Dxc, flags: &[&str]) -> Result<DxcBlob, String> {
    let (compiler, library) = (dxc.create_compiler().unwrap(), dxc.create_library().unwrap());
    let source = library.create_blob_with_encoding_from_str(SOURCE).unwrap();
    let headers = &mut Headers(std::thread::current().id());
    match compiler.compile(
        &source,
        "scale.hlsl",
        "scale",
        "cs_6_6",
        flags,
        Some(headers),
        &[("ROWS", Some("2"))],
    ) {
        Ok(result) => Ok(result.get_result().unwrap()),
        Err((result, _)) => {
            Err(library.get_blob_as_string(&result.get_error_buffer().unwrap().into()).unwrap())
        }
    }
}

#[test]
fn it_gives_the_code_that_the_rust_api_gives() {
    let dxc = library();
    for (format, flag) in [(Format::Spirv, "-spirv"), (Format::Dxil, "-Qstrip_reflect")] {
        let options = Options::new("cs_6_6", format)
            .unwrap()
            .entry_point("scale")
            .define("ROWS", "2")
            .include_callback(|_| Ok(HEADER.into()));
        let expected = compile_source("scale.hlsl", SOURCE, &options).unwrap().words();
        assert_eq!(
            compile(&dxc, &["-I", "headers", flag, "-Fo", "unwritten"]).unwrap().to_vec::<u32>(),
            expected
        );
    }
}

#[test]
fn a_container_can_be_reflected() {
    let dxc = library();
    let reflector = dxc.create_reflector().unwrap();
    let reflection = reflector.reflect(compile(&dxc, &["/Iheaders"]).unwrap()).unwrap();
    assert_eq!(reflection.thread_group_size(), [32, 2, 1]);
    assert!(reflector.reflect(compile(&dxc, &["-Iheaders", "-spirv"]).unwrap()).is_err());
}

#[test]
fn a_library_tells_what_each_function_uses() {
    let source = "cbuffer Sky : register(b2) { float4 colour; float glow; }
        RWBuffer<float> Out : register(u3); Texture2D Unused; struct Payload { float4 colour; };
        [shader(\"miss\")] void missed(inout Payload payload) { payload.colour = glow * colour; }
        [shader(\"compute\")] [numthreads(1, 1, 1)] void clear() { Out[0] = 0; }";
    let dxc = library();
    let (compiler, library) = (dxc.create_compiler().unwrap(), dxc.create_library().unwrap());
    let source = library.create_blob_with_encoding_from_str(source).unwrap();
    let result = compiler.compile(&source, "a.hlsl", "", "lib_6_8", &[], None, &[]).ok().unwrap();
    let container = result.get_result().unwrap();
    // SAFETY: it is loaded already, and runs nothing when it is.
    let loaded = unsafe { libloading::Library::new(path()) }.unwrap();
    assert_eq!(
        tables::functions(&loaded, container.as_slice()),
        ["clear of kind 5: Out at 3", "missed of kind 11: Sky at 2, 32 bytes in Sky"]
    );
    assert!(compiler.disassemble(&container).is_err());
}

#[test]
fn failures_come_with_their_messages() {
    let dxc = library();
    let message = compile(&dxc, &[]).err().unwrap();
    assert!(message.contains("size.hlsli") && message.contains("scale.hlsl:1:"), "{message}");
    assert!(compile(&dxc, &["-frobnicate"]).err().unwrap().contains("`-frobnicate`"));
}

#[test]
fn it_preprocesses() {
    let dxc = library();
    let (compiler, library) = (dxc.create_compiler().unwrap(), dxc.create_library().unwrap());
    let source = library.create_blob_with_encoding_from_str("int rows = ROWS;").unwrap();
    let result = compiler.preprocess(&source, "a.hlsl", &[], None, &[("ROWS", None)]).ok().unwrap();
    assert!(
        library.get_blob_as_string(&result.get_result().unwrap()).unwrap().contains("rows = 1")
    );
}
