//! The operations of single stages and of ray tracing.

use warpline_diagnostics::Diagnostic;
use warpline_shader_ir::flat::{self, Handle, Op};
use warpline_shader_ir::{Hit, Intrinsic, QUERY_FLAG_BITS, RayValue, Stage};

use super::{Lowered, Lowering};
use crate::llvm::{Instruction, Operation, TypeId, Value};
use crate::operations::DxOp;
use crate::resources::llvm_type;

impl Lowering<'_> {
    /// Direct3D wants one call of `DispatchMesh` on every path, and at most one of `SetMeshOutputCounts`.
    pub(super) fn check_mesh_calls(&self) -> Lowered<()> {
        let is_call = |op: &Op| {
            matches!(
                op,
                Op::Intrinsic { op: Intrinsic::DispatchMesh | Intrinsic::SetMeshOutputCounts, .. }
            )
        };
        let (mut calls, mut writes) = (Vec::new(), false);
        self.shader.body.for_each_instruction(&mut |instruction| {
            calls.extend(is_call(&instruction.op).then_some(instruction.span));
            writes |= matches!(instruction.op, Op::Output { .. }) && calls.is_empty();
        });
        let is_unconditional = self
            .shader
            .body
            .statements
            .iter()
            .any(|it| matches!(it, flat::Statement::Instruction(it) if is_call(&it.op)));
        match (self.entry.stage, &calls[..]) {
            (_, &[first, second, ..]) => {
                Err(Diagnostic::error("Direct3D allows only one such call in a shader")
                    .at(second)
                    .label(first, "this is the first"))
            }
            (Stage::Amplification, _) if !is_unconditional => {
                self.refuse("Direct3D needs a call of `DispatchMesh` that every path reaches")
            }
            (Stage::Mesh, _) if writes => {
                self.refuse("`SetMeshOutputCounts` must come before the outputs are written")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn intrinsic(
        &mut self,
        op: Intrinsic,
        resources: &[Handle],
        operands: &[flat::Value],
    ) -> Lowered<Vec<Value>> {
        let (mut arguments, mut overload) = (self.values(operands), TypeId::VOID);
        for handle in resources {
            if self.is_payload(handle) {
                overload = self.payload_type(handle.resource);
                arguments.push(self.payloads[&handle.resource]);
            } else {
                arguments.insert(op.takes_query().into(), self.handle(handle)?);
            }
        }
        if op.takes_query() {
            arguments[0] = self.query(arguments[0].bits().expect("a query is a constant") as u32);
        }
        let (op, result) = match op {
            Intrinsic::EmitVertex | Intrinsic::RestartStrip => {
                arguments[0] =
                    Value::i8(arguments[0].bits().expect("a stream is a constant") as u8);
                (
                    if op == Intrinsic::EmitVertex { DxOp::EmitStream } else { DxOp::CutStream },
                    TypeId::VOID,
                )
            }
            Intrinsic::SetMeshOutputCounts => (DxOp::SetMeshOutputCounts, TypeId::VOID),
            Intrinsic::DispatchMesh => (DxOp::DispatchMesh, TypeId::VOID),
            Intrinsic::TraceRay => (DxOp::TraceRay, TypeId::VOID),
            Intrinsic::CallShader => (DxOp::CallShader, TypeId::VOID),
            Intrinsic::ReportHit => (DxOp::ReportHit, TypeId::I1),
            Intrinsic::IgnoreHit => return Ok(self.terminate(DxOp::IgnoreHit)),
            Intrinsic::AcceptHitAndEndSearch => {
                return Ok(self.terminate(DxOp::AcceptHitAndEndSearch));
            }
            Intrinsic::TraceRayInline => (DxOp::TraceRayInline, TypeId::VOID),
            Intrinsic::Proceed => {
                overload = TypeId::I1;
                (DxOp::Proceed, TypeId::I1)
            }
            Intrinsic::Abort => (DxOp::Abort, TypeId::VOID),
            Intrinsic::CommitTriangle => (DxOp::CommitTriangle, TypeId::VOID),
            Intrinsic::CommitProcedural => (DxOp::CommitProcedural, TypeId::VOID),
            Intrinsic::TargetSampleCount => (DxOp::TargetSampleCount, TypeId::I32),
            Intrinsic::SamplePosition | Intrinsic::TargetSamplePosition => {
                let op = if resources.is_empty() {
                    DxOp::TargetSamplePosition
                } else {
                    DxOp::SamplePosition
                };
                let ty = self.builder.module.struct_type("dx.types.SamplePos", &[TypeId::FLOAT; 2]);
                let position = self.builder.call(op, overload, ty, &arguments);
                return Ok(self.builder.fields(position, 2));
            }
            Intrinsic::ShaderValue(value) => {
                return Ok(self.ray_value(shader_getter(value), value, &[]));
            }
            Intrinsic::QueryValue(hit, value) => {
                return Ok(self.ray_value(
                    query_getters(value)[usize::from(hit == Hit::Committed)],
                    value,
                    &arguments,
                ));
            }
            _ => unreachable!("DXIL never sees {op:?}"),
        };
        Ok(vec![self.builder.call(op, overload, result, &arguments)])
    }

    fn query(&mut self, number: u32) -> Value {
        *self.queries.entry(number).or_insert_with(|| {
            let flags = [Value::i32(number % (1 << QUERY_FLAG_BITS))];
            let call = self.builder.prepare_call(
                DxOp::AllocateRayQuery,
                TypeId::VOID,
                TypeId::I32,
                &flags,
            );
            self.builder.push_to_prologue(call)
        })
    }

    /// Calls an operation that ends the shader. A branch around it keeps what follows reachable.
    fn terminate(&mut self, op: DxOp) -> Vec<Value> {
        let blocks = [self.builder.new_block(), self.builder.new_block()];
        self.builder.branch(Some(Value::bool(true)), &blocks, None);
        self.builder.enter(blocks[0]);
        self.builder.call(op, TypeId::VOID, TypeId::VOID, &[]);
        self.builder.push(Instruction::new(Operation::Unreachable, TypeId::VOID, Vec::new()));
        self.builder.enter(blocks[1]);
        Vec::new()
    }

    fn ray_value(&mut self, op: DxOp, value: RayValue, query: &[Value]) -> Vec<Value> {
        let (scalar, count) = value.scalars();
        let read = |index: u32| {
            let place = match count {
                1 => vec![],
                12 => vec![Value::i32(index / 4), Value::i8(index as u8 % 4)],
                _ => vec![Value::i8(index as u8)],
            };
            self.builder.call(op, llvm_type(scalar), llvm_type(scalar), &[query, &place].concat())
        };
        (0..count).map(read).collect()
    }
}

fn shader_getter(value: RayValue) -> DxOp {
    match value {
        RayValue::LaunchIndex => DxOp::DispatchRaysIndex,
        RayValue::LaunchSize => DxOp::DispatchRaysDimensions,
        RayValue::Flags => DxOp::RayFlags,
        RayValue::WorldOrigin => DxOp::WorldRayOrigin,
        RayValue::WorldDirection => DxOp::WorldRayDirection,
        RayValue::LeastDistance => DxOp::RayTMin,
        RayValue::Distance => DxOp::RayTCurrent,
        RayValue::ObjectOrigin => DxOp::ObjectRayOrigin,
        RayValue::ObjectDirection => DxOp::ObjectRayDirection,
        RayValue::InstanceIndex => DxOp::InstanceIndex,
        RayValue::InstanceId => DxOp::InstanceId,
        RayValue::GeometryIndex => DxOp::GeometryIndex,
        RayValue::PrimitiveIndex => DxOp::PrimitiveIndex,
        RayValue::ObjectToWorld => DxOp::ObjectToWorld,
        RayValue::WorldToObject => DxOp::WorldToObject,
        RayValue::HitKind => DxOp::HitKind,
        _ => unreachable!("only a ray query knows {value:?}"),
    }
}

/// For the candidate, and for the committed hit.
fn query_getters(value: RayValue) -> [DxOp; 2] {
    use DxOp::*;
    match value {
        RayValue::Flags => [QueryFlags; 2],
        RayValue::WorldOrigin => [QueryOrigin; 2],
        RayValue::WorldDirection => [QueryDirection; 2],
        RayValue::LeastDistance => [QueryTMin; 2],
        RayValue::IsNonOpaqueProcedural => [CandidateNonOpaque; 2],
        RayValue::Distance => [CandidateT, CommittedT],
        RayValue::ObjectOrigin => [CandidateOrigin, CommittedOrigin],
        RayValue::ObjectDirection => [CandidateDirection, CommittedDirection],
        RayValue::InstanceIndex => [CandidateInstanceIndex, CommittedInstanceIndex],
        RayValue::InstanceId => [CandidateInstanceId, CommittedInstanceId],
        RayValue::GeometryIndex => [CandidateGeometryIndex, CommittedGeometryIndex],
        RayValue::PrimitiveIndex => [CandidatePrimitiveIndex, CommittedPrimitiveIndex],
        RayValue::HitGroupOffset => [CandidateHitGroupOffset, CommittedHitGroupOffset],
        RayValue::ObjectToWorld => [CandidateObjectToWorld, CommittedObjectToWorld],
        RayValue::WorldToObject => [CandidateWorldToObject, CommittedWorldToObject],
        RayValue::Barycentrics => [CandidateBarycentrics, CommittedBarycentrics],
        RayValue::IsFrontFace => [CandidateFrontFace, CommittedFrontFace],
        RayValue::Status => [CandidateType, CommittedStatus],
        _ => unreachable!("a ray query does not know {value:?}"),
    }
}
