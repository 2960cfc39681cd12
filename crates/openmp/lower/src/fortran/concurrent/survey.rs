//! Where each pointer in a loop's body leads, and on which counters each value depends.
//!
//! An address that depends on a counter is taken to differ for each of its values.

use std::collections::HashMap;

use warpline_abi::concurrent::{Note, UNNAMED};
use warpline_llvm::{Module, Opcode, Value};

use super::guards::Counters;
use super::parts::{Part, Storage};
use crate::fortran::{RUNTIME_PREFIX, source_name};
use crate::gpu::program::is_intrinsic_call;

#[derive(Clone, Default)]
pub struct Fact<'ctx> {
    pub counters: Counters,
    /// Where it may point.
    pub parts: Vec<Part<'ctx>>,
}

impl<'ctx> Fact<'ctx> {
    /// Gives whether that is news.
    fn add(&mut self, other: &Self) -> bool {
        let is_news = other.counters & !self.counters != 0;
        self.counters |= other.counters;
        other.parts.iter().fold(is_news, |any, part| part.join(&mut self.parts) | any)
    }
}

/// What a fact is about: a value, or all that an iteration stores in a variable of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject<'ctx> {
    Value(Value<'ctx>),
    NumbersIn(Storage<'ctx>),
    PointersIn(Storage<'ctx>),
}

pub struct Survey<'m, 'ctx> {
    pub module: &'m Module<'ctx>,
    pub body: Value<'ctx>,
    pub note: &'m Note,
    facts: HashMap<Subject<'ctx>, Fact<'ctx>>,
    /// The shared variables.
    pub names: HashMap<Value<'ctx>, String>,
}

/// Whether a call may assign what it reaches through an argument. Only pure procedures can be called, so no function does.
pub fn may_assign(call: Value, index: usize) -> bool {
    let callee = call.called_function().map(Value::name).unwrap_or_default();
    match callee.strip_prefix(RUNTIME_PREFIX) {
        Some(routine) => index == 0 && (call.ty().is_void() || routine.contains("llocate")),
        None => call.ty().is_void() && !is_own(&callee),
    }
}

/// Whether a function is a marker, the runtime's, LLVM's or the C library's.
pub fn is_own(callee: &str) -> bool {
    callee.starts_with("__warpline") || callee.starts_with("llvm.") || callee == "free"
}

impl<'m, 'ctx> Survey<'m, 'ctx> {
    pub fn of(module: &'m Module<'ctx>, body: Value<'ctx>, note: &'m Note) -> Self {
        let instructions = body.instructions();
        let operands =
            instructions.iter().flat_map(|it| it.operands()).map(Value::underlying_object);
        let globals = operands
            .filter(|it| it.is_variable() && !it.is_read_only())
            .map(|it| (it, source_name(&it.name()).unwrap_or(UNNAMED).to_owned()));
        let parameters = body.parameters().into_iter().zip(note.parameters.iter().cloned());
        let names = globals.chain(parameters).filter(|it| !it.1.is_empty()).collect();
        let mut survey = Survey { module, body, note, facts: HashMap::new(), names };
        for (level, counter) in survey.counters().into_iter().enumerate() {
            survey
                .facts
                .insert(Subject::Value(counter), Fact { counters: 1 << level, ..Fact::default() });
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &instruction in &instructions {
                for (subject, fact) in survey.consequences(instruction) {
                    has_changed |= survey.facts.entry(subject).or_default().add(&fact);
                }
            }
        }
        survey
    }

    pub fn counters(&self) -> Vec<Value<'ctx>> {
        self.body.parameters().into_iter().skip(1).take(self.note.depth).collect()
    }

    fn known(&self, subject: Subject<'ctx>) -> Fact<'ctx> {
        self.facts.get(&subject).cloned().unwrap_or_default()
    }

    pub fn fact(&self, value: Value<'ctx>) -> Fact<'ctx> {
        if value.is_constant_expression() && value.is(Opcode::GetElementPtr) {
            return self.offset(value);
        }
        let mut fact = self.known(Subject::Value(value));
        if value.ty().is_pointer()
            && (value.is_parameter()
                || value.is_variable()
                || value.is(Opcode::Alloca)
                || value.is_call())
        {
            fact.parts.push(Part::start_of(value));
        }
        fact
    }

    fn offset(&self, step: Value<'ctx>) -> Fact<'ctx> {
        let counters = step.operands().into_iter().fold(0, |all, it| all | self.fact(it).counters);
        let parts =
            self.fact(step.operand(0)).parts.into_iter().map(|it| it.moved(self.module, step));
        Fact { counters, parts: parts.collect() }
    }

    /// What an address may lead into that is the iteration's own.
    fn own(&self, address: &Fact<'ctx>) -> Vec<Storage<'ctx>> {
        address
            .parts
            .iter()
            .filter(|it| !self.names.contains_key(&it.root))
            .map(Part::storage)
            .collect()
    }

    /// A number that is loaded from an address.
    fn number_at(&self, address: &Fact<'ctx>) -> Fact<'ctx> {
        let stored =
            self.own(address).into_iter().map(|it| self.known(Subject::NumbersIn(it)).counters);
        Fact { counters: stored.fold(address.counters, |all, it| all | it), ..Fact::default() }
    }

    /// Likewise for a pointer.
    fn pointer_at(&self, address: &Fact<'ctx>) -> Fact<'ctx> {
        let parts = address.parts.iter().filter_map(Part::beyond).collect();
        let mut fact = Fact { counters: address.counters, parts };
        self.own(address)
            .into_iter()
            .for_each(|it| _ = fact.add(&self.known(Subject::PointersIn(it))));
        fact
    }

    /// What an argument points at, and where the pointers in the iteration's own storage lead from there, `depth` times over.
    pub fn reached(&self, argument: Value<'ctx>, depth: usize) -> Vec<Fact<'ctx>> {
        let next =
            |address: &Fact<'ctx>| {
                let own = address.parts.iter().filter(|it| !self.names.contains_key(&it.root));
                Some(self.pointer_at(&Fact {
                    counters: address.counters,
                    parts: own.cloned().collect(),
                }))
            };
        std::iter::successors(Some(self.fact(argument)), next).take(depth + 1).collect()
    }

    fn consequences(&self, instruction: Value<'ctx>) -> Vec<(Subject<'ctx>, Fact<'ctx>)> {
        let operand = |index| self.fact(instruction.operand(index));
        let stored = |address, subject: fn(Storage<'ctx>) -> Subject<'ctx>, fact: Fact<'ctx>| {
            Vec::from_iter(self.own(&address).into_iter().map(|it| (subject(it), fact.clone())))
        };
        let result = match instruction.opcode() {
            Some(Opcode::GetElementPtr) => self.offset(instruction),
            Some(Opcode::Load) if instruction.ty().is_pointer() => self.pointer_at(&operand(0)),
            Some(Opcode::Load) => self.number_at(&operand(0)),
            Some(Opcode::Store) if instruction.operand(0).ty().is_pointer() => {
                return stored(operand(1), Subject::PointersIn, operand(0));
            }
            Some(Opcode::Store) => return stored(operand(1), Subject::NumbersIn, operand(0)),
            // The other fields of a descriptor are constants, however its base varies.
            Some(Opcode::ExtractValue) => self.fact(source_of_field(instruction)),
            _ if is_copy(instruction) => {
                let numbers = stored(operand(0), Subject::NumbersIn, self.number_at(&operand(1)));
                return [
                    numbers,
                    stored(operand(0), Subject::PointersIn, self.pointer_at(&operand(1))),
                ]
                .concat();
            }
            _ if instruction.is_call() => {
                let reached: Vec<_> =
                    instruction.arguments().into_iter().map(|it| self.reached(it, 2)).collect();
                let counters =
                    reached.iter().flatten().fold(0, |all, it| all | self.number_at(it).counters);
                let result = Fact { counters, ..Fact::default() };
                let assigned =
                    reached.into_iter().enumerate().filter(|it| may_assign(instruction, it.0));
                let assigned = assigned
                    .flat_map(|it| it.1)
                    .flat_map(|it| stored(it, Subject::NumbersIn, result.clone()));
                return assigned.chain([(Subject::Value(instruction), result.clone())]).collect();
            }
            _ => {
                let mut all = Fact::default();
                (0..instruction.operand_count()).for_each(|index| _ = all.add(&operand(index)));
                // An aggregate keeps the pointers in it.
                if instruction.ty().is_integer() {
                    all.parts.clear();
                }
                all
            }
        };
        vec![(Subject::Value(instruction), result)]
    }
}

/// The value that an `extractvalue` takes its field from, among those that were inserted.
fn source_of_field(extraction: Value) -> Value {
    let (wanted, mut whole) = (extraction.field_path(), extraction.operand(0));
    while whole.is(Opcode::InsertValue) {
        if whole.field_path().iter().zip(&wanted).all(|(given, wanted)| given == wanted) {
            return whole.operand(1);
        }
        whole = whole.operand(0);
    }
    whole
}

fn is_copy(instruction: Value) -> bool {
    ["llvm.memcpy", "llvm.memmove"].iter().any(|it| is_intrinsic_call(instruction, it))
}
