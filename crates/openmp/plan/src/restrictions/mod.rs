//! The restrictions of OpenMP that need a directive's statement or its variables to be checked.

mod declarations;
mod items;
mod operands;

mod ordering;
mod placement;
mod types;

use warpline_omp_syntax::{Association, Directive, DirectiveKind};

use crate::Planned;
use crate::planner::Planner;
use warpline_omp_syntax::text::Site;

impl<'a> Planner<'a, '_> {
    /// Fails only if the construct cannot be written. Other faults are noted, so that all are found.
    pub fn check_restrictions(&mut self, directive: &Directive) -> Planned {
        self.check_jumps(directive)?;
        let found = [
            self.check_placement(directive).into_iter().collect(),
            self.check_items(directive),
            self.check_types(directive),
            self.check_operands(directive),
            self.check_counters(directive),
            self.check_ordering(directive),
        ];
        self.diagnostics.extend(found.into_iter().flatten());
        self.check_doacross(directive)
    }

    /// The constructs around the current one in its function, innermost first. They end at a
    /// metadirective, which may stand for anything.
    fn enclosing_sites(&self) -> impl Iterator<Item = &'a Site> + use<'a> {
        let function_start = self.unit.function_around(self.site).start;
        let is_known = move |site: &&Site| {
            site.tokens.start >= function_start && !site.directive.kind().is_metadirective()
        };
        let makes_region = |site: &&Site| {
            !site.transforms_loops() && site.directive.kind() != DirectiveKind::Assume
        };
        self.sites.around(self.site.tokens.start).skip(1).take_while(is_known).filter(makes_region)
    }

    fn check_jumps(&self, directive: &Directive) -> Planned {
        let body = &self.site.body;
        let first = self.facts.jumps.partition_point(|jump| jump.token < body.start);
        let is_loop = directive.association() == Association::Loop;
        let depth = if is_loop { self.depths(directive)?.0 } else { 0 };
        let divided = self.heads_in(body.clone(), depth);
        let stays_serial = matches!(
            directive.kind(),
            DirectiveKind::Unroll | DirectiveKind::Assume | DirectiveKind::Nothing
        );
        for jump in self.facts.jumps[first..]
            .iter()
            .take_while(|jump| jump.token < body.end && !stays_serial)
        {
            let word = self.source.word(jump.token);
            if !body.contains(&jump.target) || word == "break" && divided.contains(&jump.target) {
                let error = error_at!(
                    self.source.span_at(jump.token),
                    "`{word}` cannot leave {}`{}`",
                    if is_loop { "a loop of " } else { "" },
                    directive.name()
                );
                return Err(error.label(directive.span, "the construct starts here"));
            }
        }
        Ok(())
    }
}
