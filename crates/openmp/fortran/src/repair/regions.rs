//! Makes target regions self-contained.
//!
//! Flang lets a region use values from outside it, and then fails its own verifier: named constant
//! arrays, the shapes of a common block's arrays, and the host's variables that every internal
//! procedure is passed. This works on HLFIR, as it is before any pass.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use warpline_diagnostics::Cause;

use super::clauses::Omission;
use super::host_variables::{Tuple, is_tuple, used_by};
use crate::Refusal;
use crate::mlir::{self, Module, Names, Operation, Region, Value, text};
use crate::source::{Place, Sources};

/// What Flang's verifier says.
pub const SYMPTOM: &str = "using value defined outside the region";

/// The operations that give the same anywhere.
const REPEATABLE: &[&str] = &[
    "arith.constant",
    "fir.address_of",
    "fir.convert",
    "fir.shape",
    "fir.shape_shift",
    "fir.shift",
    "hlfir.declare",
];

pub enum Isolated {
    Module(String),
    /// The source must be read again, with these variables mapped.
    Lacking(Vec<Omission>),
    Refused(Refusal),
}

struct Repair<'m> {
    module: &'m Module<'m>,
    sources: &'m Sources,
    names: Names,
    /// The operations of the current function that are [`REPEATABLE`], by their results.
    repeatable: HashMap<Value, Operation>,
    lacking: Vec<Omission>,
}

pub fn isolate(hlfir: &str, sources: &Sources) -> Option<Isolated> {
    let module = Module::read(hlfir)?;
    let mut repair = Repair {
        module: &module,
        sources,
        names: Names::default(),
        repeatable: HashMap::new(),
        lacking: Vec::new(),
    };
    let mut text = format!("{}\n\"builtin.module\"() ({{\n", module.alias_lines.join("\n"));
    for definition in &module.definitions {
        if !definition.contains("\"omp.target\"") {
            text.extend([definition, "\n"]);
            continue;
        }
        let mut function = mlir::operation(definition, &mut repair.names).ok()?;
        if let Err(refusal) = repair.function(&mut function) {
            return Some(Isolated::Refused(refusal));
        }
        mlir::print(&mut text, &function, &repair.names);
    }
    write!(text, "}}) {{{}}}{}\n{}", module.attributes, module.ending, module.resources).ok()?;
    Some(if repair.lacking.is_empty() {
        Isolated::Module(text)
    } else {
        Isolated::Lacking(repair.lacking)
    })
}

impl Repair<'_> {
    fn function(&mut self, function: &mut Operation) -> Result<(), Refusal> {
        let all = mlir::all_operations(&function.regions[0]).into_iter();
        let repeatable = all.filter(|it| REPEATABLE.contains(&&*it.name));
        self.repeatable =
            repeatable.flat_map(|it| it.results.iter().map(|&own| (own, it.clone()))).collect();
        let mut result = Ok(());
        mlir::for_each_block(&mut function.regions[0], &mut |block| {
            for target in block.operations.iter_mut().filter(|it| it.is("omp.target")) {
                let mut body = std::mem::take(&mut target.regions[0]);
                let own = self
                    .give_tuples(&mut body, target, HashMap::new())
                    .and_then(|()| self.region(&mut body));
                (target.regions[0], result) =
                    (body, std::mem::replace(&mut result, Ok(())).and(own));
            }
        });
        result
    }

    fn region(&mut self, region: &mut Region) -> Result<(), Refusal> {
        let mut defined = HashSet::<Value>::new();
        mlir::for_each_block(region, &mut |block| {
            defined.extend(&block.arguments);
            defined.extend(block.operations.iter().flat_map(|it| &it.results));
        });
        let (mut inside, mut added) = (HashMap::new(), Vec::new());
        for user in mlir::all_operations(region) {
            for &outer in user.operands.iter().filter(|it| !defined.contains(*it)) {
                if self.repeat(outer, &mut inside, &mut added).is_none() {
                    let message = "Flang cannot pass what this statement uses to a target region";
                    return Err(refusal(&self.place(user), message.to_owned()));
                }
            }
        }
        mlir::replace_uses(region, |it| inside.get(&it).copied());
        region[0].operations.splice(..0, added);
        Ok(())
    }

    /// Gives each call of an internal procedure a tuple of its own. `visible` has the declarations by their symbols.
    fn give_tuples(
        &mut self,
        region: &mut Region,
        target: &Operation,
        mut visible: HashMap<String, Operation>,
    ) -> Result<(), Refusal> {
        for (index, block) in region.iter_mut().enumerate() {
            // Only the first block's declarations are sure to come before the others.
            let outer = (index > 0).then(|| visible.clone());
            for mut operation in std::mem::take(&mut block.operations) {
                if operation.is("hlfir.declare") {
                    visible.extend(operation.string("uniq_name").map(|it| (it, operation.clone())));
                }
                for inner in &mut operation.regions {
                    self.give_tuples(inner, target, visible.clone())?;
                }
                let is_given = |&it: &Value| is_tuple(&self.names.type_of(it));
                if operation.is("fir.call") && operation.operands.last().is_some_and(is_given) {
                    block.operations.extend(self.tuple_for(&mut operation, target, &visible)?);
                }
                block.operations.push(operation);
            }
            visible = outer.unwrap_or(visible);
        }
        Ok(())
    }

    fn tuple_for(
        &mut self,
        call: &mut Operation,
        target: &Operation,
        visible: &HashMap<String, Operation>,
    ) -> Result<Vec<Operation>, Refusal> {
        let (here, directive) = (self.place(call), self.place(target));
        let refused = |what: &str| {
            refusal(
                &here,
                format!(
                    "a target region cannot give an internal procedure {what}; pass it as an argument"
                ),
            )
        };
        let used = call.property("callee").and_then(|it| used_by(self.module, &mut self.names, it));
        let used = used.ok_or_else(|| refused("a variable of its host's"))?;
        let last = call.operands.len() - 1;
        let mut tuple = Tuple::blank(&mut self.names, call.operands[last], call.location.clone());
        for (entry, symbol) in used {
            let name = symbol.rsplit(char::is_uppercase).next().unwrap_or_default().to_owned();
            match visible.get(&symbol) {
                Some(declaration) if tuple.fill(entry, declaration).is_some() => {}
                // A deferred region would copy the variable at any time.
                None if !target.has("nowait") => {
                    let directive = directive.clone();
                    self.lacking.push(Omission {
                        directive,
                        clause: "map",
                        modifiers: "tofrom: ",
                        name,
                    });
                }
                _ => return Err(refused(&format!("its host's `{name}`"))),
            }
        }
        call.operands[last] = tuple.address;
        Ok(tuple.operations)
    }

    /// Adds the operations that make a value again, if there are such.
    fn repeat(
        &mut self,
        value: Value,
        inside: &mut HashMap<Value, Value>,
        added: &mut Vec<Operation>,
    ) -> Option<Value> {
        let mut operation = self.repeatable.get(&value)?.clone();
        if !inside.contains_key(&value) {
            for operand in &mut operation.operands {
                *operand = self.repeat(*operand, inside, added)?;
            }
            for result in &mut operation.results {
                let new = self.names.value(&self.names.type_of(*result));
                inside.insert(std::mem::replace(result, new), new);
            }
            added.push(operation);
        }
        inside.get(&value).copied()
    }

    fn place(&self, operation: &Operation) -> Place {
        let (file, line, column) = self.module.position(&operation.location).unwrap_or_default();
        Place { file: self.sources.shown(&text::unquoted(file)), line, column }
    }
}

fn refusal(place: &Place, message: String) -> Refusal {
    let Place { file, line, column } = place.clone();
    Refusal { file, line, column, message, cause: Cause::Unsupported }
}
