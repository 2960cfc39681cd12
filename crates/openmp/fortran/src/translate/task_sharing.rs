//! What a task shares and what it copies, where Flang gets that wrong.
//!
//! It does not see that `teams` and `target parallel` share what no clause names, and so makes that `firstprivate`. It
//! shares a `block`'s variable, and what an enclosing task shares, though they are one thread's. It also shares
//! descriptors that the task may outlive.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::clauses::Clause;
use super::temporaries::variable_name;
use super::usage::Flow;
use super::{Translated, Translator};
use crate::mlir::{self, Operation, Region, Value, types};
use crate::repair::clauses::Omission;

const SHARING_CLAUSES: [&str; 7] =
    ["shared", "private", "firstprivate", "lastprivate", "reduction", "in_reduction", "detach"];

/// A descriptor of which a task has a copy.
pub struct Kept {
    pub original: Value,
    pub inside: Value,
    pub ty: String,
}

fn is_task(operation: &Operation) -> bool {
    operation.is("omp.task") || operation.is("omp.taskloop")
}

/// The variables that a region itself declares.
fn locals_of(region: &Region) -> Vec<(Value, String)> {
    let locals = mlir::operations(region).filter(|it| it.is("llvm.alloca"));
    locals.filter_map(|it| Some((it.results[0], variable_name(it)?))).collect()
}

impl Translator<'_> {
    /// For a `teams` or a `parallel`.
    pub(super) fn note_shared_by_tasks(&mut self, team: &Operation) -> Translated {
        let all = mlir::all_operations(&team.regions[0]);
        let is_overlooked = |name: &&str| ["target", "teams"].contains(name);
        if !all.iter().any(|it| is_task(it)) || !self.directive().names().iter().any(is_overlooked)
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
            if is_task(operation)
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

    /// Asks for `firstprivate` where a task of a procedure shares a variable of its thread's unasked.
    pub(super) fn find_omitted_copies(
        &mut self,
        body: &Region,
        arguments: Vec<(Value, String)>,
    ) -> Translated {
        if !mlir::all_operations(body).iter().any(|it| is_task(it)) {
            return Ok(());
        }
        // Those of a main program are saved.
        let own = locals_of(body)
            .into_iter()
            .filter(|it| !self.owner.is_main || self.variables.procedures.may_be_in_block(&it.1));
        self.find_omissions_in(body, &self.flow(body)?, &own.chain(arguments).collect());
        Ok(())
    }

    /// `own` has the variables of which each thread has its own here.
    fn find_omissions_in(&mut self, region: &Region, flow: &Flow, own: &HashMap<Value, String>) {
        for operation in mlir::operations(region).filter(|it| !it.regions.is_empty()) {
            let (body, place) = (&operation.regions[0], self.place_of(&operation.location));
            let mut inner = HashMap::from_iter(locals_of(body));
            let is_new_team =
                ["omp.parallel", "omp.teams", "omp.target"].contains(&&*operation.name);
            inner.extend(own.clone().into_iter().filter(|_| !is_new_team));
            self.find_omissions_in(body, flow, &inner);
            let directive = is_task(operation).then(|| self.sources.directive(&place)).flatten();
            let Some(directive) = directive.filter(|it| it.word("default").is_none()) else {
                continue;
            };
            // The other leaves of a combined construct have clauses of their own.
            if directive.names().contains(&"parallel") {
                continue;
            }
            let mut listed = SHARING_CLAUSES.map(|clause| directive.items(clause)).concat();
            listed.iter_mut().for_each(|item| item.truncate(item.find('(').unwrap_or(item.len())));
            let operands = mlir::all_operations(body).into_iter().flat_map(|it| &it.operands);
            // A number that was loaded before the task, such as an extent, is no use of its variable.
            let operands = operands.filter(|&&it| &*self.type_of(it) == types::POINTER);
            let used: BTreeSet<_> =
                operands.filter_map(|&it| flow.origins(it).find_map(|it| own.get(&it))).collect();
            for name in used.into_iter().filter(|name| !listed.contains(name)) {
                let (directive, name) = (place.clone(), name.clone());
                self.omissions.push(Omission {
                    directive,
                    clause: "firstprivate",
                    modifiers: "",
                    name,
                });
            }
        }
    }

    /// Gives a task's body stand-ins for the descriptors from outside that are no variables.
    pub(super) fn descriptors_to_keep(&mut self, body: &mut Region) -> Vec<Kept> {
        let (all, mut kept) = (mlir::all_operations(body), Vec::new());
        let mut seen: HashSet<_> = all.iter().flat_map(|it| &it.results).collect();
        for &original in all.iter().flat_map(|it| &it.operands).filter(|&it| seen.insert(it)) {
            let Some(ty) = self.transient_type(original) else { continue };
            let inside = self.alike(original);
            self.transient.insert(inside, ty.clone());
            kept.push(Kept { original, inside, ty });
        }
        mlir::replace_uses(body, |value| {
            kept.iter().find(|it| it.original == value).map(|it| it.inside)
        });
        kept
    }

    /// That of an optional argument may be chosen by a branch.
    fn transient_type(&self, value: Value) -> Option<String> {
        let blocks = &self.function.blocks;
        let chosen = || {
            let join = blocks.iter().find(|it| it.arguments == [value])?;
            let mut jumps = mlir::operations(blocks).filter(|it| it.successors == [join.label]);
            jumps.find_map(|it| self.transient.get(it.operands.first()?))
        };
        self.transient.get(&value).or_else(chosen).cloned()
    }

    /// Copies a descriptor to `place`, and gives that unless it is absent.
    pub(super) fn keep_descriptor(&mut self, original: Value, ty: &str, place: Value) -> Value {
        let (original, is_present) = self.or_blank(original, ty);
        self.copy(place, original, types::size(ty));
        self.zero_unless(is_present, place)
    }
}
