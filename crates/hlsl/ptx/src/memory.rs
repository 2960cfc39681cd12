//! Descriptors, buffers and arrays. Out of range, a buffer reads as zero and ignores writes.

use warpline_llvm::gpu::{AddressSpace, Scope};
use warpline_llvm::{AtomicOperation, Builder, Linkage, Opcode, Ordering, Value};
use warpline_shader_ir::descriptor::{DESCRIPTOR_BYTES, Field, TEXEL_BYTES};
use warpline_shader_ir::flat::{Address, ArrayId, ArrayStorage, Handle, Place};
use warpline_shader_ir::reflection::ReflectedResource;
use warpline_shader_ir::{AtomicOp, Constant, ResourceKind, Scalar};

use crate::kernel::{Kernel, identifier};
use crate::number::{Number, llvm_type};

/// Every resource starts at a multiple of this.
const RESOURCE_ALIGNMENT: u32 = 16;

/// Where some scalars lie in a resource or an array, if they are in range.
#[derive(Clone, Copy)]
pub struct Access<'b, 'ctx> {
    pub base: Value<'ctx>,
    /// In bytes, as a `U64`.
    pub offset: Number<'b, 'ctx>,
    pub in_range: Number<'b, 'ctx>,
    /// A power of two that divides the address.
    pub alignment: u32,
    pub name: &'b str,
    pub is_read_only: bool,
    pub is_coherent: bool,
}

impl<'b, 'ctx> Kernel<'b, 'ctx> {
    pub fn resource(&self, handle: Handle) -> &'b ReflectedResource {
        &self.source.shader.reflection.resources[handle.resource.as_u32() as usize]
    }

    fn global_pointer(&self, builder: &Builder<'_, 'ctx>, address: Value<'ctx>) -> Value<'ctx> {
        let ty = builder.context().pointer_in(self.gpu.address_space(AddressSpace::Global));
        builder.cast(Opcode::IntToPtr, address, ty)
    }

    fn add_global(&self, name: &str, initial: Value<'ctx>, space: AddressSpace) -> Value<'ctx> {
        let variable =
            self.builder.module().add_variable(name, initial.ty(), self.gpu.address_space(space));
        variable.set_initializer(initial);
        variable.set_linkage(Linkage::Internal);
        variable.set_read_only(space != AddressSpace::Shared);
        variable.set_alignment(RESOURCE_ALIGNMENT);
        variable
    }

    /// What a read that is out of range reads instead: enough zeros for a descriptor.
    fn zeros(&self) -> Value<'ctx> {
        const NAME: &str = "out_of_range_zeros";
        self.builder.module().variable(NAME).unwrap_or_else(|| {
            let zeros = self.builder.context().i8().array(DESCRIPTOR_BYTES as u64).zero();
            // Were it visibly constant, LLVM would turn each read of it into a branch.
            let variable = self.add_global(NAME, zeros, AddressSpace::Global);
            variable.set_read_only(false);
            variable.set_externally_initialized(true);
            variable
        })
    }

    pub fn declare_arrays(&mut self) {
        for (id, array) in &self.source.shader.arrays {
            let element = llvm_type(self.builder.context(), array.scalar);
            let ty = element.array(array.length.into());
            let mut name = format!("{}${}", identifier(&array.name), id.as_u32());
            // This ending lets the checker turn an offset into an index.
            if let Some(count) = array.source_length.filter(|&count| count > 0) {
                name += &format!("$by{}", array.length / count * array.scalar.bytes());
            }
            self.arrays[id] = Some(match &array.storage {
                ArrayStorage::Private => self.builder.local(ty, ""),
                ArrayStorage::GroupShared => {
                    self.add_global(&name, ty.undefined(), AddressSpace::Shared)
                }
                ArrayStorage::Constant(bits) => {
                    let constant =
                        |&bits| self.constant(Constant { scalar: array.scalar, bits }).value;
                    let table = element.const_array(&bits.iter().map(constant).collect::<Vec<_>>());
                    self.add_global(&name, table, AddressSpace::Global)
                }
            });
        }
    }

    fn load_descriptor_word(
        &self,
        builder: &Builder<'_, 'ctx>,
        start: Value<'ctx>,
        word: u32,
        scalar: Scalar,
    ) -> Value<'ctx> {
        let context = builder.context();
        let load = builder.load(
            llvm_type(context, scalar),
            builder.offset(start, context.const_i64((word * 4).into())),
        );
        load.set_metadata("invariant.load", Some(context.metadata_node(&[])));
        load
    }

    /// A word or two of a resource's entry in the kernel's table, loaded once at the start.
    fn table_word(&self, handle: Handle, word: u32, scalar: Scalar) -> Number<'b, 'ctx> {
        let mut words = self.descriptor_words.borrow_mut();
        let value = words.entry((handle.resource, word)).or_insert_with(|| {
            let global =
                self.builder.context().pointer_in(self.gpu.address_space(AddressSpace::Global));
            let table = self.preamble.cast(
                Opcode::AddrSpaceCast,
                self.builder.function().parameter(0),
                global,
            );
            let word = handle.resource.as_u32() * DESCRIPTOR_BYTES as u32 / 4 + word;
            self.load_descriptor_word(self.preamble, table, word, scalar)
        });
        self.number(*value, scalar)
    }

    /// A word or two of a handle's descriptor. An element beyond an array is unbound.
    pub fn descriptor_word(&self, handle: Handle, word: u32, scalar: Scalar) -> Number<'b, 'ctx> {
        let Some(index) = handle.index.map(|index| self.get(index)) else {
            return self.table_word(handle, word, scalar);
        };
        let table = self.table_word(handle, Field::Address as u32, Scalar::U64);
        let is_bound = index.below(self.table_word(handle, Field::Size as u32, Scalar::U32));
        let address = table + index.convert(Scalar::U64) * DESCRIPTOR_BYTES as u32;
        let start = self.builder.select(
            is_bound.value,
            self.global_pointer(self.builder, address.value),
            self.zeros(),
        );
        self.number(self.load_descriptor_word(self.builder, start, word, scalar), scalar)
    }

    pub fn field(&self, handle: Handle, field: Field) -> Number<'b, 'ctx> {
        let is_address = matches!(field, Field::Address | Field::CounterAddress);
        self.descriptor_word(
            handle,
            field as u32,
            if is_address { Scalar::U64 } else { Scalar::U32 },
        )
    }

    pub fn resource_access(
        &self,
        handle: Handle,
        offset: Number<'b, 'ctx>,
        in_range: Number<'b, 'ctx>,
    ) -> Access<'b, 'ctx> {
        let resource = self.resource(handle);
        Access {
            base: self.global_pointer(self.builder, self.field(handle, Field::Address).value),
            offset,
            in_range,
            alignment: RESOURCE_ALIGNMENT,
            name: &resource.name,
            is_read_only: !resource.writable,
            is_coherent: self.source.module.resources[handle.resource].globally_coherent,
        }
    }

    pub fn buffer_length(&self, buffer: Handle) -> Number<'b, 'ctx> {
        let resource = self.resource(buffer);
        let unit = if resource.kind == ResourceKind::TypedBuffer { TEXEL_BYTES } else { 1 };
        self.field(buffer, Field::Size) / resource.stride.unwrap_or(unit).max(1)
    }

    /// The access of `count` scalars, starting `skipped` scalars after `address`.
    fn buffer_access(
        &self,
        buffer: Handle,
        address: &Address,
        scalar: Scalar,
        skipped: u32,
        count: u32,
    ) -> Access<'b, 'ctx> {
        let resource = self.resource(buffer);
        let constant = address.offset.wrapping_add(skipped * scalar.bytes());
        let mut offset = self.u32(constant).convert(Scalar::U64);
        let mut alignments = constant | RESOURCE_ALIGNMENT;
        for (index, stride) in
            address.scaled.iter().copied().chain(address.element.zip(resource.stride))
        {
            offset = offset + self.get(index).convert(Scalar::U64) * stride;
            alignments |= stride;
        }
        if resource.kind == ResourceKind::ByteAddressBuffer {
            // Direct3D ignores the low bits of an offset that is not aligned.
            alignments = scalar.bytes().min(4);
            offset = offset & !offset.literal(alignments - 1);
        }
        let size = self.field(buffer, Field::Size).convert(Scalar::U64);
        let fits = || !(offset + count * scalar.bytes()).above(size);
        let in_range = match address
            .element
            .map(|it| self.get(it).below(self.buffer_length(buffer)))
        {
            Some(has_element) if address.scaled.is_empty() && Some(constant) < resource.stride => {
                has_element
            }
            Some(has_element) => has_element & fits(),
            None => fits(),
        };
        Access {
            alignment: 1 << alignments.trailing_zeros(),
            ..self.resource_access(buffer, offset, in_range)
        }
    }

    fn array_access(&self, id: ArrayId, index: Number<'b, 'ctx>) -> Access<'b, 'ctx> {
        let array = &self.source.shader.arrays[id];
        Access {
            base: self.arrays[id].expect("arrays are declared first"),
            offset: index.convert(Scalar::U64) * array.scalar.bytes(),
            in_range: index.below(array.length),
            alignment: array.scalar.bytes(),
            name: &array.name,
            is_read_only: matches!(array.storage, ArrayStorage::Constant(_)),
            is_coherent: false,
        }
    }

    /// The accesses that cover `count` scalars, each with its own count. Direct3D checks the range
    /// of a raw buffer word by word.
    fn accesses(&self, place: &Place, scalar: Scalar, count: u32) -> Vec<(Access<'b, 'ctx>, u32)> {
        match *place {
            Place::Array(array, index) => vec![(self.array_access(array, self.get(index)), 1)],
            Place::Buffer(buffer, ref address)
                if self.resource(buffer).kind == ResourceKind::ByteAddressBuffer =>
            {
                (0..count)
                    .map(|step| (self.buffer_access(buffer, address, scalar, step, 1), 1))
                    .collect()
            }
            Place::Buffer(buffer, ref address) => {
                vec![(self.buffer_access(buffer, address, scalar, 0, count), count)]
            }
            Place::Address(..) => unreachable!("only SPIR-V has addresses"),
            Place::Texel(texture, ref coordinate) => {
                vec![(self.texel_access(texture, &self.get_all(coordinate), None, None), count)]
            }
        }
    }

    /// Gives a load or store of the scalar `skipped` bytes into an access what is known about it.
    fn describe(&self, instruction: Value<'ctx>, access: &Access, skipped: u32) {
        instruction.set_alignment(1 << (access.alignment | skipped).trailing_zeros());
        instruction.set_volatile(access.is_coherent);
        if access.is_read_only {
            instruction
                .set_metadata("invariant.load", Some(self.builder.context().metadata_node(&[])));
        }
    }

    fn advance(&self, pointer: Value<'ctx>, bytes: u32) -> Value<'ctx> {
        self.builder.offset(pointer, self.builder.context().const_i64(bytes.into()))
    }

    /// Reads from a resource with no branch, so that several reads can be under way at once.
    pub fn read(
        &self,
        access: &Access<'b, 'ctx>,
        scalar: Scalar,
        count: u32,
    ) -> Vec<Number<'b, 'ctx>> {
        let wanted = self.builder.offset(access.base, access.offset.value);
        let start = self.builder.select(access.in_range.value, wanted, self.zeros());
        let read = |skipped| {
            let load = self
                .builder
                .load(llvm_type(self.builder.context(), scalar), self.advance(start, skipped));
            self.describe(load, access, skipped);
            self.number(load, scalar)
        };
        (0..count).map(|index| read(index * scalar.bytes())).collect()
    }

    /// Writes one scalar, `skipped` bytes into an access that is known to be in range.
    pub fn write(&self, access: &Access<'b, 'ctx>, skipped: u32, number: Number<'b, 'ctx>) {
        let pointer = self.advance(self.builder.offset(access.base, access.offset.value), skipped);
        self.describe(self.builder.store(number.value, pointer), access, skipped);
    }

    pub fn load(&self, place: &Place, scalar: Scalar, count: u32) -> Vec<Number<'b, 'ctx>> {
        let mut numbers = Vec::new();
        for (access, count) in self.accesses(place, scalar, count) {
            self.note_out_of_range(access.in_range, access.offset, false, access.name);
            match *place {
                Place::Array(array, index) => {
                    numbers.push(self.load_element(array, self.get(index), &access))
                }
                _ => numbers.extend(self.read(&access, scalar, count)),
            }
        }
        numbers
    }

    /// Out of range the value is unspecified, but the read must not fault.
    fn load_element(
        &self,
        id: ArrayId,
        index: Number<'b, 'ctx>,
        access: &Access<'b, 'ctx>,
    ) -> Number<'b, 'ctx> {
        let array = &self.source.shader.arrays[id];
        let ty = llvm_type(self.builder.context(), array.scalar);
        let load = || {
            let index = index.min(array.length - 1).convert(Scalar::U64);
            self.builder.load(ty, self.builder.element_address(ty, access.base, &[index.value]))
        };
        // The checker must not see a read of some other element.
        let value = match self.source.checked {
            true => self.builder.if_else(access.in_range.value, load, || ty.zero()),
            false => load(),
        };
        self.number(value, array.scalar)
    }

    /// A write beyond a resource is ignored. One beyond an array is an error in the shader.
    fn check_write(&self, place: &Place, access: &Access<'b, 'ctx>) {
        match *place {
            Place::Array(array, _) => {
                let array = &self.source.shader.arrays[array];
                let bytes = array.scalar.bytes();
                self.check_bounds(access.offset, bytes, array.length * bytes, access.name);
            }
            _ => self.note_out_of_range(access.in_range, access.offset, true, access.name),
        }
    }

    pub fn store(&self, place: &Place, numbers: &[Number<'b, 'ctx>]) {
        let scalar = numbers[0].scalar;
        let accesses = self.accesses(place, scalar, numbers.len() as u32);
        for ((access, _), part) in accesses.iter().zip(numbers.chunks(accesses[0].1 as usize)) {
            self.check_write(place, access);
            self.builder.if_then(access.in_range.value, || match *place {
                Place::Texel(texture, _) => self.write_texel(texture, access, part),
                _ => (0..)
                    .zip(part)
                    .for_each(|(index, &it)| self.write(access, index * scalar.bytes(), it)),
            });
        }
    }

    fn update(
        &self,
        operation: AtomicOperation,
        pointer: Value<'ctx>,
        operand: Value<'ctx>,
        scope: Scope,
    ) -> Value<'ctx> {
        let old = self.builder.atomic_update(operation, pointer, operand, Ordering::Relaxed);
        self.gpu.legalise_atomic(self.builder.module(), old, scope);
        old
    }

    pub fn atomic(
        &self,
        op: AtomicOp,
        place: &Place,
        operand: Number<'b, 'ctx>,
        compare: Option<Number<'b, 'ctx>>,
    ) -> Number<'b, 'ctx> {
        let (access, _) = self.accesses(place, operand.scalar, 1)[0];
        self.check_write(place, &access);
        let scope = if matches!(place, Place::Array(..)) { Scope::Team } else { Scope::Device };
        let bits = operand.bitcast(operand.scalar.unsigned());
        let run = || {
            let pointer = self.builder.offset(access.base, access.offset.value);
            let operation = match (op, operand.scalar.is_signed()) {
                (AtomicOp::Add, _) => AtomicOperation::Add,
                (AtomicOp::And, _) => AtomicOperation::And,
                (AtomicOp::Or, _) => AtomicOperation::Or,
                (AtomicOp::Xor, _) => AtomicOperation::Xor,
                (AtomicOp::Min, true) => AtomicOperation::Min,
                (AtomicOp::Min, false) => AtomicOperation::UMin,
                (AtomicOp::Max, true) => AtomicOperation::Max,
                (AtomicOp::Max, false) => AtomicOperation::UMax,
                (AtomicOp::Exchange, _) => AtomicOperation::Exchange,
                (AtomicOp::CompareExchange, _) => {
                    let expected = compare.unwrap_or(bits).bitcast(bits.scalar).value;
                    let pair = self.builder.compare_exchange(
                        pointer,
                        expected,
                        bits.value,
                        Ordering::Relaxed,
                    );
                    self.gpu.legalise_atomic(self.builder.module(), pair, scope);
                    return self.builder.extract_field(pair, 0);
                }
            };
            self.update(operation, pointer, bits.value, scope)
        };
        let old = self.builder.if_else(access.in_range.value, run, || bits.literal(0).value);
        bits.with(old).bitcast(operand.scalar)
    }

    pub fn counter(&self, buffer: Handle, decrement: bool) -> Number<'b, 'ctx> {
        let address = self.field(buffer, Field::CounterAddress);
        let step = self.u32(if decrement { u32::MAX } else { 1 });
        let run = || {
            let pointer = self.global_pointer(self.builder, address.value);
            let old =
                step.with(self.update(AtomicOperation::Add, pointer, step.value, Scope::Device));
            if decrement { (old + step).value } else { old.value }
        };
        step.with(self.builder.if_else(address.above(0).value, run, || self.u32(0).value))
    }
}
