//! A divided loop in CPU lowering. A gang gets rows as a thread of the host does, and its lanes take
//! the iterations of each row in turn.

use warpline_abi::markers::{Counter, Schedule, loop_flags};
use warpline_llvm::{Builder, IntPredicate, Module, Value};

use super::constructs::{Lanes, inline};
use super::lanes::FULL_VECTORS;
use super::lanes::operations::{hide_truncation, is_hint, widened_intrinsic};
use super::survey::{flags_of, schedule_of};
use crate::Error;
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::host::loops::{self, Nest};

/// A body up to so long has one copy for full gangs, which needs no mask, and one for a row's end.
const LONGEST_REPEATED_BODY: usize = 120;
/// Rows that are known to be shorter would leave most lanes idle, so the nest is taken as one row.
const SHORTEST_ROW: u64 = 6;

pub fn lower<'ctx>(
    module: &Module<'ctx>,
    marker: Value<'ctx>,
    lanes: Option<Lanes<'ctx>>,
) -> Result<(), Error> {
    let (context, body) = (module.context(), marker.operand(0));
    let mut hints = Vec::new();
    if lanes.is_some() && fills_vectors(marker)? {
        // Unrolled, it would hide from the estimate how well it does without lanes.
        hints
            .extend([FULL_VECTORS, "llvm.loop.unroll.disable"].map(|it| context.property(it, &[])));
    }
    let lanes = lanes.filter(|lanes| lanes.level.divides(marker));
    // Nothing is gained by handing out chunks within a core, and any order will do.
    let has_chunks = match schedule_of(marker) {
        _ if lanes.is_some() || flags_of(marker).unwrap_or(0) & loop_flags::THREADS == 0 => false,
        Some(Schedule::Static) => true,
        _ => marker.operand(3).as_u64() != Some(1),
    };
    marker.set_operand(2, context.const_i32(Schedule::Static as u32));
    if !has_chunks {
        marker.set_operand(3, context.const_i64(0));
    }
    match lanes {
        Some(lanes) => lower_in_lanes(module, marker, lanes)?,
        None => loops::lower(module, marker, &hints)?,
    }
    body.calls().into_iter().try_for_each(inline)
}

/// Whether a loop is a `simd` whose rows are known to be two vectors long.
fn fills_vectors(marker: Value) -> Result<bool, Error> {
    let count = Nest::of(marker)?.innermost().count.as_u64();
    Ok(flags_of(marker).unwrap_or(0) & loop_flags::SIMD != 0 && count.is_some_and(|it| it >= 16))
}

fn lower_in_lanes<'ctx>(
    module: &Module<'ctx>,
    marker: Value<'ctx>,
    lanes: Lanes<'ctx>,
) -> Result<(), Error> {
    let (context, builder, nest) =
        (module.context(), Builder::before(module, marker), Nest::of(marker)?);
    let [lane, width] =
        [lanes.lane, lanes.width].map(|it| builder.resize(it, context.i64(), false));
    let is_flat = nest.dimensions.len() > 1
        && nest.innermost().count.as_u64().is_some_and(|it| it < SHORTEST_ROW);
    let length = |it: Value| {
        if it.is_call() && widened_intrinsic(it).is_none() && !is_hint(it) { 25 } else { 1 }
    };
    let is_short = reachable_instructions(nest.body).into_iter().map(length).sum::<usize>()
        <= LONGEST_REPEATED_BODY;
    let last_length = builder.local(context.i64(), "row.last");
    builder.store(context.const_i64(0), last_length);
    let was_last =
        nest.for_each_row(&builder, !is_flat, |first, length| {
            builder.store(length, last_length);
            let starts = (!is_flat).then(|| nest.counters(&builder, first));
            let (zero, stepping) = (context.const_i64(0), Stepping::new(&builder, &nest));
            let run = |base| {
                let number = builder.add(builder.add(first, base), lane).no_wrap(false, true);
                let mut counters =
                    starts.clone().unwrap_or_else(|| nest.counters(&builder, number));
                if let Some(counter) = counters.last_mut().filter(|_| !is_flat) {
                    *counter = stepping.advance(*counter, base, lanes.lane);
                }
                builder.call(nest.body, &[&[number], &counters[..], &nest.captures].concat());
            };
            let run_some = |base| {
                let left = builder.umin(builder.sub(length, base), width);
                let left = builder.resize(left, context.i32(), false);
                builder.if_then(builder.compare(IntPredicate::Slt, lanes.lane, left), || run(base));
            };
            let end = if is_short { builder.and(length, builder.sub(zero, width)) } else { length };
            builder.counted_loop(zero, end, width, |base| {
                if is_short { run(base) } else { run_some(base) }
            });
            if is_short {
                run_some(end);
            }
        });
    let last = builder.sub(builder.load(context.i64(), last_length), context.const_i64(1));
    let last_lane = builder.and(last, builder.sub(width, context.const_i64(1)));
    let is_own = builder.compare(
        IntPredicate::Eq,
        builder.resize(last_lane, context.i32(), false),
        lanes.lane,
    );
    marker.replace_and_erase(builder.select(is_own, was_last, was_last.ty().zero()));
    Ok(())
}

/// How the innermost counter moves.
struct Stepping<'a, 'ctx> {
    builder: &'a Builder<'a, 'ctx>,
    step: Value<'ctx>,
    /// Whether it is known not to overflow with its sign, and without.
    is_exact: (bool, bool),
}

impl<'a, 'ctx> Stepping<'a, 'ctx> {
    fn new(builder: &'a Builder<'a, 'ctx>, nest: &Nest<'ctx>) -> Self {
        let innermost = nest.innermost();
        let is_signed = matches!(innermost.counter, Counter::Signed32 | Counter::Signed64);
        // A step that seems large may stand for a negative one.
        let small = innermost.step.as_i64().and_then(|step| i16::try_from(step).ok());
        let is_exact = (is_signed && small.is_some(), !is_signed && small.is_some_and(|it| it > 0));
        Stepping { builder, step: innermost.step, is_exact }
    }

    /// A lane's counter, when its gang is `base` iterations past `start`. If there is no such iteration, it
    /// may be poison.
    fn advance(&self, start: Value<'ctx>, base: Value<'ctx>, lane: Value<'ctx>) -> Value<'ctx> {
        let (builder, (signed, unsigned), ty) = (self.builder, self.is_exact, start.ty());
        let long =
            builder.add(builder.resize(start, base.ty(), signed), builder.mul(base, self.step));
        // LLVM would regroup this with the lane's part, and lose the promise that the sum does not overflow.
        let first = hide_truncation(builder, long, ty, self.is_exact);
        let distance =
            builder.mul(builder.resize(lane, ty, false), builder.resize(self.step, ty, false));
        builder.add(first, distance.no_wrap(signed, unsigned)).no_wrap(signed, unsigned)
    }
}
