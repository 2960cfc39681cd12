//! HLSL's types as the IR's.

use rustc_hash::FxHashMap;
use warpline_shader_ir as ir;

use crate::typed::Program;
use crate::types::{Numeric, Shape, Type};

#[derive(Default)]
pub struct TypeTable<'a> {
    pub table: ir::Types,
    known: FxHashMap<Type<'a>, ir::TypeId>,
}

impl<'a> TypeTable<'a> {
    pub fn lower(&mut self, program: &Program<'a>, ty: Type<'a>) -> ir::TypeId {
        if let Some(&known) = self.known.get(&ty) {
            return known;
        }
        let lowered = match ty {
            Type::Void | Type::InlineConstant { .. } => ir::Type::Void,
            Type::Pointer(_) => ir::Type::Scalar(ir::Scalar::U64),
            Type::Inline(inline) => ir::Type::Scalar(ir::Scalar::Opaque(inline.scalar)),
            Type::Numeric(Numeric { primitive, shape }) => match (primitive.scalar(), shape) {
                (scalar, Shape::Scalar) => ir::Type::Scalar(scalar),
                (scalar, Shape::Vector(length)) => ir::Type::Vector(scalar, length),
                (scalar, Shape::Matrix(rows, columns)) => {
                    ir::Type::Matrix { scalar, rows, columns }
                }
            },
            Type::Enum(enumeration) => ir::Type::Scalar(enumeration.underlying.scalar()),
            Type::HeapEntry { .. } | Type::Stream(..) | Type::RayQuery(_) => {
                ir::Type::Scalar(ir::Scalar::U32)
            }
            Type::Array(element, length) => {
                ir::Type::Array { element: self.lower(program, *element), length }
            }
            Type::Resource(resource) => ir::Type::Resource(ir::ResourceType {
                kind: resource.kind,
                writable: resource.writable,
                element: self.lower(program, resource.element),
            }),
            Type::Struct(id) => {
                let members = program.members(id).iter().map(|member| ir::Member {
                    row_major: member.row_major,
                    precise: member.precise,
                    inline: member.inline,
                    offset: member.offset,
                    vulkan_offset: member.vulkan_offset,
                    ..ir::Member::new(member.name, self.lower(program, member.ty))
                });
                let name = program.structs[id.0].name.to_owned();
                ir::Type::Struct(ir::Struct { name, members: members.collect() })
            }
        };
        let id = self.table.intern(lowered);
        self.known.insert(ty, id);
        id
    }
}
