//! Gives the device's values to a bound that has an intrinsic function, such as `maxval(counts)`.
//!
//! Flang's code for it runs a second time, still on the host, and reads mapped data from copies of the device's. In the
//! kernel, every thread would go through the whole array.

use std::collections::HashSet;

use warpline_abi::offload::Entry;

use super::evaluation::is_allocation;
use super::expressions::is_inquiry;
use super::launch::{Sharing, Used};
use super::mapping::Request;
use super::private::FREE;
use super::{Translated, Translator};
use crate::mlir::types::{self, POINTER, descriptor};
use crate::mlir::{self, Operation, Region, Value};

/// The temporary arrays that an evaluation leaves allocated, if all are known. Flang may free one later, and then
/// only that of its own evaluation.
pub fn kept_memory(evaluation: &Region) -> Option<Vec<Value>> {
    let frees = mlir::operations(evaluation).filter(|it| it.calls(FREE.name)).count();
    let allocations = || mlir::operations(evaluation).filter(|it| is_allocation(it));
    let kept: Vec<_> =
        allocations().filter(|_| frees == 0).flat_map(|it| it.results.clone()).collect();
    (allocations().count() == frees + kept.len()).then_some(kept)
}

impl Translator<'_> {
    /// Whether a bound takes more of the evaluation than [`Self::current`] follows.
    pub(super) fn is_opaque(&self, bound: Value, evaluation: &Region, used: &[Used]) -> bool {
        let is_followed = |it: &Operation| {
            let is_of_temporary = it.is("llvm.load")
                && !self.is_in_descriptor(it.operands[0])
                && used.iter().all(|own| self.root(own.address) != self.root(it.operands[0]));
            is_inquiry(it)
                || !is_of_temporary && it.results.iter().all(|it| self.expressions.contains_key(it))
        };
        let results = mlir::operations(evaluation).filter(|it| !is_followed(it));
        let opaque: HashSet<_> = (results.flat_map(|it| &it.results))
            .chain(evaluation.iter().flat_map(|block| &block.arguments))
            .collect();
        self.depends_on(bound, &|it| opaque.contains(&it))
    }

    /// The operands through which an operation reads mapped numbers, each with whether it is a descriptor.
    fn mapped_operands(&self, operation: &Operation, used: &[Used]) -> Vec<(usize, bool)> {
        let is_number = |&value: &Value| types::is_number(&self.type_of(value));
        let is_load = operation.is("llvm.load") && operation.results.iter().all(is_number);
        let is_call = operation.is("llvm.call") && !is_inquiry(operation);
        let mapped = |(index, &address): (usize, &Value)| {
            let variable = self.mapped_variable(address, used)?;
            let Sharing::Mapped(info) = &variable.sharing else { return None };
            let is_descriptor = self.temporaries.get(&address) == Some(&true)
                || address == self.root(address) && descriptor::rank(&info.ty).is_some();
            let is_plain = types::name(types::element(&info.data().unwrap_or(info).ty)).is_none();
            let is_read = is_load && !is_descriptor && !self.is_in_descriptor(address)
                || is_call && (is_plain || is_descriptor);
            is_read.then_some((index, is_descriptor))
        };
        let operands = operation.operands.iter().enumerate();
        operands.filter(|it| &*self.type_of(*it.1) == POINTER).filter_map(mapped).collect()
    }

    pub(super) fn reads_mapped(&self, evaluation: &Region, used: &[Used]) -> bool {
        mlir::operations(evaluation).any(|it| !self.mapped_operands(it, used).is_empty())
    }

    pub(super) fn evaluate_again(
        &mut self,
        mut evaluation: Region,
        bounds: &[Value],
        used: &[Used],
        request: Request,
    ) -> Translated<Vec<Value>> {
        let Some(kept) = kept_memory(&evaluation) else {
            return self.unsupported(
                "a bound of this loop needs a temporary array; assign it to a variable before the directive",
            );
        };
        for block in &mut evaluation {
            for mut operation in std::mem::take(&mut block.operations) {
                for (index, is_descriptor) in self.mapped_operands(&operation, used) {
                    let (current, call) = self.aside(|this| {
                        let (address, kind) =
                            (operation.operands[index], this.int(is_descriptor.into()));
                        this.ask(Entry::CurrentData, &[request.handle, address, kind])
                    });
                    block.operations.extend(call);
                    operation.operands[index] = current;
                }
                block.operations.push(operation);
            }
        }
        let operands = [bounds, &kept].concat();
        let end = Operation { name: "omp.yield".into(), operands, ..Operation::default() };
        evaluation.last_mut().expect("a function has a block").operations.push(end);
        let copy = self.names.copy(&evaluation);
        let mut values = self.splice(copy, &[])?;
        values
            .split_off(bounds.len())
            .into_iter()
            .for_each(|memory| _ = self.call(FREE, &[memory]));
        Ok(values)
    }
}
