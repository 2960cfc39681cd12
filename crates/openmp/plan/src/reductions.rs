//! Reductions: what each list item is combined by, and into what.

use warpline_c_facts::{Shape, Storage, Variable};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::lexer::words_of;
use warpline_omp_syntax::{
    Clause, ClauseKind, ClauseName, Directive, DirectiveKind, ListItem, ReductionModifier,
    ReductionOperator, Step,
};

use crate::callbacks::name_of;
use crate::planner::Planner;
use crate::{Allocation, Lookup, Planned, Sharing, Subject};

#[derive(Clone, Debug)]
pub struct Reduced {
    pub item: ListItem,
    pub subject: Subject,
    pub operator: ReductionOperator,
    /// The `declare reduction`s that it may mean.
    pub declared: Lookup,
    pub allocation: Option<Allocation>,
    /// Tasks that are created inside may take part.
    pub is_of_tasks: bool,
    /// It takes part in the reduction of another construct.
    pub joins: bool,
    pub is_scanned: bool,
    /// Each thread that meets the construct has an original of its own.
    pub has_private_original: bool,
    /// An initialiser that it may have reads `omp_orig`, and must see the value from before any combining.
    pub reads_original: bool,
}

impl Planner<'_, '_> {
    /// The reductions into which the tasks of a group combine.
    pub fn received(&self, clauses: &[Clause]) -> Planned<Sharing> {
        let mut sharing = Sharing::default();
        for clause in clauses {
            if let ClauseKind::TaskReduction { operator, items }
            | ClauseKind::Reduction { operator, items, .. } = &clause.kind
            {
                for item in items {
                    sharing.reductions.push(self.reduced(&[], clause, operator, item)?);
                }
            }
        }
        Ok(sharing)
    }

    pub fn reduced(
        &self,
        clauses: &[Clause],
        clause: &Clause,
        operator: &ReductionOperator,
        item: &ListItem,
    ) -> Planned<Reduced> {
        let subject = self.resolve(item)?;
        let refuse = |message: String| Err(Diagnostic::error(message).at(item.span));
        let steps = item.steps();
        let is_plain =
            |step: &Step| matches!(step, Step::Index(_) | Step::Section { stride: None, .. });
        let mut inner_shapes = subject.variable.shapes.iter().take(steps.len()).skip(1);
        if !steps.iter().all(is_plain) || inner_shapes.any(|&shape| shape == Shape::Pointer) {
            return refuse(
                "a reduction takes a variable, an array element or a contiguous section".into(),
            );
        } else if subject.variable.is_const && (steps.is_empty() || subject.variable.is_array()) {
            return refuse(format!("`{}` is const, so it cannot be reduced into", item.text));
        }
        let declared = self.look_up(DirectiveKind::DeclareReduction, operator.spelling());
        if let (ReductionOperator::Named(name), true) = (operator, declared.is_empty()) {
            return refuse(format!("no `declare reduction` named `{name}` is visible here"));
        }
        let modifier = clause!([clause], Reduction.modifier).copied();
        let joins = clause.name() == ClauseName::InReduction;
        let is_bit_field =
            subject.variable.is_bit_field && !subject.id.is_some_and(|id| self.is_privatised(id));
        let reads_original = self.reads_original(operator)
            && (!is_bit_field || matches!(operator, ReductionOperator::Named(_)));
        if is_bit_field && (modifier != Some(ReductionModifier::Default) || reads_original) {
            let message = "a bit-field cannot be reduced by a `scan`, by tasks or with `omp_orig`";
            return Err(Diagnostic::unsupported(message).at(item.span));
        }
        Ok(Reduced {
            item: item.clone(),
            allocation: self.allocation(clauses, &subject),

            subject,
            operator: operator.clone(),
            declared,
            is_of_tasks: joins || modifier == Some(ReductionModifier::Task),
            joins,
            is_scanned: modifier == Some(ReductionModifier::Inscan),
            has_private_original: false,
            reads_original,
        })
    }

    pub fn count_read_originals(&self, directive: &Directive) -> usize {
        let count = |clause: &Clause| match &clause.kind {
            ClauseKind::Reduction { operator, items, .. } if self.reads_original(operator) => {
                items.len()
            }
            _ => 0,
        };
        directive.clauses.iter().map(count).sum()
    }

    /// Whether a reduction of this name has an initialiser that uses `omp_orig`.
    fn reads_original(&self, operator: &ReductionOperator) -> bool {
        let name = (
            DirectiveKind::DeclareReduction,
            operator.spelling().rsplit("::").next().unwrap_or_default().trim(),
        );
        let named = self.declared.callbacks.iter().filter(|site| name_of(site) == name);
        let mut initializers =
            named.filter_map(|site| clause!(site.directive.clauses, Initializer.expression));
        initializers.any(|it| words_of(&it.text).contains(&"omp_orig"))
    }

    /// Whether the threads that meet the current construct each have their own list item.
    pub fn is_private_original(&self, Reduced { item, subject, .. }: &Reduced) -> bool {
        let Subject { id: Some(id), variable, .. } = subject else { return false };
        let is_part = item.is_part();
        let is_array = |variable: &Variable| variable.shape() == Shape::Array;
        let mut instances = variable.instances.iter().map(|&id| self.facts.variable(id));
        if is_part
            && !is_array(variable)
            && (variable.instances.is_empty() || !instances.all(is_array))
        {
            return false;
        }
        // A reference, or a variable that a lambda captures, is taken to lead to one shared object.
        let function = self.unit.function_around(self.site);
        let is_own_local = variable.storage == Storage::Automatic
            && !variable.is_reference
            && variable.declared_at >= function.start;
        let outer = self.frames.iter().rev().filter(|frame| frame.start != self.site.tokens.start);
        for frame in outer.take_while(|frame| frame.start >= function.start) {
            use DirectiveKind::{Parallel, Target, TargetData, Teams};
            if frame.private.contains_key(id) && frame.kind != TargetData {
                return true;
            } else if matches!(frame.kind, Parallel | Teams | Target) {
                return is_own_local && variable.declared_at > frame.start;
            }
        }
        is_own_local
    }
}
