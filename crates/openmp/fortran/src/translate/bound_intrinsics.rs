//! Gives the device's values to a bound that has an intrinsic function, such as `maxval(counts)`.
//!
//! Flang's code for it runs a second time, still on the host, and reads mapped data from copies of the device's. In the
//! kernel, every thread would go through the whole array.

use warpline_abi::offload::Entry;

use super::evaluation::is_allocation;
use super::expressions::is_inquiry;
use super::launch::{Sharing, Used};
use super::mapping::Request;
use super::private::FREE;
use super::{Translated, Translator};
use crate::mlir::types::{self, POINTER, descriptor};
use crate::mlir::{self, Operation, Region, Value};

/// What an operand points at.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Data,
    Descriptor,
    /// A component, which may be a descriptor.
    Either,
}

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
    /// The operands through which an operation reads mapped data.
    pub(super) fn mapped_operands(
        &self,
        operation: &Operation,
        used: &[Used],
    ) -> Vec<(usize, Way)> {
        let is_temporary_descriptor = |it| self.temporaries.get(&self.resolve(it)) == Some(&true);
        let is_data = |ty: &str| ty != POINTER && descriptor::rank(ty).is_none();
        let mapped = |(index, &address): (usize, &Value)| {
            let address = self.resolve(address);
            let Sharing::Mapped(info) = &self.mapped_variable(address, used)?.sharing else {
                return None;
            };
            // Flang maps its own copies of extents, which no kernel changes.
            (self.temporaries.get(&self.root(address)) != Some(&false)).then_some(())?;
            let is_descriptor = is_temporary_descriptor(address)
                || address == self.root(address) && descriptor::rank(&info.ty).is_some();
            let is_plain = types::name(types::element(&info.data().unwrap_or(info).ty)).is_none();
            let way = match operation.name.trim_start_matches("llvm.") {
                "call" if is_inquiry(operation) => return None,
                "call" if is_descriptor => Way::Descriptor,
                "call" if !is_plain => Way::Either,
                "call" => Way::Data,
                _ if is_descriptor || self.is_in_descriptor(address) => return None,
                "load" if is_data(&self.type_of(operation.results[0])) => Way::Data,
                "intr.memcpy" | "intr.memmove"
                    if index == 1 && !is_temporary_descriptor(operation.operands[0]) =>
                {
                    Way::Data
                }
                _ => return None,
            };
            Some((index, way))
        };
        let operands = operation.operands.iter().enumerate();
        operands.filter(|it| &*self.type_of(*it.1) == POINTER).filter_map(mapped).collect()
    }

    pub(super) fn evaluate_again(
        &mut self,
        mut evaluation: Region,
        bounds: &[Value],
        used: &[Used],
        request: Request,
    ) -> Translated<Vec<Value>> {
        let kept = kept_memory(&evaluation).unwrap_or_default();
        for block in &mut evaluation {
            for mut operation in std::mem::take(&mut block.operations) {
                for (index, way) in self.mapped_operands(&operation, used) {
                    let (current, call) = self.aside(|this| {
                        let (address, kind) =
                            (operation.operands[index], this.int((way == Way::Descriptor).into()));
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
