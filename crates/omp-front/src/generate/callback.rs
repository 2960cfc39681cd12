//! `declare reduction` and `declare mapper`: the functions that they become, and their look-up.
//!
//! Each declaration gets names of its own. A use lists every visible one, and the item's type
//! selects among them at compile time, which also works in templates and in C.

use warpline_abi::outline::{Outline, Role};
use warpline_omp_syntax::lexer::Lexer;
use warpline_omp_syntax::{Argument, ClauseKind, DirectiveKind, Expr, ReductionOperator};

use super::{Generated, Generator, clause};
use crate::probe::{Scope, ScopeKind};
use crate::sites::Site;

/// One type of a `declare reduction`. Both functions take two untyped pointers.
pub struct UserOperator {
    pub type_name: String,
    pub combiner: String,
    pub initializer: String,
}

/// `function(request, object, flags)` adds the items of one object.
pub struct Mapper {
    pub type_name: String,
    pub function: String,
}

/// Which function of a declaration: its purpose, and the index of its type.
#[derive(Clone, Copy)]
struct Which(&'static str, usize);

const TWO_POINTERS: usize = 2;
const MAPPER_PARAMETERS: usize = 3;

/// C's nested functions are blocks, numbered far above those that [`Generator::number`] gives.
fn block_number(sites_before: usize, Which(purpose, index): Which) -> usize {
    (1 << 30) + (sites_before << 10) + (index << 1) + usize::from(purpose == "initialize")
}

impl<'a> Generator<'a> {
    fn is_in_function(&self, site: &Site) -> bool {
        let innermost = self.facts.scopes_at(site.tokens.start).last();
        innermost.is_some_and(|scope| {
            matches!(scope.kind, ScopeKind::Function { .. } | ScopeKind::Lambda)
        })
    }

    /// The qualifier that reaches the names of a declaration from the current directive, if it is
    /// visible.
    fn qualifier(&self, declaration: &Site) -> Option<String> {
        let (declared_at, here) = (declaration.tokens.start, self.site.tokens.start);
        let scopes = self.facts.scopes_at(declared_at);
        if self.is_in_function(declaration) {
            return (declared_at..self.source.block_end(declared_at))
                .contains(&here)
                .then(String::new);
        }
        if let Some(class) = scopes.last().filter(|scope| scope.kind == ScopeKind::Class) {
            let is_member = |scope: &Scope| match scope.kind {
                ScopeKind::Function { class: start, .. } => start == Some(class.tokens.start),
                _ => false,
            };
            let is_inside =
                class.tokens.contains(&here) || self.facts.scopes_at(here).iter().any(is_member);
            return is_inside.then(String::new);
        }
        let names = scopes.iter().filter_map(|scope| match &scope.kind {
            ScopeKind::Namespace(name) if !name.is_empty() => Some(format!("{name}::")),
            _ => None,
        });
        let global = if self.source.is_cxx() { "::" } else { "" };
        (declared_at <= here).then(|| global.to_owned() + &names.collect::<String>())
    }

    /// The visible declarations of one kind with their qualifiers, the innermost first.
    fn visible(&self, kind: DirectiveKind) -> impl Iterator<Item = (&'a Site, String)> {
        let declarations =
            self.declared.callbacks.iter().rev().filter(move |site| site.directive.kind() == kind);
        declarations.filter_map(|&site| Some((site, self.qualifier(site)?)))
    }

    fn type_alias(site: &Site, index: usize) -> String {
        format!("__omp_type{}_{index}", site.tokens.start)
    }

    fn function_name(site: &Site, Which(purpose, index): Which) -> String {
        format!("__omp_{purpose}{}_{index}", site.tokens.start)
    }

    fn callee(&self, site: &Site, qualifier: &str, which: Which, parameters: usize) -> String {
        let name = Self::function_name(site, which);
        match (self.is_in_function(site), self.source.is_cxx()) {
            (false, _) => format!("{qualifier}{name}"),
            (true, true) => format!("{name}::call"),
            (true, false) => {
                let block = block_number(self.sites.first_from(site.tokens.start), which);
                format!(
                    "((void (*)({})){})",
                    vec!["void *"; parameters].join(", "),
                    call!(Outline::Region, block)
                )
            }
        }
    }

    /// Defines a function of the current directive, whose parameters are untyped pointers.
    fn define_function<const PARAMETERS: usize>(
        &mut self,
        which: Which,
        body: impl FnOnce(&mut Self, &[String; PARAMETERS]) -> Generated,
    ) -> Generated {
        let name = Self::function_name(self.site, which);
        let parameters: [String; PARAMETERS] = std::array::from_fn(|_| self.fresh("parameter"));
        let list = parameters.each_ref().map(|parameter| format!("void *{parameter}")).join(", ");
        let is_local = self.is_in_function(self.site);
        if is_local && !self.source.is_cxx() {
            let block = block_number(self.sites.first_from(self.site.tokens.start), which);
            let outlined = self.outline(block, Role::Function, |this| {
                for parameter in &parameters {
                    code!(this, "void *{parameter} = {};", call!(Outline::PointerParameter));
                }
                body(this, &parameters)
            });
            return outlined.map(drop);
        }
        if is_local {
            code!(self, "struct {name} {{ static void call({list})");
        } else {
            code!(self, "static __inline__ void {name}({list})");
        }
        let result = self.scoped(|this| body(this, &parameters));
        self.write(if is_local { "};" } else { "" });
        result
    }

    /// Makes a special name, such as `omp_out`, mean the object that a parameter points to.
    fn name_object(&mut self, name: &str, type_name: &str, pointer: &str) {
        self.rename(name, &format!("(*({type_name} *){pointer})"));
        self.rename(&format!("decltype({name})"), type_name);
    }

    pub(super) fn declare_reduction(&mut self, types: &[Expr]) -> Generated {
        let clauses = &self.site.directive.clauses;
        let combiner = clause!(clauses, ClauseKind::Combiner { expression } => expression);
        let initializer = clause!(clauses, ClauseKind::Initializer { expression } => expression);
        for (index, type_name) in types.iter().enumerate() {
            let alias = Self::type_alias(self.site, index);
            code!(self, "typedef __typeof__({}) {alias};", self.code_for(&type_name.text));
            self.define_function(Which("combine", index), |this, [out, input]| {
                this.name_object("omp_out", &alias, out);
                this.name_object("omp_in", &alias, input);
                code!(this, "{};", this.value_or(combiner, ""));
                Ok(())
            })?;
            self.define_function(Which("initialize", index), |this, [private, original]| {
                this.name_object("omp_priv", &alias, private);
                this.name_object("omp_orig", &alias, original);
                this.initialize(&alias, private, initializer);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn initialize(&mut self, type_name: &str, storage: &str, initializer: Option<&Expr>) {
        let text = initializer.map_or("", |initializer| &initializer.text);
        let mut words = Lexer::new(text);
        let declares = words.next().is_some_and(|first| first.text(text) == "omp_priv");
        let rest = words.next().filter(|_| declares).map(|second| &text[second.start as usize..]);
        let value =
            rest.map(|rest| (rest.starts_with('='), self.code_for(rest.trim_start_matches('='))));
        match (self.source.is_cxx(), &value) {
            (true, Some((true, value))) if !value.starts_with('{') => {
                code!(self, "::new (__omp_place(), {storage}) {type_name}({value});");
            }
            (true, Some((_, value))) => {
                code!(self, "::new (__omp_place(), {storage}) {type_name} {value};")
            }
            (true, None) => code!(self, "::new (__omp_place(), {storage}) {type_name}();"),
            (false, Some((_, value))) => {
                let initial = self.define(type_name, "initial", value);
                code!(self, "__builtin_memcpy({storage}, &{initial}, sizeof {initial});");
            }
            (false, None) => code!(self, "__builtin_memset({storage}, 0, sizeof({type_name}));"),
        }
        if value.is_none() {
            code!(self, "{};", self.code_for(text));
        }
    }

    pub(super) fn user_operators(&self, wanted: &ReductionOperator) -> Vec<UserOperator> {
        let wanted = wanted.spelling().rsplit(':').next().unwrap_or_default().trim();
        let mut found = Vec::new();
        for (site, qualifier) in self.visible(DirectiveKind::DeclareReduction) {
            if let Argument::Operator { operator, types } = &site.directive.argument
                && operator.spelling() == wanted
            {
                found.extend((0..types.len()).map(|index| UserOperator {
                    type_name: format!("{qualifier}{}", Self::type_alias(site, index)),
                    combiner: self.callee(site, &qualifier, Which("combine", index), TWO_POINTERS),
                    initializer: self.callee(
                        site,
                        &qualifier,
                        Which("initialize", index),
                        TWO_POINTERS,
                    ),
                }));
            }
        }
        found
    }

    pub(super) fn declare_mapper(&mut self, type_name: &Expr, variable: &Expr) -> Generated {
        let alias = Self::type_alias(self.site, 0);
        code!(self, "typedef __typeof__({}) {alias};", self.code_for(&type_name.text));
        self.define_function(Which("map", 0), |this, [request, object, flags]| {
            this.name_object(&variable.text, &alias, object);
            this.mapper_items(request, &variable.text, &format!("(unsigned)(unsigned long){flags}"))
        })
    }

    /// The visible mappers of a name, or the default ones.
    pub(super) fn mappers(&self, wanted: Option<&Expr>) -> Vec<Mapper> {
        let wanted = wanted.map(|name| name.text.rsplit(':').next().unwrap_or_default().trim());
        let is_wanted = |(site, _): &(&Site, String)| match &site.directive.argument {
            Argument::Mapper { name, .. } => name.as_ref().map(|name| &*name.text) == wanted,
            _ => false,
        };
        let mapper = |(site, qualifier): (&Site, String)| Mapper {
            type_name: format!("{qualifier}{}", Self::type_alias(site, 0)),
            function: self.callee(site, &qualifier, Which("map", 0), MAPPER_PARAMETERS),
        };
        self.visible(DirectiveKind::DeclareMapper).filter(is_wanted).map(mapper).collect()
    }
}
