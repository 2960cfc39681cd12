//! Finds the writes to firstprivate scalars whose originals are read afterwards, and makes each tell
//! the checker when it runs.
//!
//! It sees the marked IR of a checked build, so one analysis serves every language, the host and the
//! device. The exception is a scalar of `target` that no clause names, which the simulator follows itself.
//!
//! | Module | Job |
//! |---|---|
//! | `copies` | The copies that constructs make, and their originals |
//! | `addresses` | The values that hold one variable's address |
//! | `purpose` | Whether a copy's value has any effect |
//! | `readers` | The next read of an original |

mod addresses;
mod copies;
mod purpose;
mod readers;

use warpline_abi::check::{FACT_SEPARATOR, Hook};
use warpline_abi::outline::Outline;
use warpline_llvm::{Builder, IntPredicate, Location, Module, Value};

use self::addresses::{Use, aliases_of, use_of};
use self::copies::{Copies, PrivateCopy};
use self::readers::Reader;
use crate::host_sites::after_call;
use crate::regions::Launch;

/// Removes what the front end has said of its copies.
pub fn forget(module: &Module) {
    module.calls_of(Outline::FirstPrivate.name()).into_iter().for_each(Value::erase);
}

/// An instruction that may change a copy.
struct Write<'ctx> {
    instruction: Value<'ctx>,
    /// For a call, which may only read: the copy's address, at which to compare its values.
    compared: Option<Value<'ctx>>,
}

pub fn instrument<'ctx>(module: &Module<'ctx>, launches: &[Launch<'ctx>]) {
    let copies = Copies::of(module, launches);
    let mut reports = Vec::new();
    for copy in copies.all.iter().filter(|it| it.is_watched) {
        let writes = writes_to(copy);
        if writes.is_empty() {
            continue;
        }
        let Some(reader) = readers::next(&copies, copy) else { continue };
        let is_unset = is_never_written(copy.original);
        let is_used = !is_unset && purpose::has_effect(copy);
        // A copy that the program asks for, and uses, is what the clause is for.
        if copy.is_listed && is_used {
            continue;
        }
        let is_sure = !matches!(reader, Reader::Perhaps(_));
        let is_error = is_sure && (is_unset || !copy.is_listed && !is_used);
        for write in writes {
            let facts = facts(copy, is_error, write.instruction, reader);
            reports.push((write, copy.size, is_unset, facts));
        }
    }
    forget(module);
    for (Write { instruction, compared }, size, is_unset, facts) in reports {
        let (context, before) = (module.context(), Builder::before(module, instruction));
        // A value that nothing has set cannot be compared.
        let (builder, has_changed) = match compared.filter(|_| !is_unset) {
            None => (before, context.const_i32(1)),
            Some(address) => {
                let Some(after) = after_call(module, instruction) else { continue };
                let [old, new] = [&before, &after].map(|builder| {
                    let value = builder.load(context.int(8 * size as u32), address);
                    value.set_alignment(1);
                    builder.freeze(value)
                });
                let differs = after.compare(IntPredicate::Ne, old, new);
                let differs = after.resize(differs, context.i32(), false);
                (after, differs)
            }
        };
        let operands = [has_changed, module.add_c_string(facts)];
        builder.call_named(Hook::LostWrite.name(), context.void(), &operands);
    }
}

fn writes_to<'ctx>(copy: &PrivateCopy<'ctx>) -> Vec<Write<'ctx>> {
    let (setting_up, mut writes) = (copy.setting_up(), Vec::new());
    for alias in aliases_of(copy.address, copy.size).into_iter().filter(|it| it.is_exact) {
        for instruction in alias.value.users() {
            let compared = match use_of(instruction, alias.value) {
                Use::Write | Use::Update => None,
                // The loads that compare would race with the other threads' writes.
                Use::Lend if alias.is_whole && !alias.is_shared => Some(alias.value),
                _ => continue,
            };
            if !setting_up.contains(&instruction) {
                writes.push(Write { instruction, compared });
            }
        }
    }
    writes
}

/// Whether it is a local that nothing gives a value, so that any read of it is a mistake.
fn is_never_written(original: Value) -> bool {
    let only_reads = |address: Value| {
        let uses = address.users().into_iter().map(|user| use_of(user, address));
        uses.into_iter().all(|it| matches!(it, Use::Read | Use::Copy | Use::None | Use::End))
    };
    original.is(warpline_llvm::Opcode::Alloca)
        && aliases_of(original, u64::MAX).iter().all(|it| only_reads(it.value))
}

/// The text of [`Hook::LostWrite`].
fn facts(copy: &PrivateCopy, is_error: bool, write: Value, reader: Reader) -> String {
    let place = |at: Option<Location>| {
        at.map_or(String::new(), |at| format!("{}:{}:{}", at.file(), at.line(), at.column()))
    };
    let read = match reader {
        Reader::At(instruction) | Reader::Perhaps(instruction) => instruction.location(),
        Reader::Caller => None,
    };
    [
        copy.name.clone(),
        if copy.is_listed { "listed" } else { "unlisted" }.to_owned(),
        if is_error { "error" } else { "note" }.to_owned(),
        place(write.location()),
        place(copy.taken.location()),
        place(read),
    ]
    .join(FACT_SEPARATOR)
}
