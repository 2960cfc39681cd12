//! Names the loop of a `loop` or `taskloop` construct. Flang takes a `cycle` without a name for a jump out of it.

use crate::source::statement::{Kind, Statement, squeezed};
use crate::source::{Line, Listing, parts, whole_loop};

/// What Flang says.
pub const SYMPTOM: &str = "CYCLE to construct outside of";

fn is_plain_cycle(statement: &str) -> bool {
    let text = squeezed(statement);
    text.strip_suffix("cycle")
        .is_some_and(|it| it.ends_with(')') || it.bytes().all(|it| it.is_ascii_digit()))
}

/// The loop with a name on each `cycle` of its own, if it has any without.
fn with_names(whole: &[Line], spare_name: &str) -> Option<Vec<Line>> {
    let (Statement { label, name, .. }, mut lines) =
        (Statement::of(&whole[0].text), whole.to_vec());
    let used = name.strip_suffix(':').unwrap_or(spare_name);
    let (last, mut index, mut has_changed) = (whole.len() - 1, 1, false);
    while index < last {
        if let Kind::Do { .. } = Statement::of(&whole[index].text).kind {
            index += whole_loop(&whole[index..])?.len();
            continue;
        }
        let named =
            |it: &str| if is_plain_cycle(it) { format!("{it} {used}") } else { it.to_owned() };
        lines[index].text =
            parts(&whole[index].text, ';').into_iter().map(named).collect::<Vec<_>>().join(";");
        has_changed |= lines[index].text != whole[index].text;
        index += 1;
    }
    if name.is_empty() {
        let (end, text) = (Statement::of(&whole[last].text), squeezed(&whole[last].text));
        let has_own_end =
            index == last && (matches!(end.kind, Kind::EndDo) || text.ends_with("continue"));
        (has_own_end && label.is_none()).then_some(())?;
        let label = end.label.map(|it| it.to_string()).unwrap_or_default();
        lines[0] = whole[0].with_statement(&format!("{used}: {}", whole[0].text));
        lines[last] = whole[last].with_statement(&format!("{label} end do {used}"));
    }
    has_changed.then_some(lines)
}

/// Gives whether there was any such loop.
pub fn name_loops(listing: &mut Listing) -> bool {
    let (lines, mut has_changed) = (&mut listing.lines, false);
    for start in 1..lines.len() {
        let names = lines[start - 1].directive().unwrap_or_default().names();
        let is_affected = names.iter().any(|it| it.ends_with("loop")) && !names.contains(&"end");
        let whole = is_affected.then(|| whole_loop(&lines[start..])).flatten();
        if let Some(named) = whole.and_then(|it| with_names(it, &format!("warpline_loop_{start}")))
        {
            lines[start..start + named.len()].clone_from_slice(&named);
            has_changed = true;
        }
    }
    has_changed
}
