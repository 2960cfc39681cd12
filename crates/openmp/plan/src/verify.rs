//! Tests the invariants of a plan, which whatever writes it relies on. A failure is a fault of Warpline's.
//!
//! - Constructs are in the order of the text, and each lies in the statement of the one around it.
//! - The last condition of a choice always holds, and no other does.
//! - No step makes two copies of one variable, and no kernel has two arguments for one.
//! - A decision is known unless the variable's type depends on a template parameter, and then it is given
//!   for each category.
//! - Only a copy that is written back is conditional or follows a progression.
//! - A kernel accounts for every local that its statement uses and does not declare.
//! - A loop is walked for the count of another only if it lies around that one.

use warpline_c_facts::{Shape, Storage};
use warpline_omp_syntax::text::{Site, Tokens};

use crate::{
    Categories, Condition, Construct, Form, Kernel, PerInstance, Plan, Sharing, Step, Subject,
    Unit, Work,
};

/// The first token of the directive whose plan is wrong, and how.
type Verdict = Result<(), (usize, &'static str)>;

pub fn verify(unit: Unit, plan: &Plan) -> Verdict {
    constructs(unit, &plan.constructs, &(0..unit.source.tokens.len()))
}

fn ensure(site: &Site, holds: bool, fault: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err((site.tokens.start, fault)) }
}

fn constructs(unit: Unit, all: &[Construct], around: &Tokens) -> Verdict {
    let mut next = around.start;
    for construct in all {
        let site = unit
            .sites
            .starting_at(construct.token)
            .ok_or((construct.token, "a construct has no directive"))?;
        ensure(
            site,
            next <= construct.token && site.body.end <= around.end,
            "a construct is out of its place",
        )?;
        next = site.body.end;
        form(unit, site, &construct.form)?;
    }
    Ok(())
}

fn form(unit: Unit, site: &Site, own: &Form) -> Verdict {
    match own {
        Form::Invalid(inner) => constructs(unit, inner, &site.body),
        Form::Before { first, inner } => {
            form(unit, site, first).and(constructs(unit, inner, &site.body))
        }
        Form::Choice(forms) => {
            let certain = forms.iter().position(|(condition, _)| *condition == Condition::Always);
            ensure(
                site,
                certain.map(|at| at + 1) == Some(forms.len()),
                "a choice does not end with its certain form",
            )?;
            forms.iter().try_for_each(|(_, each)| form(unit, site, each))
        }
        Form::ByDepth { forms, .. } => {
            forms.iter().try_for_each(|(_, each)| form(unit, site, each))
        }
        Form::Executable(executable) => {
            executable.step.chain().try_for_each(|each| step(unit, site, each))?;
            constructs(unit, &executable.inner, &site.body)
        }
        _ => Ok(()),
    }
}

fn are_distinct(subjects: &[&Subject]) -> bool {
    subjects
        .iter()
        .enumerate()
        .all(|(index, one)| !subjects[..index].iter().any(|other| one.is(other)))
}

fn is_decided(subject: &Subject, only: Categories) -> bool {
    only == Categories::ALL
        || only != Categories::NONE && subject.variable.shape() == Shape::Dependent
}

fn step(unit: Unit, site: &Site, step: &Step) -> Verdict {
    step.sharing().map_or(Ok(()), |each| sharing(site, each))?;
    match step {
        Step::Target(target) => kernel(unit, site, &target.kernel),
        Step::Task(task) => ensure(
            site,
            task.carried.iter().all(|(it, only)| is_decided(it, *only)),
            "a task's copy is undecided",
        ),
        Step::Divided(division) => {
            let (Work::Loops { loops, .. } | Work::Scan { loops, .. }) = &division.work else {
                return Ok(());
            };
            let mut levels =
                loops.written().into_iter().filter_map(|each| each.counted()).enumerate();
            let walks_outwards =
                levels.all(|(level, each)| each.walked.iter().all(|&(outer, _)| outer < level));
            ensure(site, walks_outwards, "a loop's count depends on a loop inside it")
        }
        _ => Ok(()),
    }
}

fn sharing(site: &Site, Sharing { privates, .. }: &Sharing) -> Verdict {
    ensure(
        site,
        are_distinct(&privates.iter().map(|it| &it.subject).collect::<Vec<_>>()),
        "a variable has two copies",
    )?;
    privates.iter().try_for_each(|private| {
        ensure(site, is_decided(&private.subject, private.only), "a copy is undecided")?;
        let needs_last = private.conditional.is_some() || private.progression.is_some();
        ensure(site, private.is_last || !needs_last, "a copy's last value goes nowhere")
    })
}

fn kernel(unit: Unit, site: &Site, kernel: &Kernel) -> Verdict {
    for argument in &kernel.arguments {
        let is_dependent = argument.subject.variable.shape() == Shape::Dependent;
        ensure(
            site,
            is_dependent == matches!(argument.passing, PerInstance::ByCategory(_)),
            "an argument is undecided",
        )?;
    }
    let arguments = kernel.arguments.iter().map(|it| &it.subject);
    let known: Vec<_> = arguments
        .chain(&kernel.constants)
        .chain(kernel.sharing.privates.iter().map(|it| &it.subject))
        .collect();
    ensure(site, are_distinct(&known), "a kernel gets a variable twice")?;
    unit.facts.references_in(&site.body).iter().try_for_each(|used| {
        let variable = unit.facts.variable(used.variable);
        let is_free_local =
            variable.storage == Storage::Automatic && variable.declared_at < site.tokens.start;
        let is_known = known.iter().any(|it| it.id == Some(used.variable))
            || kernel.allocators.iter().any(|it| it.allocator.text == used.spelling);
        ensure(site, is_known || !is_free_local, "a kernel uses a local that it does not get")
    })
}
