//! Gives the bounds of a kernel's loops the device's values.
//!
//! Flang evaluates them on the host, but an earlier kernel may have changed an element or a component that they read.
//! The runtime knows most such values without a copy. A plain scalar is read by the kernel itself: see `launch.rs`.
//! `bound_intrinsics.rs` and `region_bounds.rs` have the bounds that are more than arithmetic.

use std::collections::HashSet;

use warpline_abi::markers::Marker;
use warpline_abi::offload::{Entry, flags};

use super::bound_sources::Evaluation;
use super::clauses::Clause;
use super::launch::{Sharing, Used};
use super::map_info::MapInfo;
use super::mapping::Request;
use super::usage::Flow;
use super::{Translated, Translator};
use crate::mlir::types::{self, descriptor};
use crate::mlir::{Operation, Value};

impl Translator<'_> {
    /// The address that a value is loaded from, if the directive loads it from the data of a mapped variable.
    /// An array's extent, say, may have been loaded long before. Those that the kernel reads for itself count only if `is_hint`.
    pub(super) fn mapped_load(&self, value: Value, used: &[Used], is_hint: bool) -> Option<Value> {
        let load = self.expressions.get(&value).filter(|it| it.is("llvm.load"))?;
        types::integer_bits(&self.type_of(value)).filter(|&bits| bits <= 64)?;
        let address = self.resolve(load.operands[0]);
        let variable = self.mapped_variable(address, used)?;
        (self.recent_loads.contains(&value)
            && !self.is_in_descriptor(address)
            && (is_hint || !variable.differs_inside(self)))
        .then_some(address)
    }

    pub(super) fn is_in_descriptor(&self, address: Value) -> bool {
        let within = self.expressions.get(&address).and_then(|it| it.property("elem_type"));
        within.and_then(descriptor::rank).is_some()
    }

    /// The variable that an address leads into, if the region will see the values that the device has now.
    pub(super) fn mapped_variable<'u>(&self, address: Value, used: &'u [Used]) -> Option<&'u Used> {
        let is_kept = |info: &MapInfo| {
            let sent = flags::ALWAYS | flags::TO;
            !info.is_by_value && info.data().unwrap_or(info).flags & sent != sent
        };
        used.iter().find(|it| {
            matches!(&it.sharing, Sharing::Mapped(info) if is_kept(info))
                && self.root(it.address) == self.root(address)
        })
    }

    /// Computes an integer again from the device's values. With `is_hint`, only from those that cost no copy.
    pub(super) fn current(
        &mut self,
        value: Value,
        request: Request,
        used: &[Used],
        is_hint: bool,
    ) -> Value {
        let value = self.resolve(value);
        let is_mapped = |it| self.mapped_load(it, used, is_hint).is_some();
        let (is_load, depends) = (is_mapped(value), self.depends_on(value, &is_mapped));
        let Some(mut operation) = self.expressions.get(&value).filter(|_| depends).cloned() else {
            return value;
        };
        self.supersede(value);
        for operand in &mut operation.operands {
            *operand = self.current(*operand, request, used, is_hint);
        }
        if is_load {
            let ty = self.type_of(value);
            let operands = [
                request.handle,
                operation.operands[0],
                self.bytes(types::size(&ty)),
                self.int(is_hint.into()),
            ];
            let word = self.ask(Entry::CurrentValue, &operands);
            return self.resize(word, &ty);
        }
        let result = self.alike(value);
        self.move_plain(Operation { results: vec![result], ..operation });
        result
    }

    /// The operands of a `target`, with its loops' bounds computed again.
    pub(super) fn with_current_bounds(
        &mut self,
        target: &Operation,
        flow: &Flow,
        used: &[Used],
        request: Request,
    ) -> Translated<Vec<Value>> {
        let is_bound = |inside| flow.users(inside).iter().any(|it| it.is("omp.loop_nest"));
        let given = target
            .bindings(Clause::HostValues)
            .into_iter()
            .zip(target.start_of(Clause::HostValues)..);
        let (bounds, places): (Vec<_>, Vec<_>) = given
            .filter(|it| is_bound(it.0.1))
            .map(|((outer, _), place)| (self.resolve(outer), place))
            .unzip();
        let is_concurrent = self.directive().is_concurrent;
        let evaluation = self.choose_evaluation(&bounds, used, is_concurrent);
        bounds.iter().for_each(|&it| self.supersede(it));
        let may_be_early = target.has("nowait") && !target.clause(Clause::Depend).is_empty();
        let current = match evaluation {
            Evaluation::Again(evaluation) => {
                if may_be_early {
                    self.await_dependences(target);
                }
                self.evaluate_again(evaluation, &bounds, used, request)?
            }
            Evaluation::Arithmetic => {
                if may_be_early {
                    self.await_unsettled(target, bounds.clone(), used, request)?;
                }
                bounds.iter().map(|&it| self.current(it, request, used, false)).collect()
            }
            Evaluation::InKernel => {
                self.ask_for_statements(&bounds);
                bounds
            }
        };
        let mut operands = target.operands.clone();
        places.into_iter().zip(current).for_each(|(place, value)| operands[place] = value);
        Ok(operands)
    }

    fn await_dependences(&mut self, target: &Operation) {
        let operands = [self.dependences(target, target.clause(Clause::Depend)), self.int(0)];
        self.call(Marker::TaskWait, &operands);
    }

    /// Waits for a deferred directive's dependences if they may change what these values read.
    fn await_unsettled(
        &mut self,
        target: &Operation,
        mut pending: Vec<Value>,
        used: &[Used],
        request: Request,
    ) -> Translated {
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop().map(|it| self.resolve(it)) {
            let Some(operation) = self.expressions.get(&value).filter(|_| seen.insert(value))
            else {
                continue;
            };
            pending.extend(&operation.operands);
            if let Some(address) = self.mapped_load(value, used, false) {
                let is_settled = self.test(Entry::IsValueSettled, &[request.handle, address]);
                let must_wait = self.not(is_settled);
                self.when(must_wait, |this| {
                    this.await_dependences(target);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
