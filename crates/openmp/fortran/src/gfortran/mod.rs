//! Turns a module file of gfortran's into a source from which Flang makes its own, for the same library.
//!
//! A module `m` becomes two. `gfortran$m` holds the declarations, under names from which `warpline_abi::fortran::Foreign`
//! tells the library's symbols. `m` gives them their public names and its generic interfaces. What `m` has from another
//! module is taken from that one's declarations, so that both give the same entity.

mod data;
mod file;
mod procedures;
mod terms;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use warpline_abi::fortran::FOREIGN_MODULE;

use self::data::Writer;
use self::file::{ASSIGNMENT, ModuleFile, Symbol};

/// Gives the contents of a module's file, if that is gfortran's.
type Find<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

/// The declarations of one module.
struct Holder<'h, 'f> {
    module: &'h str,
    file: &'h ModuleFile<'f>,
    find: Find<'h>,
    /// By their origins and their own names, those that have been asked for, with their names here if they have any.
    known: BTreeMap<(&'f str, &'f str), Option<String>>,
    /// For each other module, whether its file is there, and what is taken from it.
    others: BTreeMap<&'f str, Option<Vec<String>>>,
    text: String,
}

impl<'f> Holder<'_, 'f> {
    /// The symbol's name as `module` would declare it, the declaration, and the types that this needs.
    fn declaration(
        &self,
        symbol: Symbol<'f>,
        module: &str,
    ) -> Option<(String, String, Vec<Symbol<'f>>)> {
        let mut writer = Writer { file: self.file, module, types: Vec::new() };
        let name = writer.name(symbol);
        let (name, text) = match symbol.attributes.flavour() {
            "DERIVED" => (name, writer.derived_type(symbol)?),
            "PARAMETER" => (name, writer.constant(symbol)?),
            "VARIABLE" => (name, writer.variable(symbol)?),
            "PROCEDURE" => writer.procedure(symbol)?,
            _ => return None,
        };
        Some((name, text, writer.types))
    }

    /// Gives its name, unless it cannot be declared.
    fn declare(&mut self, symbol: Symbol<'f>) -> Option<String> {
        if let Some(known) = self.known.get(&(symbol.origin, symbol.name)) {
            return known.clone();
        }
        let name = self.declaration(symbol, self.module).and_then(|(name, text, types)| {
            let is_there = || symbol.origin != self.module && (self.find)(symbol.origin).is_some();
            if self
                .others
                .entry(symbol.origin)
                .or_insert_with(|| is_there().then(Vec::new))
                .is_some()
            {
                let (original, ..) = self.declaration(symbol, symbol.origin)?;
                self.others.get_mut(symbol.origin)?.as_mut()?.push(format!("{name} => {original}"));
            } else {
                types.into_iter().try_for_each(|it| self.declare(it).map(drop))?;
                self.text += &text;
            }
            Some(name)
        });
        self.known.insert((symbol.origin, symbol.name), name.clone());
        name
    }

    /// The body of the module that programs use.
    fn public_part(&mut self, intrinsic: &str) -> Option<String> {
        let (mut uses, mut hidden, mut rest) = (BTreeSet::new(), String::new(), String::new());
        let (file, holder) = (self.file, format!("use {FOREIGN_MODULE}{}, only:", self.module));
        let mut refused = BTreeSet::new();
        let is_named = |name: &str| name.starts_with(|it: char| it.is_ascii_alphabetic());
        for &(name, symbol) in file.exports.iter().filter(|it| is_named(it.0)) {
            let (name, attributes) = (name.to_ascii_lowercase(), symbol.attributes);
            if symbol.is_intrinsic() && attributes.flavour() != "MODULE" {
                let (module, own) =
                    (symbol.origin.trim_start_matches('_'), symbol.name.to_ascii_lowercase());
                match intrinsic
                    .split(|it: char| !it.is_alphanumeric() && it != '_')
                    .any(|it| it == own)
                {
                    true => {
                        uses.insert(format!("use, intrinsic :: {module}, only: {name} => {own}\n"))
                    }
                    false => refused.insert(name),
                };
            } else if attributes.flavour() == "MODULE"
                || attributes.has("GENERIC")
                || !is_named(symbol.origin)
            {
                continue;
            } else if let Some(declared) = self.declare(symbol) {
                uses.insert(format!("{holder} {name} => {declared}\n"));
            } else {
                refused.insert(name);
            }
        }
        for (name, numbers) in &file.generics {
            refused.remove(name);
            rest += &format!("interface {name}\n");
            for number in numbers {
                let Some(declared) = self.declare(file.symbol(number)?) else {
                    // The intrinsic assignment would silently take its place.
                    (name != ASSIGNMENT).then_some(())?;
                    continue;
                };
                rest += &format!("procedure specific${number}\n");
                if uses.insert(format!("{holder} specific${number} => {declared}\n")) {
                    hidden += &format!("private specific${number}\n");
                }
            }
            rest += "end interface\n";
        }
        // Any use of such a name is an error, where a missing one might be declared implicitly.
        rest.extend(refused.iter().map(|name| format!("interface {name}\nend interface\n")));
        Some(uses.into_iter().chain([hidden, rest]).collect())
    }
}

/// The source of some modules, each after those that it uses.
#[derive(Default)]
pub struct Translation {
    pub source: String,
    /// Those that it defines, in order.
    pub modules: Vec<String>,
    /// The text of Flang's intrinsic modules, which lack some names of gfortran's.
    intrinsic: String,
}

impl Translation {
    /// Gives nothing if the module or one that it uses cannot be read.
    pub fn of(module: &str, find: Find, intrinsic_folder: &Path) -> Option<Self> {
        let read = |name| fs::read_to_string(intrinsic_folder.join(name)).ok();
        let intrinsic = read("iso_c_binding.mod")? + &read("iso_fortran_env.mod")?;
        let mut translation = Translation { intrinsic, ..Translation::default() };
        let public = translation.add_declarations(module, find, &[])?;
        translation.add(module.to_owned(), &public);
        Some(translation)
    }

    fn add(&mut self, module: String, body: &str) {
        self.source += &format!("module {module}\n{body}end module\n");
        self.modules.push(module);
    }

    /// Gives the public part. `users` are the modules that wait for this one.
    fn add_declarations(&mut self, module: &str, find: Find, users: &[&str]) -> Option<String> {
        let terms = file::unpack(&find(module).filter(|_| !users.contains(&module))?)?;
        let file = &ModuleFile::of(&terms)?;
        let (known, others) = Default::default();
        let mut holder = Holder { module, file, find, known, others, text: String::new() };
        let public = holder.public_part(&self.intrinsic)?;
        let mut body =
            "use, intrinsic :: iso_c_binding, only: c_ptr, c_funptr, c_null_ptr, c_null_funptr\n"
                .to_owned();
        for (origin, names) in holder.others.iter().filter_map(|it| Some((it.0, it.1.as_ref()?))) {
            let other = format!("{FOREIGN_MODULE}{origin}");
            if !self.modules.contains(&other) {
                self.add_declarations(origin, find, &[users, &[module]].concat())?;
            }
            body.extend(names.iter().map(|it| format!("use {other}, only: {it}\n")));
        }
        self.add(format!("{FOREIGN_MODULE}{module}"), &(body + &holder.text));
        Some(public)
    }
}
