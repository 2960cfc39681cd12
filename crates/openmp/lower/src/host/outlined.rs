//! `teams`, `parallel` and `task`: another thread runs the region, through a thunk that unpacks its
//! captures.

use std::collections::HashMap;

use warpline_abi::markers::Marker;
use warpline_abi::offload::Entry;
use warpline_llvm::{AttributePlace, Builder, Linkage, Module, Opcode, Type, Value};

/// How many operands `Teams`, `Parallel` and `Task` have before their captures.
const FIXED_OPERANDS: usize = 4;
/// Every capture is a pointer or a `long`.
const CAPTURE_SIZE: u64 = 8;

pub fn lower(module: &Module) {
    let context = module.context();
    let calls = |marker: Marker| module.calls_of(marker.name());
    describe_captures(
        module,
        &[Marker::Teams, Marker::Parallel, Marker::Task, Marker::Loop].map(calls).concat(),
    );
    for (marker, routine) in
        [(Marker::Teams, Entry::HostTeams.name()), (Marker::Parallel, "__warpline_host_fork")]
    {
        for call in calls(marker) {
            let (builder, operands) = (Builder::before(module, call), call.arguments());
            let packed = packed(&builder, &operands[FIXED_OPERANDS..]);
            builder.call_named(
                routine,
                context.void(),
                &[&[thunk(module, operands[0]), packed], &operands[1..FIXED_OPERANDS]].concat(),
            );
            call.erase();
        }
    }
    for call in calls(Marker::TaskNew) {
        let mut operands = call.arguments();
        operands
            .push(context.const_i64(CAPTURE_SIZE * (operands[0].parameters().len() as u64 - 1)));
        operands[0] = task_entry(module, operands[0]);
        call.replace_and_erase(Builder::before(module, call).call_named(
            "__warpline_host_task_new",
            context.pointer(),
            &operands,
        ));
    }
    for call in calls(Marker::Task) {
        let (builder, operands) = (Builder::before(module, call), call.arguments());
        pack(&builder, task_captures(&builder, operands[1]), &operands[FIXED_OPERANDS..]);
        builder.call_named(
            "__warpline_host_task_submit",
            context.void(),
            &operands[1..FIXED_OPERANDS],
        );
        call.erase();
    }
}

/// Tells LLVM how large each captured local is, so that it may load from it ahead of a loop.
fn describe_captures<'ctx>(module: &Module<'ctx>, markers: &[Value<'ctx>]) {
    let pairs = markers.iter().flat_map(|marker| {
        let is_loop =
            marker.called_function().is_some_and(|callee| callee.name() == Marker::Loop.name());
        let parameters = marker.operand(0).parameters().into_iter().rev();
        // A task may outlive a local that it captures but does not use.
        let is_task =
            marker.called_function().is_some_and(|callee| callee.name() == Marker::Task.name());
        parameters
            .zip(marker.arguments().into_iter().rev())
            .filter(move |_| !is_task)
            .map(move |pair| (marker.operand(0), is_loop, pair))
    });
    let pairs: Vec<_> =
        pairs.filter(|(_, _, (parameter, _))| parameter.ty().is_pointer()).collect();
    let sources: HashMap<Value, Value> = pairs.iter().map(|&(_, _, pair)| pair).collect();
    for (region, _, (parameter, _)) in pairs.into_iter().filter(|&(_, is_loop, _)| !is_loop) {
        let source =
            std::iter::successors(Some(parameter), |each| sources.get(each).copied()).last();
        if let Some(local) =
            source.filter(|local| local.is(Opcode::Alloca) && local.operand(0).as_u64() == Some(1))
        {
            let place = AttributePlace::Parameter(parameter.parameter_index());
            region.add_number_attribute(
                place,
                "dereferenceable",
                module.size_of(local.allocated_type()).max(1),
            );
            region.add_number_attribute(place, "align", local.alignment().into());
        }
    }
}

fn slot<'ctx>(builder: &Builder<'_, 'ctx>, packed: Value<'ctx>, index: usize) -> Value<'ctx> {
    builder.offset(packed, builder.context().const_i64(CAPTURE_SIZE * index as u64))
}

fn pack<'ctx>(builder: &Builder<'_, 'ctx>, packed: Value<'ctx>, captures: &[Value<'ctx>]) {
    for (index, &capture) in captures.iter().enumerate() {
        builder.store(capture, slot(builder, packed, index));
    }
}

/// A local that holds the arguments for a [`thunk`].
pub fn packed<'ctx>(builder: &Builder<'_, 'ctx>, captures: &[Value<'ctx>]) -> Value<'ctx> {
    let packed = builder.local(builder.context().i64().array(captures.len() as u64), "captures");
    pack(builder, packed, captures);
    packed
}

/// Calls `region` with `leading`, and the rest of its parameters from `packed`.
fn unpack_and_call<'ctx>(
    builder: &Builder<'_, 'ctx>,
    region: Value<'ctx>,
    leading: &[Value<'ctx>],
    packed: Value<'ctx>,
) {
    let parameters = region.parameters();
    let load = |(index, parameter): (usize, &Value<'ctx>)| {
        builder.load(parameter.ty(), slot(builder, packed, index))
    };
    let captures = parameters[leading.len()..].iter().enumerate().map(load);
    builder.call(region, &leading.iter().copied().chain(captures).collect::<Vec<_>>());
    // A thunk has no debug information, so the region would lose its own in it.
    region.add_attribute(AttributePlace::Function, "noinline");
}

fn add_thunk<'ctx>(module: &Module<'ctx>, region: Value<'ctx>, ty: Type<'ctx>) -> Value<'ctx> {
    let thunk = module.add_function(&format!("{}.entry", region.name()), ty);
    thunk.set_linkage(Linkage::Internal);
    thunk.add_attribute(AttributePlace::Function, "nounwind");
    thunk.add_number_attribute(AttributePlace::Function, "uwtable", 2);
    thunk
}

/// A function of one pointer to all the parameters of `region`.
pub fn thunk<'ctx>(module: &Module<'ctx>, region: Value<'ctx>) -> Value<'ctx> {
    let context = module.context();
    let thunk = add_thunk(module, region, context.void().function(&[context.pointer()]));
    let builder = Builder::at_start(module, thunk);
    unpack_and_call(&builder, region, &[], thunk.parameter(0));
    builder.return_void();
    thunk
}

fn task_captures<'ctx>(builder: &Builder<'_, 'ctx>, storage: Value<'ctx>) -> Value<'ctx> {
    builder.call_named("__warpline_host_task_captures", storage.ty(), &[storage])
}

/// libomp's `int entry(int thread, struct task *)`.
fn task_entry<'ctx>(module: &Module<'ctx>, region: Value<'ctx>) -> Value<'ctx> {
    let context = module.context();
    let entry =
        add_thunk(module, region, context.i32().function(&[context.i32(), context.pointer()]));
    let builder = Builder::at_start(module, entry);
    let storage = builder.call_named(
        "__warpline_host_task_storage",
        context.pointer(),
        &[entry.parameter(1)],
    );
    unpack_and_call(&builder, region, &[storage], task_captures(&builder, storage));
    builder.return_value(context.const_i32(0));
    entry
}
