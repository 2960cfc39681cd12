//! The linked program or a part of it, as every stage sees it.

use warpline_abi::markers::{KERNEL_ATTRIBUTE, Marker};
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::gpu::{AddressSpace, GpuTarget};
use warpline_llvm::{Builder, Context, Linkage, Module, Opcode, TargetMachine, Type, Value};

use super::LinkOptions;
use crate::{Error, Place};

pub struct Program<'a, 'ctx> {
    pub module: &'a Module<'ctx>,
    pub target: &'a dyn GpuTarget,
    pub machine: &'a TargetMachine,
    pub options: &'a LinkOptions,
}

impl<'a, 'ctx> Program<'a, 'ctx> {
    pub fn context(&self) -> &'ctx Context {
        self.module.context()
    }

    pub fn before(&self, instruction: Value<'ctx>) -> Builder<'a, 'ctx> {
        Builder::before(self.module, instruction)
    }

    /// A builder at the start of a function, after the locals of fixed size.
    pub fn after_locals(&self, function: Value<'ctx>) -> Builder<'a, 'ctx> {
        let (locals, rest): (Vec<_>, Vec<_>) =
            function.entry_block().instructions().into_iter().partition(|&it| is_fixed_local(it));
        locals.into_iter().for_each(|local| local.move_before(rest[0]));
        let builder = self.before(rest[0]);
        builder.set_location(function.location());
        builder
    }

    pub fn kernels(&self) -> Vec<Value<'ctx>> {
        self.module.definitions().into_iter().filter(|&function| is_kernel(function)).collect()
    }

    pub fn instructions(&self) -> Vec<Value<'ctx>> {
        self.module.definitions().into_iter().flat_map(Value::instructions).collect()
    }

    pub fn markers(&self, marker: Marker) -> Vec<Value<'ctx>> {
        self.module.calls_of(marker.name())
    }

    /// The function of this name, if the program uses it and does not define it.
    pub fn external(&self, name: &str) -> Option<Value<'ctx>> {
        self.module.function(name).filter(|function| function.is_declaration())
    }

    pub fn run(&self, pipeline: &str) -> Result<(), Error> {
        Ok(self.module.run_passes(pipeline, Some(self.machine))?)
    }

    /// Inlines and puts locals in registers, but leaves loops as they are. It runs at every level.
    pub fn simplify(&self) -> Result<(), Error> {
        self.verify_in_tests()?;
        self.run(
            "always-inline,cgscc(inline,function(sroa,early-cse<memssa>,\
             instcombine<no-verify-fixpoint>,simplifycfg),function-attrs),globaldce",
        )
    }

    /// Invalid IR can crash a pass, so a debug build looks for it between stages.
    pub fn verify_in_tests(&self) -> Result<(), Error> {
        if cfg!(debug_assertions) {
            self.module.verify()?;
        }
        Ok(())
    }

    pub fn is_team_variable(&self, variable: Value) -> bool {
        variable.ty().address_space() == self.target.address_space(AddressSpace::Shared)
    }

    /// Adds a variable of which each team has one, and returns its generic address. Messages show the
    /// part of its name before the `$`.
    pub fn add_shared(&self, name: &str, ty: Type<'ctx>, alignment: u32) -> Value<'ctx> {
        let name =
            name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '$', "_");
        let space = self.target.address_space(AddressSpace::Shared);
        let variable = self.module.add_variable(&format!("{name}$shared"), ty, space);
        variable.set_linkage(Linkage::Internal);
        variable.set_initializer(ty.undefined());
        variable.set_alignment(alignment.max(self.module.alignment_of(ty)));
        variable.const_pointer_cast(self.context().pointer())
    }

    /// Calls a routine of `support/gpu` that returns nothing.
    pub fn call(&self, builder: &Builder<'_, 'ctx>, routine: &str, arguments: &[Value<'ctx>]) {
        self.ask(builder, routine, self.context().void(), arguments);
    }

    /// Calls a routine of `support/gpu`, and returns its result.
    pub fn ask(
        &self,
        builder: &Builder<'_, 'ctx>,
        routine: &str,
        result: Type<'ctx>,
        arguments: &[Value<'ctx>],
    ) -> Value<'ctx> {
        let is_new = self.module.function(routine).is_none();
        let call = builder.call_named(routine, result, arguments);
        if is_new {
            super::execution::routines::describe(call.callee());
        }
        call
    }

    /// The file and line of the builder's position, as the support routines take them.
    pub fn source_position(&self, builder: &Builder<'_, 'ctx>) -> [Value<'ctx>; 2] {
        let (file, line) = builder.location().map(|it| (it.file(), it.line())).unwrap_or_default();
        [self.module.add_c_string(file), self.context().const_i32(line)]
    }

    /// Writes code that ends the program with a message.
    pub fn fail(&self, builder: &Builder<'_, 'ctx>, message: &str) {
        let [file, line] = self.source_position(builder);
        self.call(builder, "__gpu_fail", &[self.module.add_c_string(message), file, line]);
    }

    /// A local of `bytes` bytes that a support routine lays out.
    pub fn opaque_local(&self, builder: &Builder<'_, 'ctx>, bytes: u64, name: &str) -> Value<'ctx> {
        builder.local(self.context().i64().array(bytes.div_ceil(8)), name)
    }
}

pub fn is_kernel(function: Value) -> bool {
    function.string_attribute(Function, KERNEL_ATTRIBUTE).is_some()
}

/// Whether this is an `alloca` that takes its room once for each call of its function.
pub fn is_fixed_local(value: Value) -> bool {
    value.is(Opcode::Alloca)
        && value.operand(0).as_u64().is_some()
        && value.block() == value.function().entry_block()
}

/// The name of the function that an instruction calls, if the program does not define it.
pub fn external_callee(instruction: Value) -> Option<String> {
    instruction.called_function().filter(|callee| callee.is_declaration()).map(Value::name)
}

pub fn marker_of(instruction: Value) -> Option<Marker> {
    Marker::from_name(&external_callee(instruction)?)
}

pub fn is_intrinsic_call(instruction: Value, prefix: &str) -> bool {
    external_callee(instruction).is_some_and(|name| name.starts_with(prefix))
}

pub fn place_of(instruction: Value) -> Option<Place> {
    instruction.location().filter(|location| location.line() != 0).map(Place::from)
}

/// An operand that `markers.rs` says is constant.
pub fn constant_operand(marker: Value, index: usize) -> Result<u64, Error> {
    let problem = || Error::Internal(format!("operand {index} of `{marker}` is not constant"));
    marker.operand(index).as_u64().ok_or_else(problem)
}

/// A function's or a variable's name as the source spells it.
pub fn source_name(value: Value) -> String {
    let name = value.name();
    if let Some(own) = crate::fortran::source_name(&name) {
        return own.to_owned();
    }
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(&name).ok()).flatten();
    // LLVM keeps names apart with suffixes such as `.addr`, `.i` and `.1`.
    let plain = || name.split('.').next().unwrap_or_default().to_owned();
    symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(plain)
}
