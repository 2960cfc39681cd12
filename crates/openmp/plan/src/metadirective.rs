//! `metadirective`: each variant that may apply, under its condition.

use warpline_omp_syntax::text::variant_of;
use warpline_omp_syntax::{
    Association, ClauseKind, ClauseName, Directive, DirectiveKind, Expr, TraitSet,
};

use crate::planner::Planner;
use crate::{Condition, Context, Form, Planned};

/// The expressions of a metadirective's `user` selectors.
pub fn user_conditions(directive: &Directive) -> impl Iterator<Item = &Expr> {
    directive
        .selectors()
        .filter(|each| each.set == TraitSet::User)
        .flat_map(|each| &each.properties)
}

pub type Choices<'d> = Vec<(Condition, Option<&'d Directive>)>;

/// What a directive may stand for in a context, in the order in which to test it.
pub fn choices<'d>(directive: &'d Directive, context: &Context) -> Choices<'d> {
    if !directive.kind().is_metadirective() {
        return vec![(Condition::Always, Some(directive))];
    }
    let mut rated = Vec::new();
    for clause in &directive.clauses {
        if let ClauseKind::When { selector, variant } = &clause.kind {
            rated.push((context.matches(selector), &**variant));
        }
    }
    rated.sort_by_key(|&((_, score), _)| std::cmp::Reverse(score));
    let otherwise = directive.clause(ClauseName::Otherwise).and_then(variant_of);
    let all = rated.into_iter().map(|((condition, _), variant)| (condition, Some(variant)));
    let mut all: Vec<_> = all.chain([(Condition::Always, otherwise)]).collect();
    all.retain(|(condition, _)| *condition != Condition::Never);
    let certain = all.iter().position(|(condition, _)| *condition == Condition::Always);
    all.truncate(certain.map_or(all.len(), |last| last + 1));
    all
}

impl Planner<'_, '_> {
    pub fn choices<'d>(
        &self,
        directive: &'d Directive,
        constructs: &[DirectiveKind],
    ) -> Choices<'d> {
        let (requirements, value) =
            (&self.declared.requirements, &|value: &Expr| self.unit.value(value));
        choices(directive, &Context { constructs, requirements, value })
    }

    pub fn metadirective(&mut self, directive: &Directive) -> Planned<Form> {
        let choices = self.choices(directive, &self.constructs());
        if choices.iter().any(|(condition, _)| condition.is_tested_at_run_time()) {
            self.refuse_static_locals("a metadirective that chooses at run time")?;
        }
        self.repeat_statement(choices.len())?;
        let (mut forms, errors) =
            (Vec::new(), self.diagnostics.iter().filter(|it| it.is_error()).count());
        for (condition, variant) in choices {
            forms.push((condition, self.scoped(|this| this.chosen(variant))?));
            // Each choice would find the same faults in the statement.
            if self.diagnostics.iter().filter(|it| it.is_error()).count() > errors {
                return Ok(Form::Invalid(Vec::new()));
            }
        }
        Ok(if forms.len() == 1 { forms.remove(0).1 } else { Form::Choice(forms) })
    }

    fn chosen(&mut self, variant: Option<&Directive>) -> Planned<Form> {
        let governs = variant
            .is_some_and(|it| matches!(it.association(), Association::Block | Association::Loop));
        let first = variant.map_or(Ok(Form::Nothing), |variant| {
            self.scoped(|this| this.form_before(variant, governs))
        })?;
        if governs || self.site.body.is_empty() {
            return Ok(first);
        }
        Ok(Form::Before {
            first: Box::new(first),
            inner: self.constructs_in(self.site.body.clone()),
        })
    }

    /// A variant that `governs` no statement has no constructs inside it.
    fn form_before(&mut self, variant: &Directive, governs: bool) -> Planned<Form> {
        if !governs {
            self.parts
                .extend(self.sites.within(&self.site.body).iter().map(|site| site.tokens.start));
        }
        self.form(variant)
    }
}
