//! Gathers what the declarative directives say of globals.

use std::collections::HashSet;

use warpline_abi::check::SHAPE_MARK;
use warpline_abi::markers::{Declaration, LOCK_PREFIX, Marker};
use warpline_abi::offload::requirements;
use warpline_abi::outline::RESIDENT_ANNOTATION;
use warpline_llvm::{Builder, Linkage, Module, Opcode, Value};

use super::plain_name;
use crate::gpu::contract::allocator;

/// A variable that the runtime pairs with the device's.
pub struct Global<'ctx> {
    pub variable: Value<'ctx>,
    pub kind: Declaration,
    /// As the user knows it.
    pub name: String,
}

pub struct Declarations<'ctx> {
    pub globals: Vec<Global<'ctx>>,
    pub requirements: u32,
    /// Each declaration's kind, symbol and detail.
    all: Vec<(Declaration, Value<'ctx>, Value<'ctx>)>,
    unit: u64,
}

/// The variables that have [`RESIDENT_ANNOTATION`]. No annotation changes the code, so all are removed.
fn take_annotated<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    let Some(table) = module.variable("llvm.global.annotations") else { return Vec::new() };
    let entries = table.initializer().map(Value::operands).unwrap_or_default().into_iter();
    let is_resident =
        |entry: &Value| entry.operand(1).as_c_string().as_deref() == Some(RESIDENT_ANNOTATION);
    let variables = entries.filter(is_resident).map(|entry| entry.operand(0)).collect();
    table.erase();
    variables
}

/// Whether code could tell a variable from a copy. A constant that holds functions is copied all the
/// same, since a device cannot call the host's, and so is what the compiler has made.
fn must_be_shared(variable: Value) -> bool {
    let (mut pending, mut seen, mut has_functions) = (vec![variable], HashSet::new(), false);
    if variable.linkage() == Linkage::Private && variable.is_read_only() {
        return false;
    }
    while let Some(value) = pending.pop() {
        if value.is_function() || value.name().starts_with("_ZT") {
            has_functions = true;
        } else if value.is_variable() && !value.is_read_only() {
            return true;
        } else if seen.insert(value) {
            pending.extend(value.operands());
        }
    }
    !has_functions && !is_only_read(variable)
}

fn is_only_read(address: Value) -> bool {
    let reads =
        |user: Value| user.is(Opcode::Load) || user.is(Opcode::GetElementPtr) && is_only_read(user);
    address.users().into_iter().all(reads)
}

/// The `requires` clauses that a declaration states.
fn required(&(kind, _, detail): &(Declaration, Value, Value)) -> u32 {
    if kind == Declaration::Requires { detail.operand(0).as_u64().unwrap_or(0) as u32 } else { 0 }
}

impl<'ctx> Declarations<'ctx> {
    pub fn gather(module: &Module<'ctx>, unit: u64) -> Self {
        let mut found = Vec::new();
        for call in module.calls_of(Marker::Declare.name()).into_iter().rev() {
            let kind = call.operand(0).as_u64().and_then(Declaration::from_number);
            let mut symbol = Some(call.operand(1).underlying_object());
            // The address of a reference is read from the variable that holds it.
            symbol = symbol.map(|it| if it.is(Opcode::Load) { it.operand(0) } else { it });
            if kind == Some(Declaration::VirtualTable) {
                symbol = symbol.and_then(|type_info| {
                    module.variable(&type_info.name().replacen("_ZTI", "_ZTV", 1))
                });
            }
            found.extend(kind.zip(symbol).map(|(kind, symbol)| (kind, symbol, call.operand(2))));
            call.erase();
        }
        let resident = |symbol| (Declaration::Resident, symbol, module.context().null());
        found.extend(take_annotated(module).into_iter().map(resident));
        let requirements = found.iter().map(required).fold(0, |all, each| all | each);
        let is_unified = requirements & requirements::UNIFIED_SHARED_MEMORY != 0;
        let placed: HashSet<_> =
            found.iter().filter(|it| it.0 == Declaration::Allocator).map(|it| it.1).collect();
        found.retain(|&(kind, symbol, _)| match kind {
            Declaration::Requires => true,
            Declaration::Resident | Declaration::Link if is_unified => placed.contains(&symbol),
            Declaration::Undefined if is_unified => false,
            // Device code may not use a variable that has an `address_space` attribute.
            _ => symbol.is_global() && symbol.ty().address_space() == 0,
        });
        let mut declarations =
            Declarations { globals: Vec::new(), requirements, all: Vec::new(), unit };
        for (kind, symbol, detail) in found {
            // A header may declare much that this unit neither defines nor uses.
            let is_needed =
                kind == Declaration::Requires || !symbol.is_declaration() || symbol.is_used();
            if is_needed
                && !declarations.all.iter().any(|known| (known.0, known.1) == (kind, symbol))
            {
                declarations.add(module, kind, symbol, detail);
            }
        }
        declarations.add_initialisers(module);
        if is_unified {
            declarations.leave_variables_on_host(module);
        }
        declarations
    }

    /// The variables in use of which each team of a device has its own.
    pub fn team_variables(&self) -> HashSet<Value<'ctx>> {
        let is_teams_own = |&&(kind, symbol, detail): &&(Declaration, Value, Value)| {
            let handle =
                if detail.is(Opcode::IntToPtr) { detail.operand(0).as_u64() } else { None };
            let is_placed = |it| it != allocator::LOW_LATENCY && allocator::TEAM.contains(&it);
            let is_such = kind == Declaration::Allocator && handle.is_some_and(is_placed);
            (is_such || kind == Declaration::GroupPrivate) && symbol.is_used()
        };
        self.all.iter().filter(is_teams_own).map(|it| it.1).collect()
    }

    pub fn symbols(&self, kind: Declaration) -> impl Iterator<Item = Value<'ctx>> {
        self.all.iter().filter(move |it| it.0 == kind).map(|it| it.1)
    }

    /// A variable that the initialiser of a `declare target` variable points to is one too.
    fn add_initialisers(&mut self, module: &Module<'ctx>) {
        let resident = self
            .all
            .iter()
            .filter(|(kind, symbol, _)| *kind == Declaration::Resident && symbol.is_variable());
        let mut pending: Vec<Value> =
            resident.filter_map(|(_, symbol, _)| symbol.initializer()).collect();
        let mut seen = self.declared();
        while let Some(value) = pending.pop() {
            if value.is_function() || !seen.insert(value) {
                continue;
            } else if value.is_variable() && !value.is_read_only() && !value.is_declaration() {
                self.add(module, Declaration::Resident, value, module.context().null());
            }
            pending.extend(value.operands());
        }
    }

    /// Under `unified_shared_memory`, leaves on the host every variable of which a copy would not do.
    fn leave_variables_on_host(&mut self, module: &Module<'ctx>) {
        let declared = self.declared();
        let is_apart = |variable: Value<'ctx>| {
            variable.is_thread_local()
                || variable.ty().address_space() != 0
                || [LOCK_PREFIX, "llvm."].iter().any(|prefix| variable.name().starts_with(prefix))
                || declared.contains(&variable)
        };
        let is_known = |variable: Value| !variable.is_declaration() || variable.is_used();
        let mut variables = module.variables();
        variables.retain(|&it| is_known(it) && !is_apart(it) && must_be_shared(it));
        for (index, variable) in variables.into_iter().enumerate() {
            let holder = self.add_host_address(module, &index.to_string(), variable);
            self.all.push((Declaration::OnHost, variable, holder));
        }
    }

    pub fn declared(&self) -> HashSet<Value<'ctx>> {
        self.all.iter().map(|&(_, symbol, _)| symbol).collect()
    }

    /// Adds a variable from which device code can read an address of the host's.
    pub fn add_host_address(
        &mut self,
        module: &Module<'ctx>,
        name: &str,
        address: Value<'ctx>,
    ) -> Value<'ctx> {
        let variable = module.add_variable(&format!("host_address_of_{name}"), address.ty(), 0);
        variable.set_initializer(address);
        variable.set_linkage(Linkage::Internal);
        self.add(module, Declaration::HostValue, variable, module.context().null());
        variable
    }

    pub fn add(
        &mut self,
        module: &Module<'ctx>,
        kind: Declaration,
        symbol: Value<'ctx>,
        mut detail: Value<'ctx>,
    ) {
        match kind {
            Declaration::Resident | Declaration::Link | Declaration::HostValue => {
                let name = symbol.name();
                if symbol.is_local() {
                    symbol.set_name(&format!("{}_{:016x}", plain_name(&name), self.unit));
                }
                if module.size_of(symbol.value_type()) > 0 {
                    let mut name = crate::fortran::source_name(&name).unwrap_or(&name).to_owned();
                    name.extend(detail.as_c_string().map(|shape| format!("${SHAPE_MARK}{shape}")));
                    self.globals.push(Global { variable: symbol, kind, name });
                }
            }
            Declaration::Indirect | Declaration::VirtualTable | Declaration::HostAddress => {
                detail = self.add_host_address(module, &symbol.name(), symbol);
            }
            Declaration::ThreadPrivate => {
                symbol.set_thread_local(true);
                if symbol.linkage() == Linkage::Common {
                    symbol.set_linkage(Linkage::WeakAny);
                }
            }

            _ => {}
        }
        self.all.push((kind, symbol, detail));
    }

    /// The module's bitcode with the declarations in it, and the paired variables made external.
    pub fn device_bitcode(&self, module: &Module<'ctx>) -> Vec<u8> {
        if self.all.is_empty() {
            return module.to_bitcode();
        }
        let context = module.context();
        let holder = module.add_function(
            &format!("__warpline_declarations_{:016x}", self.unit),
            context.void().function(&[]),
        );
        holder.set_linkage(Linkage::WeakOdr);
        let builder = Builder::at_start(module, holder);
        for &(kind, symbol, detail) in &self.all {
            builder.call_named(
                Marker::Declare.name(),
                context.void(),
                &[context.const_i32(kind as u32), symbol, detail],
            );
        }
        builder.return_void();
        let locals: Vec<_> = self
            .globals
            .iter()
            .map(|global| global.variable)
            .filter(|variable| variable.is_local())
            .collect();
        locals.iter().for_each(|variable| variable.set_linkage(Linkage::WeakOdr));
        let bitcode = module.to_bitcode();
        locals.iter().for_each(|variable| variable.set_linkage(Linkage::Internal));
        holder.erase();
        bitcode
    }
}
