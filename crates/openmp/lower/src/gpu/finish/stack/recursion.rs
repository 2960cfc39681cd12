//! Turns each group of functions that call each other into one function that calls none of them.
//!
//! That function, the *machine*, is a loop around a `switch` on its state: the start of a member, or the
//! place after a call. A call pushes a frame with the state to go on in and the values that are needed
//! there, and a return takes the state from the frame. The one loop also brings a warp's lanes together
//! again, however deep each of them is.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use warpline_llvm::AttributePlace::{Function, Parameter};
use warpline_llvm::{Block, Builder, Linkage, Opcode, Type, Value};

use super::{ALIGNMENT, push, restore};
use crate::Error;
use crate::gpu::analysis::memory::keep_in_local;
use crate::gpu::execution::serial_regions::call_region;
use crate::gpu::program::Program;
use crate::gpu::signatures::append_parameters;

/// What LLVM may have found to hold for one member, and does not for the machine.
const DROPPED_ATTRIBUTES: [&str; 9] = [
    "memory",
    "noreturn",
    "willreturn",
    "nosync",
    "nofree",
    "speculatable",
    "alwaysinline",
    "inlinehint",
    "cold",
];
/// A frame starts with these, and the values follow.
const OUTER_FRAME_FIELD: u32 = 0;
const STATE_FIELD: u32 = 1;

/// Members share the locals through which values pass: one for the `n`th value of each type.
type Slots<'ctx> = IndexMap<(Type<'ctx>, usize), Value<'ctx>>;

fn slot_keys(types: Vec<Type>) -> Vec<(Type, usize)> {
    let ordinal = |index: usize| types[..index].iter().filter(|&&it| it == types[index]).count();
    (0..types.len()).map(|index| (types[index], ordinal(index))).collect()
}

fn argument_keys(member: Value) -> Vec<(Type, usize)> {
    slot_keys(member.value_type().parameter_types())
}

fn result_key(member: Value) -> Option<(Type, usize)> {
    Some((member.value_type().return_type(), 0)).filter(|it| !it.0.is_void())
}

struct Machine<'p, 'ctx> {
    program: &'p Program<'p, 'ctx>,
    /// It takes a member's number and the arguments' slots, and returns the results' slots.
    function: Value<'ctx>,
    /// Declarations that still have their callers. A member's number is its first state.
    members: Vec<Value<'ctx>>,
    arguments: Slots<'ctx>,
    results: Slots<'ctx>,
    /// The locals with the next state, and with the frame of the latest call or else null.
    state: Value<'ctx>,
    frame: Value<'ctx>,
    /// The block that ends in the `switch`.
    top: Block<'ctx>,
}

/// The members must have no locals of their own left.
pub fn remove<'ctx>(
    program: &Program<'_, 'ctx>,
    cycles: Vec<Vec<Value<'ctx>>>,
) -> Result<(), Error> {
    if cycles.is_empty() {
        return Ok(());
    }
    let machines: Vec<_> =
        cycles.into_iter().map(|members| Machine::new(program, members)).collect();
    program.run("always-inline")?;
    for machine in &machines {
        machine.call_from_outside();
    }
    for machine in machines {
        machine.replace_own_calls();
    }
    Ok(())
}

impl<'p, 'ctx> Machine<'p, 'ctx> {
    /// Writes the loop, with a call of each member's body that is still to be inlined.
    fn new(program: &'p Program<'p, 'ctx>, members: Vec<Value<'ctx>>) -> Self {
        let context = program.context();
        let argument_slots: IndexSet<_> = members.iter().copied().flat_map(argument_keys).collect();
        let result_slots: IndexSet<_> = members.iter().copied().filter_map(result_key).collect();
        let parameters: Vec<_> =
            std::iter::once(context.i32()).chain(argument_slots.iter().map(|it| it.0)).collect();
        let result = context.structure(&result_slots.iter().map(|it| it.0).collect::<Vec<_>>());
        let result = if result_slots.is_empty() { context.void() } else { result };
        let name = format!("{}.machine", members[0].name());
        let function = program.module.add_function(&name, result.function(&parameters));
        function.set_linkage(Linkage::Internal);
        function.copy_attributes(Function, members[0], Function);
        DROPPED_ATTRIBUTES.iter().for_each(|it| function.remove_attribute(Function, it));
        ["noinline", "convergent"].iter().for_each(|it| function.add_attribute(Function, it));
        function.copy_subprogram(members[0]);

        let builder = Builder::at_start(program.module, function);
        let [top, leave, pop, exit] =
            ["top", "leave", "pop", "exit"].map(|name| function.append_block(name));
        let slots = |keys: IndexSet<(Type<'ctx>, usize)>| -> Slots<'ctx> {
            keys.into_iter().map(|key| (key, builder.local(key.0, "slot"))).collect()
        };
        let (arguments, results) = (slots(argument_slots), slots(result_slots));
        let (state, frame) =
            (builder.local(context.i32(), "state"), builder.local(context.pointer(), "frame"));
        for (value, &slot) in
            function.parameters().into_iter().zip([&state].into_iter().chain(arguments.values()))
        {
            builder.store(value, slot);
        }
        builder.store(context.null(), frame);
        builder.branch(top);

        let mut starts = Vec::new();
        for &member in &members {
            let body = append_parameters(member, &[]);
            for index in 0..body.parameters().len() {
                body.remove_attribute(Parameter(index), "byval");
            }
            let start = function.append_block("start");
            starts.push((starts.len() as u64, start));
            builder.position_at_end(start);
            let given: Vec<_> = argument_keys(member)
                .iter()
                .map(|key| builder.load(key.0, arguments[key]))
                .collect();
            call_region(&builder, body, &given);
            let call = *start.instructions().last().expect("the call has been written");
            call.set_calling_convention(body.calling_convention());
            forget(&builder, &results);
            if let Some(key) = result_key(member) {
                builder.store(call, results[&key]);
            }
            builder.branch(leave);
        }
        builder.position_at_end(top);
        builder.switch(builder.load(context.i32(), state), starts[0].1, &starts[1..]);

        builder.position_at_end(leave);
        let latest = builder.load(context.pointer(), frame);
        builder.branch_if(builder.is_zero(latest), exit, pop);
        builder.position_at_end(pop);
        let head = context.structure(&[context.pointer(), context.i32()]);
        builder.store(
            builder.load(context.i32(), builder.field_address(head, latest, STATE_FIELD)),
            state,
        );
        forget(&builder, &arguments);
        builder.branch(top);

        builder.position_at_end(exit);
        let add = |all, (index, (key, &slot)): (usize, (&(Type<'ctx>, usize), &Value<'ctx>))| {
            builder.insert_field(all, builder.load(key.0, slot), index as u32)
        };
        match results.is_empty() {
            true => builder.return_void(),
            false => builder.return_value(results.iter().enumerate().fold(result.poison(), add)),
        };
        Machine { program, function, members, arguments, results, state, frame, top }
    }

    fn call_from_outside(&self) {
        for (number, &member) in self.members.iter().enumerate() {
            for call in member.calls().into_iter().filter(|it| it.function() != self.function) {
                let given: HashMap<_, _> =
                    argument_keys(member).into_iter().zip(call.arguments()).collect();
                let slots =
                    self.arguments.keys().map(|key| *given.get(key).unwrap_or(&key.0.undefined()));
                let number = self.program.context().const_i32(number as u32);
                let builder = self.program.before(call);
                let all = builder.call(self.function, &[vec![number], slots.collect()].concat());
                match result_key(member).and_then(|key| self.results.get_index_of(&key)) {
                    Some(index) => call.replace_and_erase(builder.extract_field(all, index as u32)),
                    None => call.erase(),
                }
            }
        }
    }

    fn replace_own_calls(self) {
        let (program, context) = (self.program, self.program.context());
        // These speak of one run of a function, and the machine's blocks serve many runs at once.
        for instruction in self.function.instructions() {
            instruction.set_metadata("alias.scope", None);
            instruction.set_metadata("noalias", None);
        }
        let mut jumps = Vec::new();
        for (number, &member) in self.members.iter().enumerate() {
            jumps.extend(member.calls().into_iter().map(|call| self.split_at(call, number)));
            // Only a table that nothing reads any more can still name it.
            member.replace_and_erase(context.null());
        }
        let resumes: Vec<_> = jumps.iter().map(|jump| jump.block().successors()[0]).collect();
        let mut kept = vec![Vec::new(); jumps.len()];
        let entry = self.function.entry_block();
        let mut values = self.function.instructions();
        values.retain(|it| it.block() != entry && !it.ty().is_void());
        let reached: Vec<_> = values.iter().map(|&value| blocks_needing(value)).collect();
        for (value, blocks) in values.into_iter().zip(reached) {
            let sites: Vec<_> =
                (0..jumps.len()).filter(|&it| blocks.contains(&resumes[it])).collect();
            if let Some(local) =
                (!sites.is_empty()).then(|| keep_in_local(program.module, value)).flatten()
            {
                sites.into_iter().for_each(|site| kept[site].push(local));
            }
        }

        let switch = self.top.terminator().expect("the loop has its switch");
        let states: Vec<_> =
            self.top.successors().into_iter().chain(resumes.iter().copied()).collect();
        let cases: Vec<_> = (0..).zip(states).collect();
        program.before(switch).switch(switch.operand(0), cases[0].1, &cases[1..]);
        switch.erase();
        for (site, (jump, locals)) in jumps.into_iter().zip(kept).enumerate() {
            self.write_frame(jump, resumes[site], self.members.len() + site, locals);
        }
    }

    /// Passes a call's values through the slots, and ends its block there. Returns the branch to the rest.
    fn split_at(&self, call: Value<'ctx>, number: usize) -> Value<'ctx> {
        let (builder, member) = (self.program.before(call), self.members[number]);
        forget(&builder, &self.arguments);
        forget(&builder, &self.results);
        for (key, value) in argument_keys(member).iter().zip(call.arguments()) {
            builder.store(value, self.arguments[key]);
        }
        builder.store(self.program.context().const_i32(number as u32), self.state);
        let rest = builder.cut();
        let jump = builder.branch(rest);
        builder.resume(rest);
        match result_key(member) {
            Some(key) => call.replace_and_erase(builder.load(key.0, self.results[&key])),
            None => call.erase(),
        }
        jump
    }

    /// Saves `locals` in a new frame in place of `jump`, and takes them back at the start of `resume`.
    fn write_frame(
        &self,
        jump: Value<'ctx>,
        resume: Block<'ctx>,
        state: usize,
        mut locals: Vec<Value<'ctx>>,
    ) {
        let (program, context) = (self.program, self.program.context());
        // The state leaves 4 bytes before the first wide value.
        locals.sort_by_key(|it| program.module.alignment_of(it.allocated_type()));
        let types = locals.iter().map(|it| it.allocated_type());
        let layout =
            context.structure(&[vec![context.pointer(), context.i32()], types.collect()].concat());
        let fields = || {
            [(OUTER_FRAME_FIELD, self.frame)]
                .into_iter()
                .chain((STATE_FIELD + 1..).zip(locals.clone()))
        };

        let builder = program.before(jump);
        let alignment = ALIGNMENT.max(program.module.alignment_of(layout).into());
        let [file, line] = program.source_position(&builder);
        let sizes = [program.module.size_of(layout), alignment].map(|it| context.const_i64(it));
        let frame = push(program, &builder, [sizes[0], sizes[1], file, line]);
        builder.store(
            context.const_i32(state as u32),
            builder.field_address(layout, frame, STATE_FIELD),
        );
        for (field, local) in fields() {
            builder.store(
                builder.load(local.allocated_type(), local),
                builder.field_address(layout, frame, field),
            );
        }
        builder.store(frame, self.frame);
        builder.branch(self.top);

        builder.resume(resume);
        let frame = builder.load(context.pointer(), self.frame);
        for (field, local) in fields() {
            builder.store(
                builder.load(local.allocated_type(), builder.field_address(layout, frame, field)),
                local,
            );
        }
        restore(program, &builder, frame);
        jump.erase();
    }
}

/// Keeps what the slots held from taking registers.
fn forget<'ctx>(builder: &Builder<'_, 'ctx>, slots: &Slots<'ctx>) {
    for (key, &slot) in slots {
        builder.store(key.0.undefined(), slot);
    }
}

/// The blocks at whose start a value is live.
fn blocks_needing(value: Value) -> HashSet<Block> {
    let mut open = Vec::new();
    for user in value.users() {
        match user.is(Opcode::Phi) {
            true => {
                open.extend(user.incoming().into_iter().filter(|it| it.0 == value).map(|it| it.1))
            }
            false => open.push(user.block()),
        }
    }
    let mut blocks = HashSet::new();
    while let Some(block) = open.pop() {
        if block != value.block() && blocks.insert(block) {
            open.extend(block.predecessors());
        }
    }
    blocks
}
