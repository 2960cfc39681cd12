//! What the passes that add hooks to host code share: where a hook can go, and how it names its line.

use std::collections::HashMap;

use warpline_llvm::{Builder, Location, Module, Opcode, Value};

fn is_must_tail(instruction: Value) -> bool {
    instruction.is_call() && instruction.to_string().contains("musttail")
}

/// The returns before which a hook can go. Nothing may come between a `musttail` call and its return.
pub(crate) fn exits(function: Value) -> Vec<Value> {
    let ends = function.blocks().into_iter().filter_map(|block| block.terminator());
    ends.filter(|it| it.is(Opcode::Ret) && !it.previous().is_some_and(is_must_tail)).collect()
}

/// A builder for what is to follow a call that returns, if there is such a place.
pub(crate) fn after_call<'m, 'ctx>(
    module: &'m Module<'ctx>,
    call: Value<'ctx>,
) -> Option<Builder<'m, 'ctx>> {
    if !call.is(Opcode::Invoke) {
        let is_last = call.next().is_some_and(|next| next.is(Opcode::Ret)) && is_must_tail(call);
        return (!is_last).then(|| Builder::after(module, call));
    }
    let normal = *call.block().successors().first()?;
    let start = normal.first_insertion_point().filter(|_| normal.predecessors().len() == 1)?;
    Some(Builder::before(module, start))
}

/// The constants for a module's [`warpline_abi::check::Site`]s.
pub(crate) struct Sites<'m, 'ctx> {
    module: &'m Module<'ctx>,
    /// By their fields.
    sites: HashMap<(Value<'ctx>, u32, u32, Value<'ctx>), Value<'ctx>>,
    texts: HashMap<String, Value<'ctx>>,
}

impl<'m, 'ctx> Sites<'m, 'ctx> {
    pub(crate) fn new(module: &'m Module<'ctx>) -> Self {
        Sites { module, sites: HashMap::new(), texts: HashMap::new() }
    }

    pub(crate) fn text(&mut self, text: String) -> Value<'ctx> {
        *self.texts.entry(text).or_insert_with_key(|text| self.module.add_c_string(text))
    }

    pub(crate) fn of(&mut self, location: Option<Location<'ctx>>) -> Value<'ctx> {
        let (module, context) = (self.module, self.module.context());
        let Some(location) = location else { return context.null() };
        let caller = self.of(location.inlined_at());
        let file = self.text(location.file());
        let (line, column) = (location.line(), location.column());
        *self.sites.entry((file, line, column, caller)).or_insert_with(|| {
            let fields = [file, context.const_i32(line), context.const_i32(column), caller];
            module.add_constant("warpline.site", context.const_structure(&fields))
        })
    }
}
