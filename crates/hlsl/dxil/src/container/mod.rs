//! The container that Direct3D 12 loads: a hashed header and a list of parts, each named by four letters.

mod hash;
mod pipeline_state;
mod runtime_data;
mod signatures;

pub use runtime_data::function_features;

use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::Subobject;

use crate::Program;

/// The hash covers all that follows it.
const HASH_RANGE: std::ops::Range<usize> = 4..20;
const HEADER_BYTES: usize = 32;
const PART_HEADER_BYTES: usize = 8;

fn words(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_le_bytes).collect()
}

pub fn write(
    program: &Program,
    subobjects: &[Subobject],
    root_signature: Option<Vec<u32>>,
    bitcode: &[u8],
    with_debug_data: Option<&[u8]>,
) -> Result<Vec<u8>, Diagnostic> {
    let mut parts = vec![
        (b"SFI0", program.flags.feature_bits().to_le_bytes().to_vec()),
        match program.is_library {
            true => (b"RDAT", runtime_data::part(program, subobjects)?),
            false => (b"PSV0", pipeline_state::part(program)),
        },
    ];
    parts.extend(root_signature.map(|part| (b"RTS0", words(part))));
    parts.extend(with_debug_data.map(|bitcode| (b"ILDB", program_part(program, bitcode))));
    // Debuggers and drivers know a shader by this digest. The word before it holds no flag.
    parts.push((b"HASH", [&[0; 4][..], &hash::md5(bitcode)].concat()));
    parts.push((b"DXIL", program_part(program, bitcode)));
    // Only these may end within a word. Coming last, they leave the others aligned.
    parts.extend(signatures::parts(program));
    Ok(assemble(&parts))
}

pub fn of_root_signature(part: Vec<u32>) -> Vec<u8> {
    assemble(&[(b"RTS0", words(part))])
}

fn program_part(program: &Program, bitcode: &[u8]) -> Vec<u8> {
    const HEADER_WORDS: u32 = 6;
    const BITCODE_OFFSET: u32 = 16;
    let version = u32::from(program.kind()) << 16 | 6 << 4 | program.model_minor;
    let dxil_version = 1 << 8 | program.model_minor;
    let length = bitcode.len() as u32;
    let magic = u32::from_le_bytes(*b"DXIL");
    [
        &words([version, HEADER_WORDS + length / 4, magic, dxil_version, BITCODE_OFFSET, length]),
        bitcode,
    ]
    .concat()
}

/// The name and contents of each part, unless the bytes are no container.
pub fn parts(container: &[u8]) -> Option<Vec<(&[u8; 4], &[u8])>> {
    let four = |at: usize| container.get(at..)?.first_chunk::<4>();
    let word = |at: usize| Some(u32::from_le_bytes(*four(at)?) as usize);
    let part = |index: usize| {
        let start = word(HEADER_BYTES + 4 * index)?;
        Some((four(start)?, container.get(start + PART_HEADER_BYTES..)?.get(..word(start + 4)?)?))
    };
    (0..word(HEADER_BYTES - 4).filter(|_| container.starts_with(b"DXBC"))?).map(part).collect()
}

/// A signed container of these parts.
pub fn assemble(parts: &[(&[u8; 4], impl AsRef<[u8]>)]) -> Vec<u8> {
    let parts: Vec<_> = parts.iter().map(|(name, contents)| (name, contents.as_ref())).collect();
    const VERSION_1_0: u32 = 1;
    let mut offsets = Vec::new();
    let mut size = HEADER_BYTES + 4 * parts.len();
    for (_, contents) in &parts {
        offsets.push(size as u32);
        size += PART_HEADER_BYTES + contents.len();
    }
    let mut container = b"DXBC".to_vec();
    container.resize(HASH_RANGE.end, 0);
    container
        .extend(words([VERSION_1_0, size as u32, parts.len() as u32].into_iter().chain(offsets)));
    for (name, contents) in parts {
        container.extend(name.iter().chain(&words([contents.len() as u32])).chain(contents));
    }
    sign(&mut container);
    container
}

fn sign(container: &mut [u8]) {
    let digest = hash::container_hash(&container[HASH_RANGE.end..]);
    container[HASH_RANGE].copy_from_slice(&digest);
}
