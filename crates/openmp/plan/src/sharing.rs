//! Data sharing: the copies that a construct makes.

use std::collections::HashSet;

use warpline_c_facts::{Usage, Variable, VariableId};
use warpline_diagnostics::Diagnostic;

use warpline_omp_syntax::text::{Site, Source, Tokens};
use warpline_omp_syntax::{
    Clause, ClauseKind, ClauseName, DirectiveKind, Expr, ListItem, OriginalSharing,
    ReductionOperator,
};

use crate::planner::Planner;
use crate::unlisted::Unlisted;
use crate::{Categories, Lookup, Planned, Reduced, Subject};

/// The copies that one step makes. No variable has two.
#[derive(Clone, Debug, Default)]
pub struct Sharing {
    pub privates: Vec<Private>,
    pub reductions: Vec<Reduced>,
}

#[derive(Clone, Debug)]
pub struct Private {
    pub subject: Subject,
    /// In the other instances of a template, the variable is shared.
    pub only: Categories,
    /// It starts with the original's value.
    pub is_first: bool,
    /// It gives the original its value.
    pub is_last: bool,
    pub conditional: Option<Conditional>,
    pub progression: Option<Progression>,
    pub allocation: Option<Allocation>,
    /// The copy exists already, as a task's firstprivate variable.
    pub has_arrived: bool,
}

/// How `linear` or `induction` sets a variable in each iteration.
#[derive(Clone, Debug)]
pub struct Progression {
    pub law: Law,
    /// Absent for 1.
    pub step: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Law {
    Add,
    Multiply,
    Declared(Lookup),
}

/// How the iterations that assign a `lastprivate(conditional:)` variable are told.
#[derive(Clone, Debug)]
pub struct Conditional {
    /// The uses that assign it by name.
    pub assignments: Vec<Tokens>,
    /// Whether it may also be assigned through its address.
    pub is_watched: bool,
}

/// What an `allocate` clause or directive asks for.
#[derive(Clone, Debug)]
pub struct Allocation {
    pub allocator: Option<Expr>,
    pub alignment: Option<Expr>,
    /// The variable stays where it is declared, or lowering moves it. Otherwise the allocator is called.
    pub is_in_place: bool,
}

impl Allocation {
    /// An object may point into itself, so it is constructed in memory that is reserved ahead of it.
    pub fn is_reserved(&self, variable: &Variable, source: &Source) -> bool {
        source.is_cxx()
            && !variable.is_plain_old_data
            && !variable.is_variable_length
            && self.may_be_users()
    }

    /// Whether the allocator is a user's or the default, which may be a user's.
    pub fn may_be_users(&self) -> bool {
        !self.allocator.as_ref().is_some_and(is_predefined_allocator)
    }
}

/// The clauses that have one of these names.
pub fn named(clauses: &[Clause], names: &[ClauseName]) -> Vec<Clause> {
    clauses.iter().filter(|clause| names.contains(&clause.name())).cloned().collect()
}

pub fn is_predefined_allocator(allocator: &Expr) -> bool {
    const KINDS: [&str; 8] =
        ["default", "large_cap", "const", "high_bw", "low_lat", "cgroup", "pteam", "thread"];
    let name = allocator.text.trim_matches(['(', ')', ' ']);
    KINDS.iter().any(|kind| name == format!("omp_{kind}_mem_alloc"))
}

impl Private {
    pub(crate) fn new(subject: Subject) -> Self {
        Private {
            subject,
            only: Categories::ALL,
            is_first: false,
            is_last: false,
            conditional: None,
            progression: None,
            allocation: None,
            has_arrived: false,
        }
    }
}

impl Sharing {
    pub(crate) fn entry(&mut self, subject: Subject) -> &mut Private {
        let known = self.privates.iter().position(|private| private.subject.is(&subject));
        let index = known.unwrap_or_else(|| {
            self.privates.push(Private::new(subject));
            self.privates.len() - 1
        });
        &mut self.privates[index]
    }

    pub fn reads_original(&self) -> bool {
        self.reductions.iter().any(|each| each.reads_original)
    }

    pub fn has_task_reduction(&self) -> bool {
        self.reductions.iter().any(|each| each.is_of_tasks && !each.joins)
    }

    /// Only the reductions that pass a test.
    pub fn reductions_where(&self, test: impl Fn(&Reduced) -> bool) -> Sharing {
        Sharing {
            privates: Vec::new(),
            reductions: self.reductions.iter().filter(|it| test(it)).cloned().collect(),
        }
    }
}

impl Planner<'_, '_> {
    /// Gives the current frame the copies that the clauses ask for.
    pub fn privatise(&mut self, clauses: &[Clause]) -> Planned<Sharing> {
        let sharing = self.listed_copies(clauses)?;
        self.adopt(sharing)
    }

    /// The same, with those that the `default` clauses of a `parallel` or a `teams` stand for.
    pub fn privatise_with_defaults(&mut self, clauses: &[Clause]) -> Planned<Sharing> {
        let mut sharing = self.listed_copies(clauses)?;
        if clauses.iter().any(|clause| clause.name() == ClauseName::Default) {
            for Unlisted { subject, private, first } in self.unlisted(clauses, &[]) {
                let entry = sharing.entry(subject);
                (entry.only, entry.is_first) = (private | first, first != Categories::NONE);
            }
        }
        self.adopt(sharing)
    }

    /// As [`Self::privatise`], for a construct that a team shares.
    pub fn privatise_in_team(&mut self, clauses: &[Clause]) -> Planned<Sharing> {
        let mut sharing = self.listed_copies(clauses)?;
        for clause in clauses {
            let ClauseKind::Reduction { original, items, .. } = &clause.kind else { continue };
            for reduced in sharing.reductions.iter_mut().filter(|each| items.contains(&each.item)) {
                reduced.has_private_original = match original {
                    OriginalSharing::Default => self.is_private_original(reduced),
                    given => *given == OriginalSharing::Private,
                };
            }
        }
        self.adopt(sharing)
    }

    pub fn adopt(&mut self, mut sharing: Sharing) -> Planned<Sharing> {
        // A constant needs no copy, and one would no longer be a constant expression.
        sharing.privates.retain(
            |Private { subject: Subject { variable, .. }, is_first, .. }| {
                let is_fixed =
                    variable.is_frozen() && variable.is_plain_old_data || variable.is_constant;
                !(*is_first && !variable.is_reference && is_fixed)
            },
        );
        let privates = sharing.privates.iter().map(|private| (&private.subject, private.only));
        let reduced = sharing.reductions.iter().map(|each| (&each.subject, Categories::ALL));
        for (subject, only) in privates.chain(reduced) {
            self.check_aliases(subject)?;
            self.frame().private.extend(subject.id.map(|id| (id, only)));
        }
        Ok(sharing)
    }

    pub fn listed_copies(&self, clauses: &[Clause]) -> Planned<Sharing> {
        let mut sharing = Sharing::default();
        for clause in clauses {
            for item in clause.kind.items() {
                match &clause.kind {
                    ClauseKind::Reduction { operator, .. }
                    | ClauseKind::InReduction { operator, .. } => {
                        if sharing.reductions.iter().all(|known| known.item.text != item.text) {
                            sharing.reductions.push(self.reduced(clauses, clause, operator, item)?);
                        }
                    }
                    _ => self.note_private(&mut sharing, clauses, clause, item)?,
                }
            }
        }
        Ok(sharing)
    }

    fn note_private(
        &self,
        sharing: &mut Sharing,
        clauses: &[Clause],
        clause: &Clause,
        item: &ListItem,
    ) -> Planned {
        let (is_first, is_last) = match clause.name() {
            ClauseName::Private => (false, false),
            ClauseName::Firstprivate => (true, false),
            ClauseName::Lastprivate => (false, true),
            ClauseName::Linear | ClauseName::Induction => (true, true),
            _ => return Ok(()),
        };
        let subject = self.resolve(item)?;
        if subject.variable.is_const && !subject.variable.has_mutable && (is_last || !is_first) {
            return Err(error_at!(
                item.span,
                "`{}` is const, so it cannot be `{}`",
                item.text,
                clause.name().spelling()
            ));
        }
        let private = sharing.entry(subject);
        private.is_first |= is_first;
        private.is_last |= is_last;
        private.allocation = self.allocation(clauses, &private.subject);
        if is_first && is_last {
            private.progression = Some(self.progression(clause, &private.subject)?);
        } else if let (ClauseKind::Lastprivate { conditional: true, .. }, Some(id)) =
            (&clause.kind, private.subject.id)
        {
            let conditional = private.conditional.insert(self.conditional(id)?);
            // An assignment that nothing sees can then be told by the value, if one thread runs the loop.
            private.is_first |= conditional.is_watched;
        }
        Ok(())
    }

    fn progression(&self, clause: &Clause, subject: &Subject) -> Planned<Progression> {
        let ClauseKind::Induction { step, operator, .. } = &clause.kind else {
            let step =
                clause!([clause], ClauseKind::Linear { step: Some(step), .. } => step.clone());
            return Ok(Progression { law: Law::Add, step });
        };
        let declared = self.look_up(DirectiveKind::DeclareInduction, operator.spelling());
        let is_built_in = declared.is_empty() || subject.variable.shape().is_scalar_or_pointer();
        let law = match operator {
            ReductionOperator::Add if is_built_in => Law::Add,
            ReductionOperator::Multiply if is_built_in => Law::Multiply,
            _ if declared.is_empty() => {
                return Err(error_at!(
                    clause.span,
                    "no `declare induction` named `{}` is visible here",
                    operator.spelling()
                ));
            }
            _ => Law::Declared(declared),
        };
        Ok(Progression { law, step: Some(step.clone()) })
    }

    fn conditional(&self, id: VariableId) -> Planned<Conditional> {
        let (mut assignments, mut is_watched) = (Vec::new(), false);
        for used in self.facts.uses_of(id, &self.site.body) {
            let mut lambdas = self
                .facts
                .lambdas
                .iter()
                .map(|it| &it.tokens)
                .filter(|it| self.site.body.contains(&it.start));
            let is_in_lambda = lambdas.any(|lambda| lambda.contains(&used.token()));
            let is_in_clause = self.sites.starting_at(used.token()).is_some_and(|site| {
                let mut listing =
                    site.directive.items().filter(|it| self.unit.root_id(site, it.1) == Some(id));
                listing.any(|(clause, _)| {
                    !matches!(clause.name(), ClauseName::Shared | ClauseName::Depend)
                })
            });
            let inner = || {
                self.sites.around(used.token()).take_while(|site| !std::ptr::eq(*site, self.site))
            };
            match used.usage {
                _ if inner().any(|site| {
                    self.lists(site, ClauseName::Private, id)
                        || self.lists(site, ClauseName::Firstprivate, id)
                }) => {}
                Usage::Written
                    if inner().any(|it| it.directive.leaves.contains(&DirectiveKind::Target)) =>
                {
                    let message = "an inner `target` cannot assign a conditional `lastprivate`";
                    let error =
                        Diagnostic::unsupported(message).at(self.source.span(used.tokens.clone()));
                    return Err(error.help("assign it after that region"));
                }
                Usage::Written if !is_in_lambda => assignments.push(used.tokens.clone()),
                _ => is_watched |= used.may_write() || is_in_clause,
            }
        }
        Ok(Conditional { assignments, is_watched })
    }

    /// A copy stands only for the names that mean its variable in every instance of a template.
    pub fn check_aliases(&self, subject: &Subject) -> Planned {
        let (id, Site { tokens, body, .. }) = (subject.id, self.site);
        let is_changed = id.is_some_and(|id| self.unit.may_change(id, body));
        let mut uses = self.facts.aliases.iter().filter(|it| Some(it.0) == id).map(|it| &it.1);
        let alias = uses.find(|used| {
            used.tokens.start == tokens.start
                || body.contains(&used.tokens.start) && (is_changed || used.usage >= Usage::Written)
        });
        alias.map_or(Ok(()), |used| {
            let message = format!(
                "`{}` may be `{}`, and cannot stand for this construct's copy of that",
                used.spelling, subject.spelling
            );
            Err(Diagnostic::unsupported(message)
                .at(self.source.span(used.tokens.clone()))
                .help("name the variable in one way"))
        })
    }

    pub fn allocation(&self, clauses: &[Clause], subject: &Subject) -> Option<Allocation> {
        let is_meant = |item: &ListItem| self.resolve(item).is_ok_and(|listed| listed.is(subject));
        clauses.iter().find_map(|clause| match &clause.kind {
            ClauseKind::Allocate { allocator, alignment, items } if items.iter().any(is_meant) => {
                Some(self.allocation_of(allocator.clone(), alignment.clone()))
            }
            _ => None,
        })
    }

    pub fn allocation_of(&self, allocator: Option<Expr>, alignment: Option<Expr>) -> Allocation {
        let is_in_target = self.constructs().contains(&DirectiveKind::Target);
        let is_in_place = allocator.as_ref().map_or(is_in_target, is_predefined_allocator);
        Allocation { allocator, alignment, is_in_place }
    }

    /// A second copy of each firstprivate variable that arrives in the storage of a task or a launch,
    /// if an `allocate` clause wants it where a program could tell.
    pub fn placed_copies(&self, clauses: &[Clause]) -> Planned<Sharing> {
        let mut sharing = Sharing::default();
        for subject in self.subjects(clauses, ClauseName::Firstprivate)? {
            let allocation = self
                .allocation(clauses, &subject)
                .filter(|it| it.may_be_users() || it.alignment.is_some());
            if allocation.is_some() {
                sharing.privates.push(Private {
                    is_first: true,
                    allocation,
                    ..Private::new(subject)
                });
            }
        }
        Ok(sharing)
    }

    pub fn listed(&self, clauses: &[Clause], names: &[ClauseName]) -> HashSet<VariableId> {
        let named = clauses.iter().filter(|clause| names.contains(&clause.name()));
        named.flat_map(|clause| clause.kind.items()).filter_map(|item| self.root_id(item)).collect()
    }

    pub fn lists(&self, site: &Site, name: ClauseName, id: VariableId) -> bool {
        site.directive.items().any(|(it, item)| {
            it.name() == name && !item.is_part() && self.unit.root_id(site, item) == Some(id)
        })
    }

    /// Whether a local of an enclosing construct stands for the variable.
    pub fn is_privatised(&self, id: VariableId) -> bool {
        self.frames.iter().any(|frame| frame.private.contains_key(&id))
    }
}
