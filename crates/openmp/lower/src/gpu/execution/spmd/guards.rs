//! Makes the other threads skip the serial code that is the main thread's alone.

use std::collections::{HashMap, HashSet};

use warpline_llvm::gpu::{Axis, Index};
use warpline_llvm::{Block, Builder, Opcode, Value};

use super::slice::Slice;
use crate::gpu::analysis::memory::keep_in_local;
use crate::gpu::execution::parallel::Parallel;
use crate::gpu::program::Program;

pub fn insert<'ctx>(
    program: &Program<'_, 'ctx>,
    slice: &Slice<'ctx>,
    barriers: &HashSet<Value<'ctx>>,
) {
    let kernel = slice.kernel;
    let mut main_only = kernel.instructions();
    main_only.retain(|&it| !slice.is_common(it));
    let blocks = slice.common_blocks();
    let contents: Vec<_> = blocks.iter().map(|block| block.instructions()).collect();
    let skips: Vec<_> = blocks.iter().filter_map(|&it| Some((it, skip_of(slice, it)?))).collect();

    let start = program.after_locals(kernel);
    let is_main = start.is_zero(program.target.index(&start, Index::Thread(Axis::X)));
    // Splitting leaves a block with its last instructions, so this keeps track of where each starts.
    let mut heads = HashMap::new();
    let mut ends = HashMap::new();
    for (block, target) in skips {
        let Some(terminator) = block.terminator() else { continue };
        let builder = program.before(terminator);
        builder.cut();
        heads.insert(block, builder.block());
        let target =
            target.map_or_else(|| write_exit(program, kernel), |it| *heads.get(&it).unwrap_or(&it));
        ends.insert(terminator, builder.branch_if(is_main, block, target));
        for phi in target.phis() {
            phi.add_incoming(phi.ty().undefined(), builder.block());
        }
    }

    // The main thread's instructions sink to the next barrier, region or branch, to share one guard.
    for instructions in contents {
        let mut run = Vec::new();
        for instruction in instructions.into_iter().filter(|it| !it.is(Opcode::Phi)) {
            let place = *ends.get(&instruction).unwrap_or(&instruction);
            let has_barrier = barriers.contains(&instruction);
            if has_barrier || instruction.is_terminator() || Parallel::of(instruction).is_some() {
                guard(program, is_main, std::mem::take(&mut run), place);
            }
            if has_barrier {
                program.target.barrier(&program.before(place));
            }
            if !slice.is_common(instruction) && !instruction.is_terminator() {
                run.push(instruction);
            }
        }
    }
    // The other threads' paths bypass the definition of a main thread's value.
    for value in main_only.into_iter().filter(|it| !it.ty().is_void()) {
        keep_in_local(program.module, value);
    }
}

/// Where the other threads go when the main thread leaves a block by itself: to a block, or to the
/// kernel's end. Nothing if they all leave it together.
fn skip_of<'ctx>(slice: &Slice<'ctx>, block: Block<'ctx>) -> Option<Option<Block<'ctx>>> {
    let (successors, meeting_point) = (block.successors(), slice.meeting_point(block));
    let is_return = block.terminator().is_some_and(|it| it.is(Opcode::Ret));
    let is_direct = matches!(successors[..], [only] if Some(only) == meeting_point);
    (!is_return && !is_direct && !slice.is_common_choice(block)).then_some(meeting_point)
}

fn write_exit<'ctx>(program: &Program<'_, 'ctx>, kernel: Value<'ctx>) -> Block<'ctx> {
    let exit = kernel.append_block("finished");
    Builder::at_end(program.module, exit).return_void();
    exit
}

fn guard<'ctx>(
    program: &Program<'_, 'ctx>,
    is_main: Value<'ctx>,
    run: Vec<Value<'ctx>>,
    before: Value<'ctx>,
) {
    if !run.is_empty() {
        let builder = program.before(before);
        builder.if_then(is_main, || run.into_iter().for_each(|it| it.move_to_end(builder.block())));
    }
}
