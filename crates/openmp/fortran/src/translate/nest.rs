//! The loops of a nest: their counts, their counters, and tiles.

use warpline_abi::markers::Counter;

use super::{Translated, Translator};
use crate::mlir::types::{self, INT, LONG};
use crate::mlir::{self, Block, Operation, Region, Value};

/// One loop, in `long`s.
#[derive(Clone, Copy)]
pub struct Dimension {
    pub count: Value,
    pub first: Value,
    pub step: Value,
    pub counter: Counter,
}

/// An `omp.loop_nest`.
pub struct Nest {
    /// The loops that are divided, outermost first.
    pub dimensions: Vec<Dimension>,
    /// The first value, the last and the step of each loop that is written.
    bounds: Vec<[Value; 3]>,
    tile_sizes: Vec<i64>,
    pub body: Region,
}

/// What runs innermost. It is boxed because the loops around it are written recursively.
type Body<'a, T> = Box<dyn FnOnce(&mut T, &[Value]) -> Translated + 'a>;

impl Dimension {
    pub fn counter_type(&self) -> &'static str {
        if self.counter == Counter::Signed32 { INT } else { LONG }
    }
}

pub fn bounds_of(nest: &Operation) -> Vec<[Value; 3]> {
    let depth = nest.operands.len() / 3;
    (0..depth).map(|level| [0, 1, 2].map(|part| nest.operands[part * depth + level])).collect()
}

/// The part of a transformed loop's body that gives its counter the value for an index.
fn assignment_of(body: &Region, index: Value) -> Region {
    let (mut operations, mut derived) = (Vec::new(), vec![index]);
    for operation in &body[0].operations {
        if operation.operands.iter().any(|it| derived.contains(it)) {
            derived.extend(&operation.results);
            operations.push(operation.clone());
            if operation.is("llvm.store") {
                break;
            }
        }
    }
    vec![Block { arguments: vec![index], operations, ..Block::default() }]
}

impl Translator<'_> {
    pub(super) fn dimension(&mut self, bounds: [Value; 3]) -> Dimension {
        let is_wide = types::integer_bits(&self.type_of(bounds[0])) > Some(32);
        let [first, last, step] = bounds.map(|bound| self.resize(bound, LONG));
        let distance = self.binary("sub", last, first);
        let mut count = self.binary("add", distance, step);
        if self.as_integer(step) != Some(1) {
            count = self.binary("sdiv", count, step);
        }
        let zero = self.long(0);
        let count = self.binary("intr.smax", count, zero);
        let counter = if is_wide { Counter::Signed64 } else { Counter::Signed32 };
        Dimension { count, first, step, counter }
    }

    /// A loop from 0.
    pub(super) fn indices(&mut self, count: Value) -> Dimension {
        Dimension { count, first: self.long(0), step: self.long(1), counter: Counter::Signed64 }
    }

    fn tile_count(&mut self, count: Value, size: Value) -> Value {
        let one = self.long(1);
        let short = self.binary("sub", size, one);
        let padded = self.binary("add", count, short);
        self.binary("sdiv", padded, size)
    }

    pub(super) fn total(&mut self, dimensions: &[Dimension]) -> Value {
        let counts = dimensions[1..].iter().map(|it| it.count);
        counts.fold(dimensions[0].count, |total, count| self.binary("mul", total, count))
    }

    pub(super) fn counter_at(&mut self, dimension: Dimension, index: Value) -> Value {
        let distance = self.binary("mul", index, dimension.step);
        self.binary("add", dimension.first, distance)
    }

    pub(super) fn nest(&mut self, mut nest: Operation) -> Translated<Nest> {
        self.evaluate_bounds(&mut nest)?;
        let (bounds, body) = (bounds_of(&nest), nest.take_body());
        if bounds.iter().any(|it| types::integer_bits(&self.type_of(it[0])) > Some(64)) {
            return self.unsupported("the counter of a divided loop must have at most 64 bits");
        }
        let divided = nest
            .number("collapse_num_loops")
            .map_or(bounds.len(), |it| bounds.len().min(it as usize));
        let tile_sizes: Vec<i64> =
            nest.list("tile_sizes").into_iter().filter_map(mlir::text::number).collect();
        let mut dimensions: Vec<_> =
            bounds[..divided].iter().map(|&it| self.dimension(it)).collect();
        for (dimension, &size) in dimensions.iter_mut().zip(&tile_sizes) {
            let size = self.long(size);
            let tiles = self.tile_count(dimension.count, size);
            *dimension = self.indices(tiles);
        }
        Ok(Nest { dimensions, bounds, tile_sizes, body })
    }

    /// Each counter's private variable, with the value that it has after its loop.
    pub(super) fn final_values(&mut self, nest: &Nest) -> Vec<(Value, Value)> {
        let mut values = Vec::new();
        for (&counter, &bounds) in nest.body[0].arguments.iter().zip(&nest.bounds) {
            let is_store = |it: &&Operation| it.is("llvm.store") && it.operands[0] == counter;
            let Some(store) = mlir::operations(&nest.body).find(is_store) else { continue };
            let dimension = self.dimension(bounds);
            let value = self.counter_at(dimension, dimension.count);
            values.push((
                self.resolve(store.operands[1]),
                self.resize(value, &self.type_of(counter)),
            ));
        }
        values
    }

    /// Runs the body for these values of the divided loops' counters.
    pub(super) fn iteration(&mut self, nest: Nest, counters: &[Value]) -> Translated {
        if nest.tile_sizes.is_empty() {
            return self.remaining_loops(nest, counters.to_vec(), &[]);
        }
        let sizes = nest.tile_sizes.iter().map(|&size| self.long(size)).collect::<Vec<_>>();
        let loops: Vec<_> =
            nest.bounds[..sizes.len()].iter().map(|&it| self.dimension(it)).collect();
        let counts: Vec<_> = loops.iter().map(|it| it.count).collect();
        self.tiled(
            &counts,
            &sizes,
            counters.to_vec(),
            Box::new(move |this, indices| {
                let counters = loops.iter().zip(indices).map(|(&it, &at)| this.counter_at(it, at));
                let counters = counters.collect();
                this.remaining_loops(nest, counters, &[])
            }),
        )
    }

    /// Runs all the loops. Each iteration starts by initialising the copies in `fresh`.
    pub(super) fn serially(&mut self, nest: Nest, fresh: &[Value]) -> Translated {
        self.remaining_loops(nest, Vec::new(), fresh)
    }

    fn remaining_loops(
        &mut self,
        nest: Nest,
        mut counters: Vec<Value>,
        fresh: &[Value],
    ) -> Translated {
        let level = counters.len();
        let Some(&bounds) = nest.bounds.get(level) else {
            let arguments = nest.body[0].arguments.iter().zip(counters);
            let resized = arguments.map(|(&own, it)| self.resize(it, &self.type_of(own)));
            let counters: Vec<_> = resized.collect();
            self.initialise_locals(fresh)?;
            return self.splice(nest.body, &counters).map(drop);
        };
        let (dimension, zero) = (self.dimension(bounds), self.long(0));
        self.repeat([zero, dimension.count], |this, index| {
            counters.push(this.counter_at(dimension, index));
            this.remaining_loops(nest, counters, fresh)
        })
    }

    /// Runs `body` with the index in each loop. `chosen` has the tiles chosen so far, and after all of
    /// those, the indices.
    fn tiled(
        &mut self,
        counts: &[Value],
        sizes: &[Value],
        mut chosen: Vec<Value>,
        body: Body<Self>,
    ) -> Translated {
        let (depth, level) = (counts.len(), chosen.len() % counts.len());
        let range = match chosen.len() / depth {
            0 => [self.long(0), self.tile_count(counts[level], sizes[level])],
            1 => {
                let start = self.binary("mul", chosen[level], sizes[level]);
                let end = self.binary("add", start, sizes[level]);
                [start, self.binary("intr.smin", end, counts[level])]
            }
            _ => return body(self, &chosen[depth..]),
        };
        self.repeat(range, |this, index| {
            chosen.push(index);
            this.tiled(counts, sizes, chosen, body)
        })
    }

    /// A `tile` follows the loops that it applies to.
    pub(super) fn note_tiles(&mut self, region: &Region) {
        for tile in mlir::operations(region).filter(|it| it.is("omp.tile")) {
            self.tiles.extend(tile.segment(1).iter().copied().zip(tile.segment(2).iter().copied()));
        }
    }

    /// A loop that is transformed, but not divided. The optimiser decides for itself what to unroll.
    pub(super) fn canonical_loop(&mut self, mut operation: Operation) -> Translated {
        let (mut counts, mut sizes, mut counters) = (Vec::new(), Vec::new(), Vec::new());
        let body = loop {
            let size =
                |it: &Operation| it.operands.get(1).and_then(|it| self.tiles.get(it)).copied();
            let (own_size, mut body) = (size(&operation), operation.take_body());
            let has_inner = body.len() == 1
                && matches!(&body[0].operations[..], [inner, _] if size(inner).is_some());
            counts.push(self.resize(operation.operands[0], LONG));
            sizes.push(self.given_or(own_size, 1, LONG));
            counters.push(body[0].arguments[0]);
            if own_size.is_none() || !has_inner {
                break body;
            }
            operation = body[0].operations.remove(0);
        };
        let is_tiled =
            sizes.iter().any(|&size| self.as_integer(size) != Some(1)) || sizes.len() > 1;
        let assignments: Vec<_> = counters.iter().map(|&it| assignment_of(&body, it)).collect();
        let run = move |this: &mut Self, indices: &[Value]| {
            for (&counter, &index) in counters.iter().zip(indices) {
                let index = this.resize(index, &this.type_of(counter));
                this.alias(counter, index);
            }
            this.splice(body, &[]).map(drop)
        };
        if is_tiled {
            self.tiled(&counts, &sizes, Vec::new(), Box::new(run))?;
        } else {
            let zero = self.long(0);
            self.repeat([zero, counts[0]], |this, index| run(this, &[index]))?;
        }
        // Flang leaves each counter at the value of its last iteration.
        let mut is_reached = self.integer(1, types::TRUTH);
        for (assignment, count) in assignments.iter().zip(counts) {
            let index = self.resize(count, &self.type_of(assignment[0].arguments[0]));
            self.when(is_reached, |this| this.instantiate(assignment, &[index]).map(drop))?;
            let has_iterations = self.is_not_zero(count);
            is_reached = self.binary("and", is_reached, has_iterations);
        }
        Ok(())
    }
}
