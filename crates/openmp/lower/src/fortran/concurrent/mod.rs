//! Refuses a `do concurrent` whose iterations use the same storage for values of their own.
//!
//! Fortran allows such a work array, but iterations that run together would overwrite each other's. This runs at the link,
//! on a copy of the loops, since only there are all the subroutines known that may assign it.

mod exposure;
mod guards;
mod parts;
mod survey;

use warpline_abi::concurrent::{ATTRIBUTE, Note, SYMBOL, UNNAMED};
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Context, Linkage, Module, OptimisationLevel, TargetMachine, Value};

use self::survey::{Access, Effect, Survey};
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::gpu::join::units;
use crate::gpu::program::place_of;
use crate::gpu::{Overrides, source_name};
use crate::{Error, Place, Problem};

fn is_body(function: Value) -> bool {
    function.string_attribute(Function, ATTRIBUTE).is_some()
}

/// Makes the unit's object say if the link has something to check.
pub fn announce(module: &Module) {
    if module.definitions().into_iter().any(is_body) {
        let flag = module.add_constant(SYMBOL, module.context().i8().zero());
        flag.set_linkage(Linkage::WeakAny);
    }
}

/// `units` are the device bitcode of the whole program, each with the name of its file.
pub fn check(units: &[(&str, &[u8])], overrides: &Overrides) -> Result<(), Error> {
    let (context, machine) = (Context::new(), TargetMachine::host(OptimisationLevel::O1)?);
    let modules = units::read(&context, units)?;
    let bodies = modules.iter().flat_map(Module::definitions).filter(|&it| is_body(it));
    for (number, body) in bodies.enumerate() {
        body.set_name(&format!("do_concurrent.{number}"));
        body.set_linkage(Linkage::External);
    }
    let module = units::join(&context, &machine, units, modules, overrides, is_body)?;
    let mut problems = Vec::new();
    for body in module.definitions().into_iter().filter(|&it| is_body(it)) {
        let note = body.string_attribute(Function, ATTRIBUTE).as_deref().and_then(Note::parse);
        let note = note.ok_or_else(|| Error::Internal(format!("`{ATTRIBUTE}` cannot be read")))?;
        let mut problem = unseen_copy(body, &note);
        if problem.is_none() {
            problem = reuse(&exposure::survey(&module, &machine, body, &note)?);
        }
        // A region may have several kernels.
        let problem = problem.map(|it| Problem { place: place_of_loop(body), ..it });
        problems.extend(problem.filter(|it| !problems.contains(it)));
    }
    if problems.is_empty() { Ok(()) } else { Err(Error::Program(problems)) }
}

fn place_of_loop(body: Value) -> Option<Place> {
    body.location().map(Place::from)
}

fn unseen_copy(body: Value, note: &Note) -> Option<Problem> {
    let is_copied = |it: &Value| {
        it.is_variable() && !it.is_read_only() && note.copied.contains(&source_name(*it))
    };
    let mut others = reachable_instructions(body).into_iter().filter(|it| it.function() != body);
    others.find_map(|user| {
        let variable = user.operands().into_iter().map(Value::underlying_object).find(is_copied)?;
        let name = source_name(variable);
        let message = format!(
            "each iteration of this `do concurrent` has its own `{name}`, which `{}` would not see",
            source_name(user.function())
        );
        Some(Problem {
            notes: vec![(place_of(user), format!("it uses `{name}` here"))],
            help: Some(format!("pass `{name}` as an argument")),
            ..Problem::unsupported(message, None)
        })
    })
}

fn reuse(survey: &Survey) -> Option<Problem> {
    let accesses = survey.accesses();
    let is_read = |written: &Access| {
        let mut reads = accesses.iter().filter(|it| it.effect != Effect::Write);
        reads.any(|read| survey.may_overlap(written, read))
    };
    let mut writes = accesses.iter().filter(|it| it.effect != Effect::Read && it.is_repeated);
    let written = writes.find(|it| is_read(it))?;
    let (what, name) = match survey.name(written) {
        UNNAMED => {
            ("a variable of the host procedure or a common block".to_owned(), "it".to_owned())
        }
        name => (format!("`{name}`"), format!("`{name}`")),
    };
    let (message, note) = match written.effect {
        Effect::Unknown => (
            format!(
                "cannot tell whether the iterations of this `do concurrent` use the same part of {what}"
            ),
            "it is passed here to a subroutine that cannot be followed",
        ),
        _ => (
            format!(
                "the iterations of this `do concurrent` use the same part of {what} for their own values"
            ),
            "several of them may assign it here",
        ),
    };
    Some(Problem {
        notes: vec![(place_of(written.instruction), note.to_owned())],
        help: Some(format!(
            "name {name} in `local` if it is scratch space, in `reduce` if it gathers a result, \
             or in `shared` if no iteration uses what another assigns"
        )),
        ..Problem::unsupported(message, None)
    })
}
