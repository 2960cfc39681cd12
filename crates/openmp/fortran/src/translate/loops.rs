//! The constructs that divide iterations: `distribute`, `do`, `simd`, `loop` and `sections`.
//!
//! Flang nests one operation for each leaf around the loops. They become one marker together.

use warpline_abi::markers::{Marker, ReductionScope, Schedule, loop_flags};

use super::builder::Is;
use super::clauses::Clause;
use super::function::Outlined;
use super::iteration::Shared;
use super::nest::Dimension;
use super::synchronise::may_cancel;
use super::{Translated, Translator};
use crate::mlir::types::{self, INT, LONG};
use crate::mlir::{self, Label, Operation, Region, Value};

/// The largest `safelen` or `simdlen` that is passed on.
const WIDEST_SIMD: i64 = 64;

/// What a parallel region tells the loop that ends it.
#[derive(Clone, Copy)]
pub struct Share {
    /// Of the first block in the loop's outermost operation.
    pub label: Label,
    pub scope: ReductionScope,
    pub has_only_scalars: bool,
    pub sizes_may_differ: bool,
}

/// The operands of a loop's marker that say how it is divided.
struct Division {
    flags: u32,
    schedule: Schedule,
    chunk: Value,
    team_chunk: Value,
    is_cancellable: bool,
    /// Whether the counters are `lastprivate`, as those of `loop` are. Flang makes them `private`.
    keeps_counters: bool,
    /// For a `do concurrent`.
    shared: Option<Shared>,
}

/// A `linear` variable.
struct Linear {
    original: Value,
    copy: Value,
    start: Value,
    step: Value,
}

fn leaf<'o>(leaves: &'o [Operation], name: &str) -> Option<&'o Operation> {
    leaves.iter().find(|it| it.is(name))
}

impl Translator<'_> {
    fn share_of(&self, operation: &Operation) -> Option<Share> {
        self.function.role.last_loop.filter(|it| it.label == operation.regions[0][0].label)
    }

    pub(super) fn divide(&mut self, mut operation: Operation) -> Translated {
        let (share, is_cancellable) =
            (self.share_of(&operation), may_cancel(&operation, &["loop"]));
        let mut leaves = Vec::new();
        while !operation.is("omp.loop_nest") {
            let inner = operation.take_body().into_iter().flat_map(|it| it.operations).next();
            leaves.push(operation);
            operation = inner.ok_or_else(|| self.unexpected("a loop"))?;
        }
        let division =
            Division { is_cancellable, ..self.division(&leaves, &operation.regions[0], share)? };
        let is_alone = division.flags & (loop_flags::TEAMS | loop_flags::THREADS) == 0;
        if is_alone && !is_ordered(&leaves, &operation.regions[0]) {
            let region = self.new_region("simd");
            let (region, captures) =
                self.outline(&region, &[], |this| this.run(&leaves, operation, division, None))?;
            self.call(Marker::Lanes, &[vec![region], captures].concat());
            return Ok(());
        }
        let has_barrier = division.flags & loop_flags::THREADS != 0
            && share.is_none()
            && !leaves.iter().any(|it| it.has("nowait"));
        if division.flags == loop_flags::THREADS && self.is_for_first_thread() {
            let (is_first, alone) = (self.is_first_thread(), Division { flags: 0, ..division });
            self.when(is_first, |this| this.run(&leaves, operation, alone, None))?;
        } else {
            self.run(&leaves, operation, division, share)?;
        }
        self.end_worksharing(is_cancellable, has_barrier);
        Ok(())
    }

    fn division(
        &mut self,
        leaves: &[Operation],
        body: &Region,
        share: Option<Share>,
    ) -> Translated<Division> {
        // Flang turns a `loop` that binds to one thread into `simd`, which promises less.
        let is_loop = self.directive().names().contains(&"loop");
        let flag = |leaf: &Operation| match &*leaf.name {
            "omp.distribute" => loop_flags::TEAMS,
            "omp.wsloop" => loop_flags::THREADS,
            _ if is_loop => 0,
            _ => loop_flags::SIMD,
        };
        let mut flags = leaves.iter().map(flag).fold(0, |all, each| all | each);
        let (simd, threads) = (leaf(leaves, "omp.simd"), leaf(leaves, "omp.wsloop"));
        let width = simd.and_then(|it| it.number("simdlen").or(it.number("safelen")));
        flags |=
            (width.filter(|&it| it <= WIDEST_SIMD).unwrap_or(0) as u32) << loop_flags::WIDTH_SHIFT;
        if threads.is_some_and(|it| it.has("ordered")) {
            flags |= loop_flags::ORDERED | loop_flags::MONOTONIC;
        }

        // The thread that has run the last iteration must keep its `linear` variables as they are then.
        let is_linear = leaves.iter().any(|it| !it.clause(Clause::Linear).is_empty());
        let is_dealt =
            |it: &Operation| it.choice("schedule_kind").is_some_and(|kind| kind != "static");
        if threads.is_some_and(|it| {
            it.choice("schedule_mod") == Some("monotonic") || is_linear && is_dealt(it)
        }) {
            flags |= loop_flags::MONOTONIC;
        }
        let is_unordered = simd.is_some() || is_loop || leaves.iter().any(|it| it.has("order"));
        let is_combined = flags & loop_flags::THREADS != 0;
        if is_unordered
            && !is_ordered(leaves, body)
            && share.is_none_or(|it| it.has_only_scalars || !is_combined)
            && self.has_only_scalars(leaves, body)?
        {
            flags |= loop_flags::INDEPENDENT;
        }
        let schedule = match threads.and_then(|it| it.choice("schedule_kind")) {
            Some("static") => Schedule::Static,
            Some("dynamic") => Schedule::Dynamic,
            Some("guided") => Schedule::Guided,
            Some("runtime") => Schedule::Runtime,
            _ => Schedule::Default,
        };
        let chunk = self.given_or(threads.and_then(|it| it.single(Clause::Chunk)), 0, LONG);
        let teams = leaf(leaves, "omp.distribute");
        let is_in_blocks = teams.is_some_and(|it| {
            it.has("dist_schedule_static") || share.is_some_and(|it| it.sizes_may_differ)
        });
        let given = teams.and_then(|it| it.single(Clause::Chunk));
        let team_chunk = self.given_or(given, -i64::from(is_in_blocks), LONG);
        let keeps_counters = is_loop && teams.is_none();
        Ok(Division {
            flags,
            schedule,
            chunk,
            team_chunk,
            is_cancellable: false,
            keeps_counters,
            shared: None,
        })
    }

    /// Lanes would share a private array or structure, and such a temporary or variable of a `block` too.
    fn has_only_scalars(&self, leaves: &[Operation], body: &Region) -> Translated<bool> {
        let here = self.place();
        let is_large = |operand: &Value| {
            let declared = self.block_variables.get(operand);
            if declared.is_some_and(|it| it.file != here.file || it.line >= here.line) {
                return true;
            }
            let local = self.recipes.get(operand).and_then(|it| it[0].property("elem_type"));
            local.is_some_and(|ty| types::name(ty).is_some() || types::array(ty).is_some())
        };
        let mut are_scalars =
            !mlir::all_operations(body).iter().any(|it| it.operands.iter().any(is_large));
        for leaf in leaves {
            are_scalars &= self.privatisers(leaf)?.iter().all(|it| it.is_scalar())
                && !leaf.list("reduction_byref").contains(&"true");
        }
        Ok(are_scalars)
    }

    fn run(
        &mut self,
        leaves: &[Operation],
        mut loops: Operation,
        mut division: Division,
        share: Option<Share>,
    ) -> Translated {
        let is_shared = division.flags & loop_flags::THREADS != 0;
        let (mut cleanups, mut reductions, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        let mut linears = Vec::new();
        for leaf in leaves {
            cleanups.extend(self.privatise(leaf)?);
            if reductions.is_empty() {
                reductions = self.start_reductions(leaf, Clause::Reduction)?;
                notes = self.redirect(leaf, &reductions);
            } else {
                let bindings = leaf.bindings(Clause::Reduction);
                bindings.into_iter().for_each(|(outer, inside)| self.alias(inside, outer));
            }
            linears.extend(self.start_linear(leaf, &mut loops.regions[0])?);
        }
        let needs_barrier = leaves.iter().any(|it| it.has("private_needs_barrier"));
        if is_shared && (needs_barrier || !linears.is_empty()) {
            self.call(Marker::Barrier, &[]);
        }
        let scan = mlir::operations(&loops.regions[0]).find(|it| it.is("omp.scan"));
        let is_inclusive = scan.map(|scan| !scan.segment(0).is_empty());
        let mut locals = Vec::new();
        let mut fresh = Vec::new();
        if self.directive().is_concurrent {
            self.evaluate_bounds(&mut loops)?;
            self.choose_order(&mut loops)?;
            let shared;
            (locals, shared) = self.iteration_locals(leaves, &loops.regions[0])?;
            division.shared = Some(shared);
            fresh = self.initialised_locals(&loops.regions[0]);
        }
        let mut nest = self.nest(loops)?;
        let mut results =
            if division.keeps_counters { self.final_values(&nest) } else { Vec::new() };
        results.retain_mut(|(variable, _)| {
            let Some(&original) = self.originals.get(variable) else { return false };
            *variable = original;
            // Threads that each run the whole loop would race for a counter that they share.
            is_shared || !self.is_in_team || self.originals.contains_key(&self.resolve(original))
        });
        let dimensions = nest.dimensions.clone();
        let is_sole = (!locals.is_empty()).then(|| self.has_one_iteration(&dimensions));
        if let Some(is_inclusive) = is_inclusive {
            division.flags = 0;
            return self.scan_loop(is_shared, is_inclusive, reductions, |this, around| {
                let body = |this: &mut Self, _, counters: &[Value]| {
                    around(this, Box::new(|this| this.iteration(nest, counters)))
                };
                this.loop_marker(&division, &dimensions, body).map(drop)
            });
        }
        let was_last = self.loop_marker(&division, &dimensions, |this, number, counters| {
            for Linear { copy, start, step, .. } in &linears {
                let number = this.resize(number, &this.type_of(*start));
                let distance = this.binary("mul", number, *step);
                let value = this.binary("add", *start, distance);
                this.store(value, *copy);
            }
            this.initialise_locals(&fresh)?;
            let body = std::mem::take(&mut nest.body);
            this.with_locals(&locals, is_sole, body, |this, body| {
                nest.body = body;
                this.iteration(nest, counters)
            })
        })?;
        if !linears.is_empty() || !results.is_empty() {
            let was_last = self.is_not_zero(was_last);
            self.when(was_last, |this| {
                for Linear { original, copy, start, .. } in linears {
                    results.push((original, this.load(&this.type_of(start), copy)));
                }
                results.into_iter().for_each(|(original, value)| this.store(value, original));
                Ok(())
            })?;
        }
        self.end_redirection(notes);
        let scope = match share {
            _ if !is_shared => ReductionScope::Thread,
            Some(share) => share.scope,
            None => ReductionScope::Team,
        };
        cleanups.extend(self.reduce(reductions, scope)?);
        self.clean_up(cleanups)
    }

    /// Flang leaves the body using the originals.
    fn start_linear(&mut self, leaf: &Operation, body: &mut Region) -> Translated<Vec<Linear>> {
        let variables = leaf.clause(Clause::Linear).iter().zip(leaf.clause(Clause::LinearStep));
        let mut linears = Vec::new();
        for ((&original, &step), ty) in variables.zip(leaf.list("linear_var_types")) {
            if types::integer_bits(ty).is_none() {
                return self.unsupported("in Fortran, a `linear` variable must be a plain integer");
            }
            let original = self.resolve(original);
            let (start, step) = (self.load(ty, original), self.resize(step, ty));
            let copy = self.local_with(start);
            mlir::replace_uses(body, |it| (self.resolve(it) == original).then_some(copy));

            linears.push(Linear { original, copy, start, step });
        }
        Ok(linears)
    }

    /// `body` gets the iteration's number and its counters. Gives the marker's result.
    fn loop_marker(
        &mut self,
        division: &Division,
        dimensions: &[Dimension],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Translated,
    ) -> Translated<Value> {
        let types = std::iter::once(LONG).chain(dimensions.iter().map(Dimension::counter_type));
        let parameters: Vec<_> = types.map(|ty| self.names.value(ty)).collect();
        let cancelled = division.is_cancellable.then(|| self.int(0)).map(|no| self.local_with(no));
        let region = Outlined { shared: division.shared.clone(), ..self.new_region("do") };
        let (region, captures) = self.outline(&region, &parameters, |this| {
            let Some(cancelled) = cancelled else {
                return body(this, parameters[0], &parameters[1..]);
            };
            let [on_cancel, end] = [(); 2].map(|()| this.names.label());
            this.function.role.on_cancel = Some(on_cancel);
            let before = this.load(INT, cancelled);
            let was_cancelled = this.is_not_zero(before);
            this.jump_if(was_cancelled, on_cancel);
            body(this, parameters[0], &parameters[1..])?;
            this.jump(end, &[]);
            this.start_block(on_cancel, Vec::new());
            let yes = this.int(1);
            this.store(yes, cancelled);
            this.fall_into(end);
            Ok(())
        })?;
        let may_leave =
            division.is_cancellable || self.function.role.after_cancelled_barrier.is_some();
        let flags = division.flags | if may_leave { loop_flags::CANCELLABLE } else { 0 };
        let mut operands = vec![region, self.int(flags), self.int(division.schedule as u32)];
        operands.extend([division.chunk, division.team_chunk, self.int(dimensions.len() as u32)]);
        for it in dimensions {
            operands.extend([self.int(it.counter as u32), it.count, it.first, it.step]);
        }
        Ok(self.ask(Marker::Loop, &[operands, captures].concat()))
    }

    fn end_worksharing(&mut self, is_cancellable: bool, has_barrier: bool) {
        if is_cancellable {
            // This barrier also clears the request for the next construct.
            self.cancel_barrier();
        } else if has_barrier {
            self.barrier();
        }
    }

    pub(super) fn sections(&mut self, mut operation: Operation) -> Translated {
        let is_last = self.share_of(&operation).is_some();
        let is_cancellable = may_cancel(&operation, &["sections"]);
        let inside = operation.take_body().into_iter().flat_map(|it| it.operations);
        let sections: Vec<_> = inside.filter(|it| it.is("omp.section")).collect();
        let mut cleanups = self.privatise(&operation)?;
        let reductions = self.start_reductions(&operation, Clause::Reduction)?;
        let notes = self.redirect(&operation, &reductions);
        let (count, chunk, team_chunk) =
            (self.bytes(sections.len() as u64), self.long(1), self.long(0));
        let (flags, schedule) = (loop_flags::THREADS, Schedule::Static);
        let division = Division {
            flags,
            schedule,
            chunk,
            team_chunk,
            is_cancellable,
            keeps_counters: false,
            shared: None,
        };
        let dimension = self.indices(count);
        self.loop_marker(&division, &[dimension], |this, number, _| {
            (0..).zip(sections).try_for_each(|(index, mut section)| {
                let index = this.long(index);
                let is_chosen = this.compare(number, Is::Equal, index);
                let copies = &operation.regions[0][0].arguments;
                this.when(is_chosen, |this| this.splice(section.take_body(), copies).map(drop))
            })
        })?;
        self.end_redirection(notes);
        cleanups.extend(self.reduce(reductions, ReductionScope::Team)?);
        self.clean_up(cleanups)?;
        self.end_worksharing(is_cancellable, !is_last && !operation.has("nowait"));
        Ok(())
    }
}

/// Whether a clause or a directive inside orders the iterations.
fn is_ordered(leaves: &[Operation], body: &Region) -> bool {
    let orders = |it: &&Operation| it.is("omp.ordered.region") || it.is("omp.scan");
    leaves
        .iter()
        .any(|it| it.has("safelen") || it.has("ordered") || it.single(Clause::If).is_some())
        || mlir::all_operations(body).iter().any(orders)
}
