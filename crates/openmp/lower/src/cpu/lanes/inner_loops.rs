//! Which of a thread's inner loops LLVM's own vectoriser would take, if the region had no lanes.

use warpline_llvm::{Block, Module, Opcode, Value};

use super::memory::accessed_value;
use super::operations;
use crate::gpu::analysis::memory::offset_terms;
use crate::gpu::analysis::natural_loops::Loop;

/// The property of a `simd` loop that is known to be long enough to fill the vectors.
pub const FULL_VECTORS: &str = "warpline.loop.full_vectors";
/// What LLVM's vectoriser gains on a loop that suits it, and on such a one.
const USUAL_GAIN: f64 = 5.0;
const FULL_GAIN: f64 = 8.0;

/// How many times as fast LLVM makes an innermost loop. Its function's locals are for `width` lanes.
pub fn gain<'ctx>(module: &Module<'ctx>, each: &Loop<'ctx>, width: u32) -> f64 {
    match has_property(module, each, FULL_VECTORS) {
        true if suits_llvm(module, each, width.into()) => FULL_GAIN,
        false if suits_llvm(module, each, 1) => USUAL_GAIN,
        _ => 1.0,
    }
}

/// By how much an integer or an address grows in each iteration of a loop, if that is constant.
fn growth<'ctx>(
    module: &Module<'ctx>,
    each: &Loop<'ctx>,
    value: Value<'ctx>,
    depth: u32,
) -> Option<i64> {
    if !each.contains(value) {
        return Some(0);
    }
    let of = |operand| growth(module, each, operand, depth.checked_sub(1)?);
    match value.opcode()? {
        Opcode::Phi if value.block() == each.header => {
            let next = each.next_value(value).filter(|it| it.operands().first() == Some(&value))?;
            match next.opcode()? {
                Opcode::Add => next.operand(1).as_i64(),
                Opcode::GetElementPtr => {
                    offset_terms(module, next).filter(|it| it.1.is_empty()).map(|it| it.0)
                }
                _ => None,
            }
        }
        Opcode::Add | Opcode::Or => of(value.operand(0))?.checked_add(of(value.operand(1))?),
        Opcode::Sub => of(value.operand(0))?.checked_sub(of(value.operand(1))?),
        Opcode::SExt | Opcode::ZExt | Opcode::Trunc => of(value.operand(0)),
        Opcode::GetElementPtr => {
            let add = |sum: i64, (index, scale): (Value<'ctx>, i64)| {
                sum.checked_add(of(index)?.checked_mul(scale)?)
            };
            offset_terms(module, value)?.1.into_iter().try_fold(of(value.operand(0))?, add)
        }
        _ => None,
    }
}

/// Whether the source lets LLVM reorder a loop's sums.
pub fn is_simd<'ctx>(module: &Module<'ctx>, each: &Loop<'ctx>) -> bool {
    has_property(module, each, "llvm.loop.vectorize.enable")
}

fn has_property<'ctx>(module: &Module<'ctx>, each: &Loop<'ctx>, name: &str) -> bool {
    let context = module.context();
    let hints = each.latches[0].terminator().and_then(|it| it.metadata("llvm.loop"));
    let hints =
        hints.map(|it| it.operands(context)).unwrap_or_default().into_iter().skip(1).flatten();
    hints.filter_map(|it| *it.operands(context).first()?).any(|it| it.text(context) == name)
}

/// Whether a thread's loop walks along arrays, and carries nothing that must be summed in order.
/// Those whose elements are `apart` by so many count too, as interleaved ones are.
fn suits_llvm<'ctx>(module: &Module<'ctx>, each: &Loop<'ctx>, apart: i64) -> bool {
    let is_fine = |instruction: Value<'ctx>| match instruction.opcode() {
        Some(Opcode::Load | Opcode::Store) => {
            let size = module.size_of(accessed_value(instruction).ty()) as i64;
            let growth = instruction.accessed_pointer().and_then(|it| growth(module, each, it, 8));
            growth == Some(size)
                || growth == Some(size * apart)
                || growth == Some(0) && instruction.is(Opcode::Load)
        }
        Some(Opcode::Phi) if instruction.block() == each.header => {
            let is_sum = |next: Value<'ctx>| {
                next.operands().contains(&instruction)
                    && (!next.ty().is_float()
                        || next.allows_reassociation()
                        || is_simd(module, each))
            };
            each.next_value(instruction).is_some_and(is_sum)
        }
        Some(Opcode::Call) => operations::widened_intrinsic(instruction).is_some(),
        Some(Opcode::AtomicRMW | Opcode::AtomicCmpXchg) => false,
        _ => true,
    };
    let leaves =
        |block: &&Block<'ctx>| block.successors().iter().any(|it| !each.blocks.contains(it));
    let instructions = each.instructions();
    each.blocks.iter().filter(leaves).count() == 1
        && instructions.iter().any(|it| it.accessed_pointer().is_some())
        && instructions.into_iter().all(is_fine)
}
