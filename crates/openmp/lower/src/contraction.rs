//! Gives the host Clang's own rule for fusing a multiplication with an addition.
//!
//! A device fuses across statements, as nvcc does, and Clang only within an expression. One compilation
//! serves both, so Clang is asked for the device's rule, in which each pragma shows as a missing flag.

use warpline_abi::markers::{CONTRACTION_ATTRIBUTE, CONTRACTION_BY_DEFAULT};
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Module, Opcode, Value};

/// Flang cannot be asked for the attribute, but its flags always say what the user allows.
pub fn state_where_unsaid(module: &Module) {
    let is_unsaid = |it: &Value| it.string_attribute(Function, CONTRACTION_ATTRIBUTE).is_none();
    for function in module.definitions().into_iter().filter(is_unsaid) {
        function.set_string_attribute(Function, CONTRACTION_ATTRIBUTE, "stated");
    }
}

/// Runs before any pass, while a value that outlasts its expression still goes through memory.
pub fn keep_within_expressions(module: &Module) {
    for function in module.definitions() {
        let rule = function.string_attribute(Function, CONTRACTION_ATTRIBUTE);
        if rule.as_deref() != Some(CONTRACTION_BY_DEFAULT) {
            continue;
        }
        let fusable = |opcodes: &[Opcode]| {
            let mut operations = function.instructions();
            operations.retain(|it| it.allows_contraction() && opcodes.iter().any(|&op| it.is(op)));
            operations
        };
        for sum in fusable(&[Opcode::FAdd, Opcode::FSub]) {
            fuse(&Builder::before(module, sum), sum).unwrap_or_else(|| forbid_fusing(module, sum));
        }
        fusable(&[Opcode::FMul]).into_iter().for_each(|product| forbid_fusing(module, product));
    }
}

/// The product that `term` is or negates, if the source wrote it with `*` and nothing else uses it.
fn product_in(term: Value) -> Option<Value> {
    let product = if term.is(Opcode::FNeg) { term.operand(0) } else { term };
    // The four products of two complex numbers have other names, and Clang does not fuse them.
    let is_written = product.name().trim_end_matches(|it: char| it.is_ascii_digit()) == "mul";
    let is_used_once = [term, product].iter().all(|it| it.users().len() == 1);
    (product.is(Opcode::FMul) && is_written && is_used_once).then_some(product)
}

fn fuse<'ctx>(builder: &Builder<'_, 'ctx>, sum: Value<'ctx>) -> Option<()> {
    let (side, product) = (0..2).find_map(|side| Some((side, product_in(sum.operand(side))?)))?;
    let (term, other) = (sum.operand(side), sum.operand(1 - side));
    if term == other {
        return None;
    }
    let subtracts = |operand| sum.is(Opcode::FSub) && operand == 1;
    let negate_if = |wanted, value| if wanted { builder.float_negate(value) } else { value };
    let operands = [
        negate_if(subtracts(side) != (term != product), product.operand(0)),
        product.operand(1),
        negate_if(subtracts(1 - side), other),
    ];
    let fused = builder.intrinsic("llvm.fmuladd", &[sum.ty()], &operands);
    fused.copy_fast_math_flags_but_contraction(sum);
    sum.replace_and_erase(fused);
    if term != product {
        term.erase();
    }
    product.erase();
    Some(())
}

fn forbid_fusing<'ctx>(module: &Module<'ctx>, operation: Value<'ctx>) {
    let Some(opcode) = operation.opcode() else { return };
    let builder = Builder::before(module, operation);
    let plain = builder.binary(opcode, operation.operand(0), operation.operand(1));
    plain.copy_fast_math_flags_but_contraction(operation);
    operation.replace_and_erase(plain);
}
