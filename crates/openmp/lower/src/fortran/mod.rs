//! What lowering must know of the code that Flang writes: its names, its descriptors, and its calls
//! of `omp_*` routines that have no interface.

pub mod concurrent;
pub mod gfortran_libraries;
pub mod host_accesses;
pub mod scratch_scalars;

use warpline_abi::check::SHAPE_MARK;
use warpline_llvm::{Builder, Module, Opcode, TypeKind, Value};

/// Starts the name of each entry point of Flang's runtime.
pub const RUNTIME_PREFIX: &str = "_FortranA";

/// The routines that start an external statement, and the positions of their units.
pub const WITH_UNITS: [(&str, usize); 3] =
    [("ioBeginExternalListOutput", 0), ("ioBeginExternalFormattedOutput", 3), ("ioBeginFlush", 0)];

/// The routines that take values where a call without an interface passes addresses. A letter gives each
/// parameter: an `int`, a 64-bit handle or a pointer.
const BY_VALUE: [(&str, &str); 21] = [
    ("destroy_allocator", "h"),
    ("fulfill_event", "h"),
    ("get_ancestor_thread_num", "i"),
    ("get_place_num_procs", "i"),
    ("get_schedule", "pp"),
    ("get_team_size", "i"),
    ("init_allocator", "hip"),
    ("init_lock_with_hint", "pi"),
    ("init_nest_lock_with_hint", "pi"),
    ("pause_resource", "ii"),
    ("pause_resource_all", "i"),
    ("set_default_allocator", "h"),
    ("set_default_device", "i"),
    ("set_dynamic", "i"),
    ("set_max_active_levels", "i"),
    ("set_nested", "i"),
    ("set_num_teams", "i"),
    ("set_num_threads", "i"),
    ("set_schedule", "ii"),
    ("set_teams_thread_limit", "i"),
    ("display_env", "i"),
];

/// The name in the source of one of Flang's symbols, such as `step` for `_QMsolverPstep`. Each part of
/// such a symbol follows a capital, and names are in small letters.
pub fn source_name(symbol: &str) -> Option<&str> {
    let parts = symbol.strip_prefix("_Q")?.split('.').next()?;
    parts.rsplit(|letter: char| letter.is_ascii_uppercase()).next().filter(|name| !name.is_empty())
}

/// A local's name in the source, and then its shape if a checked build has given that.
pub fn name_with_shape(local: Value) -> String {
    let (whole, name) = (local.name(), crate::gpu::source_name(local));
    let shape = whole.split('.').find(|it| it.starts_with(SHAPE_MARK));
    shape.filter(|_| !is_local_descriptor(local)).map_or(name.clone(), |it| format!("{name}${it}"))
}

/// Whether a place, which is a file and a line, lies in a Fortran source.
pub fn is_in_fortran(place: &str) -> bool {
    let suffix = place.rsplit_once(':').and_then(|it| it.0.rsplit_once('.'));
    suffix.is_some_and(|it| it.1.starts_with(['f', 'F']))
}

/// Whether a value is a local that holds a descriptor.
pub fn is_local_descriptor(value: Value) -> bool {
    if !value.is(Opcode::Alloca) || value.allocated_type().kind() != TypeKind::Struct {
        return false;
    }
    let fields = value.allocated_type().parts();
    let widths = fields.iter().skip(1).take(6).map(|it| it.is_integer().then(|| it.bits()));
    fields.first().is_some_and(|it| it.is_pointer()) && widths.eq([64, 32, 8, 8, 8, 8].map(Some))
}

/// Turns a call of `omp_NAME_` into one of `omp_NAME`. Only that knows the devices, or runs on one.
pub fn call_routines_as_c_does(module: &Module) {
    let context = module.context();
    for function in module.functions().into_iter().filter(|it| it.is_declaration()) {
        let symbol = function.name();
        let Some(name) = symbol.strip_prefix("omp_").and_then(|it| it.strip_suffix('_')) else {
            continue;
        };
        let listed = BY_VALUE.iter().find(|it| it.0 == name).map(|it| it.1);
        let letters = listed.unwrap_or(if name.ends_with("_lock") { "p" } else { "" });
        for call in function.calls().into_iter().filter(|it| it.arguments().len() == letters.len())
        {
            let builder = Builder::before(module, call);
            let pass = |(address, letter)| match letter {
                'i' => builder.load(context.i32(), address),
                'h' => builder.load(context.i64(), address),
                _ => address,
            };
            let arguments: Vec<_> =
                call.arguments().into_iter().zip(letters.chars()).map(pass).collect();
            // Under `-fdefault-integer-8` the caller expects more bits than the routine gives.
            let is_int = call.ty().is_integer() && !name.ends_with("_allocator");
            let result = if is_int { context.i32() } else { call.ty() };
            let value = builder.call_named(&format!("omp_{name}"), result, &arguments);
            call.replace_and_erase(if is_int {
                builder.resize(value, call.ty(), true)
            } else {
                value
            });
        }
    }
}

/// Has the host's output flushed when a directive fails, and after each statement if kernels print too.
pub fn flush_after_writing(module: &Module) {
    for (routine, position) in WITH_UNITS.into_iter().filter(|it| it.0.ends_with("Output")) {
        for begin in module.calls_of(&format!("{RUNTIME_PREFIX}{routine}")) {
            let is_end = |user: &Value| {
                user.called_function().is_some_and(|it| it.name().ends_with("ioEndIoStatement"))
            };
            for end in begin.users().into_iter().filter(is_end) {
                let (void, unit) = (module.context().void(), begin.operand(position));
                Builder::after(module, end).call_named("__warpline_after_writing", void, &[unit]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_give_their_last_names() {
        let symbols = ["_QMsolverPstep", "_QFrelaxEwork.3", "_QMgridECpi", "_Z1fv"];
        assert_eq!(symbols.map(source_name), [Some("step"), Some("work"), Some("pi"), None]);
    }
}
