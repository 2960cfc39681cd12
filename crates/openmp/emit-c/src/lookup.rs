//! Code by which a type selects among the declarations that a [`Lookup`] lists.
//!
//! Argument-dependent look-up is left to Clang: see `prelude.hpp`.

use warpline_omp_plan::{Callback, Lookup, Offer};

use crate::Generator;
use crate::callback::{Purpose, type_alias};

/// Code for the type that a declaration is for.
pub fn declared_type(Callback { token, index, qualifier }: &Callback) -> String {
    let qualifier = qualifier.as_deref().unwrap_or_default();
    let keyword = if qualifier.contains('<') { "typename " } else { "" };
    format!("{keyword}{qualifier}{}", type_alias(*token, *index))
}

/// What stands for a type in argument-dependent look-up.
fn key(is_exact: bool, type_name: &str) -> String {
    if is_exact { format!("__omp_exactly<{type_name}>") } else { type_name.to_owned() }
}

impl Generator<'_> {
    /// Lets argument-dependent look-up go from one of its types to the current declaration, for which `found` is a
    /// type of the prelude.
    pub(crate) fn offer_by_type(&mut self, offer: Option<&Offer>, alias: &str, found: &str) {
        let Some(&Offer { number, is_exact, is_in_class, is_friend }) = offer else { return };
        let key = key(is_exact, alias);
        let declaration = format!("{found} *__omp_look_up(__omp_name<{number}>, {key} *)");
        if !is_in_class {
            return code!(self, "{declaration};");
        }
        // Two spellings of one type would otherwise declare one function twice.
        let unique = self.number();
        code!(
            self,
            "template <int = 0> static {found} *__omp_member{number}({key} *, char (*)[{unique}] = 0);"
        );
        if is_friend {
            code!(self, "friend {declaration} {{ return 0; }}");
        }
    }

    /// A type of the prelude for what only the type leads to. With the use among a template's arguments, no
    /// earlier instance hides a later declaration.
    fn found_by_type(&self, lookup: &Lookup, type_name: &str) -> Option<String> {
        let (number, key, here) =
            (lookup.by_type?, key(lookup.is_exact, type_name), self.site.tokens.start);
        let found = match &lookup.class {
            Some(class) => format!("{class}::__omp_member{number}(({key} *)0)"),
            None => format!("__omp_found<{number}, {here}, {key}>(0)"),
        };
        Some(format!("__omp_callbacks<{type_name}, decltype({found})>"))
    }

    /// A constant expression for whether one of the declarations is for a type.
    pub(crate) fn is_declared_for(&self, lookup: &Lookup, type_name: &str) -> String {
        let by_type =
            self.found_by_type(lookup, type_name).map(|it| format!("typename {it}::type"));
        let types = lookup.visible.iter().map(declared_type).chain(by_type);
        format!(
            "({}0)",
            types.map(|it| self.is_same_type(type_name, &it) + " || ").collect::<String>()
        )
    }

    /// Code that calls a function of the first declaration that is for a type. It ends with an `else`.
    pub(crate) fn call_declared(
        &self,
        lookup: &Lookup,
        type_name: &str,
        purpose: Purpose,
        arguments: &str,
    ) -> String {
        let by_type = self.found_by_type(lookup, type_name);
        let by_type =
            by_type.map(|it| (format!("typename {it}::type"), format!("{it}::{}", purpose.0)));
        let all = lookup
            .visible
            .iter()
            .map(|it| (declared_type(it), self.callee(it, purpose)))
            .chain(by_type);
        all.map(|(own, function)| {
            format!("if ({}) {function}({arguments}); else ", self.is_same_type(type_name, &own))
        })
        .collect()
    }
}
