//! A divided loop in CPU lowering. A gang gets rows as a thread of the host does, and its lanes take
//! the iterations of each row in turn.

use warpline_abi::markers::{Counter, Schedule, loop_flags};
use warpline_llvm::{Builder, IntPredicate, Module, Value};

use super::constructs::{Lanes, inline};
use super::lanes::operations::{is_hint, widened_intrinsic};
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
        None => loops::lower(module, marker)?,
    }
    body.calls().into_iter().try_for_each(inline)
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
    let was_last = nest.for_each_row(&builder, !is_flat, |first, length| {
        builder.store(length, last_length);
        let starts = (!is_flat).then(|| nest.counters(&builder, first));
        let run = |base| {
            let number = builder.add(builder.add(first, base), lane).no_wrap(false, true);
            let mut counters = starts.clone().unwrap_or_else(|| nest.counters(&builder, number));
            if let Some(counter) = counters.last_mut().filter(|_| !is_flat) {
                *counter = advanced(&builder, &nest, *counter, base, lanes.lane);
            }
            builder.call(nest.body, &[&[number], &counters[..], &nest.captures].concat());
        };
        let mut rest = context.const_i64(0);
        if is_short {
            rest = builder.and(length, builder.sub(rest, width));
            builder.counted_loop(context.const_i64(0), rest, width, run);
        }
        let some = |base| {
            let left = builder.resize(
                builder.umin(builder.sub(length, base), width),
                context.i32(),
                false,
            );
            let is_active = builder.compare(IntPredicate::Slt, lanes.lane, left);
            builder.if_then(is_active, || run(base));
        };
        match is_short {
            true => some(rest),
            false => _ = builder.counted_loop(rest, length, width, some),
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

/// The innermost counter, `base + lane` iterations after it was `start`.
fn advanced<'ctx>(
    builder: &Builder<'_, 'ctx>,
    nest: &Nest<'ctx>,
    start: Value<'ctx>,
    base: Value<'ctx>,
    lane: Value<'ctx>,
) -> Value<'ctx> {
    let (innermost, narrow) = (nest.innermost(), |value| builder.resize(value, start.ty(), false));
    let first = builder.add(start, narrow(builder.mul(base, innermost.step)));
    // A step that seems large may stand for a negative one.
    let is_signed = matches!(innermost.counter, Counter::Signed32 | Counter::Signed64);
    let is_exact = innermost
        .step
        .as_i64()
        .is_some_and(|step| i16::try_from(step).is_ok() && (is_signed || step > 0));
    let exactly = |value: Value<'ctx>| value.no_wrap(is_exact && is_signed, is_exact && !is_signed);
    exactly(builder.add(first, exactly(builder.mul(narrow(lane), narrow(innermost.step)))))
}
