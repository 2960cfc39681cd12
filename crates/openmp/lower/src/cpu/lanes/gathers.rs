//! Loads and stores whose elements are not adjacent, as one scalar access for each lane.
//!
//! On most processors with AVX2 that is faster than the gather instruction, and they have no scatter.
//! An idle lane repeats the first active one's access, so there is no branch.

use warpline_llvm::{Opcode, Value};

use super::emit::{Emitter, Forms};
use super::shapes::Shape;

/// Gives a value's scalar for a lane.
type PerLane<'a, 'ctx> = Box<dyn Fn(u32) -> Value<'ctx> + 'a>;

impl<'ctx> Emitter<'_, 'ctx> {
    /// A vector with the first active lane's element in the idle ones.
    fn filled(&self, vector: Value<'ctx>) -> Value<'ctx> {
        let builder = self.builder;
        if self.is_full() {
            return vector;
        }
        let bits = self.bits_of(self.mask);
        let first =
            builder.intrinsic("llvm.cttz", &[bits.ty()], &[bits, self.context.const_bool(true)]);
        builder.select(self.mask, vector, self.vector_of(builder.extract_element(vector, first)))
    }

    /// Each lane's address, or a part of it. Only the indices that vary go through a vector.
    fn per_lane(&self, value: Value<'ctx>) -> PerLane<'_, 'ctx> {
        let (builder, context) = (self.builder, self.context);
        match (self.shapes.of(value), value.opcode()) {
            (Shape::Uniform(_), _) => Box::new(move |_| self.scalar(value)),
            (Shape::Linear(steps), _) if self.is_full() => Box::new(move |lane| {
                self.in_lane(value, steps.stride, context.const_i64(lane.into()))
            }),
            (_, Some(Opcode::GetElementPtr)) => {
                let parts: Vec<_> =
                    value.operands().into_iter().map(|it| self.per_lane(it)).collect();
                Box::new(move |lane| {
                    let indices: Vec<_> = parts[1..].iter().map(|part| part(lane)).collect();
                    builder.unbounded_address(value.indexed_type(), parts[0](lane), &indices)
                })
            }
            (_, Some(opcode @ (Opcode::SExt | Opcode::ZExt)))
                if value.operand(0).ty().bits() == 32 =>
            {
                let narrow = self.per_lane(value.operand(0));
                Box::new(move |lane| builder.cast(opcode, narrow(lane), value.ty()))
            }
            (_, Some(opcode @ (Opcode::SExt | Opcode::ZExt)))
                if (8..32).contains(&value.operand(0).ty().bits()) =>
            {
                let source = self.vector(value.operand(0));
                let narrow = self.through_memory(builder.cast(
                    opcode,
                    source,
                    context.i32().vector(self.width),
                ));
                Box::new(move |lane| builder.cast(opcode, narrow(lane), value.ty()))
            }
            _ => self.through_memory(self.vector(value)),
        }
    }

    /// A load takes fewer instructions than an extraction, into which LLVM would turn it unless the
    /// store is volatile.
    fn through_memory(&self, vector: Value<'ctx>) -> PerLane<'_, 'ctx> {
        let ty = vector.ty().element();
        let (builder, (row, element)) = (self.builder, self.row(ty));
        builder
            .store(self.converted(self.filled(vector), row.allocated_type()), row)
            .set_volatile(true);
        Box::new(move |lane| {
            let slot =
                builder.element_address(element, row, &[self.context.const_i64(lane.into())]);
            self.converted(builder.load(element, slot), ty)
        })
    }

    /// `stride` is given if all lanes are active and the address has it.
    fn addresses(&self, pointer: Value<'ctx>, stride: Option<i64>) -> PerLane<'_, 'ctx> {
        match stride {
            Some(stride) => Box::new(move |lane| {
                self.in_lane(pointer, stride, self.context.const_i64(lane.into()))
            }),
            None => self.per_lane(pointer),
        }
    }

    pub fn load_one_by_one(&self, load: Value<'ctx>, stride: Option<i64>) -> Forms<'ctx> {
        let address = self.addresses(load.operand(0), stride);
        let insert = |vector, lane| {
            self.builder.insert_element(
                vector,
                self.copy(load, &[address(lane)]),
                self.context.const_i32(lane),
            )
        };
        Forms::varying((0..self.width).fold(load.ty().vector(self.width).poison(), insert))
    }

    pub fn store_one_by_one(&self, store: Value<'ctx>, stride: Option<i64>) -> Forms<'ctx> {
        let (value, address) = (store.operand(0), self.addresses(store.operand(1), stride));
        let vector =
            if stride.is_some() { self.vector(value) } else { self.filled(self.vector(value)) };
        for lane in 0..self.width {
            self.copy(
                store,
                &[
                    self.builder.extract_element(vector, self.context.const_i32(lane)),
                    address(lane),
                ],
            );
        }
        Forms::default()
    }
}
