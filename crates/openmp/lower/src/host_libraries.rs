//! Makes host code report where it meets code that may have been built without the flag: its calls of
//! such code, and the functions through which that can call back. Only the runtime can tell which it is.

use warpline_abi::check::Hook;
use warpline_abi::libraries::Known;
use warpline_abi::order::{CHECKED_CODE, Event, OrderHook};
use warpline_llvm::{AttributePlace, Builder, Linkage, Module, Opcode, Value};

use crate::host_checks::CONSTRUCTOR_PRIORITY;
use crate::host_effects::effects_of;
use crate::host_sites::{Sites, after_call, exits};

/// How the names start of functions that never wait, or whose waits are reported by their names.
const UNDERSTOOD: [&str; 9] =
    ["llvm.", "__", "omp_", "kmp_", "_Fortran", "MPI_", "PMPI_", "mpi_", "cuda"];
/// What the names hold of the C++ libraries' functions that synchronise in other ways.
const WAITS: [&str; 5] = ["futex", "_Sp_locker", "atomic", "__wait", "__notify"];

/// Runs before anything is inlined.
pub fn instrument(module: &Module) {
    let (context, mut sites) = (module.context(), Sites::new(module));
    let checked = context.const_i32(CHECKED_CODE);
    let entries: Vec<_> = module.definitions().into_iter().filter(|&it| is_entry(it)).collect();
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        let name = instruction.called_function().filter(|it| it.is_declaration()).map(Value::name);
        match name {
            // An exception or a long jump may have come from any code.
            _ if instruction.is(Opcode::LandingPad) => {
                runs(&Builder::after(module, instruction), checked);
            }
            Some(name) if name.ends_with("setjmp") => {
                after_call(module, instruction).map(|after| runs(&after, checked));
            }
            Some(name) if Known::named(&name).is_some() => {
                known_call(module, &mut sites, instruction, name);
            }
            Some(name) if !is_understood(&name) => {
                other_call(module, instruction, WAITS.iter().any(|it| name.contains(it)));
            }
            None if is_indirect_call(instruction) => _ = other_call(module, instruction, true),
            _ => {}
        }
    }
    for &function in &entries {
        let earlier = runs(&Builder::at_start(module, function), checked);
        for exit in exits(function) {
            runs(&Builder::before(module, exit), earlier);
        }
    }
    announce(module, &entries);
}

fn is_understood(function: &str) -> bool {
    UNDERSTOOD.iter().any(|it| function.starts_with(it))
        || function == "vfork"
        || !effects_of(function).is_empty()
        || crate::gpu::is_pure_library_function(function)
}

fn is_indirect_call(instruction: Value) -> bool {
    instruction.is_call() && {
        let callee = instruction.callee();
        callee.is_instruction() || callee.is_parameter()
    }
}

/// Whether code in another file can call it.
fn is_entry(function: Value) -> bool {
    let is_taken = || {
        let is_call = |user: &Value| {
            user.called_function() == Some(function) && !user.arguments().contains(&function)
        };
        !function.users().iter().all(is_call)
    };
    let has = |attribute| function.has_attribute(AttributePlace::Function, attribute);
    let is_visible = match function.linkage() {
        Linkage::External | Linkage::WeakAny | Linkage::WeakOdr => true,
        Linkage::LinkOnceOdr | Linkage::LinkOnceAny => is_taken(),
        Linkage::Internal | Linkage::Private => !function.has_comdat() && is_taken(),
        _ => false,
    };
    // A resolver runs before the runtime is relocated.
    is_visible
        && !has("naked")
        && !has("presplitcoroutine")
        && !function.name().ends_with("resolver")
}

fn runs<'ctx>(builder: &Builder<'_, 'ctx>, code: Value<'ctx>) -> Value<'ctx> {
    builder.call_named(OrderHook::Runs.name(), code.ty(), &[code])
}

fn other_call<'ctx>(module: &Module<'ctx>, call: Value<'ctx>, may_wait: bool) -> Option<()> {
    let (after, context) = (after_call(module, call)?, module.context());
    let operands = [call.callee(), context.const_i32(may_wait.into())];
    let before = Builder::before(module, call);
    runs(&after, before.call_named(OrderHook::Calls.name(), context.i32(), &operands));
    Some(())
}

fn known_call<'ctx>(
    module: &Module<'ctx>,
    sites: &mut Sites<'_, 'ctx>,
    call: Value<'ctx>,
    name: String,
) -> Option<()> {
    let (context, arguments) = (module.context(), call.arguments());
    let is_word = |it: &Value| {
        (it.ty().is_pointer() || it.ty().is_integer() || it.ty().is_float())
            && module.size_of(it.ty()) <= 8
    };
    arguments.iter().all(is_word).then_some(())?;
    let (before, after) = (Builder::before(module, call), after_call(module, call)?);
    let words = before.local(context.i64().array(arguments.len() as u64), "arguments");
    for (&argument, offset) in arguments.iter().zip((0..).step_by(8)) {
        let word = before.offset(words, context.const_i64(offset));
        before.store(context.const_i64(0), word);
        before.store(argument, word);
    }
    let (name, site) = (sites.text(name), sites.of(call.location()));
    let count = context.const_i32(arguments.len() as u32);
    for (builder, has_returned) in [(before, 0), (after, 1)] {
        let operands = [name, call.callee(), words, count, context.const_i32(has_returned), site];
        builder.call_named(Hook::Library.name(), context.void(), &operands);
    }
    Some(())
}

/// Tells the runtime which functions are built with the flag.
fn announce<'ctx>(module: &Module<'ctx>, functions: &[Value<'ctx>]) {
    if functions.is_empty() {
        return;
    }
    let context = module.context();
    let list = module.add_constant("warpline.functions", context.const_structure(functions));
    let constructor = module.add_function("warpline.defines", context.void().function(&[]));
    constructor.set_linkage(Linkage::Internal);
    let builder = Builder::at_end(module, constructor.append_block(""));
    let operands = [
        context.const_i32(Event::Defines as u32),
        builder.cast(Opcode::PtrToInt, list, context.i64()),
        context.const_i64(functions.len() as u64),
    ];
    builder.call_named(OrderHook::Event.name(), context.void(), &operands);
    builder.return_void();
    module.add_constructor(constructor, CONSTRUCTOR_PRIORITY + 1);
}
