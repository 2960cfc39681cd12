//! Finds where a loop ends.

use super::Line;
use super::statement::{Kind, Statement};

/// The lines of the loop that starts a listing, unless it has no end.
pub fn whole_loop(lines: &[Line]) -> Option<&[Line]> {
    let mut ends = Vec::new();
    let is_last = |line: &Line| {
        let Statement { label, kind, .. } = Statement::of(&line.text);
        let depth = ends.len();
        while ends.pop_if(|end| label.is_some() && *end == label).is_some() {}
        match kind {
            Kind::Do { end, .. } => ends.push(end),
            Kind::EndDo if ends.len() == depth => _ = ends.pop(),
            _ => {}
        }
        ends.is_empty()
    };
    lines.iter().position(is_last).map(|last| &lines[..=last])
}
