//! The `RDAT` part: what Direct3D reads of a library's functions, resources and subobjects.

use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::{Stage, Subobject, SubobjectKind};

use super::words;
use crate::Program;
use crate::program::{Definition, LIBRARY_KIND};

const VERSION: u32 = 0x10;
const NONE: u32 = u32::MAX;
const STRINGS: u32 = 1;
const INDICES: u32 = 2;
const RESOURCES: u32 = 3;
const FUNCTIONS: u32 = 4;
const BYTES: u32 = 5;
const SUBOBJECTS: u32 = 6;

/// Keeps each run once, and gives its start.
fn intern<T: Clone + PartialEq>(runs: &mut Vec<Vec<T>>, run: Vec<T>) -> u32 {
    let index = runs.iter().position(|known| *known == run).unwrap_or_else(|| {
        runs.push(run);
        runs.len() - 1
    });
    runs[..index].iter().map(|run| run.len() as u32).sum()
}

fn table(records: Vec<Vec<u32>>) -> Vec<u8> {
    let header = records.first().map(|first| [records.len() as u32, 4 * first.len() as u32]);
    words(header.into_iter().flatten().chain(records.concat()))
}

/// The first Shader Model 6.`x` whose drivers can take a function.
fn least_model(entry: &Program, definition: &Definition) -> u32 {
    let for_code =
        definition.latest_operation.max(definition.flags.least_model(entry.validator_minor()));
    let for_entry = match (entry.stage, entry.wave_size) {
        _ if entry.validator_minor() < 8 || definition.is_patch_function => 0,
        (_, Some(size)) if size.exact().is_none() => 8,
        (stage, size) if size.is_some() || stage.has_groups() && definition.takes_derivatives => 6,
        (Stage::Amplification | Stage::Mesh, _) => 5,
        (stage, _) if stage.is_ray_tracing() => 3,
        _ => 0,
    };
    for_code.max(for_entry)
}

/// `name` is the place of its name among the strings, and `resources` that of its list among the indices.
fn function(entry: &Program, definition: &Definition, name: u32, resources: u32) -> Vec<u32> {
    const TAKES_DERIVATIVES: u64 = 1 << 40;
    const NEEDS_GROUP: u64 = 1 << 41;
    let [payload, attributes] =
        [0, 1].map(|index| definition.parameter_bytes().get(index).copied().unwrap_or(0));
    let (stage, mut features) = (entry.stage.number(), definition.flags.feature_bits());
    let kind = u32::from(if definition.is_patch_function { LIBRARY_KIND } else { stage });
    let mut later_fields = Vec::new();
    if entry.validator_minor() >= 8 {
        features |= u64::from(definition.takes_derivatives) * TAKES_DERIVATIVES;
        features |= u64::from(definition.needs_group) * NEEDS_GROUP;
        later_fields = vec![entry.wave_size.map_or(0, |size| size.least | size.most << 8), NONE];
    }
    let target = kind << 16 | 6 << 4 | least_model(entry, definition);
    // No function depends on another, since all calls are inlined.
    let fields = [
        name,
        name,
        resources,
        NONE,
        kind,
        payload,
        attributes,
        features as u32,
        (features >> 32) as u32,
        1 << stage,
        target,
    ];
    [&fields[..], &later_fields].concat()
}

/// The features that each entry point in such a part needs.
pub fn function_features(part: &[u8]) -> Vec<u64> {
    let all = Vec::from_iter(part.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    let offsets = all.iter().skip(2).take(all.get(1).map_or(0, |&count| count as usize));
    let records = offsets.filter_map(|&offset| match all.get(offset as usize / 4..)? {
        [FUNCTIONS, _, count, bytes @ (44..), records @ ..] => {
            Some(records.chunks_exact(*bytes as usize / 4).take(*count as usize))
        }
        _ => None,
    });
    let entries = records.flatten().filter(|record| record[4] != u32::from(LIBRARY_KIND));
    entries.map(|record| u64::from(record[7]) | u64::from(record[8] & 0xff) << 32).collect()
}

fn subobject(
    subobject: &Subobject,
    string: &mut impl FnMut(&str) -> u32,
    indices: &mut Vec<Vec<u32>>,
    bytes: &mut Vec<Vec<u8>>,
) -> Result<Vec<u32>, Diagnostic> {
    use SubobjectKind::*;
    const RECORD_WORDS: usize = 6;
    let Subobject { name, kind, texts, numbers, span } = subobject;
    let name = string(name);
    let (number, fields) = match kind {
        Config => (0, numbers.clone()),
        GlobalRootSignature | LocalRootSignature => {
            let is_local = *kind == LocalRootSignature;
            let signature = words(crate::root_signature::subobject(&texts[0], *span, is_local)?);
            let length = signature.len() as u32;
            (1 + u32::from(is_local), vec![intern(bytes, signature), length])
        }
        Association => {
            let associated = string(&texts[0]);
            let mut exports = Vec::from_iter(
                texts[1].split(';').map(str::trim).filter(|it| !it.is_empty()).map(string),
            );
            exports.insert(0, exports.len() as u32);
            (8, vec![associated, intern(indices, exports)])
        }
        ShaderConfig => (9, numbers.clone()),
        PipelineConfig => (10, numbers.clone()),
        TriangleHitGroup | ProceduralHitGroup => {
            let shaders = texts.iter().map(|text| string(text));
            (11, [u32::from(*kind == ProceduralHitGroup)].into_iter().chain(shaders).collect())
        }
        PipelineConfigWithFlags => (12, numbers.clone()),
    };
    let mut record = [vec![number, name], fields].concat();
    record.resize(RECORD_WORDS, 0);
    Ok(record)
}

pub fn part(program: &Program, subobjects: &[Subobject]) -> Result<Vec<u8>, Diagnostic> {
    let (mut strings, mut indices) = (vec![vec![0]], Vec::new());
    let mut string = |text: &str| intern(&mut strings, text.bytes().chain([0]).collect());
    let mut resources = Vec::new();
    for range in program.resources.all_bound() {
        let flags = u32::from(range.globally_coherent)
            | u32::from(range.has_counter) << 1
            | u32::from(range.rasterizer_ordered) << 2
            | u32::from(range.has_64_bit_atomics) << 4;
        resources.push(vec![
            range.class_number().into(),
            range.shape as u32,
            range.id,
            range.space,
            range.first_register,
            range.last_register(),
            string(&range.name),
            flags,
        ]);
    }
    let mut functions = Vec::new();
    for (entry, definition) in
        program.exports.iter().flat_map(|entry| entry.definitions.iter().map(move |it| (entry, it)))
    {
        let used = program
            .resources
            .all_bound()
            .zip(0..)
            .filter(|(range, _)| definition.resources.contains(&range.resource));
        let mut used: Vec<u32> = used.map(|(_, index)| index).collect();
        used.insert(0, used.len() as u32);
        let used = if used[0] == 0 { NONE } else { intern(&mut indices, used) };
        functions.push(function(entry, definition, string(&definition.name), used));
    }

    let mut bytes = Vec::new();
    let subobjects = subobjects
        .iter()
        .map(|it| subobject(it, &mut string, &mut indices, &mut bytes))
        .collect::<Result<_, _>>()?;

    let mut strings = strings.concat();
    strings.resize(strings.len().next_multiple_of(4), 0);
    let mut tables = vec![
        (STRINGS, strings),
        (RESOURCES, table(resources)),
        (FUNCTIONS, table(functions)),
        (INDICES, words(indices.concat())),
        (BYTES, bytes.concat()),
        (SUBOBJECTS, table(subobjects)),
    ];
    tables.retain(|(_, contents)| !contents.is_empty());
    let (mut header, mut body) = (vec![VERSION, tables.len() as u32], Vec::new());
    for (kind, contents) in &tables {
        header.push((8 + 4 * tables.len() + body.len()) as u32);
        body.extend(words([*kind, contents.len() as u32]).iter().chain(contents));
    }
    Ok([words(header), body].concat())
}
