//! `target update`.

use super::descriptors::Spared;
use super::{Direction, Item, Plan, Table, Ticket, Transfer};
use crate::{Device, Location, Result};
use warpline_sim::check::tasks::Occasion;

impl Device {
    /// Copies each item that is present.
    ///
    /// # Safety
    /// Each item must be host memory that can be read, and written if it has `from`.
    pub(crate) unsafe fn update(&self, items: &[Item<'_>], location: Location<'_>) -> Result<()> {
        // SAFETY: the caller vouches for the items.
        let transfers =
            unsafe { self.plan_update(&mut self.table_for(items, Ticket::default()), items) }?;
        // SAFETY: the caller vouches for the items.
        unsafe { self.transfer(transfers, location) }
    }

    /// # Safety
    /// As for [`Device::update`]. The transfers must then be made.
    pub(crate) unsafe fn plan_update<'a>(
        &self,
        table: &mut Table,
        items: &[Item<'a>],
    ) -> Result<Vec<Transfer<'a>>> {
        if self.has_unified_memory() {
            return Ok(Vec::new());
        }
        self.note_occasion(table, Occasion::Update, items, false);
        let (mut plan, spared) = (Plan::default(), Spared::of(items));
        for item in items.iter().filter(|item| item.size > 0 && !item.modifiers.descriptor) {
            if item.modifiers.to {
                table.forget_descriptors(&item.range());
            }
            let Some(mapping) = table.holding(item) else {
                self.check_absent_item(item)?;
                continue;
            };
            let direction = match (item.modifiers.to, item.modifiers.from) {
                (true, _) => Direction::ToDevice,
                (_, true) => Direction::FromDevice,
                _ => continue,
            };
            // A structure of which only some members are mapped has only those updated. An array
            // section that outgrows its mapping is a mistake in its length.
            if item.is_section() && !mapping.contains(&item.range()) {
                return Err(mapping.conflict(item, &item.range()));
            }
            for mapping in table.overlapping(item.range()) {
                if direction == Direction::ToDevice {
                    plan.add(direction, mapping, &item.range(), item.name);
                    continue;
                }
                for part in spared.around(item.range()) {
                    plan.add(direction, mapping, &part, item.name);
                }
            }
        }
        let transfers = plan.into_transfers(table);
        let sent = transfers.iter().filter(|it| it.direction == Direction::ToDevice);
        sent.for_each(|it| table.define(it.host.start));
        // SAFETY: the caller vouches for the items.
        unsafe { table.note_sent(&transfers) };
        Ok(transfers)
    }
}
