//! Reads the generic form as MLIR's printer lays it out, with one operation or label on a line.

use std::collections::HashMap;
use std::str::Lines;

use super::text::{enclosed, entry, items};
use super::{Block, Label, Names, Operation, Region, Value};

const OPENING: &str = "\"builtin.module\"";

/// A module's text, in its parts.
#[derive(Default)]
pub struct Module<'t> {
    /// The lines that define aliases, in order.
    pub alias_lines: Vec<&'t str>,
    aliases: HashMap<&'t str, &'t str>,
    /// The text of each function, global or declaration.
    pub definitions: Vec<&'t str>,
    pub attributes: &'t str,
    /// What follows its attributes.
    pub ending: &'t str,
    /// The data of large constants.
    pub resources: &'t str,
}

impl<'t> Module<'t> {
    pub fn read(text: &'t str) -> Option<Self> {
        let (before, rest) = text.split_at(text.find(OPENING)?);
        let (body, rest) = rest.split_at(rest.rfind("\n}) ")?);
        let (attributes, rest) = enclosed(rest.strip_prefix("\n}) ")?)?;
        let (ending, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let (after, resources) = after.split_at(after.find("{-#").unwrap_or(after.len()));
        let alias_lines: Vec<_> = before.lines().chain(after.lines()).collect();
        let aliases = alias_lines.iter().filter_map(|line| line.split_once(" = ")).collect();
        let starts: Vec<_> = body.match_indices("\n  \"").map(|(at, _)| at).collect();
        let ends = starts.iter().skip(1).copied().chain([body.len()]);
        let definitions =
            starts.iter().zip(ends).map(|(start, end)| &body[start + 1..end]).collect();
        Some(Module { alias_lines, aliases, definitions, attributes, ending, resources })
    }

    /// What an alias stands for. Any other text stands for itself.
    pub fn expand<'a>(&'a self, text: &'a str) -> &'a str {
        self.aliases.get(text).copied().unwrap_or(text)
    }

    /// The quoted file, the line and the column in what stands in a `loc(...)`.
    pub fn position<'a>(&'a self, location: &'a str) -> Option<(&'a str, u32, u32)> {
        let text = self.expand(location);
        let text = text.strip_prefix("loc").and_then(enclosed).map_or(text, |(inner, _)| inner);
        if let Some(fused) = text.strip_prefix("fused") {
            let parts = if fused.starts_with('<') { enclosed(fused)?.1 } else { fused };
            return items(enclosed(parts)?.0).find_map(|part| self.position(part));
        }
        let (name, rest) = enclosed(text).filter(|_| text.starts_with('"'))?;
        match rest.strip_prefix(':').and_then(|numbers| numbers.split_once(':')) {
            Some((line, column)) => {
                Some((&text[..name.len() + 2], line.parse().ok()?, column.parse().unwrap_or(0)))
            }
            None => self.position(enclosed(rest)?.0),
        }
    }

    /// A property of a definition that is left as text.
    pub fn property(definition: &'t str, name: &str) -> Option<&'t str> {
        entry(enclosed(&definition[definition.find("<{")? + 1..])?.0, name)
    }
}

/// Reads one definition. The error is the line that cannot be read.
pub fn operation<'t>(text: &'t str, names: &mut Names) -> Result<Operation, &'t str> {
    let mut parser = Parser { lines: text.lines(), line: "", names, values: HashMap::new() };
    parser.advance().and_then(|()| parser.operation(&mut HashMap::new())).ok_or(parser.line)
}

struct Parser<'t, 'n> {
    lines: Lines<'t>,
    line: &'t str,
    names: &'n mut Names,
    /// By the name, and the position among the results that share it.
    values: HashMap<(&'t str, usize), Value>,
}

type Labels<'t> = HashMap<&'t str, Label>;

/// The contents of the bracket that `text` has next, if that starts with `opening`.
fn take<'t>(text: &mut &'t str, opening: &str) -> Option<&'t str> {
    let next = text.trim_ascii_start();
    let (inner, rest) = next.starts_with(opening).then(|| enclosed(next))??;
    *text = rest;
    Some(inner)
}

impl<'t> Parser<'t, '_> {
    fn advance(&mut self) -> Option<()> {
        self.line = self.lines.next()?.trim_ascii_start();
        Some(())
    }

    /// A use may come before the definition, which gives the type.
    fn value(&mut self, name: &'t str, position: usize) -> Value {
        *self.values.entry((name, position)).or_insert_with(|| self.names.value(""))
    }

    fn define(&mut self, name: &'t str, position: usize, ty: &str) -> Value {
        let value = self.value(name, position);
        self.names.types[value.0 as usize] = ty.into();
        value
    }

    fn label(&mut self, name: &'t str, labels: &mut Labels<'t>) -> Label {
        *labels.entry(name).or_insert_with(|| self.names.label())
    }

    /// `results = "name"(operands)[successors] <{properties}> (regions) {attributes} : type loc(...)`
    fn operation(&mut self, labels: &mut Labels<'t>) -> Option<Operation> {
        let (results, mut rest) = self.line.split_at(self.line.find('"')?);
        let mut operation = Operation { name: take(&mut rest, "\"")?.into(), ..Default::default() };
        for operand in items(take(&mut rest, "(")?) {
            let (name, position) = operand.split_once('#').unwrap_or((operand, "0"));
            operation.operands.push(self.value(name, position.parse().ok()?));
        }
        let successors = items(take(&mut rest, "[").unwrap_or_default());
        operation.successors = successors.map(|name| self.label(name, labels)).collect();
        if let Some(braced) = take(&mut rest, "<{") {
            operation.properties = braced[1..braced.len() - 1].into();
        }
        if rest == " ({" {
            while !self.line.starts_with("})") || operation.regions.is_empty() {
                operation.regions.push(self.region()?);
            }
            rest = &self.line[2..];
        }
        operation.attributes = take(&mut rest, "{").unwrap_or_default().into();
        let (signature, location) = rest.rsplit_once(" loc(")?;
        operation.location = location.strip_suffix(')')?.into();
        if let Some((name, _)) = results.split_once([':', ' ']) {
            let mut types = enclosed(signature.strip_prefix(" : ")?)?.1.strip_prefix(" -> ")?;
            let types = take(&mut types, "(").map_or(vec![types], |all| items(all).collect());
            let typed = types.into_iter().enumerate();
            operation.results = typed.map(|(at, ty)| self.define(name, at, ty)).collect();
        }
        Some(operation)
    }

    /// Reads up to the line that starts with its closing brace.
    fn region(&mut self) -> Option<Region> {
        let (mut blocks, mut labels) = (Region::new(), Labels::new());
        loop {
            self.advance()?;
            if self.line.starts_with('}') {
                return Some(blocks);
            } else if self.line.starts_with('^') {
                blocks.push(self.head(&mut labels)?);
                continue;
            } else if blocks.is_empty() {
                blocks.push(Block { label: self.names.label(), ..Block::default() });
            }
            let operation = self.operation(&mut labels)?;
            blocks.last_mut()?.operations.push(operation);
        }
    }

    /// `^label(name: type loc(...), ...):`
    fn head(&mut self, labels: &mut Labels<'t>) -> Option<Block> {
        let (name, mut rest) = self.line.split_at(self.line.find(['(', ':'])?);
        let mut block = Block { label: self.label(name, labels), ..Block::default() };
        for argument in items(take(&mut rest, "(").unwrap_or_default()) {
            let (name, rest) = argument.split_once(": ")?;
            block.arguments.push(self.define(name, 0, rest.split_once(" loc(")?.0));
        }
        Some(block)
    }
}
