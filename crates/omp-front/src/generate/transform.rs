//! Loop transformations, each as a change to the dimensions of a nest.

use warpline_diagnostics::Diagnostic;
use warpline_omp_syntax::{ClauseKind, Directive, DirectiveKind};

use super::nest::{Body, Nest};
use super::{Generated, Generator, clause};
use crate::sites::Site;
use crate::source::Tokens;

/// The factor of `unroll partial` where none is given.
const DEFAULT_UNROLLING: &str = "4";

impl Generator<'_> {
    /// A transformation whose loops no other directive takes.
    pub(super) fn transform(&mut self, directive: &Directive) -> Generated {
        check_applied(directive)?;
        let body = self.site.body.clone();
        match directive.kind() {
            // These keep the order of the iterations.
            DirectiveKind::Unroll | DirectiveKind::Split
                if self.sites.starting_at(body.start).is_none() =>
            {
                if self.as_loop(body).is_none() {
                    return Err(self.error(format!(
                        "`{}` must be followed by a `for` loop",
                        directive.name()
                    )));
                }
                if directive.kind() == DirectiveKind::Unroll
                    && self.source.word(self.site.body.start) == "for"
                {
                    let factor = clause!(directive.clauses, ClauseKind::Partial { factor } => factor.as_ref());
                    let factor = factor
                        .map_or(String::new(), |factor| self.value_or(factor, DEFAULT_UNROLLING));
                    self.out.pragma(&format!("unroll {factor}"));
                }
                self.copy_body();
                Ok(())
            }
            DirectiveKind::Fuse => {
                let (loops, fused) = self.loops_to_fuse(directive, body)?;
                loops[..fused.start].iter().for_each(|each| self.copy(each.clone()));
                self.run_serially(|this| this.fuse(&loops[fused.clone()]))?;
                loops[fused.end..].iter().for_each(|each| self.copy(each.clone()));
                Ok(())
            }
            _ => self.run_serially(|this| this.apply(directive, body, 1)),
        }
    }

    fn run_serially(&mut self, nest: impl FnOnce(&mut Self) -> Generated<Nest>) -> Generated {
        self.scoped(|this| {
            let mut nest = nest(this)?;
            nest.keep_dimensions(0);
            this.iteration(&nest, |_| {});
            for (counter, last) in &nest.outer_counters {
                code!(this, "{} = {last};", counter.code);
            }
            Ok(())
        })
    }

    /// The loops that a transformation generates, with at least `depth` dimensions.
    pub(super) fn transformed(&mut self, site: &Site, depth: usize) -> Generated<Nest> {
        check_applied(&site.directive)?;
        let is_partial =
            clause!(site.directive.clauses, ClauseKind::Partial { .. } => ()).is_some();
        let nest = match site.directive.kind() {
            DirectiveKind::Split => None,
            DirectiveKind::Unroll if !is_partial => None,
            DirectiveKind::Fuse => {
                let (loops, fused) = self.loops_to_fuse(&site.directive, site.body.clone())?;
                (fused.len() == loops.len()).then(|| self.fuse(&loops)).transpose()?
            }
            _ => Some(self.apply(&site.directive, site.body.clone(), depth)?),
        };
        let message = format!(
            "this does not generate the {depth} nested loop(s) that the directive above it needs"
        );
        nest.filter(|nest| nest.dimensions.len() >= depth)
            .ok_or(Diagnostic::error(message).at(site.directive.span))
    }

    fn apply(&mut self, directive: &Directive, body: Tokens, depth: usize) -> Generated<Nest> {
        let clauses = &directive.clauses;
        match directive.kind() {
            DirectiveKind::Tile | DirectiveKind::Stripe | DirectiveKind::Unroll => {
                let factor =
                    clause!(clauses, ClauseKind::Partial { factor } => factor.as_ref()).flatten();
                let sizes = match clause!(clauses, ClauseKind::Sizes { sizes } => sizes) {
                    Some(sizes) => sizes.iter().map(|size| self.value(size)).collect(),
                    None => vec![self.value_or(factor, DEFAULT_UNROLLING)],
                };
                let nest = self.nest(body, sizes.len().max(depth.saturating_sub(sizes.len())))?;
                Ok(self.tile(nest, &sizes, directive.kind() == DirectiveKind::Stripe))
            }
            DirectiveKind::Interchange => {
                let positions = match clause!(clauses, ClauseKind::Permutation { positions } => positions)
                {
                    Some(positions) => {
                        positions.iter().map(|each| self.constant(each).unwrap_or(0)).collect()
                    }
                    None => vec![2, 1],
                };
                if !(1..=positions.len()).all(|position| positions.contains(&position)) {
                    return Err(Diagnostic::error(
                        "`permutation` must list each loop's position once",
                    )
                    .at(directive.span));
                }
                let mut nest = self.nest(body, positions.len().max(depth))?;
                let permuted: Vec<_> = positions
                    .iter()
                    .map(|position| nest.dimensions[position - 1].clone())
                    .collect();
                nest.dimensions.splice(..positions.len(), permuted);
                Ok(nest)
            }
            DirectiveKind::Reverse => {
                let mut nest = self.nest(body, depth)?;
                let backwards = self.indices(&nest.dimensions[0].count);
                let index = format!("{} - 1 - {}", backwards.count, backwards.counter);
                let forwards = std::mem::replace(&mut nest.dimensions[0], backwards);
                nest.prologue.insert(0, format!("{{ {}", forwards.counter_at(&index)));
                Ok(nest)
            }
            _ => self.nest(body, depth),
        }
    }

    /// Replaces the outermost loops by a loop over tiles and one within a tile for each. The latter
    /// are outermost if the loops are `striped`.
    fn tile(&mut self, mut nest: Nest, sizes: &[String], is_striped: bool) -> Nest {
        let (mut grid, mut within, mut prologue) = (Vec::new(), Vec::new(), Vec::new());
        for (dimension, size) in nest.dimensions.drain(..sizes.len()).zip(sizes) {
            let count = &dimension.count;
            let size = self.define("unsigned long", "size", &format!("{size} > 0 ? {size} : 1"));
            let tiles = self.define(
                "unsigned long",
                "tiles",
                &format!("{count} / {size} + ({count} % {size} != 0)"),
            );
            let (outer, inner) = (self.indices(&tiles), self.indices(&size));
            let index = format!("{} * {size} + {}", outer.counter, inner.counter);
            prologue.push(format!("if ({index} < {count}) {{ {}", dimension.counter_at(&index)));
            grid.push(outer);
            within.push(inner);
            nest.state.extend([size, tiles]);
        }
        nest.dimensions
            .splice(0..0, if is_striped { [within, grid] } else { [grid, within] }.concat());
        nest.prologue.splice(0..0, prologue);
        nest.has_gaps = true;
        nest
    }

    /// The loops of a `fuse` block, and which of them it joins.
    fn loops_to_fuse(
        &self,
        directive: &Directive,
        body: Tokens,
    ) -> Generated<(Vec<Tokens>, Tokens)> {
        let loops = self.statements(body);
        let range = match clause!(directive.clauses, ClauseKind::Looprange { first, count } => (first, count))
        {
            Some((first, count)) => self.constant(first).zip(self.constant(count)),
            None => Some((1, loops.len())),
        };
        match range {
            Some((first @ 1.., count @ 1..))
                if (first - 1).saturating_add(count) <= loops.len() =>
            {
                Ok((loops, first - 1..first - 1 + count))
            }
            _ => Err(Diagnostic::error(
                "`fuse` must be followed by a block with the loops that it names",
            )
            .at(directive.span)),
        }
    }

    fn fuse(&mut self, loops: &[Tokens]) -> Generated<Nest> {
        let longest = self.define("unsigned long", "longest", "0");
        let dimension = self.indices(&longest);
        let mut fused = Nest::of(Body::Sequence(Vec::new()));
        let mut parts = Vec::new();
        for statement in loops {
            let mut part = self.nest(statement.clone(), 1)?;
            part.keep_dimensions(1);
            let own = part.dimensions.remove(0);
            code!(self, "if ({0} > {longest}) {longest} = {0};", own.count);
            let index = &dimension.counter;
            part.prologue.insert(
                0,
                format!("if ((unsigned long){index} < {}) {{ {}", own.count, own.counter_at(index)),
            );
            fused.outer_counters.extend(part.outer_counters.iter().cloned());
            fused.state.append(&mut part.state);
            parts.push(part);
        }
        fused.body = Body::Sequence(parts);
        fused.dimensions.push(dimension);
        fused.state.push(longest);
        Ok(fused)
    }
}

/// `apply` may ask only for what keeps the order of the iterations, which is then left to LLVM.
fn check_applied(directive: &Directive) -> Generated {
    let applied = directive.clauses.iter().flat_map(|clause| match &clause.kind {
        ClauseKind::Apply { directives, .. } => directives.as_slice(),
        _ => &[],
    });
    applied.into_iter().try_for_each(|each| match each.kind() {
        DirectiveKind::Unroll | DirectiveKind::Nothing | DirectiveKind::Split => {
            check_applied(each)
        }
        _ => Err(Diagnostic::error(format!("`{}` is not supported inside `apply`", each.name()))
            .at(each.span)),
    })
}
