//! Finds what cannot run on a GPU, and reports it at its line with the calls that lead there.
//!
//! This runs last. What the optimiser has removed is no error, and the code generator, which would
//! abort, sees nothing that has not passed here.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use warpline_abi::markers::{Marker, PLACE_ATTRIBUTE};
use warpline_abi::offload::Entry;
use warpline_diagnostics::Cause;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::gpu::{ANNOTATION, WIDE_PRODUCT};
use warpline_llvm::{Opcode, Ordering, TypeKind, Value};

use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::gpu::execution::sharing::shared_variable_bytes;
use crate::gpu::join::retarget::TEAM_MEMORY;
use crate::gpu::join::variables::Forbidden;
use crate::gpu::library::fortran;
use crate::gpu::library::long_double::{is_wide_conversion, mentions_long_double};
use crate::gpu::program::{Program, external_callee, place_of, source_name};
use crate::{Error, Place, Problem};

const MOST_PROBLEMS: usize = 20;
/// The function whose calls stand for what an earlier stage has refused.
const REFUSAL: &str = "warpline.refusal";

/// Intrinsics for the host's processor, stack or floating-point environment.
const HOST_INTRINSICS: &str = "x86. frameaddress returnaddress addressofreturnaddress eh. \
    get.fp set.fp reset.fp set.rounding read_register clear_cache threadlocal \
    thread.pointer va_";

struct Finding {
    cause: Cause,
    message: String,
    help: Option<String>,
}

fn finding(message: impl Into<String>, help: impl Into<String>) -> Option<Finding> {
    let help = Some(help.into()).filter(|it| !it.is_empty());
    Some(Finding { cause: Cause::Unsupported, message: message.into(), help })
}

/// What OpenMP itself forbids.
fn mistake(message: impl Into<String>, help: impl Into<String>) -> Option<Finding> {
    finding(message, help).map(|it| Finding { cause: Cause::Mistake, ..it })
}

/// Makes an instruction an error, if the optimiser does not find that it never runs.
pub fn refuse<'ctx>(
    program: &Program<'_, 'ctx>,
    instruction: Value<'ctx>,
    message: &str,
    help: &str,
) {
    let texts = [message, help].map(|text| program.module.add_c_string(text));
    let call = program.before(instruction).call_named(REFUSAL, program.context().void(), &texts);
    for attribute in ["noreturn", "nomerge", "nounwind"] {
        call.callee().add_attribute(Function, attribute);
    }
}

/// The numbers mean nothing to the host, whose code this is too, and something else to each GPU.
pub fn refuse_address_spaces(program: &Program) {
    let is_special = |it: Value| it.ty().is_pointer() && it.ty().address_space() != 0;
    for instruction in program.instructions().into_iter().filter(|it| !it.is(Opcode::Phi)) {
        if instruction
            .operands()
            .into_iter()
            .any(|it| is_special(it) || is_special(it.underlying_object()))
        {
            let message = "device code cannot use the `address_space` attribute";
            let help =
                "`#pragma omp groupprivate` and `allocate` put a variable in a team's memory";
            refuse(program, instruction, message, help);
        }
    }
}

pub fn check(program: &Program, forbidden: &HashMap<String, Forbidden>) -> Result<(), Error> {
    let mut problems = IndexMap::new();
    let mut report = |problem: Problem| {
        let line = problem.place.as_ref().map(|it| (it.file.clone(), it.line));
        problems.entry((problem.message.clone(), line)).or_insert(problem);
    };
    for kernel in program.kernels() {
        let instructions = reachable_instructions(kernel);
        let mut first_calls = HashMap::new();
        for &instruction in &instructions {
            if let Some(callee) = instruction.called_function() {
                first_calls.entry(callee).or_insert(instruction);
            }
            if let Some(Finding { cause, message, help }) = examine(program, instruction, forbidden)
            {
                let notes = call_chain(program, instruction, kernel, &first_calls);
                report(Problem { cause, message, place: place_of(instruction), notes, help });
            }
        }
        let (bytes, most) =
            (shared_variable_bytes(program, &instructions), program.target.most_shared_bytes());
        if bytes > most {
            let message = format!(
                "this target region needs {bytes} bytes of shared memory, and a team has {most}"
            );
            report(Problem::over_limit(message, region_place(kernel)));
        }
    }
    for variable in program.module.variables().into_iter().filter(|it| !it.is_local()) {
        let found = variable
            .initializer()
            .and_then(|it| examine_constant(program, it, forbidden, &mut HashSet::new()));
        if let Some(Finding { cause, message, help }) = found {
            let notes = vec![(
                None,
                format!("the initial value of `{}` refers to it", source_name(variable)),
            )];
            report(Problem { cause, message, place: None, notes, help });
        }
    }
    if problems.is_empty()
        && let Some(left) = program.instructions().into_iter().find(|&it| mentions_long_double(it))
    {
        return Err(Problem::unsupported(
            "a GPU cannot use `long double` in this way",
            place_of(left),
        )
        .into());
    }
    let problems: Vec<_> = problems.into_values().take(MOST_PROBLEMS).collect();
    if problems.is_empty() { Ok(()) } else { Err(Error::Program(problems)) }
}

/// Why an instruction cannot run on a GPU, if it cannot.
pub fn objection<'ctx>(
    program: &Program<'_, 'ctx>,
    instruction: Value<'ctx>,
    forbidden: &HashMap<String, Forbidden>,
) -> Option<String> {
    examine(program, instruction, forbidden).map(|it| it.message)
}

fn examine<'ctx>(
    program: &Program<'_, 'ctx>,
    instruction: Value<'ctx>,
    forbidden: &HashMap<String, Forbidden>,
) -> Option<Finding> {
    let operands = instruction.operands();
    if external_callee(instruction).is_some_and(|name| name == REFUSAL) {
        return finding(operands[0].as_c_string()?, operands[1].as_c_string()?);
    }
    let is_wide = |it: &Value<'ctx>| it.ty().is_integer() && it.ty().bits() > 64;
    if instruction.ordering() != Ordering::NotAtomic
        && operands.iter().chain([&instruction]).any(is_wide)
    {
        return finding(
            "a GPU has no atomic instruction for more than 8 bytes",
            "use `#pragma omp atomic`",
        );
    }
    if matches!(instruction.opcode(), Some(Opcode::IndirectBr | Opcode::CallBr)) {
        return finding("a computed `goto` cannot run on a GPU", "use a `switch`");
    }
    if instruction.is_call() && instruction.callee().is_inline_assembly() {
        let text = instruction.callee().assembly_text();
        if text.is_empty() || [ANNOTATION, WIDE_PRODUCT].iter().any(|own| text.starts_with(own)) {
            return None;
        }
        return finding(
            "the host's assembly cannot run on a GPU",
            "give the function a version for the device with `declare variant`",
        );
    }
    // A use of a thread-local variable shows as its operand, which says more than the intrinsic does.
    let mut constants = operands.into_iter().filter(|it| it.is_constant());
    let missing =
        constants.find_map(|it| examine_constant(program, it, forbidden, &mut HashSet::new()));
    // What only moves such a number is left beside what cannot be done with it, which says more.
    let computes = instruction.is_call() || instruction.ty().kind() == TypeKind::Vector;
    if missing.is_none()
        && (is_wide_conversion(instruction) || computes && mentions_long_double(instruction))
    {
        return finding("a GPU cannot do this with a number of more than 64 bits", "use `double`");
    }
    missing
}

fn examine_constant<'ctx>(
    program: &Program<'_, 'ctx>,
    constant: Value<'ctx>,
    forbidden: &HashMap<String, Forbidden>,
    open: &mut HashSet<Value<'ctx>>,
) -> Option<Finding> {
    if constant.is_global() && constant.is_declaration() {
        return examine_missing(program, constant, forbidden);
    }
    if constant.is_function() || constant.operand_count() == 0 || !open.insert(constant) {
        return None;
    }
    constant.operands().into_iter().find_map(|it| examine_constant(program, it, forbidden, open))
}

fn examine_missing(
    program: &Program,
    global: Value,
    forbidden: &HashMap<String, Forbidden>,
) -> Option<Finding> {
    let (symbol, name) = (global.name(), source_name(global));
    if let Some(intrinsic) = symbol.strip_prefix("llvm.") {
        let is_for_host = HOST_INTRINSICS.split(' ').any(|prefix| intrinsic.starts_with(prefix));
        return is_for_host.then(|| {
            finding(format!("the host's built-in `{intrinsic}` cannot run on a GPU"), "")
        })?;
    }
    match forbidden.get(&symbol) {
        Some(Forbidden::HostOnly) => mistake(
            format!("`{name}` is declared `device_type(host)`, but device code uses it"),
            "",
        ),
        Some(Forbidden::ThreadLocal) => {
            mistake(format!("device code cannot use the thread-local variable `{name}`"), "")
        }
        Some(Forbidden::NotDeclared) if symbol.starts_with("_Q") => mistake(
            format!("device code uses the variable `{name}`, which is not on the device"),
            format!("add `!$omp declare target({name})` after its declaration"),
        ),
        Some(Forbidden::NotDeclared) => mistake(
            format!("device code uses the variable `{name}`, which is not on the device"),
            format!("add `#pragma omp declare target enter({name})` after its definition"),
        ),
        Some(Forbidden::NotUnified) => mistake(
            format!(
                "device code uses the variable `{name}`, whose file does not share memory with the host"
            ),
            "add `#pragma omp requires unified_shared_memory` to that file too",
        ),
        None if program.target.driver_defines(&symbol) || symbol == TEAM_MEMORY => None,
        None if symbol == Marker::TaskEvent.name() => finding(
            "`detach` cannot run on a GPU, where a task is complete when its block ends",
            "",
        ),
        None if Entry::from_name(&symbol).is_some() => mistake(
            "a device directive cannot run on a GPU",
            "only `target device(ancestor: 1)` may stand in device code",
        ),
        None if let Some(what) = fortran::describe_missing(&symbol) => {
            finding(format!("a GPU does not have {what}"), "")
        }
        None if symbol == "__dynamic_cast" => {
            finding("`dynamic_cast` cannot run on a GPU", "use a virtual function")
        }
        None => mistake(
            format!("`{name}` is not defined for the device"),
            "device code can use what is defined in the files that Warpline compiles, and the basics of libc and libm",
        ),
    }
}

fn region_place(kernel: Value) -> Option<Place> {
    let place = kernel.string_attribute(Function, PLACE_ATTRIBUTE)?;
    let (file, line) = place.rsplit_once(':')?;
    Some(Place { file: file.to_owned(), line: line.parse().ok()?, column: 0 })
}

/// The calls, inlined or not, from the kernel to an instruction, innermost first.
fn call_chain<'ctx>(
    program: &Program<'_, 'ctx>,
    instruction: Value<'ctx>,
    kernel: Value<'ctx>,
    first_calls: &HashMap<Value<'ctx>, Value<'ctx>>,
) -> Vec<(Option<Place>, String)> {
    let caller = |it: &Value<'ctx>| first_calls.get(&it.function()).copied();
    let calls = std::iter::successors(Some(instruction), caller);
    let locations: Vec<_> =
        calls.flat_map(|it| std::iter::successors(it.location(), |it| it.inlined_at())).collect();
    let mut notes = Vec::new();
    for pair in locations.windows(2) {
        let callee = pair[0].function_name(program.context());
        // Regions are functions too, which the source does not name, and so is a copy of a function.
        let is_region =
            ["__captured_stmt", "__warpline", "operator()"].iter().any(|it| callee.starts_with(it))
                || callee == pair[1].function_name(program.context());
        if !is_region && !callee.is_empty() && pair[1].column() != 0 {
            notes.push((Some(pair[1].into()), format!("`{callee}` is called here")));
        }
    }
    notes.push((region_place(kernel), "in this target region".to_owned()));
    notes
}
