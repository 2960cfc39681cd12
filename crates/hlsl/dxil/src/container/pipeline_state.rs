//! The `PSV0` part, in its version 2 or 3: what Direct3D checks of a pipeline without reading the bitcode.

use warpline_shader_ir::{RegisterClass, Stage, SystemValue};

use super::words;
use crate::Program;
use crate::flags::VIEW_INSTANCING;
use crate::resources::{Range, Shape};
use crate::signature::{Element, InterpolationMode, Signatures};

const RESOURCE_BYTES: u32 = 24;
const ELEMENT_BYTES: u32 = 16;

pub fn part(program: &Program) -> Vec<u8> {
    // System values share the empty name at the start.
    let mut tables = Tables { names: vec![0], indices: Vec::new() };
    let Signatures { inputs, outputs, third } = &program.signatures;
    let elements = [inputs, outputs, third].into_iter().flat_map(|signature| &signature.elements);
    let elements: Vec<u8> = elements.flat_map(|element| tables.record(element)).collect();
    let mut info = runtime_info(program);
    if program.validator_minor() >= 8 {
        info.extend(words([tables.names.len() as u32]));
        tables.names.extend(program.name.bytes().chain([0]));
    }
    let mut part = words([info.len() as u32]);
    part.extend(info);

    let resources: Vec<u32> = program.resources.all_bound().flat_map(resource).collect();
    part.extend(words([resources.len() as u32 * 4 / RESOURCE_BYTES]));
    if !resources.is_empty() {
        part.extend(words([RESOURCE_BYTES].into_iter().chain(resources)));
    }

    tables.names.resize(tables.names.len().next_multiple_of(4), 0);
    part.extend(words([tables.names.len() as u32]));
    part.extend(tables.names);
    part.extend(words([tables.indices.len() as u32].into_iter().chain(tables.indices)));
    if !elements.is_empty() {
        part.extend(words([ELEMENT_BYTES]));
        part.extend(elements);
    }
    let dependencies = program.dependencies();
    part.extend(words(dependencies.iter().flat_map(|it| it.view_mask())));
    part.extend(words(dependencies.iter().flat_map(|it| it.table(4 * it.inputs.registers(0)))));
    part
}

fn runtime_info(program: &Program) -> Vec<u8> {
    let Signatures { inputs, outputs, third } = &program.signatures;
    let (it, position) = (program.primitives, outputs.has(SystemValue::Position).into());
    let (domain, topology) = (program.domain_number(), program.topology_number());
    let mut info = words(match program.stage {
        Stage::Vertex => [position, 0, 0, 0],
        Stage::Hull => [it.input_vertices, it.output_vertices, domain, topology],
        Stage::Domain => [it.input_vertices, position, domain, 0],
        Stage::Geometry => {
            [program.input_primitive_number(), topology, program.stream_mask(), position]
        }
        Stage::Amplification => [program.payload_bytes(), 0, 0, 0],
        Stage::Mesh => [
            program.group_shared_bytes,
            0,
            program.payload_bytes(),
            it.output_vertices | it.output_primitives << 16,
        ],
        Stage::Pixel => {
            let depths =
                [SystemValue::Depth, SystemValue::DepthGreaterEqual, SystemValue::DepthLessEqual];
            let is_per_sample = |element: &Element| {
                element.is(SystemValue::SampleIndex)
                    || matches!(
                        element.interpolation,
                        InterpolationMode::Sample | InterpolationMode::NoPerspectiveSample
                    )
            };
            let writes_depth = depths.into_iter().any(|depth| outputs.has(depth));
            [
                u32::from(writes_depth) | u32::from(inputs.elements.iter().any(is_per_sample)) << 8,
                0,
                0,
                0,
            ]
        }
        _ => [0; 4],
    });
    info.extend(words(program.wave_size.map_or([0, u32::MAX], |it| [it.least, it.most])));
    info.extend([program.kind(), program.flags.has(VIEW_INSTANCING).into()]);
    info.extend(match program.stage {
        Stage::Geometry => (it.output_vertices as u16).to_le_bytes(),
        Stage::Mesh => [third.registers(0) as u8, topology as u8],
        _ => [third.registers(0) as u8, 0],
    });
    info.extend([inputs, outputs, third].map(|signature| signature.elements.len() as u8));
    info.push(inputs.registers(0) as u8);
    info.extend([0, 1, 2, 3].map(|stream| outputs.registers(stream) as u8));
    info.extend(words(if program.stage.has_groups() { program.threads } else { [0; 3] }));
    info
}

fn resource(range: &Range) -> [u32; 6] {
    let layout = match range.shape {
        Shape::ByteAddressBuffer | Shape::AccelerationStructure => 1,
        Shape::StructuredBuffer => 2 + u32::from(range.has_counter),
        _ => 0,
    };
    let kind = match range.class {
        RegisterClass::S => 1,
        RegisterClass::B => 2,
        RegisterClass::T => 3 + layout,
        RegisterClass::U => 6 + layout,
    };
    [
        kind,
        range.space,
        range.first_register,
        range.last_register(),
        range.shape as u32,
        range.has_64_bit_atomics.into(),
    ]
}

/// The semantic names and indices to which elements refer.
struct Tables {
    names: Vec<u8>,
    indices: Vec<u32>,
}

impl Tables {
    fn record(&mut self, element: &Element) -> Vec<u8> {
        const HAS_REGISTER: u8 = 0x40;
        let mut name_offset = 0;
        if element.system.is_none() {
            name_offset = self.names.len();
            self.names.extend(element.name.bytes().chain([0]));
        }
        let indices = element.indices.clone();
        let index_offset =
            self.indices.windows(indices.len()).position(|run| run == indices).unwrap_or_else(
                || {
                    self.indices.extend(&indices);
                    self.indices.len() - indices.len()
                },
            );
        let (row, start) = element
            .start
            .map_or((0, 0), |(row, column)| (row as u8, HAS_REGISTER | (column as u8) << 4));
        let mut record = words([name_offset as u32, index_offset as u32]);
        record.extend([element.rows() as u8, row, element.columns as u8 | start, element.kind()]);
        record.extend([
            element.part_type(),
            element.interpolation as u8,
            (element.stream as u8) << 4,
            0,
        ]);
        record
    }
}
