//! Rewrites a function of one thread as that of a gang of lanes: its arithmetic and calls.

use std::collections::HashMap;

use warpline_llvm::{IntPredicate, Opcode, Type, TypeKind, Value};

use super::emit::{Emitter, Forms, vector_type};
use super::operations::{self, Effect};
use super::shapes::{Rule, Shape, factor};

impl<'ctx> Forms<'ctx> {
    pub fn varying(vector: Value<'ctx>) -> Self {
        Forms { vector: Some(vector), ..Forms::default() }
    }

    pub fn uniform(scalar: Value<'ctx>) -> Self {
        Forms { scalar: Some(scalar), ..Forms::default() }
    }
}

impl<'ctx> Emitter<'_, 'ctx> {
    fn stored_scalar(&self, value: Value<'ctx>) -> Value<'ctx> {
        self.forms.get(&value).map_or(value, |forms| forms.scalar.expect("it has a stride"))
    }

    /// A uniform value, or what lane 0 would hold of one that has a stride.
    pub fn scalar(&self, value: Value<'ctx>) -> Value<'ctx> {
        match self.stored_scalar(value) {
            base if base.ty() != value.ty() => self.builder.resize(base, value.ty(), false),
            scalar => scalar,
        }
    }

    /// The same, but an integer has 64 bits.
    pub fn base(&self, value: Value<'ctx>, is_signed: bool) -> Value<'ctx> {
        self.extend(self.stored_scalar(value), is_signed)
    }

    fn extend(&self, scalar: Value<'ctx>, is_signed: bool) -> Value<'ctx> {
        match scalar.ty().is_integer() {
            true => self.builder.resize(scalar, self.context.i64(), is_signed),
            false => scalar,
        }
    }

    /// Whether a value has its stride.
    pub fn holds(&self, value: Value<'ctx>) -> Value<'ctx> {
        self.forms
            .get(&value)
            .and_then(|forms| forms.holds)
            .unwrap_or(self.context.const_bool(true))
    }

    /// A new scalar, in every lane.
    pub fn vector_of(&self, scalar: Value<'ctx>) -> Value<'ctx> {
        match scalar.ty().kind() {
            TypeKind::Struct => {
                let ty = vector_type(self.context, scalar.ty(), self.width);
                self.by_fields(ty, |index| {
                    self.vector_of(self.builder.extract_field(scalar, index))
                })
            }
            _ => self.builder.splat(scalar, self.width),
        }
    }

    fn by_fields(&self, structure: Type<'ctx>, field: impl Fn(u32) -> Value<'ctx>) -> Value<'ctx> {
        let insert = |whole, index| self.builder.insert_field(whole, field(index), index);
        (0..structure.parts().len() as u32).fold(structure.poison(), insert)
    }

    /// `select`, also of structures.
    pub fn blend(
        &self,
        lanes: Value<'ctx>,
        then: Value<'ctx>,
        otherwise: Value<'ctx>,
    ) -> Value<'ctx> {
        let (builder, field) = (self.builder, |of, index| self.builder.extract_field(of, index));
        match then.ty().kind() {
            TypeKind::Struct => self.by_fields(then.ty(), |it| {
                builder.select(lanes, field(then, it), field(otherwise, it))
            }),
            _ => builder.select(lanes, then, otherwise),
        }
    }

    fn stepped(&self, scalar: Value<'ctx>, stride: i64) -> Value<'ctx> {
        let ty = if scalar.ty().is_pointer() { self.context.i64() } else { scalar.ty() };
        let steps = (0..self.width).map(|lane| ty.const_int((stride * i64::from(lane)) as u64));
        let steps = self.context.const_vector(&steps.collect::<Vec<_>>());
        match scalar.ty().is_pointer() {
            true => self.builder.offset(scalar, steps),
            false => self.builder.add(self.vector_of(scalar), steps),
        }
    }

    pub fn vector(&self, value: Value<'ctx>) -> Value<'ctx> {
        self.vector_among(value, &mut HashMap::new())
    }

    /// Most likely values are addresses, whose vectors only a rare path needs. So they are computed
    /// where they are used, and `made` keeps that from doing anything twice.
    fn vector_among(&self, value: Value<'ctx>, made: &mut Made<'ctx>) -> Value<'ctx> {
        let kept = self.forms.get(&value).and_then(|forms| forms.vector);
        if let Some(vector) = kept.or_else(|| made.get(&value).copied()) {
            return vector;
        }
        let vector = match self.shapes.of(value) {
            Shape::Uniform(_) => self.vector_of(self.scalar(value)),
            Shape::Linear(steps) => self.stepped(self.scalar(value), steps.stride),
            Shape::Likely(_) | Shape::Varying => self.widen(value, made),
        };
        made.insert(value, vector);
        vector
    }

    /// A copy of an instruction, without what it promises about one thread's other accesses.
    pub fn copy(&self, instruction: Value<'ctx>, operands: &[Value<'ctx>]) -> Value<'ctx> {
        let copy = self.builder.copy(instruction, operands);
        ["alias.scope", "noalias"].into_iter().for_each(|kind| copy.set_metadata(kind, None));
        copy
    }

    fn on_scalars(&self, instruction: Value<'ctx>) -> Value<'ctx> {
        let operands: Vec<_> =
            instruction.operands().into_iter().map(|it| self.scalar(it)).collect();
        self.copy(instruction, &operands)
    }

    pub fn instruction(&self, instruction: Value<'ctx>) -> Forms<'ctx> {
        let (shape, effect) = (self.shapes.of(instruction), operations::effect(instruction));
        let is_uniform = |operand: Value<'ctx>| self.shapes.of(operand).is_uniform();
        match instruction.opcode() {
            Some(Opcode::Call) if operations::is_hint(instruction) => Forms::default(),
            Some(Opcode::Call) if let Some(name) = operations::folded_by(instruction) => {
                Forms::uniform(self.fold(&name, self.vector(instruction.operand(0))))
            }
            Some(Opcode::Call) if let Some(&(routine, ty)) = self.routines.get(&instruction) => {
                self.call_routine(instruction, routine, ty)
            }
            Some(Opcode::AtomicRMW) => self.atomic_update(instruction),
            _ if effect == Effect::EachLane => self.each_lane(instruction),
            _ if instruction.operands().into_iter().all(is_uniform) => {
                Forms::uniform(self.on_scalars(instruction))
            }
            Some(Opcode::Load) => self.load(instruction),
            Some(Opcode::Store) => self.store(instruction),
            _ if shape == Shape::Varying => {
                Forms::varying(self.widen(instruction, &mut Made::new()))
            }
            _ => self.stepping(instruction),
        }
    }

    fn call_routine(&self, call: Value<'ctx>, routine: Value<'ctx>, ty: Type<'ctx>) -> Forms<'ctx> {
        let (builder, vector_type) = (self.builder, ty.vector(self.width));
        let pass = |argument| {
            let (row, vector) =
                (self.row(ty).0, builder.cast(Opcode::FPExt, self.vector(argument), vector_type));
            // Every function takes its usual path for this number.
            builder
                .store(builder.select(self.mask, vector, self.vector_of(ty.const_float(0.5))), row);
            row
        };
        let rows: Vec<_> = call.arguments().into_iter().map(pass).collect();
        builder.call(routine, &[&[self.context.const_i32(0)], &rows[..]].concat());
        Forms::varying(builder.cast(
            Opcode::FPTrunc,
            builder.load(vector_type, rows[0]),
            call.ty().vector(self.width),
        ))
    }

    /// Combines the active lanes by an operation of `llvm.vector.reduce`.
    pub fn fold(&self, name: &str, vector: Value<'ctx>) -> Value<'ctx> {
        let (builder, ty) = (self.builder, vector.ty().element());
        let neutral = match name {
            "fadd" => ty.const_float(-0.0),
            "fmul" => ty.const_float(1.0),
            "fmin" => ty.const_float(f64::INFINITY),
            "fmax" => ty.const_float(f64::NEG_INFINITY),
            "mul" => ty.const_int(1),
            "and" | "umin" => ty.all_ones(),
            "smin" => ty.const_int((1 << (ty.bits() - 1)) - 1),
            "smax" => ty.const_int(1 << (ty.bits() - 1)),
            _ => ty.zero(),
        };
        let active = builder.select(self.mask, vector, self.vector_of(neutral));
        let operands =
            if matches!(name, "fadd" | "fmul") { &[neutral, active][..] } else { &[active] };
        let folded =
            builder.intrinsic(&format!("llvm.vector.reduce.{name}"), &[vector.ty()], operands);
        folded.allow_reassociation();
        folded
    }

    /// The forms of an instruction for which [`super::shapes::Shapes::stepping`] has a rule.
    fn stepping(&self, instruction: Value<'ctx>) -> Forms<'ctx> {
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

    /// The vector form of an instruction that touches no memory.
    fn widen(&self, instruction: Value<'ctx>, made: &mut Made<'ctx>) -> Value<'ctx> {
        use Opcode::*;
        let (builder, opcode) = (self.builder, instruction.opcode().expect("it is an instruction"));
        let mut vector = |index| self.vector_among(instruction.operand(index), made);
        let uniform = |index| {
            let operand = instruction.operand(index);
            self.shapes.of(operand).is_uniform().then(|| self.scalar(operand))
        };
        let result = match opcode {
            Call => match operations::widened_intrinsic(instruction) {
                Some(name) => self.widen_intrinsic(instruction, name, vector),
                None => self.each_lane(instruction).vector.expect("a pure call has a result"),
            },
            UDiv | SDiv | URem | SRem => self.divide(instruction, opcode, vector(0), vector(1)),
            Add | Sub | Mul | Shl => builder
                .binary(opcode, vector(0), vector(1))
                .no_wrap(instruction.cannot_wrap(true), instruction.cannot_wrap(false)),
            FAdd | FSub | FMul | FDiv | FRem | LShr | AShr | And | Or | Xor => {
                builder.binary(opcode, vector(0), vector(1))
            }
            FNeg => builder.float_negate(vector(0)),
            Freeze => builder.freeze(vector(0)),
            ICmp => builder.compare(
                instruction.int_predicate().expect("it compares"),
                vector(0),
                vector(1),
            ),
            FCmp => {
                let predicate = instruction.float_predicate().expect("it compares");
                builder.compare_floats(predicate, vector(0), vector(1))
            }
            Select => self.blend(uniform(0).unwrap_or_else(|| vector(0)), vector(1), vector(2)),
            InsertValue => builder.insert_field(vector(0), vector(1), instruction.field_path()[0]),
            ExtractValue => builder.extract_field(vector(0), instruction.field_path()[0]),
            GetElementPtr => {
                let operand = |index| uniform(index).unwrap_or_else(|| vector(index));
                let operands: Vec<_> = (0..instruction.operand_count()).map(operand).collect();
                builder.unbounded_address(instruction.indexed_type(), operands[0], &operands[1..])
            }
            // A gather takes signed indices of 32 bits, and only signed numbers convert in one step.
            ZExt if instruction.extends_non_negative() => {
                builder.cast(SExt, vector(0), instruction.ty().vector(self.width))
            }
            // C leaves open what becomes of a number that does not fit, but programs count on it wrapping.
            FPToSI | FPToUI if instruction.ty().bits() < 32 => {
                let whole = builder.cast(FPToSI, vector(0), self.context.i32().vector(self.width));
                builder.cast(Trunc, whole, instruction.ty().vector(self.width))
            }
            UIToFP if instruction.extends_non_negative() => {
                builder.cast(SIToFP, vector(0), instruction.ty().vector(self.width))
            }
            _ => builder.cast(opcode, vector(0), instruction.ty().vector(self.width)),
        };
        result.copy_fast_math_flags(instruction);
        result
    }

    fn widen_intrinsic(
        &self,
        call: Value<'ctx>,
        name: &str,
        mut vector: impl FnMut(usize) -> Value<'ctx>,
    ) -> Value<'ctx> {
        let has_option = matches!(name, "abs" | "ctlz" | "cttz" | "is.fpclass");
        let argument =
            |index| if has_option && index == 1 { call.operand(1) } else { vector(index) };
        let arguments: Vec<_> = (0..call.arguments().len()).map(argument).collect();
        let mut overloads = vec![arguments[0].ty()];
        if matches!(name, "scmp" | "ucmp" | "fptosi.sat" | "fptoui.sat") {
            overloads.insert(0, call.ty().vector(self.width));
        }
        self.builder.intrinsic(&format!("llvm.{name}"), &overloads, &arguments)
    }

    /// The processor has no vector instruction for this, and its scalar one traps in an idle lane too.
    fn divide(
        &self,
        instruction: Value<'ctx>,
        opcode: Opcode,
        left: Value<'ctx>,
        right: Value<'ctx>,
    ) -> Value<'ctx> {
        let (builder, ty) = (self.builder, instruction.ty());
        let is_signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
        if instruction.operand(1).as_i64().is_some_and(|it| it != 0 && it != -1) {
            return builder.binary(opcode, left, right);
        } else if ty.bits() > 32 {
            let harmless = builder.select(self.mask, right, self.vector_of(ty.const_int(1)));
            return builder.binary(opcode, builder.freeze(left), harmless);
        }
        // A `double` holds both exactly, and their quotient never rounds up to an integer.
        let (way_in, way_out) = if is_signed {
            (Opcode::SIToFP, Opcode::FPToSI)
        } else {
            (Opcode::UIToFP, Opcode::FPToUI)
        };
        let [real_left, real_right] =
            [left, right].map(|it| builder.cast(way_in, it, self.context.f64().vector(self.width)));
        let quotient =
            builder.cast(way_out, builder.binary(Opcode::FDiv, real_left, real_right), left.ty());
        match opcode {
            Opcode::SDiv | Opcode::UDiv => quotient,
            _ => builder.sub(left, builder.mul(quotient, right)),
        }
    }

    /// A local with an element for each lane, and the type of those.
    pub fn row(&self, ty: Type<'ctx>) -> (Value<'ctx>, Type<'ctx>) {
        let element = if ty.is_integer() {
            self.context.int(ty.bits().next_power_of_two().max(8))
        } else {
            ty
        };
        let row = self.builder.local(element.vector(self.width), "row");
        super::mark_scratch(self.context, row);
        (row, element)
    }

    /// Widens or narrows integers, to or from a row's elements.
    pub fn converted(&self, value: Value<'ctx>, ty: Type<'ctx>) -> Value<'ctx> {
        if value.ty() == ty { value } else { self.builder.resize(value, ty, false) }
    }

    /// What one lane holds of a value that has this stride.
    pub fn in_lane(&self, value: Value<'ctx>, stride: i64, lane: Value<'ctx>) -> Value<'ctx> {
        let step = self.builder.mul(lane, self.context.const_i64(stride as u64));
        match self.base(value, true) {
            base if base.ty().is_pointer() => self.builder.offset(base, step),
            base => self.converted(self.builder.add(base, step), value.ty()),
        }
    }

    /// Runs an instruction for each active lane in turn.
    pub fn each_lane(&self, instruction: Value<'ctx>) -> Forms<'ctx> {
        let (builder, context, ty) = (self.builder, self.context, instruction.ty());
        let convert = |value, ty| self.converted(value, ty);
        let spill = |operand: Value<'ctx>| {
            matches!(self.shapes.of(operand), Shape::Likely(_) | Shape::Varying).then(|| {
                let (row, element) = self.row(operand.ty());
                builder.store(convert(self.vector(operand), row.allocated_type()), row);
                (row, element)
            })
        };
        let operands: Vec<_> =
            instruction.operands().into_iter().map(|it| (it, spill(it))).collect();
        let is_structure = ty.kind() == TypeKind::Struct;
        let fields = match () {
            _ if !instruction.is_used() => Vec::new(),
            _ if is_structure => ty.parts(),
            _ => vec![ty],
        };
        let results: Vec<_> = fields.iter().map(|&field| self.row(field)).collect();

        let (all, before) =
            (builder.resize(self.bits_of(self.mask), context.i64(), false), builder.block());
        let top = before.insert_after("lane");
        let after = top.insert_after("");
        builder.branch(top);
        builder.position_at_end(top);
        let left = builder.phi(all.ty(), &[(all, before)]);
        let lane = builder.intrinsic("llvm.cttz", &[left.ty()], &[left, context.const_bool(true)]);
        let slot = |(row, element)| builder.element_address(element, row, &[lane]);
        let own = |&(operand, row): &(Value<'ctx>, Option<(Value<'ctx>, Type<'ctx>)>)| match (
            row,
            self.shapes.of(operand),
        ) {
            (Some(row), _) => convert(builder.load(row.1, slot(row)), operand.ty()),
            (None, Shape::Linear(steps)) => self.in_lane(operand, steps.stride, lane),
            (None, _) => self.scalar(operand),
        };
        let result = self.copy(instruction, &operands.iter().map(own).collect::<Vec<_>>());
        for (index, &row) in results.iter().enumerate() {
            let field =
                if is_structure { builder.extract_field(result, index as u32) } else { result };
            builder.store(convert(field, row.1), slot(row));
        }
        let rest = builder.and(left, builder.sub(left, context.const_i64(1)));
        left.add_incoming(rest, top);
        let rolled = [context.property("llvm.loop.unroll.disable", &[])];
        builder
            .branch_if(builder.is_not_zero(rest), top, after)
            .set_metadata("llvm.loop", Some(context.self_referring_node(&rolled)));
        builder.position_at_end(after);

        let gather = |(field, (row, _)): (&Type<'ctx>, &(Value<'ctx>, Type<'ctx>))| {
            convert(builder.load(row.allocated_type(), *row), field.vector(self.width))
        };
        let vectors: Vec<_> = fields.iter().zip(&results).map(gather).collect();
        if !is_structure {
            return Forms { vector: vectors.first().copied(), ..Forms::default() };
        }
        let ty = context.structure(&vectors.iter().map(|it| it.ty()).collect::<Vec<_>>());
        Forms::varying(self.by_fields(ty, |index| vectors[index as usize]))
    }
}

type Made<'ctx> = HashMap<Value<'ctx>, Value<'ctx>>;
