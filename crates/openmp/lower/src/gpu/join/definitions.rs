//! Makes each name mean on the device the definition that it means on the host, where the host's linker or
//! loader chooses among several.

use std::collections::HashMap;

use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Linkage, Module, Value, Visibility};

use crate::gpu::finish::unsupported;
use crate::gpu::program::{Program, source_name};

#[derive(Default)]
pub struct Overrides {
    /// For each weak symbol that the link takes from an object with no device code, that object's name.
    pub foreign: HashMap<String, String>,
    /// The program's own symbols that the linker's `--wrap` names.
    pub wrapped: Vec<String>,
}

/// On a weak function whose body the host does not use. Its value is the overriding object's name.
const OVERRIDDEN: &str = "warpline-overridden";

/// Looks only at a unit's globals, since its bodies have not been read.
pub fn choose(unit: &Module, overrides: &Overrides) {
    for global in unit.functions().into_iter().chain(unit.variables()).chain(unit.aliases()) {
        let is_weak = matches!(global.linkage(), Linkage::WeakAny | Linkage::Common);
        let Some(object) = is_weak.then(|| overrides.foreign.get(&global.name())).flatten() else {
            continue;
        };
        if global.is_function() {
            global.set_string_attribute(Function, OVERRIDDEN, object);
        } else if global.is_variable() {
            global.remove_initializer();
        } else {
            replace_by_declaration(unit, global);
        }
    }
    for name in &overrides.wrapped {
        redirect(unit, name, &format!("__wrap_{name}"));
        redirect(unit, &format!("__real_{name}"), name);
    }
    // The loader picks one of a function's versions for the processor at hand, and a GPU takes the plainest.
    for chooser in unit.indirect_functions() {
        let symbol = chooser.name();
        let name = symbol.strip_suffix(".ifunc").unwrap_or(&symbol);
        let default = format!("{name}.default");
        match unit.functions().into_iter().find(|it| it.name().starts_with(&default)) {
            Some(plain) => {
                chooser.replace_and_erase(plain);
                // Other units may know it by no other name.
                if unit.aliases().iter().all(|alias| alias.name() != name)
                    && unit.function(name).is_none()
                {
                    plain.set_name(name);
                }
            }
            None => replace_by_declaration(unit, chooser),
        }
    }
}

/// Makes the uses of a function that the unit does not define lead to another.
fn redirect(unit: &Module, from: &str, to: &str) {
    match (unit.function(from).filter(|it| it.is_declaration()), unit.function(to)) {
        (Some(old), Some(new)) => old.replace_and_erase(new),
        (Some(old), None) => old.set_name(to),
        (None, _) => {}
    }
}

fn replace_by_declaration<'ctx>(unit: &Module<'ctx>, global: Value<'ctx>) {
    let (name, ty) = (global.name(), global.value_type());
    let declaration =
        if ty.is_sized() { unit.add_variable("", ty, 0) } else { unit.add_function("", ty) };
    if global.is_alias() {
        // An alias cannot be erased, but nothing links a local one that is unused.
        global.replace_all_uses_with(declaration);
        global.set_linkage(Linkage::Internal);
        global.set_name("");
    } else {
        global.replace_and_erase(declaration);
    }
    declaration.set_name(&name);
}

/// The functions and constants that the loader may take from another binary, each with the name of its definition.
pub fn weak_symbols(module: &Module) -> Vec<(String, String)> {
    let constants = module.variables().into_iter().filter(|it| it.is_read_only());
    let globals = module.functions().into_iter().chain(module.aliases()).chain(constants);
    let is_weak = |it: &Value| {
        it.linkage() == Linkage::WeakAny
            && it.visibility() == Visibility::Default
            && it.name().is_ascii()
    };
    let definition = |it: Value| if it.is_alias() { it.aliasee().name() } else { it.name() };
    globals.filter(is_weak).map(|it| (it.name(), definition(it))).collect()
}

pub fn refuse_overridden(program: &Program) {
    for function in program.module.definitions() {
        let Some(object) = function.string_attribute(Function, OVERRIDDEN) else { continue };
        let name = source_name(function);
        let message = format!(
            "the weak function `{name}` is overridden by {object}, which has no device code"
        );
        let first = function.instructions().into_iter().find(|it| it.location().is_some());
        let first = first
            .filter(|it| it.block() == function.entry_block())
            .or(function.entry_block().terminator());
        first.into_iter().for_each(|it| {
            unsupported::refuse(program, it, &message, "compile that file with Warpline")
        });
    }
}
