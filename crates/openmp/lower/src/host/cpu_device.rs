//! What a unit needs to run on the CPU device, which loads a second copy of the host's own code.

use std::collections::HashSet;

use warpline_abi::markers::{Declaration, KNOWS_CPU_ATTRIBUTE, Marker};
use warpline_abi::offload::CALLEE_SECTION;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Linkage, Module, Opcode, Value};

use crate::initialisers;
use crate::regions::Declarations;

/// Flang's routines that compare the dynamic types of descriptors, and how many of those each takes.
const TYPE_TESTS: [(&str, usize); 3] =
    [("_FortranAClassIs", 1), ("_FortranASameTypeAs", 2), ("_FortranAExtendsTypeOf", 2)];

pub fn vouch_for_selectors(module: &Module) {
    if let Some(marker) = module.function(Marker::IsDevice.name()) {
        marker.set_string_attribute(Function, KNOWS_CPU_ATTRIBUTE, "");
    }
}

/// Whether a unit's device bitcode has no selector that would take the CPU device for the host.
pub fn is_vouched_for(unit: &Module) -> bool {
    let marker = unit.function(Marker::IsDevice.name());
    marker.is_none_or(|it| it.string_attribute(Function, KNOWS_CPU_ATTRIBUTE).is_some())
}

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
/// The same holds for the description of a Fortran type.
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
    if calls.is_empty() && TYPE_TESTS.iter().all(|it| module.calls_of(it.0).is_empty()) {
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
    for (name, count) in TYPE_TESTS {
        for call in module.calls_of(name) {
            for index in 0..count {
                let builder = Builder::before(module, call);
                let (array, translate) = (call.operand(index), builder.load(pointer, hook));
                let translated = || with_own_type(&builder, array, translate);
                call.set_operand(
                    index,
                    builder.if_else(builder.is_zero(translate), || array, translated),
                );
                call.clear_tail_call();
            }
        }
    }
}

/// A scalar's descriptor like `array`, whose type has the device's description.
fn with_own_type<'ctx>(
    builder: &Builder<'_, 'ctx>,
    array: Value<'ctx>,
    translate: Value<'ctx>,
) -> Value<'ctx> {
    // The head is followed by the dimensions, and then by the type if the lowest of its flags is set.
    const RANK: u64 = 20;
    const FLAGS: u64 = 23;
    const HEAD: u64 = 24;
    const DIMENSION: u64 = 24;
    let context = builder.context();
    let (pointer, byte, long) = (context.pointer(), context.i8(), context.i64());
    let at = |address, offset| builder.offset(address, long.const_int(offset));
    let copy = builder.local(long.array(HEAD / 8 + 2), "descriptor");
    builder.store(builder.load(long.array(HEAD / 8), array), copy);
    builder.store(byte.zero(), at(copy, RANK));
    let flags = builder.load(byte, at(array, FLAGS));
    builder.if_then(
        builder.is_not_zero(builder.binary(Opcode::And, flags, byte.const_int(1))),
        || {
            let rank = builder.resize(builder.load(byte, at(array, RANK)), long, false);
            let dimensions = builder.binary(Opcode::Mul, rank, long.const_int(DIMENSION));
            let found = builder.load(pointer, builder.offset(at(array, HEAD), dimensions));
            let own = builder.call_indirect(pointer.function(&[pointer]), translate, &[found]);
            builder.store(own, at(copy, HEAD));
        },
    );
    copy
}
