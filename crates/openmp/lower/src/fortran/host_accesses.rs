//! Which arrays a call of Flang's runtime reads and writes, for the checker. The runtime itself is not
//! instrumented, and array syntax and I/O statements go through it.

use warpline_abi::check::Hook;
use warpline_abi::fortran::Routine;
use warpline_llvm::{Builder, Module, Value};

use super::{RUNTIME_PREFIX, is_local_descriptor};

/// In `support/fortran/watching.c`.
pub const EACH_RUN: &str = "__warpline_each_run";
const READ_NAMELIST: &str = "__warpline_read_namelist";
const LENT_NAMELIST: &str = "__warpline_lent_namelist";
pub const REPORTERS: [&str; 3] = [EACH_RUN, READ_NAMELIST, LENT_NAMELIST];

/// The routines that read the elements of every array that they are given, by the starts of their names.
const READERS: &str = "Adjust AllocatableAllocateSource All Any Assign CharacterCompare CopyInAssign \
    Count Cpp Cshift DotProduct Eoshift Findloc IAll IAny IParity Matmul Max Min Norm2 Pack Parity \
    PointerAllocateSource Product PushArrayConstructorValue PushValue Repeat Reshape ShallowCopy \
    Spread Sum Transfer Transpose Trim Unpack ioOutputDescriptor ioOutputDerivedType";

/// The routines that write an array, with its position.
const WRITERS: [(&str, usize); 8] = [
    ("Assign", 0),
    ("AllocatableAllocateSource", 0),
    ("PointerAllocateSource", 0),
    ("CopyOutAssign", 0),
    ("ShallowCopyDirect", 0),
    ("RandomNumber", 0),
    ("ioInputDescriptor", 1),
    ("ioInputDerivedType", 1),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Reads,
    Writes,
    /// The array's memory is new, or is about to be freed.
    Allocates,
    Frees,
}

/// If `call` maps an array, has the checker learn its bounds first.
pub fn report_bounds<'ctx>(module: &Module<'ctx>, callee: &str, call: Value<'ctx>) {
    const WORDS_IN_RANGE: u64 = 3;
    let context = module.context();
    let descriptor = match Routine::from_name(callee) {
        Some(Routine::MapDescribed) => call.operand(3),
        Some(Routine::MapSection) if let Some(rank @ 1..) = call.operand(7).as_u64() => {
            let words = context.const_i64(WORDS_IN_RANGE * rank);
            Builder::before(module, call).element_address(context.i64(), call.operand(8), &[words])
        }
        _ => return,
    };
    let operands = [call.operand(1), descriptor];
    Builder::before(module, call).call_named(Hook::Array.name(), context.void(), &operands);
}

/// Reports the variables of a namelist, if `call` reads or writes one. Input may leave any of them as it was.
pub fn report_namelist<'ctx>(
    module: &Module<'ctx>,
    callee: &str,
    call: Value<'ctx>,
    site: impl FnOnce() -> Value<'ctx>,
) {
    let (routine, builder) = match callee.strip_prefix(RUNTIME_PREFIX) {
        Some("ioOutputNamelist") => (READ_NAMELIST, Builder::before(module, call)),
        Some("ioInputNamelist") => (LENT_NAMELIST, Builder::after(module, call)),
        _ => return,
    };
    builder.call_named(routine, module.context().void(), &[call.operand(1), site()]);
}

/// Each descriptor that a call of `callee` is given, with what the call does to its elements.
pub fn of_call<'ctx>(callee: &str, call: Value<'ctx>) -> Vec<(Value<'ctx>, Access)> {
    let Some(name) = callee.strip_prefix(RUNTIME_PREFIX) else { return Vec::new() };
    let arguments = call.arguments();
    let statement = name.trim_start_matches("Allocatable").trim_start_matches("Pointer");
    let mut accesses = match statement {
        "Allocate" | "AllocateSource" => vec![(arguments[0], Access::Allocates)],
        "Deallocate" | "DeallocatePolymorphic" => vec![(arguments[0], Access::Frees)],
        _ => Vec::new(),
    };
    let written = WRITERS.iter().find(|it| name.starts_with(it.0)).map(|it| it.1);
    // Each report goes directly after the call, so that of the allocation must be added last.
    accesses.splice(..0, written.map(|position| (arguments[position], Access::Writes)));
    let is_reader = READERS.split(' ').any(|start| name.starts_with(start));
    if is_reader && (statement == name || statement == "AllocateSource") {
        // Only the shape of `transfer`'s mould counts.
        let unread = if name.starts_with("Transfer") { Some(2) } else { written };
        let read = arguments.into_iter().enumerate().filter(|it| Some(it.0) != unread);
        let read = read.map(|it| it.1).filter(|&it| is_local_descriptor(it));
        accesses.extend(read.map(|descriptor| (descriptor, Access::Reads)));
    }
    accesses
}
