//! The restrictions of OpenMP that need a directive's statement or its variables to be checked.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{Association, Directive, DirectiveKind};

use super::{Generated, Generator};

impl Generator<'_> {
    pub(super) fn check_restrictions(&mut self, directive: &Directive) -> Generated {
        self.check_jumps(directive)
    }

    fn check_jumps(&self, directive: &Directive) -> Generated {
        let body = &self.site.body;
        let first = self.facts.jumps.partition_point(|jump| jump.token < body.start);
        let is_loop = directive.association() == Association::Loop;
        let depth = if is_loop { self.depths(directive)?.0 } else { 0 };
        let divided: Vec<usize> =
            body.clone().filter(|&at| self.source.word(at) == "for").take(depth).collect();
        let stays_serial =
            matches!(directive.kind(), DirectiveKind::Unroll | DirectiveKind::Assume);
        for jump in self.facts.jumps[first..]
            .iter()
            .take_while(|jump| jump.token < body.end && !stays_serial)
        {
            let word = self.source.word(jump.token);
            if !body.contains(&jump.target) || word == "break" && divided.contains(&jump.target) {
                let message = format!(
                    "`{word}` cannot leave {}`{}`",
                    if is_loop { "a loop of " } else { "" },
                    directive.name()
                );
                let error =
                    Diagnostic::error(message).at(self.source.span(jump.token..jump.token + 1));
                return Err(error.label(directive.span, "the construct starts here"));
            }
        }
        Ok(())
    }
}
