//! The variables of which each iteration of a `do concurrent` has its own copy.
//!
//! One that an iteration assigns is that iteration's own, and keeps its value after the loop if only one assigns it.
//! The link checks the others, in `lower/src/fortran/concurrent`.

use std::collections::{HashMap, HashSet};

use warpline_abi::concurrent::{ATTRIBUTE, Note, UNNAMED};
use warpline_abi::offload::flags;

use super::arguments::Kernel;
use super::builder::Is;
use super::clauses::Clause;
use super::launch::{Sharing, Used};
use super::mapping::Needed;
use super::nest::{Dimension, bounds_of};
use super::usage::Flow;
use super::work_arrays::Variation;
use super::{Translated, Translator};
use crate::mlir::types::{self, POINTER, descriptor};
use crate::mlir::{self, Operation, Region, Text, Value};

/// A variable with more parts than this is not copied unless `local` asks.
const MOST_PARTS: u64 = 64;

/// A variable from outside the loop.
pub struct Local {
    original: Value,
    ty: Text,
    may_be_result: bool,
}

/// What the iterations share.
#[derive(Clone)]
pub struct Shared {
    /// It still lacks the parameters.
    note: Note,
    names: HashMap<Value, String>,
}

impl Shared {
    /// For the body's function.
    pub fn attribute(&self, parameters: &[Value]) -> (&'static str, String) {
        let parameters =
            parameters.iter().map(|it| self.names.get(it).cloned().unwrap_or_default()).collect();
        (ATTRIBUTE, Note { parameters, ..self.note.clone() }.to_string())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Assigned {
    /// It is then undefined after the loop, unless there is only one iteration.
    Always,
    Perhaps,
}

fn is_store_to(operation: &Operation, address: Value) -> bool {
    operation.is("llvm.store") && operation.operands[1] == address
}

fn outermost_nest(region: &Region) -> Option<&Operation> {
    mlir::all_operations(region).into_iter().find(|it| it.is("omp.loop_nest"))
}

/// The operations that may assign a scalar, or a part of one. Of all pure procedures, only a subroutine can assign an
/// argument.
fn assigns(body: &Region, address: Value) -> impl Fn(&Operation) -> bool {
    let is_within = |it: &&Operation| it.is("llvm.getelementptr") && it.operands[0] == address;
    let parts: Vec<_> =
        mlir::operations(body).filter(is_within).map(|it| it.results[0]).chain([address]).collect();
    move |it| {
        parts.iter().any(|&part| {
            is_store_to(it, part)
                || it.is("llvm.call") && it.results.is_empty() && it.operands.contains(&part)
                || it.name.starts_with("llvm.intr.mem") && it.operands[0] == part
        })
    }
}

/// Whether the body reads a scalar at a place that none of its assignments can come before. An iteration may then
/// be waiting for another's value, which Fortran forbids.
fn reads_first(body: &Region, address: Value) -> bool {
    let (assigns, mut after) = (assigns(body, address), HashSet::new());
    let mut pending: Vec<_> = body.iter().filter(|it| it.operations.iter().any(&assigns)).collect();
    while let Some(block) = pending.pop() {
        let next =
            block.operations.iter().flat_map(|it| &it.successors).filter(|&&it| after.insert(it));
        pending.extend(next.filter_map(|&label| body.iter().find(|it| it.label == label)));
    }
    let early = body.iter().filter(|it| !after.contains(&it.label));
    (early.flat_map(|block| block.operations.iter().take_while(|it| !assigns(it))))
        .any(|it| it.is("llvm.load") && it.operands[0] == address)
}

fn assignment(body: &Region, address: Value) -> Option<Assigned> {
    let is_always = body[0].operations.iter().any(|it| is_store_to(it, address));
    let is_assigned = mlir::operations(body).any(assigns(body, address));
    is_assigned.then_some(if is_always { Assigned::Always } else { Assigned::Perhaps })
}

/// Likewise, for the loop of a target region.
pub fn assignment_in(target: &Operation, address: Value) -> Option<Assigned> {
    assignment(&outermost_nest(&target.regions[0])?.regions[0], address)
}

impl Translator<'_> {
    /// Notes the address of one of the user's variables. `ty` is given if all of it is there.
    pub(super) fn note_variable(&mut self, address: Value, name: &str, ty: Option<&str>) {
        let ty = ty.filter(|it| descriptor::rank(it).is_none() && !types::is_string(it));
        self.declared.insert(address, (name.to_owned(), ty.map(|it| types::qualified(it).into())));
    }

    /// The name of the variable that an address leads into, and its type if that is all of it.
    fn shared_variable(&self, address: Value) -> Option<(String, Option<Text>)> {
        let root = self.root(address);
        let declared =
            || self.declared.iter().find(|it| self.resolve(*it.0) == root).map(|it| it.1.clone());
        let (name, ty) = match self.declared.get(&address) {
            Some(known) => return Some(known.clone()),
            None => declared().or_else(|| self.symbols.variable(&self.as_symbol(root)?))?,
        };
        Some((name, ty.filter(|_| self.resolve(address) == root)))
    }

    /// The addresses from outside a loop that its body uses, but for those of private copies.
    fn outer_addresses(&self, leaves: &[Operation], body: &Region) -> Vec<Value> {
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
        let is_shared = |&it: &Value| {
            seen.insert(it)
                && &*self.type_of(it) == POINTER
                && !self.originals.contains_key(&self.root(it))
        };
        mlir::operations(body).flat_map(|it| it.operands.clone()).filter(is_shared).collect()
    }

    /// The type of an argument or a host procedure's variable that is assigned whole, and so is a scalar.
    fn scalar_type(&self, address: Value, flow: &Flow) -> Option<Text> {
        let users = flow.users(address);
        let is_from_table = self.shared_variable(address).is_none()
            && self.expressions.get(&self.resolve(address)).is_some_and(|it| it.is("llvm.load"));
        let is_whole = (self.declared.contains_key(&address) || is_from_table)
            && !users.iter().any(|it| it.is("llvm.getelementptr"));
        let store = users.iter().find(|it| is_whole && is_store_to(it, address))?;
        Some(self.type_of(store.operands[0]))
    }

    /// The variables that the iterations of a loop would otherwise share and assign, and what they still share.
    pub(super) fn iteration_locals(
        &mut self,
        leaves: &[Operation],
        body: &Region,
    ) -> Translated<(Vec<Local>, Shared)> {
        let (outer, flow) = (self.outer_addresses(leaves, body), self.flow(body)?);
        let descriptors = self.temporaries.iter().filter(|it| *it.1).map(|it| *it.0);
        let variation = Variation::of(body, &flow, descriptors);
        let promised = self.directive().items("shared");
        let (mut locals, mut names, mut copied, mut unmatched) =
            (Vec::new(), HashMap::new(), Vec::new(), promised.clone());
        for &original in &outer {
            let (name, ty) = self.shared_variable(original).unwrap_or((UNNAMED.to_owned(), None));
            let (address, root) = (self.resolve(original), self.root(original));
            unmatched.retain(|it| *it != name);
            // An internal procedure finds its host's variables through a table of their addresses.
            let is_table =
                |it| it != address && (it == root || self.tables.get(&address) == Some(&it));
            let is_hidden = outer.iter().any(|&it| is_table(self.resolve(it)));
            let local = ty
                .or_else(|| self.scalar_type(original, &flow))
                .filter(|_| !is_hidden)
                .and_then(|ty| {
                    if types::is_number(&ty) {
                        let may_be_result = assignment(body, original)? == Assigned::Perhaps;
                        let is_own = !reads_first(body, original) || promised.contains(&name);
                        return is_own.then_some(Local { original, ty, may_be_result });
                    }
                    // Flang may also reach it through a descriptor that it has made before the loop.
                    let ways = outer.iter().filter(|&&it| self.root(it) == root).count();
                    let is_small = types::size(&ty) <= MOST_PARTS * types::grain(&ty);
                    (ways == 1 && is_small && variation.may_reuse(original)).then_some(Local {
                        original,
                        ty,
                        may_be_result: true,
                    })
                });
            if let Some(local) = local {
                locals.push(local);
                copied.extend(self.symbols.is_name_of_variable(&name).then_some(name));
                continue;
            }
            // Each region of a kernel rebuilds a descriptor from its words.
            let words =
                self.recipes.get(&address).into_iter().flatten().flat_map(|it| &it.operands);
            let pointers =
                words.map(|&it| self.resolve(it)).filter(|&it| &*self.type_of(it) == POINTER);
            names.extend(pointers.chain([address]).map(|it| (it, name.clone())));
        }
        let promised =
            promised.into_iter().chain(unmatched.first().map(|_| UNNAMED.to_owned())).collect();
        let note =
            Note { depth: body[0].arguments.len(), promised, copied, parameters: Vec::new() };
        Ok((locals, Shared { note, names }))
    }

    /// The copies for `local_init`, which Flang gives their values only once for each thread.
    pub(super) fn initialised_locals(&mut self, body: &Region) -> Vec<Value> {
        let (listed, mut seen) = (self.directive().items("firstprivate"), HashSet::new());
        let operands =
            mlir::operations(body).flat_map(|it| &it.operands).map(|&it| self.resolve(it));
        let is_listed =
            |it: &Value| self.first_values.get(it).is_some_and(|it| listed.contains(&it.0));
        operands.filter(|&it| seen.insert(it)).filter(is_listed).collect()
    }

    pub(super) fn initialise_locals(&mut self, copies: &[Value]) -> Translated {
        copies.iter().try_for_each(|copy| {
            let (assign, original) = (self.first_values[copy].1.clone(), self.originals[copy]);
            self.instantiate(&assign, &[original, *copy]).map(drop)
        })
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
        let Some(nest) = outermost_nest(body) else {
            return Ok(());
        };
        let given = target.bindings(Clause::HostValues);
        let on_host = |bound| given.iter().find(|it| it.1 == bound).map(|it| it.0);
        let bounds = bounds_of(nest).into_iter();
        let bounds: Option<Vec<_>> =
            bounds.map(|[a, b, c]| Some([on_host(a)?, on_host(b)?, on_host(c)?])).collect();
        for Used { inside, sharing, .. } in used {
            let Sharing::Mapped(info) = sharing else { continue };
            if !info.is_by_value || assignment(&nest.regions[0], *inside) != Some(Assigned::Always)
            {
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
            let (copy, size) = (self.local(ty), types::grain(ty));
            mlir::replace_uses(&mut body, |it| (it == *original).then_some(copy));
            let result = self.sole_results.get(original).unwrap_or(original);
            sole_results
                .extend(is_sole.filter(|_| !may_be_result).map(|it| (it, ty, copy, *result)));
            for offset in (0..types::size(ty)).step_by(size as usize) {
                let [original, copy] = [*original, copy].map(|it| self.field(it, offset));
                let start = self.load_relaxed(&format!("i{}", 8 * size), original);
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
