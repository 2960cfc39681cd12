//! Makes target regions self-contained.
//!
//! Flang lets a region use values from outside it, and then fails its own verifier: named constant
//! arrays, the shapes of a common block's arrays, and the host's variables that every internal
//! procedure is passed. This works on HLFIR, as it is before any pass.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use warpline_diagnostics::Cause;

use crate::Refusal;
use crate::mlir::{self, Module, Names, Operation, Region, Value, text};
use crate::source::Sources;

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

struct Repair<'m> {
    module: &'m Module<'m>,
    sources: &'m Sources,
    names: Names,
    /// The operations of the current function that are [`REPEATABLE`], by their results.
    repeatable: HashMap<Value, Operation>,
}

pub fn isolate(hlfir: &str, sources: &Sources) -> Option<Result<String, Refusal>> {
    let module = Module::read(hlfir)?;
    let mut repair =
        Repair { module: &module, sources, names: Names::default(), repeatable: HashMap::new() };
    let mut text = format!("{}\n\"builtin.module\"() ({{\n", module.alias_lines.join("\n"));
    for definition in &module.definitions {
        if !definition.contains("\"omp.target\"") {
            text.extend([definition, "\n"]);
            continue;
        }
        let mut function = mlir::operation(definition, &mut repair.names).ok()?;
        if let Err(refusal) = repair.function(&mut function) {
            return Some(Err(refusal));
        }
        mlir::print(&mut text, &function, &repair.names);
    }
    write!(text, "}}) {{{}}}{}\n{}", module.attributes, module.ending, module.resources).ok()?;
    Some(Ok(text))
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
                result =
                    std::mem::replace(&mut result, Ok(())).and(self.region(&mut target.regions[0]));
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
                if self.repeat(outer, &mut inside, &mut added).is_some() {
                    continue;
                }
                let ty = self.names.type_of(outer);
                let callee = user.property("callee").filter(|_| ty.starts_with("!fir.ref<tuple<"));
                if callee.is_none_or(|callee| self.uses_host(callee, &mut Vec::new())) {
                    return Err(self.refusal(user, callee.is_some()));
                }
                inside.insert(outer, self.blank_tuple(&ty, user, &mut added));
            }
        }
        mlir::replace_uses(region, |it| inside.get(&it).copied());
        region[0].operations.splice(..0, added);
        Ok(())
    }

    /// An internal procedure loads the address of each of its host's variables, whichever it uses.
    fn blank_tuple(
        &mut self,
        address_type: &str,
        user: &Operation,
        added: &mut Vec<Operation>,
    ) -> Value {
        let ty = text::inside(address_type, "!fir.ref").unwrap_or_default();
        let [address, zero] = [address_type, ty].map(|ty| self.names.value(ty));
        let named = |name: &str| Operation {
            name: name.into(),
            location: user.location.clone(),
            ..Operation::default()
        };
        let properties = format!("in_type = {ty}, operandSegmentSizes = array<i32: 0, 0>").into();
        added.extend([
            Operation { results: vec![address], properties, ..named("fir.alloca") },
            Operation { results: vec![zero], ..named("fir.zero_bits") },
            Operation { operands: vec![zero, address], ..named("fir.store") },
        ]);
        address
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

    /// Whether an internal procedure uses its host's variables, or calls one that does.
    fn uses_host(&mut self, symbol: &str, seen: &mut Vec<String>) -> bool {
        let name = text::unquoted(symbol);
        if seen.contains(&name) {
            return false;
        }
        let is_callee = |it: &&&str| {
            Module::property(it, "sym_name").is_some_and(|it| text::unquoted(it) == name)
        };
        let definition = self.module.definitions.iter().find(is_callee);
        let Some(callee) = definition.and_then(|it| mlir::operation(it, &mut self.names).ok())
        else {
            return true;
        };
        seen.push(name);
        let tuple = callee.regions[0].first().and_then(|entry| entry.arguments.last());
        let mut derived: HashSet<_> = tuple.into_iter().collect();
        mlir::all_operations(&callee.regions[0]).into_iter().any(|user| {
            let mut operands = user.operands.iter().filter(|it| derived.contains(it)).peekable();
            if operands.peek().is_none() {
                return false;
            } else if let Some(next) = user.property("callee").filter(|_| operands.eq(tuple)) {
                return self.uses_host(next, seen);
            }
            derived.extend(&user.results);
            !UNPACKING.iter().any(|start| user.name.starts_with(start))
        })
    }

    fn refusal(&self, user: &Operation, is_call: bool) -> Refusal {
        let (file, line, column) = self.module.position(&user.location).unwrap_or_default();
        let message = match is_call {
            true => {
                "a target region cannot call an internal procedure that uses its host's variables; \
                     pass them as arguments"
            }
            false => "Flang cannot pass what this statement uses to a target region",
        };
        let file = self.sources.shown(&text::unquoted(file));
        Refusal { file, line, column, message: message.to_owned(), cause: Cause::Unsupported }
    }
}
