//! What the terms of a module file mean. Symbols refer to each other by their numbers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use flate2::read::GzDecoder;

use super::terms::Term;

/// That of gfortran 8 to 14, and that of later ones, which only adds a type.
const VERSIONS: [&str; 2] = ["GFORTRAN module version '15'", "GFORTRAN module version '16'"];

/// In the order of the file's first list. Each comparison has two spellings.
const OPERATORS: [&str; 25] = [
    "+", "-", "+", "-", "*", "/", "**", "//", ".and.", ".or.", ".eqv.", ".neqv.", "==", "/=", ">",
    ">=", "<", "<=", "==", "/=", ">", ">=", "<", "<=", ".not.",
];
pub const ASSIGNMENT: &str = "assignment(=)";

/// The flags that change neither storage nor calls.
const HARMLESS: [&str; 11] = [
    "ALWAYS_EXPLICIT",
    "ARRAY_OUTER_DEPENDENCY",
    "DATA",
    "DUMMY",
    "GENERIC",
    "IMPLICIT_PURE",
    "IS_C_INTEROP",
    "PRIVATE_COMP",
    "RECURSIVE",
    "RESULT",
    "ZERO_COMP",
];

#[derive(Clone, Copy)]
pub struct Attributes<'f>(pub &'f Term);

impl<'f> Attributes<'f> {
    /// `VARIABLE`, `PARAMETER`, `PROCEDURE`, `DERIVED`, `MODULE` or another.
    pub fn flavour(self) -> &'f str {
        self.0.at(0).text()
    }

    /// `IN`, `OUT`, `INOUT` or another.
    pub fn intent(self) -> &'f str {
        self.0.at(1).text()
    }

    pub fn has_interface(self) -> bool {
        self.0.at(3).text() != "UNKNOWN"
    }

    /// Whether it has `!GCC$ attributes no_arg_check`.
    pub fn is_unchecked(self) -> bool {
        self.0.at(5).text().parse::<u32>().is_ok_and(|bits| bits & 1 << 5 != 0)
    }

    pub fn is_extension(self) -> bool {
        self.0.at(6).text() != "0"
    }

    fn flags(self) -> impl Iterator<Item = &'f str> {
        self.0.items().iter().skip(7).map(Term::text)
    }

    pub fn has(self, flag: &str) -> bool {
        self.flags().any(|it| it == flag)
    }

    /// Gives nothing if it has a flag that matters, and that the caller does not know.
    pub fn only(self, known: &[&str]) -> Option<Self> {
        self.flags().all(|it| HARMLESS.contains(&it) || known.contains(&it)).then_some(self)
    }
}

#[derive(Clone, Copy)]
pub struct Symbol<'f> {
    pub number: &'f str,
    /// A type's starts with a capital.
    pub name: &'f str,
    /// The module that defines it.
    pub origin: &'f str,
    /// Its name in C.
    pub binding: &'f str,
    pub attributes: Attributes<'f>,
    pub components: &'f [Term],
    pub ty: &'f Term,
    pub arguments: &'f [Term],
    pub value: &'f Term,
    pub shape: &'f Term,
    pub result: &'f str,
    /// Whether it is a type with bindings or final procedures.
    pub has_procedures: bool,
}

impl<'f> Symbol<'f> {
    fn of(entry: &'f [Term]) -> Option<Self> {
        let [number, name, origin, binding, _, body] = entry else { return None };
        let (attributes, components) = (Attributes(body.at(0)), body.at(1).items());
        let ty = 2 + usize::from(!components.is_empty());
        let shape = ty + 4 + usize::from(attributes.flavour() == "PARAMETER");
        Some(Symbol {
            number: number.text(),
            name: name.text(),
            origin: origin.text(),
            binding: binding.text(),
            attributes,
            components,
            ty: body.at(ty),
            arguments: body.at(ty + 3).items(),
            value: body.at(ty + 4),
            shape: body.at(shape),
            result: body.at(shape + 1).text(),
            has_procedures: !body.at(shape + 2).items().iter().all(Term::is_empty),
        })
    }

    pub fn is_intrinsic(&self) -> bool {
        ["__iso_c_binding", "iso_fortran_env"].contains(&self.origin)
    }
}

pub struct ModuleFile<'f> {
    symbols: HashMap<&'f str, Symbol<'f>>,
    /// What it makes public, by the names that it has there.
    pub exports: Vec<(&'f str, Symbol<'f>)>,
    /// The specific procedures of each generic name or operator, by their numbers.
    pub generics: BTreeMap<String, BTreeSet<&'f str>>,
    equivalenced: BTreeSet<&'f str>,
}

pub fn unpack(bytes: &[u8]) -> Option<Term> {
    let text = io::read_to_string(GzDecoder::new(bytes)).ok()?;
    let (heading, rest) = text.split_once('\n')?;
    Term::read(rest).filter(|_| VERSIONS.iter().any(|it| heading.starts_with(it)))
}

impl<'f> ModuleFile<'f> {
    pub fn of(terms: &'f Term) -> Option<Self> {
        let [operators, own_operators, names, _, equivalences, _, symbols, exports] = terms.items()
        else {
            return None;
        };
        let symbol = |entry| Symbol::of(entry).map(|it| (it.number, it));
        let symbols: HashMap<_, _> =
            symbols.items().chunks(6).map(symbol).collect::<Option<_>>()?;
        let export = |it: &'f [Term]| Some((it[0].text(), *symbols.get(it.get(2)?.text())?));
        let exports = exports.items().chunks(3).map(export).collect::<Option<_>>()?;

        let spellings =
            OPERATORS.iter().map(|it| format!("operator({it})")).chain([ASSIGNMENT.to_owned()]);
        let named = |list: &'f Term, [before, after]: [&'f str; 2]| {
            list.items().iter().map(move |it| {
                (
                    format!("{before}{}{after}", it.at(0).text()),
                    it.items().get(2..).unwrap_or_default(),
                )
            })
        };
        let lists = spellings.zip(operators.items().iter().map(Term::items));
        let mut generics = BTreeMap::<_, BTreeSet<_>>::new();
        for (name, list) in
            lists.chain(named(own_operators, ["operator(.", ".)"])).chain(named(names, ["", ""]))
        {
            // A type is listed as its own constructor.
            let is_procedure = |it: &&str| {
                symbols.get(it).is_some_and(|it| it.attributes.flavour() == "PROCEDURE")
            };
            generics
                .entry(name)
                .or_default()
                .extend(list.iter().map(Term::text).filter(is_procedure));
        }
        generics.retain(|_, specifics| !specifics.is_empty());

        let members = equivalences.items().iter().flat_map(Term::items);
        let equivalenced = members.map(|it| it.at(3).text()).collect();
        Some(ModuleFile { symbols, exports, generics, equivalenced })
    }

    pub fn symbol(&self, number: &str) -> Option<Symbol<'f>> {
        self.symbols.get(number).copied()
    }

    pub fn is_equivalenced(&self, variable: Symbol) -> bool {
        self.equivalenced.contains(variable.number)
    }
}
