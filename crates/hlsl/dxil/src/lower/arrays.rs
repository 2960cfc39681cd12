//! Arrays in a thread's own memory, in group-shared memory and in read-only tables.

use cranelift_entity::EntitySet;
use warpline_shader_ir::AtomicOp;
use warpline_shader_ir::flat::{self, ArrayId, ArrayStorage, Op, Place};

use super::{Lowered, Lowering, llvm_type};
use crate::llvm::{
    AtomicOperation, GROUP_SHARED_ADDRESS_SPACE, Global, Instruction, Operation, Type, TypeId,
    Value,
};

pub const MAX_GROUP_SHARED_BYTES: u64 = 32768;

impl Lowering<'_> {
    pub(super) fn declare_arrays(&mut self) -> Lowered<()> {
        // Atomic instructions take only integers, so such an array holds the bits of its floats.
        let mut is_atomic = EntitySet::new();
        self.shader.body.for_each_instruction(&mut |instruction| {
            if let Op::Atomic { place: Place::Array(array, _), .. } = instruction.op {
                is_atomic.insert(array);
            }
        });
        let (mut shared_bytes, earlier) = (0, self.builder.module.globals.len());
        for (id, array) in &self.shader.arrays {
            self.span = array.span;
            let element = llvm_type(array.scalar);
            let element = if is_atomic.contains(id) { element.as_integer() } else { element };
            let module = &mut self.builder.module;
            let ty = module.intern_type(Type::Array { element, length: array.length });
            let (kind, address_space, contents) = match &array.storage {
                ArrayStorage::Private => {
                    self.arrays[id] = self.builder.alloca(ty);
                    continue;
                }
                ArrayStorage::Constant(elements) => {
                    ("table", 0, Some(module.aggregate(ty, elements.clone())))
                }
                ArrayStorage::GroupShared => {
                    shared_bytes += u64::from(array.length) * u64::from(array.scalar.bytes());
                    ("shared", GROUP_SHARED_ADDRESS_SPACE, None)
                }
            };
            let pointer_type = module.pointer_type(ty, address_space);
            // The entry points of a library share each variable, since Direct3D's limit is for them all.
            let is_same = |known: &Global| {
                known.pointer_type == pointer_type
                    && known.name.split_once('.').is_some_and(|it| it.1 == array.name)
            };
            let shared =
                module.globals[..earlier].iter().position(is_same).filter(|_| contents.is_none());
            let index = shared.unwrap_or_else(|| {
                let name = format!("{kind}{}.{}", module.globals.len(), array.name);
                module.globals.push(Global { name, pointer_type, contents });
                module.globals.len() - 1
            });
            self.arrays[id] = Value::Global(index as u32);
            if shared_bytes > MAX_GROUP_SHARED_BYTES {
                return self.refuse(format!(
                    "with `{}`, `groupshared` memory takes {shared_bytes} bytes; Direct3D allows {MAX_GROUP_SHARED_BYTES}",
                    array.name
                ));
            }
        }
        Ok(())
    }

    /// An element's address and type. There is none for a constant index out of range, which the validator
    /// refuses even in code that never runs.
    fn element_pointer(&mut self, array: ArrayId, index: flat::Value) -> Option<(Value, TypeId)> {
        let index = self.value(index);
        if index.bits().is_some_and(|index| index >= self.shader.arrays[array].length.into()) {
            return None;
        }
        let module = &mut self.builder.module;
        let array_pointer = module.type_of(self.arrays[array]);
        let element = module.inner_type(module.inner_type(array_pointer, 0), 0);
        let ty = module.pointer_type(element, module.address_space(array_pointer));
        let operands = vec![self.arrays[array], Value::i32(0), index];
        Some((
            self.builder.share(Instruction::new(Operation::ElementPointer, ty, operands)),
            element,
        ))
    }

    pub(super) fn load_array(&mut self, array: ArrayId, index: flat::Value) -> Value {
        let ty = llvm_type(self.shader.arrays[array].scalar);
        let Some((pointer, element)) = self.element_pointer(array, index) else {
            return Value::Scalar(ty, 0);
        };
        let value = self.builder.push(Instruction::new(Operation::Load, element, vec![pointer]));
        self.reinterpret(value, ty)
    }

    pub(super) fn store_array(&mut self, array: ArrayId, index: flat::Value, value: Value) {
        let Some((pointer, element)) = self.element_pointer(array, index) else { return };
        let value = self.reinterpret(value, element);
        self.builder.push(Instruction::new(Operation::Store, TypeId::VOID, vec![pointer, value]));
    }

    /// `operands` are integers: the value to compare with, if any, then the new one.
    pub(super) fn array_atomic(
        &mut self,
        op: AtomicOp,
        is_signed: bool,
        (array, index): (ArrayId, flat::Value),
        operands: &[Value],
    ) -> Lowered<Value> {
        if self.shader.arrays[array].storage != ArrayStorage::GroupShared {
            return self
                .refuse("an atomic operation needs `groupshared` memory or a writable resource");
        }
        let ty = self.builder.type_of(operands[0]);
        let Some((pointer, _)) = self.element_pointer(array, index) else {
            return Ok(Value::Scalar(ty, 0));
        };
        Ok(self.memory_atomic(op, is_signed, pointer, operands))
    }

    pub(super) fn memory_atomic(
        &mut self,
        op: AtomicOp,
        is_signed: bool,
        pointer: Value,
        operands: &[Value],
    ) -> Value {
        let (ty, operands) = (self.builder.type_of(operands[0]), [&[pointer], operands].concat());
        let operation = match op {
            AtomicOp::Add => AtomicOperation::Add,
            AtomicOp::And => AtomicOperation::And,
            AtomicOp::Or => AtomicOperation::Or,
            AtomicOp::Xor => AtomicOperation::Xor,
            AtomicOp::Min if is_signed => AtomicOperation::SignedMin,
            AtomicOp::Max if is_signed => AtomicOperation::SignedMax,
            AtomicOp::Min => AtomicOperation::UnsignedMin,
            AtomicOp::Max => AtomicOperation::UnsignedMax,
            AtomicOp::Exchange => AtomicOperation::Exchange,
            AtomicOp::CompareExchange => {
                let pair = self
                    .builder
                    .module
                    .intern_type(Type::Struct { name: None, fields: vec![ty, TypeId::I1] });
                let pair =
                    self.builder.push(Instruction::new(Operation::CompareExchange, pair, operands));
                return self.builder.extract(pair, 0);
            }
        };
        self.builder.push(Instruction::new(Operation::Atomic(operation), ty, operands))
    }
}
