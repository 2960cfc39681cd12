//! Under `unified_shared_memory`, makes pointers to code hold the host's addresses, whichever side made them.
//!
//! Any function whose address the host takes may then be the target of a call through a pointer. Those that
//! such a call could reach become `indirect`. Many were never meant for a device, so what they cannot do there
//! is no error of the link: it ends the program if it is ever reached.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use warpline_abi::markers::{Declaration, Marker};
use warpline_llvm::AttributePlace::{Function, Parameter, Return};
use warpline_llvm::{Builder, Linkage, Opcode, Type, Value};

use super::variables::Forbidden;
use crate::Error;
use crate::gpu::execution::indirect::{is_indirect_call, vtable_slots};
use crate::gpu::finish::unsupported;
use crate::gpu::program::{Program, place_of};
use crate::initialisers::registers_destructor;

/// On a function that device code reaches only through such a call.
const MAY_BE_FOR_HOST: &str = "warpline-may-be-for-host";

/// What a call through a pointer asks of its target: a type, and for a virtual call an offset in a table.
type Shape<'ctx> = (Type<'ctx>, Option<i64>);

/// All that device code may run or name.
#[derive(Default)]
struct Reach<'ctx> {
    values: IndexSet<Value<'ctx>>,
    visited: usize,
    shapes: IndexSet<Shape<'ctx>>,
    /// The functions and tables whose addresses it takes.
    addressed: IndexSet<Value<'ctx>>,
}

/// Replaces the `HostAddress` declarations by `Indirect` and `OnHost` ones, as far as they are needed.
pub fn apply_declarations(program: &Program) {
    let context = program.context();
    let markers = program.markers(Marker::Declare);
    let of_kind = |kind: Declaration| {
        markers.iter().copied().filter(move |it| it.operand(0).as_u64() == Some(kind as u64))
    };
    let mut declared = IndexMap::new();
    for marker in of_kind(Declaration::HostAddress) {
        declared.entry(marker.operand(1)).or_insert(marker);
    }
    if declared.is_empty() {
        return;
    }
    let mut reach = Reach::default();
    reach.values.extend(program.kernels());
    reach.values.extend(of_kind(Declaration::Indirect).map(|it| it.operand(1)));
    reach.explore(&declared);
    let certain = reach.values.len();
    let targets = choose_targets(&mut reach, &declared);
    for function in reach.values[certain..].iter().filter(|it| it.is_function()) {
        function.set_string_attribute(Function, MAY_BE_FOR_HOST, "");
    }

    let holder = |symbol: &Value| declared[symbol].operand(2);
    let needed: HashSet<_> = reach.addressed.iter().chain(&targets).map(holder).collect();
    let unneeded: HashSet<_> = of_kind(Declaration::HostAddress)
        .map(|it| it.operand(2))
        .filter(|it| !needed.contains(it))
        .collect();
    let values: Vec<_> =
        of_kind(Declaration::HostValue).filter(|it| unneeded.contains(&it.operand(1))).collect();
    values.into_iter().for_each(Value::erase);
    for &symbol in &reach.addressed {
        match symbol.is_function() {
            true => load_address(program, symbol, holder(&symbol)),
            false => {
                declared[&symbol].set_operand(0, context.const_i32(Declaration::OnHost as u32))
            }
        }
    }
    for function in targets {
        let marker = declared[&function];
        marker.set_operand(0, context.const_i32(Declaration::Indirect as u32));
        if function.is_declaration() {
            marker.set_operand(1, add_forwarder(program, function));
        }
    }
}

impl<'ctx> Reach<'ctx> {
    fn explore(&mut self, declared: &IndexMap<Value<'ctx>, Value<'ctx>>) {
        while let Some(&value) = self.values.get_index(self.visited) {
            self.visited += 1;
            if !value.is_function() {
                self.add_operands(value.operands(), declared);
                continue;
            }
            for instruction in value.instructions() {
                let mut operands = instruction.operands();
                if is_indirect_call(instruction) {
                    self.shapes.insert((instruction.called_type(), virtual_slot(instruction)));
                } else if instruction.called_function().is_some() {
                    self.values.extend(operands.pop());
                    if registers_destructor(instruction) {
                        self.values.insert(operands.remove(0));
                    }
                }
                self.add_operands(operands, declared);
            }
        }
    }

    fn add_operands(
        &mut self,
        operands: Vec<Value<'ctx>>,
        declared: &IndexMap<Value<'ctx>, Value<'ctx>>,
    ) {
        for operand in operands.into_iter().filter(|it| it.is_constant()) {
            if declared.contains_key(&operand) {
                self.addressed.insert(operand);
            } else if operand.is_global() || operand.operand_count() > 0 {
                self.values.insert(operand);
            }
        }
    }
}

/// The byte offset from which a virtual call loads its target, in the form that Clang writes.
fn virtual_slot(call: Value) -> Option<i64> {
    let entry = Some(call.callee()).filter(|it| it.is(Opcode::Load))?.operand(0);
    let is_of_table = entry.is(Opcode::GetElementPtr)
        && entry.operand(0).name().starts_with("vtable")
        && entry.indexed_type().is_pointer();
    is_of_table.then(|| Some(entry.operand(1).as_i64()? * 8))?
}

fn choose_targets<'ctx>(
    reach: &mut Reach<'ctx>,
    declared: &IndexMap<Value<'ctx>, Value<'ctx>>,
) -> Vec<Value<'ctx>> {
    let mut by_type = HashMap::<_, Vec<_>>::new();
    for &function in declared.keys().filter(|it| it.is_function()) {
        by_type.entry(function.value_type()).or_default().push(function);
    }
    let (mut targets, mut next) = (IndexSet::new(), 0);
    while let Some(&(ty, slot)) = reach.shapes.get_index(next) {
        next += 1;
        for &function in by_type.get(&ty).into_iter().flatten() {
            // Only a virtual table can give a virtual call its target.
            let is_in_slot = |slot| {
                let in_table =
                    |user| vtable_slots(function, &[user]).is_none_or(|it| it.contains(&slot));
                let mut users = function.users().into_iter();
                users.any(|user| !user.is_instruction() && !user.is_global() && in_table(user))
            };
            if slot.is_none_or(is_in_slot) && !(function.is_declaration() && ty.is_variadic()) {
                targets.insert(function);
            }
        }
        reach.values.extend(targets.iter().copied());
        reach.explore(declared);
    }
    targets.into_iter().collect()
}

/// Makes each instruction that takes a function's address read the host's from `holder`.
fn load_address<'ctx>(program: &Program<'_, 'ctx>, function: Value<'ctx>, holder: Value<'ctx>) {
    let is_declaration =
        |user: Value| user.called_function().is_some_and(|it| it.name() == Marker::Declare.name());
    let takes_hosts =
        |&it: &Value| it.is_instruction() && !is_declaration(it) && !registers_destructor(it);
    for user in function.users().into_iter().filter(takes_hosts) {
        let count = if user.is_call() { user.arguments().len() } else { user.operand_count() };
        let positions: Vec<_> =
            (0..count).filter(|&index| user.operand(index) == function).collect();
        if !positions.is_empty() {
            let address = program.after_locals(user.function()).load(function.ty(), holder);
            positions.into_iter().for_each(|index| user.set_operand(index, address));
        }
    }
}

/// A function that calls one of a library's, since only a definition can be `indirect`.
fn add_forwarder<'ctx>(program: &Program<'_, 'ctx>, function: Value<'ctx>) -> Value<'ctx> {
    let forwarder = program
        .module
        .add_function(&format!("{}.forwarder", function.name()), function.value_type());
    forwarder.set_linkage(Linkage::Internal);
    let builder = Builder::at_start(program.module, forwarder);
    let call = builder.call(function, &forwarder.parameters());
    for place in (0..function.parameters().len()).map(Parameter).chain([Return]) {
        forwarder.copy_attributes(place, function, place);
        call.copy_attributes(place, function, place);
    }
    if call.ty().is_void() {
        builder.return_void()
    } else {
        builder.return_value(call)
    };
    forwarder
}

/// The code that may never have been meant for a device.
pub struct Doubtful {
    lines: HashSet<(String, u32)>,
    /// The functions of libraries that only such code calls.
    callees: HashSet<String>,
}

impl Doubtful {
    /// Runs before any inlining.
    pub fn survey(program: &Program) -> Self {
        let is_doubtful = |it: &Value| it.string_attribute(Function, MAY_BE_FOR_HOST).is_some();
        let (doubtful, certain): (Vec<_>, Vec<_>) =
            program.module.functions().into_iter().partition(is_doubtful);
        let lines_of = |functions: &[Value]| -> HashSet<_> {
            let places = functions.iter().flat_map(|it| it.instructions()).filter_map(place_of);
            places.map(|place| (place.file, place.line)).collect()
        };
        let mut lines = lines_of(&doubtful);
        if !lines.is_empty() {
            lines = &lines - &lines_of(&certain);
        }
        Doubtful {
            lines,
            callees: doubtful
                .into_iter()
                .filter(|it| it.is_declaration())
                .map(Value::name)
                .collect(),
        }
    }

    /// Makes whatever this code cannot do on a GPU end the program, with the words of the link's error.
    pub fn defer_errors(
        &self,
        program: &Program,
        forbidden: &HashMap<String, Forbidden>,
    ) -> Result<(), Error> {
        if self.lines.is_empty() && self.callees.is_empty() {
            return Ok(());
        }
        // The optimiser may have changed its parameters.
        if let Some(linked) =
            program.module.function("__gpu_fail").filter(|it| !it.is_declaration())
        {
            linked.set_name("__gpu_fail.earlier");
        }
        for instruction in program.instructions().into_iter().filter(|&it| self.holds(it)) {
            if let Some(objection) = unsupported::objection(program, instruction, forbidden) {
                let first = instruction
                    .block()
                    .first_insertion_point()
                    .filter(|_| instruction.is(Opcode::Phi));
                program.fail(&program.before(first.unwrap_or(instruction)), &objection);
            }
        }
        crate::gpu::library::linking::link_routines(program)?;
        program.run("function(simplifycfg,adce),globaldce")
    }

    /// An instruction that the optimiser has made of several has no line.
    fn holds(&self, instruction: Value) -> bool {
        place_of(instruction).is_none_or(|place| self.lines.contains(&(place.file, place.line)))
            || instruction.called_function().is_some_and(|it| self.callees.contains(&it.name()))
    }
}
