//! The restrictions on the expressions in clauses, which must hold in each instance of a template.

use warpline_c_facts::{Expression, ExpressionKind, Shape, Sort};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{
    Argument, Clause, ClauseKind, ClauseName, DependenceType, Directive, DirectiveKind, Expr,
    IteratorRange, Role,
};

use crate::constant_name;
use crate::planner::Planner;
use crate::sharing::is_predefined_allocator;

impl Planner<'_, '_> {
    pub fn check_operands(&self, directive: &Directive) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        if let (DirectiveKind::Depobj, Argument::Name(object)) =
            (directive.kind(), &directive.argument)
        {
            errors.extend(self.wrong_type(Role::Handle, object, directive));
        }
        for clause in &directive.clauses {
            let bounds = clause.kind.items().iter().flat_map(|item| item.bounds());
            let steps = clause.kind.iterators().iter().flat_map(|it| &it.step);
            let integers = bounds.chain(steps).map(|value| (Role::Integer, value));
            for (role, value) in clause.kind.operands().into_iter().chain(integers) {
                errors.extend(
                    self.wrong_type(role, value, directive)
                        .or_else(|| self.wrong_value(role, value, clause)),
                );
            }
            if let ClauseKind::Apply { directives, .. } = &clause.kind {
                errors.extend(directives.iter().flat_map(|it| self.check_operands(it)));
            }
            errors.extend(clause.kind.iterators().iter().filter_map(|it| self.wrong_iterator(it)));
            errors.extend(
                self.conflict(clause, directive).map(|it| Diagnostic::error(it).at(clause.span)),
            );
            if let ClauseKind::Depend { dependence: DependenceType::Depobj, items, .. } =
                &clause.kind
            {
                let is_other =
                    |it: &Expression| it.sort != Sort::Dependent && it.type_name != "void *";
                let wrong = items.iter().filter(|it| self.unit.mentions_of_item(it).any(is_other));
                errors.extend(wrong.map(|it| must_be(&it.text, "an `omp_depend_t`").at(it.span)));
            }
        }
        errors
    }

    fn wrong_type(&self, role: Role, value: &Expr, directive: &Directive) -> Option<Diagnostic> {
        // An object may convert to an integer.
        let is_integer = |it: &Expression| {
            matches!(it.sort, Sort::Integer | Sort::WideInteger) && it.shape != Shape::Array
                || it.shape == Shape::Class && self.source.is_cxx()
        };
        let is_variable = |it: &Expression| it.kind == ExpressionKind::Variable;
        let is_handle = |it: &Expression| it.type_name == "void *" && it.is_object && !it.is_const;
        let wanted = |it: &Expression| {
            let (is_right, wanted) = match role {
                Role::Integer | Role::Positive => (is_integer(it), "an integer"),
                // In C an enumerator is an integer.
                Role::Allocator => (
                    it.type_name.ends_with("omp_allocator_handle_t")
                        || is_integer(it) && !is_variable(it),
                    "an `omp_allocator_handle_t`",
                ),
                Role::Event => (
                    it.type_name.ends_with("omp_event_handle_t") && is_variable(it) && !it.is_const,
                    "an `omp_event_handle_t` variable that can be assigned",
                ),
                Role::Handle if directive.kind() == DirectiveKind::Interop => {
                    (is_handle(it), "an `omp_interop_t` that can be assigned")
                }
                Role::Handle => (is_handle(it), "an `omp_depend_t` that can be assigned"),
                _ => return None,
            };
            (!is_right && it.sort != Sort::Dependent).then_some(wanted)
        };
        self.unit
            .mentions(value)
            .find_map(wanted)
            .map(|wanted| must_be(&value.text, wanted).at(value.span))
    }

    /// A count that need not be constant may be in a directive that is never reached, so only a plain number is held
    /// against it.
    fn wrong_value(&self, role: Role, value: &Expr, clause: &Clause) -> Option<Diagnostic> {
        let is_number = value.text.trim_start_matches('-').parse::<u64>().is_ok();
        let known = self.unit.value(value).filter(|_| role.is_constant() || is_number);
        let mut values =
            known.into_iter().chain(self.facts.instance_constants(constant_name(value)));
        let wanted = values.find_map(|it| match role {
            _ if role.is_positive() && it <= 0 => Some("be positive"),
            Role::Alignment if it.count_ones() != 1 => Some("be a power of two"),
            _ if clause.name() == ClauseName::Priority && it < 0 => Some("not be negative"),
            _ => None,
        })?;
        Some(error_at!(value.span, "the value in `{}` must {wanted}", clause.name()))
    }

    fn wrong_iterator(
        &self,
        IteratorRange { name, step, .. }: &IteratorRange,
    ) -> Option<Diagnostic> {
        let own = self
            .facts
            .variables
            .iter()
            .filter(|it| it.declared_at == self.site.tokens.start && it.name == name.text);
        let mut sorts = own.map(|it| it.sort);
        if sorts.any(|sort| !matches!(sort, Sort::Integer | Sort::Pointer | Sort::Dependent)) {
            return Some(must_be(&name.text, "an integer or a pointer").at(name.span));
        }
        let step = step.as_ref().filter(|step| self.unit.value(step) == Some(0))?;
        Some(error_at!(step.span, "an iterator's step must not be 0"))
    }

    /// What is wrong with a clause's values beside each other, or beside the rest of the directive.
    fn conflict(&self, clause: &Clause, directive: &Directive) -> Option<&'static str> {
        let exceeds = |low: Option<&Expr>, high: &Expr| {
            low.and_then(|it| self.unit.value(it))
                .zip(self.unit.value(high))
                .is_some_and(|(low, high)| low > high)
        };
        let collapsed = clause!(directive.clauses, Collapse.depth);
        let width = clause!(directive.clauses, Simdlen.length);
        Some(match &clause.kind {
            ClauseKind::Ordered { depth: Some(depth) } if exceeds(collapsed, depth) => {
                "`ordered` must cover at least the loops of `collapse`"
            }
            ClauseKind::Safelen { length } if exceeds(width, length) => {
                "`safelen` must not be less than `simdlen`"
            }
            ClauseKind::NumTeams { lower, upper } if exceeds(lower.as_ref(), upper) => {
                "the lower bound of `num_teams` must not exceed the upper"
            }
            ClauseKind::Hint { hint }
                if directive.kind() == DirectiveKind::Critical
                    && directive.argument == Argument::None
                    && self.unit.value(hint).is_some_and(|it| it != 0) =>
            {
                "a `critical` with a hint needs a name"
            }
            ClauseKind::UsesAllocators { allocators }
                if allocators
                    .iter()
                    .any(|it| it.traits.is_some() && is_predefined_allocator(&it.allocator)) =>
            {
                "a predefined allocator takes no traits"
            }
            _ => return None,
        })
    }
}

fn must_be(text: &str, wanted: &str) -> Diagnostic {
    Diagnostic::error(format!("`{text}` must be {wanted}"))
}
