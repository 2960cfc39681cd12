//! Leaving a data region: dropping references, copying back and releasing storage.

use super::descriptors::Spared;
use super::table::{Lifetime, Table, Ticket};
use super::{Direction, Entered, Item, Plan, Scope, Transfer};
use crate::{Device, Location, Result, lock};
use std::sync::Arc;
use warpline_cuda::Buffer;
use warpline_sim::check::tasks::Occasion;

impl Device {
    /// Carries out `target exit data`, or the end of `target data` or `target`.
    ///
    /// `entered` is the entry of a target region, which may have left less to copy.
    ///
    /// # Safety
    /// Each item that is copied must be writable host memory, or a constant of the program.
    pub(crate) unsafe fn exit_data(
        &self,
        items: &[Item<'_>],
        scope: Scope,
        entered: Option<&Entered<'_>>,
        location: Location<'_>,
    ) -> Result<()> {
        let mut table = self.table_for(items, entered.map_or(Ticket::default(), |it| it.ticket));
        self.note_occasion(&table, Occasion::Exit, items, scope == Scope::Kernel);
        let up_to_date = entered.map_or(Vec::new(), |entered| entered.up_to_date(&table));
        let ticket = table.issue_ticket();
        let mut ended = self.drop_references(&mut table, items, scope, ticket)?;

        let (mut plan, spared) = (Plan::default(), Spared::of(items));
        for item in items.iter().filter(|item| item.modifiers.from && item.size > 0) {
            let Some(mapping) = table.holding(item) else { continue };
            let is_copied = up_to_date.binary_search(&mapping.host.start).is_ok();
            let is_last = mapping.is_unreferenced() || mapping.is_left_to_parent(item, scope);
            if is_copied || !(is_last || item.modifiers.always) {
                continue;
            }
            if !item.modifiers.implicit && !mapping.contains(&item.range()) {
                return Err(mapping.conflict(item, &item.range()));
            }
            item.check_not_null()?;
            for part in spared.around(item.range()) {
                plan.add(Direction::FromDevice, mapping, &part, item.name);
            }
        }

        let mut copied = Ok(());
        let mut busy: Vec<_> = plan.mappings().collect();
        if !busy.is_empty() {
            busy.extend(&ended);
            for &start in &busy {
                if let Some(mapping) = table.containing_mut(start) {
                    mapping.busy_for = Some(ticket);
                }
            }
            let transfers = plan.into_transfers(&table);
            drop(table);
            // SAFETY: the caller vouches for the items.
            copied = unsafe { self.transfer(transfers, location) };
            table = lock(&self.table);
        }
        ended.drain(..).for_each(|start| self.unmap(&mut table, start, location));
        self.settle(&mut table, &busy);
        copied
    }

    /// Returns the starts of the mappings that are left with no reference.
    fn drop_references(
        &self,
        table: &mut Table,
        items: &[Item<'_>],
        scope: Scope,
        ticket: Ticket,
    ) -> Result<Vec<usize>> {
        let (mut ended, regions) = (Vec::new(), table.regions);
        for item in items {
            ended.extend(table.disown(item, scope, ticket));
            if scope == Scope::Unstructured && table.holding(item).is_none() {
                self.check_absent_item(item)?;
            }
            let Some(start) = table.counted_for(item, scope) else { continue };
            let Some(mapping) = table.containing_mut(start) else { continue };
            if !mapping.was_last_counted_by(ticket) {
                mapping.count(ticket, |references| references.saturating_sub(1));
                mapping.note_exit(item, scope, regions);
            }
            if item.modifiers.delete {
                mapping.drop_all_references();
            }
            if mapping.is_unreferenced() {
                ended.push(start);
            }
        }
        Ok(ended)
    }

    /// An item that is not present is passed over, unless it has the `present` modifier.
    pub(crate) fn check_absent_item(&self, item: &Item<'_>) -> Result<()> {
        match item.modifiers.present && !self.has_unified_memory() {
            true => Err(item.absence()),
            false => Ok(()),
        }
    }

    /// Undoes the entry of a target region that has copied nothing, and attached nothing that stays.
    pub(crate) fn abandon(
        &self,
        table: &mut Table,
        items: &[Item<'_>],
        location: Location<'_>,
    ) -> Result<()> {
        let ticket = table.issue_ticket();
        let ended = self.drop_references(table, items, Scope::Kernel, ticket)?;
        ended.into_iter().for_each(|start| self.unmap(table, start, location));
        Ok(())
    }

    pub(crate) fn unmap(&self, table: &mut Table, start: usize, location: Location<'_>) {
        if let Some(buffer) = self.take_storage(table, start, location) {
            self.pool.release(buffer);
        }
    }

    /// Removes a mapping, and gives its storage if it has any of its own.
    pub(crate) fn take_storage(
        &self,
        table: &mut Table,
        start: usize,
        location: Location<'_>,
    ) -> Option<Arc<Buffer>> {
        let mapping = table.remove(start)?;
        for observer in self.observers() {
            observer.unmapping(self, &mapping, location);
        }
        if let Lifetime::Counted { storage, .. } = mapping.lifetime { storage } else { None }
    }
}

impl Entered<'_> {
    /// The starts of the new mappings whose values the host has at the region's end, in order.
    fn up_to_date(&self, table: &Table) -> Vec<usize> {
        // Another thread's region may have shared a mapping, and written it.
        let is_unchanged = |start: &usize| {
            self.unchanged.contains(start)
                && table.containing(*start).is_some_and(|it| it.was_last_counted_by(self.ticket))
        };
        self.created.iter().copied().filter(|start| self.is_held || is_unchanged(start)).collect()
    }

    /// The copies that will end the new mappings, if they stay busy until the region's end.
    pub(crate) fn copies_back<'a>(
        &self,
        table: &Table,
        items: &[Item<'a>],
    ) -> Result<Vec<Transfer<'a>>> {
        let (mut plan, spared) = (Plan::default(), Spared::of(items));
        for item in items.iter().filter(|item| item.modifiers.from && item.size > 0) {
            if let Some(mapping) = table.holding(item)
                && self.created.binary_search(&mapping.host.start).is_ok()
                && !self.unchanged.contains(&mapping.host.start)
            {
                item.check_not_null()?;
                for part in spared.around(item.range()) {
                    plan.add(Direction::FromDevice, mapping, &part, item.name);
                }
            }
        }
        Ok(plan.into_transfers(table))
    }
}
