//! Makes a loop's body note each assignment to a `lastprivate(conditional:)` variable through its address.
//!
//! The functions that the body calls are inlined, and each write that could be to the variable is followed
//! by a test of its address. The optimiser removes the tests whose answers it can see.
//!
//! Where the address may reach other code, a write shows only as a new value. That is enough if one thread
//! runs all the iterations in their order, on a copy that starts as the original.

use std::collections::HashSet;

use warpline_abi::markers::{Marker, PLACE_ATTRIBUTE, Schedule, loop_flags};
use warpline_abi::offload::Entry;
use warpline_abi::outline::Outline;
use warpline_llvm::{AttributePlace, Builder, IntPredicate, Module, Opcode, Value};

use crate::{Error, Problem};

/// How many calls deep a write is found.
const DEEPEST_CALL: usize = 8;
/// Inlining stops once a body has grown to so many instructions.
const MOST_INSTRUCTIONS: usize = 20_000;

const ALWAYS: &str = "alwaysinline";

fn calls_in(function: Value) -> Vec<Value> {
    function.instructions().into_iter().filter(|each| each.is_call()).collect()
}

/// A region is used only once, so a function that has one stays where it is.
fn can_be_inlined(callee: Value) -> bool {
    let has_region = |call: &Value| {
        call.arguments().iter().any(|it| {
            it.is_function()
                && it.string_attribute(AttributePlace::Function, PLACE_ATTRIBUTE).is_some()
        })
    };
    let launches = |call: &Value| {
        call.called_function().is_some_and(|it| it.name() == Entry::SetKernel.name())
    };
    !callee.is_declaration()
        && !calls_in(callee).iter().any(|call| has_region(call) || launches(call))
}

pub fn apply(module: &Module) -> Result<(), Error> {
    let watches = || module.calls_of(Outline::Watch.name());
    if watches().is_empty() {
        return Ok(());
    }
    // The pass is to inline nothing else, since the host's lowering is still to come.
    let mut eager = module.definitions();
    eager.retain(|function| function.has_attribute(AttributePlace::Function, ALWAYS));
    eager.iter().for_each(|function| function.remove_attribute(AttributePlace::Function, ALWAYS));
    for _ in 0..DEEPEST_CALL {
        let bodies: HashSet<_> = watches().into_iter().map(Value::function).collect();
        let bodies =
            bodies.into_iter().filter(|body| body.instructions().len() < MOST_INSTRUCTIONS);
        let calls: Vec<_> = bodies
            .flat_map(calls_in)
            .filter(|it| it.called_function().is_some_and(can_be_inlined))
            .collect();
        if calls.is_empty() {
            break;
        }
        for call in calls {
            call.remove_attribute(AttributePlace::Function, "noinline");
            call.add_attribute(AttributePlace::Function, ALWAYS);
        }
        module
            .run_passes("always-inline", None)
            .map_err(|error| Error::Internal(error.to_string()))?;
    }
    eager.iter().for_each(|function| function.add_attribute(AttributePlace::Function, ALWAYS));
    watches()
        .into_iter()
        .filter(|&it| is_lost_from_sight(it))
        .try_for_each(|it| make_serial(module, it))?;
    for watch in watches() {
        let [variable, stamp, value] = [0, 1, 2].map(|index| watch.operand(index));
        let later = watch.function().instructions().into_iter().skip_while(|&each| each != watch);
        for (write, address) in
            later.filter_map(|each| Some((each, written_by(each)?))).collect::<Vec<_>>()
        {
            let builder = Builder::before(module, write);
            let [address, start] =
                [address, variable].map(|it| builder.cast(Opcode::PtrToInt, it, value.ty()));
            let offset = builder.binary(Opcode::Sub, address, start);
            let is_variable = builder.compare(IntPredicate::Ult, offset, watch.operand(4));
            builder
                .store(builder.select(is_variable, value, builder.load(value.ty(), stamp)), stamp);
        }
        watch.erase();
    }
    Ok(())
}

/// Whether the variable's address may leave its function. A local that holds it is followed in its turn.
fn is_lost_from_sight(watch: Value) -> bool {
    let (mut pending, mut seen) = (vec![watch.operand(0)], HashSet::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        for user in value.users() {
            let callee = user.is_call().then(|| user.called_function()).flatten();
            let destination = match user.opcode() {
                Some(Opcode::Store) if user.operand(0) == value => user.operand(1),
                _ if callee.is_some_and(|it| it.name().starts_with("llvm.mem"))
                    && user.operand(1) == value =>
                {
                    user.operand(0)
                }
                _ if callee.is_some_and(|it| {
                    it.is_intrinsic() || Outline::from_name(&it.name()).is_some()
                }) =>
                {
                    continue;
                }
                Some(Opcode::Store | Opcode::ICmp) => continue,
                Some(Opcode::AtomicRMW | Opcode::AtomicCmpXchg) if user.operand(0) == value => {
                    continue;
                }
                Some(Opcode::Load) if value == watch.operand(0) || !user.ty().is_pointer() => {
                    continue;
                }
                Some(Opcode::PtrToInt) => return true,
                _ if user.is_call() => return true,
                _ => {
                    pending.push(user);
                    continue;
                }
            };
            let holder = destination.underlying_object();
            if !holder.is(Opcode::Alloca) {
                return true;
            }
            pending.push(holder);
        }
    }
    false
}

/// Gives all the iterations of the watched loop to one thread.
fn make_serial(module: &Module, watch: Value) -> Result<(), Problem> {
    const FIRST_COUNT: usize = 7;
    const OPERANDS_PER_LOOP: usize = 4;
    let is_loop = |it: &Value| {
        it.is_call() && it.called_function().is_some_and(|it| it.name() == Marker::Loop.name())
    };
    let is_shared = |it: &Value| {
        it.operand(1).as_u64().is_some_and(|flags| flags as u32 & loop_flags::THREADS != 0)
    };
    for marker in watch.function().users().into_iter().filter(is_loop).filter(is_shared) {
        if watch.operand(3).is_zero() {
            let message = "with this schedule, a conditional `lastprivate` cannot be passed by address to code that is out of sight";
            let help =
                Some("assign it by name in the loop, or leave out the `schedule` clause".into());
            return Err(Problem {
                help,
                ..Problem::unsupported(message, watch.location().map(Into::into))
            });
        }
        let (builder, context) = (Builder::before(module, marker), module.context());
        let counts = marker.arguments().into_iter().skip(FIRST_COUNT).step_by(OPERANDS_PER_LOOP);
        let depth = marker.operand(5).as_u64().unwrap_or(0) as usize;
        let widened = counts.take(depth).map(|count| builder.resize(count, context.i64(), false));
        let total = widened
            .fold(context.const_i64(1), |all, count| builder.binary(Opcode::Mul, all, count));
        marker.set_operand(2, context.const_i32(Schedule::Static as u32));
        marker.set_operand(3, total);
    }
    Ok(())
}

/// The address that an instruction writes, unless that is a local's or a global's.
fn written_by(instruction: Value) -> Option<Value> {
    let address = match instruction.opcode()? {
        Opcode::Store => instruction.operand(1),
        Opcode::AtomicRMW | Opcode::AtomicCmpXchg => instruction.operand(0),
        Opcode::Call if instruction.called_function()?.name().starts_with("llvm.mem") => {
            instruction.operand(0)
        }
        _ => return None,
    };
    let object = address.underlying_object();
    (!object.is(Opcode::Alloca) && !object.is_global()).then_some(address)
}
