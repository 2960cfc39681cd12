//! The methods of buffers, and what all resources' methods share.

use warpline_diagnostics::Span;
use warpline_shader_ir::Intrinsic;
use warpline_shader_ir::ResourceKind::{
    self, AppendConsumeBuffer, ByteAddressBuffer, StructuredBuffer, TypedBuffer,
};

use super::Checker;
use super::atomics::Interlocked;
use super::nodes::Steps;
use super::structs::is_matrix;
use crate::ast::{Path, TemplateArgument};
use crate::report::{Result, error, fail};
use crate::symbols::Argument;
use crate::typed::{Access, Expression, Member, Operation, Step};
use crate::types::{Primitive, ResourceType, Type};

/// A buffer's methods, as a message shows them.
fn forms(buffer: &ResourceType) -> Vec<String> {
    const STRUCTURED: &str = "GetDimensions(out uint count, out uint stride)";
    let (always, if_writable): (&[&str], &[&str]) = match buffer.kind {
        StructuredBuffer => {
            (&[STRUCTURED, "Load(uint index)"], &["IncrementCounter()", "DecrementCounter()"])
        }
        AppendConsumeBuffer if buffer.consumes => (&[STRUCTURED, "Consume()"], &[]),
        AppendConsumeBuffer => (&[STRUCTURED, "Append(T value)"], &[]),
        TypedBuffer => (&["GetDimensions(out uint count)", "Load(uint index)"], &[]),
        ByteAddressBuffer => (
            &[
                "GetDimensions(out uint bytes)",
                "Load(uint address)",
                "Load2(uint address)",
                "Load3(uint address)",
                "Load4(uint address)",
            ],
            &[
                "Store(uint address, T value)",
                "Store2(uint address, uint2 value)",
                "Store3(uint address, uint3 value)",
                "Store4(uint address, uint4 value)",
                "Interlocked*(uint address, ...)",
            ],
        ),
        _ => (&[], &[]),
    };
    always
        .iter()
        .chain(if_writable.iter().filter(|_| buffer.writable))
        .map(|&form| form.into())
        .collect()
}

impl<'a> Checker<'a, '_> {
    pub(super) fn resource_method(
        &mut self,
        object: Expression<'a>,
        resource: &ResourceType<'a>,
        path: &Path<'a>,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        let method = &path.last;
        let (name, ResourceType { kind, writable, consumes, element, .. }) =
            (method.name.text, *resource);
        if method.arguments.is_some()
            && !(kind == ByteAddressBuffer && matches!(name, "Load" | "Store"))
        {
            return fail(method.name.span, format!("`{name}` is not a template"));
        }
        let counter = |checker: &Self, object, decrement| {
            checker.operation(Operation::Counter { decrement }, &[object], Type::UINT, span)
        };
        let mut steps = Vec::new();
        let result = match (kind, name, arguments) {
            (ResourceKind::Texture { .. }, ..) => {
                return self.texture_method(object, method.name, arguments, span);
            }
            (StructuredBuffer | AppendConsumeBuffer, "GetDimensions", [_, _])
            | (TypedBuffer | ByteAddressBuffer, "GetDimensions", [_]) => {
                return self.dimensions(&[object], arguments.iter().copied().zip(0..), span);
            }
            (StructuredBuffer | TypedBuffer, "Load", &[index]) => {
                let index = self.convert(index, Type::UINT)?;
                self.element(object, index, element, span)
            }
            (ByteAddressBuffer, "Load" | "Load2" | "Load3" | "Load4", &[address]) => {
                self.bytes_at(object, path, address, None, span)?
            }
            (TypedBuffer, "Load", &[index, status]) => {
                return self.load_with_status(object, index, 1, status, span);
            }
            (StructuredBuffer, "Load", &[index, status]) => {
                let index = self.convert(index, Type::UINT)?;
                self.with_status(&mut steps, self.element(object, index, element, span), status)?
            }
            (ByteAddressBuffer, "Load" | "Load2" | "Load3" | "Load4", &[address, status]) => {
                let place = self.bytes_at(object, path, address, None, span)?;
                self.with_status(&mut steps, place, status)?
            }
            (ResourceKind::InputAttachment { multisampled }, "SubpassLoad", _)
                if arguments.len() == usize::from(multisampled) =>
            {
                return self.subpass_load(object, element, arguments.first(), span);
            }
            (ByteAddressBuffer, "Store" | "Store2" | "Store3" | "Store4", &[address, value])
                if writable =>
            {
                let place = self.bytes_at(object, path, address, Some(value), span)?;
                let (place, value) =
                    (self.save_place(&mut steps, place), self.convert(value, place.ty)?);
                steps.push(Step::Evaluate(self.assign(place, value)));
                Expression::nothing(span)
            }
            (ByteAddressBuffer, ..)
                if writable && let Some(interlocked) = Interlocked::method(name) =>
            {
                return self.interlocked_method(name, interlocked, object, arguments, span);
            }
            (StructuredBuffer, "IncrementCounter", []) if writable => counter(self, object, false),
            (StructuredBuffer, "DecrementCounter", []) if writable => counter(self, object, true),
            (AppendConsumeBuffer, "Append", &[value]) if !consumes => {
                let object = self.save_value(&mut steps, object);
                let value = self.convert(value, element)?;
                let place = self.element(object, counter(self, object, false), element, span);
                steps.push(Step::Evaluate(self.assign(place, value)));
                Expression::nothing(span)
            }
            (AppendConsumeBuffer, "Consume", []) if consumes => {
                let object = self.save_value(&mut steps, object);
                self.element(object, counter(self, object, true), element, span)
            }
            _ => return self.no_such_method(object, name, arguments, &forms(resource), span),
        };
        let result = self.sequence(&steps, result);
        Ok(Expression { access: Access::Value, ..result })
    }

    /// The value of a part of a buffer, once `status` says whether that part is mapped.
    fn with_status(
        &mut self,
        steps: &mut Steps<'a>,
        place: Expression<'a>,
        status: Expression<'a>,
    ) -> Result<Expression<'a>> {
        self.require_writable(&status)?;
        let place = self.save_place(steps, place);
        let (value, pointer) = (self.save_value(steps, place), self.address(place));
        let is_mapped = self.operation(
            Operation::Intrinsic(Intrinsic::IsMapped),
            &[pointer],
            Type::UINT,
            status.span,
        );
        let is_mapped = self.convert(is_mapped, status.ty)?;
        steps.push(Step::Evaluate(self.assign(status, is_mapped)));
        Ok(value)
    }

    /// Lists the `forms` that have this name, or else the names that there are.
    pub(super) fn no_such_method<T>(
        &self,
        object: Expression<'a>,
        name: &str,
        arguments: &[Expression<'a>],
        forms: &[String],
        span: Span,
    ) -> Result<T> {
        let types = self.describe_all(arguments.iter().map(|argument| argument.ty));
        let mut diagnostic =
            error(span, format!("`{}` has no method `{name}({types})`", self.describe(object.ty)));
        let mut names = Vec::new();
        for form in forms {
            names.extend(form.split('(').next());
            if names.last() == Some(&name) {
                diagnostic = diagnostic.note(format!("candidate `{form}`"));
            }
        }
        names.dedup();
        if diagnostic.notes.is_empty() && !names.is_empty() {
            diagnostic = diagnostic.note(format!("its methods are {}", names.join(", ")));
        }
        Err(diagnostic.into())
    }

    /// The place that a `Load` or `Store` of a byte-address buffer means.
    fn bytes_at(
        &mut self,
        buffer: Expression<'a>,
        path: &Path<'a>,
        address: Expression<'a>,
        stored: Option<Expression<'a>>,
        span: Span,
    ) -> Result<Expression<'a>> {
        let (method, default_row_major) = (&path.last, path.row_major);
        let words = method.name.text.chars().last().and_then(|digit| digit.to_digit(10));
        let ty = match (
            &self.template_arguments(method.arguments.unwrap_or_default())?[..],
            words,
            stored,
        ) {
            ([Argument::Type(ty)], ..) => ty.ty,
            ([], Some(words), _) => Type::vector(Primitive::Uint, words),
            ([], None, Some(value)) => self.settle(self.contents(value)).ty,
            ([], None, None) => Type::UINT,
            _ => {
                return fail(
                    method.name.span,
                    format!("`{}` takes one type as its template argument", method.name.text),
                );
            }
        };
        self.require_storable(ty, span)?;
        if self.measure(ty).holds_resource {
            return fail(
                span,
                format!("`{}` holds a resource, so it cannot be in a buffer", self.describe(ty)),
            );
        }
        let address = self.convert(address, Type::UINT)?;
        let is_row_major = match method.arguments {
            Some(&[TemplateArgument::Type(name)]) => {
                self.type_name(name).map(|ty| self.is_row_major(name, ty))?
            }
            _ => default_row_major,
        };
        Ok(self.oriented(self.element(buffer, address, ty, span), is_row_major))
    }

    /// A place in memory that has no declared type, with its matrices stored as `is_row_major` says.
    pub(super) fn oriented(&mut self, place: Expression<'a>, is_row_major: bool) -> Expression<'a> {
        if !is_row_major || !is_matrix(place.ty.innermost()) {
            return place;
        }
        // Only a member has an orientation.
        let holder = self.new_struct("(row-major matrix)", place.span);
        self.push_member(holder, Member { row_major: true, ..Member::new("matrix", place.ty) });
        self.member(Expression { ty: Type::Struct(holder), ..place }, 0)
    }

    /// Writes each output with the component of the resource's dimensions that is paired with it.
    pub(super) fn dimensions(
        &mut self,
        operands: &[Expression<'a>],
        outputs: impl Iterator<Item = (Expression<'a>, u32)>,
        span: Span,
    ) -> Result<Expression<'a>> {
        let mut steps = Vec::new();
        let query =
            self.operation(Operation::Dimensions, operands, Type::vector(Primitive::Uint, 4), span);
        let sizes = self.save_value(&mut steps, query);
        for (output, component) in outputs {
            self.require_writable(&output)?;
            let size = self.convert(
                Expression { span: output.span, ..self.swizzle(sizes, &[component]) },
                output.ty,
            )?;
            steps.push(Step::Evaluate(self.assign(output, size)));
        }
        Ok(self.sequence(&steps, Expression::nothing(span)))
    }
}
