//! What a loop's body does to shared variables, and whether several iterations do it at one address.

use warpline_abi::concurrent::UNNAMED;
use warpline_llvm::{Opcode, Ordering, Value};

use super::guards::fixed_counters;
use super::parts::{LONGEST_PATH, Part};
use super::survey::{Fact, Survey, is_own, may_assign};
use crate::fortran::RUNTIME_PREFIX;
use crate::gpu::program::is_intrinsic_call;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Read,
    Write,
    /// That of a user's subroutine.
    Unknown,
}

/// One of a shared variable.
pub struct Access<'ctx> {
    pub instruction: Value<'ctx>,
    pub effect: Effect,
    /// Whether several iterations may make it at the same address.
    pub is_repeated: bool,
    part: Part<'ctx>,
    /// Not known for a call.
    size: Option<u64>,
}

impl<'ctx> Survey<'_, 'ctx> {
    /// Each address that an instruction uses, with what it does there and to how many bytes.
    fn uses(&self, instruction: Value<'ctx>) -> Vec<(Fact<'ctx>, Effect, Option<u64>)> {
        let operand = |index| self.fact(instruction.operand(index));
        let size = |value: Value<'ctx>| Some(self.module.size_of(value.ty()));
        match instruction.opcode() {
            // These belong to the copy of a variable.
            Some(Opcode::Load | Opcode::Store) if instruction.ordering() != Ordering::NotAtomic => {
                Vec::new()
            }
            Some(Opcode::Load) => vec![(operand(0), Effect::Read, size(instruction))],
            Some(Opcode::Store) => vec![(operand(1), Effect::Write, size(instruction.operand(0)))],
            _ if is_intrinsic_call(instruction, "llvm.mem") => {
                let length = Some(instruction.operand(2).as_u64().unwrap_or(u32::MAX.into()));
                vec![(operand(0), Effect::Write, length), (operand(1), Effect::Read, length)]
            }
            _ if instruction.is_call() && !is_own(&instruction.callee().name()) => {
                let (change, depth) = match instruction.callee().name().starts_with(RUNTIME_PREFIX)
                {
                    true => (Effect::Write, 1),
                    false => (Effect::Unknown, LONGEST_PATH),
                };
                let of_argument = |(index, argument)| {
                    let effect = if may_assign(instruction, index) { change } else { Effect::Read };
                    self.reached(argument, depth).into_iter().map(move |it| (it, effect, None))
                };
                instruction.arguments().into_iter().enumerate().flat_map(of_argument).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn accesses(&self) -> Vec<Access<'ctx>> {
        let (fixed, mut accesses) = (fixed_counters(self.body, &self.counters()), Vec::new());
        let is_checked =
            |it: &Part| self.names.get(&it.root).is_some_and(|it| !self.note.promised.contains(it));
        for instruction in self.body.instructions() {
            let Some(fixed) = fixed.get(&instruction.block()) else { continue };
            for (Fact { counters, parts }, effect, size) in self.uses(instruction) {
                let is_repeated = ((counters | fixed).count_ones() as usize) < self.note.depth;
                let access = |part| Access { instruction, effect, is_repeated, part, size };
                accesses.extend(parts.into_iter().filter(is_checked).map(access));
            }
        }
        accesses
    }

    pub fn name(&self, access: &Access<'ctx>) -> &str {
        &self.names[&access.part.root]
    }

    pub fn may_overlap(&self, first: &Access<'ctx>, second: &Access<'ctx>) -> bool {
        if first.part.root != second.part.root {
            return self.name(first) == self.name(second)
                || [first, second].iter().any(|it| self.name(it) == UNNAMED);
        }
        first.part.may_cover(first.size, &second.part)
            || second.part.may_cover(second.size, &first.part)
    }
}
