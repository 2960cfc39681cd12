//! Rewrites a function of one thread as that of a gang of lanes: the scalar code for values with a stride.

use warpline_llvm::{IntPredicate, Opcode, Value};

use super::emit::{Emitter, Forms};
use super::shapes::{Rule, Shape, factor};
use super::values::Made;

impl<'ctx> Emitter<'_, 'ctx> {
    /// The forms of an instruction for which [`super::shapes::Shapes::stepping`] has a rule.
    pub fn stepping(&self, instruction: Value<'ctx>) -> Forms<'ctx> {
        let (builder, context) = (self.builder, self.context);
        let (rule, shape) = self.shapes.stepping(instruction).expect("it has a stride");
        let (source, always) = (instruction.operand(0), context.const_bool(true));
        let span = self.shapes.span(self.shapes.of(source).stride().unwrap_or(0)) as u64;
        let on_first = || {
            let opcode = instruction.opcode().expect("it is an instruction");
            builder.binary(opcode, self.scalar(source), instruction.operand(1))
        };
        let (base, holds) = match rule {
            Rule::Division => return self.likely_division(instruction, shape),
            Rule::Choice => return self.choice(instruction, shape),
            Rule::Clamp(kept) => {
                let (kept, vector) =
                    (instruction.operand(kept), self.widen(instruction, &mut Made::new()));
                let differing = builder.compare(IntPredicate::Ne, vector, self.vector(kept));
                let is_kept = builder.not(self.any_active(differing));
                let holds = Some(self.both(self.holds(kept), is_kept));
                return Forms { scalar: Some(self.base(kept, true)), holds, vector: Some(vector) };
            }
            Rule::Arithmetic => (self.arithmetic_on_bases(instruction, shape), always),
            Rule::SameBase if instruction.is(Opcode::Freeze) => {
                (builder.freeze(self.base(source, true)), always)
            }
            Rule::SameBase => (self.base(source, true), always),
            Rule::OnBases => (self.extend(self.on_scalars(instruction), true), always),
            Rule::Extension => {
                let is_signed = instruction.is(Opcode::SExt);
                let first = self.extend(self.scalar(source), is_signed);
                let last = builder.add(first, context.const_i64(span));
                let wrapped = self.extend(builder.resize(last, source.ty(), false), is_signed);
                (first, builder.compare(IntPredicate::Eq, wrapped, last))
            }
            Rule::CutAt(_) if shape.is_uniform() => return Forms::uniform(on_first()),
            Rule::CutAt(bit) => {
                let low = builder.and(self.base(source, true), context.const_i64((1 << bit) - 1));
                let room = context.const_i64((1 << bit) - span);
                (self.extend(on_first(), true), builder.compare(IntPredicate::Ult, low, room))
            }
            Rule::Scaling => {
                let first = self.scalar(source);
                let last = builder.add(first, first.ty().const_int(span));
                let order = if instruction.is(Opcode::AShr) {
                    IntPredicate::Slt
                } else {
                    IntPredicate::Ult
                };
                (self.extend(on_first(), true), builder.compare(order, first, last))
            }
        };
        let holds = matches!(shape, Shape::Likely(_)).then(|| {
            let operands = instruction.operands().into_iter().map(|it| self.holds(it));
            operands.chain([holds]).fold(always, |all, each| self.both(all, each))
        });
        Forms { scalar: Some(base), holds, vector: None }
    }

    /// Whether a condition is true in an active lane. The program may never look at it, so it may be poison.
    fn any_active(&self, condition: Value<'ctx>) -> Value<'ctx> {
        self.any(self.builder.and(self.mask, self.builder.freeze(condition)))
    }

    fn arithmetic_on_bases(&self, instruction: Value<'ctx>, shape: Shape) -> Value<'ctx> {
        let is_signed = !matches!(shape, Shape::Linear(steps) if steps.unsigned && !steps.signed);
        let (builder, base) =
            (self.builder, |index| self.base(instruction.operand(index), is_signed));
        match instruction.opcode() {
            Some(Opcode::GetElementPtr) => {
                let operands: Vec<_> =
                    instruction.operands().into_iter().map(|it| self.scalar(it)).collect();
                builder.unbounded_address(instruction.indexed_type(), operands[0], &operands[1..])
            }
            Some(Opcode::Sub) => builder.sub(base(0), base(1)),
            Some(Opcode::Mul | Opcode::Shl) => {
                let factor = factor(instruction).expect("it is constant");
                builder.mul(base(0), self.context.const_i64(factor as u64))
            }
            _ => builder.add(base(0), base(1)),
        }
    }

    fn likely_division(&self, instruction: Value<'ctx>, shape: Shape) -> Forms<'ctx> {
        let (builder, dividend) = (self.builder, instruction.operand(0));
        let (first, divisor) = (self.scalar(dividend), self.scalar(instruction.operand(1)));
        let stride = self.shapes.of(dividend).stride().unwrap_or(0);
        let span = first.ty().const_int(self.shapes.span(stride) as u64);
        let (quotient, remainder) = (builder.udiv(first, divisor), builder.urem(first, divisor));
        // Signed and unsigned division agree on numbers that have no sign, and their sums do not wrap.
        let signs = builder.or(builder.or(first, divisor), builder.add(first, span));
        let has_one_quotient = builder.and(
            builder.compare(IntPredicate::Sge, signs, first.ty().zero()),
            builder.compare(IntPredicate::Ult, builder.add(remainder, span), divisor),
        );
        let holds = builder.freeze(self.both(self.holds(dividend), has_one_quotient));
        let is_remainder = instruction.is(Opcode::URem) || instruction.is(Opcode::SRem);
        let result = if is_remainder { remainder } else { quotient };
        let forms = self.mostly(
            holds,
            || Forms::varying(self.stepped(result, shape.stride().unwrap_or(0))),
            || Forms::varying(self.widen(instruction, &mut Made::new())),
        );
        Forms { scalar: Some(self.extend(result, true)), holds: Some(holds), ..forms }
    }

    fn choice(&self, select: Value<'ctx>, shape: Shape) -> Forms<'ctx> {
        let (builder, context, condition) = (self.builder, self.context, select.operand(0));
        let (takes_first, lanes_agree) = if self.shapes.of(condition).is_uniform() {
            (builder.freeze(self.scalar(condition)), context.const_bool(true))
        } else {
            let lanes = builder.freeze(self.vector(condition));
            let [some, not_all] = [lanes, builder.not(lanes)].map(|it| self.any_active(it));
            (some, builder.xor(some, not_all))
        };
        let base_type = if select.ty().is_integer() { context.i64() } else { select.ty() };
        let [first, second] = [1, 2].map(|index| match select.operand(index) {
            side if self.shapes.of(side).stride() == shape.stride() => {
                (self.base(side, true), self.holds(side))
            }
            _ => (base_type.zero(), context.const_bool(false)),
        });
        let scalar = Some(builder.select(takes_first, first.0, second.0));
        let holds = || self.both(lanes_agree, builder.select(takes_first, first.1, second.1));
        Forms { scalar, holds: matches!(shape, Shape::Likely(_)).then(holds), vector: None }
    }
}
