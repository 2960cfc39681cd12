//! The restrictions that tie a loop to the `ordered` and `scan` directives inside it.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{
    Clause, ClauseKind, ClauseName, Directive, DirectiveKind, Doacross, ListItem,
    ReductionModifier, SinkTerm,
};

use crate::Planned;
use crate::planner::Planner;
use warpline_c_facts::VariableId;
use warpline_omp_syntax::text::{Site, variant_of};

fn dependence(clause: &Clause) -> Option<&Doacross> {
    clause!([clause], Doacross.dependence)
}

fn may_be_source(directive: &Directive) -> bool {
    directive.clauses.iter().any(|clause| {
        dependence(clause) == Some(&Doacross::Source)
            || variant_of(clause).is_some_and(may_be_source)
    })
}

impl Planner<'_, '_> {
    pub(super) fn check_ordering(&self, directive: &Directive) -> Vec<Diagnostic> {
        let mut errors = self.unmatched_scan_items(directive);
        if directive.clause(ClauseName::Ordered).is_some() {
            errors.extend(self.sink_without_source(directive));
        }
        for clause in &directive.clauses {
            if let Some(Doacross::Sink(terms)) = dependence(clause) {
                errors.extend(self.misplaced_term(terms));
            }
        }
        errors
    }

    pub(super) fn check_doacross(&self, directive: &Directive) -> Planned {
        let loops = self.frames.iter().map(|frame| frame.doacross).rfind(|&loops| loops > 0);
        for clause in &directive.clauses {
            let terms = match dependence(clause) {
                None => continue,
                Some(Doacross::Source) => loops,
                Some(Doacross::SinkPreviousIteration) => Some(1),
                Some(Doacross::Sink(terms)) => Some(terms.len()),
            };
            let loops = loops.ok_or_else(|| {
                self.error("this must stand in a loop with an `ordered(n)` clause")
            })?;
            if terms != Some(loops) {
                return Err(error_at!(
                    clause.span,
                    "this must have a term for each of the {loops} loops"
                ));
            }
        }
        Ok(())
    }

    fn sink_without_source(&self, directive: &Directive) -> Option<Diagnostic> {
        let mut clauses = self.children().flat_map(|site| &site.directive.clauses);
        let sink = clauses.find(|clause| dependence(clause).is_some())?;
        let inner = self.sites.within(&self.site.body);
        (!inner.iter().any(|site| may_be_source(&site.directive))).then(|| {
            error_at!(
                sink.span,
                "this waits for ever, since no iteration has a `source` dependence"
            )
            .label(directive.span, "in this loop")
            .help("add `#pragma omp ordered doacross(source:)` after the work that others wait for")
        })
    }

    fn misplaced_term(&self, terms: &[SinkTerm]) -> Option<Diagnostic> {
        let site = self
            .enclosing_sites()
            .next()
            .filter(|site| site.directive.clause(ClauseName::Ordered).is_some())?;
        let counters = self.counters_of(site, &site.directive);
        let counters: Vec<&str> = counters.iter().map(|&(_, at)| self.source.word(at)).collect();
        let (term, counter) =
            terms.iter().zip(&counters).find(|(term, counter)| term.variable.text != **counter)?;
        (terms.len() == counters.len()).then(|| {
            error_at!(term.variable.span, "this term of `sink` must be for the counter `{counter}`")
                .help(format!("follow the order of the loops: `{}`", counters.join(", ")))
        })
    }

    fn unmatched_scan_items(&self, directive: &Directive) -> Vec<Diagnostic> {
        let reductions = directive.clauses.iter().filter(|clause| {
            matches!(clause.kind, ClauseKind::Reduction { modifier: ReductionModifier::Inscan, .. })
        });
        let is_phase = |clause: &&Clause| {
            matches!(clause.name(), ClauseName::Inclusive | ClauseName::Exclusive)
        };
        let scan = self
            .children()
            .filter(|site| site.directive.kind() == DirectiveKind::Scan)
            .find_map(|site| Some((site, site.directive.clauses.iter().find(is_phase)?)));
        let Some((site, phase)) = scan else { return Vec::new() };
        let (Some(reduced), Some(scanned)) = (
            self.with_roots(self.site, reductions.flat_map(|clause| clause.kind.items())),
            self.with_roots(site, phase.kind.items()),
        ) else {
            return Vec::new();
        };
        let lacks =
            |list: &[(VariableId, &ListItem)], id| !list.iter().any(|(other, _)| *other == id);
        let unscanned = reduced.iter().filter(|(id, _)| lacks(&scanned, *id)).map(|(_, item)| {
            error_at!(
                item.span,
                "`{}` is reduced with `inscan`, but `{}` lacks it",
                item.text,
                phase.name()
            )
            .label(phase.span, "add it here")
        });
        // Without any `inscan` reduction, the `scan` itself is the error.
        let unreduced =
            scanned.iter().filter(|(id, _)| !reduced.is_empty() && lacks(&reduced, *id));
        let unreduced = unreduced.map(|(_, item)| {
            error_at!(
                item.span,
                "`{}` is in `{}`, but in no `inscan` reduction",
                item.text,
                phase.name()
            )
            .label(directive.span, "of this loop")
        });
        unscanned.chain(unreduced).collect()
    }

    /// The items of a directive with their variables, if all of those are known.
    fn with_roots<'i>(
        &self,
        site: &Site,
        items: impl IntoIterator<Item = &'i ListItem>,
    ) -> Option<Vec<(VariableId, &'i ListItem)>> {
        let with_root = |item| Some((self.unit.root_id(site, item)?, item));
        items.into_iter().map(with_root).collect()
    }
}
