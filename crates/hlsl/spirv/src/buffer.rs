//! Loads, stores and atomics in buffers and arrays.

use rspirv::spirv::{Capability, Op, Scope, StorageClass};
use warpline_shader_ir::flat::{self, Address, ArrayStorage, Handle, Place, Value};
use warpline_shader_ir::{AtomicOp, Constant, ResourceKind, Scalar};

use crate::function::{Result, Translator};
use crate::variables::View;
use crate::writer::{Id, OPERAND_LIMIT};

/// A pointer to a scalar or vector. Its type may be an integer that stands in for another.
pub struct Pointer {
    pub id: Id,
    pub scalar: Scalar,
    pub components: u32,
    pub class: StorageClass,
}

impl Translator<'_> {
    pub fn declare_arrays(&mut self) -> Result<()> {
        let mut with_atomics = Vec::new();
        self.shader.body.for_each_instruction(&mut |instruction| {
            if let flat::Op::Atomic { place: Place::Array(array, _), .. } = instruction.op {
                with_atomics.push(array);
            }
        });
        for (id, array) in &self.shader.arrays {
            self.span = array.span;
            // Atomics work on integers.
            let scalar =
                if with_atomics.contains(&id) { array.scalar.unsigned() } else { array.scalar };
            let element = self.writer.scalar(scalar);
            self.writer.require_storable(
                scalar,
                array.storage == ArrayStorage::GroupShared,
                array.span,
            );
            let ty = self.writer.array(element, array.length);
            let variable = match &array.storage {
                ArrayStorage::GroupShared => {
                    self.writer.variable(StorageClass::Workgroup, ty, None)
                }
                ArrayStorage::Private => self.writer.variable(StorageClass::Function, ty, None),
                ArrayStorage::Constant(bits) if bits.len() > OPERAND_LIMIT => {
                    return Err(self.unsupported(format!(
                        "`{}` has {} scalars, but a SPIR-V constant holds at most {OPERAND_LIMIT}",
                        array.name,
                        bits.len()
                    )));
                }
                ArrayStorage::Constant(bits) => {
                    let constant = |&bits| self.writer.constant(Constant { scalar, bits });
                    let elements: Vec<_> = bits.iter().map(constant).collect();
                    let table = self.writer.distinct_constant(Op::ConstantComposite, ty, &elements);
                    self.writer.variable(StorageClass::Function, ty, Some(table))
                }
            };
            self.writer.name(variable, &array.name);
            self.arrays[id] = Some((variable, scalar));
        }
        Ok(())
    }

    fn is_raw(&self, buffer: Handle) -> bool {
        self.resource(buffer.resource).kind == ResourceKind::ByteAddressBuffer
    }

    /// Pointers that together cover `count` scalars. In a raw buffer, 64 bits take two words.
    pub fn pointers(&mut self, place: &Place, scalar: Scalar, count: u32) -> Result<Vec<Pointer>> {
        match *place {
            Place::Array(array, index) => {
                let (variable, scalar) = self.arrays[array].expect("arrays are declared first");
                let is_shared = self.shader.arrays[array].storage == ArrayStorage::GroupShared;
                let class =
                    if is_shared { StorageClass::Workgroup } else { StorageClass::Function };
                let (ty, index) = (self.writer.scalar(scalar), self.id(index));
                let id = self.writer.access_chain(class, ty, variable, &[index]);
                Ok(vec![Pointer { id, scalar, components: 1, class }])
            }
            Place::Address(address, _) => {
                let (address, class) = (self.id(address), StorageClass::PhysicalStorageBuffer);
                self.writer.require_in_buffer(scalar, class, self.span);
                let id = self.writer.pointer_at(address, scalar, count);
                Ok(vec![Pointer { id, scalar, components: count, class }])
            }
            Place::Buffer(buffer, _) if self.is_raw(buffer) && scalar.is_opaque() => {
                Err(self.unsupported("a byte-address buffer cannot hold an inline type"))
            }
            Place::Buffer(buffer, ref address) if self.is_raw(buffer) => {
                let unit = if scalar.bits() == 16 { Scalar::U16 } else { Scalar::U32 };
                self.integer_pointers(buffer, address, unit, count * scalar.bytes() / unit.bytes())
            }
            Place::Buffer(buffer, ref address) => {
                let descriptor = self.descriptor(buffer, View::Declared)?;
                let layout =
                    self.resource(buffer.resource).element.as_ref().expect("it is not raw");
                let element =
                    address.element.map(|element| vec![self.writer.u32(0), self.id(element)]);
                let chains = self.chains(layout, &address.path, element.unwrap_or_default());
                let pointers = chains.into_iter().map(|chain| {
                    let ty = self.writer.vector(chain.scalar, chain.components);
                    let id = self.chain_from(descriptor, ty, &chain.indices);
                    Pointer {
                        id,
                        scalar: chain.scalar,
                        components: chain.components,
                        class: descriptor.class,
                    }
                });
                Ok(pointers.collect())
            }
            Place::Texel(texture, ref coordinate) => {
                Ok(vec![self.texel_pointer(texture, coordinate)?])
            }
        }
    }

    /// Pointers to consecutive integers of a buffer, whatever its declared type.
    fn integer_pointers(
        &mut self,
        buffer: Handle,
        address: &Address,
        scalar: Scalar,
        count: u32,
    ) -> Result<Vec<Pointer>> {
        let is_declared = self.is_raw(buffer) && scalar == Scalar::U32;
        let view = if is_declared { View::Declared } else { View::Integers(scalar) };
        let descriptor = self.descriptor(buffer, view)?;
        let element = address.element.zip(self.resource(buffer.resource).stride);
        let terms = address.scaled.iter().copied().chain(element);
        let terms: Vec<_> = terms.map(|(value, stride)| (self.id(value), stride)).collect();
        let scaled = terms.into_iter().map(|(id, stride)| match stride {
            1 => id,
            _ => self.with_literal(Op::IMul, id, stride),
        });
        let scaled: Vec<_> = scaled.collect();
        let add = |sum, term| self.writer.scalar_op(Op::IAdd, Scalar::U32, &[sum, term]);
        let dynamic = scaled.into_iter().reduce(add);
        let dynamic =
            dynamic.map(|it| self.with_literal(Op::ShiftRightLogical, it, scalar.bytes().ilog2()));
        let (ty, member) = (self.writer.scalar(scalar), self.writer.u32(0));
        let pointer = |step| {
            let index = match (dynamic, address.offset / scalar.bytes() + step) {
                (Some(dynamic), 0) => dynamic,
                (Some(dynamic), constant) => self.with_literal(Op::IAdd, dynamic, constant),
                (None, constant) => self.writer.u32(constant),
            };
            Pointer {
                id: self.chain_from(descriptor, ty, &[member, index]),
                scalar,
                components: 1,
                class: descriptor.class,
            }
        };
        Ok((0..count).map(pointer).collect())
    }

    pub fn with_literal(&mut self, op: Op, id: Id, literal: u32) -> Id {
        let literal = self.writer.u32(literal);
        self.writer.scalar_op(op, Scalar::U32, &[id, literal])
    }

    pub fn load(&mut self, place: &Place, scalar: Scalar, count: u32) -> Result<Vec<Id>> {
        if let Place::Buffer(buffer, address) = place
            && let Some(ids) = self.load_through_matrix(*buffer, address, count)?
        {
            return Ok(ids);
        }
        let pointers = self.pointers(place, scalar, count)?;
        self.writer.require_copyable(scalar, self.span);
        let access = self.access_operands(place, scalar, false);
        let (stored, mut ids) = (pointers[0].scalar, Vec::new());
        for Pointer { id, components, .. } in pointers {
            let ty = self.writer.vector(stored, components);
            let loaded = self.writer.op(Op::Load, ty, &[&[id], &access[..]].concat());
            ids.extend(self.writer.split(stored, loaded, components));
        }
        if stored.bits() < scalar.bits() {
            return Ok(ids.chunks(2).map(|words| self.join_words(words, scalar)).collect());
        }
        Ok(ids.into_iter().map(|id| self.bitcast(id, stored, scalar)).collect())
    }

    pub fn store(&mut self, place: &Place, values: &[Value]) -> Result<()> {
        let scalar = self.shader.scalar(values[0]);
        let pointers = self.pointers(place, scalar, values.len() as u32)?;
        self.writer.require_copyable(scalar, self.span);
        let access = self.access_operands(place, scalar, true);
        let (stored, mut ids) = (pointers[0].scalar, Vec::new());
        for id in self.ids(values) {
            if stored.bits() < scalar.bits() {
                ids.extend(self.split_words(id));
            } else {
                ids.push(self.bitcast(id, scalar, stored));
            }
        }
        for (pointer, components) in
            pointers.iter().zip(ids.chunks(pointers[0].components as usize))
        {
            let value = self.writer.compose(stored, components);
            self.writer.effect(Op::Store, &[&[pointer.id, value], &access[..]].concat());
        }
        Ok(())
    }

    pub fn atomic(
        &mut self,
        op: AtomicOp,
        place: &Place,
        value: Value,
        compare: Option<Value>,
    ) -> Result<Id> {
        let scalar = self.shader.scalar(value);
        let pointers = match *place {
            Place::Buffer(buffer, ref address) if self.is_raw(buffer) || scalar.is_float() => {
                self.integer_pointers(buffer, address, scalar.unsigned(), 1)?
            }
            Place::Address(..) => self.pointers(place, scalar.unsigned(), 1)?,
            _ => self.pointers(place, scalar, 1)?,
        };
        let Pointer { id: pointer, scalar: stored, .. } = pointers[0];
        if stored.is_float() && op != AtomicOp::Exchange {
            return Err(self.unsupported(
                "SPIR-V cannot compare and exchange a float in a texture or typed buffer",
            ));
        }
        if scalar.bits() == 64 {
            self.writer.capability(Capability::Int64Atomics);
        }
        let scope = match place {
            Place::Buffer(buffer, _) | Place::Texel(buffer, _)
                if self.resource(buffer.resource).kind.has_descriptor() =>
            {
                self.writer.device_scope()
            }
            Place::Address(..) => self.writer.device_scope(),
            _ => self.writer.u32(Scope::Workgroup as u32),
        };
        let relaxed = self.writer.u32(0);
        let mut operands = vec![pointer, scope, relaxed];
        operands.extend(compare.map(|_| relaxed));
        for operand in [value].into_iter().chain(compare) {
            let id = self.id(operand);
            operands.push(self.bitcast(id, scalar, stored));
        }
        let op = match (op, scalar.is_signed()) {
            (AtomicOp::Add, _) => Op::AtomicIAdd,
            (AtomicOp::And, _) => Op::AtomicAnd,
            (AtomicOp::Or, _) => Op::AtomicOr,
            (AtomicOp::Xor, _) => Op::AtomicXor,
            (AtomicOp::Min, true) => Op::AtomicSMin,
            (AtomicOp::Min, false) => Op::AtomicUMin,
            (AtomicOp::Max, true) => Op::AtomicSMax,
            (AtomicOp::Max, false) => Op::AtomicUMax,
            (AtomicOp::Exchange, _) => Op::AtomicExchange,
            (AtomicOp::CompareExchange, _) => Op::AtomicCompareExchange,
        };
        let old = self.writer.scalar_op(op, stored, &operands);
        Ok(self.bitcast(old, stored, scalar))
    }

    pub fn counter(&mut self, buffer: Handle, decrement: bool) -> Result<Id> {
        let descriptor = self.descriptor(buffer, View::Counter)?;
        let (ty, zero) = (self.writer.scalar(Scalar::U32), self.writer.u32(0));
        let pointer = self.chain_from(descriptor, ty, &[zero]);
        let step = self.writer.u32(if decrement { u32::MAX } else { 1 });
        let scope = self.writer.device_scope();
        let old = self.writer.op(Op::AtomicIAdd, ty, &[pointer, scope, zero, step]);
        Ok(if decrement { self.writer.op(Op::IAdd, ty, &[old, step]) } else { old })
    }

    pub fn buffer_length(&mut self, buffer: Handle) -> Result<Id> {
        if self.resource(buffer.resource).kind == ResourceKind::TypedBuffer {
            return Ok(self.texture_size(buffer, None)?[0]);
        }
        let block = self.descriptor(buffer, View::Declared)?.pointer;
        let length = self.writer.scalar_op(Op::ArrayLength, Scalar::U32, &[block, 0]);
        Ok(if self.is_raw(buffer) { self.with_literal(Op::IMul, length, 4) } else { length })
    }
}
