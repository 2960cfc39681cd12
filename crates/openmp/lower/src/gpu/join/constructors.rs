//! Makes the kernel that constructs the `declare target` variables when an image is loaded.

use std::collections::HashSet;

use warpline_abi::image::CONSTRUCTOR_KERNEL;
use warpline_abi::markers::{KERNEL_ATTRIBUTE, PLACE_ATTRIBUTE};
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Value};

use crate::gpu::program::{Program, place_of};
use crate::initialisers;

/// `constructors` are the entries of `llvm.global_ctors`. It adds the kernel of the destructors too, if there is one.
pub fn add_kernels<'ctx>(
    program: &Program<'_, 'ctx>,
    constructors: Vec<Value<'ctx>>,
    resident: &HashSet<Value<'ctx>>,
) {
    let mut initialisers = initialisers::of(constructors, resident);
    if !super::destructors::add_kernel(program, resident.iter().chain(&initialisers).copied()) {
        initialisers.retain(|&it| !initialisers::only_registers(it));
    }
    let Some(&first) = initialisers.first() else { return };

    let what = "the constructors of `declare target` variables";
    let builder =
        Builder::at_start(program.module, new_kernel(program, CONSTRUCTOR_KERNEL, what, first));
    for initialiser in initialisers {
        builder.call(initialiser, &[]);
    }
    builder.return_void();
}

/// A kernel with no parameters and no body yet, which messages call `what` and place at the function `first`.
pub fn new_kernel<'ctx>(
    program: &Program<'_, 'ctx>,
    name: &str,
    what: &str,
    first: Value<'ctx>,
) -> Value<'ctx> {
    let kernel = program.module.add_function(name, program.context().void().function(&[]));
    kernel.set_string_attribute(Function, KERNEL_ATTRIBUTE, what);
    if let Some(place) = first.instructions().into_iter().find_map(place_of) {
        kernel.set_string_attribute(Function, PLACE_ATTRIBUTE, &place.to_string());
    }
    kernel.copy_subprogram(first);
    kernel
}
