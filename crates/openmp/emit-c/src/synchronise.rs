//! The constructs that only order or select threads, and the small stand-alone directives.

use warpline_abi::markers::{Cancellable, LOCK_PREFIX, Marker, ReductionScope};
use warpline_abi::offload::Entry;
use warpline_omp_syntax::{
    Argument, Clause, ClauseKind, ClauseName, Directive, DirectiveKind, Doacross, Leaf,
    MemoryOrder, SeverityLevel,
};

use crate::Generator;
use crate::atomic::order_number;
use warpline_omp_plan::{Sharing, Step, Subject, clause};

impl<'a> Generator<'a> {
    pub(crate) fn synchronising(
        &mut self,
        leaf: &Leaf,
        receives: &Sharing,
        has_effect: bool,
        inside: &'a Step,
    ) {
        use DirectiveKind::*;
        let clauses = &leaf.clauses;
        let end = |marker: Marker| stated!(marker);
        match leaf.kind {
            Barrier => self.barrier_unless(None),
            Flush => {
                let order = clause!(clauses, MemoryOrder.order).copied();
                code!(
                    self,
                    "__atomic_thread_fence({});",
                    order_number(order.unwrap_or(MemoryOrder::SeqCst))
                );
            }
            Taskyield => statement!(self, Marker::TaskYield),
            Taskwait => {
                let dependences = self.dependences(clauses);
                statement!(
                    self,
                    Marker::TaskWait,
                    dependences,
                    self.nowait(clauses).unwrap_or("0".into())
                );
            }
            Depobj => self.depend_object(leaf),
            Cancel | CancellationPoint => self.cancel(leaf),
            Interop => self.interop(clauses),
            Ordered if leaf.clause(ClauseName::Doacross).is_some() => self.doacross(clauses),

            _ => {
                match leaf.kind {
                    _ if !has_effect => {}
                    Master | Masked => {
                        let thread = self.value_or(clause!(clauses, Filter.thread), "0");
                        self.open(
                            &format!("if ({} == {thread}) {{", call!(Marker::ThreadNumber)),
                            "}",
                        );
                    }
                    Critical => {
                        let lock = match &leaf.argument {
                            Argument::Name(name) => self.lock(&format!("named_{name}")),
                            _ => self.lock("unnamed"),
                        };
                        self.open(
                            &stated!(Marker::CriticalBegin, lock),
                            &stated!(Marker::CriticalEnd, lock),
                        );
                    }
                    Ordered => self.open(&end(Marker::OrderedBegin), &end(Marker::OrderedEnd)),
                    Taskgroup | Taskgraph => {
                        self.receive_from_tasks(receives);
                        self.open_task_group();
                    }
                    _ => {}
                }
                self.enter(leaf.kind);
                self.scoped(|this| this.step(inside));
            }
        }
    }

    fn lock(&mut self, name: &str) -> String {
        let lock = format!("{LOCK_PREFIX}{name}");
        self.locks.insert(lock.clone());
        lock
    }

    /// Code for statements that hold the lock of that name.
    pub(crate) fn locked(&mut self, name: &str, statements: &str) -> String {
        let lock = self.lock(name);
        format!(
            "{}; {statements} {};",
            call!(Marker::CriticalBegin, lock),
            call!(Marker::CriticalEnd, lock)
        )
    }

    /// The condition of the `nowait` clause, if there is one.
    pub(crate) fn nowait(&self, clauses: &[Clause]) -> Option<String> {
        let condition = clause!(clauses, ClauseKind::Nowait { condition } => condition.as_ref())?;
        Some(format!("!!{}", self.value_or(condition, "1")))
    }

    pub(crate) fn barrier_unless(&mut self, nowait: Option<String>) {
        let barrier = match self.leave_if_cancelled() {
            Some(leave) => format!("if ({}) {leave}", call!(Marker::CancelBarrier)),
            None => stated!(Marker::Barrier),
        };
        code!(self, "if (!{}) {{ {barrier} }}", nowait.unwrap_or("0".into()));
    }

    pub(crate) fn gather_team_if(&mut self, is_needed: bool) {
        if is_needed {
            self.barrier_unless(None);
        }
    }

    /// The statement that leaves the parallel region after a barrier, if it can be cancelled.
    pub(crate) fn leave_if_cancelled(&self) -> Option<String> {
        let parallel = self.frames.iter().rfind(|frame| frame.kind == DirectiveKind::Parallel);
        parallel.and_then(|frame| frame.after_cancelled_barrier.clone())
    }

    pub(crate) fn scope(&mut self, leaf: &Leaf, sharing: &Sharing) {
        self.scoped(|this| {
            this.enter(DirectiveKind::Scope);
            let (privates, totals) = this.privatise_in_team(sharing);
            if sharing.reads_original() {
                statement!(this, Marker::Barrier);
            }
            this.copy_body();
            if sharing.has_task_reduction() {
                statement!(this, Marker::Barrier);
            }
            this.reduce(&privates.reductions, ReductionScope::Team);
            this.share_totals(&totals)
        });
        self.barrier_unless(self.nowait(&leaf.clauses));
    }

    pub(crate) fn single(&mut self, sharing: &Sharing, copied_out: &[Subject]) {
        let copied: Vec<_> = copied_out.iter().map(|subject| self.named(subject)).collect();
        let is_chosen = self.define("int", "is_chosen", &call!(Marker::SingleBegin));
        code!(self, "if ({is_chosen})");
        self.scoped(|this| {
            this.open("", &stated!(Marker::SingleEnd));
            this.enter(DirectiveKind::Single);
            this.privatise(sharing);
            this.copy_body();
        });
        if !copied.is_empty() {
            let addresses = copied
                .iter()
                .map(|named| self.raw_address(&named.code))
                .collect::<Vec<_>>()
                .join(", ");
            let own =
                self.define("__typeof__(void *[])", "addresses", &format!("{{ {addresses} }}"));
            let chosen = self.define(
                "void **",
                "addresses",
                &format!("(void **){}", call!(Marker::Broadcast, own, is_chosen)),
            );
            for (index, named) in copied.iter().enumerate() {
                let from = format!("(*(__typeof__({}) *){chosen}[{index}])", named.code);
                code!(
                    self,
                    "if (!{is_chosen}) {}",
                    self.assignment(&named.variable, &named.code, &from)
                );
            }
        }
    }

    fn cancel(&mut self, leaf: &Leaf) {
        let leave = self.frames.iter().rev().find_map(|frame| frame.on_cancel.clone());
        let (Argument::Construct(kind), Some(leave)) = (&leaf.argument, leave) else {
            unreachable!("the plan has found a construct to cancel")
        };
        let request = match leaf.kind {
            DirectiveKind::Cancel => self.value_or(clause!(leaf.clauses, If.condition), "1"),
            _ => "0".into(),
        };
        code!(
            self,
            "if ({}) {leave}",
            call!(Marker::Cancel, cancellable(*kind) as u32, format!("!!{request}"))
        );
    }

    fn doacross(&mut self, clauses: &[Clause]) {
        let frame = self.frames.iter().rfind(|frame| !frame.doacross.is_empty());
        let loops = frame.map(|frame| frame.doacross.clone()).unwrap_or_default();
        for clause in clauses {
            let ClauseKind::Doacross { dependence } = &clause.kind else { continue };
            let mut indices: Vec<String> = loops.iter().map(|each| each.index()).collect();
            let mut exists = vec!["1".to_owned()];
            match dependence {
                Doacross::Source => {}
                Doacross::SinkPreviousIteration => indices[0] += " - 1",
                Doacross::Sink(terms) => {
                    for ((index, term), each) in indices.iter_mut().zip(terms).zip(&loops) {
                        let offset = term
                            .offset
                            .as_ref()
                            .map_or(String::new(), |offset| self.code_for(&offset.text));
                        *index += &format!(" + (long)(0l {offset}) / {}", each.step);
                        exists.push(format!("(long)(0l {offset}) % {} == 0", each.step));
                    }
                }
            }
            let indices = self.define(
                "__typeof__(long[])",
                "indices",
                &format!("{{ {} }}", indices.join(", ")),
            );
            let marker = if *dependence == Doacross::Source {
                Marker::DoacrossPost
            } else {
                Marker::DoacrossWait
            };
            code!(self, "if ({}) {};", exists.join(" && "), call!(marker, indices));
        }
    }

    fn interop(&mut self, clauses: &[Clause]) {
        self.wait_for_dependences(clauses);
        let device = self.device(clauses, None);
        for clause in clauses {
            let place = |object| format!("(void **)&{}", self.value(object));
            let call = match &clause.kind {
                ClauseKind::Init { interop, object } => {
                    call!(Entry::InteropInit, place(object), device, u8::from(interop.targetsync))
                }
                ClauseKind::Use { object } => call!(Entry::InteropUse, place(object)),
                ClauseKind::Destroy { object: Some(object) } => {
                    call!(Entry::InteropDestroy, place(object))
                }
                _ => continue,
            };
            code!(self, "{call};");
        }
    }

    /// One that acts when it is reached.
    pub(crate) fn error_directive(&mut self, Directive { clauses, .. }: &Directive) {
        let is_fatal =
            clause!(clauses, ClauseKind::Severity { level: SeverityLevel::Warning } => ())
                .is_none();
        let message =
            self.value_or(clause!(clauses, Message.text), "\"an `error` directive was reached\"");
        statement!(self, Marker::Error, message, u8::from(is_fatal));
    }
}

fn cancellable(kind: DirectiveKind) -> Cancellable {
    match kind {
        DirectiveKind::For => Cancellable::Loop,
        DirectiveKind::Sections => Cancellable::Sections,
        DirectiveKind::Taskgroup => Cancellable::TaskGroup,
        _ => Cancellable::Parallel,
    }
}
