//! The valid clauses that Warpline refuses, since ignoring them would change what a program means.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{ClauseKind, Directive, DirectiveKind};

use crate::{Planned, Unit};

pub fn check(directive: &Directive) -> Planned {
    use ClauseKind::*;
    let has = |kind| directive.leaves.contains(&kind);
    for clause in &directive.clauses {
        let refused = match &clause.kind {
            InReduction { .. } | Detach { .. } | Default { .. } | Transparent { .. }
                if has(DirectiveKind::TargetData) =>
            {
                "this clause on `target data`"
            }
            Transparent { .. } if has(DirectiveKind::Taskloop) => "`transparent` on `taskloop`",
            Enter { automap: true, .. } => "`automap`",

            _ => continue,
        };
        return Err(Diagnostic::unsupported(format!("{refused} is not supported")).at(clause.span));
    }
    Ok(())
}

/// The order of the choices is fixed before any template is instantiated.
pub fn check_scores(directive: &Directive, unit: Unit) -> Planned {
    let mut scores = directive.selectors().filter_map(|each| each.score.as_ref());
    scores.find(|score| unit.constant(score).is_none()).map_or(Ok(()), |score| {
        Err(error_at!(score.span, "a score must be a known constant, and not negative"))
    })
}
