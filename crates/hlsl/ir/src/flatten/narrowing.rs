//! Makes a store to a texel of plain floats lose what it would in the format that the shader declares.

use super::emit::Emitter;
use crate::flat::{Math, Value};
use crate::{BinaryOp, DeclaredFormat, Normalization, Scalar};

/// How a format holds one channel.
enum Channel {
    Whole,
    /// It reads as 0, or for alpha as 1.
    Absent,
    /// With its number of bits, if that is known.
    Normalized(Normalization, Option<u32>),
    Half,
    /// A half with no sign, and without this many of its lowest bits.
    Packed(u32),
}

impl DeclaredFormat {
    fn channel(&self, index: usize) -> Channel {
        let name = self.name.as_deref().unwrap_or_default();
        let size = name.trim_start_matches(['r', 'g', 'b', 'a']);
        let unsigned = |bits| Channel::Normalized(Normalization::Unsigned, Some(bits));
        let signed = |bits| Channel::Normalized(Normalization::Signed, Some(bits));
        match size {
            "11g11b10f" => [4, 4, 5].get(index).map_or(Channel::Absent, |&it| Channel::Packed(it)),
            "10a2" => unsigned([10, 10, 10, 2][index]),
            "" | "unknown" => {
                self.normalization.map_or(Channel::Whole, |it| Channel::Normalized(it, None))
            }
            _ if index >= name.len() - size.len() => Channel::Absent,
            "8" => unsigned(8),
            "16" => unsigned(16),
            "8snorm" => signed(8),
            "16snorm" => signed(16),
            "16f" => Channel::Half,
            _ => Channel::Whole,
        }
    }
}

/// An integer that its format cannot hold is undefined, so only floats change.
pub fn narrow(emit: &mut Emitter, format: &DeclaredFormat, texel: &mut [Value]) {
    for (index, value) in texel.iter_mut().enumerate() {
        let scalar = emit.scalar(*value);
        let narrowed = match format.channel(index) {
            _ if !scalar.is_float() => continue,
            Channel::Whole => continue,
            Channel::Absent => emit.number(*value, (index == 3).into()),
            Channel::Normalized(normalization, bits) => {
                normalize(emit, *value, normalization, bits)
            }
            Channel::Half => through_half(emit, *value, 0),
            Channel::Packed(dropped) => {
                let zero = emit.number(*value, 0.0);
                let positive = emit.math(Math::Max, &[*value, zero]);
                through_half(emit, positive, dropped)
            }
        };
        *value = emit.convert(narrowed, scalar);
    }
}

fn normalize(
    emit: &mut Emitter,
    value: Value,
    normalization: Normalization,
    bits: Option<u32>,
) -> Value {
    let value = emit.convert(value, Scalar::F32);
    let mut clamped = emit.math(Math::Saturate, &[value]);
    let is_signed = normalization == Normalization::Signed;
    if is_signed {
        let negated = emit.with(BinaryOp::Multiply, value, -1);
        let below = emit.math(Math::Saturate, &[negated]);
        clamped = emit.binary(BinaryOp::Subtract, clamped, below);
    }
    let Some(bits) = bits else { return clamped };
    let steps = (1 << (bits - u32::from(is_signed))) - 1;
    let scaled = emit.with(BinaryOp::Multiply, clamped, steps);
    let rounded = emit.math(Math::RoundEven, &[scaled]);
    emit.with(BinaryOp::Divide, rounded, steps)
}

fn through_half(emit: &mut Emitter, value: Value, dropped_bits: u32) -> Value {
    let value = emit.convert(value, Scalar::F32);
    let half = emit.math(Math::FloatToHalf, &[value]);
    let kept = emit.with(BinaryOp::And, half, 0xffff >> dropped_bits << dropped_bits);
    emit.math(Math::HalfToFloat, &[kept])
}
