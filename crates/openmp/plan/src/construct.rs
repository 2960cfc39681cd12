//! The shape of a plan: a tree of constructs, each a chain of steps from its outermost leaf inwards.

use warpline_abi::markers::ReductionScope;
use warpline_omp_syntax::{AtomicForm, Directive, Expr, Leaf};

use crate::{
    Allocated, Allocation, Condition, Declared, DeviceAddress, Dispatch, Division, Listed,
    MapClause, Offer, Operation, Reduced, Sharing, Subject, Target, Task, Transform, Variants,
};

pub struct Plan<'a> {
    pub declared: Declared<'a>,
    pub variants: Variants<'a>,
    /// The locals of all the `allocate` directives, whose declarations may have to change.
    pub allocated: Vec<Allocated>,
    /// The outermost ones, in the order of the text.
    pub constructs: Vec<Construct>,
}

/// One directive with its statement.
#[derive(Debug)]
pub struct Construct {
    /// The directive's first token.
    pub token: usize,
    pub form: Form,
}

#[derive(Debug)]
pub enum Form {
    Nothing,
    /// It has an error. These are the constructs inside it.
    Invalid(Vec<Construct>),
    Declaration(Vec<Listed>),
    Allocate {
        variables: Vec<Subject>,
        allocation: Allocation,
    },
    /// No instance of its template has it, and it cannot be planned without one. Any that comes gets this error.
    Unreached(String),
    /// A `declare reduction`, `declare induction` or `declare mapper`, with the items of the last. Each of its types
    /// has an offer if argument-dependent look-up can find it.
    Callback {
        offers: Vec<Offer>,
        maps: Vec<MapClause>,
    },
    /// An `error` directive that acts when it is reached.
    Message(Directive),
    Executable(Box<Executable>),
    /// A metadirective's choice that leaves the statement alone: `first`, and then the statement.
    Before {
        first: Box<Form>,
        inner: Vec<Construct>,
    },
    /// The first whose condition holds. That of the last always does.
    Choice(Vec<(Condition, Form)>),
    /// The form for each number of loops that a template's instance may ask for.
    ByDepth {
        depth: Expr,
        forms: Vec<(usize, Form)>,
    },
}

#[derive(Debug)]
pub struct Executable {
    /// The site's own or, under a metadirective, the chosen one.
    pub directive: Directive,
    pub step: Step,
    /// In a constant expression, its statement runs as if it had no directive.
    pub is_plain_if_constant: bool,
    /// The copies of a lambda that deduces its own type, which the construct reaches through references.
    pub captured: Vec<Subject>,
    /// The constructs in its statement, but for those that are part of it, such as a `section`.
    pub inner: Vec<Construct>,
}

/// What one leaf of a directive does, or several that act as one.
#[derive(Debug)]
pub enum Step {
    /// Runs the user's statement.
    Statement,
    Target(Box<Target>),
    /// `target data`, `enter data`, `exit data` or `update`.
    Data {
        leaf: Leaf,
        maps: Vec<MapClause>,
        sharing: Sharing,
        addresses: Vec<DeviceAddress>,
        waits_for_tasks: bool,
    },
    Teams {
        leaf: Leaf,
        sharing: Sharing,
        /// The reductions across the teams whose initialisers read the original.
        totals: Vec<Reduced>,
        inside: Box<Step>,
    },
    Parallel {
        leaf: Leaf,
        copied_in: Vec<Subject>,
        sharing: Sharing,
        is_cancellable: bool,
        inside: Box<Step>,
    },
    Divided(Box<Division>),
    /// Copies that no leaf of their own makes, and that are combined in `scope` after `inside`.
    Shares {
        sharing: Sharing,
        scope: ReductionScope,
        inside: Box<Step>,
    },
    Task(Box<Task>),
    Single {
        leaf: Leaf,
        sharing: Sharing,
        copied_out: Vec<Subject>,
        /// The end of its parallel region serves as its barrier.
        ends_region: bool,
        gathers_team: bool,
    },
    Scope {
        leaf: Leaf,
        sharing: Sharing,
        gathers_team: bool,
    },
    Atomic {
        form: AtomicForm,
        operation: Operation,
    },
    Dispatch(Dispatch),
    Transform(Transform),
    /// A leaf that only orders or selects threads. A `taskgroup` has the reductions that it `receives`.
    Synchronising {
        leaf: Leaf,
        receives: Sharing,
        /// Without any, its statement runs as plain code.
        has_effect: bool,
        inside: Box<Step>,
    },
}

impl Step {
    pub fn inside(&self) -> Option<&Step> {
        match self {
            Step::Target(target) => Some(&target.inside),
            Step::Teams { inside, .. }
            | Step::Parallel { inside, .. }
            | Step::Shares { inside, .. }
            | Step::Synchronising { inside, .. } => Some(inside),
            _ => None,
        }
    }

    /// This step, and those inside it.
    pub fn chain(&self) -> impl Iterator<Item = &Step> {
        std::iter::successors(Some(self), |step| step.inside())
    }

    /// The copies that the step itself makes.
    pub fn sharing(&self) -> Option<&Sharing> {
        match self {
            Step::Target(target) => Some(&target.kernel.sharing),
            Step::Divided(division) => Some(&division.sharing),
            Step::Task(task) => Some(&task.sharing),
            Step::Data { sharing, .. }
            | Step::Teams { sharing, .. }
            | Step::Parallel { sharing, .. }
            | Step::Shares { sharing, .. }
            | Step::Single { sharing, .. }
            | Step::Scope { sharing, .. } => Some(sharing),
            _ => None,
        }
    }
}
