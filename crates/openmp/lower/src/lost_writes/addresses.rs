//! Follows a variable's address within a function and its regions, in IR that no pass has seen.

use warpline_abi::markers::{Marker, REGION_ATTRIBUTE};
use warpline_abi::outline::Outline;
use warpline_llvm::{AttributePlace, Opcode, Value};

use crate::regions::is_lifetime_marker;

/// How many operands the marker of any region with captures has before them, at least.
fn fixed_operands(marker: Marker) -> usize {
    if marker == Marker::Lanes { 1 } else { 4 }
}

pub fn callee_name(instruction: Value) -> Option<String> {
    instruction.is_call().then(|| instruction.called_function())?.map(Value::name)
}

/// The marker that an instruction is, and the region that it runs.
pub fn region_of(instruction: Value) -> Option<(Marker, Value)> {
    let marker = Marker::from_name(&callee_name(instruction)?)?;
    let region = *instruction.arguments().first()?;
    let is_region = region.is_function()
        && region.string_attribute(AttributePlace::Function, REGION_ATTRIBUTE).is_some();
    (is_region && !matches!(marker, Marker::TaskNew | Marker::Scan)).then_some((marker, region))
}

/// The marker that runs a region.
pub fn marker_of(region: Value) -> Option<Value> {
    region.users().into_iter().find(|&it| region_of(it).is_some_and(|it| it.1 == region))
}

/// Each capture of a marker, with the region's parameter for it.
fn captures(call: Value) -> Vec<(Value, Value)> {
    let Some((marker, region)) = region_of(call) else { return Vec::new() };
    let captured = call.arguments().split_off(fixed_operands(marker));
    captured.into_iter().rev().zip(region.parameters().into_iter().rev()).collect()
}

/// The parameters under which a function with a body receives a value.
pub fn receivers<'ctx>(call: Value<'ctx>, value: Value<'ctx>) -> Option<Vec<Value<'ctx>>> {
    let callee = call.called_function().filter(|it| !it.is_declaration())?;
    let (arguments, parameters) = (call.arguments(), callee.parameters());
    (arguments.len() == parameters.len()).then_some(())?;
    Some(arguments.into_iter().zip(parameters).filter(|it| it.0 == value).map(|it| it.1).collect())
}

/// A local that is only loaded and stored, in its function and in the regions that capture it.
pub struct Holder<'ctx> {
    pub loads: Vec<Value<'ctx>>,
    stores: Vec<Value<'ctx>>,
}

impl<'ctx> Holder<'ctx> {
    pub fn of(local: Value<'ctx>) -> Option<Self> {
        local.is(Opcode::Alloca).then_some(())?;
        let (mut pending, mut loads, mut stores) = (vec![local], Vec::new(), Vec::new());
        while let Some(address) = pending.pop() {
            for user in address.users() {
                if user.is(Opcode::Load) {
                    loads.push(user);
                } else if user.is(Opcode::Store) && user.operand(0) != address {
                    stores.push(user);
                } else if region_of(user).is_some() {
                    let own = captures(user).into_iter().filter(|it| it.0 == address);
                    pending.extend(own.map(|it| it.1));
                } else if !is_lifetime_marker(user) {
                    return None;
                }
            }
        }
        Some(Holder { loads, stores })
    }
}

/// The outermost value of which an address is only a copy.
pub fn origin_of(address: Value) -> Value {
    /// Pointers may be copies of each other.
    const MOST_COPIES: usize = 16;
    let mut address = outside(address);
    for _ in 0..MOST_COPIES {
        let holder = address.is(Opcode::Load).then(|| Holder::of(outside(address.operand(0))));
        let Some([store]) = holder.flatten().and_then(|it| <[_; 1]>::try_from(it.stores).ok())
        else {
            break;
        };
        address = outside(store.operand(0));
    }
    address
}

/// What a region's parameter is outside all regions.
fn outside(value: Value) -> Value {
    let marker = value.is_parameter().then(|| marker_of(value.function())).flatten();
    let capture = marker.and_then(|it| captures(it).into_iter().find(|it| it.1 == value));
    capture.map_or(value, |it| outside(it.0))
}

/// A value that may point into a variable.
#[derive(Clone, Copy)]
pub struct Alias<'ctx> {
    pub value: Value<'ctx>,
    /// It surely does, and does so at the first byte.
    pub is_exact: bool,
    pub is_whole: bool,
    /// It is in a region that other threads or tasks run.
    pub is_shared: bool,
}

/// Does not enter the functions that are given the address. A variable may lie among others, in a
/// task's storage, so its `size` says where they begin.
pub fn aliases_of(address: Value, size: u64) -> Vec<Alias> {
    let mut all = vec![Alias { value: address, is_exact: true, is_whole: true, is_shared: false }];
    let mut next = 0;
    while let Some(&alias) = all.get(next) {
        next += 1;
        for user in alias.value.users().into_iter().filter(|it| it.is_instruction()) {
            let mut add = |new: Alias<'_>, value| {
                if all.iter().all(|it| it.value != value) {
                    let Alias { is_exact, is_whole, is_shared, .. } = new;
                    all.push(Alias { value, is_exact, is_whole, is_shared });
                }
            };
            match user.opcode() {
                Some(Opcode::GetElementPtr) if user.operand(1).as_u64() < Some(size) => {
                    add(Alias { is_whole: false, ..alias }, user)
                }
                Some(Opcode::Select | Opcode::Phi) => add(Alias { is_exact: false, ..alias }, user),
                Some(Opcode::Store) if user.operand(0) == alias.value => {
                    let Some(holder) = Holder::of(user.operand(1)) else { continue };
                    let is_exact = alias.is_exact && holder.stores.len() == 1;
                    for load in holder.loads {
                        let is_shared = alias.is_shared || load.function() != user.function();
                        add(Alias { is_exact, is_shared, ..alias }, load);
                    }
                }
                _ => {
                    let Some((marker, _)) = region_of(user) else { continue };
                    // A Fortran task's copy is made by its creator, which then leaves it alone.
                    let is_own = marker == Marker::Task && is_in_storage(alias.value, user);
                    let is_alone = is_own || matches!(marker, Marker::Loop | Marker::Lanes);
                    let is_shared = alias.is_shared || !is_alone;
                    for (_, inside) in captures(user).into_iter().filter(|it| it.0 == alias.value) {
                        add(Alias { is_shared, ..alias }, inside);
                    }
                }
            }
        }
    }
    all
}

fn is_in_storage<'ctx>(address: Value<'ctx>, task: Value<'ctx>) -> bool {
    address.underlying_object() == task.operand(1)
}

/// What an instruction does with an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// Nothing, or only what [`aliases_of`] follows.
    None,
    Read,
    /// Copies the bytes elsewhere.
    Copy,
    Write,
    /// Reads and writes, atomically or in a reduction.
    Update,
    /// Gives it to a function.
    Lend,
    /// Puts it where it cannot be followed.
    Escape,
    /// Ends the variable's life.
    End,
}

pub fn use_of<'ctx>(user: Value<'ctx>, address: Value<'ctx>) -> Use {
    match user.opcode() {
        Some(Opcode::Load) => Use::Read,
        Some(Opcode::Store) if user.operand(0) != address => Use::Write,
        Some(Opcode::Store) if Holder::of(user.operand(1)).is_some() => Use::None,
        Some(Opcode::AtomicRMW | Opcode::AtomicCmpXchg) => Use::Update,
        Some(Opcode::GetElementPtr | Opcode::Select | Opcode::Phi | Opcode::ICmp) => Use::None,
        _ if user.is_instruction() && user.is_call() => {
            let name = callee_name(user).unwrap_or_default();
            match Marker::from_name(&name) {
                Some(Marker::Reduce | Marker::Scan) => Use::Update,
                Some(_) => Use::None,
                None if name == Outline::FirstPrivate.name() => Use::None,
                None if name.starts_with("llvm.lifetime.end") => Use::End,
                None if name.starts_with("llvm.mem") && user.operand(0) == address => Use::Write,
                None if name.starts_with("llvm.mem") => Use::Copy,
                // That is how the task of a template takes its copy.
                None if name.contains("__omp_copy_construct") => Use::Copy,
                None if name.starts_with("llvm.") => Use::None,
                // The runtime may copy it either way.
                None if name.starts_with("__warpline_") => Use::Escape,
                None => Use::Lend,
            }
        }
        _ => Use::Escape,
    }
}
