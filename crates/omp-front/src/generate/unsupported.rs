//! The valid clauses that Warpline refuses, since ignoring them would change what a program means.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{ClauseKind, Directive, DirectiveKind};

use super::Generated;

pub fn check(directive: &Directive) -> Generated {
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
        return Err(Diagnostic::error(format!("{refused} is not supported")).at(clause.span));
    }
    Ok(())
}
