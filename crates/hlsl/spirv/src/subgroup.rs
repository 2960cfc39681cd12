//! Wave operations and barriers.

use rspirv::spirv::{BuiltIn, Capability, GroupOperation, MemorySemantics, Op, Scope};
use warpline_shader_ir::Scalar;
use warpline_shader_ir::flat::{Barrier, Reduction, Value, Wave};

use crate::arithmetic::by_kind;
use crate::function::{Result, Translator};
use crate::writer::Id;

fn opcode(reduction: Reduction, scalar: Scalar) -> Op {
    use Op::*;
    let pick = |float, signed, unsigned| by_kind(scalar, float, signed, unsigned);
    match reduction {
        Reduction::Sum => pick(GroupNonUniformFAdd, GroupNonUniformIAdd, GroupNonUniformIAdd),
        Reduction::Product => pick(GroupNonUniformFMul, GroupNonUniformIMul, GroupNonUniformIMul),
        Reduction::Min => pick(GroupNonUniformFMin, GroupNonUniformSMin, GroupNonUniformUMin),
        Reduction::Max => pick(GroupNonUniformFMax, GroupNonUniformSMax, GroupNonUniformUMax),
        Reduction::And => GroupNonUniformBitwiseAnd,
        Reduction::Or => GroupNonUniformBitwiseOr,
        Reduction::Xor => GroupNonUniformBitwiseXor,
    }
}

impl Translator<'_> {
    /// An operation over the subgroup, with a result of type `ty`.
    fn subgroup(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        use {Op::*, rspirv::spirv::Capability};
        self.writer.capability(match op {
            GroupNonUniformElect => Capability::GroupNonUniform,
            GroupNonUniformAny | GroupNonUniformAll | GroupNonUniformAllEqual => {
                Capability::GroupNonUniformVote
            }
            GroupNonUniformBallot
            | GroupNonUniformBallotBitCount
            | GroupNonUniformBroadcastFirst => Capability::GroupNonUniformBallot,
            GroupNonUniformShuffle => Capability::GroupNonUniformShuffle,
            GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => {
                Capability::GroupNonUniformQuad
            }
            _ => Capability::GroupNonUniformArithmetic,
        });
        let scope = self.writer.u32(Scope::Subgroup as u32);
        self.writer.op(op, ty, &[&[scope], operands].concat())
    }

    fn ballot(&mut self, condition: Id) -> Id {
        let ty = self.writer.vector(Scalar::U32, 4);
        self.subgroup(Op::GroupNonUniformBallot, ty, &[condition])
    }

    pub fn wave(&mut self, wave: Wave, operands: &[Value], scalar: Scalar) -> Result<Vec<Id>> {
        if self.writer.minor_version < 3 {
            let error = self.error("wave operations need Vulkan 1.1");
            return Err(error.help("pass -fspv-target-env=vulkan1.1 or later"));
        }
        self.writer.capability(Capability::GroupNonUniform);
        if matches!(wave, Wave::QuadSwap(_) | Wave::QuadReadLaneAt) && self.entry.has_square_quads()
        {
            self.form_quads();
        }
        let (ty, mut ids) = (self.writer.scalar(scalar), self.ids(operands));
        let grouping = match wave {
            Wave::Prefix(_) | Wave::PrefixCountBits => GroupOperation::ExclusiveScan as u32,
            _ => GroupOperation::Reduce as u32,
        };
        let op = match wave {
            Wave::LaneIndex => return Ok(vec![self.built_in(BuiltIn::SubgroupLocalInvocationId)]),
            Wave::LaneCount => return Ok(vec![self.built_in(BuiltIn::SubgroupSize)]),
            Wave::Ballot => {
                let ballot = self.ballot(ids[0]);
                return Ok(self.writer.split(Scalar::U32, ballot, 4));
            }
            Wave::IsFirstLane => Op::GroupNonUniformElect,
            Wave::AnyTrue => Op::GroupNonUniformAny,
            Wave::AllTrue => Op::GroupNonUniformAll,
            Wave::AllEqual => Op::GroupNonUniformAllEqual,
            Wave::ReadLaneAt => Op::GroupNonUniformShuffle,
            Wave::ReadLaneFirst => Op::GroupNonUniformBroadcastFirst,
            Wave::CountBits | Wave::PrefixCountBits => {
                ids = vec![grouping, self.ballot(ids[0])];
                Op::GroupNonUniformBallotBitCount
            }
            Wave::Reduce(reduction) | Wave::Prefix(reduction) => {
                ids.insert(0, grouping);
                opcode(reduction, scalar)
            }
            Wave::QuadSwap(difference) => {
                ids.push(self.writer.u32(difference - 1));
                Op::GroupNonUniformQuadSwap
            }
            Wave::QuadReadLaneAt if self.shader.constant(operands[1]).is_some() => {
                Op::GroupNonUniformQuadBroadcast
            }
            Wave::QuadReadLaneAt => {
                let lane = self.built_in(BuiltIn::SubgroupLocalInvocationId);
                let (offset, width) = (self.writer.u32(0), self.writer.u32(2));
                let operands = [lane, ids[1], offset, width];
                ids[1] = self.writer.scalar_op(Op::BitFieldInsert, Scalar::U32, &operands);
                Op::GroupNonUniformShuffle
            }
            Wave::Match | Wave::MultiPrefix(_) => unreachable!("{wave:?} is expanded for SPIR-V"),
        };
        Ok(vec![self.subgroup(op, ty, &ids)])
    }

    pub fn barrier(&mut self, barrier: Barrier) {
        let mut semantics = MemorySemantics::empty();
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, barrier.group_memory);
        let resources = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        semantics.set(resources, barrier.device_memory);
        let scope = match barrier.device_memory {
            true => self.writer.device_scope(),
            false => self.writer.u32(Scope::Workgroup as u32),
        };
        let semantics = self.writer.barrier_semantics(semantics);
        if barrier.synchronize {
            let group = self.writer.u32(Scope::Workgroup as u32);
            self.writer.effect(Op::ControlBarrier, &[group, scope, semantics]);
        } else {
            self.writer.effect(Op::MemoryBarrier, &[scope, semantics]);
        }
    }
}
