//! Writes `parallel masked` and `parallel master` as two constructs.
//!
//! Flang accepts them, but does not take them for parallel regions: it ignores `default`, shares the counters of loops,
//! and gives tasks copies of what is shared.

use crate::source::{Directive, Listing};

/// Returns whether there was one.
pub fn split(listing: &mut Listing) -> bool {
    let (mut lines, mut has_changed) = (Vec::new(), false);
    for line in &listing.lines {
        let Some(halves) = line.directive().and_then(halves) else {
            lines.push(line.clone());
            continue;
        };
        lines.extend(halves.map(|text| line.with_directive(&Directive::new(&text))));
        has_changed = true;
    }
    listing.lines = lines;
    has_changed
}

fn halves(mut directive: Directive) -> Option<[String; 2]> {
    match directive.names()[..] {
        ["end", "parallel", inner @ ("masked" | "master")] => {
            Some([format!("end {inner}"), "end parallel".to_owned()])
        }
        ["parallel", inner @ ("masked" | "master")] => {
            let filter: String =
                directive.arguments("filter").map(|it| format!("filter({it})")).collect();
            directive.remove("filter");
            let clauses = directive.text.split_once(inner)?.1.trim_start_matches([' ', ',']);
            Some([format!("parallel {clauses}"), format!("{inner} {filter}")])
        }
        _ => None,
    }
}
