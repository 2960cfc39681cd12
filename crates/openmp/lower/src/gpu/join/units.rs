//! Joins the units' bitcode into one module, reading only what device code may need.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use warpline_abi::markers::Marker;
use warpline_llvm::{Context, Linkage, Module, TargetMachine, Value};

use super::definitions::{self, Overrides};
use crate::gpu::program::is_kernel;
use crate::{Error, Problem};

/// Starts the name of the function that holds a unit's `Declare` markers.
const DECLARATIONS_PREFIX: &str = "__warpline_declarations";
/// LLVM walks all of a module each time that another is linked into it, so units are joined in groups first.
const GROUP: usize = 24;

pub struct Joined<'ctx> {
    pub module: Module<'ctx>,
    /// See [`warpline_abi::image::KernelFacts::knows_cpu`].
    pub knows_cpu: bool,
}

fn unreadable(name: &str, error: &dyn Display) -> Problem {
    Problem {
        help: Some("compile it again".to_owned()),
        ..Problem::new(format!("cannot use the device code of {name}: {error}"), None)
    }
}

/// A function's body is read only when [`join`] needs it.
pub fn read<'ctx>(
    context: &'ctx Context,
    units: &[(&str, &[u8])],
) -> Result<Vec<Module<'ctx>>, Problem> {
    let read = |&(name, bitcode)| {
        context.read_bitcode_lazily(bitcode).map_err(|error| unreadable(name, &error))
    };
    units.iter().map(read).collect()
}

/// Returns nothing if no unit has a kernel or declares anything for a device.
pub fn link<'ctx>(
    context: &'ctx Context,
    machine: &TargetMachine,
    units: &[(&str, &[u8])],
    overrides: &Overrides,
) -> Result<Option<Joined<'ctx>>, Error> {
    let modules = read(context, units)?;
    let has_device_code = |module: &Module| {
        module.function(Marker::Declare.name()).is_some()
            || module.definitions().into_iter().any(is_kernel)
    };
    if !modules.iter().any(has_device_code) {
        return Ok(None);
    }

    let knows_cpu = modules.iter().all(crate::host::cpu_device::is_vouched_for);
    let is_root = |it: Value| is_kernel(it) || it.name().starts_with(DECLARATIONS_PREFIX);
    let module = join(context, machine, units, modules, overrides, is_root)?;
    crate::verify::verify(&module).map_err(|fault| unreadable("an object", &fault))?;
    Ok(Some(Joined { module, knows_cpu }))
}

/// Makes one of the `modules` of the `units`, with the functions that are roots and all that those need.
pub fn join<'ctx>(
    context: &'ctx Context,
    machine: &TargetMachine,
    units: &[(&str, &[u8])],
    modules: Vec<Module<'ctx>>,
    overrides: &Overrides,
    is_root: impl Fn(Value) -> bool,
) -> Result<Module<'ctx>, Problem> {
    modules.iter().for_each(|module| definitions::choose(module, overrides));
    let mut mentions = HashMap::<String, u32>::new();
    let named = modules.iter().flat_map(|it| it.functions().into_iter().chain(it.aliases()));
    for function in named.filter(|it| !it.is_local()) {
        *mentions.entry(function.name()).or_default() += 1;
    }
    let globals = modules.iter().flat_map(|it| it.functions().into_iter().chain(it.variables()));
    let wanted: HashSet<_> = globals.filter(|it| it.is_declaration()).map(Value::name).collect();
    for module in &modules {
        machine.adopt(module);
        module.set_assembly("");
        for function in module.definitions().into_iter().filter(|&it| !it.is_local()) {
            let is_weak = function.linkage() == Linkage::WeakAny;
            if !is_root(function) && !is_weak && mentions[&function.name()] == 1 {
                // No other unit can call it, so it is read only if this one does.
                function.set_comdat(None);
                function.set_linkage(Linkage::Internal);
            }
        }
        for global in module.functions().into_iter().chain(module.variables()) {
            // A template's instance would be dropped if the unit that only declares it were not there yet.
            if global.linkage() == Linkage::LinkOnceOdr && wanted.contains(&global.name()) {
                global.set_linkage(Linkage::WeakOdr);
            }
        }
    }
    let join = |group: &mut dyn Iterator<Item = (Module<'ctx>, &str)>| {
        let joined = context.new_module("device");
        machine.adopt(&joined);
        for (module, name) in group {
            yield_to_earlier_definitions(&module, &joined);
            joined.link(module).map_err(|error| unreadable(name, &error))?;
        }
        Ok::<_, Problem>(joined)
    };
    let mut named = modules.into_iter().zip(units.iter().map(|it| it.0));
    let groups = units.chunks(GROUP).map(|_| join(&mut named.by_ref().take(GROUP)));
    let mut groups = groups.collect::<Result<Vec<_>, _>>()?;
    match groups.len() {
        1 => Ok(groups.remove(0)),
        _ => join(&mut groups.into_iter().map(|group| (group, "an object"))),
    }
}

/// Whether two definitions clash is for the host's linker to say.
fn yield_to_earlier_definitions(unit: &Module, program: &Module) {
    let is_strong =
        |global: &Value| !global.is_declaration() && global.linkage() == Linkage::External;
    for global in unit.functions().into_iter().chain(unit.variables()).filter(is_strong) {
        let earlier = program.function(&global.name()).or_else(|| program.variable(&global.name()));
        if earlier.as_ref().is_some_and(is_strong) {
            global.set_linkage(Linkage::WeakAny);
        }
    }
}
