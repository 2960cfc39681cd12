//! Inline SPIR-V: what the source spells out by number, checked before it is written.
//!
//! A piece that breaks a rule is an error. So is one for which there is no rule, unless `-Vd` is
//! given. Capabilities, extensions, the version and the memory model follow from what is used.

mod arithmetic;
mod built_ins;
mod decorations;
mod extended;
mod modes;
mod requirements;
mod rules;
mod types;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind, reflect};
use rspirv::spirv::{Op, StorageClass};
use warpline_shader_ir::flat::{Handle, Place, Value};
use warpline_shader_ir::{Inline, InlineForm, InlineOperand, InlineShape, Scalar};

pub use self::built_ins::built_in_numbers;
pub use self::decorations::Decorated;
pub use self::requirements::{Dialect, InlineState};
use self::rules::Argument;
use self::types::Class;
use crate::buffer::Pointer;
use crate::function::{Result, Translator};
use crate::writer::{Id, Writer};

/// What a pointer that is passed to an instruction points at.
#[derive(Clone, Copy)]
pub struct Reference {
    class: StorageClass,
    pointee: Id,
    is_writable: bool,
}

impl Translator<'_> {
    pub fn inline(
        &mut self,
        inline: &Inline,
        resources: &[Handle],
        values: &[Value],
    ) -> Result<Vec<Id>> {
        self.writer.require_stated(inline);
        let whole = match inline.form {
            InlineForm::Requirements | InlineForm::Type(_) => None,
            InlineForm::BuiltInInput(number) => return self.read_built_in(inline, number),
            InlineForm::BuiltInOutput(number) => {
                return self.write_built_in(inline, number, values).map(|()| Vec::new());
            }
            InlineForm::ExecutionMode => {
                return self.inline_mode(inline, values).map(|()| Vec::new());
            }
            InlineForm::Instruction { opcode, ref set } => {
                let arguments = self.arguments(inline, resources, values)?;
                self.inline_instruction(inline, opcode, set.as_deref(), &arguments)?
            }
        };
        let mut leaves = Vec::new();
        if let (Some(shape), Some(whole)) = (&inline.result, whole) {
            self.writer.take_apart(shape, whole, &mut leaves);
        }
        Ok(leaves)
    }

    fn inline_instruction(
        &mut self,
        inline: &Inline,
        opcode: u32,
        set: Option<&str>,
        arguments: &[Argument],
    ) -> Result<Option<Id>> {
        let ty = match &inline.result {
            Some(shape) => self.writer.shape_type(shape),
            None => self.writer.ty(Op::TypeVoid, &[]),
        };
        let words: Vec<u32> =
            arguments.iter().flat_map(|argument| argument.words.clone()).collect();
        let result = self.writer.describe(ty);
        let id = if let Some(set) = set {
            self.check_extended(set, opcode, result, arguments)?;
            let head = [self.writer.import(set), opcode];
            self.writer.op(Op::ExtInst, ty, &[&head, &words[..]].concat())
        } else {
            let op = Op::from_u32(opcode)
                .ok_or_else(|| self.unsupported(format!("the opcode {opcode} is unknown")))?;
            let has_result = INSTRUCTION_TABLE
                .get(op)
                .operands
                .iter()
                .any(|it| it.kind == OperandKind::IdResult);
            if is_structural(op) {
                return Err(self.error(format!("`Op{op:?}` cannot be an inline instruction")));
            } else if has_result != inline.result.is_some() {
                return Err(self.error(format!(
                    "`Op{op:?}` has {} result",
                    if has_result { "a" } else { "no" }
                )));
            }
            self.check_instruction(op, result, arguments)?;
            match op {
                _ if op.is_constant() => {
                    return Ok(Some(self.writer.shared_constant(op, ty, &words)));
                }
                _ if has_result => self.writer.op(op, ty, &words),
                _ => {
                    if reflect::is_abort(op) {
                        self.terminate(op, &words)
                    } else {
                        self.writer.effect(op, &words)
                    }
                    return Ok(None);
                }
            }
        };
        self.writer.decorate_inline(inline, id, Decorated::Result(result.class));
        Ok(Some(id))
    }

    fn arguments(
        &mut self,
        inline: &Inline,
        resources: &[Handle],
        mut values: &[Value],
    ) -> Result<Vec<Argument>> {
        let (mut resources, mut arguments) = (resources.iter(), Vec::new());
        for operand in &inline.operands {
            let first = values.first().copied();
            let constant = first.and_then(|first| self.shader.constant(first));
            arguments.push(match operand {
                InlineOperand::Literal => {
                    values = &values[1..];
                    Argument::literal(Writer::literal(
                        constant.expect("flattening folds a literal"),
                    ))
                }
                InlineOperand::Value(shape) => {
                    let (ty, id) =
                        (self.writer.shape_type(shape), self.put_together(shape, &mut values)?);
                    let ty = self.writer.describe(ty);
                    let is_word = (ty.class, ty.bits, ty.lanes) == (Class::Integer, 32, 1);
                    Argument {
                        constant: constant.filter(|_| is_word).map(|it| it.bits as u32),
                        ..Argument::value(id, ty)
                    }
                }
                InlineOperand::Reference | InlineOperand::Query => {
                    let value = *values.split_off_first().expect("each operand has its scalars");
                    let (id, Reference { class, pointee, is_writable }) = match operand {
                        InlineOperand::Query => {
                            let (id, pointee) = self.query_variable(value);
                            (
                                id,
                                Reference {
                                    class: StorageClass::Function,
                                    pointee,
                                    is_writable: true,
                                },
                            )
                        }
                        _ => (self.id(value), self.references[&value]),
                    };
                    let ty = self.writer.pointer(class, pointee);
                    Argument { is_writable, ..Argument::value(id, self.writer.describe(ty)) }
                }
                InlineOperand::Resource => {
                    let id = self.load_descriptor(
                        *resources.next().expect("each resource has its handle"),
                    )?;
                    Argument::value(id, Default::default())
                }
                InlineOperand::Type(shape) => {
                    let ty = self.writer.shape_type(shape);
                    Argument { is_type: true, ..Argument::value(ty, self.writer.describe(ty)) }
                }
                InlineOperand::Word(_) | InlineOperand::Constant(_) => {
                    unreachable!("only a type has these")
                }
            });
        }
        Ok(arguments)
    }

    /// Takes the leaves of one value from the front of `values`.
    fn put_together(&mut self, shape: &InlineShape, values: &mut &[Value]) -> Result<Id> {
        let mut take =
            |count: u32| values.split_off(..count as usize).expect("each operand has its scalars");
        let parts: Result<Vec<Id>> = match *shape {
            InlineShape::Numbers(scalar, length) => {
                let (leaves, ty) = (take(length), self.writer.scalar(scalar));
                if scalar.is_opaque()
                    && self.shader.constant(leaves[0]).is_some()
                    && !self.writer.describe(ty).is_movable()
                {
                    return Err(self.error("an operand is used before it is assigned"));
                }
                return Ok(self.vector(leaves));
            }
            InlineShape::Address(scalar, length) => {
                let address = self.id(take(1)[0]);
                return Ok(self.writer.pointer_at(address, scalar, length));
            }
            InlineShape::Array(ref element, length) => {
                (0..length).map(|_| self.put_together(element, values)).collect()
            }
            InlineShape::Struct(ref members) => {
                members.iter().map(|it| self.put_together(it, values)).collect()
            }
        };
        let ty = self.writer.shape_type(shape);
        Ok(self.writer.op(Op::CompositeConstruct, ty, &parts?))
    }

    pub fn reference(
        &mut self,
        result: Value,
        place: &Place,
        scalar: Scalar,
        count: u32,
    ) -> Result<Id> {
        let [Pointer { id, scalar: stored, components, class }] =
            self.pointers(place, scalar, count)?[..]
        else {
            return Err(self.unsupported(
                "the parts of this vector do not lie side by side, so it has no address",
            ));
        };
        if stored != scalar {
            return Err(self.unsupported(format!(
                "this is stored as {stored}, so no reference to {scalar} can point at it"
            )));
        }
        let is_writable =
            !matches!(place, Place::Buffer(buffer, _) if !self.resource(buffer.resource).writable);
        let pointee = self.writer.vector(scalar, components);
        self.references.insert(result, Reference { class, pointee, is_writable });
        Ok(id)
    }

    pub fn spill(&mut self, result: Value, values: &[Value]) -> Id {
        let (scalar, class) = (self.shader.scalar(values[0]), StorageClass::Function);
        self.writer.require_storable(scalar, false, self.span);
        self.writer.require_copyable(scalar, self.span);
        let (pointee, whole) =
            (self.writer.vector(scalar, values.len() as u32), self.vector(values));
        let variable = self.writer.variable(class, pointee, None);
        self.writer.effect(Op::Store, &[variable, whole]);
        self.references.insert(result, Reference { class, pointee, is_writable: true });
        variable
    }

    pub fn reload(&mut self, reference: Value, scalar: Scalar) -> Vec<Id> {
        let (variable, ty) = (self.id(reference), self.references[&reference].pointee);
        let (whole, lanes) =
            (self.writer.op(Op::Load, ty, &[variable]), self.writer.describe(ty).lanes);
        self.writer.split(scalar, whole, lanes)
    }
}

/// Whether an instruction makes up the module or its control flow, which are the compiler's.
fn is_structural(op: Op) -> bool {
    use Op::*;
    op.is_type()
        || op.is_annotation()
        || op.is_debug()
        || reflect::is_branch(op)
        || reflect::is_return(op)
        || matches!(
            op,
            Capability
                | Extension
                | ExtInstImport
                | ExtInst
                | MemoryModel
                | EntryPoint
                | ExecutionMode
                | ExecutionModeId
        )
        || matches!(
            op,
            Function
                | FunctionParameter
                | FunctionEnd
                | FunctionCall
                | Variable
                | Label
                | Phi
                | LoopMerge
                | SelectionMerge
                | SpecConstantOp
        )
}
