//! Finds what the bounds of a kernel's loops are computed from, and so where they can get the device's values.

use std::collections::HashSet;

use super::Translator;
use super::bound_intrinsics::{Way, kept_memory};
use super::launch::Used;
use crate::mlir::{self, Operation, Region, Value};

pub enum Evaluation {
    /// Their loads and integer arithmetic are repeated with those values.
    Arithmetic,
    /// This code of Flang's has all that they read of it, and can run again.
    Again(Region),
    InKernel,
}

/// Whether it calls anything but one of Flang's own routines.
fn is_users_call(operation: &Operation) -> bool {
    let is_flangs = |callee: String| {
        ["_Fortran", "llvm.", "__mlir_"].iter().any(|start| callee.starts_with(start))
            || ["malloc", "realloc", "free"].contains(&&*callee)
    };
    operation.is("llvm.call") && !operation.string("callee").is_some_and(is_flangs)
}

impl Translator<'_> {
    pub(super) fn choose_evaluation(
        &self,
        bounds: &[Value],
        used: &[Used],
        is_concurrent: bool,
    ) -> Evaluation {
        let sources = self.sources_of(bounds, used, true);
        if !is_concurrent && sources.iter().any(|it| is_users_call(it)) {
            return Evaluation::InKernel;
        }
        let reads: Vec<_> =
            sources.iter().filter(|it| !self.mapped_operands(it, used).is_empty()).collect();
        let is_followed = |read: &Operation| {
            let &[value] = &read.results[..] else { return false };
            let leads_to = |&other: &Value| self.depends_on(other, &|it| it == value);
            let is_arithmetic =
                |it: &&&Operation| it.results.iter().any(|it| self.expressions.contains_key(it));
            // The kernel reads a scalar for itself, if no address depends on it.
            let is_for_kernel =
                |address| bounds.iter().all(|&it| self.reads_only(it, &|it| it == address));
            (self.mapped_load(value, used, false).is_some()
                || self.mapped_load(value, used, true).is_some_and(is_for_kernel))
                && bounds.iter().any(leads_to)
                && !sources
                    .iter()
                    .filter(|it| !is_arithmetic(it))
                    .any(|it| it.operands.iter().any(leads_to))
        };
        if reads.iter().all(|it| is_followed(it)) {
            return Evaluation::Arithmetic;
        }
        let again = self.evaluation(bounds, used);
        let product = |it: &Operation| {
            it.results.iter().chain(&it.operands).next().map(|&it| self.resolve(it))
        };
        let has = |read| mlir::operations(&again).any(|it| product(it) == product(read));
        let is_whole = reads.iter().all(|it| {
            has(it) && self.mapped_operands(it, used).iter().all(|it| it.1 != Way::Either)
        }) && !mlir::operations(&again).any(is_users_call)
            && kept_memory(&again).is_some();
        if is_whole {
            Evaluation::Again(again)
        } else if is_concurrent
            && self.sources_of(bounds, used, false).into_iter().any(is_users_call)
        {
            // Fortran evaluates the head of a `do concurrent` once, and a function there may have effects.
            Evaluation::Arithmetic
        } else {
            Evaluation::InKernel
        }
    }

    /// The operations before the directive that have a part in the bounds, back to the program's variables.
    /// `with_conditions` adds those that decide branches, which may be the previous statement's.
    fn sources_of(
        &self,
        bounds: &[Value],
        used: &[Used],
        with_conditions: bool,
    ) -> Vec<&Operation> {
        let blocks = &self.function.blocks;
        let allocations = mlir::operations(blocks).filter(|it| it.calls("malloc"));
        let allocations: HashSet<_> = allocations.flat_map(|it| &it.results).collect();
        // The descriptor for an allocatable result starts out with no data.
        let is_scratch = |root: &Value| {
            let is_null = self.recipes.get(root).is_some_and(|it| it[0].is("llvm.mlir.zero"));
            (self.temporaries.contains_key(root) || allocations.contains(root) || is_null)
                && used.iter().all(|it| self.root(it.address) != *root)
        };
        // A declaration has fixed these.
        let extents: HashSet<_> = self.bounds.values().map(|it| self.resolve(it.extent)).collect();
        let line = |it: &Operation| self.module.position(&it.location).map(|it| it.1);
        let (mut needed, mut sources) = (HashSet::<Value>::from_iter(bounds.to_vec()), Vec::new());
        let (mut branching_lines, mut known) = (HashSet::new(), 0);
        while std::mem::replace(&mut known, needed.len() + branching_lines.len())
            < needed.len() + branching_lines.len()
        {
            let joins =
                blocks.iter().filter(|it| it.arguments.iter().any(|it| needed.contains(it)));
            let joins: HashSet<_> = joins.map(|it| it.label).collect();
            sources.clear();
            for operation in mlir::operations(blocks).rev() {
                // A function leaves an array, a string or a structure in its first argument.
                let written = operation.operands.get(usize::from(operation.is("llvm.store")));
                let written =
                    written.filter(|_| operation.results.is_empty() || operation.is("llvm.call"));
                let leads_to_join = operation.successors.iter().any(|it| joins.contains(it));
                let fills = written
                    .map(|&it| self.root(it))
                    .is_some_and(|it| needed.contains(&it) && is_scratch(&it));
                // Any branch of the same statement may decide whether such an operation runs.
                branching_lines.extend(
                    (leads_to_join || fills && operation.is("llvm.store")).then(|| line(operation)),
                );
                if fills
                    || operation
                        .results
                        .iter()
                        .any(|it| needed.contains(it) && !extents.contains(it))
                    || !operation.successors.is_empty()
                        && branching_lines.contains(&line(operation))
                {
                    let skipped = usize::from(!with_conditions && operation.is("llvm.cond_br"));
                    needed.extend(
                        operation.operands[skipped..]
                            .iter()
                            .flat_map(|&it| [self.resolve(it), self.root(it)]),
                    );
                    sources.push(operation);
                }
            }
        }
        sources
    }
}
