//! Entering a data region: making items present, counting references and attaching pointers.

use super::storage::HOST_ALIGNMENT;
use super::table::{Attachment, POINTER_SIZE, Table, Ticket};
use super::{Direction, Item, Modifiers, Plan, Transfer};
use crate::{Device, Location, Result, host_memory, lock};
use std::collections::HashMap;
use std::ops::Range;
use warpline_sim::check::tasks::Occasion;

/// The kind of directive that maps or unmaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// `target`
    Kernel,
    /// `target data`
    Block,
    /// `target enter data` and `target exit data`
    Unstructured,
}

/// What is left to do after the table has been changed.
pub(crate) struct Entered<'a> {
    pub(crate) ticket: Ticket,
    pub(crate) transfers: Vec<Transfer<'a>>,
    /// The starts of the new mappings, in order.
    pub(crate) created: Vec<usize>,
    /// The starts of the mappings to settle once the transfers are done, in order: the new ones,
    /// and any other that is written.
    pub(crate) busy: Vec<usize>,
    /// The starts of the new mappings that the region is proved not to write.
    pub(crate) unchanged: Vec<usize>,
    /// Whether the new mappings stay busy until the region's end, and are copied back before it.
    pub(crate) is_held: bool,
}

/// A range that must lie in one mapping, and the item that names it.
struct Block<'i, 'a> {
    range: Range<usize>,
    item: &'i Item<'a>,
}

impl Device {
    /// Carries out `target enter data`, or the start of `target data`.
    ///
    /// # Safety
    /// Each item that is copied must be readable host memory.
    pub(crate) unsafe fn enter_data(
        &self,
        items: &[Item<'_>],
        scope: Scope,
        location: Location<'_>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the items.
        let entered = unsafe {
            self.enter(&mut self.table_for(items, Ticket::default()), items, scope, location)
        }?;
        // SAFETY: the caller vouches for the items.
        let copied = unsafe { self.transfer(entered.transfers, location) };
        self.settle(&mut lock(&self.table), &entered.busy);
        copied
    }

    /// Makes the items present in a table where none of them is busy.
    ///
    /// # Safety
    /// Each item that is copied must be readable host memory.
    pub(crate) unsafe fn enter<'a>(
        &self,
        table: &mut Table,
        items: &[Item<'a>],
        scope: Scope,
        location: Location<'_>,
    ) -> Result<Entered<'a>> {
        self.note_clauses(items, location);
        self.note_occasion(table, Occasion::Entry, items, false);
        let ticket = table.issue_ticket();
        if table.has_had_gaps {
            table.check_gaps(items)?;
        }
        let absent = self.absent_blocks(table, items, host_memory::is_readable)?;
        self.create(table, &absent, scope, location)?;
        let created: Vec<_> = absent.iter().map(|(range, _)| range.start).collect();

        table.note_rows(items, &created);
        match scope {
            Scope::Kernel => table.note_doubtful(items, &created),
            Scope::Block | Scope::Unstructured => table.note_members(items, &created),
        }
        table.regions += u64::from(scope == Scope::Kernel);
        let (mut plan, mut refilled, regions) = (Plan::default(), Vec::new(), table.regions);
        for item in items {
            let counted = table.counted_for(item, scope);
            let Some(mapping) = table.containing_mut(counted.unwrap_or(item.begin)) else {
                continue;
            };
            if counted.is_some() && !mapping.was_last_counted_by(ticket) {
                refilled
                    .extend(mapping.note_entry(item, scope, regions).then_some(mapping.host.start));
                mapping.count(ticket, |references| references + 1);
            }
            let is_new = created.binary_search(&mapping.host.start).is_ok()
                || refilled.contains(&mapping.host.start);
            mapping.sent.take_if(|_| !is_new);
            // SAFETY: the caller vouches for the items.
            let is_stale = item.size > 0 && unsafe { mapping.takes_descriptor(item) };
            let Modifiers { to, always, implicit, .. } = item.modifiers;
            let lacks_value = mapping.is_undefined && (to || implicit);
            if item.size > 0 && (to && (is_new || is_stale || always) || lacks_value) {
                item.check_not_null()?;
                mapping.is_undefined &= !always;
                plan.add(Direction::ToDevice, mapping, &item.range(), item.name);
            }
        }
        for item in items {
            attach(table, item, scope, &mut plan);
        }
        for &start in &created {
            write_remembered_pointers(table, start, &mut plan);
        }
        plan.note_fresh(&created);
        if !self.observers().is_empty() {
            self.announce(table, &created, items, location);
        }

        let mut busy: Vec<_> = plan.mappings().chain(created.iter().copied()).collect();
        busy.sort_unstable();
        busy.dedup();
        for &start in &busy {
            if let Some(mapping) = table.containing_mut(start) {
                mapping.busy_for = Some(ticket);
            }
        }
        let transfers = plan.into_transfers(table);
        // SAFETY: the caller vouches for the items.
        unsafe { table.note_sent(&transfers) };
        Ok(Entered { ticket, transfers, created, busy, unchanged: Vec::new(), is_held: false })
    }

    /// The ranges that need new storage, in order, each with the item that names it.
    /// `is_readable` tells whether an address is of the side that the items come from.
    pub(crate) fn absent_blocks<'i, 'a>(
        &self,
        table: &Table,
        items: &'i [Item<'a>],
        is_readable: fn(usize) -> bool,
    ) -> Result<Vec<(Range<usize>, &'i Item<'a>)>> {
        let mut absent = Vec::new();
        for Block { range, item } in self.blocks(table, items, is_readable)? {
            match table.overlapping(range.clone()).next() {
                Some(mapping) if mapping.contains(&range) => {}
                Some(mapping) => return Err(mapping.conflict(item, &range)),
                None => absent.push((range, item)),
            }
        }
        Ok(absent)
    }

    /// The ranges that the items need, in order and without overlap. Members of one structure keep
    /// their distances, and items that overlap share storage.
    fn blocks<'i, 'a>(
        &self,
        table: &Table,
        items: &'i [Item<'a>],
        is_readable: fn(usize) -> bool,
    ) -> Result<Vec<Block<'i, 'a>>> {
        let mut blocks: Vec<Block> = Vec::new();
        let mut structures: HashMap<usize, usize> = HashMap::new();
        for item in items.iter().filter(|item| !item.modifiers.with_siblings) {
            let Some(range) = self.storage_needed(table, item, is_readable)? else { continue };
            let index = match item.modifiers.member {
                true => *structures.entry(item.base).or_insert(blocks.len()),
                false => blocks.len(),
            };
            match blocks.get_mut(index) {
                Some(block) => block.range = hull(&block.range, &range),
                None => blocks.push(Block { range, item }),
            }
        }
        for item in items.iter().filter(|item| item.modifiers.with_siblings) {
            let Some(&index) = structures.get(&item.base) else { continue };
            let widened = hull(&blocks[index].range, &item.range());
            if table.overlapping(widened.clone()).next().is_none() {
                blocks[index].range = widened;
            }
        }
        blocks.sort_by_key(|block| (block.range.start, usize::MAX - block.range.end));
        blocks.dedup_by(|next, block| {
            // A flexible array member lies just past the end of its structure.
            let is_tail = next.item.modifiers.member
                && next.item.base == block.range.start
                && next.range.start < block.range.end + HOST_ALIGNMENT
                && table.overlapping(hull(&block.range, &next.range)).next().is_none();
            let overlaps = next.range.start < block.range.end || is_tail;
            if overlaps {
                block.range.end = block.range.end.max(next.range.end);
            }
            overlaps
        });
        Ok(blocks)
    }

    /// The part of an item that must have device storage, if any.
    fn storage_needed(
        &self,
        table: &Table,
        item: &Item<'_>,
        is_readable: fn(usize) -> bool,
    ) -> Result<Option<Range<usize>>> {
        let Some(mapping) = table.holding(item) else {
            if item.modifiers.in_place {
                self.share_host_memory()?;
            }
            // Inside `use_device_addr`, what a region maps unasked may be device memory too.
            let is_unasked =
                item.modifiers.implicit && item.size > 0 && item.check_not_null().is_ok();
            let is_elsewhere =
                || (item.modifiers.if_on_host || is_unasked) && !is_readable(item.begin);
            if item.modifiers.in_place || self.has_unified_memory() || is_elsewhere() {
                return Ok(None);
            }
            if item.modifiers.present && item.begin != 0 {
                return Err(item.absence());
            }
            return Ok((item.size > 0).then(|| item.range()));
        };
        if item.size == 0 {
            return Ok(None);
        }
        // Code reaches the whole item from one address, so only one part of it can be present.
        let is_in_one_mapping = table.overlapping(item.range()).nth(1).is_none();
        if mapping.contains(&item.range()) || (item.modifiers.implicit && is_in_one_mapping) {
            Ok(Some(mapping.clip(&item.range())))
        } else {
            Err(mapping.conflict(item, &item.range()))
        }
    }

    /// Tells observers of each new mapping and the items that it holds.
    fn announce(
        &self,
        table: &Table,
        created: &[usize],
        items: &[Item<'_>],
        location: Location<'_>,
    ) {
        let mut held = vec![Vec::new(); created.len()];
        for item in items.iter().filter(|item| item.size > 0) {
            let start = table.holding(item).map(|mapping| mapping.host.start);
            if let Some(Ok(index)) = start.map(|start| created.binary_search(&start)) {
                held[index].push(*item);
            }
        }
        let mappings = created.iter().filter_map(|&start| table.containing(start));
        for (mapping, items) in mappings.zip(held) {
            self.observers()
                .iter()
                .for_each(|observer| observer.mapped(self, mapping, &items, location));
        }
    }
}

fn hull(first: &Range<usize>, second: &Range<usize>) -> Range<usize> {
    first.start.min(second.start)..first.end.max(second.end)
}

fn write_remembered_pointers(table: &Table, start: usize, plan: &mut Plan<'_>) {
    let Some(mapping) = table.containing(start) else { return };
    for (&pointer, _) in mapping.attachments.iter().filter(|(_, value)| value.presumed) {
        plan.add(Direction::ToDevice, mapping, &(pointer..pointer + POINTER_SIZE), c"pointer");
    }
}

/// Attaches an item's base pointer, if both are present.
fn attach<'a>(table: &mut Table, item: &Item<'a>, scope: Scope, plan: &mut Plan<'a>) {
    let Some(pointer) = item.attached_pointer() else { return };
    let pointee =
        table.holding(item).map(|mapping| (mapping.host.start, mapping.translate(item.base)));
    let device_value = pointee.map_or(item.base as u64, |(_, address)| address);
    let attachment = Attachment { host_value: item.base, device_value, presumed: false };
    if let (Some((start, _)), Scope::Block | Scope::Unstructured) = (pointee, scope) {
        table.remember(pointer, start, attachment);
    }
    let storage = pointer..pointer + POINTER_SIZE;
    let Some(holder) = table.containing_mut(pointer).filter(|holder| holder.contains(&storage))
    else {
        return;
    };
    let changed = match pointee {
        Some(_) => {
            let before = holder.attachments.insert(pointer, attachment);
            before != Some(attachment)
        }
        // The pointer now leads to nothing on the device, so it takes the host's value again.
        None => holder.attachments.remove(&pointer).is_some(),
    };
    if changed {
        holder.is_undefined = false;
        plan.add(Direction::ToDevice, holder, &storage, item.name);
    }
    if let Some((start, _)) = pointee {
        table.expose(start);
    }
}
