//! Gives atomic instructions their scope, keeps them away from a thread's private memory, where a GPU has
//! none, and makes those that add `float`s keep subnormal numbers.

use warpline_abi::markers::FLUSH_ATTRIBUTE;
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::gpu::{AddressSpace, Scope};
use warpline_llvm::{
    AtomicOperation, Builder, FloatPredicate, IntPredicate, Opcode, Ordering, Value,
};

use crate::Error;
use crate::gpu::analysis::memory::underlying_objects;
use crate::gpu::program::{Program, is_kernel};

/// 2^-100. Beside this much, a subnormal number changes no sum, and no sum is subnormal.
const LEAST_SAFE_ADDEND: f64 = 1.0 / (1u128 << 100) as f64;

pub fn legalise(program: &Program, scope: Scope) -> Result<(), Error> {
    for update in program.instructions().into_iter().filter(|&it| may_flush(program, it)) {
        keep_subnormals(program, update);
    }
    let instructions = program.instructions();
    let has_locals = instructions.iter().any(|it| it.is(Opcode::Alloca));
    let shared = program.target.address_space(AddressSpace::Shared);
    let mut has_changed_locals = false;
    for mut atomic in instructions.into_iter().filter(|it| it.ordering() != Ordering::NotAtomic) {
        let objects = atomic.accessed_pointer().map(underlying_objects).unwrap_or_default();
        let is_public =
            |it: &Value| it.is_variable() || it.is_parameter() && is_kernel(it.function());
        let builder = program.before(atomic);
        if atomic.atomic_operation() == Some(AtomicOperation::FSub) {
            let negated = builder.float_negate(atomic.operand(1));
            let sum = builder.atomic_update(
                AtomicOperation::FAdd,
                atomic.operand(0),
                negated,
                atomic.ordering(),
            );
            atomic.replace_and_erase(sum);
            atomic = sum;
        }
        let is_constant = |it: &Value| it.is_variable() && it.is_read_only();
        if !objects.is_empty() && objects.iter().all(|it| it.is(Opcode::Alloca) || is_constant(it))
        {
            atomic.replace_and_erase(write_plainly(&program.before(atomic), atomic));
            has_changed_locals = true;
            continue;
        }
        if atomic.is(Opcode::Load) {
            keep_out_of_read_only_cache(atomic.function(), &objects);
        }
        if has_locals && !objects.iter().all(is_public) {
            atomic = avoid_private_memory(program, atomic);
        }
        let is_shared = !objects.is_empty()
            && objects.iter().all(|it| it.is_variable() && it.ty().address_space() == shared);
        program.target.legalise_atomic(
            program.module,
            atomic,
            if is_shared && atomic.ordering() == Ordering::Relaxed { Scope::Team } else { scope },
        );
    }
    if has_changed_locals { program.run("function(sroa,instsimplify)") } else { Ok(()) }
}

/// In global memory the hardware's atomic addition of `float`s takes subnormal numbers as zero.
fn may_flush<'ctx>(program: &Program<'_, 'ctx>, update: Value<'ctx>) -> bool {
    let is_exact =
        |it: Value| it.is(Opcode::Alloca) || it.is_variable() && program.is_team_variable(it);
    matches!(update.atomic_operation(), Some(AtomicOperation::FAdd | AtomicOperation::FSub))
        && update.ty() == program.context().f32()
        && update.function().string_attribute(Function, FLUSH_ATTRIBUTE).is_none()
        && update.operand(1).as_f64().is_none_or(|it| it.abs() < LEAST_SAFE_ADDEND)
        && !underlying_objects(update.operand(0)).into_iter().all(is_exact)
}

/// Adds a tiny number by a loop of exchanges. It seldom goes round, since such a number seldom changes the sum.
fn keep_subnormals<'ctx>(program: &Program<'_, 'ctx>, update: Value<'ctx>) {
    let (builder, word, ty) = (program.before(update), program.context().i32(), update.ty());
    let (pointer, addend, ordering) = (update.operand(0), update.operand(1), update.ordering());
    let Some(operation) = update.atomic_operation() else { return };
    let by_exchanges = || {
        let (top, before) = (builder.block().insert_after("retry"), builder.block());
        let exchange = top.insert_after("exchange");
        let end = exchange.insert_after("added");
        let first = builder.load(word, pointer);
        first.set_ordering(Ordering::Relaxed);
        builder.branch(top);
        builder.position_at_end(top);
        let bits = builder.phi(word, &[(first, before)]);
        let old = builder.cast(Opcode::BitCast, bits, ty);
        let opcode = if operation == AtomicOperation::FAdd { Opcode::FAdd } else { Opcode::FSub };
        let new = builder.cast(Opcode::BitCast, builder.binary(opcode, old, addend), word);
        match ordering {
            Ordering::Relaxed => {
                builder.branch_if(builder.compare(IntPredicate::Eq, new, bits), end, exchange)
            }
            _ => builder.branch(exchange),
        };
        builder.position_at_end(exchange);
        let outcome = builder.compare_exchange(pointer, bits, new, ordering);
        bits.add_incoming(builder.extract_field(outcome, 0), exchange);
        builder.branch_if(builder.extract_field(outcome, 1), end, top);
        builder.position_at_end(end);
        old
    };
    let size = builder.intrinsic("llvm.fabs", &[ty], &[addend]);
    let is_tiny =
        builder.compare_floats(FloatPredicate::Olt, size, ty.const_float(LEAST_SAFE_ADDEND));
    let by_hardware = || builder.atomic_update(operation, pointer, addend, ordering);
    update.replace_and_erase(builder.if_else(is_tiny, by_exchanges, by_hardware));
}

/// The code generator reads through that cache whatever a kernel never writes, but it has no atomic
/// load from there, and would miss what another kernel or the host writes.
fn keep_out_of_read_only_cache<'ctx>(function: Value<'ctx>, objects: &[Value<'ctx>]) {
    // LLVM can follow a pointer through some calls.
    let is_unknown = objects.iter().any(|it| it.is_call());
    for (index, parameter) in function.parameters().into_iter().enumerate() {
        if is_unknown || objects.contains(&parameter) {
            function.remove_attribute(Parameter(index), "readonly");
        }
    }
    function.remove_attribute(Function, "memory");
}

/// Chooses at run time between a plain access and the atomic one, which it returns.
fn avoid_private_memory<'ctx>(program: &Program<'_, 'ctx>, atomic: Value<'ctx>) -> Value<'ctx> {
    let Some(pointer) = atomic.accessed_pointer().filter(|it| it.ty().address_space() == 0) else {
        return atomic;
    };
    let builder = program.before(atomic);
    let is_private = program.target.points_into(&builder, pointer, AddressSpace::Private);
    let rest = builder.cut();
    let [public, private] = ["public", "private"].map(|name| builder.block().insert_after(name));
    builder.branch_if(is_private, private, public);
    builder.position_at_end(private);
    let plain = write_plainly(&builder, atomic);
    builder.branch(rest);
    builder.position_at_end(public);
    let copy = atomic.copy_before(builder.branch(rest));
    builder.resume(rest);
    if !atomic.ty().is_void() {
        atomic.replace_all_uses_with(builder.phi(atomic.ty(), &[(plain, private), (copy, public)]));
    }
    atomic.erase();
    copy
}

fn write_plainly<'ctx>(builder: &Builder<'_, 'ctx>, atomic: Value<'ctx>) -> Value<'ctx> {
    use AtomicOperation::*;
    let pointer = atomic.operand(0);
    if atomic.is(Opcode::Load) {
        return builder.load(atomic.ty(), pointer);
    }
    let operand = atomic.operand(1);
    if atomic.is(Opcode::Store) {
        return builder.store(atomic.operand(0), operand);
    }
    let (ty, old) = (operand.ty(), builder.load(operand.ty(), pointer));
    if atomic.is(Opcode::AtomicCmpXchg) {
        let is_expected = builder.compare(IntPredicate::Eq, old, operand);
        builder.store(builder.select(is_expected, atomic.operand(2), old), pointer);
        return builder.insert_field(
            builder.insert_field(atomic.ty().poison(), old, 0),
            is_expected,
            1,
        );
    }
    let binary = |opcode| builder.binary(opcode, old, operand);
    let intrinsic = |name| builder.intrinsic(name, &[ty], &[old, operand]);
    let new = match atomic.atomic_operation() {
        Some(Exchange) => operand,
        Some(Add) => binary(Opcode::Add),
        Some(Sub) => binary(Opcode::Sub),
        Some(And) => binary(Opcode::And),
        Some(Nand) => builder.not(binary(Opcode::And)),
        Some(Or) => binary(Opcode::Or),
        Some(Xor) => binary(Opcode::Xor),
        Some(FAdd) => binary(Opcode::FAdd),
        Some(FSub) => binary(Opcode::FSub),
        Some(Max) => intrinsic("llvm.smax"),
        Some(Min) => intrinsic("llvm.smin"),
        Some(UMax) => intrinsic("llvm.umax"),
        Some(UMin) => intrinsic("llvm.umin"),
        Some(FMax) => intrinsic("llvm.maxnum"),
        Some(FMin) => intrinsic("llvm.minnum"),
        // C and C++ for the host have no way to write the other operations.
        Some(UIncWrap | UDecWrap) | None => {
            return builder.atomic_update(
                atomic.atomic_operation().unwrap_or(Exchange),
                pointer,
                operand,
                Ordering::Relaxed,
            );
        }
    };
    builder.store(new, pointer);
    old
}
