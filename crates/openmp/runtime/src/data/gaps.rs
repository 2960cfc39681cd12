//! The gaps of a Fortran array that is not contiguous. They have storage in its mapping, but no values.
//!
//! Another array may lie in them, as `a(2, :)` does in those of `a(1, :)`. It would count as present and never be
//! copied, so it is refused.

use super::{Item, Mapping, Table};
use crate::{Error, Result};
use std::collections::HashMap;

fn is_copied(item: &Item<'_>) -> bool {
    item.modifiers.to || item.modifiers.from
}

impl Table {
    /// For the new mappings, by their starts. Such an array is an item for its storage, and then one for each row.
    pub(super) fn note_rows(&mut self, items: &[Item<'_>], created: &[usize]) {
        let is_span = |pair: &[Item<'_>]| {
            matches!(pair, [span, row, ..] if !is_copied(span) && is_copied(row)
                && (span.name, span.begin) == (row.name, row.begin) && row.size < span.size)
        };
        for span in items
            .windows(2)
            .filter(|pair| !created.is_empty() && is_span(pair))
            .map(|pair| &pair[0])
        {
            let is_new = |start| created.binary_search(start).is_ok();
            let Some(mapping) = self.containing_mut(span.begin).filter(|it| it.rows.is_empty())
            else {
                continue;
            };
            let start = mapping.host.start;
            if is_new(&start) {
                let filled = (0..items.len())
                    .filter(|&at| !is_span(&items[at..]))
                    .map(|at| items[at].range());
                mapping.rows = filled
                    .filter(|it| !it.is_empty() && mapping.host.contains(&it.start))
                    .collect();
                mapping.rows.sort_by_key(|row| row.start);
                mapping.rows.dedup_by(|next, row| {
                    let joins = next.start <= row.end;
                    row.end = if joins { row.end.max(next.end) } else { row.end };
                    joins
                });
                self.has_had_gaps = true;
            }
        }
    }

    /// Refuses an array that is to be copied, and of which a part lies in gaps. If no clause names it, it is enough
    /// that another part does not.
    pub(super) fn check_gaps(&self, items: &[Item<'_>]) -> Result<()> {
        let mut arrays = HashMap::new();
        for item in items.iter().filter(|it| is_copied(it) && it.size > 0 && !it.modifiers.always) {
            let Some(mapping) = self.holding(item).filter(|it| !it.rows.is_empty()) else {
                continue;
            };
            let next = mapping.rows.get(mapping.rows.partition_point(|row| row.end <= item.begin));
            if !item.modifiers.implicit
                && next.is_none_or(|row| item.begin < row.start || row.end < item.range().end)
            {
                return Err(between(item, mapping));
            }
            arrays.entry((item.name, item.base)).or_insert((item, mapping, false)).2 |=
                next.is_some_and(|row| row.start < item.range().end);
        }
        arrays.into_values().find(|it| !it.2).map_or(Ok(()), |it| Err(between(it.0, it.1)))
    }
}

fn between(item: &Item<'_>, mapping: &Mapping) -> Error {
    Error::new(format!(
        "{} lies between the elements of `{}`, which is mapped",
        item.quoted(),
        mapping.name
    ))
    .note(format!("`{}` was mapped at {}", mapping.name, mapping.origin))
    .help("map the whole array of which both are parts, or both in one directive")
}
