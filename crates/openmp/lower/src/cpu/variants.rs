//! Compiles a region for each instruction set, in lanes where that gains, and chooses among those.
//!
//! A variant runs one core's share of a region. It takes the captures and then the [`Parameters`].

use std::mem::offset_of;

use warpline_abi::cpu::TeamFacts;
use warpline_abi::markers::Marker;
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::{Builder, IntPredicate, Value};

use super::anonymity::Level;
use super::constructs::{Lanes, Thread, after_locals, markers, team_fact};
use super::instruction_sets::InstructionSet;
use super::lanes::{self, Estimate, Gang};
use super::{Obstacle, Workshop, atomics, cuts, reaches};
use crate::Error;
use crate::gpu::analysis::natural_loops::loops_of;

/// Lanes must be estimated to be so much faster, since the estimate is rough.
const LEAST_GAIN: f64 = 1.2;
const WIDEST_GANG: u64 = 64;
/// Larger code for AVX2 serves AVX-512 too, since generating it takes most of the compiler's time.
const LONGEST_REPEATED: usize = 2500;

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

/// A variant's last parameters. Callers pass the first four, and the others are replaced as it is made.
#[derive(Clone, Copy)]
pub struct Parameters<'ctx> {
    pub team: Value<'ctx>,
    pub threads: Value<'ctx>,
    pub core: Value<'ctx>,
    pub cores: Value<'ctx>,
    pub gang: Value<'ctx>,
    pub lane: Value<'ctx>,
    pub width: Value<'ctx>,
}

impl<'ctx> Parameters<'ctx> {
    fn of(function: Value<'ctx>) -> Self {
        let all = function.parameters();
        let [team, threads, core, cores, gang, lane, width] =
            *all.last_chunk().expect("it is a variant");
        Parameters { team, threads, core, cores, gang, lane, width }
    }
}

struct Variant<'ctx> {
    function: Value<'ctx>,
    set: InstructionSet,
    /// 1 if it has no lanes.
    width: u32,
}

pub struct Variants<'ctx> {
    members: Members,
    /// Whether it shares loops, whose iterations an idle lane would miss.
    needs_full_gangs: bool,
    barriers: usize,
    /// It runs on any processor, with any number of threads.
    plain: Value<'ctx>,
    /// Narrowest first.
    others: Vec<Variant<'ctx>>,
    obstacle: Option<Obstacle>,
}

impl<'ctx> Region<'ctx> {
    /// A function that one thread runs, in which only barriers are left to lower.
    fn instantiate(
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
        let Parameters { team, threads, core, cores, gang, lane, width } = Parameters::of(function);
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
            Members::AnyThreads => Thread { gang: core, gangs: cores, cores, lanes, ..alone },
            Members::Threads(_) if has_lanes => {
                let number = builder
                    .add(builder.mul(gang, width).no_wrap(true, true), lane)
                    .no_wrap(true, true);
                Thread {
                    team,
                    number,
                    count: threads,
                    gang,
                    gangs: builder.udiv(threads, width),
                    cores,
                    lanes,
                }
            }
            Members::Threads(_) => {
                Thread { team, number: gang, count: threads, gang, gangs: threads, cores, lanes }
            }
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
    fn finish(
        &self,
        workshop: &Workshop<'_, 'ctx>,
        function: Value<'ctx>,
        width: u32,
    ) -> Result<(), Error> {
        let (context, mut parameters) = (workshop.module.context(), Parameters::of(function));
        if !self.is_spread {
            (parameters.core, parameters.cores) = (context.const_i32(0), context.const_i32(1));
        }
        atomics::lower(workshop.module, function);
        match self.members {
            Members::Threads(count) => {
                if let Some(count) = count.filter(|_| width > 1) {
                    parameters.threads = context.const_i32(count as u32);
                }
                cuts::run_gangs(workshop, function, parameters, width)?;
            }
            _ => {
                for barrier in markers(function, Marker::Barrier) {
                    cuts::wait_for_cores(
                        &Builder::before(workshop.module, barrier),
                        parameters.cores,
                    );
                    barrier.erase();
                }
            }
        }
        Ok(())
    }
}

impl<'ctx> Variants<'ctx> {
    pub fn new(workshop: &Workshop<'_, 'ctx>, region: &Region<'ctx>) -> Result<Self, Error> {
        let (sets, plain) = (
            InstructionSet::all(workshop.module, region.template),
            region.instantiate(workshop, false)?,
        );
        let mut variants = Variants {
            members: region.members,
            needs_full_gangs: reaches(region.template, |it| Level::Threads.divides(it)),
            barriers: markers(plain, Marker::Barrier).len(),
            plain,
            others: Vec::new(),
            obstacle: region.obstacle.clone(),
        };
        if variants.barriers > 0 && matches!(region.members, Members::Threads(_)) {
            workshop.run(plain, "sroa,early-cse,simplifycfg")?;
        }
        region.finish(workshop, plain, 1)?;
        if sets.is_empty() {
            variants.obstacle.get_or_insert(Obstacle::new("the flags rule out AVX2"));
        }
        if variants.obstacle.is_none() {
            variants.obstacle = variants.add_lanes(workshop, region, &sets)?.err();
        }
        // Then only odd numbers of threads run it.
        if variants.others.iter().any(|it| it.set.is_own()) {
            plain.add_attribute(Function, "optsize");
        }
        if let Some(&set) = sets.first().filter(|it| !it.is_own() && variants.others.is_empty())
            && !loops_of(plain).is_empty()
        {
            let function = plain.clone_function(&format!("{}.avx2", plain.name()));
            set.apply(function);
            variants.others.push(Variant { function, set, width: 1 });
        }
        Ok(variants)
    }

    fn add_lanes(
        &mut self,
        workshop: &Workshop<'_, 'ctx>,
        region: &Region<'ctx>,
        sets: &[InstructionSet],
    ) -> Result<Result<(), Obstacle>, Error> {
        let general = region.instantiate(workshop, true)?;
        let mut outcome = lanes::prepare(workshop, general)?;
        for &set in sets {
            let is_long = |it: &Variant| it.function.instructions().len() > LONGEST_REPEATED;
            if outcome.is_ok() && !self.others.iter().any(is_long) {
                match self.vectorise(workshop, region, general, set)? {
                    Ok(variant) => self.others.push(variant),
                    Err(obstacle) => outcome = Err(obstacle),
                }
            }
        }
        general.erase();
        Ok(if self.others.is_empty() { outcome } else { Ok(()) })
    }

    fn suits(&self, width: u32) -> bool {
        match self.members {
            Members::Threads(Some(count)) if self.needs_full_gangs => {
                count.is_multiple_of(width.into())
            }
            Members::Threads(Some(count)) => {
                count.is_multiple_of(width.into()) || count >= 3 * u64::from(width) / 4
            }
            _ => true,
        }
    }

    fn vectorise(
        &self,
        workshop: &Workshop<'_, 'ctx>,
        region: &Region<'ctx>,
        general: Value<'ctx>,
        set: InstructionSet,
    ) -> Result<Result<Variant<'ctx>, Obstacle>, Error> {
        let context = workshop.module.context();
        let analyse = |width: u32| -> Result<Result<(Gang<'_, 'ctx>, Estimate), Obstacle>, Error> {
            let function = general.clone_function(&format!("{}{width}", general.name()));
            let parameters = Parameters::of(function);
            parameters.width.replace_all_uses_with(context.const_i32(width));
            function.add_range_attribute(
                Parameter(parameters.lane.parameter_index()),
                32,
                0..width.into(),
            );
            let gang =
                Gang::new(workshop, parameters.lane, width, set)?.inspect_err(|_| function.erase());
            Ok(gang.map(|gang| (gang.estimate(), gang)).map(|(estimate, gang)| (gang, estimate)))
        };
        let natural = set.bits / 32;
        let Some(width) = [natural, natural / 2].into_iter().find(|&it| it >= 4 && self.suits(it))
        else {
            return Ok(Err(Obstacle::new("the number of its threads does not fill a vector")));
        };
        let (mut gang, estimate) = match analyse(width)? {
            Ok((gang, estimate))
                if estimate.gain < LEAST_GAIN && workshop.lanes != super::Lanes::WherePossible =>
            {
                gang.function().erase();
                return Ok(Err(Obstacle::new("lanes are estimated to be no faster")));
            }
            Ok(found) => found,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        // Two vectors for each value hide the latency of one, if there are registers for them.
        if width == 8
            && estimate.has_room_to_double()
            && self.suits(16)
            && let Ok((mut wider, more)) = analyse(16)?
        {
            if more.gain >= 0.95 * estimate.gain {
                std::mem::swap(&mut gang, &mut wider);
            }
            wider.function().erase();
        }
        let (function, width) = (gang.function(), gang.width());
        let parameters = Parameters::of(function);
        let active = |builder: &Builder<'_, 'ctx>| {
            let threads = match self.members {
                Members::Threads(Some(count)) if !count.is_multiple_of(width.into()) => {
                    context.const_i32(count as u32)
                }
                Members::Threads(None) if !self.needs_full_gangs => parameters.threads,
                _ => return None,
            };
            Some(builder.sub(threads, builder.mul(parameters.gang, context.const_i32(width))))
        };
        gang.emit(active)?;
        region.finish(workshop, function, width)?;
        lanes::finish(workshop, function, set)?;
        Ok(Ok(Variant { function, set, width }))
    }

    /// Writes a call of the best variant. `facts` are the first four [`Parameters`].
    pub fn call(
        &self,
        builder: &Builder<'_, 'ctx>,
        captures: &[Value<'ctx>],
        facts: [Value<'ctx>; 4],
    ) {
        let arguments = [captures, &facts, &[builder.context().const_i32(0); 3]].concat();
        self.call_among(builder, &self.others, &arguments, facts);
    }

    fn call_among(
        &self,
        builder: &Builder<'_, 'ctx>,
        others: &[Variant<'ctx>],
        arguments: &[Value<'ctx>],
        facts: [Value<'ctx>; 4],
    ) {
        let (context, [team, threads, _, cores]) = (builder.context(), facts);
        let Some((best, rest)) = others.split_last() else {
            builder.call(self.plain, arguments);
            return;
        };
        let at_least = |value, least| builder.compare(IntPredicate::Uge, value, least);
        let (width, always) = (context.const_i32(best.width), context.const_bool(true));
        let fits = match self.members {
            _ if best.width == 1 => always,
            Members::Teams => always,
            Members::AnyThreads => at_least(threads, context.const_i32(2)),
            Members::Threads(count) => {
                let is_right = match count {
                    Some(count) => {
                        builder.compare(IntPredicate::Eq, threads, context.const_i32(count as u32))
                    }
                    None if self.needs_full_gangs => builder.is_zero(builder.urem(threads, width)),
                    None => at_least(threads, context.const_i32(best.width / 2)),
                };
                // Each core must have a gang.
                let gangs =
                    builder.udiv(builder.add(threads, context.const_i32(best.width - 1)), width);
                builder.and(is_right, at_least(gangs, cores))
            }
        };
        let bits = team_fact(builder, team, offset_of!(TeamFacts, vector_bits));
        let is_usable = builder.and(at_least(bits, context.const_i32(best.set.needed_bits)), fits);
        let this = || {
            builder.call(best.function, arguments);
            always
        };
        let another = || {
            self.call_among(builder, rest, arguments, facts);
            always
        };
        builder.if_else(is_usable, this, another);
    }

    /// A line for `warpline explain`, which starts with `subject`.
    pub fn describe(&self, subject: &str) -> String {
        let cuts = match self.barriers {
            _ if !matches!(self.members, Members::Threads(_)) => String::new(),
            0 => String::new(),
            1 => ", cut at 1 barrier".to_owned(),
            count => format!(", cut at {count} barriers"),
        };
        match &self.obstacle {
            Some(obstacle) => format!("{subject} without lanes{cuts}, because {obstacle}"),
            None => {
                let widths: Vec<_> = self
                    .others
                    .iter()
                    .map(|it| format!("{} lanes with {}", it.width, it.set.name))
                    .collect();
                format!("{subject} in {}{cuts}", widths.join(" and "))
            }
        }
    }
}
