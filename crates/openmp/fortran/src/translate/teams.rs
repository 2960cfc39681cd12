//! `teams` and `parallel`.

use warpline_abi::markers::{Marker, ReductionScope};

use super::clauses::Clause;
use super::loops::Share;
use super::reduction::reduction_symbols;
use super::synchronise::may_cancel;
use super::{Translated, Translator};
use crate::mlir::types::INT;
use crate::mlir::{self, Operation, Region};

/// The construct that is a region's last act, if it has no other and that is met only once.
pub fn sole_construct(region: &Region) -> Option<&Operation> {
    let is_construct = |it: &&Operation| it.name.starts_with("omp.") && !it.is("omp.terminator");
    let last = last_construct(region).filter(|_| region.len() == 1)?;
    (mlir::operations(region).filter(is_construct).count() == 1).then_some(last)
}

/// The construct after which a region ends.
fn last_construct(region: &Region) -> Option<&Operation> {
    let mut ends = region.iter().filter_map(|block| match &block.operations[..] {
        [before @ .., last] if last.is("omp.terminator") => Some(before.last()),
        _ => None,
    });
    ends.next()?.filter(|it| ends.next().is_none() && it.name.starts_with("omp."))
}

impl Translator<'_> {
    /// Whether all that a `teams` reduces is reduced again by a `distribute parallel do` that is all of
    /// it. All the threads can then reduce at once, with no copy for the team between.
    fn reduces_in_one_step(&self, teams: &Operation) -> bool {
        let parallel = sole_construct(&teams.regions[0]).filter(|it| it.is("omp.parallel"));
        let distribute = parallel.and_then(|it| last_construct(&it.regions[0]));
        let distribute = distribute.filter(|it| it.is("omp.distribute"));
        let inner = distribute.and_then(|it| mlir::operations(&it.regions[0]).next());
        inner.is_some_and(|inner| {
            let [own, inside] = [teams, inner].map(|it| reduction_symbols(it, Clause::Reduction));
            let copies = teams.bindings(Clause::Reduction).into_iter().map(|(_, copy)| copy);
            let is_combined =
                self.place_of(&teams.location).line == self.place_of(&inner.location).line;
            own == inside
                && (is_combined || copies.eq(inner.clause(Clause::Reduction).iter().copied()))
        })
    }

    pub(super) fn teams(&mut self, mut operation: Operation) -> Translated {
        self.note_shared_by_tasks(&operation)?;
        let mut most = self.given_or(operation.single(Clause::MostTeams), 0, INT);
        let mut fewest =
            operation.single(Clause::FewestTeams).map_or(most, |it| self.resize(it, INT));
        if let Some(condition) = operation.single(Clause::If) {
            let one = self.int(1);
            [fewest, most] = [fewest, most].map(|count| self.select(condition, count, one));
        }
        let limit = self.given_or(operation.single(Clause::ThreadLimit), 0, INT);
        let is_fused = self.reduces_in_one_step(&operation);
        let (mut body, region) = (operation.take_body(), self.new_region("teams"));
        let (region, captures) = self.outline(&region, &[], |this| {
            let mut cleanups = this.privatise(&operation)?;
            if is_fused {
                let symbols = reduction_symbols(&operation, Clause::Reduction).into_iter();
                for (symbol, (original, inside)) in
                    symbols.zip(operation.bindings(Clause::Reduction))
                {
                    let optional = this.optional_original(&this.template(symbol)?, original);
                    this.alias(inside, optional.unwrap_or(original));
                }
                let at = body[0].operations.len() - 2;
                let (mut parallel, location) =
                    (body[0].operations.remove(at), this.location.clone());
                this.splice(body, &[])?;
                parallel.operands.iter_mut().for_each(|it| *it = this.resolve(*it));
                this.check_allocators(&parallel)?;
                this.parallel(parallel, Some(ReductionScope::LeagueThreads))?;
                this.location = location;
            } else {
                let reductions = this.start_reductions(&operation, Clause::Reduction)?;
                this.splice(body, &[])?;
                cleanups.extend(this.reduce(reductions, ReductionScope::League)?);
            }
            this.clean_up(cleanups)
        })?;
        self.call(Marker::Teams, &[vec![region, fewest, most, limit], captures].concat());
        Ok(())
    }

    /// `scope` is that of the reductions of the loop that ends it, if not the team.
    pub(super) fn parallel(
        &mut self,
        mut operation: Operation,
        scope: Option<ReductionScope>,
    ) -> Translated {
        self.note_shared_by_tasks(&operation)?;
        let condition = self.given_or(operation.single(Clause::If), 1, INT);
        let threads = self.given_or(operation.single(Clause::NumThreads), 0, INT);
        let binding = self.int(match operation.choice("proc_bind_kind") {
            None => 0,
            Some("close") => 3,
            Some("spread") => 4,
            Some(_) => 2,
        });
        let is_cancellable = may_cancel(&operation, &["parallel"]);
        let privatisers = self.privatisers(&operation)?;
        let last_loop = last_construct(&operation.regions[0]).map(|last| Share {
            label: last.regions.iter().flatten().next().map(|it| it.label).unwrap_or_default(),
            scope: scope.unwrap_or(ReductionScope::Team),
            has_only_scalars: privatisers.iter().all(|it| it.is_scalar()),
            sizes_may_differ: [condition, threads].iter().any(|&it| self.is_of_team(it)),
        });
        let (body, region) = (operation.take_body(), self.new_region("parallel"));
        let (region, captures) = self.outline(&region, &[], |this| {
            let mut cleanups = this.privatise(&operation)?;
            let reductions = this.start_reductions(&operation, Clause::Reduction)?;
            if operation.has("private_needs_barrier") {
                this.call(Marker::Barrier, &[]);
            }
            let notes = this.redirect(&operation, &reductions);
            let [end, after] = [(); 2].map(|()| is_cancellable.then(|| this.names.label()));
            let role = &mut this.function.role;
            role.last_loop = last_loop;
            (role.on_cancel, role.after_cancelled_barrier) = (end, after);
            this.splice(body, &[])?;
            if let Some((end, after)) = end.zip(after) {
                // A thread that leaves from a barrier has met there those that were waiting here.
                this.fall_into(end);
                this.call(Marker::CancelBarrier, &[]);
                this.fall_into(after);
            }
            this.end_redirection(notes);
            cleanups.extend(this.reduce(reductions, ReductionScope::Team)?);
            this.clean_up(cleanups)
        })?;
        self.call(
            Marker::Parallel,
            &[vec![region, condition, threads, binding], captures].concat(),
        );
        Ok(())
    }

    /// Whether a value may differ from team to team: a call in the current function has a part in it.
    fn is_of_team(&self, value: mlir::Value) -> bool {
        let calls = mlir::operations(&self.function.blocks).filter(|it| it.is("llvm.call"));
        let results: Vec<_> = calls.flat_map(|call| call.results.clone()).collect();
        self.depends_on(value, &|it| results.contains(&it))
    }
}
