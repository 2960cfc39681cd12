//! Random pieces of inline SPIR-V, shaped by the grammar so that a fair share is right.

use std::ops::RangeInclusive;

use fastrand::Rng;
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op};

#[derive(Default)]
pub struct Piece {
    pub declarations: String,
    pub statements: String,
    /// Attributes for a parameter of the entry point.
    pub on_input: String,
    pub on_output: String,
}

const SCALARS: [&str; 12] = [
    "uint", "uint", "uint", "int", "float", "float", "float", "bool", "uint64_t", "double", "half",
    "int16_t",
];
const WORDS: [u32; 10] = [0, 0, 1, 1, 2, 3, 4, 16, 32, 64];

fn pick<T: Copy>(random: &mut Rng, among: &[T]) -> T {
    among[random.usize(..among.len())]
}

fn any_type(random: &mut Rng) -> String {
    [pick(random, &SCALARS), pick(random, &["", "", "", "2", "3", "4"])].concat()
}

/// Mostly `usual`, and else a type of the same length or any other.
fn type_near(random: &mut Rng, usual: &str) -> String {
    let lanes =
        usual.trim_start_matches(|it| !matches!(it, '2' | '3' | '4')).trim_start_matches("4_t");
    match random.u32(..10) {
        0 => any_type(random),
        1 | 2 => [pick(random, &SCALARS), lanes].concat(),
        _ => usual.to_owned(),
    }
}

/// A number from one of `ranges` that has a meaning.
fn known<T>(
    random: &mut Rng,
    ranges: &[RangeInclusive<u32>],
    meaning: fn(u32) -> Option<T>,
) -> u32 {
    let range = ranges[random.usize(..ranges.len())].clone();
    std::iter::repeat_with(|| random.u32(range.clone()))
        .find(|&number| meaning(number).is_some())
        .unwrap()
}

fn words(random: &mut Rng) -> String {
    (0..pick(random, &[0, 0, 0, 1, 1, 3])).map(|_| format!(", {}", pick(random, &WORDS))).collect()
}

pub fn any(random: &mut Rng) -> Piece {
    match random.u32(..16) {
        0 => {
            let number = known(random, &[0..=71, 4000..=7000, 4000..=7000], Capability::from_u32);
            Piece {
                statements: format!("[[vk::ext_capability({number})]] uint unused = 0;"),
                ..Piece::default()
            }
        }
        1 => {
            let number = known(random, &[0..=39, 4000..=5400], ExecutionMode::from_u32);
            let suffix = pick(random, &["", "", "", "_id"]);
            Piece {
                statements: format!("vk::ext_execution_mode{suffix}({number}{});", words(random)),
                ..Piece::default()
            }
        }
        2 | 3 => built_in(random),
        4 | 5 => decoration(random),
        6 => own_type(random),
        7 | 8 => {
            let operands = vec![OperandKind::IdRef; pick(random, &[1, 1, 2, 2, 3])];
            let attribute = format!("{}, \"GLSL.std.450\"", random.u32(..83));
            instruction(random, &attribute, &operands, true, false)
        }
        _ => {
            let ranges = [
                57..=68,
                77..=84,
                109..=124,
                126..=152,
                154..=191,
                154..=191,
                194..=225,
                227..=242,
                333..=366,
                333..=366,
                0..=7000,
            ];
            let op = Op::from_u32(known(random, &ranges, Op::from_u32)).unwrap();
            let all = INSTRUCTION_TABLE.get(op).operands;
            let given = all
                .iter()
                .filter(|it| !matches!(it.kind, OperandKind::IdResult | OperandKind::IdResultType));
            let count = |quantifier| {
                if quantifier == OperandQuantifier::One {
                    1
                } else {
                    pick(random, &[0, 0, 1, 1, 2])
                }
            };
            let counts = Vec::from_iter(given.clone().map(|it| it.quantifier).map(count));
            let operands =
                Vec::from_iter(given.zip(counts).flat_map(|(it, count)| vec![it.kind; count]));
            let has_result = all.iter().any(|it| it.kind == OperandKind::IdResult);
            let takes_pointer = matches!(op as u32, 60..=68 | 227..=242 | 5614 | 5615 | 6035);
            instruction(random, &(op as u32).to_string(), &operands, has_result, takes_pointer)
        }
    }
}

fn instruction(
    random: &mut Rng,
    attribute: &str,
    operands: &[OperandKind],
    has_result: bool,
    takes_pointer: bool,
) -> Piece {
    let (usual, mut piece) = (any_type(random), Piece::default());
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for (index, kind) in operands.iter().enumerate() {
        let ty = type_near(random, &usual);
        let (parameter, argument) = match kind {
            OperandKind::IdScope => {
                ("uint".to_owned(), pick(random, &[3, 3, 3, 3, 1, 1, 2, 4, 5, 0]).to_string())
            }
            OperandKind::IdMemorySemantics => (
                "uint".to_owned(),
                pick(random, &[0, 0, 0, 0x48, 0x108, 0x42, 0x44, 0x10, 0x40, 0x2044, 0x8000])
                    .to_string(),
            ),
            OperandKind::IdRef if takes_pointer && index == 0 || random.u32(..30) == 0 => {
                let (declaration, place) = pick(
                    random,
                    &[
                        ("RWStructuredBuffer<T> NAME;", "[1]"),
                        ("StructuredBuffer<T> NAME;", "[1]"),
                        ("groupshared T NAME[2];", "[1]"),
                        ("static T NAME;", ""),
                        ("T NAME;", ""),
                        ("vk::BufferPointer<T> NAME;", ".Get()"),
                    ],
                );
                piece.declarations +=
                    &declaration.replace('T', &ty).replace("NAME", &format!("place{index}"));
                (format!("[[vk::ext_reference]] {ty}"), format!("place{index}{place}"))
            }
            OperandKind::IdRef if random.u32(..4) == 0 => {
                let ty = if index > 1 { "uint".to_owned() } else { ty };
                (ty.clone(), format!("({ty}){}", pick(random, &WORDS)))
            }
            OperandKind::IdRef => (ty.clone(), format!("({ty})Data[{index}]")),
            _ => ("[[vk::ext_literal]] uint".to_owned(), pick(random, &WORDS[..7]).to_string()),
        };
        parameters.push(format!("{parameter} operand{index}"));
        arguments.push(argument);
    }
    let result = if has_result { type_near(random, &usual) } else { "void".to_owned() };
    let extra = if random.u32(..8) == 0 { any_decoration(random) } else { String::new() };
    piece.declarations += &format!(
        "RWStructuredBuffer<uint> Data;\n{extra} [[vk::ext_instruction({attribute})]] {result} piece({});",
        parameters.join(", ")
    );
    let call = format!("piece({})", arguments.join(", "));
    piece.statements = if has_result {
        format!("if (Data[9]) Data[0] = (uint){call};")
    } else {
        format!("if (Data[9]) {call};")
    };
    piece
}

fn built_in(random: &mut Rng) -> Piece {
    let number = known(random, &[0..=43, 0..=43, 4416..=5400], BuiltIn::from_u32);
    let ty = pick(
        random,
        &[
            "uint", "uint", "uint", "int", "uint3", "int3", "uint4", "float", "float2", "float3",
            "float4", "bool", "uint2",
        ],
    );
    let (array, element) =
        pick(random, &[("", ""), ("", ""), ("", ""), ("", ""), ("[1]", "[0]"), ("[3]", "[2]")]);
    let (declaration, statement) = match random.u32(..3) {
        0 => (
            format!("[[vk::ext_builtin_output({number})]] static"),
            format!("piece{element} = ({ty})Data[0];"),
        ),
        _ => (
            format!("[[vk::ext_builtin_input({number})]] static const"),
            format!("Data[0] = (uint)piece{element};"),
        ),
    };
    Piece {
        declarations: format!("RWStructuredBuffer<uint> Data; {declaration} {ty} piece{array};"),
        statements: statement,
        ..Piece::default()
    }
}

fn any_decoration(random: &mut Rng) -> String {
    let number = known(random, &[0..=47, 0..=47, 0..=47, 4400..=5640], Decoration::from_u32);
    match random.u32(..12) {
        0 => format!(
            "[[vk::ext_decorate_string({}, \"text\")]]",
            pick(random, &[5635, 5636, number])
        ),
        1 => format!("[[vk::ext_decorate_id({number}, 1)]]"),
        2 => format!("[[vk::ext_decorate(11, {})]]", known(random, &[0..=43], BuiltIn::from_u32)),
        _ => format!("[[vk::ext_decorate({number}{})]]", words(random)),
    }
}

fn decoration(random: &mut Rng) -> Piece {
    let attributes: String =
        (0..pick(random, &[1, 1, 1, 2])).map(|_| any_decoration(random)).collect();
    let (declaration, statement) = pick(
        random,
        &[
            ("@ RWStructuredBuffer<uint> piece;", "piece[0] += 1;"),
            ("@ RWTexture2D<float> piece;", "piece[uint2(0, 0)] += 1;"),
            ("@ Texture2D<float> piece;", "Data[0] = piece[uint2(0, 0)];"),
            ("struct S { float a; @ float4 b; }; ConstantBuffer<S> piece;", "Data[0] = piece.b.y;"),
            (
                "struct S { float a; @ float2x2 b; }; RWStructuredBuffer<S> piece;",
                "piece[0].b += 1;",
            ),
            ("@ groupshared float piece;", "piece = Data[1]; Data[0] = piece;"),
            ("", "@ float piece = Data[1]; Data[0] = piece * 2;"),
            ("", "input"),
            ("", "input"),
            ("", "output"),
        ],
    );
    match statement {
        "input" => Piece { on_input: attributes, ..Piece::default() },
        "output" => Piece { on_output: attributes, ..Piece::default() },
        _ => Piece {
            declarations: format!(
                "RWStructuredBuffer<float> Data; {}",
                declaration.replace('@', &attributes)
            ),
            statements: statement.replace('@', &attributes),
            ..Piece::default()
        },
    }
}

/// A type, and a value of it that goes through some kind of variable.
fn own_type(random: &mut Rng) -> Piece {
    let constant = |word: u32| format!("vk::integral_constant<uint, {word}> ");
    let literal = |word: u32| format!(", vk::Literal<{}> ", constant(word));
    let inner = any_type(random);
    let (opcode, operands) = match random.u32(..8) {
        0 | 1 => (21, literal(pick(random, &[8, 8, 16, 32, 64, 7])) + &literal(random.u32(..2))),
        2 => (22, literal(pick(random, &[8, 16, 32, 64]))),
        3 => (23, format!(", {inner}{}", literal(random.u32(1..6)))),
        4 => (28, format!(", {inner}, {}", constant(random.u32(..4)))),
        5 => (32, format!("{}, {inner}", literal(pick(random, &[5349, 5349, 4, 7, 12, 6])))),
        6 => (
            4456,
            format!(
                ", {inner}, {}, {1}, {1}, {2}",
                constant(3),
                constant(8),
                constant(random.u32(..4))
            ),
        ),
        _ => (pick(random, &[19, 20, 26, 30, 4472, 5341, 1]), String::new()),
    };
    let ty = match pick(random, &[0, 0, 1, 2, 4, 8, 16]) {
        0 => format!("vk::SpirvOpaqueType<{opcode}{operands}>"),
        size => format!("vk::SpirvType<{opcode}, {size}, {size}{operands}>"),
    };
    let (declaration, statement) = pick(
        random,
        &[
            ("", "Own own = make(); if (Data[0]) own = make(); take(own);"),
            ("", "Own own[4]; own[Data[0]] = make(); take(own[Data[1]]);"),
            ("", "Own own; for (uint i = 0; i < Data[0]; i++) { take(own); own = make(); }"),
            ("", "Own own = make(), other = make(); if (Data[0]) own = other; take(own);"),
            ("groupshared Own own[2];", "own[Data[0]] = make(); take(own[1]);"),
            ("RWStructuredBuffer<Own> own;", "own[0] = own[1];"),
            (
                "struct S { uint a; Own b, c; }; RWStructuredBuffer<S> own;",
                "own[0].c = make(); take(own[1].b);",
            ),
            ("Own own;", "take(own);"),
            ("vk::BufferPointer<Own> own;", "take(own.Get()); own.Get() = make();"),
        ],
    );
    let declarations = format!(
        "RWStructuredBuffer<uint> Data; using Own = {ty};\n[[vk::ext_instruction(1)]] Own make();\n\
         [[vk::ext_instruction(83)]] Own take(Own own);\n{declaration}"
    );
    Piece { declarations, statements: statement.to_owned(), ..Piece::default() }
}
