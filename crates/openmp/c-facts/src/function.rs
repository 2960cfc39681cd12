//! Functions, and the calls that name them.

use serde::Deserialize;

use crate::Tokens;

/// What tells one function from the others.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Function {
    pub name: String,
    /// Its type, which tells overloads apart.
    pub signature: String,
    pub first_declared: usize,
    /// Where its class or namespace is first declared, or 0 for the global one.
    pub scope: usize,
    pub is_member: bool,
    pub has_this: bool,
    pub is_variadic: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct FunctionDeclaration {
    pub function: Function,
    pub tokens: Tokens,
    /// Its name.
    pub token: usize,
    pub parameters: Vec<Parameter>,
    pub template_parameters: Vec<Parameter>,
    /// Whether it is declared inside a function.
    pub is_local: bool,
    pub is_friend: bool,
    pub qualified_name: Option<String>,
    /// Whether it is virtual, a constructor, a destructor or an operator.
    pub is_special: bool,
}

/// Of a function or a template.
#[derive(Clone, Debug, Deserialize)]
pub struct Parameter {
    /// Empty if it has none.
    pub name: String,
    /// Where the name stands, or would.
    pub token: usize,
    pub tokens: Tokens,
    pub is_pack: bool,
    /// This declaration gives it a default argument.
    pub has_default: bool,
    /// It is passed by value, and is known to be more than plain data.
    pub is_object: bool,
}

/// What names a function in an expression, with any object, qualifiers and template arguments.
#[derive(Clone, Debug, Deserialize)]
pub struct Callee {
    pub tokens: Tokens,
    pub spelling: String,
    /// The byte of the spelling at which the function's own name starts.
    pub name_offset: usize,
    /// Absent where that depends on a template parameter.
    pub function: Option<Function>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum CallForm {
    /// It ends with a bracket.
    Call,
    /// A variable's name, with no initialiser.
    Declaration,
    /// `new` and a type, with no initialiser.
    Allocation,
    /// The one argument from which an object of this type is made.
    Conversion(String),
}

/// The arguments that a call leaves out, or the members that an aggregate's initialiser does.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Defaults {
    pub start: usize,
    /// Its last token.
    pub close: usize,
    pub spelling: String,
    pub form: CallForm,
    /// How many it gives. After a final comma this is 0.
    pub given: usize,
    pub arguments: Vec<DefaultArgument>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct DefaultArgument {
    /// Together they are code that means the same in any scope. Every second one is a constant for the name or
    /// the place of the calling function.
    pub parts: Vec<String>,
    /// Its value depends on the calling function, as that of `std::source_location::current()` does.
    pub names_function: bool,
}
