//! Checks a flat shader between flattening and a back end, which may then rely on these rules:
//!
//! - a value is a constant, or is defined once, before each use and in a block that encloses it;
//! - the body ends in `Exit::Next` with no values, and each `Exit::Break` lies in a loop;
//! - an exit gives as many values as its `if` or loop has phis, and of their types;
//! - an `if` tests a `Bool` and has a branch that goes on; a loop's body repeats, and holds a break;
//! - in a loop with a convergent operation, each break is an empty `if` directly in the body;
//! - operands and results have the number and the types that [`Op`] describes;
//! - arrays, resources and varyings exist; a handle has an index exactly if its resource is an
//!   array; the reflection marks that resource as used; and only what is writable is written.

use cranelift_entity::SecondaryMap;

use super::{
    ArrayStorage, Block, Exit, Instruction, Loop, Math, Op, Place, Reading, Shader, Statement,
    Value,
};
use crate::{BinaryOp, Intrinsic, Scalar};

type Result<T = ()> = std::result::Result<T, String>;

fn require(holds: bool, rule: &str) -> Result {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

impl Shader {
    /// Fails with the first broken rule. That is always a fault of the compiler.
    pub fn verify(&self) -> Result {
        let mut verifier =
            Verifier { shader: self, states: SecondaryMap::new(), loops: Vec::new() };
        verifier.block(&self.body, &[], &[])
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Undefined,
    Visible,
    OutOfScope,
}

struct OpenLoop<'a> {
    results: &'a [Value],
    breaks: usize,
}

struct Verifier<'a> {
    shader: &'a Shader,
    states: SecondaryMap<Value, State>,
    loops: Vec<OpenLoop<'a>>,
}

fn results_of(statement: &Statement) -> &[Value] {
    match statement {
        Statement::Instruction(instruction) => &instruction.results,
        Statement::If(branch) => &branch.results,
        Statement::Loop(repeat) => &repeat.results,
    }
}

impl<'a> Verifier<'a> {
    fn used(&self, value: Value) -> Result<Scalar> {
        match self.shader.values.get(value) {
            Some(info) if info.constant.is_some() || self.states[value] == State::Visible => {
                Ok(info.scalar)
            }
            _ => Err(format!("{value} is not visible where it is used")),
        }
    }

    fn define(&mut self, values: &[Value]) -> Result {
        for &value in values {
            let is_variable = self.shader.values.get(value).is_some_and(|it| it.constant.is_none());
            if !is_variable || self.states[value] != State::Undefined {
                return Err(format!("{value} is defined twice"));
            }
            self.states[value] = State::Visible;
        }
        Ok(())
    }

    fn feed(&self, sources: &[Value], phis: &[Value]) -> Result {
        require(sources.len() == phis.len(), "an exit has the wrong number of values")?;
        sources.iter().zip(phis).try_for_each(|(&source, &phi)| {
            require(self.used(source)? == self.shader.scalar(phi), "a phi gets another type")
        })
    }

    /// `parameters` are defined at the block's start, and `phis` receive its `Exit::Next`.
    fn block(&mut self, block: &'a Block, parameters: &[Value], phis: &[Value]) -> Result {
        self.define(parameters)?;
        for statement in &block.statements {
            self.statement(statement)?;
            self.define(results_of(statement))?;
        }
        match &block.exit {
            Exit::Next(values) => self.feed(values, phis)?,
            Exit::Break(values) => {
                let innermost = self.loops.last_mut().ok_or("a break lies in no loop")?;
                innermost.breaks += 1;
                let results = innermost.results;
                self.feed(values, results)?;
            }
        }
        for &value in block.statements.iter().flat_map(results_of).chain(parameters) {
            self.states[value] = State::OutOfScope;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'a Statement) -> Result {
        match statement {
            Statement::Instruction(instruction) => self.instruction(instruction).map_err(|rule| {
                format!("{:?} = {:?}: {rule}", instruction.results, instruction.op)
            }),
            Statement::If(branch) => {
                require(self.used(branch.condition)? == Scalar::Bool, "a condition is no bool")?;
                let arms = [&branch.then, &branch.otherwise];
                require(
                    arms.iter().any(|arm| matches!(arm.exit, Exit::Next(_))),
                    "both branches of an `if` break",
                )?;
                arms.into_iter().try_for_each(|arm| self.block(arm, &[], &branch.results))
            }
            Statement::Loop(repeat) => self.repeat(repeat),
        }
    }

    fn repeat(&mut self, repeat: &'a Loop) -> Result {
        require(matches!(repeat.body.exit, Exit::Next(_)), "a loop's body does not repeat")?;
        self.feed(&repeat.initial, &repeat.carried)?;
        self.loops.push(OpenLoop { results: &repeat.results, breaks: 0 });
        self.block(&repeat.body, &repeat.carried, &repeat.carried)?;
        let breaks = self.loops.pop().map_or(0, |open| open.breaks);
        require(breaks > 0, "a loop has no break")?;

        let mut is_convergent = false;
        repeat.body.for_each_instruction(&mut |it| is_convergent |= it.op.is_convergent());
        let is_bare_break = |statement: &&Statement| match statement {
            Statement::If(branch) => {
                branch.then.statements.is_empty() && matches!(branch.then.exit, Exit::Break(_))
            }
            _ => false,
        };
        let bare_breaks = repeat.body.statements.iter().filter(is_bare_break).count();
        require(!is_convergent || bare_breaks == breaks, "code precedes a convergent loop's break")
    }

    fn instruction(&self, Instruction { op, results, .. }: &Instruction) -> Result {
        let operands =
            op.operands().into_iter().map(|it| self.used(it)).collect::<Result<Vec<_>>>()?;
        for handle in op.handles() {
            let resource = self.shader.reflection.resources.get(handle.resource.as_u32() as usize);
            let resource =
                resource.filter(|it| it.used).ok_or("its resource is not marked as used")?;
            require(resource.is_array == handle.index.is_some(), "only an array has an index")?;
            let writes = matches!(op, Op::Store(..) | Op::Atomic { .. } | Op::Counter { .. });
            require(resource.writable || !writes, "it writes to a read-only resource")?;
        }
        if let Some(&Place::Array(array, index)) = op.place() {
            let array = self.shader.arrays.get(array).ok_or("its array does not exist")?;
            let is_table = matches!(array.storage, ArrayStorage::Constant(_));
            require(!is_table || matches!(op, Op::Load(_)), "it writes to a table")?;
            require(self.used(index)? == Scalar::U32, "an index is no U32")?;
        }
        let results: Vec<_> = results.iter().map(|&result| self.shader.scalar(result)).collect();
        require(self.types_fit(op, &operands, &results), "the types do not fit the operation")
    }

    fn types_fit(&self, op: &Op, operands: &[Scalar], results: &[Scalar]) -> bool {
        use Scalar::{Bool, F32, F64, U32};
        let reflection = &self.shader.reflection;
        let is_uniform = |types: &[Scalar]| types.iter().all(|&it| it == types[0]);
        let suits = |place: &Place, types: &[Scalar]| match *place {
            Place::Array(array, _) => types == [self.shader.arrays[array].scalar],
            _ => (1..=4).contains(&types.len()) && is_uniform(types) && types[0] != Bool,
        };
        match (op, operands, results) {
            (Op::Unary(..) | Op::Derivative(..), _, _) => operands == results,
            (&Op::Binary(op, ..), &[left, right], &[result]) => {
                left == right
                    && result == if op.is_comparison() { Bool } else { left }
                    && (left != Bool || matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor))
            }
            (Op::Select { .. }, &[Bool, yes, no], &[result]) => [yes, no] == [result; 2],
            (Op::Convert(_), &[from], &[to]) => from != to && from != Bool && to != Bool,
            (Op::Bitcast(_), &[from], &[to]) => from != to && from.bits() == to.bits(),
            (Op::Math(Math::IsNan | Math::IsInf, _), [from], [Bool]) => from.is_float(),
            (Op::Math(Math::HalfToFloat, _), [U32], [F32])
            | (Op::Math(Math::FloatToHalf, _), [F32], [U32])
            | (Op::Math(Math::MakeDouble, _), [U32, U32], [F64])
            | (Op::Math(Math::SplitDouble, _), [F64], [U32, U32]) => true,
            (Op::Math(Math::Dot4Add, _), [U32, U32, sum], [result]) => sum == result,
            (Op::Math(..), [_, ..], [_, ..]) => is_uniform(&[operands, results].concat()),
            (Op::Load(place), _, _) => suits(place, results),
            (Op::Store(place, values), _, []) => {
                suits(place, &operands[operands.len() - values.len()..])
            }
            (Op::Atomic { .. }, [.., value], [result]) => value == result,
            (Op::Wave(..) | Op::TextureRead(_), _, [_, ..]) => is_uniform(results),
            (Op::Counter { .. } | Op::BufferLength(_) | Op::IsMapped(..), _, [U32])
            | (Op::Reference(..), _, [Scalar::REFERENCE])
            | (Op::Intrinsic { op: Intrinsic::Inline(_), .. }, _, _)
            | (Op::TextureSize { .. }, _, [U32, U32, U32, U32])
            | (Op::Barrier(_) | Op::Discard, _, [])
            | (Op::IsHelperLane, _, [Bool]) => true,
            (&Op::Input { index, component, reading }, _, &[result]) => {
                let varyings = match reading {
                    Reading::OutputVertex(_) => &reflection.outputs,
                    _ => &reflection.inputs,
                };
                varyings
                    .get(index)
                    .is_some_and(|it| component < it.components && it.scalar == result)
            }
            (Op::Output { index, first, values, .. }, _, []) => {
                reflection.outputs.get(*index).is_some_and(|output| {
                    first + values.len() as u32 <= output.components
                        && values.iter().all(|&it| self.shader.scalar(it) == output.scalar)
                })
            }
            (Op::Intrinsic { op, operands, .. }, _, _) => {
                is_uniform(results)
                    && (!op.takes_query() || self.shader.constant(operands[0]).is_some())
            }
            (&Op::SpecializationConstant(index), _, &[result]) => {
                (reflection.specialization_constants.get(index))
                    .is_some_and(|constant| constant.default.scalar == result)
            }
            _ => false,
        }
    }
}
