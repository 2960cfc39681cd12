//! Translates one function: its control flow here, and each instruction by its kind.

use cranelift_entity::SecondaryMap;
use rspirv::spirv::{Capability, Decoration, ImageFormat, LoopControl, Op, SelectionControl};
use rustc_hash::FxHashMap;
use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::flat::{self, Block, Exit, Instruction, Place, Shader, Statement, Value};
use warpline_shader_ir::reflection::Layout;
use warpline_shader_ir::{Constant, EntryPoint, Hint, Module, ResourceId, Scalar};

use crate::Options;

use crate::deferred::{Deferred, is_elementwise};
use crate::inline::{Dialect, Reference};
use crate::variables::{DebugIds, Descriptor, Interface, View};
use crate::writer::{Id, Writer};

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// The values that one predecessor gives to a block's phis, and that predecessor's label.
type Edge = (Vec<Id>, Id);

pub struct Translator<'a> {
    pub module: &'a Module,
    pub entry: &'a EntryPoint,
    pub shader: &'a Shader,
    pub options: &'a Options,
    pub writer: Writer,
    pub descriptors: FxHashMap<(ResourceId, View), Descriptor>,
    /// The image type of each texture and typed buffer, and its format.
    pub images: FxHashMap<ResourceId, (Id, ImageFormat)>,
    /// By their contents, and by whether they state their offsets and strides.
    pub buffer_types: FxHashMap<(&'a Layout, bool), Id>,
    /// The variable of each ray query, by its number.
    pub queries: FxHashMap<u32, Id>,
    /// What each reference that is passed to inline SPIR-V points at.
    pub references: FxHashMap<Value, Reference>,
    /// Each array's variable and the type of its elements.
    pub arrays: SecondaryMap<flat::ArrayId, Option<(Id, Scalar)>>,
    pub interface: Interface,
    /// Of the instruction that is being translated.
    pub span: Span,
    /// Zero for a value that has not been written yet.
    pub ids: SecondaryMap<Value, Id>,
    pub deferred: Deferred<'a>,
    pub debug: DebugIds<'a>,
    specialization_constants: Vec<Id>,
    pub label: Id,
    /// The merge block of each enclosing loop, the lengths of its phis, and the edges into it.
    loops: Vec<(Id, Vec<usize>, Vec<Edge>)>,
    /// Whether a discarded pixel must go on running.
    pub demotes: bool,
}

impl<'a> Translator<'a> {
    pub fn new(
        module: &'a Module,
        shader: &'a Shader,
        options: &'a Options,
        dialect: Dialect,
    ) -> Self {
        Translator {
            module,
            entry: &module.entry,
            queries: FxHashMap::default(),
            shader,
            options,
            writer: Writer::for_module(module, options, dialect),
            references: FxHashMap::default(),
            descriptors: FxHashMap::default(),
            images: FxHashMap::default(),
            buffer_types: FxHashMap::default(),
            arrays: SecondaryMap::new(),
            interface: Interface::default(),
            span: module.entry.span,
            ids: SecondaryMap::new(),
            deferred: Deferred::default(),
            debug: DebugIds::default(),
            specialization_constants: Vec::new(),
            label: 0,
            loops: Vec::new(),
            demotes: false,
        }
    }

    /// Prepares to translate `shader`.
    pub fn take_up(&mut self, shader: &'a Shader) -> Result<()> {
        let (mut has_discarded, mut needs_helpers) = (false, false);
        shader.body.for_each_instruction(&mut |instruction| {
            has_discarded |= instruction.op == flat::Op::Discard;
            needs_helpers |= has_discarded && observes_helpers(&instruction.op);
        });
        needs_helpers |= shader.body.statements.iter().any(discards_in_loop);
        let may_demote = self.options.allows_extension("SPV_EXT_demote_to_helper_invocation");
        self.demotes = self.writer.minor_version >= 6 || may_demote && needs_helpers;
        self.shader = shader;
        self.ids = SecondaryMap::with_capacity(shader.values.len());
        self.queries.clear();
        self.deferred = Deferred::new(shader);
        self.declare_arrays()
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.span)
    }

    /// For what SPIR-V cannot express.
    pub fn unsupported(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::unsupported(message).at(self.span)
    }

    pub fn id(&mut self, value: Value) -> Id {
        if self.ids[value] == 0 {
            match self.shader.constant(value) {
                Some(constant) => self.ids[value] = self.writer.constant(constant),
                None => self.compute(&[value]),
            }
        }
        self.ids[value]
    }

    pub fn ids(&mut self, values: &[Value]) -> Vec<Id> {
        values.iter().map(|&value| self.id(value)).collect()
    }

    pub fn declare_specialization_constants(&mut self) {
        for constant in &self.shader.reflection.specialization_constants {
            let ty = self.writer.scalar(constant.default.scalar);
            let (op, literal) = match constant.default {
                Constant { scalar: Scalar::Bool, bits: 0 } => (Op::SpecConstantFalse, Vec::new()),
                Constant { scalar: Scalar::Bool, .. } => (Op::SpecConstantTrue, Vec::new()),
                number => (Op::SpecConstant, Writer::literal(number)),
            };
            let id = self.writer.distinct_constant(op, ty, &literal);
            self.writer.decorate(id, Decoration::SpecId, &[constant.id]);
            self.writer.name(id, &constant.name);
            self.specialization_constants.push(id);
        }
    }

    pub fn begin(&mut self, label: Id) {
        self.writer.effect(Op::Label, &[label]);
        (self.label, self.debug.line) = (label, None);
    }

    /// Translates a block. Unless it breaks, gives the edge that leaves its end for phis of these lengths.
    pub fn block(&mut self, block: &'a Block, lengths: &[usize]) -> Result<Option<Edge>> {
        let marks = (self.writer.mark(), self.deferred.written.len());
        let mut escaping = Vec::new();
        for statement in &block.statements {
            if !matches!(statement, Statement::Instruction(_)) {
                let values = std::mem::take(&mut escaping);
                for run in split_by(&values, &self.runs(&values)) {
                    self.components(run);
                }
            }
            match statement {
                Statement::Instruction(instruction) => {
                    self.span = instruction.span;
                    if is_elementwise(&instruction.op) {
                        self.defer(instruction);
                        escaping.extend(
                            instruction.results.iter().filter(|&&it| self.deferred.escapes(it)),
                        );
                    } else {
                        self.write_now(instruction)?;
                    }
                    self.name_locals(&instruction.results);
                }
                Statement::If(branch) => self.branch(branch)?,
                Statement::Loop(repeat) => self.repeat(repeat)?,
            }
        }
        let edge = match &block.exit {
            Exit::Next(values) => Some(self.edge(values, lengths)),
            Exit::Break(values) => {
                let (merge, lengths, mut edges) = self.loops.pop().expect("a break lies in a loop");
                edges.push(self.edge(values, &lengths));
                self.writer.effect(Op::Branch, &[merge]);
                self.loops.push((merge, lengths, edges));
                None
            }
        };
        self.writer.forget_since(marks.0);
        self.deferred.written.drain(marks.1..).for_each(|value| self.ids[value] = 0);
        Ok(edge)
    }

    fn write_now(&mut self, instruction: &Instruction) -> Result<()> {
        // Operands mark their own lines, so they come first.
        match &instruction.op {
            flat::Op::Store(_, values) | flat::Op::Output { values, .. } => {
                drop(self.components(values))
            }
            flat::Op::TextureRead(read) => drop(self.components(&read.coordinate)),
            _ => {}
        }
        self.mark_line(instruction.span);
        let first_new = self.writer.next_id();
        let ids = self.instruction(instruction)?;
        for &id in ids.iter().filter(|&&id| instruction.relaxed && id >= first_new) {
            self.writer.decorate(id, Decoration::RelaxedPrecision, &[]);
        }
        instruction.results.iter().zip(ids).for_each(|(&it, id)| self.ids[it] = id);
        Ok(())
    }

    fn edge(&mut self, values: &[Value], lengths: &[usize]) -> Edge {
        (split_by(values, lengths).into_iter().map(|run| self.vector(run)).collect(), self.label)
    }

    fn phis(&mut self, results: &[Value], edges: &[Edge]) {
        let runs = split_by(results, &self.runs(results));
        let mut phi = |(index, run): (usize, &&[Value])| {
            let pairs: Vec<_> =
                edges.iter().flat_map(|(ids, label)| [ids[index], *label]).collect();
            self.writer.require_movable(
                self.shader.scalar(run[0]),
                "chosen by a branch or carried by a loop",
                self.span,
            );
            self.writer.vector_op(Op::Phi, self.shader.scalar(run[0]), run.len() as u32, &pairs)
        };
        let phis: Vec<_> = runs.iter().enumerate().map(&mut phi).collect();
        for (run, phi) in runs.into_iter().zip(phis) {
            let ids = self.writer.split(self.shader.scalar(run[0]), phi, run.len() as u32);
            run.iter().zip(ids).for_each(|(&value, id)| self.ids[value] = id);
        }
    }

    fn branch(&mut self, branch: &'a flat::If) -> Result<()> {
        let lengths = self.runs(&branch.results);
        let (condition, then, merge) =
            (self.id(branch.condition), self.writer.id(), self.writer.id());
        let mut edges = Vec::new();
        let otherwise = match &branch.otherwise.exit {
            Exit::Next(values) if branch.otherwise.statements.is_empty() => {
                edges.push(self.edge(values, &lengths));
                merge
            }
            _ => self.writer.id(),
        };
        let control = match branch.hint {
            Hint::None => SelectionControl::NONE,
            Hint::Remove => SelectionControl::FLATTEN,
            Hint::Keep => SelectionControl::DONT_FLATTEN,
        };
        self.writer.effect(Op::SelectionMerge, &[merge, control.bits()]);
        self.writer.effect(Op::BranchConditional, &[condition, then, otherwise]);
        for (label, block) in [(then, &branch.then), (otherwise, &branch.otherwise)] {
            if label == merge {
                continue;
            }
            self.begin(label);
            if let Some(edge) = self.block(block, &lengths)? {
                edges.push(edge);
                self.writer.effect(Op::Branch, &[merge]);
            }
        }
        self.begin(merge);
        self.phis(&branch.results, &edges);
        Ok(())
    }

    fn repeat(&mut self, repeat: &'a flat::Loop) -> Result<()> {
        /// The words of a phi with two edges, and the place of its second value among them.
        const PHI_WORDS: usize = 7;
        const SECOND_VALUE: usize = 5;
        let [header, body, latch, merge] = [(); 4].map(|()| self.writer.id());
        let lengths = self.runs(&repeat.carried);
        let edges = [self.edge(&repeat.initial, &lengths), (vec![0; lengths.len()], latch)];
        self.writer.effect(Op::Branch, &[header]);
        self.begin(header);
        let first_phi = self.writer.code.position();
        self.phis(&repeat.carried, &edges);
        let keep = repeat.hint == Hint::Keep;
        let control = if keep { LoopControl::DONT_UNROLL } else { LoopControl::NONE };
        self.writer.effect(Op::LoopMerge, &[merge, latch, control.bits()]);
        self.writer.effect(Op::Branch, &[body]);
        self.begin(body);
        self.loops.push((merge, self.runs(&repeat.results), Vec::new()));
        let (next, _) =
            self.block(&repeat.body, &lengths)?.expect("a loop's body ends by repeating");
        for (index, id) in next.into_iter().enumerate() {
            self.writer.code.patch(first_phi + index * PHI_WORDS + SECOND_VALUE, id);
        }
        self.writer.effect(Op::Branch, &[latch]);
        self.begin(latch);
        self.writer.effect(Op::Branch, &[header]);
        self.begin(merge);
        let (_, _, breaks) = self.loops.pop().expect("it was pushed above");
        self.phis(&repeat.results, &breaks);
        Ok(())
    }

    fn discard(&mut self) {
        if self.demotes {
            self.writer.capability(Capability::DemoteToHelperInvocation);
            return self.writer.effect(Op::DemoteToHelperInvocation, &[]);
        }
        self.terminate(Op::Kill, &[]);
    }

    /// Goes on in a block that runs if `condition` holds, and gives the label of what follows it.
    pub fn begin_if(&mut self, condition: Id) -> Id {
        let (then, merge) = (self.writer.id(), self.writer.id());
        self.writer.effect(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.writer.effect(Op::BranchConditional, &[condition, then, merge]);
        self.begin(then);
        merge
    }

    /// Appends an instruction that ends the shader. A branch around it keeps what follows reachable.
    pub fn terminate(&mut self, op: Op, operands: &[Id]) {
        let always = self.writer.constant(Constant::bool(true));
        let merge = self.begin_if(always);
        self.writer.effect(op, operands);
        self.begin(merge);
    }

    /// Gives the id of each result.
    fn instruction(&mut self, instruction: &Instruction) -> Result<Vec<Id>> {
        use flat::Op::*;
        let results = &instruction.results;
        let scalar = results.first().map_or(Scalar::Bool, |&result| self.shader.scalar(result));
        let count = results.len() as u32;
        let only = match instruction.op {
            Unary(..) | Binary(..) | Select { .. } | Convert(_) | Bitcast(_) => {
                unreachable!("these wait to be needed")
            }
            Math(function, ref operands) => return Ok(self.repack(function, operands, scalar)),
            Derivative(kind, value) => self.derivative(kind, value),
            Wave(wave, ref operands) => return self.wave(wave, operands, scalar),
            Load(Place::Texel(handle, ref coordinate)) => {
                return self.load_texel(handle, coordinate, scalar, count);
            }
            Load(ref place) => return self.load(place, scalar, count),
            Atomic { op, ref place, value, compare } => self.atomic(op, place, value, compare)?,
            Reference(ref place, scalar, count) => {
                self.reference(results[0], place, scalar, count)?
            }
            IsMapped(..) => {
                return Err(self.unsupported("Vulkan cannot tell which parts of a structured or byte-address buffer are mapped"));
            }
            Intrinsic { op: warpline_shader_ir::Intrinsic::Spill, ref operands, .. } => {
                self.spill(results[0], operands)
            }
            Counter { buffer, decrement } => self.counter(buffer, decrement)?,
            BufferLength(buffer) => self.buffer_length(buffer)?,
            TextureSize { texture, level } => return self.texture_size(texture, level),
            TextureRead(ref read) => return self.texture_read(read, scalar, count),
            Input { index, component, reading } => self.input(index, component, reading)?,
            Intrinsic { op, ref resources, ref operands } => {
                return self.intrinsic(op, resources, operands, scalar);
            }
            SpecializationConstant(index) => self.specialization_constants[index],
            IsHelperLane => self.is_helper_lane(self.demotes),
            Barrier(_) | Store(..) | Output { .. } | Discard => {
                return self.effect(&instruction.op).map(|()| Vec::new());
            }
        };
        Ok(vec![only])
    }

    fn effect(&mut self, op: &flat::Op) -> Result<()> {
        match *op {
            flat::Op::Barrier(barrier) => self.barrier(barrier),
            flat::Op::Store(Place::Texel(handle, ref coordinate), ref values) => {
                self.store_texel(handle, coordinate, values)?;
            }
            flat::Op::Store(ref place, ref values) => self.store(place, values)?,
            flat::Op::Output { index, element, first, ref values } => {
                self.output(index, element, first, values)?
            }
            _ => self.discard(),
        }
        Ok(())
    }
}

fn split_by<'v>(mut values: &'v [Value], lengths: &[usize]) -> Vec<&'v [Value]> {
    lengths.iter().filter_map(|&length| values.split_off(..length)).collect()
}

/// Whether an operation can tell a killed pixel from one that runs on as a helper.
fn observes_helpers(op: &flat::Op) -> bool {
    match op {
        flat::Op::TextureRead(read) => read.takes_derivatives(),
        _ => matches!(op, flat::Op::Derivative(..) | flat::Op::Wave(..) | flat::Op::IsHelperLane),
    }
}

/// Whether some loop holds both a discard and an operation that its next iteration would upset.
fn discards_in_loop(statement: &Statement) -> bool {
    match statement {
        Statement::Instruction(_) => false,
        Statement::If(branch) => {
            branch.then.statements.iter().chain(&branch.otherwise.statements).any(discards_in_loop)
        }
        Statement::Loop(repeat) => {
            let (mut discards, mut observes) = (false, false);
            repeat.body.for_each_instruction(&mut |instruction| {
                discards |= instruction.op == flat::Op::Discard;
                observes |= observes_helpers(&instruction.op);
            });
            discards && observes
        }
    }
}
