//! What the host can tell the runtime of a kernel's teams, threads and iterations.

use warpline_abi::offload::Entry;

use super::clauses::Clause;
use super::expressions::is_pure;
use super::launch::{Sharing, Used};
use super::mapping::Request;
use super::nest::bounds_of;
use super::region_bounds::has_bounds_inside;
use super::usage::Flow;
use super::{Translated, Translator};
use crate::mlir::types::{self, LONG};
use crate::mlir::{self, Operation, Value};

impl Translator<'_> {
    /// Computes on the host an integer of the region's. Unless it `is_hint`, it is sure to be the same.
    fn on_host(
        &mut self,
        value: Value,
        known: (&Operation, &Flow, &[Used]),
        is_hint: bool,
    ) -> Option<Value> {
        let (target, flow, used) = known;
        if let Some(&(outer, _)) =
            target.bindings(Clause::HostValues).iter().find(|it| it.1 == value)
        {
            return Some(outer);
        }
        let (definition, ty) = (*flow.definitions.get(&value)?, self.type_of(value));
        if definition.is("llvm.mlir.constant") {
            return Some(self.integer(definition.number("value")?, &ty));
        } else if definition.is("llvm.load") {
            let variable = used.iter().find(|it| it.inside == definition.operands[0])?;
            let (name, is_copy) = match &variable.sharing {
                Sharing::Mapped(info) => (&info.name, info.is_by_value),
                Sharing::Private(privatiser, _) => (&privatiser.name, privatiser.is_first),
                Sharing::OnDevice(_) => return None,
            };
            let is_same = is_copy && flow.is_only_read(variable.inside);
            (is_same || is_hint && types::integer_bits(&ty).is_some()).then_some(())?;
            let (address, _) = self.readable(name, variable.address, &ty);
            return Some(self.load(&ty, address));
        }
        (is_pure(definition)
            && !definition.name.ends_with("div")
            && !definition.name.ends_with("rem"))
        .then_some(())?;
        let operands = definition.operands.iter().map(|&it| self.on_host(it, known, is_hint));
        let (operands, result) = (operands.collect::<Option<_>>()?, self.alike(value));
        self.push(Operation { operands, results: vec![result], ..definition.clone() });
        Some(result)
    }

    pub(super) fn give_shape(
        &mut self,
        target: &Operation,
        flow: &Flow,
        used: &[Used],
        request: Request,
    ) -> Translated {
        let (known, inside) = ((target, flow, used), mlir::all_operations(&target.regions[0]));
        let (zero, one) = (self.long(0), self.long(1));
        let mut shape =
            [one, one, self.given_or(target.single(Clause::ThreadLimit), 0, LONG), zero];
        if let Some(teams) = inside.iter().find(|it| it.is("omp.teams")) {
            let [fewest, most, limit, condition] =
                [Clause::FewestTeams, Clause::MostTeams, Clause::ThreadLimit, Clause::If]
                    .map(|clause| self.on_host(teams.single(clause)?, known, false));
            let directive = self.directive().text.replace(' ', "");
            let is_for_both =
                directive.starts_with("targetteams") && !directive.contains("if(teams:");
            if teams.single(Clause::If).is_some() && condition.is_none() && !is_for_both {
                return self.unsupported(
                    "the `if` of `teams` may use only scalars that are `firstprivate` here",
                );
            }
            for (slot, count) in shape.iter_mut().zip([fewest.or(most), most]) {
                let count = self.given_or(count, 0, LONG);
                *slot = condition.map_or(count, |condition| self.select(condition, count, one));
            }
            shape[2] = limit.unwrap_or(shape[2]);
        }
        for parallel in inside.iter().filter(|it| it.is("omp.parallel")) {
            let threads =
                parallel.single(Clause::NumThreads).and_then(|it| self.on_host(it, known, true));
            let threads = self.given_or(threads, 0, LONG);
            shape[3] = self.binary("intr.smax", shape[3], threads);
        }
        self.call(Entry::Shape, &[&[request.handle], &shape[..]].concat());

        let given = target.bindings(Clause::HostValues);
        let outer = |value| given.iter().find(|it| it.1 == value).map(|it| it.0);
        let nest = inside.iter().find(|it| it.is("omp.loop_nest") && !it.has("tile_sizes"));
        for bounds in
            nest.filter(|_| !has_bounds_inside(target)).map_or(Vec::new(), |it| bounds_of(it))
        {
            let [Some(first), Some(last), Some(step)] = bounds.map(outer) else { break };
            let bounds = [first, last, step].map(|it| self.current(it, request, used, true));
            let count = self.dimension(bounds).count;
            self.call(Entry::TripCount, &[request.handle, count]);
        }
        Ok(())
    }
}
