//! How each value differs from lane to lane.
//!
//! A shape speaks only of the lanes that are *active* where the value is computed. Lane 0 need not be
//! one of them, so the *base*, which it would hold, is computed with no promise against overflow.

use std::collections::HashMap;

use warpline_llvm::{Block, Module, Opcode, Type, Value};

use super::operations::{self, Effect};
use super::structure::Structure;
use crate::gpu::analysis::memory::offset_terms;

/// Lane `l` holds `base + l * stride`. The base of an integer has 64 bits, and the sum is truncated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    pub stride: i64,
    /// So many of the base's lowest bits are zero.
    pub zeros: u32,
    /// Whether the sum, before it is truncated, is the value with its sign extended.
    pub signed: bool,
    /// Whether it is the value extended by zeros.
    pub unsigned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The same in all lanes, with so many of its lowest bits zero.
    Uniform(u32),
    Linear(Steps),
    /// Linear with this stride whenever a test of a few scalars holds, as it mostly does.
    Likely(i64),
    Varying,
}

/// Why a value is not uniform although it has a stride, and so how its base is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Addition, multiplication by a constant, or an address: the same operation on the bases.
    Arithmetic,
    /// A truncation, or an extension that is known to keep the sum.
    SameBase,
    /// An extension, which keeps the stride unless the lanes wrap around.
    Extension,
    /// A mask or shift that looks only at the bits from this one up, or keeps all those below it. The
    /// lanes must not differ in the former.
    CutAt(u32),
    /// A right shift that loses none of the stride's bits. The lanes must not wrap around.
    Scaling,
    /// A quotient or remainder by a uniform number. The lanes must have one quotient.
    Division,
    /// A `select`, at which the lanes must agree.
    Choice,
    /// A minimum or maximum that leaves this operand as it is.
    Clamp(usize),
    /// Any operation on values that are likely to be uniform.
    OnBases,
}

/// Larger strides are of no use, and their products could overflow.
const LONGEST_STRIDE: i64 = 1 << 40;

pub struct Shapes<'a, 'ctx> {
    module: &'a Module<'ctx>,
    pub width: u32,
    pub structure: Structure<'ctx>,
    shapes: HashMap<Value<'ctx>, Shape>,
}

impl Shape {
    pub fn is_uniform(self) -> bool {
        matches!(self, Shape::Uniform(_))
    }

    pub fn stride(self) -> Option<i64> {
        match self {
            Shape::Uniform(_) => Some(0),
            Shape::Linear(Steps { stride, .. }) | Shape::Likely(stride) => Some(stride),
            Shape::Varying => None,
        }
    }

    /// A uniform operand can be extended in either way.
    fn steps(self) -> Option<Steps> {
        match self {
            Shape::Uniform(zeros) => Some(Steps { stride: 0, zeros, signed: true, unsigned: true }),
            Shape::Linear(steps) => Some(steps),
            _ => None,
        }
    }

    /// The shape of a value that is one or the other in all lanes.
    fn either(self, other: Self) -> Self {
        match (self, other) {
            _ if self.stride() != other.stride() => Shape::Varying,
            (Shape::Uniform(one), Shape::Uniform(other)) => Shape::Uniform(one.min(other)),
            (Shape::Linear(one), Shape::Linear(other)) => Shape::Linear(Steps {
                stride: one.stride,
                zeros: one.zeros.min(other.zeros),
                signed: one.signed && other.signed,
                unsigned: one.unsigned && other.unsigned,
            }),
            _ => self.stride().map_or(Shape::Varying, Shape::Likely),
        }
    }
}

fn can_step(ty: Type) -> bool {
    ty.is_pointer() || ty.is_integer() && (8..=64).contains(&ty.bits())
}

/// The constant by which an instruction multiplies its first operand.
pub fn factor(instruction: Value) -> Option<i64> {
    let constant = instruction.operand(1).as_i64()?;
    match instruction.opcode()? {
        Opcode::Mul => Some(constant),
        _ => (0..63).contains(&constant).then(|| 1 << constant),
    }
}

impl<'a, 'ctx> Shapes<'a, 'ctx> {
    /// `lane` is the parameter that counts the lanes. The others, and the function's locals, are uniform.
    pub fn new(module: &'a Module<'ctx>, lane: Value<'ctx>, width: u32) -> Self {
        let counting = Shape::Linear(Steps { stride: 1, zeros: 64, signed: true, unsigned: true });
        let structure = Structure::new(lane.function());
        let instructions: Vec<_> =
            structure.blocks.iter().flat_map(|block| block.instructions()).collect();
        let mut this =
            Shapes { module, width, structure, shapes: HashMap::from([(lane, counting)]) };
        let mut is_stale: HashMap<_, _> = instructions.iter().map(|&it| (it, true)).collect();
        loop {
            let mut has_changed = false;
            for &instruction in &instructions {
                if is_stale.insert(instruction, false) == Some(true) {
                    let shape = this.infer(instruction);
                    if this.shapes.insert(instruction, shape) != Some(shape) {
                        is_stale.extend(instruction.users().into_iter().map(|user| (user, true)));
                        has_changed = true;
                    }
                }
            }
            if has_changed {
                continue;
            }
            let shapes = &this.shapes;
            let diverges = |block: Block<'ctx>| {
                let condition = block.terminator().and_then(|it| it.operands().first().copied());
                condition.and_then(|it| shapes.get(&it)).is_some_and(|it| !it.is_uniform())
            };
            if !this.structure.diverge(diverges) {
                return this;
            }
            let phis = instructions.iter().filter(|it| it.is(Opcode::Phi));
            is_stale.extend(phis.map(|&phi| (phi, true)));
        }
    }

    pub fn of(&self, value: Value<'ctx>) -> Shape {
        self.shapes.get(&value).copied().unwrap_or_else(|| {
            let is_number = value.ty().is_integer() && value.ty().bits() <= 64;
            Shape::Uniform(
                is_number.then(|| value.as_u64()).flatten().map_or(0, u64::trailing_zeros),
            )
        })
    }

    /// The distance from the first lane to the last.
    pub fn span(&self, stride: i64) -> i64 {
        stride * i64::from(self.width - 1)
    }

    /// Whether the lanes are known to have the same bits from `bit` up.
    fn agree_from(&self, shape: Shape, bit: u32) -> bool {
        matches!(shape, Shape::Linear(Steps { stride: stride @ 0.., zeros, .. })
            if self.span(stride) >> bit.min(zeros).min(63) == 0)
    }

    fn infer(&self, instruction: Value<'ctx>) -> Shape {
        if instruction.is(Opcode::Phi) {
            return self.infer_phi(instruction);
        }
        let is_uniform = instruction.operands().into_iter().all(|it| self.of(it).is_uniform());
        match operations::effect(instruction) {
            Effect::Once => Shape::Uniform(0),
            Effect::EachLane => Shape::Varying,
            Effect::Alike if is_uniform => Shape::Uniform(self.zeros(instruction)),
            Effect::Alike => self.stepping(instruction).map_or(Shape::Varying, |(_, shape)| shape),
        }
    }

    fn infer_phi(&self, phi: Value<'ctx>) -> Shape {
        if self.structure.is_meeting(phi.block()) {
            return Shape::Varying;
        }
        let is_known = |it: &Value<'ctx>| {
            !it.is_undefined() && (!it.is_instruction() || self.shapes.contains_key(it))
        };
        let known = phi.operands().into_iter().filter(is_known).map(|it| self.of(it));
        let shape = known.chain(self.shapes.get(&phi).copied()).reduce(Shape::either);
        shape.unwrap_or(Shape::Uniform(0))
    }

    /// The low bits of a uniform instruction that are known to be zero.
    fn zeros(&self, instruction: Value<'ctx>) -> u32 {
        let of = |index| self.of(instruction.operand(index)).steps().map_or(0, |it| it.zeros);
        let zeros = match instruction.opcode() {
            _ if !instruction.ty().is_integer() => 0,
            Some(Opcode::Add | Opcode::Sub | Opcode::Or) => of(0).min(of(1)),
            Some(Opcode::Mul) => of(0) + of(1),
            Some(Opcode::Shl) => of(0) + factor(instruction).map_or(0, i64::trailing_zeros),
            Some(Opcode::And) => of(0).max(of(1)),
            Some(Opcode::Trunc | Opcode::SExt | Opcode::ZExt) => of(0),
            _ => 0,
        };
        zeros.min(64)
    }

    /// The rule and the shape of an instruction that has an operand which is not uniform, and a stride.
    pub fn stepping(&self, instruction: Value<'ctx>) -> Option<(Rule, Shape)> {
        use Opcode::*;
        if !can_step(instruction.ty()) {
            return None;
        }
        let found = match instruction.opcode()? {
            Add | Sub => self.sum(instruction),
            Or if instruction.is_disjoint() => self.sum(instruction),
            Mul | Shl => self.product(instruction),
            GetElementPtr => self.address(instruction),
            Trunc | SExt | ZExt => self.conversion(instruction),
            And | LShr | AShr => self.cut(instruction),
            UDiv | SDiv | URem | SRem => return self.division(instruction),
            Select => return self.choice(instruction),
            Call => return self.clamp(instruction),
            Freeze => self.of(instruction.operand(0)).steps().map(|steps| {
                (Rule::SameBase, Shape::Linear(Steps { signed: false, unsigned: false, ..steps }))
            }),
            Load | Xor | Or => None,
            _ => return None,
        };
        let is_likely_uniform =
            |it: Value<'ctx>| can_step(it.ty()) && self.of(it).stride() == Some(0);
        let on_bases = instruction.operands().into_iter().all(is_likely_uniform)
            && operations::is_plain(instruction);
        found
            .filter(|(_, shape)| {
                shape.stride().is_some_and(|it| it.unsigned_abs() <= LONGEST_STRIDE as u64)
            })
            .or(on_bases.then_some((Rule::OnBases, Shape::Likely(0))))
    }

    /// The shape of arithmetic on an instruction's first two operands.
    fn arithmetic(
        &self,
        instruction: Value<'ctx>,
        stride: i64,
        zeros: fn(u32, u32) -> u32,
    ) -> (Rule, Shape) {
        let operands = [0, 1].map(|index| instruction.operand(index));
        let [Some(left), Some(right)] = operands.map(|it| self.of(it).steps()) else {
            return (Rule::Arithmetic, Shape::Likely(stride));
        };
        let keeps = |as_signed| instruction.is_disjoint() || instruction.cannot_wrap(as_signed);
        let signed = keeps(true) && left.signed && right.signed;
        // One base must serve both ways, and a factor is taken with its sign.
        let extends_alike = |it: &Value<'ctx>| {
            !self.of(*it).is_uniform() || it.as_i64().is_some_and(|number| number >= 0)
        };
        let unsigned = keeps(false)
            && left.unsigned
            && right.unsigned
            && (operands.iter().all(extends_alike) || !signed && !instruction.is(Opcode::Mul));
        let right_zeros = match instruction.is(Opcode::Shl) {
            true => factor(instruction).map_or(0, i64::trailing_zeros),
            false => right.zeros,
        };
        let zeros = zeros(left.zeros, right_zeros).min(64);
        (Rule::Arithmetic, Shape::Linear(Steps { stride, zeros, signed, unsigned }))
    }

    fn sum(&self, instruction: Value<'ctx>) -> Option<(Rule, Shape)> {
        let [left, right] = [0, 1].map(|index| self.of(instruction.operand(index)).stride());
        let stride = if instruction.is(Opcode::Sub) { left? - right? } else { left? + right? };
        Some(self.arithmetic(instruction, stride, u32::min))
    }

    fn product(&self, instruction: Value<'ctx>) -> Option<(Rule, Shape)> {
        let stride = self.of(instruction.operand(0)).stride()?.checked_mul(factor(instruction)?)?;
        Some(self.arithmetic(instruction, stride, |one, other| one + other))
    }

    fn address(&self, instruction: Value<'ctx>) -> Option<(Rule, Shape)> {
        let (_, terms) = offset_terms(self.module, instruction)?;
        let mut stride = self.of(instruction.operand(0)).stride()?;
        for (index, scale) in terms {
            (index.ty().bits() == 64).then_some(())?;
            stride = stride.checked_add(self.of(index).stride()?.checked_mul(scale)?)?;
        }
        let is_known = instruction.operands().into_iter().all(|it| self.of(it).steps().is_some());
        let steps = Steps { stride, zeros: 0, signed: false, unsigned: false };
        Some((
            Rule::Arithmetic,
            if is_known { Shape::Linear(steps) } else { Shape::Likely(stride) },
        ))
    }

    fn conversion(&self, instruction: Value<'ctx>) -> Option<(Rule, Shape)> {
        let source = instruction.operand(0);
        let (shape, is_truncation) = (self.of(source), instruction.is(Opcode::Trunc));
        let stride = shape.stride().filter(|_| can_step(source.ty()))?;
        let Some(steps) = shape.steps() else {
            let rule = if is_truncation { Rule::SameBase } else { Rule::Extension };
            return Some((rule, Shape::Likely(stride)));
        };
        let with = |signed, unsigned| Shape::Linear(Steps { signed, unsigned, ..steps });
        let (bits, is_signed) = (source.ty().bits(), instruction.is(Opcode::SExt));
        Some(match () {
            _ if is_truncation => {
                let keeps = |as_signed, did| {
                    instruction.truncates_nothing(as_signed) && (did || bits == 64)
                };
                (Rule::SameBase, with(keeps(true, steps.signed), keeps(false, steps.unsigned)))
            }
            _ if is_signed && steps.signed => (Rule::SameBase, shape),
            _ if !is_signed
                && (steps.unsigned || steps.signed && instruction.extends_non_negative()) =>
            {
                (Rule::SameBase, with(true, true))
            }
            _ if self.agree_from(shape, bits - 1) => (Rule::Extension, with(true, !is_signed)),
            _ => (Rule::Extension, Shape::Likely(stride)),
        })
    }

    fn cut(&self, instruction: Value<'ctx>) -> Option<(Rule, Shape)> {
        let (shape, bits) = (self.of(instruction.operand(0)), instruction.ty().bits());
        let (stride, constant) =
            (shape.stride().filter(|&it| it > 0)?, instruction.operand(1).as_u64()?);
        let (bit, keeps_low_bits) = match instruction.is(Opcode::And) {
            true if constant & 1 == 1 => (constant.trailing_ones(), true),
            true => (constant.trailing_zeros(), false),
            false => (u32::try_from(constant).ok()?, false),
        };
        (bit < bits.min(63)).then_some(())?;
        if self.span(stride) >> bit != 0 {
            let is_scaling = !instruction.is(Opcode::And)
                && stride.trailing_zeros() >= bit
                && self.span(stride) >> (bits - 1) == 0;
            return is_scaling.then_some((Rule::Scaling, Shape::Likely(stride >> bit)));
        }
        let result = match shape {
            Shape::Linear(steps) if self.agree_from(shape, bit) && keeps_low_bits => {
                let unsigned = instruction.operand(1).as_i64()? >= 0;
                Shape::Linear(Steps { signed: true, unsigned, ..steps })
            }
            _ if self.agree_from(shape, bit) => Shape::Uniform(0),
            _ => Shape::Likely(if keeps_low_bits { stride } else { 0 }),
        };
        Some((Rule::CutAt(bit), result))
    }

    fn division(&self, instruction: Value<'ctx>) -> Option<(Rule, Shape)> {
        let (stride, divisor) = (self.of(instruction.operand(0)).stride()?, instruction.operand(1));
        let is_roomy = divisor.as_i64().is_none_or(|it| it / 2 >= self.span(stride));
        let is_remainder = instruction.is(Opcode::URem) || instruction.is(Opcode::SRem);
        ((0..=4).contains(&stride)
            && self.of(divisor).is_uniform()
            && is_roomy
            && instruction.ty().bits() >= 16)
            .then_some((Rule::Division, Shape::Likely(if is_remainder { stride } else { 0 })))
    }

    fn choice(&self, instruction: Value<'ctx>) -> Option<(Rule, Shape)> {
        let [condition, one, other] = [0, 1, 2].map(|index| self.of(instruction.operand(index)));
        let stride = [one, other].into_iter().filter_map(Shape::stride).find(|&it| it != 0);
        match one.either(other) {
            shape @ (Shape::Linear(_) | Shape::Likely(_)) if condition.is_uniform() => {
                Some((Rule::Choice, shape))
            }
            _ => Some((Rule::Choice, Shape::Likely(stride?))),
        }
    }

    fn clamp(&self, call: Value<'ctx>) -> Option<(Rule, Shape)> {
        ["smin", "smax", "umin", "umax"]
            .contains(&operations::widened_intrinsic(call)?)
            .then_some(())?;
        let shapes = [0, 1].map(|index| self.of(call.operand(index)));
        let kept = (0..2).find(|&it| !shapes[it].is_uniform() && shapes[1 - it].is_uniform())?;
        match shapes[kept].stride()? {
            0 => Some((Rule::OnBases, Shape::Likely(0))),
            stride => Some((Rule::Clamp(kept), Shape::Likely(stride))),
        }
    }
}
