//! Drops what Flang has computed on the host for a directive, and the translation does not use.
//!
//! It is not harmless: Flang reads the components of an argument that is absent, and the checker would take the host's
//! reading of a loop's bound for a use of stale data.

use std::collections::HashSet;

use super::Translator;
use crate::mlir::{self, Operation, Region, Value};

/// The value that an operation gives, or the storage that it fills by copying.
fn product(operation: &Operation) -> Option<Value> {
    if operation.is("llvm.intr.memcpy") {
        operation.operands.first()
    } else {
        operation.results.first()
    }
    .copied()
}

impl Translator<'_> {
    /// Notes that a value, and what it is computed from, may no longer be needed.
    pub(super) fn supersede(&mut self, value: Value) {
        let value = self.resolve(value);
        let earlier = match self.expressions.get(&value) {
            Some(operation) => operation.operands.clone(),
            None => Vec::from_iter(self.copied_from.get(&value).copied()),
        };
        if !earlier.is_empty() && self.superseded.insert(value) {
            earlier.into_iter().for_each(|it| self.supersede(it));
        }
    }

    pub(super) fn drop_superseded(&self, blocks: &mut Region) {
        let is_copy = |it: &Operation| it.is("llvm.intr.memcpy");
        let is_droppable = |it: &Operation| {
            product(it).is_some_and(|own| {
                self.superseded.contains(&own) && is_copy(it) == self.copied_from.contains_key(&own)
            })
        };
        let mut has_changed = !self.superseded.is_empty();
        while std::mem::take(&mut has_changed) {
            let read = |it: &Operation| {
                it.operands[usize::from(is_copy(it) && is_droppable(it))..].to_vec()
            };
            let used: HashSet<_> =
                mlir::operations(blocks).flat_map(read).map(|it| self.resolve(it)).collect();
            let is_dead = |it: &mut Operation| {
                is_droppable(it) && product(it).is_some_and(|it| !used.contains(&it))
            };
            for block in blocks.iter_mut() {
                has_changed |= block.operations.extract_if(.., is_dead).count() > 0;
            }
        }
    }
}
