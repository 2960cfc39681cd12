//! Passes arguments: converts the inputs, and copies the outputs in and out.

use warpline_diagnostics::Span;

use super::Checker;
use crate::report::Result;
use crate::typed::{Expression, Kind, Operation, Step, Storage, argument_order};
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    In,
    Out,
    InOut,
    /// As `this`, which is never copied.
    Object,
    /// A place outside the shader, such as a payload, which the callee writes directly.
    Place,
}

/// An argument with the type and the direction of its parameter.
#[derive(Clone, Copy)]
pub struct Passed<'a> {
    pub argument: Expression<'a>,
    pub ty: Type<'a>,
    pub passing: Passing,
}

impl<'a> Checker<'a, '_> {
    /// An operation with its arguments converted, and its outputs copied in and out.
    pub(super) fn pass(
        &mut self,
        operation: Operation<'a>,
        passed: &[Passed<'a>],
        result: Type<'a>,
        span: Span,
    ) -> Result<Expression<'a>> {
        let copies: Vec<bool> =
            (0..passed.len()).map(|index| self.needs_copy(passed, index)).collect();
        let keeps_order = copies.contains(&true);
        let has_object = passed.first().is_some_and(|first| first.passing == Passing::Object);
        let (mut steps, mut write_backs) = (Vec::new(), Vec::new());
        let mut operands: Vec<_> = passed.iter().map(|passed| passed.argument).collect();
        for index in argument_order(passed.len(), has_object) {
            let Passed { mut argument, ty, passing } = passed[index];
            if matches!(passing, Passing::Out | Passing::InOut) {
                self.require_writable(&argument)?;
                self.complete(ty, span)?;
                if let Type::Struct(base) = ty {
                    argument = self.as_base(argument, base).unwrap_or(argument);
                }
            }
            let operand = if passing == Passing::In {
                self.convert(argument, ty)?
            } else if copies[index] {
                let place = self.save_place(&mut steps, argument);
                let copy = self.temporary(ty, argument.span);
                if passing == Passing::InOut {
                    let value = self.convert(place, ty)?;
                    steps.push(Step::Evaluate(self.assign(copy, value)));
                }
                let value = self.convert(copy, place.ty)?;
                write_backs.push(Step::Evaluate(self.assign(place, value)));
                self.address(copy)
            } else {
                self.address(argument)
            };
            let is_unbounded = matches!(operand.ty, Type::Array(_, None));
            operands[index] = if keeps_order && !is_unbounded {
                self.save_value(&mut steps, operand)
            } else {
                operand
            };
        }
        let mut call = self.operation(operation, &operands, result, span);
        if keeps_order {
            call = self.save_value(&mut steps, call);
            steps.extend(write_backs.into_iter().rev());
        }
        Ok(self.sequence(&steps, call))
    }

    /// Whether an output needs a copy. A place in a local that nothing else reaches can do without.
    fn needs_copy(&self, passed: &[Passed<'a>], index: usize) -> bool {
        let Passed { argument, ty, passing } = passed[index];
        if matches!(passing, Passing::In | Passing::Object | Passing::Place) {
            return false;
        }
        let Some(variable) = argument.root_variable() else { return true };
        let is_private = match self.program.variables[variable.0].storage {
            Storage::Local => true,
            // `this` may be a global or a buffer's element.
            Storage::Reference => {
                self.body.this.and_then(|this| this.root_variable()) != Some(variable)
            }
            Storage::Static | Storage::GroupShared | Storage::BuiltInOutput(_) => false,
        };
        let could_alias = |(position, other): (usize, &Passed)| match other.passing {
            _ if position == index => false,
            Passing::In => position < index && !other.argument.is_plain_read(),
            _ => other.argument.root_variable() == Some(variable),
        };
        let mut path = std::iter::successors(Some(&argument), |part| match part.kind {
            Kind::Member(whole, _) | Kind::Index(whole, _) => Some(whole),
            _ => None,
        });
        let has_pointer = path.any(|part| matches!(part.kind, Kind::Variable(_)));
        argument.ty != ty
            || !is_private
            || !has_pointer
            || passed.iter().enumerate().any(could_alias)
    }
}
