//! Resolves the names of types.

use warpline_diagnostics::Span;
use warpline_shader_ir::ResourceKind;

use super::Checker;
use crate::ast::{self, BaseType, Modifiers, Segment, TypeName};
use crate::limits;
use crate::predeclared::Predeclared;
use crate::report::{Result, error, fail, over_limit, unsupported};
use crate::symbols::{Argument, Declared, Entity, Progress, QualifiedType};
use crate::types::{Numeric, Primitive, ResourceType, Shape, Type};

const ORIENTATION: Modifiers = Modifiers::ROW_MAJOR.union(Modifiers::COLUMN_MAJOR);
const NORMALIZATION: Modifiers = Modifiers::UNORM.union(Modifiers::SNORM);

impl<'a> Checker<'a, '_> {
    /// The type that `name` stands for, which may be a struct that is not defined yet.
    pub(super) fn type_name(&mut self, name: &TypeName<'a>) -> Result<QualifiedType<'a>> {
        let QualifiedType { mut ty, mut modifiers } = match &name.base {
            BaseType::Named(path) => match self.resolve(path)? {
                Entity::Type(ty) => ty,
                _ => return fail(path.span, format!("`{}` is not a type", path.last.name.text)),
            },
            BaseType::Struct(definition) => self.structure(definition)?.into(),
            BaseType::Enum(definition) => self.enumeration(definition)?.into(),
            BaseType::TypeOf(operand) => {
                let calls = self.body.calls.len();
                let value = self.expression(operand)?;
                self.body.calls.truncate(calls);
                self.settle(value).ty.into()
            }
            BaseType::Auto => {
                return fail(name.span, "`auto` is for variables with an initialiser");
            }
        };
        if name.modifiers.contains(ORIENTATION) {
            return fail(name.span, "a matrix cannot be both `row_major` and `column_major`");
        }
        if name.modifiers.intersects(ORIENTATION) {
            modifiers -= ORIENTATION;
        }
        if name.modifiers.contains(Modifiers::UNSIGNED) {
            ty = match ty {
                Type::Numeric(Numeric { primitive, shape }) if primitive.is_integer() => {
                    Type::numeric(primitive.to_unsigned(), shape)
                }
                _ => return fail(name.span, format!("`{}` cannot be unsigned", self.describe(ty))),
            };
        }
        Ok(QualifiedType {
            ty: self.with_dimensions(ty, name.dimensions)?,
            modifiers: modifiers | name.modifiers,
        })
    }

    pub(super) fn complete_type_name(&mut self, name: &TypeName<'a>) -> Result<Type<'a>> {
        let ty = self.type_name(name)?.ty;
        self.complete(ty, name.span)?;
        Ok(ty)
    }

    /// Whether a matrix declared with `name`, which resolved to `ty`, is stored row by row.
    pub(super) fn is_row_major(&self, name: &TypeName, ty: QualifiedType) -> bool {
        match &name.base {
            BaseType::Named(path) if !ty.has(ORIENTATION) => path.row_major,
            _ => ty.has(Modifiers::ROW_MAJOR),
        }
    }

    pub(super) fn with_dimensions(
        &mut self,
        mut ty: Type<'a>,
        dimensions: ast::Dimensions<'a>,
    ) -> Result<Type<'a>> {
        for size in dimensions.iter().rev() {
            let mut length = None;
            if let Some(size) = size {
                length = Some(match self.constant_integer(size)? {
                    ..=0 => return fail(size.span, "an array needs at least one element"),
                    length => length.try_into().unwrap_or(u32::MAX),
                });
            }
            ty = self.array_of(ty, length, size.map_or(Span::default(), |size| size.span))?;
        }
        Ok(ty)
    }

    pub(super) fn array_of(
        &self,
        element: Type<'a>,
        length: Option<u32>,
        span: Span,
    ) -> Result<Type<'a>> {
        if self.measure(element).depth >= limits::NESTING {
            return over_limit(span, "the nesting of this type", limits::NESTING);
        }
        Ok(Type::Array(self.keep(element), length))
    }

    pub(super) fn predeclared_type(
        &mut self,
        predeclared: Predeclared,
        segment: &Segment<'a>,
    ) -> Result<QualifiedType<'a>> {
        let (name, span) = (segment.name.text, segment.name.span);
        let written = segment.arguments.unwrap_or_default();
        if let Predeclared::Unsupported(feature) = predeclared {
            return unsupported(span, name, feature);
        }
        let arguments = self.template_arguments(written)?;
        let size = |index: usize| match arguments.get(index) {
            None => Ok(4),
            Some(&Argument::Value(size @ 1..=4)) => Ok(size as u32),
            Some(Argument::Value(5..)) if predeclared == Predeclared::Vector => {
                crate::report::refuse(span, "vectors of more than 4 components are not supported")
            }
            Some(_) => fail(span, format!("the sizes of a `{name}` must be from 1 to 4")),
        };
        let (shape, most_arguments) = match predeclared {
            Predeclared::Vector => (Shape::Vector(size(1)?), 2),
            Predeclared::Matrix => (Shape::Matrix(size(1)?, size(2)?), 3),
            Predeclared::Resource { kind, writable } => {
                return self.resource_type(segment, kind, writable, &arguments);
            }
            Predeclared::Vulkan(family) => {
                return self.vulkan_type(family, segment.name, &arguments).map(Into::into);
            }
            Predeclared::Numeric(Numeric { primitive, shape }) => {
                return Ok(Type::numeric(self.with_16bit_rules(primitive, segment)?, shape).into());
            }
            Predeclared::Void | Predeclared::Unsupported(_) => return Ok(Type::Void.into()),
            _ => return self.stage_type(predeclared, segment.name, &arguments),
        };
        match arguments[..] {
            _ if arguments.len() > most_arguments => fail(span, "too many template arguments"),
            [] => Ok(Type::numeric(Primitive::Float, shape).into()),
            [Argument::Type(QualifiedType { ty: Type::Numeric(element), modifiers }), ..]
                if element.shape == Shape::Scalar =>
            {
                let ty = Type::numeric(element.primitive, shape);
                Ok(QualifiedType { ty, modifiers: modifiers & NORMALIZATION })
            }
            _ => fail(span, format!("the components of a `{name}` must be scalars")),
        }
    }

    /// The types of geometry, tessellation and ray tracing.
    fn stage_type(
        &mut self,
        predeclared: Predeclared,
        name: ast::Name<'a>,
        arguments: &[Argument<'a>],
    ) -> Result<QualifiedType<'a>> {
        let ast::Name { text, span, .. } = name;
        Ok(match (predeclared, arguments) {
            (Predeclared::Stream(topology), [Argument::Type(vertex)]) => {
                self.require_storable(vertex.ty, span)?;
                Type::Stream(topology, self.keep(vertex.ty)).into()
            }
            (
                Predeclared::Patch { is_output },
                &[Argument::Type(point), Argument::Value(count @ 1..=32)],
            ) => {
                let modifiers =
                    if is_output { Modifiers::OUTPUT_PATCH } else { Modifiers::INPUT_PATCH };
                QualifiedType { ty: self.array_of(point.ty, Some(count as u32), span)?, modifiers }
            }
            (
                Predeclared::RayQuery,
                &([Argument::Value(flags @ 0..1024)]
                | [Argument::Value(flags @ 0..1024), Argument::Value(0)]),
            ) => Type::RayQuery(flags as u32).into(),
            (Predeclared::Struct(members), []) => self.predeclared_struct(name, members)?.into(),
            (Predeclared::Stream(_), _) => return fail(span, format!("write `{text}<Vertex>`")),
            (Predeclared::Patch { .. }, _) => {
                return fail(span, format!("write `{text}<Point, N>`, with N from 1 to 32"));
            }
            (Predeclared::RayQuery, _) => return fail(span, "write `RayQuery<RAY_FLAG_...>`"),
            _ => return fail(span, format!("`{text}` is not a template")),
        })
    }

    fn predeclared_struct(
        &mut self,
        name: ast::Name<'a>,
        members: &[(&'static str, u32)],
    ) -> Result<Type<'a>> {
        if let Some(&id) = self.predeclared_structs.get(name.text) {
            return Ok(Type::Struct(id));
        }
        let id = self.new_struct(name.text, name.span);
        for &(text, length) in members {
            let name = ast::Name { text, ..name };
            let last = Segment { name, arguments: None };
            let path = ast::Path {
                global: false,
                qualifiers: &[],
                last,
                span: name.span,
                row_major: false,
            };
            let annotations = ast::Annotations::default();
            let declarator = self.keep(ast::Declarator {
                name: path,
                dimensions: &[],
                annotations,
                initializer: None,
            });
            let ty = Type::vector(Primitive::Float, length).into();
            let declared = Declared {
                name,
                ty,
                row_major: false,
                attributes: &[],
                annotations,
                declarator,
                deduced_from: None,
            };
            self.within(self.structs[id.0].scope, |checker| checker.field(id, declared))?;
        }
        self.structs[id.0].progress = Progress::Defined;
        self.predeclared_structs.insert(name.text, id);
        Ok(Type::Struct(id))
    }

    fn with_16bit_rules(&self, primitive: Primitive, segment: &Segment) -> Result<Primitive> {
        let ast::Name { text, span, .. } = segment.name;
        Ok(match (primitive, self.options.enable_16bit_types) {
            _ if segment.arguments.is_some() => {
                return fail(span, format!("`{text}` is not a template"));
            }
            (Primitive::WideHalf | Primitive::MinFloat | Primitive::Min10Float, true) => {
                Primitive::Float16
            }
            (Primitive::MinInt | Primitive::Min12Int, true) => Primitive::Int16,
            (Primitive::MinUint, true) => Primitive::Uint16,
            (Primitive::Float16 | Primitive::Int16 | Primitive::Uint16, false) => {
                let diagnostic = error(span, format!("`{text}` needs `-enable-16bit-types`"));
                return Err(diagnostic.note("that flag needs Shader Model 6.2 or later").into());
            }
            _ => primitive,
        })
    }

    fn resource_type(
        &mut self,
        segment: &Segment<'a>,
        kind: ResourceKind,
        writable: bool,
        arguments: &[Argument<'a>],
    ) -> Result<QualifiedType<'a>> {
        use ResourceKind::*;
        let (name, span) = (segment.name.text, segment.name.span);
        let element: QualifiedType = match (kind, arguments) {
            (ByteAddressBuffer | Sampler { .. } | AccelerationStructure, []) => Type::Void.into(),
            (ByteAddressBuffer | Sampler { .. } | AccelerationStructure, _) => {
                return fail(span, format!("`{name}` is not a template"));
            }
            (_, []) if kind.has_texels() => Type::vector(Primitive::Float, 4).into(),
            (_, [Argument::Type(element)])
            | (Texture { multisampled: true, .. }, [Argument::Type(element), Argument::Value(_)]) => {
                *element
            }
            _ => return fail(span, format!("`{name}` needs one element type, as in `{name}<T>`")),
        };
        if element.ty != Type::Void || !arguments.is_empty() {
            self.require_storable(element.ty, span)?;
        }
        let wanted = match (kind, element.ty) {
            (ConstantBuffer | TextureBuffer, ty) if !matches!(ty, Type::Struct(_)) => {
                Some("a struct")
            }
            (_, ty) if kind.has_texels() => match ty.as_numeric().map(|texel| texel.shape) {
                Some(Shape::Scalar | Shape::Vector(_)) => None,
                _ => Some("a scalar or a vector"),
            },
            (_, ty) => self.measure(ty).holds_resource.then_some("free of resources"),
        };
        if let Some(wanted) = wanted {
            let found = self.describe(element.ty);
            return fail(span, format!("the element of `{name}` must be {wanted}, not `{found}`"));
        }
        let consumes = name.starts_with("Consume");
        let ty = Type::Resource(self.keep(ResourceType {
            kind,
            writable,
            consumes,
            has_sampler: name.starts_with("Sampled"),
            rasterizer_ordered: name.starts_with("RasterizerOrdered"),
            element: element.ty,
        }));
        Ok(QualifiedType { ty, modifiers: element.modifiers & (ORIENTATION | NORMALIZATION) })
    }
}
