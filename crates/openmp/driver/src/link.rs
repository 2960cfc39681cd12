//! The link: generates the kernels of the whole program, and adds them and the runtime to it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use object::elf::{SHF_ALLOC, SHF_GNU_RETAIN};
use object::write::{Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, SectionFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope,
};
use warpline_abi::{device_code, image, offload, output};

use crate::flags::{LinkItem, response};
use crate::objects::{LinkedObject, foreign_names, linked_objects};
use crate::session::Session;
use crate::stages;

const RUNTIME_NAME: &str = "libwarpline-runtime.a";
/// Fortran's host code then flushes its own output, so that the two keep their order.
const KERNELS_PRINT: &str = "__warpline_kernels_print";
const ASAN_OPTIONS: &str = "__asan_default_options";

/// The link's arguments in the user's order, with `objects` in the place of the sources.
pub fn arguments(session: &Session, objects: &[PathBuf]) -> Vec<OsString> {
    let argument = |item: &LinkItem| match item {
        LinkItem::Source(index) => objects[*index].clone().into(),
        LinkItem::File(path) => path.clone().into(),
        LinkItem::Flag(flag) => flag.clone(),
    };
    session.invocation.link.iter().map(argument).collect()
}

/// Clang as the linker's driver. It uses lld unless the user chose.
pub fn linker(session: &Session) -> Command {
    let mut command = session.clang();
    if !session.invocation.has_link_flag(&["-fuse-ld=*", "--ld-path=*"]) {
        command.arg("-fuse-ld=lld");
    }
    command.args(session.invocation.verbose.then_some("-v"));
    command
}

/// Links an executable, a shared library or, under `-r`, a finished object. Gives its scratch path.
pub fn link(session: &Session, objects: &[PathBuf]) -> Result<PathBuf> {
    let (invocation, scratch) = (&session.invocation, &session.scratch);
    let _stage =
        warpline_crash::stage("linking", invocation.output.as_deref().unwrap_or("a.out".as_ref()));
    let arguments = arguments(session, objects);
    let linked = linked_objects(session, &arguments)?;
    let is_relocatable = invocation.has_link_flag(&["-r"]);

    stages::check_concurrent_loops(session, &linked)?;
    let mut additions: Vec<OsString> = Vec::new();
    if linked.iter().any(stages::has_device_part) {
        ensure!(
            !invocation.has_link_flag(&["-static", "-static-pie"]),
            "a program that offloads cannot be static, because it loads the GPU's driver at run time"
        );
        // Under `-r`, a later link may still add Warpline's own code for such a name.
        let foreign = if is_relocatable { Vec::new() } else { foreign_names(&linked) };
        let image = stages::lower_device(session, &linked)?.text;
        additions.push(scratch.write("kernels.o", image_object(&image, &foreign)?)?.into());
    }
    if needs_asan_options(session, &linked) {
        additions.push(format!("--defsym={ASAN_OPTIONS}=__warpline_asan_options").into());
    }
    additions.push("--no-whole-archive".into());
    if linked.iter().any(LinkedObject::needs_flangs_runtime) {
        additions.push(session.toolchain.flang_runtime()?.into());
    }
    additions.push(scratch.write(RUNTIME_NAME, warpline_embedded::RUNTIME_ARCHIVE)?.into());
    if !is_relocatable {
        additions.extend(["--exclude-libs", RUNTIME_NAME].map(OsString::from));
        additions.extend(runtime_libraries(session)?);
    }

    // Build systems read `-v` for the libraries that a compiler adds, and would keep the scratch
    // paths. They do not look inside a response file for the linker.
    let response_file =
        |name, arguments: &[OsString]| session.response_file(name, &response::text_of(arguments));
    let output = scratch.path("linked");
    let mut command = linker(session);
    command.arg(response_file("user.rsp", &arguments)?);
    // Clang would expand the file itself after `-Xlinker`, and split its path at commas after `-Wl`.
    let mut for_linker = OsString::from("--for-linker=");
    for_linker.push(response_file("runtime.rsp", &additions)?);
    command.arg(for_linker).arg("-o").arg(&output);
    session.run(&mut command)?;
    if is_relocatable {
        remove_device_code(session, &output)?;
    }
    Ok(output)
}

/// Whether the runtime is to give AddressSanitizer the options under which a GPU's driver can start.
fn needs_asan_options(session: &Session, linked: &[LinkedObject]) -> bool {
    let invocation = &session.invocation;
    let names_asan = |flag: &OsString| {
        let list = flag.to_str().and_then(|flag| flag.strip_prefix("-fsanitize="));
        list.is_some_and(|list| list.split(',').any(|it| it == "address"))
    };
    invocation.common.iter().any(names_asan)
        && !invocation.has_link_flag(&["-r", "-shared"])
        && linked.iter().any(stages::has_device_part)
        && !linked.iter().any(|object| object.defines(ASAN_OPTIONS))
}

fn runtime_libraries(session: &Session) -> Result<Vec<OsString>> {
    if session.invocation.has_link_flag(&["-static", "-static-pie"]) {
        return Ok(vec!["-lm".into()]);
    }
    let libomp = session.toolchain.libomp()?;
    let mut flags: Vec<OsString> =
        ["--push-state", "--as-needed", "-Bdynamic"].map(Into::into).into();
    flags.push(libomp.clone().into());
    flags.extend(["-lm", "-latomic", "-ldl", "-lpthread", "--pop-state"].map(OsString::from));
    if let Some(folder) = libomp.parent().filter(|folder| !folder.starts_with("/usr/lib")) {
        flags.extend(["-rpath".into(), folder.into()]);
    }
    Ok(flags)
}

fn image_object(image: &str, foreign_names: &[u8]) -> Result<Vec<u8>> {
    let mut object =
        object::write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let prints = image.contains(&*output::LOG_VARIABLE.to_string_lossy());
    let image = [image.as_bytes(), b"\0"].concat();
    for (name, content) in [(image::SECTION, &image[..]), (offload::FOREIGN_SECTION, foreign_names)]
    {
        let section = object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData);
        object.section_mut(section).flags =
            SectionFlags::Elf { sh_flags: (SHF_ALLOC | SHF_GNU_RETAIN).into() };
        object.append_section_data(section, content, 1);
        if prints && name == image::SECTION {
            object.add_symbol(Symbol {
                name: KERNELS_PRINT.into(),
                value: 0,
                size: 0,
                kind: SymbolKind::Data,
                scope: SymbolScope::Dynamic,
                weak: true,
                section: SymbolSection::Section(section),
                flags: SymbolFlags::None,
            });
        }
    }
    // Without this section GNU ld makes the stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    Ok(object.write()?)
}

/// A finished object holds its kernels, so a later link must not generate them again.
fn remove_device_code(session: &Session, object: &Path) -> Result<()> {
    let mut command = Command::new(session.toolchain.program("llvm-objcopy"));
    session.run(command.args(["--remove-section", device_code::SECTION]).arg(object))
}
