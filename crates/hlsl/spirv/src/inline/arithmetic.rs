//! The rules for core instructions that compute on values, and touch neither memory nor other lanes.

use rspirv::spirv::{Capability, Op, StorageClass};

use super::rules::{Argument, Check};
use super::types::{Class, Type};

impl Check<'_> {
    /// Whether the types fit, or `None` if this is another kind of instruction.
    pub fn arithmetic(&mut self, op: Op, arguments: &[Argument]) -> Option<bool> {
        let values = Vec::from_iter(arguments.iter().map(Argument::value_type));
        let is_matrix = |ty: &Type| matches!(ty.class, Class::Matrix(_));
        if is_matrix(&self.result)
            && let Some(holds) = self.on_matrices(op, &values)
        {
            return Some(holds);
        }
        componentwise(op, self.result, &values).or_else(|| self.regrouping(op, arguments, &values))
    }

    fn on_matrices(&self, op: Op, values: &[Type]) -> Option<bool> {
        use Op::*;
        let (result, component) = (self.result, |ty: &Type| self.writer.describe(ty.inner));
        let components = Vec::from_iter(values.iter().map(component));
        Some(match op {
            MatrixTimesScalar => {
                matches!(values, [matrix, factor] if *matrix == result && factor.id == result.inner)
            }
            CompositeConstruct => matches!(values, [only] if only.id == result.inner),
            SNegate | FNegate | IAdd | FAdd | ISub | FSub | IMul | FMul | UDiv | SDiv | FDiv => {
                values.iter().all(|ty| *ty == result)
                    && componentwise(op, component(&result), &components)?
            }
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert
            | FConvert | Bitcast => {
                values.iter().all(|ty| ty.class == result.class)
                    && componentwise(op, component(&result), &components)?
            }
            _ => return None,
        })
    }

    /// The instructions that move components and members.
    fn regrouping(&mut self, op: Op, arguments: &[Argument], values: &[Type]) -> Option<bool> {
        use Op::*;
        let result = self.result;
        let literals = |from: usize| {
            arguments.get(from..)?.iter().map(Argument::as_literal).collect::<Option<Vec<_>>>()
        };
        let part = |whole: Type, from: usize| {
            let indices = literals(from).filter(|indices| !indices.is_empty())?;
            indices.into_iter().try_fold(whole, |whole, index| self.writer.part_type(whole, index))
        };
        let is_pair_of = |first: Type, second: Type| {
            result.class == Class::Aggregate
                && matches!(self.writer.definition(result.id), Some((TypeStruct, members)) if members == [first.id, second.id])
        };
        Some(match (op, values) {
            (Nop, _) => values.is_empty(),
            (Undef, _) => values.is_empty() && result.is_movable(),
            (CopyObject, _) => {
                values == [result]
                    && (result.is_movable()
                        || matches!(result.class, Class::Pointer(_)) && arguments[0].is_writable)
            }
            (ConstantNull, _) => {
                values.is_empty() && (result.is_plain() || matches!(result.class, Class::Matrix(_)))
            }
            (ConstantTrue | ConstantFalse, _) => {
                values.is_empty() && (result.class, result.lanes) == (Class::Bool, 1)
            }
            (Constant, _) => {
                let words = Vec::from_iter(arguments.iter().flat_map(|it| it.words.clone()));
                let unused = 32u32.saturating_sub(result.bits) % 32;
                let is_extended = |word: u32| match result.is_signed {
                    true => (word << unused) as i32 >> unused == word as i32,
                    false => word << unused >> unused == word,
                };
                result.is_number()
                    && result.lanes == 1
                    && arguments.iter().all(|it| it.is_literal)
                    && words.len() as u32 == result.bits.div_ceil(32)
                    && is_extended(words[0])
            }
            (CompositeExtract, [whole, ..]) => part(*whole, 1) == Some(result),
            (CompositeInsert, [object, whole, ..]) => {
                *whole == result && part(*whole, 2) == Some(*object)
            }
            (CompositeConstruct, _) if result.is_plain() => {
                values.len() > 1
                    && values.iter().all(|it| it.is_plain() && it.inner == result.inner)
                    && values.iter().map(|it| it.lanes).sum::<u32>() == result.lanes
            }
            (CompositeConstruct, _) => {
                let parts = (0..).map_while(|index| self.writer.part_type(result, index));
                result.class == Class::Aggregate && parts.eq(values.iter().copied())
            }
            (VectorShuffle, [first, second, ..]) => {
                [*first, *second, result]
                    .iter()
                    .all(|it| it.is_plain() && it.lanes > 1 && it.inner == result.inner)
                    && literals(2).is_some_and(|picks| {
                        picks.len() as u32 == result.lanes
                            && picks
                                .iter()
                                .all(|&pick| pick < first.lanes + second.lanes || pick == u32::MAX)
                    })
            }
            (IAddCarry | ISubBorrow | UMulExtended | SMulExtended, &[left, right]) => {
                left == right
                    && left.class == Class::Integer
                    && (op == SMulExtended || !left.is_signed)
                    && is_pair_of(left, left)
            }
            (SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat, _) => {
                return Some(self.integer_dot(op, arguments));
            }
            (
                CompositeExtract | CompositeInsert | VectorShuffle | IAddCarry | ISubBorrow
                | UMulExtended | SMulExtended,
                _,
            ) => false,
            _ => return None,
        })
    }

    fn integer_dot(&mut self, op: Op, arguments: &[Argument]) -> bool {
        use Op::{SDot, SDotAccSat, SUDot, UDot, UDotAccSat};
        let result = self.result;
        let Some(([left, right, sum @ ..], format)) =
            arguments.split_at_checked(if matches!(op, SDot | UDot | SUDot) { 2 } else { 3 })
        else {
            return false;
        };
        let (left, right) = (left.value_type(), right.value_type());
        let (bits, capability) = match (format, left.bits, left.lanes) {
            ([format], 32, 1) if format.as_literal() == Some(0) => {
                (8, Capability::DotProductInput4x8BitPacked)
            }
            ([], 8, 4) => (8, Capability::DotProductInput4x8Bit),
            ([], bits, 2..) => (bits, Capability::DotProductInputAll),
            _ => return false,
        };
        self.needs(capability);
        let signs_fit = match op {
            SDot | SDotAccSat => left == right,
            UDot | UDotAccSat => {
                left == right && !result.is_signed && (left.lanes == 1 || !left.is_signed)
            }
            _ => {
                (right.bits, right.lanes) == (left.bits, left.lanes)
                    && (left.lanes == 1 || !right.is_signed)
            }
        };
        [left, right, result].iter().all(|it| it.class == Class::Integer)
            && signs_fit
            && result.lanes == 1
            && result.bits >= bits
            && sum.iter().all(|sum| sum.value_type() == result)
    }
}

fn componentwise(op: Op, result: Type, values: &[Type]) -> Option<bool> {
    use Class::{Bool, Float, Integer};
    use Op::*;
    const ADDRESS: Class = Class::Pointer(StorageClass::PhysicalStorageBuffer);
    // There are `count` operands of this class, with the result's lanes and one width.
    let takes = |count: usize, class: Class| {
        values.len() == count
            && values
                .iter()
                .all(|it| (it.class, it.lanes, it.bits) == (class, result.lanes, values[0].bits))
    };
    let are_same = |count: usize, class: Class| {
        result.class == class && values.len() == count && values.iter().all(|it| *it == result)
    };
    let keeps_width = || values[0].bits == result.bits;
    let is_index = |ty: &Type| (ty.class, ty.lanes) == (Integer, 1);
    let (is_integer, is_unsigned) =
        (result.class == Integer, result.class == Integer && !result.is_signed);
    Some(match op {
        FNegate => are_same(1, Float),
        QuantizeToF16 => are_same(1, Float) && result.bits == 32,
        FAdd | FSub | FMul | FDiv | FRem | FMod => are_same(2, Float),
        SNegate | Not => is_integer && takes(1, Integer) && keeps_width(),
        IAdd | ISub | IMul | SDiv | SRem | SMod | BitwiseOr | BitwiseXor | BitwiseAnd => {
            is_integer && takes(2, Integer) && keeps_width()
        }
        UDiv | UMod => is_unsigned && are_same(2, Integer),
        ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical => {
            is_integer
                && values.len() == 2
                && values.iter().all(|it| (it.class, it.lanes) == (Integer, result.lanes))
                && keeps_width()
        }
        // Vulkan has these on words only.
        BitReverse => are_same(1, Integer) && result.bits == 32,
        BitCount => is_integer && takes(1, Integer) && values[0].bits == 32,
        BitFieldSExtract | BitFieldUExtract | BitFieldInsert => {
            let words = if op == BitFieldInsert { 2 } else { 1 };
            (is_integer && result.bits == 32 && values.len() == words + 2)
                && values[..words].iter().all(|it| *it == result)
                && values[words..].iter().all(is_index)
        }
        ConvertFToU => is_unsigned && takes(1, Float),
        ConvertFToS => is_integer && takes(1, Float),
        ConvertSToF | ConvertUToF => result.class == Float && takes(1, Integer),
        UConvert => is_unsigned && takes(1, Integer) && !keeps_width(),
        SConvert => is_integer && takes(1, Integer) && !keeps_width(),
        FConvert => result.class == Float && takes(1, Float) && !keeps_width(),
        ConvertUToPtr => {
            result.class == ADDRESS && takes(1, Integer) && keeps_width() && !values[0].is_signed
        }
        ConvertPtrToU => is_unsigned && takes(1, ADDRESS) && keeps_width(),
        Bitcast => {
            matches!(values, &[from] if from.bits * from.lanes == result.bits * result.lanes && match (from.class, result.class) {
                (ADDRESS, ADDRESS) => true,
                (ADDRESS, Integer) => result.bits >= 32,
                (Integer, ADDRESS) => from.bits >= 32,
                _ => from.is_number() && result.is_number(),
            })
        }
        IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual
        | SGreaterThanEqual | ULessThan | SLessThan | ULessThanEqual | SLessThanEqual => {
            result.class == Bool && takes(2, Integer)
        }
        _ if (FOrdEqual as u32..=FUnordGreaterThanEqual as u32).contains(&(op as u32)) => {
            result.class == Bool && takes(2, Float)
        }
        IsNan | IsInf => result.class == Bool && takes(1, Float),
        LogicalNot => are_same(1, Bool),
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd => are_same(2, Bool),
        Any | All => {
            (result.class, result.lanes) == (Bool, 1)
                && matches!(values, [only] if only.class == Bool && only.lanes > 1)
        }
        Select => {
            result.is_plain()
                && matches!(values, &[test, yes, no] if (test.class, test.lanes) == (Bool, result.lanes) && [yes, no] == [result; 2])
        }
        Dot => {
            matches!(values, &[left, right] if left == right && left.class == Float && left.lanes > 1 && left.inner == result.id)
        }
        VectorTimesScalar => {
            result.class == Float
                && result.lanes > 1
                && matches!(values, &[vector, factor] if vector == result && factor.id == result.inner)
        }
        VectorExtractDynamic => {
            matches!(values, [vector, index] if vector.is_plain() && vector.lanes > 1 && vector.inner == result.id && is_index(index))
        }
        VectorInsertDynamic => {
            result.is_plain()
                && result.lanes > 1
                && matches!(values, [vector, part, index] if *vector == result && part.id == result.inner && is_index(index))
        }
        MatrixTimesScalar => false,
        _ => return None,
    })
}
