//! Describes the entry points, their signatures and their resources in the module's metadata.

use warpline_shader_ir::{RegisterClass, Scalar, Stage};

use crate::Program;
use crate::llvm::{MetadataId, Module, Type, TypeId, Value};

use crate::program::Definition;
use crate::resources::{Range, Shape, component_type};
use crate::signature::{Element, Signature, Signatures};

/// The keys of the lists of optional properties.
mod tag {
    pub const ENTRY_FLAGS: u32 = 0;
    pub const ENTRY_GEOMETRY: u32 = 1;
    pub const ENTRY_DOMAIN: u32 = 2;
    pub const ENTRY_HULL: u32 = 3;
    pub const ENTRY_THREADS: u32 = 4;
    pub const ENTRY_BINDING_SPACE: u32 = 5;
    pub const ENTRY_PAYLOAD_BYTES: u32 = 6;
    pub const ENTRY_ATTRIBUTE_BYTES: u32 = 7;
    pub const ENTRY_KIND: u32 = 8;
    pub const ENTRY_MESH: u32 = 9;
    pub const ENTRY_AMPLIFICATION: u32 = 10;
    pub const ENTRY_WAVE_SIZE: u32 = 11;
    pub const ENTRY_WAVE_SIZES: u32 = 23;
    pub const RESOURCE_CHANNEL_TYPE: u32 = 0;
    pub const RESOURCE_STRIDE: u32 = 1;
    pub const RESOURCE_64_BIT_ATOMICS: u32 = 3;
    pub const ELEMENT_STREAM: u32 = 0;
    pub const ELEMENT_USED_COLUMNS: u32 = 3;
}

/// One operand of a node.
enum Field<'a> {
    Value(Value),
    Text(&'a str),
    Node(Option<MetadataId>),
}

fn number(value: u32) -> Field<'static> {
    Field::Value(Value::i32(value))
}

/// A node of these fields; an empty list is written as `null`.
fn node<'a>(
    module: &mut Module,
    fields: impl IntoIterator<Item = Field<'a>>,
) -> Option<MetadataId> {
    let operand = |field| match field {
        Field::Value(value) => Some(module.metadata_value(value)),
        Field::Text(text) => Some(module.string(text)),
        Field::Node(node) => node,
    };
    let operands: Vec<_> = fields.into_iter().map(operand).collect();
    operands.iter().any(Option::is_some).then(|| module.node(operands))
}

pub fn describe(program: &Program, module: &mut Module) {
    let classes =
        [RegisterClass::T, RegisterClass::U, RegisterClass::B, RegisterClass::S].map(|class| {
            let ranges: Vec<_> = program
                .resources
                .bound(class)
                .map(|range| Field::Node(resource(module, range)))
                .collect();
            Field::Node(node(module, ranges))
        });
    let resources = node(module, classes);
    let signatures = signatures(module, program);
    // A library's first entry has no function, and holds what belongs to all.
    let [function, name] = match program.is_library {
        true => [Field::Node(None), Field::Text("")],
        false => [function(&program.definitions[0]), Field::Text(&program.name)],
    };
    let entry = [
        function,
        name,
        Field::Node(signatures),
        Field::Node(resources),
        Field::Node({
            let properties = entry_properties(module, program, !program.is_library);
            node(module, properties)
        }),
    ];
    let mut entries = vec![node(module, entry)];
    let mut exports: Vec<_> = program.exports.iter().collect();
    exports.sort_by_key(|export| &export.name);
    entries.extend(exports.iter().map(|entry| export(module, entry)));

    let model = [Field::Text(program.profile_prefix()), number(6), number(program.model_minor)];
    let named = [
        (
            "llvm.ident",
            vec![node(module, [Field::Text(concat!("warpline ", env!("CARGO_PKG_VERSION")))])],
        ),
        ("dx.version", vec![node(module, [number(1), number(program.model_minor)])]),
        ("dx.valver", vec![node(module, [number(1), number(program.validator_minor())])]),
        ("dx.shaderModel", vec![node(module, model)]),
        ("dx.resources", vec![resources]),
        ("dx.typeAnnotations", vec![annotations(module, &exports)]),
        ("dx.viewIdState", vec![view_state(module, program)]),
        ("dx.entryPoints", entries),
    ];
    let present = named
        .into_iter()
        .filter_map(|(name, nodes)| Some((name, nodes.into_iter().collect::<Option<_>>()?)));
    module.named_metadata.extend(present);
}

fn function(definition: &Definition) -> Field<'static> {
    Field::Value(Value::Function(definition.function))
}

fn signatures(module: &mut Module, program: &Program) -> Option<MetadataId> {
    let Signatures { inputs, outputs, third } = &program.signatures;
    let signatures = [inputs, outputs, third].map(|it| Field::Node(signature(module, it)));
    node(module, signatures)
}

fn export(module: &mut Module, entry: &Program) -> Option<MetadataId> {
    let mut properties = vec![number(tag::ENTRY_KIND), number(entry.stage.number().into())];
    properties.extend(entry_properties(module, entry, true));
    for (tag, bytes) in [tag::ENTRY_PAYLOAD_BYTES, tag::ENTRY_ATTRIBUTE_BYTES]
        .into_iter()
        .zip(entry.definitions[0].parameter_bytes())
    {
        properties.extend([number(tag), number(*bytes)]);
    }
    properties.extend([number(tag::ENTRY_BINDING_SPACE), Field::Node(node(module, [number(0)]))]);
    let (properties, signatures) = (node(module, properties), signatures(module, entry));
    let name = Field::Text(&entry.name);
    node(
        module,
        [
            function(&entry.definitions[0]),
            name,
            Field::Node(signatures),
            Field::Node(None),
            Field::Node(properties),
        ],
    )
}

/// The directions of each exported function's result and parameters.
fn annotations(module: &mut Module, exports: &[&Program]) -> Option<MetadataId> {
    const FUNCTIONS: u32 = 1;
    const OUT_INOUT_IN: [u32; 3] = [1, 2, 0];
    let mut fields = vec![number(FUNCTIONS)];
    exports.first()?;
    for definition in exports.iter().flat_map(|export| &export.definitions) {
        let empty = Some(module.node([]));
        let directions = OUT_INOUT_IN[..=definition.parameter_bytes().len()].iter();
        let parameters: Vec<_> = directions
            .map(|&it| {
                Field::Node(node(module, [number(it), Field::Node(empty), Field::Node(empty)]))
            })
            .collect();
        fields.extend([function(definition), Field::Node(node(module, parameters))]);
    }
    node(module, fields)
}

/// Without `has_function`, only what belongs to a whole library.
fn entry_properties(
    module: &mut Module,
    program: &Program,
    has_function: bool,
) -> Vec<Field<'static>> {
    let mut properties = Vec::new();
    let flags = program.flags.metadata_bits();
    if flags != 0 {
        properties
            .extend([number(tag::ENTRY_FLAGS), Field::Value(Value::Scalar(TypeId::I64, flags))]);
    }
    if !has_function {
        return properties;
    }
    if let Some((tag, fields)) = stage_properties(module, program) {
        properties.extend([number(tag), Field::Node(node(module, fields))]);
    }
    if let Some(size) = program.wave_size {
        // A single size has no upper end.
        let range = [
            size.least,
            if size.exact().is_some() { 0 } else { size.most },
            size.preferred.unwrap_or(0),
        ];
        let (tag, sizes) = if program.model_minor >= 8 {
            (tag::ENTRY_WAVE_SIZES, &range[..])
        } else {
            (tag::ENTRY_WAVE_SIZE, &range[..1])
        };
        properties
            .extend([number(tag), Field::Node(node(module, sizes.iter().copied().map(number)))]);
    }
    properties
}

fn stage_properties(module: &mut Module, program: &Program) -> Option<(u32, Vec<Field<'static>>)> {
    let numbers = |values: &[u32]| Vec::from_iter(values.iter().copied().map(number));
    let (it, topology, domain) =
        (program.primitives, program.topology_number(), program.domain_number());
    let mut after_threads = |values: &[u32]| {
        let threads = Field::Node(node(module, numbers(&program.threads)));
        [threads].into_iter().chain(numbers(values)).collect()
    };
    Some(match program.stage {
        Stage::Compute => (tag::ENTRY_THREADS, numbers(&program.threads)),
        Stage::Geometry => (
            tag::ENTRY_GEOMETRY,
            numbers(&[
                program.input_primitive_number(),
                it.output_vertices,
                program.stream_mask(),
                topology,
                it.instances,
            ]),
        ),
        Stage::Domain => (tag::ENTRY_DOMAIN, numbers(&[domain, it.input_vertices])),
        Stage::Hull => {
            let mut fields = vec![function(&program.definitions[1])];
            fields.extend(numbers(&[
                it.input_vertices,
                it.output_vertices,
                domain,
                1 + it.partitioning as u32,
                topology,
            ]));
            fields.push(Field::Value(Value::Scalar(
                TypeId::FLOAT,
                it.largest_factor.unwrap_or(64f32.to_bits()).into(),
            )));
            (tag::ENTRY_HULL, fields)
        }
        Stage::Mesh => (
            tag::ENTRY_MESH,
            after_threads(&[
                it.output_vertices,
                it.output_primitives,
                topology,
                program.payload_bytes(),
            ]),
        ),
        Stage::Amplification => {
            (tag::ENTRY_AMPLIFICATION, after_threads(&[program.payload_bytes()]))
        }
        _ => return None,
    })
}

/// The sizes of the signatures, with the tables of the outputs that the view and each input may affect.
fn view_state(module: &mut Module, program: &Program) -> Option<MetadataId> {
    if program.is_library || matches!(program.stage, Stage::Compute | Stage::Amplification) {
        return None;
    }
    let mut words = vec![program.signatures.inputs.positions(0)];
    for (index, it) in program.dependencies().iter().enumerate() {
        let reads_patch = program.stage == Stage::Domain && index == 1;
        words.push(if reads_patch { it.inputs } else { it.outputs }.positions(it.stream));
        words.extend(it.view_mask().chain(it.table(it.inputs.positions(0))));
    }
    let ty = module.intern_type(Type::Array { element: TypeId::I32, length: words.len() as u32 });
    let words = module.aggregate(ty, words.into_iter().map(u64::from).collect());
    node(module, [Field::Value(words)])
}

fn signature(module: &mut Module, signature: &Signature) -> Option<MetadataId> {
    let elements =
        (0..).zip(&signature.elements).map(|(id, each)| Field::Node(element(module, id, each)));
    let elements: Vec<_> = elements.collect();
    node(module, elements)
}

fn element(module: &mut Module, id: u32, element: &Element) -> Option<MetadataId> {
    let byte = |value: u8| Field::Value(Value::i8(value));
    let (row, column) = element.start.unwrap_or((u32::MAX, u32::MAX));
    let indices = node(module, element.indices.iter().map(|&index| number(index)));
    let usage = [
        [tag::ELEMENT_STREAM, element.stream],
        [tag::ELEMENT_USED_COLUMNS, element.used_columns.into()],
    ];
    let usage = node(module, usage.into_iter().filter(|pair| pair[1] != 0).flatten().map(number));
    let fields = [
        number(id),
        Field::Text(&element.name),
        byte(component_type(element.scalar)),
        byte(element.kind()),
        Field::Node(indices),
        byte(element.interpolation as u8),
        number(element.rows()),
        byte(element.columns as u8),
        number(row),
        byte(column as u8),
        Field::Node(usage),
    ];
    node(module, fields)
}

fn resource(module: &mut Module, range: &Range) -> Option<MetadataId> {
    let flag = |value: bool| Field::Value(Value::bool(value));
    let mut fields = vec![
        number(range.id),
        Field::Value(range.symbol.unwrap_or_else(|| Value::Undefined(range.symbol_type(module)))),
        Field::Text(&range.name),
        number(range.space),
        number(range.first_register),
        number(range.count),
    ];
    match range.class {
        // The zero is a multisampled texture's number of samples, left to the view.
        RegisterClass::T => fields.extend([number(range.shape as u32), number(0)]),

        RegisterClass::U => fields.extend([
            number(range.shape as u32),
            flag(range.globally_coherent),
            flag(range.has_counter),
            flag(range.rasterizer_ordered),
        ]),
        RegisterClass::B => fields.push(number(range.bytes)),
        RegisterClass::S => fields.push(number(range.compares.into())),
    }
    let mut properties = match range.shape {
        Shape::StructuredBuffer => vec![tag::RESOURCE_STRIDE, range.bytes],
        Shape::ByteAddressBuffer | Shape::ConstantBuffer | Shape::Sampler => Vec::new(),
        Shape::AccelerationStructure => {
            vec![tag::RESOURCE_CHANNEL_TYPE, component_type(Scalar::I32).into()]
        }
        _ => vec![tag::RESOURCE_CHANNEL_TYPE, range.channel_type()],
    };
    if range.has_64_bit_atomics {
        properties.extend([tag::RESOURCE_64_BIT_ATOMICS, 1]);
    }
    fields.push(Field::Node(node(module, properties.into_iter().map(number))));
    node(module, fields)
}
