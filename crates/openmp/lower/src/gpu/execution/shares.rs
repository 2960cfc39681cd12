//! What a divided loop leaves open until its kernel's launch is chosen: who runs which iterations, and
//! whether any runs more than one.

use std::collections::HashSet;

use warpline_abi::markers::loop_flags;
use warpline_llvm::{Builder, Opcode, Value};

use crate::gpu::analysis::natural_loops::Loop;
use crate::gpu::plan::Plan;
use crate::gpu::program::Program;
use crate::gpu::stand_ins::{self, Effect, is_call_of};
use crate::gpu::versions::formulas::Formulas;

/// Returns its second operand, the caller's number. The others are the loop's count and flags.
const WORKER: &str = "warpline.worker";
/// Returns its second operand, the number of workers. The first is the result of [`WORKER`].
const WORKERS: &str = "warpline.workers";
/// Returns false, or true in a version that is launched only when its first operand holds. If the second
/// is false, no version is.
const HOPE: &str = "warpline.hope";

/// A caller's share of a divided loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Share<'ctx> {
    pub worker: Value<'ctx>,
}

impl<'ctx> Share<'ctx> {
    /// Returns what stands for the `worker` and the `workers` of a loop with `total` iterations.
    pub fn write(
        builder: &Builder<'_, 'ctx>,
        flags: u32,
        total: Value<'ctx>,
        [worker, workers]: [Value<'ctx>; 2],
    ) -> [Value<'ctx>; 2] {
        let (ty, flags) = (worker.ty(), builder.context().const_i32(flags));
        let worker = stand_ins::call(builder, WORKER, Effect::Hidden, ty, &[total, worker, flags]);
        [worker, stand_ins::call(builder, WORKERS, Effect::None, ty, &[worker, workers])]
    }

    pub fn among(instructions: impl IntoIterator<Item = Value<'ctx>>) -> Vec<Self> {
        let workers = instructions.into_iter().filter(|&it| is_call_of(it, WORKER));
        workers.map(|worker| Share { worker }).collect()
    }

    pub fn total(self) -> Value<'ctx> {
        self.worker.operand(0)
    }

    pub fn has(self, flags: u32) -> bool {
        self.worker.operand(2).as_u64().is_some_and(|own| own & u64::from(flags) != 0)
    }

    /// Whether the threads of one team divide the loop.
    pub fn is_within_team(self) -> bool {
        self.has(loop_flags::THREADS) && !self.has(loop_flags::TEAMS)
    }

    /// The loop whose counter starts from this share, which only the cyclic schedule has.
    pub fn divided<'a>(self, loops: &'a [Loop<'ctx>]) -> Option<&'a Loop<'ctx>> {
        loops.iter().rfind(|it| {
            let mut pending: Vec<_> =
                it.header.phis().into_iter().filter_map(|phi| it.first_value(phi)).collect();
            let mut seen = HashSet::new();
            while let Some(value) = pending.pop() {
                let is_plain = value.is_instruction()
                    && !matches!(value.opcode(), Some(Opcode::Phi | Opcode::Load))
                    && !is_call_of(value, WORKER);
                if seen.insert(value) && is_plain {
                    pending.extend(value.operands());
                }
            }
            seen.contains(&self.worker)
        })
    }

    /// Makes the caller number `worker` of `workers`.
    pub fn assign(self, worker: Value<'ctx>, workers: Value<'ctx>) {
        let counts = self.worker.users().into_iter().filter(|&it| is_call_of(it, WORKERS));
        counts.for_each(|call| call.replace_and_erase(workers));
        self.worker.replace_and_erase(worker);
    }
}

/// A test that is false, unless a version makes `condition` a requirement of its launch. Only a loop over
/// teams decides a launch, so a hope of any other is not `is_wanted` to begin with.
pub fn hope<'ctx>(
    builder: &Builder<'_, 'ctx>,
    condition: Value<'ctx>,
    is_wanted: bool,
) -> Value<'ctx> {
    let arguments = [condition, builder.context().const_bool(is_wanted)];
    stand_ins::call(builder, HOPE, Effect::None, condition.ty(), &arguments)
}

fn hopes_in(function: Value) -> Vec<Value> {
    function.instructions().into_iter().filter(|&it| is_call_of(it, HOPE)).collect()
}

pub fn want_all_hopes<'ctx>(program: &Program<'_, 'ctx>, function: Value<'ctx>) {
    hopes_in(function)
        .into_iter()
        .for_each(|it| it.set_operand(1, program.context().const_bool(true)));
}

/// Leaves each loop that has not been assigned with the workers that its construct names.
pub fn settle(program: &Program) {
    for name in [WORKERS, WORKER] {
        program
            .module
            .calls_of(name)
            .into_iter()
            .for_each(|it| it.replace_and_erase(it.operand(1)));
    }
    let unwanted = program.module.calls_of(HOPE).into_iter().filter(|it| it.operand(1).is_zero());
    unwanted.for_each(|it| it.replace_and_erase(it.ty().zero()));
}

/// Makes a kernel's hopes into requirements, if the runtime can test them all. Then no thread has a
/// second iteration, and the loops vanish with the registers that they would keep busy.
pub fn require_hopes(program: &Program, plan: &mut Plan) -> bool {
    let (mut formulas, hopes) = (Formulas::exact(program, plan), hopes_in(plan.kernel(program)));
    let conditions: Option<Vec<_>> = hopes.iter().map(|it| formulas.of(it.operand(0))).collect();
    let Some(conditions) = conditions else { return false };
    plan.runs_once = !hopes.is_empty();
    for hope in hopes {
        forget_loop_ended_by(hope);
        hope.replace_and_erase(hope.ty().all_ones());
    }
    plan.facts.conditions.requirements.extend(conditions);
    plan.facts.iterations_per_thread = 1;
    true
}

/// LLVM would hand the properties of a loop that vanishes to a loop inside it that has none.
fn forget_loop_ended_by(condition: Value) {
    for user in condition.users() {
        match user.opcode() {
            Some(Opcode::Br) => user.set_metadata("llvm.loop", None),
            Some(Opcode::Or | Opcode::And | Opcode::Xor | Opcode::Select)
                if user.ty() == condition.ty() =>
            {
                forget_loop_ended_by(user)
            }
            _ => {}
        }
    }
}

pub fn abandon_hopes(program: &Program) {
    program.module.calls_of(HOPE).into_iter().for_each(|it| it.replace_and_erase(it.ty().zero()));
}
