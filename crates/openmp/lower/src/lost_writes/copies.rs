//! The firstprivate scalars of a module: those that the front end has named, and the kernels' arguments.

use std::collections::{HashMap, HashSet};

use warpline_abi::markers::{FLAGS_ATTRIBUTE, NAME_ATTRIBUTE};
use warpline_abi::offload::{Entry, Passing, flags};
use warpline_abi::outline::Outline;
use warpline_llvm::{AttributePlace::Parameter, Module, Opcode, Value};

use super::addresses::{callee_name, marker_of, origin_of};
use crate::regions::Launch;

const SCALAR_SIZES: [u64; 5] = [1, 2, 4, 8, 16];

pub struct PrivateCopy<'ctx> {
    pub name: String,
    pub size: u64,
    /// Whether a clause asks for it.
    pub is_listed: bool,
    /// Whether its writes are reported from here.
    pub is_watched: bool,
    pub address: Value<'ctx>,
    /// It has its first value after this instruction.
    pub start: Value<'ctx>,
    pub original: Value<'ctx>,
    /// The call, where the original is visible, at which that value is taken.
    pub taken: Value<'ctx>,
}

impl<'ctx> PrivateCopy<'ctx> {
    /// The instructions whose uses of its address are the compiler's own.
    pub fn setting_up(&self) -> HashSet<Value<'ctx>> {
        let earlier = self.start.function().instructions().into_iter();
        earlier.take_while(|&it| it != self.start).chain([self.start]).collect()
    }
}

#[derive(Default)]
pub struct Copies<'ctx> {
    pub all: Vec<PrivateCopy<'ctx>>,
    /// For a kernel's parameter that is a mapped variable's address: the host's, and where it is passed.
    pub mapped: HashMap<Value<'ctx>, [Value<'ctx>; 2]>,
}

/// The last call of `function` before an instruction that has this name as one of its operands.
fn latest<'ctx>(before: Value<'ctx>, function: &str, name: (usize, &str)) -> Option<Value<'ctx>> {
    let earlier = before.function().instructions().into_iter().take_while(|&it| it != before);
    let is_wanted = |it: &Value| {
        callee_name(*it).is_some_and(|it| it == function)
            && it.operand(name.0).as_c_string().is_some_and(|it| it == name.1)
    };
    earlier.filter(is_wanted).last()
}

impl<'ctx> Copies<'ctx> {
    pub fn of(module: &Module<'ctx>, launches: &[Launch<'ctx>]) -> Self {
        let mut copies = Copies::default();
        let named =
            module.calls_of(Outline::FirstPrivate.name()).into_iter().filter_map(named_copy);
        copies.all.extend(named);
        for launch in launches {
            for index in 0..launch.kernel.parameters().len() {
                copies.add_argument(launch, index);
            }
        }
        copies.all.retain(|it| SCALAR_SIZES.contains(&it.size));
        copies
    }

    fn add_argument(&mut self, launch: &Launch<'ctx>, index: usize) -> Option<()> {
        let (kernel, parameter) = (launch.kernel, launch.kernel.parameter(index));
        let given: u32 =
            kernel.string_attribute(Parameter(index), FLAGS_ATTRIBUTE)?.parse().ok()?;
        let name = kernel.string_attribute(Parameter(index), NAME_ATTRIBUTE)?;
        let passing = Passing::from_flags(given)?;
        let taken = latest(*launch.requests.first()?, Entry::Argument.name(), (1, &name))?;
        let original = origin_of(taken.operand(3));
        let (address, start) = match passing {
            Passing::Address => return self.mapped.insert(parameter, [original, taken]).map(drop),
            Passing::Copy => (parameter, kernel.entry_block().first_instruction()?),
            Passing::Value | Passing::DevicePointer => {
                let user = *parameter.users().first()?;
                let store = if user.is(Opcode::Trunc) { *user.users().first()? } else { user };
                store.is(Opcode::Store).then(|| (store.operand(1), store))?
            }
            _ => return None,
        };
        let (size, is_listed) = (taken.operand(4).as_u64()?, given & flags::IMPLICIT == 0);
        let is_watched = is_listed;
        let copy =
            PrivateCopy { name, size, is_listed, is_watched, address, start, original, taken };
        self.all.push(copy);
        Some(())
    }

    pub fn at(&self, address: Value<'ctx>) -> Option<&PrivateCopy<'ctx>> {
        self.all.iter().find(|it| it.address == address)
    }
}

fn named_copy(start: Value) -> Option<PrivateCopy> {
    let address = Some(start.operand(0)).filter(|it| !it.is_zero())?;
    let name = start.operand(2).as_c_string()?;
    let taken = match start.operand(1).is_zero() {
        true => latest(marker_of(start.function())?, Outline::FirstPrivate.name(), (2, &name))?,
        false => start,
    };
    Some(PrivateCopy {
        name,
        size: start.operand(3).as_u64()?,
        is_listed: !start.operand(4).is_zero(),
        is_watched: true,
        address: origin_of(address),
        start,
        original: origin_of(Some(taken.operand(1)).filter(|it| !it.is_zero())?),
        taken,
    })
}
