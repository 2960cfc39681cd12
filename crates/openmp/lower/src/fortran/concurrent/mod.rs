//! Refuses a `do concurrent` whose iterations use the same storage for values of their own.
//!
//! Fortran allows such a work array, but iterations that run together would overwrite each other's. This runs at the link,
//! on a copy of the loops, since only there are all the subroutines known that may assign it.

mod accesses;
mod exposure;
mod guards;
mod parts;
mod survey;

use warpline_abi::concurrent::{ATTRIBUTE, Note, SYMBOL, UNNAMED};
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{
    Context, Linkage, Module, Opcode, OptimisationLevel, Ordering, TargetMachine, Value,
};

use self::accesses::{Access, Effect};
use self::survey::Survey;
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::gpu::join::units;
use crate::gpu::program::{external_callee, place_of};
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
        let globals = uses_of_globals(body);
        let mut problem = impure_call(&globals, &note).or_else(|| unseen_copy(&globals, &note));
        if problem.is_none() {
            problem = reuse(&exposure::survey(&module, &machine, body, &note)?, &globals);
        }
        // A region may have several kernels.
        let problem = problem.map(|it| Problem { place: body.location().map(Place::from), ..it });
        problems.extend(problem.filter(|it| !problems.contains(it)));
    }
    if problems.is_empty() { Ok(()) } else { Err(Error::Program(problems)) }
}

/// Where a procedure that the loop calls names a global variable.
struct GlobalUse {
    variable: String,
    procedure: String,
    place: Option<Place>,
    is_assignment: bool,
}

fn uses_of_globals(body: Value) -> Vec<GlobalUse> {
    let mut uses = Vec::new();
    for user in reachable_instructions(body).into_iter().filter(|it| it.function() != body) {
        let roots = user.operands().into_iter().map(Value::underlying_object).enumerate();
        for (index, variable) in roots.filter(|it| it.1.is_variable() && !it.1.is_read_only()) {
            let is_assignment =
                user.is(Opcode::Store) && index == 1 && user.ordering() == Ordering::NotAtomic;
            let [variable, procedure] = [variable, user.function()].map(source_name);
            uses.push(GlobalUse { variable, procedure, place: place_of(user), is_assignment });
        }
    }
    uses
}

/// Flang does not check this, since it is given plain loops.
fn impure_call(globals: &[GlobalUse], note: &Note) -> Option<Problem> {
    let GlobalUse { variable, procedure, place, .. } =
        globals.iter().find(|it| it.is_assignment && !note.promised.contains(&it.variable))?;
    Some(Problem {
        notes: vec![(place.clone(), format!("it assigns `{variable}` here"))],
        ..Problem::new(format!("this `do concurrent` calls `{procedure}`, which is not pure"), None)
    })
}

fn unseen_copy(globals: &[GlobalUse], note: &Note) -> Option<Problem> {
    let GlobalUse { variable, procedure, place, .. } =
        globals.iter().find(|it| note.copied.contains(&it.variable))?;
    let message = format!(
        "each iteration of this `do concurrent` has its own `{variable}`, which `{procedure}` would not see"
    );
    Some(Problem {
        notes: vec![(place.clone(), format!("it uses `{variable}` here"))],
        help: Some(format!("pass `{variable}` as an argument")),
        ..Problem::unsupported(message, None)
    })
}

fn reuse(survey: &Survey, globals: &[GlobalUse]) -> Option<Problem> {
    let accesses = survey.accesses();
    let is_read = |written: &Access| {
        let mut reads = accesses.iter().filter(|it| it.effect != Effect::Write);
        reads.any(|read| survey.may_overlap(written, read))
            || globals.iter().any(|it| it.variable == survey.name(written))
    };
    let mut writes = accesses.iter().filter(|it| it.effect != Effect::Read && it.is_repeated);
    let written = writes.find(|it| is_read(it))?;
    let what = match survey.name(written) {
        UNNAMED => "a variable of the host procedure or a common block".to_owned(),
        name => format!("`{name}`"),
    };
    let mut help = "name it in `local` if it is scratch space, in `reduce` if it gathers a result, \
                    or in `shared` if no iteration uses what another assigns";
    let callee = external_callee(written.instruction).unwrap_or_default();
    let (doubt, note) = match written.effect {
        Effect::Unknown => ("may ", "it is passed here to a subroutine that cannot be followed"),
        _ if callee.ends_with("CopyOutAssign") => {
            help = "declare it `contiguous`, or give the subroutine's argument an assumed shape";
            (
                "may ",
                "if it has gaps, each of them passes a copy of it here, and assigns all of that back",
            )
        }
        _ => ("", "several of them may assign it here"),
    };
    let message =
        format!("the iterations of this `do concurrent` {doubt}use the same part of {what}");
    Some(Problem {
        notes: vec![(place_of(written.instruction), note.to_owned())],
        help: Some(help.to_owned()),
        ..Problem::unsupported(message, None)
    })
}
