//! Tasks, which may outlive the frame that creates them, their dependences and their reductions.

use warpline_abi::markers::{Dependence, Marker, ReductionScope, task_flags};

use super::builder::Is;
use super::clauses::Clause;
use super::private::Privatiser;
use super::reduction::Reduced;
use super::synchronise::may_cancel;
use super::task_sharing::Kept;
use super::{Translated, Translator};
use crate::mlir::types::{self, INT, LONG, POINTER};
use crate::mlir::{Operation, Value, text};

/// How many tasks a `taskloop` makes for each thread, unless a clause says.
const TASKS_PER_THREAD: i64 = 10;

/// What decides when a task runs.
#[derive(Clone, Copy)]
pub struct Scheduling {
    pub flags: Value,
    pub priority: Value,
    pub is_deferred: Value,
    pub dependences: Value,
}

impl Translator<'_> {
    /// Builds the list of the `depend` clauses.
    pub(super) fn dependences(&mut self, operation: &Operation, items: &[Value]) -> Value {
        let mut list = self.null();
        for (&item, kind) in items.iter().zip(operation.list("depend_kinds")) {
            let kind = self.int(match text::choice(kind) {
                "taskdependin" => Dependence::In,
                "taskdependmutexinoutset" => Dependence::MutexInOutSet,
                "taskdependinoutset" => Dependence::InOutSet,
                _ => Dependence::InOut,
            } as u32);
            // libomp compares only the addresses, so the length of an array need not be known.
            let size = self.long(1);
            list = self.ask(Marker::Depend, &[list, kind, item, size]);
        }
        list
    }

    pub(super) fn task_wait(&mut self, operation: &Operation) {
        let list = self.dependences(operation, &operation.operands);
        let nowait = self.int(operation.has("nowait").into());
        self.call(Marker::TaskWait, &[list, nowait]);
    }

    /// Tasks combine their copies into the originals themselves.
    pub(super) fn task_group(&mut self, mut operation: Operation) -> Translated {
        self.call(Marker::TaskGroupBegin, &[]);
        self.splice(operation.take_body(), operation.clause(Clause::TaskReduction))?;
        self.call(Marker::TaskGroupEnd, &[]);
        Ok(())
    }

    /// For `reduction(task, ...)`: sends the tasks that join a copy to its original.
    pub(super) fn redirect(&mut self, construct: &Operation, reductions: &[Reduced]) -> Vec<Value> {
        let has_tasks = construct.choice("reduction_mod") == Some("task");
        let begin = |reduced: &Reduced| {
            let note = self.local(&types::array_of(4, POINTER));
            self.call(Marker::RedirectBegin, &[note, reduced.copy, reduced.original]);
            note
        };
        reductions.iter().filter(|_| has_tasks).map(begin).collect()
    }

    pub(super) fn end_redirection(&mut self, notes: Vec<Value>) {
        if !notes.is_empty() {
            // The tasks that take part are complete after this.
            self.call(Marker::Barrier, &[]);
        }
        notes.into_iter().for_each(|note| _ = self.call(Marker::RedirectEnd, &[note]));
    }

    /// An untied task may stay on its thread, and here always does.
    fn scheduling(&mut self, operation: &Operation) -> Scheduling {
        let is_detachable = operation.single(Clause::Detach).is_some();
        let mut flags = self.int(if is_detachable { task_flags::DETACHABLE } else { 0 });
        if let Some(is_final) = operation.single(Clause::Final) {
            let flag = self.int(task_flags::FINAL);
            let flag = self.zero_unless(is_final, flag);
            flags = self.binary("or", flags, flag);
        }
        Scheduling {
            flags,
            priority: self.given_or(operation.single(Clause::Priority), 0, INT),
            is_deferred: self.given_or(operation.single(Clause::If), 1, INT),
            dependences: self.dependences(operation, operation.clause(Clause::Depend)),
        }
    }

    /// `prepare` gets the task's storage, and runs in its creator.
    pub(super) fn create_task<T>(
        &mut self,
        scheduling: Scheduling,
        size: u64,
        prepare: impl FnOnce(&mut Self, Value) -> Translated<T>,
        body: impl FnOnce(&mut Self, T) -> Translated,
    ) -> Translated {
        let Scheduling { flags, priority, is_deferred, dependences } = scheduling;
        let outlined = self.new_region("task");
        let (region, size) = (self.address_of(&outlined.symbol), self.bytes(size));
        let storage = self.ask(Marker::TaskNew, &[region, size, flags, priority]);
        let (prepared, unused) = (prepare(self, storage)?, self.names.value(POINTER));
        let (_, captures) = self.outline(&outlined, &[unused], |this| body(this, prepared))?;
        self.call(
            Marker::Task,
            &[vec![region, storage, is_deferred, dependences], captures].concat(),
        );
        Ok(())
    }

    /// A task with the clauses of a `task` or a `taskloop`.
    fn task_with_data(
        &mut self,
        operation: &Operation,
        scheduling: Scheduling,
        is_cancellable: bool,
        descriptors: &[Kept],
        body: impl FnOnce(&mut Self) -> Translated,
    ) -> Translated {
        let privates =
            self.privatisers(operation)?.into_iter().zip(operation.bindings(Clause::Private));
        // A copy that needs its original is made while that is sure to exist.
        let (early, late): (Vec<(Privatiser, _)>, Vec<_>) =
            privates.partition(|(it, _)| it.is_first || !it.initialise.is_empty());
        let layout = early.iter().map(|(it, _)| &it.ty).chain(descriptors.iter().map(|it| &it.ty));
        let layout: Vec<_> = layout.collect();
        let prepare = |this: &mut Self, storage| {
            let mut cleanups = Vec::new();
            if let Some(handle) = operation.single(Clause::Detach) {
                let event = this.ask(Marker::TaskEvent, &[storage]);
                this.store(event, handle);
            }
            for ((privatiser, (original, inside)), offset) in
                early.iter().zip(types::offsets(&layout))
            {
                let place = this.field(storage, offset);
                let copy = if !this.shared_by_tasks.contains(inside) {
                    this.make_copy(privatiser, *original, Some(place), &mut cleanups)?
                } else if privatiser.is_array() {
                    let mut array = *original;
                    if this.variables.may_be_absent(&privatiser.name) {
                        array = this.array_if_present(array, &privatiser.ty);
                    }
                    this.keep_descriptor(array, &privatiser.ty, place)
                } else {
                    *original
                };
                this.alias(*inside, copy);
            }
            for (kept, offset) in descriptors.iter().zip(&types::offsets(&layout)[early.len()..]) {
                let place = this.field(storage, *offset);
                let copy = this.keep_descriptor(kept.original, &kept.ty, place);
                this.alias(kept.inside, copy);
            }
            Ok(cleanups)
        };
        let size = types::size(&types::structure_of(&layout));
        self.create_task(scheduling, size, prepare, |this, mut cleanups| {
            for (privatiser, (original, inside)) in &late {
                let copy = this.make_copy(privatiser, *original, None, &mut cleanups)?;
                this.alias(*inside, copy);
            }
            let mut reductions = this.start_reductions(operation, Clause::InReduction)?;
            reductions.extend(this.start_reductions(operation, Clause::Reduction)?);
            let notes = this.join_reductions(&mut reductions);
            let end = is_cancellable.then(|| this.names.label());
            this.function.role.on_cancel = end;
            body(this)?;
            end.into_iter().for_each(|end| this.fall_into(end));
            notes.into_iter().for_each(|note| _ = this.call(Marker::RedirectEnd, &[note]));
            cleanups.extend(this.reduce(reductions, ReductionScope::Task)?);
            this.clean_up(cleanups)
        })
    }

    /// A task reduces into the first original, and so do its own tasks.
    fn join_reductions(&mut self, reductions: &mut [Reduced]) -> Vec<Value> {
        let join = |reduced: &mut Reduced| {
            reduced.original = self.ask(Marker::Redirected, &[reduced.original]);
            let note = self.local(&types::array_of(4, POINTER));
            self.call(Marker::RedirectBegin, &[note, reduced.copy, reduced.original]);
            note
        };
        reductions.iter_mut().map(join).collect()
    }

    pub(super) fn task(&mut self, mut operation: Operation) -> Translated {
        let is_cancellable = may_cancel(&operation, &["taskgroup"]);
        let descriptors = self.descriptors_to_keep(&mut operation.regions[0]);
        let (body, scheduling) = (operation.take_body(), self.scheduling(&operation));
        self.task_with_data(&operation, scheduling, is_cancellable, &descriptors, |this| {
            this.splice(body, &[]).map(drop)
        })
    }

    /// How many tasks there are, how many iterations each has, and how many have one more.
    fn divide_into_tasks(&mut self, operation: &Operation, total: Value) -> [Value; 3] {
        let (one, grain) = (self.long(1), operation.single(Clause::GrainSize));
        let wanted =
            match (grain.map(|it| self.resize(it, LONG)), operation.single(Clause::NumTasks)) {
                (Some(grain), _) if operation.choice("grainsize_mod") == Some("strict") => {
                    let short = self.binary("sub", grain, one);
                    let padded = self.binary("add", total, short);
                    return [self.binary("sdiv", padded, grain), grain, self.long(0)];
                }
                (Some(grain), _) => self.binary("sdiv", total, grain),
                (None, Some(count)) => self.resize(count, LONG),
                (None, None) => {
                    let threads = self.ask(Marker::ThreadCount, &[]);
                    let (threads, each) = (self.resize(threads, LONG), self.long(TASKS_PER_THREAD));
                    self.binary("mul", threads, each)
                }
            };
        let wanted = self.binary("intr.smax", wanted, one);
        let tasks = self.binary("intr.smin", wanted, total);
        [tasks, self.binary("sdiv", total, wanted), self.binary("srem", total, wanted)]
    }

    pub(super) fn task_loop(&mut self, mut operation: Operation) -> Translated {
        let is_cancellable = may_cancel(&operation, &["taskgroup"]);
        let descriptors = self.descriptors_to_keep(&mut operation.regions[0]);
        let loops = operation.take_body().into_iter().flat_map(|it| it.operations).next();
        let Some(loops) = loops.filter(|it| it.is("omp.loop_nest")) else {
            return self.unsupported("`taskloop simd` is not supported in Fortran");
        };
        let nest = self.nest(loops)?;
        let (total, scheduling) = (self.total(&nest.dimensions), self.scheduling(&operation));
        let [tasks, length, longer] = self.divide_into_tasks(&operation, total);
        let (has_group, zero) = (!operation.has("nogroup"), self.long(0));
        if has_group {
            self.call(Marker::TaskGroupBegin, &[]);
        }
        self.repeat([zero, tasks], |this, task| {
            let (even, extra) =
                (this.binary("mul", task, length), this.binary("intr.smin", task, longer));
            let (start, is_longer) =
                (this.binary("add", even, extra), this.compare(task, Is::Less, longer));
            let (end, more) = (this.binary("add", start, length), this.resize(is_longer, LONG));
            let end = this.binary("add", end, more);
            let end = this.binary("intr.smin", end, total);
            this.task_with_data(&operation, scheduling, is_cancellable, &descriptors, |this| {
                this.repeat([start, end], |this, mut number| {
                    let mut counters = Vec::new();
                    for (level, &dimension) in nest.dimensions.iter().enumerate().rev() {
                        let mut index = number;
                        if level > 0 {
                            index = this.binary("urem", number, dimension.count);
                            number = this.binary("udiv", number, dimension.count);
                        }
                        counters.insert(0, this.counter_at(dimension, index));
                    }
                    this.iteration(nest, &counters)
                })
            })
        })?;
        if has_group {
            self.call(Marker::TaskGroupEnd, &[]);
        }
        Ok(())
    }
}
