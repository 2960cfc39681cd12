//! Makes host code report its memory accesses, so that `warpline check` sees it use stale data.

use std::collections::HashMap;

use warpline_abi::check::Hook;
use warpline_llvm::{Builder, Linkage, Location, Module, Opcode, Value};

use crate::fortran::host_accesses::{self, Access};

/// In `support/fortran/watching.c`.
const EACH_RUN: &str = "__warpline_each_run";

/// Inlining gives an access inside a library template the line of the user's call, and leaves few
/// locals in memory. Neither pass moves or merges the accesses that remain.
const PREPARATION: &str = "function(sroa),cgscc(inline,function(sroa))";
/// After the runtime's own constructor, and before the program's.
const CONSTRUCTOR_PRIORITY: u32 = 60;

/// What a library function does to memory. Numbers are those of its arguments.
#[derive(Clone, Copy)]
enum Effect {
    /// Reads as many bytes as the product of some arguments.
    Reads(usize, &'static [usize]),
    Writes(usize, &'static [usize]),
    /// Writes as many bytes as its result, times the product of some arguments.
    WritesResultTimes(usize, &'static [usize]),
    Allocates(&'static [usize]),
    Frees(usize),
}

fn effects_of(function: &str) -> &'static [Effect] {
    use Effect::*;
    // An intrinsic's name ends in its types, and that of `new` or `delete` in its further parameters.
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| function.starts_with(prefix));
    let copies = is(&["llvm.memcpy.", "llvm.memmove."]);
    match function.strip_prefix("__").and_then(|name| name.strip_suffix("_chk")).unwrap_or(function)
    {
        name if copies || name == "memcpy" || name == "memmove" => {
            &[Reads(1, &[2]), Writes(0, &[2])]
        }
        name if is(&["llvm.memset."]) || name == "memset" => &[Writes(0, &[2])],
        "memcmp" | "bcmp" => &[Reads(0, &[2]), Reads(1, &[2])],
        "fwrite" => &[Reads(0, &[1, 2])],
        "fread" if function == "fread" => &[WritesResultTimes(0, &[1])],
        "malloc" | "omp_alloc" => &[Allocates(&[0])],
        "calloc" | "omp_calloc" => &[Allocates(&[0, 1])],
        "aligned_alloc" | "memalign" | "omp_aligned_alloc" => &[Allocates(&[1])],
        "realloc" => &[Frees(0), Allocates(&[1])],
        "free" | "omp_free" => &[Frees(0)],
        // The placement forms allocate nothing.
        "_ZnwmPv" | "_ZnamPv" | "_ZdlPvS_" | "_ZdaPvS_" => &[],
        _ if is(&["_Znwm", "_Znam"]) => &[Allocates(&[0])],
        _ if is(&["_ZdlPv", "_ZdaPv"]) => &[Frees(0)],
        _ => &[],
    }
}

/// Instruments lowered, unoptimised host code that still has its line tables.
pub fn instrument(module: &Module) -> Result<(), warpline_llvm::Error> {
    module.run_passes(PREPARATION, None)?;
    let mut instrumenter = Instrumenter { module, sites: HashMap::new(), files: HashMap::new() };
    for function in module.definitions() {
        instrumenter.instrument_function(function);
    }
    if module.function(EACH_RUN).is_some() {
        module.link_on_demand(crate::support::FORTRAN)?;
    }
    let void = module.context().void();
    let constructor = module.add_function("warpline.instrumented", void.function(&[]));
    constructor.set_linkage(Linkage::Internal);
    let builder = Builder::at_end(module, constructor.append_block(""));
    builder.call_named(Hook::Instrumented.name(), void, &[]);
    builder.return_void();
    module.add_constructor(constructor, CONSTRUCTOR_PRIORITY);
    Ok(())
}

fn called_name(instruction: Value) -> Option<String> {
    instruction.is_call().then(|| instruction.called_function())?.map(Value::name)
}

/// Whether other code can learn a local's address, as a directive that maps it does.
fn escapes(pointer: Value) -> bool {
    pointer.users().into_iter().any(|user| match user.opcode() {
        Some(Opcode::Load) => false,
        Some(Opcode::Store) => user.operand(0) == pointer,
        Some(Opcode::GetElementPtr) => escapes(user),
        _ => !called_name(user)
            .is_some_and(|name| name.starts_with("llvm.lifetime.") || name.starts_with("llvm.mem")),
    })
}

struct Instrumenter<'m, 'ctx> {
    module: &'m Module<'ctx>,
    /// Each [`warpline_abi::check::Site`], by its fields.
    sites: HashMap<(Value<'ctx>, u32, u32, Value<'ctx>), Value<'ctx>>,
    files: HashMap<String, Value<'ctx>>,
}

impl<'m, 'ctx> Instrumenter<'m, 'ctx> {
    fn instrument_function(&mut self, function: Value<'ctx>) {
        let instructions = function.instructions();
        let locals = instructions.iter().filter(|instruction| instruction.is(Opcode::Alloca));
        let locals: HashMap<_, _> = locals.map(|&local| (local, escapes(local))).collect();
        let can_be_mapped = |pointer: Value<'ctx>| {
            let object = pointer.underlying_object();
            pointer.ty().is_pointer()
                && pointer.ty().address_space() == 0
                && locals.get(&object) != Some(&false)
        };
        let returns: Vec<_> =
            instructions.iter().copied().filter(|it| it.is(Opcode::Ret)).collect();
        for instruction in instructions {
            match instruction.accessed_pointer() {
                Some(pointer) if can_be_mapped(pointer) => self.access(instruction, pointer),
                Some(_) => {}
                None if locals.get(&instruction) == Some(&true) => {
                    self.local(instruction, &returns)
                }
                None => self.call(instruction, &can_be_mapped),
            }
        }
    }

    fn access(&mut self, instruction: Value<'ctx>, pointer: Value<'ctx>) {
        let value = match instruction.opcode() {
            Some(Opcode::Load) => instruction,
            Some(Opcode::Store) => instruction.operand(0),
            _ => instruction.operand(1),
        };
        let size = self.module.context().const_i64(self.module.size_of(value.ty()));
        let arguments = [pointer, size, self.site(instruction.location())];
        if !instruction.is(Opcode::Store) {
            hook(&Builder::before(self.module, instruction), Hook::Read, &arguments);
        }
        if !instruction.is(Opcode::Load) {
            hook(&Builder::after(self.module, instruction), Hook::Wrote, &arguments);
        }
    }

    /// Reports where a local begins and ends, since its bytes serve other variables before and after.
    fn local(&self, local: Value<'ctx>, returns: &[Value<'ctx>]) {
        let is_marker =
            |user: &Value| called_name(*user).is_some_and(|it| it.starts_with("llvm.lifetime."));
        let mut places: Vec<_> = local.users().into_iter().filter(is_marker).collect();
        if places.is_empty() {
            places.extend(local.next());
            let is_fixed = local.operand(0).as_u64().is_some();
            if is_fixed && local.block() == local.function().entry_block() {
                // Nothing may come between a `musttail` call and its return.
                let is_tail = |at: &Value| {
                    at.previous().is_some_and(|it| it.to_string().contains("musttail"))
                };
                places.extend(returns.iter().filter(|at| !is_tail(at)));
            }
        }
        let element = self.module.context().const_i64(self.module.size_of(local.allocated_type()));
        for place in places {
            let builder = Builder::before(self.module, place);
            hook(&builder, Hook::Reused, &[local, product(&builder, [element, local.operand(0)])]);
        }
    }

    fn call(&mut self, call: Value<'ctx>, can_be_mapped: &dyn Fn(Value<'ctx>) -> bool) {
        let Some(name) = called_name(call) else { return };
        for (descriptor, access) in host_accesses::of_call(&name, call) {
            self.array(call, descriptor, access);
        }
        for &effect in effects_of(&name) {
            // A program may have its own function of that name.
            let _ = self.effect(call, effect, can_be_mapped);
        }
    }

    /// Reports the elements of a Fortran array.
    fn array(&mut self, call: Value<'ctx>, descriptor: Value<'ctx>, access: Access) {
        let (module, context) = (self.module, self.module.context());
        let (kind, builder) = match access {
            Access::Reads => (Hook::ReadBlock, Builder::before(module, call)),
            Access::Writes => (Hook::Wrote, Builder::after(module, call)),
            Access::Allocates => (Hook::Reused, Builder::after(module, call)),
            Access::Frees => (Hook::Reused, Builder::before(module, call)),
        };
        let parameters = [context.pointer(), context.i64(), context.pointer()];
        let ty = context.void().function(&parameters[..if kind == Hook::Reused { 2 } else { 3 }]);
        let operands =
            [descriptor, module.declare_function(kind.name(), ty), self.site(call.location())];
        builder.call_named(EACH_RUN, context.void(), &operands);
    }

    /// Gives `None` if there is nothing to report, or the call does not have the usual types.
    fn effect(
        &mut self,
        call: Value<'ctx>,
        effect: Effect,
        can_be_mapped: &dyn Fn(Value<'ctx>) -> bool,
    ) -> Option<()> {
        let arguments = call.arguments();
        let pointer = |index: usize| arguments.get(index).copied().filter(|&it| can_be_mapped(it));
        let integers = |indices: &[usize]| -> Option<Vec<_>> {
            let integer =
                |&index: &usize| arguments.get(index).copied().filter(|it| it.ty().is_integer());
            indices.iter().map(integer).collect()
        };
        let (kind, address, factors) = match effect {
            Effect::Reads(index, size) => (Hook::ReadBlock, pointer(index)?, integers(size)?),
            Effect::Writes(index, size) => (Hook::Wrote, pointer(index)?, integers(size)?),
            Effect::WritesResultTimes(index, size) if call.ty().is_integer() => {
                (Hook::Wrote, pointer(index)?, [integers(size)?, vec![call]].concat())
            }
            Effect::Allocates(size) if call.ty().is_pointer() => {
                (Hook::Reused, call, integers(size)?)
            }
            // Its first byte is enough to find a mapping of the whole block.
            Effect::Frees(index) => (Hook::Reused, pointer(index)?, Vec::new()),
            _ => return None,
        };
        let builder = match effect {
            Effect::Reads(..) | Effect::Frees(_) => Builder::before(self.module, call),
            _ => self.after_call(call)?,
        };
        let mut operands = vec![address, product(&builder, factors)];
        operands.extend((kind != Hook::Reused).then(|| self.site(call.location())));
        hook(&builder, kind, &operands);
        Some(())
    }

    fn after_call(&self, call: Value<'ctx>) -> Option<Builder<'m, 'ctx>> {
        if !call.is(Opcode::Invoke) {
            return Some(Builder::after(self.module, call));
        }
        let normal = *call.block().successors().first()?;
        let start = normal.first_insertion_point().filter(|_| normal.predecessors().len() == 1)?;
        Some(Builder::before(self.module, start))
    }

    fn site(&mut self, location: Option<Location<'ctx>>) -> Value<'ctx> {
        let (module, context) = (self.module, self.module.context());
        let Some(location) = location else { return context.null() };
        let caller = self.site(location.inlined_at());
        let file =
            *self.files.entry(location.file()).or_insert_with_key(|name| module.add_c_string(name));
        let (line, column) = (location.line(), location.column());
        *self.sites.entry((file, line, column, caller)).or_insert_with(|| {
            let fields = [file, context.const_i32(line), context.const_i32(column), caller];
            module.add_constant("warpline.site", context.const_structure(&fields))
        })
    }
}

fn hook<'ctx>(builder: &Builder<'_, 'ctx>, hook: Hook, arguments: &[Value<'ctx>]) {
    builder.call_named(hook.name(), builder.context().void(), arguments);
}

fn product<'ctx>(
    builder: &Builder<'_, 'ctx>,
    factors: impl IntoIterator<Item = Value<'ctx>>,
) -> Value<'ctx> {
    let context = builder.context();
    let widened = factors.into_iter().map(|factor| builder.resize(factor, context.i64(), false));
    let product = widened.reduce(|left, right| builder.binary(Opcode::Mul, left, right));
    product.unwrap_or_else(|| context.const_i64(1))
}
