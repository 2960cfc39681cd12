//! Interned types: two types are the same exactly when their ids are.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{ResourceType, Scalar};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

impl TypeId {
    pub const VOID: TypeId = TypeId(0);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Scalar(Scalar),
    /// One to four components.
    Vector(Scalar, u32),
    /// Indexing gives a row. Orientation in memory belongs to the member or buffer that holds it.
    Matrix {
        scalar: Scalar,
        rows: u32,
        columns: u32,
    },
    /// Only an array of resources may have no length.
    Array {
        element: TypeId,
        length: Option<u32>,
    },
    Struct(Struct),
    Resource(ResourceType),
    /// A place that holds a value: in a variable, a buffer or a texture. It cannot be stored.
    Pointer(TypeId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Struct {
    pub name: String,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: String,
    pub ty: TypeId,
    /// The orientation in buffers of this member, if it is a matrix or an array of them.
    pub row_major: bool,
    /// The byte offset from `packoffset` or `register(c#)`.
    pub offset: Option<u32>,
    /// The byte offset from `[[vk::offset]]`, which only SPIR-V heeds.
    pub vulkan_offset: Option<u32>,
    /// Whether values stored to this member are `precise`.
    pub precise: bool,
    /// Its decorations and requirements, as an index into the module's inline SPIR-V.
    pub inline: Option<usize>,
}

impl Member {
    pub fn new(name: impl Into<String>, ty: TypeId) -> Self {
        let name = name.into();
        Member {
            name,
            ty,
            row_major: false,
            offset: None,
            vulkan_offset: None,
            precise: false,
            inline: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Types {
    /// Each type with its number of leaves.
    types: PrimaryMap<TypeId, (Type, u32)>,
    ids: FxHashMap<Type, TypeId>,
}

impl Default for Types {
    fn default() -> Self {
        let mut types = Types { types: PrimaryMap::new(), ids: FxHashMap::default() };
        types.intern(Type::Void);
        types
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id].0
    }
}

impl Types {
    pub fn intern(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        let leaves = match &ty {
            Type::Void => 0,
            Type::Scalar(_) | Type::Resource(_) | Type::Pointer(_) => 1,
            Type::Vector(_, length) => *length,
            Type::Matrix { rows, columns, .. } => rows * columns,
            Type::Array { element, length } => {
                self.leaf_count(*element).saturating_mul(length.unwrap_or(u32::MAX))
            }
            Type::Struct(body) => body
                .members
                .iter()
                .fold(0, |sum: u32, member| sum.saturating_add(self.leaf_count(member.ty))),
        };
        let id = self.types.push((ty.clone(), leaves));
        self.ids.insert(ty, id);
        id
    }

    pub fn scalar(&mut self, scalar: Scalar) -> TypeId {
        self.intern(Type::Scalar(scalar))
    }

    pub fn vector(&mut self, scalar: Scalar, length: u32) -> TypeId {
        self.intern(Type::Vector(scalar, length))
    }

    pub fn pointer(&mut self, pointee: TypeId) -> TypeId {
        self.intern(Type::Pointer(pointee))
    }

    /// How many scalars and resources a value holds, saturating. Leaves are numbered as in an
    /// initialiser list: members and elements in order, matrices row by row.
    pub fn leaf_count(&self, ty: TypeId) -> u32 {
        self.types[ty].1
    }

    /// The component type of a scalar, vector or matrix.
    pub fn component(&self, ty: TypeId) -> Option<Scalar> {
        match self[ty] {
            Type::Scalar(scalar) | Type::Vector(scalar, _) | Type::Matrix { scalar, .. } => {
                Some(scalar)
            }
            _ => None,
        }
    }

    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        match self[ty] {
            Type::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// What is left of a type once all array dimensions are removed.
    pub fn innermost(&self, mut ty: TypeId) -> TypeId {
        while let Type::Array { element, .. } = self[ty] {
            ty = element;
        }
        ty
    }
}
