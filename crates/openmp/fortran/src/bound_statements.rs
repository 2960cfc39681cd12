//! Moves the bounds of a kernel's loops into statements of their body.
//!
//! Flang evaluates bounds on the host, where a function would not see the device's data. In a statement it compiles
//! them for the region. `translate/region_bounds.rs` asks for this, and takes the statements out of the body again.

use std::path;

use warpline_diagnostics::Cause;

use crate::Refusal;
use crate::source::statement::{Kind, Statement};
use crate::source::{Listing, Place, parts};

/// A function that the statements depend on, so that nothing which they compute serves the rest of the body.
pub const GUARD: &str = "warpline_wants_bounds";
/// Starts the name of the subroutine that is given a bound. Three times its loop's level plus its position follows.
pub const RECEIVER: &str = "warpline_bound_";

/// The loops that a `target` divides.
pub struct Loops {
    pub directive: Place,
    pub depth: usize,
}

impl Loops {
    /// For when [`rewrite`] has had no effect.
    pub fn refusal(&self) -> Refusal {
        let Place { file, line, column } = self.directive.clone();
        let message = "a bound of this loop cannot be evaluated on the device; assign it to a variable before the directive";
        Refusal { file, line, column, message: message.into(), cause: Cause::Unsupported }
    }
}

pub fn rewrite(listing: &mut Listing, loops: &Loops) {
    let file = path::absolute(&loops.directive.file).unwrap_or_default();
    let Some(found) = listing.directive_at(&file, loops.directive.line) else { return };
    let number = listing.lines[found].number;
    // The file may be included several times.
    for index in (0..listing.lines.len()).rev() {
        let line = &listing.lines[index];
        if line.number == number && *line.file == *file && line.directive().is_some() {
            rewrite_from(listing, index, loops.depth);
        }
    }
}

fn rewrite_from(listing: &mut Listing, start: usize, depth: usize) {
    let lines = listing.lines.iter_mut().enumerate().skip(start);
    let heads = lines.filter(|it| matches!(Statement::of(&it.1.text).kind, Kind::Do { .. }));
    let (mut added, mut declarations, mut last) = (Vec::new(), Vec::new(), start);
    for (level, (index, line)) in heads.take(depth).enumerate() {
        let [head, bounds] = parts(&line.text, '=')[..] else { continue };
        let mut bounds = parts(bounds, ',');
        for (position, bound) in bounds.iter_mut().enumerate() {
            if bound.trim().parse::<i64>().is_err() {
                let name = format!("{RECEIVER}{}", 3 * level + position);
                added.push(line.with_statement(&format!("call {name}(({bound})+0_8)")));
                declarations.push(format!("external {name}"));
                *bound = "1";
            }
        }
        (line.text, last) = (format!("{head}={}", bounds.join(",")), index);
    }
    if added.is_empty() {
        return;
    }
    let guard = [format!("logical,external::{GUARD}"), format!("if({GUARD}())then")];
    let statement = |text: &str| listing.lines[last].with_statement(text);
    let before = declarations.iter().chain(&guard).map(|it| statement(it));
    added.splice(..0, [statement("block")].into_iter().chain(before));
    added.extend(["end if", "end block"].map(statement));
    listing.lines.splice(last + 1..last + 1, added);
}
