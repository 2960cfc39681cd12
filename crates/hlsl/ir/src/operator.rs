//! The operators that both forms of the IR share.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    /// `~` on integers and `!` on `Bool`.
    Not,
}

/// Both operands have one type, shifts included. That type decides signedness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The result has the dividend's sign.
    Remainder,
    /// Bitwise on integers and logical on `Bool`, as are `Or` and `Xor`.
    And,
    Or,
    Xor,
    /// The amount counts modulo the width. In the flat form it is already in range.
    ShiftLeft,
    ShiftRight,
    Equal,
    /// The one comparison that is true for NaN.
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }
}

/// Each gives the old value. The operand's type decides the signedness of `Min` and `Max`.
/// `Exchange` and `CompareExchange` also take `F32`, and compare its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReadKind {
    /// One texel by integer coordinates, with no sampler.
    Load,
    Sample,
    /// One channel of the four texels around a point.
    Gather {
        channel: u32,
    },
    /// The bits of those four texels, as unsigned integers. Only DXIL sees it.
    GatherRaw,
    /// The mip level that sampling would use, as one `F32`.
    LevelOfDetail {
        clamped: bool,
    },
}

/// How a texture read chooses its mip level. `Vector` holds one derivative for each coordinate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Level<Value, Vector> {
    /// From derivatives when sampling; otherwise the only or first level.
    Implicit,
    Bias(Value),
    /// An `F32` when sampling, and a 32-bit integer when loading.
    Explicit(Value),
    Gradient(Vector, Vector),
}
