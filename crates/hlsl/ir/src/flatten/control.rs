//! Calls, branches and jumps.
//!
//! Each `return`, `continue` and `break` leaves a [`Region`]. Only a real loop can be left by a
//! real break. Every other jump sets its region's flag, and the code up to the region's end runs
//! under `if (!flag)`. Lanes therefore rejoin exactly where the source says, on any target.

use cranelift_entity::SecondaryMap;

use super::regions::{Flow, Region, RegionKind};
use super::slot_stack::SlotStack;
use super::slots::{Leaf, Slot};
use super::{Frame, Item, Result, Site, Walk};
use crate::flat::{self, Exit, Value};
use crate::{BinaryOp, Case, FunctionId, Hint, Scalar, Statement};

/// How many cheap instructions are worth running in both cases, to save a branch.
const SPECULATION_LIMIT: usize = 4;

/// One side of a branch, once walked.
struct Side {
    statements: Vec<flat::Statement>,
    broken: Option<Vec<Value>>,
    slots: SlotStack,
    flow: Flow,
}

/// Walks some code. It is `dyn` so that the recursion through it has a finite type.
pub type Code<'c, 'a> = &'c mut dyn FnMut(&mut Walk<'a>) -> Result<Flow>;

impl<'a> Walk<'a> {
    pub(super) fn call(
        &mut self,
        id: FunctionId,
        arguments: Vec<Item>,
        site: Site,
    ) -> Result<Item> {
        let function = &self.module.functions[id];
        let mut items = SecondaryMap::with_capacity(function.values.len());
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            items[parameter] = Some(argument);
        }
        let (first_slot, first_variable) = (self.slots.len(), self.variables.len());
        let unspecified = self.zero(function.result)?;
        self.slots.extend(unspecified);
        let result = first_slot..self.slots.len();
        for local in function.locals.values() {
            self.declare_local(local, site.child(local))?;
        }
        let region = self.regions.len();
        let frame =
            Frame { function: id, site, items, first_variable, result: result.clone(), region };
        self.frames.push(frame);
        self.region(RegionKind::Function, &mut |walk| walk.statements(&function.body))?;
        self.frames.pop();
        let leaves = self.slots.leaves(result).into();
        self.slots.truncate(first_slot);
        self.variables.truncate(first_variable);
        Ok(Item::Leaves(leaves))
    }

    pub(super) fn open_region(&mut self, kind: RegionKind) -> usize {
        self.regions.push(Region { kind, flag: self.slots.len(), real_loop: None });
        self.slots.extend([Leaf::Scalar(self.emit.bool(false))]);
        self.regions.len() - 1
    }

    /// Ends the innermost region; the lanes that were skipping to here run again.
    pub(super) fn close_region(&mut self, mut flow: Flow) -> Flow {
        self.regions.pop();
        self.slots.truncate(self.slots.len() - 1);
        if flow.skipping.pop_if(|region| *region == self.regions.len()).is_some() {
            flow.runs_on = true;
            self.slots.settle(|slot| slot.leaf);
        }
        flow
    }

    pub(super) fn region(&mut self, kind: RegionKind, code: Code<'_, 'a>) -> Result<Flow> {
        self.open_region(kind);
        let flow = code(self)?;
        Ok(self.close_region(flow))
    }

    pub(super) fn statements(&mut self, mut rest: &'a [Statement]) -> Result<Flow> {
        while let Some((statement, tail)) = rest.split_first() {
            self.check_limits()?;
            rest = tail;
            let flow = match statement {
                Statement::Instruction(instruction) => {
                    self.instruction(instruction)?;
                    continue;
                }
                Statement::If { condition, then, otherwise, hint } => {
                    let condition = self.scalar_operand(*condition)?;
                    // When one side always jumps, the rest of the block belongs to the other, and
                    // needs no flag.
                    let is_dynamic = self.emit.known(condition).is_none();
                    let jumps = |block| is_dynamic && self.always_skips(block);
                    let (then_rest, otherwise_rest) = match (jumps(then), jumps(otherwise)) {
                        (true, false) => (&[][..], std::mem::take(&mut rest)),
                        (false, true) => (std::mem::take(&mut rest), &[][..]),
                        _ => (&[][..], &[][..]),
                    };
                    self.branch(
                        condition,
                        *hint,
                        &mut |walk| walk.statements(then).and_then(|it| walk.resume(it, then_rest)),
                        &mut |walk| {
                            walk.statements(otherwise)
                                .and_then(|it| walk.resume(it, otherwise_rest))
                        },
                    )?
                }
                Statement::Loop { body, step, hint, span } => {
                    self.emit.span = *span;
                    self.repeat(body, step, *hint, self.frame().site.child(statement))?
                }
                Statement::Switch { selector, cases } => {
                    let selector = self.scalar_operand(*selector)?;
                    self.region(RegionKind::Breakable, &mut |walk| walk.cases(selector, cases))?
                }
                Statement::Break | Statement::Continue | Statement::Return(_) => {
                    if let Statement::Return(Some(value)) = statement {
                        for (slot, &leaf) in self.frame().result.clone().zip(&*self.leaves(*value))
                        {
                            self.slots[slot] = leaf.into();
                        }
                    }
                    self.jump(self.jump_target(statement).expect("it is a jump"))
                }
            };
            if !flow.runs_on || !flow.skipping.is_empty() {
                return self.resume(flow, rest);
            }
        }
        Ok(Flow::STRAIGHT)
    }

    /// The region that a statement leaves, if it is a jump.
    fn jump_target(&self, statement: &Statement) -> Option<usize> {
        let kind = match statement {
            Statement::Break => RegionKind::Breakable,
            Statement::Continue => RegionKind::Iteration,
            Statement::Return(_) => RegionKind::Function,
            _ => return None,
        };
        self.regions.iter().rposition(|region| region.kind == kind)
    }

    /// Whether a block ends in a jump that will be done with a flag.
    fn always_skips(&self, block: &[Statement]) -> bool {
        let target = block.last().and_then(|last| self.jump_target(last));
        target.is_some_and(|target| self.regions[target..].iter().all(|it| it.real_loop.is_none()))
    }

    fn jump(&mut self, target: usize) -> Flow {
        self.slots[self.regions[target].flag] = Leaf::Scalar(self.emit.bool(true)).into();
        if self.may_break_towards(target) {
            self.real_break(&[target]);
            return Flow::default();
        }
        Flow { runs_on: false, skipping: vec![target] }
    }

    pub(super) fn resume(&mut self, flow: Flow, rest: &'a [Statement]) -> Result<Flow> {
        if rest.is_empty() {
            return Ok(flow);
        }
        self.guard(flow, &mut |walk| walk.statements(rest))
    }

    /// Whether a lane is skipping to the end of any of these regions.
    pub(super) fn any_flag(&mut self, regions: &[usize]) -> Value {
        regions.iter().fold(self.emit.bool(false), |any, &region| {
            let flag = self.varying_part(self.slots[self.regions[region].flag].leaf);
            self.emit.or(any, flag)
        })
    }

    /// Walks `code` for the lanes that ran on from `flow`.
    pub(super) fn guard(&mut self, flow: Flow, code: Code<'_, 'a>) -> Result<Flow> {
        if !flow.runs_on {
            return Ok(flow);
        }
        if flow.skipping.is_empty() {
            return code(self);
        }
        let is_skipping = self.any_flag(&flow.skipping);
        let is_running = self.emit.not(is_skipping);
        let skipped = Flow { runs_on: false, skipping: flow.skipping };
        let mut running = |walk: &mut Self| {
            walk.assume_running(&skipped.skipping);
            code(walk)
        };
        self.branch(is_running, Hint::None, &mut running, &mut |_| Ok(skipped.clone()))
    }

    /// Uses the knowledge that no lane here is skipping, to these regions or any other.
    pub(super) fn assume_running(&mut self, regions: &[usize]) {
        self.slots.settle(Slot::running);
        for &region in regions {
            self.slots[self.regions[region].flag] = Leaf::Scalar(self.emit.bool(false)).into();
        }
    }

    /// Each case becomes an `if` of its own, entered by a match or by falling out of the last.
    fn cases(&mut self, selector: Value, cases: &'a [Case]) -> Result<Flow> {
        let mut matches = Vec::new();
        for case in cases {
            matches.push(case.values.iter().fold(self.emit.bool(false), |any, value| {
                let equal = self.emit.with(BinaryOp::Equal, selector, value.to_integer());
                self.emit.or(any, equal)
            }));
        }
        let mut total = Flow::STRAIGHT;
        let mut fell_through = self.emit.bool(false);
        for (case, &matched) in cases.iter().zip(&matches) {
            let mut entered = self.emit.or(fell_through, matched);
            if case.is_default {
                let any = self.emit.reduce(BinaryOp::Or, &matches);
                let none = self.emit.not(any);
                entered = self.emit.or(entered, none);
            }
            let (body, may_fall) = match case.body.split_last() {
                Some((Statement::Break, body)) => (body, false),
                _ => (&case.body[..], true),
            };
            let mut inner = Flow::default();
            let mut code = |walk: &mut Self| {
                inner = walk.statements(body)?;
                Ok(inner.clone())
            };
            let flow = self.branch(entered, Hint::None, &mut code, &mut |_| Ok(Flow::STRAIGHT))?;
            if !flow.runs_on {
                // Every lane entered this case, so none was skipping before it.
                return Ok(flow);
            }
            total = total.union(&flow);
            let is_skipping = self.any_flag(&inner.skipping);
            let is_running = self.emit.not(is_skipping);
            let can_fall = self.emit.bool(may_fall && inner.runs_on);
            fell_through = self.emit.reduce(BinaryOp::And, &[can_fall, entered, is_running]);
        }
        Ok(total)
    }

    fn side(&mut self, code: Code<'_, 'a>, next_slots: SlotStack) -> Result<Side> {
        let block = self.emit.begin_block();
        self.depth += 1;
        let flow = code(self)?;
        self.depth -= 1;
        let statements = self.emit.end_block(block);
        let slots = std::mem::replace(&mut self.slots, next_slots);
        Ok(Side { statements, broken: self.broken.take(), slots, flow })
    }

    pub(super) fn branch(
        &mut self,
        condition: Value,
        hint: Hint,
        then: Code<'_, 'a>,
        otherwise: Code<'_, 'a>,
    ) -> Result<Flow> {
        if let Some(known) = self.emit.known(condition) {
            return if known.bits != 0 { then(self) } else { otherwise(self) };
        }
        // Copying a slot costs far less than walking a statement.
        self.work += self.slots.len() / 256;
        let then = self.side(then, self.slots.clone())?;
        let otherwise = self.side(otherwise, SlotStack::default())?;
        let flow = then.flow.clone().union(&otherwise.flow);
        if then.broken.is_some() {
            self.branch_out(condition, hint, then, otherwise);
        } else if otherwise.broken.is_some() {
            let opposite = self.emit.not(condition);
            self.branch_out(opposite, hint, otherwise, then);
        } else {
            self.join(condition, hint, then, otherwise);
        }
        Ok(flow)
    }

    /// Appends `if condition { leaving; break } staying`.
    fn branch_out(&mut self, condition: Value, hint: Hint, leaving: Side, staying: Side) {
        let exit = Exit::Break(leaving.broken.expect("this side breaks"));
        self.emit.statements.push(flat::Statement::If(flat::If {
            condition,
            then: flat::Block { statements: leaving.statements, exit },
            otherwise: flat::Block { statements: Vec::new(), exit: Exit::Next(Vec::new()) },
            results: Vec::new(),
            hint,
        }));
        self.emit.statements.extend(staying.statements);
        (self.slots, self.broken) = (staying.slots, staying.broken);
    }

    /// Appends a branch whose sides meet again, with a phi or a select for each changed slot.
    fn join(&mut self, condition: Value, hint: Hint, mut then: Side, mut otherwise: Side) {
        let limit = if hint == Hint::Keep { 0 } else { SPECULATION_LIMIT };
        let speculate = then.statements.len() + otherwise.statements.len() <= limit
            && then.statements.iter().chain(&otherwise.statements).all(is_cheap_and_safe);
        if speculate {
            self.emit.statements.append(&mut then.statements);
            self.emit.statements.append(&mut otherwise.statements);
        }
        let (mut results, mut then_values, mut otherwise_values) = (vec![], vec![], vec![]);
        for position in then.slots.differences(&otherwise.slots) {
            let (first, second) = (&mut then.slots[position], otherwise.slots[position]);
            let running = match (then.flow.runs_on, otherwise.flow.runs_on) {
                (true, false) => Some(first.running()),
                (false, true) => Some(second.running()),
                _ => Some(first.running()).filter(|&leaf| leaf == second.running()),
            };
            first.while_running = match running {
                Some(Leaf::Scalar(value)) if self.emit.known(value).is_some() => Some(value),
                _ => None,
            };
            let pair = [self.varying_part(first.leaf), self.varying_part(second.leaf)];
            let is_flag =
                |value| self.emit.known(value).is_some_and(|it| it.scalar == Scalar::Bool);
            if speculate || pair[0] == pair[1] || pair.into_iter().all(is_flag) {
                first.leaf = self.select_leaf(condition, first.leaf, second.leaf);
            } else {
                let result = self.emit.fresh(self.emit.scalar(pair[0]));
                first.leaf = self.merged(&[first.leaf, second.leaf], result);
                results.push(result);
                then_values.push(pair[0]);
                otherwise_values.push(pair[1]);
            }
        }
        self.slots = then.slots;
        if !speculate {
            let block = |statements, values| flat::Block { statements, exit: Exit::Next(values) };
            let then = block(then.statements, then_values);
            let otherwise = block(otherwise.statements, otherwise_values);
            let branch = flat::If { condition, then, otherwise, results, hint };
            self.emit.statements.push(flat::Statement::If(branch));
        }
    }
}

fn is_cheap_and_safe(statement: &flat::Statement) -> bool {
    use flat::{Math, Op};
    let flat::Statement::Instruction(instruction) = statement else { return false };
    match instruction.op {
        Op::Binary(op, ..) => !matches!(op, BinaryOp::Divide | BinaryOp::Remainder),
        Op::Math(function, _) => matches!(function, Math::Min | Math::Max | Math::Abs | Math::Mad),
        Op::Unary(..) | Op::Select { .. } | Op::Bitcast(_) => true,
        _ => false,
    }
}
