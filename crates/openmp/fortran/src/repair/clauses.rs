//! Adds to a directive the list items that Flang should have taken for granted.

use std::path;

use warpline_diagnostics::Cause;

use crate::Refusal;
use crate::source::{Listing, Place};

/// A variable that a directive is to name.
pub struct Omission {
    pub directive: Place,
    pub clause: &'static str,
    /// With their colon.
    pub modifiers: &'static str,
    pub name: String,
}

impl Omission {
    fn refusal(&self) -> Refusal {
        let Place { file, line, column } = self.directive.clone();
        let message = format!("Flang needs `{}` in a `{}` clause here", self.name, self.clause);
        Refusal { file, line, column, message, cause: Cause::Unsupported }
    }
}

/// Fails if none is new.
pub fn add(listing: &mut Listing, omissions: &[Omission]) -> Result<(), Refusal> {
    let mut has_changed = false;
    for Omission { directive: place, clause, modifiers, name } in omissions {
        let file = path::absolute(&place.file).unwrap_or_default();
        let Some(found) = listing.directive_at(&file, place.line) else { continue };
        let (number, text) = (listing.lines[found].number, listing.lines[found].text.clone());
        // The file may be included several times.
        for line in listing
            .lines
            .iter_mut()
            .filter(|it| it.number == number && *it.file == file && it.text == text)
        {
            if let Some(mut directive) =
                line.directive().filter(|it| !it.items(clause).contains(name))
            {
                directive.text += &format!(" {clause}({modifiers}{name})");
                (*line, has_changed) = (line.with_directive(&directive), true);
            }
        }
    }
    if has_changed { Ok(()) } else { Err(omissions[0].refusal()) }
}
