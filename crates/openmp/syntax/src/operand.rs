//! The expressions in each clause, but for those in its list items, and what each must be.

use crate::{ClauseKind, Doacross, Expr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Whatever its use converts, such as a condition.
    Any,
    Integer,
    /// An integer that must be positive when it is evaluated.
    Positive,
    Constant,
    PositiveConstant,
    /// A constant power of two.
    Alignment,
    Allocator,
    Event,
    /// A depend object or an interop object, which the directive may change.
    Handle,
}

impl Role {
    pub fn is_constant(self) -> bool {
        matches!(self, Role::Constant | Role::PositiveConstant | Role::Alignment)
    }

    pub fn is_positive(self) -> bool {
        matches!(self, Role::Positive | Role::PositiveConstant | Role::Alignment)
    }
}

impl ClauseKind {
    pub fn operands(&self) -> Vec<(Role, &Expr)> {
        use ClauseKind::*;
        fn all<'a>(
            role: Role,
            values: impl IntoIterator<Item = &'a Expr>,
        ) -> Vec<(Role, &'a Expr)> {
            values.into_iter().map(|value| (role, value)).collect()
        }
        match self {
            If { condition }
            | Final { condition }
            | Holds { condition }
            | Novariants { condition }
            | Nocontext { condition } => all(Role::Any, [condition]),
            Nowait { condition }
            | Nogroup { condition }
            | GraphReset { condition }
            | Replayable { condition } => all(Role::Any, condition),
            Message { text: value } | Induction { step: value, .. } => all(Role::Any, [value]),
            Interop { objects } => all(Role::Any, objects),
            Device { device: value, .. }
            | TeamMemory { bytes: value }
            | Filter { thread: value }
            | Priority { priority: value }
            | GraphId { id: value } => all(Role::Integer, [value]),
            Linear { step, .. } => all(Role::Integer, step),
            ThreadLimit { limit: value }
            | Grainsize { size: value, .. }
            | NumTasks { count: value, .. } => all(Role::Positive, [value]),
            Schedule { chunk: value, .. }
            | DistSchedule { chunk: value }
            | Safesync { width: value } => all(Role::Positive, value),
            NumThreads { count, nested, .. } => {
                all(Role::Positive, [count].into_iter().chain(nested))
            }
            NumTeams { lower, upper } => all(Role::Positive, lower.iter().chain([upper])),
            Sizes { sizes } => all(Role::Positive, sizes),
            Hint { hint: value } | Indirect { condition: Some(value) } => {
                all(Role::Constant, [value])
            }
            Doacross { dependence: self::Doacross::Sink(terms) } => {
                all(Role::Constant, terms.iter().flat_map(|term| &term.offset))
            }
            Collapse { depth: value }
            | Ordered { depth: Some(value) }
            | Safelen { length: value }
            | Simdlen { length: value }
            | Aligned { alignment: Some(value), .. }
            | Partial { factor: Some(value) } => all(Role::PositiveConstant, [value]),
            Permutation { positions } => all(Role::PositiveConstant, positions),
            Looprange { first, count } => all(Role::PositiveConstant, [first, count]),
            Align { alignment } => all(Role::Alignment, [alignment]),
            Allocate { allocator, alignment, .. } => {
                [all(Role::Allocator, allocator), all(Role::Alignment, alignment)].concat()
            }
            UsesAllocators { allocators } => {
                let traits = all(Role::Any, allocators.iter().flat_map(|it| &it.traits));
                [all(Role::Allocator, allocators.iter().map(|it| &it.allocator)), traits].concat()
            }
            Detach { event } => all(Role::Event, [event]),
            Init { object, .. } | Use { object } | Destroy { object: Some(object) } => {
                all(Role::Handle, [object])
            }
            _ => Vec::new(),
        }
    }
}
