//! The restrictions on the lists of the declarative directives.

use warpline_c_facts::{ScopeKind, Shape, Sort, Storage, Usage, VariableId};
use warpline_omp_syntax::{ClauseKind, ClauseName, Directive, DirectiveKind, Expr, ListItem};

use super::types::wanted_instead;
use crate::Planned;
use crate::planner::Planner;

impl Planner<'_, '_> {
    pub fn check_declare_simd(&self, directive: &Directive) -> Planned {
        let Some(head) = self.site.simd_declaration(self.source) else { return Ok(()) };
        let function = self.facts.scopes.iter().find_map(|scope| match scope.kind {
            ScopeKind::Function { has_this, .. } if head.contains(&scope.tokens.start) => {
                Some((&scope.tokens, has_this))
            }
            _ => None,
        });
        let (tokens, has_this) =
            function.ok_or_else(|| self.error("`declare simd` must be followed by a function"))?;
        let parameter = |name: &str| {
            self.facts
                .variables
                .iter()
                .find(|it| it.is_parameter && it.name == name && tokens.contains(&it.declared_at))
        };
        for (clause, item) in directive.items().filter(|it| !(has_this && it.1.text == "this")) {
            let wanted = match parameter(&item.text) {
                Some(variable) if variable.shape() == Shape::Dependent => None,
                Some(variable) => wanted_instead(clause, variable, &[]),
                None => Some("a parameter of the function"),
            };
            wanted.map_or(Ok(()), |wanted| Err(super::types::not_taken(clause, item, wanted)))?;
        }
        let is_uniform = |value: &Expr| {
            directive
                .items()
                .any(|(it, item)| it.name() == ClauseName::Uniform && item.text == value.text)
        };
        for clause in &directive.clauses {
            let wanted = if let ClauseKind::Linear { .. } = clause.kind {
                "a constant or `uniform`"
            } else {
                "a constant"
            };
            let mut parameters =
                clause.kind.operands().into_iter().filter(|it| parameter(&it.1.text).is_some());
            if let Some((_, value)) = parameters.find(|it| it.0.is_constant() || !is_uniform(it.1))
            {
                return Err(error_at!(value.span, "`{value}` must be {wanted}"));
            }
        }
        Ok(())
    }

    /// For a variable of `threadprivate`, `groupprivate` or `allocate`, which change how it is stored.
    pub fn check_stored(&self, kind: DirectiveKind, item: &ListItem, id: VariableId) -> Planned {
        let (variable, here) = (self.facts.variable(id), self.site.tokens.start);
        let block = self.source.block_end(here);
        let mut in_block = self
            .facts
            .declarations
            .iter()
            .filter(|it| it.tokens.start < here && it.names.contains(&variable.name));
        let is_elsewhere = self.unit.is_in_function(self.site)
            && !variable.is_parameter
            && !in_block.any(|it| self.source.block_end(it.tokens.start) == block);
        let mut earlier = self.facts.uses_of(id, &(0..here));
        let is_used = earlier.next().is_some_and(|it| it.usage != Usage::Unevaluated);
        let is_threadprivate = kind == DirectiveKind::Threadprivate;
        let fault = if is_elsewhere {
            "is not declared in this block"
        } else if variable.is_reference
            && (is_threadprivate || variable.storage == Storage::Automatic)
        {
            "is a reference, which has no memory of its own"
        } else if is_threadprivate && variable.sort == Sort::Incomplete {
            "has an incomplete type"
        } else if is_threadprivate && is_used && !variable.is_static_member {
            "is used before this directive"
        } else {
            return Ok(());
        };
        Err(error_at!(item.span, "`{}` {fault}", item.text))
    }
}
