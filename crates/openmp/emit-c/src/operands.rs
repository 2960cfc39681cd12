//! The restrictions on the types in clauses. Clang tests them, since a template's instance may decide.

use warpline_diagnostics::Span;
use warpline_omp_syntax::{
    ClauseKind, Directive, DirectiveKind, Expr, ListItem, ReductionOperator, Step,
};

use crate::Generator;
use crate::types::{Class, is_in, some};
use warpline_omp_plan::Reduced;

impl Generator<'_> {
    pub(crate) fn check_operands(&mut self, directive: &Directive) {
        for clause in &directive.clauses {
            match &clause.kind {
                ClauseKind::Affinity { iterators, items } if iterators.is_empty() => {
                    items.iter().for_each(|it| {
                        code!(self, "(void)sizeof({});", self.address(&self.code_for(&it.first())))
                    })
                }
                ClauseKind::UsesAllocators { allocators } => {
                    for Expr { text, span } in allocators.iter().map(|each| &each.allocator) {
                        let is_handle = self.is_same_type(
                            &self.unqualified_type(&self.code_for(text)),
                            "omp_allocator_handle_t",
                        );
                        let is_predefined = format!("__builtin_constant_p({text})");
                        self.out.assertion(
                            *span,
                            &format!("{is_handle} || {is_predefined}"),
                            &format!("`{text}` must be an `omp_allocator_handle_t`"),
                        );
                    }
                }
                ClauseKind::Init { object, .. }
                | ClauseKind::Use { object }
                | ClauseKind::Destroy { object: Some(object) }
                    if directive.kind() == DirectiveKind::Interop =>
                {
                    self.check_handle(
                        object.span,
                        &self.value(object),
                        &object.text,
                        "omp_interop_t",
                    )
                }
                ClauseKind::Allocate { allocator: Some(allocator), .. } => {
                    let is_floating = is_in(&self.value(allocator), &[Class::Floating]);
                    let message = format!("`{allocator}` must be an `omp_allocator_handle_t`");
                    self.out.assertion(allocator.span, &format!("!{is_floating}"), &message);
                }
                ClauseKind::Detach { event } => self.check_event(event),
                ClauseKind::Safelen { length } | ClauseKind::Simdlen { length } => {
                    let is_constant = format!("__builtin_constant_p{}", self.value(length));
                    let message = format!("the value in `{}` must be a constant", clause.name());
                    self.out.assertion(length.span, &is_constant, &message);
                }
                _ => {}
            }
        }
    }

    /// For the types of `omp.h` that are `void *`.
    pub(crate) fn check_handle(&mut self, span: Span, value: &str, text: &str, type_name: &str) {
        let is_handle = self.is_same_type(&self.unqualified_type(value), "void *");
        self.out.assertion(span, &is_handle, &format!("`{text}` must be an `{type_name}`"));
    }

    pub(crate) fn require_length(&mut self, item: &ListItem) {
        if item.path.iter().any(|step| matches!(step, Step::Section { length: None, .. })) {
            let message =
                format!("`{}` is a section of a pointer, so it needs a length", item.text);
            self.out.assertion(item.span, &format!("!{}", self.lacks_length(item)), &message);
        }
    }

    fn check_event(&mut self, event: &Expr) {
        let value = self.value(event);
        let is_handle = is_in(&value, &[Class::Integer, Class::Enumeration, Class::Pointer]);
        self.out.assertion(
            event.span,
            &format!("sizeof{value} == sizeof(void *) && {is_handle}"),
            &format!("`{event}` must be an `omp_event_handle_t`"),
        );
    }

    pub(crate) fn check_reduced(
        &mut self,
        Reduced { item, operator, declared, .. }: &Reduced,
        element: &str,
    ) {
        use ReductionOperator::*;
        self.require_length(item);
        if !declared.is_empty() {
            return;
        }
        let (text, spelling) = (&item.text, operator.spelling());
        let mut refuse = |classes: &[Class], reason: String| {
            let message = format!("`{spelling}` cannot reduce `{text}`, {reason}");
            self.out.assertion(
                item.span,
                &format!("!{}", is_in(&some(element), classes)),
                &message,
            );
        };
        if !self.source.is_cxx() {
            refuse(&[Class::Structure, Class::Union], "which needs a `declare reduction`".into());
        }
        if !matches!(operator, Min | Max | And | Or) {
            refuse(
                &[Class::Pointer],
                format!("which is a pointer: list its elements, as in `{text}[:n]`"),
            );
        }
        match operator {
            BitAnd | BitOr | BitXor => {
                refuse(&[Class::Floating, Class::Complex], "which is not an integer".into())
            }
            Min | Max => refuse(&[Class::Complex], "since complex numbers have no order".into()),
            _ => {}
        }
    }
}
