//! Appends flat instructions, folding constants and reusing equal operations on the way.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use warpline_diagnostics::Span;

use crate::flat::{
    Block, Exit, If, Instruction, Loop, Math, Op, Place, Statement, Value, ValueInfo,
};
use crate::{BinaryOp, Constant, Hint, Scalar, UnaryOp, fold};

#[derive(Default)]
pub struct Emitter {
    pub values: PrimaryMap<Value, ValueInfo>,
    /// The statements of the innermost open block.
    pub statements: Vec<Statement>,
    pub span: Span,
    /// The type of the results that may be computed in 16 bits at the moment.
    pub relaxed: Option<Scalar>,
    /// Where each value that was read from an input or a read-only buffer came from.
    pub reads: FxHashMap<Value, Read>,
    /// Values that come from `NonUniformResourceIndex`.
    pub non_uniform: FxHashSet<Value>,
    pub names: FxHashMap<Value, String>,
    /// How many instructions have been appended.
    pub count: usize,
    constants: FxHashMap<Constant, Value>,
    /// Operations whose results are visible here, with their type and whether they are relaxed.
    available: FxHashMap<(Op, Scalar, bool), Vec<Value>>,
    available_order: Vec<(Op, Scalar, bool)>,
    /// The operand of each `Not` and `Bitcast`, so that a second one can undo it.
    inverses: FxHashMap<Value, Op>,
}

/// One result of an operation that can be repeated.
#[derive(Clone)]
pub struct Read {
    pub op: Rc<Op>,
    pub position: usize,
    pub count: usize,
}

/// What [`Emitter::begin_block`] set aside.
pub struct OpenBlock {
    enclosing: Vec<Statement>,
    available: usize,
}

macro_rules! binary_shorthands {
    ($($name:ident $op:ident),*) => {
        $(pub fn $name(&mut self, left: Value, right: Value) -> Value {
            self.binary(BinaryOp::$op, left, right)
        })*
    };
}

impl Emitter {
    pub fn scalar(&self, value: Value) -> Scalar {
        self.values[value].scalar
    }

    pub fn known(&self, value: Value) -> Option<Constant> {
        let ValueInfo { scalar, constant } = self.values[value];
        constant.map(|bits| Constant { scalar, bits })
    }

    pub fn fresh(&mut self, scalar: Scalar) -> Value {
        self.values.push(ValueInfo { scalar, constant: None })
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        let info = ValueInfo { scalar: constant.scalar, constant: Some(constant.bits) };
        *self.constants.entry(constant).or_insert_with(|| self.values.push(info))
    }

    pub fn integer(&mut self, scalar: Scalar, value: i128) -> Value {
        self.constant(Constant::from_integer(scalar, value))
    }

    pub fn u32(&mut self, value: u32) -> Value {
        self.constant(Constant::u32(value))
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Constant::bool(value))
    }

    /// `number` in the type of `like`.
    pub fn number(&mut self, like: Value, number: f64) -> Value {
        self.constant(Constant::from_float(self.scalar(like), number))
    }

    pub fn begin_block(&mut self) -> OpenBlock {
        let enclosing = std::mem::take(&mut self.statements);
        OpenBlock { enclosing, available: self.available_order.len() }
    }

    pub fn end_block(&mut self, block: OpenBlock) -> Vec<Statement> {
        for key in self.available_order.drain(block.available..) {
            self.available.remove(&key);
        }
        std::mem::replace(&mut self.statements, block.enclosing)
    }

    /// Appends `op` as it is, with `count` results of one type.
    pub fn append(&mut self, op: Op, scalar: Scalar, count: usize) -> Vec<Value> {
        let results = (0..count).map(|_| self.fresh(scalar)).collect();
        self.define(op, results, self.relaxed == Some(scalar))
    }

    /// Appends `op` with these fresh values as its results.
    pub fn define(&mut self, mut op: Op, results: Vec<Value>, relaxed: bool) -> Vec<Value> {
        self.spread_non_uniform(&mut op, &results);
        self.count += 1;
        let instruction =
            Instruction { results: results.clone(), op, precise: false, relaxed, span: self.span };
        self.statements.push(Statement::Instruction(instruction));
        results
    }

    fn spread_non_uniform(&mut self, op: &mut Op, results: &[Value]) {
        if !self.non_uniform.is_empty() {
            let mut non_uniform = false;
            op.for_each_operand(&mut |operand| non_uniform |= self.non_uniform.contains(operand));
            self.non_uniform.extend(results.iter().filter(|_| non_uniform));
        }
    }

    pub fn effect(&mut self, op: Op) {
        self.append(op, Scalar::Bool, 0);
    }

    /// Appends an operation that depends on its operands alone, unless it is already available.
    pub fn pure_many(&mut self, op: Op, scalar: Scalar, count: usize) -> Vec<Value> {
        let mut key = (op, scalar, self.relaxed == Some(scalar));
        match self.available.get(&key) {
            Some(results) if results.len() >= count => {
                let results = results[..count].to_vec();
                self.spread_non_uniform(&mut key.0, &results);
                results
            }
            _ => {
                let results = self.append(key.0.clone(), scalar, count);
                if matches!(key.0, Op::Load(Place::Buffer(..)) | Op::Input { .. }) {
                    let op = Rc::new(key.0.clone());
                    let read =
                        |(position, &result)| (result, Read { op: op.clone(), position, count });
                    self.reads.extend(results.iter().enumerate().map(read));
                }
                self.available_order.push(key.clone());
                self.available.insert(key, results.clone());
                results
            }
        }
    }

    pub fn pure(&mut self, op: Op, scalar: Scalar) -> Value {
        self.pure_many(op, scalar, 1)[0]
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Value) -> Value {
        if let Some(result) = self.known(operand).and_then(|known| fold::unary(op, known)) {
            return self.constant(result);
        }
        match self.inverses.get(&operand) {
            Some(&Op::Unary(earlier, original)) if earlier == op => original,
            _ => self.invertible(Op::Unary(op, operand), self.scalar(operand)),
        }
    }

    fn invertible(&mut self, op: Op, scalar: Scalar) -> Value {
        let result = self.pure(op.clone(), scalar);
        self.inverses.insert(result, op);
        result
    }

    pub fn not(&mut self, operand: Value) -> Value {
        self.unary(UnaryOp::Not, operand)
    }

    binary_shorthands!(add Add, subtract Subtract, multiply Multiply, divide Divide);
    binary_shorthands!(and And, or Or, xor Xor, equal Equal, less Less);

    /// `left op right` with a literal on the right.
    pub fn with(&mut self, op: BinaryOp, left: Value, right: i128) -> Value {
        let right = self.integer(self.scalar(left), right);
        self.binary(op, left, right)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, mut right: Value) -> Value {
        use BinaryOp::*;
        let scalar = self.scalar(left);
        if scalar == Scalar::Bool && !matches!(op, And | Or | Xor) {
            let (left, right) = (self.convert(left, Scalar::I32), self.convert(right, Scalar::I32));
            let result = self.binary(op, left, right);
            return self.convert(result, Scalar::Bool);
        }
        if matches!(op, ShiftLeft | ShiftRight) {
            right = self.with(And, right, i128::from(scalar.bits()) - 1);
        }
        let simplified = match (self.known(left), self.known(right)) {
            (Some(left), Some(right)) => fold::binary(op, left, right).map(|it| self.constant(it)),
            (None, Some(_)) => self.simplify(op, left, right),
            (Some(_), None) if matches!(op, Add | Multiply | And | Or | Xor) => {
                self.simplify(op, right, left)
            }
            _ => (left == right && matches!(op, And | Or)).then_some(left),
        };
        let result = if op.is_comparison() { Scalar::Bool } else { scalar };
        simplified.unwrap_or_else(|| self.pure(Op::Binary(op, left, right), result))
    }

    /// The identities of `variable op constant`. Those of floats hold for every value, NaN too.
    fn simplify(&mut self, op: BinaryOp, variable: Value, constant: Value) -> Option<Value> {
        use BinaryOp::*;
        let known = self.known(constant)?;
        if known.scalar.is_float() {
            return (matches!(op, Multiply | Divide) && known.to_float() == 1.0)
                .then_some(variable);
        }
        let is_all_ones = known == Constant::from_bits(known.scalar, u64::MAX);
        let is_unsigned_power = !known.scalar.is_signed() && known.bits.is_power_of_two();
        match (op, known.bits) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, 0) => Some(variable),
            (Multiply | Divide, 1) => Some(variable),
            (Multiply | And, 0) => Some(constant),
            (And, _) if is_all_ones => Some(variable),
            (Or, _) if is_all_ones => Some(constant),
            (Divide, bits) if is_unsigned_power => {
                Some(self.with(ShiftRight, variable, bits.ilog2().into()))
            }
            (Remainder, bits) if is_unsigned_power => {
                Some(self.with(And, variable, (bits - 1).into()))
            }
            _ => None,
        }
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        if let Some(known) = self.known(condition) {
            return if known.bits != 0 { if_true } else { if_false };
        }
        if if_true == if_false {
            return if_true;
        }
        if let Some(&Op::Unary(UnaryOp::Not, opposite)) = self.inverses.get(&condition) {
            return self.select(opposite, if_false, if_true);
        }
        let scalar = self.scalar(if_true);
        if scalar.is_opaque() {
            let result = self.fresh(scalar);
            let [then, otherwise] = [if_true, if_false]
                .map(|value| Block { statements: Vec::new(), exit: Exit::Next(vec![value]) });
            let branch = If { condition, then, otherwise, results: vec![result], hint: Hint::None };
            self.statements.push(Statement::If(branch));
            return result;
        }
        let truth = |value| self.known(value).filter(|_| scalar == Scalar::Bool).map(|it| it.bits);
        match (truth(if_true), truth(if_false)) {
            (_, Some(0)) => self.and(condition, if_true),
            (Some(1), _) => self.or(condition, if_false),
            (Some(0), Some(1)) => self.not(condition),
            _ => self.pure(Op::Select { condition, if_true, if_false }, scalar),
        }
    }

    pub fn convert(&mut self, value: Value, to: Scalar) -> Value {
        let from = self.scalar(value);
        if from == to {
            value
        } else if let Some(known) = self.known(value) {
            self.constant(known.convert(to))
        } else if to == Scalar::Bool {
            self.with(BinaryOp::NotEqual, value, 0)
        } else if from == Scalar::Bool {
            let (one, zero) = (self.integer(to, 1), self.integer(to, 0));
            self.select(value, one, zero)
        } else if from.is_integer() && to.is_integer() && from.bits() == to.bits() {
            self.bitcast(value, to)
        } else {
            self.pure(Op::Convert(value), to)
        }
    }

    pub fn convert_all(&mut self, values: &[Value], to: Scalar) -> Vec<Value> {
        values.iter().map(|&value| self.convert(value, to)).collect()
    }

    pub fn bitcast(&mut self, value: Value, to: Scalar) -> Value {
        if self.scalar(value) == to {
            value
        } else if let Some(known) = self.known(value) {
            self.constant(Constant::from_bits(to, known.bits))
        } else if let Some(&Op::Bitcast(original)) = self.inverses.get(&value) {
            self.spread_non_uniform(&mut Op::Bitcast(value), &[original]);
            self.bitcast(original, to)
        } else {
            self.invertible(Op::Bitcast(value), to)
        }
    }

    /// Any function with one result.
    pub fn math(&mut self, function: Math, operands: &[Value]) -> Value {
        let known: Option<Vec<_>> = operands.iter().map(|&operand| self.known(operand)).collect();
        if let Some(result) = known.and_then(|known| fold::math(function, &known)) {
            return self.constant(result);
        }
        let scalar = match function {
            Math::IsNan | Math::IsInf => Scalar::Bool,
            Math::HalfToFloat => Scalar::F32,
            Math::FloatToHalf => Scalar::U32,
            Math::MakeDouble => Scalar::F64,
            _ => self.scalar(operands[operands.len() - 1]),
        };
        self.pure(Op::Math(function, operands.to_vec()), scalar)
    }

    /// `left * right + addend`, for any numeric type.
    pub fn mad(&mut self, left: Value, right: Value, addend: Value) -> Value {
        if self.scalar(left).is_float() {
            return self.math(Math::Mad, &[left, right, addend]);
        }
        let product = self.multiply(left, right);
        self.add(product, addend)
    }

    /// Combines `values` from the left. There must be at least one.
    pub fn reduce(&mut self, op: BinaryOp, values: &[Value]) -> Value {
        values[1..].iter().fold(values[0], |sum, &value| self.binary(op, sum, value))
    }

    /// Appends `if condition { break }`.
    pub fn break_if(&mut self, condition: Value, values: Vec<Value>) {
        self.statements.push(Statement::If(If {
            condition,
            then: Block { statements: Vec::new(), exit: Exit::Break(values) },
            otherwise: Block { statements: Vec::new(), exit: Exit::Next(Vec::new()) },
            results: Vec::new(),
            hint: Hint::None,
        }));
    }

    /// A loop whose `body` maps the carried values to whether it is done and their next values.
    pub fn repeat_until(
        &mut self,
        initial: Vec<Value>,
        body: impl FnOnce(&mut Self, &[Value]) -> (Value, Vec<Value>),
    ) -> Vec<Value> {
        let mut like_initial = || initial.iter().map(|&it| self.fresh(self.scalar(it))).collect();
        let (carried, results): (Vec<_>, Vec<_>) = (like_initial(), like_initial());
        let block = self.begin_block();
        let (done, next) = body(self, &carried);
        self.break_if(done, next.clone());
        let body = Block { statements: self.end_block(block), exit: Exit::Next(next) };
        let repeat = Loop { carried, initial, body, results: results.clone(), hint: Hint::None };
        self.statements.push(Statement::Loop(repeat));
        results
    }
}
