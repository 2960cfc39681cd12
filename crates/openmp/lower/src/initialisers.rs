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
        initialised_variable(function).is_some_and(|it| resident.contains(&it))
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
