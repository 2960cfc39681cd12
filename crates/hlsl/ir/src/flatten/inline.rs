//! Passes values and places to inline SPIR-V.

use cranelift_entity::EntityRef;

use super::pointer::{Pointer, Root};
use super::slots::{Leaf, leaves_of};
use super::{Result, Walk};
use crate::flat::{Op, Place, Value};
use crate::{GlobalId, InlineOperand, Intrinsic, Scalar, Storage, Type, TypeId};

/// What a pointer has become.
enum Passed {
    Place(Value),
    /// A reference to a copy, which must be stored back.
    Copy(Value),
}

impl Walk<'_> {
    pub(super) fn inline(
        &mut self,
        index: usize,
        arguments: &[crate::Value],
        ty: TypeId,
    ) -> Result<Vec<Value>> {
        let mut scalars = Vec::new();
        self.leaf_types(ty, &mut scalars);
        let may_give_pointer = scalars.iter().flatten().any(|scalar| scalar.is_opaque());
        let (mut resources, mut operands, mut copies) = (Vec::new(), Vec::new(), Vec::new());
        for (kind, &argument) in self.module.inline[index].operands.iter().zip(arguments) {
            match kind {
                InlineOperand::Resource => resources.push(self.resource_operand(argument)?),
                InlineOperand::Query => {
                    operands.push(self.scalar_operand(argument)?);
                    self.check_query(self.scalar_operand(argument)?)?;
                }
                InlineOperand::Reference => {
                    let pointer = self.pointer(argument);
                    match self.reference(&pointer, may_give_pointer)? {
                        Passed::Place(reference) => operands.push(reference),
                        Passed::Copy(reference) => {
                            operands.push(reference);
                            copies.push((pointer, reference));
                        }
                    }
                }
                InlineOperand::Literal
                    if self.emit.known(self.scalar_operand(argument)?).is_none() =>
                {
                    self.request_unrolling();
                    return Err(self.error("a literal of inline SPIR-V must be a constant"));
                }
                _ => operands.extend(self.operand(argument)?),
            }
        }
        if resources.len() > 2 {
            return Err(self.unsupported("an inline instruction can take at most two resources"));
        }
        let results = scalars.into_iter().flatten().map(|scalar| self.emit.fresh(scalar)).collect();
        let op = Op::Intrinsic { op: Intrinsic::Inline(index), resources, operands };
        let results = self.emit.define(op, results, false);
        for (pointer, reference) in copies {
            let (scalar, count) = self.referenced_type(&pointer)?;
            let values =
                self.emit.append(plain(Intrinsic::Reload, vec![reference]), scalar, count as usize);
            self.store(&pointer, &leaves_of(values))?;
        }
        Ok(results)
    }

    fn referenced_type(&self, pointer: &Pointer) -> Result<(Scalar, u32)> {
        match self.module.types[pointer.pointee] {
            Type::Scalar(scalar) if scalar != Scalar::Bool => Ok((scalar, 1)),
            Type::Vector(scalar, length) if scalar != Scalar::Bool => Ok((scalar, length)),
            _ => Err(self.unsupported(
                "a reference must be to a number, a vector of them or an inline type",
            )),
        }
    }

    /// With `escapes`, the reference may be used after the instruction, so no copy will do.
    fn reference(&mut self, pointer: &Pointer, escapes: bool) -> Result<Passed> {
        let (scalar, count) = self.referenced_type(pointer)?;
        let place = match pointer.root {
            Root::Variable(variable) => {
                let is_shared = self.storage_of(variable) == Some(&Storage::GroupShared);
                let is_constant = self.is_constant_variable(variable);
                if is_constant || !(is_shared || escapes || scalar.is_opaque()) {
                    let leaves = self.load(pointer)?;
                    let spill = plain(Intrinsic::Spill, self.scalars(&leaves)?);
                    let copy = self.emit.append(spill, Scalar::REFERENCE, 1)[0];
                    return Ok(if is_constant { Passed::Place(copy) } else { Passed::Copy(copy) });
                }
                if count > 1 || matches!(self.storage_of(variable), Some(Storage::BuiltInOutput(_)))
                {
                    None
                } else if let Some(place) = self.place_in_memory(variable, pointer)? {
                    Some(place)
                } else {
                    // This walk will be thrown away.
                    return Ok(Passed::Place(self.emit.fresh(Scalar::REFERENCE)));
                }
            }
            Root::Buffer(..) | Root::Address(..) => {
                let mut places = self.buffer_places(pointer);
                places.pop().filter(|_| places.is_empty()).map(|(place, ..)| place)
            }
            Root::Texel(texture, ref at) => {
                let has_one_channel = self.module.types.leaf_count(pointer.root_type) == 1;
                (has_one_channel && self.resource_type(texture).writable)
                    .then(|| Place::Texel(texture, at.clone()))
            }
            Root::Resource(_) | Root::Outputs(_) => None,
        };
        let place = place.ok_or_else(|| {
            self.unsupported("this has no address that inline SPIR-V could take")
                .note("a vector must lie whole in a buffer, and a texel must be writable and have one channel")
        })?;
        Ok(Passed::Place(
            self.emit.append(Op::Reference(place, scalar, count), Scalar::REFERENCE, 1)[0],
        ))
    }

    fn storage_of(&self, variable: usize) -> Option<&Storage> {
        self.module.globals.get(GlobalId::new(variable)).map(|global| &global.storage)
    }

    /// Passes on the value of a variable of type `ty`, if it stands for a built-in output.
    pub(super) fn write_built_in(&mut self, variable: usize, ty: TypeId) -> Result<()> {
        if let Some(&Storage::BuiltInOutput(index)) = self.storage_of(variable) {
            let leaves: Vec<Leaf> = self.load(&Pointer::new(Root::Variable(variable), ty))?;
            self.emit.effect(plain(Intrinsic::InlineOutput(index), self.scalars(&leaves)?));
        }
        Ok(())
    }
}

fn plain(op: Intrinsic, operands: Vec<Value>) -> Op {
    Op::Intrinsic { op, resources: Vec::new(), operands }
}
