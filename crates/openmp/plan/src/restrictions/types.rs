//! The restrictions on the types of list items, which must hold in each instance of a template.

use warpline_c_facts::{Expression, ExpressionKind, Shape, Sort, Variable};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{
    Argument, Clause, ClauseKind, ClauseName, Directive, DirectiveKind, LinearModifier, ListItem,
    ReductionOperator, Step,
};

use crate::planner::Planner;

impl Planner<'_, '_> {
    pub(super) fn check_types(&self, directive: &Directive) -> Vec<Diagnostic> {
        let check = |clause: &Clause, item: &ListItem| {
            let has_address = matches!(
                clause.name(),
                ClauseName::Map
                    | ClauseName::To
                    | ClauseName::From
                    | ClauseName::Depend
                    | ClauseName::Affinity
                    | ClauseName::HasDeviceAddr
                    | ClauseName::UseDeviceAddr
            );
            if let Some(error) =
                self.no_object(item, has_address).or_else(|| self.not_reducible(clause, item))
            {
                return Some(error);
            }
            let (id, steps) = (self.root_id(item)?, item.steps());
            let mut known = self
                .facts
                .instances_in(id, &self.site.tokens)
                .filter(|it| it.shape() != Shape::Dependent);
            let wanted = known.find_map(|variable| wanted_instead(clause, variable, steps))?;
            Some(not_taken(clause, item, wanted))
        };
        let flushed =
            if let Argument::List(items) = &directive.argument { &items[..] } else { &[] };
        let errors = directive.items().filter_map(|(clause, item)| check(clause, item));
        errors.chain(flushed.iter().filter_map(|item| self.no_object(item, false))).collect()
    }

    fn no_object(&self, item: &ListItem, needs_address: bool) -> Option<Diagnostic> {
        let fault = |it: &Expression| match it.kind {
            _ if it.is_bit_field && needs_address => Some("is a bit-field, which has no address"),
            _ if it.is_object || it.sort == Sort::Dependent => None,
            // It refers to a function.
            ExpressionKind::Variable => None,
            _ if needs_address => Some("is not a variable or any other object"),
            _ => Some("is not a variable"),
        };
        let fault = self.unit.mentions_of_item(item).find_map(fault)?;
        Some(error_at!(item.span, "`{}` {fault}", item.text))
    }

    /// A predefined operator may not suit the item's type.
    fn not_reducible(&self, clause: &Clause, item: &ListItem) -> Option<Diagnostic> {
        use ReductionOperator::*;
        let (ClauseKind::Reduction { operator, .. }
        | ClauseKind::InReduction { operator, .. }
        | ClauseKind::TaskReduction { operator, .. }) = &clause.kind
        else {
            return None;
        };
        let (text, spelling) = (&item.text, operator.spelling());
        let is_predefined = !matches!(operator, Named(_))
            && self.look_up(DirectiveKind::DeclareReduction, spelling).is_empty();
        let reason = self.unit.mentions_of_item(item).filter(|_| is_predefined).find_map(|it| {
            Some(match (it.sort, operator) {
                (Sort::Record, _) if !self.source.is_cxx() => {
                    "which needs a `declare reduction`".to_owned()
                }
                (Sort::Pointer, _) => {
                    format!("which is a pointer: list its elements, as in `{text}[:n]`")
                }
                (Sort::Floating | Sort::Complex, BitAnd | BitOr | BitXor) => {
                    "which is not an integer".to_owned()
                }
                (Sort::Complex, Min | Max) => "since complex numbers have no order".to_owned(),
                _ => return None,
            })
        })?;
        Some(error_at!(item.span, "`{spelling}` cannot reduce `{text}`, {reason}"))
    }
}

pub(super) fn not_taken(clause: &Clause, item: &ListItem, wanted: &str) -> Diagnostic {
    error_at!(item.span, "`{}` takes {wanted}, and `{}` is not one", clause.name(), item.text)
}

/// What a clause takes, if it does not take this variable with these steps after it.
pub(super) fn wanted_instead(
    clause: &Clause,
    variable: &Variable,
    steps: &[Step],
) -> Option<&'static str> {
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
    let modifier = clause!([clause], ClauseKind::Linear { modifier: Some(it), .. } => *it);
    let is_number = matches!(variable.sort, Sort::Integer | Sort::WideInteger | Sort::Pointer);
    let (is_allowed, wanted) = match clause.name() {
        IsDevicePtr | UseDevicePtr | Aligned => (can_be_subscripted, "a pointer or an array"),
        HasDeviceAddr | UseDeviceAddr => (
            is_contiguous || variable.shapes.contains(&Shape::Dependent),
            "a variable or a contiguous section",
        ),
        Linear
            if modifier.is_some_and(|it| it != LinearModifier::Val) && !variable.is_reference =>
        {
            (false, "a reference with this modifier")
        }
        Linear if modifier == Some(LinearModifier::Ref) => return None,
        Linear => (is_number && !variable.is_array(), "an integer or a pointer"),
        Lastprivate if is_conditional => {
            (shape.is_scalar_or_pointer(), "a scalar with `conditional`")
        }
        Private | Firstprivate | Lastprivate | Copyprivate | Reduction | InReduction
        | TaskReduction | Map | To | From => {
            let is_sized = shape != Shape::IncompleteArray && variable.sort != Sort::Incomplete;
            (is_sized || !steps.is_empty(), "a variable of known size")
        }
        _ => return None,
    };
    (!is_allowed).then_some(wanted)
}
