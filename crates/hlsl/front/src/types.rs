//! HLSL's types, which make more distinctions than the IR's.

use warpline_shader_ir::{Constant, Opaque, ResourceKind, Scalar, Topology};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Bool,
    /// The type of `1`: 64 bits wide until it meets another type, which it then takes.
    LiteralInt,
    /// The type of `1.0`, likewise.
    LiteralFloat,
    Int16,
    Uint16,
    Int,
    Uint,
    Int64,
    Uint64,
    Float16,
    Float,
    Double,
    /// This and the following are 32 bits wide, but distinct types for overloading.
    /// It is `half` without `-enable-16bit-types`.
    WideHalf,
    MinFloat,
    MinInt,
    MinUint,
    Min10Float,
    Min12Int,
}

impl Primitive {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Bool => Scalar::Bool,
            Self::Int16 => Scalar::I16,
            Self::Uint16 => Scalar::U16,
            Self::Int | Self::MinInt | Self::Min12Int => Scalar::I32,
            Self::Uint | Self::MinUint => Scalar::U32,
            Self::Int64 | Self::LiteralInt => Scalar::I64,
            Self::Uint64 => Scalar::U64,
            Self::Float16 => Scalar::F16,
            Self::Float | Self::WideHalf | Self::MinFloat | Self::Min10Float => Scalar::F32,
            Self::Double | Self::LiteralFloat => Scalar::F64,
        }
    }

    pub fn from_scalar(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::Bool,
            Scalar::I16 => Self::Int16,
            Scalar::U16 => Self::Uint16,
            Scalar::I32 => Self::Int,
            Scalar::U32 => Self::Uint,
            Scalar::I64 => Self::Int64,
            Scalar::U64 => Self::Uint64,
            Scalar::F16 => Self::Float16,
            Scalar::F32 => Self::Float,
            Scalar::F64 => Self::Double,
            Scalar::Opaque(_) => unreachable!("an inline type is no number"),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::LiteralInt => "literal int",
            Self::LiteralFloat => "literal float",
            Self::Int16 => "int16_t",
            Self::Uint16 => "uint16_t",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Int64 => "int64_t",
            Self::Uint64 => "uint64_t",
            Self::Float16 | Self::WideHalf => "half",
            Self::Float => "float",
            Self::Double => "double",
            Self::MinFloat => "min16float",
            Self::MinInt => "min16int",
            Self::MinUint => "min16uint",
            Self::Min10Float => "min10float",
            Self::Min12Int => "min12int",
        }
    }

    pub fn is_float(self) -> bool {
        self.scalar().is_float()
    }

    pub fn is_integer(self) -> bool {
        self.scalar().is_integer()
    }

    pub fn is_unsigned(self) -> bool {
        self.is_integer() && !self.scalar().is_signed()
    }

    pub fn is_literal(self) -> bool {
        matches!(self, Self::LiteralInt | Self::LiteralFloat)
    }

    /// Whether a device may compute it in fewer bits than it takes.
    pub fn is_minimum_precision(self) -> bool {
        matches!(
            self,
            Self::MinFloat | Self::Min10Float | Self::MinInt | Self::Min12Int | Self::MinUint
        )
    }

    pub fn to_unsigned(self) -> Self {
        match self {
            Self::Min12Int | Self::MinInt | Self::MinUint => Self::MinUint,
            _ => Self::from_scalar(self.scalar().unsigned()),
        }
    }

    /// Orders the integers, and the floats, by width.
    pub fn rank(self) -> u32 {
        match self {
            Self::Bool | Self::LiteralInt | Self::LiteralFloat => 0,
            Self::MinFloat | Self::MinInt | Self::MinUint => 15,
            Self::Min10Float | Self::Min12Int => 12,
            Self::WideHalf => 31,
            _ => self.scalar().bits(),
        }
    }

    /// The type in which two operands meet. Unlike in C, nothing is promoted to `int` first, and
    /// the result is unsigned if either integer is.
    pub fn combine(self, other: Self) -> Self {
        let (narrow, wide) = if self.rank() < other.rank() { (self, other) } else { (other, self) };
        let (float, integer) = if self.is_float() { (self, other) } else { (other, self) };
        if self == other {
            self
        } else if self.is_float() != other.is_float() {
            if float.is_literal() && !integer.is_literal() { Self::Float } else { float }
        } else if wide.rank() == 0 {
            Self::Int
        } else if narrow.is_unsigned() {
            wide.to_unsigned()
        } else {
            wide
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Scalar,
    Vector(u32),
    /// Rows and columns.
    Matrix(u32, u32),
}

impl Shape {
    /// A scalar for one component, and a vector for more.
    pub fn of_length(length: u32) -> Shape {
        if length == 1 { Shape::Scalar } else { Shape::Vector(length) }
    }

    pub fn count(self) -> u32 {
        match self {
            Shape::Scalar => 1,
            Shape::Vector(length) => length,
            Shape::Matrix(rows, columns) => rows * columns,
        }
    }

    fn is_line(self) -> bool {
        !matches!(self, Shape::Matrix(2.., 2..))
    }

    /// Whether a value of this shape can be splatted, truncated or regrouped into `target`.
    pub fn converts_to(self, target: Shape) -> bool {
        match (self, target) {
            _ if self.count() == 1 || target.count() == 1 => true,
            (Shape::Matrix(rows, columns), Shape::Matrix(fewer_rows, fewer_columns)) => {
                fewer_rows <= rows && fewer_columns <= columns
            }
            _ if self.is_line() && target.is_line() => target.count() <= self.count(),
            _ => target.count() == self.count(),
        }
    }

    /// Which components of this shape make up `target`, which it converts to.
    pub fn components_for(self, target: Shape) -> Vec<u32> {
        let source = |index| match (self, target) {
            _ if self.count() == 1 => 0,
            (Shape::Matrix(_, columns), Shape::Matrix(_, kept)) => {
                index / kept * columns + index % kept
            }
            _ => index,
        };
        (0..target.count()).map(source).collect()
    }

    /// The shape in which two operands meet: the larger that both convert to.
    pub fn combine(self, other: Shape) -> Option<Shape> {
        let (large, small) =
            if self.count() >= other.count() { (self, other) } else { (other, self) };
        if small.converts_to(large) {
            Some(large)
        } else {
            large.converts_to(small).then_some(small)
        }
    }
}

/// A scalar, a vector or a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Numeric {
    pub primitive: Primitive,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StructId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EnumType<'a> {
    pub name: &'a str,
    /// The scope of its enumerators, which tells it from all others.
    pub scope: usize,
    pub underlying: Primitive,
    pub scoped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResourceType<'a> {
    pub kind: ResourceKind,
    pub writable: bool,
    /// Tells a `ConsumeStructuredBuffer` from an `AppendStructuredBuffer`.
    pub consumes: bool,
    /// Whether this is a `vk::SampledTexture*`, which brings its own sampler.
    pub has_sampler: bool,
    pub rasterizer_ordered: bool,
    pub element: Type<'a>,
}

impl<'a> ResourceType<'a> {
    pub fn read_only(kind: ResourceKind, element: Type<'a>) -> Self {
        ResourceType {
            kind,
            writable: false,
            consumes: false,
            has_sampler: false,
            rasterizer_ordered: false,
            element,
        }
    }
}

/// `vk::BufferPointer<pointee, alignment>`. An alignment of 0 stands for that of the pointee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PointerType<'a> {
    pub pointee: Type<'a>,
    pub alignment: u32,
}

/// `vk::SpirvType` or `vk::SpirvOpaqueType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InlineType<'a> {
    pub scalar: Opaque,
    pub opcode: u32,
    pub operands: &'a [Type<'a>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type<'a> {
    Void,
    Numeric(Numeric),
    Enum(&'a EnumType<'a>),
    Struct(StructId),
    Array(&'a Type<'a>, Option<u32>),
    Resource(&'a ResourceType<'a>),
    /// A geometry shader's output, with the type of its vertices. It is stored as its number.
    Stream(Topology, &'a Type<'a>),
    /// With its flags. It too is stored as a number.
    RayQuery(u32),
    /// It is stored as its address.
    Pointer(&'a PointerType<'a>),
    Inline(&'a InlineType<'a>),
    /// `vk::integral_constant`, perhaps in `vk::Literal`. It is only an operand of an inline type.
    InlineConstant {
        value: &'a Constant,
        is_literal: bool,
    },
    /// `ResourceDescriptorHeap[i]` or `SamplerDescriptorHeap[i]`, until it is converted.
    HeapEntry {
        sampler: bool,
    },
}

impl<'a> Type<'a> {
    pub const BOOL: Self = Self::scalar(Primitive::Bool);
    pub const INT: Self = Self::scalar(Primitive::Int);
    pub const UINT: Self = Self::scalar(Primitive::Uint);
    pub const FLOAT: Self = Self::scalar(Primitive::Float);

    pub const fn numeric(primitive: Primitive, shape: Shape) -> Self {
        Type::Numeric(Numeric { primitive, shape })
    }

    pub const fn scalar(primitive: Primitive) -> Self {
        Self::numeric(primitive, Shape::Scalar)
    }

    /// A scalar for one component, and a vector for more.
    pub fn vector(primitive: Primitive, length: u32) -> Self {
        Self::numeric(primitive, Shape::of_length(length))
    }

    /// The numbers that a value holds; for an enumeration, its underlying type.
    pub fn as_numeric(self) -> Option<Numeric> {
        match self {
            Type::Numeric(numeric) => Some(numeric),
            Type::Enum(ty) => Some(Numeric { primitive: ty.underlying, shape: Shape::Scalar }),
            _ => None,
        }
    }

    pub fn is_literal(self) -> bool {
        matches!(self, Type::Numeric(numeric) if numeric.primitive.is_literal())
    }

    /// What is left once all array dimensions are removed.
    pub fn innermost(self) -> Self {
        match self {
            Type::Array(element, _) => element.innermost(),
            _ => self,
        }
    }
}
