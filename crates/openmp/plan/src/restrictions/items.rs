//! The restrictions on which variables, and which parts of them, a clause may list.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{
    Clause, ClauseKind, ClauseName, DataSharing, Directive, DirectiveKind, Expr, ListItem, Step,
};

use crate::planner::Planner;
use warpline_c_facts::{Shape, Storage, VariableId};

/// A list item whose variable is known.
#[derive(Clone, Copy)]
struct Listed<'d> {
    clause: &'d Clause,
    item: &'d ListItem,
    id: VariableId,
    /// Those after the variable.
    steps: &'d [Step],
}

impl Planner<'_, '_> {
    pub(super) fn check_items(&self, directive: &Directive) -> Vec<Diagnostic> {
        let counters = self.counters_of(self.site, directive);
        let check = |clause, item| {
            let listed = Listed { clause, item, id: self.root_id(item)?, steps: item.steps() };
            self.listed_threadprivate(listed)
                .or_else(|| self.listed_counter(listed, &counters))
                .or_else(|| self.shared_in_copyprivate(listed, directive))
                .or_else(|| self.listed_twice(listed, directive))
                .or_else(|| self.invalid_bound(listed))
                .or_else(|| self.without_one_original(listed, directive))
                .or_else(|| self.section_beyond_end(listed))
        };
        directive.items().filter_map(|(clause, item)| check(clause, item)).collect()
    }

    fn listed_threadprivate(
        &self,
        Listed { clause, item, id, steps }: Listed,
    ) -> Option<Diagnostic> {
        use ClauseName::*;
        let name = clause.name();
        let needs_one_original =
            matches!(name, Private | Firstprivate | Lastprivate | Shared | Linear)
                || matches!(name, Reduction | InReduction | TaskReduction)
                || matches!(name, Map | To | From | IsDevicePtr | HasDeviceAddr);
        // What such a variable points to is ordinary storage.
        let shapes = &self.facts.variable(id).shapes;
        let is_own_storage = steps.len() < shapes.len()
            && shapes[..steps.len()].iter().all(|&shape| shape == Shape::Array);
        (needs_one_original && is_own_storage && self.declared.is_thread_private(id)).then(|| {
            let message = format!("`{}` is threadprivate, so it cannot be in `{name}`", item.base);
            Diagnostic::error(message).at(item.span)
        })
    }

    fn listed_counter(
        &self,
        listed: Listed,
        counters: &[(VariableId, usize)],
    ) -> Option<Diagnostic> {
        use ClauseName::*;
        let Listed { clause, item, id, steps } = listed;
        let name = clause.name();
        if name == Lastprivate
            && self.directive.leaves.contains(&DirectiveKind::Loop)
            && counters.iter().all(|it| it.0 != id)
        {
            let message = format!(
                "`loop` takes only its counters in `lastprivate`, and `{}` is not one",
                item.text
            );
            return Some(Diagnostic::error(message).at(item.span));
        } else if !matches!(name, Shared | Firstprivate | Reduction | InReduction)
            || clause.only_on.is_some()
            || !steps.is_empty()
        {
            return None;
        }
        let counter = counters.iter().find(|counter| counter.0 == id).map(|&(_, at)| at..at + 1)?;
        let message = format!("`{}` is a loop's counter, so it cannot be in `{name}`", item.text);
        let error = Diagnostic::error(message).at(item.span);
        Some(error.label(self.source.span(counter), "each iteration has its own"))
    }

    /// The parser has compared the whole variables.
    fn listed_twice(
        &self,
        Listed { clause, item, id, steps }: Listed,
        directive: &Directive,
    ) -> Option<Diagnostic> {
        use ClauseName::*;
        let copies =
            |it: &Clause| matches!(it.name(), Private | Firstprivate | Lastprivate | Reduction);
        let is_mapped = clause.name() == Map
            && directive.leaves.len() == 1
            && self.facts.variable(id).is_array();
        let is_part = !steps.is_empty() && (is_mapped || clause.name() == Reduction);
        let mut others = directive.items().filter(|(it, _)| is_part && copies(it));
        let is_meant = |(it, other): &(&Clause, &ListItem)| {
            other.text != item.text
                && self.root_id(other) == Some(id)
                && (it.name() != Reduction || other.span.start < item.span.start)
                && (it.name() == Reduction || self.facts.variable(id).is_array())
        };
        let (first, other) = others.find(is_meant)?;
        let error = Diagnostic::error(format!(
            "`{}` is part of a variable that is in `{}` already",
            item.text,
            first.name()
        ));
        Some(error.at(item.span).label(other.span, "it is listed here"))
    }

    fn without_one_original(
        &self,
        Listed { clause, item, id, .. }: Listed,
        directive: &Directive,
    ) -> Option<Diagnostic> {
        use {
            ClauseName::*,
            DirectiveKind::{For, Parallel, Sections},
        };
        let event = clause!(directive.clauses, ClauseKind::Detach { event } => &event.text);
        let team = self.enclosing_sites().next().filter(|it| it.directive.leaves == [Parallel]);
        let message = match clause.name() {
            Private | Shared if event == Some(&item.text) => "is the event of `detach`",
            Firstprivate | Lastprivate
                if matches!(directive.kind(), For | Sections)
                    && team.is_some_and(|it| self.lists(it, Private, id)) =>
            {
                "is private in its `parallel`"
            }
            _ => return None,
        };
        Some(
            Diagnostic::error(format!(
                "`{}` {message}, so it cannot be in `{}`",
                item.text,
                clause.name()
            ))
            .at(item.span),
        )
    }

    fn invalid_bound(&self, Listed { item, id, steps, .. }: Listed) -> Option<Diagnostic> {
        let rank = self.facts.variable(id).rank_after(0);
        steps.iter().enumerate().find_map(|(index, step)| {
            let Step::Section { lower: Some(lower), .. } = step else { return None };
            let is_in_array = index < rank && steps[..index].iter().all(|it| it.is_subscript());
            (is_in_array && self.unit.value(lower)? < 0).then(|| {
                Diagnostic::error(format!("`{}` starts before its array", item.text)).at(item.span)
            })
        })
    }

    fn shared_in_copyprivate(&self, listed: Listed, directive: &Directive) -> Option<Diagnostic> {
        let Listed { clause, item, id, .. } = listed;
        if clause.name() != ClauseName::Copyprivate
            || directive.leaves.len() > 1
            || self.declared.is_thread_private(id)
        {
            return None;
        }
        let variable = self.facts.variable(id);
        for site in self.enclosing_sites() {
            let may_privatise = |clause: &Clause| match clause.kind {
                ClauseKind::Default { sharing, .. } => {
                    matches!(sharing, DataSharing::Private | DataSharing::Firstprivate)
                }
                ClauseKind::Shared { .. } => false,
                _ => clause
                    .kind
                    .items()
                    .iter()
                    .any(|item| self.unit.root_id(site, item).is_none_or(|other| other == id)),
            };
            let is_local =
                variable.storage != Storage::Static && site.body.contains(&variable.declared_at);
            if is_local || site.directive.clauses.iter().any(may_privatise) {
                return None;
            } else if site.directive.leaves.contains(&DirectiveKind::Parallel) {
                let message =
                    format!("`{}` is shared, so it cannot be in `copyprivate`", item.text);
                let error = Diagnostic::error(message)
                    .at(item.span)
                    .label(site.directive.span, "by these threads");
                return Some(error.help("all threads see its value without the clause"));
            }
        }
        None
    }

    /// Only a warning, since other compilers accept it and the directive may never be reached.
    fn section_beyond_end(&self, Listed { item, id, steps, .. }: Listed) -> Option<Diagnostic> {
        let value =
            |bound: &Option<Expr>| bound.as_ref().and_then(|bound| self.unit.constant(bound));
        let lengths = &self.facts.variable(id).lengths;
        let subscripts = steps.iter().take_while(|step| step.is_subscript());
        subscripts.zip(lengths).find_map(|(step, &elements)| {
            let Step::Section { lower, length, .. } = step else { return None };
            let end = value(length)
                .filter(|&length| length > 0)?
                .saturating_add(value(lower).unwrap_or(0));
            // The linker gives an array of no elements its real length.
            (elements > 0 && end as u64 > elements).then(|| {
                let message =
                    format!("`{}` goes beyond the end of an array of {elements}", item.text);
                Diagnostic::warning(message)
                    .at(item.span)
                    .note("a section is written `[start : length]`")
            })
        })
    }
}
