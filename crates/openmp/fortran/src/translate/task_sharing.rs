//! The variables that a task is to share, and of which Flang gives it a copy.
//!
//! Flang does not see that `teams` and `target parallel` share what no clause names, so in a task
//! there it makes that `firstprivate`.

use std::collections::HashSet;

use super::clauses::Clause;
use super::usage::Flow;
use super::{Translated, Translator};
use crate::mlir::{self, Operation, Region, Value};

impl Translator<'_> {
    /// For a `teams` or a `parallel`.
    pub(super) fn note_shared_by_tasks(&mut self, team: &Operation) -> Translated {
        let all = mlir::all_operations(&team.regions[0]);
        let is_overlooked = |name: &&str| ["target", "teams"].contains(name);
        if !all.iter().any(|it| it.name.starts_with("omp.task"))
            || !self.directive().names().iter().any(is_overlooked)
        {
            return Ok(());
        }
        let blocks = all.iter().flat_map(|it| &it.regions).chain(&team.regions).flatten();
        let arguments = blocks.flat_map(|block| block.arguments.clone()).collect();
        self.note_tasks_in(&team.regions[0], &self.flow(&team.regions[0])?, &arguments)
    }

    /// `arguments` are those of all the blocks in the team's region, among which are its private copies.
    fn note_tasks_in(
        &mut self,
        region: &Region,
        flow: &Flow,
        arguments: &HashSet<Value>,
    ) -> Translated {
        let is_apart = |it: &Operation| ["omp.parallel", "omp.target"].contains(&&*it.name);
        for operation in mlir::operations(region).filter(|it| !is_apart(it)) {
            if (operation.is("omp.task") || operation.is("omp.taskloop"))
                && let Some(directive) = self.sources.directive(&self.place_of(&operation.location))
            {
                let copies = self
                    .privatisers(operation)?
                    .into_iter()
                    .zip(operation.bindings(Clause::Private));
                for (privatiser, (original, copy)) in copies {
                    let origin = flow.origin(original);
                    let is_shared = self.shared_by_tasks.contains(&origin)
                        || !arguments.contains(&origin) && !flow.definitions.contains_key(&origin);
                    if is_shared
                        && privatiser.is_first
                        && !directive.makes_firstprivate(&privatiser.name)
                    {
                        self.shared_by_tasks.insert(copy);
                    }
                }
            }
            operation.regions.iter().try_for_each(|it| self.note_tasks_in(it, flow, arguments))?;
        }
        Ok(())
    }
}
