//! Loop transformations: which loops each takes, and whether it changes their order.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::text::{Site, Tokens};
use warpline_omp_syntax::{ClauseKind, Directive, DirectiveKind, Expr};

use crate::apply::{applied, keeps_order, loop_counts};
use crate::loops::Outer;
use crate::planner::Planner;
use crate::{Loops, Planned, Reshaping, Step, Transformed};

/// How often nested `unroll partial` directives may repeat one statement.
pub const MOST_UNROLLED: usize = 4096;

/// A loop transformation whose loops no other directive takes.
#[derive(Debug)]
pub enum Transform {
    /// The iterations keep their order. `unroll` leaves a hint, with its `partial` clause if it has one.
    InOrder { is_unrolled: bool },
    /// The statements of a `fuse` that it leaves alone stand `before` and `after` its loops.
    Reordered { before: Tokens, loops: Loops, after: Tokens },
}

impl Planner<'_, '_> {
    /// The loops that a transformation inside another directive's nest generates.
    pub fn generated(&mut self, site: &Site, depth: usize, outer: &mut Outer) -> Planned<Loops> {
        let directive = &site.directive;
        let errors = self.check_operands(directive);
        self.diagnostics.extend(errors);
        let is_partial = clause!(directive.clauses, ClauseKind::Partial { .. } => ()).is_some();
        let (before, loops, after) =
            self.transformed(directive, site.body.clone(), depth, outer)?;
        let makes_none = directive.kind() == DirectiveKind::Unroll && !is_partial;
        if makes_none || loops.depth() < depth || !before.is_empty() || !after.is_empty() {
            return Err(error_at!(
                directive.span,
                "this does not generate the {depth} nested loop(s) that the directive above it needs"
            ));
        }
        Ok(loops)
    }

    fn transformed(
        &mut self,
        directive: &Directive,
        body: Tokens,
        depth: usize,
        outer: &mut Outer,
    ) -> Planned<(Tokens, Loops, Tokens)> {
        let (mut statements, mut rest) = (vec![body.clone()], (0..0, 0..0));
        let mut needed = loops_needed(directive, depth)?;
        if directive.kind() == DirectiveKind::Fuse {
            statements = self.unit.statements(body);
            let fused = self.fused_range(directive, statements.len())?;
            let (first, last) = (statements[0].start, statements[statements.len() - 1].end);
            rest = (first..statements[fused.start].start, statements[fused.end - 1].end..last);
            (statements, needed) = (statements[fused].to_vec(), 1);
        } else if let Some(counts) = clause!(directive.clauses, Counts.counts) {
            self.refuse_static_locals("this `split`")?;
            self.repeat_statement(counts.len())?;
            let needs = applied(directive)?.into_iter().map(|(_, inner)| loops_needed(inner, 1));
            needed = needs.collect::<Planned<Vec<_>>>()?.into_iter().max().unwrap_or(1);
        }
        let levels = outer.loops.len();
        let mut nests = Vec::new();
        for statement in statements {
            outer.loops.truncate(levels);
            (outer.hidden, outer.start) = (levels, outer.start.filter(|_| levels > 0));
            nests.push(self.loops_inside(statement, needed, outer)?);
        }
        let (kind, mut parts) = (directive.kind(), Vec::new());
        let mut reshaping = Reshaping::of(nests[0].depth());
        if let Some(counts) = clause!(directive.clauses, Counts.counts) {
            let given = |count: &Expr| Some(count.clone()).filter(|it| it.text != "omp_fill");
            parts = counts.iter().map(|count| (given(count), reshaping.clone())).collect();
            applied(directive)?
                .into_iter()
                .try_for_each(|(part, inner)| parts[part].1.add(self.unit, inner, 0))?;
            reshaping.loops = 0;
        } else if kind == DirectiveKind::Fuse {
            reshaping.loops = 1;
            reshaping.add_applied(self.unit, directive, 0)?;
        } else {
            reshaping.add(self.unit, directive, 0)?;
        }
        Ok((rest.0, Loops::Transformed(Transformed { kind, nests, reshaping, parts }), rest.1))
    }

    /// Which of the statements of its block a `fuse` joins.
    fn fused_range(
        &self,
        directive: &Directive,
        statements: usize,
    ) -> Planned<std::ops::Range<usize>> {
        let range = match clause!(directive.clauses, ClauseKind::Looprange { first, count } => (first, count))
        {
            Some((first, count)) => self.unit.constant(first).zip(self.unit.constant(count)),
            None => Some((1, statements)),
        };
        match range {
            Some((first @ 1.., count @ 1..)) if (first - 1).saturating_add(count) <= statements => {
                Ok(first - 1..first - 1 + count)
            }
            _ => Err(error_at!(
                directive.span,
                "`fuse` must be followed by a block with the loops that it names"
            )),
        }
    }

    pub fn transform(&mut self) -> Planned<Step> {
        let (directive, body) = (self.directive.clone(), self.site.body.clone());
        if self.sites.starting_at(body.start).is_none() && keeps_order(&directive)? {
            if self.loops_among(body.clone()).is_empty() || self.source.word(body.start) == "{" {
                return Err(
                    self.error(format!("`{}` must be followed by a `for` loop", directive.name()))
                );
            }
            self.limit_unrolling(&directive)?;
            let is_unrolled =
                directive.kind() == DirectiveKind::Unroll && self.source.word(body.start) == "for";
            return Ok(Step::Transform(Transform::InOrder { is_unrolled }));
        } else if directive.is_nothing() {
            return Ok(Step::Transform(Transform::InOrder { is_unrolled: false }));
        }
        let (before, loops, after) =
            self.transformed(&directive, body, 1, &mut Outer::default())?;
        self.enter_iteration(&loops);
        Ok(Step::Transform(Transform::Reordered { before, loops, after }))
    }

    fn limit_unrolling(&mut self, directive: &Directive) -> Planned {
        let Some(factor) =
            clause!(directive.clauses, ClauseKind::Partial { factor: Some(factor) } => factor)
        else {
            return Ok(());
        };
        self.unrolled = self.unrolled.saturating_mul(self.unit.constant(factor).unwrap_or(1));
        if self.unrolled > MOST_UNROLLED {
            let message = format!(
                "`unroll` may repeat a statement at most {MOST_UNROLLED} times, with the `unroll`s around it"
            );
            return Err(Diagnostic::over_limit(message).at(factor.span));
        }
        Ok(())
    }
}

/// How many nested loops a directive and those that it applies need, to generate `wanted` loops.
fn loops_needed(directive: &Directive, mut wanted: usize) -> Planned<usize> {
    for (position, inner) in applied(directive)? {
        wanted = position + loops_needed(inner, wanted.saturating_sub(position))?;
    }
    let (taken, generated) = loop_counts(directive);
    Ok(taken + wanted.saturating_sub(generated))
}
