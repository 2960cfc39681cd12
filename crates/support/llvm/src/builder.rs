//! Writing instructions. Operations on constants fold, so a result need not be an instruction.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::text::{UNNAMED, c_string};
use crate::value::raw_values;
use crate::{
    AtomicOperation, Block, Context, FloatPredicate, IntPredicate, Location, Metadata, Module,
    Opcode, Ordering, Type, Value,
};

pub struct Builder<'m, 'ctx> {
    raw: LLVMBuilderRef,
    module: &'m Module<'ctx>,
    /// The instruction before which new ones go. With none they go at the end of the block.
    next: std::cell::Cell<Option<Value<'ctx>>>,
    block: std::cell::Cell<Option<Block<'ctx>>>,
}

macro_rules! binary_operations {
    ($($name:ident = $opcode:ident,)*) => {
        $(pub fn $name(&self, left: Value<'ctx>, right: Value<'ctx>) -> Value<'ctx> {
            self.binary(Opcode::$opcode, left, right)
        })*
    };
}

impl<'m, 'ctx> Builder<'m, 'ctx> {
    fn new(module: &'m Module<'ctx>) -> Self {
        let raw = llvm!(LLVMCreateBuilderInContext(module.context().raw));
        Builder { raw, module, next: None.into(), block: None.into() }
    }

    /// The raw builder, once its place is known to be still there.
    #[track_caller]
    fn placed(&self) -> LLVMBuilderRef {
        let block = self.block();
        let is_there = match self.next.get() {
            Some(next) => next.block() == block,
            None => !block.as_value().is_deleted(),
        };
        assert!(is_there, "a builder's place has been moved or deleted");
        self.raw
    }

    /// A builder that writes before `instruction`, with its source location.
    pub fn before(module: &'m Module<'ctx>, instruction: Value<'ctx>) -> Self {
        let builder = Self::new(module);
        builder.position_before(instruction);
        builder
    }

    /// A builder that writes at the first place where the instruction or parameter `value` can be used.
    pub fn after(module: &'m Module<'ctx>, value: Value<'ctx>) -> Self {
        let next = if value.is_parameter() {
            value.function().entry_block().first_insertion_point()
        } else if value.is(Opcode::Phi) {
            value.block().first_insertion_point()
        } else {
            value.next()
        };
        let builder = Self::before(module, next.expect("an instruction follows"));
        if let Some(location) = value.is_instruction().then(|| value.location()).flatten() {
            builder.set_location(Some(location));
        }
        builder
    }

    /// A builder that appends to `block`, with the location of the function's first line.
    pub fn at_end(module: &'m Module<'ctx>, block: Block<'ctx>) -> Self {
        let builder = Self::new(module);
        builder.position_at_end(block);
        builder.set_location(block.function().location());
        builder
    }

    /// A builder that writes before everything in `function`, and gives it a block if it has none.
    pub fn at_start(module: &'m Module<'ctx>, function: Value<'ctx>) -> Self {
        let entry = if function.is_declaration() {
            function.append_block("")
        } else {
            function.entry_block()
        };
        match entry.first_instruction() {
            Some(first) => Self::before(module, first),
            None => Self::at_end(module, entry),
        }
    }

    pub fn module(&self) -> &'m Module<'ctx> {
        self.module
    }

    pub fn context(&self) -> &'ctx Context {
        self.module.context()
    }

    /// Also takes the instruction's source location.
    pub fn position_before(&self, instruction: Value<'ctx>) {
        llvm!(LLVMPositionBuilderBefore(self.raw, instruction.instruction()));
        self.next.set(Some(instruction));
        self.block.set(Some(instruction.block()));
        self.set_location(instruction.location().or_else(|| instruction.function().location()));
    }

    /// Keeps the source location, so `block` must be in the same function.
    pub fn position_at_end(&self, block: Block<'ctx>) {
        llvm!(LLVMPositionBuilderAtEnd(self.raw, block.raw()));
        self.next.set(None);
        self.block.set(Some(block));
    }

    pub fn block(&self) -> Block<'ctx> {
        self.block.get().expect("a builder is made with a place")
    }

    pub fn function(&self) -> Value<'ctx> {
        self.block().function()
    }

    pub fn location(&self) -> Option<Location<'ctx>> {
        Metadata::optional(llvm!(LLVMGetCurrentDebugLocation2(self.raw))).map(Location)
    }

    pub fn set_location(&self, location: Option<Location<'ctx>>) {
        let raw = location.map_or(std::ptr::null_mut(), |location| location.0.raw);
        llvm!(LLVMSetCurrentDebugLocation2(self.raw, raw));
    }

    /// Cuts the block here, leaves the builder at the open end of the first half, and returns the
    /// second. Finish with a branch to that and [`Builder::resume`].
    pub fn cut(&self) -> Block<'ctx> {
        let block = self.block();
        let Some(next) = self.next.get() else { return block.insert_after("") };
        self.position_at_end(block.split_before(next));
        block
    }

    /// Goes on at the start of a block, after its phis, and keeps the source location.
    pub fn resume(&self, block: Block<'ctx>) {
        let location = self.location();
        match block.first_insertion_point() {
            Some(first) => self.position_before(first),
            None => self.position_at_end(block),
        }
        self.set_location(location);
    }

    /// Writes `if (condition) { then }` at any position, and goes on after it.
    pub fn if_then(&self, condition: Value<'ctx>, then: impl FnOnce()) {
        let rest = self.cut();
        let body = self.block().insert_after("then");
        self.branch_if(condition, body, rest);
        self.position_at_end(body);
        then();
        self.branch(rest);
        self.resume(rest);
    }

    /// Writes `condition ? then : otherwise`, of which only one side runs.
    pub fn if_else(
        &self,
        condition: Value<'ctx>,
        then: impl FnOnce() -> Value<'ctx>,
        otherwise: impl FnOnce() -> Value<'ctx>,
    ) -> Value<'ctx> {
        let rest = self.cut();
        let then_block = self.block().insert_after("then");
        let else_block = then_block.insert_after("else");
        self.branch_if(condition, then_block, else_block);
        self.position_at_end(then_block);
        let first = (then(), self.block());
        self.branch(rest);
        self.position_at_end(else_block);
        let second = (otherwise(), self.block());
        self.branch(rest);
        self.resume(rest);
        self.phi(first.0.ty(), &[first, second])
    }

    /// Writes `for (i = start; i < end; i += step) body(i)`, unsigned, where `i + step` does not wrap.
    /// Returns the branch back, which takes the loop's metadata.
    pub fn counted_loop(
        &self,
        start: Value<'ctx>,
        end: Value<'ctx>,
        step: Value<'ctx>,
        body: impl FnOnce(Value<'ctx>),
    ) -> Value<'ctx> {
        let rest = self.cut();
        let (before, top) = (self.block(), self.block().insert_after("loop"));
        self.branch_if(self.compare(IntPredicate::Ult, start, end), top, rest);
        self.position_at_end(top);
        let index = self.phi(start.ty(), &[(start, before)]);
        body(index);
        let next = self.add(index, step).no_wrap(false, true);
        index.add_incoming(next, self.block());
        let back = self.branch_if(self.compare(IntPredicate::Ult, next, end), top, rest);
        self.resume(rest);
        back
    }

    pub fn branch(&self, target: Block<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildBr(self.placed(), target.raw())))
    }

    pub fn branch_if(
        &self,
        condition: Value<'ctx>,
        then: Block<'ctx>,
        otherwise: Block<'ctx>,
    ) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildCondBr(
            self.placed(),
            condition.raw,
            then.raw(),
            otherwise.raw()
        )))
    }

    pub fn switch(&self, value: Value<'ctx>, default: Block<'ctx>, cases: &[(u64, Block<'ctx>)]) {
        let switch =
            llvm!(LLVMBuildSwitch(self.placed(), value.raw, default.raw(), cases.len() as u32));
        for &(number, block) in cases {
            llvm!(LLVMAddCase(switch, value.ty().const_int(number).raw, block.raw()));
        }
    }

    pub fn return_void(&self) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildRetVoid(self.placed())))
    }

    pub fn return_value(&self, value: Value<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildRet(self.placed(), value.raw)))
    }

    pub fn unreachable(&self) {
        llvm!(LLVMBuildUnreachable(self.placed()));
    }

    pub fn phi(&self, ty: Type<'ctx>, incoming: &[(Value<'ctx>, Block<'ctx>)]) -> Value<'ctx> {
        let phi = Value::new(llvm!(LLVMBuildPhi(self.placed(), ty.raw, UNNAMED)));
        incoming.iter().for_each(|&(value, block)| phi.add_incoming(value, block));
        phi
    }

    pub fn call(&self, function: Value<'ctx>, arguments: &[Value<'ctx>]) -> Value<'ctx> {
        let call = self.call_indirect(function.value_type(), function, arguments);
        call.set_calling_convention(function.calling_convention());
        call
    }

    pub fn call_indirect(
        &self,
        ty: Type<'ctx>,
        callee: Value<'ctx>,
        arguments: &[Value<'ctx>],
    ) -> Value<'ctx> {
        let parameters = ty.parameter_types();
        let fits = (arguments.len() == parameters.len()
            || ty.is_variadic() && arguments.len() > parameters.len())
            && parameters.iter().zip(arguments).all(|(&ty, argument)| ty == argument.ty());
        assert!(fits, "calling {callee:?} of type {ty} with {arguments:?}");
        let mut raw = raw_values(arguments);
        let (start, count) = (raw.as_mut_ptr(), raw.len() as u32);
        Value::new(llvm!(LLVMBuildCall2(self.placed(), ty.raw, callee.raw, start, count, UNNAMED)))
    }

    /// Calls the function with this name, declaring it from the arguments' types if need be.
    pub fn call_named(
        &self,
        name: &str,
        result: Type<'ctx>,
        arguments: &[Value<'ctx>],
    ) -> Value<'ctx> {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        self.call(self.module.declare_function(name, result.function(&types)), arguments)
    }

    /// See [`Module::intrinsic`].
    pub fn intrinsic(
        &self,
        name: &str,
        overloads: &[Type<'ctx>],
        arguments: &[Value<'ctx>],
    ) -> Value<'ctx> {
        self.call(self.module.intrinsic(name, overloads), arguments)
    }

    pub fn binary(&self, opcode: Opcode, left: Value<'ctx>, right: Value<'ctx>) -> Value<'ctx> {
        assert_eq!(left.ty(), right.ty(), "{opcode:?} of {left:?} and {right:?}");
        Value::new(llvm!(LLVMBuildBinOp(
            self.placed(),
            opcode.into(),
            left.raw,
            right.raw,
            UNNAMED
        )))
    }

    binary_operations! {
        add = Add,
        sub = Sub,
        mul = Mul,
        udiv = UDiv,
        urem = URem,
        and = And,
        or = Or,
        xor = Xor,
        shl = Shl,
        lshr = LShr,
    }

    pub fn umin(&self, left: Value<'ctx>, right: Value<'ctx>) -> Value<'ctx> {
        self.intrinsic("llvm.umin", &[left.ty()], &[left, right])
    }

    pub fn not(&self, value: Value<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildNot(self.placed(), value.raw, UNNAMED)))
    }

    pub fn float_negate(&self, value: Value<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildFNeg(self.placed(), value.raw, UNNAMED)))
    }

    pub fn freeze(&self, value: Value<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildFreeze(self.placed(), value.raw, UNNAMED)))
    }

    pub fn compare(
        &self,
        predicate: IntPredicate,
        left: Value<'ctx>,
        right: Value<'ctx>,
    ) -> Value<'ctx> {
        assert_eq!(left.ty(), right.ty(), "comparing {left:?} and {right:?}");
        Value::new(llvm!(LLVMBuildICmp(
            self.placed(),
            predicate.into(),
            left.raw,
            right.raw,
            UNNAMED
        )))
    }

    pub fn compare_floats(
        &self,
        predicate: FloatPredicate,
        left: Value<'ctx>,
        right: Value<'ctx>,
    ) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildFCmp(
            self.placed(),
            predicate.into(),
            left.raw,
            right.raw,
            UNNAMED
        )))
    }

    pub fn is_zero(&self, value: Value<'ctx>) -> Value<'ctx> {
        self.compare(IntPredicate::Eq, value, value.ty().zero())
    }

    pub fn is_not_zero(&self, value: Value<'ctx>) -> Value<'ctx> {
        self.compare(IntPredicate::Ne, value, value.ty().zero())
    }

    pub fn select(
        &self,
        condition: Value<'ctx>,
        then: Value<'ctx>,
        otherwise: Value<'ctx>,
    ) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildSelect(
            self.placed(),
            condition.raw,
            then.raw,
            otherwise.raw,
            UNNAMED
        )))
    }

    /// Returns `value` itself if it has the type already.
    pub fn cast(&self, opcode: Opcode, value: Value<'ctx>, ty: Type<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildCast(self.placed(), opcode.into(), value.raw, ty.raw, UNNAMED)))
    }

    /// Truncates or extends an integer.
    pub fn resize(&self, value: Value<'ctx>, ty: Type<'ctx>, signed: bool) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildIntCast2(
            self.placed(),
            value.raw,
            ty.raw,
            signed.into(),
            UNNAMED
        )))
    }

    /// Moves a scalar's bits into another scalar type, dropping high bits or adding zeros.
    pub fn reinterpret(&self, value: Value<'ctx>, ty: Type<'ctx>) -> Value<'ctx> {
        if value.ty().is_pointer() && ty.is_pointer() {
            return self.cast(Opcode::AddrSpaceCast, value, ty);
        }
        let integer = |ty: Type<'ctx>| match ty.is_integer() {
            true => ty,
            false => self.context().int(self.module.size_of(ty) as u32 * 8),
        };
        let way_in = if value.ty().is_pointer() { Opcode::PtrToInt } else { Opcode::BitCast };
        let way_out = if ty.is_pointer() { Opcode::IntToPtr } else { Opcode::BitCast };
        let bits = self.resize(self.cast(way_in, value, integer(value.ty())), integer(ty), false);
        self.cast(way_out, bits, ty)
    }

    /// A local at the start of the function, wherever the builder is.
    pub fn local(&self, ty: Type<'ctx>, name: &str) -> Value<'ctx> {
        let entry = Builder::at_start(self.module, self.function());
        entry.set_location(None);
        Value::new(llvm!(LLVMBuildAlloca(entry.placed(), ty.raw, c_string(name).as_ptr())))
    }

    /// An `alloca` of `count` elements, here.
    pub fn dynamic_local(&self, ty: Type<'ctx>, count: Value<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildArrayAlloca(self.placed(), ty.raw, count.raw, UNNAMED)))
    }

    pub fn load(&self, ty: Type<'ctx>, pointer: Value<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildLoad2(self.placed(), ty.raw, pointer.raw, UNNAMED)))
    }

    pub fn store(&self, value: Value<'ctx>, pointer: Value<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildStore(self.placed(), value.raw, pointer.raw)))
    }

    /// `getelementptr inbounds`.
    pub fn element_address(
        &self,
        ty: Type<'ctx>,
        pointer: Value<'ctx>,
        indices: &[Value<'ctx>],
    ) -> Value<'ctx> {
        let mut raw = raw_values(indices);
        let (start, count) = (raw.as_mut_ptr(), raw.len() as u32);
        Value::new(llvm!(LLVMBuildInBoundsGEP2(
            self.placed(),
            ty.raw,
            pointer.raw,
            start,
            count,
            UNNAMED
        )))
    }

    /// `getelementptr`, which may leave its object.
    pub fn unbounded_address(
        &self,
        ty: Type<'ctx>,
        pointer: Value<'ctx>,
        indices: &[Value<'ctx>],
    ) -> Value<'ctx> {
        let mut raw = raw_values(indices);
        let (start, count) = (raw.as_mut_ptr(), raw.len() as u32);
        Value::new(llvm!(LLVMBuildGEP2(self.placed(), ty.raw, pointer.raw, start, count, UNNAMED)))
    }

    pub fn field_address(
        &self,
        structure: Type<'ctx>,
        pointer: Value<'ctx>,
        field: u32,
    ) -> Value<'ctx> {
        let indices = [self.context().const_i32(0), self.context().const_i32(field)];
        self.element_address(structure, pointer, &indices)
    }

    /// `pointer` plus a signed number of bytes, which may leave its object.
    pub fn offset(&self, pointer: Value<'ctx>, bytes: Value<'ctx>) -> Value<'ctx> {
        self.unbounded_address(self.context().i8(), pointer, &[bytes])
    }

    pub fn copy_memory(
        &self,
        to: Value<'ctx>,
        from: Value<'ctx>,
        bytes: Value<'ctx>,
        alignment: u32,
    ) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildMemCpy(
            self.placed(),
            to.raw,
            alignment,
            from.raw,
            alignment,
            bytes.raw
        )))
    }

    pub fn fill_memory(
        &self,
        to: Value<'ctx>,
        byte: Value<'ctx>,
        bytes: Value<'ctx>,
        alignment: u32,
    ) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildMemSet(self.placed(), to.raw, byte.raw, bytes.raw, alignment)))
    }

    pub fn extract_field(&self, aggregate: Value<'ctx>, index: u32) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildExtractValue(self.placed(), aggregate.raw, index, UNNAMED)))
    }

    pub fn insert_field(
        &self,
        aggregate: Value<'ctx>,
        field: Value<'ctx>,
        index: u32,
    ) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildInsertValue(
            self.placed(),
            aggregate.raw,
            field.raw,
            index,
            UNNAMED
        )))
    }

    pub fn extract_element(&self, vector: Value<'ctx>, index: Value<'ctx>) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildExtractElement(self.placed(), vector.raw, index.raw, UNNAMED)))
    }

    pub fn insert_element(
        &self,
        vector: Value<'ctx>,
        element: Value<'ctx>,
        index: Value<'ctx>,
    ) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildInsertElement(
            self.placed(),
            vector.raw,
            element.raw,
            index.raw,
            UNNAMED
        )))
    }

    /// The elements of `first` and then `second` that `choices` name.
    pub fn shuffle(&self, first: Value<'ctx>, second: Value<'ctx>, choices: &[u32]) -> Value<'ctx> {
        let context = self.context();
        let choices: Vec<_> = choices.iter().map(|&choice| context.const_i32(choice)).collect();
        let choices = context.const_vector(&choices).raw;
        Value::new(llvm!(LLVMBuildShuffleVector(
            self.placed(),
            first.raw,
            second.raw,
            choices,
            UNNAMED
        )))
    }

    /// A vector of `length` copies of a scalar.
    pub fn splat(&self, scalar: Value<'ctx>, length: u32) -> Value<'ctx> {
        let empty = scalar.ty().vector(length).poison();
        let first = self.insert_element(empty, scalar, self.context().const_i32(0));
        self.shuffle(first, empty, &vec![0; length as usize])
    }

    /// Writes a copy of an instruction that is no phi, with other operands of the same types.
    pub fn copy(&self, instruction: Value<'ctx>, operands: &[Value<'ctx>]) -> Value<'ctx> {
        let copy = Value::new(llvm!(LLVMInstructionClone(instruction.instruction())));
        llvm!(LLVMInsertIntoBuilder(self.placed(), copy.raw));
        operands.iter().enumerate().for_each(|(index, &operand)| copy.set_operand(index, operand));
        copy
    }

    /// A fence for the whole system. [`Value::set_sync_scope`] narrows it, and the atomics below.
    pub fn fence(&self, ordering: Ordering) -> Value<'ctx> {
        Value::new(llvm!(LLVMBuildFence(self.placed(), ordering.into(), 0, UNNAMED)))
    }

    /// Returns the old value.
    pub fn atomic_update(
        &self,
        operation: AtomicOperation,
        pointer: Value<'ctx>,
        value: Value<'ctx>,
        ordering: Ordering,
    ) -> Value<'ctx> {
        let (operation, ordering) = (operation.into(), ordering.into());
        Value::new(llvm!(LLVMBuildAtomicRMW(
            self.placed(),
            operation,
            pointer.raw,
            value.raw,
            ordering,
            0
        )))
    }

    /// Returns the old value and whether it was `expected`, as a structure.
    pub fn compare_exchange(
        &self,
        pointer: Value<'ctx>,
        expected: Value<'ctx>,
        new: Value<'ctx>,
        ordering: Ordering,
    ) -> Value<'ctx> {
        let relaxed = Ordering::Relaxed.into();
        let build = LLVMBuildAtomicCmpXchg;
        let exchange = Value::new(llvm!(build(
            self.raw,
            pointer.raw,
            expected.raw,
            new.raw,
            relaxed,
            relaxed,
            0
        )));
        exchange.set_ordering(ordering);
        exchange
    }
}

impl Drop for Builder<'_, '_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
