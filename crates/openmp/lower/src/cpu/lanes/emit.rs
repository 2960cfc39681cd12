//! Rewrites a function of one thread as that of a gang of lanes: its control flow.
//!
//! Each node of the [structure](super::structure) is written inside its immediate dominator, under a
//! test that some lane has reached it. So **whatever runs has an active lane**, and uniform code needs
//! no guard. Edges leave masks and the values of phis in locals, which LLVM then puts in registers.

use std::collections::{HashMap, HashSet};

use warpline_llvm::{Block, Builder, Context, IntPredicate, Opcode, Type, TypeKind, Value};

use super::Gang;
use super::shapes::{Shape, Shapes};
use super::structure::Arrival;

/// What stands for a value. A uniform one has a `scalar`, and a linear one its base there. A varying
/// one has a `vector`. A likely one has a base, whether that `holds`, and may have a vector.
#[derive(Clone, Copy, Default)]
pub struct Forms<'ctx> {
    pub scalar: Option<Value<'ctx>>,
    pub holds: Option<Value<'ctx>>,
    pub vector: Option<Value<'ctx>>,
}

impl<'ctx> Forms<'ctx> {
    fn all(self) -> [Option<Value<'ctx>>; 3] {
        [self.scalar, self.holds, self.vector]
    }
}

/// For some calls, the [routine](super::math::Call::shared) that serves a gang and the type that it takes.
pub type Routines<'ctx> = HashMap<Value<'ctx>, (Value<'ctx>, Type<'ctx>)>;

/// A loop that is being written.
struct OpenLoop<'ctx> {
    top: Block<'ctx>,
    after: Block<'ctx>,
    /// The local with the lanes of its next iteration, if it is divergent.
    staying: Option<Value<'ctx>>,
}

pub struct Emitter<'a, 'ctx> {
    pub builder: &'a Builder<'a, 'ctx>,
    pub context: &'ctx Context,
    pub shapes: &'a Shapes<'a, 'ctx>,
    pub width: u32,
    /// Whether the processor has mask registers and scatters.
    pub has_masks: bool,
    /// The locals whose elements are interleaved, so that a row belongs to the gang alone.
    pub interleaved: &'a HashSet<Value<'ctx>>,
    pub routines: &'a Routines<'ctx>,
    /// The active lanes.
    pub mask: Value<'ctx>,
    pub forms: HashMap<Value<'ctx>, Forms<'ctx>>,
    /// The locals that hold each phi's forms.
    phis: HashMap<Value<'ctx>, Forms<'ctx>>,
    /// For each node that not all lanes reach, the local that says which have, or whether they have.
    arrived: HashMap<Block<'ctx>, Value<'ctx>>,
    loops: HashMap<usize, OpenLoop<'ctx>>,
}

/// A structure has a vector for each field.
pub fn vector_type<'ctx>(context: &'ctx Context, ty: Type<'ctx>, width: u32) -> Type<'ctx> {
    match ty.kind() {
        TypeKind::Struct => {
            context.structure(&ty.parts().iter().map(|it| it.vector(width)).collect::<Vec<_>>())
        }
        _ => ty.vector(width),
    }
}

/// Leaves the old blocks unreachable. `active` writes how many of the first lanes run, unless all do.
pub fn emit<'ctx>(
    gang: &Gang<'_, 'ctx>,
    routines: &Routines<'ctx>,
    active: impl FnOnce(&Builder<'_, 'ctx>) -> Option<Value<'ctx>>,
) {
    let (module, shapes, lane) = (gang.workshop.module, &gang.shapes, gang.lane);
    let (context, old_entry) = (module.context(), shapes.structure.blocks[0]);
    let first = old_entry.first_instruction().expect("a block has a terminator");
    let builder = Builder::at_end(module, old_entry.split_before(first));
    let counting = Forms { scalar: Some(context.const_i64(0)), ..Forms::default() };
    let mut emitter = Emitter {
        builder: &builder,
        context,
        shapes,
        width: shapes.width,
        has_masks: gang.set.has_masks,
        interleaved: &gang.interleaved,
        routines,
        mask: context.bool().vector(shapes.width).all_ones(),
        forms: HashMap::from([(lane, counting)]),
        phis: HashMap::new(),
        arrived: HashMap::new(),
        loops: HashMap::new(),
    };
    if let Some(count) = active(&builder) {
        emitter.mask =
            builder.compare(IntPredicate::Slt, emitter.vector(lane), emitter.vector_of(count));
    }
    emitter.node(shapes.structure.top(), old_entry);
    builder.return_void();
}

impl<'ctx> Emitter<'_, 'ctx> {
    pub fn is_full(&self) -> bool {
        self.mask == self.mask.ty().all_ones()
    }

    /// A mask as an integer with a bit for each lane.
    pub fn bits_of(&self, mask: Value<'ctx>) -> Value<'ctx> {
        self.builder.cast(Opcode::BitCast, mask, self.context.int(self.width))
    }

    pub fn any(&self, mask: Value<'ctx>) -> Value<'ctx> {
        self.builder.is_not_zero(self.bits_of(mask))
    }

    /// `first && second`, where the second may be poison if the first is false.
    pub fn both(&self, first: Value<'ctx>, second: Value<'ctx>) -> Value<'ctx> {
        match first.ty().all_ones() {
            always if always == first => second,
            always if always == second => first,
            _ => self.builder.select(first, second, second.ty().zero()),
        }
    }

    /// Writes a node and all that it dominates in its level.
    fn node(&mut self, level: usize, node: Block<'ctx>) {
        let (builder, structure, mask) = (self.builder, &self.shapes.structure, self.mask);
        let children = structure.children(level, node);
        children.iter().for_each(|&child| self.expect(child));
        match structure.level_of(node) {
            own if own == level => self.block(level, node),
            inner => self.whole_loop(inner),
        }
        for &child in children {
            self.mask = mask;
            let Some(&local) = self.arrived.get(&child) else {
                self.node(level, child);
                continue;
            };
            let mut is_reached = builder.load(local.allocated_type(), local);
            if structure.arrival(child) == Arrival::Some {
                self.mask = is_reached;
                is_reached = self.any(is_reached);
            }
            let inside = builder.block().insert_after("reached");
            let after = inside.insert_after("");
            // The guard takes over how likely the branch to the node is.
            let branch = node.terminator().filter(|_| child.predecessors() == [node]);
            let guard = match node.successors()[..] {
                [_, otherwise] if otherwise == child => {
                    builder.branch_if(builder.not(is_reached), after, inside)
                }
                _ => builder.branch_if(is_reached, inside, after),
            };
            guard.set_metadata("prof", branch.and_then(|it| it.metadata("prof")));
            builder.position_at_end(inside);
            self.node(level, child);
            builder.branch(after);
            builder.position_at_end(after);
        }
        self.mask = mask;
    }

    /// Makes the locals in which the edges to a node leave their marks.
    fn expect(&mut self, node: Block<'ctx>) {
        let (builder, context, width) = (self.builder, self.context, self.width);
        let local = |start: Value<'ctx>| {
            let local = builder.local(start.ty(), "");
            builder.store(start, local);
            local
        };
        match self.shapes.structure.arrival(node) {
            Arrival::All => None,
            Arrival::AllOrNone => self.arrived.insert(node, local(context.const_bool(false))),
            Arrival::Some => self.arrived.insert(node, local(self.mask.ty().zero())),
        };
        for phi in node.phis() {
            let new = |ty: Type<'ctx>| Some(local(ty.poison()));
            let base = if phi.ty().is_integer() { context.i64() } else { phi.ty() };
            let (scalar, holds, vector) = match self.shapes.of(phi) {
                Shape::Uniform(_) => (new(phi.ty()), None, None),
                Shape::Linear(_) => (new(base), None, None),
                Shape::Likely(_) => (new(base), new(context.bool()), new(phi.ty().vector(width))),
                Shape::Varying => (None, None, new(vector_type(context, phi.ty(), width))),
            };
            self.phis.insert(phi, Forms { scalar, holds, vector });
        }
    }

    fn whole_loop(&mut self, level: usize) {
        let (builder, structure, mask) = (self.builder, &self.shapes.structure, self.mask);
        let top = builder.block().insert_after("top");
        let after = top.insert_after("after");
        let staying = structure.is_divergent(level).then(|| builder.local(mask.ty(), ""));
        staying.iter().for_each(|&local| _ = builder.store(mask, local));
        builder.branch(top);
        builder.position_at_end(top);
        if let Some(local) = staying {
            self.mask = builder.load(mask.ty(), local);
            builder.store(mask.ty().zero(), local);
        }
        self.loops.insert(level, OpenLoop { top, after, staying });
        self.node(level, structure.loops[level].header);
        match staying {
            Some(local) => builder.branch_if(self.any(builder.load(mask.ty(), local)), top, after),
            None => builder.branch(after),
        };
        builder.position_at_end(after);
        self.mask = mask;
    }

    fn block(&mut self, level: usize, block: Block<'ctx>) {
        let builder = self.builder;
        for instruction in block.instructions() {
            builder.set_location(instruction.location().or_else(|| builder.function().location()));
            if let Some(locals) = self.phis.get(&instruction) {
                let take = |local: Value<'ctx>| {
                    let value = builder.load(local.allocated_type(), local);
                    builder.store(value.ty().poison(), local);
                    value
                };
                let [scalar, holds, vector] = locals.all().map(|local| local.map(take));
                self.forms.insert(instruction, Forms { scalar, holds, vector });
            } else if instruction.is_terminator() {
                self.leave(level, block, instruction);
            } else {
                let forms = self.instruction(instruction);
                self.forms.insert(instruction, forms);
            }
        }
    }

    fn leave(&self, level: usize, block: Block<'ctx>, terminator: Value<'ctx>) {
        let builder = self.builder;
        match block.successors()[..] {
            [] => {}
            [then, otherwise] if then != otherwise => {
                let condition = terminator.operand(0);
                if self.shapes.of(condition).is_uniform() {
                    let take = |target| {
                        self.edge(level, block, target, self.mask);
                        self.context.const_bool(true)
                    };
                    builder.if_else(self.scalar(condition), || take(then), || take(otherwise));
                } else {
                    let condition = self.vector(condition);
                    self.edge(level, block, then, self.both(self.mask, condition));
                    self.edge(
                        level,
                        block,
                        otherwise,
                        self.both(self.mask, builder.not(condition)),
                    );
                }
            }
            [target, ..] => self.edge(level, block, target, self.mask),
        }
    }

    /// Sends `lanes` along an edge. They are all the active ones, or else may be none.
    fn edge(&self, level: usize, from: Block<'ctx>, to: Block<'ctx>, lanes: Value<'ctx>) {
        let (builder, structure) = (self.builder, &self.shapes.structure);
        for phi in to.phis() {
            let incoming = phi.incoming().into_iter().find(|&(_, source)| source == from);
            self.give(phi, incoming.expect("a phi has each edge").0, lanes);
        }
        let open = self.loops.get(&level);
        let jump = |target: Block<'ctx>| {
            builder.branch(target);
            builder.position_at_end(builder.block().insert_after("unreached"));
        };
        if let Some(open) = open.filter(|_| structure.loops[level].header == to) {
            return match open.staying {
                Some(local) => _ = builder.store(lanes, local),
                None => jump(open.top),
            };
        }
        if let Some(&local) = self.arrived.get(&to) {
            let added = match structure.arrival(to) {
                Arrival::Some => lanes,
                _ if lanes == self.mask => self.context.const_bool(true),
                _ => self.any(lanes),
            };
            builder.store(builder.or(builder.load(added.ty(), local), added), local);
        }
        if let Some(open) = open
            && open.staying.is_none()
            && !structure.loops[level].blocks.contains(&to)
        {
            jump(open.after);
        }
    }

    fn give(&self, phi: Value<'ctx>, value: Value<'ctx>, lanes: Value<'ctx>) {
        let (builder, locals) = (self.builder, self.phis[&phi]);
        if let Some(local) = locals.scalar {
            let scalar = match self.shapes.of(phi) {
                Shape::Uniform(_) => self.scalar(value),
                _ if value.is_undefined() => local.allocated_type().zero(),
                _ => self.base(value, true),
            };
            builder.store(scalar, local);
        }
        if let Some(local) = locals.holds {
            let is_defined = self.context.const_bool(!value.is_undefined());
            builder.store(self.both(is_defined, self.holds(value)), local);
        }
        if let Some(local) = locals.vector {
            let mut vector = self.vector(value);
            if self.shapes.structure.is_meeting(phi.block()) {
                vector = self.blend(lanes, vector, builder.load(vector.ty(), local));
            }
            builder.store(vector, local);
        }
    }

    /// Writes `condition ? usual : rare`. Both give the same kinds of forms.
    pub fn mostly(
        &self,
        condition: Value<'ctx>,
        usual: impl FnOnce() -> Forms<'ctx>,
        rare: impl FnOnce() -> Forms<'ctx>,
    ) -> Forms<'ctx> {
        if let Some(constant) = condition.as_u64() {
            return if constant == 1 { usual() } else { rare() };
        }
        let (builder, context) = (self.builder, self.context);
        let usual_block = builder.block().insert_after("usual");
        let rare_block = usual_block.insert_after("rare");
        let after = rare_block.insert_after("");
        let weights = [20, 1].map(|weight| context.const_i32(weight).as_metadata());
        builder
            .branch_if(condition, usual_block, rare_block)
            .set_metadata("prof", Some(context.property("branch_weights", &weights)));
        let finish = |forms: Forms<'ctx>| {
            builder.branch(after);
            (forms.all(), builder.block())
        };
        builder.position_at_end(usual_block);
        let (usual, usual_end) = finish(usual());
        builder.position_at_end(rare_block);
        let (rare, rare_end) = finish(rare());
        builder.position_at_end(after);
        let [scalar, holds, vector] = std::array::from_fn(|index| {
            let (usual, rare) = usual[index].zip(rare[index])?;
            Some(builder.phi(usual.ty(), &[(usual, usual_end), (rare, rare_end)]))
        });
        Forms { scalar, holds, vector }
    }
}
