//! A divided loop on the host. A support routine hands out *rows*: runs of iterations in which only
//! the innermost counter moves. Each row is a plain counted loop, which LLVM can vectorise.

use warpline_abi::markers::{Counter, Schedule, loop_flags};
use warpline_llvm::{AttributePlace, Builder, Metadata, Module, Opcode, Value};

use crate::Error;
use crate::gpu::analysis::call_graph::reachable_instructions;
use crate::regions::is_lifetime_marker;

/// The words of `struct loop` in `support/host/loop.c`, at most.
const STATE_WORDS: u64 = 16;
const DIMENSION_OPERANDS: usize = 4;

pub struct Dimension<'ctx> {
    pub counter: Counter,
    pub count: Value<'ctx>,
    first: Value<'ctx>,
    pub step: Value<'ctx>,
}

/// The operands of a `Loop` marker.
pub struct Nest<'ctx> {
    pub body: Value<'ctx>,
    flags: u32,
    /// The flags, the schedule and both chunks.
    clauses: [Value<'ctx>; 4],
    pub dimensions: Vec<Dimension<'ctx>>,
    pub captures: Vec<Value<'ctx>>,
}

/// `hints` are properties for the loop over a row.
pub fn lower<'ctx>(
    module: &Module<'ctx>,
    call: Value<'ctx>,
    hints: &[Metadata<'ctx>],
) -> Result<(), Error> {
    let (nest, builder) = (Nest::of(call)?, Builder::before(module, call));
    call.replace_and_erase(nest.for_each_row(&builder, true, |first, length| {
        let latch = nest.run_row(&builder, first, length);
        if !nest.body.has_attribute(AttributePlace::Function, "noinline") {
            nest.body.add_attribute(AttributePlace::Function, "alwaysinline");
            hint_vectoriser(module, nest.body, latch, nest.flags, hints.to_vec());
        }
    }));
    Ok(())
}

impl<'ctx> Nest<'ctx> {
    pub fn of(call: Value<'ctx>) -> Result<Self, Error> {
        let malformed = || Error::Internal(format!("a malformed loop marker: {call}"));
        let operands = call.arguments();
        let [body, flags, schedule, chunk, team_chunk, depth, ref rest @ ..] = operands[..] else {
            return Err(malformed());
        };
        let depth = depth.as_u64().filter(|&depth| depth > 0).ok_or_else(malformed)? as usize;
        let (dimensions, captures) =
            rest.split_at_checked(depth * DIMENSION_OPERANDS).ok_or_else(malformed)?;
        let dimension = |each: &[Value<'ctx>]| {
            Some(Dimension {
                counter: Counter::from_number(each[0].as_u64()?)?,
                count: each[1],
                first: each[2],
                step: each[3],
            })
        };
        let dimensions = dimensions.chunks(DIMENSION_OPERANDS).map(dimension);
        Ok(Nest {
            body,
            flags: flags.as_u64().ok_or_else(malformed)? as u32,
            clauses: [flags, schedule, chunk, team_chunk],
            dimensions: dimensions.collect::<Option<_>>().ok_or_else(malformed)?,
            captures: captures.to_vec(),
        })
    }

    pub fn innermost(&self) -> &Dimension<'ctx> {
        &self.dimensions[self.dimensions.len() - 1]
    }

    /// Whether a thread may get its share of the iterations other than as one block.
    fn comes_in_pieces(&self) -> bool {
        use loop_flags::{CANCELLABLE, ORDERED, TEAMS, THREADS};
        let ([_, schedule, chunk, team_chunk], has) = (self.clauses, |flag| self.flags & flag != 0);
        let is_static = schedule.as_u64().is_some_and(|it| it <= Schedule::Static as u64);
        has(CANCELLABLE | ORDERED)
            || has(THREADS) && !(is_static && chunk.is_zero())
            || has(TEAMS) && !team_chunk.is_zero()
    }

    /// Writes a loop over this thread's rows, in which `run` gets the number of the first iteration and
    /// the length. Unless `ends_with_innermost`, a row may go on where an outer counter moves. Returns
    /// the marker's result.
    pub fn for_each_row(
        &self,
        builder: &Builder<'_, 'ctx>,
        ends_with_innermost: bool,
        run: impl FnOnce(Value<'ctx>, Value<'ctx>),
    ) -> Value<'ctx> {
        let context = builder.context();
        let state = builder.local(context.i64().array(STATE_WORDS), "loop");
        let [first, length] =
            ["row.first", "row.length"].map(|name| builder.local(context.i64(), name));
        let counts = self.dimensions[1..].iter().map(|each| each.count);
        let total = counts.fold(self.dimensions[0].count, |total, each| builder.mul(total, each));
        let has_rows = ends_with_innermost && self.dimensions.len() > 1;
        let row = if has_rows { self.innermost().count } else { context.const_i64(0) };
        let operands = [&[state], &self.clauses[..], &[total, row]].concat();
        builder.call_named("__warpline_host_loop_begin", context.void(), &operands);

        let after = builder.cut();
        let head = builder.block().insert_after("rows");
        let rows = head.insert_after("row");
        builder.branch(head);
        builder.position_at_end(head);
        // Else an earlier row's would seem to live on, through all the loops around.
        [first, length]
            .into_iter()
            .for_each(|local| _ = builder.store(context.const_i64(0), local));
        let has_row =
            builder.call_named("__warpline_host_loop_next", context.i32(), &[state, first, length]);
        builder.branch_if(builder.is_not_zero(has_row), rows, after);
        builder.position_at_end(rows);
        let [first, length] = [first, length].map(|local| builder.load(context.i64(), local));
        run(first, length);
        builder.branch(if has_rows || self.comes_in_pieces() { head } else { after });
        builder.resume(after);
        builder.call_named("__warpline_host_loop_was_last", context.i32(), &[state])
    }

    /// The counters of the iteration with this number, outermost first.
    pub fn counters(&self, builder: &Builder<'_, 'ctx>, number: Value<'ctx>) -> Vec<Value<'ctx>> {
        let (mut counters, mut rest) = (Vec::new(), number);
        for (level, dimension) in self.dimensions.iter().enumerate().rev() {
            let mut index = rest;
            if level > 0 {
                index = builder.urem(rest, dimension.count);
                rest = builder.udiv(rest, dimension.count);
            }
            let value = builder.add(dimension.first, builder.mul(index, dimension.step));
            counters.insert(0, builder.resize(value, self.body.parameter(1 + level).ty(), false));
        }
        counters
    }

    /// Returns the loop's branch back.
    fn run_row(
        &self,
        builder: &Builder<'_, 'ctx>,
        first: Value<'ctx>,
        length: Value<'ctx>,
    ) -> Value<'ctx> {
        let (context, innermost) = (builder.context(), self.innermost());
        let mut outer = self.counters(builder, first);
        let start = outer.pop().expect("a nest has a loop");
        let moving = builder.local(start.ty(), "counter");
        builder.store(start, moving);
        let step = builder.resize(innermost.step, start.ty(), false);
        builder.counted_loop(context.const_i64(0), length, context.const_i64(1), |offset| {
            let counter = builder.load(start.ty(), moving);
            let leading = [builder.add(first, offset)];
            builder.call(self.body, &[&leading, &outer[..], &[counter], &self.captures].concat());
            let is_signed = matches!(innermost.counter, Counter::Signed32 | Counter::Signed64);
            builder.store(builder.add(counter, step).no_wrap(is_signed, false), moving);
        })
    }
}

/// Puts the accesses that an iteration makes into a new group, but for those of its locals.
///
/// The lanes would share a local that stays in memory, though each iteration is entitled to its own.
/// Its accesses and lifetime markers then keep LLVM from taking the loop as parallel. A group on a
/// call would spread to those when it is inlined.
fn group_accesses<'ctx>(module: &Module<'ctx>, body: Value<'ctx>) -> Metadata<'ctx> {
    const KIND: &str = "llvm.access.group";
    let (context, group) = (module.context(), module.context().access_group());
    let belongs = |it: &Value<'ctx>| match it.accessed_pointer() {
        Some(pointer) => !pointer.underlying_object().is(Opcode::Alloca),
        None => it.called_function().is_some_and(Value::is_declaration) && !is_lifetime_marker(*it),
    };
    for access in reachable_instructions(body).into_iter().filter(belongs) {
        // A function may serve several loops.
        let groups = access.metadata(KIND).map(|old| {
            let listed: Vec<_> = old.operands(context).into_iter().flatten().collect();
            let others = if listed.is_empty() { vec![old] } else { listed };
            context.metadata_node(&[others, vec![group]].concat())
        });
        access.set_metadata(KIND, groups.or(Some(group)));
    }
    group
}

fn hint_vectoriser<'ctx>(
    module: &Module<'ctx>,
    body: Value<'ctx>,
    latch: Value<'ctx>,
    flags: u32,
    mut hints: Vec<Metadata<'ctx>>,
) {
    let context = module.context();
    if flags & loop_flags::SIMD != 0 {
        hints.push(
            context
                .property("llvm.loop.vectorize.enable", &[context.const_bool(true).as_metadata()]),
        );
    }
    if (flags >> loop_flags::WIDTH_SHIFT).is_power_of_two() {
        hints.push(context.property(
            "llvm.loop.vectorize.width",
            &[context.const_i32(flags >> loop_flags::WIDTH_SHIFT).as_metadata()],
        ));
    }
    if flags & loop_flags::INDEPENDENT != 0 {
        hints
            .push(context.property("llvm.loop.parallel_accesses", &[group_accesses(module, body)]));
    }
    if !hints.is_empty() {
        latch.set_metadata("llvm.loop", Some(context.self_referring_node(&hints)));
    }
}
