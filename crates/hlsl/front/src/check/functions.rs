//! Declarations and bodies of functions and methods.

use warpline_diagnostics::Span;

use super::{Body, Checker, attributes};
use crate::ast::{self, Modifiers, Name};
use crate::reachability::can_finish;
use crate::report::{Result, error, fail};
use crate::symbols::{Entity, Overload, Parameter, ScopeId, ScopeKind, Signature};
use crate::typed::{self, Expression, FunctionId, Storage};
use crate::types::Type;

/// Whether `parameter` is `T[]` and `argument` is a `T[n]`.
pub fn takes_any_length_of<'a>(parameter: Type<'a>, argument: Type<'a>) -> bool {
    matches!((parameter, argument), (Type::Array(wanted, None), Type::Array(given, Some(_))) if wanted == given)
}

impl<'a> Checker<'a, '_> {
    /// Resolves the types of a function that belongs to `home`.
    pub(super) fn signature(
        &mut self,
        source: &'a ast::Function<'a>,
        home: ScopeId,
    ) -> Result<Signature<'a>> {
        let result = self.type_name(&source.result)?;
        let mut parameters = Vec::new();
        for parameter in source.parameters {
            let uses = self.dependent_uses.get();
            let base = self.type_name(&parameter.ty)?;
            let declared =
                self.declared(parameter.attributes, &parameter.ty, base, &parameter.declarator)?;
            if declared.ty.has(Modifiers::GROUPSHARED) {
                return crate::report::refuse(
                    parameter.ty.span,
                    "`groupshared` parameters are not supported",
                );
            }
            let (default, is_dependent) =
                (parameter.declarator.initializer, self.is_dependent_since(uses));
            parameters.push(Parameter { declared, default, is_dependent });
        }
        let owner = match self.scopes[home.0].kind {
            ScopeKind::Struct(id) if !result.has(Modifiers::STATIC) => Some(id),
            _ => None,
        };
        let (scope, parameters, instantiation) =
            (self.scope, self.keep_all(&parameters), self.instantiation);
        Ok(Signature { source, scope, parameters, result, owner, instantiation, is_queued: false })
    }

    pub(super) fn new_function(&mut self, name: &'a str, signature: Signature<'a>) -> FunctionId {
        self.program.functions.push(typed::Function {
            name,
            span: signature.source.name.span,
            result: signature.result.ty,
            has_object: signature.owner.is_some(),
            parameters: Vec::new(),
            body: None,
            mesh_payload: None,
            calls: Vec::new(),
        });
        self.signatures.push(signature);
        FunctionId(self.signatures.len() - 1)
    }

    pub(super) fn function(&mut self, source: &'a ast::Function<'a>) -> Result<()> {
        let name = source.name.last.name;
        self.check_function_attributes(source)?;
        if self.scope_kind() == ScopeKind::Local && source.body.is_some() {
            return fail(name.span, "a function cannot be defined inside another");
        }
        let around = if self.scope_kind() == ScopeKind::Local {
            self.namespace_around(self.scope)
        } else {
            self.scope
        };
        let home = self.qualifying_scope(&source.name)?.unwrap_or(around);
        let id = self.within(home, |checker| {
            let signature = checker.signature(source, home)?;
            if let Some(id) = checker.earlier_declaration(name.text, &signature) {
                return checker.redeclare_function(id, signature).map(|()| id);
            }
            if source.name.is_qualified() {
                return fail(
                    name.span,
                    format!("no declaration of `{}` has these parameters", name.text),
                );
            }
            let id = checker.new_function(checker.qualified(name.text), signature);
            checker
                .declare(name, Entity::Functions(checker.keep_all(&[Overload::Function(id)])))?;
            Ok(id)
        })?;
        let is_exported = source.result.modifiers.contains(Modifiers::EXPORT)
            || attributes::find(source.attributes, None, "shader").is_some();
        if is_exported && source.body.is_some() {
            self.exported.push(id);
        }
        match (source.body, self.signatures[id.0].instantiation) {
            (Some(_), None) if self.open_structs > 0 => self.waiting_methods.push(id),
            (Some(_), None) => self.function_body(id),
            _ => {}
        }
        Ok(())
    }

    /// The function of the current scope that `signature` declares again.
    pub(super) fn earlier_declaration(
        &self,
        name: &str,
        signature: &Signature<'a>,
    ) -> Option<FunctionId> {
        let Some(Entity::Functions(overloads)) = self.declared_here(name) else { return None };
        overloads.iter().find_map(|overload| {
            let Overload::Function(id) = *overload else { return None };
            let earlier = &self.signatures[id.0];
            let is_other_conversion =
                name == "operator" && earlier.result.ty != signature.result.ty;
            (earlier.has_parameters_of(signature) && !is_other_conversion).then_some(id)
        })
    }

    pub(super) fn redeclare_function(&mut self, id: FunctionId, new: Signature<'a>) -> Result<()> {
        let earlier = self.signatures[id.0];
        let Name { text, span, .. } = new.source.name.last.name;
        let conflict = |message| {
            Err(error(span, message).label(earlier.source.name.span, "the earlier one").into())
        };
        if earlier.result.ty != new.result.ty {
            return conflict(format!("these two `{text}` differ only in their result type"));
        }
        if new.source.body.is_none() {
            return Ok(());
        }
        if earlier.source.body.is_some() {
            return conflict(format!("`{text}` is already defined with these parameters"));
        }
        let parameters = new.parameters.iter().zip(earlier.parameters);
        let parameters =
            parameters.map(|(new, old)| Parameter { default: new.default.or(old.default), ..*new });
        let parameters = self.keep_all(&Vec::from_iter(parameters));
        self.signatures[id.0] =
            Signature { source: new.source, scope: new.scope, parameters, ..earlier };
        self.program.functions[id.0].span = span;
        Ok(())
    }

    pub(super) fn function_body(&mut self, id: FunctionId) {
        let signature = self.signatures[id.0];
        let Some(statements) = signature.source.body else { return };
        let interrupted =
            std::mem::replace(&mut self.body, Body::new(signature.result.ty, &self.program));
        self.body.is_precise = signature.result.has(Modifiers::PRECISE);
        let instantiation = std::mem::replace(&mut self.instantiation, signature.instantiation);
        let errors = self.report.error_count();
        self.within(signature.scope, |checker| {
            checker.in_local_scope(|checker| {
                let declared = checker.declare_parameters(id, &signature);
                if checker.recover(declared).is_some() {
                    checker.statements(statements);
                }
            });
        });
        let body = std::mem::replace(&mut self.body, interrupted);
        self.instantiation = instantiation;
        if body.result != Type::Void
            && self.report.error_count() == errors
            && can_finish(&body.statements)
        {
            let Name { text, span, .. } = signature.source.name.last.name;
            match body.has_return {
                true => self.report.warn(
                    "return-type",
                    span,
                    format!("`{text}` can reach its end without returning a value"),
                ),
                false => self.report.add(error(span, format!("`{text}` must return a value"))),
            }
        }
        let statements = self.keep_all(&body.statements);
        let function = &mut self.program.functions[id.0];
        (function.body, function.calls) = (Some(statements), body.calls);
        function.mesh_payload = body.mesh_payload;
    }

    fn declare_parameters(&mut self, id: FunctionId, signature: &Signature<'a>) -> Result<()> {
        let span = signature.source.name.span;
        if signature.result.ty != Type::Void {
            self.require_storable(signature.result.ty, signature.source.result.span)?;
        }
        let is_entry = self.options.profile.stage.is_none() && self.exported.contains(&id)
            || self.program.functions[id.0].name == self.options.entry_point
            // That of another stage in the same file.
            || signature.source.semantic.is_some();
        for attributes in signature
            .parameters
            .iter()
            .map(|it| it.declared.attributes)
            .chain([signature.source.attributes])
        {
            self.warn_of_decorations(if is_entry { &[] } else { attributes });
        }
        let mut places = Vec::new();
        if let Some(owner) = signature.owner {
            let ty = Type::Struct(owner);
            self.complete(ty, span)?;
            places.push(self.new_variable(
                Name::made_up("this", span),
                ty.into(),
                Storage::Reference,
            ));
            self.body.this = Some(places[0]);
        }
        for parameter @ Parameter { declared, .. } in signature.parameters {
            let ty = match parameter.ty() {
                Type::Array(element, None) if matches!(element.innermost(), Type::Resource(_)) => {
                    *element
                }
                ty => ty,
            };
            self.require_storable(ty, declared.name.span)?;
            let storage = if parameter.is_output() { Storage::Reference } else { Storage::Local };
            let place = self.new_variable(declared.name, declared.ty, storage);
            self.declare_variable(declared, place)?;
            if !parameter.is_dependent {
                self.declare_independent(declared.name.text);
            }
            places.push(place);
        }
        self.program.functions[id.0].parameters =
            places.iter().filter_map(|place| place.root_variable()).collect();
        Ok(())
    }

    /// A function that takes an array of any length is copied for the lengths of these arguments.
    pub(super) fn for_array_lengths(
        &mut self,
        id: FunctionId,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<FunctionId> {
        let general = self.signatures[id.0];
        let mut parameters = general.parameters.to_vec();
        for (parameter, argument) in parameters.iter_mut().zip(arguments) {
            if takes_any_length_of(parameter.ty(), argument.ty) {
                parameter.declared.ty.ty = argument.ty;
            }
        }
        let key = (id, Vec::from_iter(parameters.iter().map(Parameter::ty)));
        if key.1.iter().copied().eq(general.parameters.iter().map(Parameter::ty)) {
            return Ok(id);
        }
        if let Some(&known) = self.sized_copies.get(&key) {
            return Ok(known);
        }
        let name = self.program.functions[id.0].name;
        let instantiation = Some(self.new_instantiation(name, span)?);
        let parameters = self.keep_all(&parameters);
        let copy = self.new_function(
            name,
            Signature { parameters, instantiation, is_queued: false, ..general },
        );
        self.sized_copies.insert(key, copy);
        Ok(copy)
    }

    /// Notes a call, and that the callee's body is needed.
    pub(super) fn use_function(&mut self, id: FunctionId, span: Span) -> Result<()> {
        self.body.calls.push((id, span));
        let signature = self.signatures[id.0];
        if signature.instantiation.is_some() && !signature.is_queued {
            let instantiation =
                Some(self.new_instantiation(self.program.functions[id.0].name, span)?);
            self.signatures[id.0] = Signature { instantiation, is_queued: true, ..signature };
            self.waiting_instances.push_back(id);
        }
        Ok(())
    }

    pub(super) fn check_waiting_instances(&mut self) {
        while let Some(id) = self.waiting_instances.pop_front().filter(|_| !self.report.is_full()) {
            self.find_separate_definition(id);
            self.function_body(id);
        }
    }

    /// `name(float, out int)`, for a message.
    pub(super) fn describe_function(&self, id: FunctionId) -> String {
        let describe = |parameter: &Parameter<'a>| {
            let direction = match (parameter.is_input(), parameter.is_output()) {
                (_, false) => "",
                (true, true) => "inout ",
                (false, true) => "out ",
            };
            format!("{direction}{}", self.describe(parameter.ty()))
        };
        let parameters: Vec<String> =
            self.signatures[id.0].parameters.iter().map(describe).collect();
        format!("{}({})", self.program.functions[id.0].name, parameters.join(", "))
    }
}
