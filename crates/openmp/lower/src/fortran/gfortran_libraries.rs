//! Points a unit's uses of a module that gfortran has built at that library's symbols.

use warpline_abi::fortran::{FOREIGN_DESCRIPTOR_WORDS, Foreign, Routine};
use warpline_llvm::{Builder, Linkage, Module, TypeKind, Value};

pub fn connect(module: &Module) {
    for global in [module.functions(), module.variables()].concat() {
        let Some(Foreign { symbol, descriptors }) = Foreign::of(&global.name()) else { continue };
        if !descriptors.is_empty() {
            let library = module.declare_function(&symbol, global.value_type());
            global.replace_and_erase(with_conversions(module, library, &descriptors));
        } else if let Some(same) = module.function(&symbol).or(module.variable(&symbol)) {
            global.replace_and_erase(same);
        } else {
            global.set_name(&symbol);
        }
    }
}

/// A function that converts the descriptors at these positions, and calls the library's.
fn with_conversions<'ctx>(
    module: &Module<'ctx>,
    library: Value<'ctx>,
    positions: &[usize],
) -> Value<'ctx> {
    let function =
        module.add_function(&format!("{}.converting", library.name()), library.value_type());
    let (context, mut arguments) = (module.context(), function.parameters());
    function.set_linkage(Linkage::Internal);
    let builder = Builder::at_end(module, function.append_block(""));
    for &position in positions {
        let room =
            builder.dynamic_local(context.i64(), context.const_i64(FOREIGN_DESCRIPTOR_WORDS));
        arguments[position] = builder.call_named(
            Routine::ForGfortran.name(),
            context.pointer(),
            &[arguments[position], room],
        );
    }
    let result = builder.call(library, &arguments);
    match result.ty().kind() {
        TypeKind::Void => builder.return_void(),
        _ => builder.return_value(result),
    };
    function
}
