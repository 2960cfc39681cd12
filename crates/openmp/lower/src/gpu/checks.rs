//! What a checked build adds to device code, so that the simulator sees what only the compiler knows:
//! the bounds of local arrays, writes to firstprivate scalars, barriers and the names of locals.
//!
//! Each fact becomes a call of a `__gpu_check_*` function and, in the end, a comment in the PTX.

use std::collections::HashMap;

use warpline_abi::check::Hook;
use warpline_abi::markers::{FLAGS_ATTRIBUTE, LOCK_PREFIX, Marker};
use warpline_abi::offload::{Passing, flags};
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::{Builder, IntPredicate, Opcode, Type, TypeKind, Value};

use super::analysis::memory::underlying_objects;
use super::execution::parallel::Parallel;
use super::execution::reductions;
use super::execution::serial_regions::inline_always;
use super::program::{Program, is_intrinsic_call};
use crate::Error;
use crate::fortran::{is_local_descriptor, name_with_shape};

pub const PREFIX: &str = "__gpu_check_";
/// Keeps a local in memory until its accesses are annotated. Its second operand is the number of the
/// kernel's argument that the local copies, or else [`ARRAY`].
const PIN: &str = "__gpu_check_pin";
const ARRAY: u64 = u64::MAX;
/// How many calls deep a local's address is followed.
const MOST_INLINING_ROUNDS: usize = 4;
/// Stands for a written value that is not at hand. The host's variable is unlikely to equal it.
const UNKNOWN_VALUE: u64 = 0xcdcd_cdcd_cdcd_cdcd;
/// The value of LLVM's `memory` attribute for a function that touches nothing the program can reach.
const HIDDEN_MEMORY: u64 = 3 << 2;

#[derive(Clone)]
enum Watched<'ctx> {
    Array { name: String, bytes: Value<'ctx> },
    Scalar { argument: u64 },
}

fn holds_array(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Array => true,
        TypeKind::Struct => ty.parts().into_iter().any(holds_array),
        _ => false,
    }
}

/// The local to which a kernel copies a scalar that no clause names.
fn implicit_copy(kernel: Value, index: usize) -> Option<Value> {
    let given: u32 = kernel.string_attribute(Parameter(index), FLAGS_ATTRIBUTE)?.parse().ok()?;
    (Passing::from_flags(given)? == Passing::Value && given & flags::IMPLICIT != 0).then_some(())?;
    let user = *kernel.parameter(index).users().first()?;
    let store = if user.is(Opcode::Trunc) { *user.users().first()? } else { user };
    store.is(Opcode::Store).then_some(store)
}

/// Clang calls every variable-length array `vla`, so its name is looked up in its declaration.
fn declared_name(local: Value) -> Option<String> {
    local.name().strip_prefix("vla")?.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
    let location = local.location()?;
    // Clang gives a path relative to the folder that it shares with the current one.
    let current = std::env::current_dir().ok()?;
    let source =
        current.ancestors().find_map(|folder| std::fs::read(folder.join(location.file())).ok())?;
    let line =
        source.split(|&byte| byte == b'\n').nth((location.line() as usize).checked_sub(1)?)?;
    let earlier = std::iter::successors(local.previous(), |it| it.previous());
    let is_sibling = |it: &Value| {
        it.is(Opcode::Alloca) && it.location().is_some_and(|at| at.line() == location.line())
    };
    let (mut depth, mut names) = (0, Vec::new());
    for piece in String::from_utf8_lossy(line).split('[') {
        depth -= piece.matches(']').count() as i32;
        let name = piece
            .trim_end()
            .rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .next();
        names.extend(name.filter(|name| depth == 0 && !name.is_empty()).map(str::to_owned));
        depth += 1;
    }
    names.into_iter().nth(earlier.filter(is_sibling).count())
}

/// Runs before any pass, which would take small arrays apart and drop writes that nothing reads.
pub fn pin_locals(program: &Program) {
    let pin = |after, local, role| {
        let builder = Builder::after(program.module, after);
        program.call(&builder, PIN, &[local, program.context().const_i64(role)]);
    };
    for local in program.instructions().into_iter().filter(|it| it.is(Opcode::Alloca)) {
        // An array is followed through its descriptor only if that can be taken apart.
        let is_array = holds_array(local.allocated_type()) && !is_local_descriptor(local);
        if is_array || local.operand(0).as_u64() != Some(1) {
            pin(local, local, ARRAY);
        }
        if let Some(name) = declared_name(local) {
            local.set_name(&format!("{name}.vla"));
        }
    }
    for kernel in program.kernels() {
        for index in 0..kernel.parameters().len() {
            if let Some(store) = implicit_copy(kernel, index) {
                pin(store, store.operand(1), index as u64);
            }
        }
    }
}

/// Makes each report of a lost write a check like the others, or drops it if the link is not checked.
pub fn adopt_lost_writes(program: &Program) {
    for call in program.module.calls_of(Hook::LostWrite.name()) {
        if program.options.checked {
            let builder = program.before(call);
            let has_changed = builder.resize(call.operand(0), program.context().i64(), false);
            check(program, &builder, "lost", &[has_changed, call.operand(1)]);
        }
        call.erase();
    }
}

/// Stops LLVM from loading what the source does not, which the checker would take for a race.
/// Every function needs the attribute, or it is not inlined into those that have it.
pub fn keep_accesses(program: &Program) {
    if !program.options.checked && !program.options.no_speculative_loads {
        return;
    }
    for function in program.module.definitions() {
        function.add_attribute(Function, "sanitize_thread");
    }
}

/// Tells the checker that every load is the source's, so that it need not allow for guesses.
pub fn promise_exact_loads(program: &Program) {
    if program.options.checked || program.options.no_speculative_loads {
        for kernel in program.kernels() {
            program.target.annotate(&program.after_locals(kernel), "exact", &[], None);
        }
    }
}

/// Turns what the support routines tell the checker into comments, in any build.
pub fn write_comments_of_routines(program: &Program) {
    for call in program.module.calls_of(&format!("{PREFIX}moving")) {
        program.target.annotate(&program.before(call), "moving", &call.arguments(), None);
        call.erase();
    }
}

/// Annotates the accesses of pinned locals, once regions other than `parallel` are plain calls.
pub fn annotate_accesses(program: &Program) -> Result<(), Error> {
    for _ in 0..MOST_INLINING_ROUNDS {
        program.run("always-inline,cgscc(inline,function(sroa)),globaldce")?;
        if !inline_receivers(program) {
            break;
        }
    }
    let watched = watched_pointers(program);
    for instruction in program.instructions() {
        for (pointer, bytes, writes) in accesses(program, instruction) {
            let objects = underlying_objects(pointer);
            let [object] = objects[..] else {
                // Which of them it writes is known only as it runs.
                for object in objects.into_iter().filter(|_| writes) {
                    if let Some(&Watched::Scalar { argument }) = watched.get(&object) {
                        note_write(program, instruction, argument, Some([pointer, object]));
                    }
                }
                continue;
            };
            match watched.get(&object) {
                Some(Watched::Array { name, bytes: limit }) => {
                    check_bounds(program, instruction, [object, pointer], [bytes, *limit], name);
                }
                Some(&Watched::Scalar { argument }) if writes => {
                    note_write(program, instruction, argument, None)
                }
                _ => {}
            }
        }
    }
    program.module.calls_of(PIN).into_iter().for_each(Value::erase);
    Ok(())
}

/// Asks that each function which is given a pinned local be inlined. Returns whether there is one.
fn inline_receivers(program: &Program) -> bool {
    let locals: Vec<_> =
        program.module.calls_of(PIN).into_iter().map(|pin| pin.operand(0)).collect();
    let mut pointers = locals;
    let mut has_found = false;
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            match (Parallel::of(user), user.called_function()) {
                (Some(parallel), _) => {
                    let passed = parallel.captures().into_iter().zip(parallel.body().parameters());
                    pointers.extend(
                        passed.filter(|&(capture, _)| capture == pointer).map(|(_, it)| it),
                    );
                }
                (_, Some(callee)) if !callee.is_declaration() => {
                    inline_always(callee);
                    has_found = true;
                }
                _ if user.is(Opcode::GetElementPtr) => pointers.push(user),
                _ => {}
            }
        }
    }
    has_found
}

/// The pinned locals, and the parameters under which parallel regions receive them.
fn watched_pointers<'ctx>(program: &Program<'_, 'ctx>) -> HashMap<Value<'ctx>, Watched<'ctx>> {
    let context = program.context();
    let mut pending = Vec::new();
    for pin in
        program.module.calls_of(PIN).into_iter().filter(|pin| pin.operand(0).is(Opcode::Alloca))
    {
        let (local, builder) = (pin.operand(0), program.before(pin));
        pending.push(match pin.operand(1).as_u64() {
            Some(ARRAY) | None => {
                let element = context.const_i64(program.module.size_of(local.allocated_type()));
                let bytes =
                    builder.mul(builder.resize(local.operand(0), context.i64(), false), element);
                (local, Watched::Array { name: name_with_shape(local), bytes })
            }
            Some(argument) => (local, Watched::Scalar { argument }),
        });
    }
    let mut watched = HashMap::new();
    while let Some((pointer, what)) = pending.pop() {
        // A length that is not constant is not at hand inside the region.
        let can_follow = !matches!(what, Watched::Array { bytes, .. } if !bytes.is_constant());
        for parallel in pointer.users().into_iter().filter_map(Parallel::of) {
            let passed = parallel.captures().into_iter().zip(parallel.body().parameters());
            let is_sole_use = can_follow && parallel.body().users().len() == 1;
            let own = passed.filter(|&(capture, _)| is_sole_use && capture == pointer);
            pending.extend(own.map(|(_, parameter)| (parameter, what.clone())));
        }
        watched.insert(pointer, what);
    }
    watched
}

/// Each range of memory that an instruction touches: its address, its size, and whether it is written.
fn accesses<'ctx>(
    program: &Program<'_, 'ctx>,
    instruction: Value<'ctx>,
) -> Vec<(Value<'ctx>, Value<'ctx>, bool)> {
    let size_of =
        |value: Value<'ctx>| program.context().const_i64(program.module.size_of(value.ty()));
    let operand = |index| instruction.operand(index);
    match instruction.opcode() {
        Some(Opcode::Load) => vec![(operand(0), size_of(instruction), false)],
        // The kernel's own copy of its argument is pinned just after it is made.
        Some(Opcode::Store)
            if instruction
                .next()
                .and_then(Value::called_function)
                .is_some_and(|next| next.name() == PIN) =>
        {
            vec![]
        }
        Some(Opcode::Store) => vec![(operand(1), size_of(operand(0)), true)],
        Some(Opcode::AtomicRMW | Opcode::AtomicCmpXchg) => {
            vec![(operand(0), size_of(operand(1)), true)]
        }
        _ if is_intrinsic_call(instruction, "llvm.memset") => vec![(operand(0), operand(2), true)],
        _ if is_intrinsic_call(instruction, "llvm.mem") => {
            vec![(operand(0), operand(2), true), (operand(1), operand(2), false)]
        }
        _ => {
            let variables = reductions::variables_of(instruction).unwrap_or_default();
            variables
                .iter()
                .map(|variable| (variable.original, program.context().const_i64(0), true))
                .collect()
        }
    }
}

fn check<'ctx>(
    program: &Program<'_, 'ctx>,
    builder: &Builder<'_, 'ctx>,
    kind: &str,
    operands: &[Value<'ctx>],
) {
    let call = program.ask(builder, &format!("{PREFIX}{kind}"), program.context().void(), operands);
    call.callee().add_number_attribute(Function, "memory", HIDDEN_MEMORY);
}

fn check_bounds<'ctx>(
    program: &Program<'_, 'ctx>,
    access: Value<'ctx>,
    pointers: [Value<'ctx>; 2],
    [bytes, limit]: [Value<'ctx>; 2],
    name: &str,
) {
    let (builder, integer) = (program.before(access), program.context().i64());
    let [start, address] = pointers.map(|pointer| builder.cast(Opcode::PtrToInt, pointer, integer));
    let offset = builder.binary(Opcode::Sub, address, start);
    let operands =
        [offset, builder.resize(bytes, integer, false), limit, program.module.add_c_string(name)];
    check(program, &builder, "bounds", &operands);
}

/// With `pointers`, the write counts only if they are equal.
fn note_write<'ctx>(
    program: &Program<'_, 'ctx>,
    write: Value<'ctx>,
    argument: u64,
    pointers: Option<[Value<'ctx>; 2]>,
) {
    let (builder, context) = (program.before(write), program.context());
    let stored = write.is(Opcode::Store).then(|| write.operand(0));
    let bits = stored.map(|value| (value, 8 * program.module.size_of(value.ty()) as u32));
    let value = match bits.filter(|(value, bits)| {
        *bits <= 64 && (value.ty().is_float() || value.ty() == context.int(*bits))
    }) {
        Some((value, bits)) => {
            builder.resize(builder.reinterpret(value, context.int(bits)), context.i64(), false)
        }
        None => context.const_i64(UNKNOWN_VALUE),
    };
    let mut argument = context.const_i64(argument);
    if let Some([written, scalar]) = pointers {
        let is_scalar = builder.compare(IntPredicate::Eq, written, scalar);
        argument = builder.select(is_scalar, argument, context.const_i64(u64::MAX));
    }
    check(program, &builder, "scalar", &[value, argument]);
}

/// Says which local has been given these bytes of global memory.
pub fn name_local<'ctx>(
    program: &Program<'_, 'ctx>,
    builder: &Builder<'_, 'ctx>,
    local: Value<'ctx>,
    [address, bytes]: [Value<'ctx>; 2],
) {
    let address = builder.cast(Opcode::PtrToInt, address, program.context().i64());
    check(
        program,
        builder,
        "variable",
        &[address, bytes, program.module.add_c_string(name_with_shape(local))],
    );
}

/// Announces each barrier and lock that is left, and turns every check into its comment.
pub fn write_comments(program: &Program) {
    let context = program.context();
    for barrier in
        [Marker::Barrier, Marker::CancelBarrier].into_iter().flat_map(|it| program.markers(it))
    {
        let builder = program.before(barrier);
        let threads = program.ask(&builder, Marker::ThreadCount.name(), context.i32(), &[]);
        check(program, &builder, "barrier", &[builder.resize(threads, context.i64(), false)]);
    }
    let lockers = ["omp_set_lock", "omp_test_lock", "omp_set_nest_lock", "omp_test_nest_lock"];
    for call in lockers
        .into_iter()
        .chain([Marker::CriticalBegin.name()])
        .flat_map(|it| program.module.calls_of(it))
    {
        let name = call.operand(0).name();
        if !matches!(name.strip_prefix(LOCK_PREFIX), Some("atomic" | "lastprivate")) {
            let builder = program.before(call);
            let team = program.ask(&builder, "omp_get_team_num", context.i32(), &[]);
            let lock = builder.cast(Opcode::PtrToInt, call.operand(0), context.i64());
            check(program, &builder, "lock", &[lock, builder.resize(team, context.i64(), false)]);
        }
    }
    for kind in ["bounds", "scalar", "lost", "variable", "barrier", "lock"] {
        for call in program.module.calls_of(&format!("{PREFIX}{kind}")) {
            let (values, name): (Vec<_>, Vec<_>) =
                call.arguments().into_iter().partition(|it| it.ty().is_integer());
            if !(kind == "bounds" && is_surely_inside(&values)) {
                let name = name.first().and_then(|name| name.as_c_string());
                program.target.annotate(&program.before(call), kind, &values, name.as_deref());
            }
            call.erase();
        }
    }
}

fn is_surely_inside(operands: &[Value]) -> bool {
    match operands.iter().map(|operand| operand.as_u64()).collect::<Vec<_>>()[..] {
        [Some(offset), Some(bytes), Some(limit)] => {
            offset.checked_add(bytes).is_some_and(|end| end <= limit)
        }
        _ => false,
    }
}
