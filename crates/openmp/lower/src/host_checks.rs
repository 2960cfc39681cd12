//! Makes host code report its memory accesses, so that `warpline check` sees it use stale data.

use std::collections::HashMap;

use warpline_abi::check::{Hook, Storage};
use warpline_abi::libraries::Known;
use warpline_llvm::{
    AttributePlace, Builder, IntPredicate, Linkage, Module, Opcode, TypeKind, Value,
};

use crate::fortran::host_accesses::{self, Access, EACH_RUN, REPORTERS};
use crate::host_effects::{Effect, effects_of};
use crate::host_sites::{Sites, after_call, exits};

/// Inlining gives an access inside a library template the line of the user's call, and leaves few
/// locals in memory. Neither pass moves or merges the accesses that remain.
const PREPARATION: &str = "function(sroa),cgscc(inline,function(sroa))";
/// After the runtime's own constructor, and before the program's.
pub(crate) const CONSTRUCTOR_PRIORITY: u32 = 60;

/// Instruments lowered, unoptimised host code that still has its line tables.
pub fn instrument(module: &Module) -> Result<(), warpline_llvm::Error> {
    module.run_passes(PREPARATION, None)?;
    let mut instrumenter = Instrumenter { module, sites: Sites::new(module) };
    let globals: Vec<_> = module.variables().into_iter().filter(|&it| has_exact_size(it)).collect();
    for function in module.definitions() {
        instrumenter.instrument_function(function);
    }
    let reporters = || REPORTERS.into_iter().filter_map(|name| module.function(name));
    if reporters().next().is_some() {
        // The library also has the device's stand-ins for Flang's runtime, which the host must not get.
        let alone = module.context().new_module("");
        reporters().for_each(|it| _ = alone.declare_function(&it.name(), it.value_type()));
        alone.link_on_demand(crate::support::FORTRAN)?;
        module.link(alone)?;
        reporters().for_each(|linked| linked.set_linkage(Linkage::Internal));
    }
    let void = module.context().void();
    let constructor = module.add_function("warpline.instrumented", void.function(&[]));
    constructor.set_linkage(Linkage::Internal);
    let builder = Builder::at_end(module, constructor.append_block(""));
    builder.call_named(Hook::Instrumented.name(), void, &[]);
    for global in globals {
        let size = module.context().const_i64(module.size_of(global.value_type()));
        begins(&builder, [global, size, module.context().null()], Storage::Global);
    }
    builder.return_void();
    module.add_constructor(constructor, CONSTRUCTOR_PRIORITY);
    Ok(())
}

/// Whether it is a variable of the program, and no definition elsewhere can make it larger.
fn has_exact_size(global: Value) -> bool {
    let is_exact = match global.linkage() {
        Linkage::External | Linkage::LinkOnceOdr | Linkage::WeakOdr => true,
        Linkage::Internal => global.is_used() && !global.has_comdat(),
        _ => false,
    };
    let is_compilers = ["llvm.", "_ZT", "_ZGV", "warpline.", "__warpline"]
        .iter()
        .any(|it| global.name().starts_with(it));
    is_exact
        && !is_compilers
        && !global.is_declaration()
        && !global.is_thread_local()
        && global.section().is_empty()
        && global.ty().address_space() == 0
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
        _ => !called_name(user).is_some_and(|name| {
            ["llvm.lifetime.", "llvm.mem", Hook::Library.name()]
                .iter()
                .any(|it| name.starts_with(it))
        }),
    })
}

struct Instrumenter<'m, 'ctx> {
    module: &'m Module<'ctx>,
    sites: Sites<'m, 'ctx>,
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
        let returns = exits(function);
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
        if locals.iter().any(|(&local, &escapes)| escapes && !is_fixed(local)) {
            self.end_variable_lengths(function, &returns);
        }
        for (index, parameter) in function.parameters().into_iter().enumerate() {
            let copied = function.attribute(AttributePlace::Parameter(index), "byval");
            if let Some(ty) = copied.and_then(|it| it.ty()) {
                self.parameter(parameter, self.module.size_of(ty), &returns);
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
        let arguments = [pointer, size, self.sites.of(instruction.location())];
        if !instruction.is(Opcode::Store) {
            hook(&Builder::before(self.module, instruction), Hook::Read, &arguments);
        }
        if !instruction.is(Opcode::Load) {
            hook(&Builder::after(self.module, instruction), Hook::Wrote, &arguments);
        }
    }

    /// Reports where a local begins and ends, since its bytes serve other variables before and after.
    fn local(&mut self, local: Value<'ctx>, returns: &[Value<'ctx>]) {
        let markers = |prefix: &str| -> Vec<_> {
            let is_marker =
                |user: &Value| called_name(*user).is_some_and(|it| it.starts_with(prefix));
            local.users().into_iter().filter(is_marker).collect()
        };
        let (mut starts, mut ends) = (markers("llvm.lifetime.start"), markers("llvm.lifetime.end"));
        let is_marked = !starts.is_empty();
        if !is_marked {
            starts.extend(local.next());
            ends.extend(returns.iter().filter(|_| is_fixed(local)));
        }
        let element = self.module.context().const_i64(self.module.size_of(local.allocated_type()));
        for place in starts {
            let site = self.sites.of(if is_marked { place.location() } else { local.location() });
            let builder = Builder::before(self.module, place);
            begins(
                &builder,
                [local, product(&builder, [element, local.operand(0)]), site],
                Storage::Stack,
            );
        }
        for place in ends {
            let builder = Builder::before(self.module, place);
            let size = product(&builder, [element, local.operand(0)]);
            // Scalars and objects are far too many.
            if local.allocated_type().kind() == TypeKind::Array {
                hook(&builder, Hook::Destroys, &[local, size, self.sites.of(place.location())]);
            }
            hook(&builder, Hook::Ends, &[local, size]);
        }
    }

    /// The same for a structure that is passed by value.
    fn parameter(&self, parameter: Value<'ctx>, size: u64, returns: &[Value<'ctx>]) {
        let context = self.module.context();
        let size = context.const_i64(size);
        begins(
            &Builder::after(self.module, parameter),
            [parameter, size, context.null()],
            Storage::Stack,
        );
        for &place in returns {
            hook(&Builder::before(self.module, place), Hook::Ends, &[parameter, size]);
        }
    }

    /// As the function returns, ends all that lies below its fixed frame.
    fn end_variable_lengths(&self, function: Value<'ctx>, returns: &[Value<'ctx>]) {
        let (context, builder) = (self.module.context(), Builder::at_start(self.module, function));
        let top = builder.intrinsic("llvm.stacksave", &[context.pointer()], &[]);
        let top = builder.cast(Opcode::PtrToInt, top, context.i64());
        for &place in returns {
            hook(&Builder::before(self.module, place), Hook::Ends, &[context.null(), top]);
        }
    }

    fn call(&mut self, call: Value<'ctx>, can_be_mapped: &dyn Fn(Value<'ctx>) -> bool) {
        if !call.is_call() {
            return;
        }
        let name = called_name(call).unwrap_or_default();
        host_accesses::report_bounds(self.module, &name, call);
        host_accesses::report_namelist(self.module, &name, call, || self.sites.of(call.location()));
        for (descriptor, access) in host_accesses::of_call(&name, call) {
            self.array(call, descriptor, access);
        }
        for &effect in effects_of(&name) {
            // A program may have its own function of that name.
            let _ = self.effect(call, effect, can_be_mapped);
        }
        let is_ours =
            ["llvm.", "__warpline", "__kmpc", "omp_"].iter().any(|it| name.starts_with(it));
        if is_ours
            || !effects_of(&name).is_empty()
            || Known::named(&name).is_some()
            || !call.called_function().is_some_and(Value::is_declaration)
        {
            return;
        }
        let is_writable = |it: &Value<'ctx>| {
            let object = it.underlying_object();
            !(object.is_constant() && (!object.is_variable() || object.is_read_only()))
        };
        let lent = call.arguments().into_iter().filter(|&it| can_be_mapped(it)).filter(is_writable);
        let lent: Vec<_> = lent.collect();
        if let Some(builder) = (!lent.is_empty()).then(|| after_call(self.module, call)).flatten() {
            let (site, callee) = (self.sites.of(call.location()), self.sites.text(name));
            lent.into_iter()
                .for_each(|address| hook(&builder, Hook::Lent, &[address, site, callee]));
        }
    }

    /// Reports the elements of a Fortran array.
    fn array(&mut self, call: Value<'ctx>, descriptor: Value<'ctx>, access: Access) {
        let module = self.module;
        let (kind, builder) = match access {
            Access::Reads => (Hook::ReadBlock, Builder::before(module, call)),
            Access::Writes => (Hook::Wrote, Builder::after(module, call)),
            Access::Allocates => (Hook::Begins, Builder::after(module, call)),
            Access::Frees => {
                self.each_run(&Builder::before(module, call), Hook::Destroys, call, descriptor);
                (Hook::Frees, Builder::before(module, call))
            }
        };
        self.each_run(&builder, kind, call, descriptor);
    }

    fn each_run(
        &mut self,
        builder: &Builder<'_, 'ctx>,
        kind: Hook,
        call: Value<'ctx>,
        descriptor: Value<'ctx>,
    ) {
        let (module, context) = (self.module, self.module.context());
        let parameters = [context.pointer(), context.i64(), context.pointer(), context.i32()];
        let ty = context.void().function(&parameters[..kind.signature().1.split(',').count()]);
        let operands =
            [descriptor, module.declare_function(kind.name(), ty), self.sites.of(call.location())];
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
                (Hook::Begins, call, integers(size)?)
            }
            Effect::AllocatesThrough(index, size) if call.ty().is_integer() => {
                (Hook::Begins, pointer(index)?, integers(size)?)
            }
            Effect::Destroys(index) => {
                let (size, site) =
                    (self.module.context().const_i64(0), self.sites.of(call.location()));
                hook(
                    &Builder::before(self.module, call),
                    Hook::Destroys,
                    &[pointer(index)?, size, site],
                );
                return Some(());
            }
            Effect::Frees(index) => {
                hook(&Builder::before(self.module, call), Hook::Frees, &[pointer(index)?]);
                return Some(());
            }
            _ => return None,
        };
        let builder = match effect {
            Effect::Reads(..) => Builder::before(self.module, call),
            _ => after_call(self.module, call)?,
        };
        let address = match effect {
            Effect::AllocatesThrough(..) => {
                let stored = builder.load(address.ty(), address);
                builder.select(builder.is_zero(call), stored, address.ty().zero())
            }
            _ => address,
        };
        let mut size = product(&builder, factors);
        if let Effect::WritesResultTimes(..) = effect {
            let has_failed = builder.compare(IntPredicate::Slt, call, call.ty().zero());
            size = builder.select(has_failed, size.ty().zero(), size);
        }
        let mut operands = vec![address, size];
        operands.push(self.sites.of(call.location()));
        operands.extend(
            (kind == Hook::Begins).then(|| self.module.context().const_i32(Storage::Heap as u32)),
        );
        hook(&builder, kind, &operands);
        Some(())
    }
}

/// Whether a local has one size and one place for the whole call.
fn is_fixed(local: Value) -> bool {
    local.operand(0).as_u64().is_some() && local.block() == local.function().entry_block()
}

fn begins<'ctx>(
    builder: &Builder<'_, 'ctx>,
    [address, size, site]: [Value<'ctx>; 3],
    storage: Storage,
) {
    hook(
        builder,
        Hook::Begins,
        &[address, size, site, builder.context().const_i32(storage as u32)],
    );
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
