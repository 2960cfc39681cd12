//! `vk::SpirvType` and its kin, and how the types of values look to inline SPIR-V.

use warpline_diagnostics::Span;
use warpline_shader_ir::{
    Constant, Inline, InlineForm, InlineOperand, InlineShape, Opaque, Scalar,
};

use super::Checker;
use crate::ast::Name;
use crate::predeclared::VulkanType;
use crate::report::{Result, fail, over_limit, refuse};
use crate::symbols::Argument;
use crate::types::{InlineType, Numeric, Shape, Type};

impl<'a> Checker<'a, '_> {
    pub(super) fn vulkan_type(
        &mut self,
        family: VulkanType,
        name: Name<'a>,
        arguments: &[Argument<'a>],
    ) -> Result<Type<'a>> {
        use Argument::Value;
        let Name { text, span, .. } = name;
        if !self.options.spirv {
            return fail(span, format!("`vk::{text}` needs `-spirv`"));
        }
        let form = match (family, arguments) {
            (VulkanType::BufferPointer, _) => return self.pointer_type(arguments, span),
            (VulkanType::ResultId, [Argument::Type(ty)]) => return Ok(ty.ty),
            (VulkanType::ResultId, _) => "T",
            (VulkanType::Constant, &[Argument::Type(ty), Value(value)])
                if let Some(Numeric { primitive, shape: Shape::Scalar }) = ty.ty.as_numeric() =>
            {
                let value = self.keep(Constant::from_integer(primitive.scalar(), value));
                return Ok(Type::InlineConstant { value, is_literal: false });
            }
            (VulkanType::Constant, _) => "T, value",
            (VulkanType::Literal, [Argument::Type(ty)])
                if let Type::InlineConstant { value, .. } = ty.ty =>
            {
                return Ok(Type::InlineConstant { value, is_literal: true });
            }
            (VulkanType::Literal, _) => "vk::integral_constant<T, value>",
            (VulkanType::Opaque, &[Value(opcode @ 0..=0xffff), ref operands @ ..]) => {
                return self.inline_type([opcode as u32, 0, 0], operands, span);
            }
            (VulkanType::Opaque, _) => "opcode, operands...",
            (
                VulkanType::Sized,
                &[
                    Value(opcode @ 0..=0xffff),
                    Value(size @ 1..=0xffff),
                    Value(alignment @ 1..=0xffff),
                    ref operands @ ..,
                ],
            ) if alignment.count_ones() == 1 => {
                return self.inline_type(
                    [opcode, size, alignment].map(|it| it as u32),
                    operands,
                    span,
                );
            }
            (VulkanType::Sized, _) => "opcode, size, alignment, operands...",
        };
        fail(span, format!("write `vk::{text}<{form}>`"))
    }

    /// `numbers` are its opcode, its size and its alignment.
    fn inline_type(
        &mut self,
        numbers: [u32; 3],
        arguments: &[Argument<'a>],
        span: Span,
    ) -> Result<Type<'a>> {
        const MOST_TYPES: usize = 10_000;
        let key = (numbers, Vec::from_iter(arguments.iter().map(|it| it.key().0)));
        if let Some(&known) = self.inline_types.get(&key) {
            return Ok(known);
        }
        let operand = |&ty: &Type<'a>| match ty {
            Type::InlineConstant { value, is_literal: true } => Ok(InlineOperand::Word(*value)),
            Type::InlineConstant { value, .. } => Ok(InlineOperand::Constant(*value)),
            Type::Void => {
                fail(span, "write a number among the operands as `vk::integral_constant<uint, n>`")
            }
            _ => self.inline_shape(ty, span).map(InlineOperand::Type),
        };
        let operands = key.1.iter().map(operand).collect::<Result<_>>()?;
        let index = self.program.inline_types.len();
        if index >= MOST_TYPES {
            return over_limit(span, "the number of inline types", MOST_TYPES);
        }
        let [opcode, size, alignment] = numbers;
        self.program.inline_types.push(Inline {
            form: InlineForm::Type(opcode),
            operands,
            span,
            ..Inline::default()
        });
        let scalar = Opaque { index: index as u16, size: size as u16, alignment: alignment as u16 };
        let ty =
            Type::Inline(self.keep(InlineType { scalar, opcode, operands: self.keep_all(&key.1) }));
        self.inline_types.insert(key, ty);
        Ok(ty)
    }

    /// The template arguments that give `ty`, if it is of this family.
    pub(super) fn vulkan_arguments(
        &self,
        family: VulkanType,
        ty: Type<'a>,
    ) -> Option<Vec<Argument<'a>>> {
        let of_type = |ty: Type<'a>| Argument::Type(ty.into());
        Some(match (family, ty) {
            (VulkanType::BufferPointer, Type::Pointer(pointer)) => {
                vec![of_type(pointer.pointee), Argument::Value(pointer.alignment.into())]
            }
            (VulkanType::Sized | VulkanType::Opaque, Type::Inline(inline)) => {
                let numbers =
                    [inline.opcode, inline.scalar.size.into(), inline.scalar.alignment.into()];
                let numbers = &numbers[..if family == VulkanType::Sized { 3 } else { 1 }];
                let numbers = numbers.iter().map(|&number| Argument::Value(number.into()));
                numbers.chain(inline.operands.iter().copied().map(of_type)).collect()
            }
            (VulkanType::Literal, Type::InlineConstant { value, .. }) => {
                vec![of_type(Type::InlineConstant { value, is_literal: false })]
            }
            (VulkanType::Constant, Type::InlineConstant { value, .. }) => {
                let primitive = crate::types::Primitive::from_scalar(value.scalar);
                vec![of_type(Type::scalar(primitive)), Argument::Value(value.to_integer())]
            }
            _ => return None,
        })
    }

    pub(super) fn inline_shape(&mut self, ty: Type<'a>, span: Span) -> Result<InlineShape> {
        const MOST_SCALARS: u64 = 1024;
        self.require_storable(ty, span)?;
        if self.measure(ty).weight > MOST_SCALARS {
            return over_limit(
                span,
                "the number of scalars in a value of inline SPIR-V",
                MOST_SCALARS,
            );
        }
        Ok(match ty {
            _ if let Some((scalar, length)) = numbers_of(ty) => {
                InlineShape::Numbers(scalar, length)
            }
            // A pointer to an aggregate can only be converted, so any pointee serves.
            Type::Pointer(pointer) => {
                let (scalar, length) = numbers_of(pointer.pointee).unwrap_or((Scalar::U32, 1));
                InlineShape::Address(scalar.stored(), length)
            }
            Type::Array(element, Some(length)) => {
                InlineShape::Array(Box::new(self.inline_shape(*element, span)?), length)
            }
            Type::Struct(id) => {
                let members = self.program.members(id).to_vec();
                InlineShape::Struct(
                    members
                        .iter()
                        .map(|it| self.inline_shape(it.ty, span))
                        .collect::<Result<_>>()?,
                )
            }
            _ => {
                return refuse(
                    span,
                    format!("inline SPIR-V cannot have a `{}` here", self.describe(ty)),
                );
            }
        })
    }
}

fn numbers_of(ty: Type) -> Option<(Scalar, u32)> {
    match (ty, ty.as_numeric()) {
        (Type::Inline(inline), _) => Some((Scalar::Opaque(inline.scalar), 1)),
        (_, Some(Numeric { primitive, shape: shape @ (Shape::Scalar | Shape::Vector(_)) })) => {
            Some((primitive.scalar(), shape.count()))
        }
        _ => None,
    }
}
