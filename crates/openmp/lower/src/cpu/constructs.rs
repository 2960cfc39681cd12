//! Lowers the constructs in the code of one thread, but for its barriers and parallel regions.

use std::mem::offset_of;

use warpline_abi::cpu::TeamFacts;
use warpline_abi::markers::Marker;
use warpline_abi::offload::Entry;
use warpline_llvm::AttributePlace::Function;
use warpline_llvm::{Builder, Value};

use super::anonymity::Level;
use super::region::Share;
use super::survey::{Question, question_of};
use super::{Workshop, loops, reductions};
use crate::gpu::program::{is_fixed_local, marker_of};
use crate::{Error, support};

/// The routines of `support/host/loop.c`, and the others that are inlined here.
const ROUTINES: [&str; 4] = [
    "__warpline_host_loop_begin",
    "__warpline_host_loop_next",
    "__warpline_host_loop_was_last",
    "__warpline_host_reduce",
];
/// The one with which those divide a loop over teams.
const SHARE: &str = "__warpline_host_share";

/// The lanes among which a gang divides the loops of a level.
#[derive(Clone, Copy)]
pub struct Lanes<'ctx> {
    pub level: Level,
    pub lane: Value<'ctx>,
    pub width: Value<'ctx>,
}

/// Who runs a function. The numbers are `int`s.
#[derive(Clone, Copy)]
pub struct Thread<'ctx> {
    /// Its `threads` are as many as the program sees.
    pub share: Share<'ctx>,
    pub number: Value<'ctx>,
    pub lanes: Option<Lanes<'ctx>>,
    /// The threads in one set of lanes are a *gang*, which gets a block of each loop.
    pub gang: Value<'ctx>,
    pub gangs: Value<'ctx>,
}

/// A builder at the start of a function, after the locals of fixed size.
pub fn after_locals<'a, 'ctx>(
    workshop: &Workshop<'a, 'ctx>,
    function: Value<'ctx>,
) -> Builder<'a, 'ctx> {
    let (locals, rest): (Vec<_>, Vec<_>) =
        function.entry_block().instructions().into_iter().partition(|&it| is_fixed_local(it));
    locals.into_iter().for_each(|local| local.move_before(rest[0]));
    Builder::before(workshop.module, rest[0])
}

/// Loads the field of [`TeamFacts`] at this offset.
pub fn team_fact<'ctx>(
    builder: &Builder<'_, 'ctx>,
    team: Value<'ctx>,
    offset: usize,
) -> Value<'ctx> {
    let context = builder.context();
    let fact = builder.load(context.i32(), builder.offset(team, context.const_i64(offset as u64)));
    // LLVM learns from this that it has no sign.
    builder.and(fact, context.const_i32(i32::MAX as u32))
}

pub fn markers<'ctx>(function: Value<'ctx>, marker: Marker) -> Vec<Value<'ctx>> {
    function.instructions().into_iter().filter(|&it| marker_of(it) == Some(marker)).collect()
}

/// Inlines a call of a region or a routine.
pub fn inline(call: Value) -> Result<(), Error> {
    let name = call.callee().name();
    call.inline()
        .then_some(())
        .ok_or_else(|| Error::Internal(format!("`{name}` cannot be inlined")))
}

fn inline_all(function: Value, routines: &[&str]) -> Result<(), Error> {
    let is_such =
        |it: &Value| it.called_function().is_some_and(|it| routines.contains(&&*it.name()));
    function.instructions().into_iter().filter(is_such).try_for_each(inline)
}

pub fn current_team<'ctx>(builder: &Builder<'_, 'ctx>) -> Value<'ctx> {
    let call = builder.call_named(Entry::CurrentTeam.name(), builder.context().pointer(), &[]);
    // A function runs for one team from start to end.
    ["memory", "nounwind", "willreturn"]
        .into_iter()
        .for_each(|it| call.add_attribute(Function, it));
    call
}

/// Replaces the marker of a nested region by its code for one thread.
fn run_alone<'ctx>(workshop: &Workshop<'_, 'ctx>, marker: Value<'ctx>) -> Result<(), Error> {
    let region = marker.operand(0).clone_function("alone");
    let builder = after_locals(workshop, region);
    Thread::alone(&builder, current_team(&builder)).lower(workshop, region, true)?;
    markers(region, Marker::Barrier).into_iter().for_each(Value::erase);
    inline(Builder::before(workshop.module, marker).call(region, &marker.arguments()[4..]))?;
    marker.erase();
    region.erase();
    Ok(())
}

impl<'ctx> Thread<'ctx> {
    /// The only thread of a team.
    pub fn alone(builder: &Builder<'_, 'ctx>, team: Value<'ctx>) -> Self {
        let [zero, one] = [0, 1].map(|it| builder.context().const_i32(it));
        let share = Share::whole(builder, team, one);
        Thread { share, number: zero, lanes: None, gang: zero, gangs: one }
    }

    /// If the thread `is_nested` in a parallel region, it runs any other by itself.
    pub fn lower(
        self,
        workshop: &Workshop<'_, 'ctx>,
        function: Value<'ctx>,
        is_nested: bool,
    ) -> Result<(), Error> {
        let module = workshop.module;
        workshop.link(support::HOST, "", &[&ROUTINES[..], &[SHARE]].concat())?;
        loop {
            while let Some(&inner) =
                markers(function, Marker::Parallel).first().filter(|_| is_nested)
            {
                run_alone(workshop, inner)?;
            }
            let (simd, shared) =
                (markers(function, Marker::Lanes), markers(function, Marker::Loop));
            if simd.is_empty() && shared.is_empty() {
                break;
            }
            for marker in simd {
                let call = Builder::before(module, marker)
                    .call(marker.operand(0), &marker.arguments()[1..]);
                marker.erase();
                inline(call)?;
            }
            shared.into_iter().try_for_each(|marker| loops::lower(module, marker, self.lanes))?;
        }
        markers(function, Marker::Reduce)
            .into_iter()
            .try_for_each(|it| reductions::lower(workshop, it, self))?;
        for single in markers(function, Marker::SingleBegin) {
            let builder = Builder::before(module, single);
            single.replace_and_erase(builder.resize(
                builder.is_zero(self.number),
                single.ty(),
                false,
            ));
        }
        markers(function, Marker::SingleEnd).into_iter().for_each(Value::erase);
        self.answer(workshop, function);
        inline_all(function, &ROUTINES)?;
        // A core then has many gangs, and mostly their number is constant.
        if self.gangs != self.share.cores {
            inline_all(function, &[SHARE])?;
        }
        // The routines divide a loop among the gangs.
        let share = Share { threads: self.gangs, ..self.share };
        Thread { share, number: self.gang, ..self }.answer(workshop, function);
        Ok(())
    }

    fn answer(self, workshop: &Workshop<'_, 'ctx>, function: Value<'ctx>) {
        for call in function.instructions() {
            let Some(question) = question_of(call) else { continue };
            let builder = Builder::before(workshop.module, call);
            let fact = |offset| team_fact(&builder, self.share.team, offset);
            let answer = match question {
                Question::ThreadNumber => self.number,
                Question::ThreadCount => self.share.threads,
                Question::TeamNumber => fact(offset_of!(TeamFacts, number)),
                Question::TeamCount => fact(offset_of!(TeamFacts, count)),
                Question::ThreadLimit => fact(offset_of!(TeamFacts, thread_limit)),
                Question::MostThreads => fact(offset_of!(TeamFacts, threads)),
            };
            call.replace_and_erase(builder.resize(answer, call.ty(), false));
        }
    }
}
