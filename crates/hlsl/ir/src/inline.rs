//! What the source spells out in SPIR-V's own numbers. Only the SPIR-V back end knows what they mean.

use warpline_diagnostics::Span;

use crate::{Constant, Scalar};

#[derive(Clone, Debug, Default)]
pub struct Inline {
    pub form: InlineForm,
    pub capabilities: Vec<u32>,
    pub extensions: Vec<String>,
    pub decorations: Vec<InlineDecoration>,
    pub operands: Vec<InlineOperand>,
    pub result: Option<InlineShape>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub enum InlineForm {
    /// Only capabilities, extensions and decorations.
    #[default]
    Requirements,
    Instruction {
        opcode: u32,
        set: Option<String>,
    },
    /// With its opcode.
    Type(u32),
    /// Gives the variable's value.
    BuiltInInput(u32),
    /// Writes its one operand to the variable.
    BuiltInOutput(u32),
    /// The first operand is the mode.
    ExecutionMode,
}

#[derive(Clone, Debug)]
pub enum InlineOperand {
    /// One scalar, which must fold to a constant.
    Literal,
    Value(InlineShape),
    /// A pointer in the structured form, and one [`Scalar::REFERENCE`] in the flat form.
    Reference,
    /// A ray query's variable.
    Query,
    Resource,
    /// These three are known to the front end, and take no value.
    Word(Constant),
    Constant(Constant),
    Type(InlineShape),
}

/// How SPIR-V groups the leaves of a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InlineShape {
    /// A scalar or a vector.
    Numbers(Scalar, u32),
    Array(Box<InlineShape>, u32),
    Struct(Vec<InlineShape>),
    /// A `U64`, which SPIR-V sees as a pointer to these numbers.
    Address(Scalar, u32),
}

#[derive(Clone, Debug)]
pub struct InlineDecoration {
    pub number: u32,
    pub arguments: DecorationArguments,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum DecorationArguments {
    Words(Vec<u32>),
    Constants(Vec<u32>),
    Strings(Vec<String>),
}
