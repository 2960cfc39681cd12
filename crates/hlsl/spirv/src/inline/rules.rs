//! Judges one inline instruction. The rules for those that touch memory, other lanes or rays are here.

use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{
    Capability, GroupOperation, MemoryAccess, MemorySemantics, Op, Scope, StorageClass,
};
use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::Stage;

use super::types::{Class, Type};
use crate::function::{Result, Translator};
use crate::writer::{Id, Writer};

/// One operand of an instruction or a type.
#[derive(Clone, Default)]
pub struct Argument {
    pub words: Vec<u32>,
    pub ty: Type,
    /// Its value, if it is a constant integer of 32 bits.
    pub constant: Option<u32>,
    pub is_literal: bool,
    /// Whether it is `ty` itself, and not a value of it.
    pub is_type: bool,
    /// False for a reference into a read-only buffer.
    pub is_writable: bool,
}

impl Argument {
    pub fn literal(words: Vec<u32>) -> Self {
        Argument { words, is_literal: true, ..Argument::default() }
    }

    pub fn value(id: Id, ty: Type) -> Self {
        Argument { words: vec![id], ty, is_writable: true, ..Argument::default() }
    }

    pub fn as_literal(&self) -> Option<u32> {
        (self.is_literal && self.words.len() == 1).then(|| self.words[0])
    }

    /// One that fits no rule, unless this is a value.
    pub fn value_type(&self) -> Type {
        if self.is_type { Type::default() } else { self.ty }
    }

    fn is(&self, class: Class, lanes: u32) -> bool {
        (self.value_type().class, self.ty.lanes) == (class, lanes)
    }

    fn is_unsigned(&self) -> bool {
        self.is(Class::Integer, 1) && !self.ty.is_signed
    }

    fn is_ballot(&self) -> bool {
        self.is(Class::Integer, 4) && self.ty.bits == 32 && !self.ty.is_signed
    }
}

/// How an operation uses memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Load,
    Store,
    Both,
}

pub struct Check<'w> {
    pub writer: &'w mut Writer,
    pub result: Type,
    stage: Stage,
    span: Span,
}

impl Translator<'_> {
    pub(super) fn check_instruction(
        &mut self,
        op: Op,
        result: Type,
        arguments: &[Argument],
    ) -> Result<()> {
        let mut check = Check::new(self, result);
        let verdict = (check.arithmetic(op, arguments))
            .or_else(|| check.memory(op, arguments))
            .or_else(|| check.atomic(op, arguments))
            .or_else(|| check.subgroup(op, arguments))
            .or_else(|| check.matrix(op, arguments))
            .or_else(|| check.other(op, arguments));
        let grammar = INSTRUCTION_TABLE.get(op);
        // Where there is a choice, the rule has made it.
        if let (Some(true), &[only]) = (verdict, grammar.capabilities) {
            check.needs(only);
        }
        check.conclude(verdict, &format!("`Op{op:?}`"), arguments)
    }
}

impl<'w> Check<'w> {
    pub fn new(translator: &'w mut Translator, result: Type) -> Self {
        Check {
            writer: &mut translator.writer,
            result,
            stage: translator.entry.stage,
            span: translator.span,
        }
    }

    pub fn needs(&mut self, capability: Capability) {
        self.writer.needs(capability, self.span);
    }

    /// `verdict` is `None` if there is no rule for `what`.
    pub fn conclude(self, verdict: Option<bool>, what: &str, arguments: &[Argument]) -> Result<()> {
        let describe = |argument: &Argument| match (argument.is_literal, argument.constant) {
            (true, _) => format!("literal {}", argument.words[0]),
            (_, Some(word)) => format!("{} {word}", self.writer.type_name(argument.ty)),
            _ if argument.is_writable => self.writer.type_name(argument.ty),
            _ => format!("read-only {}", self.writer.type_name(argument.ty)),
        };
        match verdict {
            Some(false) if !self.writer.inline.is_trusted => {
                let (operands, result) = (
                    Vec::from_iter(arguments.iter().map(describe)).join(", "),
                    self.writer.type_name(self.result),
                );
                let message = format!(
                    "{what} cannot take ({operands}) and give {result} in a {} shader",
                    self.stage.name()
                );
                return Err(Diagnostic::error(message).at(self.span));
            }
            None => self.writer.lacks_rule(what, self.span),
            _ => {}
        }
        Ok(())
    }

    /// The storage class and the pointee of a pointer through which this use is allowed.
    fn pointee(&self, pointer: &Argument, usage: Use) -> Option<(StorageClass, Type)> {
        match pointer.value_type().class {
            Class::Pointer(class) if usage == Use::Load || pointer.is_writable => {
                Some((class, self.writer.describe(pointer.ty.inner)))
            }
            _ => None,
        }
    }

    fn is_memory_scope(&mut self, scope: &Argument) -> bool {
        match scope.constant.and_then(Scope::from_u32) {
            Some(Scope::Device) if self.writer.has_vulkan_memory_model => {
                self.needs(Capability::VulkanMemoryModelDeviceScope)
            }
            Some(Scope::QueueFamily) => self.needs(Capability::VulkanMemoryModel),
            Some(Scope::Subgroup) => self.needs(Capability::GroupNonUniform),
            Some(Scope::Workgroup) => return self.stage.has_groups(),
            Some(Scope::Device | Scope::Invocation) => {}
            _ => return false,
        }
        true
    }

    fn is_ordering(
        &mut self,
        scope: &Argument,
        semantics: &Argument,
        usage: Use,
        is_atomic: bool,
    ) -> bool {
        use MemorySemantics as Bits;
        let Some(bits) = semantics.constant.and_then(Bits::from_bits) else { return false };
        let order = bits & (Bits::ACQUIRE | Bits::RELEASE | Bits::ACQUIRE_RELEASE);
        let (acquires, releases) =
            (order.intersects(!Bits::RELEASE), order.intersects(!Bits::ACQUIRE));
        let has_memory = bits.intersects(
            Bits::UNIFORM_MEMORY
                | Bits::WORKGROUP_MEMORY
                | Bits::IMAGE_MEMORY
                | Bits::OUTPUT_MEMORY,
        );
        if bits.intersects(
            Bits::OUTPUT_MEMORY | Bits::MAKE_AVAILABLE | Bits::MAKE_VISIBLE | Bits::VOLATILE,
        ) {
            self.needs(Capability::VulkanMemoryModel);
        }
        let broken = [
            order.bits().count_ones() > 1
                || bits.intersects(Bits::SEQUENTIALLY_CONSISTENT | Bits::ATOMIC_COUNTER_MEMORY),
            has_memory == order.is_empty(),
            has_memory && scope.constant == Some(Scope::Invocation as u32),
            usage == Use::Load && releases || usage == Use::Store && acquires,
            bits.contains(Bits::MAKE_AVAILABLE) && !releases
                || bits.contains(Bits::MAKE_VISIBLE) && !acquires,
            bits.contains(Bits::VOLATILE) && !is_atomic,
        ];
        self.is_memory_scope(scope) && !broken.contains(&true)
    }

    /// The optional operands of a load or store of `ty`.
    fn is_access(
        &mut self,
        operands: &[Argument],
        class: StorageClass,
        ty: Type,
        usage: Use,
    ) -> bool {
        use MemoryAccess as Bits;
        use StorageClass::{PhysicalStorageBuffer, StorageBuffer, Uniform, Workgroup};
        let Some((mask, mut rest)) = operands.split_first() else {
            return class != PhysicalStorageBuffer;
        };
        let flush = if usage == Use::Load {
            Bits::MAKE_POINTER_VISIBLE
        } else {
            Bits::MAKE_POINTER_AVAILABLE
        };
        let known =
            Bits::VOLATILE | Bits::ALIGNED | Bits::NONTEMPORAL | Bits::NON_PRIVATE_POINTER | flush;
        let Some(mask) =
            mask.as_literal().and_then(Bits::from_bits).filter(|&mask| known.contains(mask))
        else {
            return false;
        };
        if mask.contains(Bits::NON_PRIVATE_POINTER) {
            self.needs(Capability::VulkanMemoryModel);
        }
        let is_aligned = match mask.contains(Bits::ALIGNED) {
            true => rest
                .split_off_first()
                .and_then(Argument::as_literal)
                .is_some_and(|it| it.is_power_of_two() && it >= ty.bits / 8),
            false => class != PhysicalStorageBuffer,
        };
        let has_scope = !mask.contains(flush)
            || mask.contains(Bits::NON_PRIVATE_POINTER)
                && rest.split_off_first().is_some_and(|scope| self.is_memory_scope(scope));
        let is_shared =
            matches!(class, Uniform | Workgroup | StorageBuffer | PhysicalStorageBuffer);
        is_aligned
            && has_scope
            && rest.is_empty()
            && (is_shared || !mask.contains(Bits::NON_PRIVATE_POINTER))
    }

    fn memory(&mut self, op: Op, arguments: &[Argument]) -> Option<bool> {
        let result = self.result;
        let mut moves = |pointer, ty: Type, access, usage| {
            self.pointee(pointer, usage).is_some_and(|(class, pointee)| {
                class != StorageClass::Image
                    && pointee == ty
                    && ty.is_movable()
                    && self.is_access(access, class, ty, usage)
            })
        };
        Some(match (op, arguments) {
            (Op::Load, [pointer, access @ ..]) => moves(pointer, result, access, Use::Load),
            (Op::Store, [pointer, value, access @ ..]) => {
                moves(pointer, value.value_type(), access, Use::Store)
            }
            (Op::AccessChain | Op::InBoundsAccessChain, [base, index]) => {
                self.pointee(base, Use::Both).is_some_and(|(_, whole)| {
                    index.is(Class::Integer, 1)
                        && whole.class != Class::Aggregate
                        && result.class == base.ty.class
                        && self
                            .writer
                            .part_type(whole, index.constant.unwrap_or(0))
                            .is_some_and(|part| part.id == result.inner)
                })
            }
            (Op::MemoryBarrier, [scope, semantics]) => {
                semantics.constant.is_some_and(|it| it & 0xe != 0)
                    && self.is_ordering(scope, semantics, Use::Both, false)
            }
            (Op::ControlBarrier, [group, scope, semantics]) => {
                let can_wait = match group.constant.and_then(Scope::from_u32) {
                    Some(Scope::Workgroup) => self.stage.has_groups() || self.stage == Stage::Hull,
                    other => other == Some(Scope::Subgroup) && self.is_memory_scope(group),
                };
                can_wait && self.is_ordering(scope, semantics, Use::Both, false)
            }
            (Op::Load | Op::Store | Op::MemoryBarrier | Op::ControlBarrier, _) => false,
            _ => return None,
        })
    }

    fn atomic(&mut self, op: Op, arguments: &[Argument]) -> Option<bool> {
        use StorageClass::{
            Image, PhysicalStorageBuffer, StorageBuffer, TaskPayloadWorkgroupEXT, Uniform,
            Workgroup,
        };
        use rspirv::spirv::Capability::*;
        use rspirv::spirv::Op::*;
        let (usage, count, class) = match op {
            AtomicLoad => (Use::Load, 0, None),
            AtomicStore => (Use::Store, 1, None),
            AtomicExchange => (Use::Both, 1, None),
            AtomicIIncrement | AtomicIDecrement => (Use::Both, 0, Some(Class::Integer)),
            AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax
            | AtomicAnd | AtomicOr | AtomicXor => (Use::Both, 1, Some(Class::Integer)),
            AtomicCompareExchange => (Use::Both, 2, Some(Class::Integer)),
            AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => (Use::Both, 1, Some(Class::Float)),
            _ => return None,
        };
        let [pointer, scope, semantics, rest @ ..] = arguments else { return Some(false) };
        // Even a load may not be from a constant buffer.
        let Some((storage, ty)) = self.pointee(pointer, Use::Both) else { return Some(false) };
        let (unequal, values) =
            rest.split_at(usize::from(op == AtomicCompareExchange).min(rest.len()));
        match (op, ty.class, ty.bits) {
            (AtomicFAddEXT, _, bits) => self.needs(
                [AtomicFloat16AddEXT, AtomicFloat32AddEXT, AtomicFloat64AddEXT]
                    [bits as usize / 32 % 3],
            ),
            (AtomicFMinEXT | AtomicFMaxEXT, _, bits) => self.needs(
                [AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT]
                    [bits as usize / 32 % 3],
            ),
            (_, Class::Integer, 64) => self.needs(Int64Atomics),
            _ => {}
        }
        if op == AtomicFAddEXT {
            self.writer.needs_extension(&["SPV_EXT_shader_atomic_float_add"], self.span);
        }
        let is_weaker = |unequal: &Argument| {
            unequal.constant.zip(semantics.constant).is_some_and(|(unequal, equal)| {
                let acquires = equal
                    & (MemorySemantics::ACQUIRE | MemorySemantics::ACQUIRE_RELEASE).bits()
                    != 0;
                let extra = unequal
                    & !equal
                    & if acquires { !MemorySemantics::ACQUIRE.bits() } else { u32::MAX };
                extra == 0 && (unequal ^ equal) & MemorySemantics::VOLATILE.bits() == 0
            })
        };
        Some(
            matches!(
                storage,
                Uniform
                    | Workgroup
                    | Image
                    | StorageBuffer
                    | PhysicalStorageBuffer
                    | TaskPayloadWorkgroupEXT
            ) && ty.is_number()
                && ty.lanes == 1
                && class.is_none_or(|class| class == ty.class)
                && (ty.bits >= 32 || class == Some(Class::Float))
                && (usage == Use::Store || self.result == ty)
                && values.len() == count
                && values.iter().all(|value| value.value_type() == ty)
                && self.is_ordering(scope, semantics, usage, true)
                && unequal
                    .iter()
                    .all(|it| is_weaker(it) && self.is_ordering(scope, it, Use::Load, true)),
        )
    }

    fn subgroup(&mut self, op: Op, arguments: &[Argument]) -> Option<bool> {
        use Op::*;
        use rspirv::spirv::Capability::{GroupNonUniformArithmetic, GroupNonUniformClustered};
        if !(GroupNonUniformElect as u32..=GroupNonUniformQuadSwap as u32).contains(&(op as u32))
            && op != GroupNonUniformRotateKHR
        {
            return None;
        }
        let Some((_, arguments)) =
            arguments.split_first().filter(|it| it.0.constant == Some(Scope::Subgroup as u32))
        else {
            return Some(false);
        };
        let result = Argument::value(0, self.result);
        let moves = |value: &Argument| value.value_type() == result.ty && result.ty.is_plain();
        let (is_test, is_count) = (result.is(Class::Bool, 1), result.is_unsigned());
        let is_cluster =
            |size: &Argument| size.is_unsigned() && size.constant.is_some_and(u32::is_power_of_two);
        let class = match op {
            GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin
            | GroupNonUniformFMax => Class::Float,
            GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => {
                Class::Bool
            }
            _ => Class::Integer,
        };
        Some(match (op, arguments) {
            (GroupNonUniformElect, []) => is_test,
            (GroupNonUniformAll | GroupNonUniformAny, [test]) => is_test && test.is(Class::Bool, 1),
            (GroupNonUniformAllEqual, [value]) => is_test && value.value_type().is_plain(),
            (GroupNonUniformBroadcastFirst, [value]) => moves(value),
            (GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast, [value, lane]) => {
                self.writer.needs_version(if lane.constant.is_some() { 3 } else { 5 }, self.span);
                moves(value) && lane.is_unsigned()
            }
            (GroupNonUniformQuadSwap, [value, direction]) => {
                moves(value) && direction.is_unsigned() && matches!(direction.constant, Some(0..=2))
            }
            (
                GroupNonUniformShuffle
                | GroupNonUniformShuffleXor
                | GroupNonUniformShuffleUp
                | GroupNonUniformShuffleDown,
                [value, lane],
            ) => moves(value) && lane.is_unsigned(),
            (GroupNonUniformRotateKHR, [value, delta, cluster @ ..]) => {
                moves(value)
                    && delta.is_unsigned()
                    && cluster.len() <= 1
                    && cluster.iter().all(is_cluster)
            }
            (GroupNonUniformBallot, [test]) => result.is_ballot() && test.is(Class::Bool, 1),
            (GroupNonUniformInverseBallot, [ballot]) => is_test && ballot.is_ballot(),
            (GroupNonUniformBallotBitExtract, [ballot, lane]) => {
                is_test && ballot.is_ballot() && lane.is_unsigned()
            }
            (GroupNonUniformBallotBitCount, [grouping, ballot]) => {
                is_count && matches!(grouping.as_literal(), Some(0..=2)) && ballot.is_ballot()
            }
            (GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB, [ballot]) => {
                is_count && ballot.is_ballot()
            }
            (_, [grouping, value, extra @ ..])
                if (GroupNonUniformIAdd as u32..=GroupNonUniformLogicalXor as u32)
                    .contains(&(op as u32)) =>
            {
                let capability =
                    match (grouping.as_literal().and_then(GroupOperation::from_u32), extra) {
                        (
                            Some(
                                GroupOperation::Reduce
                                | GroupOperation::InclusiveScan
                                | GroupOperation::ExclusiveScan,
                            ),
                            [],
                        ) => GroupNonUniformArithmetic,
                        (Some(GroupOperation::ClusteredReduce), [size]) if is_cluster(size) => {
                            GroupNonUniformClustered
                        }
                        _ => return Some(false),
                    };
                self.needs(capability);
                let is_unsigned_order = matches!(op, GroupNonUniformUMin | GroupNonUniformUMax);
                moves(value)
                    && result.ty.class == class
                    && !(is_unsigned_order && result.ty.is_signed)
            }
            _ => false,
        })
    }

    /// Those of cooperative matrices.
    fn matrix(&mut self, op: Op, arguments: &[Argument]) -> Option<bool> {
        use StorageClass::{PhysicalStorageBuffer, StorageBuffer, Workgroup};
        let shape = |ty: Type| match ty.class {
            Class::Matrix([_, rest @ ..]) => Some(rest.map(|id| self.writer.word_of(id))),
            _ => None,
        };
        let (pointer, matrix, rest, usage) = match (op, arguments) {
            (Op::CooperativeMatrixLengthKHR, [matrix]) => {
                return Some(
                    matrix.is_type
                        && shape(matrix.ty).is_some()
                        && Argument::value(0, self.result).is_unsigned()
                        && self.result.bits == 32,
                );
            }
            (Op::CooperativeMatrixMulAddKHR, [left, right, sum, flags @ ..]) => {
                let types = [left.value_type(), right.value_type(), sum.value_type(), self.result];
                let [
                    Some([rows, inner, Some(0)]),
                    Some([same_inner, columns, Some(1)]),
                    Some(sum),
                    Some(result),
                ] = types.map(shape)
                else {
                    return Some(false);
                };
                // A bit for the sign of each integer matrix, and one that saturates.
                let are_integers =
                    types.map(|ty| self.writer.describe(ty.inner).class == Class::Integer);
                let allowed: u32 =
                    (0..5).map(|bit| u32::from(are_integers[bit.min(3)]) << bit).sum();
                let flags_fit = flags.len() <= 1
                    && flags
                        .iter()
                        .all(|it| it.as_literal().is_some_and(|bits| bits & !allowed == 0));
                return Some(
                    inner == same_inner
                        && [sum, result] == [[rows, columns, Some(2)]; 2]
                        && flags_fit,
                );
            }
            (Op::CooperativeMatrixLoadKHR, [pointer, rest @ ..]) => {
                (pointer, self.result, rest, Use::Load)
            }
            (Op::CooperativeMatrixStoreKHR, [pointer, matrix, rest @ ..]) => {
                (pointer, matrix.value_type(), rest, Use::Store)
            }
            (
                Op::CooperativeMatrixLengthKHR
                | Op::CooperativeMatrixMulAddKHR
                | Op::CooperativeMatrixLoadKHR
                | Op::CooperativeMatrixStoreKHR,
                _,
            ) => return Some(false),
            _ => return None,
        };
        let (Some(_), Some((class, pointee)), [layout, stride, access @ ..]) =
            (shape(matrix), self.pointee(pointer, usage), rest)
        else {
            return Some(false);
        };

        Some(
            matches!(class, Workgroup | StorageBuffer | PhysicalStorageBuffer)
                && pointee.is_number()
                && matches!(layout.constant, Some(0 | 1))
                && stride.is(Class::Integer, 1)
                && self.is_access(access, class, pointee, usage),
        )
    }

    fn other(&mut self, op: Op, arguments: &[Argument]) -> Option<bool> {
        use Op::*;
        let (result, is_pixel) = (self.result, self.stage == Stage::Pixel);
        let shape = (result.class, result.bits, result.lanes);
        let is_query = |query: &Argument| {
            self.pointee(query, Use::Both).is_some_and(|(_, ty)| ty.class == Class::Query)
        };
        Some(match (op, arguments) {
            (
                DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse
                | FwidthCoarse,
                _,
            ) => {
                is_pixel
                    && matches!(shape, (Class::Float, 32, _))
                    && matches!(arguments, [value] if value.value_type() == result)
            }
            (Kill | DemoteToHelperInvocation, _) => is_pixel && arguments.is_empty(),
            (TerminateInvocation, _) => {
                self.writer.needs_extension(&["SPV_KHR_terminate_invocation"], self.span);
                is_pixel && arguments.is_empty()
            }
            (IsHelperInvocationEXT, _) => {
                is_pixel && arguments.is_empty() && shape == (Class::Bool, 0, 1)
            }
            (ReadClockKHR, _) => {
                matches!(arguments, [scope] if matches!(scope.constant, Some(1 | 3)))
                    && matches!(shape, (Class::Integer, 64, 1) | (Class::Integer, 32, 2))
                    && !result.is_signed
            }
            (AssumeTrueKHR, _) => matches!(arguments, [test] if test.is(Class::Bool, 1)),
            (ExpectKHR, _) => {
                matches!(result.class, Class::Integer | Class::Bool)
                    && arguments.len() == 2
                    && arguments.iter().all(|it| it.value_type() == result)
            }
            (GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR, _) => {
                self.writer.needs_version(3, self.span);
                shape == (Class::Bool, 0, 1)
                    && matches!(arguments, [test] if test.is(Class::Bool, 1))
            }
            (RayQueryGetIntersectionTriangleVertexPositionsKHR, _) => {
                let corners =
                    Vec::from_iter((0..4).map_while(|index| self.writer.part_type(result, index)));
                matches!(arguments, [query, hit] if is_query(query) && matches!(hit.constant, Some(0 | 1)))
                    && matches!(self.writer.definition(result.id), Some((TypeArray, _)))
                    && matches!(corners[..], [corner, _, _] if (corner.class, corner.bits, corner.lanes) == (Class::Float, 32, 3))
            }
            _ => return None,
        })
    }
}
