//! An outlined block as Clang leaves it: a function of one pointer to a structure of captures.

use std::collections::{BTreeMap, HashMap};

use warpline_abi::markers::{Counter, Marker, PLACE_ATTRIBUTE, REGION_ATTRIBUTE};
use warpline_abi::outline::{Outline, Role};
use warpline_llvm::{AttributePlace, Builder, Linkage, Module, Opcode, Ordering, Type, Value};

use super::{Mentions, globals, is_call_of, is_lifetime_marker};
use crate::{Error, Place, Problem};

pub struct Block<'ctx> {
    pub function: Value<'ctx>,
    pub number: u64,
    pub role: Role,
    pub directive: String,
    /// `file:line`
    pub place: String,
    /// The name of the user's function around it.
    pub owner: String,
    /// The globals that it must be given if it uses them.
    pub globals: Vec<Value<'ctx>>,
    /// In a kernel: the symbols of those that the source names.
    pub named: String,
}

/// The values of a block's captures where it is called, by their field.
pub struct Call<'ctx> {
    pub caller: Value<'ctx>,
    pub captures: HashMap<u64, Value<'ctx>>,
}

/// The loads of each capture inside a block, by their field.
pub type Loads<'ctx> = BTreeMap<u64, Vec<Value<'ctx>>>;

fn unexpected(value: Value) -> Error {
    Error::Internal(format!("Clang uses a region's captures in an unknown way: {value}"))
}

fn field_of(address: Value) -> Result<u64, Error> {
    let index = address
        .is(Opcode::GetElementPtr)
        .then(|| address.operand(address.operand_count() - 1).as_u64());
    index.flatten().ok_or_else(|| unexpected(address))
}

impl<'ctx> Block<'ctx> {
    pub fn innermost_first(
        module: &Module<'ctx>,
        globals: &[Value<'ctx>],
    ) -> Result<Vec<Self>, Error> {
        let mut blocks = Vec::new();
        for call in module.calls_of(Outline::Body.name()) {
            let (number, role) =
                (call.operand(0).as_u64(), call.operand(1).as_u64().and_then(Role::from_number));
            let (number, role) = number.zip(role).ok_or_else(|| unexpected(call))?;
            let [directive, place] =
                [2, 3].map(|index| call.operand(index).as_c_string().unwrap_or_default());
            blocks.push(Block {
                function: call.function(),
                number,
                role,
                directive,
                place,
                owner: String::new(),
                globals: Vec::new(),
                named: String::new(),
            });
            call.erase();
        }
        let first_call =
            |block: &Block<'ctx>| Some((block.function, block.function.users().pop()?));
        let calls: HashMap<Value, Value> = blocks.iter().filter_map(first_call).collect();
        let outwards = |function| {
            std::iter::successors(calls.get(&function), |call| calls.get(&call.function()))
        };
        let takers = module.calls_of(Outline::TakeGlobals.name());
        for block in &mut blocks {
            let mut around =
                outwards(block.function).map(|call| call.function()).chain([block.function]);
            if let Some(taker) =
                around.find_map(|function| takers.iter().find(|it| it.function() == function))
            {
                block.named = taker.operand(0).as_c_string().unwrap_or_default();
                block.globals = globals.to_vec();
            }
            let outermost = outwards(block.function).last();
            let name = outermost
                .and_then(|call| call.location())
                .map(|at| at.function_name(module.context()));
            block.owner = name.or(outermost.map(|call| call.function().name())).unwrap_or_default();
        }
        takers.into_iter().for_each(Value::erase);
        blocks.sort_by_cached_key(|block| {
            (std::cmp::Reverse(outwards(block.function).count()), block.number)
        });
        Ok(blocks)
    }

    pub fn problem(&self, message: String) -> Error {
        let (file, line) = self.place.rsplit_once(':').unwrap_or_default();
        let place = Place { file: file.to_owned(), line: line.parse().unwrap_or(0), column: 0 };
        Problem::unsupported(message, Some(place)).into()
    }

    /// Removes the calls and their structures. There are two in a constructor with virtual bases.
    pub fn remove_calls(&self) -> Result<Vec<Call<'ctx>>, Error> {
        let mut calls = Vec::new();
        for call in self.function.users().into_iter().map(Value::without_unwinding) {
            let (caller, structure) = (call.function(), call.operand(0));
            call.erase();
            let mut captures = HashMap::new();
            for user in structure.users() {
                if !is_lifetime_marker(user) {
                    for store in user.users() {
                        captures.insert(field_of(user)?, store.operand(0));
                        store.erase();
                    }
                }
                user.erase();
            }
            structure.erase();
            calls.push(Call { caller, captures });
        }
        Ok(calls)
    }

    /// Finds the loads of the captures that the block really uses.
    pub fn loads(&self) -> Result<Loads<'ctx>, Error> {
        for instruction in self.function.instructions().into_iter().rev() {
            let is_pure = instruction.is(Opcode::GetElementPtr)
                || instruction.is(Opcode::Load) && !instruction.is_volatile();
            if is_pure
                && !instruction.is_used()
                && !(instruction.is(Opcode::Load) && instruction.ordering() != Ordering::NotAtomic)
            {
                instruction.erase();
            }
        }
        let mut loads = Loads::new();
        for address in self.structure_pointers().into_iter().flat_map(Value::users) {
            for load in address.users() {
                if !load.is(Opcode::Load) {
                    return Err(unexpected(load));
                }
                loads.entry(field_of(address)?).or_default().push(load);
            }
        }
        Ok(loads)
    }

    /// Clang stores the parameter in a local, and these load it back.
    fn structure_pointers(&self) -> Vec<Value<'ctx>> {
        let slots = self.function.parameter(0).users().into_iter().map(|store| store.operand(1));
        slots.flat_map(Value::users).filter(|user| user.is(Opcode::Load)).collect()
    }

    /// Moves the body to a function with these parameters. `connect` must replace all the loads.
    pub fn change_parameters(
        &self,
        module: &Module<'ctx>,
        types: &[Type<'ctx>],
        connect: impl FnOnce(Value<'ctx>),
    ) -> Value<'ctx> {
        let pointers = self.structure_pointers();
        let stores = self.function.parameter(0).users();
        let function =
            self.function.move_body_to_new_function(module.context().void().function(types));
        connect(function);
        pointers
            .iter()
            .flat_map(|pointer| pointer.users())
            .chain(pointers.clone())
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(Value::erase);
        for store in stores {
            let slot = store.operand(1);
            store.erase();
            slot.erase();
        }
        self.function.erase();
        function.set_comdat(None);
        function.set_linkage(Linkage::Internal);
        function.remove_attribute(AttributePlace::Function, "inlinehint");
        function.set_string_attribute(AttributePlace::Function, PLACE_ATTRIBUTE, &self.place);
        function
    }

    /// Makes the block a region, and gives its marker the captures.
    pub fn make_region(
        self,
        module: &Module<'ctx>,
        names: &mut Mentions<'ctx>,
    ) -> Result<(), Error> {
        let context = module.context();
        let mut calls = self.remove_calls()?;
        let mut loads = self.loads()?;
        let stand_ins = globals::stand_ins(module, self.function, &self.globals);
        for ((global, stand_in), field) in stand_ins.into_iter().zip(u64::from(u32::MAX)..) {
            loads.insert(field, vec![stand_in]);
            calls.iter_mut().for_each(|call| call.captures.extend([(field, global)]));
        }
        let declares = |call: &Value| {
            is_call_of(*call, Outline::IntegerParameter)
                || is_call_of(*call, Outline::PointerParameter)
        };
        let declared: Vec<_> = self.function.instructions().into_iter().filter(declares).collect();
        let counter = |call: Value| {
            call.arguments().first().and_then(|kind| Counter::from_number(kind.as_u64()?))
        };
        let type_of = |&call: &Value<'ctx>| match counter(call) {
            Some(Counter::Signed32 | Counter::Unsigned32) => context.i32(),
            _ => call.ty(),
        };
        let types: Vec<_> =
            declared.iter().map(type_of).chain(loads.values().map(|loads| loads[0].ty())).collect();
        let region = self.change_parameters(module, &types, |region| {
            let mut parameters = region.parameters().into_iter();
            for (&call, parameter) in declared.iter().zip(parameters.by_ref()) {
                let is_signed = counter(call) == Some(Counter::Signed32);
                let widened =
                    || Builder::before(module, call).resize(parameter, call.ty(), is_signed);
                call.replace_and_erase(if parameter.ty() == call.ty() {
                    parameter
                } else {
                    widened()
                });
            }
            for (loads, parameter) in loads.values().zip(parameters) {
                loads.iter().for_each(|load| load.replace_and_erase(parameter));
            }
        });
        region.set_name(&format!("{}.omp.{}", self.owner, self.directive.replace(' ', "_")));
        if self.role == Role::Function {
            names
                .take(self.number, None)
                .into_iter()
                .for_each(|name| name.replace_and_erase(region));
            return if loads.is_empty() {
                Ok(())
            } else {
                Err(self.problem(format!("`{}` cannot use a local variable", self.directive)))
            };
        }
        region.set_string_attribute(AttributePlace::Function, REGION_ATTRIBUTE, &self.directive);
        for Call { caller, captures } in calls {
            let captures: Option<Vec<_>> =
                loads.keys().map(|field| captures.get(field).copied()).collect();
            let captures = captures.ok_or_else(|| unexpected(region))?;
            for name in names.take(self.number, Some(caller)) {
                let markers = name.users();
                name.replace_and_erase(region);
                markers
                    .into_iter()
                    .for_each(|marker| append_captures(module, marker, region, &captures));
            }
        }
        Ok(())
    }
}

fn append_captures<'ctx>(
    module: &Module<'ctx>,
    marker: Value<'ctx>,
    region: Value<'ctx>,
    captures: &[Value<'ctx>],
) {
    let Some(callee) = marker.called_function() else { return };
    if marker.operand(0) != region || Marker::from_name(&callee.name()) == Some(Marker::TaskNew) {
        return;
    }
    let extended = Builder::before(module, marker)
        .call(callee, &[marker.arguments(), captures.to_vec()].concat());
    marker.replace_and_erase(extended);
}
