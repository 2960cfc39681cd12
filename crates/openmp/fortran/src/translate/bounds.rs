//! Gives the bounds of a kernel's loops the device's values.
//!
//! Flang evaluates them on the host, but an earlier kernel may have changed an element or a component that they read.
//! The runtime knows most such values without a copy. A plain scalar is read by the kernel itself: see `launch.rs`.

use std::collections::HashSet;

use warpline_abi::markers::Marker;
use warpline_abi::offload::Entry;

use super::clauses::Clause;
use super::launch::{Sharing, Used};
use super::mapping::Request;
use super::usage::Flow;
use super::{Translated, Translator};
use crate::mlir::types::{self, descriptor};
use crate::mlir::{Operation, Value};

impl Translator<'_> {
    /// The address that a value is loaded from, if the directive loads it from the data of a mapped variable.
    /// An array's extent, say, may have been loaded long before. Those that the kernel reads for itself count only if `is_hint`.
    fn mapped_load(&self, value: Value, used: &[Used], is_hint: bool) -> Option<Value> {
        let load = self.expressions.get(&value).filter(|it| it.is("llvm.load"))?;
        types::integer_bits(&self.type_of(value)).filter(|&bits| bits <= 64)?;
        let address = self.resolve(load.operands[0]);
        let within = self.expressions.get(&address).and_then(|it| it.property("elem_type"));
        let is_mapped = |it: &Used| {
            matches!(&it.sharing, Sharing::Mapped(info) if !info.is_by_value)
                && self.root(it.address) == self.root(address)
                && (is_hint || !it.differs_inside(self))
        };
        (self.recent_loads.contains(&value)
            && within.and_then(descriptor::rank).is_none()
            && used.iter().any(is_mapped))
        .then_some(address)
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
        let mut bounds = target.bindings(Clause::HostValues);
        let is_bound = |inside| flow.users(inside).iter().any(|it| it.is("omp.loop_nest"));
        bounds.retain(|it| is_bound(it.1));
        bounds.iter().for_each(|it| self.supersede(it.0));
        let dependences = target.clause(Clause::Depend);
        let mut pending: Vec<_> = bounds.iter().map(|it| it.0).collect();
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop().map(|it| self.resolve(it)) {
            let Some(operation) = self.expressions.get(&value).filter(|_| seen.insert(value))
            else {
                continue;
            };
            pending.extend(&operation.operands);
            let may_be_early = target.has("nowait") && !dependences.is_empty();
            if let Some(address) = self.mapped_load(value, used, false).filter(|_| may_be_early) {
                let is_settled = self.test(Entry::IsValueSettled, &[request.handle, address]);
                let must_wait = self.not(is_settled);
                self.when(must_wait, |this| {
                    let operands = [this.dependences(target, dependences), this.int(0)];
                    Ok(_ = this.call(Marker::TaskWait, &operands))
                })?;
            }
        }
        let (mut operands, start) = (target.operands.clone(), target.start_of(Clause::HostValues));
        for (operand, (outer, inside)) in
            operands[start..].iter_mut().zip(target.bindings(Clause::HostValues))
        {
            if is_bound(inside) {
                *operand = self.current(outer, request, used, false);
            }
        }
        Ok(operands)
    }
}
