//! MLIR's generic form: as much of it as is needed to move Flang's operations about.
//!
//! Types and attributes stay text, and so does each definition that has no `omp` operation.

mod parse;
mod print;
pub mod text;
pub mod types;

use std::collections::HashMap;
use std::rc::Rc;

pub use self::parse::{Module, operation};
pub use self::print::print;

pub type Text = Rc<str>;

/// Several functions may each define one value, since they share no names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label(u32);

#[derive(Clone, Debug, Default)]
pub struct Operation {
    pub name: Text,
    pub results: Vec<Value>,
    pub operands: Vec<Value>,
    pub successors: Vec<Label>,
    /// The entries of `<{...}>`.
    pub properties: Text,
    pub regions: Vec<Region>,
    /// The entries of `{...}`.
    pub attributes: Text,
    /// What stands in `loc(...)`.
    pub location: Text,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub label: Label,
    pub arguments: Vec<Value>,
    pub operations: Vec<Operation>,
}

pub type Region = Vec<Block>;

/// Makes values and labels, and knows each value's type.
#[derive(Default)]
pub struct Names {
    types: Vec<Text>,
    labels: u32,
}

impl Names {
    pub fn value(&mut self, ty: &str) -> Value {
        self.types.push(ty.into());
        Value(self.types.len() as u32 - 1)
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub fn type_of(&self, value: Value) -> Text {
        self.types[value.0 as usize].clone()
    }

    /// A copy in which all that the region defines has a new name.
    pub fn copy(&mut self, region: &Region) -> Region {
        let (mut copy, mut values, mut labels) = (region.clone(), HashMap::new(), HashMap::new());
        for_each_block(&mut copy, &mut |block| {
            let label = self.label();
            labels.insert(std::mem::replace(&mut block.label, label), label);
            let results = block.operations.iter_mut().flat_map(|it| &mut it.results);
            for value in block.arguments.iter_mut().chain(results) {
                let new = self.value(&self.type_of(*value));
                values.insert(std::mem::replace(value, new), new);
            }
        });
        for_each_block(&mut copy, &mut |block| {
            for operation in &mut block.operations {
                operation.operands.iter_mut().for_each(|it| *it = *values.get(it).unwrap_or(it));
                operation.successors.iter_mut().for_each(|it| *it = labels[it]);
            }
        });
        copy
    }
}

/// Visits nested blocks too.
pub fn for_each_block(region: &mut Region, visit: &mut impl FnMut(&mut Block)) {
    for block in region {
        visit(block);
        let inner = block.operations.iter_mut().flat_map(|it| &mut it.regions);
        inner.for_each(|region| for_each_block(region, visit));
    }
}

/// Changes each operand, at any depth, for which `replacement` gives another.
pub fn replace_uses(region: &mut Region, replacement: impl Fn(Value) -> Option<Value>) {
    for_each_block(region, &mut |block| {
        let operands = block.operations.iter_mut().flat_map(|it| &mut it.operands);
        operands.for_each(|operand| *operand = replacement(*operand).unwrap_or(*operand));
    });
}

/// The region's own operations.
pub fn operations(region: &Region) -> impl DoubleEndedIterator<Item = &Operation> {
    region.iter().flat_map(|block| &block.operations)
}

/// Its operations at any depth, each before those inside it.
pub fn all_operations(region: &Region) -> Vec<&Operation> {
    let mut all = Vec::new();
    for operation in operations(region) {
        all.push(operation);
        all.extend(operation.regions.iter().flat_map(all_operations));
    }
    all
}

impl Operation {
    pub fn is(&self, name: &str) -> bool {
        &*self.name == name
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        text::entry(&self.properties, name)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        text::entry(&self.attributes, name)
    }

    pub fn has(&self, property: &str) -> bool {
        self.property(property).is_some_and(|value| value != "false")
    }

    pub fn number(&self, property: &str) -> Option<i64> {
        text::number(self.property(property)?)
    }

    pub fn choice(&self, property: &str) -> Option<&str> {
        self.property(property).map(text::choice)
    }

    /// A string, or the name of a symbol.
    pub fn string(&self, property: &str) -> Option<String> {
        self.property(property).map(text::unquoted)
    }

    pub fn list(&self, property: &str) -> Vec<&str> {
        self.property(property).map_or(Vec::new(), |it| text::list(it).collect())
    }

    /// One of the groups into which the operands are divided.
    pub fn segment(&self, index: usize) -> &[Value] {
        let sizes = self.list("operandSegmentSizes");
        let mut sizes = sizes.iter().map(|size| size.parse::<usize>().unwrap_or(0));
        let start = sizes.by_ref().take(index).sum();
        &self.operands[start..][..sizes.next().unwrap_or(0)]
    }

    pub fn calls(&self, function: &str) -> bool {
        self.is("llvm.call") && self.string("callee").is_some_and(|callee| callee == function)
    }

    /// Whether it only tells a debugger of a variable.
    pub fn is_for_debugger(&self) -> bool {
        self.name.starts_with("llvm.intr.dbg.")
    }
}
