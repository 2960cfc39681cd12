//! Finds the functions that construct a device's global variables, among all of the program's.

use std::collections::HashSet;

use warpline_llvm::{Opcode, Value};

use crate::gpu::analysis::memory::underlying_objects;

/// In the order in which they run. `constructors` are the entries of `llvm.global_ctors`.
pub fn of<'ctx>(
    constructors: Vec<Value<'ctx>>,
    resident: &HashSet<Value<'ctx>>,
) -> Vec<Value<'ctx>> {
    // Clang writes one function for each variable, and for most of them one more that calls those.
    let is_for_one_variable =
        |function: &Value| function.name().starts_with("__cxx_global_var_init");
    let mut initialisers = Vec::new();
    for function in
        constructors.into_iter().map(|entry| entry.operand(1)).filter(|it| it.is_function())
    {
        let callees = function.instructions().into_iter().filter_map(Value::called_function);
        initialisers.extend([function].into_iter().chain(callees).filter(is_for_one_variable));
    }
    initialisers.retain(|&function| {
        initialised_variable(function)
            .or_else(|| destroyed_variable(function))
            .is_some_and(|it| resident.contains(&it))
    });
    initialisers
}

/// The last variable that a function stores to or passes as `this`, its guard aside.
fn initialised_variable(function: Value) -> Option<Value> {
    let destination = |instruction: Value<'_>| match instruction.opcode() {
        Some(Opcode::Store) => Some(1),
        _ => (instruction.is_call() && !instruction.arguments().is_empty()).then_some(0),
    };
    let pointers =
        function.instructions().into_iter().filter_map(|it| Some(it.operand(destination(it)?)));
    let mut objects = pointers.flat_map(underlying_objects).filter(|it| it.is_variable());
    objects.rfind(|it| !it.is_read_only() && !it.name().starts_with("_ZGV"))
}

/// Whether one of those functions only registers a destructor, as for a variable whose first value is constant.
pub fn only_registers(function: Value) -> bool {
    initialised_variable(function).is_none()
}

/// Whether an instruction calls `__cxa_atexit`, with a destructor, its object and its binary.
pub fn registers_destructor(instruction: Value) -> bool {
    instruction.called_function().is_some_and(|it| it.name() == "__cxa_atexit")
}

/// An array's destructor is a function of its own, which names the array.
fn destroyed_variable(function: Value) -> Option<Value> {
    let call = function.instructions().into_iter().rfind(|&it| registers_destructor(it))?;
    let named = match call.operand(1).is_zero() && call.operand(0).is_function() {
        true => call.operand(0).instructions().into_iter().flat_map(Value::operands).collect(),
        false => vec![call.operand(1)],
    };
    named
        .into_iter()
        .filter(|it| it.is_constant())
        .map(Value::underlying_object)
        .find(|it| it.is_variable())
}
