//! Links the support routines that the program calls.

use std::collections::HashSet;

use warpline_llvm::{Linkage, Value};

use crate::gpu::join::retarget;
use crate::gpu::parts::share_between_parts;
use crate::gpu::program::Program;
use crate::{Error, support};

/// Returns the definitions that it has added.
fn link<'ctx>(
    program: &Program<'_, 'ctx>,
    library: &'static [u8],
) -> Result<Vec<Value<'ctx>>, Error> {
    let definitions = || {
        let globals = program.module.functions().into_iter().chain(program.module.variables());
        globals.filter(|global| !global.is_declaration())
    };
    let own: HashSet<_> = definitions().collect();
    program.module.link_on_demand(library)?;
    Ok(definitions().filter(|it| !own.contains(it)).collect())
}

/// Links routines that were compiled for the host, before any analysis, so that those take them for the
/// program's own. Returns the functions that it has added.
pub fn link_as_own<'ctx>(
    program: &Program<'_, 'ctx>,
    library: &'static [u8],
) -> Result<Vec<Value<'ctx>>, Error> {
    let mut added = link(program, library)?;
    added.iter().for_each(|it| it.set_linkage(Linkage::Internal));
    added.retain(|it| it.is_function());
    // Later stages make calls anew, in the plain form that a front end gives them.
    for function in &added {
        function.set_calling_convention(0);
        for call in function.instructions().into_iter().filter(|it| it.is_call()) {
            call.set_calling_convention(0);
            call.clear_tail_call();
        }
    }
    Ok(added)
}

/// Links those of `support/gpu`.
pub fn link_routines(program: &Program) -> Result<(), Error> {
    for global in link(program, support::GPU)? {
        if global.linkage() == Linkage::LinkOnceOdr {
            global.set_linkage(Linkage::Internal);
        }
        if global.is_function() {
            super::math::define_conversions(program, global);
            retarget::drop_target_attributes(global);
        } else if !global.is_read_only() && !program.is_team_variable(global) {
            let name = global.name();
            let stem = name.rsplit_once('.').filter(|it| it.1.parse::<u64>().is_ok());
            share_between_parts(global, &format!("{}.support", stem.map_or(&*name, |it| it.0)));
        }
    }
    crate::gpu::checks::keep_accesses(program);
    Ok(())
}
