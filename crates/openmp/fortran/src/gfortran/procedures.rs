//! Interfaces through which Flang calls a procedure as gfortran would.
//!
//! The two agree on addresses, on the lengths of strings, and on values and results that are numbers. Their descriptors
//! differ. Those of plain arrays of assumed shape are converted, and any other argument that has one rules a procedure out.

use super::data::{Writer, binding, length};
use super::file::Symbol;

/// What a procedure's declaration holds, but for its name.
struct Signature {
    arguments: Vec<String>,
    declarations: String,
    /// The positions of the descriptors among the machine's parameters.
    descriptors: Vec<usize>,
}

fn is_string(symbol: Symbol) -> bool {
    symbol.ty.at(0).text() == "CHARACTER"
}

impl<'f> Writer<'_, 'f> {
    /// The symbol whose interface a procedure has.
    fn interface_of(&self, procedure: Symbol<'f>) -> Symbol<'f> {
        self.file.symbol(procedure.ty.at(2).text()).unwrap_or(procedure)
    }

    /// Whether a type is passed and returned in one register, or two.
    fn is_simple(&self, symbol: Symbol) -> bool {
        match symbol.ty.at(0).text() {
            "DERIVED" => {
                self.file.symbol(symbol.ty.at(1).text()).is_some_and(|it| it.is_intrinsic())
            }
            name => name != "CHARACTER",
        }
    }

    /// The declaration of an argument that is no procedure, and whether it has a descriptor.
    fn data_argument(&mut self, argument: Symbol, is_for_c: bool) -> Option<(String, bool)> {
        let known =
            ["ASYNCHRONOUS", "CONTIGUOUS", "DIMENSION", "OPTIONAL", "TARGET", "VALUE", "VOLATILE"];
        let (attributes, name) = (argument.attributes.only(&known)?, argument.name);
        let is_assumed = argument.ty.at(0).text() == "ASSUMED" || attributes.is_unchecked();
        let mut text = match is_assumed {
            true if is_string(argument) => return None,
            true => "type(*)".to_owned(),
            false if is_for_c && is_string(argument) && length(argument.ty) != Some(1) => {
                return None;
            }
            false => self.ty(argument.ty, Some(if is_for_c { "1" } else { "*" }))?,
        };
        if attributes.has("VALUE")
            && !is_for_c
            && (attributes.has("OPTIONAL") || !self.is_simple(argument))
        {
            return None;
        }
        text.extend(
            ["OPTIONAL", "TARGET", "VALUE"]
                .iter()
                .filter(|it| attributes.has(it))
                .map(|it| format!(", {it}")),
        );
        text += match attributes.intent() {
            "IN" => ", intent(in)",
            // Fortran restricts `out` for what has an assumed size or type.
            "OUT" if argument.shape.is_empty() && !is_assumed => ", intent(out)",
            "OUT" | "INOUT" => ", intent(inout)",
            _ => "",
        };
        let inner = argument.shape.at(0).text().parse::<usize>().unwrap_or(1).saturating_sub(1);
        // It must not be given a copy if it may keep the address.
        let may_be_copied = attributes.has("CONTIGUOUS")
            || !["ASYNCHRONOUS", "TARGET"].iter().any(|it| attributes.has(it));
        let is_described = argument.shape.at(2).text() == "ASSUMED_SHAPE";
        match argument.shape.at(2).text() {
            "" => {}
            "EXPLICIT" | "ASSUMED_SIZE" => text += &format!(", dimension({}*)", "1,".repeat(inner)),
            _ if is_described && !is_for_c && !is_assumed && !is_string(argument) => {
                text += if may_be_copied { ", contiguous" } else { "" };
                text += &format!(", dimension({}:)", ":,".repeat(inner));
            }
            _ => return None,
        }
        let unchecked = attributes.is_unchecked().then(|| format!("!dir$ ignore_tkr {name}\n"));
        Some((format!("{text} :: {name}\n{}", unchecked.unwrap_or_default()), is_described))
    }

    /// The library calls such an argument, so its own must need no conversion.
    fn procedure_argument(&mut self, argument: Symbol<'f>) -> Option<String> {
        argument.attributes.only(&[
            "EXTERNAL",
            "FUNCTION",
            "IS_BIND_C",
            "OPTIONAL",
            "PROCEDURE",
            "PURE",
            "SUBROUTINE",
        ])?;
        let interface = self.interface_of(argument);
        let mut own = interface.arguments.iter().filter_map(|it| self.file.symbol(it.text()));
        if is_string(interface) || own.any(|it| it.attributes.flavour() == "PROCEDURE") {
            return None;
        }
        self.signature(interface).filter(|it| it.descriptors.is_empty())?;
        let optional = if argument.attributes.has("OPTIONAL") { ", optional" } else { "" };
        Some(format!("procedure(){optional} :: {}\n", argument.name))
    }

    fn signature(&mut self, interface: Symbol<'f>) -> Option<Signature> {
        let is_for_c = interface.attributes.has("IS_BIND_C");
        let (mut declarations, mut descriptors, mut arguments) =
            (String::new(), Vec::new(), Vec::new());
        // A string is returned through an address and a length that come first.
        let mut position = 0;
        if interface.attributes.has("FUNCTION") {
            let result = self.file.symbol(interface.result).unwrap_or(interface);
            let is_scalar =
                !["ALLOCATABLE", "DIMENSION", "POINTER"].iter().any(|it| result.attributes.has(it));
            (is_scalar && (is_for_c || self.is_simple(result) || is_string(result)))
                .then_some(())?;
            declarations += &format!("{} :: result$\n", self.ty(result.ty, None)?);
            position += if is_string(result) { 2 } else { 0 };
        }
        for (position, number) in (position..).zip(interface.arguments) {
            let argument = self.file.symbol(number.text())?;
            let (text, is_described) = match argument.attributes.flavour() {
                "PROCEDURE" => (self.procedure_argument(argument)?, false),
                _ => self.data_argument(argument, is_for_c)?,
            };
            declarations += &text;
            descriptors.extend(is_described.then_some(position));
            arguments.push(argument.name.to_owned());
        }
        Some(Signature { arguments, declarations, descriptors })
    }

    /// Gives the name that it is declared with, and the declaration.
    pub fn procedure(&mut self, symbol: Symbol<'f>) -> Option<(String, String)> {
        let known = [
            "ABSTRACT",
            "ELEMENTAL",
            "EXTERNAL",
            "FUNCTION",
            "IS_BIND_C",
            "MODULE_PROCEDURE",
            "PROCEDURE",
            "PURE",
            "SUBROUTINE",
        ];
        let (attributes, interface) = (symbol.attributes.only(&known)?, self.interface_of(symbol));
        let is_abstract = attributes.has("ABSTRACT");
        let is_in_module =
            !is_abstract && (!attributes.has("EXTERNAL") || attributes.has("MODULE_PROCEDURE"));
        let mut name = if is_in_module { self.name(symbol) } else { symbol.name.to_owned() };
        if !interface.attributes.has_interface() {
            let is_typed = symbol.ty.at(0).text() != "UNKNOWN";
            let ty = if is_typed {
                self.ty(symbol.ty, None).filter(|_| self.is_simple(symbol) || is_string(symbol))?
            } else {
                String::new()
            };
            return (!is_in_module).then(|| (name.clone(), format!("procedure({ty}) :: {name}\n")));
        }
        let Signature { arguments, declarations, descriptors } = self.signature(interface)?;
        (is_in_module || descriptors.is_empty()).then_some(())?;
        name.extend(descriptors.iter().map(|position| format!("${position}")));

        let has = |flag| interface.attributes.has(flag);
        let purity = match (has("ELEMENTAL"), has("PURE")) {
            (true, true) => "elemental ",
            (true, false) => "impure elemental ",
            (false, true) => "pure ",
            (false, false) => "",
        };
        let (kind, result) =
            if has("FUNCTION") { ("function", " result(result$)") } else { ("subroutine", "") };
        let (prefix, import) = if is_in_module { ("module ", "") } else { ("", "import\n") };
        let (block, binding) = match is_abstract {
            true => ("abstract interface", has("IS_BIND_C").then(|| "bind(c)".to_owned())),
            false => ("interface", binding(symbol)),
        };
        let (arguments, binding) = (arguments.join(","), binding.unwrap_or_default());
        let heading = format!("{prefix}{purity}{kind} {name}({arguments}){result} {binding}");
        let text = format!("{block}\n{heading}\n{import}{declarations}end {kind}\nend interface\n");
        Some((name, text))
    }
}
