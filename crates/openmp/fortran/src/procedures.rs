//! What FIR says of each procedure's arguments and blocks. The `llvm` dialect lacks even the arguments' names, if the
//! procedure is a binding.

use std::collections::{HashMap, HashSet};

use crate::mlir::Module;
use crate::mlir::text::{enclosed, items, number};

#[derive(Default)]
pub struct Procedures<'t> {
    /// By a procedure's symbol.
    signatures: HashMap<&'t str, &'t str>,
    /// The names of the arguments, by their scope and their number.
    arguments: HashMap<(&'t str, i64), &'t str>,
    optional: HashSet<&'t str>,
    in_blocks: HashSet<&'t str>,
    has_assumed_sizes: bool,
}

pub struct Argument<'t> {
    pub name: Option<&'t str>,
    /// In FIR.
    pub ty: &'t str,
    /// Whether it is a variable, and surely not of assumed size.
    pub can_be_copied: bool,
}

impl<'t> Procedures<'t> {
    pub fn read(fir: &'t str) -> Self {
        let has_assumed_sizes = fir.contains("fir.assumed_size_extent");
        let mut all = Procedures { has_assumed_sizes, ..Procedures::default() };
        let lines =
            |operation| fir.match_indices(operation).filter_map(|(at, _)| fir[at..].lines().next());
        for line in lines("\"func.func\"") {
            let symbol = Module::property(line, "sym_name").map(|it| it.trim_matches('"'));
            all.signatures.extend(symbol.zip(Module::property(line, "function_type")));
        }
        lines("\"hlfir.declare\"").for_each(|line| _ = all.add_declaration(line));
        all
    }

    fn add_declaration(&mut self, line: &'t str) -> Option<()> {
        let (properties, rest) = line.split_once("uniq_name = \"")?;
        let (scope, name) = rest.split_once('"')?.0.rsplit_once('E')?;
        self.in_blocks.extend(scope.contains('B').then_some(name));
        self.optional.extend(properties.contains("optional").then_some(name));
        let position = properties.split_once("dummy_arg_no = ")?.1;
        self.arguments.insert((scope, number(position)?), name);
        Some(())
    }

    /// Whether any procedure has an optional argument of this name.
    pub fn may_be_optional(&self, name: &str) -> bool {
        self.optional.contains(name)
    }

    /// Whether any `block` has a variable of this name.
    pub fn may_be_in_block(&self, name: &str) -> bool {
        self.in_blocks.contains(name)
    }

    /// The first arguments of a procedure, as far as they are sure to be its parameters in the `llvm` dialect too.
    pub fn arguments(&self, symbol: &str) -> Option<Vec<Argument<'t>>> {
        let (types, result) = enclosed(self.signatures.get(symbol)?)?;
        // Other results take hidden parameters, and a structure that is passed by value may take several.
        (!result.contains("!fir.") || result.starts_with(" -> !fir.logical")).then_some(())?;
        let is_one = |ty: &&str| !ty.starts_with("!fir.type") && !ty.starts_with("complex");
        let (outer, name) = symbol.rsplit_once('P')?;
        let scope = format!("{outer}F{name}");
        let argument = |(ty, position): (&'t str, i64)| {
            let may_lack_size = self.has_assumed_sizes && ty.starts_with("!fir.ref<!fir.array<");
            let can_be_copied = !may_lack_size && !ty.contains("boxproc");
            Argument { name: self.arguments.get(&(&*scope, position)).copied(), ty, can_be_copied }
        };
        Some(items(types).take_while(is_one).zip(1..).map(argument).collect())
    }
}
