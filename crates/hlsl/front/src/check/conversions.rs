//! Implicit conversions, what they cost an overload, and casts.

use warpline_diagnostics::Span;
use warpline_shader_ir::ResourceKind;

use super::Checker;
use super::nodes::block_contents;
use crate::report::{Result, error, fail};
use crate::symbols::{Entity, Overload};
use crate::typed::{Access, Expression, FunctionId, Kind, Operation, Step};
use crate::types::{Numeric, Primitive, Shape, Type};

/// The faults of a conversion, from the least to the worst. An overload's cost is the sum over its
/// arguments, and any number of one fault is cheaper than one of the next.
#[derive(Clone, Copy)]
enum Fault {
    /// Only breaks ties: a literal becomes other than `int` or `float`, or components are regrouped.
    Slight,
    Splat,
    Widening,
    ToSigned,
    ToUnsigned,
    /// The target cannot hold what the two types would meet in.
    Narrowing,
    /// The source changes its kind of number.
    Recast,
    Truncation,
}

impl Fault {
    const fn cost(self) -> u64 {
        1 << (7 * self as u32)
    }
}

/// The highest cost of a call whose arguments match exactly, but for the types of literals.
pub const EXACT: u64 = Fault::Splat.cost() - 1;

fn numeric_cost(from: Numeric, to: Numeric) -> Option<u64> {
    let (source, target) = (from.primitive, to.primitive);
    let met = source.combine(target);
    let differ_in_sign_only =
        |a: Primitive, b: Primitive| a.is_integer() && b.is_integer() && a.rank() == b.rank();
    let same_kind = met.is_float() == source.is_float() && source != Primitive::Bool;
    let faults = [
        (from.shape.count() < to.shape.count()).then_some(Fault::Splat),
        (from.shape.count() > to.shape.count()).then_some(Fault::Truncation),
        (from.shape != to.shape).then_some(Fault::Slight),
        match target {
            _ if target == met => None,
            _ if differ_in_sign_only(target, met) => Some(Fault::ToSigned),
            _ => Some(Fault::Narrowing),
        },
        match source {
            _ if source == met => None,
            _ if !same_kind => Some(Fault::Recast),
            _ if source.is_literal() => {
                (!matches!(met, Primitive::Int | Primitive::Float)).then_some(Fault::Slight)
            }
            _ if differ_in_sign_only(source, met) => Some(Fault::ToUnsigned),
            _ => Some(Fault::Widening),
        },
    ];
    from.shape.converts_to(to.shape).then(|| faults.into_iter().flatten().map(Fault::cost).sum())
}

impl<'a> Checker<'a, '_> {
    /// What it costs to convert implicitly, or `None` if that is not allowed.
    pub(super) fn conversion_cost(&self, from: Type<'a>, to: Type<'a>) -> Option<u64> {
        let is_aggregate = |ty| matches!(ty, Type::Struct(_) | Type::Array(..));
        match (from, to) {
            _ if from == to => Some(0),
            (Type::Numeric(from), Type::Numeric(to)) => numeric_cost(from, to),
            (Type::Enum(enumeration), Type::Numeric(to)) if !enumeration.scoped => {
                Some(numeric_cost(from.as_numeric()?, to)? + Fault::Widening.cost())
            }
            (Type::HeapEntry { sampler }, Type::Resource(resource)) => {
                (sampler == matches!(resource.kind, ResourceKind::Sampler { .. })).then_some(0)
            }
            (Type::Resource(_), Type::Struct(_)) => self.conversion_cost(block_contents(from)?, to),
            (Type::Struct(derived), Type::Struct(base))
                if let Some(path) = self.path_to_base(derived, base) =>
            {
                Some(Fault::Widening.cost() * path.len() as u64)
            }
            (Type::Struct(_), _) if self.conversion_operator(from, to).is_some() => {
                Some(Fault::Truncation.cost() << 6)
            }
            // Aggregates of the same scalars are interchangeable; since HLSL 2021, only arrays.
            _ if is_aggregate(from) && is_aggregate(to) => {
                let are_arrays =
                    matches!((from, to), (Type::Array(_, Some(_)), Type::Array(_, Some(_))))
                        && from.innermost().as_numeric().is_some();
                let leaves = |ty| {
                    let scalar = |leaf: Type<'a>| {
                        leaf.as_numeric().map_or(leaf, |leaf| {
                            Type::scalar(Primitive::from_scalar(leaf.primitive.scalar()))
                        })
                    };
                    Some(Vec::from_iter(
                        self.leaf_types(ty, Span::default()).ok()?.into_iter().map(scalar),
                    ))
                };
                let is_unbounded = [from, to].iter().any(|ty| matches!(ty, Type::Array(_, None)));
                ((are_arrays || self.options.language_version < 2021)
                    && !is_unbounded
                    && leaves(from)? == leaves(to)?)
                .then_some(Fault::Recast.cost())
            }
            _ => None,
        }
    }

    /// The `operator T()` of a struct that leads to `to` most cheaply.
    fn conversion_operator(&self, from: Type<'a>, to: Type<'a>) -> Option<FunctionId> {
        let Type::Struct(id) = from else { return None };
        let Entity::Functions(overloads) = self.member_of(self.structs[id.0].scope, "operator")?
        else {
            return None;
        };
        let candidate = |overload: &Overload| {
            let Overload::Function(id) = *overload else { return None };
            match (self.signatures[id.0].result.ty, to) {
                (Type::Numeric(result), Type::Numeric(to)) => {
                    Some((numeric_cost(result, to)?, id.0))
                }
                (result, _) => (result == to).then_some((0, id.0)),
            }
        };
        overloads.iter().filter_map(candidate).min().map(|(_, id)| FunctionId(id))
    }

    /// Converts implicitly.
    pub(super) fn convert(
        &mut self,
        value: Expression<'a>,
        to: Type<'a>,
    ) -> Result<Expression<'a>> {
        if value.ty == to {
            return Ok(value);
        }
        self.complete(to, value.span)?;
        if self.conversion_cost(value.ty, to).is_none() {
            let (from_name, to_name) = (self.describe(value.ty), self.describe(to));
            let mut diagnostic =
                error(value.span, format!("cannot convert `{from_name}` to `{to_name}`"));
            if self.cast(value, to, value.span).is_ok() {
                diagnostic = diagnostic.help(format!("a cast can: `({to_name})`"));
            }
            return Err(diagnostic.into());
        }
        if let (Type::Numeric(from), Type::Numeric(target)) = (value.ty, to)
            && target.shape.count() < from.shape.count()
        {
            let message = format!(
                "implicit truncation from `{}` to `{}`",
                self.describe(value.ty),
                self.describe(to)
            );
            self.report.warn("conversion", value.span, message);
        }
        self.cast(value, to, value.span)
    }

    /// `(to)value`. It stays a place if it only names a base class or a vector's first components.
    pub(super) fn cast(
        &mut self,
        value: Expression<'a>,
        to: Type<'a>,
        span: Span,
    ) -> Result<Expression<'a>> {
        let from = value.ty;
        let converted = match (from, to) {
            _ if from == to => Some(value),
            (Type::Numeric(source @ Numeric { shape: Shape::Vector(length), .. }), _)
                if let Some(kept) =
                    (1..length).find(|&kept| to == Type::vector(source.primitive, kept)) =>
            {
                Some(self.swizzle(value, &[0, 1, 2][..kept as usize]))
            }
            (_, Type::Void) => {
                let steps = [Step::Evaluate(value)];
                Some(self.sequence(&steps, Expression::nothing(span)))
            }
            _ if let (Some(source), Some(target)) = (from.as_numeric(), to.as_numeric()) => source
                .shape
                .converts_to(target.shape)
                .then(|| Expression { ty: to, ..self.convert_numeric(value, target) }),
            _ if let Some(cast) = self.pointer_cast(value, to)? => Some(cast),
            (Type::HeapEntry { sampler }, _) => self.conversion_cost(from, to).map(|_| {
                let heap = self.heap(to, sampler, span);
                self.index(heap, Expression { ty: Type::UINT, ..value })
            }),
            (Type::Resource(_), _) if block_contents(from).is_some() => {
                return self.cast(self.contents(value), to, span);
            }
            (Type::Struct(derived), Type::Struct(base))
                if let Some(path) = self.path_to_base(derived, base) =>
            {
                Some(path.into_iter().fold(value, |whole, index| self.member(whole, index)))
            }
            _ if let Some(operator) = self.conversion_operator(from, to) => {
                let result = self.call_function(operator, Some(value), &[], span)?;
                return self.cast(result, to, span);
            }
            _ => self.flat_cast(value, to, span)?,
        };
        match converted {
            Some(converted) => Ok(Expression { span, ..converted }),
            None => fail(
                span,
                format!("cannot cast `{}` to `{}`", self.describe(from), self.describe(to)),
            ),
        }
    }

    /// A cast to or from an aggregate: one scalar fills it, and otherwise leaves are taken in order.
    fn flat_cast(
        &mut self,
        value: Expression<'a>,
        to: Type<'a>,
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        if value.ty == Type::Void || matches!(value.ty, Type::Array(_, None)) {
            return Ok(None);
        }
        self.require_storable(to, span)?;
        let is_scalar = value.ty.as_numeric().is_some_and(|numeric| numeric.shape.count() == 1);
        let is_zero = is_scalar && value.constants().is_some_and(|values| values[0].bits == 0);
        let measure = self.measure(to);
        let holds_other = || {
            self.leaf_types(to, span)
                .is_ok_and(|leaves| leaves.iter().any(|leaf| leaf.as_numeric().is_none()))
        };
        if is_zero && (measure.leaves > 256 || holds_other()) {
            let is_resource = matches!(to.innermost(), Type::Resource(_));
            return Ok((!is_resource).then(|| self.operation(Operation::Zero, &[], to, span)));
        }
        let value = if value.constants().is_some() { value } else { self.settle(value) };
        let (sources, targets) = (self.leaf_types(value.ty, span)?, self.leaf_types(to, span)?);
        let chosen: Vec<u32> =
            (0..targets.len() as u32).map(|leaf| if is_scalar { 0 } else { leaf }).collect();
        let fits = |(&leaf, &target): (&u32, &Type<'a>)| {
            sources.get(leaf as usize).is_some_and(|&source| leaf_converts(source, target))
        };
        let fits = chosen.iter().zip(&targets).all(fits);
        Ok(fits.then(|| {
            self.operation(Operation::Shuffle(self.keep_all(&chosen)), &[value], to, span)
        }))
    }

    /// Converts between numbers whose shapes allow it.
    pub(super) fn convert_numeric(&self, value: Expression<'a>, to: Numeric) -> Expression<'a> {
        let from = value.ty.as_numeric().expect("the caller checked that this is a number");
        let (ty, span) = (Type::Numeric(to), value.span);
        if from == to
            || (from.shape == to.shape && from.primitive.scalar() == to.primitive.scalar())
        {
            return Expression { ty, access: Access::Value, ..value };
        }
        // In `b ? 1 : 0` the literals take the wanted type, so no 64-bit value is left to run.
        if from.primitive.is_literal() && from.primitive != to.primitive {
            let arm = |arm| self.convert_numeric(arm, Numeric { shape: from.shape, ..to });
            let chosen = match value.kind {
                Kind::Conditional(&[condition, accept, reject]) => {
                    Some(self.conditional([condition, arm(accept), arm(reject)], span))
                }
                Kind::Operation(Operation::Select, &[condition, accept, reject]) => {
                    let operands = [condition, arm(accept), arm(reject)];
                    Some(self.operation(Operation::Select, &operands, operands[1].ty, span))
                }
                Kind::Sequence(steps, result) => Some(self.sequence(steps, arm(*result))),
                _ => None,
            };
            if let Some(chosen) = chosen {
                return self.convert_numeric(chosen, to);
            }
        }
        if from.shape.count() == to.shape.count() {
            return self.operation(Operation::Construct, &[value], ty, span);
        }
        let components = self.keep_all(&from.shape.components_for(to.shape));
        self.operation(Operation::Shuffle(components), &[value], ty, span)
    }

    /// Gives a literal the type that it has when nothing else decides.
    pub(super) fn settle(&self, value: Expression<'a>) -> Expression<'a> {
        match value.ty {
            Type::Numeric(Numeric { primitive, shape }) if primitive.is_literal() => self
                .convert_numeric(value, Numeric { primitive: settled(primitive, &[value]), shape }),
            _ => value,
        }
    }

    /// Converts to one `bool`.
    pub(super) fn truth(&mut self, value: Expression<'a>) -> Result<Expression<'a>> {
        match value.ty {
            Type::Numeric(Numeric { shape, .. }) if shape.count() > 1 => {
                let message =
                    format!("a condition must be a scalar, not `{}`", self.describe(value.ty));
                Err(error(value.span, message).help("use `any()` or `all()`").into())
            }
            Type::Pointer(_) => self.cast(value, Type::BOOL, value.span),
            _ => self.convert(value, Type::BOOL),
        }
    }
}

pub fn leaf_converts<'a>(from: Type<'a>, to: Type<'a>) -> bool {
    from == to || (from.as_numeric().is_some() && to.as_numeric().is_some())
}

/// `float`, or the first of `int`, `uint` and `int64_t` that holds all the literals in `values`.
pub fn settled(primitive: Primitive, values: &[Expression]) -> Primitive {
    fn all_fit<T: TryFrom<i128>>(value: &Expression) -> bool {
        match value.kind {
            _ if !value.ty.is_literal() => true,
            Kind::Constant(numbers) => {
                numbers.iter().all(|number| T::try_from(number.to_integer()).is_ok())
            }
            Kind::Conditional(operands) => operands.iter().all(all_fit::<T>),
            Kind::Operation(_, operands) => operands.iter().all(all_fit::<T>),
            _ => true,
        }
    }
    match primitive {
        Primitive::LiteralFloat => Primitive::Float,
        Primitive::LiteralInt if values.iter().all(all_fit::<i32>) => Primitive::Int,
        Primitive::LiteralInt if values.iter().all(all_fit::<u32>) => Primitive::Uint,
        Primitive::LiteralInt => Primitive::Int64,
        _ => primitive,
    }
}
