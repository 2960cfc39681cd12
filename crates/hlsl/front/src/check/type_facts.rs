//! Questions about types: their names, their sizes and what they hold.

use warpline_diagnostics::Span;
use warpline_shader_ir::{self as ir, ResourceKind};

use super::Checker;
use crate::ir_types::TypeTable;
use crate::limits;
use crate::predeclared::{resource_stem, stream_name};
use crate::report::{Result, fail, over_limit};
use crate::symbols::Measure;
use crate::types::{Numeric, PointerType, Shape, StructId, Type};

impl<'a> Checker<'a, '_> {
    pub(super) fn describe(&self, ty: Type<'a>) -> String {
        match ty {
            Type::Void => "void".into(),
            Type::Numeric(Numeric { primitive, shape }) => match shape {
                Shape::Scalar => primitive.name().into(),
                Shape::Vector(length) => format!("{}{length}", primitive.name()),
                Shape::Matrix(rows, columns) => format!("{}{rows}x{columns}", primitive.name()),
            },
            Type::Enum(enumeration) => enumeration.name.into(),
            Type::Struct(id) => self.program.structs[id.0].name.into(),
            Type::Array(..) => {
                let (mut text, mut rest) = (self.describe(ty.innermost()), ty);
                while let Type::Array(element, length) = rest {
                    text += &length.map_or("[]".into(), |length| format!("[{length}]"));
                    rest = *element;
                }
                text
            }
            Type::Resource(resource) => {
                let name = match resource.kind {
                    ResourceKind::AppendConsumeBuffer if resource.consumes => {
                        "ConsumeStructuredBuffer".into()
                    }
                    ResourceKind::AppendConsumeBuffer => "AppendStructuredBuffer".into(),
                    kind if resource.has_sampler => format!("vk::Sampled{}", resource_stem(kind)),
                    kind if resource.rasterizer_ordered => {
                        format!("RasterizerOrdered{}", resource_stem(kind))
                    }
                    kind if resource.writable => format!("RW{}", resource_stem(kind)),
                    kind => resource_stem(kind).into(),
                };
                match resource.element {
                    Type::Void => name,
                    element => format!("{name}<{}>", self.describe(element)),
                }
            }
            Type::Stream(topology, vertex) => {
                format!("{}<{}>", stream_name(topology), self.describe(*vertex))
            }
            Type::Pointer(PointerType { pointee, alignment: 0 }) => {
                format!("vk::BufferPointer<{}>", self.describe(*pointee))
            }
            Type::Pointer(PointerType { pointee, alignment }) => {
                format!("vk::BufferPointer<{}, {alignment}>", self.describe(*pointee))
            }
            Type::Inline(inline) => format!(
                "vk::SpirvType<{}, {}>",
                inline.opcode,
                self.describe_all(inline.operands.iter().copied())
            ),
            Type::InlineConstant { value, .. } => value.to_integer().to_string(),
            Type::RayQuery(flags) => format!("RayQuery<{flags}>"),
            Type::HeapEntry { sampler: true } => "SamplerDescriptorHeap[]".into(),
            Type::HeapEntry { sampler: false } => "ResourceDescriptorHeap[]".into(),
        }
    }

    pub(super) fn describe_all(&self, types: impl IntoIterator<Item = Type<'a>>) -> String {
        Vec::from_iter(types.into_iter().map(|ty| self.describe(ty))).join(", ")
    }

    /// An array without a length counts as one element.
    pub(super) fn measure(&self, ty: Type<'a>) -> Measure {
        let leaves = |count: u64| Measure { leaves: count, weight: count, ..Measure::default() };
        match ty {
            Type::Void | Type::InlineConstant { .. } => leaves(0),
            Type::Inline(inline) if inline.scalar.size == 0 => {
                Measure { holds_resource: true, holds_opaque: true, ..leaves(1) }
            }
            Type::Numeric(numeric) => leaves(numeric.shape.count().into()),
            Type::Enum(_) | Type::Pointer(_) | Type::Inline(_) => leaves(1),
            Type::RayQuery(_) => Measure { holds_resource: true, holds_query: true, ..leaves(1) },
            Type::Resource(_) | Type::HeapEntry { .. } | Type::Stream(..) => {
                Measure { holds_resource: true, ..leaves(1) }
            }
            Type::Struct(id) => self.structs[id.0].measure,
            Type::Array(element, length) => {
                Measure::default().with(self.measure(*element), length.unwrap_or(1).into())
            }
        }
    }

    /// Makes sure that a struct in `ty` is defined, instantiating its template if need be.
    pub(super) fn complete(&mut self, ty: Type<'a>, span: Span) -> Result<()> {
        if let Type::Struct(id) = ty.innermost() {
            self.complete_struct(id, span)?;
        }
        if self.measure(ty).weight > limits::TYPE_SCALARS {
            return over_limit(span, "the number of scalars in this type", limits::TYPE_SCALARS);
        }
        Ok(())
    }

    /// Makes sure that a variable can have this type.
    pub(super) fn require_storable(&mut self, ty: Type<'a>, span: Span) -> Result<()> {
        let mut rest = ty;
        while let Type::Array(element, Some(_)) = rest {
            rest = *element;
        }
        match rest {
            Type::Array(..) => fail(span, format!("`{}` needs a length here", self.describe(ty))),
            Type::Void | Type::HeapEntry { .. } | Type::InlineConstant { .. } => {
                fail(span, format!("nothing can have the type `{}`", self.describe(ty)))
            }
            _ => self.complete(ty, span),
        }
    }

    /// The scalars, enumerations and resources of a value, in the order of an initialiser list.
    pub(super) fn leaf_types(&self, ty: Type<'a>, span: Span) -> Result<Vec<Type<'a>>> {
        if self.measure(ty).weight > limits::FLATTENED_SCALARS {
            return over_limit(
                span,
                "the number of scalars in this value",
                limits::FLATTENED_SCALARS,
            );
        }
        let mut leaves = Vec::new();
        self.push_leaf_types(ty, &mut leaves);
        Ok(leaves)
    }

    fn push_leaf_types(&self, ty: Type<'a>, leaves: &mut Vec<Type<'a>>) {
        match ty {
            Type::Void => {}
            Type::Numeric(Numeric { primitive, shape }) => {
                leaves.extend((0..shape.count()).map(|_| Type::scalar(primitive)));
            }
            Type::Struct(id) => {
                self.program
                    .members(id)
                    .iter()
                    .for_each(|member| self.push_leaf_types(member.ty, leaves));
            }
            Type::Array(element, length) => {
                (0..length.unwrap_or(1)).for_each(|_| self.push_leaf_types(*element, leaves));
            }
            _ => leaves.push(ty),
        }
    }

    /// The members that lead from a struct to one of its bases; none if they are the same.
    pub(super) fn path_to_base(&self, derived: StructId, base: StructId) -> Option<Vec<u32>> {
        if derived == base {
            return Some(Vec::new());
        }
        self.structs[derived.0].bases.iter().zip(0..).find_map(|(&direct, index)| {
            Some([vec![index], self.path_to_base(direct, base)?].concat())
        })
    }

    pub(super) fn size_of(&mut self, ty: Type<'a>, span: Span) -> Result<u32> {
        self.require_storable(ty, span)?;
        if self.measure(ty).holds_resource {
            return fail(
                span,
                format!("`{}` holds a resource, so it has no size", self.describe(ty)),
            );
        }
        let mut types = TypeTable::default();
        let lowered = types.lower(&self.program, ty);
        Ok(ir::layout::size_of(&types.table, lowered))
    }
}
