//! Runs many gangs on one core, with barriers as cuts in their code.
//!
//! In each *round* every gang runs until its next barrier, and leaves in its *frame* where it stopped
//! and the values that it still needs. Gangs need not stop at the same barrier.

use std::collections::HashSet;

use indexmap::IndexSet;
use warpline_abi::markers::Marker;
use warpline_llvm::AttributePlace::Parameter;
use warpline_llvm::{Block, Builder, IntPredicate, Module, Opcode, Value};

use super::Workshop;
use super::constructs::markers;
use super::lanes::{self, operations};
use super::region::Share;
use crate::Error;
use crate::gpu::analysis::memory::{constant_offset, keep_in_local};
use crate::gpu::analysis::natural_loops::Dominance;
use crate::gpu::program::is_fixed_local;

/// Frames that take more are on the heap.
const MOST_STACK_BYTES: u64 = 64 << 10;
/// A frame starts with its state: one of these, or else the number of its barrier, from 1.
const NOT_STARTED: u32 = 0;
const FINISHED: u32 = u32::MAX;

pub fn wait_for_cores<'ctx>(builder: &Builder<'_, 'ctx>, cores: Value<'ctx>) {
    let context = builder.context();
    let are_several = builder.compare(IntPredicate::Ugt, cores, context.const_i32(1));
    builder.if_then(are_several, || {
        _ = builder.call_named("__warpline_cpu_barrier", context.void(), &[])
    });
}

/// A barrier, as the edge between two blocks.
struct Cut<'ctx> {
    before: Block<'ctx>,
    after: Block<'ctx>,
    /// The blocks that lead here without another barrier.
    piece: HashSet<Block<'ctx>>,
    live: Vec<Value<'ctx>>,
}

/// Lays out a frame.
struct Frame {
    bytes: u64,
    alignment: u64,
}

impl Frame {
    fn add(&mut self, bytes: u64, alignment: u32) -> u64 {
        let offset = self.bytes.next_multiple_of(alignment.into());
        (self.bytes, self.alignment) = (offset + bytes, self.alignment.max(alignment.into()));
        offset
    }
}

/// `function` runs the gang that its parameter `own` names. Makes it run all that are its core's.
pub fn run_gangs<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    function: Value<'ctx>,
    share: Share<'ctx>,
    own: Value<'ctx>,
    width: u32,
) -> Result<(), Error> {
    let (module, context) = (workshop.module, workshop.module.context());
    let locals: Vec<_> = function
        .entry_block()
        .instructions()
        .into_iter()
        .filter(|&it| is_fixed_local(it))
        .collect();
    let returns: Vec<_> =
        function.instructions().into_iter().filter(|it| it.is(Opcode::Ret)).collect();
    let mut cuts = split(module, function);
    let start = function.entry_block();
    let entry = start.split_before(start.first_instruction().expect("it has a terminator"));
    let into_start = Builder::at_end(module, entry).branch(start);
    locals.iter().for_each(|local| local.move_before(into_start));
    if !cuts.is_empty() {
        find_live(function, start, &mut cuts, own, into_start, module);
    }

    let builder = Builder::before(module, into_start);
    let long = |value| builder.resize(value, context.i64(), false);
    let gangs = builder.udiv(
        builder.add(long(share.threads), context.const_i64((width - 1).into())),
        context.const_i64(width.into()),
    );
    let first_of = |core| builder.udiv(builder.mul(gangs, core), long(share.cores));
    let first = first_of(long(share.core));
    let count = builder.sub(first_of(builder.add(long(share.core), context.const_i64(1))), first);

    let head = entry.insert_after("gang");
    let [next, end] = ["gang.next", "gangs.end"].map(|name| function.append_block(name));
    builder.position_at_end(head);
    let index = builder.phi(context.i64(), &[]);
    let gang = builder.add(first, index).no_wrap(true, true);
    own.replace_all_uses_with(builder.resize(gang, context.i32(), false).no_wrap(true, true));
    // A return would have freed each gang's arrays of variable length.
    let grows = |it: &Value<'ctx>| it.is(Opcode::Alloca) && !locals.contains(it);
    let stack = (function.instructions().iter().any(grows))
        .then(|| builder.intrinsic("llvm.stacksave", &[context.pointer()], &[]));
    builder.position_at_end(next);
    if let Some(stack) = stack {
        builder.intrinsic("llvm.stackrestore", &[context.pointer()], &[stack]);
    }
    let following = builder.add(index, context.const_i64(1)).no_wrap(true, true);
    builder.branch_if(builder.compare(IntPredicate::Ult, following, count), head, end);
    index.add_incoming(following, next);
    into_start.erase();
    if cuts.is_empty() {
        index.add_incoming(context.const_i64(0), entry);
        for (block, target) in [(entry, head), (head, start)] {
            Builder::at_end(module, block).branch(target);
        }
        for each in returns {
            Builder::before(module, each).branch(next);
            each.erase();
        }
        Builder::at_end(module, end).return_void();
        return Ok(());
    }

    // The frames' address and size stand as placeholders until the layout is known.
    builder.position_at_end(head);
    let frame = builder.freeze(context.pointer().poison());
    let at = |builder: &Builder<'_, 'ctx>, offset| builder.offset(frame, context.const_i64(offset));
    let mut layout = Frame { bytes: 4, alignment: 8 };
    function
        .instructions()
        .into_iter()
        .filter(|&it| operations::intrinsic_among(it, ["lifetime"]).is_some())
        .for_each(Value::erase);
    for local in locals.into_iter().filter(|&it| !lanes::is_scratch(it)) {
        let bytes = module.size_of(local.allocated_type()) * local.operand(0).as_u64().unwrap_or(1);
        local.replace_and_erase(at(&builder, layout.add(bytes, local.alignment())));
    }
    let mut cases: Vec<_> = (1..).zip(cuts.iter().map(|it| it.after)).collect();
    cases.push((NOT_STARTED.into(), start));
    builder.switch(builder.load(context.i32(), frame), next, &cases);

    let has_stopped = builder.local(context.bool(), "has_stopped");
    for value in cuts.iter().flat_map(|it| it.live.iter().copied()).collect::<IndexSet<_>>() {
        let (home, local) =
            (value.block(), keep_in_local(module, value).expect("it is used after a cut"));
        let alignment = module.alignment_of(value.ty()).min(32);
        let offset = layout.add(module.size_of(value.ty()), alignment);
        for cut in cuts.iter().filter(|it| it.live.contains(&value)) {
            // Else the frame has had it since an earlier barrier.
            if cut.piece.contains(&home) {
                let builder =
                    Builder::before(module, cut.before.terminator().expect("it branches"));
                builder
                    .store(builder.load(value.ty(), local), at(&builder, offset))
                    .set_alignment(alignment);
            }
            let builder = Builder::before(
                module,
                cut.after.first_instruction().expect("it has a terminator"),
            );
            let restored = builder.load(value.ty(), at(&builder, offset));
            restored.set_alignment(alignment);
            builder.store(restored, local);
        }
    }
    let stops = (1..).zip(cuts.iter().filter_map(|it| it.before.terminator()));
    for (state, terminator) in stops.chain(returns.into_iter().map(|it| (FINISHED, it))) {
        let builder = Builder::before(module, terminator);
        builder.store(context.const_i32(state), frame);
        if state != FINISHED {
            builder.store(context.const_bool(true), has_stopped);
        }
        builder.branch(next);
        terminator.erase();
    }

    builder.position_at_end(entry);
    let stride = context.const_i64(layout.bytes.next_multiple_of(layout.alignment));
    let (frames, on_heap) = allocate(&builder, builder.mul(count, stride), layout.alignment);
    let frame_of =
        |builder: &Builder<'_, 'ctx>, index| builder.offset(frames, builder.mul(index, stride));
    builder.counted_loop(context.const_i64(0), count, context.const_i64(1), |index| {
        builder.store(context.const_i32(NOT_STARTED), frame_of(&builder, index));
    });
    let (round, again) = (builder.block().insert_after("round"), end.insert_after("round.again"));
    builder.branch(round);
    builder.position_at_end(round);
    builder.store(context.const_bool(false), has_stopped);
    builder.branch(head);
    index.add_incoming(context.const_i64(0), round);
    frame.replace_and_erase(frame_of(&Builder::before(module, frame), index));

    let done = again.insert_after("done");
    builder.position_at_end(end);
    builder.branch_if(builder.load(context.bool(), has_stopped), again, done);
    builder.position_at_end(again);
    wait_for_cores(&builder, share.cores);
    builder.branch(round);
    builder.position_at_end(done);
    builder.if_then(builder.is_not_zero(on_heap), || {
        _ = builder.call_named("__warpline_cpu_free_frames", context.void(), &[on_heap])
    });
    builder.return_void();
    Ok(())
}

/// Gives the frames' memory, and the same if it is on the heap or else null.
fn allocate<'ctx>(
    builder: &Builder<'_, 'ctx>,
    bytes: Value<'ctx>,
    alignment: u64,
) -> (Value<'ctx>, Value<'ctx>) {
    let context = builder.context();
    let local = builder.local(
        context.i8().array(bytes.as_u64().unwrap_or(u64::MAX).min(MOST_STACK_BYTES)),
        "frames",
    );
    local.set_alignment(alignment as u32);
    let fits = builder.compare(IntPredicate::Ule, bytes, context.const_i64(MOST_STACK_BYTES));
    let ask = || {
        builder.call_named(
            "__warpline_cpu_frames",
            context.pointer(),
            &[bytes, context.const_i64(alignment)],
        )
    };
    let on_heap = builder.if_else(fits, || context.null(), ask);
    (builder.select(fits, local, on_heap), on_heap)
}

/// Replaces each barrier by an edge that is the only way into its block.
fn split<'ctx>(module: &Module<'ctx>, function: Value<'ctx>) -> Vec<Cut<'ctx>> {
    let mut branches = Vec::new();
    for barrier in markers(function, Marker::Barrier) {
        let after = barrier.block();
        branches.push(Builder::at_end(module, after.split_before(barrier)).branch(after));
        barrier.erase();
    }
    let cut = |branch: Value<'ctx>| Cut {
        before: branch.block(),
        after: branch.block().successors()[0],
        piece: HashSet::new(),
        live: Vec::new(),
    };
    branches.into_iter().map(cut).collect()
}

/// Fills in each cut's piece and live values. What is the same for all gangs moves before `shared` instead.
fn find_live<'ctx>(
    function: Value<'ctx>,
    start: Block<'ctx>,
    cuts: &mut [Cut<'ctx>],
    gang: Value<'ctx>,
    shared: Value<'ctx>,
    module: &Module<'ctx>,
) {
    let resumptions: HashSet<_> = cuts.iter().map(|it| it.after).collect();
    for cut in cuts.iter_mut() {
        let mut pending = vec![cut.before];
        while let Some(block) = pending.pop() {
            if cut.piece.insert(block) && !resumptions.contains(&block) {
                pending.extend(block.predecessors());
            }
        }
    }
    let mut common = HashSet::new();
    for value in Dominance::new(function).blocks().into_iter().skip(1).flat_map(Block::instructions)
    {
        let is_common =
            |it: &Value<'ctx>| *it != gang && (!it.is_instruction() || common.contains(it));
        if value.operands().iter().all(is_common)
            && can_run_early(module, value, value.block() == start)
        {
            common.insert(value);
        }
        let blocks = live_at_start_of(value);
        let crosses = cuts.iter().any(|cut| blocks.contains(&cut.after));
        if common.contains(&value) && (crosses || value.block() == start) {
            hoist(value, shared);
        } else if crosses {
            cuts.iter_mut()
                .filter(|cut| blocks.contains(&cut.after))
                .for_each(|cut| cut.live.push(value));
        }
    }
}

fn live_at_start_of(value: Value) -> HashSet<Block> {
    let (mut blocks, mut pending) = (HashSet::new(), Vec::new());
    for user in value.users() {
        match user.is(Opcode::Phi) {
            true => pending
                .extend(user.incoming().into_iter().filter(|it| it.0 == value).map(|it| it.1)),
            false => pending.push(user.block()),
        }
    }
    while let Some(block) = pending.pop() {
        if block != value.block() && blocks.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    blocks
}

/// `always_runs` says that every gang gets to the instruction, unless the program ends.
fn can_run_early<'ctx>(module: &Module<'ctx>, instruction: Value<'ctx>, always_runs: bool) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        _ if instruction.is_terminator() => false,
        Some(Load) => {
            let (base, offset) = constant_offset(module, instruction.operand(0));
            let place = base.is_parameter().then(|| Parameter(base.parameter_index()));
            let size = place.filter(|&it| base.function().has_attribute(it, "readonly"));
            let size =
                size.and_then(|it| base.function().attribute(it, "dereferenceable")?.number());
            let end = u64::try_from(offset).ok().map(|it| it + module.size_of(instruction.ty()));
            operations::is_plain(instruction)
                && end.zip(size).is_some_and(|(end, size)| end <= size)
        }
        Some(UDiv | SDiv | URem | SRem) => {
            let mut earlier = std::iter::successors(instruction.previous(), |it| it.previous());
            always_runs && earlier.all(|it| !it.is_call() || it.callee().is_intrinsic())
        }
        Some(Call) => operations::widened_intrinsic(instruction).is_some(),
        None
        | Some(Phi | Alloca | Store | Fence | AtomicRMW | AtomicCmpXchg | VAArg | LandingPad) => {
            false
        }
        Some(_) => true,
    }
}

fn hoist<'ctx>(value: Value<'ctx>, place: Value<'ctx>) {
    if value.is_instruction() && value.block() != place.block() {
        value.operands().into_iter().for_each(|operand| hoist(operand, place));
        value.set_metadata("noundef", None);
        value.move_before(place);
    }
}
