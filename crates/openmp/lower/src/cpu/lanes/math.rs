//! Replaces calls of the C library's mathematics by the device's, whose code the vectoriser can see.

use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Opcode, TypeKind, Value};

use super::operations::{intrinsic_among, is_pure_call};
use super::shapes::Shapes;
use crate::cpu::Workshop;
use crate::cpu::constructs::inline;
use crate::gpu::program::external_callee;
use crate::{Error, support};

/// The functions that are within 2 ULP in both widths.
const CLOSE: &str = "exp exp2 expm1 log log2 log10 log1p sin cos asin acos atan cosh tanh erf cbrt";
/// Those that are in `double`. Unless the flags allow approximations, that serves `float` too.
const CLOSE_IN_DOUBLE: &str = "pow exp10 tan atan2 hypot sinh atanh";
const PREFIX: &str = "warpline.lanes.";

/// The `double` function that a call stands for.
fn name_of(call: Value) -> Option<&'static str> {
    let suffix = match call.ty().kind() {
        TypeKind::Double => "",
        TypeKind::Float => "f",
        _ => return None,
    };
    let (callee, mut names) =
        (external_callee(call)?, CLOSE.split(' ').chain(CLOSE_IN_DOUBLE.split(' ')));
    let name = intrinsic_among(call, names.clone())
        .or_else(|| names.find(|it| callee.strip_prefix(it) == Some(suffix)))?;
    let operands = if matches!(name, "pow" | "atan2" | "hypot") { 2 } else { 1 };
    (call.called_type() == call.ty().function(&vec![call.ty(); operands])
        && is_pure_call(call)
        && !["nobuiltin", "strictfp"].iter().any(|it| call.has_attribute(Function, it)))
    .then_some(name)
}

/// Inlines the functions whose arguments differ among the lanes. Returns whether there were any.
pub fn inline_routines<'ctx>(
    workshop: &Workshop<'_, 'ctx>,
    function: Value<'ctx>,
    shapes: &Shapes<'_, 'ctx>,
) -> Result<bool, Error> {
    let (module, double) = (workshop.module, workshop.module.context().f64());
    let mut has_any = false;
    for call in function.instructions() {
        let Some(name) = name_of(call).filter(|_| !shapes.of(call).is_uniform()) else { continue };
        let is_narrow = call.ty() != double
            && (call.allows_approximation() || CLOSE.split(' ').any(|it| it == name));
        let (name, ty) =
            if is_narrow { (format!("{name}f"), call.ty()) } else { (name.to_owned(), double) };
        workshop.link(support::LANES, PREFIX, &[&name])?;
        let builder = Builder::before(module, call);
        let arguments: Vec<_> =
            call.arguments().into_iter().map(|it| builder.cast(Opcode::FPExt, it, ty)).collect();
        let result = builder.call_named(&format!("{PREFIX}{name}"), ty, &arguments);
        call.replace_and_erase(builder.cast(Opcode::FPTrunc, result, call.ty()));
        inline(result)?;
        has_any = true;
    }
    Ok(has_any)
}
