//! Templates of structs, functions, aliases and constants.
//!
//! A template's text is kept unchecked. An instance is that text, checked in a scope that gives
//! the parameters their arguments.

use rustc_hash::FxHashMap;
use warpline_diagnostics::Span;

use super::Checker;
use crate::ast::{self, BaseType, Declaration, ExpressionKind, Modifiers, TemplateArgument};
use crate::limits;
use crate::report::{Failure, Result, error, fail, over_limit};
use crate::symbols::{
    Argument, Declared, Entity, Instantiation, Overload, QualifiedType, ScopeId, ScopeKind,
    Signature, Template, TemplateId,
};
use crate::typed::{Expression, FunctionId};
use crate::types::{Shape, StructId, Type};

pub enum TypeOrValue<'a> {
    Type(QualifiedType<'a>),
    Value(Expression<'a>),
}

fn struct_of<'a>(template: &ast::Template<'a>) -> Option<&'a ast::Struct<'a>> {
    match template.declaration {
        Declaration::Variables(&ast::Variables {
            ty: ast::TypeName { base: BaseType::Struct(definition), .. },
            declarators: [],
            ..
        }) => Some(definition),
        _ => None,
    }
}

pub fn function_of<'a>(template: &ast::Template<'a>) -> Option<&'a ast::Function<'a>> {
    match template.declaration {
        Declaration::Function(function) => Some(function),
        _ => None,
    }
}

impl<'a> Checker<'a, '_> {
    pub(super) fn template(&mut self, source: &'a ast::Template<'a>) -> Result<()> {
        let name = match (source.declaration, struct_of(source).and_then(|found| found.name)) {
            (Declaration::Function(function), _) => {
                return self.function_template(source, function);
            }
            // A method template of a struct template, defined outside it.
            (
                Declaration::Template(&ast::Template {
                    declaration: Declaration::Function(function),
                    ..
                }),
                _,
            ) if function.name.qualifiers.last().is_some_and(|owner| owner.arguments.is_some()) => {
                return self.function_template(source, function);
            }
            (_, Some(segment)) => segment,
            (Declaration::Aliases(variables) | Declaration::Variables(variables), _) if matches!(variables.declarators, [one] if !one.name.is_qualified()) => {
                variables.declarators[0].name.last
            }
            (Declaration::Variables(variables), _) if variables.declarators.len() == 1 => {
                return self.static_member_template(source, variables);
            }
            _ => {
                return crate::report::refuse(
                    source.span,
                    "this kind of template is not supported",
                );
            }
        };
        let is_defined = |template| struct_of(template).is_none_or(|found| found.members.is_some());
        match (self.declared_here(name.name.text), name.arguments) {
            (Some(Entity::Template(id)), Some(_)) if struct_of(source).is_some() => {
                if is_defined(source) {
                    self.templates[id.0].specializations.push(source);
                }
            }
            (_, Some(_)) => {
                return fail(name.name.span, "this specialises no struct template of this scope");
            }
            (Some(Entity::Template(_)), None) if !is_defined(source) => {}
            (Some(Entity::Template(id)), None) if !is_defined(self.templates[id.0].source) => {
                self.templates[id.0].source = source;
            }
            _ => {
                let id = self.new_template(name.name.text, source);
                self.declare(name.name, Entity::Template(id))?;
            }
        }
        Ok(())
    }

    fn new_template(&mut self, name: &'a str, source: &'a ast::Template<'a>) -> TemplateId {
        self.templates.push(Template {
            name: self.qualified(name),
            source,
            first: source,
            scope: self.scope,
            specializations: Vec::new(),
            separate_methods: Vec::new(),
            separate_members: Vec::new(),
            instances: FxHashMap::default(),
        });
        TemplateId(self.templates.len() - 1)
    }

    fn function_template(
        &mut self,
        source: &'a ast::Template<'a>,
        function: &'a ast::Function<'a>,
    ) -> Result<()> {
        let path = function.name;
        self.check_function_attributes(function)?;
        if let [outer @ .., owner @ ast::Segment { arguments: Some(_), .. }] = path.qualifiers {
            let Entity::Template(id) =
                self.find(&ast::Path { qualifiers: outer, last: *owner, ..path })?
            else {
                return fail(owner.name.span, format!("`{}` is not a template", owner.name.text));
            };
            self.templates[id.0].separate_methods.push(source);
            return Ok(());
        }
        let home = self.qualifying_scope(&path)?.unwrap_or(self.scope);
        self.within(home, |checker| {
            if source.parameters.is_empty() {
                return checker.specialize_function(function);
            }
            let id = checker.new_template(path.last.name.text, source);
            checker.declare(
                path.last.name,
                Entity::Functions(checker.keep_all(&[Overload::Template(id)])),
            )
        })
    }

    /// The function templates of this name in `scope`.
    fn function_templates(&self, scope: ScopeId, name: &str) -> Vec<TemplateId> {
        let Some(Entity::Functions(overloads)) = self.member_of(scope, name) else {
            return Vec::new();
        };
        let template = |overload: &Overload| match *overload {
            Overload::Template(id) => Some(id),
            Overload::Function(_) => None,
        };
        overloads.iter().filter_map(template).collect()
    }

    /// `template<> float f<float>(float x) { ... }` takes the place of one instance's text.
    fn specialize_function(&mut self, function: &'a ast::Function<'a>) -> Result<()> {
        let ast::Segment { name, arguments } = function.name.last;
        let special = self.signature(function, self.scope)?;
        let explicit = self.template_arguments(arguments.unwrap_or_default())?;
        let types: Vec<Type> = special.parameters.iter().map(|parameter| parameter.ty()).collect();
        for template in self.function_templates(self.scope, name.text) {
            let Ok(id) = self.function_instance(
                template,
                &explicit,
                &types,
                Some(special.result.ty),
                name.span,
            ) else {
                continue;
            };
            let general = self.signatures[id.0];
            if general.has_parameters_of(&special) && general.result.ty == special.result.ty {
                self.signatures[id.0] =
                    Signature { source: function, parameters: special.parameters, ..general };
                return Ok(());
            }
        }
        fail(name.span, format!("no template `{}` matches this specialisation", name.text))
    }

    /// A lone name is a type if it names one, whatever the parser took it for.
    pub(super) fn type_or_value(
        &mut self,
        argument: TemplateArgument<'a>,
    ) -> Result<TypeOrValue<'a>> {
        let path = match argument {
            TemplateArgument::Type(ast::TypeName {
                base: BaseType::Named(path),
                dimensions: [],
                modifiers,
                ..
            }) if modifiers.is_empty() => path,
            TemplateArgument::Value(ast::Expression {
                kind: ExpressionKind::Name(path), ..
            }) => path,
            TemplateArgument::Type(name) => return self.type_name(name).map(TypeOrValue::Type),
            TemplateArgument::Value(value) => {
                return self.expression(value).map(TypeOrValue::Value);
            }
        };
        match self.resolve(path)? {
            Entity::Type(ty) => Ok(TypeOrValue::Type(ty)),
            entity => self.entity_value(entity, path).map(TypeOrValue::Value),
        }
    }

    pub(super) fn template_arguments(
        &mut self,
        written: &[TemplateArgument<'a>],
    ) -> Result<Vec<Argument<'a>>> {
        let argument = |argument: &TemplateArgument<'a>| match self.type_or_value(*argument)? {
            TypeOrValue::Type(ty) => Ok(Argument::Type(ty)),
            TypeOrValue::Value(value) => self.integer_value(value).map(Argument::Value),
        };
        written.iter().map(argument).collect()
    }

    /// Gives each parameter of `source` its argument, or its default, in a new scope.
    pub(super) fn bind(
        &mut self,
        id: TemplateId,
        source: &'a ast::Template<'a>,
        given: &[Option<Argument<'a>>],
        span: Span,
    ) -> Result<(ScopeId, Vec<Argument<'a>>)> {
        let Template { name, first, scope, .. } = self.templates[id.0];
        if given.len() > source.parameters.len() {
            return fail(span, format!("too many template arguments for `{name}`"));
        }
        let bind_all = |checker: &mut Self| {
            let mut arguments = Vec::new();
            for (index, parameter) in source.parameters.iter().enumerate() {
                let default = parameter
                    .default
                    .or(first.parameters.get(index).and_then(|first| first.default));
                let argument = match (given.get(index).copied().flatten(), default) {
                    (Some(argument), _) => argument,
                    (None, Some(default)) => checker.template_arguments(&[default])?[0],
                    (None, None) => {
                        return fail(
                            span,
                            format!("`{name}` gets no argument for `{}`", parameter.name.text),
                        );
                    }
                };
                arguments.push(checker.bind_one(parameter, argument, span)?);
            }
            Ok((checker.scope, arguments))
        };
        self.instantiating(name, span, |checker| {
            checker.within(scope, |checker| checker.in_local_scope(bind_all))
        })
    }

    fn bind_one(
        &mut self,
        parameter: &ast::TemplateParameter<'a>,
        argument: Argument<'a>,
        span: Span,
    ) -> Result<Argument<'a>> {
        let name = parameter.name;
        match (&parameter.value_type, argument) {
            (None, Argument::Type(ty)) => {
                // Modifiers do not tell instances apart, so they must not reach one.
                self.declare(name, Entity::Type(ty.ty.into())).map(|()| argument)
            }
            (Some(written), Argument::Value(value)) => {
                let ty = self.type_name(written)?.ty;
                let Some(numeric) = ty
                    .as_numeric()
                    .filter(|ty| ty.shape == Shape::Scalar && !ty.primitive.is_float())
                else {
                    return fail(written.span, "a template's value parameter must be an integer");
                };
                let value = Expression { ty, ..self.integer(value, numeric.primitive, name.span) };
                self.declare_value(name, value)?;
                self.integer_value(value).map(Argument::Value)
            }
            (wanted, _) => {
                let wanted = if wanted.is_some() { "a constant" } else { "a type" };
                let message = format!("the template argument for `{}` must be {wanted}", name.text);
                Err(error(span, message).label(name.span, "declared here").into())
            }
        }
    }

    pub(super) fn new_instantiation(
        &mut self,
        name: &'a str,
        span: Span,
    ) -> Result<&'a Instantiation<'a>> {
        let depth = self.instantiation.map_or(1, |outer| outer.depth + 1);
        if depth > limits::TEMPLATE_DEPTH {
            return over_limit(span, "the depth of template instantiation", limits::TEMPLATE_DEPTH);
        }
        self.instantiations += 1;
        if self.instantiations > limits::INSTANTIATIONS {
            return over_limit(
                span,
                "the number of template instantiations",
                limits::INSTANTIATIONS,
            );
        }
        Ok(self.keep(Instantiation { name, span, outer: self.instantiation, depth }))
    }

    pub(super) fn instantiating<T>(
        &mut self,
        name: &'a str,
        span: Span,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let inner = self.new_instantiation(name, span)?;
        let outer = self.instantiation.replace(inner);
        let result = work(self);
        self.instantiation = outer;
        result
    }

    /// The instance for `given`, which `make` creates from its name and arguments the first time.
    fn instance(
        &mut self,
        id: TemplateId,
        given: &[Option<Argument<'a>>],
        span: Span,
        make: impl FnOnce(&mut Self, &'a str, &[Argument<'a>]) -> Result<Entity<'a>>,
    ) -> Result<Entity<'a>> {
        const LONGEST_NAME: usize = 200;
        let (scope, arguments) = self.bind(id, self.templates[id.0].source, given, span)?;
        let key: Vec<_> = arguments.iter().map(Argument::key).collect();
        if let Some(known) = self.templates[id.0].instances.get(&key) {
            return Ok(*known);
        }
        let describe = |argument: &Argument<'a>| match argument {
            Argument::Type(ty) => self.describe(ty.ty),
            Argument::Value(value) => value.to_string(),
        };
        let mut name = format!(
            "{}<{}",
            self.templates[id.0].name,
            Vec::from_iter(arguments.iter().map(describe)).join(", ")
        );
        name.truncate(name.floor_char_boundary(LONGEST_NAME));
        let name = self.keep_text(&(name + ">"));
        let entity = self.instantiating(name, span, |checker| {
            checker.within(scope, |checker| make(checker, name, &arguments))
        })?;
        self.templates[id.0].instances.insert(key, entity);
        Ok(entity)
    }

    /// `Name<arguments>` for a template of a struct, an alias or a constant.
    pub(super) fn instantiate_named(
        &mut self,
        id: TemplateId,
        written: &[TemplateArgument<'a>],
        span: Span,
    ) -> Result<Entity<'a>> {
        let given: Vec<_> = self.template_arguments(written)?.into_iter().map(Some).collect();
        let source = self.templates[id.0].source;
        self.instance(id, &given, span, |checker, name, arguments| match source.declaration {
            Declaration::Aliases(variables) | Declaration::Variables(variables)
                if struct_of(source).is_none() =>
            {
                let base = checker.type_name(&variables.ty)?;
                let mut declared =
                    checker.declared(&[], &variables.ty, base, &variables.declarators[0])?;
                if let Declaration::Aliases(_) = source.declaration {
                    checker.require_for_alias(&Declared {
                        attributes: variables.attributes,
                        ..declared
                    })?;
                    return Ok(Entity::Type(declared.ty));
                }
                match checker
                    .initial_value(&mut declared)?
                    .filter(|value| value.constants().is_some())
                {
                    Some(value) if declared.ty.has(Modifiers::CONST) => {
                        Ok(Entity::Value(checker.keep(value)))
                    }
                    _ => fail(declared.name.span, "a variable template must be a constant"),
                }
            }
            _ => {
                let instance = checker.new_struct(name, source.span);
                checker.structs[instance.0].origin = Some((id, checker.keep_all(arguments)));
                Ok(Entity::Type(Type::Struct(instance).into()))
            }
        })
    }

    /// Defines an instance of a struct template, from the specialisation that fits it best.
    pub(super) fn instantiate_struct(&mut self, instance: StructId, span: Span) -> Result<()> {
        let Some((id, arguments)) = self.structs[instance.0].origin else { return Ok(()) };
        let mut best = None;
        for special in self.templates[id.0].specializations.clone() {
            let pattern =
                struct_of(special).and_then(|found| found.name?.arguments).unwrap_or_default();
            if let Some((scope, generality)) =
                self.match_pattern(id, special, pattern, arguments, span)
                && best.is_none_or(|(_, _, least)| generality < least)
            {
                best = Some((special, scope, generality));
            }
        }
        let (source, scope) = match best {
            Some((special, scope, _)) => (special, scope),
            None => {
                let source = self.templates[id.0].source;
                (
                    source,
                    self.bind(
                        id,
                        source,
                        &Vec::from_iter(arguments.iter().copied().map(Some)),
                        span,
                    )?
                    .0,
                )
            }
        };
        let Some(definition) = struct_of(source).filter(|found| found.members.is_some()) else {
            return Ok(());
        };
        self.scopes[self.structs[instance.0].scope.0].parent = Some(scope);
        let name = self.program.structs[instance.0].name;
        self.instantiating(name, span, |checker| checker.define_struct(instance, definition))?;
        let members = self.templates[id.0].separate_members.clone();
        members.into_iter().try_for_each(|member| self.define_member_of(instance, member))
    }

    /// The instance of a function template for these explicit arguments and argument types.
    pub(super) fn function_instance(
        &mut self,
        id: TemplateId,
        explicit: &[Argument<'a>],
        types: &[Type<'a>],
        result: Option<Type<'a>>,
        span: Span,
    ) -> Result<FunctionId> {
        let Template { source, scope: home, .. } = self.templates[id.0];
        let function = function_of(source).ok_or(Failure::ALREADY_REPORTED)?;
        let given = self.deduce_call(id, explicit, types, result, span)?;
        let entity = self.instance(id, &given, span, |checker, name, _| {
            let signature = checker.signature(function, home)?;
            let instance = Overload::Function(checker.new_function(name, signature));
            Ok(Entity::Functions(checker.keep_all(&[instance])))
        })?;
        match entity {
            Entity::Functions(&[Overload::Function(instance)]) => Ok(instance),
            _ => unreachable!("a function template's instances are functions"),
        }
    }

    /// Looks for the body of an instance that was made from a declaration alone.
    pub(super) fn find_separate_definition(&mut self, function: FunctionId) {
        let declared = self.signatures[function.0];
        let ast::Name { text: name, span, .. } = declared.source.name.last.name;
        if declared.source.body.is_some() {
            return;
        }
        for (source, scope) in self.separate_definitions(function, name, span) {
            if let Ok(defined) = self.within(scope, |checker| checker.signature(source, scope))
                && source.body.is_some()
                && source.name.last.name.text == name
                && defined.has_parameters_of(&declared)
                && self.redeclare_function(function, defined).is_ok()
            {
                return;
            }
        }
    }

    /// The texts that may define `function`, each with the scope to check it in.
    fn separate_definitions(
        &mut self,
        function: FunctionId,
        name: &str,
        span: Span,
    ) -> Vec<(&'a ast::Function<'a>, ScopeId)> {
        let scope = self.signatures[function.0].scope;
        let (home, id, arguments, texts) = if let ScopeKind::Struct(owner) =
            self.scopes[scope.0].kind
        {
            let Some((id, arguments)) = self.structs[owner.0].origin else { return Vec::new() };
            (scope, id, arguments.to_vec(), self.templates[id.0].separate_methods.clone())
        } else {
            let Some(home) = self.scopes[scope.0].parent else { return Vec::new() };
            let siblings = self.function_templates(home, name);
            let is_source = |id: &&TemplateId| {
                function_of(self.templates[id.0].source)
                    .is_some_and(|source| std::ptr::eq(source, self.signatures[function.0].source))
            };
            let Some(&id) = siblings.iter().find(is_source) else { return Vec::new() };
            let texts = siblings.iter().map(|id| self.templates[id.0].source).collect();
            if let ScopeKind::Struct(owner) = self.scopes[home.0].kind
                && self.structs[owner.0].origin.is_some()
            {
                return self.separate_method_templates(
                    owner,
                    id,
                    &self.bound_arguments(id, scope),
                    span,
                );
            }
            (home, id, self.bound_arguments(id, scope), texts)
        };
        let given: Vec<_> = arguments.into_iter().map(Some).collect();
        let bind = |text: &'a ast::Template<'a>| {
            let (scope, _) = self.bind(id, text, &given, span).ok()?;
            self.scopes[scope.0].parent = Some(home);
            Some((function_of(text)?, scope))
        };
        texts.into_iter().filter_map(bind).collect()
    }

    /// The same for an instance of the method template `method`, whose struct is an instance too.
    fn separate_method_templates(
        &mut self,
        owner: StructId,
        method: TemplateId,
        arguments: &[Argument<'a>],
        span: Span,
    ) -> Vec<(&'a ast::Function<'a>, ScopeId)> {
        let Some((template, outer_arguments)) = self.structs[owner.0].origin else {
            return Vec::new();
        };
        let [outer_given, given] =
            [outer_arguments, arguments].map(|it| Vec::from_iter(it.iter().copied().map(Some)));
        let texts = self.templates[template.0].separate_methods.clone();
        let bind = |outer: &'a ast::Template<'a>| {
            let Declaration::Template(inner) = outer.declaration else { return None };
            let (outer_scope, _) = self.bind(template, outer, &outer_given, span).ok()?;
            self.scopes[outer_scope.0].parent = Some(self.structs[owner.0].scope);
            let (scope, _) = self.bind(method, inner, &given, span).ok()?;
            self.scopes[scope.0].parent = Some(outer_scope);
            Some((function_of(inner)?, scope))
        };
        texts.into_iter().filter_map(bind).collect()
    }

    /// The arguments that `bind` put into `scope`.
    fn bound_arguments(&self, id: TemplateId, scope: ScopeId) -> Vec<Argument<'a>> {
        let argument = |parameter: &ast::TemplateParameter| match self
            .member_of(scope, parameter.name.text)?
        {
            Entity::Type(ty) => Some(Argument::Type(ty)),
            Entity::Value(value) => self.integer_value(*value).ok().map(Argument::Value),
            _ => None,
        };
        self.templates[id.0].source.parameters.iter().map_while(argument).collect()
    }
}
