//! The operations of the flat form and their meaning.

use super::{ArrayId, Value};
use crate::{
    AtomicOp, BinaryOp, Constant, Intrinsic, Level, ReadKind, ResourceId, Scalar, UnaryOp,
};

/// Each has one result unless it says otherwise. Indices and coordinates of places are `U32`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unary(UnaryOp, Value),
    /// On `Bool`, only `And`, `Or` and `Xor` occur.
    Binary(BinaryOp, Value, Value),
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    /// To the result's type. Neither type is `Bool`, and integers differ in width; the operand's
    /// signedness decides how it is extended.
    Convert(Value),
    /// To another type of the same width, which may differ in signedness only.
    Bitcast(Value),
    Math(Math, Vec<Value>),
    Derivative(Derivative, Value),
    Wave(Wave, Vec<Value>),
    /// No result.
    Barrier(Barrier),

    /// One result for each of up to four consecutive scalars of one type, never `Bool`. An array
    /// gives one; a texel gives its leading channels.
    Load(Place),
    /// No result. The values are as those of `Load`, but a texel gets all its declared channels.
    Store(Place, Vec<Value>),
    /// The operands and the result have one type, which may differ from the place's in signedness.
    Atomic {
        op: AtomicOp,
        place: Place,
        value: Value,
        compare: Option<Value>,
    },
    /// Gives a [`Scalar::REFERENCE`] to what a `Load` of these results would read. Only SPIR-V sees it.
    Reference(Place, Scalar, u32),
    /// A `U32` that is 1 if what such a `Load` of a buffer would read is mapped. PTX never sees it.
    IsMapped(Place, Scalar, u32),
    /// Increments and gives the old `U32`, or decrements and gives the new one.
    Counter {
        buffer: Handle,
        decrement: bool,
    },
    /// The number of elements of a buffer, or of bytes if it is byte-addressed.
    BufferLength(Handle),
    /// Four `U32` results: the extents and then the layers, with the number of mip levels or
    /// samples in the last place. Those that the texture lacks are never used.
    TextureSize {
        texture: Handle,
        level: Option<Value>,
    },
    /// One result for each leading channel: four for a gather, one for a compared sample.
    TextureRead(Box<TextureRead>),

    /// `index` is into the reflection's inputs. The result has that varying's scalar type.
    Input {
        index: usize,
        component: u32,
        reading: Reading,
    },
    /// No result. Writes the components from `first` on. Only a mesh shader names the `element`; a
    /// hull shader writes its own control point.
    Output {
        index: usize,
        element: Option<Value>,
        first: u32,
        values: Vec<Value>,
    },
    /// Its results, if any, have one type, unless it is inline SPIR-V.
    Intrinsic {
        op: Intrinsic,
        resources: Vec<Handle>,
        operands: Vec<Value>,
    },
    /// An index into the reflection's specialisation constants. Only SPIR-V sees it.
    SpecializationConstant(usize),
    /// No result. The pixel goes on running as a helper lane.
    Discard,
    IsHelperLane,
}

/// Which value of a varying is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Plain,
    /// That of a vertex or control point, by a `U32`.
    Vertex(Value),
    /// The same, but the index is into the outputs of a hull shader.
    OutputVertex(Value),
    Centroid,
    Sample(Value),
    /// At an `I32` number of sixteenths from the pixel's centre.
    Offset([Value; 2]),
}

/// Operands and result have one type unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Math {
    /// Any integer or float. With one NaN operand, the result is the other.
    Min,
    Max,
    /// Any float, like the next two.
    Abs,
    /// NaN gives 0.
    Saturate,
    /// `a * b + c`, fused or not.
    Mad,
    /// `a * b + c` in `F64`, fused.
    Fma,
    /// `F16` or `F32`, like all down to `IsInf`.
    Sqrt,
    Rsqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Frac,
    Exp2,
    Log2,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    /// Gives a `Bool`, like the next.
    IsNan,
    IsInf,
    /// `U32` to `U32`, like the next three.
    CountBits,
    ReverseBits,
    /// The position of a set bit counted from bit 0, or all ones for 0, like the next.
    FirstBitLow,
    FirstBitHigh,
    /// The half in the low 16 bits of a `U32`, as an `F32`.
    HalfToFloat,
    /// An `F32` as a half in the low 16 bits of a `U32`.
    FloatToHalf,
    /// The `F64` with these low and high `U32` words.
    MakeDouble,
    /// Two results: the low and high `U32` words of an `F64`.
    SplitDouble,
    /// Two `U32` of four bytes each and an accumulator, which is `I32` if the bytes are signed and
    /// `U32` if not. Only DXIL sees it.
    Dot4Add,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Derivative {
    CoarseX,
    CoarseY,
    FineX,
    FineY,
}

/// The operand's type decides the signedness of `Min` and `Max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Reduction {
    /// The value that leaves every other unchanged.
    pub fn identity(self, scalar: Scalar) -> Constant {
        match self {
            Reduction::Sum | Reduction::Or | Reduction::Xor => Constant::from_integer(scalar, 0),
            Reduction::Product => Constant::from_integer(scalar, 1),
            Reduction::And => Constant::from_integer(scalar, -1),
            Reduction::Min => Constant::from_float(scalar, f64::INFINITY),
            Reduction::Max => Constant::from_float(scalar, f64::NEG_INFINITY),
        }
    }
}

/// Operations over the active lanes. A `value` operand has any type but `Bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wave {
    LaneIndex,
    LaneCount,
    IsFirstLane,
    /// `(Bool) -> Bool`, like the next.
    AnyTrue,
    AllTrue,
    /// `(value) -> Bool`.
    AllEqual,
    /// `(Bool)` to four `U32` results.
    Ballot,
    /// `(Bool) -> U32`, like the next.
    CountBits,
    PrefixCountBits,
    /// `(value, lane: U32)`.
    ReadLaneAt,
    ReadLaneFirst,
    Reduce(Reduction),
    /// Over the lower lanes; never `Min` or `Max`. DXIL sees only `Sum` and `Product`.
    Prefix(Reduction),
    /// `(value)` to four `U32` results. Only DXIL sees it.
    Match,
    /// `(value, four U32 of mask)`; never `Min` or `Max`. Only DXIL sees it.
    MultiPrefix(Reduction),
    /// `(value, lane in the quad: U32)`.
    QuadReadLaneAt,
    /// The value of the lane whose index differs by this exclusive-or: 1 across X, 2 across Y, 3
    /// diagonally.
    QuadSwap(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Barrier {
    /// Orders accesses to `groupshared` memory.
    pub group_memory: bool,
    /// Orders accesses to buffers and textures.
    pub device_memory: bool,
    /// Waits for every thread of the group.
    pub synchronize: bool,
}

/// One resource, or one element of an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    pub resource: ResourceId,
    /// A `U32` over all array dimensions, from 0. Present exactly for arrays.
    pub index: Option<Value>,
    pub non_uniform: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Array(ArrayId, Value),
    /// In a constant, structured or byte-address buffer, a `tbuffer` or the push constants.
    Buffer(Handle, Address),
    /// In a typed buffer or a writable texture, with the array layer and then the sample last.
    Texel(Handle, Vec<Value>),
    /// At a `U64` address of the device, which is a multiple of this number. Only SPIR-V sees it.
    Address(Value, u32),
}

/// A position in a buffer, both in bytes and as a path through its layout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Address {
    /// The element of a structured buffer.
    pub element: Option<Value>,
    /// The constant part of the byte offset from the start of that element or the buffer.
    pub offset: u32,
    /// The rest of the offset, as the sum of each value times its stride. In a constant buffer
    /// with Direct3D's layout, every stride is a multiple of 16.
    pub scaled: Vec<(Value, u32)>,
    /// The member and element indices that lead to the first scalar, or to a vector if all of it
    /// is accessed. A matrix is indexed as stored: first the row or column that its stride
    /// separates. Empty for a byte-address buffer.
    pub path: Vec<Value>,
}

/// As [`crate::TextureRead`], in scalars. A `Load` is always of a read-only texture, and has an
/// explicit level unless the texture is multisampled. Its coordinates and level are `I32`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TextureRead {
    pub kind: ReadKind,
    pub texture: Handle,
    pub sampler: Option<Handle>,
    pub coordinate: Vec<Value>,
    pub level: Level<Value, Vec<Value>>,
    pub compare: Option<Value>,
    /// Empty, or one `I32` for each dimension: a constant unless this is a gather, or DXIL.
    pub offset: Vec<Value>,
    pub clamp: Option<Value>,
    pub sample: Option<Value>,
    /// Any texture or typed buffer may be asked this, and then has one result.
    pub asks_residency: bool,
}

impl TextureRead {
    /// Whether its mip level comes from the coordinates of the other lanes in the quad.
    pub fn takes_derivatives(&self) -> bool {
        matches!(self.kind, ReadKind::Sample | ReadKind::LevelOfDetail { .. })
            && matches!(self.level, Level::Implicit | Level::Bias(_))
    }
}

impl Op {
    /// Whether the result depends on which other lanes run the operation at the same time.
    pub fn is_convergent(&self) -> bool {
        matches!(self, Op::Wave(wave, _) if !matches!(wave, Wave::LaneIndex | Wave::LaneCount))
            || matches!(self, Op::Intrinsic { op: Intrinsic::Inline(_), .. })
    }

    /// Whether PTX must know the active lanes for it. Its lanes do not run in step, so this adds
    /// derivatives, and the barriers that order memory within a wave.
    pub fn needs_lane_mask(&self) -> bool {
        match self {
            Op::Derivative(..) => true,
            Op::TextureRead(read) => read.takes_derivatives(),
            Op::Barrier(barrier) => !barrier.synchronize,
            _ => self.is_convergent(),
        }
    }

    /// Whether it reads the other lanes of a quad.
    pub fn uses_quads(&self) -> bool {
        match self {
            Op::TextureRead(read) => read.takes_derivatives(),
            _ => matches!(
                self,
                Op::Derivative(..) | Op::Wave(Wave::QuadSwap(_) | Wave::QuadReadLaneAt, _)
            ),
        }
    }

    /// Whether it must run even if nothing uses its results.
    pub fn has_effect(&self) -> bool {
        matches!(
            self,
            Op::Barrier(_)
                | Op::Store(..)
                | Op::Atomic { .. }
                | Op::Counter { .. }
                | Op::Output { .. }
                | Op::Discard
        ) || matches!(self, Op::Intrinsic { op, .. } if op.has_effect())
    }

    /// The memory that it reads or writes through a [`Place`].
    pub fn place(&self) -> Option<&Place> {
        match self {
            Op::Load(place)
            | Op::Store(place, _)
            | Op::Atomic { place, .. }
            | Op::Reference(place, ..)
            | Op::IsMapped(place, ..) => Some(place),
            _ => None,
        }
    }

    /// The resources that it uses.
    pub fn handles(&self) -> impl Iterator<Item = Handle> + use<> {
        let handles = match (self, self.place()) {
            (_, Some(Place::Buffer(handle, _) | Place::Texel(handle, _)))
            | (Op::Counter { buffer: handle, .. } | Op::BufferLength(handle), _)
            | (Op::TextureSize { texture: handle, .. }, _) => [Some(*handle), None],
            (Op::TextureRead(read), _) => [Some(read.texture), read.sampler],
            (Op::Intrinsic { resources, .. }, _) => [0, 1].map(|at| resources.get(at).copied()),
            _ => [None, None],
        };
        handles.into_iter().flatten()
    }

    /// The values that it reads.
    pub fn operands(&self) -> Vec<Value> {
        let mut operands = Vec::new();
        self.clone().for_each_operand(&mut |operand| operands.push(*operand));
        operands
    }

    pub(crate) fn for_each_operand(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        match self {
            Op::Unary(_, value)
            | Op::Convert(value)
            | Op::Bitcast(value)
            | Op::Derivative(_, value) => visit(value),
            Op::Binary(_, left, right) => [left, right].into_iter().for_each(visit),
            Op::Select { condition, if_true, if_false } => {
                [condition, if_true, if_false].into_iter().for_each(visit);
            }
            Op::Math(_, values) | Op::Wave(_, values) => values.iter_mut().for_each(visit),
            Op::Output { element, values, .. } => element.iter_mut().chain(values).for_each(visit),
            Op::Intrinsic { resources, operands, .. } => {
                resources.iter_mut().flat_map(|it| &mut it.index).chain(operands).for_each(visit)
            }
            Op::Input { reading, .. } => match reading {
                Reading::Plain | Reading::Centroid => {}
                Reading::Vertex(value) | Reading::OutputVertex(value) | Reading::Sample(value) => {
                    visit(value)
                }
                Reading::Offset(values) => values.iter_mut().for_each(visit),
            },
            Op::Load(place) | Op::Reference(place, ..) | Op::IsMapped(place, ..) => {
                place.for_each_operand(visit)
            }
            Op::Store(place, values) => {
                place.for_each_operand(visit);
                values.iter_mut().for_each(visit);
            }
            Op::Atomic { place, value, compare, .. } => {
                place.for_each_operand(visit);
                [value].into_iter().chain(compare).for_each(visit);
            }
            Op::Counter { buffer, .. } | Op::BufferLength(buffer) => {
                buffer.index.iter_mut().for_each(visit);
            }
            Op::TextureSize { texture, level } => {
                texture.index.iter_mut().chain(level).for_each(visit);
            }
            Op::TextureRead(read) => {
                match &mut read.level {
                    Level::Implicit => {}
                    Level::Bias(value) | Level::Explicit(value) => visit(value),
                    Level::Gradient(x, y) => x.iter_mut().chain(y).for_each(&mut *visit),
                }
                (read.texture.index.iter_mut())
                    .chain(read.sampler.iter_mut().flat_map(|sampler| &mut sampler.index))
                    .chain(read.coordinate.iter_mut().chain(&mut read.offset))
                    .chain(read.compare.iter_mut().chain(&mut read.clamp).chain(&mut read.sample))
                    .for_each(visit);
            }
            Op::Barrier(_) | Op::SpecializationConstant(_) | Op::Discard | Op::IsHelperLane => {}
        }
    }
}

impl Place {
    fn for_each_operand(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        match self {
            Place::Array(_, value) | Place::Address(value, _) => visit(value),
            Place::Buffer(handle, address) => (handle.index.iter_mut())
                .chain(&mut address.element)
                .chain(address.scaled.iter_mut().map(|(value, _)| value))
                .chain(&mut address.path)
                .for_each(visit),
            Place::Texel(handle, coordinate) => {
                handle.index.iter_mut().chain(coordinate).for_each(visit);
            }
        }
    }
}
