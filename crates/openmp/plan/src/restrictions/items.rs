//! The restrictions on which variables, and which parts of them, a clause may list.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{
    Clause, ClauseKind, ClauseName, DataSharing, Directive, DirectiveKind, Expr, LinearModifier,
    ListItem, Step,
};

use crate::planner::Planner;
use warpline_c_facts::{Shape, Storage, VariableId};
use warpline_omp_syntax::text::Site;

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
                .or_else(|| misplaced_linear(listed, directive, &counters))
                .or_else(|| self.shared_in_copyprivate(listed, directive))
                .or_else(|| self.listed_twice(listed, directive))
                .or_else(|| self.without_one_original(listed, directive))
                .or_else(|| self.section_beyond_end(listed))
        };
        directive
            .items()
            .filter_map(|(clause, item)| {
                self.invalid_bound(clause, item).or_else(|| check(clause, item))
            })
            .collect()
    }

    pub(super) fn check_counters(&self, directive: &Directive) -> Vec<Diagnostic> {
        let counters = self
            .counters_of(self.site, directive)
            .into_iter()
            .filter(|_| !directive.kind().is_loop_transformation());
        let error = |(id, at): (VariableId, usize)| {
            error_at!(
                self.source.span_at(at),
                "`{}` is threadprivate, so it cannot be a loop's counter",
                self.facts.variable(id).name
            )
        };
        counters.filter(|it| self.declared.is_thread_private(it.0)).map(error).collect()
    }

    fn listed_threadprivate(
        &self,
        Listed { clause, item, id, steps }: Listed,
    ) -> Option<Diagnostic> {
        use ClauseName::*;
        let name = clause.name();
        let needs_one_original =
            matches!(name, Private | Firstprivate | Lastprivate | Shared | Linear)
                || matches!(name, Reduction | InReduction | TaskReduction | Induction)
                || matches!(name, Map | To | From | IsDevicePtr | HasDeviceAddr);
        // What such a variable points to is ordinary storage.
        let shapes = &self.facts.variable(id).shapes;
        let is_own_storage = steps.len() < shapes.len()
            && shapes[..steps.len()].iter().all(|&shape| shape == Shape::Array);
        (needs_one_original && is_own_storage && self.declared.is_thread_private(id)).then(|| {
            error_at!(item.span, "`{}` is threadprivate, so it cannot be in `{name}`", item.base)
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
            return Some(error_at!(
                item.span,
                "`loop` takes only its counters in `lastprivate`, and `{}` is not one",
                item.text
            ));
        }
        let may_be_linear =
            self.directive.leaves.contains(&DirectiveKind::Simd) && counters.len() == 1;
        let is_excluded =
            matches!(name, Shared | Firstprivate | Reduction | InReduction | Induction)
                || name == Linear && !may_be_linear;
        if !is_excluded || clause.only_on.is_some() || !steps.is_empty() {
            return None;
        }
        let counter = counters.iter().find(|counter| counter.0 == id).map(|&(_, at)| at..at + 1)?;
        let error = error_at!(
            item.span,
            "`{}` is a loop's counter, so it cannot be in `{name}`",
            item.text
        );
        Some(error.label(self.source.span(counter), "each iteration has its own"))
    }

    /// The parser has compared the whole variables.
    fn listed_twice(
        &self,
        Listed { clause, item, id, steps }: Listed,
        directive: &Directive,
    ) -> Option<Diagnostic> {
        use ClauseName::*;
        let is_array = self.facts.variable(id).is_array();
        let is_inside = is_array || steps.iter().all(|step| matches!(step, Step::Member(_)));
        let excludes = |(it, other): &(&Clause, &ListItem)| match (clause.name(), it.name()) {
            _ if steps.is_empty() || other.text == item.text || self.root_id(other) != Some(id) => {
                false
            }
            (Map, IsDevicePtr) => true,
            (Map, Private | Firstprivate | HasDeviceAddr) => {
                is_inside && directive.leaves.len() == 1 && !other.is_part()
            }
            (Reduction, Private | Firstprivate | Lastprivate) => is_array,
            (Reduction, Reduction) => other.span.start < item.span.start,
            _ => false,
        };
        let (first, other) = directive.items().find(excludes)?;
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
            DirectiveKind::{Distribute, For, Parallel, Sections, Single, Teams},
        };
        let event = clause!(directive.clauses, ClauseKind::Detach { event } => &event.text);
        let is_allocator = |it: &Clause| {
            it.name() == UsesAllocators
                && it.kind.operands().iter().any(|it| it.1.text == item.text)
        };
        let around = |kind| {
            self.enclosing_sites().next().filter(|it| it.directive.leaves.last() == Some(&kind))
        };
        let copies =
            |site, names: &[ClauseName]| names.iter().any(|&name| self.lists(site, name, id));
        let variable = self.facts.variable(id);
        let is_local = |site: &Site| {
            variable.storage == Storage::Automatic
                && !variable.is_reference
                && !variable.is_const
                && site.body.contains(&variable.declared_at)
        };
        let message = match (clause.name(), directive.kind()) {
            (Private | Shared, _) if event == Some(&item.text) => "is the event of `detach`",
            (Private | Firstprivate | Map, _)
                if directive.leaves.len() == 1 && directive.clauses.iter().any(is_allocator) =>
            {
                "is in `uses_allocators`"
            }
            (Firstprivate | Lastprivate, For | Sections | Single)
                if around(Parallel).is_some_and(|it| {
                    is_local(it) || copies(it, &[Private, Firstprivate, Reduction])
                }) =>
            {
                "is private in its `parallel`"
            }
            (Firstprivate, Distribute)
                if directive.leaves.len() == 1
                    && around(Teams).is_some_and(|it| copies(it, &[Private, Reduction])) =>
            {
                "is private in its `teams`"
            }
            _ => return None,
        };
        Some(error_at!(
            item.span,
            "`{}` {message}, so it cannot be in `{}`",
            item.text,
            clause.name()
        ))
    }

    fn invalid_bound(&self, clause: &Clause, item: &ListItem) -> Option<Diagnostic> {
        use ClauseName::*;
        let shapes = self.root_id(item).map_or(&[][..], |id| &self.facts.variable(id).shapes);
        let value = |bound: &Option<Expr>| self.unit.value(bound.as_ref()?);
        let steps = item.steps();
        let fault = steps.iter().enumerate().find_map(|(index, step)| {
            let Step::Section { lower, length, stride } = step else { return None };
            let whole = shapes.get(index).filter(|_| steps[..index].iter().all(Step::is_subscript));
            let mut parts =
                self.unit.mentions_of_whole(item, item.path.len() - steps.len() + index);
            let is_array = whole == Some(&Shape::Array) || parts.any(|it| it.shape == Shape::Array);
            Some(match (clause.name(), value(length)) {
                _ if is_array && value(lower).is_some_and(|it| it < 0) => "starts before its array",
                _ if value(stride).is_some_and(|it| it <= 0) => "needs a positive stride",
                (_, Some(..0)) => "has a negative length",
                (Depend | Reduction | InReduction | TaskReduction, Some(0)) => "has no elements",
                (Depend | Affinity, _) if length.is_none() && whole == Some(&Shape::Pointer) => {
                    "is a section of a pointer, so it needs a length"
                }
                _ => return None,
            })
        })?;
        Some(error_at!(item.span, "`{}` {fault}", item.text))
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
                let error = error_at!(
                    item.span,
                    "`{}` is shared, so it cannot be in `copyprivate`",
                    item.text
                )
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

fn misplaced_linear(
    Listed { clause, item, id, .. }: Listed,
    directive: &Directive,
    counters: &[(VariableId, usize)],
) -> Option<Diagnostic> {
    let ClauseKind::Linear { modifier, .. } = clause.kind else { return None };
    let message = if modifier.is_some_and(|it| it != LinearModifier::Val) {
        "only `declare simd` takes the `ref` and `uval` modifiers"
    } else if clause!(directive.clauses, ClauseKind::Ordered { depth: Some(_) } => ()).is_some() {
        "a loop with `ordered(n)` cannot have `linear` variables"
    } else if directive.leaves.contains(&DirectiveKind::Distribute)
        && counters.iter().all(|it| it.0 != id)
    {
        "`distribute` takes only its counter in `linear`"
    } else {
        return None;
    };
    Some(Diagnostic::error(message).at(item.span))
}
