//! Moves the locals that other threads can reach out of a thread's private memory.
//!
//! A kernel's own locals go to shared memory while they fit. The rest, and those of parallel regions
//! and of recursive functions, go to a stack in global memory.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use warpline_abi::image::{Extra, UNBOUNDED};
use warpline_abi::markers::Marker;
use warpline_abi::stack::FOOTER_BYTES;
use warpline_llvm::gpu::AddressSpace;
use warpline_llvm::{Builder, Opcode, Value};

use super::escape::{Analysis, Reason};
use super::parallel::Parallel;
use super::{extras, loops, reductions, scans};
use crate::gpu::analysis::call_graph::{CallGraph, reachable_instructions};
use crate::gpu::contract::{Mode, allocator};
use crate::gpu::finish::stack;
use crate::gpu::finish::stack::locals::{self, fixed_bytes, replace_local};
use crate::gpu::plan::{Plan, SharedLocal};
use crate::gpu::program::{
    Program, external_callee, is_fixed_local, is_intrinsic_call, is_kernel, source_name,
};

/// Shared memory that is kept for broadcasts, schedules and the orders of generic mode.
const RESERVED_SHARED_BYTES: u64 = 1024;
const STACK_ALIGNMENT: u64 = 16;
const PUSH: &str = "__gpu_stack_push";
const RESTORE: &str = "__gpu_stack_restore";

pub fn analysis<'p, 'ctx>(program: &'p Program<'p, 'ctx>) -> Analysis<'p, 'ctx> {
    let forks = program.kernels().into_iter().flat_map(Parallel::outermost);
    Analysis { program, forks: forks.map(|parallel| parallel.marker).collect() }
}

pub fn share_locals(program: &Program, plans: &mut [Plan]) {
    // Such a parameter is a local too, and may escape. LLVM drops the copies that stay private.
    for function in program.module.definitions() {
        locals::copy_objects_passed_by_value(program, function);
    }
    let escaping = find_escaping(program, plans);
    let mut stacked = IndexMap::<_, Vec<_>>::new();
    let mut moved = Vec::new();
    for plan in plans.iter_mut() {
        let kernel = plan.kernel(program);
        let instructions = reachable_instructions(kernel);
        let taken = RESERVED_SHARED_BYTES
            + reductions::shared_bytes(program, &instructions)
            + loops::shared_bytes(&instructions)
            + scans::shared_bytes(program, &instructions)
            + shared_variable_bytes(program, &instructions);
        let mut room = program.target.most_shared_bytes().saturating_sub(taken);
        let mut locals: Vec<_> =
            instructions.into_iter().filter(|it| escaping.contains_key(it)).collect();
        locals.sort_by_key(|&local| fixed_bytes(program, local));
        for local in locals {
            let bytes = fixed_bytes(program, local);
            let padded = bytes
                .map(|bytes| bytes.next_multiple_of(STACK_ALIGNMENT.max(local.alignment().into())));
            let fitting = padded.filter(|&bytes| local.function() == kernel && bytes <= room);
            plan.shared_locals.push(SharedLocal {
                name: source_name(local),
                bytes,
                reason: escaping[&local],
                is_on_stack: fitting.is_none(),
            });
            match fitting {
                Some(bytes) => {
                    room -= bytes;
                    moved.push(local);
                }
                None => stacked.entry(local.function()).or_default().push(local),
            }
        }
    }
    for local in moved {
        let ty = local.allocated_type().array(local.operand(0).as_u64().unwrap_or(1));
        replace_local(
            local,
            program.add_shared(
                &crate::fortran::name_with_shape(local),
                ty,
                local.alignment().max(STACK_ALIGNMENT as u32),
            ),
        );
    }
    for (function, locals) in stacked {
        move_to_stack(program, function, locals.into_iter().collect());
    }
    let graph = CallGraph::new(program);
    let mut growing = HashSet::new();
    for plan in plans.iter_mut() {
        let kernel = plan.kernel(program);
        let in_regions: IndexSet<_> =
            Parallel::outermost(kernel).into_iter().flat_map(Parallel::instructions).collect();
        plan.facts.team_stack = stack_bytes(&graph, reachable_instructions(kernel));
        plan.facts.thread_stack = stack_bytes(&graph, in_regions);
        if plan.facts.team_stack == UNBOUNDED {
            let is_move =
                |&it: &Value| external_callee(it).is_some_and(|it| it == PUSH || it == RESTORE);
            growing.extend(reachable_instructions(kernel).into_iter().filter(is_move));
        }
    }
    // A function may serve a bounded kernel too, so that one's stacks must be described as well.
    for plan in plans {
        let mut instructions = reachable_instructions(plan.kernel(program)).into_iter();
        plan.sharing_stacks_grow = instructions.any(|it| growing.contains(&it));
    }
    for call in growing {
        call.set_operand(call.arguments().len() - 1, program.context().const_bool(true));
    }
}

/// Describes the first blocks of a kernel's sharing stacks, and returns the others when it ends.
pub fn open_and_close_stacks(program: &Program, plan: &mut Plan) {
    if !plan.sharing_stacks_grow {
        return;
    }
    let [pool, limit] =
        [Extra::StackPool, Extra::SharingStackLimit].map(|it| extras::add(program, plan, it));
    let (context, kernel) = (program.context(), plan.kernel(program));
    let has_thread_stacks = context.const_bool(plan.facts.thread_stack > 0);
    let may_hold_lock = context.const_bool(stack::may_hold_lock(kernel));
    program.call(
        &extras::after_start(program, kernel),
        "__gpu_open_sharing_stacks",
        &[kernel.parameter(pool), kernel.parameter(limit), has_thread_stacks, may_hold_lock],
    );
    for exit in kernel.instructions().into_iter().filter(|it| it.is(Opcode::Ret)) {
        program.call(&program.before(exit), "__gpu_close_sharing_stacks", &[has_thread_stacks]);
    }
}

fn find_escaping<'ctx>(
    program: &Program<'_, 'ctx>,
    plans: &[Plan],
) -> HashMap<Value<'ctx>, Reason> {
    let mut escaping = HashMap::new();
    for marker in program.markers(Marker::Place) {
        let local = marker.operand(0).underlying_object();
        let wants_team = marker.operand(1).as_u64().is_some_and(|it| allocator::TEAM.contains(&it));
        if wants_team && is_fixed_local(local) && is_kernel(local.function()) {
            escaping.insert(local, Reason::Placed);
        }
        marker.erase();
    }
    let analysis = analysis(program);
    let kernels =
        plans.iter().filter(|plan| plan.mode != Mode::Serial).map(|plan| plan.kernel(program));
    let locals: HashSet<_> =
        kernels.flat_map(reachable_instructions).filter(|it| it.is(Opcode::Alloca)).collect();
    escaping.extend(
        locals.into_iter().filter_map(|local| Some((local, analysis.trace(local).escape?))),
    );
    escaping
}

/// The bytes of the variables in shared memory that these instructions name.
pub fn shared_variable_bytes<'ctx>(
    program: &Program<'_, 'ctx>,
    instructions: &[Value<'ctx>],
) -> u64 {
    let shared = program.target.address_space(AddressSpace::Shared);
    let objects = instructions.iter().flat_map(|it| it.operands()).map(Value::underlying_object);
    let variables: HashSet<_> =
        objects.filter(|it| it.is_variable() && it.ty().address_space() == shared).collect();
    let bytes = |variable: Value<'ctx>| {
        program
            .module
            .size_of(variable.value_type())
            .max(1)
            .next_multiple_of(variable.alignment().max(1).into())
    };
    variables.into_iter().map(bytes).sum()
}

/// The stack is released when the function returns, and where it leaves the scope of a VLA.
fn move_to_stack<'ctx>(
    program: &Program<'_, 'ctx>,
    function: Value<'ctx>,
    locals: IndexSet<Value<'ctx>>,
) {
    let context = program.context();
    let save = |builder: &Builder<'_, 'ctx>| {
        program.ask(builder, "__gpu_stack_save", context.pointer(), &[])
    };
    let can_grow = context.const_bool(false);
    let restore = |before, top| program.call(&program.before(before), RESTORE, &[top, can_grow]);
    let start = program.after_locals(function);
    let top = save(&start);
    for instruction in function.instructions() {
        if instruction.is(Opcode::Ret) && !is_kernel(function) {
            restore(instruction, top);
        } else if is_intrinsic_call(instruction, "llvm.stacksave") {
            let top = save(&program.before(instruction));
            let ends = instruction.users().into_iter();
            ends.filter(|&it| is_intrinsic_call(it, "llvm.stackrestore"))
                .for_each(|end| restore(end, top));
        }
    }
    for local in locals {
        let builder = if is_fixed_local(local) {
            Builder::after(program.module, top)
        } else {
            program.before(local)
        };
        let [bytes, alignment, file, line] = locals::describe(program, &builder, local);
        let arguments = [bytes, alignment, file, line, can_grow];
        let address = program.ask(&builder, PUSH, context.pointer(), &arguments);
        if program.options.checked {
            crate::gpu::checks::name_local(program, &builder, local, [address, bytes]);
        }
        replace_local(local, address);
    }
}

/// A bound on the stack that these instructions use.
fn stack_bytes<'ctx>(
    graph: &CallGraph<'ctx>,
    instructions: impl IntoIterator<Item = Value<'ctx>>,
) -> u64 {
    let bound = |push: Value<'ctx>| {
        let runs_once =
            push.block() == push.function().entry_block() && !graph.is_recursive(push.function());
        let bytes = push.operand(0).as_u64().filter(|_| runs_once)? + push.operand(1).as_u64()?;
        Some(bytes.next_multiple_of(STACK_ALIGNMENT))
    };
    let pushes =
        instructions.into_iter().filter(|&it| external_callee(it).is_some_and(|name| name == PUSH));
    match pushes.map(bound).sum::<Option<u64>>() {
        None => UNBOUNDED,
        Some(0) => 0,
        Some(bytes) => bytes + FOOTER_BYTES,
    }
}
