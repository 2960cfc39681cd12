//! Turns the leaves of a directive into steps. Each enters its construct, which stays entered for the
//! directives in the statement.

use warpline_abi::markers::{ReductionScope, loop_flags};
use warpline_c_facts::VariableId;
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::text::Site;
use warpline_omp_syntax::{Argument, Binding, Clause, ClauseName, DirectiveKind, Leaf};

use crate::division::Dividing;
use crate::planner::Planner;
use crate::sharing::named;
use crate::{Planned, Reduced, Sharing, Step, Subject};

impl Planner<'_, '_> {
    pub fn leaves(&mut self, leaves: &[Leaf]) -> Planned<Step> {
        use DirectiveKind::*;
        let Some((leaf, inner)) = leaves.split_first() else { return Ok(Step::Statement) };
        let next = inner.first().map(|next| next.kind);
        match leaf.kind {
            Target => self.target(leaf, inner),
            TargetData | TargetEnterData | TargetExitData | TargetUpdate => {
                self.data_directive(leaf)
            }
            Teams => self.teams(leaf, inner),
            Distribute if next == Some(Parallel) => {
                self.distribute_parallel(leaves, ReductionScope::Team)
            }
            Parallel if matches!(next, Some(For | Sections)) => self.parallel(leaf, |this| {
                this.divide(Dividing { ends_region: true, ..Dividing::of(inner) })
            }),
            Parallel => self.parallel(leaf, |this| this.leaves(inner)),
            Distribute | For | Simd | Sections => self.divide(Dividing::of(leaves)),
            Loop => self.bound_loop(leaf),
            Task | Taskloop => self.task(leaves),
            Atomic => self.atomic(leaf),
            Dispatch => self.dispatch(leaf),
            Single => {
                let copied_out = self.subjects(&leaf.clauses, ClauseName::Copyprivate)?;
                self.enter(Single);
                Ok(Step::Single {
                    leaf: leaf.clone(),
                    sharing: self.privatise(&leaf.clauses)?,
                    ends_region: self.directive.leaves.len() > 1 && copied_out.is_empty(),
                    gathers_team: self.gathers_team(),
                    copied_out,
                })
            }
            Scope => {
                self.enter(Scope);
                Ok(Step::Scope {
                    leaf: leaf.clone(),
                    sharing: self.privatise_in_team(&leaf.clauses)?,
                    gathers_team: self.gathers_team(),
                })
            }
            Section | Scan => Err(self.error(format!(
                "`{}` must stand directly in the block of its construct",
                leaf.kind.spelling()
            ))),
            Cancel | CancellationPoint if !self.frames.iter().any(|frame| frame.is_cancellable) => {
                Err(self.error(format!(
                    "`{}` must stand directly inside the construct that it names",
                    leaf.kind.spelling()
                )))
            }
            Workdistribute => Err(self.error("`workdistribute` is only for Fortran")),
            kind if kind == Nothing || kind.is_loop_transformation() => self.transform(),
            kind => {
                let receives = self.received(&leaf.clauses)?;
                // Lanes keep their order by themselves. Recording a graph is optional, which leaves of `taskgraph` only its group.
                let has = |name| leaf.clause(name).is_some();
                let has_effect = !has(ClauseName::Nogroup)
                    && (!has(ClauseName::Simd) || has(ClauseName::Threads));
                self.enter(kind);
                Ok(Step::Synchronising {
                    has_effect,
                    leaf: leaf.clone(),
                    receives,
                    inside: Box::new(self.leaves(inner)?),
                })
            }
        }
    }

    pub fn subjects(&self, clauses: &[Clause], name: ClauseName) -> Planned<Vec<Subject>> {
        let named = clauses.iter().filter(|clause| clause.name() == name);
        named.flat_map(|clause| clause.kind.items()).map(|item| self.resolve(item)).collect()
    }

    fn teams(&mut self, leaf: &Leaf, inner: &[Leaf]) -> Planned<Step> {
        self.enter(DirectiveKind::Teams);
        // All the threads reduce at once, with no copy for the team between.
        let kinds: Vec<_> = inner.iter().map(|leaf| leaf.kind).collect();
        let is_fused = kinds.starts_with(&[DirectiveKind::Distribute, DirectiveKind::Parallel]);
        let mut clauses = leaf.clauses.clone();
        clauses.retain(|clause| !(is_fused && clause.name() == ClauseName::Reduction));
        let sharing = self.privatise_with_defaults(&clauses)?;
        let inside = match is_fused {
            true => self.distribute_parallel(inner, ReductionScope::LeagueThreads)?,
            false => self.leaves(inner)?,
        };
        let of_league = inside.chain().filter(|step| match step {
            Step::Divided(division) => division.scope == ReductionScope::LeagueThreads,
            _ => matches!(step, Step::Shares { scope: ReductionScope::League, .. }),
        });
        let all =
            of_league.filter_map(Step::sharing).chain([&sharing]).flat_map(|it| &it.reductions);
        let totals = all.filter(|it| it.reads_original).cloned().collect();
        Ok(Step::Teams { leaf: leaf.clone(), sharing, totals, inside: Box::new(inside) })
    }

    /// `distribute parallel for` forks once, and divides the loop among all the threads.
    fn distribute_parallel(&mut self, leaves: &[Leaf], scope: ReductionScope) -> Planned<Step> {
        let loops: Vec<_> =
            leaves.iter().filter(|leaf| leaf.kind != DirectiveKind::Parallel).cloned().collect();
        self.parallel(&leaves[1], |this| {
            this.divide(Dividing { scope, ends_region: true, ..Dividing::of(&loops) })
        })
    }

    fn parallel(
        &mut self,
        leaf: &Leaf,
        inside: impl FnOnce(&mut Self) -> Planned<Step>,
    ) -> Planned<Step> {
        let copied_in = leaf.clauses.iter().filter(|clause| clause.name() == ClauseName::Copyin);
        for item in copied_in.flat_map(|clause| clause.kind.items()) {
            if !self.root_id(item).is_some_and(|id| self.declared.is_thread_private(id)) {
                return Err(error_at!(item.span, "`{}` is not threadprivate", item.text));
            }
        }
        self.enter(DirectiveKind::Parallel);
        self.frame().is_cancellable = self.is_cancellable(&[DirectiveKind::Parallel]);
        Ok(Step::Parallel {
            leaf: leaf.clone(),
            copied_in: self.subjects(&leaf.clauses, ClauseName::Copyin)?,
            sharing: self.privatise_with_defaults(&leaf.clauses)?,
            is_cancellable: self.frame().is_cancellable,
            inside: Box::new(inside(self)?),
        })
    }

    /// Whether a `cancel` or a `cancellation point` directly inside the current site names one of `kinds`.
    pub fn is_cancellable(&self, kinds: &[DirectiveKind]) -> bool {
        self.children().any(|site| {
            kinds.iter().any(|&kind| site.directive.argument == Argument::Construct(kind))
        })
    }

    /// Plans `loop` as the `distribute`, `for` or serial loop that its binding makes it.
    fn bound_loop(&mut self, leaf: &Leaf) -> Planned<Step> {
        let parent = self.constructs().into_iter().rfind(|&kind| kind != DirectiveKind::Nothing);
        let binding = match (clause!(leaf.clauses, Bind.binding).copied(), parent) {
            // The threads are busy with the iterations of the loop around this one.
            (Some(Binding::Parallel), Some(DirectiveKind::Loop)) => Binding::Thread,
            (Some(given), _) => given,
            (None, Some(DirectiveKind::Teams)) => Binding::Teams,
            (None, Some(DirectiveKind::Parallel)) => Binding::Parallel,
            (None, _) => Binding::Thread,
        };
        let ends_region = self.directive.leaves.len() > 1;
        let dividing = Dividing::of(std::slice::from_ref(leaf));
        match binding {
            Binding::Thread => self.divide(dividing),
            Binding::Parallel => self.divide(Dividing {
                flags: loop_flags::THREADS,
                scope: ReductionScope::Team,
                ends_region,
                ..dividing
            }),
            Binding::Teams => self.loop_of_teams(leaf, dividing),
        }
    }

    fn is_shared_by_teams(&self, id: VariableId) -> bool {
        let teams = self.frames.iter().rfind(|frame| frame.kind == DirectiveKind::Teams);
        teams.is_none_or(|it| {
            !it.private.contains_key(&id) && self.facts.variable(id).declared_at < it.start
        })
    }

    fn loop_of_teams(&mut self, leaf: &Leaf, dividing: Dividing) -> Planned<Step> {
        let is_combined = self.directive.leaves.len() > 1;
        let forks = |site: &Site| site.directive.kind() == DirectiveKind::Parallel;
        let has_own_threads = self.sites.within(&self.site.body).iter().any(forks);
        let is_fused = is_combined && !has_own_threads;
        self.enter(DirectiveKind::Nothing);
        // Each team adds its share to the original, whether or not the teams share that.
        let reductions = named(&leaf.clauses, &[ClauseName::Reduction]);
        let is_shared = |it: &&Reduced| {
            it.reads_original && it.subject.id.is_some_and(|id| self.is_shared_by_teams(id))
        };
        if let Some(each) = self
            .listed_copies(&reductions)?
            .reductions
            .iter()
            .find(is_shared)
            .filter(|_| !is_combined)
        {
            let message =
                "an initialiser that reads `omp_orig` needs this reduction on `teams` too";
            return Err(Diagnostic::unsupported(message).at(each.item.span));
        }
        let sharing = if is_fused { Sharing::default() } else { self.privatise(&reductions)? };
        let inside = if has_own_threads {
            self.divide(Dividing { flags: loop_flags::TEAMS, ..dividing })?
        } else {
            let scope = if is_fused { ReductionScope::LeagueThreads } else { ReductionScope::Team };
            let flags = loop_flags::TEAMS | loop_flags::THREADS;
            let parallel =
                Leaf { kind: DirectiveKind::Parallel, clauses: Vec::new(), ..leaf.clone() };
            self.parallel(&parallel, |this| {
                this.divide(Dividing { flags, scope, ends_region: true, ..dividing })
            })?
        };
        let scope = if is_combined { ReductionScope::League } else { ReductionScope::Task };
        Ok(Step::Shares { sharing, scope, inside: Box::new(inside) })
    }
}
