//! Variables, their types, and their uses.

use serde::Deserialize;

use crate::Tokens;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
pub struct VariableId(pub usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Storage {
    #[default]
    Automatic,
    /// At namespace scope, a static local or a static member.
    Static,
    /// A non-static data member of `*this`.
    Member,
}

/// One level of a type, such as the array and then the pointer and the integer of `int *a[4]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Shape {
    Integer,
    /// Floating-point, complex, `bool`, an enumeration and the like.
    OtherScalar,
    Pointer,
    Array,
    /// An array of unknown length.
    IncompleteArray,
    Class,
    /// Only each instance of the template knows.
    #[default]
    Dependent,
}

impl Shape {
    pub fn is_scalar_or_pointer(self) -> bool {
        matches!(self, Shape::Integer | Shape::OtherScalar | Shape::Pointer)
    }
}

/// What a type, or the element of an array, is to the language's operators.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Sort {
    /// Of at most 64 bits. Also `bool`, and an enumeration without a scope.
    Integer,
    WideInteger,
    Floating,
    Complex,
    Pointer,
    Record,
    /// A class that is never defined.
    Incomplete,
    Other,
    #[default]
    Dependent,
}

/// A variable as the text declares it, which in a template stands for one in each instance.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Variable {
    /// Empty for an anonymous union.
    pub name: String,
    /// Where it is first declared.
    pub declared_at: usize,
    /// That declaration, which may declare others too.
    pub declaration: Tokens,
    pub storage: Storage,
    /// From the variable's own type, with any reference removed, down to what is no array or pointer.
    pub shapes: Vec<Shape>,
    /// The lengths of its leading array dimensions, with 0 for one that is no known constant.
    pub lengths: Vec<u64>,
    pub sort: Sort,
    /// Its unqualified type, if keywords spell that.
    pub built_in_type: Option<String>,
    pub is_parameter: bool,
    pub is_static_member: bool,
    /// In any instance.
    pub is_reference: bool,
    /// It refers to a function, in every instance.
    pub is_function: bool,
    pub is_binding: bool,
    /// In any instance.
    pub is_bit_field: bool,
    pub is_register: bool,
    /// It is declared with `auto` or the like.
    pub is_deduced: bool,
    pub is_const: bool,
    pub is_restrict: bool,
    /// Its value is known at compile time, in every instance, so it needs no copy.
    pub is_constant: bool,
    pub is_constexpr: bool,
    /// Through its bases and members, at any depth.
    pub has_mutable: bool,
    pub is_thread_local: bool,
    pub is_plain_old_data: bool,
    /// It is known to hold nothing but numbers.
    pub is_numeric: bool,
    /// The same, in the instances that there are.
    #[serde(skip)]
    pub is_numeric_so_far: bool,
    /// An array with an extent that is known only at run time.
    pub is_variable_length: bool,
    /// A function parameter pack, which can only be mentioned in an expansion.
    pub is_pack: bool,
    /// A lambda's list of captures names it.
    pub is_in_captures: bool,
    /// The class that is left when `shapes` are taken away.
    pub class: Option<ClassId>,
    /// In C++, its name from the global namespace, if it has one.
    pub qualified_name: Option<String>,
    /// What its name means in the instances of the template that uses it.
    #[serde(skip)]
    pub instances: Vec<VariableId>,
}

impl Variable {
    pub fn shape(&self) -> Shape {
        self.shapes.first().copied().unwrap_or_default()
    }

    pub fn is_array(&self) -> bool {
        matches!(self.shape(), Shape::Array | Shape::IncompleteArray)
    }

    /// How many array dimensions are left after `subscripts` subscripts.
    pub fn rank_after(&self, subscripts: usize) -> usize {
        let rest = self.shapes.iter().skip(subscripts);
        rest.take_while(|shape| matches!(shape, Shape::Array | Shape::IncompleteArray)).count()
    }

    /// Its own shape, or that of its elements.
    pub fn element_shape(&self) -> Shape {
        self.shapes.get(self.rank_after(0)).copied().unwrap_or_default()
    }

    /// Whether it is, or is an array of, what may be a class.
    pub fn may_hold_class(&self) -> bool {
        matches!(self.element_shape(), Shape::Class | Shape::Dependent)
    }

    /// Whether it is known that nothing can be written through its name.
    pub fn is_frozen(&self) -> bool {
        self.is_const && !self.has_mutable && self.element_shape() != Shape::Dependent
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct ClassId(pub usize);

#[derive(Debug, Deserialize)]
pub struct Class {
    /// Where it, or the template that it is an instance of, is first declared.
    pub first_declared: usize,
    /// Only in C, with those of its anonymous structures. A union has none. C++ asks [`crate::ORACLE`].
    pub fields: Vec<Field>,
}

/// A data member that is of a class, or leads to one.
#[derive(Debug, Deserialize)]
pub struct Field {
    pub name: String,
    /// As for a variable.
    pub shapes: Vec<Shape>,
    pub class: ClassId,
}

/// What a use does with a variable. Each allows for those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Usage {
    Unevaluated,
    Read,
    /// It is assigned here, perhaps as one of the choices of `?:`.
    Written,
    /// Its address is taken, or a reference through which it can be written is bound to it.
    Escapes,
}

/// A use of a variable.
#[derive(Clone, Debug, Deserialize)]
pub struct Reference<Target = VariableId> {
    pub tokens: Tokens,
    pub variable: Target,
    /// As it is written, with any qualifiers or `this->`.
    pub spelling: String,
    /// The most that any instance does.
    pub usage: Usage,
    /// The usage is of an element or a member.
    pub is_of_part: bool,
    /// The operand of `decltype`, or what `decltype(auto)` is deduced from.
    pub gives_declared_type: bool,
    /// It is written as a member of `*this`.
    pub is_of_this: bool,
    pub is_of_virtual_base: bool,
    /// Which instance it lies in, counted from 1, before the instances are joined.
    pub(crate) instance: usize,
    /// The linker's name for a static variable, in [`crate::Facts::indirect_uses`].
    pub symbol: String,
    /// What it means in the instances that have it. Those that discard its statement do not.
    #[serde(skip)]
    pub instances: Vec<VariableId>,
}

impl Reference {
    pub fn token(&self) -> usize {
        self.tokens.start
    }

    pub fn may_write(&self) -> bool {
        self.usage >= Usage::Written
    }
}
