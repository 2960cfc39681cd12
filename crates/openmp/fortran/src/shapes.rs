//! The bounds and components of variables, in the words from which the checker writes `cells(0)%rho`.
//!
//! `Shape::parse` in the simulator says what the words are.

use std::collections::{BTreeSet, HashMap};

use crate::mlir::text::{self, unquoted};
use crate::mlir::{Module, types};
use crate::variables::{self, Component, Variables};

/// How many derived types deep components are given.
const DEEPEST: usize = 4;

/// A variable, as one procedure's FIR declares it.
#[derive(PartialEq)]
struct Declared<'t> {
    symbol: String,
    ty: &'t str,
    /// If they are constants. It may be empty if all are 1.
    lower_bounds: Option<Vec<i64>>,
}

/// The declarations, by their names in the source.
#[derive(Default)]
pub struct Shapes<'t>(HashMap<String, Vec<Declared<'t>>>);

/// The result, the name and the operands of an operation.
fn head(line: &str) -> Option<(&str, &str, Vec<&str>)> {
    let (result, rest) = line.trim_start().split_once(" = \"")?;
    let (name, rest) = rest.split_once("\"(")?;
    Some((result, name, rest.split_once(')')?.0.split(", ").collect()))
}

impl<'t> Shapes<'t> {
    pub fn read(fir: &'t str) -> Self {
        // The constants that a value stands for: itself, or the lower bounds of a shape.
        let (mut shapes, mut numbers) = (Shapes::default(), HashMap::<_, Option<Vec<i64>>>::new());
        for line in fir.lines() {
            let Some((result, name, operands)) = head(line) else { continue };
            let of = |value: &&str| numbers.get(*value).cloned().flatten();
            let found = match name {
                "arith.constant" => {
                    Module::property(line, "value").and_then(text::number).map(|it| vec![it])
                }
                "fir.convert" => of(&operands[0]),
                "fir.shape" => Some(Vec::new()),
                "fir.shape_shift" => operands.iter().step_by(2).map(|it| of(it)?.pop()).collect(),
                "hlfir.declare" => {
                    let has_shape = line.contains("!fir.shape");
                    let bounds =
                        if has_shape { operands.get(1).and_then(of) } else { Some(Vec::new()) };
                    shapes.add(line, bounds);
                    None
                }
                _ => None,
            };
            numbers.insert(result, found);
        }
        shapes
    }

    fn add(&mut self, line: &'t str, lower_bounds: Option<Vec<i64>>) -> Option<()> {
        let symbol = unquoted(Module::property(line, "uniq_name")?);
        let ty = text::items(text::enclosed(line.rsplit_once(" : ")?.1)?.0).next()?;
        let namesakes =
            self.0.entry(symbol.rsplit(char::is_uppercase).next()?.to_owned()).or_default();
        let declared = Declared { symbol, ty, lower_bounds };
        (!namesakes.contains(&declared)).then(|| namesakes.push(declared))
    }

    /// The shape of a local array or structure. Namesakes must agree, unless only one scope `is_own`.
    pub fn of_local(
        &self,
        variables: &Variables,
        name: &str,
        is_own: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let all = self.0.get(name)?;
        let mut symbols: BTreeSet<_> = all.iter().map(|it| &*it.symbol).collect();
        let in_own_scope = |symbol: &&str| symbol.rsplit_once('E').is_some_and(|it| is_own(it.0));
        if symbols.iter().any(in_own_scope) {
            symbols.retain(in_own_scope);
        }
        // Flang declares a private copy of an array again, with a descriptor.
        let plain = all.iter().filter(|it| variables::unwrap(it.ty).holding.is_none());
        let shape = |symbol| {
            plain.clone().filter(|it| it.symbol == symbol).find_map(|it| it.words(variables))
        };
        let mut shapes = symbols.into_iter().map(shape);
        let first = shapes.next()??;
        shapes.all(|it| it.as_ref() == Some(&first)).then_some(first)
    }

    pub fn of_global(&self, variables: &Variables, symbol: &str) -> Option<String> {
        let namesakes = self.0.get(symbol.rsplit(char::is_uppercase).next()?)?;
        namesakes.iter().filter(|it| it.symbol == symbol).find_map(|it| it.words(variables))
    }
}

impl Declared<'_> {
    /// Gives nothing for a plain scalar, or if a bound but the last is not a constant.
    fn words(&self, variables: &Variables) -> Option<String> {
        let ty = variables::unwrap(self.ty);
        let derived = variables::derived_name(ty.element);
        if ty.holding.is_some() {
            return Some("1$0$0$0".to_owned());
        }
        (derived.is_some() || !ty.extents.is_empty()).then_some(())?;
        let size = types::size(&variables.in_llvm(ty.element));
        let mut words = format!("0${size}${}", ty.extents.len());
        for (index, extent) in ty.extents.iter().enumerate() {
            let extent = extent.or((index + 1 == ty.extents.len()).then_some(0))?;
            words += &format!("${}${extent}", self.lower_bounds.as_ref()?.get(index).unwrap_or(&1))
                .replace('-', "m");
        }
        Some(format!("{words}${}", components(variables, derived, DEEPEST)))
    }
}

/// The shape of one value of a derived type.
pub fn of_type(variables: &Variables, derived: &str) -> String {
    element(variables, false, Some(derived), DEEPEST)
}

fn element(
    variables: &Variables,
    is_descriptor: bool,
    derived: Option<&str>,
    depth: usize,
) -> String {
    let parts = derived.map_or(Vec::new(), |it| variables.components(it));
    let size =
        types::size(&types::structure_of(&parts.into_iter().map(|it| it.ty).collect::<Vec<_>>()));
    format!("{}${size}$0${}", u8::from(is_descriptor), components(variables, derived, depth))
}

fn components(variables: &Variables, derived: Option<&str>, depth: usize) -> String {
    let all = derived.filter(|_| depth > 0).map_or(Vec::new(), |it| variables.components(it));
    let describe = |Component { name, offset, ty, holding, derived }: &Component| {
        // FIR's types lack the lower bounds of a component that is an array, so it is named as a whole.
        let inner = derived.as_deref().filter(|_| types::array(ty).is_none());
        let shape = element(variables, holding.is_some(), inner, depth - 1);
        format!("${}${offset}${}${shape}", name.replace('$', "_"), types::size(ty))
    };
    format!("{}{}", all.len(), all.iter().map(describe).collect::<String>())
}
