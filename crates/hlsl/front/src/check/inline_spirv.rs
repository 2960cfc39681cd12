//! The instructions, built-in variables and execution modes that the source spells out in SPIR-V.

use warpline_diagnostics::Span;
use warpline_shader_ir::{Inline, InlineForm, InlineOperand, InlineShape, Intrinsic, Scalar};

use super::Checker;
use super::attributes::find;
use super::passing::{Passed, Passing};
use crate::ast::{self, Attribute, ExpressionKind};
use crate::report::{Result, fail, refuse};
use crate::symbols::{Declared, Entity, Signature};
use crate::typed::{Access, Expression, FunctionId, Operation, Statement, Step, Storage};
use crate::types::{Shape, Type};

/// DXC's header for cooperative matrices declares this function, and expects the compiler to know it.
const MATRIX_LENGTH: &str = "__builtin_spv_CooperativeMatrixLengthKHR";
const MATRIX_LENGTH_OPCODE: u32 = 4460;

impl<'a> Checker<'a, '_> {
    fn inline_operation(&mut self, inline: Inline) -> Operation<'a> {
        Operation::Intrinsic(Intrinsic::Inline(self.add_inline(inline)))
    }

    /// The call of a function, or the instruction that it stands for. What it requires goes into `steps`.
    pub(super) fn callee(
        &mut self,
        id: FunctionId,
        passed: &mut [Passed<'a>],
        steps: &mut Vec<Step<'a>>,
        span: Span,
    ) -> Result<Operation<'a>> {
        let signature = self.signatures[id.0];
        let attributes = signature.source.attributes;
        let instruction =
            find(attributes, Some("vk"), "ext_instruction").filter(|_| self.options.spirv);
        self.within(signature.scope, |checker| {
            if let Some(attribute) = instruction {
                return checker.inline_instruction(&signature, attribute, passed, span);
            } else if signature.source.name.last.name.text == MATRIX_LENGTH {
                return checker.matrix_length(&signature, span);
            }
            steps.extend(checker.requirement(attributes, span)?.map(Step::Evaluate));
            for parameter in signature.parameters {
                steps.extend(
                    checker.requirement(parameter.declared.attributes, span)?.map(Step::Evaluate),
                );
            }
            for mode in attributes
                .iter()
                .filter(|it| it.name.text == "spvexecutionmode" && checker.options.spirv)
            {
                steps.push(Step::Evaluate(checker.inline_mode(
                    mode.arguments,
                    false,
                    mode.name.span,
                )?));
            }
            checker.use_function(id, span).map(|()| Operation::Call(id))
        })
    }

    fn inline_instruction(
        &mut self,
        signature: &Signature<'a>,
        attribute: &'a Attribute<'a>,
        passed: &mut [Passed<'a>],
        span: Span,
    ) -> Result<Operation<'a>> {
        let (opcode, set) = match attribute.arguments {
            [opcode] => (opcode, ""),
            [opcode, ast::Expression { kind: ExpressionKind::String(set), .. }] => (opcode, *set),
            _ => {
                return fail(
                    attribute.name.span,
                    "write `vk::ext_instruction(OPCODE)` or `(OPCODE, \"SET\")`",
                );
            }
        };
        let Ok(number) = u16::try_from(self.constant_integer(opcode)?) else {
            return fail(opcode.span, "this is no opcode");
        };
        if signature.owner.is_some() {
            return refuse(span, "an inline instruction cannot have an object");
        }
        let mut inline = self.inline_attributes(signature.source.attributes, span)?;
        inline.form = InlineForm::Instruction {
            opcode: number.into(),
            set: (!set.is_empty()).then(|| set.to_owned()),
        };
        for (parameter, passed) in signature.parameters.iter().zip(passed) {
            let has = |name| find(parameter.declared.attributes, Some("vk"), name).is_some();
            let is_reference = has("ext_reference") || parameter.is_output();
            passed.passing = Passing::In;
            inline.operands.push(match parameter.ty() {
                Type::RayQuery(_) => InlineOperand::Query,
                Type::Resource(_) if !is_reference => InlineOperand::Resource,
                ty if is_reference => {
                    if passed.argument.ty != ty
                        || passed.argument.access == Access::Value
                            && passed.argument.constants().is_none()
                    {
                        return fail(
                            passed.argument.span,
                            format!(
                                "this must be a variable or an element of the type `{}`",
                                self.describe(ty)
                            ),
                        );
                    }
                    if !passed.argument.is_addressable() {
                        return fail(
                            passed.argument.span,
                            "a swizzle or a bit-field has no address",
                        );
                    }
                    passed.passing = Passing::Place;
                    InlineOperand::Reference
                }
                ty if has("ext_literal") => match ty.as_numeric() {
                    Some(numeric) if numeric.shape == Shape::Scalar => InlineOperand::Literal,
                    _ => return fail(parameter.declared.name.span, "a literal must be a scalar"),
                },
                ty => InlineOperand::Value(self.inline_shape(ty, span)?),
            });
        }
        if signature.result.ty != Type::Void {
            inline.result = Some(self.inline_shape(signature.result.ty, span)?);
        }
        Ok(self.inline_operation(inline))
    }

    fn matrix_length(&mut self, signature: &Signature<'a>, span: Span) -> Result<Operation<'a>> {
        let arguments =
            Vec::from_iter(self.scopes[signature.scope.0].names.values().map(|it| it.0));
        let (&[Entity::Type(matrix)], [], Type::UINT) =
            (&arguments[..], signature.parameters, signature.result.ty)
        else {
            return fail(span, format!("`{MATRIX_LENGTH}` takes one type, and gives a `uint`"));
        };
        let inline = Inline {
            form: InlineForm::Instruction { opcode: MATRIX_LENGTH_OPCODE, set: None },
            operands: vec![InlineOperand::Type(self.inline_shape(matrix.ty, span)?)],
            result: Some(InlineShape::Numbers(Scalar::U32, 1)),
            span,
            ..Inline::default()
        };
        Ok(self.inline_operation(inline))
    }

    /// Declares the variable, if it stands for a built-in one.
    pub(super) fn inline_built_in(&mut self, declared: &Declared<'a>) -> Result<bool> {
        let (ty, span) = (declared.ty.ty, declared.name.span);
        let input = self.vulkan_number(declared.attributes, "ext_builtin_input")?;
        let form = match (input, self.vulkan_number(declared.attributes, "ext_builtin_output")?) {
            (None, None) => return Ok(false),
            _ if declared.declarator.initializer.is_some() => {
                return fail(span, "a built-in variable cannot have an initialiser");
            }
            (Some(number), None) => InlineForm::BuiltInInput(number),
            (None, Some(number)) => InlineForm::BuiltInOutput(number),
            _ => return fail(span, "a built-in variable is either an input or an output"),
        };
        let shape = self.inline_shape(ty, span)?;
        let mut inline = Inline { form, ..self.inline_attributes(declared.attributes, span)? };
        let value = if input.is_some() {
            inline.result = Some(shape);
            let operation = Operation::Intrinsic(Intrinsic::InlineBuiltIn(self.add_inline(inline)));
            self.operation(operation, &[], ty, span)
        } else {
            inline.operands.push(InlineOperand::Value(shape));
            let storage = Storage::BuiltInOutput(self.add_inline(inline));
            self.new_variable(declared.name, declared.ty, storage)
        };
        self.declare_value(declared.name, value).map(|()| true)
    }

    /// With `takes_ids`, the operands after the mode may be specialisation constants.
    pub(super) fn inline_mode(
        &mut self,
        arguments: &'a [ast::Expression<'a>],
        takes_ids: bool,
        span: Span,
    ) -> Result<Expression<'a>> {
        if !(1..=16).contains(&arguments.len()) {
            return fail(span, "expected an execution mode and its operands");
        }
        let words = self.expressions(arguments)?.into_iter();
        let words = words.map(|word| self.convert(word, Type::UINT)).collect::<Result<Vec<_>>>()?;
        let operand = |index: usize| match takes_ids && index > 0 {
            true => InlineOperand::Value(InlineShape::Numbers(Scalar::U32, 1)),
            false => InlineOperand::Literal,
        };
        let operands = (0..words.len()).map(operand).collect();
        let operation = self.inline_operation(Inline {
            form: InlineForm::ExecutionMode,
            operands,
            span,
            ..Inline::default()
        });
        Ok(self.operation(operation, &words, Type::Void, span))
    }

    /// What an alias of an inline type requires is needed only where that type is.
    pub(super) fn require_for_alias(&mut self, declared: &Declared<'a>) -> Result<()> {
        let span = declared.name.span;
        if let Type::Inline(ty) = declared.ty.ty {
            let stated = self.inline_attributes(declared.attributes, span)?;
            let definition = &mut self.program.inline_types[usize::from(ty.scalar.index)];
            definition.capabilities.extend(stated.capabilities);
            definition.extensions.extend(stated.extensions);
        } else if let Some(requirement) = self.requirement(declared.attributes, span)? {
            self.start_up.push(Statement::Evaluate(requirement));
        }
        Ok(())
    }
}
