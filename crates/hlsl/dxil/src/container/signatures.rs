//! The `ISG1`, `OSG1` and `PSG1` parts, by which Direct3D links stages and input layouts: a record for each row.

use warpline_shader_ir::Stage;

use super::words;
use crate::Program;
use crate::signature::{Signature, Signatures};

const HEADER_BYTES: u32 = 8;
const RECORD_BYTES: u32 = 32;

pub fn parts(program: &Program) -> Vec<(&'static [u8; 4], Vec<u8>)> {
    let Signatures { inputs, outputs, third } = &program.signatures;
    let mut parts = vec![(b"ISG1", inputs, true), (b"OSG1", outputs, false)];
    parts.extend((!third.elements.is_empty()).then_some((
        b"PSG1",
        third,
        program.stage == Stage::Domain,
    )));
    parts.retain(|_| !program.is_library);
    parts
        .into_iter()
        .map(|(name, signature, is_input)| (name, part(program, signature, is_input)))
        .collect()
}

fn part(program: &Program, signature: &Signature, is_input: bool) -> Vec<u8> {
    // Before validator 1.7 only system values share their names, and the part is not padded.
    let is_compact = program.validator_minor() >= 7;
    let row_count: u32 = signature.elements.iter().map(|element| element.rows()).sum();
    let mut names: Vec<(&str, u32)> = Vec::new();
    let mut name_bytes = Vec::new();
    let mut records = Vec::new();
    for element in &signature.elements {
        let known = names
            .iter()
            .find(|(name, _)| (is_compact || element.system.is_some()) && *name == element.name)
            .map(|(_, offset)| *offset);
        let name_offset = known.unwrap_or_else(|| {
            let offset = HEADER_BYTES + row_count * RECORD_BYTES + name_bytes.len() as u32;
            names.push((&element.name, offset));
            name_bytes.extend(element.name.bytes().chain([0]));
            offset
        });
        // Outputs list the columns that are never written.
        let used = element.in_register(element.used_columns);
        let usage = if is_input { used } else { !used & 0b1111 };
        let masks = u32::from_le_bytes([element.in_register(element.all_columns()), usage, 0, 0]);
        for row in 0..element.rows() {
            let register = element.start.map_or(u32::MAX, |(first_row, _)| first_row + row);
            let (index, ty) = (element.indices[row as usize], element.part_type().into());
            let system_value = element.code(row, program.primitives.domain);
            // The minimum precision comes last.
            records.push((
                (element.stream, register, name_offset),
                [element.stream, name_offset, index, system_value, ty, register, masks, 0],
            ));
        }
    }
    records.sort_by_key(|(order, _)| *order);

    let mut part = words(
        [row_count, HEADER_BYTES]
            .into_iter()
            .chain(records.into_iter().flat_map(|(_, record)| record)),
    );
    part.extend(name_bytes);
    part.resize(part.len().next_multiple_of(if is_compact { 4 } else { 1 }), 0);
    part
}
