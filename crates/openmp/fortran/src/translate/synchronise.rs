//! The constructs that choose threads or make them wait, and cancellation.

use warpline_abi::markers::{Cancellable, Marker};

use super::builder::Is;
use super::clauses::Clause;
use super::{Translated, Translator};
use crate::mlir::types::{self, INT, POINTER};
use crate::mlir::{self, Operation, Value, text};

/// The number of `seq_cst` in MLIR.
const SEQUENTIALLY_CONSISTENT: u8 = 7;

/// Whether a `cancel` or a `cancellation point` for a construct names one of these kinds.
pub fn may_cancel(construct: &Operation, kinds: &[&str]) -> bool {
    construct.regions.iter().flat_map(mlir::operations).any(|inner| {
        let is_apart = inner.is("omp.parallel") || inner.is("omp.task") || inner.is("omp.target");
        inner.name.starts_with("omp.cancel")
            && inner.choice("cancel_directive").is_some_and(|kind| kinds.contains(&kind))
            || !is_apart && may_cancel(inner, kinds)
    })
}

impl Translator<'_> {
    pub(super) fn barrier(&mut self) {
        match self.function.role.after_cancelled_barrier {
            Some(_) => self.cancel_barrier(),
            None => _ = self.call(Marker::Barrier, &[]),
        }
    }

    pub(super) fn cancel_barrier(&mut self) {
        let is_cancelled = self.test(Marker::CancelBarrier, &[]);
        if let Some(end) = self.function.role.after_cancelled_barrier {
            self.jump_if(is_cancelled, end);
        }
    }

    pub(super) fn flush(&mut self) {
        self.perform("fence", &[], &format!("ordering = {SEQUENTIALLY_CONSISTENT} : i64"));
    }

    pub(super) fn cancel(&mut self, operation: &Operation) -> Translated {
        let construct = self.int(match operation.choice("cancel_directive") {
            Some("parallel") => Cancellable::Parallel,
            Some("loop") => Cancellable::Loop,
            Some("sections") => Cancellable::Sections,
            _ => Cancellable::TaskGroup,
        } as u32);
        let Some(end) = self.function.role.on_cancel else {
            return self.unsupported("`cancel` must stand in the construct that it ends");
        };
        let is_request = operation.is("omp.cancel").into();
        let request = self.given_or(operation.operands.first().copied(), is_request, INT);
        let is_cancelled = self.test(Marker::Cancel, &[construct, request]);
        self.jump_if(is_cancelled, end);
        Ok(())
    }

    /// Whether a `single` or a `do` is one of those that Flang makes of `workshare`, and one thread must run them all.
    /// They hand on temporary arrays, but each thread has its own of any that is on the stack.
    pub(super) fn is_for_first_thread(&mut self) -> bool {
        self.owner.has_stack_arrays
            && self.directive().names().last().is_none_or(|&it| it == "workshare")
    }

    pub(super) fn is_first_thread(&mut self) -> Value {
        let (number, first) = (self.ask(Marker::ThreadNumber, &[]), self.int(0));
        self.compare(number, Is::Equal, first)
    }

    pub(super) fn single(&mut self, mut operation: Operation) -> Translated {
        let (body, is_fixed) = (operation.take_body(), self.is_for_first_thread());
        let is_chosen =
            if is_fixed { self.is_first_thread() } else { self.test(Marker::SingleBegin, &[]) };
        self.when(is_chosen, |this| {
            let cleanups = this.privatise(&operation)?;
            this.splice(body, &[])?;
            this.clean_up(cleanups)?;
            if !is_fixed {
                this.call(Marker::SingleEnd, &[]);
            }
            Ok(())
        })?;
        let copied = operation.clause(Clause::CopyPrivate);
        if !copied.is_empty() {
            self.copy_to_all(copied, &operation.list("copyprivate_syms"), is_chosen)?;
        }
        if !copied.is_empty() || !operation.has("nowait") {
            self.barrier();
        }
        Ok(())
    }

    fn copy_to_all(
        &mut self,
        variables: &[Value],
        copiers: &[&str],
        is_source: Value,
    ) -> Translated {
        let own = self.local(&types::array_of(variables.len() as u64, POINTER));
        for (offset, &variable) in (0..).step_by(8).zip(variables) {
            let slot = self.field(own, offset);
            self.store(variable, slot);
        }
        let (table, is_other) =
            (self.ask(Marker::Broadcast, &[own, is_source]), self.not(is_source));
        self.when(is_other, |this| {
            for ((offset, &variable), copier) in (0..).step_by(8).zip(variables).zip(copiers) {
                let slot = this.field(table, offset);
                let source = this.load(POINTER, slot);
                this.call_symbol(&text::unquoted(copier), &[variable, source], None, "");
            }
            Ok(())
        })
    }

    pub(super) fn masked(&mut self, mut operation: Operation) -> Translated {
        let chosen = self.given_or(operation.operands.first().copied(), 0, INT);
        let number = self.ask(Marker::ThreadNumber, &[]);
        let is_chosen = self.compare(number, Is::Equal, chosen);
        self.when(is_chosen, |this| this.splice(operation.take_body(), &[]).map(drop))
    }

    pub(super) fn locked<T>(
        &mut self,
        name: &str,
        inside: impl FnOnce(&mut Self) -> Translated<T>,
    ) -> Translated<T> {
        let lock = self.lock(name);
        self.call(Marker::CriticalBegin, &[lock]);
        let result = inside(self)?;
        self.call(Marker::CriticalEnd, &[lock]);
        Ok(result)
    }

    /// The locks are those of C's `critical`.
    pub(super) fn critical(&mut self, mut operation: Operation) -> Translated {
        let name = operation.string("name").map_or("unnamed".into(), |it| format!("named_{it}"));
        self.locked(&name, |this| this.splice(operation.take_body(), &[]).map(drop))
    }

    pub(super) fn ordered(&mut self, mut operation: Operation) -> Translated {
        // A loop that has such a block runs in one lane.
        let is_for_threads = !operation.has("par_level_simd");
        if is_for_threads {
            self.call(Marker::OrderedBegin, &[]);
        }
        self.splice(operation.take_body(), &[])?;
        if is_for_threads {
            self.call(Marker::OrderedEnd, &[]);
        }
        Ok(())
    }
}
