//! Evaluates in the region those bounds of a kernel's loops to which the host cannot give the device's values.
//!
//! The first translation finds them, and `bound_statements.rs` then puts them into the loop's body for a second.

use std::collections::HashSet;

use super::builder::Is;
use super::nest::bounds_of;
use super::{Translated, Translator};
use crate::bound_statements::{GUARD, Loops, RECEIVER};
use crate::mlir::types::LONG;
use crate::mlir::{self, Label, Operation, Region, Value};

/// What follows `start` in the name of the external procedure that is called.
fn callee_after(operation: &Operation, start: &str) -> Option<String> {
    Some(operation.string("callee")?.strip_prefix(start)?.trim_end_matches('_').to_owned())
}

fn is_guard(operation: &Operation) -> bool {
    callee_after(operation, GUARD).is_some()
}

pub fn has_bounds_inside(target: &Operation) -> bool {
    mlir::all_operations(&target.regions[0]).into_iter().any(is_guard)
}

/// The blocks on the ways from `start` to `end`, without the latter.
fn between(body: &Region, start: Label, end: Label) -> HashSet<Label> {
    let (mut pending, mut seen) = (vec![start], HashSet::new());
    while let Some(label) = pending.pop() {
        let block = body.iter().find(|it| it.label == label && label != end && seen.insert(label));
        pending
            .extend(block.and_then(|it| it.operations.last()).iter().flat_map(|it| &it.successors));
    }
    seen
}

/// Makes the block that asks the guard go straight to one of its two successors.
fn settle_guard(region: &mut Region, chosen: usize) {
    for block in region.iter_mut().filter(|it| it.operations.iter().any(is_guard)) {
        let branch = block.operations.pop().unwrap_or_default();
        let mut answers = HashSet::<Value>::new();
        block.operations.retain(|it| {
            let is_answer = is_guard(it) || it.operands.iter().any(|it| answers.contains(it));
            answers.extend(it.results.iter().filter(|_| is_answer));
            !is_answer
        });
        block.operations.push(Operation {
            name: "llvm.br".into(),
            operands: branch.segment(1 + chosen).to_vec(),
            successors: vec![branch.successors[chosen]],
            location: branch.location,
            ..Operation::default()
        });
    }
}

impl Translator<'_> {
    /// Asks for another reading of the source, with these bounds of the current directive in statements.
    pub(super) fn ask_for_statements(&mut self, bounds: &[Value]) {
        self.bounds_to_move.push(Loops { directive: self.place(), depth: bounds.len() / 3 });
    }

    /// Runs the statements that stand for a nest's bounds, if it has any, and takes them out of its body.
    pub(super) fn evaluate_bounds(&mut self, nest: &mut Operation) -> Translated {
        let body = &mut nest.regions[0];
        let Some(at) = body.iter().position(|it| it.operations.iter().any(is_guard)) else {
            return Ok(());
        };
        let branch = body[at].operations.last();
        let Some(&[start, end]) = branch.map(|it| &it.successors[..]) else {
            return Err(self.unexpected("a loop's bound"));
        };
        let (statements, before_end) =
            (between(body, start, end), between(body, body[0].label, end));
        let guarded = body.iter().filter(|it| statements.contains(&it.label));
        let mut roots = guarded
            .flat_map(|it| &it.operations)
            .flat_map(|it| &it.operands)
            .map(|&it| self.root(it));
        if roots.any(|it| self.originals.contains_key(&it) && !self.first_values.contains_key(&it))
        {
            return self.unsupported(
                "a loop whose bounds call a function cannot have a private variable in them",
            );
        }
        // What leads up to the guard stays in the body too, and may serve the rest of it.
        let mut evaluation = body.clone();
        evaluation.retain(|it| before_end.contains(&it.label) || it.label == end);
        body.retain(|it| !statements.contains(&it.label));
        settle_guard(&mut evaluation, 0);
        settle_guard(body, 1);

        let mut received = Vec::new();
        for block in &mut evaluation {
            if block.label == end {
                block.operations =
                    vec![Operation { name: "omp.yield".into(), ..Operation::default() }];
            }
            for operation in std::mem::take(&mut block.operations) {
                let number =
                    callee_after(&operation, RECEIVER).and_then(|it| it.parse::<usize>().ok());
                let Some(number) = number else {
                    block.operations.push(operation);
                    continue;
                };
                let local = self.local(LONG);
                let ((), copying) = self.aside(|this| {
                    let bound = this.load(LONG, operation.operands[0]);
                    this.store(bound, local);
                });
                block.operations.extend(copying);
                received.push((number, local));
            }
        }
        let counters = evaluation[0].arguments.iter().map(|&it| self.zero(&self.type_of(it)));
        let (counters, copy): (Vec<_>, _) = (counters.collect(), self.names.copy(&evaluation));
        self.splice(copy, &counters)?;
        for (number, local) in received {
            let operand = &mut nest.operands[number % 3 * counters.len() + number / 3];
            let (bound, ty) = (self.load(LONG, local), self.type_of(*operand));
            *operand = self.resize(bound, &ty);
        }
        self.correct_tests_for_last(nest);
        Ok(())
    }

    /// For `lastprivate`, the body adds the written step to each counter and compares that with the written bound.
    /// The user's own statements load the counter from its variable.
    fn correct_tests_for_last(&mut self, nest: &mut Operation) {
        let counters = nest.regions[0][0].arguments.clone();
        for (counter, bounds) in counters.into_iter().zip(bounds_of(nest)) {
            let dimension = self.dimension(bounds);
            let after = self.counter_at(dimension, dimension.count);
            let (after, mut next) = (self.resize(after, &self.type_of(counter)), None);
            for operation in nest.regions[0].iter_mut().flat_map(|it| &mut it.operations) {
                if operation.is("llvm.add") && operation.operands[0] == counter {
                    (operation.operands[1], next) = (bounds[2], Some(operation.results[0]));
                } else if operation.is("llvm.icmp") && Some(operation.operands[0]) == next {
                    operation.operands[1] = after;
                    operation.properties = Is::Equal.property().into();
                }
            }
        }
    }
}
