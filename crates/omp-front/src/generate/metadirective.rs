//! `metadirective`: writes each variant that may apply, under its condition.

use warpline_omp_syntax::{Association, ClauseKind, ClauseName, Directive, DirectiveKind, Expr};

use super::{Generated, Generator};
use crate::selection::{Condition, Context};
use crate::sites::variant_of;

impl Generator<'_> {
    pub(super) fn metadirective(&mut self, directive: &Directive) -> Generated {
        let context = Context {
            constructs: &self.constructs(),
            requirements: &self.declared.requirements,
            expression: &|value: &Expr| self.value(value),
        };
        let mut choices: Vec<(Condition, u64, Option<&Directive>)> = Vec::new();
        for clause in &directive.clauses {
            if let ClauseKind::When { selector, variant } = &clause.kind {
                let (condition, score) = context.matches(selector);
                choices.push((condition, score, Some(variant)));
            }
        }
        choices.sort_by_key(|&(_, score, _)| std::cmp::Reverse(score));
        let otherwise = directive.clause(ClauseName::Otherwise).and_then(variant_of);
        choices.push((Condition::Always, 0, otherwise));
        choices.retain(|(condition, ..)| *condition != Condition::Never);
        if let (Condition::Always, _, variant) = choices[0] {
            return self.chosen(variant);
        }
        self.scoped(|this| {
            for (condition, _, variant) in choices {
                code!(this, "if ({})", condition.code());
                this.scoped(|this| this.chosen(variant))?;
                if condition == Condition::Always {
                    break;
                }
                this.write("else");
            }
            Ok(())
        })
    }

    fn chosen(&mut self, variant: Option<&Directive>) -> Generated {
        let is_delimited = self.site.directive.kind() == DirectiveKind::BeginMetadirective;
        let governs = variant.is_some_and(|variant| {
            matches!(variant.association(), Association::Block | Association::Loop)
        });
        if governs || self.site.body.is_empty() {
            return variant.map_or(Ok(()), |variant| self.resolved(variant));
        }
        self.write(if is_delimited { "" } else { "{" });
        variant.map_or(Ok(()), |variant| self.resolved(variant))?;
        self.copy_body();
        self.write(if is_delimited { "" } else { "}" });
        Ok(())
    }
}
