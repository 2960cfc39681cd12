//! Memory that is reached by its address: `vk::BufferPointer`, `vk::RawBufferLoad` and `vk::RawBufferStore`.

use warpline_diagnostics::Span;

use super::Checker;
use crate::ast::{self, Segment};
use crate::report::{Result, fail};
use crate::symbols::Argument;
use crate::typed::{Access, Expression, Kind, Step};
use crate::types::{PointerType, Primitive, Shape, Type};

const ADDRESS: Type = Type::scalar(Primitive::Uint64);

/// The same bits as another type.
fn retyped<'a>(value: Expression<'a>, ty: Type<'a>) -> Expression<'a> {
    Expression { ty, access: Access::Value, ..value }
}

impl<'a> Checker<'a, '_> {
    pub(super) fn pointer_type(
        &mut self,
        arguments: &[Argument<'a>],
        span: Span,
    ) -> Result<Type<'a>> {
        let (pointee, alignment) = match *arguments {
            [Argument::Type(pointee)] => (pointee.ty, 0),
            [Argument::Type(pointee), Argument::Value(bytes @ 0..=0x8000_0000)]
                if bytes.count_ones() <= 1 =>
            {
                (pointee.ty, bytes as u32)
            }
            _ => {
                return fail(
                    span,
                    "expected a type, and perhaps an alignment that is a power of two",
                );
            }
        };
        Ok(Type::Pointer(self.keep(PointerType { pointee, alignment })))
    }

    fn pointee(
        &mut self,
        address: Expression<'a>,
        ty: Type<'a>,
        alignment: u32,
        span: Span,
    ) -> Result<Expression<'a>> {
        self.size_of(ty, span)?;
        let kind = Kind::Pointee(self.keep(address), alignment);
        Ok(self.oriented(
            Expression { kind, ty, access: Access::Writable, span },
            self.options.row_major,
        ))
    }

    pub(super) fn pointer_method(
        &mut self,
        object: Expression<'a>,
        pointer: &PointerType<'a>,
        name: &str,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        match (name, arguments) {
            ("Get", []) => {
                self.pointee(retyped(object, ADDRESS), pointer.pointee, pointer.alignment, span)
            }
            _ => self.no_such_method(object, name, arguments, &["Get()".to_owned()], span),
        }
    }

    /// A cast between a pointer and its address, or of a pointer to whether it is not null.
    pub(super) fn pointer_cast(
        &mut self,
        value: Expression<'a>,
        to: Type<'a>,
    ) -> Result<Option<Expression<'a>>> {
        let is_integer = |ty: Type| {
            ty.as_numeric().is_some_and(|ty| ty.shape == Shape::Scalar && ty.primitive.is_integer())
        };
        Ok(match (value.ty, to) {
            (Type::Pointer(_), ADDRESS | Type::BOOL) => {
                Some(self.convert(retyped(value, ADDRESS), to)?)
            }
            (from, Type::Pointer(_)) if is_integer(from) => {
                Some(retyped(self.convert(value, ADDRESS)?, to))
            }
            _ => None,
        })
    }

    /// The call of a function of the namespace `vk`, if it is about addresses.
    pub(super) fn address_function(
        &mut self,
        segment: &Segment<'a>,
        arguments: &'a [ast::Expression<'a>],
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        let name = segment.name.text;
        let explicit = self.template_arguments(segment.arguments.unwrap_or_default())?;
        let stated = || match explicit[..] {
            [] => Ok(None),
            [Argument::Type(ty)] => Ok(Some(ty.ty)),
            _ => fail(span, "expected one type as the template argument"),
        };
        Ok(Some(match (name, arguments) {
            ("RawBufferLoad", [address, alignment @ ..]) => {
                let place =
                    self.raw_place(address, stated()?.unwrap_or(Type::UINT), alignment, span)?;
                Expression { access: Access::Value, ..place }
            }
            ("RawBufferStore", [address, value, alignment @ ..]) => {
                let value = self.expression(value)?;
                let ty = stated()?.unwrap_or(self.settle(self.contents(value)).ty);
                let (mut steps, place) =
                    (Vec::new(), self.raw_place(address, ty, alignment, span)?);
                let (place, value) = (self.save_place(&mut steps, place), self.convert(value, ty)?);
                steps.push(Step::Evaluate(self.assign(place, value)));
                self.sequence(&steps, Expression::nothing(span))
            }
            ("static_pointer_cast" | "reinterpret_pointer_cast", [pointer]) => {
                let (pointer, to) =
                    (self.expression(pointer)?, self.pointer_type(&explicit, span)?);
                self.check_pointer_cast(pointer.ty, to, name.starts_with("static"), span)?;
                retyped(pointer, to)
            }
            (
                "RawBufferLoad"
                | "RawBufferStore"
                | "static_pointer_cast"
                | "reinterpret_pointer_cast",
                _,
            ) => {
                return fail(span, format!("`vk::{name}` takes another number of arguments"));
            }
            _ => return Ok(None),
        }))
    }

    fn check_pointer_cast(
        &mut self,
        from: Type<'a>,
        to: Type<'a>,
        is_static: bool,
        span: Span,
    ) -> Result<()> {
        let (Type::Pointer(from), Type::Pointer(to)) = (from, to) else {
            return fail(span, format!("`{}` is not a `vk::BufferPointer`", self.describe(from)));
        };
        if from.alignment != 0 && to.alignment > from.alignment {
            return fail(
                span,
                format!(
                    "this pointer is aligned to {} bytes, not {}",
                    from.alignment, to.alignment
                ),
            );
        }
        if !is_static || from.pointee == to.pointee {
            return Ok(());
        }
        self.complete(from.pointee, span)?;
        match (from.pointee, to.pointee) {
            (Type::Struct(derived), Type::Struct(base))
                if self
                    .path_to_base(derived, base)
                    .is_some_and(|path| path.iter().all(|&member| member == 0)) =>
            {
                Ok(())
            }
            (from, to) => fail(
                span,
                format!(
                    "`{}` is not a first base class of `{}`",
                    self.describe(to),
                    self.describe(from)
                ),
            ),
        }
    }

    fn raw_place(
        &mut self,
        address: &'a ast::Expression<'a>,
        ty: Type<'a>,
        alignment: &'a [ast::Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        let address = self.expression(address)?;
        let address = self.convert(address, ADDRESS)?;
        let [argument, further @ ..] = alignment else { return self.pointee(address, ty, 4, span) };
        match u32::try_from(self.constant_integer(argument)?) {
            Ok(bytes) if bytes.is_power_of_two() && further.is_empty() => {
                self.pointee(address, ty, bytes, span)
            }
            _ => {
                fail(argument.span, "the last argument must be an alignment that is a power of two")
            }
        }
    }
}
