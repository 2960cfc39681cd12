//! Makes a target region's block a kernel, whose parameters are the arguments of its request.
//!
//! The IR has the last word on what a region uses: an argument that it never reads is dropped, and
//! a capture that no argument accounts for is an error.

use warpline_abi::markers::{FLAGS_ATTRIBUTE, KERNEL_ATTRIBUTE, NAME_ATTRIBUTE};
use warpline_abi::offload::{Entry, Passing, flags};
use warpline_abi::outline::Outline;
use warpline_llvm::{AttributePlace, Builder, Linkage, Module, Value};

use super::block::{Block, Loads};
use super::{
    Declarations, Launch, Mentions, fingerprint, globals, is_call_of, one_copy, plain_name,
};
use crate::Error;
use crate::gpu::source_name;

/// How much of the user's function's name a kernel's name keeps.
const LONGEST_OWNER: usize = 60;

struct Argument<'ctx> {
    name: String,
    flags: u32,
    /// Those that give each team a copy of its own.
    flags_apart: u32,
    /// In bytes, or 0 if that is no constant.
    size: u64,
    /// Those of the variable's address.
    loads: Vec<Value<'ctx>>,
}

impl Argument<'_> {
    fn passing(&self) -> Passing {
        Passing::from_flags(self.flags)
            .filter(|_| !self.loads.is_empty())
            .unwrap_or(Passing::Unused)
    }
}

pub fn make<'ctx>(
    module: &Module<'ctx>,
    block: Block<'ctx>,
    unit: u64,
    [names, tests, flags]: [&mut Mentions<'ctx>; 3],
) -> Result<Launch<'ctx>, Error> {
    let context = module.context();
    let calls = block.remove_calls()?;
    let (mut arguments, extents) = arguments(&block)?;
    let (stand_ins, bound) =
        (globals::stand_ins(module, block.function, &block.globals), arguments.len());
    let mut named = calls.first().into_iter().flat_map(|call| call.caller.instructions());
    let set_kernel = named
        .find(|&it| is_call_of(it, Outline::Region) && it.operand(0).as_u64() == Some(block.number))
        .and_then(|name| name.users().pop());
    for (&(global, stand_in), set_kernel) in stand_ins.iter().zip(set_kernel.into_iter().cycle()) {
        let is_named = block.named.split(' ').any(|symbol| symbol == global.name());
        let (flags, size) =
            (globals::flags_of(global, is_named, set_kernel), module.size_of(global.value_type()));
        arguments.push(Argument {
            name: source_name(global),
            flags,
            flags_apart: flags,
            size,
            loads: vec![stand_in],
        });
    }
    if let Some((field, _)) = extents.iter().find(|(_, loads)| loads[0].ty() != context.i64()) {
        let name = calls.first().map(|call| call.captures[field].name()).unwrap_or_default();
        let name = name.strip_suffix(".addr").unwrap_or(&name);
        return Err(unmappable(&block, name));
    }
    // The kernels of an inline function have one name in every unit, so that they merge.
    let salt = if block.function.is_local() { unit } else { 0 };
    let identity = fingerprint(
        format!(
            "{salt} {} {}",
            block.function.name(),
            block.place.rsplit(':').next().unwrap_or_default()
        )
        .as_bytes(),
    );
    let type_of = |argument: &Argument| match argument.passing() {
        Passing::Unused | Passing::Value => context.i64(),
        _ => context.pointer(),
    };
    let types: Vec<_> =
        arguments.iter().map(type_of).chain(extents.values().map(|_| context.i64())).collect();
    let kernel = block.change_parameters(module, &types, |kernel| {
        arguments
            .iter()
            .enumerate()
            .for_each(|(index, argument)| receive(module, kernel, index, argument));
        for (loads, parameter) in extents.values().zip(&kernel.parameters()[arguments.len()..]) {
            loads.iter().for_each(|load| load.replace_and_erase(*parameter));
        }
    });
    let owner: String = plain_name(&block.owner).chars().take(LONGEST_OWNER).collect();
    let line = block.place.rsplit(':').next().unwrap_or_default();
    kernel.set_name(&format!("omp_{owner}_l{line}_{identity:016x}"));
    kernel.set_linkage(Linkage::WeakOdr);
    kernel.set_string_attribute(AttributePlace::Function, KERNEL_ATTRIBUTE, &block.directive);

    let mut requests = Vec::new();
    for call in calls {
        for test in tests.take(block.number, Some(call.caller)) {
            let argument = test.operand(1).as_u64().and_then(|index| arguments.get(index as usize));
            test.replace_and_erase(
                context.const_i32(argument.is_some_and(|each| !each.loads.is_empty()).into()),
            );
        }
        let own = flags.take(block.number, Some(call.caller));
        let in_order = call.caller.instructions().into_iter().filter(|each| own.contains(each));
        in_order.zip(&arguments).for_each(|(asking, argument)| pass(module, asking, argument));
        for name in names.take(block.number, Some(call.caller)) {
            for request in name.users() {
                for (Argument { name, flags, size, .. }, &(global, _)) in
                    arguments[bound..].iter().zip(&stand_ins)
                {
                    add_argument(module, request, name, *flags, global, *size);
                }
                extents.keys().for_each(|field| pass_extent(module, request, call.captures[field]));
                requests.push(request);
            }
            name.replace_and_erase(context.null());
        }
    }
    Ok(Launch { kernel, requests, handle: None })
}

/// Makes a kernel one that no device has, and that device code can name to the host.
pub fn keep_on_host<'ctx>(
    module: &Module<'ctx>,
    launch: Launch<'ctx>,
    declarations: &mut Declarations<'ctx>,
) -> Launch<'ctx> {
    let (kernel, null) = (launch.kernel, module.context().null());
    kernel.remove_string_attribute(AttributePlace::Function, KERNEL_ATTRIBUTE);
    kernel.set_linkage(Linkage::Internal);
    let handle = declarations.add_host_address(module, &kernel.name(), null);
    for &request in &launch.requests {
        request.set_operand(1, Builder::before(module, request).load(null.ty(), handle));
    }
    Launch { handle: Some(handle), ..launch }
}

fn unmappable(block: &Block, name: &str) -> Error {
    let remedy = "copy it to a plain local first";
    let what = match name {
        "" => "an unnamed value, such as `this` in a member's initialiser,".to_owned(),
        _ => format!("`{name}`"),
    };
    block.problem(format!("{what} cannot be passed to a target region; {remedy}"))
}

/// The bound arguments, and the loads of the other captures.
fn arguments<'ctx>(block: &Block<'ctx>) -> Result<(Vec<Argument<'ctx>>, Loads<'ctx>), Error> {
    let loads = block.loads()?;
    let mut bound = Vec::new();
    for bind in
        block.function.instructions().into_iter().filter(|&each| is_call_of(each, Outline::Bind))
    {
        let name = bind.operand(0).as_c_string().unwrap_or_default();
        let field = loads
            .iter()
            .find(|(_, loads)| loads.contains(&bind.operand(2)))
            .map(|(&field, _)| field);
        let (Some(field), Some(flags)) = (field, bind.operand(1).as_u64()) else {
            return Err(unmappable(block, &name));
        };
        bound.push((
            field,
            Argument {
                name,
                flags: flags as u32,
                flags_apart: bind.operand(4).as_u64().unwrap_or(flags) as u32,
                size: bind.operand(3).as_u64().unwrap_or(0),
                loads: Vec::new(),
            },
        ));
        bind.erase();
    }
    let mut loads = block.loads()?;
    let meeting = std::cell::LazyCell::new(|| one_copy::meeting_in(block.function));
    let with_loads = |(field, Argument { flags, flags_apart, name, size, .. })| {
        let loads = loads.remove(&field).unwrap_or_default();
        let is_apart = flags == flags_apart || one_copy::can_be_apart(&loads, || *meeting);
        Argument {
            flags: if is_apart { flags_apart } else { flags },
            flags_apart,
            name,
            size,
            loads,
        }
    };
    Ok((bound.into_iter().map(with_loads).collect(), loads))
}

/// Makes the variable's loads use a parameter, or a local that holds it.
fn receive<'ctx>(
    module: &Module<'ctx>,
    kernel: Value<'ctx>,
    index: usize,
    argument: &Argument<'ctx>,
) {
    let (parameter, place) = (kernel.parameter(index), AttributePlace::Parameter(index));
    let passing = argument.passing();
    let given = if passing == Passing::Unused { 0 } else { argument.flags };
    kernel.set_string_attribute(place, NAME_ATTRIBUTE, &argument.name);
    kernel.set_string_attribute(place, FLAGS_ATTRIBUTE, &given.to_string());
    let is_restrict = given & flags::RESTRICT != 0
        && matches!(passing, Passing::Pointer | Passing::DevicePointer);
    if is_restrict || passing == Passing::Copy {
        kernel.add_attribute(place, "noalias");
    }
    let builder = Builder::at_start(module, kernel);
    let in_local = |value: Value<'ctx>| {
        let local = builder.local(value.ty(), &argument.name);
        builder.store(value, local);
        local
    };
    let address = match passing {
        Passing::Value if matches!(argument.size, 1 | 2 | 4) => in_local(builder.resize(
            parameter,
            module.context().int(8 * argument.size as u32),
            false,
        )),
        Passing::Value | Passing::Pointer | Passing::DevicePointer => in_local(parameter),
        Passing::Unused | Passing::Address | Passing::Copy | Passing::DeviceAddress => parameter,
    };
    argument.loads.iter().for_each(|load| load.replace_and_erase(address));
}

/// Answers the host's question for an argument's flags.
fn pass<'ctx>(module: &Module<'ctx>, asking: Value<'ctx>, argument: &Argument<'ctx>) {
    let context = module.context();
    let is_pointer = Passing::from_flags(argument.flags_apart) == Some(Passing::Pointer);
    // A pointer that the teams share is a copy in memory, which an item of length 0 translates.
    if is_pointer && argument.passing() == Passing::Copy && argument.flags & flags::IMPLICIT != 0 {
        for call in asking.users() {
            let (builder, address) = (Builder::before(module, call), call.operand(3));
            let (pointer, implicit) =
                (builder.load(context.pointer(), address), context.const_i32(flags::IMPLICIT));
            let operands = [
                call.operand(0),
                call.operand(1),
                implicit,
                pointer,
                context.const_i64(0),
                pointer,
                address,
            ];
            builder.call_named(Entry::Item.name(), context.void(), &operands);
        }
    }
    asking.replace_and_erase(context.const_i32(if argument.loads.is_empty() {
        0
    } else {
        argument.flags
    }));
}

/// Adds the extent of a variable-length array to the request, before it gets its kernel.
fn pass_extent<'ctx>(module: &Module<'ctx>, set_kernel: Value<'ctx>, extent: Value<'ctx>) {
    let builder = Builder::before(module, set_kernel);
    let local = builder.local(extent.ty(), "extent");
    builder.store(extent, local);
    add_argument(module, set_kernel, "an array's extent", Passing::Value.flags(), local, 8);
}

fn add_argument<'ctx>(
    module: &Module<'ctx>,
    set_kernel: Value<'ctx>,
    name: &str,
    flags: u32,
    address: Value<'ctx>,
    size: u64,
) {
    let (context, name) = (module.context(), module.add_c_string(name));
    let operands =
        [set_kernel.operand(0), name, context.const_i32(flags), address, context.const_i64(size)];
    Builder::before(module, set_kernel).call_named(
        Entry::Argument.name(),
        context.void(),
        &operands,
    );
}
