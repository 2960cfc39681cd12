//! Makes the kernel that constructs the `declare target` variables when an image is loaded.

use std::collections::HashSet;

use warpline_abi::image::CONSTRUCTOR_KERNEL;
use warpline_abi::markers::{KERNEL_ATTRIBUTE, PLACE_ATTRIBUTE};
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Value};

use crate::gpu::program::{Program, place_of};
use crate::initialisers;

/// `constructors` are the entries of `llvm.global_ctors`.
pub fn add_kernel<'ctx>(
    program: &Program<'_, 'ctx>,
    constructors: Vec<Value<'ctx>>,
    resident: &HashSet<Value<'ctx>>,
) {
    let initialisers = initialisers::of(constructors, resident);
    let Some(&first) = initialisers.first() else { return };

    let kernel =
        program.module.add_function(CONSTRUCTOR_KERNEL, program.context().void().function(&[]));
    kernel.set_string_attribute(
        Function,
        KERNEL_ATTRIBUTE,
        "the constructors of `declare target` variables",
    );
    if let Some(place) = first.instructions().into_iter().find_map(place_of) {
        kernel.set_string_attribute(Function, PLACE_ATTRIBUTE, &place.to_string());
    }
    kernel.copy_subprogram(first);
    let builder = Builder::at_start(program.module, kernel);
    for initialiser in initialisers {
        builder.call(initialiser, &[]);
    }
    builder.return_void();
}
