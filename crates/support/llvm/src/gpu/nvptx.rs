//! NVIDIA GPUs from sm_70 on, through PTX.

use super::{AddressSpace, Approximation, Axis, GpuTarget, Index, Scope, Shuffle};
use crate::{
    AttributePlace, Builder, Error, Module, Opcode, OptimisationLevel, Ordering, TargetMachine,
    Value,
};

const WARP_WIDTH: u32 = 32;
const DENORMALS: &str = "denormal-fp-math-f32";
const FLUSHED: &str = "preserve-sign,preserve-sign";
const KERNEL_CALLING_CONVENTION: u32 = 71;

#[derive(Clone, Copy, Debug, Default)]
pub struct Nvptx;

/// Keeps the line directives of `ptx`, but drops its DWARF and the `debug` flag of its `.target`, with
/// which the driver would not optimise it.
fn without_dwarf(ptx: &str) -> String {
    let mut kept = String::with_capacity(ptx.len());
    let mut is_in_dwarf = false;
    for line in ptx.lines() {
        let text = line.trim_start();
        if text.starts_with(".section") {
            is_in_dwarf = true;
        }
        let is_dwarf_label = text.starts_with("$L__tmp") || text.starts_with("$L__func_");
        if is_in_dwarf {
            is_in_dwarf = !text.ends_with('}');
        } else if text.starts_with(".file") {
            // `ptxas` ends a string at any quote, escaped or not.
            kept.push_str(&line.replace(r"\\", r"\134").replace(r#"\""#, r"\042"));
            kept.push('\n');
        } else if !is_dwarf_label {
            let cut = if text.starts_with(".target") { ", debug" } else { ", function_name" };
            let is_directive = text.starts_with(".target") || text.starts_with(".loc\t");
            kept.push_str(line.split_once(cut).filter(|_| is_directive).map_or(line, |it| it.0));
            kept.push('\n');
        }
    }
    kept
}

/// LLVM flushes in half-precision instructions too when it is asked to for `float` alone.
fn keep_half_denormals(ptx: &str) -> String {
    let mend = |line: &str| match line.trim_start().starts_with(['.', '/']) {
        true => line.to_owned(),
        false => line.replace(".ftz.f16", ".f16"),
    };
    ptx.split_inclusive('\n').map(mend).collect()
}

impl GpuTarget for Nvptx {
    fn machine(&self, level: OptimisationLevel) -> Result<TargetMachine, Error> {
        // PTX 7.3 is the first with dynamic `alloca`.
        TargetMachine::new("nvptx64-nvidia-cuda", "sm_70", "+ptx73", level)
    }

    fn emit(&self, machine: &TargetMachine, module: &Module) -> Result<String, Error> {
        machine.emit_assembly(module).map(|ptx| keep_half_denormals(&without_dwarf(&ptx)))
    }

    /// LLVM writes no scope on an update, and PTX then takes the device's.
    fn with_atomic_scope(&self, code: String, scope: Scope) -> String {
        let widen = |line: &str| {
            let opcode = line.split_whitespace().next().unwrap_or_default();
            let has_scope =
                [".shared", ".cta", ".gpu", ".sys"].iter().any(|it| opcode.contains(it));
            match opcode.starts_with("atom.") && !has_scope {
                true => line.replacen("atom.", "atom.sys.", 1),
                false => line.to_owned(),
            }
        };
        if scope == Scope::System { code.split_inclusive('\n').map(widen).collect() } else { code }
    }

    fn join(&self, texts: &[&str]) -> String {
        super::ptx_join::join(texts)
    }

    fn warp_width(&self) -> u32 {
        WARP_WIDTH
    }

    fn most_threads_in_team(&self) -> u32 {
        1024
    }

    fn most_shared_bytes(&self) -> u64 {
        48 * 1024
    }

    fn address_space(&self, space: AddressSpace) -> u32 {
        match space {
            AddressSpace::Generic => 0,
            AddressSpace::Global => 1,
            AddressSpace::Shared => 3,
            AddressSpace::Constant => 4,
            AddressSpace::Private => 5,
        }
    }

    fn sync_scope(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Team => "block",
            Scope::Device => "device",
            Scope::System => "",
        }
    }

    fn make_kernel(&self, function: Value, most_threads: Option<u32>) {
        function.set_calling_convention(KERNEL_CALLING_CONVENTION);
        function.remove_string_attribute(AttributePlace::Function, "nvvm.maxntid");
        if let Some(threads) = most_threads {
            let threads = threads.to_string();
            function.set_string_attribute(AttributePlace::Function, "nvvm.maxntid", &threads);
        }
    }

    fn index<'ctx>(&self, builder: &Builder<'_, 'ctx>, index: Index) -> Value<'ctx> {
        let along = |register: &str, axis| match axis {
            Axis::X => format!("{register}.x"),
            Axis::Y => format!("{register}.y"),
            Axis::Z => format!("{register}.z"),
        };
        let register = match index {
            Index::Thread(axis) => along("tid", axis),
            Index::TeamSize(axis) => along("ntid", axis),
            Index::Team(axis) => along("ctaid", axis),
            Index::TeamCount(axis) => along("nctaid", axis),
            Index::Lane => "laneid".to_owned(),
        };
        builder.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{register}"), &[], &[])
    }

    fn barrier(&self, builder: &Builder) {
        let id = builder.context().const_i32(0);
        builder.intrinsic("llvm.nvvm.barrier.cta.sync.aligned.all", &[], &[id]);
    }

    fn voting_barrier<'ctx>(&self, builder: &Builder<'_, 'ctx>, vote: Value<'ctx>) -> Value<'ctx> {
        // PTX forbids mixing this kind with the other on one barrier number.
        let id = builder.context().const_i32(1);
        builder.intrinsic("llvm.nvvm.barrier.cta.red.or.all", &[], &[id, vote])
    }

    fn warp_barrier<'ctx>(&self, builder: &Builder<'_, 'ctx>, mask: Value<'ctx>) {
        builder.intrinsic("llvm.nvvm.bar.warp.sync", &[], &[mask]);
    }

    fn annotate<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        kind: &str,
        operands: &[Value<'ctx>],
        name: Option<&str>,
    ) {
        let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
        let registers: Vec<_> =
            types.iter().map(|ty| if ty.bits() == 64 { "l" } else { "r" }).collect();
        let mut words: Vec<_> = (0..operands.len()).map(|index| format!("${index}")).collect();
        let escape = |byte: u8| match byte.is_ascii_alphanumeric() || byte == b'_' {
            true => char::from(byte).to_string(),
            false => format!("\\{byte:03o}"),
        };
        words.extend(
            name.map(|name| format!("\"{}\"", name.bytes().map(escape).collect::<String>())),
        );
        let text = format!("{}{kind} {};", super::ANNOTATION, words.join(", "));
        let ty = builder.context().void().function(&types);
        builder.call_indirect(ty, ty.inline_assembly(&text, &registers.join(","), true), operands);
    }

    fn active_mask<'ctx>(&self, builder: &Builder<'_, 'ctx>) -> Value<'ctx> {
        builder.intrinsic("llvm.nvvm.activemask", &[], &[])
    }

    fn ballot<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        mask: Value<'ctx>,
        predicate: Value<'ctx>,
    ) -> Value<'ctx> {
        builder.intrinsic("llvm.nvvm.vote.ballot.sync", &[], &[mask, predicate])
    }

    fn match_any<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        mask: Value<'ctx>,
        value: Value<'ctx>,
    ) -> Value<'ctx> {
        builder.intrinsic(&format!("llvm.nvvm.match.any.sync.{}", value.ty()), &[], &[mask, value])
    }

    fn shuffle_word<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        kind: Shuffle,
        mask: Value<'ctx>,
        word: Value<'ctx>,
        operand: Value<'ctx>,
    ) -> Value<'ctx> {
        let (mode, last_lane) = match kind {
            Shuffle::Lane => ("idx", WARP_WIDTH - 1),
            Shuffle::Up => ("up", 0),
            Shuffle::Down => ("down", WARP_WIDTH - 1),
            Shuffle::Xor => ("bfly", WARP_WIDTH - 1),
        };
        let arguments = [mask, word, operand, builder.context().const_i32(last_lane)];
        builder.intrinsic(&format!("llvm.nvvm.shfl.sync.{mode}.i32"), &[], &arguments)
    }

    fn split_halves<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        value: Value<'ctx>,
    ) -> [Value<'ctx>; 2] {
        ["llvm.nvvm.d2i.lo", "llvm.nvvm.d2i.hi"].map(|name| builder.intrinsic(name, &[], &[value]))
    }

    fn join_halves<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        halves: [Value<'ctx>; 2],
    ) -> Value<'ctx> {
        builder.intrinsic("llvm.nvvm.lohi.i2d", &[], &halves)
    }

    fn approximate<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        function: Approximation,
        value: Value<'ctx>,
    ) -> Value<'ctx> {
        let flushes = matches!(
            function,
            Approximation::Reciprocal
                | Approximation::FlushedReciprocalSqrt
                | Approximation::FlushedExp2
                | Approximation::FlushedLog2
        ) || builder
            .function()
            .string_attribute(AttributePlace::Function, DENORMALS)
            .as_deref()
            == Some(FLUSHED);
        let ftz = if flushes { ".ftz" } else { "" };
        let name = match function {
            Approximation::Exp2 | Approximation::FlushedExp2 => {
                let name = format!("llvm.nvvm.ex2.approx{ftz}");
                return builder.intrinsic(&name, &[value.ty()], &[value]);
            }
            Approximation::Log2 | Approximation::FlushedLog2 => "lg2",
            Approximation::Sin => "sin",
            Approximation::Cos => "cos",
            Approximation::Reciprocal => "rcp",
            Approximation::Sqrt => "sqrt",
            Approximation::ReciprocalSqrt | Approximation::FlushedReciprocalSqrt => "rsqrt",
        };
        let width = if value.ty() == builder.context().f64() { "d" } else { "f" };
        builder.intrinsic(&format!("llvm.nvvm.{name}.approx{ftz}.{width}"), &[], &[value])
    }

    fn multiply_high<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        left: Value<'ctx>,
        right: Value<'ctx>,
    ) -> Value<'ctx> {
        let name =
            if left.ty().bits() == 64 { "llvm.nvvm.mulhi.ull" } else { "llvm.nvvm.mulhi.ui" };
        builder.intrinsic(name, &[], &[left, right])
    }

    fn multiply_wide<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        factors: [Value<'ctx>; 2],
        is_signed: bool,
    ) -> Value<'ctx> {
        let text =
            format!("{}{}32 $0, $1, $2;", super::WIDE_PRODUCT, if is_signed { 's' } else { 'u' });
        let ty = builder.context().i64().function(&factors.map(Value::ty));
        let call = builder.call_indirect(ty, ty.inline_assembly(&text, "=l,r,r", false), &factors);
        call.add_number_attribute(AttributePlace::Function, "memory", 0);
        for attribute in ["nounwind", "willreturn"] {
            call.add_attribute(AttributePlace::Function, attribute);
        }
        call
    }

    fn flush_denormals(&self, function: Value) {
        function.set_string_attribute(AttributePlace::Function, DENORMALS, FLUSHED);
    }

    fn points_into<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        pointer: Value<'ctx>,
        space: AddressSpace,
    ) -> Value<'ctx> {
        let name = match space {
            AddressSpace::Generic => return builder.context().const_bool(true),
            AddressSpace::Global => "llvm.nvvm.isspacep.global",
            AddressSpace::Shared => "llvm.nvvm.isspacep.shared",
            AddressSpace::Constant => "llvm.nvvm.isspacep.const",
            AddressSpace::Private => "llvm.nvvm.isspacep.local",
        };
        builder.intrinsic(name, &[], &[pointer])
    }

    fn nanoseconds<'ctx>(&self, builder: &Builder<'_, 'ctx>) -> Value<'ctx> {
        builder.intrinsic("llvm.nvvm.read.ptx.sreg.globaltimer", &[], &[])
    }

    fn host_fence(&self, builder: &Builder) {
        builder.intrinsic("llvm.nvvm.membar.sys", &[], &[]);
    }

    fn pause(&self, builder: &Builder) {
        builder.intrinsic("llvm.nvvm.nanosleep", &[], &[builder.context().const_i32(32)]);
    }

    /// LLVM 22 drops the ordering and scope of `atomicrmw`, which leaves a relaxed operation of device
    /// scope. So the ordering becomes explicit fences.
    fn legalise_atomic<'ctx>(&self, module: &Module<'ctx>, atomic: Value<'ctx>, scope: Scope) {
        use Ordering::{Acquire, AcquireRelease, Relaxed, Release, Sequential};
        atomic.set_sync_scope(self.sync_scope(scope));
        if !atomic.is(Opcode::AtomicRMW) {
            return;
        }
        let ordering = atomic.ordering();
        if matches!(ordering, Release | AcquireRelease | Sequential) {
            let before = if ordering == Sequential { Sequential } else { AcquireRelease };
            self.fence(&Builder::before(module, atomic), before, scope);
        }
        if matches!(ordering, Acquire | AcquireRelease | Sequential) {
            self.fence(&Builder::after(module, atomic), AcquireRelease, scope);
        }
        atomic.set_ordering(Relaxed);
    }

    fn driver_defines(&self, name: &str) -> bool {
        matches!(name, "malloc" | "free" | "__assertfail")
    }
}
