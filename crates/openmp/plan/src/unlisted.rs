//! The variables that a construct uses and no clause names, and the rules that make them shared or private.

use std::collections::HashSet;

use warpline_c_facts::{Reference, Storage, Usage, VariableId};
use warpline_diagnostics::Span;
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::text::Site;
use warpline_omp_syntax::{Clause, ClauseKind, ClauseName, DataSharing, DirectiveKind};

use crate::planner::Planner;
use crate::sharing::named;
use crate::{Categories, Subject};

/// A variable that no clause names, with the categories in which it is private and firstprivate.
pub struct Unlisted {
    pub subject: Subject,
    pub private: Categories,
    pub first: Categories,
}

const DATA_SHARING: &[ClauseName] = &[
    ClauseName::Private,
    ClauseName::Firstprivate,
    ClauseName::Lastprivate,
    ClauseName::Shared,
    ClauseName::Linear,
    ClauseName::Reduction,
    ClauseName::InReduction,
    ClauseName::Induction,
    ClauseName::Copyin,
];

impl<'a> Planner<'a, '_> {
    /// The first use of each variable that exists outside the current construct and is used in its
    /// statement, or in one of `clauses`.
    pub fn free_references(&self, clauses: &[Clause]) -> Vec<&'a Reference> {
        let site = self.site;
        let words: HashSet<&str> =
            clauses.iter().flat_map(|it| words_of(&self.source.text[it.span.range()])).collect();
        let is_in_clauses =
            |used: &&Reference| words.contains(self.facts.variable(used.variable).name.as_str());
        let own = self.facts.references_in(&site.tokens).iter().filter(is_in_clauses);
        let externs: Vec<_> =
            self.facts.declarations_in(site.body.clone()).flat_map(|it| &it.externs).collect();
        let mut seen = HashSet::new();
        let is_free = |used: &&Reference| {
            let is_inside = site.whole().contains(&self.facts.variable(used.variable).declared_at);
            (!is_inside || externs.contains(&&used.variable)) && seen.insert(used.variable)
        };
        self.facts.references_in(&site.body).iter().chain(own).filter(is_free).collect()
    }

    /// The first use of a variable in the current statement that is evaluated, and is not of an inner
    /// construct's own uninitialised copy or of a loop's counter.
    pub fn first_real_use(&self, id: VariableId) -> Option<&'a Reference> {
        let is_inner = |site: &&Site| site.tokens.start >= self.site.tokens.start;
        let hides = |site: &Site| {
            self.lists(site, ClauseName::Private, id)
                || self.counters_of(site, &site.directive).iter().any(|it| it.0 == id)
        };
        let mut uses =
            self.facts.uses_of(id, &self.site.body).filter(|used| used.usage != Usage::Unevaluated);
        uses.find(|used| !self.sites.around(used.token()).take_while(is_inner).any(hides))
    }

    /// Applies the `default` clauses of the current frame's construct, and the rules of a task, to the
    /// variables that are neither listed nor `counters`. Returns those that are not always shared.
    pub fn unlisted(&mut self, clauses: &[Clause], counters: &[VariableId]) -> Vec<Unlisted> {
        let is_task = matches!(self.frame().kind, DirectiveKind::Task | DirectiveKind::Taskloop);
        let mut listed = self.listed(&self.directive.clauses, DATA_SHARING);
        listed.extend(self.listed(clauses, DATA_SHARING).iter().chain(counters));
        let event = clause!(clauses, ClauseKind::Detach { event } => &event.text);
        let reductions =
            if is_task { &[ClauseName::Reduction, ClauseName::InReduction][..] } else { &[] };
        let mut unlisted = Vec::new();
        for used in self.free_references(&named(clauses, reductions)) {
            let (id, variable) = (used.variable, self.facts.variable(used.variable));
            let is_predetermined = match variable.storage {
                Storage::Member => !self.is_privatised(id),
                Storage::Static => {
                    variable.is_constant || variable.is_static_member && !self.is_privatised(id)
                }
                // A function has no copy.
                Storage::Automatic => variable.is_function,
            };
            let is_inside = self.site.body.contains(&variable.declared_at)
                && variable.storage == Storage::Static;
            let is_only_named =
                self.facts.uses_of(id, &self.site.whole()).all(|it| it.usage == Usage::Unevaluated);
            if listed.contains(&id)
                || is_predetermined
                || is_inside
                || is_only_named
                || self.declared.is_thread_private(id)
            {
                continue;
            }
            let (mut private, mut first) =
                (Categories::NONE, Categories::all_if(event == Some(&used.spelling)));
            let mut open = !first;
            for clause in clauses {
                let ClauseKind::Default { sharing, category } = clause.kind else { continue };
                let these = open & Categories::named(category);
                match sharing {
                    DataSharing::None | DataSharing::Private if variable.is_const => continue,
                    DataSharing::None => self.refuse_unlisted(used, these, clause.span),
                    DataSharing::Private => private = private | these,
                    DataSharing::Firstprivate => first = first | these,
                    DataSharing::Shared => {}
                }
                open = open & !these;
            }
            if is_task {
                first = first | open & !self.shared_by_team(id);
            }
            let [private, first] = [private, first].map(|each| each.for_variable(variable));
            if private | first != Categories::NONE {
                unlisted.push(Unlisted { subject: self.unit.subject(used), private, first });
            }
        }
        unlisted
    }

    fn refuse_unlisted(&mut self, used: &Reference, categories: Categories, default: Span) {
        let seen = Categories::seen(self.facts.variable(used.variable), self.facts);
        let is_meant = categories == Categories::ALL || categories.meets(seen);
        if let Some(Reference { tokens, spelling, .. }) =
            self.first_real_use(used.variable).filter(|_| is_meant)
        {
            let error = error_at!(
                self.source.span(tokens.clone()),
                "`{spelling}` needs a data-sharing clause"
            )
            .label(default, "because of this");
            self.diagnostics.push(
                error.help(format!("add `shared({spelling})` or `firstprivate({spelling})`")),
            );
        }
    }

    /// Where all the implicit tasks around the current construct see one and the same variable.
    fn shared_by_team(&self, id: VariableId) -> Categories {
        let variable = self.facts.variable(id);
        let is_local = variable.storage == Storage::Automatic;
        let mut open = Categories::ALL;
        for frame in self.frames.iter().rev().skip(1) {
            if is_local && variable.declared_at > frame.start {
                return Categories::NONE;
            }
            let [private, shared] = [&frame.private, &frame.shared]
                .map(|set| set.get(&id).copied().unwrap_or_default());
            open = open & (shared | !private);
            match frame.kind {
                DirectiveKind::Target if is_local => return open & shared,
                DirectiveKind::Target | DirectiveKind::Parallel | DirectiveKind::Teams => {
                    return open;
                }
                _ => {}
            }
        }
        open & Categories::all_if(!is_local)
    }
}
