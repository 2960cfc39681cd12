//! Where locals go. Flang puts the temporaries of a loop's body outside the loop, where lanes that run
//! iterations together would share them.

use std::collections::HashMap;

use super::Translator;
use crate::mlir::{self, Operation, Region, Value, text};

/// The name of the user's variable that an `alloca` is for.
pub fn variable_name(local: &Operation) -> Option<String> {
    let name = local.attribute("bindc_name").map(text::unquoted);
    name.filter(|name| !name.is_empty() && !name.starts_with('.'))
}

pub fn is_temporary(operation: &Operation) -> bool {
    operation.is("llvm.alloca") && variable_name(operation).is_none()
}

/// Whether it holds the value of an array expression.
pub fn is_stack_array(operation: &Operation) -> bool {
    let name = operation.attribute("bindc_name").filter(|_| operation.is("llvm.alloca"));
    name.is_some_and(|name| text::unquoted(name).starts_with(".tmp"))
}

pub fn is_temporary_descriptor(operation: &Operation) -> bool {
    is_temporary(operation)
        && operation.property("elem_type").and_then(mlir::types::descriptor::rank).is_some()
}

/// Notes for each temporary the one region that uses it, or `None` if there are several.
fn find_homes(region: &Region, homes: &mut HashMap<Value, Option<Option<*const Region>>>) {
    for operation in mlir::operations(region) {
        if is_temporary(operation) {
            homes.insert(operation.results[0], None);
        }
        for operand in &operation.operands {
            let Some(home) = homes.get_mut(operand) else { continue };
            // A construct uses its operands inside its own function.
            let here = (!operation.name.starts_with("omp.")).then_some(region as *const Region);
            *home = Some(here.filter(|_| home.is_none_or(|before| before == here)));
        }
        operation.regions.iter().for_each(|inner| find_homes(inner, homes));
    }
}

impl Translator<'_> {
    pub(super) fn find_movable_locals(&mut self, region: &Region) {
        let mut homes = HashMap::new();
        find_homes(region, &mut homes);
        let movable = homes.into_iter().filter(|(_, home)| home.flatten().is_some());
        self.movable.extend(movable.map(|(local, _)| local));
    }

    pub(super) fn move_local(&mut self, mut local: Operation) {
        let (address, name) = (local.results[0], variable_name(&local));
        local.operands[0] = self.resolve(local.operands[0]);
        let ty = local.property("elem_type").unwrap_or_default();
        self.transient.extend(is_temporary_descriptor(&local).then(|| (address, ty.to_owned())));
        if let Some(name) = &name {
            if !mlir::types::is_number(ty) && self.variables.procedures.may_be_in_block(name) {
                self.block_variables.insert(address, self.place_of(&local.location));
            }
            let is_whole = self.as_integer(local.operands[0]) == Some(1);
            self.note_variable(address, name, local.property("elem_type").filter(|_| is_whole));
        }
        match self.as_integer(local.operands[0]) {
            Some(_) if self.movable.contains(&address) => {
                self.recipes.insert(address, vec![local]);
            }
            Some(_) => self.function.locals.push(local),
            None => self.push(local),
        }
        name.into_iter().for_each(|name| self.name_local(address, &name));
    }
}
