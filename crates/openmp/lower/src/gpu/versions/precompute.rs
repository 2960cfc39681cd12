//! Leaves to the runtime the integer work that every thread of a launch would do alike.
//!
//! The result reaches the kernel as one more parameter, which costs a GPU no instruction and no register.
//! Until [`add_parameters`] runs, a *placeholder* stands for each: a call that has no effect, and whose
//! operand is an index into the plan's `precomputed` formulas.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use warpline_abi::formula::{Formula, Input, Operator};
use warpline_abi::offload::Passing;
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::{Builder, Opcode, Type, Value};

use super::arguments::passing;
use super::formulas::Formulas;
use crate::Error;
use crate::gpu::analysis::memory::offset_terms;
use crate::gpu::plan::Plan;
use crate::gpu::program::{Program, external_callee};
use crate::gpu::signatures::append_parameters;
use crate::gpu::stand_ins::{self, Effect};

const INTEGER: &str = "warpline.precomputed";
const POINTER: &str = "warpline.precomputed.pointer";
/// Each costs the host a little at every launch.
const MOST_FORMULAS: usize = 96;
/// There each array has its own origin and strides.
const MOST_FORMULAS_IN_FORTRAN: usize = 224;
/// Lists the attributes that a placeholder's parameter is to have.
const INHERITED: &str = "warpline-inherited";
/// The 8-byte parameters that a driver takes, less some for the extras that come later.
const MOST_PARAMETERS: usize = 490;

/// How many more values the kernel can be given.
pub fn room(plan: &Plan) -> usize {
    let most = MOST_PARAMETERS.saturating_sub(plan.arguments.len() + plan.facts.extras.len());
    let formulas = if plan.is_fortran() { MOST_FORMULAS_IN_FORTRAN } else { MOST_FORMULAS };
    most.min(formulas).saturating_sub(plan.facts.precomputed.len())
}

/// The low bytes of a formula's value, as a scalar of type `ty`.
pub fn placeholder<'ctx>(
    builder: &Builder<'_, 'ctx>,
    plan: &mut Plan,
    formula: Formula,
    ty: Type<'ctx>,
) -> Value<'ctx> {
    let (context, formulas) = (builder.context(), &mut plan.facts.precomputed);
    let index = formulas.iter().position(|it| *it == formula).unwrap_or_else(|| {
        formulas.push(formula);
        formulas.len() - 1
    });
    let call = |name, ty| {
        stand_ins::call(builder, name, Effect::None, ty, &[context.const_i32(index as u32)])
    };
    match ty {
        _ if ty == context.pointer() => call(POINTER, ty),
        _ if ty == context.bool() => {
            builder.is_not_zero(builder.resize(call(INTEGER, context.i64()), context.i32(), false))
        }
        _ => builder.reinterpret(call(INTEGER, context.i64()), ty),
    }
}

pub fn index_of(instruction: Value) -> Option<usize> {
    external_callee(instruction).filter(|name| name == INTEGER || name == POINTER)?;
    instruction.operand(0).as_u64().map(|index| index as usize)
}

/// The operands of an instruction that costs nothing, or less than a parameter in its place would. A
/// multiplication is cheaper where the code generator sees that its operands were 32 bits wide.
fn operands_if_free(value: Value) -> Option<Vec<Value>> {
    let has_second = |it: Value, number| it.operand(1).as_u64() == Some(number);
    let first = || value.operand(0);
    match value.opcode()? {
        Opcode::Trunc | Opcode::ZExt | Opcode::SExt | Opcode::Freeze | Opcode::ICmp => {
            Some(value.operands())
        }
        Opcode::And if has_second(value, u32::MAX.into()) => Some(vec![first()]),
        Opcode::AShr
            if has_second(value, 32) && first().is(Opcode::Shl) && has_second(first(), 32) =>
        {
            Some(vec![first().operand(0)])
        }
        Opcode::Call if value.arguments().is_empty() || index_of(value).is_some() => {
            Some(Vec::new())
        }
        _ => None,
    }
}

/// The formula of a pointer that the runtime knows when it chooses the version.
pub fn address_formula(plan: &Plan, pointer: Value) -> Option<Formula> {
    if !pointer.is_parameter() {
        return plan.facts.precomputed.get(index_of(pointer)?).cloned();
    }
    let index = Some(pointer.parameter_index()).filter(|&it| it < plan.arguments.len())?;
    (passing(plan, pointer)? != Passing::Copy).then(|| Input::Parameter(index as u32).into())
}

/// Replaces the addresses that lie at a uniform distance from a known pointer, as an array's origin does.
fn hoist_origins(program: &Program, plan: &mut Plan) {
    let (kernel, mut formulas) = (plan.kernel(program), Formulas::exact(program, plan));
    let mut origins = IndexMap::<_, IndexMap<_, Vec<_>>>::new();
    for address in kernel.instructions().into_iter().filter(|it| it.is(Opcode::GetElementPtr)) {
        if let Some((0, terms)) = offset_terms(program.module, address)
            && let [(distance, 1)] = terms[..]
            && distance.ty().bits() == 64
            && let Some(base) = address_formula(plan, address.operand(0))
            && let Some(distance) = formulas.of(distance)
        {
            let of_base = origins.entry(address.operand(0)).or_default();
            of_base.entry(base.with(Operator::Add, distance)).or_default().push(address);
        }
    }
    for (base, origins) in origins {
        let has = |name| {
            base.is_parameter() && kernel.has_attribute(Parameter(base.parameter_index()), name)
        };
        // Two parameters that lead into one array are `noalias` only if it is never written.
        let is_sole = origins.len() == 1 && origins[0].len() == base.users().len();
        let inherited = match (has("noalias"), has("readonly")) {
            (true, true) => "noalias readonly",
            (true, false) if is_sole => "noalias",
            _ => "",
        };
        if has("noalias") && inherited.is_empty() {
            kernel.remove_attribute(Parameter(base.parameter_index()), "noalias");
        }
        for (formula, addresses) in origins.into_iter().take(room(plan)) {
            for address in addresses {
                let origin =
                    placeholder(&program.before(address), plan, formula.clone(), base.ty());
                origin.set_string_attribute(Function, INHERITED, inherited);
                address.replace_and_erase(origin);
            }
        }
    }
}

/// Replaces the largest expressions that have formulas.
pub fn hoist(program: &Program, plan: &mut Plan) -> Result<(), Error> {
    if plan.is_fortran() {
        hoist_origins(program, plan);
        program.run("function(dce)")?;
    }
    let mut formulas = Formulas::exact(program, plan);
    let mut varying = plan.kernel(program).instructions();
    varying.retain(|&it| formulas.of(it).is_none());
    let mut pending: Vec<_> = varying.into_iter().rev().flat_map(Value::operands).collect();
    let (mut seen, mut roots) = (HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        if !value.is_instruction() || !seen.insert(value) {
            continue;
        }
        match (formulas.of(value), operands_if_free(value)) {
            (None, _) => {}
            (Some(_), Some(operands)) => pending.extend(operands),
            (Some(formula), None) => roots.push((value, formula)),
        }
    }
    for (value, formula) in roots.into_iter().take(room(plan)) {
        let builder = Builder::after(program.module, value);
        value.replace_and_erase(placeholder(&builder, plan, formula, value.ty()));
    }
    Ok(())
}

/// Gives the kernel a parameter for each placeholder that it still has. They follow all its extras.
pub fn add_parameters(program: &Program, plan: &mut Plan) {
    let old = plan.kernel(program);
    let mut calls = IndexMap::<_, IndexSet<_>>::new();
    for call in old.instructions() {
        if let Some(index) = index_of(call) {
            calls.entry((index, call.ty().is_pointer())).or_default().insert(call);
        }
    }
    let formulas = calls.keys().map(|&(index, _)| plan.facts.precomputed[index].clone());
    plan.facts.precomputed = formulas.collect();
    if calls.is_empty() {
        return;
    }
    let first = old.parameters().len();
    let kernel = append_parameters(old, &calls.values().map(|it| it[0].ty()).collect::<Vec<_>>());
    old.erase();
    for (parameter, calls) in kernel.parameters().into_iter().skip(first).zip(calls.into_values()) {
        let inherited = calls[0].string_attribute(Function, INHERITED).unwrap_or_default();
        for attribute in inherited.split_whitespace() {
            kernel.add_attribute(Parameter(parameter.parameter_index()), attribute);
        }
        calls.into_iter().for_each(|call| call.replace_and_erase(parameter));
    }
}
