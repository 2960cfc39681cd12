//! The device data environment: which host memory has storage on a device, and the copies between.
//!
//! Each operation has two steps. Under the table's lock it changes the mappings and plans its
//! transfers, touching no device. Then it runs the transfers with the lock released, so that other
//! threads can launch and copy meanwhile. A mapping is *busy* between the steps, and an operation
//! that needs a busy mapping waits before it changes anything, so no two ever wait for each other.

mod batch;
mod components;
mod descriptors;
mod enter;
mod exit;
mod gaps;
mod grouping;
mod item;
mod known;
mod members;
mod routines;
mod storage;
mod table;
mod transfer;
mod unchanged;
mod update;

pub(crate) use batch::{Batch, JUNK, LARGE_BLOCK, Staging};
pub(crate) use enter::{Entered, Scope};
pub use item::{Item, Modifiers};
pub use table::Mapping;
pub(crate) use table::{Attachment, Lifetime, POINTER_SIZE, Table, Ticket};
pub(crate) use transfer::Plan;
pub use transfer::{Direction, Transfer};

use crate::{Device, lock};
use std::sync::{MutexGuard, PoisonError};

impl Device {
    /// Locks the table once no item needs a busy mapping. `ticket` is that of an operation already
    /// under way, whose own busy mappings do not count.
    pub(crate) fn table_for(&self, items: &[Item<'_>], ticket: Ticket) -> MutexGuard<'_, Table> {
        let mut table = lock(&self.table);
        while items.iter().any(|item| table.is_busy(item, ticket)) {
            table.waiters += 1;
            table = self.table_settled.wait(table).unwrap_or_else(PoisonError::into_inner);
            table.waiters -= 1;
        }
        table
    }

    /// Lets other operations use the mappings that start at these addresses.
    pub(crate) fn settle(&self, table: &mut Table, starts: &[usize]) {
        for &start in starts {
            if let Some(mapping) = table.containing_mut(start) {
                mapping.busy_for = None;
            }
        }
        if table.waiters > 0 {
            self.table_settled.notify_all();
        }
    }
}
