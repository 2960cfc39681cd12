//! Which lanes reach each block together.
//!
//! A function is seen as *levels*: its own body and that of each loop, in which an inner loop is one
//! node. A level has no cycle, so its nodes can run in order, each once, with the lanes that reach it.

use std::collections::{HashMap, HashSet};

use warpline_llvm::{Block, Value};

use crate::gpu::analysis::natural_loops::{Dominance, Loop, loops_of};

/// Which of the lanes that run a node's immediate dominator go on to the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    All,
    AllOrNone,
    Some,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Company<'ctx> {
    Whole,
    /// Those that have reached this block, which lies in no loop.
    Past(Block<'ctx>),
    /// They may differ from one iteration of a loop to the next.
    Changing,
}

/// The nodes of a level, in an order in which each follows its predecessors. A loop is its header.
struct Level<'ctx> {
    nodes: Vec<Block<'ctx>>,
    /// For each node, the inner loop that it stands for.
    inner: Vec<Option<usize>>,
    /// Whether it has several ways on.
    forks: Vec<bool>,
    predecessors: Vec<Vec<usize>>,
    dominator: Vec<usize>,
    /// The number of nodes stands for the end of the level.
    post_dominator: Vec<usize>,
}

pub struct Structure<'ctx> {
    /// Each block follows those that dominate it.
    pub blocks: Vec<Block<'ctx>>,
    /// Each loop comes before those that contain it.
    pub loops: Vec<Loop<'ctx>>,
    innermost: HashMap<Block<'ctx>, usize>,
    /// One for each loop, and then the function's.
    levels: Vec<Level<'ctx>>,
    /// For each level's node, those that it immediately dominates there, in order.
    children: HashMap<(usize, Block<'ctx>), Vec<Block<'ctx>>>,
    arrivals: HashMap<Block<'ctx>, Arrival>,
    /// Where lanes meet that have come by different edges, or in different iterations.
    meetings: HashSet<Block<'ctx>>,
    divergent_loops: HashSet<usize>,
}

/// The nearest common ancestor in a tree whose nodes `precede` their parents.
fn common(
    tree: &[usize],
    mut one: usize,
    mut other: usize,
    precedes: fn(&usize, &usize) -> bool,
) -> usize {
    while one != other {
        if precedes(&one, &other) {
            one = tree[one];
        } else {
            other = tree[other];
        }
    }
    one
}

impl<'ctx> Structure<'ctx> {
    /// `function` is reducible, and its loops have LLVM's simplified form.
    pub fn new(function: Value<'ctx>) -> Self {
        let (blocks, loops) = (Dominance::new(function).blocks(), loops_of(function));
        let mut innermost = HashMap::new();
        for (index, each) in loops.iter().enumerate().rev() {
            innermost.extend(each.blocks.iter().map(|&block| (block, index)));
        }
        let mut structure = Structure {
            blocks,
            loops,
            innermost,
            levels: Vec::new(),
            children: HashMap::new(),
            arrivals: HashMap::new(),
            meetings: HashSet::new(),
            divergent_loops: HashSet::new(),
        };
        for index in 0..=structure.loops.len() {
            let level = structure.level(index);
            for (node, &block) in level.nodes.iter().enumerate().skip(1) {
                let parent = level.nodes[level.dominator[node]];
                structure.children.entry((index, parent)).or_default().push(block);
            }
            structure.levels.push(level);
        }
        structure
    }

    /// The level of the function's own body.
    pub fn top(&self) -> usize {
        self.loops.len()
    }

    pub fn level_of(&self, block: Block<'ctx>) -> usize {
        self.innermost.get(&block).copied().unwrap_or(self.top())
    }

    /// The level in which a loop is a node.
    pub fn around(&self, inner: usize) -> usize {
        let holds = |&outer: &usize| self.loops[outer].blocks.contains(&self.loops[inner].header);
        (inner + 1..self.top()).find(holds).unwrap_or(self.top())
    }

    pub fn exits(&self, index: usize) -> Vec<Block<'ctx>> {
        let blocks = &self.loops[index].blocks;
        blocks.iter().flat_map(|it| it.successors()).filter(|it| !blocks.contains(it)).collect()
    }

    fn level(&self, index: usize) -> Level<'ctx> {
        let node = |&block: &Block<'ctx>| match self.level_of(block) {
            own if own == index => Some((block, None)),
            own if own < index && self.loops[own].header == block && self.around(own) == index => {
                Some((block, Some(own)))
            }
            _ => None,
        };
        let (nodes, inner): (Vec<_>, Vec<_>) = self.blocks.iter().filter_map(node).unzip();
        let end = nodes.len();
        let numbers: HashMap<_, _> = nodes.iter().copied().zip(0..).skip(1).collect();
        let (mut predecessors, mut forks) = (vec![Vec::new(); end], vec![false; end]);
        let mut post_dominator = vec![end; end];
        for node in (0..end).rev() {
            let targets = inner[node].map_or_else(|| nodes[node].successors(), |it| self.exits(it));
            forks[node] = targets.iter().any(|&target| target != targets[0]);
            let targets = targets.iter().map(|target| numbers.get(target).copied().unwrap_or(end));
            targets.clone().filter(|&it| it < end).for_each(|it| predecessors[it].push(node));
            let nearest =
                targets.reduce(|one, other| common(&post_dominator, one, other, usize::lt));
            post_dominator[node] = nearest.unwrap_or(end);
        }
        let mut dominator = vec![0; end];
        for node in 1..end {
            let sources = predecessors[node].iter().copied();
            let nearest = sources.reduce(|one, other| common(&dominator, one, other, usize::gt));
            dominator[node] = nearest.unwrap_or(0);
        }
        Level { nodes, inner, forks, predecessors, dominator, post_dominator }
    }

    /// Works out where lanes part and meet, given the blocks at whose end they may go different ways.
    /// Returns whether they meet anywhere new.
    pub fn diverge(&mut self, diverges: impl Fn(Block<'ctx>) -> bool) -> bool {
        let known = self.meetings.len();
        for (index, level) in self.levels.iter().enumerate() {
            let end = level.nodes.len();
            // For a node at which lanes may part, the one at which they are together again.
            let reunion = |node: usize| {
                let parts = level.inner[node].map_or_else(
                    || diverges(level.nodes[node]),
                    |it| self.divergent_loops.contains(&it),
                );
                if parts && level.forks[node] { level.post_dominator[node] } else { 0 }
            };
            let reunions: Vec<_> = (0..end).map(reunion).collect();
            for node in 1..end {
                let parent = level.dominator[node];
                let (mut pending, mut seen) = (level.predecessors[node].clone(), HashSet::new());
                let mut latest = 0;
                while let Some(between) = pending.pop() {
                    latest = latest.max(reunions[between]);
                    if between != parent && seen.insert(between) {
                        pending.extend(&level.predecessors[between]);
                    }
                }
                let mut on_every_way = std::iter::successors(Some(parent), |&it| {
                    level.post_dominator.get(it).copied()
                });
                let arrival = match () {
                    _ if on_every_way.any(|it| it == node) => Arrival::All,
                    _ if latest > node => Arrival::Some,
                    _ => Arrival::AllOrNone,
                };
                self.arrivals.insert(level.nodes[node], arrival);
                if latest >= node && level.predecessors[node].len() > 1 {
                    self.meetings.insert(level.nodes[node]);
                }
            }
            if index < self.loops.len() && reunions.contains(&end) {
                self.divergent_loops.insert(index);
                let exits = self.exits(index);
                self.meetings.extend(exits);
            }
        }
        self.meetings.len() > known
    }

    pub fn children(&self, level: usize, node: Block<'ctx>) -> &[Block<'ctx>] {
        self.children.get(&(level, node)).map_or(&[], Vec::as_slice)
    }

    /// For a loop's header, this is of the loop as a whole.
    pub fn arrival(&self, node: Block<'ctx>) -> Arrival {
        self.arrivals.get(&node).copied().unwrap_or(Arrival::All)
    }

    /// Whether the lanes that run a block together may have different values for one of its phis,
    /// though all its operands are uniform.
    pub fn is_meeting(&self, block: Block<'ctx>) -> bool {
        self.meetings.contains(&block)
    }

    /// Whether lanes may leave a loop at different times or places.
    pub fn is_divergent(&self, level: usize) -> bool {
        self.divergent_loops.contains(&level)
    }

    /// Gives each block a value that follows from the entry's, by `enter` for each loop on the way to
    /// it and by `arrive` for each node.
    pub fn propagate<T: Copy>(
        &self,
        start: T,
        enter: impl Fn(T, usize) -> T,
        arrive: impl Fn(T, Block<'ctx>) -> T,
    ) -> HashMap<Block<'ctx>, T> {
        let (mut values, mut pending) = (HashMap::new(), vec![(self.top(), self.blocks[0], start)]);
        while let Some((level, node, value)) = pending.pop() {
            match self.level_of(node) {
                own if own == level => drop(values.insert(node, value)),
                inner => pending.push((inner, node, enter(value, inner))),
            }
            let children = self.children(level, node).iter();
            pending.extend(children.map(|&child| (level, child, arrive(value, child))));
        }
        values
    }

    /// For each block, which of the lanes that entered the function run it.
    pub fn companies(&self) -> HashMap<Block<'ctx>, Company<'ctx>> {
        let enter =
            |company, level| if self.is_divergent(level) { Company::Changing } else { company };
        let arrive = |company, node| match self.arrival(node) {
            Arrival::Some if self.level_of(node) == self.top() => Company::Past(node),
            Arrival::Some => Company::Changing,
            Arrival::All | Arrival::AllOrNone => company,
        };
        self.propagate(Company::Whole, enter, arrive)
    }
}
