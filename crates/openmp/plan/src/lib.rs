//! Decides what the OpenMP directives of a C or C++ text mean, from the facts of Clang's typed tree.
//!
//! [`plan`] gives each construct the meaning that is right whatever its statement does. Every rule
//! that leaves something unsaid in the source is applied here: which variables are private, how each
//! reaches a kernel, which loops a directive takes. Where a template's instance matters, the plan holds
//! the decision for each [`Categories`] of type. It writes no code, and names the user's own by tokens.
//!
//! [`verify`] tests a plan's invariants, and [`text`] is what `--emit=plan` shows.

/// The first clause of a kind in a list, as an expression over its fields.
#[macro_export]
macro_rules! clause {
    ($clauses:expr, $pattern:pat => $value:expr) => {
        $clauses.iter().find_map(|clause| match &clause.kind {
            $pattern => Some($value),
            _ => None,
        })
    };
}

mod apply;
mod atomic;
mod canonical;
mod categories;
mod construct;
mod declared;
mod division;
mod launch;
mod leaves;
mod loops;
mod mapping;
mod metadirective;
mod passing;
mod planner;
mod prepare;
mod restrictions;
mod selection;
mod sharing;
mod tasks;
mod text;
mod transform;
mod unit;
mod unlisted;
mod unsupported;
mod variant_blocks;
mod verify;

pub use apply::{applied, keeps_order, loop_counts};
pub use atomic::{Captured, Change, Operation};
pub use canonical::{Counted, CounterPlace, Term};
pub use categories::{Categories, PerInstance};
pub use construct::{Construct, Executable, Form, Plan, Step};
pub use declared::{Declared, is_indirect, listed};
pub use division::{Division, Scan, TeamChunk, Work};
pub use launch::{Launch, Target};
pub use loops::{Head, Inner, Loop, Loops};
pub use mapping::{
    Argument, DIRECTIONS, DeviceAddress, Kernel, MapClause, Member, Object, map_clauses,
};
pub use passing::{Listing, Passing};
pub use planner::plan;
pub use prepare::{make_constants_static, settle_metadirectives};
pub use selection::{Condition, Context, Places, selector_of};
pub use sharing::{Allocation, Conditional, Private, Reduced, Sharing};
pub use tasks::Task;
pub use text::text;
pub use transform::{MOST_UNROLLED, Transform};
pub use unit::{NAME_PREFIX, Subject, Unit, constant_name, mapper_name, root_of};
pub use variant_blocks::VariantBlocks;
pub use verify::verify;

type Planned<T = ()> = Result<T, warpline_diagnostics::Diagnostic>;
