//! Writes the address of a Fortran array's element as an origin, plus each subscript times its stride.
//!
//! Flang takes a lower bound from each subscript and multiplies by a stride, all in 64 bits. But the bounds are
//! the same for all of a launch, so the host can move them into the origin. And a version can require that each
//! stride fits in 32 bits, which leaves one instruction for each subscript.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use warpline_abi::formula::{Formula, Operator};
use warpline_llvm::{Opcode, Value};

use super::polynomials::{Atom, Extension, Polynomial, Polynomials};
use crate::gpu::analysis::memory::underlying_objects;
use crate::gpu::analysis::natural_loops::{Dominance, Loop};
use crate::gpu::plan::{Kind, Plan};
use crate::gpu::program::Program;
use crate::gpu::versions::formulas::{Formulas, extend, keep};

/// A number of bytes that is the same for all of a launch.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Distance {
    pub polynomial: Polynomial,
    pub formula: Formula,
}

/// An address in global memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Subscripted<'ctx> {
    pub base: Value<'ctx>,
    /// From the base to where all subscripts are 0. It has no constant term.
    pub origin: Distance,
    /// The number of each subscript's atom, and its stride.
    pub strides: Vec<(usize, Distance)>,
    pub bytes: i64,
}

/// Polynomials whose atoms are subscripts as a kernel has computed them, and whole strides.
pub fn polynomials<'p, 'ctx>(
    program: &Program<'p, 'ctx>,
    kernel: Value<'ctx>,
    formulas: &mut Formulas<'_, 'ctx>,
) -> Polynomials<'p, 'ctx> {
    let is_whole = |&it: &Value<'ctx>| {
        let is_product = it.is(Opcode::Mul);
        if !is_product && !matches!(it.opcode(), Some(Opcode::Add | Opcode::Sub | Opcode::Or)) {
            return false;
        }
        match [0, 1].map(|index| formulas.of(it.operand(index)).is_some()) {
            [true, true] => is_product && !it.operand(1).is_constant(),
            [false, false] => it.ty().is_integer() && it.ty().bits() <= 32,
            _ => false,
        }
    };
    Polynomials::for_subscripts(
        program.module,
        kernel.instructions().into_iter().filter(is_whole).collect(),
    )
}

impl Distance {
    fn of<'ctx>(
        polynomials: &Polynomials<'_, 'ctx>,
        formulas: &mut Formulas<'_, 'ctx>,
        polynomial: Polynomial,
    ) -> Option<Self> {
        let mut terms = Vec::new();
        for (product, &coefficient) in &polynomial.0 {
            let mut term = Formula::from(coefficient as u64);
            for Atom { value, extension } in product.iter().map(|&it| polynomials.atoms[it]) {
                let bits = if extension == Extension::Zero { 64 } else { value.ty().bits() };
                term = term.with(Operator::Multiply, extend(formulas.of(value)?, bits));
            }
            terms.push(term);
        }
        let formula = terms.into_iter().reduce(|sum, term| sum.with(Operator::Add, term));
        Some(Distance { polynomial, formula: formula.unwrap_or(0.into()) })
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.polynomial.atoms().next().is_none().then(|| self.polynomial.constant())
    }
}

impl<'ctx> Subscripted<'ctx> {
    pub fn read(
        polynomials: &Polynomials<'_, 'ctx>,
        formulas: &mut Formulas<'_, 'ctx>,
        base: Value<'ctx>,
        offset: &Polynomial,
    ) -> Option<Self> {
        // An address in another memory has only 32 bits.
        let is_narrow = |it: Value| it.is(Opcode::Alloca) || it.ty().address_space() != 0;
        (!underlying_objects(base).into_iter().all(is_narrow)).then_some(())?;
        let (mut origin, mut strides) = (Polynomial::default(), BTreeMap::<_, Polynomial>::new());
        for (product, &coefficient) in offset.0.iter().filter(|it| !it.0.is_empty()) {
            let is_uniform = |&&atom: &&usize| formulas.of(polynomials.atoms[atom].value).is_some();
            let (uniform, varying): (Vec<usize>, Vec<usize>) = product.iter().partition(is_uniform);
            let sum = match varying[..] {
                [] => &mut origin,
                [subscript] => strides.entry(subscript).or_default(),
                _ => return None,
            };
            *sum = std::mem::take(sum).plus(&Polynomial::product(uniform), coefficient);
        }
        let mut distance = |polynomial| Distance::of(polynomials, formulas, polynomial);
        let strides = strides.into_iter().map(|(atom, stride)| Some((atom, distance(stride)?)));
        let strides = strides.collect::<Option<_>>()?;
        Some(Subscripted { base, origin: distance(origin)?, strides, bytes: offset.constant() })
    }
}

/// The machine instructions that an address needs, beyond those that earlier ones have paid for.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    pub in_all: u32,
    /// Those in the innermost loop around the access.
    pub each_time: u32,
}

/// An address, and what is added to it: a subscript times a stride, or else the distance to an origin.
type Step<'ctx> = (Value<'ctx>, Option<usize>, Polynomial);

pub struct Writer<'p, 'ctx> {
    program: &'p Program<'p, 'ctx>,
    loops: &'p [Loop<'ctx>],
    dominance: &'p Dominance<'ctx>,
    may_require: bool,
    /// What the launch must satisfy for the addresses that have been written.
    pub requirements: IndexSet<Formula>,
    written: HashMap<Step<'ctx>, Vec<Value<'ctx>>>,
}

impl<'p, 'ctx> Writer<'p, 'ctx> {
    pub fn new(
        program: &'p Program<'p, 'ctx>,
        plan: &Plan,
        loops: &'p [Loop<'ctx>],
        dominance: &'p Dominance<'ctx>,
    ) -> Self {
        let (may_require, (requirements, written)) =
            (plan.kind < Kind::Unbounded, Default::default());
        Writer { program, loops, dominance, may_require, requirements, written }
    }

    /// The loops around an instruction, innermost first.
    fn around(&self, place: Value<'ctx>) -> impl Iterator<Item = &'p Loop<'ctx>> {
        self.loops.iter().filter(move |it| it.contains(place))
    }

    /// The steps from the base. Those that change least often go first, so that loops and neighbours share them.
    fn steps<'a>(
        &self,
        polynomials: &Polynomials<'_, 'ctx>,
        address: &'a Subscripted<'ctx>,
        place: Value<'ctx>,
    ) -> Vec<(Option<usize>, &'a Distance)> {
        let mut strides: Vec<_> = address.strides.iter().collect();
        strides.sort_by_key(|(atom, stride)| {
            let depth = self.around(place).filter(|it| it.contains(polynomials.atoms[*atom].value));
            (depth.count(), stride.as_constant().is_some())
        });
        let origin = Some((None, &address.origin)).filter(|it| it.1.as_constant().is_none());
        origin.into_iter().chain(strides.into_iter().map(|it| (Some(it.0), &it.1))).collect()
    }

    fn earlier(&self, step: &Step<'ctx>, place: Value<'ctx>) -> Option<Value<'ctx>> {
        // Within a block, addresses are written in the order of their uses, or else before its end.
        let is_ready = |it: &Value<'ctx>| match it.block() == place.block() {
            true => std::iter::successors(it.next(), |it| it.next()).any(|it| it == place),
            false => self.dominance.dominates(it.block(), place.block()),
        };
        self.written.get(step)?.iter().copied().find(is_ready)
    }

    /// Whether a subscript and its stride can both be taken as 32 bits, of the subscript's sign.
    fn is_narrow(&self, subscript: Atom, stride: &Distance) -> bool {
        let is_small =
            stride.as_constant().map_or(self.may_require, |it| i32::try_from(it).is_ok());
        let may_be_positive = stride.polynomial.0.values().all(|&it| it > 0);
        subscript.value.ty().bits() <= 32
            && is_small
            && (subscript.extension != Extension::Zero || may_be_positive)
    }

    pub fn costs(
        &self,
        polynomials: &Polynomials<'_, 'ctx>,
        address: &Subscripted<'ctx>,
        place: Value<'ctx>,
    ) -> Costs {
        let (mut costs, mut start) = (Costs::default(), Some(address.base));
        let is_repeated = |value| self.around(place).next().is_none_or(|it| it.contains(value));
        for (subscript, distance) in self.steps(polynomials, address, place) {
            start = start
                .and_then(|it| self.earlier(&(it, subscript, distance.polynomial.clone()), place));
            let subscript = subscript.map(|it| polynomials.atoms[it]);
            let cost = match subscript {
                _ if start.is_some() => 0,
                // The host works out an origin, but it takes one of the kernel's parameters.
                None => 1,
                Some(subscript) if self.is_narrow(subscript, distance) => 1,
                Some(_) if distance.as_constant().is_some() => 3,
                Some(_) => 4,
            };
            costs.in_all += cost;
            costs.each_time +=
                if subscript.is_some_and(|it| is_repeated(it.value)) { cost } else { 0 };
        }
        costs
    }

    /// Before the outermost loop around `place` that changes none of `operands`, or else at `place`.
    fn outside_loops(&self, operands: &[Value<'ctx>], place: Value<'ctx>) -> Value<'ctx> {
        let way_in = |body: &Loop<'ctx>| {
            let mut entries = body.header.predecessors();
            entries.retain(|it| !body.blocks.contains(it));
            entries.first().filter(|_| entries.len() == 1)?.terminator()
        };
        let idle =
            self.around(place).take_while(|body| !operands.iter().any(|&it| body.contains(it)));
        idle.filter_map(way_in).last().unwrap_or(place)
    }

    pub fn write(
        &mut self,
        polynomials: &Polynomials<'_, 'ctx>,
        address: &Subscripted<'ctx>,
        place: Value<'ctx>,
    ) -> Value<'ctx> {
        let mut pointer = address.base;
        for (subscript, distance) in self.steps(polynomials, address, place) {
            let step = (pointer, subscript, distance.polynomial.clone());
            pointer = self.earlier(&step, place).unwrap_or_else(|| {
                let atoms = distance.polynomial.atoms().chain(subscript);
                let operands: Vec<_> =
                    atoms.map(|it| polynomials.atoms[it].value).chain([pointer]).collect();
                let before = self.outside_loops(&operands, place);
                let next = self.write_step(polynomials, pointer, subscript, distance, before);
                self.written
                    .entry(step)
                    .or_default()
                    .extend(Some(next).filter(|it| it.is_instruction()));
                next
            });
        }
        match address.bytes {
            0 => pointer,
            bytes => self
                .program
                .before(place)
                .offset(pointer, self.program.context().const_i64(bytes as u64)),
        }
    }

    fn write_step(
        &mut self,
        polynomials: &Polynomials<'_, 'ctx>,
        pointer: Value<'ctx>,
        subscript: Option<usize>,
        distance: &Distance,
        before: Value<'ctx>,
    ) -> Value<'ctx> {
        let (context, builder) = (self.program.context(), self.program.before(before));
        let bytes = polynomials.write(&builder, &distance.polynomial);
        let Some(subscript) = subscript.map(|it| polynomials.atoms[it]) else {
            return builder.offset(pointer, bytes);
        };
        let is_signed = subscript.extension != Extension::Zero;
        if !self.is_narrow(subscript, distance) {
            let index = builder.resize(subscript.value, context.i64(), is_signed);
            return builder.offset(pointer, builder.mul(index, bytes));
        } else if distance.as_constant().is_none() {
            let stride = distance.formula.clone();
            let narrow =
                if is_signed { extend(stride.clone(), 32) } else { keep(stride.clone(), 32) };
            self.requirements.insert(narrow.with(Operator::Equal, stride));
        }
        let factors =
            [subscript.value, bytes].map(|it| builder.resize(it, context.i32(), is_signed));
        builder.offset(pointer, self.program.target.multiply_wide(&builder, factors, is_signed))
    }
}
