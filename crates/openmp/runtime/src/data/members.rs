//! Structures of which only some members are on the device.
//!
//! A kernel reaches all the members from one address. One that was left out has no storage, or lies between the
//! others and has no value, so a Fortran region that names it is refused.

use super::{Item, Table};
use crate::{Error, Result};
use std::ops::Range;

fn meets(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Table {
    /// For the new mappings of a data directive, by their starts.
    pub(super) fn note_members(&mut self, items: &[Item<'_>], created: &[usize]) {
        let named = items.iter().filter(|item| item.size > 0 && !item.modifiers.with_siblings);
        if created.is_empty() || !named.clone().any(|item| item.modifiers.member) {
            return;
        }
        for item in named {
            if let Some(mapping) = self.containing_mut(item.begin)
                && created.binary_search(&mapping.host.start).is_ok()
            {
                mapping.members.push(item.range());
            }
        }
    }

    /// Checks the components that a target region with these items is going to use.
    pub(crate) fn check_members(&self, items: &[Item<'_>], used: &[Item<'_>]) -> Result<()> {
        for component in used {
            let is_of_structure = |item: &&Item<'_>| {
                item.base == component.base && item.size > 0 && !item.modifiers.with_siblings
            };
            let Some(structure) = items.iter().find(is_of_structure) else { continue };
            let (own, other) = (component.range(), structure.range());
            for mapping in self.overlapping(own.start.min(other.start)..own.end.max(other.end)) {
                // A descriptor is sent with the launch.
                let has_value = mapping.members.is_empty()
                    || component.modifiers.descriptor
                    || mapping.members.iter().any(|member| meets(member, &own));
                if !(has_value && meets(&mapping.host, &own) && meets(&mapping.host, &other)) {
                    return Err(Error::new(format!(
                        "the region uses {}, which was not mapped with the rest of its structure",
                        component.quoted()
                    ))
                    .note(format!("`{}` was mapped at {}", mapping.name, mapping.origin))
                    .help(
                        "map the whole structure there, or all the components that regions use",
                    ));
                }
            }
        }
        Ok(())
    }
}
