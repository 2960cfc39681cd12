//! Gives an internal procedure that a target region calls the region's own versions of its host's variables.
//!
//! Flang passes it a tuple with an entry for each, which it fills outside the region. This works on HLFIR.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::mlir::{self, Module, Names, Operation, Text, Value, text};

/// How the names start of the operations that declare a host's variable in an internal procedure.
const UNPACKING: &[&str] = &[
    "arith.",
    "fir.box_",
    "fir.convert",
    "fir.coordinate_of",
    "fir.load",
    "fir.shape",
    "fir.shift",
    "fir.unboxchar",
    "hlfir.declare",
];

/// The symbols of the variables that are used, by their entries.
pub type Used = BTreeMap<usize, String>;

pub fn is_tuple(ty: &str) -> bool {
    ty.starts_with("!fir.ref<tuple<")
}

/// What a procedure uses, with those that it calls. Gives nothing if the tuple goes where it cannot be followed.
pub fn used_by(module: &Module, names: &mut Names, callee: &str) -> Option<Used> {
    let (mut used, mut pending, mut seen) =
        (Used::new(), vec![text::unquoted(callee)], HashSet::new());
    while let Some(name) = pending.pop() {
        if !seen.insert(name.clone()) {
            continue;
        }
        let is_callee = |it: &&&str| {
            Module::property(it, "sym_name").is_some_and(|it| text::unquoted(it) == name)
        };
        let procedure = mlir::operation(module.definitions.iter().find(is_callee)?, names).ok()?;
        let tuple = *procedure.regions[0].first()?.arguments.last()?;
        let (mut constants, mut entries, mut symbols) =
            (HashMap::new(), HashMap::new(), Used::new());
        let mut needed = Vec::new();
        for operation in mlir::all_operations(&procedure.regions[0]) {
            let mut own: Vec<_> =
                operation.operands.iter().filter_map(|it| entries.get(it).copied()).collect();
            if operation.is("arith.constant") {
                constants.extend(
                    operation.number("value").map(|it| (operation.results[0], it as usize)),
                );
            } else if operation.is("fir.coordinate_of") && operation.operands[0] == tuple {
                own = vec![*constants.get(operation.operands.get(1)?)?];
            } else if operation.operands.contains(&tuple) {
                pending.push(operation.string("callee")?);
            }
            let Some(&entry) = own.first() else { continue };
            // What follows a declaration is the procedure's own code.
            let is_unpacking = UNPACKING.iter().any(|start| operation.name.starts_with(start))
                || ["fir.if", "fir.result", "fir.is_present", "fir.rebox"]
                    .contains(&&*operation.name);
            if own.iter().any(|it| symbols.contains_key(it)) || !is_unpacking {
                needed.extend(own);
            } else if operation.is("hlfir.declare") {
                symbols.insert(entry, operation.string("uniq_name")?);
            }
            entries.extend(operation.results.iter().map(|&it| (it, entry)));
        }
        for entry in needed {
            used.insert(entry, symbols.get(&entry)?.clone());
        }
    }
    Some(used)
}

/// Writes the operations that make a tuple.
pub struct Tuple<'n> {
    names: &'n mut Names,
    location: Text,
    pub address: Value,
    pub operations: Vec<Operation>,
}

impl<'n> Tuple<'n> {
    /// A procedure loads every entry, whichever it uses, so all start as zeros.
    pub fn blank(names: &'n mut Names, original: Value, location: Text) -> Self {
        let address_type = names.type_of(original);
        let ty = text::inside(&address_type, "!fir.ref").unwrap_or_default();
        let mut tuple = Tuple { names, location, address: original, operations: Vec::new() };
        let properties = format!("in_type = {ty}, operandSegmentSizes = array<i32: 0, 0>");
        tuple.address = tuple.compute("fir.alloca", &[], &properties, &address_type);
        let zero = tuple.compute("fir.zero_bits", &[], "", ty);
        tuple.write("fir.store", &[zero, tuple.address], "", Vec::new());
        tuple
    }

    fn write(&mut self, name: &str, operands: &[Value], properties: &str, results: Vec<Value>) {
        self.operations.push(Operation {
            name: name.into(),
            operands: operands.to_vec(),
            properties: properties.into(),
            results,
            location: self.location.clone(),
            ..Operation::default()
        });
    }

    fn compute(&mut self, name: &str, operands: &[Value], properties: &str, ty: &str) -> Value {
        let result = self.names.value(ty);
        self.write(name, operands, properties, vec![result]);
        result
    }

    /// Fills an entry from an `hlfir.declare`. Fails for a kind of variable that it does not know.
    pub fn fill(&mut self, entry: usize, declaration: &Operation) -> Option<()> {
        let address_type = self.names.type_of(self.address);
        let ty = text::items(text::inside(text::inside(&address_type, "!fir.ref")?, "tuple")?)
            .nth(entry)?;
        let value = self.as_entry(declaration, ty)?;
        let index = self.compute("arith.constant", &[], &format!("value = {entry} : i32"), "i32");
        let kind = if ty.starts_with("!fir.ref<") { "llvm_ptr" } else { "ref" };
        let properties = format!("baseType = {address_type}");
        let slot = self.compute(
            "fir.coordinate_of",
            &[self.address, index],
            &properties,
            &format!("!fir.{kind}<{ty}>"),
        );
        self.write("fir.store", &[value, slot], "", Vec::new());
        Some(())
    }

    fn as_entry(&mut self, declaration: &Operation, ty: &str) -> Option<Value> {
        let (variable, [shape, lengths]) =
            (declaration.results[0], [1, 2].map(|it| declaration.segment(it)));
        let (own, is_described) = (
            self.names.type_of(variable),
            ty.starts_with("!fir.box<") || ty.starts_with("!fir.class<"),
        );
        // An absent array has no descriptor to store.
        let is_optional =
            declaration.property("fortran_attrs").is_some_and(|it| it.contains("optional"));
        (!is_described || !is_optional).then_some(())?;
        if *own == *ty {
            Some(variable)
        } else if is_described && text::inside(&own, "!fir.ref") == Some(ty) {
            Some(self.compute("fir.load", &[variable], "", ty))
        } else if ty.starts_with("!fir.boxchar<") && own.starts_with("!fir.ref<!fir.char<") {
            Some(self.compute("fir.emboxchar", &[variable, *lengths.first()?], "", ty))
        } else if is_described && text::inside(&own, "!fir.ref") == text::inside(ty, "!fir.box") {
            let properties =
                format!("operandSegmentSizes = array<i32: 1, {}, 0, 0, 0>", shape.len());
            Some(self.compute("fir.embox", &[&[variable], shape].concat(), &properties, ty))
        } else {
            None
        }
    }
}
