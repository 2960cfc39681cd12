//! What the analyses know of the support routines before those are linked.

use warpline_abi::markers::Marker;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::gpu::WIDE_PRODUCT;
use warpline_llvm::{Opcode, Ordering, Value};

use super::serial_regions::inline_always;
use super::state::has_own_state;
use crate::gpu::analysis::call_graph::CallGraph;
use crate::gpu::library::{math, unified_heap};
use crate::gpu::program::{Program, external_callee, marker_of};

/// The value of LLVM's `memory` attribute for a function that touches no memory.
const NO_MEMORY: u64 = 0;
/// The same for one that reads only what the program cannot reach, such as a thread's OpenMP state.
const READS_HIDDEN_MEMORY: u64 = 1 << 2;

/// Routines that only read the thread's state, and that give every thread of a team the same answer in
/// its serial code.
const QUERIES: [&str; 14] = [
    Marker::ThreadNumber.name(),
    Marker::ThreadCount.name(),
    "omp_get_thread_num",
    "omp_get_num_threads",
    "omp_get_team_num",
    "omp_get_num_teams",
    "omp_get_thread_limit",
    "omp_get_max_threads",
    "omp_get_level",
    "omp_get_active_level",
    "omp_in_parallel",
    "omp_get_device_num",
    "omp_get_num_devices",
    "omp_get_initial_device",
];

/// Routines that change what later parallel regions inherit.
pub const SETTERS: [&str; 5] = [
    "omp_set_default_device",
    "omp_set_num_threads",
    "omp_set_schedule",
    "omp_set_max_active_levels",
    "omp_set_default_allocator",
];

/// Routines that touch no memory that the program shares between threads.
const BOOKKEEPING: [&str; 16] = [
    Marker::Barrier.name(),
    Marker::SingleBegin.name(),
    Marker::SingleEnd.name(),
    Marker::Place.name(),
    "__gpu_save",
    "__gpu_restore",
    "__gpu_enter_task",
    super::schedules::START,
    "__gpu_begin_schedule",
    "__gpu_next_team_chunk",
    "__gpu_next_chunk",
    "__gpu_stack_push",
    "__gpu_stack_save",
    "__gpu_stack_restore",
    "__gpu_fail",
    "__gpu_stop",
];

/// Gives the declaration of a support routine its attributes.
pub fn describe(function: Value) {
    let name = function.name();
    function.add_attribute(Function, "nounwind");
    let memory = match QUERIES.contains(&name.as_str()) {
        true => Some(READS_HIDDEN_MEMORY),
        false => math::is_pure(&name).then_some(NO_MEMORY),
    };
    if let Some(memory) = memory {
        function.add_number_attribute(Function, "memory", memory);
        function.add_attribute(Function, "willreturn");
        function.remove_attribute(Function, "convergent");
    } else if matches!(&*name, "__gpu_fail" | "__gpu_stop") {
        function.add_attribute(Function, "noreturn");
    } else if name.starts_with("__warpline_") || name.starts_with("__gpu_") {
        function.add_attribute(Function, "convergent");
        function.add_attribute(Function, "nomerge");
    }
}

/// Whether a call has no effect and gives all threads the same result for the same arguments.
pub fn is_repeatable(call: Value) -> bool {
    let Some(callee) = call.called_function() else {
        let is_assembly = call.is_call() && call.callee().is_inline_assembly();
        return is_assembly && call.callee().assembly_text().starts_with(WIDE_PRODUCT);
    };
    callee.attribute(Function, "memory").and_then(|it| it.number()) == Some(NO_MEMORY)
        || callee.is_declaration() && QUERIES.contains(&callee.name().as_str())
}

/// Whether an instruction starts a call through the kernel's mailbox.
pub fn calls_host(instruction: Value) -> bool {
    let callers = [
        Marker::ReverseRequest.name(),
        "omp_set_num_teams",
        "omp_set_teams_thread_limit",
        "rand",
        "srand",
    ];
    external_callee(instruction).is_some_and(|name| {
        callers.contains(&name.as_str()) || name.starts_with(unified_heap::PREFIX)
    }) || crate::gpu::library::printing::writes_on_host(instruction)
}

pub fn touches_no_shared_memory(call: Value) -> bool {
    let is_listed = |name: String| {
        let intrinsics =
            ["lifetime", "assume", "experimental.noalias", "stacksave", "stackrestore"];
        let is_intrinsic = |rest: &str| intrinsics.iter().any(|it| rest.starts_with(it));
        BOOKKEEPING.contains(&name.as_str())
            || name.starts_with(crate::gpu::checks::PREFIX)
            || name.strip_prefix("llvm.").is_some_and(is_intrinsic)
    };
    is_repeatable(call) || external_callee(call).is_some_and(is_listed)
}

/// Whether an instruction in a parallel region may make its threads meet at a barrier.
pub fn may_wait_for_team(instruction: Value) -> bool {
    use Marker::{Barrier, Broadcast, CancelBarrier, Reduce, Scan};
    matches!(marker_of(instruction), Some(Barrier | CancelBarrier | Broadcast | Reduce | Scan))
        || external_callee(instruction).is_some_and(|name| name == super::schedules::START)
}

/// Whether an instruction calls a routine that takes a lock. A reduction's routine may.
pub fn takes_lock(instruction: Value) -> bool {
    let lockers = [Marker::CriticalBegin.name(), "__gpu_reduce", "__cxa_guard_acquire"];
    external_callee(instruction)
        .is_some_and(|name| lockers.contains(&name.as_str()) || name.ends_with("_lock"))
}

/// Whether an instruction may make visible what another thread has written.
pub fn may_synchronise(instruction: Value) -> bool {
    use Marker::{CriticalBegin, DoacrossWait, OrderedBegin, Parallel};
    let is_lock = |name: String| name.starts_with("omp_") && name.ends_with("_lock");
    let is_hardware_barrier = |callee: Value| {
        callee.is_intrinsic()
            && callee.has_attribute(Function, "convergent")
            && !callee.has_attribute(Function, "memory")
    };
    may_wait_for_team(instruction)
        || matches!(
            marker_of(instruction),
            Some(CriticalBegin | DoacrossWait | OrderedBegin | Parallel)
        )
        || external_callee(instruction).is_some_and(is_lock)
        || instruction.called_function().is_some_and(is_hardware_barrier)
        || instruction.is(Opcode::Fence)
        || !matches!(instruction.ordering(), Ordering::NotAtomic | Ordering::Relaxed)
}

/// Marks for inlining each function that depends on its thread's OpenMP state, unless it is recursive.
/// The state then folds to constants, and a kernel's parallel regions all stand in its own body.
pub fn inline_users_of_state(program: &Program) {
    let graph = CallGraph::new(program);
    let uses_state = |instruction| {
        external_callee(instruction).is_some_and(|name| {
            let is_heap =
                matches!(&*name, "__gpu_malloc" | "__gpu_free" | "__gpu_fail" | "__gpu_stop");
            !is_heap
                && ["__warpline_", "__gpu_", "omp_", "ompc_"].iter().any(|it| name.starts_with(it))
        })
    };
    for function in graph.functions_reaching(uses_state) {
        if graph.is_recursive(function) {
            function.remove_attribute(Function, "alwaysinline");
            function.add_attribute(Function, "noinline");
        } else if !has_own_state(function) {
            inline_always(function);
        }
    }
}
