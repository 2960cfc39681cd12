//! The operations of single stages, of ray tracing and of Vulkan alone.

use super::slots::Leaf;
use super::{Result, Walk};
use crate::flat::{Barrier, Op, Value};
use crate::{Intrinsic, QUERY_FLAG_BITS, RayValue, Scalar, Stage, Target, TypeId};

impl Walk<'_> {
    pub(super) fn intrinsic(
        &mut self,
        op: Intrinsic,
        arguments: &[crate::Value],
        ty: TypeId,
    ) -> Result<Vec<Value>> {
        if let Some(stages) = op.stages() {
            self.require_stage("this function", stages)?;
        }
        if op.is_vulkan_only() && !self.target.is_spirv() {
            return Err(self.error("this function exists only in SPIR-V"));
        }
        match op {
            Intrinsic::Inline(index) => return self.inline(index, arguments, ty),
            Intrinsic::IsMapped => return Ok(vec![self.is_mapped(&self.pointer(arguments[0]))]),
            Intrinsic::Barrier { memory, semantics } => {
                return self.barrier_by_flags(memory, semantics).map(|()| Vec::new());
            }
            _ => {}
        }
        let (mut resources, mut operands) = (Vec::new(), Vec::new());
        for leaf in arguments.iter().flat_map(|&it| self.leaves(it).to_vec()).collect::<Vec<_>>() {
            match leaf {
                Leaf::Scalar(value) => operands.push(value),
                resource => resources.push(self.handle(resource)?),
            }
        }
        match op {
            Intrinsic::NewQuery(flags) => {
                self.queries += 1;
                return Ok(vec![self.emit.u32(self.queries << QUERY_FLAG_BITS | flags)]);
            }
            Intrinsic::EmitVertex | Intrinsic::RestartStrip => {
                let stream = match self.entry.primitives.streams {
                    1 => 0,
                    _ => self.fixed_name(operands[0], "stream")?,
                };
                self.write_leaves(|output| output.stream == stream, None, 0, &operands[1..]);
                operands = vec![self.emit.u32(stream)];
            }
            Intrinsic::SetMeshOutputCounts => {
                let room = [
                    self.entry.primitives.output_vertices,
                    self.entry.primitives.output_primitives,
                ];
                if operands.iter().zip(room).any(|(&count, room)| {
                    self.emit.known(count).is_some_and(|it| it.bits > room.max(1).into())
                }) {
                    return Err(self.error(format!(
                        "the shader has room for {} vertices and {} primitives",
                        room[0], room[1]
                    )));
                }
            }
            Intrinsic::ShaderValue(RayValue::GeometryIndex) => {
                self.require_model("`GeometryIndex`", 5)?
            }
            Intrinsic::SamplePosition if *self.target != Target::Dxil => {
                return Ok(self.standard_sample_position(resources[0], operands[0]));
            }
            Intrinsic::TargetSamplePosition | Intrinsic::TargetSampleCount
                if self.target.is_spirv() =>
            {
                return Err(
                    self.unsupported("SPIR-V cannot ask for the samples of a render target")
                );
            }
            _ if op.takes_query() => self.check_query(operands[0])?,
            _ => {}
        }
        let types = &self.module.types;
        let (scalar, count) =
            (types.component(types.innermost(ty)).unwrap_or(Scalar::U32), types.leaf_count(ty));
        Ok(self.emit.append(Op::Intrinsic { op, resources, operands }, scalar, count as usize))
    }

    /// The number of a stream or a ray query, which must not depend on the path taken.
    fn fixed_name(&mut self, value: Value, what: &str) -> Result<u32> {
        self.emit.known(value).map(|known| known.bits as u32).ok_or_else(|| {
            self.request_unrolling();
            self.unsupported(format!("this must be the same {what} on every path"))
        })
    }

    pub(super) fn check_query(&mut self, query: Value) -> Result<()> {
        self.require_model("`RayQuery`", 5)?;
        if *self.target == Target::Ptx {
            return Err(self.unsupported("ray queries need Vulkan or Direct3D"));
        }
        match self.fixed_name(query, "ray query")? {
            0 => Err(self.error("this ray query is used before it is assigned")),
            _ => Ok(()),
        }
    }

    /// A scope that the classic barriers lack is widened to one that they have.
    fn barrier_by_flags(&mut self, memory: u32, semantics: u32) -> Result<()> {
        const UAV_MEMORY: u32 = 1;
        const GROUP_SHARED_MEMORY: u32 = 2;
        const ALL_MEMORY: u32 = 15;
        const GROUP_SYNC: u32 = 1;
        const GROUP_SCOPE: u32 = 2;
        self.require_model("`Barrier`", 8)?;
        if memory > ALL_MEMORY || semantics > 7 {
            return Err(self.error("these flags of `Barrier` are unknown"));
        }
        // `ALL_MEMORY` means all that the stage has.
        let memory = if memory == ALL_MEMORY && !self.entry.stage.has_groups() {
            UAV_MEMORY
        } else {
            memory
        };
        if memory & GROUP_SHARED_MEMORY != 0 || semantics & (GROUP_SYNC | GROUP_SCOPE) != 0 {
            self.require_stage("a barrier for a group", Stage::WITH_GROUPS)?;
        }
        let (synchronize, device_memory) = (semantics & GROUP_SYNC != 0, memory & UAV_MEMORY != 0);
        let group_memory = memory & GROUP_SHARED_MEMORY != 0 || synchronize && !device_memory;
        if group_memory || device_memory {
            self.emit.effect(Op::Barrier(Barrier { group_memory, device_memory, synchronize }));
        }
        Ok(())
    }
}
