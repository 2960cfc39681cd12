//! Constant, structured and byte-address buffers, counters and atomic operations.

use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::AtomicOp;
use warpline_shader_ir::flat::{self, Address, Handle, Place};

use super::{Lowered, Lowering, NO_INTEGER, padded};
use crate::builder::overload_name;
use crate::llvm::{BinaryOperation, Cast, TypeId, Value};
use crate::operations::DxOp;
use crate::resources::Shape;

/// Constants are read a register at a time.
const REGISTER_BYTES: u32 = 16;
/// The first models with accesses that state their width, and with 64-bit ones.
const RAW_ACCESS_MINOR: u32 = 2;
const WIDE_RAW_ACCESS_MINOR: u32 = 3;

fn leading_mask(count: usize) -> Value {
    Value::i8((1 << count) - 1)
}

impl Lowering<'_> {
    /// The offset of `address` plus `extra` bytes, counted in units of `unit` bytes.
    fn offset(&mut self, address: &Address, extra: u32, unit: u32) -> Value {
        let mut sum = Value::i32(0);
        for (index, stride) in &address.scaled {
            let term = self.builder.binary(
                BinaryOperation::Multiply,
                self.value(*index),
                Value::i32(stride / unit),
            );
            sum = self.builder.binary(BinaryOperation::Add, sum, term);
        }
        self.builder.binary(
            BinaryOperation::Add,
            sum,
            Value::i32(address.offset.wrapping_add(extra) / unit),
        )
    }

    /// A structured buffer takes an element and an offset; a byte-address buffer takes only an offset.
    fn coordinates(&mut self, address: &Address, extra: u32) -> [Value; 2] {
        let offset = self.offset(address, extra, 1);
        match address.element {
            Some(element) => [self.value(element), offset],
            None => [offset, NO_INTEGER],
        }
    }

    pub(super) fn load_buffer(
        &mut self,
        buffer: &Handle,
        address: &Address,
        ty: TypeId,
        count: usize,
    ) -> Lowered<Vec<Value>> {
        let (shape, handle) = (self.shape(buffer), self.handle(buffer)?);
        let bytes = ty.bits() / 8;
        if matches!(shape, Shape::ConstantBuffer | Shape::Buffer) {
            // Direct3D reads zeros past the end, but its validator refuses a constant place there.
            let size = self.program.resources.get(buffer.resource).bytes;
            if shape == Shape::ConstantBuffer
                && self.offset(address, 0, 1).bits().is_some_and(|offset| offset >= size.into())
            {
                return Ok(vec![Value::Scalar(ty, 0); count]);
            }
            let load = |index| self.load_constant(shape, handle, address, index * bytes, ty);
            return Ok((0..count as u32).map(load).collect());
        }
        if bytes < 8 || self.program.model_minor >= WIDE_RAW_ACCESS_MINOR {
            return Ok(self.load_channels(handle, address, 0, ty, count));
        }
        let mut words = Vec::new();
        while words.len() < 2 * count {
            let (done, left) = (words.len(), 2 * count - words.len());
            words.extend(self.load_channels(
                handle,
                address,
                4 * done as u32,
                TypeId::I32,
                left.min(4),
            ));
        }
        Ok(words.chunks(2).map(|pair| self.builder.join_words(ty, pair[0], pair[1])).collect())
    }

    /// Reads the same bytes as a load of `count` scalars would, for their status alone.
    pub(super) fn buffer_status(
        &mut self,
        place: &Place,
        ty: TypeId,
        count: usize,
    ) -> Lowered<Value> {
        let Place::Buffer(buffer, address) = place else {
            unreachable!("only a buffer is asked this")
        };
        let (ty, count) = if ty.bits() == 64 { (TypeId::I32, 2 * count) } else { (ty, count) };
        let (handle, mut all) = (self.handle(buffer)?, None);
        for done in (0..count).step_by(4) {
            let result =
                self.read_buffer(handle, address, 4 * done as u32, ty, (count - done).min(4));
            let status = self.builder.extract(result, 4);
            let part = self.is_mapped(status);
            all =
                Some(all.map_or(part, |all| self.builder.binary(BinaryOperation::And, all, part)));
        }
        Ok(all.expect("a load has a scalar"))
    }

    fn load_channels(
        &mut self,
        handle: Value,
        address: &Address,
        extra: u32,
        ty: TypeId,
        count: usize,
    ) -> Vec<Value> {
        let result = self.read_buffer(handle, address, extra, ty, count);
        self.builder.fields(result, count)
    }

    fn read_buffer(
        &mut self,
        handle: Value,
        address: &Address,
        extra: u32,
        ty: TypeId,
        count: usize,
    ) -> Value {
        let [first, second] = self.coordinates(address, extra);
        let arguments = [handle, first, second, leading_mask(count), Value::i32(ty.bits() / 8)];
        let result_type = self.channels_type(ty);
        if self.program.model_minor >= RAW_ACCESS_MINOR {
            self.builder.call(DxOp::RawBufferLoad, ty, result_type, &arguments)
        } else {
            self.builder.call(DxOp::BufferLoad, ty, result_type, &arguments[..3])
        }
    }

    /// One scalar of a `cbuffer` or `tbuffer`. Scalars of one register share its load.
    fn load_constant(
        &mut self,
        shape: Shape,
        handle: Value,
        address: &Address,
        extra: u32,
        ty: TypeId,
    ) -> Value {
        let register = self.offset(address, extra, REGISTER_BYTES);
        let byte = (address.offset.wrapping_add(extra) % REGISTER_BYTES) as usize;
        if shape == Shape::ConstantBuffer {
            let bytes = ty.bits() as usize / 8;
            let name = format!(
                "dx.types.CBufRet.{}{}",
                overload_name(ty),
                if bytes == 2 { ".8" } else { "" }
            );
            let register_type =
                self.builder.module.struct_type(name, &vec![ty; REGISTER_BYTES as usize / bytes]);
            let load = self.builder.prepare_call(
                DxOp::CBufferLoadLegacy,
                ty,
                register_type,
                &[handle, register],
            );
            let load = self.builder.share(load);
            return self.builder.extract(load, byte / bytes);
        }
        let words = self.channels_type(TypeId::I32);
        let load = self.builder.prepare_call(
            DxOp::BufferLoad,
            TypeId::I32,
            words,
            &[handle, register, NO_INTEGER],
        );
        let load = self.builder.share(load);
        let word = self.builder.extract(load, byte / 4);
        if ty.bits() == 64 {
            let high = self.builder.extract(load, byte / 4 + 1);
            return self.builder.join_words(ty, word, high);
        }
        let word = self.builder.binary(
            BinaryOperation::LogicalShiftRight,
            word,
            Value::i32(byte as u32 % 4 * 8),
        );
        let bits = self.builder.cast(Cast::Truncate, word, ty.as_integer());
        self.reinterpret(bits, ty)
    }

    pub(super) fn store_buffer(
        &mut self,
        buffer: &Handle,
        address: &Address,
        values: &[Value],
    ) -> Lowered<()> {
        let handle = self.handle(buffer)?;
        let minor = self.program.model_minor;
        let channels =
            if minor >= WIDE_RAW_ACCESS_MINOR { values.to_vec() } else { self.as_channels(values) };
        let ty = self.builder.type_of(channels[0]);
        let bytes = ty.bits() / 8;
        for (index, part) in (0..).zip(channels.chunks(4)) {
            let mut arguments = vec![handle];
            arguments.extend(self.coordinates(address, index * 4 * bytes));
            arguments.extend(padded::<4>(part, Value::Undefined(ty)));
            arguments.push(leading_mask(part.len()));
            let op =
                if minor >= RAW_ACCESS_MINOR { DxOp::RawBufferStore } else { DxOp::BufferStore };
            arguments.extend((op == DxOp::RawBufferStore).then_some(Value::i32(bytes)));
            self.builder.call(op, ty, TypeId::VOID, &arguments);
        }
        Ok(())
    }

    pub(super) fn update_counter(&mut self, buffer: &Handle, decrement: bool) -> Lowered<Value> {
        let (first_decrements, first_span) =
            *self.counter_uses.entry(buffer.resource).or_insert((decrement, self.span));
        if first_decrements != decrement {
            let name = &self.program.resources.get(buffer.resource).name;
            let message = format!(
                "Direct3D does not let one shader both increment and decrement the counter of `{name}`"
            );
            return Err(Diagnostic::error(message)
                .at(self.span)
                .label(first_span, "it moves the other way here"));
        }
        let arguments = [self.handle(buffer)?, Value::i8(if decrement { u8::MAX } else { 1 })];
        Ok(self.builder.call(DxOp::BufferUpdateCounter, TypeId::VOID, TypeId::I32, &arguments))
    }

    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        place: &Place,
        value: flat::Value,
        compare: Option<flat::Value>,
    ) -> Lowered<Value> {
        let (is_signed, ty) = (self.shader.scalar(value).is_signed(), self.type_of(value));
        let operands = compare.into_iter().chain([value]);
        let operands: Vec<Value> = operands
            .map(|operand| self.reinterpret(self.value(operand), ty.as_integer()))
            .collect();
        let old = match place {
            Place::Array(array, index) => {
                self.array_atomic(op, is_signed, (*array, *index), &operands)?
            }
            Place::Buffer(payload, address) if self.is_payload(payload) => {
                match self.payload_pointer(payload, address, 0) {
                    (_, stored) if stored.is_float() => {
                        return self
                            .refuse("DXIL has no atomic operations on a float in a payload");
                    }
                    (pointer, _) => self.memory_atomic(op, is_signed, pointer, &operands),
                }
            }
            Place::Buffer(buffer, address) => {
                let coordinates = self.coordinates(address, 0);
                self.resource_atomic(op, is_signed, (buffer, &coordinates), &operands)?
            }
            Place::Address(..) => unreachable!("only SPIR-V has addresses"),
            Place::Texel(texture, _) if self.shape(texture).is_multisampled() => {
                return self.refuse("DXIL has no atomic operations on a multisampled texture");
            }
            Place::Texel(texture, at) => {
                self.resource_atomic(op, is_signed, (texture, &self.values(at)), &operands)?
            }
        };
        Ok(self.reinterpret(old, ty))
    }

    fn resource_atomic(
        &mut self,
        op: AtomicOp,
        is_signed: bool,
        (resource, coordinates): (&Handle, &[Value]),
        operands: &[Value],
    ) -> Lowered<Value> {
        let ty = self.builder.type_of(operands[0]);
        self.program.resources.get_mut(resource.resource).has_64_bit_atomics |= ty == TypeId::I64;
        let number = match op {
            AtomicOp::Add => Some(0),
            AtomicOp::And => Some(1),
            AtomicOp::Or => Some(2),
            AtomicOp::Xor => Some(3),
            AtomicOp::Min => Some(if is_signed { 4 } else { 6 }),
            AtomicOp::Max => Some(if is_signed { 5 } else { 7 }),
            AtomicOp::Exchange => Some(8),
            AtomicOp::CompareExchange => None,
        };
        let mut arguments = vec![self.handle(resource)?];
        arguments.extend(number.map(Value::i32));
        arguments.extend(padded::<3>(coordinates, NO_INTEGER));
        arguments.extend(operands);
        let op = if number.is_some() { DxOp::AtomicBinOp } else { DxOp::AtomicCompareExchange };
        Ok(self.builder.call(op, ty, ty, &arguments))
    }
}
