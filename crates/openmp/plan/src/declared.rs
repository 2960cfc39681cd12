//! What the declarative directives say of the whole unit, gathered before any construct is planned.

use std::collections::{BTreeMap, HashSet};

use warpline_abi::markers::Declaration;
use warpline_abi::offload::requirements;
use warpline_c_facts::{Storage, VariableId};
use warpline_omp_syntax::text::Site;
use warpline_omp_syntax::{
    Argument, Clause, ClauseKind, ClauseName, DeviceType, Directive, DirectiveKind, ListItem,
    MemoryOrder,
};

use crate::{ThreadLocals, Unit, selection};

pub struct Declared<'a> {
    /// Every `declare reduction`, `declare induction` and `declare mapper`.
    pub callbacks: Vec<&'a Site>,

    pub requirements: Vec<ClauseName>,
    pub atomic_order: Option<MemoryOrder>,
    variables: BTreeMap<VariableId, Declaration>,
    /// Declarations of what `declare target` blocks hold, by qualified name.
    pub in_blocks: Vec<(Declaration, String)>,
    /// The names of the members of templates among them, which only an attribute can reach.
    pub members_of_templates: Vec<usize>,
    native_thread_locals: HashSet<VariableId>,
    pub thread_locals: ThreadLocals,
    /// The `register` keywords in the functions that have constructs, which may take any local's address.
    pub registers: Vec<usize>,
}

pub fn is_callback(kind: DirectiveKind) -> bool {
    use DirectiveKind::*;
    matches!(kind, DeclareReduction | DeclareInduction | DeclareMapper)
}

fn is_for_host_only(clauses: &[Clause]) -> bool {
    clause!(clauses, ClauseKind::DeviceType { device_type: DeviceType::Host } => ()).is_some()
}

pub fn is_indirect(clauses: &[Clause]) -> bool {
    let condition = clause!(clauses, ClauseKind::Indirect { condition } => condition.as_ref());
    condition.is_some_and(|condition| {
        condition.is_none_or(|value| value.literal() != Some(0) && value.text != "false")
    })
}

/// What a directive declares of each variable or function in its lists.
pub fn listed(directive: &Directive) -> Vec<(Declaration, &ListItem)> {
    let is_host_only = is_for_host_only(&directive.clauses);
    let of_clause = |clause: &Clause| match clause.name() {
        _ if is_host_only => Declaration::HostOnly,
        ClauseName::Link => Declaration::Link,
        ClauseName::Local => Declaration::DeviceLocal,
        _ => Declaration::Resident,
    };
    match (directive.kind(), &directive.argument) {
        (DirectiveKind::Threadprivate, Argument::List(items)) => {
            items.iter().map(|item| (Declaration::ThreadPrivate, item)).collect()
        }
        (DirectiveKind::Groupprivate, Argument::List(items)) => {
            items.iter().map(|item| (Declaration::GroupPrivate, item)).collect()
        }
        (DirectiveKind::DeclareTarget, _) => {
            directive.items().map(|(clause, item)| (of_clause(clause), item)).collect()
        }
        _ => Vec::new(),
    }
}

impl<'a> Declared<'a> {
    pub fn gather(unit: Unit<'a>) -> Self {
        let Unit { source, sites, facts, blocks } = unit;
        let live = || {
            sites.all.iter().enumerate().filter(|(_, site)| !blocks.is_elided(site.tokens.start))
        };
        let all_clauses =
            live().flat_map(|(_, site)| &site.directive.clauses).cloned().collect::<Vec<_>>();
        let thread_locals =
            facts.variables.iter().enumerate().filter(|(_, variable)| variable.is_thread_local);
        let is_in_function = |at| facts.scopes_at(at).iter().any(|scope| scope.is_function());
        let registers =
            facts.variables.iter().filter(|it| it.is_register && is_in_function(it.declared_at));
        let mut declared = Declared {
            thread_locals: ThreadLocals::default(),
            registers: registers
                .filter_map(|it| source.find(it.declaration.clone(), "register"))
                .collect(),
            callbacks: live()
                .map(|(_, site)| site)
                .filter(|it| is_callback(it.directive.kind()))
                .collect(),

            requirements: selection::requirements(sites),
            atomic_order: clause!(all_clauses, AtomicDefaultMemOrder.order).copied(),
            variables: BTreeMap::new(),
            in_blocks: Vec::new(),
            members_of_templates: Vec::new(),
            native_thread_locals: thread_locals.map(|(index, _)| VariableId(index)).collect(),
        };
        for (_, site) in live() {
            for (kind, item) in listed(&site.directive) {
                declared
                    .variables
                    .extend(facts.lookup(&site.tokens, &item.base.text).map(|id| (id, kind)));
            }
        }
        // The instances of a threadprivate member of a template are thread-local too.
        for (&id, _) in declared.variables.iter().filter(|it| *it.1 == Declaration::ThreadPrivate) {
            let place = facts.variable(id).declared_at;
            let instances = facts.variables.iter().enumerate().filter(|&(index, it)| {
                it.is_static_member && it.declared_at == place && index != id.0
            });
            declared.native_thread_locals.extend(instances.map(|(index, _)| VariableId(index)));
        }
        // Inner blocks come later in the text, and have the last word.
        for (index, site) in live()
            .rev()
            .filter(|(_, site)| site.directive.kind() == DirectiveKind::BeginDeclareTarget)
        {
            let contents =
                site.tokens.end..sites.closing(index).map_or(0, |closing| closing.tokens.start);
            let kind = if is_for_host_only(&site.directive.clauses) {
                Declaration::HostOnly
            } else {
                Declaration::Resident
            };
            for global in facts.globals.iter().filter(|global| contents.contains(&global.token)) {
                let variable = facts.variable(global.variable);
                let is_wanted =
                    !variable.is_thread_local && !declared.variables.contains_key(&global.variable);
                if is_wanted
                    && global.is_of_template
                    && !variable.is_const
                    && kind == Declaration::Resident
                {
                    declared.members_of_templates.push(global.token);
                    let instances = facts.variables.iter().enumerate().filter(|(_, it)| {
                        it.storage == Storage::Static && it.declared_at == variable.declared_at
                    });
                    declared
                        .variables
                        .extend(instances.map(|(index, _)| (VariableId(index), kind)));
                }
                if let Some(name) = global.qualified_name.as_ref().filter(|_| is_wanted) {
                    declared.variables.insert(global.variable, kind);
                    // Taking the address of a constant member could need a definition that there is not.
                    if !(variable.is_constant && name.contains("::")) {
                        declared.in_blocks.push((kind, name.clone()));
                    }
                }
            }
            let functions = facts.functions.iter().filter(|function| {
                is_indirect(&site.directive.clauses) && contents.contains(&function.token)
            });
            declared.in_blocks.extend(functions.filter_map(|function| {
                Some((Declaration::Indirect, function.qualified_name.clone()?))
            }));
        }
        declared.thread_locals = ThreadLocals::find(unit, |id| declared.is_thread_private(id));
        declared
    }

    /// The `requirements` that the runtime is told of.
    pub fn runtime_requirements(&self) -> u32 {
        let bit = |clause: &ClauseName| match clause {
            ClauseName::UnifiedSharedMemory | ClauseName::SelfMaps => {
                requirements::UNIFIED_SHARED_MEMORY
            }
            ClauseName::UnifiedAddress => requirements::UNIFIED_ADDRESS,
            _ => 0,
        };
        self.requirements.iter().map(bit).fold(0, |all, each| all | each)
    }

    pub fn is_thread_private(&self, id: VariableId) -> bool {
        self.native_thread_locals.contains(&id)
            || self.variables.get(&id) == Some(&Declaration::ThreadPrivate)
    }

    pub fn is_host_only(&self, id: VariableId) -> bool {
        self.variables.get(&id) == Some(&Declaration::HostOnly)
    }

    pub fn is_linked(&self, id: VariableId) -> bool {
        self.variables.get(&id) == Some(&Declaration::Link)
    }

    /// Whether device code has its own variable of this name.
    pub fn is_on_device(&self, id: VariableId) -> bool {
        self.variables
            .get(&id)
            .is_some_and(|kind| !matches!(kind, Declaration::HostOnly | Declaration::ThreadPrivate))
    }
}
