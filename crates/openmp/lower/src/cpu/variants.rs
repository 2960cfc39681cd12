//! Compiles a region for each instruction set, in lanes where that gains, and chooses among those.

use std::collections::HashSet;
use std::mem::offset_of;

use warpline_abi::cpu::TeamFacts;
use warpline_abi::markers::Marker;
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::{Builder, IntPredicate, Value};

use super::anonymity::Level;
use super::constructs::{markers, team_fact};
use super::instruction_sets::InstructionSet;
use super::lanes::{self, Estimate, Gang};
use super::region::{Members, Parameters, Region, Share};
use super::survey::flags_of;
use super::{Obstacle, Workshop, reaches};
use crate::Error;
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::gpu::analysis::natural_loops::loops_of;

/// Lanes must be estimated to be so much faster, since the estimate is rough.
const LEAST_GAIN: f64 = 1.2;
/// Larger code for AVX2 serves AVX-512 too, since generating it takes most of the compiler's time.
const LONGEST_REPEATED: usize = 2500;

struct Variant<'ctx> {
    function: Value<'ctx>,
    set: InstructionSet,
    /// 1 if it has no lanes.
    width: u32,
    /// Whether code for a wider instruction set is not worth the time that it takes to compile.
    serves_wider: bool,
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

fn has_inner_loops(region: Value) -> bool {
    let reached = reachable_instructions(region).into_iter();
    let is_simd =
        |it| flags_of(it).is_some() && !Level::Teams.divides(it) && !Level::Threads.divides(it);
    reached.clone().any(is_simd)
        || reached
            .map(Value::function)
            .collect::<HashSet<_>>()
            .into_iter()
            .any(|it| !loops_of(it).is_empty())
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
            variants.others.push(Variant { function, set, width: 1, serves_wider: true });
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
            if outcome.is_ok() && !self.others.iter().any(|it| it.serves_wider) {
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
                Members::Threads(None) if !self.needs_full_gangs => parameters.share.threads,
                _ => return None,
            };
            Some(builder.sub(threads, builder.mul(parameters.gang, context.const_i32(width))))
        };
        gang.emit(active)?;
        region.finish(workshop, function, width)?;
        lanes::finish(workshop, function, set)?;
        // With no loop or barrier of its own, a thread uses each element about once.
        let only_streams = estimate.streams
            && self.barriers == 0
            && workshop.lanes != super::Lanes::WherePossible
            && !has_inner_loops(region.template);
        let serves_wider = only_streams || function.instructions().len() > LONGEST_REPEATED;
        Ok(Ok(Variant { function, set, width, serves_wider }))
    }

    /// Writes a call of the best variant.
    pub fn call(&self, builder: &Builder<'_, 'ctx>, captures: &[Value<'ctx>], share: Share<'ctx>) {
        let arguments = [captures, &share.arguments()].concat();
        self.call_among(builder, &self.others, &arguments, share);
    }

    fn call_among(
        &self,
        builder: &Builder<'_, 'ctx>,
        others: &[Variant<'ctx>],
        arguments: &[Value<'ctx>],
        share: Share<'ctx>,
    ) {
        let (context, Share { team, threads, cores, .. }) = (builder.context(), share);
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
            self.call_among(builder, rest, arguments, share);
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
