//! What a piece of structured code may change, which a loop must know before it is walked.

use cranelift_entity::SecondaryMap;
use warpline_diagnostics::Diagnostic;

use super::{NESTING_LIMIT, Result};
use crate::{
    Builtin, FunctionId, GlobalId, Intrinsic, Level, LocalId, Module, Op, Statement, Target, Value,
};

/// The variable that a pointer points into.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Local(LocalId),
    Global(GlobalId),
    Parameter(Value),
}

#[derive(Clone, Default)]
pub struct Summary {
    pub written: Vec<Origin>,
    pub has_wave_operation: bool,
}

#[derive(Clone, Default)]
struct FunctionEffects {
    origins: SecondaryMap<Value, Option<Origin>>,
    /// `None` until the function's callees have been visited.
    summary: Option<Summary>,
}

pub struct Effects {
    functions: SecondaryMap<FunctionId, FunctionEffects>,
    /// Whether all that [`crate::flat::Op::needs_lane_mask`] names counts as a wave operation.
    counts_lane_masks: bool,
}

/// Visits the operations of a block and those nested in it, in order.
fn for_each_instruction<'a>(block: &'a [Statement], visit: &mut dyn FnMut(&'a crate::Instruction)) {
    for statement in block {
        match statement {
            Statement::Instruction(instruction) => visit(instruction),
            Statement::If { then: first, otherwise: second, .. }
            | Statement::Loop { body: first, step: second, .. } => {
                for_each_instruction(first, visit);
                for_each_instruction(second, visit);
            }
            Statement::Switch { cases, .. } => {
                cases.iter().for_each(|case| for_each_instruction(&case.body, visit));
            }
            Statement::Break | Statement::Continue | Statement::Return(_) => {}
        }
    }
}

impl Effects {
    /// Fails if the entry point can reach a recursive function.
    pub fn new(module: &Module, target: &Target) -> Result<Self> {
        let mut effects =
            Effects { functions: SecondaryMap::new(), counts_lane_masks: *target == Target::Ptx };
        for entry in module.entries() {
            for function in entry.patch_function.into_iter().chain([entry.function]) {
                effects.visit(module, function, &mut Vec::new())?;
            }
        }
        Ok(effects)
    }

    fn visit(&mut self, module: &Module, id: FunctionId, path: &mut Vec<FunctionId>) -> Result<()> {
        let function = &module.functions[id];
        let mut origins = SecondaryMap::new();
        let mut calls = Vec::new();
        for &parameter in &function.parameters {
            origins[parameter] = Some(Origin::Parameter(parameter));
        }
        for_each_instruction(&function.body, &mut |instruction| match instruction.op {
            Op::Local(local) => origins[instruction.result] = Some(Origin::Local(local)),
            Op::Global(global) => origins[instruction.result] = Some(Origin::Global(global)),
            Op::Member(base, _) | Op::Index(base, _) => origins[instruction.result] = origins[base],
            Op::Call(callee, _) => calls.push((callee, instruction.span)),
            _ => {}
        });
        self.functions[id].origins = origins;
        path.push(id);
        for (callee, span) in calls {
            if path.contains(&callee) {
                let name = &module.functions[callee].name;
                return Err(Diagnostic::error(format!("`{name}` is recursive"))
                    .at(span)
                    .note("a shader has no call stack"));
            }
            if path.len() > NESTING_LIMIT {
                let message = format!("calls nest more than {NESTING_LIMIT} deep");
                return Err(Diagnostic::over_limit(message).at(span));
            }
            if self.functions[callee].summary.is_none() {
                self.visit(module, callee, path)?;
            }
        }
        path.pop();
        self.functions[id].summary = Some(self.summarize(module, id, &[&function.body]));
        Ok(())
    }

    /// The effects of some blocks of one function, with those of their callees.
    pub fn summarize(&self, module: &Module, id: FunctionId, blocks: &[&[Statement]]) -> Summary {
        let origins = &self.functions[id].origins;
        let Summary { mut written, mut has_wave_operation } = Summary::default();
        let mut visit = |instruction: &crate::Instruction| match &instruction.op {
            Op::Store { pointer, .. } | Op::StoreComponents { pointer, .. } => {
                written.extend(origins[*pointer]);
            }
            Op::Builtin(builtin, arguments) => {
                has_wave_operation |=
                    is_convergent(*builtin) || self.counts_lane_masks && needs_lane_mask(*builtin);
                let pairs = builtin.info().parameters.iter().zip(arguments);
                written.extend(pairs.filter(|pair| pair.0.out).filter_map(|pair| origins[*pair.1]));
            }
            Op::Intrinsic(Intrinsic::Inline(_), arguments) => {
                has_wave_operation = true;
                written.extend(arguments.iter().filter_map(|&argument| origins[argument]));
            }
            Op::Intrinsic(Intrinsic::Barrier { .. }, _) => {
                has_wave_operation |= self.counts_lane_masks
            }
            Op::TextureRead(read) if matches!(read.level, Level::Implicit | Level::Bias(_)) => {
                has_wave_operation |= self.counts_lane_masks && read.sampler.is_some();
            }
            Op::Call(callee, arguments) => {
                let summary = self.functions[*callee].summary.as_ref().expect("callees come first");
                let parameters = &module.functions[*callee].parameters;
                has_wave_operation |= summary.has_wave_operation;
                written.extend(summary.written.iter().filter_map(|&origin| match origin {
                    Origin::Local(_) => None,
                    Origin::Global(_) => Some(origin),
                    Origin::Parameter(parameter) => {
                        origins[arguments[parameters.iter().position(|&it| it == parameter)?]]
                    }
                }));
            }
            _ => {}
        };
        blocks.iter().for_each(|block| for_each_instruction(block, &mut visit));
        written.sort_unstable();
        written.dedup();
        Summary { written, has_wave_operation }
    }
}

fn is_convergent(builtin: Builtin) -> bool {
    let name = builtin.info().name;
    name.starts_with("Quad") || name.starts_with("Wave") && !name.starts_with("WaveGetLane")
}

fn needs_lane_mask(builtin: Builtin) -> bool {
    use Builtin::*;
    matches!(builtin, Ddx | Ddy | DdxCoarse | DdyCoarse | DdxFine | DdyFine | Fwidth)
        || matches!(builtin, GroupMemoryBarrier | DeviceMemoryBarrier | AllMemoryBarrier)
}
