//! Statements. Blocks dissolve, since variables belong to the whole function.

use rustc_hash::FxHashMap;
use warpline_diagnostics::Span;
use warpline_shader_ir::{Constant, Hint};

use super::Checker;
use super::attributes::{Placement, hint};
use crate::ast::{self, Modifiers, StatementKind as Syntax};
use crate::reachability::known_truth;
use crate::report::{Failure, Result, error, fail};
use crate::symbols::{QualifiedType, ScopeKind};
use crate::typed::{Case, Expression, Operation, Statement, Storage};
use crate::types::{Primitive, Type};

type Source<'a> = &'a ast::Expression<'a>;

impl<'a> Checker<'a, '_> {
    pub(super) fn statements(&mut self, statements: &'a [ast::Statement<'a>]) {
        for statement in statements {
            if !self.report.is_full() {
                let result = self.statement(statement);
                self.recover(result);
            }
        }
    }

    /// The statements that `fill` adds, taken out of the current block.
    fn collect(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> &'a [Statement<'a>] {
        let outer = std::mem::take(&mut self.body.statements);
        let result = fill(self);
        self.recover(result);
        let inner = std::mem::replace(&mut self.body.statements, outer);
        self.keep_all(&inner)
    }

    fn nested(&mut self, statement: &'a ast::Statement<'a>) -> Result<()> {
        self.in_local_scope(|checker| checker.statement(statement))
    }

    fn statement(&mut self, source: &'a ast::Statement<'a>) -> Result<()> {
        let (span, hint) = (source.span, hint(source.attributes));
        if !matches!(source.kind, Syntax::Declaration(_)) {
            self.check_attributes(source.attributes, Placement::Statement)?;
            self.require(source.attributes, true, span)?;
        }
        let statement = match &source.kind {
            Syntax::Block(statements) => {
                self.in_local_scope(|checker| checker.statements(statements));
                return Ok(());
            }
            Syntax::Declaration(declaration) => return self.declaration(declaration),
            Syntax::Expression(expression) => {
                let value = self.expression(expression)?;
                Statement::Evaluate(self.settle(value))
            }
            Syntax::If(condition, then, otherwise) => {
                let hint = if hint == Hint::None { self.options.branch_hint } else { hint };
                self.in_local_scope(|checker| checker.branch(condition, then, *otherwise, hint))?
            }
            Syntax::For { start, condition, step, body } => {
                let outer = self.scope;
                self.scope = self.new_scope(ScopeKind::Local, "");
                self.statements(start.map_or(&[], std::slice::from_ref));
                let result = self.in_local_scope(|checker| {
                    checker.repeat(*condition, body, *step, None, hint, span)
                });
                // Before HLSL 2021 a loop's variable outlives the loop, until it is declared again.
                let leaks = self.options.language_version < 2021;
                self.scope = if leaks { self.new_scope(ScopeKind::Local, "") } else { outer };
                result
            }
            Syntax::DoWhile(body, condition) => {
                self.repeat(None, body, None, Some(condition), hint, span)
            }
            Syntax::Switch(selector, body) => {
                self.in_local_scope(|checker| checker.switch(selector, body))?
            }
            Syntax::Label(_) => return fail(span, "a label must stand directly inside a `switch`"),
            Syntax::Break if self.body.can_break => Statement::Break,
            Syntax::Break => return fail(span, "`break` must be inside a loop or a `switch`"),
            Syntax::Continue if self.body.can_continue => Statement::Continue,
            Syntax::Continue => return fail(span, "`continue` must be inside a loop"),
            Syntax::Discard => {
                Statement::Evaluate(self.operation(Operation::Discard, &[], Type::Void, span))
            }
            Syntax::Return(value) => self.return_statement(*value, span)?,
        };
        self.body.statements.push(statement);
        Ok(())
    }

    fn condition(&mut self, source: Source<'a>) -> Result<Expression<'a>> {
        let value = self.expression(source)?;
        self.truth(value)
    }

    fn branch(
        &mut self,
        condition: Source<'a>,
        then: &'a ast::Statement<'a>,
        otherwise: Option<&'a ast::Statement<'a>>,
        hint: Hint,
    ) -> Result<Statement<'a>> {
        let condition = self.condition(condition);
        let condition = self.recover(condition);
        let known = condition.as_ref().and_then(known_truth);
        let [then, otherwise] =
            [(Some(then), false), (otherwise, true)].map(|(arm, is_dead_if)| {
                self.unless_dead(known == Some(is_dead_if), |checker| {
                    checker.collect(|checker| arm.map_or(Ok(()), |arm| checker.nested(arm)))
                })
            });
        Ok(Statement::If(condition.ok_or(Failure::ALREADY_REPORTED)?, then, otherwise, hint))
    }

    fn leave_unless(&mut self, condition: Option<Source<'a>>) {
        let condition = condition.map(|condition| self.condition(condition)).transpose();
        if let Some(condition) =
            self.recover(condition).flatten().filter(|known| known_truth(known) != Some(true))
        {
            self.body.statements.push(Statement::If(
                condition,
                &[],
                &[Statement::Break],
                Hint::None,
            ));
        }
    }

    fn repeat(
        &mut self,
        test_before: Option<Source<'a>>,
        body: &'a ast::Statement<'a>,
        step: Option<Source<'a>>,
        test_after: Option<Source<'a>>,
        hint: Hint,
        span: Span,
    ) -> Statement<'a> {
        let outer = (self.body.can_break, self.body.can_continue);
        (self.body.can_break, self.body.can_continue) = (true, true);
        let body = self.collect(|checker| {
            checker.leave_unless(test_before);
            checker.nested(body)
        });
        (self.body.can_break, self.body.can_continue) = outer;
        let step = self.collect(|checker| {
            let step = step.map(|step| checker.expression(step)).transpose()?;
            checker.body.statements.extend(step.map(Statement::Evaluate));
            checker.leave_unless(test_after);
            Ok(())
        });
        Statement::Loop { body, step, hint, span }
    }

    fn switch(
        &mut self,
        selector: Source<'a>,
        body: &'a [ast::Statement<'a>],
    ) -> Result<Statement<'a>> {
        let selector = self.expression(selector)?;
        let selector = self.settle(selector);
        let Some(numeric) = selector.ty.as_numeric().filter(|ty| ty.shape.count() == 1) else {
            return fail(
                selector.span,
                format!("`switch` needs an integer, not `{}`", self.describe(selector.ty)),
            );
        };
        let primitive =
            if numeric.primitive.is_integer() { numeric.primitive } else { Primitive::Int };
        let selector = self.cast(selector, Type::scalar(primitive), selector.span)?;
        let could_break = std::mem::replace(&mut self.body.can_break, true);
        let is_label = |statement: &ast::Statement| matches!(statement.kind, Syntax::Label(_));
        let mut seen = FxHashMap::default();
        let mut cases = Vec::new();
        for group in body.chunk_by(|first, second| is_label(first) || !is_label(second)) {
            let (labels, statements) =
                group.split_at(group.iter().take_while(|statement| is_label(statement)).count());
            let mut values = Vec::new();
            for label in labels {
                let Syntax::Label(value) = label.kind else { continue };
                let number = value.map(|value| self.constant_integer(value)).transpose();
                let Some(number) = self.recover(number) else { continue };
                let value = number.map(|number| Constant::from_integer(primitive.scalar(), number));
                if let Some(earlier) = seen.insert(value, label.span) {
                    let repeated = error(label.span, "this label is repeated")
                        .label(earlier, "first used here");
                    self.recover::<()>(Err(repeated.into()));
                }
                values.push(value);
            }
            let body = self.collect(|checker| {
                checker.statements(statements);
                Ok(())
            });
            // Statements before the first label never run.
            if !labels.is_empty() {
                let is_default = values.contains(&None);
                let values = self.keep_all(&Vec::from_iter(values.into_iter().flatten()));
                cases.push(Case { values, is_default, body });
            }
        }
        self.body.can_break = could_break;
        Ok(Statement::Switch(selector, self.keep_all(&cases)))
    }

    fn return_statement(&mut self, value: Option<Source<'a>>, span: Span) -> Result<Statement<'a>> {
        self.body.has_return = true;
        let value = value.map(|value| self.expression(value)).transpose()?;
        Ok(Statement::Return(match (value, self.body.result) {
            (None, Type::Void) => None,
            (None, result) => {
                return fail(
                    span,
                    format!("this function must return `{}`", self.describe(result)),
                );
            }
            (Some(value @ Expression { ty: Type::Void, .. }), Type::Void) => {
                self.body.statements.push(Statement::Evaluate(value));
                None
            }
            (Some(value), Type::Void) => {
                return fail(value.span, "a `void` function cannot return a value");
            }
            (Some(value), result) if self.body.is_precise => {
                let ty = QualifiedType { ty: result, modifiers: Modifiers::PRECISE };
                let place =
                    self.new_variable(ast::Name::made_up("result", span), ty, Storage::Local);
                let value = self.convert(value, result)?;
                let assign = self.assign(place, value);
                self.body.statements.push(Statement::Evaluate(assign));
                Some(place)
            }
            (Some(value), result) => Some(self.convert(value, result)?),
        }))
    }
}
