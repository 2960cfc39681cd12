//! Functions of the structured form: statements, instructions and what each one means.
//!
//! A value is defined once, and is visible in the rest of its block and the blocks nested there.
//! Whatever must outlive a block goes through a local. Nothing converts implicitly.

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use warpline_diagnostics::Span;

use crate::{
    AtomicOp, BinaryOp, Builtin, Constant, FunctionId, GlobalId, Intrinsic, Level, MeshArray,
    ReadKind, ResourceId, TypeId, UnaryOp,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(u32);
entity_impl!(LocalId, "local");

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub span: Span,
    /// Values of any type. `this`, `out` and `inout` are pointers; the caller makes any copies.
    pub parameters: Vec<Value>,
    pub result: TypeId,
    pub values: PrimaryMap<Value, TypeId>,
    /// The values of `min*` types, which a device may compute in 16 bits.
    pub relaxed: EntitySet<Value>,
    pub locals: PrimaryMap<LocalId, Local>,
    /// Running off the end returns an unspecified value.
    pub body: Block,
}

/// A variable of any type but a pointer, visible in the whole function. It starts unspecified.
#[derive(Clone, Debug)]
pub struct Local {
    pub name: String,
    pub ty: TypeId,
    pub precise: bool,
    pub span: Span,
}

/// Statements after a `Break`, `Continue` or `Return` are allowed, and never run.
pub type Block = Vec<Statement>;

/// An attribute on an `if` or a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hint {
    #[default]
    None,
    /// `[unroll]` or `[flatten]`.
    Remove,
    /// `[loop]` or `[branch]`.
    Keep,
}

/// The lanes that enter a statement together, and do not jump out of it, leave it together.
#[derive(Clone, Debug)]
pub enum Statement {
    Instruction(Instruction),
    If {
        condition: Value,
        then: Block,
        otherwise: Block,
        hint: Hint,
    },
    /// Runs `body` and then `step` for ever. `Continue` jumps to `step`. Either block may `Break`:
    /// a `while` tests at the top of `body`, and a `do` at the end of `step`.
    Loop {
        body: Block,
        step: Block,
        hint: Hint,
        span: Span,
    },
    /// A case that does not `Break` falls into the next.
    Switch {
        selector: Value,
        cases: Vec<Case>,
    },
    /// Leaves the innermost loop or switch.
    Break,
    Continue,
    Return(Option<Value>),
}

#[derive(Clone, Debug)]
pub struct Case {
    /// Constants of the selector's type.
    pub values: Vec<Constant>,
    pub is_default: bool,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    /// Of type void if the operation gives nothing.
    pub result: Value,
    pub op: Op,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Op {
    Constant(Constant),
    /// Zero in every leaf of the result's type.
    Zero,
    /// An index into the module's specialisation constants.
    SpecializationConstant(usize),

    /// The leaves of all operands in order, regrouped as the result's type. Each leaf is converted
    /// to the scalar type that it has in the result, so this is also every cast that keeps the
    /// number of leaves, and every initialiser list.
    Construct(Vec<Value>),
    /// The chosen leaves of any value, converted likewise: swizzles, splats and truncations.
    Shuffle(Value, Vec<u32>),
    /// The same bits as another scalar type of the same width, component by component.
    Bitcast(Value),
    /// These two work component by component on scalars, vectors and matrices of one type.
    Unary(UnaryOp, Value),
    Binary(BinaryOp, Value, Value),
    /// `condition` is one `Bool`, or one for each leaf.
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    /// The arguments have exactly the types of the built-in's row; `out` arguments are pointers.
    Builtin(Builtin, Vec<Value>),
    Call(FunctionId, Vec<Value>),

    /// These three give a pointer to the declared type.
    Local(LocalId),
    Global(GlobalId),
    Resource(ResourceId),
    /// A struct's member: of a value, as a value, or of a pointer, as a pointer.
    Member(Value, u32),
    /// An array's element, a matrix's row or a vector's component, by any integer type: of a
    /// value, as a value, or of a pointer, as a pointer.
    Index(Value, Value),
    Load(Value),
    Store {
        pointer: Value,
        value: Value,
    },
    /// Stores the components of `value` to the chosen leaves of a scalar, vector or matrix.
    StoreComponents {
        pointer: Value,
        components: Vec<u32>,
        value: Value,
    },
    /// On a scalar in `groupshared` memory, a buffer or a texture. The result has the pointee's
    /// type, and so have the operands, but for their signedness, which decides `Min` and `Max`.
    Atomic {
        op: AtomicOp,
        pointer: Value,
        value: Value,
        compare: Option<Value>,
    },

    /// A pointer to the struct in a constant buffer, a `tbuffer` or the push constants.
    Contents(Value),
    /// A pointer to `resource[index]` in a structured buffer, typed buffer or texture. In a
    /// byte-address buffer `index` counts bytes, and the result's type says what lies there. In a
    /// writable multisampled texture it ends with the sample.
    Element {
        resource: Value,
        index: Value,
    },
    /// A pointer to what lies at a `U64` address of the device, laid out as in a structured buffer.
    /// An alignment of 0 stands for that of the type.
    Pointee {
        address: Value,
        alignment: u32,
    },
    /// Increments a structured buffer's counter and gives the old value, or decrements it and
    /// gives the new one, as a `U32`.
    Counter {
        resource: Value,
        decrement: bool,
    },
    /// Four `U32`. For a buffer: the number of elements (bytes, if byte-addressed), then the
    /// stride. For a texture: its extents and then its layers, with the number of mip levels or
    /// samples in the last place.
    Dimensions {
        resource: Value,
        level: Option<Value>,
    },
    /// Gives as many of the texel's leading channels as the result's type has.
    TextureRead(Box<TextureRead>),

    /// An index into the entry point's inputs or outputs; the value has that varying's type.
    Input(usize),
    Output(usize, Value),
    /// An input, or one of a hull shader's own outputs, at one vertex or control point.
    VertexValue {
        index: usize,
        vertex: u32,
        is_output: bool,
    },
    /// A pointer to an array of a mesh shader's outputs, which can only be written.
    Outputs(MeshArray),
    Intrinsic(Intrinsic, Vec<Value>),
    /// Turns the pixel into a helper lane, which goes on running but writes nothing.
    Discard,
}

#[derive(Clone, Debug)]
pub struct TextureRead {
    pub kind: ReadKind,
    pub texture: Value,
    pub sampler: Option<Value>,
    /// With the array layer last, and without the mip level.
    pub coordinate: Value,
    pub level: Level<Value, Value>,
    /// The reference of a depth comparison.
    pub compare: Option<Value>,
    /// `I32` components. They must fold to constants unless this is a gather.
    pub offset: Option<Value>,
    /// The lowest mip level to use.
    pub clamp: Option<Value>,
    /// The sample of a multisampled texture.
    pub sample: Option<Value>,
    /// Whether it gives, in place of the texel, a `U32` that is 1 if all that it reads is mapped.
    pub asks_residency: bool,
}

impl Op {
    /// The values that the operation reads.
    pub fn operands(&self) -> Vec<Value> {
        match self {
            Op::Constant(_)
            | Op::Zero
            | Op::SpecializationConstant(_)
            | Op::Local(_)
            | Op::Global(_)
            | Op::Resource(_)
            | Op::Input(_)
            | Op::VertexValue { .. }
            | Op::Outputs(_)
            | Op::Discard => Vec::new(),
            Op::Construct(values)
            | Op::Builtin(_, values)
            | Op::Call(_, values)
            | Op::Intrinsic(_, values) => values.clone(),
            Op::Shuffle(value, _)
            | Op::Bitcast(value)
            | Op::Unary(_, value)
            | Op::Member(value, _)
            | Op::Load(value)
            | Op::Contents(value)
            | Op::Pointee { address: value, .. }
            | Op::Counter { resource: value, .. }
            | Op::Output(_, value) => vec![*value],
            Op::Binary(_, first, second)
            | Op::Index(first, second)
            | Op::Store { pointer: first, value: second }
            | Op::StoreComponents { pointer: first, value: second, .. }
            | Op::Element { resource: first, index: second } => vec![*first, *second],
            Op::Select { condition, if_true, if_false } => vec![*condition, *if_true, *if_false],
            Op::Atomic { pointer, value, compare, .. } => {
                [*pointer, *value].into_iter().chain(*compare).collect()
            }
            Op::Dimensions { resource, level } => [*resource].into_iter().chain(*level).collect(),
            Op::TextureRead(read) => {
                let mut values = vec![read.texture, read.coordinate];
                match read.level {
                    Level::Implicit => {}
                    Level::Bias(value) | Level::Explicit(value) => values.push(value),
                    Level::Gradient(x, y) => values.extend([x, y]),
                }
                let optional = [read.sampler, read.compare, read.offset, read.clamp, read.sample];
                values.extend(optional.into_iter().flatten());
                values
            }
        }
    }
}
