//! Splits a combined or composite directive into leaf constructs, and gives each its clauses by the
//! rules of OpenMP 5.2, "Clauses on Combined and Composite Constructs".

use std::collections::HashSet;

use warpline_diagnostics::Span;

use crate::DirectiveKind::{
    Distribute, For, Loop, Parallel, Sections, Single, Target, Taskloop, Teams,
};
use crate::{
    Argument, Clause, ClauseKind, ClauseName, Directive, DirectiveKind, ListItem, MapModifiers,
    MapType, ReductionModifier,
};

/// One construct with the clauses that apply to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub kind: DirectiveKind,
    pub argument: Argument,
    /// In source order, and then the implied ones.
    pub clauses: Vec<Clause>,
    /// The whole directive's name.
    pub span: Span,
}

impl Leaf {
    /// The first clause of that name.
    pub fn clause(&self, name: ClauseName) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name() == name)
    }
}

pub(crate) const PRIVATISING: &[ClauseName] = &[
    ClauseName::Private,
    ClauseName::Firstprivate,
    ClauseName::Lastprivate,
    ClauseName::Linear,
    ClauseName::Reduction,
    ClauseName::TaskReduction,
    ClauseName::InReduction,
    ClauseName::Induction,
];

/// The clauses that write their items' originals when the construct ends.
const WRITING_BACK: &[ClauseName] =
    &[ClauseName::Lastprivate, ClauseName::Linear, ClauseName::Reduction, ClauseName::Induction];

const MAPPING: &[ClauseName] =
    &[ClauseName::Map, ClauseName::IsDevicePtr, ClauseName::HasDeviceAddr];

/// The leaves of `directive`, outermost first; a simple directive is its own only leaf.
///
/// `collapse` goes to every loop leaf, and `linear` to both leaves of `for simd`.
pub fn split(directive: &Directive) -> Vec<Leaf> {
    let leaf = |&kind| Leaf {
        kind,
        argument: directive.argument.clone(),
        clauses: Vec::new(),
        span: directive.span,
    };
    let mut leaves: Vec<Leaf> = directive.leaves.iter().map(leaf).collect();
    if let [only] = &mut leaves[..] {
        only.clauses = directive.clauses.clone();
        return leaves;
    }
    for leaf in &mut leaves {
        let applies = |clause: &&Clause| applies(clause, leaf.kind, &directive.leaves);
        leaf.clauses = directive.clauses.iter().filter(applies).cloned().collect();
        drop_inner_modifiers(leaf, &directive.leaves);
        match leaf.kind {
            Target => imply_maps(leaf, directive),
            Parallel | Teams => imply_shared(leaf, directive),
            _ => {}
        }
        let privatised = roots(&leaf.clauses, PRIVATISING);
        keep_items(leaf, ClauseName::Allocate, |item| privatised.contains(item.root()));
    }
    leaves
}

/// The variables that the clauses with these names start from.
pub(crate) fn roots(clauses: &[Clause], names: &[ClauseName]) -> HashSet<String> {
    let named = clauses.iter().filter(|clause| names.contains(&clause.name()));
    named.flat_map(|clause| clause.kind.items()).map(|item| item.root().to_owned()).collect()
}

fn applies(clause: &Clause, leaf: DirectiveKind, leaves: &[DirectiveKind]) -> bool {
    if let Some(named) = clause.only_on {
        return named == leaf;
    }
    let permits = |kind: &&DirectiveKind| clause.name().directives().contains(kind);
    let has = |kinds: &[DirectiveKind]| leaves.iter().any(|leaf| kinds.contains(leaf));
    match (clause.name(), leaf) {
        _ if !permits(&&leaf) => false,
        (ClauseName::Private, _) => leaves.iter().rfind(permits) == Some(&leaf),
        (ClauseName::Nowait, _) => leaves.iter().find(permits) == Some(&leaf),
        (ClauseName::Firstprivate, Teams) => !has(&[Distribute]),
        (ClauseName::Firstprivate, Parallel) => !has(&[For, Sections, Single, Taskloop]),
        (ClauseName::Reduction, Teams) => !has(&[Loop]),
        (ClauseName::Reduction, Parallel) => !has(&[For, Sections, Loop, Taskloop]),
        _ => true,
    }
}

/// `task` stays on the innermost leaf that accepts it, and `inscan` on the loops.
fn drop_inner_modifiers(leaf: &mut Leaf, leaves: &[DirectiveKind]) {
    let task_leaf = leaves.iter().rfind(|kind| matches!(kind, Parallel | For | Sections));
    for clause in &mut leaf.clauses {
        if let ClauseKind::Reduction { modifier, .. } = &mut clause.kind
            && (leaf.kind == Teams
                || *modifier == ReductionModifier::Task && task_leaf != Some(&leaf.kind))
        {
            *modifier = ReductionModifier::Default;
        }
    }
}

/// Filters the items of the clauses named `name`, and drops those that are left empty.
fn keep_items(leaf: &mut Leaf, name: ClauseName, keep: impl Fn(&ListItem) -> bool) {
    leaf.clauses.retain_mut(|clause| {
        let is_named = clause.name() == name;
        clause.kind.items_mut().filter(|_| is_named).is_none_or(|items| {
            items.retain(&keep);
            !items.is_empty()
        })
    });
}

fn implied(kind: ClauseKind, origin: &Clause) -> Clause {
    Clause { kind, span: origin.span, only_on: None, implied: true }
}

fn imply_maps(target: &mut Leaf, directive: &Directive) {
    let mapped = roots(&target.clauses, MAPPING);
    let written = roots(&directive.clauses, WRITING_BACK);
    keep_items(target, ClauseName::Firstprivate, |item| {
        !mapped.contains(item.root()) && !written.contains(item.root())
    });
    for clause in directive.clauses.iter().filter(|clause| WRITING_BACK.contains(&clause.name())) {
        let unmapped = clause.kind.items().iter().filter(|item| !mapped.contains(item.root()));
        let items: Vec<_> = unmapped.cloned().collect();
        if !items.is_empty() {
            let modifiers = MapModifiers::default();
            let map = ClauseKind::Map { map_type: MapType::ToFrom, modifiers, items };
            target.clauses.push(implied(map, clause));
        }
    }
}

/// Shares on `parallel` or `teams` the originals that an inner leaf reads or writes.
fn imply_shared(leaf: &mut Leaf, directive: &Directive) {
    let written = roots(&directive.clauses, &[ClauseName::Lastprivate]);
    keep_items(leaf, ClauseName::Firstprivate, |item| !written.contains(item.root()));
    let mut settled = roots(&leaf.clauses, PRIVATISING);
    settled.extend(roots(&leaf.clauses, &[ClauseName::Shared]));
    for clause in &directive.clauses {
        if clause.name() != ClauseName::Firstprivate && !WRITING_BACK.contains(&clause.name()) {
            continue;
        }
        let open = clause.kind.items().iter().filter(|item| settled.insert(item.root().to_owned()));
        let items: Vec<_> = open.map(|item| item.truncated(item.root_steps())).collect();
        if !items.is_empty() {
            leaf.clauses.push(implied(ClauseKind::Shared { items }, clause));
        }
    }
}
