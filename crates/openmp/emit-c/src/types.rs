//! Code that asks about the type of an expression, or copies a value of any type, in C and in C++.
//!
//! A variable's type is always spelled `__typeof__(x)`, never through a typedef: Clang crashes if a
//! variably modified typedef crosses the boundary of an outlined block. It also crashes on a
//! trait such as `__remove_cv` of `__typeof__(member)` in a class template, so those take `decltype`.

use warpline_c_facts::{Shape, Storage, Variable};
use warpline_omp_plan::Mappers;

use crate::Generator;
use crate::names::Named;

/// Results of `__builtin_classify_type`.
#[derive(Clone, Copy)]
pub enum Class {
    Integer = 1,
    Floating = 8,
    Structure = 12,
    Union = 13,
    BitInteger = 18,
}

/// A constant expression for whether the type of `value` is of one of the classes.
pub fn is_in(value: &str, classes: &[Class]) -> String {
    let mask = classes.iter().fold(0, |mask, &class| mask | 2 << class as u32);
    // The class of a type that has none is -1.
    format!("({mask}l >> (__builtin_classify_type({value}) + 1) & 1)")
}

pub fn is_integer(value: &str) -> String {
    is_in(value, &[Class::Integer])
}

pub fn is_floating(value: &str) -> String {
    is_in(value, &[Class::Floating])
}

/// An unevaluated lvalue of a type.
pub fn some(type_name: &str) -> String {
    format!("(*({type_name} *)0)")
}

/// The type of `first` if the constant `condition` holds, and else that of `second`.
pub fn either_type(condition: &str, first: &str, second: &str) -> String {
    format!("__typeof__(__builtin_choose_expr({condition}, {first}, {second}))")
}

/// Clang crashes on the alignment of a member whose class depends on a template parameter.
pub fn alignment_of(Named { code, variable, .. }: &Named) -> String {
    match variable.storage {
        Storage::Member => format!("__alignof__(__typeof__({code}))"),
        _ => format!("__alignof__({code})"),
    }
}

/// The start of a declaration of `local` with the type and the alignment of a variable.
pub fn declaration_like(named: &Named, local: &str) -> String {
    format!("__attribute__((aligned({}))) __typeof__({}) {local}", alignment_of(named), named.code)
}

impl Generator<'_> {
    pub(crate) fn unqualified_type(&self, value: &str) -> String {
        if self.source.is_cxx() {
            format!("__remove_cvref(decltype(({value})))")
        } else {
            format!("__typeof_unqual__({value})")
        }
    }

    /// The unqualified type that is left when all array dimensions are taken from `value`, of which
    /// at least `rank` are known.
    pub(crate) fn element_type(&self, value: &str, rank: usize) -> String {
        let element = format!("({value}){}", "[0]".repeat(rank));
        if self.source.is_cxx() {
            format!("__remove_all_extents(__remove_cvref(decltype(({element}))))")
        } else {
            self.unqualified_type(&element)
        }
    }

    /// In C++: a pointer to the first element of an object or an array, as const as that is.
    pub(crate) fn first_element(&self, value: &str) -> String {
        format!(
            "(__remove_all_extents(__remove_reference_t(decltype(({value})))) *){}",
            self.raw_address(value)
        )
    }

    pub(crate) fn is_same_type(&self, first: &str, second: &str) -> String {
        let test = if self.source.is_cxx() { "__is_same" } else { "__builtin_types_compatible_p" };
        format!("{test}({first}, {second})")
    }

    /// Whether a value that can be subscripted is a pointer.
    pub(crate) fn is_pointer(&self, value: &str) -> String {
        if self.source.is_cxx() {
            format!("__is_pointer(__typeof__({value}))")
        } else {
            self.is_same_type(
                &format!("__typeof__({value})"),
                &format!("__typeof__(((void)0, {value}))"),
            )
        }
    }

    /// The address of an lvalue, even of a class that overloads `&`.
    pub(crate) fn address(&self, value: &str) -> String {
        if self.source.is_cxx() {
            format!("__builtin_addressof({value})")
        } else {
            format!("&({value})")
        }
    }

    pub(crate) fn raw_address(&self, value: &str) -> String {
        format!("(void *){}", self.address(value))
    }

    /// A statement that assigns one lvalue of the variable's type to another, arrays too.
    pub(crate) fn assignment(&self, variable: &Variable, to: &str, from: &str) -> String {
        let (to_address, from_address) = (self.raw_address(to), self.raw_address(from));
        match variable.shape() {
            Shape::Integer | Shape::OtherScalar | Shape::Pointer => format!("{to} = {from};"),
            // A derived class may keep its own members in the padding at the end of its base.
            Shape::Class if self.source.is_cxx() && variable.is_plain_old_data => {
                format!("__builtin_memcpy({to_address}, {from_address}, __datasizeof({to}));")
            }
            _ if !self.source.is_cxx() || variable.is_plain_old_data => {
                format!("__builtin_memcpy({to_address}, {from_address}, sizeof({to}));")
            }
            _ => {
                let element = self.element_type(to, variable.rank_after(0));
                let count = format!("sizeof({to}) / sizeof({element})");
                format!(
                    "__omp_assign(({element} *){to_address}, ({element} *){from_address}, {count});"
                )
            }
        }
    }

    /// A constant expression for whether a mapped variable cannot have changed on the device.
    pub(crate) fn needs_no_copy_back(
        &self,
        code: &str,
        variable: &Variable,
        mappers: &Mappers,
    ) -> String {
        match variable.element_shape() {
            // What its mapper points to may have.
            _ if variable.may_hold_class() && !mappers.own.is_empty() => "0".into(),
            Shape::Dependent if self.source.is_cxx() && !variable.is_variable_length => {
                format!("__warpline_type<__typeof__({code})>::is_frozen")
            }
            _ => u8::from(variable.is_frozen()).to_string(),
        }
    }

    /// Has C++ destroy some objects at the end of the scope.
    pub(crate) fn destroy_at_end(&mut self, element: &str, first: &str, count: &str) {
        let value = format!("{{ ({element} *)({first}), {count} }}");
        self.define(&format!("__omp_destroyer<{element}>"), "destroyer", &value);
    }

    /// Declares `local` like a variable that is an array in some instances of a template and a
    /// pointer in others, so that its elements start at the `void *` variable `start`.
    pub(crate) fn declare_array_or_pointer(&mut self, local: &str, like: &Named, start: &str) {
        let place = format!("{} ? (void *)&{start} : {start}", self.is_pointer(&like.code));
        let place = self.define("void *", "place", &place);
        self.declare_at(local, &like.code, &like.variable, &place);
    }

    /// Declares `local`, with the type of `like`, as the object at `address`, which must not
    /// mention `local`.
    pub(crate) fn declare_at(
        &mut self,
        local: &str,
        like: &str,
        variable: &Variable,
        address: &str,
    ) {
        if self.source.is_cxx() {
            code!(self, "__typeof__({like}) &{local} = *(__typeof__({like}) *)({address});");

            return;
        }
        let declaration = match variable.shape() {
            Shape::IncompleteArray => format!("__typeof__(({like})[0]) {local}[1]"),
            _ => format!("__typeof__({like}) {local}"),
        };
        code!(self, "__attribute__((uninitialized)) {declaration};");
        statement!(self, warpline_abi::outline::Outline::Alias, self.raw_address(local), address);
    }
}
