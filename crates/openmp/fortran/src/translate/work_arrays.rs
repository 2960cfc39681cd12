//! Finds the arrays and structures that all the iterations of a `do concurrent` may assign at the same place.
//!
//! Fortran allows that if each assigns it before it reads it. Iterations that run together then need copies.

use std::collections::HashSet;

use super::temporaries::is_temporary_descriptor;
use super::usage::Flow;
use crate::mlir::{self, Operation, Region, Value};

/// What in a loop's body depends on its counters.
pub struct Variation<'f> {
    flow: &'f Flow<'f>,
    /// Those of Flang's own.
    descriptors: HashSet<Value>,
    varying: HashSet<Value>,
    /// The variables that are given a value that varies.
    holders: HashSet<Value>,
}

/// The place that an operation writes, and what it writes there.
fn written(operation: &Operation) -> Option<[Value; 2]> {
    let is_copy = operation.name.starts_with("llvm.intr.mem") || operation.calls("_FortranAAssign");
    match operation.operands[..] {
        [value, place] if operation.is("llvm.store") => Some([place, value]),
        [place, value, ..] if is_copy => Some([place, value]),
        _ => None,
    }
}

impl<'f> Variation<'f> {
    /// `outer` are the temporary descriptors that were made before the loop.
    pub fn of(body: &Region, flow: &'f Flow<'f>, outer: impl Iterator<Item = Value>) -> Self {
        let inner =
            mlir::operations(body).filter(|it| is_temporary_descriptor(it)).map(|it| it.results[0]);
        let (descriptors, varying) =
            (inner.chain(outer).collect(), body[0].arguments.iter().copied().collect());
        let (mut own, mut known) =
            (Variation { flow, descriptors, varying, holders: HashSet::new() }, 0);
        while known < own.varying.len() + own.holders.len() {
            known = own.varying.len() + own.holders.len();
            mlir::operations(body).for_each(|operation| own.spread(body, operation));
        }
        own
    }

    fn defined_by(&self, value: Value, name: &str) -> Option<&Operation> {
        self.flow.definitions.get(&value).copied().filter(|it| it.is(name))
    }

    fn root(&self, address: Value) -> Value {
        self.defined_by(address, "llvm.getelementptr")
            .map_or(address, |step| self.root(step.operands[0]))
    }

    /// Whether a value, or what lies at that address, depends on the counters.
    fn differs(&self, value: Value) -> bool {
        self.varying.contains(&value) || self.holders.contains(&self.root(value))
    }

    /// The variable that a call reaches through an argument.
    fn reached(&self, argument: Value) -> Value {
        let base = self.descriptors.contains(&argument).then(|| self.flow.base_of(argument));
        self.root(base.flatten().unwrap_or(argument))
    }

    fn spread(&mut self, body: &Region, operation: &Operation) {
        let operands = &operation.operands;
        if operation.is("llvm.call")
            && operands.iter().any(|&it| self.differs(it) || self.differs(self.reached(it)))
        {
            self.varying.extend(&operation.results);
            let count = if written(operation).is_some() {
                1
            } else if operation.results.is_empty() {
                operands.len()
            } else {
                0
            };
            let assigned: Vec<_> = operands[..count].iter().map(|&it| self.reached(it)).collect();
            self.holders.extend(assigned);
        } else if let Some([place, value]) = written(operation) {
            let is_filled = self.differs(value) && !self.varying.contains(&place);
            self.holders.extend(is_filled.then_some(self.root(place)));
        } else if !operation.successors.is_empty() {
            let blocks = operation
                .successors
                .iter()
                .filter_map(|it| body.iter().find(|block| block.label == *it));
            let given = operands.iter().skip(usize::from(!operation.is("llvm.br")));
            for (&argument, given) in blocks.flat_map(|block| &block.arguments).zip(given) {
                self.varying.extend(self.varying.contains(given).then_some(argument));
            }
        } else if operands.iter().any(|it| self.varying.contains(it))
            || operation.is("llvm.load") && self.differs(operands[0])
        {
            self.varying.extend(&operation.results);
        }
    }

    /// Whether the variable itself may be assigned at a fixed place, perhaps by a subroutine.
    pub fn may_reuse(&self, variable: Value) -> bool {
        let (mut pending, mut seen) = (vec![variable], HashSet::new());
        while let Some(address) = pending.pop() {
            let is_varying = self.varying.contains(&address)
                || self.descriptors.contains(&address) && self.differs(address);
            if is_varying || !seen.insert(address) {
                continue;
            }
            for &user in self.flow.users(address) {
                match (user.name.trim_start_matches("llvm."), written(user)) {
                    ("getelementptr" | "insertvalue", _) => pending.push(user.results[0]),
                    ("store" | "intr.memcpy", Some([place, _]))
                        if self.descriptors.contains(&place) =>
                    {
                        pending.push(place)
                    }
                    (_, Some([place, _])) if place == address => return true,
                    ("call", None) if user.results.is_empty() => return true,
                    _ => {}
                }
            }
        }
        false
    }
}
