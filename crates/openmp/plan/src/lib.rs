//! Decides what the OpenMP directives of a C or C++ text mean, from the facts of Clang's typed tree.
//!
//! [`plan`] gives each construct the meaning that is right whatever its statement does. Every rule
//! that leaves something unsaid in the source is applied here: which variables are private, how each
//! reaches a kernel, which loops a directive takes. Where a template's instance matters, the plan holds
//! the decision for each [`Categories`] of type. It writes no code, and names the user's own by tokens.
//!
//! [`verify`] tests a plan's invariants, and [`text`] is what `--emit=plan` shows.

#[macro_use]
extern crate warpline_omp_syntax;

/// The first clause of a kind in a list, as one of its fields or as an expression over them.
#[macro_export]
macro_rules! clause {
    ($clauses:expr, $name:ident . $field:ident) => {
        $crate::clause!($clauses, warpline_omp_syntax::ClauseKind::$name { $field, .. } => $field)
    };
    ($clauses:expr, $pattern:pat => $value:expr) => {
        $clauses.iter().find_map(|clause| match &clause.kind {
            $pattern => Some($value),
            _ => None,
        })
    };
}

mod apply;
mod atomic;
mod callbacks;
mod canonical;
mod categories;
mod construct;
mod declarative;
mod declared;
mod division;
mod launch;
mod leaves;
mod loops;
mod map_items;
mod mapping;
mod metadirective;
mod passing;
mod planner;
mod prepare;
mod reductions;
mod restrictions;
mod selection;
mod sharing;
mod tasks;
mod text;
mod thread_private;
mod transform;
mod unit;
mod unlisted;
mod unsupported;
mod variants;
mod verify;

pub use apply::{DEFAULT_UNROLLING, Reshape, Reshaping};
pub use atomic::{Captured, Change, Compared, Operation};
pub use callbacks::{Callback, Lookup, Mappers, Offer};
pub use canonical::{Counted, CounterPlace, CounterType, Term};
pub use categories::{Categories, PerInstance};
pub use construct::{Construct, Executable, Form, Plan, Step};
pub use declarative::{Allocated, Listed};
pub use declared::Declared;
pub use division::{Division, Scan, TeamChunk, Work};
pub use launch::{Launch, Target};
pub use loops::{Head, Inner, Loop, Loops, Transformed};
pub use map_items::{DIRECTIONS, MapClause, MapItem, Origin};
pub use mapping::{Argument, DeviceAddress, Kernel, Member, Object};
pub use passing::{Listing, Passing};
pub use planner::plan;
pub use prepare::{make_constants_static, settle_metadirectives};
pub use reductions::Reduced;
pub use selection::{Condition, Context, Places, selector_of};
pub use sharing::{Allocation, Conditional, Law, Private, Progression, Sharing};
pub use tasks::Task;
pub use text::text;
pub use thread_private::ThreadLocals;
pub use transform::{MOST_UNROLLED, Transform};
pub use unit::{NAME_PREFIX, Subject, Unit, constant_name, mapper_name};
pub use variants::{Call, Choice, Chooser, Dispatch, RADIX, Variant, VariantBlocks, Variants};
pub use verify::verify;

type Planned<T = ()> = Result<T, warpline_diagnostics::Diagnostic>;
