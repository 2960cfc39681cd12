//! Makes a kernel's `teams` a function that the runtime calls once for each team.

use warpline_abi::markers::Marker;
use warpline_abi::offload::Entry;
use warpline_llvm::{Builder, Module, Opcode, Value};

use super::constructs::markers;
use crate::gpu::analysis::natural_loops::Dominance;
use crate::gpu::program::is_fixed_local;
use crate::host::outlined;
use crate::regions::{is_lifetime_marker, one_copy};

const FIRST_CAPTURE: usize = 4;

#[derive(Clone, Copy)]
pub struct League<'ctx> {
    /// It stands for the league in the kernel, and calls the function of one team.
    pub call: Value<'ctx>,
    /// `Some(0)` if there is no such clause, and `None` if it is no constant.
    pub thread_limit: Option<u64>,
}

impl<'ctx> League<'ctx> {
    /// Replaces a kernel's `Teams` marker, if it has just one.
    ///
    /// As on a GPU, each team gets its own copy of the kernel's scalars where it cannot tell. Programs
    /// that forget to make an inner loop's counter private rely on that.
    pub fn take(module: &Module<'ctx>, kernel: Value<'ctx>) -> Option<Self> {
        let [marker] = markers(kernel, Marker::Teams)[..] else { return None };
        let marker = marker.without_unwinding();
        let (region, builder) = (marker.operand(0), Builder::before(module, marker));
        let (dominance, meeting) =
            (Dominance::new(kernel), std::cell::LazyCell::new(|| one_copy::meeting_in(kernel)));
        let precedes = |user: Value<'ctx>| match user.block() == marker.block() {
            true => std::iter::successors(Some(user), |it| it.next()).any(|it| it == marker),
            false => dominance.dominates(user.block(), marker.block()),
        };
        let is_copied = |local: Value<'ctx>| {
            let is_plain = |user: Value<'ctx>| {
                let is_access =
                    user.is(Opcode::Load) || user.is(Opcode::Store) && user.operand(0) != local;
                user == marker || is_lifetime_marker(user) || is_access && precedes(user)
            };
            let is_scalar = || {
                let ty = local.allocated_type();
                (ty.is_integer() || ty.is_float() || ty.is_pointer()) && module.size_of(ty) <= 8
            };
            is_fixed_local(local)
                && local.operand(0).as_u64() == Some(1)
                && is_scalar()
                && local.users().into_iter().all(is_plain)
                && one_copy::can_be_apart(&[local], || *meeting)
        };
        let captures: Vec<_> =
            marker.arguments()[FIRST_CAPTURE..].iter().map(|&it| (it, is_copied(it))).collect();
        let argument = |&(capture, is_copied): &(Value<'ctx>, bool)| match is_copied {
            true => builder.load(capture.allocated_type(), capture),
            false => capture,
        };
        let arguments: Vec<_> = captures.iter().map(argument).collect();
        let types: Vec<_> = arguments.iter().map(|it| it.ty()).collect();
        let team = region.move_body_to_new_function(module.context().void().function(&types));
        let inside = Builder::at_start(module, team);
        for ((old, new), (capture, is_copied)) in
            region.parameters().into_iter().zip(team.parameters()).zip(captures)
        {
            let copy = is_copied.then(|| inside.local(new.ty(), &capture.name()));
            copy.iter().for_each(|&copy| _ = inside.store(new, copy));
            old.replace_all_uses_with(copy.unwrap_or(new));
        }
        let league = League {
            call: builder.call(team, &arguments),
            thread_limit: marker.operand(3).as_u64(),
        };
        marker.erase();
        region.erase();
        Some(league)
    }

    /// Has the runtime call `team`, with the operands of [`Entry::HostLeague`].
    pub fn launch(self, module: &Module<'ctx>, team: Value<'ctx>, flags: u32, cost: u32) {
        let (context, builder) = (module.context(), Builder::before(module, self.call));
        let operands = [
            outlined::thunk(module, team),
            outlined::packed(&builder, &self.call.arguments()),
            context.const_i32(flags),
            context.const_i32(cost),
        ];
        builder.call_named(Entry::HostLeague.name(), context.void(), &operands);
        self.call.erase();
    }
}
