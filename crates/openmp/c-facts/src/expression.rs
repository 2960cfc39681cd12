//! Expressions as they are written, without their parentheses and implicit conversions.

use serde::Deserialize;

use crate::{Shape, Sort, Tokens, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct ExpressionId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum ExpressionKind {
    /// Also a data member of `*this`.
    Variable,
    /// A literal, an enumerator, a template's parameter or a `sizeof`.
    Constant,
    /// Such as `T::size`.
    DependentName,
    /// The operators of these three may be overloaded.
    Prefix,
    Postfix,
    Binary,
    Conditional,
    Cast,
    /// A member that lies inside its one operand.
    Member,
    /// Its operands are the arguments that it gives.
    Call,
    /// A subscript or anything else. Its operands are not given.
    Other,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Expression {
    pub kind: ExpressionKind,
    /// As a symbol, even if it is written as a word.
    pub operator: String,
    pub tokens: Tokens,
    pub operands: Vec<ExpressionId>,
    pub variable: Option<VariableId>,
    /// If it is an integer that is known, in every instance.
    pub value: Option<i64>,
    pub shape: Shape,
    pub sort: Sort,
    /// That of an enumeration or of `void *`, without qualifiers. For other types it is empty.
    pub type_name: String,
    /// It names an object, and no function or mere value.
    pub is_object: bool,
    pub is_const: bool,
    pub is_bit_field: bool,
    /// Two expressions that mean the same have the same.
    pub identity: u32,
}

/// `for (initialisation; test; increment)`
#[derive(Clone, Debug, Deserialize)]
pub struct LoopHead {
    pub token: usize,
    /// The one variable that it declares with an initialiser, which is then the `initialisation`.
    pub declared: Option<VariableId>,
    pub initialisation: Option<ExpressionId>,
    pub test: Option<ExpressionId>,
    pub increment: Option<ExpressionId>,
}
