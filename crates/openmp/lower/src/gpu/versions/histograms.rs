//! Gives each team its own copy, in shared memory, of a small array of counters.
//!
//! If a kernel does nothing with an array but add to it atomically, and ignores the old values, nobody
//! can tell when the additions happen. So each team counts by itself and adds its totals at the end.

use warpline_llvm::AttributePlace::Parameter;
use warpline_llvm::gpu::{Axis, Index};
use warpline_llvm::{AtomicOperation, Builder, Opcode, Ordering, Value};

use crate::gpu::contract::Mode;
use crate::gpu::execution::sharing::shared_variable_bytes;
use crate::gpu::plan::Plan;
use crate::gpu::program::Program;

const MOST_BINS: u64 = 2048;
const BIN_BYTES: u64 = 4;

/// Every thread of the kernel must reach its one `ret`, as all do in SPMD mode.
pub fn privatise<'ctx>(program: &Program<'_, 'ctx>, plan: &mut Plan, kernel: Value<'ctx>) {
    let instructions = kernel.instructions();
    let exits: Vec<_> = instructions.iter().copied().filter(|it| it.is(Opcode::Ret)).collect();
    let ([exit], Mode::Spmd | Mode::ThreadsAreTeams) = (&exits[..], plan.mode) else { return };
    // Few iterations for each team would not repay the copy, so the launch must be able to choose many.
    if plan.facts.division != warpline_abi::image::Division::Threads {
        return;
    }
    let mut room = (program.target.most_shared_bytes() / 2)
        .saturating_sub(shared_variable_bytes(program, &instructions));
    for array in kernel.parameters() {
        let is_apart = kernel.has_attribute(Parameter(array.parameter_index()), "noalias");
        let counts = is_apart.then(|| counts_in(program, array)).flatten().unwrap_or_default();
        if let Some(bins) =
            count_bins(&counts).filter(|bins| *bins <= MOST_BINS && bins * BIN_BYTES <= room)
        {
            room -= bins * BIN_BYTES;
            count_in_shared_memory(program, array, &counts, bins, *exit);
            plan.facts.waves = 1;
            plan.histograms.insert(plan.arguments[array.parameter_index()].0.clone());
        }
    }
}

/// An addition to the counter at `index + shift`.
struct Count<'ctx> {
    addition: Value<'ctx>,
    index: Value<'ctx>,
    shift: i64,
}

/// Every use of an array, if it is only counted in. A lower bound in Fortran adds a constant step.
fn counts_in<'ctx>(program: &Program<'_, 'ctx>, array: Value<'ctx>) -> Option<Vec<Count<'ctx>>> {
    let (mut counts, mut pending) = (Vec::new(), vec![(array, None, 0i64)]);
    while let Some((address, index, bytes)) = pending.pop() {
        for user in address.users() {
            if user.is(Opcode::GetElementPtr) && user.operand_count() == 2 {
                let size = program.module.size_of(user.indexed_type()) as i64;
                let (variable, constant) = split(user.operand(1), size)?;
                (index.is_none() || variable.is_none()).then_some(())?;
                pending.push((user, index.or(variable), bytes.checked_add(constant)?));
                continue;
            }
            let only_counts = user.atomic_operation() == Some(AtomicOperation::Add)
                && user.ordering() == Ordering::Relaxed
                && user.ty() == program.context().i32()
                && !user.is_used();
            (only_counts && bytes % BIN_BYTES as i64 == 0).then_some(())?;
            counts.push(Count { addition: user, index: index?, shift: bytes / BIN_BYTES as i64 });
        }
    }
    Some(counts)
}

/// `step * scale` as an index of counters, if it varies, and a constant number of bytes.
fn split(step: Value, scale: i64) -> Option<(Option<Value>, i64)> {
    if let Some(steps) = step.as_i64() {
        return Some((None, steps.checked_mul(scale)?));
    }
    // Only at the width of an address does the arithmetic wrap as the address does.
    let is_binary = [Opcode::Add, Opcode::Mul, Opcode::Shl].into_iter().any(|it| step.is(it));
    let by = (is_binary && step.ty().bits() == 64).then(|| step.operand(1).as_i64()).flatten();
    let Some(by) = by else { return (scale == BIN_BYTES as i64).then_some((Some(step), 0)) };
    if step.is(Opcode::Add) {
        let (index, bytes) = split(step.operand(0), scale)?;
        return Some((index, bytes.checked_add(by.checked_mul(scale)?)?));
    }
    let factor = if step.is(Opcode::Mul) { by } else { 1i64.checked_shl(by.try_into().ok()?)? };
    split(step.operand(0), scale.checked_mul(factor)?)
}

/// How many counters these can reach, if none lies before the array's start.
fn count_bins(counts: &[Count]) -> Option<u64> {
    let end = |count: &Count| {
        let (least, most) = bounds(count.index)?;
        (least.checked_add(count.shift)? >= 0).then_some(())?;
        u64::try_from(most.checked_add(count.shift)?.checked_add(1)?).ok()
    };
    counts.iter().map(end).collect::<Option<Vec<_>>>()?.into_iter().max()
}

fn bounds(index: Value) -> Option<(i64, i64)> {
    if !index.is(Opcode::SExt) {
        return Some((0, greatest(index)?.try_into().ok()?));
    }
    let half = 1i64.checked_shl(index.operand(0).ty().bits() - 1)?;
    Some((-half, half - 1))
}

/// A bound on an integer, taken as unsigned, from the last operations that made it.
fn greatest(value: Value) -> Option<u64> {
    let all_ones = |it: Value| u64::MAX.checked_shr(64u32.checked_sub(it.ty().bits())?);
    let of_operand = || greatest(value.operand(0)).or_else(|| all_ones(value.operand(0)));
    match value.opcode() {
        None => value.as_u64(),
        Some(Opcode::ZExt) => of_operand(),
        Some(Opcode::And) => value.operand(1).as_u64(),
        Some(Opcode::URem) => value.operand(1).as_u64()?.checked_sub(1),
        Some(Opcode::UDiv) => of_operand()?.checked_div(value.operand(1).as_u64()?),
        Some(Opcode::LShr) => {
            of_operand()?.checked_shr(value.operand(1).as_u64()?.try_into().ok()?)
        }
        _ => None,
    }
}

fn count_in_shared_memory<'ctx>(
    program: &Program<'_, 'ctx>,
    array: Value<'ctx>,
    counts: &[Count<'ctx>],
    bins: u64,
    exit: Value<'ctx>,
) {
    let (context, target) = (program.context(), program.target);
    let counter = context.i32();
    let own = program.add_shared("histogram", counter.array(bins), 1);
    for &Count { addition, index, shift } in counts {
        let builder = program.before(addition);
        let bin = builder.add(index, index.ty().const_int(shift as u64));
        addition.set_operand(0, builder.element_address(counter, own, &[bin]));
    }
    let for_each_bin = |builder: &Builder<'_, 'ctx>, body: &dyn Fn(Value<'ctx>)| {
        let [thread, threads] =
            [Index::Thread(Axis::X), Index::TeamSize(Axis::X)].map(|it| target.index(builder, it));
        let branch = builder.counted_loop(thread, counter.const_int(bins), threads, body);
        crate::gpu::execution::loops::forbid_unrolling(program, branch);
    };

    let start = program.after_locals(array.function());
    for_each_bin(&start, &|bin| {
        start.store(counter.zero(), start.element_address(counter, own, &[bin]));
    });
    target.barrier(&start);

    let end = program.before(exit);
    target.barrier(&end);
    for_each_bin(&end, &|bin| {
        let total = end.load(counter, end.element_address(counter, own, &[bin]));
        // A bin that nothing counted in may lie outside the array.
        end.if_then(end.is_not_zero(total), || {
            let original = end.element_address(counter, array, &[bin]);
            end.atomic_update(AtomicOperation::Add, original, total, Ordering::Relaxed);
        });
    });
}
