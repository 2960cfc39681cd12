//! Parts of values: members, swizzles and subscripts.

use warpline_diagnostics::Span;
use warpline_shader_ir::{Dimension, ResourceKind};

use super::Checker;
use crate::ast::{self, ExpressionKind, Modifiers, Name};
use crate::report::{Failure, Result, fail};
use crate::symbols::{Entity, Field};
use crate::typed::{Access, Expression, Kind, Operation};
use crate::types::{Numeric, Primitive, Shape, StructId, Type};

/// The components that `xy`, `bgr` and the like name.
fn vector_components(name: &str, length: u32) -> Option<Vec<u32>> {
    let in_set = |set: &str| {
        name.chars()
            .map(|letter| Some(set.find(letter)? as u32).filter(|&at| at < length))
            .collect::<Option<_>>()
    };
    in_set("xyzw").or_else(|| in_set("rgba"))
}

/// The components that `_m00_m12` or `_11_23` name, counted row by row.
fn matrix_components(name: &str, rows: u32, columns: u32) -> Option<Vec<u32>> {
    let component = |position: &str| {
        let (row, column) = match (position.as_bytes(), name.starts_with("_m")) {
            (&[b'm', row @ b'0'..=b'3', column @ b'0'..=b'3'], true) => (row - b'0', column - b'0'),
            (&[row @ b'1'..=b'4', column @ b'1'..=b'4'], false) => (row - b'1', column - b'1'),
            _ => return None,
        };
        let (row, column) = (u32::from(row), u32::from(column));
        (row < rows && column < columns).then_some(row * columns + column)
    };
    name.strip_prefix('_')?.split('_').map(component).collect()
}

impl<'a> Checker<'a, '_> {
    /// `object` as its base class `base`, or as itself.
    pub(super) fn as_base(
        &mut self,
        object: Expression<'a>,
        base: StructId,
    ) -> Result<Expression<'a>> {
        match object.ty {
            Type::Struct(id) if self.path_to_base(id, base).is_some() => {
                self.cast(object, Type::Struct(base), object.span)
            }
            ty => fail(
                object.span,
                format!(
                    "this needs a `{}`, not a `{}`",
                    self.describe(Type::Struct(base)),
                    self.describe(ty)
                ),
            ),
        }
    }

    pub(super) fn field_of(&self, object: Expression<'a>, field: &Field<'a>) -> Expression<'a> {
        let mut member = self.member(object, field.member);
        if field.declared.ty.has(Modifiers::CONST) && member.access == Access::Writable {
            member.access = Access::ReadOnly;
        }
        let Some((offset, width)) = field.bits else { return member };
        let kind = Kind::BitField { storage: self.keep(member), offset, width };
        Expression { kind, ty: field.declared.ty.ty, ..member }
    }

    /// What `path` names in the struct `id`, or in the base class that qualifies it.
    pub(super) fn struct_member(
        &mut self,
        id: StructId,
        path: &ast::Path<'a>,
    ) -> Result<Entity<'a>> {
        let own = self.structs[id.0].scope;
        let scope = self.qualifying_scope(path)?.unwrap_or(own);
        match self.member_of(scope, path.last.name.text) {
            Some(Entity::Poisoned) => Err(Failure::ALREADY_REPORTED),
            Some(entity) => Ok(entity),
            None => self.undeclared(Some(scope), path.last.name),
        }
    }

    pub(super) fn member_access(
        &mut self,
        whole: &'a ast::Expression<'a>,
        path: &ast::Path<'a>,
    ) -> Result<Expression<'a>> {
        let whole = self.expression(whole)?;
        let whole = self.contents(whole);
        let Name { text, span, .. } = path.last.name;
        let components = match whole.ty {
            Type::Struct(id) => {
                return match self.struct_member(id, path)? {
                    Entity::Field(owner, index) => {
                        let object = self.as_base(whole, owner)?;
                        self.require(
                            self.structs[owner.0].fields[index].declared.attributes,
                            true,
                            span,
                        )?;
                        Ok(self.field_of(object, &self.structs[owner.0].fields[index]))
                    }
                    entity => self.entity_value(entity, path),
                };
            }
            Type::Array(_, Some(length)) if text == "Length" => {
                return Ok(self.uint(length, span));
            }
            Type::Numeric(Numeric { shape: Shape::Matrix(rows, columns), .. }) => {
                matrix_components(text, rows, columns)
            }
            Type::Numeric(Numeric { shape, .. }) => vector_components(text, shape.count()),
            _ => None,
        };
        match components.filter(|components| components.len() <= 4) {
            Some(components) if whole.constants().is_some() => Ok(self.swizzle(whole, &components)),
            Some(components) => Ok(self.swizzle(self.settle(whole), &components)),
            None => fail(span, format!("`{}` has no member `{text}`", self.describe(whole.ty))),
        }
    }

    pub(super) fn subscript(
        &mut self,
        whole: &'a ast::Expression<'a>,
        index: &'a ast::Expression<'a>,
        span: Span,
    ) -> Result<Expression<'a>> {
        if let Some(special) = self.special_subscript(whole, index, span)? {
            return Ok(special);
        }
        let (whole, index) = (self.expression(whole)?, self.expression(index)?);
        let whole = self.contents(self.settle(whole));
        if let Some(result) = self.overloaded_operator("[]", &[whole, index], span)? {
            return Ok(result);
        }
        let length = match whole.ty {
            Type::Array(_, length) => length,
            Type::Numeric(Numeric {
                shape: Shape::Vector(length) | Shape::Matrix(length, _),
                ..
            }) => Some(length),
            Type::Resource(resource) => {
                let coordinates = match resource.kind {
                    ResourceKind::StructuredBuffer | ResourceKind::TypedBuffer => 1,
                    ResourceKind::Texture { multisampled: true, .. } => {
                        return self.texel(whole, index, self.uint(0, span), span);
                    }
                    ResourceKind::Texture { dimension, arrayed, .. }
                        if dimension != Dimension::Cube =>
                    {
                        dimension.coordinates() as u32 + u32::from(arrayed)
                    }
                    _ => {
                        return fail(
                            span,
                            format!("`{}` cannot be indexed", self.describe(whole.ty)),
                        );
                    }
                };
                let index = self.convert(index, Type::vector(Primitive::Uint, coordinates))?;
                return Ok(self.element(whole, index, resource.element, span));
            }
            _ => return fail(span, format!("`{}` cannot be indexed", self.describe(whole.ty))),
        };
        let mut index = match self.settle(index) {
            index if matches!(index.ty, Type::Numeric(ty) if ty.shape == Shape::Scalar && ty.primitive.is_integer()) => {
                index
            }
            index => self.convert(index, Type::INT)?,
        };
        if let Some(position) = index.constants().map(|values| values[0].to_integer())
            && !(0..length.unwrap_or(u32::MAX).into()).contains(&position)
        {
            if !self.body.is_dead {
                return fail(
                    index.span,
                    format!("the index {position} is outside `{}`", self.describe(whole.ty)),
                );
            }
            index = self.uint(0, index.span);
        }
        Ok(self.index(whole, index))
    }

    /// `ResourceDescriptorHeap[i]`, `texture.mips[level][position]` and `texture.sample[n][position]`.
    fn special_subscript(
        &mut self,
        whole: &'a ast::Expression<'a>,
        index: &'a ast::Expression<'a>,
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        match whole.kind {
            ExpressionKind::Name(ast::Path { last, .. })
                if let name @ ("ResourceDescriptorHeap" | "SamplerDescriptorHeap") =
                    last.name.text
                    && self.visible(name).is_none() =>
            {
                if self.options.profile.minor < 6 {
                    return fail(whole.span, format!("`{name}` needs Shader Model 6.6"));
                }
                let index = self.expression(index)?;
                let index = self.convert(index, Type::UINT)?;
                let kind = Kind::Operation(Operation::Construct, self.keep_all(&[index]));
                Ok(Some(Expression::value(
                    kind,
                    Type::HeapEntry { sampler: name.starts_with('S') },
                    span,
                )))
            }
            ExpressionKind::Index(
                ast::Expression { kind: ExpressionKind::Member(texture, member), .. },
                level,
            ) if let name @ ("mips" | "sample") = member.last.name.text => {
                let texture = self.expression(texture)?;
                match texture.ty {
                    Type::Resource(resource)
                        if matches!(resource.kind, ResourceKind::Texture { multisampled, dimension, .. }
                            if multisampled == (name == "sample") && dimension != Dimension::Cube && (multisampled || !resource.writable)) =>
                    {
                        let (level, position) = (self.expression(level)?, self.expression(index)?);
                        self.texel(texture, position, level, span).map(Some)
                    }
                    _ => Ok(None),
                }
            }
            _ => Ok(None),
        }
    }
}
