//! Fortran's allocatable components, when they are mapped both with their structure and by name.
//!
//! OpenMP maps them with the structure, so a directive that then names one only changes its count. Programs for
//! compilers that map only the structure's own bytes expect that directive to copy. Here the counts are OpenMP's,
//! and the directive copies too, if nothing but the structure holds the component.

use super::table::{Lifetime, Ticket};
use super::{Item, Mapping, Scope, Table};

/// What a component's mapping owes to its structure.
#[derive(Clone, Copy)]
pub(super) struct Inheritance {
    references: u64,
    /// The host address of the component's descriptor.
    descriptor: Option<usize>,
    /// [`Table::regions`] when the host last had all that the device has.
    quiet_since: Option<u64>,
}

/// Whether a directive may be part of a copy by hand. A `target data` for a plain variable is rather that of a
/// procedure which expects its argument to be resident.
fn is_by_hand(item: &Item<'_>, scope: Scope) -> bool {
    let names_component = || scope == Scope::Block && item.name.to_bytes().contains(&b'%');
    !item.modifiers.with_parent && (scope == Scope::Unstructured || names_component())
}

impl Mapping {
    fn is_only_inherited(&self) -> bool {
        matches!((&self.lifetime, self.inheritance),
            (&Lifetime::Counted { references, .. }, Some(it)) if references == it.references)
    }

    /// Comes before the item is counted. Gives whether the item is to be copied although it is present.
    pub(super) fn note_entry(&mut self, item: &Item<'_>, scope: Scope, regions: u64) -> bool {
        if item.modifiers.with_parent && scope != Scope::Kernel {
            self.inheritance = Some(Inheritance {
                references: self.inheritance.map_or(0, |it| it.references) + 1,
                descriptor: item.base_pointer,
                quiet_since: self.is_unreferenced().then_some(regions),
            });
        }
        let is_quiet = self.inheritance.is_some_and(|it| it.quiet_since == Some(regions));
        is_quiet && is_by_hand(item, scope) && self.is_only_inherited()
    }

    /// Comes after the item's reference is dropped.
    pub(super) fn note_exit(&mut self, item: &Item<'_>, scope: Scope, regions: u64) {
        let is_handed_back = item.modifiers.from && self.is_left_to_parent(item, scope);
        let Some(inheritance) = &mut self.inheritance else { return };
        if is_handed_back {
            inheritance.quiet_since = Some(regions);
        } else if item.modifiers.with_parent && scope != Scope::Kernel {
            inheritance.references = inheritance.references.saturating_sub(1);
        }
    }

    /// Whether a directive has dropped the last reference that is not the structure's.
    pub(super) fn is_left_to_parent(&self, item: &Item<'_>, scope: Scope) -> bool {
        self.is_only_inherited() && is_by_hand(item, scope)
    }
}

impl Table {
    /// For a component that the host has deallocated, drops the structure's reference to its old mapping. Gives
    /// the start of that if it has no other.
    pub(super) fn disown(
        &mut self,
        item: &Item<'_>,
        scope: Scope,
        ticket: Ticket,
    ) -> Option<usize> {
        let is_gone = item.modifiers.with_parent && item.base == 0 && scope != Scope::Kernel;
        let descriptor = item.base_pointer.filter(|_| is_gone)?;
        let data = self.containing(descriptor)?.attachments.get(&descriptor)?.host_value;
        let mapping = self.containing_mut(data).filter(|it| !it.was_last_counted_by(ticket))?;
        let inheritance =
            mapping.inheritance.as_mut().filter(|it| it.descriptor == Some(descriptor))?;
        inheritance.references = inheritance.references.checked_sub(1)?;
        mapping.count(ticket, |references| references.saturating_sub(1));
        mapping.is_unreferenced().then_some(mapping.host.start)
    }
}
