//! Turns the flat form's structured code into basic blocks of LLVM instructions and `dx.op` calls.

mod arithmetic;
mod arrays;
mod buffers;
mod handles;
mod intrinsics;
mod payloads;
mod textures;
mod varyings;
mod waves;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::flat::{self, Exit, Op, Place, Statement};
use warpline_shader_ir::{EntryPoint, Hint, ResourceId, Scalar, Stage};

use crate::Program;
use crate::builder::Builder;
use crate::flags::{self, Flags};
use crate::llvm::{BlockId, MetadataId, TypeId, Value};
use crate::operations::DxOp;
use crate::program::Definition;
use crate::resources::llvm_type;

pub use arrays::MAX_GROUP_SHARED_BYTES;

type Lowered<T> = Result<T, Diagnostic>;

const NO_INTEGER: Value = Value::Undefined(TypeId::I32);
const NO_FLOAT: Value = Value::Undefined(TypeId::FLOAT);

/// `values`, then `filler` up to a length of `N`.
fn padded<const N: usize>(values: &[Value], filler: Value) -> [Value; N] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(filler))
}

/// Builds the functions of one entry point, and records in `program` how they use resources and varyings.
pub fn lower(
    entry: &EntryPoint,
    shaders: &[flat::Shader],
    program: &mut Program,
    builder: &mut Builder,
) -> Lowered<()> {
    for shader in shaders {
        let lowering = Lowering {
            shader,
            entry,
            program,
            builder,
            values: SecondaryMap::with_default(NO_INTEGER),
            arrays: SecondaryMap::with_default(NO_INTEGER),
            payloads: FxHashMap::default(),
            queries: FxHashMap::default(),
            flags: Flags::default(),
            loop_exits: Vec::new(),
            counter_uses: FxHashMap::default(),
            span: entry.span,
        };
        let definition = lowering.function()?;
        program.definitions.push(definition);
    }
    Ok(())
}

/// A block that several edges reach, with the values that each brings.
struct Join {
    block: BlockId,
    edges: Vec<(BlockId, Vec<Value>)>,
}

struct Lowering<'a> {
    shader: &'a flat::Shader,
    entry: &'a EntryPoint,
    program: &'a mut Program,
    builder: &'a mut Builder,
    values: SecondaryMap<flat::Value, Value>,
    /// A pointer to each array.
    arrays: SecondaryMap<flat::ArrayId, Value>,
    /// A pointer to each payload, and the handle of each ray query.
    payloads: FxHashMap<ResourceId, Value>,
    queries: FxHashMap<u32, Value>,
    /// The features that the instructions alone do not show.
    flags: Flags,
    /// Where each enclosing loop ends, the innermost last.
    loop_exits: Vec<Join>,
    /// Whether each counter's first use decrements it, and where that is.
    counter_uses: FxHashMap<ResourceId, (bool, Span)>,
    /// Of the instruction at hand.
    span: Span,
}

impl Lowering<'_> {
    fn function(mut self) -> Lowered<Definition> {
        let (shader, stage) = (self.shader, self.entry.stage);
        let name =
            format!("{}{}", self.entry.name, if shader.is_patch_function { ".patch" } else { "" });
        let (mut resources, mut takes_derivatives) = (Vec::new(), false);
        let mut needs_group =
            shader.arrays.values().any(|it| it.storage == flat::ArrayStorage::GroupShared);
        shader.body.for_each_instruction(&mut |instruction| {
            resources.extend(instruction.op.handles().map(|handle| handle.resource));
            takes_derivatives |=
                instruction.op.uses_quads() && !matches!(instruction.op, Op::Wave(..));
            needs_group |=
                matches!(instruction.op, Op::Barrier(it) if it.synchronize || it.group_memory);
        });
        // Older validators do not see this in a library.
        let is_seen = !self.program.is_library || self.program.validator_minor() >= 8;
        self.flags.set(
            flags::MESH_DERIVATIVES,
            takes_derivatives && is_seen && matches!(stage, Stage::Amplification | Stage::Mesh),
        );
        if !shader.is_patch_function {
            self.flags.add_for_signatures(self.program);
        }
        let mut ordered = self.program.resources.ranges.iter().filter(|it| it.rasterizer_ordered);
        if let Some(view) =
            ordered.find(|it| stage != Stage::Pixel && resources.contains(&it.resource))
        {
            return Err(Diagnostic::error("only a pixel shader can use a rasteriser-ordered view")
                .at(view.span));
        }
        self.check_mesh_calls()?;
        self.program.resources.ranges.iter_mut().for_each(|range| range.is_loaded_from = false);

        self.builder.span = self.entry.span;
        let (function, payload_bytes) = self.begin_with_payloads(name.clone(), &resources);
        self.declare_arrays()?;
        self.block(&shader.body)?;
        self.builder.end_function();

        let (module, mut flags) = (&self.builder.module, self.flags);
        let body = &module.bodies[module.bodies.len() - 1..];
        flags.add_for_code(module, body);
        self.program
            .resources
            .ranges
            .iter()
            .filter(|range| resources.contains(&range.resource))
            .for_each(|range| flags.add_for_range(range));
        let called = Vec::from_iter(
            module.code(body).filter_map(|(_, instruction)| DxOp::called_by(instruction)),
        );
        Ok(Definition {
            span: self.entry.span,
            name,
            stage,
            function,
            payload_bytes,
            resources,
            flags,
            is_patch_function: shader.is_patch_function,
            takes_derivatives,
            needs_group,
            latest_operation: called
                .into_iter()
                .map(|op| op.least_model(self.program.validator_minor()))
                .max()
                .unwrap_or(0),
        })
    }

    fn value(&self, value: flat::Value) -> Value {
        match self.shader.constant(value) {
            Some(constant) => Value::Scalar(llvm_type(constant.scalar), constant.bits),
            None => self.values[value],
        }
    }

    fn values(&self, values: &[flat::Value]) -> Vec<Value> {
        values.iter().map(|value| self.value(*value)).collect()
    }

    fn type_of(&self, value: flat::Value) -> TypeId {
        llvm_type(self.shader.scalar(value))
    }

    fn define(&mut self, results: &[flat::Value], values: Vec<Value>) {
        for (result, value) in results.iter().zip(values) {
            self.values[*result] = value;
        }
    }

    fn refuse<T>(&self, message: impl Into<String>) -> Lowered<T> {
        Err(Diagnostic::error(message).at(self.span))
    }

    /// Refuses `feature` before Shader Model 6.`minor`.
    fn require_model(&self, minor: u32, feature: &str) -> Lowered<()> {
        if self.program.model_minor >= minor {
            return Ok(());
        }
        self.refuse(format!(
            "{feature} needs Shader Model 6.{minor}, but the profile is {}",
            self.program.profile()
        ))
    }

    /// The values of the block's `Exit::Next`, which the caller passes on; `None` if it breaks.
    fn block(&mut self, block: &flat::Block) -> Lowered<Option<Vec<Value>>> {
        let mark = self.builder.mark();
        for statement in &block.statements {
            match statement {
                Statement::Instruction(instruction) => {
                    (self.span, self.builder.span) = (instruction.span, instruction.span);
                    self.builder.precise = instruction.precise;
                    let values = self.instruction(&instruction.op, &instruction.results)?;
                    self.define(&instruction.results, values);
                }
                Statement::If(branch) => self.branch(branch)?,
                Statement::Loop(repeat) => self.repeat(repeat)?,
            }
        }
        self.builder.forget_since(mark);
        Ok(match &block.exit {
            Exit::Next(values) => Some(self.values(values)),
            Exit::Break(values) => {
                let target = self.add_break_edge(values);
                self.builder.branch(None, &[target], None);
                None
            }
        })
    }

    fn add_break_edge(&mut self, values: &[flat::Value]) -> BlockId {
        let edge = (self.builder.current_block(), self.values(values));
        let exit = self.loop_exits.last_mut().expect("a break lies in a loop");
        exit.edges.push(edge);
        exit.block
    }

    /// Goes on in the joining block, with a phi for each result on which its edges differ.
    fn enter_join(&mut self, join: Join, results: &[flat::Value]) {
        self.builder.enter(join.block);
        for (index, result) in results.iter().enumerate() {
            let first = join.edges[0].1[index];
            self.values[*result] = first;
            if join.edges.iter().any(|(_, values)| values[index] != first) {
                let phi = self.builder.empty_phi(self.type_of(*result));
                for (from, values) in &join.edges {
                    self.builder.add_incoming(phi, values[index], *from);
                }
                self.values[*result] = phi;
            }
        }
    }

    fn branch(&mut self, branch: &flat::If) -> Lowered<()> {
        let mut join = Join { block: self.builder.new_block(), edges: Vec::new() };
        // An arm without statements needs no block, unless both arms would then be one edge.
        let mut targets = Vec::new();
        let mut arms = Vec::new();
        for arm in [&branch.otherwise, &branch.then] {
            let target = match &arm.exit {
                Exit::Break(values) if arm.statements.is_empty() => self.add_break_edge(values),
                Exit::Next(values) if arm.statements.is_empty() && join.edges.is_empty() => {
                    join.edges.push((self.builder.current_block(), self.values(values)));
                    join.block
                }
                _ => {
                    let block = self.builder.new_block();
                    arms.insert(0, (arm, block));
                    block
                }
            };
            targets.insert(0, target);
        }
        let hint = self.branch_hint(branch.hint);
        self.builder.branch(Some(self.value(branch.condition)), &targets, hint);
        for (arm, block) in arms {
            self.builder.enter(block);
            if let Some(values) = self.block(arm)? {
                join.edges.push((self.builder.current_block(), values));
                self.builder.branch(None, &[join.block], None);
            }
        }
        self.enter_join(join, &branch.results);
        Ok(())
    }

    fn branch_hint(&mut self, hint: Hint) -> Option<(&'static str, MetadataId)> {
        const KIND: &str = "dx.controlflow.hints";
        let number = match hint {
            Hint::None => return None,
            Hint::Keep => 1,
            Hint::Remove => 2,
        };
        let module = &mut self.builder.module;
        let operands = vec![module.string(KIND), module.metadata_value(Value::i32(number))];
        Some((KIND, self.builder.hint(operands)))
    }

    fn repeat(&mut self, repeat: &flat::Loop) -> Lowered<()> {
        let (before, header) = (self.builder.current_block(), self.builder.new_block());
        let initial = self.values(&repeat.initial);
        self.builder.branch(None, &[header], None);
        self.builder.enter(header);
        for (carried, initial) in repeat.carried.iter().zip(initial) {
            self.values[*carried] = self.builder.empty_phi(self.type_of(*carried));
            self.builder.add_incoming(self.values[*carried], initial, before);
        }

        self.loop_exits.push(Join { block: self.builder.new_block(), edges: Vec::new() });
        if let Some(next) = self.block(&repeat.body)? {
            for (carried, next) in repeat.carried.iter().zip(next) {
                self.builder.add_incoming(
                    self.values[*carried],
                    next,
                    self.builder.current_block(),
                );
            }
            let hint = (repeat.hint == Hint::Keep).then(|| {
                let name = self.builder.module.string("llvm.loop.unroll.disable");
                let property = self.builder.module.node([Some(name)]);
                ("llvm.loop", self.builder.hint(vec![property]))
            });
            self.builder.branch(None, &[header], hint);
        }
        let exit = self.loop_exits.pop().expect("the loop's exit was pushed above");
        self.enter_join(exit, &repeat.results);
        Ok(())
    }

    fn instruction(&mut self, op: &Op, results: &[flat::Value]) -> Lowered<Vec<Value>> {
        let scalar = results.first().map_or(Scalar::U32, |result| self.shader.scalar(*result));
        let ty = llvm_type(scalar);
        let result = match op {
            Op::Unary(op, operand) => self.unary(*op, self.value(*operand)),
            Op::Binary(op, left, right) => self.binary(*op, *left, *right)?,
            Op::Select { condition, if_true, if_false } => self.builder.select(
                self.value(*condition),
                self.value(*if_true),
                self.value(*if_false),
            ),
            Op::Convert(operand) => {
                self.convert(self.value(*operand), self.shader.scalar(*operand), scalar)
            }
            Op::Bitcast(operand) => self.reinterpret(self.value(*operand), ty),
            Op::Math(math, operands) => {
                return Ok(self.math(*math, scalar, &self.values(operands)));
            }
            Op::Derivative(derivative, operand) => {
                self.derivative(*derivative, self.value(*operand))
            }
            Op::Wave(wave, operands) => return Ok(self.wave(*wave, operands)),
            Op::Barrier(barrier) => self.barrier(*barrier),
            Op::Load(Place::Array(array, index)) => self.load_array(*array, *index),
            Op::Load(Place::Buffer(payload, address)) if self.is_payload(payload) => {
                return Ok(self.load_payload(payload, address, ty, results.len()));
            }
            Op::Load(Place::Buffer(buffer, address)) => {
                return self.load_buffer(buffer, address, ty, results.len());
            }
            Op::Load(Place::Texel(texture, at)) => {
                return self.load_texel(texture, at, ty, results.len());
            }
            Op::IsMapped(place, scalar, count) => {
                self.buffer_status(place, llvm_type(*scalar), *count as usize)?
            }
            Op::Load(Place::Address(..)) | Op::Reference(..) => {
                unreachable!("only SPIR-V has addresses")
            }
            Op::Store(place, values) => {
                let values = self.values(values);
                match place {
                    Place::Array(array, index) => self.store_array(*array, *index, values[0]),
                    Place::Buffer(payload, address) if self.is_payload(payload) => {
                        self.store_payload(payload, address, &values)
                    }
                    Place::Buffer(buffer, address) => {
                        self.store_buffer(buffer, address, &values)?
                    }
                    Place::Texel(texture, at) => self.store_texel(texture, at, &values)?,
                    Place::Address(..) => unreachable!("only SPIR-V has addresses"),
                }
                return Ok(Vec::new());
            }
            Op::Atomic { op, place, value, compare } => {
                self.atomic(*op, place, *value, *compare)?
            }
            Op::Counter { buffer, decrement } => self.update_counter(buffer, *decrement)?,
            Op::BufferLength(buffer) => self.dimensions(buffer, None)?[0],
            Op::TextureSize { texture, level } => return self.dimensions(texture, *level),
            Op::TextureRead(read) => return self.read_texture(read, scalar, results.len()),
            Op::Intrinsic { op, resources, operands } => {
                return self.intrinsic(*op, resources, operands);
            }
            Op::Input { index, component, reading } => self.input(*index, *component, *reading)?,
            Op::Output { index, element, first, values } => {
                self.output(*index, *element, *first, values)?;
                return Ok(Vec::new());
            }
            Op::SpecializationConstant(index) => Value::Scalar(
                ty,
                self.shader.reflection.specialization_constants[*index].default.bits,
            ),
            Op::Discard => {
                self.builder.call(DxOp::Discard, TypeId::VOID, TypeId::VOID, &[Value::bool(true)])
            }
            Op::IsHelperLane => self.is_helper_lane()?,
        };
        Ok(vec![result])
    }
}
