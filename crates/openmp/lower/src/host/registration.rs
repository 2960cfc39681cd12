//! The tables of `warpline_abi::offload` that describe a unit's kernels and globals to the runtime.

use warpline_abi::offload::{Entry, VERSION, requirements};
use warpline_llvm::{Builder, Linkage, Module, Value};

use super::cpu_device;
use super::outlined::thunk;
use crate::regions::{Declarations, Launch};

/// After the runtime's own constructor, and before any of the user's, which start at 101.
const CONSTRUCTOR_PRIORITY: u32 = 50;

pub fn describe<'ctx>(
    module: &Module<'ctx>,
    launches: &[Launch<'ctx>],
    declarations: &Declarations<'ctx>,
) {
    let context = module.context();
    for Launch { kernel, requests, handle } in launches {
        kernel.set_linkage(Linkage::Internal);
        let fields = [module.add_c_string(kernel.name()), thunk(module, *kernel)];
        let description = module.add_constant("warpline.kernel", context.const_structure(&fields));
        requests.iter().for_each(|request| request.set_operand(1, description));
        handle.iter().for_each(|handle| handle.set_initializer(description));
    }
    let for_cpu = cpu_device::describe(module, declarations);
    if launches.is_empty()
        && declarations.globals.is_empty()
        && declarations.requirements == 0
        && for_cpu.is_none()
    {
        return;
    }
    let rows = declarations.globals.iter().map(|global| {
        context.const_structure(&[
            global.variable,
            context.const_i64(module.size_of(global.variable.value_type())),
            module.add_c_string(global.variable.name()),
            module.add_c_string(&global.name),
            context.const_i64(global.kind as u64),
        ])
    });
    let rows: Vec<Value> = rows.collect();
    let table = rows.first().map_or(context.null(), |row| {
        module.add_constant("warpline.globals", row.ty().const_array(&rows))
    });
    let fields = [
        context.const_i32(VERSION),
        context.const_i32(declarations.requirements | requirements::HAS_CPU_DEVICE),
        context.const_i64(rows.len() as u64),
        table,
        context.const_structure(&for_cpu.unwrap_or([context.null(), context.const_i64(0)])),
    ];
    let unit = module.add_constant("warpline.unit", context.const_structure(&fields));

    let constructor = module.add_function("warpline.register", context.void().function(&[]));
    constructor.set_linkage(Linkage::Internal);
    let builder = Builder::at_start(module, constructor);
    builder.call_named(Entry::RegisterUnit.name(), context.void(), &[unit]);
    builder.return_void();
    module.add_constructor(constructor, CONSTRUCTOR_PRIORITY);
}
