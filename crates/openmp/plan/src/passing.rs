//! The rules that decide whether a variable reaches a kernel by value, by address or as a pointer.

use std::collections::HashMap;

use warpline_abi::offload::flags;
use warpline_c_facts::{Reference, Shape, Variable, VariableId, any_in};
use warpline_diagnostics::{Diagnostic, Span};
use warpline_omp_syntax::{AllocatorUse, Clause, ClauseKind, ClauseName, MappingBehaviour};

use crate::planner::Planner;
use crate::sharing::is_predefined_allocator;
use crate::{Categories, DIRECTIONS, PerInstance, Planned, Subject};

/// What the clauses of `target` say of one variable.
#[derive(Clone, Copy, Debug, Default)]
pub struct Listing {
    pub is_private: bool,
    pub is_firstprivate: bool,
    pub is_device_pointer: bool,
    pub is_device_address: bool,
    /// `has_device_addr` names a part of it, which for a pointer is what it points to.
    pub has_device_part: bool,
    pub is_mapped_whole: bool,
    pub is_mapped_in_part: bool,
}

impl Listing {
    pub fn is_mapped(self) -> bool {
        self.is_mapped_whole || self.is_mapped_in_part
    }

    pub(crate) fn has_own_argument(self) -> bool {
        self.is_firstprivate || self.is_device_pointer || self.is_device_address
    }
}

/// The first four give the region one copy, which all its teams share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Scalar {
        is_implicit: bool,
    },
    /// A pointer, which is translated if what it points to is present.
    Pointer {
        is_implicit: bool,
    },
    /// A pointer that keeps its value.
    DevicePointer,
    Aggregate,
    /// The variable lies in device memory.
    DeviceAddress,
    /// It is mapped with these flags, as far as no clause maps it.
    Mapped(u32),
}

/// Those of `uses_allocators` that the region makes itself.
pub fn own_allocators(clauses: &[Clause]) -> impl Iterator<Item = &AllocatorUse> {
    let all = clauses.iter().filter_map(|it| clause!([it], UsesAllocators.allocators)).flatten();
    all.filter(|each| !is_predefined_allocator(&each.allocator))
}

fn default_for(clauses: &[Clause], wanted: Categories) -> Option<(MappingBehaviour, Span)> {
    clauses.iter().find_map(|clause| match clause.kind {
        ClauseKind::Defaultmap { behaviour, category }
            if Categories::named(category).meets(wanted) =>
        {
            Some((behaviour, clause.span))
        }
        _ => None,
    })
}

fn passing_of(category: Categories, listing: Listing, behaviour: MappingBehaviour) -> Passing {
    use MappingBehaviour as Behaviour;
    let is_first = listing.is_firstprivate
        || matches!(behaviour, Behaviour::Firstprivate | Behaviour::Private);
    match (category, behaviour) {
        (Categories::AGGREGATE, _) if listing.is_device_pointer => Passing::DeviceAddress,
        _ if listing.is_device_pointer => Passing::DevicePointer,
        (Categories::POINTER, _) if listing.has_device_part => Passing::DevicePointer,
        _ if listing.is_device_address => Passing::DeviceAddress,
        (Categories::POINTER, _) if listing.is_mapped_in_part && !listing.is_mapped_whole => {
            Passing::Pointer { is_implicit: false }
        }
        _ if listing.is_mapped() => Passing::Mapped(DIRECTIONS),
        (Categories::POINTER, _) if is_first => Passing::DevicePointer,
        (Categories::SCALAR, _) if is_first => Passing::Scalar { is_implicit: false },
        _ if is_first => Passing::Aggregate,
        (_, Behaviour::Alloc) => Passing::Mapped(0),
        (_, Behaviour::To) => Passing::Mapped(flags::TO),
        (_, Behaviour::From) => Passing::Mapped(flags::FROM),
        (_, Behaviour::ToFrom) => Passing::Mapped(DIRECTIONS),
        (_, Behaviour::Present) => Passing::Mapped(flags::PRESENT),
        (_, Behaviour::SelfMap) => Passing::Mapped(DIRECTIONS | flags::SELF),
        (Categories::POINTER, _) => Passing::Pointer { is_implicit: true },
        (Categories::SCALAR, _) => Passing::Scalar { is_implicit: true },
        _ => Passing::Mapped(DIRECTIONS),
    }
}

impl Planner<'_, '_> {
    pub fn listings(&self, clauses: &[Clause]) -> HashMap<VariableId, Listing> {
        let mut listings: HashMap<VariableId, Listing> = HashMap::new();
        let allocators = own_allocators(clauses).map(|each| &each.allocator.text);
        for id in allocators.filter_map(|name| self.facts.lookup(&self.site.tokens, name)) {
            listings.entry(id).or_default().is_private = true;
        }
        for clause in clauses {
            for item in clause.kind.items() {
                let Some(id) = self.root_id(item) else { continue };
                let listing = listings.entry(id).or_default();
                match clause.name() {
                    ClauseName::Private => listing.is_private = true,
                    ClauseName::Firstprivate => listing.is_firstprivate = true,
                    ClauseName::IsDevicePtr => listing.is_device_pointer = true,
                    ClauseName::HasDeviceAddr => {
                        (listing.is_device_address, listing.has_device_part) =
                            (true, item.is_part())
                    }
                    ClauseName::Map | ClauseName::InReduction if item.is_part() => {
                        listing.is_mapped_in_part = true
                    }
                    ClauseName::Map | ClauseName::InReduction => listing.is_mapped_whole = true,
                    _ => {}
                }
            }
        }
        listings
    }

    pub fn passing(
        &self,
        clauses: &[Clause],
        subject: &Subject,
        listing: Listing,
    ) -> Planned<PerInstance<Passing>> {
        let variable = &subject.variable;
        let is_unlisted =
            !listing.is_mapped() && !listing.has_own_argument() && !variable.is_constant;
        if let Some(used) =
            subject.id.filter(|_| is_unlisted).and_then(|id| self.first_real_use(id))
        {
            let seen = Categories::EACH
                .into_iter()
                .filter(|&it| it.meets(Categories::seen(variable, self.facts)));
            let mut defaults = seen.filter_map(|category| default_for(clauses, category));
            if let Some((_, span)) =
                defaults.find(|(behaviour, _)| *behaviour == MappingBehaviour::None)
            {
                let error = Diagnostic::error(format!(
                    "`{}` needs a `map` or a data-sharing clause",
                    subject.spelling
                ));
                return Err(error
                    .at(self.source.span(used.tokens.clone()))
                    .label(span, "because of this"));
            }
        }
        Ok(PerInstance::decide(variable, |category| {
            let behaviour =
                default_for(clauses, category).map_or(MappingBehaviour::Default, |it| it.0);
            passing_of(category, listing, behaviour)
        }))
    }

    /// Whether nothing that the region uses can have been derived from a `restrict` pointer. If it were,
    /// the kernel would get the two as unrelated parameters. The result lists the variables of dependent
    /// types, which must hold only numbers for that to be so.
    pub fn keeps_restrict(&self) -> Option<Vec<Subject>> {
        let function = self.unit.function_around(self.site);
        let mut unknown = Vec::new();
        let mut is_safe = |used: &Reference, variable: &Variable| {
            let is_given = variable.is_parameter && !self.unit.may_change(used.variable, &function);
            let pointers = variable.shapes.iter().filter(|&&shape| shape == Shape::Pointer).count();
            match (pointers, variable.element_shape()) {
                _ if variable.is_reference && !is_given || variable.is_pack => false,
                _ if variable.is_numeric => true,
                (0, Shape::Dependent) => {
                    unknown.push(self.unit.subject(used));
                    true
                }
                (1, _) => variable.shape() == Shape::Pointer && (is_given || variable.is_restrict),
                _ => false,
            }
        };
        let are_safe = self
            .free_references(&[])
            .into_iter()
            .all(|used| is_safe(used, self.facts.variable(used.variable)));
        (are_safe && !any_in(&self.facts.uses_of_this, &self.site.body)).then_some(unknown)
    }
}
