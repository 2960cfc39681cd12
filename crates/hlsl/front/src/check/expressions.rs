//! Checks an expression by its kind; literals and names are done here.

use warpline_diagnostics::Span;
use warpline_shader_ir::Constant;

use super::Checker;
use super::templates::TypeOrValue;
use crate::ast::{self, ExpressionKind as Syntax};
use crate::limits;
use crate::literal::{FloatSuffix, Literal};
use crate::options::Options;
use crate::report::{Failure, Result, fail, over_limit};
use crate::symbols::Entity;
use crate::typed::{Expression, Step};
use crate::types::{Primitive, Type};

impl<'a> Checker<'a, '_> {
    pub(super) fn expression(&mut self, source: &'a ast::Expression<'a>) -> Result<Expression<'a>> {
        if self.expression_depth >= limits::OPERATOR_DEPTH {
            return over_limit(source.span, "the depth of this expression", limits::OPERATOR_DEPTH);
        }
        self.expressions_checked += 1;
        if self.expressions_checked > limits::EXPRESSIONS {
            return over_limit(
                source.span,
                "the number of expressions, with template instances,",
                limits::EXPRESSIONS,
            );
        }
        self.expression_depth += 1;
        let result = self.expression_by_kind(source);
        self.expression_depth -= 1;
        Ok(Expression { span: source.span, ..result? })
    }

    pub(super) fn expressions(
        &mut self,
        sources: &'a [ast::Expression<'a>],
    ) -> Result<Vec<Expression<'a>>> {
        sources.iter().map(|source| self.expression(source)).collect()
    }

    fn expression_by_kind(&mut self, source: &'a ast::Expression<'a>) -> Result<Expression<'a>> {
        let span = source.span;
        match source.kind {
            Syntax::Literal(literal) => Ok(self.literal(literal, span)),
            Syntax::String(_) => fail(span, "a string can only be the argument of an attribute"),
            Syntax::List(_) => fail(span, "a list in braces can only initialise a variable"),
            Syntax::Name(path) => {
                let entity = self.resolve(path)?;
                self.entity_value(entity, path)
            }
            Syntax::This => self.this(span),
            Syntax::Unary(operator, operand) => self.unary(operator, operand, span),
            Syntax::Step { operator, postfix, target } => {
                self.step(operator, postfix, target, span)
            }
            Syntax::Binary(operator, left, right) => self.binary(operator, left, right, span),
            Syntax::Assign(operator, target, value) => {
                self.assignment(operator, target, value, span)
            }
            Syntax::Conditional(condition, accept, reject) => {
                self.ternary(condition, [accept, reject], span)
            }
            Syntax::Comma(first, second) => {
                let (first, second) = (self.expression(first)?, self.expression(second)?);
                Ok(self.sequence(&[Step::Evaluate(first)], second))
            }
            Syntax::Call(callee, arguments) => self.call(callee, arguments, span),
            Syntax::Index(whole, index) => self.subscript(whole, index, span),
            Syntax::Member(whole, name) => self.member_access(whole, name),
            Syntax::Cast(ty, operand) => {
                let (ty, operand) = (self.complete_type_name(ty)?, self.expression(operand)?);
                self.cast(operand, ty, span)
            }
            Syntax::Construct(ty, arguments) => {
                let ty = self.complete_type_name(ty)?;
                self.construct(ty, arguments, span)
            }
            Syntax::SizeOf(operand) => {
                let calls = self.body.calls.len();
                let ty = match self.type_or_value(operand)? {
                    TypeOrValue::Type(ty) => ty.ty,
                    TypeOrValue::Value(value) => self.settle(self.contents(value)).ty,
                };
                self.body.calls.truncate(calls);
                self.size_of(ty, span).map(|size| self.uint(size, span))
            }
            Syntax::Declared(variables) => {
                self.variables(variables, Self::variable)?;
                let name = &variables.declarators[0].name;
                let entity = self.resolve(name)?;
                self.entity_value(entity, name)
            }
        }
    }

    fn literal(&self, literal: Literal, span: Span) -> Expression<'a> {
        // HLSL 202x gives literals the types that they have in C.
        let like_c = self.options.language_version >= Options::HLSL_202X;
        match literal {
            Literal::Bool(value) => self.integer(value.into(), Primitive::Bool, span),
            Literal::Integer { value, unsigned, longs, decimal } => {
                let is_long = longs > u8::from(!like_c);
                let primitive = match value {
                    _ if !like_c && !unsigned && longs == 0 && i64::try_from(value).is_ok() => {
                        Primitive::LiteralInt
                    }
                    ..0x8000_0000 if !unsigned && !is_long => Primitive::Int,
                    ..=0xffff_ffff if (unsigned || !decimal) && !is_long => Primitive::Uint,
                    ..0x8000_0000_0000_0000 if !unsigned => Primitive::Int64,
                    _ => Primitive::Uint64,
                };
                self.integer(value.into(), primitive, span)
            }
            Literal::Float { value, suffix } => {
                let primitive = match suffix {
                    FloatSuffix::None if !like_c => Primitive::LiteralFloat,
                    FloatSuffix::None | FloatSuffix::Float => Primitive::Float,
                    FloatSuffix::Half if self.options.enable_16bit_types => Primitive::Float16,
                    FloatSuffix::Half => Primitive::WideHalf,
                    FloatSuffix::Double => Primitive::Double,
                };
                self.constant(
                    &[Constant::from_float(primitive.scalar(), value)],
                    Type::scalar(primitive),
                    span,
                )
            }
        }
    }

    pub(super) fn this(&self, span: Span) -> Result<Expression<'a>> {
        self.dependent_uses.update(|it| it + 1);
        match self.body.this {
            Some(this) => Ok(Expression { span, ..this }),
            None => fail(span, "this needs an object, and there is no `this` here"),
        }
    }

    pub(super) fn entity_value(
        &mut self,
        entity: Entity<'a>,
        path: &ast::Path<'a>,
    ) -> Result<Expression<'a>> {
        let what = match entity {
            Entity::Value(value) => {
                self.require_reachable(value, path)?;
                return Ok(Expression { span: path.span, ..*value });
            }
            Entity::Field(owner, index) => {
                let object = self.as_base(self.this(path.span)?, owner)?;
                return Ok(self.field_of(object, &self.structs[owner.0].fields[index]));
            }
            Entity::Poisoned => return Err(Failure::ALREADY_REPORTED),
            Entity::Type(_) | Entity::Predeclared(_) => "a type",
            Entity::Namespace(_) => "a namespace",
            Entity::Functions(_) => "a function",
            Entity::Template(_) => "a template",
        };
        fail(path.span, format!("`{}` is {what}, not a value", path.last.name.text))
    }

    /// A method of a local struct sees the names of the function around it, but not its variables.
    fn require_reachable(&self, value: &Expression<'a>, path: &ast::Path) -> Result<()> {
        match value.root_variable() {
            Some(id)
                if id.0 < self.body.first_variable
                    && self.program.variables[id.0].is_in_function() =>
            {
                fail(
                    path.span,
                    format!("`{}` is a variable of another function", path.last.name.text),
                )
            }
            _ => Ok(()),
        }
    }
}
