//! The values of expressions.

use warpline_diagnostics::Span;
use warpline_shader_ir::{self as ir, Level, Op};

use super::Lowerer;
use super::places::Place;
use crate::typed::{Access, Expression, Kind, Operation, Step, TextureRead};
use crate::types::Type;

impl<'a> Lowerer<'a, '_> {
    /// Evaluates an expression whose value is not used.
    pub(super) fn evaluate(&mut self, expression: &Expression<'a>) {
        if expression.constants().is_none() {
            self.place(expression);
        }
    }

    pub(super) fn steps(&mut self, steps: &[Step<'a>]) {
        for step in steps {
            let (slot, place) = match step {
                Step::Evaluate(expression) => {
                    self.evaluate(expression);
                    continue;
                }
                Step::Value(slot, expression) => (*slot, Place::Value(self.value(expression))),
                Step::Place(slot, expression) => (*slot, self.place(expression)),
            };
            self.slots.insert(slot, place);
        }
    }

    pub(super) fn value(&mut self, expression: &Expression<'a>) -> ir::Value {
        let Expression { ty, span, .. } = *expression;
        match expression.kind {
            Kind::Constant(values) => self.constant(values, ty, span),
            Kind::Address(operand) => {
                let place = match operand.access {
                    Access::Value => Place::Value(self.value(operand)),
                    Access::ReadOnly | Access::Writable => self.place(operand),
                };
                self.address(place, ty, span)
            }
            Kind::Assign { target, value } => {
                let value = self.value(value);
                let place = self.place(target);
                self.store(&place, value, ty, target.span)
            }
            Kind::Conditional([condition, accept, reject]) => {
                self.conditional(condition, [accept, reject], span)
            }
            Kind::Operation(operation, operands) => self.operation(operation, operands, ty, span),
            Kind::TextureRead(read) => {
                let read = Box::new(self.texture_read(read));
                self.emit(Op::TextureRead(read), ty, span)
            }
            Kind::Variable(_)
            | Kind::Resource(_)
            | Kind::Payload(_)
            | Kind::Outputs(_)
            | Kind::Member(..)
            | Kind::Index(..)
            | Kind::Swizzle(..)
            | Kind::BitField { .. }
            | Kind::Contents(_)
            | Kind::Element(..)
            | Kind::Pointee(..)
            | Kind::Sequence(..)
            | Kind::Slot(_) => {
                let place = self.place(expression);
                self.load(&place, ty, span)
            }
        }
    }

    pub(super) fn constant(
        &mut self,
        values: &[ir::Constant],
        ty: Type<'a>,
        span: Span,
    ) -> ir::Value {
        let ty = self.ty(ty);
        let op = match (values, &self.types.table[ty]) {
            ([value], ir::Type::Scalar(_)) => Op::Constant(*value),
            _ if values.iter().all(|value| value.bits == 0) => Op::Zero,
            _ => {
                let scalars = values.iter().map(|value| {
                    let scalar = self.types.table.scalar(value.scalar);
                    self.builder.emit(Op::Constant(*value), scalar, span)
                });
                Op::Construct(scalars.collect())
            }
        };
        self.builder.emit(op, ty, span)
    }

    fn conditional(
        &mut self,
        condition: &Expression<'a>,
        arms: [&Expression<'a>; 2],
        span: Span,
    ) -> ir::Value {
        let (condition, ty) = (self.value(condition), arms[0].ty);
        let result = (ty != Type::Void).then(|| Place::Pointer(self.temporary(ty, span)));
        let [then, otherwise] = arms.map(|arm| {
            self.block(|lowerer| {
                let value = lowerer.value(arm);
                if let Some(result) = &result {
                    lowerer.store(result, value, ty, arm.span);
                }
            })
        });
        self.builder.statement(ir::Statement::If {
            condition,
            then,
            otherwise,
            hint: ir::Hint::None,
        });
        match result {
            Some(result) => self.load(&result, ty, span),
            None => self.constant(&[], ty, span),
        }
    }

    fn operation(
        &mut self,
        operation: Operation<'a>,
        operands: &[Expression<'a>],
        ty: Type<'a>,
        span: Span,
    ) -> ir::Value {
        let values: Vec<ir::Value> = match operation {
            Operation::Call(function) => self.arguments(Some(function), operands),
            Operation::Builtin(_) => self.arguments(None, operands),
            Operation::Intrinsic(_) => {
                let value = |operand: &Expression<'a>| match operand.kind {
                    Kind::Payload(kind) => self.payload_handle(kind, operand.ty, true, span),
                    _ => self.value(operand),
                };
                operands.iter().map(value).collect()
            }
            _ => operands.iter().map(|operand| self.value(operand)).collect(),
        };
        let op = match operation {
            Operation::Zero => Op::Zero,
            Operation::SpecializationConstant(index) => Op::SpecializationConstant(index),
            Operation::Construct => Op::Construct(values),
            Operation::Shuffle(leaves) => Op::Shuffle(values[0], leaves.to_vec()),
            Operation::Unary(op) => Op::Unary(op, values[0]),
            Operation::Binary(op) => Op::Binary(op, values[0], values[1]),
            Operation::Select => {
                Op::Select { condition: values[0], if_true: values[1], if_false: values[2] }
            }
            Operation::Builtin(builtin) => Op::Builtin(builtin, values),
            Operation::Call(function) => Op::Call(self.functions[&function], values),
            Operation::Atomic(op) => Op::Atomic {
                op,
                pointer: values[0],
                value: values[1],
                compare: values.get(2).copied(),
            },
            Operation::Counter { decrement } => Op::Counter { resource: values[0], decrement },
            Operation::Dimensions => {
                Op::Dimensions { resource: values[0], level: values.get(1).copied() }
            }
            Operation::Input(index) => Op::Input(index),
            Operation::Output(index) => Op::Output(index, values[0]),
            Operation::VertexValue { index, vertex, is_output } => {
                Op::VertexValue { index, vertex, is_output }
            }
            Operation::Intrinsic(op) => Op::Intrinsic(op, values),
            Operation::Discard => Op::Discard,
        };
        self.emit(op, ty, span)
    }

    fn texture_read(&mut self, read: &TextureRead<'a>) -> ir::TextureRead {
        let [sampler, compare, offset, clamp, sample] =
            [&read.sampler, &read.compare, &read.offset, &read.clamp, &read.sample]
                .map(|operand| operand.as_ref().map(|operand| self.value(operand)));
        let level = match &read.level {
            Level::Implicit => Level::Implicit,
            Level::Bias(bias) => Level::Bias(self.value(bias)),
            Level::Explicit(level) => Level::Explicit(self.value(level)),
            Level::Gradient(x, y) => Level::Gradient(self.value(x), self.value(y)),
        };
        let (texture, coordinate) = (self.value(&read.texture), self.value(&read.coordinate));
        let kind = read.kind;
        ir::TextureRead {
            kind,
            texture,
            sampler,
            coordinate,
            level,
            compare,
            offset,
            clamp,
            sample,
            asks_residency: read.asks_residency,
        }
    }
}
