//! Links the routines of `support/fortran` in place of Flang's runtime.
//!
//! They join the program before any analysis, as a user's functions do, so that a descriptor which is only
//! passed to them does not count as shared with other threads.

use std::collections::HashSet;

use indexmap::IndexSet;
use warpline_abi::check::Hook;
use warpline_llvm::AttributePlace::Parameter;
use warpline_llvm::{Opcode, Type, Value};

use super::short_lived::is_never_stored;
use crate::fortran::{RUNTIME_PREFIX, WITH_UNITS, is_local_descriptor};
use crate::gpu::analysis::memory::underlying_objects;
use crate::gpu::execution::indirect::is_indirect_call;
use crate::gpu::execution::serial_regions::inline_always;
use crate::gpu::finish::unsupported::refuse;
use crate::gpu::program::{Program, is_intrinsic_call};
use crate::{Error, support};

/// In the names of Flang's tables: of a derived type, its type-bound procedures, and the procedures
/// that only the runtime calls.
const TYPE: &str = "EXdtX";
const BINDINGS: &str = "EXvX";
const SPECIALS: &str = "EXsX";

/// One routine serves all whose names go on with types.
const FAMILIES: [&str; 4] = ["MatmulTranspose", "Matmul", "Maxloc", "Minloc"];
/// Routines that have a form for descriptors that are locals, and how many of those come first.
const FOR_LOCALS: [(&str, usize); 5] =
    [("Assign", 2), ("CopyInAssign", 2), ("CopyOutAssign", 2), ("Norm2_4", 1), ("Norm2_8", 1)];
pub const ARE_APART: &str = "__fortran_are_apart";
const DESCRIPTOR_ALIGNMENT: u64 = 8;
const ERROR_UNIT: u64 = 0;
const OUTPUT_UNIT: u64 = 6;

pub fn link(program: &Program) -> Result<(), Error> {
    drop_uncalled_bindings(program)?;
    align_copies_of_descriptors(program);
    program.module.calls_of(Hook::Type.name()).into_iter().for_each(Value::erase);
    let module = program.module;
    let is_wanted = |it: &Value| {
        let name = it.name();
        it.is_declaration()
            && (name.starts_with(RUNTIME_PREFIX) || name.starts_with("omp_") && name.ends_with('_'))
    };
    if !module.functions().iter().any(is_wanted) {
        return Ok(());
    }
    choose_forms(program);
    let may_write_errors = check_units(program);
    for added in super::linking::link_as_own(program, support::FORTRAN)? {
        if added.name().ends_with("_locals") {
            allow_whole_unrolling(program, added);
        }
        // The checker gives an access the line of the statement into which it is inlined.
        if program.options.checked && !may_stay_apart(added) {
            inline_always(added);
        }
    }
    let context = program.context();
    let types: Vec<_> = tables(program, TYPE).filter(|it| !it.is_declaration()).collect();
    define(program, "__fortran_types", context.pointer().const_array(&types));
    define(program, "__fortran_type_count", context.const_i32(types.len() as u32));
    define(program, "__fortran_may_write_errors", context.i8().const_int(may_write_errors.into()));
    Ok(())
}

/// Flang reads a descriptor by a copy that promises no alignment, and a GPU would load each byte alone.
fn align_copies_of_descriptors(program: &Program) {
    for copy in
        program.instructions().into_iter().filter(|&it| is_intrinsic_call(it, "llvm.memcpy"))
    {
        if copy.arguments()[..2].iter().any(|&it| is_local_descriptor(it)) {
            (0..2).for_each(|it| {
                copy.add_number_attribute(Parameter(it), "align", DESCRIPTOR_ALIGNMENT)
            });
        }
    }
}

/// The library's loops are not unrolled, but those over a small local array must be if it is to live in registers.
fn allow_whole_unrolling<'ctx>(program: &Program<'_, 'ctx>, routine: Value<'ctx>) {
    let context = program.context();
    let property = context.property("llvm.loop.unroll.runtime.disable", &[]);
    for branch in routine.instructions().into_iter().filter(|it| it.metadata("llvm.loop").is_some())
    {
        branch.set_metadata("llvm.loop", Some(context.self_referring_node(&[property])));
    }
}

/// Answers each call of [`ARE_APART`], and returns whether there was one.
pub fn tell_variables_apart<'ctx>(program: &Program<'_, 'ctx>) -> bool {
    // A function's locals are newer than its arguments.
    let is_apart = |local: Value<'ctx>, other: Value<'ctx>| {
        local.is(Opcode::Alloca)
            && other != local
            && (other.is_parameter()
                || other.is_variable()
                || other.is(Opcode::Alloca)
                || other.is(Opcode::Load) && is_never_stored(local))
    };
    let calls = program.module.calls_of(ARE_APART);
    for &call in &calls {
        let [left, right] = [0, 1].map(|index| underlying_objects(call.operand(index)));
        let are_apart =
            left.iter().all(|&a| right.iter().all(|&b| is_apart(a, b) || is_apart(b, a)));
        call.replace_and_erase(call.ty().const_int(are_apart.into()));
    }
    !calls.is_empty()
}

/// Whether a routine calls itself, or touches only the text that it writes.
fn may_stay_apart(function: Value) -> bool {
    let (name, calls) = (function.name(), function.calls());
    let starts = ["put_", "write_", "round_", "advance_format", "end_record", "begin", "separate"];
    starts.iter().any(|start| name.starts_with(start))
        || calls.iter().any(|it| it.function() == function)
}

fn tables<'ctx>(program: &Program<'_, 'ctx>, kind: &str) -> impl Iterator<Item = Value<'ctx>> {
    let is_table = move |it: &Value| it.name().starts_with("_Q") && it.name().contains(kind);
    program.module.variables().into_iter().filter(is_table)
}

fn define<'ctx>(program: &Program<'_, 'ctx>, name: &str, value: Value<'ctx>) {
    if let Some(declaration) = program.module.variable(name) {
        declaration.replace_and_erase(program.module.add_constant(name, value));
    }
}

fn calls_of<'ctx>(program: &Program<'_, 'ctx>, routine: &str) -> Vec<Value<'ctx>> {
    program.module.calls_of(&format!("{RUNTIME_PREFIX}{routine}"))
}

fn choose_forms<'ctx>(program: &Program<'_, 'ctx>) {
    let redirect = |call: Value<'ctx>, routine: &str, more: &[Value<'ctx>]| {
        let arguments = [&call.arguments(), more].concat();
        let name = format!("{RUNTIME_PREFIX}{routine}");
        call.replace_and_erase(program.before(call).call_named(&name, call.ty(), &arguments));
    };
    for function in program.module.functions() {
        let name = function.name();
        let Some(routine) = name.strip_prefix(RUNTIME_PREFIX) else { continue };
        let family = FAMILIES.into_iter().find(|it| routine.starts_with(it));
        if let Some(family) = family.filter(|it| !matches!(&routine[it.len()..], "" | "Dim")) {
            function.calls().into_iter().for_each(|call| redirect(call, family, &[]));
        }
    }
    for (routine, count) in FOR_LOCALS {
        for call in calls_of(program, routine) {
            let locals = &call.arguments()[..count];
            if locals.iter().all(|&it| is_local_descriptor(it) || it.is_zero()) {
                let bytes = |it: &Value<'ctx>| match it.is_zero() {
                    true => 0,
                    false => program.module.size_of(it.allocated_type()),
                };
                let sizes = locals.iter().map(|it| program.context().const_i64(bytes(it)));
                redirect(call, &format!("{routine}_locals"), &sizes.collect::<Vec<_>>());
            }
        }
    }
    for routine in ["StopStatement", "StopStatementText"] {
        for call in calls_of(program, routine) {
            redirect(
                call,
                &format!("{routine}_at"),
                &program.source_position(&program.before(call)),
            );
        }
    }
}

/// Refuses units that are files. Returns whether a statement may write to standard error, for which each
/// launch needs a thread of the host's.
fn check_units(program: &Program) -> bool {
    let mut may_write_errors = false;
    for (routine, position) in WITH_UNITS {
        for call in calls_of(program, routine) {
            match call.operand(position).as_u64() {
                Some(OUTPUT_UNIT) => {}
                Some(ERROR_UNIT) | None => may_write_errors = true,
                Some(_) => {
                    refuse(program, call, "a GPU can write only to standard output and error", "")
                }
            }
        }
    }
    may_write_errors
}

/// A descriptor leads to its type's table, and that to all the type's procedures. Most were never meant for a
/// device, so only those stay that have the type of some call through a pointer.
fn drop_uncalled_bindings(program: &Program) -> Result<(), Error> {
    let defined = |kind| tables(program, kind).filter(|it| !it.is_declaration());
    let (bindings, specials): (Vec<_>, Vec<_>) =
        (defined(BINDINGS).collect(), defined(SPECIALS).collect());
    if bindings.is_empty() && specials.is_empty() {
        return Ok(());
    }
    specials.into_iter().for_each(|table| table.set_initializer(table.value_type().zero()));
    let called = types_of_indirect_calls(program, &bindings);
    for table in bindings {
        let keep = |entry| match procedure_of(entry) {
            Some(procedure) if called.contains(&procedure.value_type()) => entry,
            _ => entry.ty().zero(),
        };
        let kept: Vec<_> = entries(table).into_iter().map(keep).collect();
        table.set_initializer(table.value_type().element().const_array(&kept));
    }
    program.run("globaldce")
}

fn entries(table: Value) -> Vec<Value> {
    let count = table.value_type().length() as u32;
    (0..count).filter_map(|index| table.initializer()?.element(index)).collect()
}

fn procedure_of(entry: Value) -> Option<Value> {
    let address = entry.element(0)?.element(0)?;
    address.operands().into_iter().find(|it| it.is_function())
}

/// Those that device code can reach, when it enters a table of `bindings` only by such a call.
fn types_of_indirect_calls<'ctx>(
    program: &Program<'_, 'ctx>,
    bindings: &[Value<'ctx>],
) -> HashSet<Type<'ctx>> {
    let globals = program.module.functions().into_iter().chain(program.module.variables());
    let mut reached: IndexSet<_> =
        globals.filter(|it| !it.is_local() && !it.is_declaration()).collect();
    let (mut types, mut waiting, mut next) = (HashSet::new(), Vec::new(), 0);
    while let Some(&value) = reached.get_index(next) {
        next += 1;
        if bindings.contains(&value) {
            waiting.extend(entries(value).into_iter().filter_map(procedure_of));
        } else {
            let users = if value.is_function() { value.instructions() } else { vec![value] };
            types.extend(
                users.iter().filter(|&&it| is_indirect_call(it)).map(|it| it.called_type()),
            );
            reached
                .extend(users.into_iter().flat_map(Value::operands).filter(|it| it.is_constant()));
        }
        if next == reached.len() {
            reached.extend(waiting.iter().copied().filter(|it| types.contains(&it.value_type())));
        }
    }
    types
}

/// What the source did, if `symbol` is a routine of Flang's runtime that a GPU lacks.
pub fn describe_missing(symbol: &str) -> Option<String> {
    let routine = symbol.strip_prefix(RUNTIME_PREFIX)?;
    let has = |starts: &str| starts.split(' ').any(|start| routine.starts_with(start));
    Some(match routine {
        _ if routine.starts_with("io") && routine.contains("Input") => "`read`".into(),
        _ if routine.starts_with("io") => "input and output other than formatted writing".into(),
        _ if has("Random") => "`random_number` and its seed".into(),
        _ if has("CpuTime SystemClock DateAndTime") => "the host's clocks".into(),
        _ if has("fe Get Set Support") && !has("GetCommand GetEnv GetCwd GetPID") => {
            "the floating-point environment".into()
        }
        _ => format!("this intrinsic or statement (`{routine}` in Flang's runtime)"),
    })
}
