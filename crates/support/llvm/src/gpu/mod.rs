//! The one interface through which lowering sees a GPU.
//!
//! A *team* is a CUDA block or a shader's thread group. Nothing outside an implementation of
//! [`GpuTarget`] may assume a warp's width or name a vendor's intrinsic.

mod nvptx;
mod ptx_join;

pub use nvptx::Nvptx;

use crate::{Builder, Error, Module, OptimisationLevel, Ordering, TargetMachine, Type, Value};

/// Starts the inline assembly that [`GpuTarget::annotate`] writes.
pub const ANNOTATION: &str = "//@check.";
/// Starts that of [`GpuTarget::multiply_wide`].
pub const WIDE_PRODUCT: &str = "mul.wide.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    /// Reaches all the others.
    Generic,
    Global,
    /// One copy for each team.
    Shared,
    Constant,
    /// One copy for each thread.
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    X,
    Y,
    Z,
}

/// A number that the hardware gives each thread, as an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    Thread(Axis),
    TeamSize(Axis),
    Team(Axis),
    TeamCount(Axis),
    Lane,
}

/// The threads among which an atomic operation or a fence orders memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Team,
    Device,
    System,
}

/// How a shuffle's operand names the lane to read. A lane beyond the warp reads its own value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Lane,
    Up,
    Down,
    Xor,
}

/// A function of one `float` that the hardware approximates in one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approximation {
    Exp2,
    Log2,
    /// These three take a subnormal argument or result as zero, which is faster.
    FlushedExp2,
    FlushedLog2,
    /// Also for a `double`, of which it computes the upper half. So does [`Self::Reciprocal`].
    FlushedReciprocalSqrt,
    Sin,
    Cos,
    Reciprocal,
    Sqrt,
    ReciprocalSqrt,
}

/// A *mask* has one bit for each lane and the type [`GpuTarget::mask_type`]. Every lane in the mask of
/// an operation must reach it with the same mask.
pub trait GpuTarget {
    fn machine(&self, level: OptimisationLevel) -> Result<TargetMachine, Error>;

    /// The text that the driver loads, from an optimised module.
    fn emit(&self, machine: &TargetMachine, module: &Module) -> Result<String, Error>;

    /// Finishes what [`GpuTarget::legalise_atomic`] began, in emitted code whose widest scope is this one.
    fn with_atomic_scope(&self, code: String, scope: Scope) -> String;

    /// One text from those of several modules. Globals that are not local, and have one name, become one.
    fn join(&self, texts: &[&str]) -> String;

    fn warp_width(&self) -> u32;

    fn most_threads_in_team(&self) -> u32;

    /// The bytes of shared variables that one kernel may declare.
    fn most_shared_bytes(&self) -> u64;

    fn address_space(&self, space: AddressSpace) -> u32;

    /// The name of a scope, for [`Value::set_sync_scope`].
    fn sync_scope(&self, scope: Scope) -> &'static str;

    /// Makes a function a kernel, which is never launched with more than `most_threads` in a team.
    fn make_kernel(&self, function: Value, most_threads: Option<u32>);

    fn index<'ctx>(&self, builder: &Builder<'_, 'ctx>, index: Index) -> Value<'ctx>;

    /// Waits for the whole team and orders its memory. All its threads must reach this same barrier.
    fn barrier(&self, builder: &Builder);

    /// Waits for the whole team, whose threads may reach it at different places in the code, even
    /// within a warp. Returns whether any of them had a true `vote`.
    fn voting_barrier<'ctx>(&self, builder: &Builder<'_, 'ctx>, vote: Value<'ctx>) -> Value<'ctx>;

    /// Waits for the lanes of `mask` and orders their memory.
    fn warp_barrier<'ctx>(&self, builder: &Builder<'_, 'ctx>, mask: Value<'ctx>);

    /// Tells the simulator's checker a fact, in a comment that hardware ignores. `operands` have 32 or
    /// 64 bits. `docs/simulator.md` lists the kinds.
    fn annotate<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        kind: &str,
        operands: &[Value<'ctx>],
        name: Option<&str>,
    );

    /// The lanes that happen to be running together.
    fn active_mask<'ctx>(&self, builder: &Builder<'_, 'ctx>) -> Value<'ctx>;

    /// The lanes of `mask` whose `i1` `predicate` holds.
    fn ballot<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        mask: Value<'ctx>,
        predicate: Value<'ctx>,
    ) -> Value<'ctx>;

    /// The lanes of `mask` that have the same `i32` or `i64` `value` as this one.
    fn match_any<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        mask: Value<'ctx>,
        value: Value<'ctx>,
    ) -> Value<'ctx>;

    /// Another lane's `i32` `word`.
    fn shuffle_word<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        kind: Shuffle,
        mask: Value<'ctx>,
        word: Value<'ctx>,
        operand: Value<'ctx>,
    ) -> Value<'ctx>;

    fn approximate<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        function: Approximation,
        value: Value<'ctx>,
    ) -> Value<'ctx>;

    /// The high half of the product of two unsigned `i32` or `i64`.
    fn multiply_high<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        left: Value<'ctx>,
        right: Value<'ctx>,
    ) -> Value<'ctx>;

    /// The `i64` product of two `i32`, as one instruction that no pass takes apart.
    fn multiply_wide<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        factors: [Value<'ctx>; 2],
        is_signed: bool,
    ) -> Value<'ctx>;

    /// Makes a function's `float` arithmetic treat denormals as zero. Other widths keep them.
    fn flush_denormals(&self, function: Value);

    /// Whether a generic pointer points into `space`, as an `i1`.
    fn points_into<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        pointer: Value<'ctx>,
        space: AddressSpace,
    ) -> Value<'ctx>;

    /// A clock for the whole device, as an `i64`.
    fn nanoseconds<'ctx>(&self, builder: &Builder<'_, 'ctx>) -> Value<'ctx>;

    /// Lets other threads run while this one waits in a loop.
    fn pause(&self, builder: &Builder);

    /// Orders this thread's accesses as the host sees them. It is no `fence`, whose scope is narrowed.
    fn host_fence(&self, builder: &Builder);

    /// Rewrites an atomic instruction of `scope` into what the code generator compiles correctly.
    fn legalise_atomic<'ctx>(&self, module: &Module<'ctx>, atomic: Value<'ctx>, scope: Scope);

    /// Whether the driver defines this function for device code.
    fn driver_defines(&self, name: &str) -> bool;

    fn mask_type<'ctx>(&self, builder: &Builder<'_, 'ctx>) -> Type<'ctx> {
        builder.context().int(self.warp_width())
    }

    fn fence(&self, builder: &Builder, ordering: Ordering, scope: Scope) {
        builder.fence(ordering).set_sync_scope(self.sync_scope(scope));
    }

    /// Another lane's `value`, which is any scalar of at most 64 bits.
    fn shuffle<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        kind: Shuffle,
        mask: Value<'ctx>,
        value: Value<'ctx>,
        operand: Value<'ctx>,
    ) -> Value<'ctx> {
        let context = builder.context();
        let shuffled = |word| self.shuffle_word(builder, kind, mask, word, operand);
        if builder.module().size_of(value.ty()) <= 4 {
            let word = shuffled(builder.reinterpret(value, context.i32()));
            return builder.reinterpret(word, value.ty());
        }
        let halves = self.split_halves(builder, builder.reinterpret(value, context.f64()));
        builder.reinterpret(self.join_halves(builder, halves.map(shuffled)), value.ty())
    }

    /// The low and high `i32` of a `double`.
    fn split_halves<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        value: Value<'ctx>,
    ) -> [Value<'ctx>; 2];

    fn join_halves<'ctx>(
        &self,
        builder: &Builder<'_, 'ctx>,
        halves: [Value<'ctx>; 2],
    ) -> Value<'ctx>;
}
