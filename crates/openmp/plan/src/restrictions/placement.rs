//! The restrictions on a construct's place that depend on more than the kinds of those around it.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{Argument, ClauseKind, ClauseName, Directive, DirectiveKind};

use crate::planner::Planner;
use warpline_omp_syntax::text::Site;

impl Planner<'_, '_> {
    pub(super) fn check_placement(&self, directive: &Directive) -> Option<Diagnostic> {
        match directive.kind() {
            DirectiveKind::Critical => self.critical_inside_itself(directive),
            DirectiveKind::Ordered => self.ordered_without_its_loop(directive),
            DirectiveKind::Teams => self.statement_beside_teams(directive),
            _ => None,
        }
    }

    fn critical_inside_itself(&self, directive: &Directive) -> Option<Diagnostic> {
        fn name(directive: &Directive) -> Option<&str> {
            let Argument::Name(name) = &directive.argument else { return None };
            Some(&name.text)
        }
        // A task may run after the lock is released, and a device has locks of its own.
        let holds_on = |site: &&Site| {
            use DirectiveKind::{Target, Task, Taskloop};
            !site.directive.leaves.iter().any(|kind| matches!(kind, Target | Task | Taskloop))
        };
        let outer = self.enclosing_sites().take_while(holds_on).find(|site| {
            site.directive.kind() == DirectiveKind::Critical
                && name(&site.directive) == name(directive)
        })?;
        let diagnostic = match name(directive) {
            Some(name) => {
                Diagnostic::error(format!("`critical({name})` cannot stand inside itself"))
            }
            // Other compilers accept this, and it does no harm unless it is reached.
            None => Diagnostic::warning("a thread that reaches this `critical` waits for ever")
                .help("give the two different names"),
        };
        Some(diagnostic.at(directive.span).label(outer.directive.span, "the lock is taken here"))
    }

    fn ordered_without_its_loop(&self, directive: &Directive) -> Option<Diagnostic> {
        if directive.clause(ClauseName::Doacross).or(directive.clause(ClauseName::Simd)).is_some() {
            return None;
        }
        let parent = &self.enclosing_sites().next()?.directive;
        let depth = clause!(parent.clauses, ClauseKind::Ordered { depth } => depth.as_ref());
        let error = |message: &str| Diagnostic::error(message).at(directive.span);
        let unordered = error("`ordered` must stand in a loop with an `ordered` clause");
        match depth {
            Some(None) => None,
            Some(Some(depth)) => Some(
                error("an `ordered` block needs an `ordered` clause without a number")
                    .label(depth.span, "this asks for `doacross` dependences"),
            ),
            None if parent.leaves.contains(&DirectiveKind::For) => {
                Some(unordered.label(parent.span, "this has none"))
            }
            None if parent.leaves.last() == Some(&DirectiveKind::Parallel) => {
                Some(unordered.label(parent.span, "its region starts here"))
            }
            None => None,
        }
    }

    /// Only a warning, since a declaration or a test around `teams` does what was meant.
    fn statement_beside_teams(&self, directive: &Directive) -> Option<Diagnostic> {
        let target = self
            .enclosing_sites()
            .next()
            .filter(|site| site.directive.leaves == [DirectiveKind::Target])?;
        let mut statements = self.unit.statements(target.body.clone());
        let other = loop {
            let statement = statements.pop()?;
            if self.source.word(statement.start) == "{" {
                statements.extend(self.unit.statements(statement));
            } else if !self.sites.starting_at(statement.start).is_some_and(|site| {
                std::ptr::eq(site, self.site)
                    || matches!(
                        site.directive.kind(),
                        DirectiveKind::Nothing | DirectiveKind::Assume
                    )
            }) && self.source.word(statement.start) != ";"
            {
                break statement.start;
            }
        };
        let warning =
            Diagnostic::warning("a `target` region with `teams` should hold nothing else")
                .at(self.source.span_at(other))
                .label(directive.span, "the teams start here");
        Some(warning.note("each team may run this, where OpenMP allows no statement"))
    }
}
