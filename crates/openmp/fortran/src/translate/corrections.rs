//! The variables of a target region to which Flang gives the wrong attribute.

use std::collections::HashMap;

use warpline_abi::offload::flags;

use super::clauses::Clause;
use super::expressions::is_inquiry;
use super::iteration::{Assigned, assignment_in};
use super::launch::{Sharing, Used};
use super::map_info::{CRAY_POINTEE, MapInfo};
use super::temporaries::is_temporary;
use super::usage::Flow;
use super::{Translated, Translator};
use crate::mlir::types::{self, descriptor};
use crate::mlir::{self, Operation};
use crate::source::Directive;

impl Translator<'_> {
    pub(super) fn correct_sharing(&mut self, target: &mut Operation) -> Translated {
        self.refuse_cray_pointees(target)?;
        let directive = self.directive();
        if directive.names().starts_with(&["target", "parallel"])
            && directive.arguments("default").any(|it| it.ends_with("private"))
        {
            return self.unsupported(
                "Flang ignores this `default` clause; write `target` and `parallel` as two directives",
            );
        }
        self.prefer_clauses(target)?;
        self.map_implicit_variables(target)?;
        self.copy_wide_scalars(target);
        if self.directive().is_concurrent {
            self.map_results_of_concurrent(target);
        }
        Ok(())
    }

    /// Each use of one first gives its descriptor the pointer's value. Flang does not map those of other scopes.
    fn refuse_cray_pointees(&self, target: &Operation) -> Translated {
        let outer = &target.regions[0][0].arguments;
        let is_use = |it: &&Operation| {
            it.calls("_FortranAPointerAssociateScalar") && outer.contains(&it.operands[0])
        };
        match mlir::all_operations(&target.regions[0]).iter().any(is_use) {
            true => self.unsupported(CRAY_POINTEE),
            false => Ok(()),
        }
    }

    /// Once another `target` of its scope has mapped it, Flang maps a scalar of over 8 bytes `to` if no clause names it.
    fn copy_wide_scalars(&mut self, target: &Operation) {
        let has_default = self.directive().word("defaultmap").is_some();
        for value in target.clause(Clause::Map).iter().filter(|_| !has_default) {
            let is_wide = |it: &MapInfo| {
                it.flags == flags::IMPLICIT | flags::TO
                    && it.is_scalar()
                    && types::is_number(&it.ty)
                    && !it.is_data
            };
            if self.maps.get(value).is_some_and(|it| is_wide(it) && !self.is_on_device(it.address))
            {
                self.maps.entry(*value).and_modify(|it| it.is_by_value = true);
            }
        }
    }

    /// A scalar that only some iterations of a `do concurrent` assign must come back.
    fn map_results_of_concurrent(&mut self, target: &Operation) {
        for (value, own) in target.bindings(Clause::Map) {
            let is_result = assignment_in(target, own) == Some(Assigned::Perhaps);
            if let Some(info) = self.maps.get_mut(&value).filter(|it| it.is_by_value && is_result) {
                (info.is_by_value, info.flags) = (false, info.flags | flags::TO | flags::FROM);
            }
        }
    }

    /// The directive, with the other names too of the `firstprivate` variables that a `use` has renamed. Flang gives
    /// only those, and puts what clauses name first.
    pub(super) fn directive_of(&mut self, target: &Operation) -> Translated<Directive> {
        let mut directive = self.directive();
        let listed = directive.items("firstprivate");
        let (known, others): (Vec<_>, Vec<_>) = self
            .privatisers(target)?
            .into_iter()
            .filter(|it| it.is_first)
            .partition(|it| listed.contains(&it.name));
        for renamed in others.iter().take(listed.len().saturating_sub(known.len())) {
            directive.unwritten.push(renamed.name.clone());
        }
        Ok(directive)
    }

    /// Whether Flang has made a data region of a `workdistribute`, whose host code uses what only the device has.
    pub(super) fn splits_region_wrongly(&mut self, data: &Operation) -> Translated<bool> {
        let names = self.directive().names();
        if names.is_empty() || names.contains(&"data") {
            return Ok(false);
        }
        let (flow, mut mapped) = (self.flow(&data.regions[0])?, Vec::new());
        for &value in data.clause(Clause::Map) {
            mapped.push(self.root(self.map_info(value)?.address));
        }
        let root = |address| self.root(flow.origin(address));
        let is_in_descriptor = |address| {
            let within = flow.definitions.get(&address).and_then(|it| it.property("elem_type"));
            within.and_then(descriptor::rank).is_some() || self.is_in_descriptor(address)
        };
        let made: Vec<_> = mlir::operations(&data.regions[0])
            .filter(|it| is_temporary(it))
            .map(|it| it.results[0])
            .collect();
        let is_flangs =
            |address| self.temporaries.contains_key(&address) || made.contains(&address);
        Ok(mlir::operations(&data.regions[0]).any(|it| match it.name.trim_start_matches("llvm.") {
            "load" => {
                let ty = self.type_of(it.results[0]);
                &*ty != types::POINTER
                    && descriptor::rank(&ty).is_none()
                    && !is_in_descriptor(it.operands[0])
                    && mapped.contains(&root(it.operands[0]))
            }
            "store" => !is_flangs(it.operands[1]),
            "call" => {
                !is_inquiry(it) && !it.string("callee").is_some_and(|it| it.starts_with("omp_"))
            }
            "omp.target_allocmem" => true,
            name => name.starts_with("intr.mem") && !is_flangs(it.operands[0]),
        }))
    }

    /// An assignment frees the allocatable components of its left side, whose storage is a mapping's.
    pub(super) fn refuse_deep_assignments(
        &mut self,
        target: &Operation,
        flow: &Flow,
        used: &[Used],
    ) -> Translated {
        for call in mlir::all_operations(&target.regions[0])
            .into_iter()
            .filter(|it| it.calls("_FortranAAssign"))
        {
            let parts: Vec<_> =
                flow.insertions(call.operands[0]).iter().map(|it| it.operands[1]).collect();
            let types =
                parts.iter().filter_map(|it| flow.definitions.get(it)?.string("global_name"));
            let mut types = types.map(|symbol| symbol.replace("EXdtX", "T"));
            let is_within = |it: &&Used| {
                matches!(it.sharing, Sharing::Mapped(_))
                    && parts.iter().any(|&part| flow.origin(part) == it.inside)
            };
            if types.any(|it| self.variables.has_deep_parts(&it, &|_| false))
                && used.iter().any(|it| is_within(&it))
            {
                self.location = call.location.clone();
                return self.unsupported(
                    "this assignment would reallocate components that are mapped; assign each of them instead",
                );
            }
        }
        Ok(())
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
    /// names. The map from which its privatiser was to copy serves instead, as it does for a scalar that a
    /// `do concurrent` assigns.
    fn map_implicit_variables(&mut self, target: &mut Operation) -> Translated {
        let directive = self.directive_of(target)?;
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
            let assigned = directive.is_concurrent.then(|| assignment_in(target, copy)).flatten();
            let is_wrong =
                is_aggregate && !self.owner.declares(&privatiser.scope) || assigned.is_some();
            if !is_wrong || !privatiser.is_first || directive.makes_firstprivate(&privatiser.name) {
                continue;
            } else if directive.text.is_empty() {
                return self.unsupported(format!(
                    "cannot find this directive's text, to tell whether `{}` is `firstprivate`",
                    privatiser.name
                ));
            }
            if let Some(info) = self.maps.get_mut(&value) {
                let is_plain = !is_aggregate && types::array(&privatiser.ty).is_none();
                if !is_aggregate {
                    info.make_whole(&privatiser.ty);
                }
                info.make_implicit(privatiser.name, privatiser.variable, original);
                if is_plain && assigned == Some(Assigned::Always) {
                    (info.is_by_value, info.flags) = (true, flags::IMPLICIT);
                }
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
}
