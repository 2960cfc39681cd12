//! Applies the `Declare` markers: which globals the device has, and in what memory.

use std::collections::{HashMap, HashSet};

use warpline_abi::image::{PROCESS_WIDE_SUFFIX, UnwrittenVariable, ptx_name};
use warpline_abi::markers::{Declaration, LOCK_PREFIX, Marker};
use warpline_abi::offload::requirements::UNIFIED_SHARED_MEMORY;
use warpline_llvm::gpu::AddressSpace;
use warpline_llvm::{Linkage, Opcode, Value, Visibility};

use crate::Error;
use crate::gpu::contract::allocator;
use crate::gpu::program::{Program, constant_operand, is_kernel, source_name};
use crate::gpu::versions::arguments;

/// Why device code may not use a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forbidden {
    HostOnly,
    ThreadLocal,
    NotDeclared,
    /// Its unit does not share it, in a program whose other units share theirs.
    NotUnified,
}

#[derive(Default)]
pub struct Declarations {
    /// By name. Each is now only a declaration, so that a use of it survives to be reported.
    pub forbidden: HashMap<String, Forbidden>,
    /// The names of each `indirect` function and of the variable that holds its host address.
    pub indirect_functions: Vec<(String, String)>,
    /// The names of the variables that have no initial value. No part needs them.
    pub undefined: HashSet<String>,
    /// Whether a unit requires `unified_shared_memory`.
    pub is_unified: bool,
    /// See [`warpline_abi::image::Header::weak_symbols`]. No part needs them.
    pub weak_symbols: Vec<String>,
}

/// Those of Fortran's variables that the runtime can keep track of, since kernels get them as arguments.
pub fn unwritten(program: &Program, declarations: &Declarations) -> Vec<UnwrittenVariable> {
    let is_unwritten = |&it: &Value| {
        crate::fortran::source_name(&it.name()).is_some()
            && !(it.is_local() || it.is_declaration() || it.is_read_only())
            && arguments::is_only_loaded(it)
    };
    let describe = |it: Value| UnwrittenVariable {
        name: ptx_name(it.name().as_bytes()),
        is_undefined: declarations.undefined.contains(&it.name()),
    };
    program.module.variables().into_iter().filter(is_unwritten).map(describe).collect()
}

/// Afterwards only the kernels and what the runtime looks up are external.
pub fn apply_declarations(program: &Program) -> Result<Declarations, Error> {
    let module = program.module;
    let constructors = module.take_list("llvm.global_ctors");
    for list in ["global_dtors", "used", "compiler.used", "global.annotations"] {
        module.take_list(&format!("llvm.{list}"));
    }
    let weak_symbols = super::definitions::weak_symbols(module);
    for alias in module.aliases() {
        alias.replace_all_uses_with(alias.aliasee());
        alias.set_linkage(Linkage::Internal);
    }

    let mut declarations = Declarations::default();
    let (mut exported, mut allowed, mut placed) = (HashSet::new(), HashSet::new(), Vec::new());
    let (mut virtual_tables, mut on_host) = (Vec::new(), HashMap::new());
    let mut is_unified = false;
    for marker in program.markers(Marker::Declare) {
        let (symbol, detail) = (marker.operand(1).underlying_object(), marker.operand(2));
        match Declaration::from_number(constant_operand(marker, 0)?) {
            Some(Declaration::Requires) => {
                is_unified |= detail
                    .operand(0)
                    .as_u64()
                    .is_some_and(|bits| bits as u32 & UNIFIED_SHARED_MEMORY != 0)
            }
            _ if !symbol.is_global() => {}
            Some(Declaration::Resident | Declaration::HostValue) => drop(exported.insert(symbol)),
            Some(Declaration::Link) => {
                // Its value comes from the host when it is mapped.
                symbol.set_initializer(symbol.value_type().zero());
                symbol.set_read_only(false);
                exported.insert(symbol);
            }
            Some(Declaration::Indirect) => {
                exported.extend([symbol, detail]);
                declarations.indirect_functions.push((symbol.name(), detail.name()));
            }
            Some(Declaration::VirtualTable) if symbol.is_declaration() => {}
            Some(Declaration::VirtualTable) => virtual_tables.push((symbol, detail)),
            Some(Declaration::OnHost) => drop(on_host.insert(symbol, detail)),
            Some(Declaration::HostOnly) => forbid(symbol, Forbidden::HostOnly, &mut declarations),
            Some(Declaration::Undefined) => drop(declarations.undefined.insert(symbol.name())),
            Some(Declaration::DeviceLocal) => drop(allowed.insert(symbol)),
            Some(Declaration::GroupPrivate) => placed.push((symbol, AddressSpace::Shared)),
            Some(Declaration::Allocator) => match detail.as_u64() {
                Some(allocator::CONSTANT) => placed.push((symbol, AddressSpace::Constant)),
                // Every thread sees one copy of such a global, from one kernel to the next.
                Some(allocator::LOW_LATENCY) => {}
                Some(handle) if allocator::TEAM.contains(&handle) => {
                    placed.push((symbol, AddressSpace::Shared));
                }
                _ => {}
            },
            Some(Declaration::ThreadPrivate | Declaration::HostAddress) | None => {}
        }
        if marker.operand(0).as_u64() == Some(Declaration::HostValue as u64) {
            symbol.set_initializer(symbol.value_type().zero());
            symbol.set_read_only(false);
        }
        marker.erase();
    }
    crate::gpu::execution::indirect::translate_virtual_tables(program, &virtual_tables);
    if !on_host.is_empty() {
        super::host_variables::use_host_addresses(program, &on_host);
    }
    super::constructors::add_kernels(
        program,
        constructors,
        &exported.union(&allowed).copied().collect(),
    );
    let is_of_list = |it: &Value| it.name().starts_with(super::destructors::LIST_PREFIX);
    allowed.extend(module.variables().into_iter().filter(is_of_list));
    allowed.extend(placed.iter().filter(|it| it.1 == AddressSpace::Shared).map(|it| it.0));

    let is_kept_apart =
        |it: &Value| exported.contains(it) || placed.iter().any(|placed| placed.0 == *it);
    let process_wide =
        module.variables().into_iter().filter(|it| !is_kept_apart(it) && is_process_wide(*it));
    let process_wide: Vec<_> = process_wide.map(Value::name).collect();

    for global in module.functions().into_iter().chain(module.variables()) {
        global.set_comdat(None);
        global.set_section("");
        global.set_visibility(Visibility::Default);
        let is_exported = exported.contains(&global) || global.is_function() && is_kernel(global);
        if global.is_variable() {
            if global.is_thread_local() {
                forbid(global, Forbidden::ThreadLocal, &mut declarations);
            } else if is_cpp_runtime_data(global) {
                global.set_initializer(global.value_type().zero());
            } else if is_unified
                && !is_exported
                && !allowed.contains(&global)
                && is_writable_data(global)
            {
                forbid(global, Forbidden::NotUnified, &mut declarations);
            } else if !is_exported && !allowed.contains(&global) && needs_declaration(global) {
                forbid(global, Forbidden::NotDeclared, &mut declarations);
            } else if is_exported && !global.is_read_only() {
                global.set_externally_initialized(true);
            }
        }
        let is_external = is_exported || global.is_declaration();
        global.set_linkage(if is_external { Linkage::External } else { Linkage::Internal });
    }
    let mut moved = HashSet::new();
    for (variable, space) in placed.into_iter().filter(|it| moved.insert(it.0)) {
        move_to_space(program, variable, space);
    }
    program.run("globaldce")?;
    // PTX has lines, but no use for the rest of what `-g` records.
    module.keep_only_line_tables()?;
    let is_used = |variable: &Value| !variable.is_declaration();
    for variable in process_wide.iter().filter_map(|name| module.variable(name)).filter(is_used) {
        variable.set_name(&(variable.name() + PROCESS_WIDE_SUFFIX));
        variable.set_linkage(Linkage::External);
    }
    let is_kept = |name: &str| module.function(name).or_else(|| module.variable(name)).is_some();
    let weak_symbols =
        weak_symbols.into_iter().filter(|it| is_kept(&it.1)).map(|it| it.0).collect();
    Ok(Declarations { is_unified, weak_symbols, ..declarations })
}

fn forbid(global: Value, reason: Forbidden, declarations: &mut Declarations) {
    if global.is_function() {
        global.delete_body();
    } else {
        global.remove_initializer();
    }
    declarations.forbidden.entry(global.name()).or_insert(reason);
}

/// What vtables and static locals point to in the C++ library, and no device code reads.
fn is_cpp_runtime_data(variable: Value) -> bool {
    let name = variable.name();
    let prefixes = ["_ZTVN10__cxxabiv1", "_ZTI", "__dso_handle"];
    variable.is_declaration() && prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn is_writable_data(variable: Value) -> bool {
    !variable.is_declaration()
        && !variable.is_read_only()
        && !variable.name().starts_with(LOCK_PREFIX)
}

/// Whether another library's kernels may have this variable too, and mean the same one.
fn is_process_wide(variable: Value) -> bool {
    // The runtime sets the guard of a global that another image has constructed.
    let name = variable.name();
    let is_guard_of_global = name.starts_with("_ZGV") && !name.starts_with("_ZGVZ");
    let is_merged = !variable.is_local() && variable.linkage() != Linkage::External;
    let is_public = variable.visibility() != Visibility::Hidden || name.starts_with(LOCK_PREFIX);
    is_merged && is_public && !variable.is_read_only() && !is_guard_of_global
}

/// Whether a variable is writable and the host's code may name it too.
fn needs_declaration(variable: Value) -> bool {
    let name = variable.name();
    let is_cpp_local = ["_ZZ", "_ZGV", "_ZGR"].iter().any(|prefix| name.starts_with(prefix));
    // Clang calls a static local of C `function.variable`, and LLVM tells equal names apart by number.
    let is_c_local = name.split('.').skip(1).any(|part| part.parse::<u32>().is_err());
    is_writable_data(variable) && !is_cpp_local && !is_c_local
}

fn move_to_space<'ctx>(program: &Program<'_, 'ctx>, variable: Value<'ctx>, space: AddressSpace) {
    if !variable.is_variable() || variable.is_declaration() {
        return;
    }
    let ty = variable.value_type();
    if space == AddressSpace::Shared {
        if variable.initializer().is_some_and(|it| !it.is_zero() && !it.is_undefined()) {
            if !is_only_loaded(variable) {
                refuse_uses(program, variable, &source_name(variable));
            }
            return;
        }
        return variable.replace_and_erase(program.add_shared(
            &source_name(variable),
            ty,
            variable.alignment(),
        ));
    }
    if !is_only_loaded(variable) {
        return;
    }
    let name = variable.name();
    let moved = program.module.add_variable("", ty, program.target.address_space(space));
    variable.initializer().into_iter().for_each(|value| moved.set_initializer(value));
    moved.set_linkage(variable.linkage());
    moved.set_alignment(variable.alignment());
    moved.set_read_only(variable.is_read_only());
    moved.set_externally_initialized(!variable.is_read_only());
    variable.replace_and_erase(moved.const_pointer_cast(program.context().pointer()));
    moved.set_name(&name);
}

fn refuse_uses<'ctx>(program: &Program<'_, 'ctx>, used: Value<'ctx>, name: &str) {
    for user in used.users().into_iter().filter(|it| !it.is_global() && !it.is(Opcode::Phi)) {
        if !user.is_instruction() {
            refuse_uses(program, user, name);
            continue;
        }
        let message =
            format!("`{name}` has an initial value, and a team's memory starts with none");
        crate::gpu::finish::unsupported::refuse(program, user, &message, "assign it in the region");
    }
}

/// Device code cannot write constant memory, so a variable goes there only if it plainly does not try.
pub fn is_only_loaded(pointer: Value) -> bool {
    pointer
        .users()
        .into_iter()
        .all(|user| user.is(Opcode::Load) || user.is(Opcode::GetElementPtr) && is_only_loaded(user))
}
