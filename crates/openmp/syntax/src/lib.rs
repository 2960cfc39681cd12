//! OpenMP directives for C and C++: [`parse`] reads and validates one, [`split`] takes it apart
//! into leaf constructs, and [`check_nesting`] tests its place. C expressions and types stay text.
//! [`text`] finds the directives of a whole file.

/// An error at a span, with a formatted message.
#[macro_export]
macro_rules! error_at {
    ($span:expr, $($message:tt)*) => { warpline_diagnostics::Diagnostic::error(format!($($message)*)).at($span) };
}

mod clause;
mod directive;
mod item;
mod keyword;
pub mod lexer;
mod nesting;
mod operand;
mod parse;
mod selector;
mod split;
pub mod text;
mod validate;

pub use clause::*;
pub use directive::{Argument, Association, AtomicForm, AtomicKind, Directive, DirectiveKind};
pub use item::{BaseKind, Expr, IteratorRange, ListItem, Step};
pub use keyword::closest;
pub use nesting::check_nesting;
pub use operand::Role;
pub use parse::{intended_kind, parse};
pub use selector::{ContextSelector, TraitSelector, TraitSet};
pub use split::{Leaf, split};

/// The base language of a directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}
