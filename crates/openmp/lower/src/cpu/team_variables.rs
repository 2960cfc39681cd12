//! Variables of which each team has its own, such as those of `groupprivate`.
//!
//! The host has one copy. CPU lowering's own code uses a thread-local *twin* instead, and keeps each team
//! on one core. Where it cannot, teams take turns.

use std::collections::{HashMap, HashSet};

use warpline_llvm::{Builder, Linkage, Module, Opcode, Value};

pub struct TeamVariables<'ctx> {
    originals: HashSet<Value<'ctx>>,
    twins: HashMap<Value<'ctx>, Value<'ctx>>,
}

/// Whether only instructions hold this address, or constant offsets from it.
fn is_only_in_code(address: Value) -> bool {
    address.users().into_iter().all(|user| {
        user.is_instruction() || user.is(Opcode::GetElementPtr) && is_only_in_code(user)
    })
}

impl<'ctx> TeamVariables<'ctx> {
    pub fn new(module: &Module<'ctx>, originals: &HashSet<Value<'ctx>>) -> Self {
        let twin = |original: Value<'ctx>| {
            let twin =
                module.add_variable(&format!("{}.own", original.name()), original.value_type(), 0);
            twin.set_initializer(original.value_type().zero());
            twin.set_linkage(Linkage::Internal);
            twin.set_thread_local(true);
            twin.set_alignment(original.alignment());
            (original, twin)
        };
        let can_have_twin = |it: &Value<'ctx>| {
            originals.contains(it)
                && it.initializer().is_some_and(|it| it.is_zero() || it.is_undefined())
                && is_only_in_code(*it)
        };
        let twins = module.variables().into_iter().filter(can_have_twin).map(twin).collect();
        TeamVariables { originals: originals.clone(), twins }
    }

    /// Makes a function use the twins.
    pub fn redirect(&self, module: &Module<'ctx>, function: Value<'ctx>) {
        if self.twins.is_empty() {
            return;
        }
        for instruction in function.instructions() {
            for address in instruction.operands().into_iter().filter(|it| it.is_constant()) {
                if let Some(moved) = self.moved(&Builder::before(module, instruction), address) {
                    instruction.replace_operand(address, moved);
                }
            }
        }
    }

    fn moved(&self, builder: &Builder<'_, 'ctx>, address: Value<'ctx>) -> Option<Value<'ctx>> {
        if !address.is(Opcode::GetElementPtr) {
            return self.twins.get(&address).copied();
        }
        let base = self.moved(builder, address.operand(0))?;
        Some(builder.unbounded_address(address.indexed_type(), base, &address.operands()[1..]))
    }

    /// Whether an instruction uses one of them, and if so, whether that is a twin.
    pub fn used_by(&self, instruction: Value<'ctx>) -> Option<bool> {
        if self.originals.is_empty() {
            return None;
        }
        let objects: Vec<_> =
            instruction.operands().into_iter().map(Value::underlying_object).collect();
        match objects.iter().any(|it| self.originals.contains(it)) {
            true => Some(false),
            false => self.twins.values().any(|it| objects.contains(it)).then_some(true),
        }
    }
}
