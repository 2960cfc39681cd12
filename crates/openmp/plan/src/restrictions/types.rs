//! The restrictions on the types of list items, which must hold in each instance of a template.

use warpline_c_facts::{Shape, Variable};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{
    BaseKind, Clause, ClauseKind, ClauseName, Directive, LinearModifier, ListItem, Step,
};

use crate::planner::Planner;

impl Planner<'_, '_> {
    pub(super) fn check_types(&self, directive: &Directive) -> Vec<Diagnostic> {
        let check = |clause: &Clause, item: &ListItem| {
            // The start of a part may be a value, such as a template's parameter.
            let takes_any_object =
                matches!(clause.name(), ClauseName::Depend | ClauseName::Affinity)
                    || matches!(clause.name(), ClauseName::Map | ClauseName::To | ClauseName::From)
                        && !item.path.is_empty();
            if let (Err(error), BaseKind::Name, false) =
                (self.resolve(item), item.base_kind, takes_any_object)
            {
                return Some(error);
            }
            let (id, steps) = (self.root_id(item)?, item.steps());
            let instances = self.facts.uses_of(id, &self.site.tokens).flat_map(|it| &it.instances);
            let mut known = [&id]
                .into_iter()
                .chain(instances)
                .map(|&id| self.facts.variable(id))
                .filter(|it| it.shape() != Shape::Dependent);
            let wanted = known.find_map(|variable| wanted_instead(clause, variable, steps))?;
            let message =
                format!("`{}` takes {wanted}, and `{}` is not one", clause.name(), item.text);
            Some(Diagnostic::error(message).at(item.span))
        };
        directive.items().filter_map(|(clause, item)| check(clause, item)).collect()
    }
}

/// What a clause takes, if it does not take this variable with these steps after it.
fn wanted_instead(clause: &Clause, variable: &Variable, steps: &[Step]) -> Option<&'static str> {
    use ClauseName::*;
    let shape = variable.shape();
    let can_be_subscripted = shape == Shape::Pointer || variable.is_array();
    // Only the first subscript may follow a pointer.
    let is_contiguous =
        steps.is_empty() || can_be_subscripted && variable.rank_after(1) + 1 >= steps.len();
    if clause.name() == Copyprivate && variable.is_frozen() {
        return Some("a variable that can be assigned");
    }
    let is_conditional = matches!(clause.kind, ClauseKind::Lastprivate { conditional: true, .. });
    let is_by_reference = matches!(clause.kind, ClauseKind::Linear { modifier: Some(it), .. } if it != LinearModifier::Val);
    let is_whole = variable.built_in_type.is_none() || shape == Shape::Integer;
    let (is_allowed, wanted) = match clause.name() {
        IsDevicePtr | UseDevicePtr | Aligned => (can_be_subscripted, "a pointer or an array"),
        HasDeviceAddr | UseDeviceAddr => (
            is_contiguous || variable.shapes.contains(&Shape::Dependent),
            "a variable or a contiguous section",
        ),
        Linear if is_by_reference && !variable.is_reference => {
            (false, "a reference with this modifier")
        }
        Linear => (shape.is_scalar_or_pointer() && is_whole, "an integer or a pointer"),
        Lastprivate if is_conditional => {
            (shape.is_scalar_or_pointer(), "a scalar with `conditional`")
        }
        Private | Firstprivate | Lastprivate | Copyprivate | Reduction | InReduction
        | TaskReduction | Map | To | From => {
            (shape != Shape::IncompleteArray || !steps.is_empty(), "a variable of known size")
        }
        _ => return None,
    };
    (!is_allowed).then_some(wanted)
}
