//! Calls: finds the function, method, operator or constructor that is meant.

use warpline_diagnostics::Span;

use super::Checker;
use super::binding_time::END;
use super::builtins::is_builtin;
use super::conversions::EXACT;
use super::passing::{Passed, Passing};
use crate::ast::{self, ExpressionKind};
use crate::report::{Failure, Result, fail};
use crate::symbols::{Entity, Overload, ScopeId, ScopeKind};
use crate::typed::{Expression, FunctionId, Step};
use crate::types::{Shape, Type};

/// Whether DXC makes a built-in type a class of the global namespace, as it does with all but the scalars.
fn is_global_class(ty: Type) -> bool {
    ty.as_numeric().is_none_or(|it| it.shape != Shape::Scalar)
}

impl<'a> Checker<'a, '_> {
    pub(super) fn call(
        &mut self,
        callee: &'a ast::Expression<'a>,
        arguments: &'a [ast::Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        let object = match callee.kind {
            ExpressionKind::Name(path) => {
                let scope = self.qualifying_scope(path)?;
                match self.look_up(scope, path.last.name) {
                    None => return self.call_named(path, scope, &[], arguments, span),
                    Some(Entity::Functions(overloads)) => {
                        return self.call_named(path, scope, overloads, arguments, span);
                    }
                    // A variable may share its name with a built-in, as in `float length = length(v)`.
                    Some(Entity::Value(Expression { ty: Type::Numeric(_), .. }))
                        if is_builtin(path.last.name.text) =>
                    {
                        return self.call_named(path, scope, &[], arguments, span);
                    }
                    Some(entity) => match self.apply_arguments(entity, &path.last, path)? {
                        Entity::Type(ty) => {
                            self.complete(ty.ty, span)?;
                            return self.construct(ty.ty, arguments, span);
                        }
                        entity => self.entity_value(entity, path)?,
                    },
                }
            }
            ExpressionKind::Member(object, path) => {
                let object = self.expression(object)?;
                let object = self.contents(object);
                match object.ty {
                    Type::Resource(resource) => {
                        let arguments = self.expressions(arguments)?;
                        return self.resource_method(object, resource, path, &arguments, span);
                    }
                    Type::Pointer(pointer) => {
                        let arguments = self.expressions(arguments)?;
                        return self.pointer_method(
                            object,
                            pointer,
                            path.last.name.text,
                            &arguments,
                            span,
                        );
                    }
                    Type::Stream(..) | Type::RayQuery(_) => {
                        let arguments = self.expressions(arguments)?;
                        return self.intrinsic_method(
                            object,
                            path.last.name.text,
                            &arguments,
                            span,
                        );
                    }
                    Type::Struct(id)
                        if let Entity::Functions(overloads) = self.struct_member(id, path)? =>
                    {
                        let arguments = self.expressions(arguments)?;
                        let explicit = path
                            .last
                            .arguments
                            .map(|written| self.template_arguments(written))
                            .transpose()?;
                        let choice = self.choose_overload(
                            path.last.name.text,
                            overloads,
                            explicit.as_deref(),
                            &arguments,
                            span,
                        )?;
                        return self.call_function(choice.function, Some(object), &arguments, span);
                    }
                    _ => self.expression(callee)?,
                }
            }
            _ => self.expression(callee)?,
        };
        let operands = [vec![object], self.expressions(arguments)?].concat();
        match self.overloaded_operator("()", &operands, span)? {
            Some(result) => Ok(result),
            None => fail(
                callee.span,
                format!("a value of type `{}` cannot be called", self.describe(object.ty)),
            ),
        }
    }

    /// A call of the user's `overloads` or of a built-in, whichever fits better.
    fn call_named(
        &mut self,
        path: &ast::Path<'a>,
        scope: Option<ScopeId>,
        overloads: &[Overload],
        arguments: &'a [ast::Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        let name = path.last.name;
        let may_be_builtin =
            scope.is_none_or(|scope| scope == ScopeId::GLOBAL) && is_builtin(name.text);
        if overloads.is_empty()
            && let Some(result) = self.intrinsic_function(scope, &path.last, arguments, span)?
        {
            return Ok(result);
        }
        let has_strings =
            arguments.iter().any(|argument| matches!(argument.kind, ExpressionKind::String(_)));
        if overloads.is_empty() && !may_be_builtin && has_strings {
            return self.undeclared(scope, name);
        }
        let uses = self.dependent_uses.get();
        let arguments = self.expressions(arguments)?;
        let mut overloads = overloads.to_vec();
        if scope.is_none() && !self.names_member(name.text) {
            let is_dependent = self.is_dependent_since(uses) || path.last.arguments.is_some();
            let position = if is_dependent || overloads.is_empty() && !may_be_builtin {
                END
            } else {
                name.position
            };
            overloads.extend(self.overloads_near(name.text, &arguments, position)?);
        }
        if overloads.is_empty() {
            return match may_be_builtin {
                true => self.call_builtin(name.text, &arguments, span),
                false => self.undeclared(scope, name),
            };
        }
        let explicit =
            path.last.arguments.map(|written| self.template_arguments(written)).transpose()?;
        let choice =
            self.choose_overload(name.text, &overloads, explicit.as_deref(), &arguments, span);
        let cost = choice.as_ref().map_or(u64::MAX, |choice| choice.cost);
        if may_be_builtin
            && explicit.is_none()
            && cost > EXACT
            && self.builtin_cost(name.text, &arguments).is_some_and(|builtin| builtin < cost)
        {
            return self.call_builtin(name.text, &arguments, span);
        }
        let function = choice?.function;
        let this = self.signatures[function.0].owner.map(|_| self.this(path.span)).transpose()?;
        self.call_function(function, this, &arguments, span)
    }

    /// A method hides the functions that its arguments would otherwise lead to.
    fn names_member(&self, name: &str) -> bool {
        let is_struct = |it: &ScopeId| matches!(self.scopes[it.0].kind, ScopeKind::Struct(_));
        self.enclosing_scopes(self.scope)
            .filter(is_struct)
            .any(|it| self.member_of(it, name).is_some())
    }

    /// The functions of this name in the namespaces of the arguments' types, as declared up to a position.
    fn overloads_near(
        &self,
        name: &str,
        arguments: &[Expression<'a>],
        position: usize,
    ) -> Result<Vec<Overload>> {
        let mut overloads = Vec::new();
        for argument in arguments {
            let own = match argument.ty.innermost() {
                Type::Struct(id) => self.structs[id.0].scope,
                Type::Enum(ty) => ScopeId(ty.scope),
                ty if is_global_class(ty) => ScopeId::GLOBAL,
                _ => continue,
            };
            match self.member_at(self.namespace_around(own), name, position) {
                Some(Entity::Functions(found)) => overloads.extend(found),
                Some(Entity::Poisoned) => return Err(Failure::ALREADY_REPORTED),
                _ => {}
            }
        }
        Ok(overloads)
    }

    /// The call of a user's operator, if the operands have one.
    pub(super) fn overloaded_operator(
        &mut self,
        symbol: &str,
        operands: &[Expression<'a>],
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        if !operands.iter().any(|operand| matches!(operand.ty, Type::Struct(_) | Type::Enum(_))) {
            return Ok(None);
        }
        let name = format!("operator{symbol}");
        let mut free = self.overloads_near(&name, operands, END)?;
        if let Some(Entity::Functions(global)) = self.member_of(ScopeId::GLOBAL, &name) {
            free.extend(global);
        }
        let free_choice =
            (!free.is_empty()).then(|| self.choose_overload(&name, &free, None, operands, span));
        if let Type::Struct(id) = operands[0].ty
            && let Some(Entity::Functions(methods)) =
                self.member_of(self.structs[id.0].scope, &name)
        {
            let choice = self.choose_overload(&name, methods, None, &operands[1..], span);
            if choice.is_ok() || !matches!(free_choice, Some(Ok(_))) {
                return self
                    .call_function(choice?.function, Some(operands[0]), &operands[1..], span)
                    .map(Some);
            }
        }
        match free_choice {
            Some(Ok(choice)) => self.call_function(choice.function, None, operands, span).map(Some),
            _ => Ok(None),
        }
    }

    pub(super) fn call_function(
        &mut self,
        id: FunctionId,
        object: Option<Expression<'a>>,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        let id = self.for_array_lengths(id, arguments, span)?;
        let signature = self.signatures[id.0];
        let mut passed = Vec::new();
        let mut steps = Vec::new();
        match (signature.owner, object) {
            (Some(owner), Some(object)) => {
                let argument = self.as_base(object, owner)?;
                passed.push(Passed { argument, ty: argument.ty, passing: Passing::Object });
            }
            (Some(_), None) => return fail(span, "this method needs an object"),
            (None, object) => steps.extend(object.map(Step::Evaluate)),
        }
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let argument = match (arguments.get(index), parameter.default) {
                (Some(argument), _) => *argument,
                (None, Some(default)) => self.within(signature.scope, |checker| {
                    checker.initializer(default, parameter.ty())
                })?,
                (None, None) => return fail(span, "this call has too few arguments"),
            };
            let passing = match (parameter.is_input(), parameter.is_output()) {
                (_, false) => Passing::In,
                (false, true) => Passing::Out,
                (true, true) => Passing::InOut,
            };
            passed.push(Passed { argument, ty: parameter.ty(), passing });
        }
        self.complete(signature.result.ty, span)?;
        let operation = self.callee(id, &mut passed, &mut steps, span)?;
        let call = self.pass(operation, &passed, signature.result.ty, span)?;
        Ok(self.sequence(&steps, call))
    }
}
