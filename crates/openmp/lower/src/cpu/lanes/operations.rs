//! What an instruction means when several lanes run it at once.

use warpline_abi::markers::{Marker, ReductionOperator};
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Module, Opcode, Ordering, Type, TypeKind, Value};

use crate::gpu::program::{external_callee, marker_of};

/// Starts the names of the functions that combine a value over the active lanes.
const FOLD_PREFIX: &str = "warpline.fold.";
/// The fold of code that has one active lane.
pub const ONLY_LANE: &str = "only";
/// Starts the names of those that stand for a truncation.
const HIDDEN_PREFIX: &str = "warpline.hidden.";
/// The routines that a gang calls once for all its lanes.
pub const REDUCE_BEGIN: &str = "__warpline_cpu_reduce_begin";
pub const REDUCE_END: &str = "__warpline_cpu_reduce_end";

/// The intrinsics that also take vectors.
const WIDENED: &str = "fabs sqrt floor ceil trunc rint nearbyint round roundeven copysign fma fmuladd \
    minnum maxnum minimum maximum minimumnum maximumnum smin smax umin umax abs ctpop ctlz cttz bswap \
    bitreverse fshl fshr uadd.sat sadd.sat usub.sat ssub.sat uadd.with.overflow sadd.with.overflow \
    usub.with.overflow ssub.with.overflow umul.with.overflow smul.with.overflow is.fpclass scmp ucmp \
    fptosi.sat fptoui.sat";
/// Those that only tell the optimiser something about one thread.
const HINTS: [&str; 5] =
    ["lifetime", "assume", "experimental.noalias.scope.decl", "prefetch", "invariant"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// With equal operands, doing it once serves all lanes.
    Alike,
    /// It is done once, and its result is uniform.
    Once,
    /// Each lane must do it.
    EachLane,
}

pub fn effect(instruction: Value) -> Effect {
    match instruction.opcode() {
        Some(Opcode::AtomicRMW | Opcode::AtomicCmpXchg) => Effect::EachLane,
        Some(Opcode::Call) => match external_callee(instruction) {
            Some(name) if name.starts_with(FOLD_PREFIX) => Effect::Once,
            _ if marker_of(instruction) == Some(Marker::Barrier) => Effect::Once,
            _ if [REDUCE_BEGIN, REDUCE_END].contains(&&*instruction.callee().name()) => {
                Effect::Once
            }
            _ if is_pure_call(instruction) => Effect::Alike,
            _ => Effect::EachLane,
        },
        _ => Effect::Alike,
    }
}

pub fn is_pure_call(call: Value) -> bool {
    let touches_nothing =
        |it: Value| it.attribute(Function, "memory").is_some_and(|it| it.number() == Some(0));
    touches_nothing(call) || call.called_function().is_some_and(touches_nothing)
}

/// Whether an instruction is neither volatile nor atomic.
pub fn is_plain(instruction: Value) -> bool {
    !instruction.is_volatile() && instruction.ordering() == Ordering::NotAtomic
}

/// The first of `names` that stands in a called intrinsic's name, after `llvm.` and before its types.
pub fn intrinsic_among<'a>(
    call: Value,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let callee = external_callee(call)?;
    let callee = callee.strip_prefix("llvm.")?;
    let is_it = |name: &&str| {
        callee.strip_prefix(name).is_some_and(|it| it.is_empty() || it.starts_with('.'))
    };
    names.into_iter().find(is_it)
}

pub fn widened_intrinsic(call: Value) -> Option<&'static str> {
    intrinsic_among(call, WIDENED.split(' '))
}

pub fn is_hint(call: Value) -> bool {
    intrinsic_among(call, HINTS).is_some()
}

/// Whether a vector of this type can stand for one value in each lane.
pub fn fits_lanes(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Integer => ty.bits() <= 128,
        TypeKind::Half | TypeKind::Float | TypeKind::Double => true,
        TypeKind::Pointer => ty.address_space() == 0,
        _ => false,
    }
}

/// Whether such a vector also has the layout of an array.
pub fn fits_memory(ty: Type) -> bool {
    fits_lanes(ty) && (!ty.is_integer() || matches!(ty.bits(), 8 | 16 | 32 | 64))
}

/// The operation of `llvm.vector.reduce` for a reduction's operator.
pub fn fold_name(operator: ReductionOperator, ty: Type, is_signed: bool) -> Option<&'static str> {
    use ReductionOperator::*;
    Some(match (operator, ty.is_float(), is_signed) {
        (Add, true, _) => "fadd",
        (Multiply, true, _) => "fmul",
        (Min, true, _) => "fmin",
        (Max, true, _) => "fmax",
        (_, true, _) | (UserDefined | LogicalAnd | LogicalOr, ..) => return None,
        (Add, ..) => "add",
        (Multiply, ..) => "mul",
        (BitAnd, ..) => "and",
        (BitOr, ..) => "or",
        (BitXor, ..) => "xor",
        (Min, _, true) => "smin",
        (Min, _, false) => "umin",
        (Max, _, true) => "smax",
        (Max, _, false) => "umax",
    })
}

/// Writes a call that gives every lane the combination of all active lanes' `value`.
pub fn fold<'ctx>(builder: &Builder<'_, 'ctx>, name: &str, value: Value<'ctx>) -> Value<'ctx> {
    let call =
        builder.call_named(&format!("{FOLD_PREFIX}{name}.{}", value.ty()), value.ty(), &[value]);
    call.callee().add_attribute(Function, "convergent");
    call.callee().add_attribute(Function, "nounwind");
    call
}

/// The operation of a call that [`fold`] wrote.
pub fn folded_by(call: Value) -> Option<String> {
    Some(external_callee(call)?.strip_prefix(FOLD_PREFIX)?.split('.').next()?.to_owned())
}

/// Writes a call that stands for a truncation while a thread's code is optimised. The flags say
/// whether that loses nothing of a signed number, and of an unsigned one.
pub fn hide_truncation<'ctx>(
    builder: &Builder<'_, 'ctx>,
    value: Value<'ctx>,
    ty: Type<'ctx>,
    (signed, unsigned): (bool, bool),
) -> Value<'ctx> {
    let [signed, unsigned] = [signed, unsigned].map(|it| builder.context().const_bool(it));
    let call = builder.call_named(&format!("{HIDDEN_PREFIX}{ty}"), ty, &[value, signed, unsigned]);
    for promise in ["memory", "nounwind", "willreturn", "speculatable"] {
        call.callee().add_attribute(Function, promise);
    }
    call
}

/// Replaces the calls that [`hide_truncation`] wrote.
pub fn show_truncations<'ctx>(module: &Module<'ctx>, function: Value<'ctx>) {
    let is_such = |it: &Value| external_callee(*it).is_some_and(|it| it.starts_with(HIDDEN_PREFIX));
    for call in function.instructions().into_iter().filter(is_such) {
        let builder = Builder::before(module, call);
        let short = builder.resize(call.operand(0), call.ty(), false);
        if short != call.operand(0) {
            short.no_wrap(call.operand(1).as_u64() == Some(1), call.operand(2).as_u64() == Some(1));
        }
        call.replace_and_erase(short);
    }
}
