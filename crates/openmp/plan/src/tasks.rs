//! Tasks, which may outlive the frame that creates them, and so carry their firstprivate variables.

use warpline_omp_syntax::{Clause, ClauseKind, ClauseName, DirectiveKind, Leaf};

use crate::planner::Planner;
use crate::unlisted::Unlisted;
use crate::{Categories, Loops, Planned, Private, Sharing, Step, Subject};

/// A `task`, or the tasks of a `taskloop`.
#[derive(Debug)]
pub struct Task {
    pub leaf: Leaf,
    /// What is copied when the task is created, in the instances in which it is of these categories.
    pub carried: Vec<(Subject, Categories)>,
    /// The constants that it declares again, so that they stay constant expressions.
    pub constants: Vec<Subject>,
    /// The dependences of its children count as those of its siblings.
    pub is_transparent: bool,
    /// Those of the carried variables that an `allocate` clause moves once they have arrived.
    pub placed: Sharing,
    /// The copies that the task makes when it runs.
    pub sharing: Sharing,
    /// The loops of a `taskloop`, and how many of them are divided.
    pub loops: Option<(Loops, usize)>,
    /// The reductions of the group around a `taskloop`'s tasks, if it has one.
    pub group: Option<Sharing>,
}

/// Each task joins its loop's reduction as it would join a group's.
fn joining(clause: &Clause) -> Clause {
    match clause.kind.clone() {
        ClauseKind::Reduction { operator, items, .. } => {
            Clause { kind: ClauseKind::InReduction { operator, items }, ..clause.clone() }
        }
        _ => clause.clone(),
    }
}

impl Planner<'_, '_> {
    pub fn task(&mut self, leaves: &[Leaf]) -> Planned<Step> {
        let leaf = leaves[0].clone();
        let depth = (leaf.kind == DirectiveKind::Taskloop)
            .then(|| self.depths(&self.directive))
            .transpose()?;
        let loops = depth
            .map(|(depth, _)| self.loops(self.site.body.clone(), depth).map(|it| (it, depth)))
            .transpose()?;
        let has_group = loops.is_some() && leaf.clause(ClauseName::Nogroup).is_none();
        let group = has_group.then(|| self.received(&leaf.clauses)).transpose()?;
        self.enter(leaf.kind);
        self.frame().is_cancellable = true;
        let mut clauses: Vec<_> =
            leaves.iter().flat_map(|leaf| &leaf.clauses).map(joining).collect();
        let counters =
            loops.iter().flat_map(|(loops, _)| loops.outer_counters()).filter_map(|it| it.id);
        let counters: Vec<_> = counters.collect();
        let first = self.subjects(&clauses, ClauseName::Firstprivate)?;
        let mut carried: Vec<_> =
            first.into_iter().map(|subject| (subject, Categories::ALL)).collect();
        let unlisted = self.unlisted(&clauses, &counters);
        let placed = self.placed_copies(&self.directive.clauses)?;
        clauses.retain(|clause| clause.name() != ClauseName::Firstprivate);
        let mut sharing = self.listed_copies(&clauses)?;
        for Unlisted { subject, private, first } in unlisted {
            match first {
                Categories::NONE => {
                    sharing.privates.push(Private { only: private, ..Private::new(subject) })
                }
                _ => carried.push((subject, first | private)),
            }
        }
        if let Some((loops, _)) = loops.as_ref().filter(|_| has_group) {
            let kinds: Vec<_> = leaves.iter().map(|leaf| leaf.kind).collect();
            self.keep_last_counters(&kinds, loops, &mut sharing);
        }
        for private in &mut sharing.privates {
            private.has_arrived = carried.iter().any(|(subject, _)| subject.is(&private.subject));
        }
        for (subject, only) in &carried {
            self.check_aliases(subject)?;
            self.frame().private.extend(subject.id.map(|id| (id, *only)));
        }
        let sharing = self.adopt(sharing)?;
        loops.iter().for_each(|(loops, _)| self.enter_iteration(loops));
        let is_constant = |(it, only): &mut (Subject, Categories)| {
            let is_integer = self.source.is_cxx() && self.unit.is_constant_integer(&it.variable);
            *only == Categories::ALL
                && (is_integer || self.unit.needs_no_capture(self.site, &it.variable))
        };
        let constants = carried.extract_if(.., is_constant).map(|it| it.0).collect();
        let impex = clause!(leaf.clauses, ClauseKind::Transparent { impex } => impex.as_ref());
        let is_transparent =
            impex.is_some_and(|impex| impex.is_none_or(|it| it.text != "omp_not_impex"));
        Ok(Step::Task(Box::new(Task {
            leaf,
            carried,
            constants,
            is_transparent,
            placed,
            sharing,
            loops,
            group,
        })))
    }
}
