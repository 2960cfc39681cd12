//! The types of buffers' contents, with their layouts, and the paths through them.

use rspirv::spirv::{Decoration, Op};
use warpline_shader_ir::flat::{Address, Handle, Value};
use warpline_shader_ir::reflection::{Layout, LayoutShape, MemberLayout};
use warpline_shader_ir::{ResourceKind, Scalar};

use crate::function::{Result, Translator};
use crate::inline::Decorated;
use crate::variables::View;
use crate::writer::{Element, Id};

/// A matrix as the vectors that memory holds.
struct StoredMatrix {
    scalar: Scalar,
    count: u32,
    length: u32,
    stride: u32,
    row_major: bool,
    /// Whether it is declared as a matrix, rather than as an array of those vectors. SPIR-V's
    /// columns are then HLSL's rows, whichever way it is stored.
    is_native: bool,
}

fn stored_matrix(layout: &Layout) -> Option<StoredMatrix> {
    let LayoutShape::Matrix { scalar, rows, columns, row_major, stride } = layout.shape else {
        return None;
    };
    let (count, length) = if row_major { (rows, columns) } else { (columns, rows) };
    // The validator lets no member use the padding after a matrix's last SPIR-V column.
    let lends_padding = row_major && layout.size < count * stride;
    let is_native = scalar.is_float() && rows > 1 && columns > 1 && !lends_padding;
    Some(StoredMatrix { scalar, count, length, stride, row_major, is_native })
}

/// Members that hold nothing are left out of a SPIR-V struct.
fn is_declared(member: &&MemberLayout) -> bool {
    member.layout.size > 0
}

/// The indices of one scalar or vector in a buffer.
pub struct Chain {
    pub indices: Vec<Id>,
    pub scalar: Scalar,
    pub components: u32,
}

impl<'a> Translator<'a> {
    pub fn strided_array(&mut self, element: Id, length: Option<u32>, stride: u32) -> Id {
        let array = match length.map(|length| self.writer.u32(length)) {
            Some(length) => self.writer.distinct_type(Op::TypeArray, &[element, length]),
            None => self.writer.distinct_type(Op::TypeRuntimeArray, &[element]),
        };
        self.writer.decorate(array, Decoration::ArrayStride, &[stride]);
        array
    }

    fn array_type(&mut self, element: Id, length: u32, stride: Option<u32>) -> Id {
        match stride {
            Some(stride) => self.strided_array(element, Some(length), stride),
            None => self.writer.array(element, length),
        }
    }

    /// With `is_placed` it states offsets and strides, which Vulkan forbids for a payload.
    pub fn buffer_type(&mut self, layout: &'a Layout, is_placed: bool) -> Id {
        if let Some(&ty) = self.buffer_types.get(&(layout, is_placed)) {
            return ty;
        }
        let ty = match &layout.shape {
            LayoutShape::Scalar { scalar } => self.writer.scalar(scalar.stored()),
            LayoutShape::Vector { scalar, length } => self.writer.vector(scalar.stored(), *length),
            &LayoutShape::Matrix { rows, columns, .. } => {
                let matrix = stored_matrix(layout).expect("it is a matrix");
                let length = if matrix.is_native { columns } else { matrix.length };
                let vector = self.writer.vector(matrix.scalar.stored(), length);
                match matrix.count {
                    _ if matrix.is_native => self.writer.ty(Op::TypeMatrix, &[vector, rows]),
                    1 => vector,
                    count => self.array_type(vector, count, is_placed.then_some(matrix.stride)),
                }
            }
            LayoutShape::Array { element, length, stride } => {
                let element = self.buffer_type(element, is_placed);
                self.array_type(element, *length, is_placed.then_some(*stride))
            }
            LayoutShape::Struct { name, members } => self.struct_type(name, members, is_placed),
        };
        self.buffer_types.insert((layout, is_placed), ty);
        ty
    }

    /// A new type each time, so that it can be made a block.
    pub fn struct_type(&mut self, name: &str, members: &'a [MemberLayout], is_placed: bool) -> Id {
        let members = || members.iter().filter(is_declared);
        let types: Vec<_> =
            members().map(|member| self.buffer_type(&member.layout, is_placed)).collect();
        let ty = self.writer.distinct_type(Op::TypeStruct, &types);
        self.writer.name(ty, name);
        for (index, member) in (0..).zip(members()) {
            self.writer.member_name(ty, index, &member.name);
            if let Some(inline) = member.inline {
                self.writer.decorate_inline(
                    &self.module.inline[inline],
                    ty,
                    Decorated::Member(index),
                );
            }
            if is_placed {
                self.place_member(ty, index, member.offset, &member.layout);
            }
        }
        ty
    }

    pub fn place_member(&mut self, ty: Id, index: u32, offset: u32, mut layout: &Layout) {
        self.writer.decorate_member(ty, index, Decoration::Offset, &[offset]);
        while let LayoutShape::Array { element, .. } = &layout.shape {
            layout = element;
        }
        if let Some(matrix) = stored_matrix(layout).filter(|matrix| matrix.is_native) {
            let order = if matrix.row_major { Decoration::ColMajor } else { Decoration::RowMajor };
            self.writer.decorate_member(ty, index, Decoration::MatrixStride, &[matrix.stride]);
            self.writer.decorate_member(ty, index, order, &[]);
        }
    }

    /// Follows `path` through structs and arrays, and gives what it reaches with the rest of the path.
    fn descend<'p>(
        &mut self,
        layout: &'a Layout,
        path: &'p [Value],
        indices: &mut Vec<Id>,
    ) -> (&'a Layout, &'p [Value]) {
        let (inner, index) = match &layout.shape {
            LayoutShape::Struct { members, .. } => {
                let member =
                    self.shader.constant(path[0]).expect("a member is constant").bits as usize;
                (
                    &members[member].layout,
                    self.writer.u32(members[..member].iter().filter(is_declared).count() as u32),
                )
            }
            LayoutShape::Array { element, .. } => (&**element, self.id(path[0])),
            _ => return (layout, path),
        };
        indices.push(index);
        self.descend(inner, &path[1..], indices)
    }

    /// Reads a fixed part of a read-only matrix by way of the whole, which all its parts then share.
    pub fn load_through_matrix(
        &mut self,
        buffer: Handle,
        address: &Address,
        count: u32,
    ) -> Result<Option<Vec<Id>>> {
        let resource = self.resource(buffer.resource);
        let Some(whole) = resource
            .element
            .as_ref()
            .filter(|_| !resource.writable && resource.kind != ResourceKind::ByteAddressBuffer)
        else {
            return Ok(None);
        };
        let mut indices = address
            .element
            .map(|element| vec![self.writer.u32(0), self.id(element)])
            .unwrap_or_default();
        let (layout, path) = self.descend(whole, &address.path, &mut indices);
        let path: Option<Vec<_>> = path
            .iter()
            .map(|&index| self.shader.constant(index).map(|it| it.bits as u32))
            .collect();
        let (Some(stored), Some(path)) =
            (stored_matrix(layout).filter(|it| it.is_native && !indices.is_empty()), path)
        else {
            return Ok(None);
        };
        let first = path.get(1).copied().unwrap_or(0);
        if path[0] >= stored.count || first >= stored.length {
            return Ok(None);
        }
        let (descriptor, ty) =
            (self.descriptor(buffer, View::Declared)?, self.buffer_type(layout, true));
        let pointer = self.chain_from(descriptor, ty, &indices);
        let matrix = self.writer.pure(Op::Load, ty, &[pointer]);
        let declared = |[major, minor]: [u32; 2]| {
            if stored.row_major { [major, minor] } else { [minor, major] }
        };
        let size = declared([stored.count, stored.length]);
        Ok(Some(
            (first..first + count)
                .map(|minor| {
                    self.writer.element(
                        stored.scalar,
                        Element { matrix, place: declared([path[0], minor]), size },
                    )
                })
                .collect(),
        ))
    }

    /// The chains that together reach what `path` leads to, each beginning with `indices`.
    pub fn chains(
        &mut self,
        layout: &'a Layout,
        path: &[Value],
        mut indices: Vec<Id>,
    ) -> Vec<Chain> {
        let (layout, path) = self.descend(layout, path, &mut indices);
        let (scalar, length, component) = match layout.shape {
            LayoutShape::Struct { .. } | LayoutShape::Array { .. } => {
                unreachable!("the path leads through these")
            }
            LayoutShape::Scalar { scalar } => (scalar, 1, None),
            LayoutShape::Vector { scalar, length } => (scalar, length, path.first()),
            LayoutShape::Matrix { scalar, .. } => {
                let matrix = stored_matrix(layout).expect("it is a matrix");
                if matrix.is_native && !matrix.row_major {
                    // A stored vector cuts across the declared ones.
                    let rows = match path.get(1) {
                        Some(&row) => vec![self.id(row)],
                        None => (0..matrix.length).map(|row| self.writer.u32(row)).collect(),
                    };
                    let column = self.id(path[0]);
                    let indices = |row| [&indices[..], &[row, column]].concat();
                    let chain = |row| Chain { indices: indices(row), scalar, components: 1 };
                    return rows.into_iter().map(chain).collect();
                }
                if matrix.count > 1 {
                    indices.push(self.id(path[0]));
                }
                (scalar, matrix.length, path.get(1))
            }
        };
        indices.extend(component.filter(|_| length > 1).map(|&component| self.id(component)));
        let components = if component.is_some() { 1 } else { length };
        vec![Chain { indices, scalar: scalar.stored(), components }]
    }
}
