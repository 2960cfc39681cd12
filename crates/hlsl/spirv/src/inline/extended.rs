//! The rules for the sets of extended instructions.

use rspirv::spirv::{GlslStd450Op, Op, StorageClass};

use super::rules::{Argument, Check};
use super::types::{Class, Type};
use crate::function::{Result, Translator};

impl Translator<'_> {
    pub(super) fn check_extended(
        &mut self,
        set: &str,
        opcode: u32,
        result: Type,
        arguments: &[Argument],
    ) -> Result<()> {
        let values = Vec::from_iter(arguments.iter().map(Argument::value_type));
        let check = Check::new(self, result);
        let mut name = format!("{opcode} of \"{set}\"");
        let verdict = match (set, opcode) {
            ("GLSL.std.450", _) => GlslStd450Op::from_u32(opcode).map_or(Some(false), |function| {
                name = format!("`{function:?}`");
                check.glsl(function, arguments, &values)
            }),
            ("SPV_AMD_shader_trinary_minmax", _) => {
                check.writer.stated_extensions.insert(set.to_owned());
                let class = if opcode % 3 == 1 { Class::Float } else { Class::Integer };
                Some((1..=9).contains(&opcode) && result.class == class && values == [result; 3])
            }
            ("NonSemantic.DebugBreak", _) => {
                Some(opcode == 1 && result.class == Class::Void && values.is_empty())
            }
            _ => None,
        };
        check.conclude(verdict, &format!("the instruction {name}"), arguments)
    }
}

impl Check<'_> {
    fn glsl(
        &self,
        function: GlslStd450Op,
        arguments: &[Argument],
        values: &[Type],
    ) -> Option<bool> {
        use Class::{Float, Integer};
        use GlslStd450Op::*;
        let result = self.result;
        let floats = |count: usize| {
            result.class == Float && values.len() == count && values.iter().all(|it| *it == result)
        };
        let integers = |count: usize| {
            values.len() == count
                && values
                    .iter()
                    .chain([&result])
                    .all(|it| (it.class, it.bits, it.lanes) == (Integer, result.bits, result.lanes))
        };
        let shape = |ty: Type| (ty.class, ty.bits, ty.lanes);
        let repacks =
            |from, to| matches!(values, &[only] if shape(only) == from) && shape(result) == to;
        let is_exponent = |ty: Type, like: Type| shape(ty) == (Integer, 32, like.lanes);
        let written = || match arguments {
            [_, pointer]
                if pointer.is_writable
                    && pointer.value_type().class == Class::Pointer(StorageClass::Function) =>
            {
                Some(self.writer.describe(pointer.ty.inner))
            }
            _ => None,
        };
        let second_member = |first: Type| match self.writer.definition(result.id) {
            Some((Op::TypeStruct, &[member, second]))
                if member == first.id && first.class == Float =>
            {
                Some(self.writer.describe(second))
            }
            _ => None,
        };
        const WORD: (Class, u32, u32) = (Integer, 32, 1);
        Some(match function {
            Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Sqrt
            | InverseSqrt | Normalize => floats(1),
            Radians | Degrees | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh
            | Asinh | Acosh | Atanh | Exp | Log | Exp2 | Log2 => floats(1) && result.bits <= 32,
            Atan2 | Pow => floats(2) && result.bits <= 32,
            FMin | FMax | NMin | NMax | Step | Reflect => floats(2),
            FClamp | NClamp | FMix | SmoothStep | Fma | FaceForward => floats(3),
            Cross => floats(2) && result.lanes == 3,
            SAbs | SSign => integers(1),
            FindILsb | FindSMsb | FindUMsb => integers(1) && result.bits == 32,
            UMin | SMin | UMax | SMax => integers(2),
            UClamp | SClamp => integers(3),
            Length => matches!(values, [only] if only.class == Float && only.inner == result.id),
            Distance => {
                matches!(values, [from, to] if from == to && from.class == Float && from.inner == result.id)
            }
            Refract => {
                result.class == Float
                    && matches!(values, &[ray, normal, ratio] if [ray, normal] == [result; 2] && ratio.id == result.inner)
            }
            Ldexp => {
                result.class == Float
                    && matches!(values, &[x, exponent] if x == result && (exponent.class, exponent.lanes) == (Integer, x.lanes))
            }
            Modf => result.class == Float && written() == Some(result) && values[0] == result,
            Frexp => {
                result.class == Float
                    && written().is_some_and(|it| is_exponent(it, result))
                    && values[0] == result
            }
            ModfStruct => matches!(values, &[x] if second_member(x) == Some(x)),
            FrexpStruct => {
                matches!(values, &[x] if second_member(x).is_some_and(|it| is_exponent(it, x)))
            }
            PackSnorm4x8 | PackUnorm4x8 => repacks((Float, 32, 4), WORD),
            PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => repacks((Float, 32, 2), WORD),
            UnpackSnorm4x8 | UnpackUnorm4x8 => repacks(WORD, (Float, 32, 4)),
            UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => repacks(WORD, (Float, 32, 2)),
            PackDouble2x32 => repacks((Integer, 32, 2), (Float, 64, 1)),
            UnpackDouble2x32 => repacks((Float, 64, 1), (Integer, 32, 2)),
            IMix => false,
            _ => return None,
        })
    }
}
