//! The list items for which Flang finds the wrong storage.

use std::collections::HashMap;

use super::map_info::MapInfo;
use super::usage::Flow;
use super::{Translated, Translator};
use crate::mlir::types::{self, descriptor};
use crate::mlir::{self, Operation, Region, Value};

/// What Flang assumes when it finds an array's element.
#[derive(Clone, Copy)]
enum Mistake {
    /// That a component's lower bounds are 1. The address is short by these bytes.
    FromOne(i64),
    /// That what this descriptor describes has no gaps, and elements of the declared type.
    Dense { array: Value, rank: u64 },
}

impl Translator<'_> {
    /// A standalone directive gets only the first address of an array of assumed shape, as if it had no gaps. This
    /// gives it back the descriptor from which that was loaded.
    pub(super) fn restore_descriptor(&self, info: &mut MapInfo) -> Option<()> {
        let load = self.expressions.get(&info.address).filter(|it| it.is("llvm.load"))?;
        let step = self.expressions.get(&self.resolve(load.operands[0]))?;
        let (ty, temporary) = (step.property("elem_type")?, self.resolve(step.operands[0]));
        (descriptor::rank(ty) > Some(0) && self.copied_from.contains_key(&temporary))
            .then_some(())?;
        let data = MapInfo { is_data: true, members: Vec::new(), ..info.clone() };
        let derived = types::name(types::element(&data.ty));
        info.variable.is_polymorphic = self.variables.extensions(derived).len() > 1;
        info.members.insert(0, (vec![0], data));
        let is_optional = self.variables.may_be_absent(&info.name);
        info.address = if is_optional { self.source_of(temporary) } else { temporary };
        info.ty = ty.to_owned();
        Some(())
    }

    /// Corrects the address of `b(i)` on the way to `b(i)%c`, where `c` has a descriptor.
    pub(super) fn correct_subscripts(&mut self, region: &mut Region) -> Translated {
        let mut items = mlir::all_operations(region);
        items.retain(|it| {
            it.is("omp.map.info") && it.property("name").is_some_and(|it| it.contains(")%"))
        });
        if items.is_empty() {
            return Ok(());
        }
        let flow = self.flow(region)?;
        let steps = items.into_iter().flat_map(|item| steps_to(&flow, item.operands[0]));
        let mistakes: HashMap<_, _> =
            steps.filter_map(|it| Some((it.results[0], self.mistake_in(&flow, it)?))).collect();
        mlir::for_each_block(region, &mut |block| {
            for operation in std::mem::take(&mut block.operations) {
                match operation.results.first().and_then(|it| mistakes.get(it)) {
                    Some(&mistake) => block.operations.extend(self.corrected(operation, mistake)),
                    None => block.operations.push(operation),
                }
            }
        });
        Ok(())
    }

    fn mistake_in(&self, flow: &Flow, step: &Operation) -> Option<Mistake> {
        let (ty, start) = (step.property("elem_type")?, flow.definitions.get(&step.operands[0])?);
        // Where Flang does count from the lower bounds, it steps over elements, and not into an array.
        if types::array(ty).is_some() {
            let (derived, index) = flow.selected(start).pop()?;
            return self.variables.distance_to_ones(&derived, index).map(Mistake::FromOne);
        }
        let is_subscript = step.list("rawConstantIndices").len() == 1 && step.operands.len() == 2;
        (is_subscript && types::name(ty).is_some() && start.is("llvm.load")).then_some(())?;
        let field = flow.definitions.get(&start.operands[0])?;
        let rank = descriptor::rank(field.property("elem_type")?).filter(|&it| it > 0)?;
        Some(Mistake::Dense { array: field.operands[0], rank })
    }

    fn corrected(&mut self, mut step: Operation, mistake: Mistake) -> Vec<Operation> {
        let right = step.results[0];
        let (_, mut operations) = self.aside(|this| match mistake {
            Mistake::FromOne(bytes) => {
                let (wrong, bytes) = (this.alike(right), this.long(bytes));
                step.results[0] = wrong;
                this.push(step);
                this.offset(wrong, bytes)
            }
            Mistake::Dense { array, rank } => {
                let distance = this.distance_to(array, rank, step.operands[1]);
                this.offset(step.operands[0], distance)
            }
        });
        operations.last_mut().into_iter().for_each(|last| last.results[0] = right);
        operations
    }
}

/// The operations by which an address is reached from its variable, through the descriptors on the way.
fn steps_to<'r>(flow: &Flow<'r>, address: Value) -> Vec<&'r Operation> {
    let earlier = |&address: &Value| match flow.definitions.get(&address)? {
        step if step.is("llvm.getelementptr") || step.is("llvm.load") => Some(step.operands[0]),
        _ => flow.filling(address).filter(|_| flow.is_temporary(address)),
    };
    let addresses = std::iter::successors(Some(address), earlier).take(flow.definitions.len());
    let steps = addresses.filter_map(|it| flow.definitions.get(&it).copied());
    steps.filter(|it| it.is("llvm.getelementptr")).collect()
}
