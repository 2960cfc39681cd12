//! Lowers the regions that one thread simply runs: `teams`, since the launch makes the teams, and tasks.

use warpline_abi::markers::Marker;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Value};

use crate::Error;
use crate::gpu::contract::THREAD_BYTES;
use crate::gpu::program::Program;

/// A task's storage is aligned to this, and follows a header of this size that holds its flags.
const TASK_HEADER_BYTES: u64 = 16;

pub fn lower(program: &Program) -> Result<(), Error> {
    for teams in program.markers(Marker::Teams) {
        call_region(&program.before(teams), teams.operand(0), &teams.arguments()[4..]);
        teams.erase();
    }
    for lanes in program.markers(Marker::Lanes) {
        call_region(&program.before(lanes), lanes.operand(0), &lanes.arguments()[1..]);
        lanes.erase();
    }
    program.markers(Marker::TaskNew).into_iter().for_each(|new| allocate_task(program, new));
    program.markers(Marker::Task).into_iter().for_each(|task| run_task(program, task));
    program.verify_in_tests()
}

/// Calls a region, which will be inlined.
pub fn call_region<'ctx>(
    builder: &Builder<'_, 'ctx>,
    region: Value<'ctx>,
    arguments: &[Value<'ctx>],
) {
    inline_always(region);
    builder.call(region, arguments);
}

pub fn inline_always(function: Value) {
    function.remove_attribute(Function, "noinline");
    function.add_attribute(Function, "alwaysinline");
}

/// Writes `inside` between saving and restoring the thread's OpenMP state.
pub fn keeping_state<'ctx>(
    program: &Program<'_, 'ctx>,
    builder: &Builder<'_, 'ctx>,
    inside: impl FnOnce(),
) {
    let saved = program.opaque_local(builder, THREAD_BYTES, "saved");
    program.call(builder, "__gpu_save", &[saved]);
    inside();
    program.call(builder, "__gpu_restore", &[saved]);
}

fn allocate_task<'ctx>(program: &Program<'_, 'ctx>, marker: Value<'ctx>) {
    let (context, builder) = (program.context(), program.before(marker));
    let header_bytes = context.const_i64(TASK_HEADER_BYTES);
    let bytes = builder.add(marker.operand(1), header_bytes);
    let header = match bytes.as_u64() {
        Some(bytes) => builder.local(context.i8().array(bytes), "task"),
        None => builder.dynamic_local(context.i8(), bytes),
    };
    header.set_alignment(TASK_HEADER_BYTES as u32);
    builder.store(marker.operand(2), header);
    marker.replace_and_erase(builder.offset(header, header_bytes));
}

pub fn task_flags<'ctx>(
    program: &Program<'_, 'ctx>,
    builder: &Builder<'_, 'ctx>,
    task: Value<'ctx>,
) -> Value<'ctx> {
    let context = program.context();
    builder.load(
        context.i32(),
        builder.offset(task, context.const_i64(TASK_HEADER_BYTES.wrapping_neg())),
    )
}

fn run_task<'ctx>(program: &Program<'_, 'ctx>, marker: Value<'ctx>) {
    let (builder, task) = (program.before(marker), marker.operand(1));
    keeping_state(program, &builder, || {
        program.call(&builder, "__gpu_enter_task", &[task_flags(program, &builder, task)]);
        call_region(&builder, marker.operand(0), &[&[task], &marker.arguments()[4..]].concat());
    });
    marker.erase();
}
