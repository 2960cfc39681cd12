//! Finds the code with which Flang evaluates a kernel's bounds, among what has been written before the directive.
//!
//! That code has the location of the previous statement. So it is taken to start after that statement's last effect.

use std::collections::HashSet;

use super::Translator;
use super::expressions::is_inquiry;
use super::launch::Used;
use crate::mlir::{self, Block, Operation, Region, Value};

fn defines(block: &Block, value: Value) -> bool {
    block.arguments.contains(&value)
        || block.operations.iter().any(|it| it.results.contains(&value))
}

fn is_release(operation: &Operation) -> bool {
    operation.calls("free") || operation.is("llvm.intr.stackrestore")
}

/// In an evaluation, a call that has no result is of an intrinsic that allocates an array.
pub fn is_allocation(operation: &Operation) -> bool {
    operation.calls("malloc")
        || operation.is("llvm.call") && operation.results.is_empty() && !is_release(operation)
}

/// Removes all up to and including the last operation that is such.
fn start_after(region: &mut Region, mut is_such: impl FnMut(&Operation) -> bool) {
    let mut blocks = region.iter().enumerate().rev();
    let found =
        blocks.find_map(|(at, block)| Some((at, block.operations.iter().rposition(&mut is_such)?)));
    if let Some((block, index)) = found {
        region.drain(..block);
        region[0].operations.drain(..=index);
    }
}

impl Translator<'_> {
    /// It has no effect on the program's variables, so it can run again. It may have no block.
    pub(super) fn evaluation(&self, bounds: &[Value], used: &[Used]) -> Region {
        let (blocks, is_bound) = (&self.function.blocks, |it: &Value| bounds.contains(it));
        let Some(last) =
            blocks.iter().rposition(|it| bounds.iter().any(|&bound| defines(it, bound)))
        else {
            return Region::new();
        };
        // The result of a loop is an argument of its head, and the code goes on after its last block.
        let repeats =
            |it: &Block| it.operations.iter().any(|it| it.successors.contains(&blocks[last].label));
        let last = blocks[last..].iter().rposition(repeats).map_or(last, |it| last + it + 1);
        let end = blocks[last].operations.iter().rposition(|it| it.results.iter().any(is_bound));
        let (mut region, end) = (Region::new(), end.map_or(0, |it| it + 1));
        let (mut line, line_of) =
            (None, |location: &str| self.module.position(location).map(|it| it.1));
        let mut later: HashSet<_> = bounds.iter().copied().collect();
        for (index, block) in blocks[..=last].iter().enumerate().rev() {
            let all = &block.operations[..if index == last { end } else { block.operations.len() }];
            let is_other = |it: &Operation| {
                let own = line_of(&it.location);
                let is_other = *line.get_or_insert(own) != own || self.has_effect(it, &later, used);
                later.extend(it.operands.iter().flat_map(|&it| [self.resolve(it), self.root(it)]));
                is_other
            };
            let other = all.iter().rposition(is_other);
            let operations = all[other.map_or(0, |it| it + 1)..].to_vec();
            region.insert(
                0,
                Block { label: block.label, arguments: block.arguments.clone(), operations },
            );
            if other.is_some() {
                break;
            }
        }
        // A bound that an earlier statement has computed stays as it is.
        let rest = blocks[last].operations[end..]
            .iter()
            .chain(blocks[last + 1..].iter().flat_map(|it| &it.operations));
        if rest
            .filter(|it| self.has_effect(it, &HashSet::new(), &[]) && !it.is("llvm.select"))
            .map(|it| line_of(&it.location))
            .any(|it| Some(it) != line && it != line_of(&self.location))
        {
            return Region::new();
        }
        mlir::replace_uses(&mut region, |it| Some(self.resolve(it)));
        // What is released before anything is allocated was the previous statement's.
        let early = mlir::operations(&region)
            .take_while(|it| !is_allocation(it) && !it.is("llvm.intr.stacksave"));
        let earlier: Vec<_> = early.filter(|it| is_release(it)).map(|it| it.operands[0]).collect();
        start_after(&mut region, |it| is_release(it) && earlier.contains(&it.operands[0]));
        // The end of a branch or a loop of the previous statement leads elsewhere.
        let is_closed = |region: &Region| {
            let is_inside = |label| region[1..].iter().any(|block| block.label == label);
            (region.len() == 1 || !region[0].operations.is_empty())
                && mlir::operations(region).flat_map(|it| &it.successors).all(|&it| is_inside(it))
        };
        while !is_closed(&region) {
            region.remove(0);
        }
        region[0].arguments.clear();
        region
    }

    /// `later` are the values, and the variables, that the evaluation uses after the operation.
    fn has_effect(&self, operation: &Operation, later: &HashSet<Value>, used: &[Used]) -> bool {
        let is_temporary = |address: Value| {
            let root = self.root(address);
            let is_allocated = || {
                mlir::operations(&self.function.blocks)
                    .any(|it| it.results == [root] && it.calls("malloc"))
            };
            let holder = std::iter::successors(Some(self.resolve(address)), |it| {
                self.expressions
                    .get(it)
                    .filter(|it| it.is("llvm.getelementptr"))
                    .map(|it| self.resolve(it.operands[0]))
            });
            // An `associate` keeps its value in a temporary too.
            holder.last().is_some_and(|holder| {
                used.iter().all(|it| self.resolve(it.address) != holder)
                    && (self.temporaries.contains_key(&holder) || holder == root && is_allocated())
            })
        };
        let is_extent =
            |&result: &Value| self.bounds.values().any(|it| self.resolve(it.extent) == result);
        match operation.name.trim_start_matches("llvm.") {
            // A declaration has fixed it.
            "select" => operation.results.iter().any(is_extent),
            "store" => !is_temporary(operation.operands[1]),
            "call" if is_release(operation) || is_inquiry(operation) => false,
            // An intrinsic leaves an array in the descriptor that is its first argument.
            "call" if operation.results.is_empty() => {
                operation.operands.first().is_none_or(|&first| {
                    self.temporaries.get(&self.resolve(first)) != Some(&true)
                        || !later.contains(&self.resolve(first))
                })
            }
            "call" => !later.contains(&operation.results[0]),
            name if name.starts_with("intr.mem") => !is_temporary(operation.operands[0]),
            name => ["atomicrmw", "cmpxchg", "fence"].contains(&name),
        }
    }
}
