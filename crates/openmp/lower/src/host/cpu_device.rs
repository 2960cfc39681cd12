//! What a unit needs to run on the CPU device, which loads a second copy of the host's own code.

use std::collections::HashSet;

use warpline_abi::markers::Declaration;
use warpline_abi::offload::CALLEE_SECTION;
use warpline_llvm::{Builder, Linkage, Module, Value};

use crate::initialisers;
use crate::regions::Declarations;

/// The fields of [`warpline_abi::offload::CpuDevice`], unless all are zero.
pub fn describe<'ctx>(
    module: &Module<'ctx>,
    declarations: &Declarations<'ctx>,
) -> Option<[Value<'ctx>; 2]> {
    let context = module.context();
    let local: Vec<_> = declarations.symbols(Declaration::DeviceLocal).collect();
    let own: HashSet<_> =
        declarations.symbols(Declaration::Resident).chain(local.iter().copied()).collect();
    // LLVM would work the host's constructors into the values that the device's start from.
    for variable in own.iter().filter(|it| it.is_variable() && !it.is_read_only()) {
        variable.set_externally_initialized(true);
    }
    let list = module.variable("llvm.global_ctors").and_then(Value::initializer);
    let initialisers = initialisers::of(list.map(Value::operands).unwrap_or_default(), &own);
    let mut construct = context.null();
    if !initialisers.is_empty() {
        construct = module.add_function("warpline.construct", context.void().function(&[]));
        construct.set_linkage(Linkage::Internal);
        let builder = Builder::at_start(module, construct);
        for function in initialisers {
            // The linker keeps the function of an inline variable in one unit only.
            let is_merged = function.has_comdat();
            builder.call(
                if is_merged { function.clone_function("warpline.initialise") } else { function },
                &[],
            );
        }
        builder.return_void();
    }
    let fields = [construct, context.const_i64(u64::from(!local.is_empty()))];
    fields.iter().any(|it| !it.is_zero()).then_some(fields)
}

/// A pointer that the host made leads to the host's code, which uses the host's variables. So each
/// call through one first asks a function that only the device's copy has: see [`CALLEE_SECTION`].
///
/// It follows the optimiser, which has by then made the calls direct that can be.
pub fn redirect_calls(module: &Module) {
    let is_indirect = |call: &Value| {
        call.is_call() && !call.callee().is_global() && !call.callee().is_inline_assembly()
    };
    let calls: Vec<_> = module
        .definitions()
        .into_iter()
        .flat_map(Value::instructions)
        .filter(is_indirect)
        .collect();
    if calls.is_empty() {
        return;
    }
    let pointer = module.context().pointer();
    let hook = module.add_variable("warpline.callee", pointer, 0);
    hook.set_initializer(pointer.zero());
    hook.set_linkage(Linkage::Private);
    hook.set_section(CALLEE_SECTION);
    hook.set_externally_initialized(true);
    for call in calls {
        let (builder, callee) = (Builder::before(module, call), call.callee());
        let translate = builder.load(pointer, hook);
        let translated =
            || builder.call_indirect(pointer.function(&[pointer]), translate, &[callee]);
        call.set_callee(builder.if_else(builder.is_zero(translate), || callee, translated));
    }
}
