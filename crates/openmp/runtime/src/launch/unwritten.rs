//! Spares the copies of what a kernel is proved not to write, or not to touch.
//!
//! The proofs are about an argument. They hold for its mapping if this launch makes that, and no
//! other argument or pointer leads to it.

use super::versions::Data;
use super::{Prepared, Region};
use crate::Device;
use crate::data::{Entered, Table};
use crate::loader::Kernel;
use std::sync::Arc;
use warpline_abi::offload::Passing;
use warpline_cuda::Buffer;

impl Device {
    /// `version` is the one of `kernel` that is to be launched.
    pub(super) fn spare_copies(
        &self,
        table: &mut Table,
        [kernel, version]: [&Kernel; 2],
        region: &mut Region<'_>,
        bindings: &[Option<usize>],
        prepared: &mut Prepared,
    ) {
        // The checker follows every byte, and a region of reverse offload may write any.
        if self.is_checked() || kernel.calls_host() {
            return;
        }
        prepared.unread_arguments = version.facts.unread_arguments;
        let unwritten = prepared.unread_arguments
            | version.facts.read_only_arguments
            | kernel.facts.read_only_arguments;
        let data = Data { table, entered: &prepared.entered, items: region.items, bindings };
        let mut found = Vec::new();
        for (index, argument) in region.arguments.iter().enumerate() {
            if has_bit(unwritten, index)
                && let Some(mapping) = data.own_mapping(index, argument)
            {
                found.push((mapping.host.clone(), prepared.is_unread(index)));
            }
        }
        for (host, is_unread) in found {
            let entered = &mut prepared.entered;
            if is_unread {
                entered.transfers.retain(|transfer| !host.contains(&transfer.host.start));
                prepared.buffers.extend(self.withdraw(table, host.start, entered, region));
            } else {
                entered.unchanged.push(host.start);
            }
        }
    }

    /// Takes a new mapping out of the table, and its items out of the region. Returns its storage.
    pub(super) fn withdraw(
        &self,
        table: &mut Table,
        start: usize,
        entered: &mut Entered<'_>,
        region: &mut Region<'_>,
    ) -> Option<Arc<Buffer>> {
        region.items.retain(|item| table.holding(item).is_none_or(|it| it.host.start != start));
        entered.created.retain(|&it| it != start);
        entered.busy.retain(|&it| it != start);
        self.take_storage(table, start, region.location)
    }
}

impl Prepared {
    pub(super) fn is_unread(&self, argument: usize) -> bool {
        has_bit(self.unread_arguments, argument)
    }
}

/// Exposes each mapping that the kernel gets the address of, unless it only reads through that.
pub(crate) fn expose_written(
    table: &mut Table,
    read_only_arguments: u64,
    region: &Region<'_>,
    bindings: &[Option<usize>],
) {
    let is_read_only = |index: usize| has_bit(read_only_arguments, index);
    let written =
        bindings.iter().enumerate().filter(|it| !is_read_only(it.0)).filter_map(|it| *it.1);
    let copies = region.arguments.iter().filter(|it| it.passing == Passing::Copy);
    let is_in_copy =
        |at: usize| copies.clone().any(|it| (it.address..it.address + it.size).contains(&at));
    let captured = region.items.iter().filter(|item| item.base_pointer.is_some_and(is_in_copy));
    for item in written.map(|index| &region.items[index]).chain(captured) {
        if let Some(start) = table.holding(item).map(|mapping| mapping.host.start) {
            table.expose(start);
        }
    }
}

fn has_bit(bits: u64, index: usize) -> bool {
    bits.checked_shr(index as u32).is_some_and(|bits| bits & 1 == 1)
}
