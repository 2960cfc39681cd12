//! Rewrites a function of one thread as that of a gang of lanes: its arithmetic and calls.

use std::collections::HashMap;

use warpline_llvm::{Opcode, Type, TypeKind, Value};

use super::emit::{Emitter, Forms, vector_type};
use super::operations::{self, Effect};
use super::shapes::Shape;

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

    pub fn extend(&self, scalar: Value<'ctx>, is_signed: bool) -> Value<'ctx> {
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

    pub fn by_fields(
        &self,
        structure: Type<'ctx>,
        field: impl Fn(u32) -> Value<'ctx>,
    ) -> Value<'ctx> {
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

    pub fn stepped(&self, scalar: Value<'ctx>, stride: i64) -> Value<'ctx> {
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

    pub fn on_scalars(&self, instruction: Value<'ctx>) -> Value<'ctx> {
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
                Forms::uniform(match &*name {
                    operations::ONLY_LANE => self.last_active(instruction.operand(0)),
                    _ => self.fold(&name, self.vector(instruction.operand(0))),
                })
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

    /// The vector form of an instruction that touches no memory.
    pub fn widen(&self, instruction: Value<'ctx>, made: &mut Made<'ctx>) -> Value<'ctx> {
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
}

/// The vectors that one request has computed.
pub type Made<'ctx> = HashMap<Value<'ctx>, Value<'ctx>>;
