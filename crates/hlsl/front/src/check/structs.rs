//! The definitions of structs and enumerations.

use warpline_diagnostics::Span;
use warpline_shader_ir::Constant;

use super::Checker;
use super::attributes::Placement;
use crate::ast::{self, Modifiers, Name};
use crate::limits;
use crate::report::{Failure, Result, error, fail, over_limit};
use crate::symbols::{
    Declared, Entity, Field, Measure, Progress, QualifiedType, ScopeKind, StructInfo,
};
use crate::typed::{self, Member};
use crate::types::{EnumType, Numeric, Primitive, Shape, StructId, Type};

impl<'a> Checker<'a, '_> {
    /// A struct without members, whose scope lies in the current one.
    pub(super) fn new_struct(&mut self, name: &'a str, span: Span) -> StructId {
        let id = StructId(self.structs.len());
        let scope = self.new_scope(ScopeKind::Struct(id), name);
        self.program.structs.push(typed::Struct { name, members: Vec::new() });
        self.structs.push(StructInfo {
            scope,
            progress: Progress::Declared,
            span,
            bases: Vec::new(),
            fields: Vec::new(),
            measure: Measure::default(),
            origin: None,
        });
        id
    }

    /// Adds a stored member and gives its index.
    pub(super) fn push_member(&mut self, id: StructId, member: Member<'a>) -> u32 {
        self.structs[id.0].measure = self.structs[id.0].measure.with(self.measure(member.ty), 1);
        let members = &mut self.program.structs[id.0].members;
        members.push(member);
        members.len() as u32 - 1
    }

    pub(super) fn structure(&mut self, definition: &'a ast::Struct<'a>) -> Result<Type<'a>> {
        let id = match definition.name {
            None => self.new_struct(self.qualified("(unnamed struct)"), definition.span),
            Some(ast::Segment { name, arguments: Some(_) }) => {
                return fail(name.span, "a specialisation starts with `template<>`");
            }
            Some(ast::Segment { name, .. }) => match self.declared_here(name.text) {
                Some(Entity::Type(QualifiedType { ty: Type::Struct(id), .. }))
                    if definition.members.is_none() || self.structs[id.0].is_declared_only() =>
                {
                    id
                }
                _ => {
                    let id = self.new_struct(self.qualified(name.text), name.span);
                    self.declare(name, Entity::Type(Type::Struct(id).into()))?;
                    id
                }
            },
        };
        if definition.members.is_some() {
            self.define_struct(id, definition)?;
        }
        Ok(Type::Struct(id))
    }

    pub(super) fn define_struct(
        &mut self,
        id: StructId,
        definition: &'a ast::Struct<'a>,
    ) -> Result<()> {
        let errors = self.report.error_count();
        self.check_attributes(definition.attributes, Placement::Struct)?;
        self.structs[id.0].progress = Progress::Open;
        self.open_structs += 1;
        self.within(self.structs[id.0].scope, |checker| {
            for base in definition.bases {
                let result = checker.base(id, base);
                checker.recover(result);
            }
            checker.declarations(definition.members.unwrap_or_default());
        });
        self.open_structs -= 1;
        if self.structs[id.0].measure.depth > limits::NESTING {
            self.recover::<()>(over_limit(
                definition.span,
                "the nesting of this type",
                limits::NESTING,
            ));
        }
        let is_sound = self.report.error_count() == errors;
        self.structs[id.0].progress = if is_sound { Progress::Defined } else { Progress::Broken };
        if self.open_structs == 0 {
            for method in std::mem::take(&mut self.waiting_methods) {
                self.function_body(method);
            }
        }
        Ok(())
    }

    fn base(&mut self, id: StructId, path: &ast::Path<'a>) -> Result<()> {
        let Entity::Type(QualifiedType { ty: ty @ Type::Struct(base), .. }) = self.resolve(path)?
        else {
            return fail(path.span, "a base class must be a struct");
        };
        self.complete(ty, path.span)?;
        self.push_member(id, Member::new(self.program.structs[base.0].name, ty));
        self.structs[id.0].bases.push(base);
        self.scopes[self.scope.0].imports.push(self.structs[base.0].scope);
        Ok(())
    }

    pub(super) fn complete_struct(&mut self, id: StructId, span: Span) -> Result<()> {
        if self.structs[id.0].is_declared_only() {
            self.instantiate_struct(id, span)?;
        }
        match self.structs[id.0].progress {
            Progress::Defined => Ok(()),
            Progress::Broken => Err(Failure::ALREADY_REPORTED),
            Progress::Declared | Progress::Open => {
                let message =
                    format!("`{}` is not fully defined here", self.program.structs[id.0].name);
                Err(error(span, message).label(self.structs[id.0].span, "declared here").into())
            }
        }
    }

    /// How a variable is stored as a member of a struct or a constant buffer.
    pub(super) fn stored_member(&mut self, declared: &Declared<'a>) -> Result<Member<'a>> {
        Ok(Member {
            row_major: declared.row_major && is_matrix(declared.ty.ty.innermost()),
            precise: declared.ty.has(Modifiers::PRECISE),
            vulkan_offset: self.vulkan_number(declared.attributes, "offset")?,
            inline: self.kept_attributes(declared.attributes, declared.name.span)?,
            ..Member::new(declared.name.text, declared.ty.ty)
        })
    }

    pub(super) fn field(&mut self, id: StructId, mut declared: Declared<'a>) -> Result<()> {
        self.check_attributes(declared.attributes, Placement::Field)?;
        self.require_storable(declared.ty.ty, declared.name.span)?;
        if let Some(initializer) = declared.declarator.initializer {
            return fail(initializer.span, "a struct's member cannot have a default value");
        }
        let width = match declared.annotations.bit_width {
            Some(width) => Some(self.constant_integer(width)?),
            None => self.semantic_as_width(&mut declared),
        };
        let member = self.stored_member(&declared)?;
        let field = match width {
            Some(width) => self.bit_field(id, declared, member, width)?,
            None => Field { declared, member: self.push_member(id, member), bits: None },
        };
        self.structs[id.0].fields.push(field);
        self.declare(declared.name, Entity::Field(id, self.structs[id.0].fields.len() - 1))
    }

    /// `uint x : BITS` is a bit-field if `BITS` is a constant.
    fn semantic_as_width(&self, declared: &mut Declared<'a>) -> Option<i128> {
        let Entity::Value(value) = self.visible(declared.annotations.semantic?.text)? else {
            return None;
        };
        let is_integer = |ty: Type| {
            ty.as_numeric().is_some_and(|ty| ty.shape == Shape::Scalar && ty.primitive.is_integer())
        };
        if self.options.language_version < 2021
            || !is_integer(declared.ty.ty)
            || !is_integer(value.ty)
        {
            return None;
        }
        let width = value.constants()?[0].to_integer();
        declared.annotations.semantic = None;
        Some(width)
    }

    /// A bit-field joins the one before it if there is room and their types have the same size. For
    /// SPIR-V, as in DXC, they must have the same sign too.
    fn bit_field(
        &mut self,
        id: StructId,
        declared: Declared<'a>,
        member: Member<'a>,
        width: i128,
    ) -> Result<Field<'a>> {
        let Name { text, span, .. } = declared.name;
        let primitive = match declared.ty.ty.as_numeric() {
            Some(Numeric { primitive, shape: Shape::Scalar }) if !primitive.is_float() => primitive,
            _ => return fail(span, "a bit-field must have an integer or enumeration type"),
        };
        let scalar = primitive.scalar();
        let storage = Primitive::from_scalar(if self.options.spirv {
            scalar.stored()
        } else {
            scalar.unsigned()
        });
        let bits = storage.scalar().bits();
        let least = i128::from(!text.is_empty());
        if !(least..=bits.into()).contains(&width) {
            return fail(
                span,
                format!("the width of this bit-field must be from {least} to {bits}"),
            );
        }
        let (width, ty) = (width as u32, Type::scalar(storage));
        self.structs[id.0].measure.holds_bit_field = true;
        if let Some(&Field { member, bits: Some((offset, previous)), .. }) =
            self.structs[id.0].fields.last()
            && (self.program.members(id)[member as usize].ty == ty || width == 0)
            && (offset + previous + width <= bits || width == 0)
        {
            // A field of no width uses up the rest of its member.
            let offset = if width == 0 { 64 } else { offset + previous };
            return Ok(Field { declared, member, bits: Some((offset, width)) });
        }
        let member = self.push_member(id, Member { ty, ..member });
        Ok(Field { declared, member, bits: Some((0, width)) })
    }

    pub(super) fn enumeration(&mut self, definition: &'a ast::Enum<'a>) -> Result<Type<'a>> {
        let underlying = match &definition.underlying {
            None => Primitive::Int,
            Some(name) => match self.type_name(name)?.ty {
                Type::Numeric(Numeric { primitive, shape: Shape::Scalar })
                    if !primitive.is_float() =>
                {
                    primitive
                }
                _ => return fail(name.span, "an enumeration must be based on an integer type"),
            },
        };
        let name = self.qualified(definition.name.map_or("(unnamed enum)", |name| name.text));
        let scope = self.new_scope(ScopeKind::Local, name);
        let scoped = definition.scoped;
        let ty = Type::Enum(self.keep(EnumType { name, scope: scope.0, underlying, scoped }));
        if let Some(name) = definition.name {
            self.declare(name, Entity::Type(ty.into()))?;
        }
        // Until the closing brace the enumerators are plain integers.
        let values = self.in_local_scope(|checker| {
            let mut values: Vec<Constant> = Vec::new();
            for (name, value) in definition.enumerators {
                let number = match value {
                    Some(value) => checker.constant_integer(value)?,
                    None => values.last().map_or(0, |last| last.to_integer() + 1),
                };
                values.push(Constant::from_integer(underlying.scalar(), number));
                checker.declare_value(*name, checker.integer(number, underlying, name.span))?;
            }
            Ok::<_, Failure>(values)
        })?;
        for ((name, _), value) in definition.enumerators.iter().zip(values) {
            let value = self.constant(&[value], ty, name.span);
            self.within(scope, |checker| checker.declare_value(*name, value))?;
            if !scoped {
                self.declare_value(*name, value)?;
            }
        }
        Ok(ty)
    }
}

pub fn is_matrix(ty: Type) -> bool {
    matches!(ty, Type::Numeric(Numeric { shape: Shape::Matrix(..), .. }))
}
