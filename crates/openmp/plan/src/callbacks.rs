//! Finds the `declare reduction`, `declare induction` or `declare mapper` that a clause means.
//!
//! The plan lists the declarations that ordinary look-up reaches, and the item's type selects among them in
//! each instance of a template. In C++ the list ends with what only that type can lead to.

use std::cmp::Reverse;

use warpline_c_facts::{ClassId, Scope, ScopeKind, Shape, Variable};
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::text::Site;
use warpline_omp_syntax::{Argument, DirectiveKind, Expr, Step};

use crate::planner::Planner;
use crate::{Planned, mapper_name};

/// The declarations among which a type selects.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    /// Whether a declaration serves its own type alone, and no derived class.
    pub is_exact: bool,
    /// The innermost first.
    pub visible: Vec<Callback>,
    /// The number of the name, if more may be found by argument-dependent look-up or in `class`.
    pub by_type: Option<usize>,
    /// A qualifier that is not its class's own name, but a template's parameter, an alias or a derived class.
    pub class: Option<String>,
}

/// One type of one declaration.
#[derive(Clone, Debug)]
pub struct Callback {
    /// The directive's first token.
    pub token: usize,
    pub index: usize,
    /// What reaches into its scope. One inside a function has none.
    pub qualifier: Option<String>,
}

/// How argument-dependent look-up goes from one type to its declaration.
#[derive(Clone, Debug)]
pub struct Offer {
    /// That of the declared name.
    pub number: usize,
    pub is_exact: bool,
    pub is_in_class: bool,
    /// The type is that class, or is made of it.
    pub is_friend: bool,
}

/// The mappers for some objects.
#[derive(Clone, Debug, Default)]
pub struct Mappers {
    pub name: Option<Expr>,
    pub own: Lookup,
    /// For the bases and members of an object that has none of its own.
    pub defaults: Lookup,
    /// In C: the way to each outermost member that has a default mapper, as names with their ranks.
    pub members: Vec<Vec<(String, usize)>>,
}

impl Lookup {
    pub fn is_empty(&self) -> bool {
        self.visible.is_empty() && self.by_type.is_none()
    }
}

/// What a declaration declares. That of the default mapper is empty.
pub fn name_of(site: &Site) -> (DirectiveKind, &str) {
    let name = match &site.directive.argument {
        Argument::Operator { operator, .. } => operator.spelling(),
        Argument::Mapper { name: Some(name), .. } => &name.text,
        _ => "",
    };
    (site.directive.kind(), name)
}

/// The names of the namespaces among some scopes, but for those that look-up sees through.
fn namespaces<'s>(scopes: &[&'s Scope]) -> Vec<&'s str> {
    let names = scopes.iter().filter_map(|scope| match &scope.kind {
        ScopeKind::Namespace(name) if !name.is_empty() => Some(name.as_str()),
        _ => None,
    });
    names.collect()
}

impl Planner<'_, '_> {
    pub fn look_up(&self, kind: DirectiveKind, name: &str) -> Lookup {
        let (qualifier, plain) = name.split_at(name.rfind("::").map_or(0, |colons| colons + 2));
        let all = self
            .declared
            .callbacks
            .iter()
            .rev()
            .filter(|site| name_of(site) == (kind, plain.trim()));
        let reach = |site| match qualifier {
            "" => self.reach(site),
            _ => self.is_member_of(site, qualifier).then(|| (0, Some(qualifier.to_owned()))),
        };
        let mut reached: Vec<_> = all.filter_map(|&site| Some((site, reach(site)?))).collect();
        reached.sort_by_key(|(_, (depth, _))| Reverse(*depth));
        let mut visible = Vec::new();
        for (site, (_, qualifier)) in reached {
            let count = match &site.directive.argument {
                Argument::Operator { types, .. } => types.len(),
                _ => 1,
            };
            let token = site.tokens.start;
            visible.extend((0..count).map(|index| Callback {
                token,
                index,
                qualifier: qualifier.clone(),
            }));
        }
        let is_open =
            kind != DirectiveKind::DeclareInduction && (qualifier.is_empty() || visible.is_empty());
        let by_type = self.name_number((kind, plain.trim())).filter(|_| is_open);
        Lookup {
            is_exact: kind == DirectiveKind::DeclareMapper,
            visible,
            by_type,
            class: qualifier.strip_suffix("::").map(str::to_owned),
        }
    }

    /// For each type of the current declaration, unless nothing outside its function can find it.
    pub fn offers(&self) -> Vec<Offer> {
        let number = self.name_number(name_of(self.site));
        let Some(number) = number.filter(|_| !self.unit.is_in_function(self.site)) else {
            return Vec::new();
        };
        let (types, is_exact) = match &self.site.directive.argument {
            Argument::Operator { types, .. } => (&types[..], false),
            Argument::Mapper { type_name, .. } => (std::slice::from_ref(type_name), true),
            _ => (&[][..], false),
        };
        let class = match self.facts.innermost_scope(self.site.tokens.start) {
            Some(Scope { kind: ScopeKind::Class(name), .. }) => Some(name.as_str()),
            _ => None,
        };
        let is_friend = |it: &Expr| class.is_some_and(|name| words_of(&it.text).contains(&name));
        types
            .iter()
            .map(|it| Offer {
                number,
                is_exact,
                is_in_class: class.is_some(),
                is_friend: is_friend(it),
            })
            .collect()
    }

    /// The number that stands for a name in argument-dependent look-up, if that can find it.
    fn name_number(&self, name: (DirectiveKind, &str)) -> Option<usize> {
        let mut all = self.declared.callbacks.iter();
        let number = all.position(|site| name_of(site) == name && !self.unit.is_in_function(site));
        number.filter(|_| self.source.is_cxx())
    }

    /// If a plain name finds a declaration: how deep its scope is, and what reaches into that.
    fn reach(&self, declaration: &Site) -> Option<(usize, Option<String>)> {
        let (declared_at, here) = (declaration.tokens.start, self.site.tokens.start);
        let (scopes, own) = (self.facts.scopes_at(declared_at), self.facts.scopes_at(here));
        let is_in_force = |token| (token..self.source.block_end(token)).contains(&here);
        if self.unit.is_in_function(declaration) {
            return is_in_force(declared_at).then_some((usize::MAX, None));
        } else if let Some(Scope { kind: ScopeKind::Class(_), tokens }) = scopes.last() {
            let distance = own.iter().find_map(|scope| match &scope.kind {
                ScopeKind::Function { classes, .. } => {
                    classes.iter().position(|&it| it == tokens.start)
                }
                _ => None,
            });
            let distance = tokens.contains(&here).then_some(0).or(distance)?;
            return Some((usize::MAX - 1 - distance, Some(String::new())));
        }
        let names = namespaces(&scopes);
        let mut used = self.facts.used_namespaces.iter();
        let depth = match names.join("::") {
            _ if declared_at > here => return None,
            _ if namespaces(&own).starts_with(&names) => names.len() + 1,
            full => used.any(|(token, name)| *name == full && is_in_force(*token)).then_some(0)?,
        };
        let global = if self.source.is_cxx() { "::" } else { "" };
        Some((depth, Some(names.iter().fold(global.to_owned(), |path, name| path + name + "::"))))
    }

    /// Whether a qualifier ends with the name of the class or the namespace of a declaration.
    fn is_member_of(&self, declaration: &Site, qualifier: &str) -> bool {
        let without_arguments = qualifier.split('<').next().unwrap_or_default();
        let scopes = self.facts.scopes_at(declaration.tokens.start);
        let own = match scopes.last().map(|scope| &scope.kind) {
            Some(ScopeKind::Class(name)) => Some(name.as_str()),
            _ => namespaces(&scopes).pop(),
        };
        own == words_of(without_arguments).into_iter().rfind(|&word| word != "::")
            && !self.unit.is_in_function(declaration)
            && declaration.tokens.start < self.site.tokens.start
    }

    /// The mappers of a name, or the default ones, for what some steps lead to from a variable.
    pub fn mappers(
        &self,
        name: Option<&Expr>,
        root: &Variable,
        steps: &[Step],
    ) -> Planned<Mappers> {
        let [own, defaults] = [name.map_or("", |name| &name.text), ""]
            .map(|it| self.look_up(DirectiveKind::DeclareMapper, it));
        if let Some(name) = name.filter(|_| own.is_empty()) {
            return Err(error_at!(name.span, "no mapper named `{name}` is visible here"));
        }
        let members = self.class_after(root, steps).map(|class| self.mapped_members(class));
        Ok(Mappers { name: name.cloned(), own, defaults, members: members.unwrap_or_default() })
    }

    pub fn has_default_mappers(&self) -> bool {
        self.declared
            .callbacks
            .iter()
            .any(|site| name_of(site) == (DirectiveKind::DeclareMapper, ""))
    }

    pub fn has_default_mapper(&self, class: ClassId) -> bool {
        let origin = |class: ClassId| self.facts.classes[class.0].first_declared;
        self.declared.callbacks.iter().any(|site| {
            name_of(site) == (DirectiveKind::DeclareMapper, "")
                && self.facts.named_class(&mapper_name(site)).map(origin) == Some(origin(class))
        })
    }

    /// In C: the class of the object, or of the array's elements, that some steps lead to from a variable.
    fn class_after(&self, root: &Variable, steps: &[Step]) -> Option<ClassId> {
        let (mut class, mut shapes) = (root.class?, &root.shapes[..]);
        for step in steps {
            match step {
                Step::Member(name) | Step::Arrow(name) => {
                    let field =
                        self.facts.classes[class.0].fields.iter().find(|it| it.name == *name)?;
                    (class, shapes) = (field.class, &field.shapes);
                }
                _ => shapes = shapes.get(1..).filter(|rest| !rest.is_empty())?,
            }
        }
        (!shapes.contains(&Shape::Pointer)).then_some(class)
    }

    fn mapped_members(&self, class: ClassId) -> Vec<Vec<(String, usize)>> {
        let fields = self.facts.classes[class.0].fields.iter();
        let held = fields.filter(|field| !field.shapes.contains(&Shape::Pointer));
        held.flat_map(|field| {
            let inner = if self.has_default_mapper(field.class) {
                vec![Vec::new()]
            } else {
                self.mapped_members(field.class)
            };
            inner
                .into_iter()
                .map(|rest| [vec![(field.name.clone(), field.shapes.len() - 1)], rest].concat())
        })
        .collect()
    }
}
