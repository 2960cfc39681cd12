//! Writes the kernel: its control flow, with the mask of active lanes, and its thread numbers.
//!
//! A GPU's lanes need not run in step, so which of them take part in a wave operation cannot be
//! asked of the hardware. Each branch around one takes a ballot instead, and so splits the mask.

use std::cell::RefCell;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use warpline_diagnostics::{Diagnostic, Span};
use warpline_llvm::gpu::{Axis, GpuTarget, Index};
use warpline_llvm::{AttributePlace, Block, Builder, Value};
use warpline_shader_ir::flat::{self, ArrayId, Exit, Instruction, Op, Place, Shader, Statement};
use warpline_shader_ir::{Constant, Hint, Module, ResourceId, Scalar, SystemValue, UnaryOp};

use crate::lines::Lines;
use crate::number::{Number, llvm_type};

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy)]
pub struct Source<'b, 'ctx> {
    pub module: &'b Module,
    pub shader: &'b Shader,
    pub lines: &'b Lines<'b, 'ctx>,
    pub checked: bool,
}

/// The values that one predecessor gives to a block's phis, and that predecessor.
type Edge<'ctx> = (Vec<Value<'ctx>>, Block<'ctx>);

pub struct Kernel<'b, 'ctx> {
    pub source: Source<'b, 'ctx>,
    pub builder: &'b Builder<'b, 'ctx>,
    /// Writes at the end of the first block, for what is loaded once.
    pub preamble: &'b Builder<'b, 'ctx>,
    pub gpu: &'b dyn GpuTarget,
    /// The active lanes. It is kept exact only around operations that need it.
    pub mask: Number<'b, 'ctx>,
    pub arrays: SecondaryMap<ArrayId, Option<Value<'ctx>>>,
    /// The descriptor words that the preamble has loaded.
    pub descriptor_words: RefCell<FxHashMap<(ResourceId, u32), Value<'ctx>>>,
    pub span: Span,
    values: SecondaryMap<flat::Value, Option<Number<'b, 'ctx>>>,
    /// `SV_GroupThreadID`.
    thread: [Number<'b, 'ctx>; 3],
    /// The block after each enclosing loop, and the edges into it.
    loops: Vec<(Block<'ctx>, Vec<Edge<'ctx>>)>,
}

/// `name` with only the characters that PTX allows. The checker shows what precedes the first `$`.
pub fn identifier(name: &str) -> String {
    name.replace("::", "_").replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', "$")
}

fn any_operation(block: &flat::Block, test: fn(&Op) -> bool) -> bool {
    let mut found = false;
    block.for_each_instruction(&mut |instruction| found |= test(&instruction.op));
    found
}

/// Fills in `function`, whose body is one `ret`.
pub fn write<'ctx>(
    code: &warpline_llvm::Module<'ctx>,
    function: Value<'ctx>,
    gpu: &dyn GpuTarget,
    source: Source<'_, 'ctx>,
) -> Result<()> {
    gpu.make_kernel(function, Some(source.module.entry.threads.iter().product()));
    gpu.flush_denormals(function);
    // LLVM would turn a choice among groupshared addresses into a table, which PTX cannot initialise.
    function.set_string_attribute(AttributePlace::Function, "no-jump-tables", "true");
    let builder = Builder::at_start(code, function);
    let end = builder.cut();
    let body = builder.block().insert_after("body");
    let preamble = Builder::before(code, builder.branch(body));
    builder.position_at_end(body);
    let zero = Number::constant(&builder, Constant::u32(0));
    let mut kernel = Kernel {
        source,
        builder: &builder,
        preamble: &preamble,
        gpu,
        mask: zero,
        arrays: SecondaryMap::new(),
        descriptor_words: RefCell::default(),
        span: source.module.entry.span,
        values: SecondaryMap::new(),
        thread: [zero; 3],
        loops: Vec::new(),
    };
    kernel.number_threads();
    kernel.declare_arrays();
    kernel.block(&source.shader.body, false)?;
    builder.branch(end);
    Ok(())
}

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

impl<'b, 'ctx> Kernel<'b, 'ctx> {
    pub fn number(&self, value: Value<'ctx>, scalar: Scalar) -> Number<'b, 'ctx> {
        Number::new(self.builder, value, scalar)
    }

    pub fn constant(&self, constant: Constant) -> Number<'b, 'ctx> {
        Number::constant(self.builder, constant)
    }

    pub fn u32(&self, value: u32) -> Number<'b, 'ctx> {
        self.constant(Constant::u32(value))
    }

    pub fn get(&self, value: flat::Value) -> Number<'b, 'ctx> {
        match self.source.shader.constant(value) {
            Some(constant) => self.constant(constant),
            None => self.values[value].expect("a value is defined before its use"),
        }
    }

    pub fn get_all(&self, values: &[flat::Value]) -> Vec<Number<'b, 'ctx>> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    pub fn index(&self, index: Index) -> Number<'b, 'ctx> {
        self.number(self.gpu.index(self.builder, index), Scalar::U32)
    }

    /// Sets `thread`, and the mask, which lacks lanes in the last wave of some groups.
    fn number_threads(&mut self) {
        let size @ [width, height, _] = self.source.module.entry.threads;
        let [x, y, z] = [0, 1, 2].map(|axis| match size[axis] {
            1 => self.u32(0),
            count => {
                let index = self.index(Index::Thread(AXES[axis]));
                index.value.add_range_attribute(AttributePlace::Return, 32, 0..count.into());
                index
            }
        });
        let (linear, lanes) = ((z * height + y) * width + x, self.gpu.warp_width());
        let count = size.iter().product::<u32>();
        let scalar = if lanes > 32 { Scalar::U64 } else { Scalar::U32 };
        let lowest =
            |lanes: u32| self.constant(Constant::from_bits(scalar, u64::MAX >> (64 - lanes)));
        self.mask = match count % lanes {
            0 => lowest(lanes),
            rest if rest == count => lowest(rest),
            rest => linear.below(count - rest).select(lowest(lanes), lowest(rest)),
        };
        let takes_derivatives = any_operation(&self.source.shader.body, |op| match op {
            Op::TextureRead(read) => read.takes_derivatives(),
            _ => matches!(op, Op::Derivative(..)),
        });
        let Source { module, shader, .. } = self.source;
        let swaps_in_squares =
            module.entry.has_square_quads() && any_operation(&shader.body, Op::uses_quads);
        self.thread = [x, y, z];
        if swaps_in_squares || takes_derivatives && height > 1 {
            // Each four consecutive lanes become a square.
            let (quad, across) = ((y * width + x) >> 2, width / 2);
            self.thread[0] = quad % across * 2 + (linear & 1);
            self.thread[1] = quad / across * 2 + ((linear >> 1) & 1);
        }
    }

    fn input(&self, index: usize, component: u32) -> Result<Number<'b, 'ctx>> {
        let (varying, axis) = (&self.source.shader.reflection.inputs[index], component as usize);
        let (size, [x, y, z]) = (self.source.module.entry.threads, self.thread);
        let group = || self.index(Index::Team(AXES[axis]));
        let number = match varying.system.filter(|_| axis < 3) {
            Some(SystemValue::GroupThreadId) => self.thread[axis],
            Some(SystemValue::GroupId) => group(),
            Some(SystemValue::DispatchThreadId) => group() * size[axis] + self.thread[axis],
            Some(SystemValue::GroupIndex) => (z * size[1] + y) * size[0] + x,
            _ => {
                let message = format!("a compute shader has no such input as {}", varying.semantic);
                return Err(Diagnostic::error(message).at(varying.span));
            }
        };
        Ok(number.convert(varying.scalar))
    }

    /// Writes a block, and unless it breaks gives the edge that leaves its end. `narrows_mask` is
    /// for the body of a loop that needs the mask.
    fn block(&mut self, block: &flat::Block, narrows_mask: bool) -> Result<Option<Edge<'ctx>>> {
        for statement in &block.statements {
            match statement {
                Statement::Instruction(instruction) => {
                    self.span = instruction.span;
                    if let Some(location) = self.source.lines.location(instruction.span) {
                        self.builder.set_location(Some(location));
                    }
                    let numbers = self.instruction(instruction)?;
                    instruction
                        .results
                        .iter()
                        .zip(numbers)
                        .for_each(|(&it, number)| self.values[it] = Some(number));
                }
                Statement::If(branch) => {
                    if narrows_mask && matches!(branch.then.exit, Exit::Break(_)) {
                        self.mask = self.ballot(!self.get(branch.condition));
                    }
                    self.branch(branch)?;
                }
                Statement::Loop(repeat) => self.repeat(repeat)?,
            }
        }
        let (Exit::Next(values) | Exit::Break(values)) = &block.exit;
        let edge = self.edge(values);
        if let Exit::Next(_) = block.exit {
            return Ok(Some(edge));
        }
        let (after, edges) = self.loops.last_mut().expect("a break lies in a loop");
        edges.push(edge);
        self.builder.branch(*after);
        Ok(None)
    }

    fn edge(&self, values: &[flat::Value]) -> Edge<'ctx> {
        (values.iter().map(|&value| self.get(value).value).collect(), self.builder.block())
    }

    fn phis(&mut self, results: &[flat::Value], edges: &[Edge<'ctx>]) {
        for (index, &result) in results.iter().enumerate() {
            let scalar = self.source.shader.scalar(result);
            let incoming: Vec<_> =
                edges.iter().map(|(values, block)| (values[index], *block)).collect();
            let phi = self.builder.phi(llvm_type(self.builder.context(), scalar), &incoming);
            self.values[result] = Some(self.number(phi, scalar));
        }
    }

    fn branch(&mut self, branch: &flat::If) -> Result<()> {
        let (condition, outer_mask) = (self.get(branch.condition), self.mask);
        let needs_mask = [&branch.then, &branch.otherwise]
            .iter()
            .any(|it| any_operation(it, Op::needs_lane_mask));
        let taken = if needs_mask { self.ballot(condition) } else { outer_mask };
        let not_taken = if needs_mask { outer_mask ^ taken } else { outer_mask };
        let then = self.builder.block().insert_after("then");
        let otherwise = then.insert_after("else");
        let after = otherwise.insert_after("");
        self.builder.branch_if(condition.value, then, otherwise);
        let mut edges = Vec::new();
        for (start, block, mask) in
            [(then, &branch.then, taken), (otherwise, &branch.otherwise, not_taken)]
        {
            self.builder.position_at_end(start);
            self.mask = mask;
            if let Some(edge) = self.block(block, false)? {
                edges.push(edge);
                self.builder.branch(after);
            }
        }
        self.mask = outer_mask;
        self.builder.position_at_end(after);
        self.phis(&branch.results, &edges);
        Ok(())
    }

    fn repeat(&mut self, repeat: &flat::Loop) -> Result<()> {
        let (entry, outer_mask) = (self.edge(&repeat.initial), self.mask);
        let header = entry.1.insert_after("loop");
        let after = header.insert_after("");
        self.builder.branch(header);
        self.builder.position_at_end(header);
        let mask = any_operation(&repeat.body, Op::needs_lane_mask)
            .then(|| self.builder.phi(outer_mask.value.ty(), &[(outer_mask.value, entry.1)]));
        self.mask = mask.map_or(outer_mask, |phi| outer_mask.with(phi));
        self.phis(&repeat.carried, &[entry]);
        self.loops.push((after, Vec::new()));
        let (next, latch) =
            self.block(&repeat.body, mask.is_some())?.expect("a loop's body repeats");
        for (&carried, value) in repeat.carried.iter().zip(next) {
            self.get(carried).value.add_incoming(value, latch);
        }
        if let Some(phi) = mask {
            phi.add_incoming(self.mask.value, latch);
        }
        let (back, context) = (self.builder.branch(header), self.builder.context());
        if repeat.hint == Hint::Keep {
            let properties = [context.property("llvm.loop.unroll.disable", &[])];
            back.set_metadata("llvm.loop", Some(context.self_referring_node(&properties)));
        }
        self.mask = outer_mask;
        self.builder.position_at_end(after);
        let (_, breaks) = self.loops.pop().expect("it was pushed above");
        self.phis(&repeat.results, &breaks);
        Ok(())
    }

    fn instruction(&self, instruction: &Instruction) -> Result<Vec<Number<'b, 'ctx>>> {
        let Instruction { ref results, precise, .. } = *instruction;
        let scalar = results.first().map_or(Scalar::Bool, |&it| self.source.shader.scalar(it));
        let count = results.len() as u32;
        let only = match instruction.op {
            Op::Unary(UnaryOp::Negate, operand) => -self.get(operand),
            Op::Unary(UnaryOp::Not, operand) => !self.get(operand),
            Op::Binary(op, left, right) => self.binary(op, self.get(left), self.get(right)),
            Op::Select { condition, if_true, if_false } => {
                self.get(condition).select(self.get(if_true), self.get(if_false))
            }
            Op::Convert(value) => self.get(value).convert(scalar),
            Op::Bitcast(value) => self.get(value).bitcast(scalar),
            Op::Math(function, ref operands) => {
                return Ok(self.math(function, &self.get_all(operands), precise));
            }
            Op::Derivative(kind, value) => self.derivative(kind, self.get(value)),
            Op::Wave(wave, ref operands) => return Ok(self.wave(wave, &self.get_all(operands))),
            Op::Barrier(barrier) => {
                self.barrier(barrier);
                return Ok(Vec::new());
            }
            Op::Load(Place::Texel(handle, ref coordinate)) => {
                return Ok(self.load_texel(
                    handle,
                    &self.get_all(coordinate),
                    None,
                    None,
                    scalar,
                    count,
                ));
            }
            Op::Load(ref place) => return Ok(self.load(place, scalar, count)),
            Op::Store(ref place, ref values) => {
                self.store(place, &self.get_all(values));
                return Ok(Vec::new());
            }
            Op::Atomic { op, ref place, value, compare } => {
                self.atomic(op, place, self.get(value), compare.map(|it| self.get(it)))
            }
            Op::Counter { buffer, decrement } => self.counter(buffer, decrement),
            Op::BufferLength(buffer) => self.buffer_length(buffer),
            Op::TextureSize { texture, level } => return Ok(self.texture_size(texture, level)),
            Op::TextureRead(ref read) => return Ok(self.texture_read(read, scalar, count)),
            Op::Input { index, component, .. } => self.input(index, component)?,
            Op::Output { .. }
            | Op::Intrinsic { .. }
            | Op::Reference(..)
            | Op::IsMapped(..)
            | Op::SpecializationConstant(_)
            | Op::Discard
            | Op::IsHelperLane => {
                return Err(Diagnostic::error("a compute shader cannot do this").at(self.span));
            }
        };
        Ok(vec![only])
    }
}
