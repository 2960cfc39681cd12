//! Finds what reads an original after its copy was made, and before anything gives it a new value.

use std::collections::{HashSet, VecDeque};

use warpline_llvm::{Opcode, Value};

use super::addresses::{Use, aliases_of, marker_of, origin_of, receivers, region_of, use_of};
use super::copies::{Copies, PrivateCopy};

#[derive(Clone, Copy)]
pub enum Reader<'ctx> {
    At(Value<'ctx>),
    /// A function without a body is given its address.
    Perhaps(Value<'ctx>),
    /// It outlives the function, which returns without reading it.
    Caller,
}

/// What the paths from one instruction to the end of its function do with a variable.
#[derive(Default)]
struct Paths<'ctx> {
    reader: Option<Reader<'ctx>>,
    /// One of them returns with the variable untouched.
    has_open_end: bool,
}

struct Search<'a, 'ctx> {
    copies: &'a Copies<'ctx>,
    /// The copies and the parameters that have been looked into.
    entered: HashSet<Value<'ctx>>,
}

pub fn next<'ctx>(copies: &Copies<'ctx>, copy: &PrivateCopy<'ctx>) -> Option<Reader<'ctx>> {
    let mut search = Search { copies, entered: HashSet::from([copy.address]) };
    let (mut variable, mut after) = (copy.original, copy.taken);
    loop {
        let paths = search.paths(after.next()?, variable);
        if paths.reader.is_some() || !paths.has_open_end {
            return paths.reader;
        }
        let function = after.function();
        let is_own = !variable.is_constant() && variable.function() == function;
        let outer = copies.at(variable);
        // A Fortran task's copy lies in its creator's function, which no longer uses it.
        let ends_here = |it: &&PrivateCopy<'ctx>| it.start.function() == function;
        if let Some(outer) = outer.filter(ends_here) {
            search.entered.insert(variable);
            (variable, after) = (outer.original, outer.taken);
        } else if let Some(&[original, taken]) = copies.mapped.get(&variable).filter(|_| is_own) {
            (variable, after) = (original, taken);
        } else if is_own && variable.is(Opcode::Alloca) {
            return None;
        } else if let Some(marker) = marker_of(function) {
            after = marker;
        } else {
            return (!matches!(&*function.name(), "main" | "_QQmain")).then_some(Reader::Caller);
        }
    }
}

impl<'ctx> Search<'_, 'ctx> {
    fn paths(&mut self, first: Value<'ctx>, variable: Value<'ctx>) -> Paths<'ctx> {
        let aliases = aliases_of(variable, u64::MAX).into_iter().filter(|it| it.is_exact);
        self.paths_through(first, &aliases.map(|it| it.value).collect())
    }

    fn paths_through(&mut self, first: Value<'ctx>, aliases: &HashSet<Value<'ctx>>) -> Paths<'ctx> {
        let (mut pending, mut seen) = (VecDeque::from([first]), HashSet::new());
        let mut paths = Paths::default();
        'paths: while let Some(start) = pending.pop_front() {
            for instruction in std::iter::successors(Some(start), |it| it.next()) {
                let step = self.step(instruction, aliases);
                if let Some(Reader::At(_)) = step.reader {
                    return step;
                }
                paths.reader = paths.reader.or(step.reader);
                if !step.has_open_end {
                    continue 'paths;
                }
                paths.has_open_end |= instruction.is(Opcode::Ret);
            }
            let successors = start.block().successors().into_iter().filter(|&it| seen.insert(it));
            pending.extend(successors.filter_map(|it| it.first_instruction()));
        }
        paths
    }

    fn step(&mut self, instruction: Value<'ctx>, aliases: &HashSet<Value<'ctx>>) -> Paths<'ctx> {
        let open = |reader| Paths { reader, has_open_end: true };
        let closed = |reader| Paths { reader, has_open_end: false };
        if let Some((_, region)) = region_of(instruction) {
            let first = region.entry_block().first_instruction();
            return first.map_or(open(None), |first| self.paths_through(first, aliases));
        }
        let operands = instruction.operands();
        let Some(&address) = operands.iter().find(|it| aliases.contains(it)) else {
            return open(None);
        };
        if let Some(copy) = self.copies.all.iter().find(|it| it.taken == instruction) {
            let first = copy.start.next().filter(|_| self.entered.insert(copy.address));
            return open(first.and_then(|first| self.paths(first, copy.address).reader));
        }
        match use_of(instruction, address) {
            Use::None | Use::Copy => open(None),
            Use::Read if self.only_starts_a_copy(instruction) => open(None),
            Use::Read | Use::Update => closed(Some(Reader::At(instruction))),
            Use::Lend => match receivers(instruction, address).and_then(|it| it.first().copied()) {
                Some(parameter) if self.entered.insert(parameter) => {
                    let first = parameter.function().entry_block().first_instruction();
                    let inside =
                        first.map(|first| self.paths(first, parameter)).unwrap_or_default();
                    closed(inside.reader.map(|reader| match reader {
                        Reader::At(_) => Reader::At(instruction),
                        _ => Reader::Perhaps(instruction),
                    }))
                }
                _ => closed(Some(Reader::Perhaps(instruction))),
            },
            Use::Write | Use::Escape | Use::End => closed(None),
        }
    }

    fn only_starts_a_copy(&self, load: Value<'ctx>) -> bool {
        let sole_user = |value: &Value<'ctx>| match value.users()[..] {
            [user] if user.operand(0) == *value && user.operand_count() <= 2 => Some(user),
            _ => None,
        };
        let last = std::iter::successors(Some(load), sole_user).take(4).last();
        last.filter(|it| it.is(Opcode::Store)).is_some_and(|store| {
            let copy = self.copies.at(origin_of(store.operand(1).underlying_object()));
            let copy = copy.or(self.copies.at(origin_of(store.operand(1))));
            copy.is_some_and(|it| it.start.block() == store.block() && precedes(store, it.start))
        })
    }
}

fn precedes<'ctx>(first: Value<'ctx>, second: Value<'ctx>) -> bool {
    std::iter::successors(Some(first), |it| it.next()).any(|it| it == second)
}
