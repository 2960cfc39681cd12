//! What Clang's typed tree says of a C or C++ text, for each instance of its templates, and Clang's
//! diagnostics as data. It knows nothing of OpenMP.
//!
//! The C++ in `plugin/` runs inside Clang, and only reads the tree. A crash of Clang's therefore ends
//! another process than the caller's.

mod clang;
mod expression;
mod facts;
mod function;
mod instances;
mod message;
mod variable;

pub use clang::{Clang, ENDING, Failure, Outcome, Question, review};
pub use expression::{Expression, ExpressionId, ExpressionKind, LoopHead};
pub use facts::{
    AnonymousMember, Declaration, Facts, Global, Jump, Lambda, Scope, ScopeKind, any_in,
};
pub use function::{
    CallForm, Callee, DefaultArgument, Defaults, Function, FunctionDeclaration, Parameter,
};
pub use message::{Level, Message, MessageKind};
pub use variable::{
    Class, ClassId, Field, Reference, Shape, Sort, Storage, Usage, Variable, VariableId,
};

/// A range of places. The caller numbers the places of its text, and all positions are such numbers.
pub type Tokens = std::ops::Range<usize>;

/// C++ through which a text that [`Clang`] compiles can ask about any type, in any instance of a template.
pub const ORACLE: &str = include_str!("oracle.hpp");
