//! What FIR says of each procedure's arguments and blocks. The `llvm` dialect lacks even the arguments' names, if the
//! procedure is a binding or returns its result through a parameter.

use std::collections::{HashMap, HashSet};

use crate::mlir::Module;
use crate::mlir::text::{enclosed, items, number};

const DECLARE: &str = "\"hlfir.declare\"";
/// How the types start that are passed as an address.
const ADDRESSES: [&str; 4] = ["!fir.ref<", "!fir.box", "!fir.class<", "tuple<"];

#[derive(Default)]
pub struct Procedures<'t> {
    /// The text of each, by its symbol.
    texts: HashMap<&'t str, &'t str>,
    optional: HashSet<&'t str>,
    in_blocks: HashSet<&'t str>,
}

pub struct Argument<'t> {
    pub name: Option<&'t str>,
    /// In FIR. It is empty for a result.
    pub ty: &'t str,
    /// Whether it is a variable, and not of assumed size.
    pub can_be_copied: bool,
}

/// An operation, from its name on, and the text of its procedure up to there.
#[derive(Clone, Copy)]
struct Step<'t> {
    line: &'t str,
    before: &'t str,
}

impl<'t> Step<'t> {
    fn at(text: &'t str, start: usize) -> Self {
        let (before, rest) = text.split_at(start);
        Step { line: rest.lines().next().unwrap_or_default(), before }
    }

    fn all(text: &'t str, name: &'static str) -> impl Iterator<Item = Self> {
        text.match_indices(name).map(move |(start, _)| Step::at(text, start))
    }

    fn operands(self) -> impl Iterator<Item = &'t str> {
        let list = self.line.find('(').and_then(|at| enclosed(&self.line[at..]));
        items(list.unwrap_or_default().0)
    }

    /// The operation that gives one of its operands.
    fn source(self, operand: &str) -> Option<Self> {
        let start = match operand.split_once('#') {
            Some((results, _)) => self.before.rfind(&format!(" {results}:")),
            None => self.before.rfind(&format!(" {operand} = ")),
        }?;
        Some(Step::at(self.before, start + self.before[start..].find('"')?))
    }

    /// The scope and the name of the variable that it declares.
    fn variable(self) -> Option<(&'t str, &'t str)> {
        Module::property(self.line, "uniq_name")?.trim_matches('"').rsplit_once('E')
    }

    fn declares_assumed_size(self) -> bool {
        let shape = self.operands().nth(1).and_then(|it| self.source(it));
        let shape = shape.filter(|it| it.line.starts_with("\"fir.shape"));
        let extent = shape.and_then(|it| it.source(it.operands().last()?));
        extent.is_some_and(|it| it.line.starts_with("\"fir.assumed_size_extent\""))
    }
}

/// A function's result, as a hidden argument.
fn result_of(text: &str) -> Argument<'_> {
    let end = Step::all(text, "\"func.return\"").next();
    let mut steps = std::iter::successors(end, |it| it.source(it.operands().next()?));
    let name = steps.find(|it| it.line.starts_with(DECLARE)).and_then(Step::variable);
    Argument { name: name.map(|it| it.1), ty: "", can_be_copied: true }
}

impl<'t> Procedures<'t> {
    pub fn read(fir: &'t str) -> Self {
        let mut all = Procedures::default();
        for text in fir.split("\"func.func\"").skip(1) {
            let symbol = Module::property(Step::at(text, 0).line, "sym_name");
            all.texts.extend(symbol.map(|it| (it.trim_matches('"'), text)));
        }
        for declaration in Step::all(fir, DECLARE) {
            let Some((scope, name)) = declaration.variable() else { continue };
            let properties = declaration.line.split("uniq_name").next().unwrap_or_default();
            all.in_blocks.extend(scope.contains('B').then_some(name));
            all.optional.extend(properties.contains("optional").then_some(name));
        }
        all
    }

    /// Whether any procedure has an optional argument of this name.
    pub fn may_be_optional(&self, name: &str) -> bool {
        self.optional.contains(name)
    }

    /// Whether any `block` has a variable of this name.
    pub fn may_be_in_block(&self, name: &str) -> bool {
        self.in_blocks.contains(name)
    }

    /// What a procedure gets by address, in the order of its parameters. `is_void` is whether it returns nothing in the
    /// `llvm` dialect, where a function then gets the address of its result.
    pub fn addresses(&self, symbol: &str, is_void: bool) -> Option<Vec<Argument<'t>>> {
        let text = *self.texts.get(symbol)?;
        let (types, result) = enclosed(Module::property(Step::at(text, 0).line, "function_type")?)?;
        // FIR has parameters for the address and the length of a string already.
        let is_string = result.starts_with(" -> !fir.boxchar");
        let has_hidden_result = is_string || is_void && !result.starts_with(" -> ()");
        let mut declarations = HashMap::new();
        for it in Step::all(text, DECLARE) {
            if let Some(position) = Module::property(it.line, "dummy_arg_no").and_then(number) {
                declarations.entry(position).or_insert(it);
            }
        }
        let argument = |(ty, position): (&'t str, i64)| {
            let declaration = declarations.get(&position).copied();
            let can_be_copied =
                !ty.contains("boxproc") && !declaration.is_some_and(Step::declares_assumed_size);
            Argument {
                name: declaration.and_then(Step::variable).map(|it| it.1),
                ty,
                can_be_copied,
            }
        };
        let dummies = items(types).skip(if is_string { 2 } else { 0 }).zip(1..);
        let dummies = dummies.filter(|(ty, _)| ADDRESSES.iter().any(|it| ty.starts_with(it)));
        let result = has_hidden_result.then(|| result_of(text));
        Some(result.into_iter().chain(dummies.map(argument)).collect())
    }
}
