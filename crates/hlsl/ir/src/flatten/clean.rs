//! Removes what the walk left over: phis that merge one value, and code that nothing needs.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::flat::{
    Array, ArrayId, ArrayStorage, Block, Exit, Op, Place, Statement, Value, ValueInfo,
};

/// Also marks the instructions that feed `precise`. Gives the arrays that are still used.
pub fn clean(
    body: &mut Block,
    values: &PrimaryMap<Value, ValueInfo>,
    arrays: PrimaryMap<ArrayId, Array>,
    precise: &[Value],
) -> PrimaryMap<ArrayId, Array> {
    let mut aliases = Aliases { of: SecondaryMap::new(), values };
    aliases.find(body, &mut Vec::new());
    let mut marker = Marker {
        aliases: &aliases,
        arrays: &arrays,
        live: SecondaryMap::new(),
        precise: SecondaryMap::new(),
        read_arrays: SecondaryMap::new(),
        precise_arrays: SecondaryMap::new(),
        live_loops: FxHashSet::default(),
        changed: true,
    };
    precise.iter().for_each(|&value| marker.precise[aliases.resolve(value)] = true);
    while std::mem::take(&mut marker.changed) {
        marker.mark(body, &[], Enclosing { results: &[], is_live: true });
    }
    let mut sweeper = Sweeper { marker, kept: PrimaryMap::new(), new_ids: SecondaryMap::new() };
    sweeper.sweep(body, &[], Enclosing { results: &[], is_live: true });
    sweeper.kept
}

/// Phis that always equal another value.
struct Aliases<'a> {
    of: SecondaryMap<Value, Option<Value>>,
    values: &'a PrimaryMap<Value, ValueInfo>,
}

impl Aliases<'_> {
    fn resolve(&self, mut value: Value) -> Value {
        while let Some(original) = self.of[value] {
            value = original;
        }
        value
    }

    /// Adds the values of the block's breaks to `breaks`.
    fn find<'b>(&mut self, block: &'b Block, breaks: &mut Vec<&'b [Value]>) {
        for statement in &block.statements {
            match statement {
                Statement::Instruction(_) => {}
                Statement::If(branch) => {
                    self.find(&branch.then, breaks);
                    self.find(&branch.otherwise, breaks);
                    if let (Exit::Next(then), Exit::Next(otherwise)) =
                        (&branch.then.exit, &branch.otherwise.exit)
                    {
                        for (index, &result) in branch.results.iter().enumerate() {
                            let first = self.resolve(then[index]);
                            self.of[result] =
                                (first == self.resolve(otherwise[index])).then_some(first);
                        }
                    }
                }
                Statement::Loop(repeat) => {
                    let mut breaks = Vec::new();
                    self.find(&repeat.body, &mut breaks);
                    let Exit::Next(next) = &repeat.body.exit else { continue };
                    let mut invariant = FxHashSet::default();
                    for (index, &carried) in repeat.carried.iter().enumerate() {
                        let initial = self.resolve(repeat.initial[index]);
                        if [carried, initial].contains(&self.resolve(next[index])) {
                            self.of[carried] = Some(initial);
                            invariant.insert(initial);
                        }
                    }
                    for (index, &result) in repeat.results.iter().enumerate() {
                        let first = self.resolve(breaks[0][index]);
                        if (invariant.contains(&first) || self.values[first].constant.is_some())
                            && breaks.iter().all(|values| self.resolve(values[index]) == first)
                        {
                            self.of[result] = Some(first);
                        }
                    }
                }
            }
        }
        if let Exit::Break(values) = &block.exit {
            breaks.push(values);
        }
    }
}

/// The loop that a break would leave.
#[derive(Clone, Copy)]
struct Enclosing<'a> {
    results: &'a [Value],
    is_live: bool,
}

/// Spreads liveness and preciseness backwards, from effects to the values that they need.
struct Marker<'a> {
    aliases: &'a Aliases<'a>,
    arrays: &'a PrimaryMap<ArrayId, Array>,
    live: SecondaryMap<Value, bool>,
    precise: SecondaryMap<Value, bool>,
    read_arrays: SecondaryMap<ArrayId, bool>,
    precise_arrays: SecondaryMap<ArrayId, bool>,
    /// Named by their first result.
    live_loops: FxHashSet<Value>,
    changed: bool,
}

fn raise(flag: &mut bool, to: bool, changed: &mut bool) {
    *changed |= to && !*flag;
    *flag |= to;
}

impl Marker<'_> {
    fn need(&mut self, value: Value, precise: bool) {
        let value = self.aliases.resolve(value);
        raise(&mut self.live[value], true, &mut self.changed);
        raise(&mut self.precise[value], precise, &mut self.changed);
    }

    /// Marks the values that flow into live phis, and tells whether there are any.
    fn need_sources(&mut self, phis: &[Value], sources: &[Value]) -> bool {
        for (&phi, &source) in phis.iter().zip(sources) {
            if self.live[phi] {
                self.need(source, self.precise[phi]);
            }
        }
        phis.iter().any(|&phi| self.live[phi])
    }

    fn is_needed(&self, op: &Op, results: &[Value]) -> bool {
        match op {
            &Op::Store(Place::Array(array, _), _) => {
                self.read_arrays[array] || self.arrays[array].storage != ArrayStorage::Private
            }
            _ => op.has_effect() || results.iter().any(|&result| self.live[result]),
        }
    }

    /// Tells whether anything in the block is live. `phis` receive its `Exit::Next`.
    fn mark(&mut self, block: &mut Block, phis: &[Value], enclosing: Enclosing) -> bool {
        let mut any = match &block.exit {
            Exit::Next(values) => self.need_sources(phis, values),
            Exit::Break(values) => self.need_sources(enclosing.results, values) | enclosing.is_live,
        };
        for statement in block.statements.iter_mut().rev() {
            any |= match statement {
                Statement::Instruction(instruction) => {
                    if !self.is_needed(&instruction.op, &instruction.results) {
                        continue;
                    }
                    let mut precise = instruction.results.iter().any(|&it| self.precise[it]);
                    match instruction.op {
                        Op::Load(Place::Array(array, _))
                        | Op::Reference(Place::Array(array, _), ..) => {
                            raise(&mut self.read_arrays[array], true, &mut self.changed);
                            raise(&mut self.precise_arrays[array], precise, &mut self.changed);
                        }
                        Op::Store(Place::Array(array, _), _) => {
                            precise = self.precise_arrays[array]
                        }
                        _ => {}
                    }
                    instruction.precise = precise;
                    instruction.op.for_each_operand(&mut |operand| self.need(*operand, precise));
                    true
                }
                Statement::If(branch) => {
                    let is_live = self.mark(&mut branch.then, &branch.results, enclosing)
                        | self.mark(&mut branch.otherwise, &branch.results, enclosing);
                    if is_live {
                        self.need(branch.condition, false);
                    }
                    is_live
                }
                Statement::Loop(repeat) => {
                    let was_live = self.live_loops.contains(&repeat.results[0]);
                    let inner = Enclosing { results: &repeat.results, is_live: was_live };
                    let is_live = self.mark(&mut repeat.body, &repeat.carried, inner);
                    self.need_sources(&repeat.carried, &repeat.initial);
                    self.changed |= is_live && self.live_loops.insert(repeat.results[0]);
                    is_live
                }
            };
        }
        any
    }
}

struct Sweeper<'a> {
    marker: Marker<'a>,
    kept: PrimaryMap<ArrayId, Array>,
    new_ids: SecondaryMap<ArrayId, Option<ArrayId>>,
}

impl Sweeper<'_> {
    /// Those of `sources` whose phi is live.
    fn live_sources(&self, phis: &[Value], sources: &[Value]) -> Vec<Value> {
        let live = phis.iter().zip(sources).filter(|(phi, _)| self.marker.live[**phi]);
        live.map(|(_, &source)| self.marker.aliases.resolve(source)).collect()
    }

    fn sweep(&mut self, block: &mut Block, phis: &[Value], enclosing: Enclosing) {
        block.exit = match &block.exit {
            Exit::Next(values) => Exit::Next(self.live_sources(phis, values)),
            Exit::Break(values) => Exit::Break(self.live_sources(enclosing.results, values)),
        };
        block.statements.retain_mut(|statement| self.keeps(statement, enclosing));
    }

    fn keeps(&mut self, statement: &mut Statement, enclosing: Enclosing) -> bool {
        let aliases = self.marker.aliases;
        match statement {
            Statement::Instruction(instruction) => {
                if !self.marker.is_needed(&instruction.op, &instruction.results) {
                    return false;
                }
                instruction
                    .op
                    .for_each_operand(&mut |operand| *operand = aliases.resolve(*operand));
                if let Op::Load(place)
                | Op::Store(place, _)
                | Op::Atomic { place, .. }
                | Op::Reference(place, ..) = &mut instruction.op
                    && let Place::Array(array, _) = place
                {
                    let keep = || self.kept.push(self.marker.arrays[*array].clone());
                    *array = *self.new_ids[*array].get_or_insert_with(keep);
                }
                true
            }
            Statement::If(branch) => {
                self.sweep(&mut branch.then, &branch.results, enclosing);
                self.sweep(&mut branch.otherwise, &branch.results, enclosing);
                branch.condition = aliases.resolve(branch.condition);
                branch.results.retain(|&result| self.marker.live[result]);
                [&branch.then, &branch.otherwise].into_iter().any(|block| {
                    !block.statements.is_empty()
                        || !matches!(&block.exit, Exit::Next(values) if values.is_empty())
                })
            }
            Statement::Loop(repeat) => {
                if !self.marker.live_loops.contains(&repeat.results[0]) {
                    return false;
                }
                let inner = Enclosing { results: &repeat.results, is_live: true };
                self.sweep(&mut repeat.body, &repeat.carried, inner);
                repeat.initial = self.live_sources(&repeat.carried, &repeat.initial);
                repeat.carried.retain(|&carried| self.marker.live[carried]);
                repeat.results.retain(|&result| self.marker.live[result]);
                true
            }
        }
    }
}
