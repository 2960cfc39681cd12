//! `declare variant`: which variants each function has, and which of them a call may mean.

mod blocks;
mod calls;
mod choosers;

use std::collections::HashMap;

use warpline_c_facts::{Facts, Function, FunctionDeclaration, ScopeKind};
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::text::{Site, Tokens};
use warpline_omp_syntax::{
    AdjustOperation, Argument, ClauseKind, ClauseName, ContextSelector, Directive, DirectiveKind,
    Expr, InteropType, TraitSet,
};

pub use self::blocks::VariantBlocks;
use self::calls::Callees;
pub use self::calls::{Call, Choice, Dispatch};
pub use self::choosers::{Chooser, RADIX};
use crate::planner::Planner;
use crate::selection::requirements;
use crate::{Condition, Context, Planned, Unit, selector_of};

pub struct Variant<'a> {
    /// Code for the function to call instead.
    pub name: String,
    /// Whether `name` takes the place of the base's name only, and keeps its object or qualifiers.
    is_beside_base: bool,
    /// The class that a member is to be looked up in, since a derived one may hide it.
    pub class: Option<String>,
    selector: ContextSelector,
    /// What `dispatch` does to the argument at each position.
    pub adjustments: Vec<(usize, AdjustOperation)>,
    /// The interop objects that `dispatch` passes after the `named_parameters`.
    pub appended: Vec<InteropType>,
    /// Of the base function or, for one that a block defines, the variant, which has the base's type.
    pub declaration: &'a FunctionDeclaration,
    /// Whether it is a template that gets the base function's template arguments.
    pub takes_template_arguments: bool,
    /// If its base function has a chooser: the declaration which that follows, and this variant's digit.
    pub chooser: Option<(&'a FunctionDeclaration, usize)>,
    /// Why its base function can have none.
    obstacle: Option<&'static str>,
    /// The definition in a block, inside which it does not apply.
    definition: Option<Tokens>,
}

impl Variant<'_> {
    pub fn is_variadic(&self) -> bool {
        self.declaration.function.is_variadic
    }

    /// Whether a name with this last qualifier may be that of its base function.
    fn may_be_in(&self, qualifier: &str) -> bool {
        let scopes = self.declaration.qualified_name.as_ref().map(|name| words_of(name));
        self.declaration.function.is_member || scopes.is_some_and(|all| all.contains(&qualifier))
    }

    /// Whether code at a token cannot name it, unless by argument-dependent look-up.
    fn comes_after(&self, token: usize) -> bool {
        !self.declaration.function.is_member && self.declaration.token > token
    }

    fn replaces(&self, function: &Function) -> bool {
        match self.definition {
            Some(_) => {
                function.signature == self.declaration.function.signature
                    && function.scope == self.declaration.function.scope
            }
            None => function.first_declared == self.declaration.function.first_declared,
        }
    }
}

pub struct Variants<'a> {
    unit: Unit<'a>,
    requirements: Vec<ClauseName>,
    /// By their base function's name.
    by_name: HashMap<&'a str, Vec<Variant<'a>>>,
    callees: Callees,
}

/// The first function that is declared after a directive.
fn function_after(facts: &Facts, token: usize) -> Option<&FunctionDeclaration> {
    facts.functions.iter().find(|function| function.tokens.end > token && function.token >= token)
}

/// The full name of the function that `name` means beside a base function, if the probe saw it.
fn from_global_namespace(name: &str, base: &FunctionDeclaration, facts: &Facts) -> Option<String> {
    let (own, name) = (base.qualified_name.as_deref()?, words_of(name).concat());
    let scopes = own.rmatch_indices("::").map(|(colons, _)| &own[..colons + 2]).chain([""]);
    let is_declared = |full: &String| {
        let mut namesakes =
            facts.functions.iter().filter(|it| it.qualified_name.as_ref() == Some(full));
        namesakes.any(|it| it.function.is_member || it.token < base.token)
    };
    let found = scopes.map(|scope| format!("{scope}{name}")).find(is_declared);
    found.filter(|full| !full.contains('(')).map(|full| format!("::{full}"))
}

/// Each item of `adjust_args`, with its position among the base's parameters if it has one.
fn adjustments<'d>(
    directive: &'d Directive,
    base: &FunctionDeclaration,
) -> Vec<(&'d Expr, Option<usize>, AdjustOperation)> {
    let position = |item: &Expr| {
        let by_name = base.parameters.iter().position(|each| each.name == item.text);
        by_name.or(item.literal().and_then(|number| (number as usize).checked_sub(1)))
    };
    let mut found = Vec::new();
    for clause in &directive.clauses {
        if let ClauseKind::AdjustArgs { operation, parameters } = &clause.kind {
            found.extend(parameters.iter().map(|item| (item, position(item), *operation)));
        }
    }
    found
}

impl<'a> Variant<'a> {
    fn of_site(
        site: &Site,
        base: &'a FunctionDeclaration,
        Unit { source, facts, .. }: Unit,
    ) -> Option<Self> {
        let directive = &site.directive;
        let Argument::Name(name) = &directive.argument else { return None };
        let name = name.text.trim_start_matches(['&', ' ']);
        let (mut name, mut arguments) =
            name.split_at(name.find('<').filter(|_| name.ends_with('>')).unwrap_or(name.len()));
        // The call gives or deduces the base's template arguments.
        let own: Vec<_> = base.template_parameters.iter().map(|each| &*each.name).collect();
        if words_of(arguments).concat() == format!("<{}>", own.join(",")) {
            arguments = "";
        }
        let (mut qualified, mut class) = (None, None);
        if base.function.has_this {
            name = name.rsplit("::").next().unwrap_or(name);
            let scope = facts.innermost_scope(site.tokens.start).map(|scope| &scope.kind);
            if let Some(ScopeKind::Class(own)) = scope
                && words_of(own).len() == 1
            {
                class = Some(own.clone());
            }
        } else if source.is_cxx() {
            qualified = from_global_namespace(name, base, facts);
        }
        let plain = name.rsplit("::").next().unwrap_or(name).trim();
        let is_template = |it: &FunctionDeclaration| {
            it.function.name == plain && !it.template_parameters.is_empty()
        };
        let adjustments = adjustments(directive, base).into_iter();
        let appended = clause!(directive.clauses, AppendArgs.interops);
        Some(Variant {
            is_beside_base: qualified.is_none() && !name.contains("::"),
            name: qualified.unwrap_or(name.to_owned()) + arguments,
            class,
            selector: selector_of(directive)?.clone(),
            adjustments: adjustments.filter_map(|(_, at, how)| Some((at?, how))).collect(),
            appended: appended.cloned().unwrap_or_default(),
            declaration: base,
            takes_template_arguments: arguments.is_empty()
                && facts.functions.iter().any(is_template),
            chooser: None,
            obstacle: None,
            definition: None,
        })
    }
}

impl<'a> Variants<'a> {
    pub fn gather(unit: Unit<'a>) -> Self {
        let Unit { source, sites, facts, blocks } = unit;
        let mut variants: HashMap<&str, Vec<Variant>> = HashMap::new();
        for site in &sites.all {
            if site.directive.kind() == DirectiveKind::DeclareVariant
                && !blocks.is_elided(site.tokens.start)
                && let Some(base) = function_after(facts, site.tokens.end)
            {
                let known = variants.entry(source.word(base.token)).or_default();
                known.extend(Variant::of_site(site, base, unit));
            }
        }
        variants.values_mut().for_each(|namesakes| choosers::assign(unit, namesakes));
        for (&token, variant) in &blocks.variants {
            let Some(own) = facts.functions.iter().find(|function| function.token == token) else {
                continue;
            };
            variants.entry(source.word(token)).or_default().push(Variant {
                name: variant.name.clone(),
                is_beside_base: true,
                class: None,
                selector: variant.selector.clone(),
                adjustments: Vec::new(),
                appended: Vec::new(),
                declaration: own,
                takes_template_arguments: false,
                chooser: None,
                obstacle: None,
                definition: Some(own.tokens.clone()),
            });
        }
        Variants {
            unit,
            requirements: requirements(sites),
            by_name: variants,
            callees: Callees::gather(unit),
        }
    }

    /// When the selectors that pass a test match, and their score.
    fn matches(
        &self,
        variant: &Variant,
        constructs: &[DirectiveKind],
        test: impl Fn(TraitSet) -> bool,
    ) -> (Condition, u64) {
        let (mut selector, value) =
            (variant.selector.clone(), &|value: &Expr| self.unit.value(value));
        selector.selectors.retain(|each| test(each.set));
        Context { constructs, requirements: &self.requirements, value }.matches(&selector)
    }
}

impl Planner<'_, '_> {
    pub fn check_variant(&self, directive: &Directive) -> Planned {
        let base = function_after(self.facts, self.site.tokens.end)
            .ok_or_else(|| self.error("`declare variant` must be followed by a function"))?;
        if base.is_special {
            return Err(self.error(
                "a virtual function, a constructor, a destructor or an operator cannot have variants",
            ));
        }
        if let Argument::Name(name) = &directive.argument
            && let [word] = words_of(&name.text)[..]
            && self.facts.functions.iter().all(|it| it.function.name != word)
            && (0..self.source.tokens.len()).all(|at| self.source.word(at) != word)
        {
            return Err(error_at!(name.span, "no function named `{name}` is declared"));
        }
        let selector = selector_of(directive);
        let mut variants =
            self.variants.by_name.get(self.source.word(base.token)).into_iter().flatten();
        if let Some(expression) = selector.and_then(|it| choosers::use_of_parameters(it, base))
            && let Some(obstacle) =
                variants.find(|it| it.replaces(&base.function)).and_then(|it| it.obstacle)
        {
            let error = error_at!(
                expression.span,
                "a selector that uses the function's parameters is not supported {obstacle}"
            );
            return Err(error.help("test it in the function, or around the call"));
        }
        let is_for_dispatch = directive.selectors().any(|each| each.name == "dispatch");
        for clause in directive.clauses.iter().filter(|_| !is_for_dispatch) {
            if matches!(clause.kind, ClauseKind::AdjustArgs { .. } | ClauseKind::AppendArgs { .. })
            {
                return Err(error_at!(
                    clause.span,
                    "`{}` needs `match(construct={{dispatch}})`",
                    clause.name()
                ));
            }
        }
        match adjustments(directive, base).into_iter().find(|(_, position, _)| position.is_none()) {
            Some((item, ..)) => {
                Err(error_at!(item.span, "`{item}` is not a parameter of `{}`", base.function.name))
            }
            None => Ok(()),
        }
    }
}
