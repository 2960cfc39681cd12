//! Writes operations in the generic form.

use std::fmt::{Result, Write};

use super::{Block, Names, Operation, Value};

pub fn print(out: &mut String, operation: &Operation, names: &Names) {
    write_operation(out, operation, names).expect("a string takes any text");
}

fn write_list<T>(
    out: &mut String,
    items: &[T],
    mut write: impl FnMut(&mut String, &T) -> Result,
) -> Result {
    for (index, item) in items.iter().enumerate() {
        out.push_str(if index > 0 { ", " } else { "" });
        write(out, item)?;
    }
    Ok(())
}

fn write_operation(out: &mut String, operation: &Operation, names: &Names) -> Result {
    let name = |out: &mut String, value: &Value| write!(out, "%{}", value.0);
    let ty = |out: &mut String, value: &Value| out.write_str(&names.types[value.0 as usize]);
    write_list(out, &operation.results, name)?;
    let equals = if operation.results.is_empty() { "" } else { " = " };
    write!(out, "{equals}\"{}\"(", operation.name)?;
    write_list(out, &operation.operands, name)?;
    out.push(')');
    if !operation.successors.is_empty() {
        out.push('[');
        write_list(out, &operation.successors, |out, label| write!(out, "^bb{}", label.0))?;
        out.push(']');
    }
    if !operation.properties.is_empty() {
        write!(out, " <{{{}}}>", operation.properties)?;
    }
    if !operation.regions.is_empty() {
        out.push_str(" (");
        write_list(out, &operation.regions, |out, region| {
            out.push_str("{\n");
            region.iter().try_for_each(|block| write_block(out, block, names))?;
            out.write_char('}')
        })?;
        out.push(')');
    }
    if !operation.attributes.is_empty() {
        write!(out, " {{{}}}", operation.attributes)?;
    }
    out.push_str(" : (");
    write_list(out, &operation.operands, ty)?;
    out.push_str(") -> (");
    write_list(out, &operation.results, ty)?;
    let location = if operation.location.is_empty() { "unknown" } else { &operation.location };
    writeln!(out, ") loc({location})")
}

fn write_block(out: &mut String, block: &Block, names: &Names) -> Result {
    write!(out, "^bb{}(", block.label.0)?;
    write_list(out, &block.arguments, |out, value| {
        write!(out, "%{}: {}", value.0, names.types[value.0 as usize])
    })?;
    out.push_str("):\n");
    block.operations.iter().try_for_each(|operation| write_operation(out, operation, names))
}
