//! The functions and methods of single stages, of ray tracing and of the namespace `vk`.

use warpline_diagnostics::Span;
use warpline_shader_ir::{Hit, Intrinsic, Payload, RayValue, ResourceKind};

use super::Checker;
use crate::ast::{self, ExpressionKind, Name, Segment};
use crate::predeclared::Predeclared;
use crate::report::{Result, fail};
use crate::symbols::ScopeId;
use crate::typed::{Access, Expression, Kind, Operation, Step, Storage};
use crate::types::{Primitive, ResourceType, Shape, Type};

#[derive(Clone, Copy)]
enum Parameter {
    Uint,
    Float,
    Scene,
    Ray,
    /// Of any type without resources.
    Data(Payload),
}

/// A function or method that is not a query for a [`RayValue`].
fn signature(name: &str, object: Option<Type>) -> Option<(Intrinsic, &'static [Parameter])> {
    use Parameter::*;
    Some(match (object, name) {
        (None, "SetMeshOutputCounts") => (Intrinsic::SetMeshOutputCounts, &[Uint, Uint]),
        (None, "DispatchMesh") => {
            (Intrinsic::DispatchMesh, &[Uint, Uint, Uint, Data(Payload::Mesh)])
        }
        (None, "TraceRay") => {
            (Intrinsic::TraceRay, &[Scene, Uint, Uint, Uint, Uint, Uint, Ray, Data(Payload::Ray)])
        }
        (None, "CallShader") => (Intrinsic::CallShader, &[Uint, Data(Payload::Callable)]),
        (None, "ReportHit") => (Intrinsic::ReportHit, &[Float, Uint, Data(Payload::Attributes)]),
        (None, "GetRenderTargetSampleCount") => (Intrinsic::TargetSampleCount, &[]),
        (None, "GetRenderTargetSamplePosition") => (Intrinsic::TargetSamplePosition, &[Uint]),
        (None, "IgnoreHit") => (Intrinsic::IgnoreHit, &[]),
        (None, "AcceptHitAndEndSearch") => (Intrinsic::AcceptHitAndEndSearch, &[]),
        (Some(Type::Stream(..)), "RestartStrip") => (Intrinsic::RestartStrip, &[]),
        (Some(Type::RayQuery(_)), "TraceRayInline") => {
            (Intrinsic::TraceRayInline, &[Scene, Uint, Uint, Ray])
        }
        (Some(Type::RayQuery(_)), "Proceed") => (Intrinsic::Proceed, &[]),
        (Some(Type::RayQuery(_)), "Abort") => (Intrinsic::Abort, &[]),
        (Some(Type::RayQuery(_)), "CommitNonOpaqueTriangleHit") => (Intrinsic::CommitTriangle, &[]),
        (Some(Type::RayQuery(_)), "CommitProceduralPrimitiveHit") => {
            (Intrinsic::CommitProcedural, &[Float])
        }
        (None, _) => (Intrinsic::ShaderValue(shader_value(name)?), &[]),
        (Some(Type::RayQuery(_)), _) => (query_value(name)?, &[]),
        _ => return None,
    })
}

fn ray_value(name: &str) -> Option<RayValue> {
    Some(match name {
        "RayFlags" => RayValue::Flags,
        "WorldRayOrigin" => RayValue::WorldOrigin,
        "WorldRayDirection" => RayValue::WorldDirection,
        "RayTMin" => RayValue::LeastDistance,
        _ => return None,
    })
}

fn hit_value(name: &str) -> Option<RayValue> {
    Some(match name {
        "ObjectRayOrigin" => RayValue::ObjectOrigin,
        "ObjectRayDirection" => RayValue::ObjectDirection,
        "InstanceIndex" => RayValue::InstanceIndex,
        "InstanceID" => RayValue::InstanceId,
        "GeometryIndex" => RayValue::GeometryIndex,
        "PrimitiveIndex" => RayValue::PrimitiveIndex,
        "ObjectToWorld" | "ObjectToWorld3x4" | "ObjectToWorld4x3" => RayValue::ObjectToWorld,
        "WorldToObject" | "WorldToObject3x4" | "WorldToObject4x3" => RayValue::WorldToObject,
        _ => return None,
    })
}

fn shader_value(name: &str) -> Option<RayValue> {
    match name {
        "DispatchRaysIndex" => Some(RayValue::LaunchIndex),
        "DispatchRaysDimensions" => Some(RayValue::LaunchSize),
        "RayTCurrent" => Some(RayValue::Distance),
        "HitKind" => Some(RayValue::HitKind),
        _ => ray_value(name).or(hit_value(name)),
    }
}

fn query_value(name: &str) -> Option<Intrinsic> {
    let (hit, rest) = match (name.strip_prefix("Candidate"), name.strip_prefix("Committed")) {
        (Some(rest), _) => (Hit::Candidate, rest),
        (_, Some(rest)) => (Hit::Committed, rest),
        _ => return Some(Intrinsic::QueryValue(Hit::Committed, ray_value(name)?)),
    };
    let value = match (hit, rest) {
        (Hit::Candidate, "Type") | (Hit::Committed, "Status") => RayValue::Status,
        (Hit::Candidate, "TriangleRayT") | (Hit::Committed, "RayT") => RayValue::Distance,
        (Hit::Candidate, "ProceduralPrimitiveNonOpaque") => RayValue::IsNonOpaqueProcedural,
        (_, "TriangleBarycentrics") => RayValue::Barycentrics,
        (_, "TriangleFrontFace") => RayValue::IsFrontFace,
        (_, "InstanceContributionToHitGroupIndex") => RayValue::HitGroupOffset,
        _ => hit_value(rest)?,
    };
    Some(Intrinsic::QueryValue(hit, value))
}

fn result_of(op: Intrinsic) -> Type<'static> {
    match op {
        Intrinsic::ShaderValue(value) | Intrinsic::QueryValue(_, value) => match value.scalars() {
            (_, 12) => Type::numeric(Primitive::Float, Shape::Matrix(3, 4)),
            (scalar, length) => Type::vector(Primitive::from_scalar(scalar), length),
        },
        Intrinsic::Proceed | Intrinsic::ReportHit => Type::BOOL,
        Intrinsic::TargetSampleCount => Type::UINT,
        Intrinsic::TargetSamplePosition => Type::vector(Primitive::Float, 2),
        _ => Type::Void,
    }
}

/// The text of a string literal with its escapes resolved.
fn unescaped(text: &str) -> String {
    let mut characters = text.chars();
    let next = || match characters.next()? {
        '\\' => characters.next().map(|escaped| match escaped {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}

impl<'a> Checker<'a, '_> {
    /// The call of the function that `name` stands for in `scope`, if it is one of these.
    pub(super) fn intrinsic_function(
        &mut self,
        scope: Option<ScopeId>,
        segment: &Segment<'a>,
        arguments: &'a [ast::Expression<'a>],
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        let name = segment.name.text;
        match scope.unwrap_or(ScopeId::GLOBAL) {
            ScopeId::VULKAN => self.vulkan_function(segment, arguments, span),
            ScopeId::GLOBAL if name == "Barrier" => self.barrier(arguments, span).map(Some),
            ScopeId::GLOBAL if name == "printf" => self.print(arguments, span).map(Some),
            ScopeId::GLOBAL if let Some(signature) = signature(name, None) => {
                let arguments = self.expressions(arguments)?;
                self.call_intrinsic(name, signature, None, &arguments, span).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn intrinsic_method(
        &mut self,
        object: Expression<'a>,
        name: &str,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        if let (Type::Stream(_, ty), "Append", &[vertex]) = (object.ty, name, arguments) {
            let operands = [object, self.convert(vertex, *ty)?];
            return Ok(self.operation(
                Operation::Intrinsic(Intrinsic::EmitVertex),
                &operands,
                Type::Void,
                span,
            ));
        }
        match signature(name, Some(object.ty)) {
            Some(signature) => self.call_intrinsic(name, signature, Some(object), arguments, span),
            None => self.no_such_method(object, name, arguments, &[], span),
        }
    }

    fn call_intrinsic(
        &mut self,
        name: &str,
        (op, parameters): (Intrinsic, &[Parameter]),
        object: Option<Expression<'a>>,
        arguments: &[Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        if arguments.len() != parameters.len() {
            return fail(
                span,
                format!("`{name}` takes {} argument(s), not {}", parameters.len(), arguments.len()),
            );
        }
        let (mut steps, mut operands, mut write_back) = (Vec::new(), Vec::from_iter(object), None);
        for (parameter, &argument) in parameters.iter().zip(arguments) {
            let ty = match *parameter {
                Parameter::Uint => Type::UINT,
                Parameter::Float => Type::FLOAT,
                Parameter::Scene => Type::Resource(self.keep(ResourceType::read_only(
                    ResourceKind::AccelerationStructure,
                    Type::Void,
                ))),
                Parameter::Ray => {
                    let ray = Segment { name: Name::made_up("RayDesc", span), arguments: None };
                    self.predeclared_type(
                        Predeclared::named("RayDesc").expect("it is predeclared"),
                        &ray,
                    )?
                    .ty
                }
                Parameter::Data(kind) => {
                    let mut argument = self.contents(self.settle(argument));
                    let payload =
                        self.payload(kind, argument.ty, Access::Writable, argument.span)?;
                    if matches!(kind, Payload::Ray | Payload::Callable) {
                        self.require_writable(&argument)?;
                        argument = self.save_place(&mut steps, argument);
                        write_back = Some(self.assign(argument, payload));
                    }
                    match argument.kind {
                        // The variable itself becomes the payload, so that no thread copies it.
                        Kind::Variable(id)
                            if kind == Payload::Mesh
                                && self.program.variables[id.0].storage == Storage::GroupShared =>
                        {
                            self.body.mesh_payload = Some(id)
                        }
                        _ => steps.push(Step::Evaluate(self.assign(payload, argument))),
                    }
                    operands.push(payload);
                    continue;
                }
            };
            let value = self.convert(argument, ty)?;
            operands.push(self.save_value(&mut steps, value));
        }
        let mut result = self.operation(Operation::Intrinsic(op), &operands, result_of(op), span);
        if name.ends_with("4x3") {
            let transposed = Operation::Shuffle(&[0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11]);
            result = self.operation(
                transposed,
                &[result],
                Type::numeric(Primitive::Float, Shape::Matrix(4, 3)),
                span,
            );
        }
        if let Some(write_back) = write_back {
            steps.extend([result, write_back].map(Step::Evaluate));
            result = Expression::nothing(span);
        }
        Ok(self.sequence(&steps, result))
    }

    /// The place through which a value of type `ty` passes between shaders.
    pub(super) fn payload(
        &mut self,
        kind: Payload,
        ty: Type<'a>,
        access: Access,
        span: Span,
    ) -> Result<Expression<'a>> {
        const LARGEST_MESH_PAYLOAD: u32 = 16384;
        if !matches!(ty, Type::Struct(_))
            && (!self.options.spirv || ty.innermost().as_numeric().is_none())
        {
            return fail(span, format!("this must be a struct, not `{}`", self.describe(ty)));
        }
        let size = self.size_of(ty, span)?;
        if kind == Payload::Mesh && size > LARGEST_MESH_PAYLOAD {
            return fail(
                span,
                format!("the payload has {size} bytes; {LARGEST_MESH_PAYLOAD} are allowed"),
            );
        }
        Ok(Expression { kind: Kind::Payload(kind), ty, access, span })
    }

    /// The initial value of a type that holds ray queries.
    pub(super) fn new_queries(&mut self, ty: Type<'a>, span: Span) -> Result<Expression<'a>> {
        let leaf = |ty: Type<'a>| match ty {
            Type::RayQuery(flags) => {
                self.operation(Operation::Intrinsic(Intrinsic::NewQuery(flags)), &[], ty, span)
            }
            _ => self.operation(Operation::Zero, &[], ty, span),
        };
        let leaves: Vec<_> = self.leaf_types(ty, span)?.into_iter().map(leaf).collect();
        Ok(self.operation(Operation::Construct, &leaves, ty, span))
    }

    fn print(
        &mut self,
        arguments: &'a [ast::Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        let [ast::Expression { kind: ExpressionKind::String(format), .. }, rest @ ..] = arguments
        else {
            return fail(span, "the format of `printf` must be a string literal");
        };
        let (mut operands, mut lengths) = (Vec::new(), Vec::new());
        for value in self.expressions(rest)? {
            match value.ty.as_numeric().map(|ty| ty.shape) {
                Some(shape @ (Shape::Scalar | Shape::Vector(_))) => lengths.push(shape.count()),
                _ => return fail(value.span, "`printf` takes scalars and vectors"),
            }
            operands.push(self.settle(value));
        }
        self.program.formats.push((unescaped(format), lengths));
        let op = Intrinsic::Print(self.program.formats.len() - 1);
        Ok(self.operation(Operation::Intrinsic(op), &operands, Type::Void, span))
    }

    fn vulkan_function(
        &mut self,
        segment: &Segment<'a>,
        arguments: &'a [ast::Expression<'a>],
        span: Span,
    ) -> Result<Option<Expression<'a>>> {
        match (segment.name.text, arguments) {
            ("ext_execution_mode", _) => self.inline_mode(arguments, false, span).map(Some),
            ("ext_execution_mode_id", _) => self.inline_mode(arguments, true, span).map(Some),
            ("ReadClock", _) => match arguments {
                [scope] if let number @ (1 | 3) = self.constant_integer(scope)? => {
                    let read = Operation::Intrinsic(Intrinsic::ReadClock(number as u32));
                    Ok(Some(self.operation(read, &[], Type::scalar(Primitive::Uint64), span)))
                }
                _ => fail(span, "a clock belongs to `vk::DeviceScope` or `vk::SubgroupScope`"),
            },
            _ => self.address_function(segment, arguments, span),
        }
    }

    fn barrier(
        &mut self,
        arguments: &'a [ast::Expression<'a>],
        span: Span,
    ) -> Result<Expression<'a>> {
        const UAV_MEMORY: i128 = 1;
        let [memory, semantics] = self.expressions(arguments)?[..] else {
            return fail(
                span,
                "write `Barrier(MEMORY, SEMANTICS)`, with flags or a resource as the memory",
            );
        };
        let memory = match memory.ty {
            Type::Resource(resource) if resource.writable => UAV_MEMORY,
            _ => self.integer_value(memory)?,
        };
        let [memory, semantics] =
            [memory, self.integer_value(semantics)?].map(|it| it.try_into().unwrap_or(u32::MAX));
        Ok(self.operation(
            Operation::Intrinsic(Intrinsic::Barrier { memory, semantics }),
            &[],
            Type::Void,
            span,
        ))
    }
}
