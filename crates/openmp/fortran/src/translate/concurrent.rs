//! The order in which the iterations of a `do concurrent` run, which Fortran leaves open.
//!
//! The best counter goes innermost. In a procedure that a kernel has called, the thread runs them all.

use std::collections::HashSet;

use super::clauses::Clause;
use super::usage::Flow;
use super::{Translated, Translator};
use crate::mlir::types::descriptor;
use crate::mlir::{Operation, Value};

/// How many addresses move by one element when a value grows by one.
fn dense_accesses(flow: &Flow, value: Value, seen: &mut HashSet<Value>) -> usize {
    let is_unit = |factor: &Value| {
        let Some(definition) = flow.definitions.get(factor) else { return false };
        let step = definition.operands.first().and_then(|it| flow.definitions.get(it));
        definition.number("value") == Some(1)
            || step.and_then(|it| flow.word(it)) == Some(descriptor::stride(0))
    };
    let mut count = 0;
    seen.insert(value);
    for user in flow.users(value) {
        let next = match user.name.trim_start_matches("llvm.") {
            "getelementptr" => {
                count += 1;
                continue;
            }
            "store" if user.operands[0] == value => user.operands[1],
            "mul" if user.operands.iter().any(is_unit) => user.results[0],
            "load" | "add" | "sub" | "sext" | "trunc" => user.results[0],
            _ => continue,
        };
        count += if seen.contains(&next) { 0 } else { dense_accesses(flow, next, seen) };
    }
    count
}

impl Translator<'_> {
    /// Puts innermost the counter that runs along the most arrays, so that adjacent threads touch
    /// adjacent elements.
    pub(super) fn choose_order(&self, nest: &mut Operation) -> Translated {
        let (flow, counters) = (self.flow(&nest.regions[0])?, &nest.regions[0][0].arguments);
        let depth = counters.len();
        let score = |&level: &usize| dense_accesses(&flow, counters[level], &mut HashSet::new());
        let best = (0..depth).max_by_key(score).unwrap_or(0);
        nest.regions[0][0].arguments[best..].rotate_left(1);
        nest.operands.chunks_mut(depth).for_each(|bounds| bounds[best..].rotate_left(1));
        Ok(())
    }

    /// Runs one of the constructs that stand for a `do concurrent` in this thread, on the original variables.
    pub(super) fn run_in_place(&mut self, mut operation: Operation) -> Translated {
        if operation.is("omp.loop_nest") {
            self.is_in_place = false;
            let fresh = self.initialised_locals(&operation.regions[0]);
            let nest = self.nest(operation)?;
            return self.serially(nest, &fresh);
        }
        for (value, inside) in operation.bindings(Clause::Map) {
            self.alias(inside, self.map_info(value)?.address);
        }
        let shared = [Clause::HostValues, Clause::Reduction].map(|it| operation.bindings(it));
        shared.concat().into_iter().for_each(|(outer, inside)| self.alias(inside, outer));
        let mut cleanups = Vec::new();
        if operation.is("omp.target") {
            operation
                .bindings(Clause::Private)
                .into_iter()
                .for_each(|(outer, inside)| self.alias(inside, outer));
        } else {
            cleanups = self.privatise(&operation)?;
        }
        self.is_in_place = true;
        let outcome = self.splice(operation.take_body(), &[]);
        self.is_in_place = false;
        outcome.and_then(|_| self.clean_up(cleanups))
    }
}
