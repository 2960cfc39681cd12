//! Where each part of a type lies in a buffer, under each of DXC's sets of rules.

use crate::reflection::{Layout, LayoutShape, MemberLayout};
use crate::{Scalar, Struct, Type, TypeId, Types};

/// The bytes in a row of a constant buffer.
const ROW: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    /// Everything is aligned to its largest scalar, as in C and Direct3D's structured buffers.
    Natural,
    /// Direct3D's constant buffers: nothing straddles a row, and the next member may use the rest
    /// of an aggregate's last row.
    Rows,
    /// GLSL's std140 if `uniform`, else std430. `relaxed` aligns a vector member as its scalar
    /// where it does not straddle a row, which is DXC's default for Vulkan.
    Glsl { uniform: bool, relaxed: bool },
}

/// The value of `sizeof`.
pub fn size_of(types: &Types, ty: TypeId) -> u32 {
    Calculator { types, rules: Rules::Natural, vulkan: false, all_row_major: false }
        .layout(ty, false)
        .size
}

/// Lays out types. Sizes saturate, and resources take no room.
#[derive(Clone, Copy)]
pub(crate) struct Calculator<'a> {
    pub types: &'a Types,
    pub rules: Rules,
    /// Whether `[[vk::offset]]` counts.
    pub vulkan: bool,
    /// Whether every matrix lies row by row, whatever its declaration says.
    pub all_row_major: bool,
}

impl Calculator<'_> {
    pub fn layout(&self, ty: TypeId, row_major: bool) -> Layout {
        match self.types[ty] {
            Type::Scalar(scalar) => Layout {
                size: scalar.bytes(),
                alignment: scalar.alignment(),
                shape: LayoutShape::Scalar { scalar },
            },
            Type::Vector(scalar, length) => self.vector(scalar, length),
            Type::Matrix { scalar, rows, columns } => self.matrix(scalar, rows, columns, row_major),
            Type::Array { element, length } => {
                let (element, length) = (self.layout(element, row_major), length.unwrap_or(0));
                let (size, alignment, stride) = self.repeat(&element, length);
                let element = Box::new(element);
                Layout { size, alignment, shape: LayoutShape::Array { element, length, stride } }
            }
            Type::Struct(ref body) => self.structure(body),
            Type::Void | Type::Resource(_) | Type::Pointer(_) => {
                self.structure(&Struct { name: String::new(), members: Vec::new() })
            }
        }
    }

    fn vector(&self, scalar: Scalar, length: u32) -> Layout {
        let alignment = match self.rules {
            Rules::Glsl { .. } => scalar.bytes() * length.next_power_of_two(),
            Rules::Natural | Rules::Rows => scalar.bytes(),
        };
        let shape = LayoutShape::Vector { scalar, length };
        Layout { size: scalar.bytes() * length, alignment, shape }
    }

    fn matrix(&self, scalar: Scalar, rows: u32, columns: u32, row_major: bool) -> Layout {
        // Only a Direct3D constant buffer spreads a single row or column over several rows.
        let is_vector = (rows == 1 || columns == 1) && self.rules != Rules::Rows;
        let row_major = if is_vector { rows == 1 } else { row_major || self.all_row_major };
        let (count, length) = if row_major { (rows, columns) } else { (columns, rows) };
        let vector = self.vector(scalar, length);
        let (size, alignment, stride) = match count {
            1 => (vector.size, vector.alignment, vector.size),
            _ => self.repeat(&vector, count),
        };
        let shape = LayoutShape::Matrix { scalar, rows, columns, row_major, stride };
        Layout { size, alignment, shape }
    }

    fn aggregate_alignment(&self, alignment: u32) -> u32 {
        match self.rules {
            Rules::Rows | Rules::Glsl { uniform: true, .. } => alignment.max(ROW),
            _ => alignment,
        }
    }

    /// The size, alignment and stride of `count` elements in a row.
    pub fn repeat(&self, element: &Layout, count: u32) -> (u32, u32, u32) {
        let alignment = self.aggregate_alignment(element.alignment);
        let stride = align(element.size, alignment);
        let last_padding = if self.rules == Rules::Rows { stride - element.size } else { 0 };
        (stride.saturating_mul(count).saturating_sub(last_padding), alignment, stride)
    }

    fn structure(&self, body: &Struct) -> Layout {
        let mut members = Vec::with_capacity(body.members.len());
        // Direct3D puts members with no `packoffset` after all those that have one.
        let mut next = (body.members.iter().filter(|_| !self.vulkan))
            .filter_map(|member| {
                Some(member.offset?.saturating_add(self.layout(member.ty, member.row_major).size))
            })
            .max()
            .unwrap_or(0);
        let (mut size, mut alignment) = (0, 1);
        for member in &body.members {
            let layout = self.layout(member.ty, member.row_major);
            let stated = member.vulkan_offset.filter(|_| self.vulkan).or(member.offset);
            let offset = stated.unwrap_or_else(|| self.place(next, &layout));
            let end = offset.saturating_add(layout.size);
            (next, size) = (next.max(end), size.max(end));
            alignment = alignment.max(layout.alignment);
            members.push(MemberLayout {
                name: member.name.clone(),
                offset,
                inline: member.inline,
                layout,
            });
        }
        if size > 0 {
            alignment = self.aggregate_alignment(alignment);
        }
        if self.rules != Rules::Rows {
            size = align(size, alignment);
        }
        Layout { size, alignment, shape: LayoutShape::Struct { name: body.name.clone(), members } }
    }

    /// The first offset from `next` on at which a member may start.
    fn place(&self, next: u32, member: &Layout) -> u32 {
        let packs_vectors = matches!(self.rules, Rules::Rows | Rules::Glsl { relaxed: true, .. });
        let scalar = match member.shape {
            LayoutShape::Vector { scalar, .. } if packs_vectors => scalar,
            LayoutShape::Matrix { scalar, stride, .. }
                if packs_vectors && stride == member.size =>
            {
                scalar
            }
            _ => return align(next, member.alignment),
        };
        let offset =
            align(next, if scalar.bytes() <= 4 { scalar.bytes() } else { member.alignment });
        if offset % ROW + member.size > ROW { align(offset, ROW) } else { offset }
    }
}

fn align(offset: u32, alignment: u32) -> u32 {
    offset.checked_next_multiple_of(alignment).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Member;

    fn lay_out(types: &mut Types, members: &[TypeId], rules: Rules) -> (Vec<u32>, u32) {
        let members = members.iter().map(|&ty| Member::new("member", ty)).collect();
        let ty = types.intern(Type::Struct(Struct { name: "S".to_owned(), members }));
        let layout =
            Calculator { types, rules, vulkan: false, all_row_major: false }.layout(ty, false);
        let LayoutShape::Struct { members, .. } = layout.shape else { panic!("not a struct") };
        (members.iter().map(|member| member.offset).collect(), layout.size)
    }

    #[test]
    fn constant_buffers_match_dxc() {
        let mut types = Types::default();
        let (float, float2) = (types.scalar(Scalar::F32), types.vector(Scalar::F32, 2));
        let array = types.intern(Type::Array { element: float2, length: Some(2) });
        let matrix = types.intern(Type::Matrix { scalar: Scalar::F32, rows: 2, columns: 3 });
        let members = [float, array, float, matrix, float];
        assert_eq!(lay_out(&mut types, &members, Rules::Rows).0, [0, 16, 40, 48, 88]);
        let vulkan = Rules::Glsl { uniform: true, relaxed: true };
        assert_eq!(lay_out(&mut types, &members, vulkan).0, [0, 16, 48, 64, 112]);
    }

    #[test]
    fn structured_buffers_match_dxc() {
        let mut types = Types::default();
        let (float, float3) = (types.scalar(Scalar::F32), types.vector(Scalar::F32, 3));
        let members = [float, float3, float3];
        assert_eq!(lay_out(&mut types, &members, Rules::Natural), (vec![0, 4, 16], 28));
        let glsl = |relaxed| Rules::Glsl { uniform: false, relaxed };
        assert_eq!(lay_out(&mut types, &members, glsl(true)), (vec![0, 4, 16], 32));
        assert_eq!(lay_out(&mut types, &members, glsl(false)), (vec![0, 16, 32], 48));
    }
}
