//! Builds typed expressions from operands that have been checked, folding constants on the way.

use warpline_diagnostics::Span;
use warpline_shader_ir::{BinaryOp, Constant, ResourceKind};

use super::Checker;
use crate::ast::Name;
use crate::typed::{Access, Expression, Kind, Operation, SlotId, Step, Storage};
use crate::types::{Numeric, Primitive, Shape, Type};

/// What happens, in order, before an expression gives its value.
pub type Steps<'a> = Vec<Step<'a>>;

impl<'a> Checker<'a, '_> {
    pub(super) fn constant(&self, values: &[Constant], ty: Type<'a>, span: Span) -> Expression<'a> {
        Expression::value(Kind::Constant(self.keep_all(values)), ty, span)
    }

    pub(super) fn integer(&self, value: i128, primitive: Primitive, span: Span) -> Expression<'a> {
        self.constant(
            &[Constant::from_integer(primitive.scalar(), value)],
            Type::scalar(primitive),
            span,
        )
    }

    pub(super) fn uint(&self, value: u32, span: Span) -> Expression<'a> {
        self.integer(value.into(), Primitive::Uint, span)
    }

    pub(super) fn operation(
        &self,
        operation: Operation<'a>,
        operands: &[Expression<'a>],
        ty: Type<'a>,
        span: Span,
    ) -> Expression<'a> {
        match self.fold(operation, operands, ty) {
            Some(values) => self.constant(&values, ty, span),
            None => {
                Expression::value(Kind::Operation(operation, self.keep_all(operands)), ty, span)
            }
        }
    }

    /// An operation whose result has the type of its operands.
    pub(super) fn arithmetic(
        &self,
        op: BinaryOp,
        left: Expression<'a>,
        right: Expression<'a>,
    ) -> Expression<'a> {
        self.operation(Operation::Binary(op), &[left, right], left.ty, left.span)
    }

    /// A part of `whole` that starts `first` leaves into it.
    fn part(
        &self,
        whole: Expression<'a>,
        first: Option<u64>,
        kind: Kind<'a>,
        ty: Type<'a>,
    ) -> Expression<'a> {
        let kind = match (whole.constants(), first) {
            (Some(values), Some(first)) => {
                Kind::Constant(&values[first as usize..][..self.measure(ty).leaves as usize])
            }
            _ => kind,
        };
        Expression { kind, ty, ..whole }
    }

    /// The stored member at `index` of a struct.
    pub(super) fn member(&self, whole: Expression<'a>, index: u32) -> Expression<'a> {
        let Type::Struct(id) = whole.ty else { unreachable!("only a struct has members") };
        let members = self.program.members(id);
        let leaves =
            || members[..index as usize].iter().map(|member| self.measure(member.ty).leaves).sum();
        let kind = Kind::Member(self.keep(whole), index);
        self.part(whole, whole.constants().map(|_| leaves()), kind, members[index as usize].ty)
    }

    /// The type that indexing an array, a matrix or a vector gives.
    pub(super) fn element_of(&self, ty: Type<'a>) -> Type<'a> {
        match ty {
            Type::Array(element, _) => *element,
            Type::Numeric(Numeric { primitive, shape: Shape::Matrix(_, columns) }) => {
                Type::numeric(primitive, Shape::Vector(columns))
            }
            Type::Numeric(Numeric { primitive, .. }) => Type::scalar(primitive),
            _ => unreachable!("only arrays, matrices and vectors have elements"),
        }
    }

    /// A constant `index` must be in range.
    pub(super) fn index(&self, whole: Expression<'a>, index: Expression<'a>) -> Expression<'a> {
        let ty = self.element_of(whole.ty);
        let first =
            index.constants().map(|index| index[0].bits.wrapping_mul(self.measure(ty).leaves));
        self.part(whole, first, Kind::Index(self.keep(whole), self.keep(index)), ty)
    }

    /// Components of a scalar, a vector or a matrix, as a scalar or a vector.
    pub(super) fn swizzle(&self, whole: Expression<'a>, components: &[u32]) -> Expression<'a> {
        let primitive = whole.ty.as_numeric().expect("only numbers have components").primitive;
        let (ty, components) =
            (Type::vector(primitive, components.len() as u32), self.keep_all(components));
        if whole.access == Access::Value {
            return self.operation(Operation::Shuffle(components), &[whole], ty, whole.span);
        }
        let repeats =
            (1..components.len()).any(|index| components[..index].contains(&components[index]));
        let access = if repeats { Access::ReadOnly } else { whole.access };
        Expression {
            kind: Kind::Swizzle(self.keep(whole), components),
            ty,
            access,
            span: whole.span,
        }
    }

    /// The struct in a constant buffer; any other expression stays as it is.
    pub(super) fn contents(&self, buffer: Expression<'a>) -> Expression<'a> {
        match block_contents(buffer.ty) {
            Some(ty) => Expression {
                kind: Kind::Contents(self.keep(buffer)),
                ty,
                access: Access::ReadOnly,
                ..buffer
            },
            None => buffer,
        }
    }

    pub(super) fn element(
        &self,
        resource: Expression<'a>,
        index: Expression<'a>,
        ty: Type<'a>,
        span: Span,
    ) -> Expression<'a> {
        let is_writable = matches!(resource.ty, Type::Resource(resource) if resource.writable);
        let access = if is_writable { Access::Writable } else { Access::ReadOnly };
        Expression { kind: Kind::Element(self.keep(resource), self.keep(index)), ty, access, span }
    }

    pub(super) fn note_write(&mut self, place: &Expression<'a>) {
        if let Some(variable) = place.root_variable() {
            self.program.variables[variable.0].is_written = true;
        }
    }

    pub(super) fn assign(
        &mut self,
        target: Expression<'a>,
        value: Expression<'a>,
    ) -> Expression<'a> {
        self.note_write(&target);
        let kind = Kind::Assign { target: self.keep(target), value: self.keep(value) };
        Expression::value(kind, target.ty, target.span.to(value.span))
    }

    /// A pointer through which `place` may be written.
    pub(super) fn address(&mut self, place: Expression<'a>) -> Expression<'a> {
        self.note_write(&place);
        Expression::value(Kind::Address(self.keep(place)), place.ty, place.span)
    }

    pub(super) fn temporary(&mut self, ty: Type<'a>, span: Span) -> Expression<'a> {
        self.new_variable(Name::made_up("temporary", span), ty.into(), Storage::Local)
    }

    fn new_slot(&mut self) -> SlotId {
        self.slots += 1;
        SlotId(self.slots)
    }

    /// Evaluates `value` as the next step, and gives an expression that stands for the result.
    pub(super) fn save_value(
        &mut self,
        steps: &mut Steps<'a>,
        value: Expression<'a>,
    ) -> Expression<'a> {
        if value.constants().is_some() {
            return value;
        }
        let slot = self.new_slot();
        steps.push(Step::Value(slot, value));
        Expression::value(Kind::Slot(slot), value.ty, value.span)
    }

    /// Finds `place`, which is to be written, as the next step.
    pub(super) fn save_place(
        &mut self,
        steps: &mut Steps<'a>,
        place: Expression<'a>,
    ) -> Expression<'a> {
        self.note_write(&place);
        if let Kind::Variable(_) = place.kind {
            return place;
        }
        let slot = self.new_slot();
        steps.push(Step::Place(slot, place));
        Expression { kind: Kind::Slot(slot), ..place }
    }

    pub(super) fn sequence(&self, steps: &[Step<'a>], result: Expression<'a>) -> Expression<'a> {
        match steps {
            [] => result,
            _ => Expression::value(
                Kind::Sequence(self.keep_all(steps), self.keep(result)),
                result.ty,
                result.span,
            ),
        }
    }

    /// `condition ? accept : reject`, which evaluates only the operand that it needs.
    pub(super) fn conditional(&self, operands: [Expression<'a>; 3], span: Span) -> Expression<'a> {
        let [condition, accept, reject] = operands;
        if let Some([holds]) = condition.constants() {
            return Expression {
                access: Access::Value,
                span,
                ..if holds.bits != 0 { accept } else { reject }
            };
        }
        if accept.ty.as_numeric().is_some() && self.is_free(&accept) && self.is_free(&reject) {
            return self.operation(Operation::Select, &operands, accept.ty, span);
        }
        Expression::value(Kind::Conditional(self.keep(operands)), accept.ty, span)
    }

    /// Whether evaluating this when it is not needed is cheaper than a branch, and does no harm.
    pub(super) fn is_free(&self, expression: &Expression<'a>) -> bool {
        let mut budget = 16usize;
        let mut pending = vec![expression];
        while let Some(next) = pending.pop() {
            match next.kind {
                Kind::Constant(_) => continue,
                Kind::Variable(id) if self.program.variables[id.0].storage == Storage::Local => {
                    continue;
                }
                Kind::Contents(Expression { kind: Kind::Resource(_), .. }) => {}
                Kind::Member(whole, _) | Kind::Swizzle(whole, _) => pending.push(whole),
                Kind::Operation(Operation::Binary(BinaryOp::Divide | BinaryOp::Remainder), _) => {
                    return false;
                }
                Kind::Operation(
                    Operation::Construct
                    | Operation::Shuffle(_)
                    | Operation::Unary(_)
                    | Operation::Binary(_)
                    | Operation::Select,
                    operands,
                ) => pending.extend(operands),
                _ => return false,
            }
            let Some(left) = budget.checked_sub(1) else { return false };
            budget = left;
        }
        true
    }
}

/// The struct that a constant buffer of this type holds.
pub fn block_contents(ty: Type) -> Option<Type> {
    use ResourceKind::{ConstantBuffer, PushConstants, ShaderRecord, TextureBuffer};
    match ty {
        Type::Resource(resource)
            if matches!(
                resource.kind,
                ConstantBuffer | TextureBuffer | PushConstants | ShaderRecord
            ) =>
        {
            Some(resource.element)
        }
        _ => None,
    }
}
