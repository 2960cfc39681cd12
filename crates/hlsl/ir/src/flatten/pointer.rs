//! Pointers, which exist only while flattening, and the loads, stores and atomics through them.

use super::slots::{Leaf, leaves_of};
use super::{Result, Walk};
use crate::flat::{Handle, Op, Place, Value};
use crate::{AtomicOp, MeshArray, ResourceId, Scalar, Type, TypeId, Types};

#[derive(Clone)]
pub struct Pointer {
    pub root: Root,
    /// The type of the whole that `root` names.
    pub root_type: TypeId,
    pub steps: Vec<Step>,
    /// The type that the steps lead to.
    pub pointee: TypeId,
}

#[derive(Clone)]
pub enum Root {
    /// An index into `Walk::variables`.
    Variable(usize),
    /// A global resource, or an array of them.
    Resource(ResourceId),
    /// A buffer's contents, with the element of a structured buffer or the offset into a raw one.
    Buffer(Handle, Option<Value>),
    Texel(Handle, Vec<Value>),
    /// With its alignment, as in [`crate::Op::Pointee`].
    Address(Value, u32),
    Outputs(MeshArray),
}

#[derive(Clone, Copy)]
pub enum Step {
    Member(u32),
    /// By a `U32`.
    Index(Value),
}

/// Where a part lies among the leaves of a whole.
#[derive(Default)]
pub struct LeafPosition {
    /// Past the end if a constant index is out of range.
    pub offset: u32,
    pub dynamic: Vec<DynamicIndex>,
    /// Whether any dynamic index is into an array.
    pub indexes_array: bool,
    pub precise: bool,
}

#[derive(Clone, Copy)]
pub struct DynamicIndex {
    pub index: Value,
    pub stride: u32,
    pub count: u32,
}

impl Pointer {
    pub fn new(root: Root, ty: TypeId) -> Self {
        Pointer { root, root_type: ty, steps: Vec::new(), pointee: ty }
    }

    pub fn variable(&self) -> Option<usize> {
        match self.root {
            Root::Variable(variable) => Some(variable),
            _ => None,
        }
    }
}

/// A type, or a row or component of one, for which the module may have no id.
#[derive(Clone, Copy)]
pub enum Part {
    Whole(TypeId),
    Scalars(Scalar, u32),
}

impl Part {
    /// What an index selects, and how many of those there are.
    pub fn element(self, types: &Types) -> (Part, u32) {
        match self {
            Part::Scalars(scalar, count) => (Part::Scalars(scalar, 1), count),
            Part::Whole(ty) => match types[ty] {
                Type::Array { element, length } => {
                    (Part::Whole(element), length.unwrap_or(u32::MAX))
                }
                Type::Matrix { scalar, rows, columns } => (Part::Scalars(scalar, columns), rows),
                Type::Vector(scalar, length) => (Part::Scalars(scalar, 1), length),
                _ => (self, 1),
            },
        }
    }

    pub fn members(self, types: &Types) -> Option<&[crate::Member]> {
        match self {
            Part::Whole(ty) if let Type::Struct(body) = &types[ty] => Some(&body.members),
            _ => None,
        }
    }

    pub fn leaf_count(self, types: &Types) -> u32 {
        match self {
            Part::Whole(ty) => types.leaf_count(ty),
            Part::Scalars(_, count) => count,
        }
    }
}

impl Walk<'_> {
    pub(super) fn leaf_position(&self, whole: TypeId, steps: &[Step]) -> LeafPosition {
        let types = &self.module.types;
        let (mut position, mut part) = (LeafPosition::default(), Part::Whole(whole));
        for &step in steps {
            let skipped = match step {
                Step::Member(member) => {
                    let members = part.members(types).expect("only a struct has members");
                    let (before, member) = (&members[..member as usize], &members[member as usize]);
                    position.precise |= member.precise;
                    part = Part::Whole(member.ty);
                    before
                        .iter()
                        .fold(0, |sum: u32, it| sum.saturating_add(types.leaf_count(it.ty)))
                }
                Step::Index(index) => {
                    let count;
                    (part, count) = part.element(types);
                    let stride = part.leaf_count(types);
                    match self.emit.known(index) {
                        Some(known) if known.bits < count.into() => {
                            stride.saturating_mul(known.bits as u32)
                        }
                        Some(_) => u32::MAX,
                        None => {
                            position.indexes_array |= matches!(part, Part::Whole(_));
                            position.dynamic.push(DynamicIndex { index, stride, count });
                            0
                        }
                    }
                }
            };
            position.offset = position.offset.saturating_add(skipped);
        }
        position
    }

    /// The number of the first leaf at a position, as a value.
    pub(super) fn leaf_number(&mut self, position: &LeafPosition) -> Value {
        position.dynamic.iter().fold(self.emit.u32(position.offset), |sum, dynamic| {
            let stride = self.emit.u32(dynamic.stride);
            self.emit.mad(dynamic.index, stride, sum)
        })
    }

    pub(super) fn load(&mut self, pointer: &Pointer) -> Result<Vec<Leaf>> {
        self.check_size(pointer.pointee)?;
        match &pointer.root {
            &Root::Variable(variable) => self.load_variable(variable, pointer),
            &Root::Resource(resource) => Ok(self.load_handles(resource, pointer)),
            Root::Buffer(..) | Root::Address(..) => self.load_buffer(pointer).map(leaves_of),
            Root::Outputs(_) => Err(self.error("the outputs of a mesh shader cannot be read")),
            Root::Texel(handle, coordinate) => {
                let texel = leaves_of(self.load_texel(*handle, coordinate)?);
                let position = self.leaf_position(pointer.root_type, &pointer.steps);
                self.extract(&texel, &position, pointer.pointee, "texel")
            }
        }
    }

    fn load_handles(&mut self, resource: ResourceId, pointer: &Pointer) -> Vec<Leaf> {
        let is_array = matches!(self.module.types[pointer.root_type], Type::Array { .. });
        let first = self.leaf_number(&self.leaf_position(pointer.root_type, &pointer.steps));
        let non_uniform =
            self.emit.non_uniform.contains(&first) && self.emit.known(first).is_none();
        let handle = |offset| {
            let offset = self.emit.u32(offset);
            let index = is_array.then(|| self.emit.add(first, offset));
            Leaf::Resource(Handle { resource, index, non_uniform })
        };
        (0..self.module.types.leaf_count(pointer.pointee)).map(handle).collect()
    }

    pub(super) fn store(&mut self, pointer: &Pointer, leaves: &[Leaf]) -> Result<()> {
        match &pointer.root {
            &Root::Variable(variable) => {
                self.store_variable(variable, pointer, leaves)?;
                self.write_built_in(variable, pointer.root_type)
            }
            Root::Resource(_) => Err(self.error("a global resource cannot be assigned")),
            Root::Buffer(..) | Root::Address(..) => {
                self.store_buffer(pointer, &self.scalars(leaves)?)
            }
            &Root::Outputs(array) => self.store_outputs(array, pointer, &self.scalars(leaves)?),
            Root::Texel(..) => self.store_parts(pointer, &[(Vec::new(), leaves)]),
        }
    }

    /// Stores to the chosen leaves of a scalar, vector or matrix.
    pub(super) fn store_components(
        &mut self,
        pointer: &Pointer,
        components: &[u32],
        leaves: &[Leaf],
    ) -> Result<()> {
        if components.iter().copied().eq(0..self.module.types.leaf_count(pointer.pointee)) {
            return self.store(pointer, leaves);
        }
        let mut parts = Vec::new();
        for (&component, leaf) in components.iter().zip(leaves.chunks(1)) {
            let indices = match self.module.types[pointer.pointee] {
                Type::Matrix { columns, .. } => vec![component / columns, component % columns],
                _ => vec![component],
            };
            let steps = indices.into_iter().map(|index| Step::Index(self.emit.u32(index)));
            parts.push((steps.collect(), leaf));
        }
        self.store_parts(pointer, &parts)
    }

    /// Stores leaves at further steps from `pointer`. A texel is read, changed and written once.
    fn store_parts(&mut self, pointer: &Pointer, parts: &[(Vec<Step>, &[Leaf])]) -> Result<()> {
        let steps_to = |further: &[Step]| [&pointer.steps, further].concat();
        let Root::Texel(handle, coordinate) = &pointer.root else {
            return parts.iter().try_for_each(|(further, leaves)| {
                self.store(&Pointer { steps: steps_to(further), ..pointer.clone() }, leaves)
            });
        };
        let mut texel = leaves_of(self.load_texel(*handle, coordinate)?);
        for (further, leaves) in parts {
            let position = self.leaf_position(pointer.root_type, &steps_to(further));
            self.insert(&mut texel, &position, leaves);
        }
        let mut values = self.stored(&self.scalars(&texel)?);
        let format = &self.module.resources[handle.resource].imitated_format;
        super::narrowing::narrow(&mut self.emit, format, &mut values);
        self.emit.effect(Op::Store(Place::Texel(*handle, coordinate.clone()), values));
        Ok(())
    }

    /// The values as memory holds them.
    pub(super) fn stored(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&it| self.emit.convert(it, self.emit.scalar(it).stored())).collect()
    }

    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        pointer: &Pointer,
        value: Value,
        compare: Option<Value>,
    ) -> Result<Value> {
        let place = match &pointer.root {
            &Root::Variable(variable) => self.group_shared_place(variable, pointer),
            Root::Buffer(..) | Root::Address(..) => {
                let place = self.buffer_places(pointer).pop().map(|(place, ..)| place);
                place.filter(|_| self.is_writable(pointer))
            }
            Root::Texel(handle, coordinate) => (self.resource_type(*handle).writable
                && self.module.types.leaf_count(pointer.root_type) == 1)
                .then(|| Place::Texel(*handle, coordinate.clone())),
            Root::Resource(_) | Root::Outputs(_) => None,
        };
        let place = place.ok_or_else(|| {
            self.error("an atomic operation needs groupshared memory or a writable resource")
                .note("a texture or typed buffer must have one channel")
        })?;
        let scalar = self.emit.scalar(value);
        let exchanges = matches!(op, AtomicOp::Exchange | AtomicOp::CompareExchange);
        match scalar {
            Scalar::I32 | Scalar::U32 => {}
            Scalar::I64 | Scalar::U64 => self.require_model("a 64-bit atomic operation", 6)?,
            Scalar::F32 if exchanges => {}
            _ => return Err(self.error(format!("this atomic operation cannot work on {scalar}"))),
        }
        let compare = compare.map(|compare| self.emit.convert(compare, scalar));
        let old = self.emit.append(Op::Atomic { op, place, value, compare }, scalar, 1)[0];
        Ok(self.emit.convert(old, self.module.types.component(pointer.pointee).unwrap_or(scalar)))
    }
}
