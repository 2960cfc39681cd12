//! Scalar types and their constants.

use std::fmt;

use half::f16;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scalar {
    Bool,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
    /// Its values are only moved. Its one constant, zero, stands for none that was assigned.
    Opaque(Opaque),
}

/// A type that inline SPIR-V spells out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Opaque {
    /// Into the module's inline types.
    #[serde(skip)]
    pub index: u16,
    /// Both are zero if it cannot lie in a buffer.
    pub size: u16,
    pub alignment: u16,
}

impl Scalar {
    /// A pointer that is passed to inline SPIR-V.
    pub const REFERENCE: Scalar = Scalar::Opaque(Opaque { index: u16::MAX, size: 0, alignment: 0 });

    /// The width of a value; a `Bool` has one bit, and an opaque value counts as a word.
    pub fn bits(self) -> u32 {
        match self {
            Scalar::Bool => 1,
            Scalar::I16 | Scalar::U16 | Scalar::F16 => 16,
            Scalar::I32 | Scalar::U32 | Scalar::F32 | Scalar::Opaque(_) => 32,
            Scalar::I64 | Scalar::U64 | Scalar::F64 => 64,
        }
    }

    /// The type that memory holds for this one: a `Bool` is stored as a `U32`.
    pub fn stored(self) -> Scalar {
        if self == Scalar::Bool { Scalar::U32 } else { self }
    }

    /// The size in memory.
    pub fn bytes(self) -> u32 {
        match self {
            Scalar::Opaque(opaque) => opaque.size.into(),
            _ => self.stored().bits() / 8,
        }
    }

    pub fn alignment(self) -> u32 {
        match self {
            Scalar::Opaque(opaque) => opaque.alignment.max(1).into(),
            _ => self.bytes(),
        }
    }

    pub fn is_opaque(self) -> bool {
        matches!(self, Scalar::Opaque(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && !self.is_opaque() && self != Scalar::Bool
    }

    /// Whether this is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    /// The unsigned integer of the same size in memory.
    pub fn unsigned(self) -> Scalar {
        match self.bytes() {
            2 => Scalar::U16,
            4 => Scalar::U32,
            _ => Scalar::U64,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A scalar value, held as its zero-extended bit pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Constant {
    pub scalar: Scalar,
    pub bits: u64,
}

impl Constant {
    /// The constant with the low bits of `bits`.
    pub fn from_bits(scalar: Scalar, bits: u64) -> Self {
        Constant { scalar, bits: bits & (u64::MAX >> (64 - scalar.bits())) }
    }

    pub fn bool(value: bool) -> Self {
        Self::from_bits(Scalar::Bool, value.into())
    }

    pub fn u32(value: u32) -> Self {
        Self::from_bits(Scalar::U32, value.into())
    }

    /// `value` converted to `scalar`: integers wrap and floats round to nearest.
    pub fn from_integer(scalar: Scalar, value: i128) -> Self {
        match scalar {
            Scalar::Bool => Self::bool(value != 0),
            Scalar::F32 => Self::from_bits(scalar, (value as f32).to_bits().into()),
            Scalar::F16 | Scalar::F64 => Self::from_float(scalar, value as f64),
            _ => Self::from_bits(scalar, value as u64),
        }
    }

    /// `value` converted to `scalar`: integers truncate and saturate, and NaN gives 0.
    pub fn from_float(scalar: Scalar, value: f64) -> Self {
        let bits = match scalar {
            Scalar::Bool => (value != 0.0).into(),
            Scalar::I16 => value as i16 as u64,
            Scalar::U16 => (value as u16).into(),
            Scalar::I32 => value as i32 as u64,
            Scalar::U32 => (value as u32).into(),
            Scalar::I64 => value as i64 as u64,
            Scalar::U64 => value as u64,
            Scalar::F16 => f16::from_f64(value).to_bits().into(),
            Scalar::F32 => (value as f32).to_bits().into(),
            Scalar::F64 => value.to_bits(),
            Scalar::Opaque(_) => 0,
        };
        Self::from_bits(scalar, bits)
    }

    /// The value of an integer or `Bool`; a float is truncated.
    pub fn to_integer(self) -> i128 {
        let unused = 64 - self.scalar.bits();
        if self.scalar.is_float() {
            self.to_float() as i128
        } else if self.scalar.is_signed() {
            ((self.bits << unused) as i64 >> unused).into()
        } else {
            self.bits.into()
        }
    }

    pub fn to_float(self) -> f64 {
        match self.scalar {
            Scalar::F16 => f16::from_bits(self.bits as u16).to_f64(),
            Scalar::F32 => f32::from_bits(self.bits as u32).into(),
            Scalar::F64 => f64::from_bits(self.bits),
            _ => self.to_integer() as f64,
        }
    }

    /// The same number in another type, by HLSL's rules.
    pub fn convert(self, to: Scalar) -> Self {
        if self.scalar == to {
            self
        } else if self.scalar.is_float() {
            Self::from_float(to, self.to_float())
        } else {
            Self::from_integer(to, self.to_integer())
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.scalar {
            Scalar::Bool => write!(formatter, "{}", self.bits != 0),
            Scalar::F16 | Scalar::F32 => {
                write!(formatter, "{:?}{}", self.to_float() as f32, self.scalar)
            }
            Scalar::F64 => write!(formatter, "{:?}{}", self.to_float(), self.scalar),
            _ => write!(formatter, "{}{}", self.to_integer(), self.scalar),
        }
    }
}
