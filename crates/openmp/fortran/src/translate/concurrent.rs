//! `do concurrent`, which Flang turns into a divided loop and leaves short of Fortran's rules.
//!
//! A scalar that an iteration assigns is that iteration's own, and keeps its value after the loop if
//! only one assigns it. And the iterations have no order, so the best counter can go innermost.

use std::collections::HashSet;

use warpline_abi::offload::flags;

use super::arguments::Kernel;
use super::builder::Is;
use super::clauses::Clause;
use super::launch::{Sharing, Used};
use super::mapping::Needed;
use super::nest::{Dimension, bounds_of};
use super::usage::Flow;
use super::{Translated, Translator};
use crate::mlir::types::{self, descriptor};
use crate::mlir::{self, Operation, Region, Text, Value};

/// A variable from outside the loop, of which each iteration gets a copy.
pub struct Local {
    original: Value,
    ty: Text,
    /// If every iteration assigns it, it is undefined after the loop, unless there is only one.
    pub may_be_result: bool,
}

/// Flang counts the collapsed loops of every other nest.
pub fn is_concurrent(operation: &Operation) -> bool {
    operation.is("omp.loop_nest") && operation.property("collapse_num_loops").is_none()
}

fn is_store_to(operation: &Operation, address: Value) -> bool {
    operation.is("llvm.store") && operation.operands[1] == address
}

/// Whether the body may assign a scalar, and if so whether it may be a result. Of all pure procedures,
/// only a subroutine can assign an argument.
pub fn assignment(body: &Region, address: Value) -> Option<bool> {
    let is_passed = |it: &Operation| {
        it.is("llvm.call") && it.results.is_empty() && it.operands.contains(&address)
    };
    let is_assigned = mlir::operations(body).any(|it| is_store_to(it, address) || is_passed(it));
    is_assigned.then(|| !body[0].operations.iter().any(|it| is_store_to(it, address)))
}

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

    /// The scalars that the iterations of a loop would otherwise share and assign.
    pub(super) fn iteration_locals(&self, leaves: &[Operation], body: &Region) -> Vec<Local> {
        let copies = leaves
            .iter()
            .flat_map(|it| [Clause::Private, Clause::Reduction].map(|clause| it.bindings(clause)));
        let own = self
            .function
            .locals
            .iter()
            .chain(mlir::operations(body))
            .flat_map(|it| it.results.clone());
        let mut seen: HashSet<_> = own.chain(copies.flatten().map(|it| it.1)).collect();
        let operands = mlir::operations(body).flat_map(|it| it.operands.clone());
        let local = |original| {
            let ty = self.scalars.get(&original)?.clone();
            Some(Local { original, ty, may_be_result: assignment(body, original)? })
        };
        operands.filter(|&it| seen.insert(it)).filter_map(local).collect()
    }

    /// Notes that `address` is that of one of the user's variables, if it is a scalar.
    pub(super) fn note_scalar(&mut self, address: Value, ty: &str) {
        let is_complex = types::name(ty).is_none()
            && types::fields(ty).is_some_and(|it| it.len() == 2 && it[0] == it[1]);
        if types::bits(ty).is_some() || is_complex {
            self.scalars.insert(address, types::qualified(ty).into());
        }
    }

    pub(super) fn has_one_iteration(&mut self, dimensions: &[Dimension]) -> Value {
        let (total, one) = (self.total(dimensions), self.long(1));
        self.compare(total, Is::Equal, one)
    }

    /// A scalar that every iteration assigns is passed by value. If there is just one iteration it is
    /// mapped as well, so no other launch pays for a copy.
    pub(super) fn pass_sole_results(
        &mut self,
        kernel: &mut Kernel,
        target: &Operation,
        body: &Region,
        used: &[Used],
    ) -> Translated {
        let Some(nest) = mlir::all_operations(body).into_iter().find(|it| is_concurrent(it)) else {
            return Ok(());
        };
        let given = target.bindings(Clause::HostValues);
        let on_host = |bound| given.iter().find(|it| it.1 == bound).map(|it| it.0);
        let bounds = bounds_of(nest).into_iter();
        let bounds: Option<Vec<_>> =
            bounds.map(|[a, b, c]| Some([on_host(a)?, on_host(b)?, on_host(c)?])).collect();
        for Used { inside, sharing, .. } in used {
            let Sharing::Mapped(info) = sharing else { continue };
            if !info.is_by_value || assignment(&nest.regions[0], *inside) != Some(false) {
                continue;
            }
            let may_be_sole = match &bounds {
                Some(bounds) => {
                    let dimensions: Vec<_> = bounds.iter().map(|&it| self.dimension(it)).collect();
                    self.has_one_iteration(&dimensions)
                }
                None => self.integer(1, types::TRUTH),
            };
            let mut info = info.clone();
            info.flags |= flags::TO | flags::FROM | flags::ALWAYS;
            self.when(may_be_sole, |this| this.map_variable(kernel.request, &info, Needed::ALL))?;
            let address = self.zero_unless(may_be_sole, info.address);
            let result = self.pass_address(kernel, &info.name, address, true);
            self.sole_results.insert(*inside, result);
        }
        Ok(())
    }

    /// Runs an iteration with its own copies of `locals`. `is_sole` is whether the loop has no other.
    pub(super) fn with_locals(
        &mut self,
        locals: &[Local],
        is_sole: Option<Value>,
        mut body: Region,
        run: impl FnOnce(&mut Self, Region) -> Translated,
    ) -> Translated {
        let (mut results, mut sole_results) = (Vec::new(), Vec::new());
        for Local { original, ty, may_be_result } in locals {
            // Other iterations may assign the original meanwhile, so each part is accessed atomically.
            let part = types::fields(ty).map_or(&**ty, |parts| parts[0]);
            let (copy, size) = (self.local(ty), types::size(part));
            mlir::replace_uses(&mut body, |it| (it == *original).then_some(copy));
            let result = self.sole_results.get(original).unwrap_or(original);
            sole_results
                .extend(is_sole.filter(|_| !may_be_result).map(|it| (it, ty, copy, *result)));
            for offset in (0..types::size(ty)).step_by(size.min(8) as usize) {
                let [original, copy] = [*original, copy].map(|it| self.field(it, offset));
                let start = self.load_relaxed(&format!("i{}", 8 * size.min(8)), original);
                self.store(start, copy);
                results.extend(may_be_result.then_some((original, copy, start)));
            }
        }
        run(self, body)?;
        for (is_sole, ty, copy, result) in sole_results {
            self.when(is_sole, |this| {
                let value = this.load(ty, copy);
                this.store(value, result);
                Ok(())
            })?;
        }
        for (original, copy, start) in results {
            let end = self.load(&self.type_of(start), copy);
            let has_changed = self.compare(start, Is::Unequal, end);
            self.when(has_changed, |this| {
                this.store_relaxed(end, original);
                Ok(())
            })?;
        }
        Ok(())
    }
}
