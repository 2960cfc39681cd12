//! Loop transformations, each as a change to the dimensions of a nest.

use warpline_omp_plan::{
    DEFAULT_UNROLLING, Loops, MOST_UNROLLED, Reshape, Reshaping, Transform, Transformed, clause,
};
use warpline_omp_syntax::{ClauseKind, DirectiveKind, Expr};

use crate::Generator;
use crate::nest::{Body, Nest};

impl Generator<'_> {
    /// A transformation whose loops no other directive takes.
    pub(crate) fn transform(&mut self, transform: &Transform) {
        match transform {
            Transform::InOrder { is_unrolled } => {
                let factor = clause!(self.directive.clauses, ClauseKind::Partial { factor } => self.value_or(factor.as_ref(), DEFAULT_UNROLLING));
                if let Some(factor) = factor.as_ref().filter(|_| self.source.is_cxx()) {
                    self.require(
                        &format!("{factor} <= {MOST_UNROLLED}"),
                        &format!("`unroll` may repeat a statement at most {MOST_UNROLLED} times"),
                    );
                }
                if *is_unrolled {
                    self.out.pragma(&format!("unroll {}", factor.unwrap_or_default()));
                }
                self.copy_body();
            }
            Transform::Reordered { before, loops, after } => {
                self.copy(before.clone());
                self.scoped(|this| {
                    let mut nest = this.nest(loops);
                    nest.keep_dimensions(0);
                    this.iteration(&nest);
                    nest.outer_counters
                        .iter()
                        .for_each(|(counter, last)| code!(this, "{} = {last};", counter.code));
                });
                self.copy(after.clone());
            }
        }
    }

    pub(crate) fn transformed(
        &mut self,
        Transformed { kind, nests, reshaping, parts }: &Transformed,
    ) -> Nest {
        let mut nest =
            if *kind == DirectiveKind::Fuse { self.fuse(nests) } else { self.nest(&nests[0]) };
        self.reshape(&mut nest, reshaping);
        if parts.is_empty() { nest } else { self.split(parts, nest) }
    }

    fn reshape(&mut self, nest: &mut Nest, reshaping: &Reshaping) {
        for &(at, ref change) in &reshaping.changes {
            match change {
                Reshape::Tile { sizes, is_striped } => self.tile(nest, at, sizes, *is_striped),
                Reshape::Permute(positions) => {
                    let permuted: Vec<_> =
                        positions.iter().map(|it| nest.dimensions[at + it - 1].clone()).collect();
                    nest.dimensions.splice(at..at + positions.len(), permuted);
                }
                Reshape::Reverse => {
                    let backwards = self.indices(&nest.dimensions[at].count);
                    let index = format!("{} - 1 - {}", backwards.count, backwards.counter);
                    let forwards = std::mem::replace(&mut nest.dimensions[at], backwards);
                    nest.prologue.insert(0, format!("{{ {}", forwards.counter_at(&index)));
                }
            }
        }
    }

    /// Runs the parts of a loop one after another.
    fn split(&mut self, counts: &[(Option<Expr>, Reshaping)], whole: Nest) -> Nest {
        let fixed: String =
            counts.iter().flat_map(|it| &it.0).map(|it| format!(" + {}", self.value(it))).collect();
        let (all, fixed) = (&whole.dimensions[0], format!("(0ul{fixed})"));
        let (mut start, mut parts) = ("0ul".to_owned(), Vec::new());
        for (count, reshaping) in counts {
            let wanted = self.value_or(
                count.as_ref(),
                &format!("({0} > {fixed} ? {0} - {fixed} : 0)", all.count),
            );
            let left = format!("({} - {start})", all.count);
            let length = format!("{wanted} < {left} ? {wanted} : {left}");
            let length = self.define("unsigned long", "count", &length);
            let mut part = whole.clone();
            part.dimensions[0] = self.indices(&length);
            let counter = all.counter_at(&format!("{start} + {}", part.dimensions[0].counter));
            part.prologue.insert(0, format!("{{ {counter}"));
            self.reshape(&mut part, reshaping);
            part.keep_dimensions(0);
            parts.push(part);
            start = format!("({start} + {length})");
        }
        Nest { outer_counters: whole.outer_counters, ..Nest::of(Body::Sequence(parts)) }
    }

    fn tile(&mut self, nest: &mut Nest, at: usize, sizes: &[Expr], is_striped: bool) {
        let (mut grid, mut within, mut prologue) = (Vec::new(), Vec::new(), Vec::new());
        for (dimension, size) in nest.dimensions.drain(at..at + sizes.len()).zip(sizes) {
            let (count, size) = (&dimension.count, self.value(size));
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
            .splice(at..at, if is_striped { [within, grid] } else { [grid, within] }.concat());
        nest.prologue.splice(0..0, prologue);
    }

    fn fuse(&mut self, loops: &[Loops]) -> Nest {
        let longest = self.define("unsigned long", "longest", "0");
        let dimension = self.indices(&longest);
        let mut fused = Nest::of(Body::Sequence(Vec::new()));
        let mut parts = Vec::new();
        for each in loops {
            let mut part = self.nest(each);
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
        fused
    }
}
