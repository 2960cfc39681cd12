//! What a checked build tells the simulator of a kernel's tasks. They run at once, so without this it
//! could not know which of them are unordered.
//!
//! Each note is a call that may touch any memory, which keeps the accesses of two tasks apart, and in the
//! end a comment in the PTX. `docs/simulator.md` lists them.

use warpline_abi::markers::{Dependence, Marker};
use warpline_llvm::{Builder, Opcode, Ordering, Value};

use super::execution::parallel::Parallel;
use super::finish::stack::locals::fixed_bytes;
use super::program::{
    Program, external_callee, is_fixed_local, is_intrinsic_call, marker_of, source_name,
};

const TASK: &str = "__gpu_note_task";
const LOCAL: &str = "__gpu_note_local";
/// Keeps what a task captures in memory, until the locals have their notes.
const PIN: &str = "__gpu_note_capture";

fn note<'ctx>(
    program: &Program<'_, 'ctx>,
    builder: &Builder<'_, 'ctx>,
    (routine, text): (&str, &str),
    operands: &[Value<'ctx>],
) {
    let integer = program.context().i64();
    let mut arguments = vec![program.module.add_c_string(text)];
    arguments.extend((0..3).map(|index| match operands.get(index) {
        Some(&it) if it.ty().is_pointer() => builder.cast(Opcode::PtrToInt, it, integer),
        Some(&it) => builder.resize(it, integer, false),
        None => integer.zero(),
    }));
    program.call(builder, routine, &arguments);
}

/// Runs while the tasks are still markers.
pub fn note_tasks(program: &Program) {
    if program.markers(Marker::Task).is_empty() {
        return;
    }
    let context = program.context();
    let event = |builder, name| note(program, &builder, (TASK, name), &[]);
    let is_given = |list: Value| context.const_i64((!list.is_zero()).into());
    for instruction in program.instructions() {
        let (before, after) =
            (|| program.before(instruction), || Builder::after(program.module, instruction));
        let operand = |index| instruction.operand(index);
        match marker_of(instruction) {
            Some(Marker::Task) => {
                for &capture in
                    instruction.arguments()[4..].iter().filter(|it| it.ty().is_pointer())
                {
                    program.call(&before(), PIN, &[capture]);
                }
                let flags =
                    super::execution::serial_regions::task_flags(program, &before(), operand(1));
                note(
                    program,
                    &before(),
                    (TASK, "begin"),
                    &[is_given(operand(3)), operand(2), flags],
                );
                event(after(), "end");
            }
            Some(Marker::Depend) => {
                note(program, &before(), (TASK, "depend"), &[operand(1), operand(2)])
            }
            // A device's object holds nothing, so it is taken to name everything.
            Some(Marker::DependOnObject) => note(
                program,
                &before(),
                (TASK, "depend"),
                &[context.const_i64(Dependence::AllMemory as u64)],
            ),
            Some(Marker::TaskWait) if operand(0).is_zero() => event(before(), "wait"),
            Some(Marker::TaskWait) => {
                note(program, &before(), (TASK, "begin"), &[context.const_i64(1), operand(1)]);
                event(before(), "end");
            }
            Some(Marker::TaskGroupBegin) => event(before(), "group"),
            Some(Marker::TaskGroupEnd) => event(before(), "ungroup"),
            Some(Marker::Barrier | Marker::CancelBarrier | Marker::Broadcast | Marker::Scan) => {
                event(before(), "barrier")
            }
            Some(Marker::Parallel) => {
                let all =
                    Parallel::of(instruction).into_iter().flat_map(|it| it.body().instructions());
                all.filter(|it| it.is(Opcode::Ret))
                    .for_each(|it| event(program.before(it), "barrier"));
            }
            _ => {
                let is_atomic = instruction.accessed_pointer().is_some()
                    && instruction.ordering() != Ordering::NotAtomic;
                let orders = instruction.is(Opcode::Fence)
                    || is_atomic && instruction.ordering() != Ordering::Relaxed
                    || external_callee(instruction).is_some_and(|name| is_locking(&name));
                if orders {
                    event(before(), "meet");
                    event(after(), "meet");
                }
                if orders || is_atomic || marker_of(instruction) == Some(Marker::Reduce) {
                    event(before(), "pause");
                    event(after(), "resume");
                }
            }
        }
    }
}

fn is_locking(function: &str) -> bool {
    [Marker::CriticalBegin.name(), Marker::CriticalEnd.name()].contains(&function)
        || function.starts_with("omp_") && function.ends_with("_lock")
        || function.starts_with("__cxa_guard_")
        || function.starts_with("__atomic_")
}

/// Says where each local that is still in memory begins and ends, since one task after another uses its bytes.
pub fn note_locals(program: &Program) {
    if program.module.calls_of(TASK).is_empty() {
        return;
    }
    program.module.calls_of(PIN).into_iter().for_each(Value::erase);
    for local in program.instructions().into_iter().filter(|&it| is_fixed_local(it)) {
        let name = source_name(local);
        let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let is_own = ["", "saved", "task"].contains(&stem) || name.starts_with("__omp_");
        let Some(bytes) = fixed_bytes(program, local).filter(|_| !is_own) else { continue };
        let operands = [local, program.context().const_i64(bytes)];
        let markers =
            |prefix| local.users().into_iter().filter(move |&it| is_intrinsic_call(it, prefix));
        let mut starts: Vec<_> =
            markers("llvm.lifetime.start").map(|it| Builder::after(program.module, it)).collect();
        if starts.is_empty() {
            starts.push(program.after_locals(local.function()));
        }
        starts.iter().for_each(|builder| note(program, builder, (LOCAL, &name), &operands));
        let exits = local.function().instructions().into_iter().filter(|it| it.is(Opcode::Ret));
        for end in markers("llvm.lifetime.end").chain(exits) {
            note(program, &program.before(end), (LOCAL, ""), &operands);
        }
    }
}

pub fn write_comments(program: &Program) {
    for (routine, kind) in [(TASK, "task"), (LOCAL, "local")] {
        for call in program.module.calls_of(routine) {
            let text = call.operand(0).as_c_string().unwrap_or_default();
            program.target.annotate(
                &program.before(call),
                kind,
                &call.arguments()[1..],
                Some(&text),
            );
            call.erase();
        }
    }
}
