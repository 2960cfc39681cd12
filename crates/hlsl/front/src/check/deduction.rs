//! Deduces template arguments by matching the text of a parameter against a type.

use warpline_diagnostics::Span;

use super::Checker;
use super::templates::function_of;
use crate::ast::{self, BaseType, ExpressionKind, TemplateArgument};
use crate::predeclared::Predeclared;
use crate::report::{Result, fail};
use crate::symbols::{Argument, Entity, ScopeId, Template, TemplateId};
use crate::types::{Numeric, Shape, Type};

struct Deduction<'a> {
    parameters: &'a [ast::TemplateParameter<'a>],
    found: Vec<Option<Argument<'a>>>,
    /// How many leading arguments were written out, and are not deduced.
    explicit: usize,
    /// A parameter for which two different arguments were found.
    conflict: Option<(usize, Argument<'a>)>,
    /// How much of the matched types the patterns spell out. More is more specialised.
    structure: usize,
}

impl<'a> Deduction<'a> {
    fn new(parameters: &'a [ast::TemplateParameter<'a>], explicit: &[Argument<'a>]) -> Self {
        let mut found: Vec<_> = explicit.iter().copied().map(Some).collect();
        found.resize(parameters.len().max(found.len()), None);
        Deduction { parameters, found, explicit: explicit.len(), conflict: None, structure: 0 }
    }

    /// Gives the parameter that `path` names its argument, if it names one.
    fn assign(&mut self, path: &ast::Path, argument: Argument<'a>) -> bool {
        let position =
            self.parameters.iter().position(|found| found.name.text == path.last.name.text);
        let Some(index) = position.filter(|_| !path.is_qualified()) else { return false };
        match self.found[index] {
            None => self.found[index] = Some(argument),
            Some(known) if index >= self.explicit && known.key() != argument.key() => {
                self.conflict = Some((index, argument));
            }
            Some(_) => self.structure += 1,
        }
        true
    }

    fn value(&mut self, pattern: &ast::Expression, value: i128) {
        if !matches!(pattern.kind, ExpressionKind::Name(path) if self.assign(path, Argument::Value(value)))
        {
            self.structure += 2;
        }
    }

    /// Strips the array dimensions of a pattern from `ty`.
    fn dimensions(&mut self, dimensions: ast::Dimensions, mut ty: Type<'a>) -> Option<Type<'a>> {
        for size in dimensions {
            let Type::Array(element, length) = ty else { return None };
            if let (Some(size), Some(length)) = (size, length) {
                self.value(size, length.into());
            }
            self.structure += 2;
            ty = *element;
        }
        Some(ty)
    }
}

impl<'a> Checker<'a, '_> {
    fn deduce_type(
        &mut self,
        deduction: &mut Deduction<'a>,
        pattern: &ast::TypeName<'a>,
        ty: Type<'a>,
    ) {
        if let (BaseType::Named(path), Some(ty)) =
            (&pattern.base, deduction.dimensions(pattern.dimensions, ty))
        {
            self.deduce_path(deduction, path, ty);
        }
    }

    fn deduce_path(&mut self, deduction: &mut Deduction<'a>, path: &ast::Path<'a>, ty: Type<'a>) {
        if deduction.assign(path, Argument::Type(ty.into())) {
            return;
        }
        deduction.structure += 2;
        // Nothing is deduced through `A<T>::B`.
        if let Some(patterns) = path.last.arguments
            && path.qualifiers.iter().all(|segment| segment.arguments.is_none())
            && let Ok(template) = self.find(path)
            && let Some(arguments) = self.arguments_in(template, ty)
        {
            self.deduce_arguments(deduction, patterns, &arguments);
        }
    }

    /// The arguments with which `template` gives `ty`, or one of its bases.
    fn arguments_in(&mut self, template: Entity<'a>, ty: Type<'a>) -> Option<Vec<Argument<'a>>> {
        let of_type = |ty: Type<'a>| Argument::Type(ty.into());
        match (template, ty) {
            (Entity::Predeclared(family), Type::Numeric(Numeric { primitive, shape })) => {
                let sizes = match (family, shape) {
                    (Predeclared::Vector, Shape::Vector(length)) => vec![length],
                    (Predeclared::Matrix, Shape::Matrix(rows, columns)) => vec![rows, columns],
                    _ => return None,
                };
                let sizes = sizes.into_iter().map(|size| Argument::Value(size.into()));
                Some(std::iter::once(of_type(Type::scalar(primitive))).chain(sizes).collect())
            }
            (Entity::Predeclared(Predeclared::Resource { .. }), Type::Resource(resource)) => {
                Some(vec![of_type(resource.element)])
            }
            (Entity::Predeclared(Predeclared::Vulkan(family)), _) => {
                self.vulkan_arguments(family, ty)
            }
            (Entity::Template(alias), _)
                if let Template { source, scope, .. } = self.templates[alias.0]
                    && let ast::Declaration::Aliases(aliased) = source.declaration =>
            {
                let mut deduction = Deduction::new(source.parameters, &[]);
                let deduce = |checker: &mut Self| {
                    checker.within(scope, |checker| {
                        checker.deduce_type(&mut deduction, &aliased.ty, ty)
                    });
                    Ok(())
                };
                self.instantiating("an alias", source.span, deduce).ok()?;
                deduction.found.into_iter().collect()
            }
            (Entity::Template(wanted), Type::Struct(id)) => match self.structs[id.0].origin {
                Some((origin, arguments)) if origin == wanted => Some(arguments.to_vec()),
                _ => self.structs[id.0]
                    .bases
                    .clone()
                    .into_iter()
                    .find_map(|base| self.arguments_in(template, Type::Struct(base))),
            },
            _ => None,
        }
    }

    fn deduce_arguments(
        &mut self,
        deduction: &mut Deduction<'a>,
        patterns: &[TemplateArgument<'a>],
        arguments: &[Argument<'a>],
    ) {
        for (pattern, argument) in patterns.iter().zip(arguments) {
            match (*pattern, *argument) {
                (TemplateArgument::Type(pattern), Argument::Type(ty)) => {
                    self.deduce_type(deduction, pattern, ty.ty)
                }
                (TemplateArgument::Value(pattern), Argument::Value(value)) => {
                    deduction.value(pattern, value)
                }
                _ => {}
            }
        }
    }

    fn deduce_parameters(
        &mut self,
        id: TemplateId,
        explicit: &[Argument<'a>],
        types: &[Type<'a>],
    ) -> Deduction<'a> {
        let Template { source, scope, .. } = self.templates[id.0];
        let mut deduction = Deduction::new(source.parameters, explicit);
        let parameters = function_of(source).map_or(&[][..], |function| function.parameters);
        self.within(scope, |checker| {
            for (parameter, ty) in parameters.iter().zip(types) {
                if let Some(ty) = deduction.dimensions(parameter.declarator.dimensions, *ty) {
                    checker.deduce_type(&mut deduction, &parameter.ty, ty);
                }
            }
        });
        deduction
    }

    /// The arguments of a function template, as far as these types give them.
    pub(super) fn deduce_call(
        &mut self,
        id: TemplateId,
        explicit: &[Argument<'a>],
        types: &[Type<'a>],
        result: Option<Type<'a>>,
        span: Span,
    ) -> Result<Vec<Option<Argument<'a>>>> {
        let mut deduction = self.deduce_parameters(id, explicit, types);
        if let (Some(function), Some(result)) = (function_of(self.templates[id.0].source), result) {
            self.deduce_type(&mut deduction, &function.result, result);
        }
        let Some((index, second)) = deduction.conflict else { return Ok(deduction.found) };
        let describe = |argument: Option<Argument<'a>>| match argument {
            Some(Argument::Type(ty)) => self.describe(ty.ty),
            other => other.map_or(0, |value| value.key().1).to_string(),
        };
        let (name, first) =
            (deduction.parameters[index].name.text, describe(deduction.found[index]));
        fail(
            span,
            format!("`{name}` would have to be both `{first}` and `{}`", describe(Some(second))),
        )
    }

    /// How specialised a function template is for these argument types.
    pub(super) fn specificity(&mut self, id: TemplateId, types: &[Type<'a>]) -> usize {
        self.deduce_parameters(id, &[], types).structure
    }

    /// If the specialisation `special` of `id`, written with `pattern`, fits `arguments`: the scope
    /// with its own parameters bound, and a number that is lower the more specialised it is.
    pub(super) fn match_pattern(
        &mut self,
        id: TemplateId,
        special: &'a ast::Template<'a>,
        pattern: &[TemplateArgument<'a>],
        arguments: &[Argument<'a>],
        span: Span,
    ) -> Option<(ScopeId, usize)> {
        let Template { source, scope: home, .. } = self.templates[id.0];
        let mut deduction = Deduction::new(special.parameters, &[]);
        self.within(home, |checker| checker.deduce_arguments(&mut deduction, pattern, arguments));
        if deduction.conflict.is_some() || deduction.found.iter().any(Option::is_none) {
            return None;
        }
        let (scope, _) = self.bind(id, special, &deduction.found, span).ok()?;
        let spelled = self.within(scope, |checker| checker.template_arguments(pattern)).ok()?;
        let (_, spelled) =
            self.bind(id, source, &Vec::from_iter(spelled.into_iter().map(Some)), span).ok()?;
        let generality =
            if special.parameters.is_empty() { 0 } else { usize::MAX - deduction.structure };
        spelled
            .iter()
            .map(Argument::key)
            .eq(arguments.iter().map(Argument::key))
            .then_some((scope, generality))
    }
}
