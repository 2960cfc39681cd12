//! The checked program: every name is resolved, every conversion is spelled out, and whatever is
//! constant has been folded.

use warpline_diagnostics::Span;
use warpline_shader_ir as ir;

use crate::types::{StructId, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VariableId(pub usize);

/// Names the value or place that a [`Step`] evaluates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SlotId(pub usize);

#[derive(Default)]
pub struct Program<'a> {
    pub structs: Vec<Struct<'a>>,
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
    /// Each with its type, which is still missing from the IR's description.
    pub resources: Vec<(Type<'a>, ir::Resource)>,
    pub specialization_constants: Vec<ir::SpecializationConstant>,
    pub formats: Vec<(String, Vec<u32>)>,
    pub subobjects: Vec<ir::Subobject>,
    pub inline: Vec<ir::Inline>,
    pub inline_types: Vec<ir::Inline>,
    pub entries: Vec<Entry<'a>>,
}

pub struct Entry<'a> {
    /// Its functions and payloads are still missing.
    pub point: ir::EntryPoint,
    pub function: FunctionId,
    pub patch_function: Option<FunctionId>,
    pub payloads: Vec<Expression<'a>>,
}

pub struct Struct<'a> {
    pub name: &'a str,
    /// What is stored: base classes first, and one member for each run of bit-fields.
    pub members: Vec<Member<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub name: &'a str,
    pub ty: Type<'a>,
    pub row_major: bool,
    pub precise: bool,
    pub offset: Option<u32>,
    pub vulkan_offset: Option<u32>,
    pub inline: Option<usize>,
}

impl<'a> Member<'a> {
    pub fn new(name: &'a str, ty: Type<'a>) -> Self {
        Member {
            name,
            ty,
            row_major: false,
            precise: false,
            offset: None,
            vulkan_offset: None,
            inline: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Local,
    /// `this`, or a parameter that stands for the caller's place.
    Reference,
    Static,
    GroupShared,
    /// With the index of its inline SPIR-V.
    BuiltInOutput(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub ty: Type<'a>,
    pub storage: Storage,
    pub precise: bool,
    /// Whether anything may store to it.
    pub is_written: bool,
    pub span: Span,
}

impl Variable<'_> {
    pub fn is_in_function(&self) -> bool {
        matches!(self.storage, Storage::Local | Storage::Reference)
    }
}

pub struct Function<'a> {
    pub name: &'a str,
    pub span: Span,
    pub result: Type<'a>,
    pub has_object: bool,
    /// With `this` first.
    pub parameters: Vec<VariableId>,
    /// `None` if the function is only declared.
    pub body: Option<&'a [Statement<'a>]>,
    pub calls: Vec<(FunctionId, Span)>,
    /// The `groupshared` variable that it hands to `DispatchMesh`.
    pub mesh_payload: Option<VariableId>,
}

#[derive(Clone, Copy, Debug)]
pub enum Statement<'a> {
    Evaluate(Expression<'a>),
    If(Expression<'a>, &'a [Statement<'a>], &'a [Statement<'a>], ir::Hint),
    /// As in the IR: `body` and then `step`, until one of them breaks.
    Loop {
        body: &'a [Statement<'a>],
        step: &'a [Statement<'a>],
        hint: ir::Hint,
        span: Span,
    },
    Switch(Expression<'a>, &'a [Case<'a>]),
    Break,
    Continue,
    Return(Option<Expression<'a>>),
}

#[derive(Clone, Copy, Debug)]
pub struct Case<'a> {
    pub values: &'a [ir::Constant],
    pub is_default: bool,
    pub body: &'a [Statement<'a>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Not a place.
    Value,
    ReadOnly,
    Writable,
}

#[derive(Clone, Copy, Debug)]
pub struct Expression<'a> {
    pub kind: Kind<'a>,
    pub ty: Type<'a>,
    pub access: Access,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind<'a> {
    /// One constant for each scalar, in the order of an initialiser list.
    Constant(&'a [ir::Constant]),
    Variable(VariableId),
    /// An index into the program's resources.
    Resource(usize),
    /// The one payload of this kind and type. As an intrinsic's operand it is named, not read.
    Payload(ir::Payload),
    Outputs(ir::MeshArray),
    Member(&'a Expression<'a>, u32),
    Index(&'a Expression<'a>, &'a Expression<'a>),
    /// Components of a scalar, vector or matrix.
    Swizzle(&'a Expression<'a>, &'a [u32]),
    /// Bits of an integer.
    BitField {
        storage: &'a Expression<'a>,
        offset: u32,
        width: u32,
    },
    /// The struct in a constant buffer.
    Contents(&'a Expression<'a>),
    /// A resource's element.
    Element(&'a Expression<'a>, &'a Expression<'a>),
    /// What lies at an address of the device, with the alignment of [`ir::Op::Pointee`].
    Pointee(&'a Expression<'a>, u32),
    /// A pointer to a place, or to a copy of a value. Its `ty` is that of the operand.
    Address(&'a Expression<'a>),
    /// Evaluates the value, then the place, and gives the value.
    Assign {
        target: &'a Expression<'a>,
        value: &'a Expression<'a>,
    },
    /// Evaluates the first operand and one of the others.
    Conditional(&'a [Expression<'a>; 3]),
    /// The steps in order, and then the result.
    Sequence(&'a [Step<'a>], &'a Expression<'a>),
    Slot(SlotId),
    /// Evaluates all operands from left to right, but those of a call in [`argument_order`].
    Operation(Operation<'a>, &'a [Expression<'a>]),
    TextureRead(&'a TextureRead<'a>),
}

#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Evaluate(Expression<'a>),
    Value(SlotId, Expression<'a>),
    /// Evaluates the indices of a place once, so that it can be read and written later.
    Place(SlotId, Expression<'a>),
}

/// Each means what the IR's operation of the same name does.
#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    Zero,
    SpecializationConstant(usize),
    Construct,
    Shuffle(&'a [u32]),
    Unary(ir::UnaryOp),
    Binary(ir::BinaryOp),
    Select,
    Builtin(ir::Builtin),
    Call(FunctionId),
    /// The address, the value, and then the value to compare with.
    Atomic(ir::AtomicOp),
    Counter {
        decrement: bool,
    },
    /// The resource, and then the mip level.
    Dimensions,
    Input(usize),
    Output(usize),
    VertexValue {
        index: usize,
        vertex: u32,
        is_output: bool,
    },
    Intrinsic(ir::Intrinsic),
    Discard,
}

/// The IR's texture read. Its operands are slots, so their order does not matter.
#[derive(Clone, Debug)]
pub struct TextureRead<'a> {
    pub kind: ir::ReadKind,
    pub texture: Expression<'a>,
    pub sampler: Option<Expression<'a>>,
    pub coordinate: Expression<'a>,
    pub level: ir::Level<Expression<'a>, Expression<'a>>,
    pub compare: Option<Expression<'a>>,
    pub offset: Option<Expression<'a>>,
    pub clamp: Option<Expression<'a>>,
    pub sample: Option<Expression<'a>>,
    pub asks_residency: bool,
}

impl<'a> Expression<'a> {
    pub fn value(kind: Kind<'a>, ty: Type<'a>, span: Span) -> Self {
        Expression { kind, ty, access: Access::Value, span }
    }

    pub fn nothing(span: Span) -> Self {
        Self::value(Kind::Constant(&[]), Type::Void, span)
    }

    pub fn constants(&self) -> Option<&'a [ir::Constant]> {
        match self.kind {
            Kind::Constant(leaves) => Some(leaves),
            _ => None,
        }
    }

    /// The whole of which this place is a part: a variable, a resource's contents or a value.
    pub fn root(&self) -> &Expression<'a> {
        match self.kind {
            Kind::Member(whole, _)
            | Kind::Index(whole, _)
            | Kind::Swizzle(whole, _)
            | Kind::Address(whole)
            | Kind::BitField { storage: whole, .. } => whole.root(),
            _ => self,
        }
    }

    /// Whether a pointer to this place points into its whole, and not to a copy.
    pub fn is_addressable(&self) -> bool {
        !matches!(self.kind, Kind::BitField { .. } | Kind::Swizzle(_, [_, _, ..]))
    }

    /// Whether evaluating this surely writes nothing.
    pub fn is_plain_read(&self) -> bool {
        use Operation::{Binary, Construct, Shuffle, Unary};
        match self.kind {
            Kind::Constant(_) | Kind::Variable(_) | Kind::Resource(_) | Kind::Slot(_) => true,
            Kind::Member(whole, _) | Kind::Swizzle(whole, _) | Kind::Contents(whole) => {
                whole.is_plain_read()
            }
            Kind::Index(whole, index) | Kind::Element(whole, index) => {
                whole.is_plain_read() && index.is_plain_read()
            }
            Kind::Operation(Construct | Shuffle(_) | Unary(_) | Binary(_), operands) => {
                operands.iter().all(Self::is_plain_read)
            }
            _ => false,
        }
    }

    pub fn root_variable(&self) -> Option<VariableId> {
        match self.root().kind {
            Kind::Variable(variable) => Some(variable),
            _ => None,
        }
    }
}

/// The order in which DXC evaluates the arguments of a call: the object, then from right to left.
pub fn argument_order(count: usize, has_object: bool) -> impl Iterator<Item = usize> {
    let objects = usize::from(has_object);
    (0..objects).chain((objects..count).rev())
}

impl<'a> Program<'a> {
    pub fn members(&self, id: StructId) -> &[Member<'a>] {
        &self.structs[id.0].members
    }
}
