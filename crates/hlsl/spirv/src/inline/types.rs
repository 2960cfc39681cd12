//! The types that inline SPIR-V declares, and what the rules need to know of any type.

use rspirv::spirv::{Capability, Op, StorageClass};
use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::{InlineForm, InlineOperand, InlineShape, Opaque, Scalar};

use super::rules::Argument;
use crate::writer::{Id, Writer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    Void,
    Bool,
    Integer,
    Float,
    Pointer(StorageClass),
    /// A cooperative one, with the ids of its scope, rows, columns and use.
    Matrix([Id; 4]),
    Aggregate,
    Query,
    #[default]
    Other,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Type {
    pub id: Id,
    /// A vector has that of its components, like the next two.
    pub class: Class,
    pub bits: u32,
    pub is_signed: bool,
    pub lanes: u32,
    /// The component of a vector or matrix, the pointee of a pointer, or else the type itself.
    pub inner: Id,
}

impl Type {
    pub fn is_number(self) -> bool {
        matches!(self.class, Class::Integer | Class::Float)
    }

    pub fn is_plain(self) -> bool {
        self.is_number() || self.class == Class::Bool
    }

    /// Whether a phi can have it.
    pub fn is_movable(self) -> bool {
        self.is_plain()
            || matches!(
                self.class,
                Class::Matrix(_)
                    | Class::Aggregate
                    | Class::Pointer(StorageClass::PhysicalStorageBuffer)
            )
    }
}

impl Writer {
    pub fn describe(&self, id: Id) -> Type {
        let single = |class| Type { id, class, bits: 0, is_signed: false, lanes: 1, inner: id };
        match self.definition(id).unwrap_or((Op::Nop, &[])) {
            (Op::TypeVoid, _) => single(Class::Void),
            (Op::TypeBool, _) => single(Class::Bool),
            (Op::TypeInt, &[bits, sign]) => {
                Type { bits, is_signed: sign == 1, ..single(Class::Integer) }
            }
            (Op::TypeFloat, &[bits]) => Type { bits, ..single(Class::Float) },
            (Op::TypeVector, &[inner, lanes]) => Type { id, lanes, ..self.describe(inner) },
            (Op::TypePointer, &[class, inner])
                if let Some(class) = StorageClass::from_u32(class) =>
            {
                Type { inner, bits: 64, ..single(Class::Pointer(class)) }
            }
            (Op::TypeCooperativeMatrixKHR, &[inner, scope, rows, columns, usage]) => {
                Type { inner, ..single(Class::Matrix([scope, rows, columns, usage])) }
            }
            (Op::TypeStruct | Op::TypeArray, _) => single(Class::Aggregate),
            (Op::TypeRayQueryKHR, _) => single(Class::Query),
            _ => single(Class::Other),
        }
    }

    /// As a message shows it.
    pub(super) fn type_name(&self, ty: Type) -> String {
        let lanes = if ty.lanes > 1 { format!("x{}", ty.lanes) } else { String::new() };
        match ty.class {
            Class::Bool => format!("bool{lanes}"),
            Class::Integer => format!("{}{}{lanes}", if ty.is_signed { 'i' } else { 'u' }, ty.bits),
            Class::Float => format!("f{}{lanes}", ty.bits),
            Class::Pointer(class) => {
                format!("{class:?} pointer to {}", self.type_name(self.describe(ty.inner)))
            }
            Class::Matrix(_) => {
                format!("cooperative matrix of {}", self.type_name(self.describe(ty.inner)))
            }
            other => format!("{other:?}").to_lowercase(),
        }
    }

    /// The type of a member or an element.
    pub(super) fn part_type(&self, whole: Type, index: u32) -> Option<Type> {
        let inner = match self.definition(whole.id)? {
            (Op::TypeStruct, members) => *members.get(index as usize)?,
            (Op::TypeArray, &[element, length]) => {
                self.word_of(length).filter(|&length| index < length).map(|_| element)?
            }
            (Op::TypeVector, &[component, lanes]) if index < lanes => component,
            (Op::TypeCooperativeMatrixKHR, _) => whole.inner,
            _ => return None,
        };
        Some(self.describe(inner))
    }

    pub(super) fn word_of(&self, constant: Id) -> Option<u32> {
        match self.definition(constant)? {
            (Op::Constant, &[word]) => Some(word),
            _ => None,
        }
    }

    pub fn inline_type(&mut self, opaque: Opaque) -> Id {
        let definition = self.inline.types[usize::from(opaque.index)].clone();
        let (InlineForm::Type(opcode), span) = (&definition.form, definition.span) else {
            unreachable!("it is a type")
        };
        self.require_stated(&definition);
        let argument = |operand: &InlineOperand| match *operand {
            InlineOperand::Word(word) => Argument::literal(Writer::literal(word)),
            InlineOperand::Constant(constant) => {
                let (ty, id) = (self.scalar(constant.scalar), self.constant(constant));
                let word = (constant.scalar.is_integer() && constant.scalar.bits() == 32)
                    .then_some(constant.bits as u32);
                Argument { constant: word, ..Argument::value(id, self.describe(ty)) }
            }
            InlineOperand::Type(ref shape) => {
                let ty = self.shape_type(shape);
                Argument { is_type: true, ..Argument::value(ty, self.describe(ty)) }
            }
            _ => unreachable!("a type's operands are known to the front end"),
        };
        let mut arguments: Vec<_> = definition.operands.iter().map(argument).collect();
        let Some(op) =
            Op::from_u32(*opcode).filter(|op| op.is_type() && *op != Op::TypeForwardPointer)
        else {
            self.reject(
                Diagnostic::error(format!("the opcode {opcode} declares no type")).at(span),
            );
            return self.scalar(Scalar::U32);
        };
        match self.type_rule(op, &arguments, span) {
            Some(false) => self.reject(
                Diagnostic::error(format!("`Op{op:?}` cannot have these operands")).at(span),
            ),
            None => self.lacks_rule(&format!("this `Op{op:?}`"), span),
            // Constants of either sign must give one type.
            Some(true) => arguments.iter_mut().for_each(|it| {
                it.constant.into_iter().for_each(|word| it.words = vec![self.u32(word)])
            }),
        }
        self.ty(op, &Vec::from_iter(arguments.into_iter().flat_map(|argument| argument.words)))
    }

    /// Whether the operands fit, or `None` if there is no rule.
    fn type_rule(&mut self, op: Op, arguments: &[Argument], span: Span) -> Option<bool> {
        use StorageClass::{Function, PhysicalStorageBuffer, StorageBuffer, Workgroup};
        let (holds, capability) = match (op, arguments) {
            (Op::TypeInt, [bits, sign]) => {
                let capability = match bits.as_literal() {
                    Some(8) => Capability::Int8,
                    Some(16) => Capability::Int16,
                    Some(64) => Capability::Int64,
                    _ => Capability::Shader,
                };
                (
                    matches!(
                        (bits.as_literal(), sign.as_literal()),
                        (Some(8 | 16 | 32 | 64), Some(0 | 1))
                    ),
                    capability,
                )
            }
            (Op::TypeFloat, [bits]) => match bits.as_literal() {
                Some(16) => (true, Capability::Float16),
                Some(64) => (true, Capability::Float64),
                bits => (bits == Some(32), Capability::Shader),
            },
            (Op::TypeBool, []) => (true, Capability::Shader),
            (Op::TypeVector, [component, lanes]) => {
                let is_scalar =
                    component.is_type && component.ty.is_plain() && component.ty.lanes == 1;
                (is_scalar && matches!(lanes.as_literal(), Some(2..=4)), Capability::Shader)
            }
            (Op::TypeArray, [element, length]) if element.ty.is_number() => {
                (element.is_type && matches!(length.constant, Some(1..=0xffff)), Capability::Shader)
            }
            (Op::TypePointer, [class, pointee]) if pointee.ty.is_number() => {
                match class.as_literal().and_then(StorageClass::from_u32) {
                    Some(PhysicalStorageBuffer) => {
                        (pointee.is_type, Capability::PhysicalStorageBufferAddresses)
                    }
                    Some(class @ (Function | Workgroup | StorageBuffer)) => {
                        self.needs_version(if class == StorageBuffer { 3 } else { 0 }, span);
                        (pointee.is_type, Capability::Shader)
                    }
                    Some(_) => return None,
                    None => return Some(false),
                }
            }
            (Op::TypeCooperativeMatrixKHR, [component, scope, rows, columns, usage]) => {
                let is_scalar =
                    component.is_type && component.ty.is_number() && component.ty.lanes == 1;
                match [scope, rows, columns, usage].map(|it| it.constant) {
                    [Some(3), Some(1..), Some(1..), Some(0..=2)] => {
                        (is_scalar, Capability::CooperativeMatrixKHR)
                    }
                    [Some(2), ..] => return None,
                    _ => return Some(false),
                }
            }
            (Op::TypeRayQueryKHR, []) => (true, Capability::RayQueryKHR),
            (
                Op::TypeInt
                | Op::TypeBool
                | Op::TypeVector
                | Op::TypeCooperativeMatrixKHR
                | Op::TypeRayQueryKHR
                | Op::TypeVoid
                | Op::TypeFunction,
                _,
            ) => return Some(false),
            _ => return None,
        };
        self.needs(capability, span);
        Some(holds)
    }

    pub(super) fn shape_type(&mut self, shape: &InlineShape) -> Id {
        match *shape {
            InlineShape::Numbers(scalar, length) => self.vector(scalar, length),
            InlineShape::Address(scalar, length) => self.address_type(scalar, length),
            InlineShape::Array(ref element, length) => {
                let element = self.part_of_aggregate(element);
                self.array(element, length)
            }
            InlineShape::Struct(ref members) => {
                let members: Vec<_> =
                    members.iter().map(|member| self.part_of_aggregate(member)).collect();
                self.ty(Op::TypeStruct, &members)
            }
        }
    }

    fn part_of_aggregate(&mut self, shape: &InlineShape) -> Id {
        if let InlineShape::Numbers(scalar @ Scalar::Opaque(opaque), _) = *shape {
            self.require_movable(
                scalar,
                "part of an aggregate",
                self.inline.types[usize::from(opaque.index)].span,
            );
        }
        self.shape_type(shape)
    }

    fn address_type(&mut self, scalar: Scalar, length: u32) -> Id {
        self.capability(Capability::PhysicalStorageBufferAddresses);
        let pointee = self.vector(scalar, length);
        self.pointer(StorageClass::PhysicalStorageBuffer, pointee)
    }

    pub fn pointer_at(&mut self, address: Id, scalar: Scalar, length: u32) -> Id {
        let ty = self.address_type(scalar, length);
        self.op(Op::ConvertUToPtr, ty, &[address])
    }

    pub(super) fn take_apart(&mut self, shape: &InlineShape, whole: Id, leaves: &mut Vec<Id>) {
        let parts = match *shape {
            InlineShape::Numbers(scalar, length) => {
                return leaves.extend(self.split(scalar, whole, length));
            }
            InlineShape::Address(..) => {
                return leaves.push(self.scalar_op(Op::ConvertPtrToU, Scalar::U64, &[whole]));
            }
            InlineShape::Array(ref element, length) => vec![&**element; length as usize],
            InlineShape::Struct(ref members) => members.iter().collect(),
        };
        for (part, index) in parts.into_iter().zip(0..) {
            let ty = self.shape_type(part);
            let id = self.op(Op::CompositeExtract, ty, &[whole, index]);
            self.take_apart(part, id, leaves);
        }
    }

    /// Refuses an opaque scalar of which `holds` is false. A type without a rule has been judged already.
    fn require_of(
        &mut self,
        scalar: Scalar,
        what: &str,
        span: Span,
        holds: impl FnOnce(Type) -> bool,
    ) {
        if scalar.is_opaque() {
            let ty = self.scalar(scalar);
            let ty = self.describe(ty);
            if ty.class != Class::Other && !holds(ty) {
                self.reject(
                    Diagnostic::error(format!("a {} cannot be {what}", self.type_name(ty)))
                        .at(span),
                );
            }
        }
    }

    pub fn require_movable(&mut self, scalar: Scalar, what: &str, span: Span) {
        self.require_of(scalar, what, span, Type::is_movable);
    }

    pub fn require_copyable(&mut self, scalar: Scalar, span: Span) {
        self.require_of(scalar, "copied", span, Type::is_movable);
    }

    /// For a variable that stays in memory.
    pub fn require_storable(&mut self, scalar: Scalar, is_shared: bool, span: Span) {
        self.require_of(scalar, "kept in this kind of memory", span, |ty| match ty.class {
            Class::Matrix(_) | Class::Query => !is_shared,
            _ => ty.is_movable(),
        });
    }

    /// Asks for what lets a buffer of this class hold a type.
    pub fn require_in_buffer(&mut self, scalar: Scalar, class: StorageClass, span: Span) {
        use Capability::*;
        let mut bits = scalar.bits();
        self.require_of(scalar, "in a buffer with this size and alignment", span, |ty| {
            let bytes = ty.bits / 8 * ty.lanes;
            let has_room =
                scalar.bytes() >= bytes && scalar.alignment() >= bytes.next_power_of_two();
            bits = ty.bits;
            (ty.is_number() || ty.class == Class::Pointer(StorageClass::PhysicalStorageBuffer))
                && (has_room || class == StorageClass::PhysicalStorageBuffer)
        });
        let [bytes, halves] = match class {
            StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => {
                [StorageBuffer8BitAccess, StorageBuffer16BitAccess]
            }
            StorageClass::PushConstant => [StoragePushConstant8, StoragePushConstant16],
            _ => [UniformAndStorageBuffer8BitAccess, UniformAndStorageBuffer16BitAccess],
        };
        match bits {
            8 => self.needs(bytes, span),
            16 => self.capability(halves),
            _ => {}
        }
    }
}
