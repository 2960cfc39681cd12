//! OpenMP's rules for the order of tasks, which are the same on the host and on a device.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use super::Past;
use crate::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    In,
    InOut,
    MutexInOutSet,
    InOutSet,
    AllMemory,
}

impl Dependence {
    /// The numbers are libomp's.
    pub fn from_number(number: u64) -> Dependence {
        match number {
            1 => Dependence::In,
            4 => Dependence::MutexInOutSet,
            8 => Dependence::InOutSet,
            128 => Dependence::AllMemory,
            _ => Dependence::InOut,
        }
    }
}

/// Gathers what some tasks have done, as each ends. It also counts those that have yet to.
#[derive(Clone, Default)]
pub struct Gate(Arc<Mutex<(Past, usize)>>);

impl Gate {
    pub fn add(&self, past: &Past) {
        lock(&self.0).0.join(past);
    }

    pub fn pass(&self, past: &mut Past) {
        past.join(&lock(&self.0).0);
    }
}

/// The latest sibling tasks that name an address in one way, and those that they follow.
struct Chain {
    kind: Dependence,
    latest: Gate,
    previous: Option<Gate>,
}

/// A task, which may be a thread's implicit one.
#[derive(Default)]
pub struct Task {
    pub past: Past,
    /// What it waits for before it begins, and the tasks that it excludes.
    predecessors: Vec<Gate>,
    rivals: Vec<Gate>,
    /// What waits for its end.
    successors: Vec<Gate>,
    children: Gate,
    /// The task groups that it is in, with the innermost last.
    groups: Vec<Gate>,
    chains: HashMap<u64, Chain>,
    /// The last child that depends on all memory.
    of_all_memory: Option<Gate>,
}

impl Task {
    pub fn after(past: Past) -> Task {
        Task { past, ..Task::default() }
    }

    /// Makes a child, which has not begun.
    pub fn spawn(&mut self, dependences: &[(u64, Dependence)]) -> Task {
        let mut child = Task::after(self.past.clone());
        child.groups.extend(self.groups.last().cloned());
        child.successors.extend(child.groups.iter().chain([&self.children]).cloned());
        if !dependences.is_empty() {
            child.predecessors.extend(self.of_all_memory.clone());
        }
        let mut kinds = BTreeMap::new();
        for &(address, kind) in dependences {
            let known = kinds.entry(address).or_insert(kind);
            *known = if *known == kind { kind } else { Dependence::InOut };
        }
        if dependences.iter().any(|&(_, kind)| kind == Dependence::AllMemory) {
            kinds.clear();
            child.predecessors.extend(self.chains.drain().map(|(_, chain)| chain.latest));
            child.successors.push(self.of_all_memory.insert(Gate::default()).clone());
        }
        for (address, kind) in kinds {
            let chain = match self.chains.remove(&address) {
                Some(chain) if chain.kind == kind && kind != Dependence::InOut => chain,
                other => {
                    Chain { kind, latest: Gate::default(), previous: other.map(|it| it.latest) }
                }
            };
            child.predecessors.extend(chain.previous.clone());
            child.rivals.extend((kind == Dependence::MutexInOutSet).then(|| chain.latest.clone()));
            child.successors.push(chain.latest.clone());
            self.chains.insert(address, chain);
        }
        child.successors.iter().for_each(|gate| lock(&gate.0).1 += 1);
        child
    }

    /// Makes a barrier wait for it too.
    pub fn precede(&mut self, gate: &Gate) {
        lock(&gate.0).1 += 1;
        self.successors.push(gate.clone());
    }

    /// Whether all that it depends on or excludes has ended.
    pub fn is_ready(&self) -> bool {
        self.predecessors.iter().all(|gate| lock(&gate.0).1 == 0)
            && self.rivals.iter().all(|gate| lock(&gate.0).1 == 1)
    }

    pub fn begin(&mut self) {
        for gate in self.predecessors.drain(..).chain(self.rivals.drain(..)) {
            gate.pass(&mut self.past);
        }
    }

    /// `is_complete` is false for a task that also waits for an event.
    pub fn end(self, is_complete: bool) -> Past {
        for gate in &self.successors {
            gate.add(&self.past);
            lock(&gate.0).1 -= usize::from(is_complete);
        }
        self.past
    }

    /// Follows `taskwait`, with these dependences or else for all children.
    pub fn waited(&mut self, dependences: &[(u64, Dependence)]) {
        if dependences.is_empty() {
            self.children.pass(&mut self.past);
            self.chains.clear();
            self.of_all_memory = None;
        } else {
            let mut wait = self.spawn(dependences);
            wait.begin();
            self.past = wait.end(true);
        }
    }

    pub fn begin_group(&mut self) {
        self.groups.push(Gate::default());
    }

    pub fn end_group(&mut self) {
        if let Some(group) = self.groups.pop() {
            group.pass(&mut self.past);
        }
    }
}
