//! Makes the kernel that destroys the device's objects of static duration, as their binary is unloaded.
//!
//! All else ends with the device's memory, so there is one only if a destructor can be seen from outside: by its
//! output, a failed assertion or a call to the host.

use indexmap::IndexSet;
use warpline_abi::image::DESTRUCTOR_KERNEL;
use warpline_abi::markers::Marker;
use warpline_llvm::IntPredicate::Eq;
use warpline_llvm::{AtomicOperation, Builder, Linkage, Ordering, Value};

use super::constructors::new_kernel;
use crate::gpu::execution::indirect::{is_indirect_call, takes_address};
use crate::gpu::program::Program;

/// Starts the names of the variables that list the constructed objects.
pub const LIST_PREFIX: &str = "__warpline_constructed_";

/// Parts of the names of the functions and variables through which code is seen.
const OUTLETS: [&str; 8] = [
    "printf",
    "put",
    "fwrite",
    "_ZSt4cout",
    "_ZSt4cerr",
    "__assert_fail",
    "__warpline_error",
    Marker::ReverseRequest.name(),
];

/// `roots` are what the device has besides the kernels. Returns whether the kernel was needed.
pub fn add_kernel<'ctx>(
    program: &Program<'_, 'ctx>,
    roots: impl Iterator<Item = Value<'ctx>>,
) -> bool {
    let mut registrations = program.module.calls_of("__cxa_atexit");
    if registrations.is_empty() {
        return false;
    }
    let device_code = reach(roots.chain(program.kernels()).collect());
    registrations.retain(|it| device_code.contains(&it.function()) && it.operand(0).is_function());
    let destructors = registrations.iter().map(|it| it.operand(0)).collect();
    let is_needed = can_be_seen(destructors, &device_code);
    if is_needed {
        let what = "the destructors of the device's variables";
        let kernel = new_kernel(program, DESTRUCTOR_KERNEL, what, registrations[0].function());
        destroy_in_reverse(program, kernel, registrations);
    }
    is_needed
}

/// The globals and constants that these name, directly or not.
fn reach(mut values: IndexSet<Value>) -> IndexSet<Value> {
    let mut next = 0;
    while let Some(&value) = values.get_index(next) {
        let users = if value.is_function() { value.instructions() } else { vec![value] };
        let operands = users.into_iter().flat_map(Value::operands);
        values.extend(
            operands.filter(|it| it.is_global() || it.is_constant() && it.operand_count() > 0),
        );
        next += 1;
    }
    values
}

fn can_be_seen<'ctx>(
    destructors: IndexSet<Value<'ctx>>,
    device_code: &IndexSet<Value<'ctx>>,
) -> bool {
    let mut code = reach(destructors);
    let instructions = code.iter().filter(|it| it.is_function()).flat_map(|it| it.instructions());
    if instructions.into_iter().any(is_indirect_call) {
        let may_be_target = |&it: &Value| {
            it.is_function() && it.users().into_iter().any(|user| takes_address(user, it))
        };
        code = reach(
            code.into_iter().chain(device_code.iter().copied().filter(may_be_target)).collect(),
        );
    }
    let mut externals = code.into_iter().filter(|it| it.is_global() && it.is_declaration());
    externals.any(|it| OUTLETS.iter().any(|part| it.name().contains(part)))
}

/// Each registration runs at most once, and then puts a record of its own at the head of a list. That holds the
/// next record and the object.
fn destroy_in_reverse<'ctx>(
    program: &Program<'_, 'ctx>,
    kernel: Value<'ctx>,
    registrations: Vec<Value<'ctx>>,
) {
    let (context, module) = (program.context(), program.module);
    let (word, pointer) = (context.i64(), context.pointer());
    let add_words = |name, count| {
        let variable = module.add_variable(&format!("{LIST_PREFIX}{name}"), word.array(count), 0);
        variable.set_initializer(word.array(count).zero());
        variable.set_linkage(Linkage::Internal);
        variable.set_alignment(8);
        variable
    };
    let object_in = |builder: &Builder<'_, 'ctx>, record| builder.offset(record, word.const_int(8));
    let head = add_words("last", 1);

    let builder = Builder::at_start(module, kernel);
    let [end, body, top] = ["end", "destroy", "next"].map(|it| builder.block().insert_after(it));
    builder.branch(top);
    builder.position_at_end(end);
    builder.return_void();
    builder.position_at_end(top);
    let latest = builder.load(word, head);
    builder.branch_if(builder.is_zero(latest), end, body);
    builder.position_at_end(body);
    let builder = program.before(builder.branch(top));
    builder.set_location(kernel.location());
    for call in registrations {
        let (record, site) = (add_words("object", 2), program.before(call));
        let address = site.reinterpret(record, word);
        site.store(call.operand(1), object_in(&site, record));
        let earlier =
            site.atomic_update(AtomicOperation::Exchange, head, address, Ordering::Relaxed);
        site.store(earlier, record);
        builder.if_then(builder.compare(Eq, latest, builder.reinterpret(record, word)), || {
            builder.store(builder.load(word, record), head);
            builder.call(call.operand(0), &[builder.load(pointer, object_in(&builder, record))]);
        });
        call.replace_and_erase(call.ty().zero());
    }
}
