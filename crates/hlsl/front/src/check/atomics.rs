//! `Interlocked*`, as functions and as methods of a byte-address buffer.

use warpline_diagnostics::Span;
use warpline_shader_ir::AtomicOp;

use super::Checker;
use super::conversions::settled;
use crate::report::{Result, fail};
use crate::typed::{Expression, Kind, Operation, Step, Storage};
use crate::types::{Numeric, Primitive, Shape, Type};

#[derive(Clone, Copy)]
pub struct Interlocked {
    op: AtomicOp,
    /// Whether the old value can be asked for.
    has_result: bool,
    /// The type that a suffix such as `64` or `FloatBitwise` names.
    primitive: Option<Primitive>,
}

impl Interlocked {
    /// The function of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::method(name).filter(|_| !name.ends_with("64") && !name.ends_with("Float"))
    }

    pub fn method(name: &str) -> Option<Self> {
        let (stem, primitive) = match name.strip_prefix("Interlocked")? {
            "ExchangeFloat" => ("Exchange", Some(Primitive::Float)),
            "CompareStoreFloatBitwise" => ("CompareStore", Some(Primitive::Float)),
            "CompareExchangeFloatBitwise" => ("CompareExchange", Some(Primitive::Float)),
            stem => {
                stem.strip_suffix("64").map_or((stem, None), |stem| (stem, Some(Primitive::Uint64)))
            }
        };
        let op = match stem {
            "Add" => AtomicOp::Add,
            "And" => AtomicOp::And,
            "Or" => AtomicOp::Or,
            "Xor" => AtomicOp::Xor,
            "Min" => AtomicOp::Min,
            "Max" => AtomicOp::Max,
            "Exchange" => AtomicOp::Exchange,
            "CompareStore" | "CompareExchange" => AtomicOp::CompareExchange,
            _ => return None,
        };
        Some(Interlocked { op, has_result: stem != "CompareStore", primitive })
    }

    /// The number of values between the destination and the result.
    fn inputs(self) -> usize {
        1 + usize::from(self.op == AtomicOp::CompareExchange)
    }
}

impl<'a> Checker<'a, '_> {
    /// `buffer.InterlockedAdd(address, ...)`. The value's sign decides that of `Min` and `Max`.
    pub(super) fn interlocked_method(
        &mut self,
        name: &str,
        interlocked: Interlocked,
        buffer: Expression<'a>,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        let [address, value, ..] = *arguments else {
            return fail(span, format!("`{name}` needs an address and a value"));
        };
        let is_signed = matches!(interlocked.op, AtomicOp::Min | AtomicOp::Max)
            && value
                .ty
                .as_numeric()
                .is_some_and(|ty| settled(ty.primitive, &[value]).scalar().is_signed());
        let primitive = match interlocked.primitive {
            None if is_signed => Primitive::Int,
            Some(Primitive::Uint64) if is_signed => Primitive::Int64,
            named => named.unwrap_or(Primitive::Uint),
        };
        let address = self.convert(address, Type::UINT)?;
        let target = self.element(buffer, address, Type::scalar(primitive), span);
        self.interlocked(name, interlocked, &[&[target], &arguments[1..]].concat(), span)
    }

    pub(super) fn interlocked(
        &mut self,
        name: &str,
        interlocked: Interlocked,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        let inputs = interlocked.inputs();
        let least = 1
            + inputs
            + usize::from(
                interlocked.has_result
                    && matches!(interlocked.op, AtomicOp::Exchange | AtomicOp::CompareExchange),
            );
        let most = 1 + inputs + usize::from(interlocked.has_result);
        if !(least..=most).contains(&arguments.len()) {
            let count =
                if least == most { least.to_string() } else { format!("{least} or {most}") };
            return fail(
                span,
                format!("`{name}` takes {count} arguments, not {}", arguments.len()),
            );
        }
        let target = arguments[0];
        self.require_atomic_target(name, interlocked, &target)?;
        let mut steps = Vec::new();
        let address = self.address(target);
        let mut operands = vec![self.save_value(&mut steps, address)];
        for &input in &arguments[1..=inputs] {
            let input = self.convert(input, target.ty)?;
            // The value to compare with is written first, and is the IR's last operand.
            operands.insert(1, self.save_value(&mut steps, input));
        }
        let mut effect =
            self.operation(Operation::Atomic(interlocked.op), &operands, target.ty, span);
        if let Some(&original) = arguments.get(1 + inputs) {
            self.require_writable(&original)?;
            let original = self.save_place(&mut steps, original);
            let old = self.convert(effect, original.ty)?;
            effect = self.assign(original, old);
        }
        steps.push(Step::Evaluate(effect));
        Ok(self.sequence(&steps, Expression::nothing(span)))
    }

    fn require_atomic_target(
        &self,
        name: &str,
        interlocked: Interlocked,
        target: &Expression<'a>,
    ) -> Result<()> {
        self.require_writable(target)?;
        let is_shared = match target.root().kind {
            Kind::Variable(id) => {
                self.program.variables[id.0].storage == Storage::GroupShared
                    || self.body.this.and_then(|this| this.root_variable()) == Some(id)
            }
            kind => matches!(kind, Kind::Element(..) | Kind::Pointee(..)),
        };
        if !is_shared || matches!(target.kind, Kind::BitField { .. }) {
            return fail(
                target.span,
                format!(
                    "`{name}` works only on `groupshared` variables and on writable buffers and textures"
                ),
            );
        }
        let wants_float = interlocked.primitive == Some(Primitive::Float);
        match target.ty {
            Type::Numeric(Numeric { primitive, shape: Shape::Scalar })
                if match primitive {
                    Primitive::Int | Primitive::Uint | Primitive::Int64 | Primitive::Uint64 => {
                        !wants_float
                    }
                    Primitive::Float => wants_float || interlocked.op == AtomicOp::Exchange,
                    _ => false,
                } =>
            {
                Ok(())
            }
            ty => {
                let wanted = if wants_float { "a `float`" } else { "a 32- or 64-bit integer" };
                fail(target.span, format!("`{name}` needs {wanted}, not `{}`", self.describe(ty)))
            }
        }
    }
}
