//! Declares names in scopes, and looks them up.

use warpline_shader_ir::Builtin;

use super::Checker;
use super::binding_time::END;
use super::builtins::is_builtin;
use crate::ast::{Name, Path, Segment};
use crate::predeclared::{Predeclared, unsupported_function};
use crate::report::{Failure, Result, error, fail, unsupported};
use crate::symbols::{Entity, QualifiedType, Scope, ScopeId, ScopeKind};
use crate::typed::Expression;
use crate::types::Type;

impl<'a> Checker<'a, '_> {
    pub(super) fn new_scope(&mut self, kind: ScopeKind, name: &'a str) -> ScopeId {
        self.scopes.push(Scope::new(kind, Some(self.scope), name));
        ScopeId(self.scopes.len() - 1)
    }

    pub(super) fn within<T>(&mut self, scope: ScopeId, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = work(self);
        self.scope = outer;
        result
    }

    pub(super) fn in_local_scope<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.new_scope(ScopeKind::Local, self.scopes[self.scope.0].name);
        self.within(scope, work)
    }

    pub(super) fn scope_kind(&self) -> ScopeKind {
        self.scopes[self.scope.0].kind
    }

    /// `name` with the namespaces and structs around the current scope.
    pub(super) fn qualified(&self, name: &'a str) -> &'a str {
        match self.scopes[self.scope.0].name {
            "" => name,
            outer => self.keep_text(&format!("{outer}::{name}")),
        }
    }

    pub(super) fn declared_here(&self, name: &str) -> Option<Entity<'a>> {
        self.scopes[self.scope.0].names.get(name).map(|(entity, _)| *entity)
    }

    pub(super) fn declare(&mut self, name: Name<'a>, entity: Entity<'a>) -> Result<()> {
        let entity = match (self.scopes[self.scope.0].names.get(name.text), entity) {
            _ if name.text.is_empty() => return Ok(()),
            (None, _) => entity,
            (Some((Entity::Poisoned, _)), _) => return Ok(()),
            (Some((Entity::Functions(known), _)), Entity::Functions(new)) => {
                let new = new.iter().filter(|overload| !known.contains(overload));
                Entity::Functions(self.keep_all(&Vec::from_iter(known.iter().chain(new).copied())))
            }
            (Some((Entity::Type(known), _)), Entity::Type(new)) if known.ty == new.ty => entity,
            (Some((_, earlier)), _) => {
                let message = format!("`{}` is already defined", name.text);
                return Err(error(name.span, message).label(*earlier, "defined here").into());
            }
        };
        self.redeclare(name, entity);
        Ok(())
    }

    pub(super) fn redeclare(&mut self, name: Name<'a>, entity: Entity<'a>) {
        let scope = &mut self.scopes[self.scope.0];
        scope.names.insert(name.text, (entity, name.span));
        if scope.kind == ScopeKind::Namespace {
            scope.history.entry(name.text).or_default().push((name.position, entity));
        }
    }

    pub(super) fn declare_value(&mut self, name: Name<'a>, value: Expression<'a>) -> Result<()> {
        self.declare(name, Entity::Value(self.keep(value)))
    }

    pub(super) fn poison_on_failure(&mut self, path: &Path<'a>, result: Result<()>) -> Result<()> {
        if result.is_err() && self.declared_here(path.last.name.text).is_none() {
            self.redeclare(path.last.name, Entity::Poisoned);
        }
        result
    }

    /// What `name` means in `scope` or its imports, without looking in the scopes around it.
    pub(super) fn member_of(&self, scope: ScopeId, name: &str) -> Option<Entity<'a>> {
        self.member_at(scope, name, END)
    }

    /// The same among what was declared up to a position.
    pub(super) fn member_at(
        &self,
        scope: ScopeId,
        name: &str,
        position: usize,
    ) -> Option<Entity<'a>> {
        let own = |scope: ScopeId| self.scopes[scope.0].meaning_at(name, position);
        let Scope { kind, imports, .. } = &self.scopes[scope.0];
        let mut found = own(scope);
        // A struct's member hides those of its bases; imported functions overload each other.
        let hides = matches!(kind, ScopeKind::Struct(_));
        let mut searched = imports.clone();
        let mut next = 0;
        while let Some(&import) = searched.get(next) {
            found = match (found, own(import)) {
                (None, imported) => imported,
                (Some(Entity::Functions(known)), Some(Entity::Functions(more))) if !hides => {
                    Some(Entity::Functions(self.keep_all(&[known, more].concat())))
                }
                _ => found,
            };
            for further in &self.scopes[import.0].imports {
                if !searched.contains(further) {
                    searched.push(*further);
                }
            }
            next += 1;
        }
        found
    }

    pub(super) fn enclosing_scopes(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[scope.0].parent)
    }

    pub(super) fn namespace_around(&self, scope: ScopeId) -> ScopeId {
        let is_namespace = |scope: &ScopeId| self.scopes[scope.0].kind == ScopeKind::Namespace;
        self.enclosing_scopes(scope).find(is_namespace).unwrap_or(ScopeId::GLOBAL)
    }

    pub(super) fn visible(&self, name: &str) -> Option<Entity<'a>> {
        self.look_up_at(None, name, END)
    }

    fn visible_at(&self, name: &str, position: usize) -> Option<Entity<'a>> {
        let declared = self.enclosing_scopes(self.scope).find_map(|scope| {
            self.member_at(scope, name, position).inspect(|_| self.note_use(scope, name))
        });
        declared.or_else(|| self.predeclared(name))
    }

    fn predeclared(&self, name: &str) -> Option<Entity<'a>> {
        let constant = || Predeclared::constant(name).map(|value| self.uint_entity(value));
        Predeclared::named(name).map(Entity::Predeclared).or_else(constant)
    }

    fn uint_entity(&self, value: u32) -> Entity<'a> {
        Entity::Value(self.keep(self.uint(value, Default::default())))
    }

    /// The scope that the qualifiers of `path` lead to, or `None` if it has none.
    pub(super) fn qualifying_scope(&mut self, path: &Path<'a>) -> Result<Option<ScopeId>> {
        let mut scope = path.global.then_some(ScopeId::GLOBAL);
        for segment in path.qualifiers {
            let Name { text, span, .. } = segment.name;
            let entity = self.find_in(scope, segment.name)?;
            scope = Some(match self.apply_arguments(entity, segment, path)? {
                Entity::Namespace(namespace) => namespace,
                Entity::Type(QualifiedType { ty: Type::Enum(ty), .. }) => ScopeId(ty.scope),
                Entity::Type(QualifiedType { ty: ty @ Type::Struct(id), .. }) => {
                    if self.structs[id.0].is_declared_only() {
                        self.complete(ty, span)?;
                    }
                    self.structs[id.0].scope
                }
                _ => {
                    return fail(
                        span,
                        format!("`{text}` is not a namespace, struct or enumeration"),
                    );
                }
            });
        }
        Ok(scope)
    }

    /// A name that means nothing yet where it stands takes its later meaning.
    pub(super) fn look_up(&self, scope: Option<ScopeId>, name: Name<'a>) -> Option<Entity<'a>> {
        let may_be_builtin =
            || scope.is_none_or(|it| it == ScopeId::GLOBAL) && is_builtin(name.text);
        let later = || self.look_up_at(scope, name.text, END).filter(|_| !may_be_builtin());
        self.look_up_at(scope, name.text, name.position).or_else(later)
    }

    fn look_up_at(
        &self,
        scope: Option<ScopeId>,
        name: &str,
        position: usize,
    ) -> Option<Entity<'a>> {
        match scope {
            None => self.visible_at(name, position),
            Some(scope) => self.member_at(scope, name, position).or_else(|| match scope {
                ScopeId::GLOBAL => self.predeclared(name),
                ScopeId::VULKAN => Predeclared::in_vulkan(name)
                    .map(Entity::Predeclared)
                    .or_else(|| Predeclared::vulkan_constant(name).map(|it| self.uint_entity(it))),
                _ => None,
            }),
        }
    }

    fn find_in(&self, scope: Option<ScopeId>, name: Name<'a>) -> Result<Entity<'a>> {
        match self.look_up(scope, name) {
            Some(Entity::Value(_) | Entity::Field(..))
                if scope.is_none() && self.initialized == Some((name.text, self.scope)) =>
            {
                let message = format!("`{}` is used in its own initialiser", name.text);
                Err(error(name.span, message)
                    .help("it hides the outer one here, so rename it")
                    .into())
            }
            Some(Entity::Poisoned) => Err(Failure::ALREADY_REPORTED),
            Some(entity) => Ok(entity),
            None => self.undeclared(scope, name),
        }
    }

    /// What `path` names, before any template arguments of its last segment are applied.
    pub(super) fn find(&mut self, path: &Path<'a>) -> Result<Entity<'a>> {
        let scope = self.qualifying_scope(path)?;
        self.find_in(scope, path.last.name)
    }

    /// What `path` names. Function templates are left for a call to instantiate.
    pub(super) fn resolve(&mut self, path: &Path<'a>) -> Result<Entity<'a>> {
        let entity = self.find(path)?;
        self.apply_arguments(entity, &path.last, path)
    }

    pub(super) fn apply_arguments(
        &mut self,
        entity: Entity<'a>,
        segment: &Segment<'a>,
        path: &Path<'a>,
    ) -> Result<Entity<'a>> {
        let Name { text, span, .. } = segment.name;
        match (entity, segment.arguments) {
            (Entity::Predeclared(predeclared), _) => {
                self.predeclared_type(predeclared, segment).map(Entity::Type)
            }
            (Entity::Template(template), Some(arguments)) => {
                self.instantiate_named(template, arguments, path.span)
            }
            // Inside a struct template its bare name is the instance.
            (Entity::Template(template), None) => {
                let instance = self.enclosing_scopes(self.scope).find_map(|scope| {
                    let ScopeKind::Struct(id) = self.scopes[scope.0].kind else { return None };
                    (self.structs[id.0].origin?.0 == template).then_some(Type::Struct(id))
                });
                match instance {
                    Some(ty) => Ok(Entity::Type(ty.into())),
                    None => fail(span, format!("the template `{text}` needs arguments")),
                }
            }
            (Entity::Functions(_), _) | (_, None) => Ok(entity),
            (_, Some(_)) => fail(span, format!("`{text}` is not a template")),
        }
    }

    pub(super) fn undeclared<T>(&self, scope: Option<ScopeId>, name: Name<'a>) -> Result<T> {
        let Name { text, span, .. } = name;
        if let Some(feature) = unsupported_function(text) {
            return unsupported(span, text, feature);
        }
        if scope == Some(ScopeId::VULKAN) {
            return unsupported(span, &format!("vk::{text}"), "inline Vulkan features");
        }
        let (message, searched) = match scope.filter(|scope| *scope != ScopeId::GLOBAL) {
            Some(scope) => {
                (format!("`{}` has no member `{text}`", self.scopes[scope.0].name), vec![scope])
            }
            None => {
                (format!("`{text}` is not declared"), self.enclosing_scopes(self.scope).collect())
            }
        };
        let builtins = Builtin::TABLE.iter().map(|row| row.name).filter(|_| scope.is_none());
        let names = searched.iter().flat_map(|scope| self.scopes[scope.0].names.keys().copied());
        let diagnostic = error(span, message);
        Err(match names.chain(builtins).filter(|known| is_one_slip_from(known, text)).min() {
            Some(similar) => diagnostic.help(format!("did you mean `{similar}`?")).into(),
            None => diagnostic.into(),
        })
    }
}

/// Whether two names differ only in case, or in one letter or one pair of letters.
fn is_one_slip_from(known: &str, written: &str) -> bool {
    let (known, written) = (known.to_ascii_lowercase(), written.to_ascii_lowercase());
    let (known, written) = (known.as_bytes(), written.as_bytes());
    let start = known.iter().zip(written).take_while(|(a, b)| a == b).count();
    let (known, rest) = (&known[start..], &written[start..]);
    let end = known.iter().rev().zip(rest.iter().rev()).take_while(|(a, b)| a == b).count();
    match (&known[..known.len() - end], &rest[..rest.len() - end]) {
        ([], []) => true,
        ([] | [_], [] | [_]) => written.len() > 3,
        ([a, b], [c, d]) => (a, b) == (d, c),
        _ => false,
    }
}
