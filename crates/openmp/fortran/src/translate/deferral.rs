//! Takes back what Flang prepares for the private variables of a `target` with `nowait`.
//!
//! It copies each to the heap, and has a task free that. It allocates once for the whole procedure,
//! though, and frees each time that the construct is met. A request has its own copies anyway.

use super::Translator;
use super::clauses::Clause;
use crate::mlir::{self, Operation, Region, Value};

/// A string is passed by value, and its block only holds that.
const STRING: &str = "struct<(ptr, i64)>";

/// What a task frees, if it is one of those.
fn freed_by(task: &Operation) -> Option<Value> {
    let &[block] = task.clause(Clause::Depend).first_chunk().filter(|_| task.is("omp.task"))?;
    mlir::operations(&task.regions[0])
        .any(|it| it.calls("free") && it.operands == [block])
        .then_some(block)
}

impl Translator<'_> {
    fn is_privatiser_call(&self, call: &Operation) -> bool {
        let callee = call.string("callee").filter(|_| call.is("llvm.call")).unwrap_or_default();
        let symbol = callee.strip_suffix("_init").or(callee.strip_suffix("_copy"));
        symbol.is_some_and(|symbol| self.templates.contains_key(symbol))
    }

    pub(super) fn undo_heap_copies(&mut self, body: &mut Region) {
        let all = mlir::all_operations(body);
        let is_from_malloc =
            |block: &Value| all.iter().any(|it| it.results == [*block] && it.calls("malloc"));
        let blocks: Vec<_> =
            all.iter().filter_map(|it| freed_by(it)).filter(is_from_malloc).collect();
        if blocks.is_empty() {
            return;
        }
        let calls: Vec<_> =
            all.into_iter().filter(|it| self.is_privatiser_call(it)).cloned().collect();
        for call in &calls {
            let original = call.operands[0];
            let copies = call
                .results
                .iter()
                .chain(call.operands[1..].iter().filter(|it| blocks.contains(it)));
            copies.for_each(|&copy| self.alias(copy, original));
        }
        for &block in &blocks {
            if self.resolve(block) == block {
                let local = self.local(STRING);
                self.alias(block, local);
            }
        }
        mlir::for_each_block(body, &mut |inside| {
            inside.operations.retain(|it| {
                !self.is_privatiser_call(it)
                    && !it
                        .results
                        .first()
                        .copied()
                        .or(freed_by(it))
                        .is_some_and(|it| blocks.contains(&it))
            });
            // Flang's dependence on a block comes last, and only the task had need of it.
            for target in inside.operations.iter_mut().filter(|it| it.is("omp.target")) {
                let added =
                    target.clause(Clause::Depend).iter().filter(|it| blocks.contains(it)).count();
                let kinds = target.list("depend_kinds");
                if let Some(written) = target.property("depend_kinds").filter(|_| added > 0) {
                    let kept = format!("[{}]", kinds[..kinds.len() - added].join(", "));
                    target.properties = target.properties.replace(written, &kept).into();
                }
            }
        });
    }
}
