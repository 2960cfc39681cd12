//! `IDxcCompiler3`, the two older compilers, and `IDxcVersionInfo`.

use std::ffi::c_void;

use widestring::WideChar;

use crate::arguments::{Define, definitions, target, words};
use crate::blob::{self, Buffer};
use crate::com::{
    self, Array, BorrowedBlob, BorrowedHandler, Class, Guid, Interface, Method, Out, Result,
    Status, Wide, methods, not_implemented,
};
use crate::outcome::{Kind, Outcome};

type This = *const c_void;

pub struct Compiler;
struct OldCompiler;
struct Version;

fn sibling(id: &Guid) -> Option<Interface> {
    match id {
        _ if Compiler::INTERFACES.contains(id) => Some(com::create(Compiler)),
        _ if OldCompiler::INTERFACES.contains(id) => Some(com::create(OldCompiler)),
        _ => Version::INTERFACES.contains(id).then(|| com::create(Version)),
    }
}

impl Class for Compiler {
    const INTERFACES: &[Guid] = &[Guid::new(0x228b4687_5a6a_4730_900c_9702b2203f54)];
    const METHODS: &[Method] = methods![for Self: compile, disassemble];
    const SIBLING: fn(&Guid) -> Option<Interface> = sibling;
}

extern "system" fn compile(
    _: This,
    source: &Buffer,
    list: Array<Wide>,
    count: u32,
    handler: BorrowedHandler,
    id: &Guid,
    out: Out<Option<Interface>>,
) -> Status {
    out.give(
        com::create(Outcome::of(
            &blob::text(source.bytes(), source.page),
            words(&list, count),
            &handler,
        ))
        .query(id),
    )
}

/// Gives a result that has failed, and says what to do.
extern "system" fn disassemble(
    _: This,
    _: &Buffer,
    id: &Guid,
    out: Out<Option<Interface>>,
) -> Status {
    let refusal = "error: Warpline cannot read compiled code; compile with `-Fc` and take `DXC_OUT_DISASSEMBLY`";
    out.give(com::create(Outcome::failure(refusal)).query(id))
}

impl Class for OldCompiler {
    const INTERFACES: &[Guid] = &[
        Guid::new(0x8c210bf3_011f_4422_8d70_6f9acb8db617),
        Guid::new(0xa005a9d9_b8bb_4594_b5c9_0e633bec4d37),
    ];
    const METHODS: &[Method] =
        methods![for Self: compile_blob, preprocess, not_implemented, compile_with_debug];
    const SIBLING: fn(&Guid) -> Option<Interface> = sibling;
}

fn outcome(
    source: &BorrowedBlob,
    line: [Vec<String>; 3],
    handler: &BorrowedHandler,
) -> Result<Outcome> {
    let (bytes, page) = source.contents()?;
    Ok(Outcome::of(&blob::text(&bytes, page), line.concat(), handler))
}

extern "system" fn compile_blob(
    _: This,
    source: BorrowedBlob,
    name: Wide,
    entry: Wide,
    profile: Wide,
    list: Array<Wide>,
    count: u32,
    defines: Array<Define>,
    define_count: u32,
    handler: BorrowedHandler,
    out: Out<Option<Interface>>,
) -> Status {
    let line =
        [target(&name, &entry, &profile), words(&list, count), definitions(&defines, define_count)];
    out.give(outcome(&source, line, &handler).map(com::create))
}

extern "system" fn preprocess(
    _: This,
    source: BorrowedBlob,
    name: Wide,
    list: Array<Wide>,
    count: u32,
    defines: Array<Define>,
    define_count: u32,
    handler: BorrowedHandler,
    out: Out<Option<Interface>>,
) -> Status {
    let line = [
        name.get().into_iter().chain(["-P".to_owned()]).collect(),
        words(&list, count),
        definitions(&defines, define_count),
    ];
    out.give(outcome(&source, line, &handler).map(com::create))
}

/// The debug data is inside the shader, so the second blob is the shader again.
extern "system" fn compile_with_debug(
    _: This,
    source: BorrowedBlob,
    name: Wide,
    entry: Wide,
    profile: Wide,
    list: Array<Wide>,
    count: u32,
    defines: Array<Define>,
    define_count: u32,
    handler: BorrowedHandler,
    out: Out<Option<Interface>>,
    debug_name: Out<*mut WideChar>,
    debug: Out<Option<Interface>>,
) -> Status {
    let line =
        [target(&name, &entry, &profile), words(&list, count), definitions(&defines, define_count)];
    let outcome = outcome(&source, line, &handler);
    debug_name
        .set_with(|| com::allocate_wide(&format!("{}.debug", name.get().unwrap_or_default())));
    debug.give(Ok(outcome
        .as_ref()
        .ok()
        .and_then(|it| it.blob(Kind::Object as u32))
        .unwrap_or_else(|| blob::of_bytes(&[], 0))));
    out.give(outcome.map(com::create))
}

impl Class for Version {
    const INTERFACES: &[Guid] = &[Guid::new(0xb04f5b50_2059_4f12_a8ff_a1e0cde1cc7e)];
    const METHODS: &[Method] = methods![for Self: version, version_flags];
    const SIBLING: fn(&Guid) -> Option<Interface> = sibling;
}

/// That of the DXC whose shader models are offered.
extern "system" fn version(_: This, major: Out<u32>, minor: Out<u32>) -> Status {
    major.set(Ok(1));
    minor.set(Ok(8))
}

extern "system" fn version_flags(_: This, out: Out<u32>) -> Status {
    out.set(Ok(0))
}
