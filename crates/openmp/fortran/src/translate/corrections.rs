//! The variables of a target region to which Flang gives the wrong attribute.

use std::collections::HashMap;

use warpline_abi::offload::flags;

use super::clauses::Clause;
use super::concurrent::{assignment, is_concurrent};
use super::{Translated, Translator};
use crate::mlir::types::{self, descriptor};
use crate::mlir::{self, Operation};
use crate::source::mentions;

impl Translator<'_> {
    pub(super) fn correct_sharing(&mut self, target: &mut Operation) -> Translated {
        self.prefer_clauses(target)?;
        self.map_results_of_concurrent(target);
        self.map_implicit_aggregates(target)
    }

    /// Flang makes a scalar of an enclosing scope `firstprivate` even if a clause maps it, and so loses
    /// what the region assigns to it.
    fn prefer_clauses(&self, target: &mut Operation) -> Translated {
        let mut listed = Vec::new();
        for (value, inside) in
            [Clause::Map, Clause::HasDeviceAddress].map(|it| target.bindings(it)).concat()
        {
            let info = self.map_info(value)?;
            listed.extend(
                (!info.name.is_empty() && !info.is_implicit()).then_some((info.address, inside)),
            );
        }
        let mapped = |(original, copy)| Some((copy, listed.iter().find(|it| it.0 == original)?.1));
        let replaced: HashMap<_, _> =
            target.bindings(Clause::Private).into_iter().filter_map(mapped).collect();
        mlir::replace_uses(&mut target.regions[0], |it| replaced.get(&it).copied());
        Ok(())
    }

    /// It does the same to such a scope's arrays, structures, allocatables and pointers that no clause
    /// names. The map from which its privatiser was to copy serves instead.
    fn map_implicit_aggregates(&mut self, target: &mut Operation) -> Translated {
        let Some(directive) = self.directive().filter(|it| !mentions(it, "default")) else {
            return Ok(());
        };
        let (maps, privates) = (target.bindings(Clause::Map), target.bindings(Clause::Private));
        let mut indices: Vec<_> =
            target.list("private_maps").into_iter().map(str::to_owned).collect();
        for ((privatiser, (original, copy)), index) in
            self.privatisers(target)?.into_iter().zip(privates).zip(&mut indices)
        {
            let Some(&(value, inside)) = index.parse().ok().and_then(|at: usize| maps.get(at))
            else {
                continue;
            };
            let is_aggregate =
                descriptor::rank(&privatiser.ty).is_some() || types::name(&privatiser.ty).is_some();
            let is_own = self.owner.declares(&privatiser.scope);
            if !is_aggregate
                || is_own
                || !privatiser.is_first
                || mentions(&directive, &privatiser.name)
            {
                continue;
            }
            if let Some(info) = self.maps.get_mut(&value) {
                info.make_implicit(privatiser.name, privatiser.variable, original);
            }
            mlir::replace_uses(&mut target.regions[0], |it| (it == copy).then_some(inside));
            *index = "-1".to_owned();
        }
        if let Some(written) = target.property("private_maps") {
            let changed = format!("private_maps = array<i64: {}>", indices.join(", "));
            target.properties =
                target.properties.replace(&format!("private_maps = {written}"), &changed).into();
        }
        Ok(())
    }

    /// Flang passes every scalar of a `do concurrent` by value, even one that it reduces.
    fn map_results_of_concurrent(&mut self, target: &Operation) {
        let inside = mlir::all_operations(&target.regions[0]);
        let Some(nest) = inside.iter().find(|it| is_concurrent(it)) else { return };
        for (value, own) in target.bindings(Clause::Map) {
            let is_reduced = inside.iter().any(|it| it.clause(Clause::Reduction).contains(&own));
            let is_result = is_reduced || assignment(&nest.regions[0], own) == Some(true);
            if let Some(info) = self.maps.get_mut(&value).filter(|it| it.is_by_value && is_result) {
                (info.is_by_value, info.flags) = (false, info.flags | flags::TO | flags::FROM);
            }
        }
    }
}
