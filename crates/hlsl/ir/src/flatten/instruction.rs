//! Walks one instruction of the structured form.

use std::rc::Rc;

use super::pointer::{Pointer, Root, Step};
use super::slots::{Leaf, leaves_of};
use super::{Item, Result, Walk};
use crate::flat::{self, Handle, Reading, Value};
use crate::{Instruction, Op, ResourceKind, Scalar, Stage, Target, TypeId};

impl<'a> Walk<'a> {
    fn item(&self, value: crate::Value) -> &Item {
        self.frame().items[value].as_ref().expect("a value is defined before it is used")
    }

    pub(super) fn type_of(&self, value: crate::Value) -> TypeId {
        self.module.functions[self.frame().function].values[value]
    }

    pub(super) fn leaves(&self, value: crate::Value) -> Rc<[Leaf]> {
        match self.item(value) {
            Item::Leaves(leaves) => leaves.clone(),
            Item::Pointer(_) => panic!("{value} is a pointer"),
        }
    }

    pub(super) fn pointer(&self, value: crate::Value) -> Rc<Pointer> {
        match self.item(value) {
            Item::Pointer(pointer) => pointer.clone(),
            Item::Leaves(_) => panic!("{value} is not a pointer"),
        }
    }

    pub(super) fn operand(&self, value: crate::Value) -> Result<Vec<Value>> {
        self.scalars(&self.leaves(value))
    }

    pub(super) fn scalar_operand(&self, value: crate::Value) -> Result<Value> {
        Ok(self.operand(value)?[0])
    }

    /// An operand with each component converted to `scalar`.
    pub(super) fn operand_as(&mut self, value: crate::Value, scalar: Scalar) -> Result<Vec<Value>> {
        Ok(self.emit.convert_all(&self.operand(value)?, scalar))
    }

    pub(super) fn resource_operand(&mut self, value: crate::Value) -> Result<Handle> {
        self.handle(self.leaves(value)[0])
    }

    pub(super) fn instruction(&mut self, instruction: &'a Instruction) -> Result<()> {
        self.emit.span = instruction.span;
        let ty = self.type_of(instruction.result);
        let item = match &instruction.op {
            Op::Call(callee, arguments) => {
                let arguments = arguments.iter().map(|&value| self.item(value).clone()).collect();
                self.call(*callee, arguments, self.frame().site.child(instruction))?
            }
            op => match self.module.types.pointee(ty) {
                Some(pointee) => Item::Pointer(Rc::new(self.place(op, pointee)?)),
                None => {
                    self.emit.relaxed = self.relaxed_type(instruction, ty);
                    let leaves = self.evaluate(op, ty);
                    self.emit.relaxed = None;
                    Item::Leaves(leaves?.into())
                }
            },
        };
        self.frames.last_mut().expect("in a call").items[instruction.result] = Some(item);
        Ok(())
    }

    /// The type of an instruction's result, if its arithmetic may be done in 16 bits.
    fn relaxed_type(&self, instruction: &Instruction, ty: TypeId) -> Option<Scalar> {
        let function = &self.module.functions[self.frame().function];
        let scalar = self.module.types.component(ty)?;
        let computes = match instruction.op {
            Op::Unary(..) | Op::Binary(..) => true,
            // Integer built-ins expand to work on all 32 bits.
            Op::Builtin(..) | Op::TextureRead(_) => scalar.is_float(),
            _ => false,
        };
        (computes && self.target.is_spirv() && function.relaxed.contains(instruction.result))
            .then_some(scalar)
    }

    fn step(&mut self, op: &Op) -> Result<Step> {
        Ok(match *op {
            Op::Index(_, index) => Step::Index(self.operand_as(index, Scalar::U32)?[0]),
            Op::Member(_, member) => Step::Member(member),
            _ => unreachable!("{op:?} is not a step"),
        })
    }

    /// An operation that gives a pointer.
    fn place(&mut self, op: &Op, pointee: TypeId) -> Result<Pointer> {
        let root = match *op {
            Op::Local(local) => {
                Root::Variable(self.frame().first_variable + local.as_u32() as usize)
            }
            Op::Global(global) => Root::Variable(global.as_u32() as usize),
            Op::Resource(resource) => Root::Resource(resource),
            Op::Outputs(array) => Root::Outputs(array),
            Op::Contents(resource) => Root::Buffer(self.resource_operand(resource)?, None),
            Op::Pointee { .. } if !self.target.is_spirv() => {
                return Err(self.error("addresses of buffers exist only in SPIR-V"));
            }
            Op::Pointee { address, alignment } => {
                Root::Address(self.scalar_operand(address)?, alignment)
            }
            Op::Element { resource, index } => {
                let handle = self.resource_operand(resource)?;
                let index = self.operand_as(index, Scalar::U32)?;
                match self.resource_type(handle).kind {
                    ResourceKind::Texture { multisampled: true, .. }
                        if *self.target == Target::Ptx =>
                    {
                        return Err(self.unsupported(
                            "writable multisampled textures need Vulkan or Direct3D",
                        ));
                    }
                    ResourceKind::TypedBuffer | ResourceKind::Texture { .. } => {
                        Root::Texel(handle, index)
                    }
                    _ => Root::Buffer(handle, Some(index[0])),
                }
            }
            Op::Member(base, _) | Op::Index(base, _) => {
                let mut pointer = Pointer { pointee, ..(*self.pointer(base)).clone() };
                pointer.steps.push(self.step(op)?);
                return Ok(pointer);
            }
            _ => unreachable!("{op:?} gives no pointer"),
        };
        Ok(Pointer::new(root, pointee))
    }

    /// Converts each leaf to the scalar type that it has in `ty`.
    fn regroup(&mut self, mut leaves: Vec<Leaf>, ty: TypeId) -> Result<Vec<Leaf>> {
        self.check_size(ty)?;
        let mut scalars = Vec::new();
        self.leaf_types(ty, &mut scalars);
        self.work += scalars.len();
        leaves.truncate(scalars.len());
        for (leaf, scalar) in leaves.iter_mut().zip(scalars) {
            if let (Leaf::Scalar(value), Some(scalar)) = (leaf, scalar) {
                *value = self.emit.convert(*value, scalar);
            }
        }
        Ok(leaves)
    }

    /// An operation that gives a value of type `ty`, or nothing.
    fn evaluate(&mut self, op: &Op, ty: TypeId) -> Result<Vec<Leaf>> {
        match op {
            Op::Zero => self.zero(ty),
            Op::Construct(parts) => {
                let leaves = parts.iter().flat_map(|&part| self.leaves(part).to_vec()).collect();
                self.regroup(leaves, ty)
            }
            Op::Shuffle(source, picks) => {
                let source = self.leaves(*source);
                self.regroup(picks.iter().map(|&pick| source[pick as usize]).collect(), ty)
            }
            &Op::Select { condition, if_true, if_false } => {
                let conditions = self.operand(condition)?.into_iter().cycle();
                let (if_true, if_false) = (self.leaves(if_true), self.leaves(if_false));
                let triples = conditions.zip(if_true.iter().zip(&*if_false));
                Ok(triples.map(|(test, (&yes, &no))| self.select_leaf(test, yes, no)).collect())
            }
            &(Op::Member(base, _) | Op::Index(base, _)) => {
                let whole = Pointer::new(Root::Variable(self.variables.len()), self.type_of(base));
                let part = Pointer { steps: vec![self.step(op)?], pointee: ty, ..whole };
                self.part_of_value(&self.leaves(base), part, self.frame().site.child(op))
            }
            &Op::Load(pointer) => self.load(&self.pointer(pointer)),
            &Op::Store { pointer, value } => {
                self.store(&self.pointer(pointer), &self.leaves(value)).map(|()| Vec::new())
            }
            Op::StoreComponents { pointer, components, value } => self
                .store_components(&self.pointer(*pointer), components, &self.leaves(*value))
                .map(|()| Vec::new()),
            _ => {
                let values = self.compute(op, ty)?;
                self.regroup(leaves_of(values), ty)
            }
        }
    }

    /// An operation that gives numbers only.
    fn compute(&mut self, op: &Op, ty: TypeId) -> Result<Vec<Value>> {
        let scalar = self.module.types.component(ty).unwrap_or(Scalar::U32);
        Ok(match *op {
            Op::Constant(constant) => vec![self.emit.constant(constant)],
            Op::SpecializationConstant(index) if self.target.is_spirv() => {
                vec![self.emit.pure(flat::Op::SpecializationConstant(index), scalar)]
            }
            Op::SpecializationConstant(index) => {
                vec![self.emit.constant(self.module.specialization_constants[index].default)]
            }
            Op::Bitcast(operand) => {
                self.operand(operand)?.into_iter().map(|it| self.emit.bitcast(it, scalar)).collect()
            }
            Op::Unary(op, operand) => {
                self.operand(operand)?.into_iter().map(|it| self.emit.unary(op, it)).collect()
            }
            Op::Binary(op, left, right) => {
                let pairs = self.operand(left)?.into_iter().zip(self.operand(right)?);
                pairs.map(|(left, right)| self.emit.binary(op, left, right)).collect()
            }
            Op::Builtin(builtin, ref arguments) => self.builtin(builtin, arguments)?,
            Op::Atomic { op, pointer, value, compare } => {
                let compare = compare.map(|it| self.scalar_operand(it)).transpose()?;
                vec![self.atomic(
                    op,
                    &self.pointer(pointer),
                    self.scalar_operand(value)?,
                    compare,
                )?]
            }
            Op::Counter { resource, decrement } => {
                let buffer = self.resource_operand(resource)?;
                self.emit.append(flat::Op::Counter { buffer, decrement }, Scalar::U32, 1)
            }
            Op::Dimensions { resource, level } => self.dimensions(resource, level)?,
            Op::TextureRead(ref read) => self.texture_read(read)?,
            Op::Input(index) => self.read_varying(index, Reading::Plain),
            Op::VertexValue { index, vertex, is_output } => {
                let reading = if is_output { Reading::OutputVertex } else { Reading::Vertex };
                let vertex = self.emit.u32(vertex);
                self.read_varying(index, reading(vertex))
            }
            Op::Output(index, value) => {
                self.write_varying(index, None, 0, self.operand(value)?);
                Vec::new()
            }
            Op::Intrinsic(op, ref arguments) => self.intrinsic(op, arguments, ty)?,
            Op::Discard => {
                self.require_stage("`discard`", &[Stage::Pixel])?;
                self.emit.append(flat::Op::Discard, scalar, 0)
            }
            _ => unreachable!("{op:?} is walked elsewhere"),
        })
    }
}
