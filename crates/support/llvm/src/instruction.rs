//! Reading and changing instructions.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{AtomicOperation, Block, IntPredicate, Opcode, Ordering, Type, Value};

unsafe extern "C" {
    fn warpline_inline_call(call: LLVMValueRef) -> bool;
}

impl<'ctx> Value<'ctx> {
    pub(crate) fn instruction(self) -> LLVMValueRef {
        self.checked(Self::is_instruction)
    }

    #[track_caller]
    fn one_of(self, opcodes: &[Opcode]) -> LLVMValueRef {
        self.checked(|value| value.is_instruction() && opcodes.iter().any(|&code| value.is(code)))
    }

    pub fn block(self) -> Block<'ctx> {
        Block::new(llvm!(LLVMGetInstructionParent(self.instruction())))
    }

    /// The function of an instruction or a parameter.
    pub fn function(self) -> Self {
        if self.is_parameter() {
            Value::new(llvm!(LLVMGetParamParent(self.raw)))
        } else {
            self.block().function()
        }
    }

    pub fn next(self) -> Option<Self> {
        Value::optional(llvm!(LLVMGetNextInstruction(self.instruction())))
    }

    pub fn previous(self) -> Option<Self> {
        Value::optional(llvm!(LLVMGetPreviousInstruction(self.instruction())))
    }

    pub fn move_before(self, other: Self) {
        if self != other {
            let name = self.name();
            llvm!(LLVMInstructionRemoveFromParent(self.instruction()));
            other.block().insert(self, Some(other), &name);
        }
    }

    pub fn move_to_end(self, block: Block<'ctx>) {
        let name = self.name();
        llvm!(LLVMInstructionRemoveFromParent(self.instruction()));
        block.insert(self, None, &name);
    }

    /// Inserts a copy of this instruction, with the same operands, before `other`.
    pub fn copy_before(self, other: Self) -> Self {
        let copy = Value::new(llvm!(LLVMInstructionClone(self.instruction())));
        other.block().insert(copy, Some(other), &self.name());
        copy
    }

    /// A `call` or an `invoke`.
    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::Call | Opcode::Invoke))
    }

    fn call(self) -> LLVMValueRef {
        self.checked(Self::is_call)
    }

    /// What a call calls: a function, a pointer or inline assembly.
    pub fn callee(self) -> Self {
        Value::new(llvm!(LLVMGetCalledValue(self.call())))
    }

    /// The function that this calls, if it is a direct call.
    pub fn called_function(self) -> Option<Self> {
        self.is_call().then(|| self.callee()).filter(|callee| callee.is_function())
    }

    /// `callee` must have the type of the call.
    pub fn set_callee(self, callee: Self) {
        self.call();
        self.set_operand(self.operand_count() - 1, callee);
    }

    pub fn called_type(self) -> Type<'ctx> {
        Type::new(llvm!(LLVMGetCalledFunctionType(self.call())))
    }

    /// A call's arguments, which are also its first operands.
    pub fn arguments(self) -> Vec<Self> {
        let count = llvm!(LLVMGetNumArgOperands(self.call()));
        (0..count as usize).map(|index| self.operand(index)).collect()
    }

    /// Replaces a direct call by its callee's body, whatever their attributes say, if that is possible.
    #[must_use]
    pub fn inline(self) -> bool {
        llvm!(warpline_inline_call(self.call()))
    }

    /// Withdraws the promise that a `call` does not touch its caller's locals.
    pub fn clear_tail_call(self) {
        llvm!(LLVMSetTailCall(self.one_of(&[Opcode::Call]), 0));
    }

    /// Turns an `invoke` into a `call` and a branch, and returns the call. Returns a `call` as it is.
    pub fn without_unwinding(self) -> Self {
        use crate::AttributePlace::{Function, Parameter, Return};
        if !self.is(Opcode::Invoke) {
            return self;
        }
        let arguments = self.arguments();
        let mut raw = crate::value::raw_values(&arguments);
        let (start, count) = (raw.as_mut_ptr(), raw.len() as u32);
        let builder = llvm!(LLVMCreateBuilderInContext(self.raw_context()));
        llvm!(LLVMPositionBuilderBefore(builder, self.raw));
        let (ty, callee) = (self.called_type().raw, self.callee().raw);
        let call =
            Value::new(llvm!(LLVMBuildCall2(builder, ty, callee, start, count, c"".as_ptr())));
        llvm!(LLVMBuildBr(builder, LLVMGetNormalDest(self.raw)));
        llvm!(LLVMDisposeBuilder(builder));
        call.set_calling_convention(self.calling_convention());
        for place in (0..arguments.len()).map(Parameter).chain([Function, Return]) {
            call.copy_attributes(place, self, place);
        }
        let (block, unwind) = (self.block(), Block::new(llvm!(LLVMGetUnwindDest(self.raw))));
        self.replace_and_erase(call);
        unwind.replace_phi_edges(block, None);
        call
    }

    pub fn allocated_type(self) -> Type<'ctx> {
        Type::new(llvm!(LLVMGetAllocatedType(self.one_of(&[Opcode::Alloca]))))
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub fn field_path(self) -> Vec<u32> {
        let raw = self.one_of(&[Opcode::ExtractValue, Opcode::InsertValue]);
        llvm!(std::slice::from_raw_parts(LLVMGetIndices(raw), LLVMGetNumIndices(raw) as usize))
            .to_vec()
    }

    /// The type that a `getelementptr` indexes.
    pub fn indexed_type(self) -> Type<'ctx> {
        let raw = self.checked(|value| value.is(Opcode::GetElementPtr));
        Type::new(llvm!(LLVMGetGEPSourceElementType(raw)))
    }

    /// The address of a load, a store or an atomic update.
    pub fn accessed_pointer(self) -> Option<Self> {
        match self.opcode()? {
            Opcode::Load | Opcode::AtomicRMW | Opcode::AtomicCmpXchg => Some(self.operand(0)),
            Opcode::Store => Some(self.operand(1)),
            _ => None,
        }
    }

    pub fn int_predicate(self) -> Option<IntPredicate> {
        self.is(Opcode::ICmp).then(|| llvm!(LLVMGetICmpPredicate(self.raw)))?.try_into().ok()
    }

    pub fn float_predicate(self) -> Option<crate::FloatPredicate> {
        self.is(Opcode::FCmp).then(|| llvm!(LLVMGetFCmpPredicate(self.raw)))?.try_into().ok()
    }

    pub fn incoming(self) -> Vec<(Self, Block<'ctx>)> {
        let phi = self.one_of(&[Opcode::Phi]);
        let edge = |index| {
            let value = Value::new(llvm!(LLVMGetIncomingValue(phi, index)));
            (value, Block::new(llvm!(LLVMGetIncomingBlock(phi, index))))
        };
        (0..llvm!(LLVMCountIncoming(phi))).map(edge).collect()
    }

    pub fn add_incoming(self, value: Self, block: Block<'ctx>) {
        let (mut value, mut block) = (value.raw, block.raw());
        llvm!(LLVMAddIncoming(self.one_of(&[Opcode::Phi]), &mut value, &mut block, 1));
    }

    pub fn is_volatile(self) -> bool {
        self.accessed_pointer().is_some() && llvm!(LLVMGetVolatile(self.raw)) != 0
    }

    pub fn set_volatile(self, volatile: bool) {
        let raw = self.checked(|value| value.accessed_pointer().is_some());
        llvm!(LLVMSetVolatile(raw, volatile.into()));
    }

    /// [`Ordering::NotAtomic`] for anything but an atomic instruction. For `cmpxchg`, that of success.
    pub fn ordering(self) -> Ordering {
        let raw = match self.opcode() {
            Some(Opcode::AtomicCmpXchg) => llvm!(LLVMGetCmpXchgSuccessOrdering(self.raw)),
            Some(Opcode::Load | Opcode::Store | Opcode::AtomicRMW | Opcode::Fence) => {
                llvm!(LLVMGetOrdering(self.raw))
            }
            _ => return Ordering::NotAtomic,
        };
        raw.try_into().unwrap_or(Ordering::Sequential)
    }

    /// A failed `cmpxchg` gets the strongest ordering that a load can have of it.
    pub fn set_ordering(self, ordering: Ordering) {
        use Opcode::{AtomicRMW, Fence, Load, Store};
        if self.is(Opcode::AtomicCmpXchg) {
            let failure = match ordering {
                Ordering::Release => Ordering::Relaxed,
                Ordering::AcquireRelease => Ordering::Acquire,
                other => other,
            };
            llvm!(LLVMSetCmpXchgSuccessOrdering(self.raw, ordering.into()));
            llvm!(LLVMSetCmpXchgFailureOrdering(self.raw, failure.into()));
        } else {
            llvm!(LLVMSetOrdering(self.one_of(&[Load, Store, AtomicRMW, Fence]), ordering.into()));
        }
    }

    fn sync_scope_number(self, scope: &str) -> u32 {
        llvm!(LLVMGetSyncScopeID(self.raw_context(), scope.as_ptr().cast(), scope.len()))
    }

    fn atomic(self) -> LLVMValueRef {
        self.checked(|value| value.ordering() != Ordering::NotAtomic)
    }

    /// The empty scope is the whole system.
    pub fn set_sync_scope(self, scope: &str) {
        llvm!(LLVMSetAtomicSyncScopeID(self.atomic(), self.sync_scope_number(scope)));
    }

    pub fn has_sync_scope(self, scope: &str) -> bool {
        llvm!(LLVMGetAtomicSyncScopeID(self.atomic())) == self.sync_scope_number(scope)
    }

    pub fn atomic_operation(self) -> Option<AtomicOperation> {
        let raw = self.is(Opcode::AtomicRMW).then(|| llvm!(LLVMGetAtomicRMWBinOp(self.raw)))?;
        raw.try_into().ok()
    }

    /// Promises that an addition, subtraction, multiplication, shift or truncation does not wrap.
    /// Does nothing to a constant, which the builder may have folded it to.
    pub fn no_wrap(self, signed: bool, unsigned: bool) -> Self {
        use Opcode::{Add, Mul, Shl, Sub, Trunc};
        if self.is_instruction() && matches!(self.opcode(), Some(Add | Sub | Mul | Shl | Trunc)) {
            llvm!(LLVMSetNSW(self.raw, signed.into()));
            llvm!(LLVMSetNUW(self.raw, unsigned.into()));
        }
        self
    }

    /// Whether a truncation is promised to keep the value.
    pub fn truncates_nothing(self, as_signed: bool) -> bool {
        self.is_instruction()
            && self.is(Opcode::Trunc)
            && llvm!(if as_signed { LLVMGetNSW(self.raw) } else { LLVMGetNUW(self.raw) }) != 0
    }

    /// Whether an addition, subtraction, multiplication or shift is promised not to wrap.
    pub fn cannot_wrap(self, as_signed: bool) -> bool {
        use Opcode::{Add, Mul, Shl, Sub};
        self.is_instruction()
            && matches!(self.opcode(), Some(Add | Sub | Mul | Shl))
            && llvm!(if as_signed { LLVMGetNSW(self.raw) } else { LLVMGetNUW(self.raw) }) != 0
    }

    /// Whether this is an `or` whose operands have no bit in common, and so an addition.
    pub fn is_disjoint(self) -> bool {
        self.is_instruction() && self.is(Opcode::Or) && llvm!(LLVMGetIsDisjoint(self.raw)) != 0
    }

    /// Whether this is a `zext` or `uitofp` of a number that is promised not to be negative.
    pub fn extends_non_negative(self) -> bool {
        self.is_instruction()
            && matches!(self.opcode(), Some(Opcode::ZExt | Opcode::UIToFP))
            && llvm!(LLVMGetNNeg(self.raw)) != 0
    }

    fn has_fast_math_flags(self) -> bool {
        self.is_instruction() && llvm!(LLVMCanValueUseFastMathFlags(self.raw)) != 0
    }

    fn add_fast_math_flags(self, flags: u32) {
        if self.has_fast_math_flags() {
            llvm!(LLVMSetFastMathFlags(self.raw, LLVMGetFastMathFlags(self.raw) | flags));
        }
    }

    /// Lets a floating-point operation fuse with its neighbour. Does nothing to other values.
    pub fn allow_contraction(self) {
        self.add_fast_math_flags(llvm_sys::LLVMFastMathAllowContract);
    }

    pub fn allows_contraction(self) -> bool {
        self.has_fast_math_flags()
            && llvm!(LLVMGetFastMathFlags(self.raw)) & llvm_sys::LLVMFastMathAllowContract != 0
    }

    /// LLVM's C interface cannot clear a flag, so an operation loses this one by being written again.
    pub fn copy_fast_math_flags_but_contraction(self, source: Self) {
        if source.has_fast_math_flags() {
            let flags = llvm!(LLVMGetFastMathFlags(source.raw));
            self.add_fast_math_flags(flags & !llvm_sys::LLVMFastMathAllowContract);
        }
    }

    pub fn allow_reassociation(self) {
        self.add_fast_math_flags(llvm_sys::LLVMFastMathAllowReassoc);
    }

    pub fn allows_reassociation(self) -> bool {
        self.has_fast_math_flags()
            && llvm!(LLVMGetFastMathFlags(self.raw)) & llvm_sys::LLVMFastMathAllowReassoc != 0
    }

    /// Whether fast-math lets this call or division be approximate.
    pub fn allows_approximation(self) -> bool {
        self.has_fast_math_flags()
            && llvm!(LLVMGetFastMathFlags(self.raw)) & llvm_sys::LLVMFastMathApproxFunc != 0
    }

    pub fn copy_fast_math_flags(self, source: Self) {
        if source.has_fast_math_flags() {
            self.add_fast_math_flags(llvm!(LLVMGetFastMathFlags(source.raw)));
        }
    }
}
