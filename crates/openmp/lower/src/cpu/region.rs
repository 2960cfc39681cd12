//! A parallel region, or a kernel with none, as the function from which its variants are made.
//!
//! A variant runs one core's share of a region. It takes the captures and then the [`Parameters`].

use warpline_abi::cpu::TeamFacts;
use warpline_abi::markers::Marker;
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::{Builder, Value};

use super::anonymity::Level;
use super::constructs::{Lanes, Thread, after_locals, markers};
use super::{Obstacle, Workshop, atomics, cuts};
use crate::Error;

const WIDEST_GANG: u64 = 64;

/// Who runs a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Members {
    /// A kernel with no parallel region. Its lanes are teams.
    Teams,
    /// [Anonymous](super::anonymity) threads: one gang on each core.
    AnyThreads,
    /// Exactly as many threads as OpenMP says, which is this number unless something lowers it.
    Threads(Option<u64>),
}

pub struct Region<'ctx> {
    pub template: Value<'ctx>,
    pub members: Members,
    /// Why it must not run in lanes.
    pub obstacle: Option<Obstacle>,
    /// The index, size and alignment of each capture that nothing writes meanwhile.
    pub read_only: Vec<(usize, u64, u32)>,
    /// The indices of the captures that are the team's own locals.
    pub own: Vec<usize>,
    /// Whether several cores may share it.
    pub is_spread: bool,
}

/// What a variant's caller says of its work: which of the `cores` it is, and of what team.
#[derive(Clone, Copy)]
pub struct Share<'ctx> {
    /// The address of the [`TeamFacts`].
    pub team: Value<'ctx>,
    pub threads: Value<'ctx>,
    pub core: Value<'ctx>,
    pub cores: Value<'ctx>,
}

impl<'ctx> Share<'ctx> {
    /// That of a core which has a team to itself.
    pub fn whole(builder: &Builder<'_, 'ctx>, team: Value<'ctx>, threads: Value<'ctx>) -> Self {
        let [core, cores] = [0, 1].map(|it| builder.context().const_i32(it));
        Share { team, threads, core, cores }
    }

    /// The arguments for the [`Parameters`].
    pub fn arguments(self) -> [Value<'ctx>; 7] {
        let unused = self.core.ty().zero();
        [self.team, self.threads, self.core, self.cores, unused, unused, unused]
    }
}

/// A variant's last parameters. All but the share are replaced as it is made.
#[derive(Clone, Copy)]
pub struct Parameters<'ctx> {
    pub share: Share<'ctx>,
    pub gang: Value<'ctx>,
    pub lane: Value<'ctx>,
    pub width: Value<'ctx>,
}

impl<'ctx> Parameters<'ctx> {
    pub fn of(function: Value<'ctx>) -> Self {
        let all = function.parameters();
        let [team, threads, core, cores, gang, lane, width] =
            *all.last_chunk().expect("it is a variant");
        Parameters { share: Share { team, threads, core, cores }, gang, lane, width }
    }
}

impl<'ctx> Region<'ctx> {
    /// A function that one thread runs, in which only barriers are left to lower.
    pub fn instantiate(
        &self,
        workshop: &Workshop<'_, 'ctx>,
        has_lanes: bool,
    ) -> Result<Value<'ctx>, Error> {
        let context = workshop.module.context();
        let copy = self.template.clone_function(&format!(
            "{}.{}",
            self.template.name(),
            if has_lanes { "lanes" } else { "plain" }
        ));
        let types =
            [copy.value_type().parameter_types(), vec![context.pointer()], vec![context.i32(); 6]]
                .concat();
        let function = copy.move_body_to_new_function(context.void().function(&types));
        copy.parameters()
            .into_iter()
            .zip(function.parameters())
            .for_each(|(old, new)| old.replace_all_uses_with(new));
        copy.erase();
        function.remove_attribute(Function, "alwaysinline");
        function.add_attribute(Function, "noinline");
        let Parameters { share, gang, lane, width } = Parameters::of(function);
        let Share { team, threads, core, cores } = share;
        let facts =
            (team.parameter_index(), size_of::<TeamFacts>() as u64, align_of::<TeamFacts>() as u32);
        for &(index, size, alignment) in self.read_only.iter().chain([&facts]) {
            ["noalias", "readonly", "nofree"]
                .into_iter()
                .for_each(|it| function.add_attribute(Parameter(index), it));
            function.add_number_attribute(Parameter(index), "dereferenceable", size.max(1));
            function.add_number_attribute(Parameter(index), "align", alignment.into());
        }
        for number in [threads, core, cores, gang] {
            function.add_range_attribute(Parameter(number.parameter_index()), 32, 0..1 << 31);
        }
        function.add_range_attribute(Parameter(lane.parameter_index()), 32, 0..WIDEST_GANG);
        function.add_range_attribute(Parameter(width.parameter_index()), 32, 0..WIDEST_GANG + 1);

        let builder = after_locals(workshop, function);
        let alone = Thread::alone(&builder, team);
        let level = if self.members == Members::Teams { Level::Teams } else { Level::Threads };
        let lanes = has_lanes.then_some(Lanes { level, lane, width });
        let thread = match self.members {
            Members::Teams => Thread { lanes, ..alone },
            Members::AnyThreads => {
                let share = Share { threads: alone.share.threads, ..share };
                Thread { share, lanes, gang: core, gangs: cores, ..alone }
            }
            Members::Threads(_) if has_lanes => {
                let number = builder
                    .add(builder.mul(gang, width).no_wrap(true, true), lane)
                    .no_wrap(true, true);
                Thread { share, number, lanes, gang, gangs: builder.udiv(threads, width) }
            }
            Members::Threads(_) => Thread { share, number: gang, lanes, gang, gangs: threads },
        };
        thread.lower(workshop, function, true)?;
        if let (Members::Threads(Some(count)), true) = (self.members, has_lanes) {
            threads.replace_all_uses_with(context.const_i32(count as u32));
            function.add_range_attribute(Parameter(gang.parameter_index()), 32, 0..count);
        }
        if !self.is_spread {
            core.replace_all_uses_with(context.const_i32(0));
            cores.replace_all_uses_with(context.const_i32(1));
            atomics::mark(
                function,
                &self.own.iter().map(|&it| function.parameter(it)).collect::<Vec<_>>(),
            );
        }
        if self.members == Members::Teams {
            markers(function, Marker::Barrier).into_iter().for_each(Value::erase);
        }
        Ok(function)
    }

    /// Makes a function of one gang that of all a core's gangs.
    pub fn finish(
        &self,
        workshop: &Workshop<'_, 'ctx>,
        function: Value<'ctx>,
        width: u32,
    ) -> Result<(), Error> {
        let (context, Parameters { mut share, gang, .. }) =
            (workshop.module.context(), Parameters::of(function));
        if !self.is_spread {
            (share.core, share.cores) = (context.const_i32(0), context.const_i32(1));
        }
        atomics::lower(workshop.module, function);
        match self.members {
            Members::Threads(count) => {
                if let Some(count) = count.filter(|_| width > 1) {
                    share.threads = context.const_i32(count as u32);
                }
                cuts::run_gangs(workshop, function, share, gang, width)?;
            }
            _ => {
                for barrier in markers(function, Marker::Barrier) {
                    cuts::wait_for_cores(&Builder::before(workshop.module, barrier), share.cores);
                    barrier.erase();
                }
            }
        }
        Ok(())
    }
}
