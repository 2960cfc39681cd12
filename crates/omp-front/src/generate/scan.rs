//! A loop with a `scan`.

use super::nest::{Body, Nest};
use super::worksharing::Division;
use super::{Generated, Generator};
use warpline_abi::markers::{Marker, ReductionScope, loop_flags};
use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{Clause, ClauseKind, ClauseName, DirectiveKind, ReductionModifier};

pub fn is_inscan(clause: &Clause) -> bool {
    matches!(clause.kind, ClauseKind::Reduction { modifier: ReductionModifier::Inscan, .. })
}

impl Generator<'_> {
    /// A loop with a `scan`. One thread runs it in order, with the original as the running total.
    pub(super) fn scan(&mut self, division: Division) -> Generated {
        if division.has(loop_flags::THREADS) {
            self.open(
                &format!("if ({}) {{", call!(Marker::SingleBegin)),
                &format!("{}; }}", call!(Marker::SingleEnd)),
            );
        }
        let mut nest = self.nest(self.site.body.clone(), self.depths(&self.directive)?.1)?;
        let innermost = nest.heads.iter().map(|(head, _)| head.end).max();
        let body = match (&nest.body, innermost) {
            (Body::Statement(_), Some(start)) => {
                start..self.sites.statement_end(self.source, start).unwrap_or(start)
            }
            (Body::Statement(body), None) => body.clone(),
            _ => 0..0,
        };
        let [before, after] = &self.separated(body, DirectiveKind::Scan)[..] else {
            return Err(
                self.error("an `inscan` reduction needs one `scan` directly in the loop's body")
            );
        };
        let directive = self.sites.within(&(before.end..after.start))[0].directive.clone();
        let is_inclusive = directive.clause(ClauseName::Inclusive).is_some();
        if division.has(loop_flags::TEAMS) {
            return Err(
                Diagnostic::error("teams cannot divide a loop with a `scan`").at(directive.span)
            );
        }
        let (scanned, others): (Vec<_>, Vec<_>) =
            division.clauses.iter().cloned().partition(is_inscan);
        division.kinds.iter().for_each(|&kind| self.enter(kind));
        let privates = self.privatise(&others)?;
        let number = self.define("long", "number", "0");
        let total = nest.total();
        let whole =
            Nest { dimensions: nest.dimensions.clone(), ..Nest::of(Body::Sequence(Vec::new())) };
        nest.keep_dimensions(0);
        nest.body = Body::Sequence(Vec::new());
        let mut result = Ok(());
        self.iteration(&nest, |this| {
            this.advance(&privates, &number);
            code!(this, "{number}++;");
            for (part, is_input) in [(before, is_inclusive), (after, !is_inclusive)] {
                let phase = this.scoped(|this| {
                    this.enter(DirectiveKind::Simd);
                    let contribution = this.privatise(if is_input { &scanned } else { &[] })?;
                    this.copy(part.clone());
                    this.reduce(&contribution.reductions, ReductionScope::Thread)
                });
                result = std::mem::replace(&mut result, Ok(())).and(phase);
            }
        });
        code!(self, "if ({total}) {{");
        self.finish_last_iteration(
            &Nest { outer_counters: nest.outer_counters, ..whole },
            &privates,
        );
        self.write("}");
        result.and_then(|()| self.reduce(&privates.reductions, ReductionScope::Thread))
    }
}
