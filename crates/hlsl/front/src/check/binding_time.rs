//! Which declarations a name can see where its text is checked late, as a template's is.
//!
//! As in C++, it sees only what was declared before it. The exception is a call whose arguments depend on a template's
//! parameters, which also finds later overloads in the namespaces of their types.

use super::Checker;
use crate::symbols::{Entity, Scope, ScopeId, ScopeKind};

/// Stands for the end of the source, where [`crate::ast::Name::position`] is wanted.
pub const END: usize = usize::MAX;

impl<'a> Scope<'a> {
    /// What a name of this scope's own meant at a position.
    pub(super) fn meaning_at(&self, name: &str, position: usize) -> Option<Entity<'a>> {
        match self.kind {
            ScopeKind::Namespace => {
                self.history.get(name)?.iter().rfind(|it| it.0 <= position).map(|it| it.1)
            }
            _ => self.names.get(name).map(|it| it.0),
        }
    }
}

impl<'a> Checker<'a, '_> {
    /// Counts the use of a name that was found in `scope`.
    pub(super) fn note_use(&self, scope: ScopeId, name: &str) {
        let scope = &self.scopes[scope.0];
        if scope.kind != ScopeKind::Namespace && !scope.independent.contains(name) {
            self.dependent_uses.update(|it| it + 1);
        }
    }

    /// Whether what was checked since `dependent_uses` had this value may differ between a template's instances.
    pub(super) fn is_dependent_since(&self, uses: usize) -> bool {
        self.instantiation.is_some() && self.dependent_uses.get() != uses
    }

    /// Says that a name of the current scope has the same type, and if it is a constant the same value, in every instance.
    /// As in DXC, a member counts as dependent all the same, since its object is.
    pub(super) fn declare_independent(&mut self, name: &'a str) {
        if self.instantiation.is_some() && self.scope_kind() == ScopeKind::Local {
            self.scopes[self.scope.0].independent.insert(name);
        }
    }
}
