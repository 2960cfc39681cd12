//! Compiles one translation unit: host code, with the unit's device bitcode inside it.

use warpline_abi::cpu::NOTES_SECTION;
use warpline_abi::device_code;
use warpline_llvm::{Context, Linkage, Module, OptimisationLevel, TargetMachine};

use crate::{
    Error, Lanes, closure_checks, code_addresses, contraction, cpu, host, host_callers,
    host_checks, lost_writes, regions,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Object,
    Assembly,
    /// LLVM's text form.
    Llvm,
    /// Bitcode that no pass has seen, for Clang to instrument, optimise and finish.
    ForClang,
}

#[derive(Clone, Copy, Debug)]
pub struct UnitOptions {
    pub level: OptimisationLevel,
    /// Whether the host code keeps its debug information. The device bitcode always does.
    pub keep_debug_info: bool,
    /// Whether the host's accesses are reported to the checker.
    pub checked: bool,
    pub lanes: Lanes,
    pub output: Output,
}

/// `bitcode` is Clang's unoptimised output for the rewritten source, or for one without directives.
/// Fortran's may be LLVM's text instead.
pub fn compile_unit(bitcode: &[u8], options: &UnitOptions) -> Result<Vec<u8>, Error> {
    let context = Context::new();
    let module = match std::str::from_utf8(bitcode) {
        Ok(text) => context.parse_text(text)?,
        Err(_) => context.parse_bitcode(bitcode)?,
    };
    closure_checks::remove(&module);
    crate::fortran::call_routines_as_c_does(&module);
    crate::fortran::gfortran_libraries::connect(&module);
    if !options.checked {
        lost_writes::forget(&module);
        crate::fortran::scratch_scalars::privatise_temporaries(&module);
    }
    let (launches, mut declarations) = regions::normalise(&module, regions::fingerprint(bitcode))?;
    if options.checked {
        lost_writes::instrument(&module, &launches);
    } else {
        crate::fortran::scratch_scalars::privatise(&module);
    }
    code_addresses::declare(&module, &mut declarations);
    crate::dynamic_types::accept_host_addresses(&module, &mut declarations);
    module.verify()?;
    crate::verify::verify(&module).map_err(Error::Internal)?;
    contraction::state_where_unsaid(&module);
    host::cpu_device::vouch_for_selectors(&module);
    let device_bitcode = declarations.device_bitcode(&module);
    crate::fortran::concurrent::announce(&module);
    contraction::keep_within_expressions(&module);
    crate::fortran::flush_after_writing(&module);
    let machine = TargetMachine::host(options.level)?;
    let is_plain = options.level == OptimisationLevel::O0 || options.checked;
    let lanes = if is_plain { Lanes::Never } else { options.lanes };
    let notes = host::lower(&module, &launches, &mut declarations, &machine, lanes)?;
    host_callers::announce(&module);
    if options.checked {
        crate::host_order::instrument(&module);
        crate::host_libraries::instrument(&module);
        host_checks::instrument(&module)?;
    }
    // The checker names the lines of the host's calls.
    if !options.keep_debug_info && !options.checked {
        module.strip_debug_information();
    }
    module.verify()?;
    if options.output == Output::ForClang {
        cpu::expose_finished(&module);
        host::cpu_device::redirect_calls(&module);
        embed(&module, &device_bitcode, &notes);
        return Ok(module.to_bitcode());
    }
    module.run_passes(&options.level.pipeline(), Some(&machine))?;
    cpu::expose_finished(&module);
    host::cpu_device::redirect_calls(&module);
    embed(&module, &device_bitcode, &notes);
    list_in_section(&module, "llvm.global_ctors", ".init_array");
    list_in_section(&module, "llvm.global_dtors", ".fini_array");
    Ok(match options.output {
        Output::Object => machine.emit_object(&module)?,
        Output::Assembly => machine.emit_assembly(&module)?.into_bytes(),
        Output::Llvm | Output::ForClang => module.to_string().into_bytes(),
    })
}

fn embed(module: &Module, device_bitcode: &[u8], notes: &[cpu::Note]) {
    add_section(module, device_code::SECTION, &device_code::record(device_bitcode));
    let texts = notes.iter().map(|note| format!("{}\0{}\0", note.place, note.lines.join("\n")));
    if !notes.is_empty() {
        add_section(module, NOTES_SECTION, texts.collect::<String>().as_bytes());
    }
}

/// Adds a section that a final link drops.
fn add_section(module: &Module, name: &str, bytes: &[u8]) {
    let context = module.context();
    let bytes = context.const_bytes(bytes);
    // A sanitizer pads every variable whose name does not start like this.
    let record = module.add_constant("llvm.embedded.warpline", bytes);
    record.set_section(name);
    record.set_alignment(1);
    record.set_metadata("exclude", Some(context.metadata_node(&[])));
    module.keep(record);
}

/// LLVM's C interface can only have these lists written to `.ctors` and `.dtors`, which nothing
/// runs unless the linker converts them.
fn list_in_section(module: &Module, list: &str, section: &str) {
    const DEFAULT_PRIORITY: u64 = 65535;
    for entry in module.take_list(list) {
        let [Some(priority), Some(function), Some(owner)] =
            [0, 1, 2].map(|field| entry.element(field))
        else {
            continue;
        };
        let slot = module.add_variable(list.trim_start_matches("llvm."), function.ty(), 0);
        slot.set_initializer(function);
        slot.set_linkage(Linkage::Private);
        slot.set_section(&match priority.as_u64() {
            Some(priority @ ..DEFAULT_PRIORITY) => format!("{section}.{priority:05}"),
            _ => section.to_owned(),
        });
        if !owner.is_zero() && owner.has_comdat() {
            slot.share_comdat(owner);
        }
        module.keep(slot);
    }
}
