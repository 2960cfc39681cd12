//! Has one thread run a `workdistribute` of which Flang would run a part on the host.
//!
//! Flang makes a kernel of each array assignment, and leaves all else to the host, which has other values.

use std::path;

use crate::source::{Directive, Listing, Place};

const NAME: &str = "workdistribute";

/// `target` is the place of the construct's first directive. Returns whether it was found.
pub fn remove(listing: &mut Listing, target: &Place) -> bool {
    let file = path::absolute(&target.file).unwrap_or_default();
    let Some(start) = listing.directive_at(&file, target.line) else { return false };
    let is_end = |it: Directive| it.names().starts_with(&["end"]) && it.names().contains(&NAME);
    let Some(length) =
        listing.lines[start..].iter().position(|it| it.directive().is_some_and(is_end))
    else {
        return false;
    };
    for index in (start..=start + length).rev() {
        let Some(mut directive) = listing.lines[index].directive() else { continue };
        let names = directive.names();
        if let [NAME] | ["end", NAME] = names[..] {
            listing.lines.remove(index);
            continue;
        }
        directive.text = directive.text.replacen(NAME, "", 1);
        if names.contains(&"teams") && !names.contains(&"end") {
            directive.remove("num_teams");
            directive.text += " num_teams(1)";
        }
        listing.lines[index] = listing.lines[index].with_directive(&directive);
    }
    true
}
