//! Estimates whether a function gains by lanes, against what LLVM makes of it for one thread.
//!
//! The unit is one simple instruction, of which a core runs about four in a cycle.

use std::collections::{HashMap, HashSet};

use warpline_abi::markers::Marker;
use warpline_llvm::{Block, Module, Opcode, Type, Value};

use super::memory::{Pattern, accessed_value, pattern};
use super::operations::{self, Effect};
use super::shapes::{Shape, Shapes};
use super::structure::Arrival;
use super::{Gang, failures, inner_loops};
use crate::cpu::atomics;
use crate::gpu::analysis::memory::constant_offset;
use crate::gpu::program::marker_of;

/// How often a loop is taken to repeat.
const REPEATS: f64 = 12.0;
/// The share of a divergent loop's lanes that is taken to be active.
const OCCUPANCY: f64 = 0.7;
/// The share of the gangs that is taken to run code for one lane.
const SOLO: f64 = 0.25;
/// What LLVM's own vectoriser gains on straight code.
const STRAIGHT_GAIN: f64 = 3.0;
const REGISTER_BITS: f64 = 256.0;
/// The least that an iteration takes which adds to a floating-point number.
const LATENCY: f64 = 12.0;
/// Leaving at a barrier and coming back.
const CUT: f64 = 25.0;
const CALL: f64 = 60.0;
const ATOMIC: f64 = 40.0;
/// For each lane.
const GATHER: f64 = 3.0;
const SCATTER: f64 = 4.0;
const TURN: f64 = 8.0;
/// Each is code for every lane, so more take long to compile for a wider gang.
const MOST_DOUBLED_GATHERS: usize = 16;
/// With this share of its cost in accesses, a loop waits for memory.
const STREAMING: f64 = 0.35;

pub struct Estimate {
    /// How many times as fast the function is in lanes.
    pub gain: f64,
    /// The most vector registers that an innermost loop carries from one iteration to the next.
    carried_registers: f64,
    length: usize,
    /// Whether it has accesses that go lane by lane, and so gain nothing.
    gathers: bool,
    /// Whether much of its time goes to accesses, and all of those are adjacent.
    pub streams: bool,
}

impl Estimate {
    pub fn has_room_to_double(&self) -> bool {
        self.carried_registers <= 5.0 && self.length <= 900 && !self.gathers
    }
}

struct Estimator<'a, 'ctx> {
    module: &'a Module<'ctx>,
    shapes: &'a Shapes<'a, 'ctx>,
    lanes: f64,
    /// The calls that get vector code, and the type in which that computes.
    math: HashMap<Value<'ctx>, Type<'ctx>>,
}

/// How often a block runs for one thread and for a gang.
#[derive(Clone, Copy)]
struct Frequency {
    thread: f64,
    gang: f64,
}

pub fn estimate<'ctx>(gang: &Gang<'_, 'ctx>) -> Estimate {
    let (module, shapes, math) = (gang.workshop.module, &gang.shapes, &gang.math);
    let (structure, lanes) = (&shapes.structure, f64::from(shapes.width));
    let estimator =
        Estimator { module, shapes, lanes, math: math.iter().map(|it| (it.call, it.ty)).collect() };
    let is_innermost: Vec<_> =
        structure.loops.iter().map(|it| it.is_innermost(&structure.loops)).collect();
    let enter = |outer: Frequency, level: usize| {
        let llvms = || inner_loops::gain(module, &structure.loops[level], shapes.width);
        Frequency {
            thread: outer.thread * REPEATS / if is_innermost[level] { llvms() } else { 1.0 },
            gang: outer.gang * REPEATS
                / if structure.is_divergent(level) { OCCUPANCY } else { 1.0 },
        }
    };
    let arrive = |outer: Frequency, node: Block<'ctx>| {
        let (thread, gang) = match structure.arrival(node) {
            _ if failures::is_fatal(node) => (0.0, 0.0),
            _ if gang.solos.contains(&node) => (SOLO / lanes, SOLO),
            Arrival::All => (1.0, 1.0),
            Arrival::AllOrNone => (0.7, 0.7),
            Arrival::Some => (0.7, 0.9),
        };
        Frequency { thread: outer.thread * thread, gang: outer.gang * gang }
    };
    let frequencies: HashMap<_, _> =
        structure.propagate(Frequency { thread: 1.0, gang: 1.0 }, enter, arrive);
    let (mut levels, mut accessing) = (vec![(0.0, 0.0); structure.top() + 1], 0.0);
    for &block in &structure.blocks {
        let (level, frequency) = (structure.level_of(block), frequencies[&block]);
        let runs = frequency.thread * lanes / estimator.straight_gain(block);
        for instruction in block.instructions() {
            // Outside the loops, what is uniform is mostly done once for many threads without lanes too.
            let is_shared = level == structure.top()
                && shapes.of(instruction).is_uniform()
                && !instruction.ty().is_void();
            if marker_of(instruction) == Some(Marker::Barrier) {
                levels[level].0 += frequency.thread * lanes * CUT;
                levels[level].1 += frequency.gang * CUT;
            } else if !is_shared && operations::effect(instruction) != Effect::Once {
                levels[level].0 += runs * estimator.alone(instruction);
                let cost = frequency.gang * estimator.together(instruction);
                levels[level].1 += cost;
                if instruction.is(Opcode::Load) || instruction.is(Opcode::Store) {
                    accessing += cost;
                }
            }
        }
    }
    for (level, each) in structure.loops.iter().enumerate() {
        let is_chained = |phi: Value<'ctx>| {
            phi.ty().is_float() && each.next_value(phi).is_some_and(|it| !it.allows_reassociation())
        };
        if each.header.phis().into_iter().any(is_chained) && !inner_loops::is_simd(module, each) {
            let (frequency, (alone, together)) = (frequencies[&each.header], levels[level]);
            levels[level] = (
                alone.max(frequency.thread * lanes * LATENCY),
                together.max(frequency.gang * LATENCY),
            );
        }
    }
    let (alone, together): (f64, f64) =
        (levels.iter().map(|it| it.0).sum(), levels.iter().map(|it| it.1).sum());
    let inner = || (0..structure.loops.len()).filter(|&level| is_innermost[level]);
    let carried = |level: usize| -> f64 {
        let phis = structure.loops[level].header.phis().into_iter();
        phis.filter(|&it| shapes.of(it) == Shape::Varying)
            .map(|it| estimator.registers(it.ty()))
            .sum()
    };
    let is_gather = |access: Value<'ctx>| {
        (access.is(Opcode::Load) || access.is(Opcode::Store))
            && !matches!(
                pattern(module, shapes, access),
                Pattern::Same | Pattern::Adjacent | Pattern::Reversed
            )
    };
    let mut in_inner_loops = inner().flat_map(|level| structure.loops[level].instructions());
    let all = || structure.blocks.iter().flat_map(|it| it.instructions());
    let gathers = all().filter(|&it| is_gather(it)).count();
    Estimate {
        gathers: gathers > MOST_DOUBLED_GATHERS || in_inner_loops.any(is_gather),
        streams: gathers == 0 && accessing > STREAMING * together,
        gain: alone / together.max(1.0),
        carried_registers: inner().map(carried).fold(0.0, f64::max),
        length: all().count(),
    }
}

impl<'ctx> Estimator<'_, 'ctx> {
    fn registers(&self, ty: Type<'ctx>) -> f64 {
        let bytes = if operations::fits_lanes(ty) { self.module.size_of(ty) } else { 4 };
        (self.lanes * 8.0 * bytes as f64 / REGISTER_BITS).max(1.0)
    }

    fn alone(&self, instruction: Value<'ctx>) -> f64 {
        use Opcode::*;
        let real_division = || if instruction.ty().bits() == 64 { 18.0 } else { 12.0 };
        match instruction.opcode() {
            Some(
                Phi | GetElementPtr | Trunc | SExt | ZExt | BitCast | Freeze | Alloca
                | ExtractValue,
            ) => 0.0,
            Some(Br) if instruction.operand_count() == 1 => 0.0,
            // A branch on a thread's data is sometimes predicted wrongly.
            Some(Br) if self.shapes.of(instruction.operand(0)) == Shape::Varying => 3.0,
            Some(FDiv) => real_division(),
            Some(UDiv | SDiv | URem | SRem) if instruction.operand(1).is_constant() => 4.0,
            Some(UDiv | SDiv | URem | SRem) => 24.0,
            Some(AtomicRMW) if atomics::is_marked(instruction) => 4.0,
            Some(AtomicRMW | AtomicCmpXchg) => ATOMIC,
            Some(FRem) => CALL,
            Some(Call) => match operations::widened_intrinsic(instruction) {
                Some("sqrt") => 1.5 * real_division(),
                Some(_) => 1.5,
                None => CALL,
            },
            Some(FAdd | FSub | FMul | Store) => 1.5,
            _ => 1.0,
        }
    }

    fn together(&self, instruction: Value<'ctx>) -> f64 {
        use Opcode::*;
        let (alone, lanes, shape) =
            (self.alone(instruction), self.lanes, self.shapes.of(instruction));
        let operands = instruction.operands();
        let in_turns = lanes * (alone + TURN);
        match operations::effect(instruction) {
            Effect::EachLane
                if instruction.is(AtomicRMW)
                    && !instruction.is_used()
                    && instruction.ty().is_integer()
                    && self.shapes.of(operands[0]).stride() == Some(0) =>
            {
                return alone + lanes;
            }
            Effect::EachLane => return in_turns,
            Effect::Once => return alone,
            Effect::Alike if instruction.is(Phi) && shape == Shape::Varying => {}
            Effect::Alike if operands.iter().all(|&it| self.shapes.of(it).is_uniform()) => {
                return alone;
            }
            Effect::Alike => {}
        }
        let types = operands.iter().map(|it| it.ty()).chain([instruction.ty()]);
        if types.clone().any(|it| it.is_integer() && it.bits() > 64) {
            return lanes * (alone + 1.0);
        }
        let registers =
            types.filter(|it| !it.is_pointer()).map(|it| self.registers(it)).fold(1.0, f64::max);
        let is_long = instruction.ty().is_integer() && instruction.ty().bits() == 64;
        match instruction.opcode() {
            Some(Load | Store) if !operations::is_plain(instruction) => in_turns,
            Some(Load | Store) => self.access(instruction),
            Some(Br) => 4.0,
            Some(Call) if let Some(&ty) = self.math.get(&instruction) => {
                0.7 * CALL * self.registers(ty)
            }
            Some(Phi) if self.shapes.structure.is_meeting(instruction.block()) => {
                1.5 * self.registers(instruction.ty())
            }
            Some(Phi) => 0.0,
            _ if matches!(shape, Shape::Likely(_)) => alone + 1.0,
            _ if shape != Shape::Varying => alone,
            Some(Call) if operations::widened_intrinsic(instruction).is_none() => in_turns,
            Some(FRem) => in_turns,
            Some(UDiv | SDiv | URem | SRem) if is_long => lanes * (alone + 3.0),
            Some(UDiv | SDiv | URem | SRem) if !operands[1].is_constant() => 6.0 * lanes,
            Some(UDiv | SDiv | URem | SRem) => 10.0 * registers,
            Some(SIToFP | UIToFP) if operands[0].ty().bits() == 64 => 4.0 * lanes,
            Some(FPToSI | FPToUI) if is_long => 4.0 * lanes,
            Some(Mul) if is_long => 8.0 * registers,
            Some(GetElementPtr | SExt | BitCast | Freeze) => 0.5 * registers,
            _ => alone.max(1.3) * registers,
        }
    }

    fn access(&self, access: Value<'ctx>) -> f64 {
        let (registers, is_load) =
            (self.registers(accessed_value(access).ty()), access.is(Opcode::Load));
        match pattern(self.module, self.shapes, access) {
            Pattern::Same => 2.0,
            Pattern::Adjacent => 2.0 * registers,
            Pattern::Reversed => 4.0 * registers,
            Pattern::Spread(apart) if is_load => 3.0 * f64::from(apart) * registers,
            Pattern::Strided(_) if is_load => 2.2 * self.lanes,
            _ if is_load => GATHER * self.lanes,
            Pattern::Spread(_) | Pattern::Strided(_) => 3.0 * self.lanes,
            Pattern::Scattered => SCATTER * self.lanes,
        }
    }

    /// What LLVM may gain by vectors over the adjacent fields that one thread accesses in a block.
    fn straight_gain(&self, block: Block<'ctx>) -> f64 {
        let (mut fields, mut accesses, mut work) = (HashMap::<_, HashSet<_>>::new(), 0.0, 0.0);
        for instruction in block.instructions() {
            work += self.alone(instruction);
            if let Some(pointer) =
                instruction.accessed_pointer().filter(|&it| !self.shapes.of(it).is_uniform())
            {
                let (base, offset) = constant_offset(self.module, pointer);
                let size = self.module.size_of(accessed_value(instruction).ty()) as i64;
                fields
                    .entry((base, instruction.opcode(), size))
                    .or_default()
                    .insert(offset / size.max(1));
                accesses += 1.0;
            }
        }
        let is_apart = |base, size| self.shapes.of(base).stride().is_none_or(|it| it.abs() > size);
        let in_vectors = |(&(base, _, size), places): (&(Value<'ctx>, _, i64), &HashSet<i64>)| {
            let in_pairs = places
                .iter()
                .filter(|&it| places.contains(&(it + 1)) || places.contains(&(it - 1)))
                .count();
            if is_apart(base, size) && in_pairs as i64 * size >= 16 { in_pairs as f64 } else { 0.0 }
        };
        let share = fields.iter().map(in_vectors).sum::<f64>() / f64::max(accesses, 1.0);
        // Much work for each access is seldom the same for each field.
        if share > 0.7 && work < 8.0 * accesses { STRAIGHT_GAIN } else { 1.0 }
    }
}
