//! Makes scalar the code that at most one lane runs, such as that of `single` or under `if (thread == 0)`.
//!
//! Each value that enters it is replaced by the active lane's, which is uniform. So is all that follows.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use warpline_llvm::{Block, Builder, IntPredicate, Module, Opcode, Value};

use super::operations::{self, Effect, ONLY_LANE, fits_lanes};
use super::shapes::{Shape, Shapes};
use crate::gpu::analysis::natural_loops::Dominance;

/// Returns the blocks at which such code starts. Unless there are none, `shapes` are out of date.
pub fn isolate<'ctx>(module: &Module<'ctx>, shapes: &Shapes<'_, 'ctx>) -> HashSet<Block<'ctx>> {
    let (structure, mut starts, mut done) = (&shapes.structure, HashSet::new(), HashSet::new());
    let dominance = std::cell::LazyCell::new(|| Dominance::new(structure.blocks[0].function()));
    for &start in &structure.blocks {
        if done.contains(&start) || !is_for_one_lane(shapes, start) {
            continue;
        }
        // Lanes that have passed in different iterations meet again after the loop.
        let around = structure.loops.get(structure.level_of(start));
        let belongs = |block: &Block<'ctx>| {
            dominance.dominates(start, *block) && around.is_none_or(|it| it.blocks.contains(block))
        };
        let blocks: IndexSet<_> = structure.blocks.iter().copied().filter(belongs).collect();
        narrow(module, shapes, &blocks);
        starts.insert(start);
        done.extend(blocks);
    }
    starts
}

fn is_for_one_lane<'ctx>(shapes: &Shapes<'_, 'ctx>, block: Block<'ctx>) -> bool {
    let [before] = block.predecessors()[..] else { return false };
    match (before.terminator(), &before.successors()[..]) {
        (Some(branch), &[then, otherwise]) if then != otherwise => {
            shapes.structure.level_of(before) == shapes.structure.level_of(block)
                && is_rare(shapes, branch.operand(0), block == then)
        }
        _ => false,
    }
}

/// Whether a condition has this outcome in one lane at most.
fn is_rare<'ctx>(shapes: &Shapes<'_, 'ctx>, condition: Value<'ctx>, outcome: bool) -> bool {
    let either =
        |other| [0, other].iter().any(|&it| is_rare(shapes, condition.operand(it), outcome));
    match (condition.opcode(), outcome) {
        (Some(Opcode::And), true) | (Some(Opcode::Or), false) => either(1),
        (Some(Opcode::Select), true) if condition.operand(2).is_zero() => either(1),
        (Some(Opcode::Select), false) if condition.operand(1).as_u64() == Some(1) => either(2),
        (Some(Opcode::ICmp), _) => {
            let equality = if outcome { IntPredicate::Eq } else { IntPredicate::Ne };
            let (left, right) = (condition.operand(0), condition.operand(1));
            condition.int_predicate() == Some(equality)
                && (is_rarely(shapes, left, right) || is_rarely(shapes, right, left))
        }
        _ => false,
    }
}

/// Whether `value` equals `other` in one lane at most.
fn is_rarely<'ctx>(shapes: &Shapes<'_, 'ctx>, value: Value<'ctx>, other: Value<'ctx>) -> bool {
    match shapes.of(value) {
        Shape::Linear(steps) if value.ty().is_integer() && shapes.of(other).is_uniform() => {
            steps.stride != 0
                && shapes.span(steps.stride).unsigned_abs() >> (value.ty().bits() - 1) == 0
        }
        // LLVM tests `x == 0 && y == 0` in this way.
        _ if value.is(Opcode::Or) && other.is_zero() => {
            value.operands().into_iter().any(|it| is_rarely(shapes, it, other))
        }
        _ => false,
    }
}

/// The first of `blocks` dominates the others.
fn narrow<'ctx>(module: &Module<'ctx>, shapes: &Shapes<'_, 'ctx>, blocks: &IndexSet<Block<'ctx>>) {
    let is_at_start = |it: Value<'ctx>| it.is(Opcode::Phi) && it.block() == blocks[0];
    let comes_in =
        |it: Value<'ctx>| it.is_parameter() || !blocks.contains(&it.block()) || is_at_start(it);
    let users: Vec<_> = blocks.iter().flat_map(|it| it.instructions()).collect();
    let mut scalars = HashMap::new();
    for user in users.into_iter().filter(|&it| !is_at_start(it)) {
        for value in user.operands() {
            let builder = match () {
                _ if shapes.of(value).is_uniform() || !fits_lanes(value.ty()) => continue,
                _ if comes_in(value) => Builder::before(
                    module,
                    blocks[0].first_insertion_point().expect("it has a terminator"),
                ),
                _ if operations::effect(value) == Effect::EachLane => Builder::after(module, value),
                _ => continue,
            };
            let scalar = scalars
                .entry(value)
                .or_insert_with(|| operations::fold(&builder, ONLY_LANE, value));
            user.replace_operand(value, *scalar);
        }
    }
}
