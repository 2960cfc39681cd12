//! Where each access in a loop's body leads, and on which counters its address depends.
//!
//! An address that depends on a counter is taken to differ for each of its values.

use std::collections::HashMap;

use warpline_abi::concurrent::{Note, UNNAMED};
use warpline_llvm::{Module, Opcode, Ordering, Value};

use super::guards::{Counters, fixed_counters};
use super::parts::{LONGEST_PATH, Part, Storage};
use crate::fortran::{RUNTIME_PREFIX, source_name};
use crate::gpu::program::is_intrinsic_call;

#[derive(Clone, Default)]
struct Fact<'ctx> {
    counters: Counters,
    /// Where it may point.
    parts: Vec<Part<'ctx>>,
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

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Read,
    Write,
    /// That of a user's subroutine.
    Unknown,
}

/// One of a shared variable.
pub struct Access<'ctx> {
    pub instruction: Value<'ctx>,
    pub effect: Effect,
    /// Whether several iterations may make it at the same address.
    pub is_repeated: bool,
    part: Part<'ctx>,
    /// Not known for a call.
    size: Option<u64>,
}

pub struct Survey<'m, 'ctx> {
    module: &'m Module<'ctx>,
    body: Value<'ctx>,
    note: &'m Note,
    facts: HashMap<Subject<'ctx>, Fact<'ctx>>,
    /// The shared variables.
    names: HashMap<Value<'ctx>, String>,
}

/// Whether a call may assign what it reaches through an argument. Only pure procedures can be called, so no function does.
pub fn may_assign(call: Value, index: usize) -> bool {
    let callee = call.called_function().map(Value::name).unwrap_or_default();
    match callee.strip_prefix(RUNTIME_PREFIX) {
        // The original is copied back only if it has gaps, and mostly as it was.
        Some("CopyOutAssign") => false,
        Some(routine) => index == 0 && (call.ty().is_void() || routine.contains("llocate")),
        None => call.ty().is_void() && !is_own(&callee),
    }
}

/// Whether a function is a marker, the runtime's, LLVM's or the C library's.
fn is_own(callee: &str) -> bool {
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

    fn counters(&self) -> Vec<Value<'ctx>> {
        self.body.parameters().into_iter().skip(1).take(self.note.depth).collect()
    }

    fn known(&self, subject: Subject<'ctx>) -> Fact<'ctx> {
        self.facts.get(&subject).cloned().unwrap_or_default()
    }

    fn fact(&self, value: Value<'ctx>) -> Fact<'ctx> {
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
    fn reached(&self, argument: Value<'ctx>, depth: usize) -> Vec<Fact<'ctx>> {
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
                // A descriptor that is still to be stored holds its pointer.
                if instruction.ty().is_integer() {
                    all.parts.clear();
                }
                all
            }
        };
        vec![(Subject::Value(instruction), result)]
    }

    /// Each address that an instruction uses, with what it does there and to how many bytes.
    fn uses(&self, instruction: Value<'ctx>) -> Vec<(Fact<'ctx>, Effect, Option<u64>)> {
        let operand = |index| self.fact(instruction.operand(index));
        let size = |value: Value<'ctx>| Some(self.module.size_of(value.ty()));
        match instruction.opcode() {
            // These belong to the copy of a variable.
            Some(Opcode::Load | Opcode::Store) if instruction.ordering() != Ordering::NotAtomic => {
                Vec::new()
            }
            Some(Opcode::Load) => vec![(operand(0), Effect::Read, size(instruction))],
            Some(Opcode::Store) => vec![(operand(1), Effect::Write, size(instruction.operand(0)))],
            _ if is_intrinsic_call(instruction, "llvm.mem") => {
                let length = Some(instruction.operand(2).as_u64().unwrap_or(u32::MAX.into()));
                vec![(operand(0), Effect::Write, length), (operand(1), Effect::Read, length)]
            }
            _ if instruction.is_call() && !is_own(&instruction.callee().name()) => {
                let (change, depth) = match instruction.callee().name().starts_with(RUNTIME_PREFIX)
                {
                    true => (Effect::Write, 1),
                    false => (Effect::Unknown, LONGEST_PATH),
                };
                let of_argument = |(index, argument)| {
                    let effect = if may_assign(instruction, index) { change } else { Effect::Read };
                    self.reached(argument, depth).into_iter().map(move |it| (it, effect, None))
                };
                instruction.arguments().into_iter().enumerate().flat_map(of_argument).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn accesses(&self) -> Vec<Access<'ctx>> {
        let (fixed, mut accesses) = (fixed_counters(self.body, &self.counters()), Vec::new());
        let is_checked =
            |it: &Part| self.names.get(&it.root).is_some_and(|it| !self.note.promised.contains(it));
        for instruction in self.body.instructions() {
            let Some(fixed) = fixed.get(&instruction.block()) else { continue };
            for (Fact { counters, parts }, effect, size) in self.uses(instruction) {
                let is_repeated = ((counters | fixed).count_ones() as usize) < self.note.depth;
                let access = |part| Access { instruction, effect, is_repeated, part, size };
                accesses.extend(parts.into_iter().filter(is_checked).map(access));
            }
        }
        accesses
    }

    pub fn name(&self, access: &Access<'ctx>) -> &str {
        &self.names[&access.part.root]
    }

    pub fn may_overlap(&self, first: &Access<'ctx>, second: &Access<'ctx>) -> bool {
        if first.part.root != second.part.root {
            return self.name(first) == self.name(second)
                || [first, second].iter().any(|it| self.name(it) == UNNAMED);
        }
        first.part.may_cover(first.size, &second.part)
            || second.part.may_cover(second.size, &first.part)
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
