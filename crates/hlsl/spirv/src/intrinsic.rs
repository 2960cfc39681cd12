//! The operations of single stages, of ray tracing and of Vulkan alone.

use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};
use warpline_shader_ir::flat::{Barrier, Handle, Value};
use warpline_shader_ir::{Hit, Intrinsic, QUERY_FLAG_BITS, RayValue, Scalar};

use crate::function::{Result, Translator};
use crate::writer::Id;

/// `RAY_FLAG_SKIP_TRIANGLES` and `RAY_FLAG_SKIP_PROCEDURAL_PRIMITIVES`.
const SKIPPING_FLAGS: u32 = 0x300;

impl Translator<'_> {
    pub fn intrinsic(
        &mut self,
        op: Intrinsic,
        resources: &[Handle],
        operands: &[Value],
        scalar: Scalar,
    ) -> Result<Vec<Id>> {
        if let Intrinsic::Inline(index)
        | Intrinsic::InlineBuiltIn(index)
        | Intrinsic::InlineOutput(index) = op
        {
            return self.inline(&self.module.inline[index], resources, operands);
        }
        if op.takes_query() {
            return self.query_operation(op, resources, operands);
        }
        let mut ids = self.ids(operands);
        let payload = match op {
            Intrinsic::DispatchMesh
            | Intrinsic::TraceRay
            | Intrinsic::CallShader
            | Intrinsic::ReportHit => {
                self.payload_variable(resources[resources.len() - 1].resource)?
            }
            _ => 0,
        };
        match op {
            Intrinsic::EmitVertex | Intrinsic::RestartStrip => {
                let ops = if op == Intrinsic::EmitVertex {
                    [Op::EmitVertex, Op::EmitStreamVertex]
                } else {
                    [Op::EndPrimitive, Op::EndStreamPrimitive]
                };
                let has_streams = usize::from(self.entry.primitives.streams > 1);
                if has_streams == 1 {
                    self.writer.capability(Capability::GeometryStreams);
                }
                self.writer.effect(ops[has_streams], &ids[..has_streams]);
            }
            Intrinsic::SetMeshOutputCounts => self.writer.effect(Op::SetMeshOutputsEXT, &ids),
            Intrinsic::DispatchMesh => {
                self.barrier(Barrier {
                    group_memory: true,
                    device_memory: false,
                    synchronize: true,
                });
                ids.push(payload);
                self.terminate(Op::EmitMeshTasksEXT, &ids);
            }
            Intrinsic::TraceRay => {
                self.allow_flags(operands[0], 0);
                let (scene, ray) = (self.load_descriptor(resources[0])?, self.ray(&ids[5..]));
                self.writer
                    .effect(Op::TraceRayKHR, &[&[scene], &ids[..5], &ray, &[payload]].concat());
            }
            Intrinsic::CallShader => self.writer.effect(Op::ExecuteCallableKHR, &[ids[0], payload]),
            Intrinsic::ReportHit => {
                return Ok(vec![self.writer.scalar_op(Op::ReportIntersectionKHR, scalar, &ids)]);
            }
            Intrinsic::IgnoreHit => self.terminate(Op::IgnoreIntersectionKHR, &[]),
            Intrinsic::AcceptHitAndEndSearch => self.terminate(Op::TerminateRayKHR, &[]),
            Intrinsic::ShaderValue(value) => {
                let ty = self.ray_value_type(value);
                let variable =
                    self.whole_built_in(StorageClass::Input, built_in_of(value) as u32, ty, false);
                let whole = self.writer.load_variable(ty, variable);
                return Ok(self.ray_scalars(value, whole));
            }
            Intrinsic::Print(format) => self.print(format, operands),
            Intrinsic::ReadClock(scope) => {
                self.writer.capability(Capability::ShaderClockKHR);
                let scope = self.writer.u32(scope);
                return Ok(vec![self.writer.scalar_op(Op::ReadClockKHR, scalar, &[scope])]);
            }
            Intrinsic::Reload => return Ok(self.reload(operands[0], scalar)),
            _ => unreachable!("{op:?} belongs to a ray query"),
        }
        Ok(Vec::new())
    }

    fn print(&mut self, format: usize, mut values: &[Value]) {
        const DEBUG_PRINTF: u32 = 1;
        let (text, lengths) = &self.module.formats[format];
        let mut operands = vec![
            self.writer.import("NonSemantic.DebugPrintf"),
            DEBUG_PRINTF,
            self.writer.string(text),
        ];
        for &length in lengths {
            let argument =
                values.split_off(..length as usize).expect("each argument has its scalars");
            operands.push(self.vector(argument));
        }
        let void = self.writer.ty(Op::TypeVoid, &[]);
        self.writer.op(Op::ExtInst, void, &operands);
    }

    /// The origin, least distance, direction and greatest distance, from their eight scalars.
    fn ray(&mut self, ids: &[Id]) -> [Id; 4] {
        [
            self.writer.compose(Scalar::F32, &ids[..3]),
            ids[3],
            self.writer.compose(Scalar::F32, &ids[4..7]),
            ids[7],
        ]
    }

    fn allow_flags(&mut self, flags: Value, fixed: u32) {
        if self
            .shader
            .constant(flags)
            .is_none_or(|flags| (flags.bits as u32 | fixed) & SKIPPING_FLAGS != 0)
        {
            self.writer.capability(Capability::RayTraversalPrimitiveCullingKHR);
        }
    }

    fn ray_value_type(&mut self, value: RayValue) -> Id {
        match value.scalars() {
            (scalar, 12) => {
                let column = self.writer.vector(scalar, 3);
                self.writer.ty(Op::TypeMatrix, &[column, 4])
            }
            (scalar, count) => self.writer.vector(scalar, count),
        }
    }

    fn ray_scalars(&mut self, value: RayValue, whole: Id) -> Vec<Id> {
        match value.scalars() {
            (scalar, 12) => (0..12)
                .map(|index| {
                    self.writer.scalar_op(
                        Op::CompositeExtract,
                        scalar,
                        &[whole, index % 4, index / 4],
                    )
                })
                .collect(),
            (scalar, count) => self.writer.split(scalar, whole, count),
        }
    }

    fn query_number(&self, query: Value) -> u32 {
        self.shader.constant(query).expect("a query is a constant").bits as u32
    }

    /// A ray query's variable, and the type that it holds.
    pub fn query_variable(&mut self, query: Value) -> (Id, Id) {
        self.writer.capability(Capability::RayQueryKHR);
        let (ty, number) = (self.writer.ty(Op::TypeRayQueryKHR, &[]), self.query_number(query));
        (
            *self
                .queries
                .entry(number)
                .or_insert_with(|| self.writer.variable(StorageClass::Function, ty, None)),
            ty,
        )
    }

    fn query_operation(
        &mut self,
        op: Intrinsic,
        resources: &[Handle],
        operands: &[Value],
    ) -> Result<Vec<Id>> {
        let (number, (query, _)) =
            (self.query_number(operands[0]), self.query_variable(operands[0]));
        let ids = self.ids(&operands[1..]);
        match op {
            Intrinsic::TraceRayInline => {
                let fixed = number % (1 << QUERY_FLAG_BITS);
                self.allow_flags(operands[1], fixed);
                let flags = match self.shader.constant(operands[1]) {
                    Some(given) => self.writer.u32(given.bits as u32 | fixed),
                    None => self.with_literal(Op::BitwiseOr, ids[0], fixed),
                };
                let (scene, ray) = (self.load_descriptor(resources[0])?, self.ray(&ids[2..]));
                self.writer.effect(
                    Op::RayQueryInitializeKHR,
                    &[[query, scene, flags, ids[1]], ray].concat(),
                );
            }
            Intrinsic::Proceed => {
                return Ok(vec![self.writer.scalar_op(
                    Op::RayQueryProceedKHR,
                    Scalar::Bool,
                    &[query],
                )]);
            }
            Intrinsic::Abort => self.writer.effect(Op::RayQueryTerminateKHR, &[query]),
            Intrinsic::CommitTriangle => {
                self.writer.effect(Op::RayQueryConfirmIntersectionKHR, &[query])
            }
            Intrinsic::CommitProcedural => {
                self.writer.effect(Op::RayQueryGenerateIntersectionKHR, &[query, ids[0]])
            }
            Intrinsic::QueryValue(hit, value) => {
                let (op, names_hit) = getter_of(value);
                let hit = names_hit.then(|| self.writer.u32((hit == Hit::Committed).into()));
                let ty = self.ray_value_type(value);
                let mut whole = self.writer.op(op, ty, &[&[query], hit.as_slice()].concat());
                if value == RayValue::IsNonOpaqueProcedural {
                    whole = self.writer.op(Op::LogicalNot, ty, &[whole]);
                }
                return Ok(self.ray_scalars(value, whole));
            }
            _ => unreachable!("{op:?} takes no ray query"),
        }
        Ok(Vec::new())
    }
}

fn built_in_of(value: RayValue) -> BuiltIn {
    match value {
        RayValue::LaunchIndex => BuiltIn::LaunchIdKHR,
        RayValue::LaunchSize => BuiltIn::LaunchSizeKHR,
        RayValue::Flags => BuiltIn::IncomingRayFlagsKHR,
        RayValue::WorldOrigin => BuiltIn::WorldRayOriginKHR,
        RayValue::WorldDirection => BuiltIn::WorldRayDirectionKHR,
        RayValue::LeastDistance => BuiltIn::RayTminKHR,
        RayValue::Distance => BuiltIn::RayTmaxKHR,
        RayValue::ObjectOrigin => BuiltIn::ObjectRayOriginKHR,
        RayValue::ObjectDirection => BuiltIn::ObjectRayDirectionKHR,
        RayValue::InstanceIndex => BuiltIn::InstanceId,
        RayValue::InstanceId => BuiltIn::InstanceCustomIndexKHR,
        RayValue::GeometryIndex => BuiltIn::RayGeometryIndexKHR,
        RayValue::PrimitiveIndex => BuiltIn::PrimitiveId,
        RayValue::ObjectToWorld => BuiltIn::ObjectToWorldKHR,
        RayValue::WorldToObject => BuiltIn::WorldToObjectKHR,
        RayValue::HitKind => BuiltIn::HitKindKHR,
        _ => unreachable!("only a ray query knows {value:?}"),
    }
}

/// The instruction, and whether it says which hit it means.
fn getter_of(value: RayValue) -> (Op, bool) {
    match value {
        RayValue::Flags => (Op::RayQueryGetRayFlagsKHR, false),
        RayValue::WorldOrigin => (Op::RayQueryGetWorldRayOriginKHR, false),
        RayValue::WorldDirection => (Op::RayQueryGetWorldRayDirectionKHR, false),
        RayValue::LeastDistance => (Op::RayQueryGetRayTMinKHR, false),
        RayValue::IsNonOpaqueProcedural => {
            (Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR, false)
        }
        RayValue::Distance => (Op::RayQueryGetIntersectionTKHR, true),
        RayValue::ObjectOrigin => (Op::RayQueryGetIntersectionObjectRayOriginKHR, true),
        RayValue::ObjectDirection => (Op::RayQueryGetIntersectionObjectRayDirectionKHR, true),
        RayValue::InstanceIndex => (Op::RayQueryGetIntersectionInstanceIdKHR, true),
        RayValue::InstanceId => (Op::RayQueryGetIntersectionInstanceCustomIndexKHR, true),
        RayValue::GeometryIndex => (Op::RayQueryGetIntersectionGeometryIndexKHR, true),
        RayValue::PrimitiveIndex => (Op::RayQueryGetIntersectionPrimitiveIndexKHR, true),
        RayValue::HitGroupOffset => {
            (Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR, true)
        }
        RayValue::ObjectToWorld => (Op::RayQueryGetIntersectionObjectToWorldKHR, true),
        RayValue::WorldToObject => (Op::RayQueryGetIntersectionWorldToObjectKHR, true),
        RayValue::Barycentrics => (Op::RayQueryGetIntersectionBarycentricsKHR, true),
        RayValue::IsFrontFace => (Op::RayQueryGetIntersectionFrontFaceKHR, true),
        RayValue::Status => (Op::RayQueryGetIntersectionTypeKHR, true),
        _ => unreachable!("a ray query does not know {value:?}"),
    }
}
