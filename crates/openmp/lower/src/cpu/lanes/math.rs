//! Replaces calls of the C library's mathematics by the device's, whose code the vectoriser can see.

use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Linkage, Module, Opcode, Type, TypeKind, Value};

use super::Gang;
use super::operations::{intrinsic_among, is_pure_call};
use super::shapes::Shapes;
use crate::cpu::Workshop;
use crate::cpu::constructs::inline;
use crate::cpu::instruction_sets::InstructionSet;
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

/// A call whose arguments differ among the lanes, and the routine that is to serve it.
pub struct Call<'ctx> {
    pub call: Value<'ctx>,
    routine: String,
    /// In which the routine computes.
    pub ty: Type<'ctx>,
}

pub fn calls<'ctx>(module: &Module<'ctx>, shapes: &Shapes<'_, 'ctx>) -> Vec<Call<'ctx>> {
    let double = module.context().f64();
    let describe = |call: Value<'ctx>| {
        let name = name_of(call).filter(|_| !shapes.of(call).is_uniform())?;
        let is_close = call.allows_approximation() || CLOSE.split(' ').any(|it| it == name);
        Some(match call.ty() != double && is_close {
            true => Call { call, routine: format!("{name}f"), ty: call.ty() },
            false => Call { call, routine: name.to_owned(), ty: double },
        })
    };
    shapes.structure.blocks.iter().flat_map(|it| it.instructions()).filter_map(describe).collect()
}

impl<'ctx> Call<'ctx> {
    fn write(
        &self,
        workshop: &Workshop<'_, 'ctx>,
        builder: &Builder<'_, 'ctx>,
        arguments: &[Value<'ctx>],
    ) -> Result<Value<'ctx>, Error> {
        workshop.link(support::LANES, PREFIX, &[&self.routine])?;
        Ok(builder.call_named(&format!("{PREFIX}{}", self.routine), self.ty, arguments))
    }

    pub fn inline(&self, workshop: &Workshop<'_, 'ctx>) -> Result<(), Error> {
        let builder = Builder::before(workshop.module, self.call);
        let widen = |argument| builder.cast(Opcode::FPExt, argument, self.ty);
        let result = self.write(
            workshop,
            &builder,
            &self.call.arguments().into_iter().map(widen).collect::<Vec<_>>(),
        )?;
        self.call.replace_and_erase(builder.cast(Opcode::FPTrunc, result, self.call.ty()));
        inline(result)
    }

    /// The routine for a gang, which the unit's regions share. It takes an unused `int`, and the address of
    /// a vector for each argument. The result replaces the first.
    pub fn shared(
        &self,
        workshop: &Workshop<'_, 'ctx>,
        width: u32,
        set: InstructionSet,
    ) -> Result<Value<'ctx>, Error> {
        let (module, context) = (workshop.module, workshop.module.context());
        let name = format!("{PREFIX}{}.{width}.{}", self.routine, set.name);
        if let Some(known) = module.function(&name) {
            return Ok(known);
        }
        let types =
            [vec![context.i32()], vec![context.pointer(); self.call.arguments().len()]].concat();
        let function = module.add_function(&name, context.void().function(&types));
        function.set_linkage(Linkage::Internal);
        ["noinline", "nounwind"].into_iter().for_each(|it| function.add_attribute(Function, it));
        function.add_number_attribute(Function, "uwtable", 2);
        let (builder, lane) = (Builder::at_start(module, function), function.parameter(0));
        let own = |row| {
            builder.element_address(self.ty, row, &[builder.resize(lane, context.i64(), true)])
        };
        let places: Vec<_> = function.parameters().into_iter().skip(1).map(own).collect();
        let result = self.write(
            workshop,
            &builder,
            &places.iter().map(|&it| builder.load(self.ty, it)).collect::<Vec<_>>(),
        )?;
        builder.store(result, places[0]);
        builder.return_void();
        inline(result)?;
        let set = set.in_full();
        let gang = Gang::new(workshop, lane, width, set)?;
        gang.map_err(|obstacle| {
            Error::Internal(format!("`{name}` has no lanes, because {obstacle}"))
        })?
        .emit(|_| None)?;
        super::finish(workshop, function, set)?;
        Ok(function)
    }
}
