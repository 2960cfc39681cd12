//! Copies kernels out of the program, with nothing of the rest left in the copy.

use std::collections::{BTreeMap, HashMap, HashSet};

use warpline_abi::image::CONSTRUCTOR_KERNEL;
use warpline_llvm::{Context, Linkage, Module};

use super::Roots;
use super::division::is_literal;
use crate::Error;
use crate::gpu::LinkOptions;
use crate::gpu::join::variables::Declarations;
use crate::gpu::program::is_kernel;

/// A module with the globals of `bitcode` that `roots` names, and all that they reach.
pub fn extract<'ctx>(
    context: &'ctx Context,
    bitcode: &[u8],
    roots: &[String],
) -> Result<Module<'ctx>, Error> {
    let source = context.read_bitcode_lazily(bitcode)?;
    let roots: HashSet<_> = roots.iter().collect();
    for global in source.functions().into_iter().chain(source.variables()) {
        if !global.is_local() && !global.is_declaration() && !roots.contains(&global.name()) {
            let is_copied = global.is_function();
            global.set_linkage(if is_copied { Linkage::Internal } else { Linkage::LinkOnceOdr });
        }
    }
    let module = context.new_module("device");
    module.set_target(&source.triple(), &source.data_layout());
    module.link(source)?;
    module.run_passes("strip-dead-debug-info", None)?;
    Ok(module)
}

pub struct Part {
    pub bitcode: Vec<u8>,
    /// Only those of its own globals.
    pub declarations: Declarations,
    /// The name that each kernel has in `bitcode`, and its own, which may change with any edit of its file.
    pub kernel_names: Vec<(String, String)>,
}

impl Part {
    pub fn extract(bitcode: &[u8], roots: &Roots, all: &Declarations) -> Result<Self, Error> {
        let context = Context::new();
        let module = extract(&context, bitcode, roots)?;
        let names = module.functions().into_iter().chain(module.variables()).map(|it| it.name());
        let mut declarations = Declarations {
            forbidden: names
                .filter_map(|it| Some((it.clone(), *all.forbidden.get(&it)?)))
                .collect(),
            indirect_functions: all.indirect_functions.clone(),
            is_unified: all.is_unified,
            ..Declarations::default()
        };
        declarations.indirect_functions.retain(|(function, _)| roots.contains(function));

        let mut kernels = module.definitions();
        kernels.retain(|&it| is_kernel(it) && it.name() != CONSTRUCTOR_KERNEL);
        let mut kernel_names = Vec::new();
        for (index, kernel) in kernels.into_iter().enumerate() {
            let name = kernel.name();
            kernel.set_name(&format!("warpline_kernel_{index}_of_its_part"));
            kernel_names.push((kernel.name(), name));
        }
        renumber_copies(&module);
        // The pass that removes dead units leaves the others in the order of their addresses.
        if module.named_metadata("llvm.dbg.cu").len() > 1 {
            module.merge_compile_units();
            module.run_passes("strip-dead-debug-info", None)?;
        }
        // The names of types are numbered too. They belong to the context, and this pass removes them.
        module.clone().run_passes("strip-nondebug", None)?;
        Ok(Part { bitcode: module.to_bitcode(), declarations, kernel_names })
    }

    /// All that decides the part's output, but for the compiler itself.
    pub fn input(&self, options: &LinkOptions) -> Vec<u8> {
        let Declarations { forbidden, indirect_functions, is_unified, .. } = &self.declarations;
        let forbidden: BTreeMap<_, _> = forbidden.iter().collect();
        let settings = format!("{options:?} {forbidden:?} {indirect_functions:?} {is_unified}\0");
        [settings.as_bytes(), &self.bitcode].concat()
    }
}

/// LLVM keeps equal names apart by numbers, which depend on all of the program. A variable that can be told
/// from a copy keeps its number, so that it is never taken for another part's, nor for a piece of one.
fn renumber_copies(module: &Module) {
    let is_number = |word: &&str| word.parse::<u64>().is_ok();
    let (literals, others): (Vec<_>, Vec<_>) =
        module.variables().into_iter().partition(|&it| is_literal(it));
    for variable in others.into_iter().filter(|it| it.is_local()) {
        if variable.name().rsplit('.').next().filter(is_number).is_some() {
            variable.set_name(&format!("{}.whole", variable.name()));
        }
    }
    let copies = module.functions().into_iter().chain(literals).filter(|it| it.is_local());
    let named: Vec<_> = copies.map(|it| (it, it.name())).collect();
    named.iter().for_each(|(global, _)| global.set_name(""));
    let mut counts = HashMap::<String, usize>::new();
    for (global, name) in named {
        let stem = name.split('.').filter(|it| !is_number(it)).collect::<Vec<_>>().join(".");
        let count = counts.entry(stem.clone()).or_default();
        global.set_name(&if *count == 0 { stem } else { format!("{stem}.{count}") });
        *count += 1;
    }
}
