//! The data of the device directives: what is mapped, and how each variable reaches a kernel.

use std::collections::BTreeSet;

use warpline_c_facts::{Reference, ScopeKind, Shape, Storage, Variable, VariableId, any_in};
use warpline_omp_syntax::text::Site;
use warpline_omp_syntax::{
    AllocatorUse, BaseKind, Clause, ClauseName, DeviceType, Directive, DirectiveKind, Leaf,
    ListItem,
};

use crate::launch::is_reverse;
use crate::passing::own_allocators;
use crate::planner::Planner;
use crate::sharing::named;
use crate::{
    Categories, Listing, MapClause, Mappers, Passing, PerInstance, Planned, Sharing, Step, Subject,
};

/// A variable of `use_device_ptr` or `use_device_addr`.
#[derive(Debug)]
pub struct DeviceAddress {
    pub item: ListItem,
    pub subject: Subject,
    /// Where it becomes a new pointer to the device's storage. Elsewhere it names that storage.
    pub is_new_pointer: Categories,
}

#[derive(Debug, Default)]
pub struct Kernel {
    pub maps: Vec<MapClause>,
    pub arguments: Vec<Argument>,
    /// The constants that it declares again, since it cannot capture them.
    pub constants: Vec<Subject>,
    /// The `declare target link` variables that it uses, and no clause maps.
    pub linked: Vec<Subject>,
    pub object: Option<Object>,
    /// The members that are passed by themselves. Only the host's virtual table tells where they lie.
    pub virtual_members: Vec<Member>,
    /// Whether several teams may run it.
    pub has_teams: bool,
    /// How many reductions across them may need a total.
    pub tallies: usize,
    /// Present if it also gets the globals that it uses by no one name. These are the symbols of those that
    /// follow the default rules, such as a `T::x` that is a variable in only some instances of its template. It
    /// reaches the others through constant pointers or default arguments, so they are mapped.
    pub globals: Option<BTreeSet<String>>,
    /// For the variables and members that no clause maps.
    pub mappers: Mappers,
    /// Present if its `restrict` pointers stay so, as long as these variables hold only numbers.
    pub keeps_restrict: Option<Vec<Subject>>,
    pub device_type: Option<DeviceType>,
    /// Those of `uses_allocators` that it makes itself.
    pub allocators: Vec<AllocatorUse>,
    /// The firstprivate variables that an `allocate` clause moves once they have arrived.
    pub placed: Sharing,
    pub sharing: Sharing,
}

#[derive(Debug)]
pub struct Argument {
    pub subject: Subject,
    pub listing: Listing,
    pub passing: PerInstance<Passing>,
    pub mappers: Mappers,
    /// In some instance it is a firstprivate aggregate.
    pub is_copied_aggregate: bool,
    /// If it is passed by address, it needs an item too: for its mapper, or since only its pointees may be listed.
    pub needs_item: bool,
    /// What the lambdas in it capture is mapped with it.
    pub has_captures: bool,
}

/// `*this`, of which a kernel gets the members that it names or else the whole.
#[derive(Debug)]
pub struct Object {
    pub is_whole: bool,
    /// A clause maps all of it.
    pub is_listed: bool,
    pub members: Vec<Member>,
}

#[derive(Debug)]
pub struct Member {
    pub subject: Subject,
    /// Neither a clause nor the whole object maps it, or what it refers to.
    pub needs_item: bool,
    /// If it is a pointer it is attached, and what the lambdas in it capture is mapped.
    pub is_attached: bool,
}

impl Member {
    /// For one that is mapped apart from its object.
    fn new(subject: Subject, listing: Listing) -> Self {
        let (variable, shape) = (&subject.variable, subject.variable.shape());
        let may_lead_elsewhere =
            shape == Shape::Pointer || variable.may_hold_class() && shape != Shape::IncompleteArray;
        Member {
            needs_item: !listing.is_mapped(),
            is_attached: may_lead_elsewhere && !listing.is_mapped_in_part,
            subject,
        }
    }
}

/// Whether the host evaluates a clause of a combined construct.
pub fn is_for_the_host(clause: &Clause) -> bool {
    matches!(
        clause.name(),
        ClauseName::If | ClauseName::NumTeams | ClauseName::ThreadLimit | ClauseName::NumThreads
    )
}

impl Planner<'_, '_> {
    pub fn data_directive(&mut self, leaf: &Leaf) -> Planned<Step> {
        self.check_outside_target(leaf)?;
        let is_deferred = |site: &Site| {
            site.directive.kind().spelling().starts_with("target")
                && site.directive.clause(ClauseName::Nowait).is_some()
        };
        let maps = self.map_clauses(&leaf.clauses, leaf.kind)?;
        self.enter(leaf.kind);
        let sharing = self.privatise(&leaf.clauses)?;
        let mut addresses = Vec::new();
        for clause in named(&leaf.clauses, &[ClauseName::UseDevicePtr, ClauseName::UseDeviceAddr]) {
            for item in clause.kind.items() {
                let subject = self.resolve(item)?;
                let is_part = item.is_part();
                let wants_pointee = is_part || clause.name() == ClauseName::UseDevicePtr;
                let is_new_pointer = (Categories::POINTER & Categories::all_if(wants_pointee))
                    .for_variable(&subject.variable);
                self.frame().private.extend(subject.id.map(|id| (id, Categories::ALL)));
                self.frame().shared.extend(subject.id.map(|id| (id, !is_new_pointer)));
                addresses.push(DeviceAddress { item: item.clone(), subject, is_new_pointer });
            }
        }
        let waits_for_tasks = self.sites.within(&self.site.body).iter().any(is_deferred);
        Ok(Step::Data { leaf: leaf.clone(), maps, sharing, addresses, waits_for_tasks })
    }

    pub fn check_outside_target(&self, leaf: &Leaf) -> Planned {
        if self.constructs().contains(&DirectiveKind::Target) {
            let error = self
                .error(format!("`{}` cannot stand inside a target region", leaf.kind.spelling()));
            return Err(error.note("only `target device(ancestor: 1)` can"));
        }
        Ok(())
    }

    /// Enters the target region.
    pub fn kernel(&mut self, leaf: &Leaf, inner: &[Leaf]) -> Planned<Kernel> {
        let clauses = &leaf.clauses;
        let listings = self.listings(clauses);

        let inner_clauses =
            inner.iter().flat_map(|leaf| &leaf.clauses).filter(|clause| !is_for_the_host(clause));
        let own_clauses = named(clauses, &[ClauseName::UsesAllocators, ClauseName::Allocate]);
        let references =
            self.free_references(&Vec::from_iter(inner_clauses.cloned().chain(own_clauses)));
        let mut kernel = Kernel {
            maps: self.map_clauses(clauses, DirectiveKind::Target)?,
            has_teams: self.teams_directives().next().is_some(),
            tallies: self
                .teams_directives()
                .map(|it| self.count_read_originals(it))
                .max()
                .unwrap_or(0),
            globals: self.takes_globals(clauses).then(|| {
                let uses = self
                    .facts
                    .indirect_uses
                    .iter()
                    .filter(|it| self.site.body.contains(&it.tokens.start));
                uses.map(|used| used.symbol.clone()).collect()
            }),
            mappers: self.mappers(None, &Variable::default(), &[])?,
            ..Kernel::default()
        };
        let mut members = Vec::new();
        for used in references {
            let (subject, listing) = (
                self.unit.subject(used),
                listings.get(&used.variable).copied().unwrap_or_default(),
            );
            let is_own = self.is_privatised(used.variable) || listing.has_own_argument();
            match subject.variable.storage {
                _ if listing.is_private => {}
                _ if self.unit.needs_no_capture(self.site, &subject.variable)
                    && !listing.is_mapped() =>
                {
                    kernel.constants.push(subject)
                }
                Storage::Member if !is_own && subject.variable.is_bit_field => {}
                Storage::Member if !is_own => members.push((subject, listing)),
                // Taking the address of a constant member could need a definition that there is not.
                Storage::Static
                    if kernel.globals.is_some()
                        && !is_own
                        && !listing.is_mapped()
                        && subject
                            .variable
                            .instances
                            .iter()
                            .any(|&id| self.facts.variable(id).is_constant) => {}
                Storage::Static if !is_own && self.is_on_device(used, listing)? => {
                    let is_linked = self.declared.is_linked(used.variable) && !listing.is_mapped();
                    kernel.linked.extend(
                        (is_linked && !self.is_named_only_by_host(used.variable))
                            .then_some(subject),
                    );
                }
                _ => {
                    self.check_spelling(used)?;
                    let passing = self.passing(clauses, &subject, listing)?;
                    if passing
                        .where_it(|it| !matches!(it, Passing::Mapped(_)))
                        .meets(Categories::seen(&subject.variable, self.facts))
                    {
                        self.check_aliases(&subject)?;
                    }
                    kernel.arguments.push(self.argument(subject, listing, passing)?);
                }
            }
        }
        let (apart, members): (Vec<_>, _) = members.into_iter().partition(|(subject, _)| {
            subject.id.is_some_and(|id| {
                self.facts.uses_of(id, &self.site.body).any(|it| it.is_of_virtual_base)
            })
        });
        kernel.virtual_members =
            apart.into_iter().map(|(subject, listing)| Member::new(subject, listing)).collect();
        kernel.object = self.object(&kernel.maps, members);
        if kernel.arguments.iter().any(|argument| argument.subject.variable.is_restrict) {
            kernel.keeps_restrict = self.keeps_restrict();
        }
        self.enter_kernel(clauses, kernel)
    }

    fn argument(
        &self,
        subject: Subject,
        listing: Listing,
        passing: PerInstance<Passing>,
    ) -> Planned<Argument> {
        let variable = &subject.variable;
        if variable.is_bit_field
            && !subject.id.is_some_and(|id| self.is_privatised(id))
            && matches!(passing, PerInstance::Known(Passing::Mapped(_)))
        {
            return Err(self
                .error(format!("`{}` is a bit-field, which cannot be mapped", subject.spelling)));
        }
        let mappers = self.mappers(None, variable, &[])?;
        let is_copied_aggregate =
            passing.where_it(|it| it == Passing::Aggregate) != Categories::NONE;
        let has_mapper = variable.may_hold_class() && !mappers.own.is_empty();
        Ok(Argument {
            needs_item: !listing.is_mapped_whole
                && !is_copied_aggregate
                && (listing.is_mapped_in_part || has_mapper),
            has_captures: self.source.is_cxx()
                && variable.may_hold_class()
                && !variable.is_variable_length
                && !listing.is_mapped_in_part,
            subject,
            listing,
            passing,
            mappers,
            is_copied_aggregate,
        })
    }

    fn enter_kernel(&mut self, clauses: &[Clause], kernel: Kernel) -> Planned<Kernel> {
        self.enter(DirectiveKind::Target);
        for Argument { subject: Subject { id, variable, .. }, listing, passing, .. } in
            &kernel.arguments
        {
            let is_original =
                |passing| matches!(passing, Passing::Mapped(_) | Passing::DeviceAddress);
            let shared = passing.where_it(is_original) | Categories::all_if(listing.is_mapped());
            self.frame().shared.extend(id.map(|id| (id, shared)));
            if variable.storage != Storage::Automatic || variable.is_reference {
                self.frame().private.extend(id.map(|id| (id, Categories::ALL)));
            }
        }
        Ok(Kernel {
            device_type: clause!(clauses, DeviceType.device_type).copied(),
            allocators: own_allocators(clauses).cloned().collect(),
            // The teams of a region share the launch's copies.
            placed: if kernel.has_teams {
                Sharing::default()
            } else {
                self.placed_copies(clauses)?
            },
            sharing: self
                .privatise(&named(clauses, &[ClauseName::Private, ClauseName::Allocate]))?,
            ..kernel
        })
    }

    fn takes_globals(&self, clauses: &[Clause]) -> bool {
        let is_unknown = |clause: &Clause| {
            clause.name() != ClauseName::Map
                && clause.name() != ClauseName::Depend
                && clause.kind.items().iter().any(|item| self.root_id(item).is_none())
        };
        self.source.is_cxx()
            && !clauses.iter().any(|it| it.name() == ClauseName::Defaultmap || is_unknown(it))
            && !self.has_default_mappers()
            && !self.declared.requirements.contains(&ClauseName::ReverseOffload)
    }

    /// Those that may give the current region its teams.
    fn teams_directives(&self) -> impl Iterator<Item = &Directive> {
        let inner = self.sites.within(&self.site.body).iter().map(|site| &site.directive);
        let variants = inner
            .clone()
            .flat_map(|it| &it.clauses)
            .filter_map(warpline_omp_syntax::text::variant_of);
        inner
            .chain(variants)
            .chain([&self.directive])
            .filter(|it| it.leaves.contains(&DirectiveKind::Teams))
    }

    /// Whether the kernel uses the device's own variable of that name, and needs no argument.
    fn is_on_device(&self, used: &Reference, listing: Listing) -> Planned<bool> {
        let variable = self.facts.variable(used.variable);
        // A constant pointer holds the host's address of what is mapped through it.
        let is_followed = listing.is_mapped_in_part && variable.shape() != Shape::Array;
        if !listing.is_mapped() && self.is_named_only_by_host(used.variable)
            || variable.is_constant && !is_followed
        {
            return Ok(true);
        }
        let is_declared = |&id: &VariableId| {
            self.declared.is_on_device(id) || self.declared.is_thread_private(id)
        };
        let mut instances =
            variable.instances.iter().filter(|&&id| !self.facts.variable(id).is_constant);
        match (is_declared(&used.variable), instances.clone().any(is_declared)) {
            (false, true) if !instances.all(is_declared) => Err(error_at!(
                self.source.span(used.tokens.clone()),
                "`{}` is `declare target` in only some instances of this template",
                used.spelling
            )),
            (itself, in_instances) => Ok(itself || in_instances),
        }
    }

    /// Whether the current region's uses of a static variable all mean the host's own.
    fn is_named_only_by_host(&self, id: VariableId) -> bool {
        let is_on_host = |used: &Reference| {
            self.sites.around(used.token()).any(|site| is_reverse(&site.directive))
        };
        is_reverse(&self.directive)
            || self.declared.is_host_only(id)
                && self.facts.uses_of(id, &self.site.body).all(is_on_host)
    }

    /// The arguments of a variable template are looked up at the directive.
    fn check_spelling(&self, used: &Reference) -> Planned {
        let arguments = used.spelling.find('<').filter(|_| used.spelling.ends_with('>'));
        if arguments.is_some_and(|start| {
            self.unit.declares_word_of(&self.site.body, &used.spelling[start..])
        }) {
            let error = error_at!(
                self.source.span(used.tokens.clone()),
                "`{}` cannot be mapped through a name that the region declares",
                used.spelling
            );
            return Err(error.help("move that declaration before the directive"));
        }
        Ok(())
    }

    fn object(&self, maps: &[MapClause], members: Vec<(Subject, Listing)>) -> Option<Object> {
        let scopes = self.facts.scopes_at(self.site.tokens.start);
        let uses_whole = any_in(&self.facts.uses_of_this, &self.site.body);
        let function =
            scopes.iter().rposition(|scope| matches!(scope.kind, ScopeKind::Function { .. }))?;
        let ScopeKind::Function { has_this: true, ref classes, class_id, .. } =
            scopes[function].kind
        else {
            return None;
        };
        // A lambda need not have captured it.
        (function + 1 == scopes.len() || uses_whole || !members.is_empty()).then_some(())?;
        // A base is defined before its derived class, and its mapper applies only to the whole object.
        let is_inherited = |(it, _): &(Subject, Listing)| {
            Some(&it.variable.declared_at) < classes.first() && !it.variable.is_numeric
        };
        let is_whole = uses_whole
            || self.has_default_mappers() && members.iter().any(is_inherited)
            || class_id.is_some_and(|class| self.has_default_mapper(class))
            || members.iter().any(|(it, _)| it.variable.is_reference);
        let mut items = maps.iter().flat_map(|clause| &clause.items).map(|it| &it.item);
        let is_listed =
            items.any(|item| item.base_kind == BaseKind::This && item.root_steps() == 0);
        let member = |(subject, listing): (Subject, Listing)| {
            let (is_inside, shape) = (!subject.variable.is_reference, subject.variable.shape());
            let mut member = Member::new(subject, listing);
            member.needs_item &= !(is_inside && (is_whole || is_listed));
            member.is_attached &= !(is_inside && is_whole && shape == Shape::Class);
            member
        };
        Some(Object { is_whole, is_listed, members: members.into_iter().map(member).collect() })
    }
}
