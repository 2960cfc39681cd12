//! Queues a directive and leaves it running, if nothing that it does needs a wait.
//!
//! That holds for a small `target update`, and for a target region whose data is present or else is
//! small and not copied back. Such a region keeps its references until it is finished, but its new
//! mappings leave the table at once: to other directives it has come and gone.

use super::{HELD_MAPPING_BYTES, Region};
use crate::data::{Batch, LARGE_BLOCK, Scope, Table, Ticket};
use crate::device::Queue;
use crate::loader::Kernel;
use crate::{Device, Item, Location, Request, Result, lock};
use std::sync::Arc;
use warpline_abi::offload::Passing;
use warpline_cuda::{Buffer, Event};

/// Beyond this much pinned memory in use, directives wait for their turn.
const MOST_STAGED_BYTES: usize = 64 << 20;

/// What a queued directive needs until it has ended.
pub(crate) struct InFlight<'d> {
    device: &'d Device,
    batch: Batch<'d>,
    buffers: Vec<Arc<Buffer>>,
    /// For a target region: its kernel, and the starts of the mappings that it refers to.
    launch: Option<(Arc<Kernel>, Vec<usize>)>,
    pub(crate) writes_host: bool,
}

/// Where a directive is to be queued.
pub(crate) struct Turn<'a> {
    pub(crate) queue: &'a mut Queue,
    /// The points of other streams that it must follow.
    pub(crate) events: &'a [&'a Event],
    /// Whether the host's memory lacks what earlier directives are to write there.
    pub(crate) is_host_behind: bool,
}

impl Turn<'_> {
    fn begin(&self) -> Result<()> {
        Ok(self.events.iter().try_for_each(|event| self.queue.stream.follow(event))?)
    }
}

impl Device {
    pub(crate) fn may_start_early(&self) -> bool {
        self.observers().is_empty()
            && !self.is_cpu()
            && lock(&self.mirrors).is_empty()
            && lock(&self.staging).lent < MOST_STAGED_BYTES
    }

    /// # Safety
    /// As for [`Device::update`], until it is finished.
    pub(crate) unsafe fn start_update(
        &self,
        items: &[Item<'static>],
        location: Location<'static>,
        turn: Turn<'_>,
    ) -> Result<Option<InFlight<'_>>> {
        let mut table = lock(&self.table);
        let size = items.iter().map(|item| item.size).fold(0, usize::saturating_add);
        let must_wait = |item: &Item<'_>| {
            table.is_busy(item, Ticket::default()) || item.modifiers.to && turn.is_host_behind
        };
        if size > LARGE_BLOCK || items.iter().any(must_wait) {
            return Ok(None);
        }
        // SAFETY: the caller vouches for the items.
        let transfers = unsafe { self.plan_update(&mut table, items) }?;
        drop(table);
        let writes_host = items.iter().any(|item| item.modifiers.from);
        let mut batch = Batch::new(self, location);
        turn.begin()?;
        // SAFETY: the caller vouches for the items.
        unsafe { batch.queue(&turn.queue.stream, transfers) }?;
        Ok(Some(InFlight { device: self, batch, buffers: Vec::new(), launch: None, writes_host }))
    }

    /// If it starts the region, it leaves only the items that are to be released at its end.
    ///
    /// # Safety
    /// As for [`Device::run`], until it is finished.
    pub(crate) unsafe fn start_region(
        &self,
        mut region: Region<'_>,
        turn: Turn<'_>,
    ) -> Result<Option<InFlight<'_>>> {
        let kernel = self.kernel_of(&mut region)?;
        let copied = region.arguments.iter().filter(|it| it.passing == Passing::Copy);
        if kernel.needs_attendance() || copied.map(|it| it.size).sum::<usize>() > LARGE_BLOCK {
            return Ok(None);
        }
        let bindings = region.bind()?;
        let mut table = lock(&self.table);
        // SAFETY: the caller vouches for the items.
        if region.items.iter().any(|item| unsafe { table.lacks_descriptor(item) })
            || !self.can_enter_at_once(&table, region.items, turn.is_host_behind)?
        {
            return Ok(None);
        }
        // SAFETY: the caller vouches for the items.
        let (mut prepared, choice) =
            unsafe { self.prepare_launch(&mut table, &kernel, &mut region, &bindings) }?;
        let entered = &prepared.entered;
        let is_returned = |item: &Item<'_>| {
            let start = table.holding(item).filter(|_| item.size > 0).map(|it| it.host.start);
            item.modifiers.from
                && start.is_some_and(|it| {
                    entered.created.contains(&it) && !entered.unchanged.contains(&it)
                })
        };
        if region.items.iter().any(is_returned) {
            self.abandon(&mut table, region.items, region.location)?;
            prepared.buffers.into_iter().for_each(|buffer| self.pool.release(buffer));
            return Ok(None);
        }
        for start in prepared.entered.created.clone() {
            prepared.buffers.extend(self.withdraw(
                &mut table,
                start,
                &mut prepared.entered,
                &mut region,
            ));
        }
        let mut referred: Vec<_> =
            region.items.iter().filter_map(|it| table.counted_for(it, Scope::Kernel)).collect();
        referred.sort_unstable();
        referred.dedup();
        table.count_in_flight(&referred, 1);
        drop(table);

        turn.begin()?;
        let (queue, mut batch) = (turn.queue, Batch::new(self, region.location));
        // SAFETY: the caller vouches for the items.
        unsafe { batch.queue(&queue.stream, std::mem::take(&mut prepared.entered.transfers)) }?;
        let launch =
            self.finish_parameters(&choice, &mut region, &mut prepared, queue, &mut batch)?;
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.start_kernel(&queue.stream, &choice.kernel.function, &launch) }?;
        // A later launch on this stream may replace the scratch memory.
        let buffers = prepared.buffers.into_iter().chain(queue.scratch.clone()).collect();
        let (launch, writes_host) = (Some((kernel.clone(), referred)), self.shares_host_memory());
        Ok(Some(InFlight { device: self, batch, buffers, launch, writes_host }))
    }

    /// Whether entering changes no mapping that is there but for its count, and makes only small ones.
    fn can_enter_at_once(
        &self,
        table: &Table,
        items: &[Item<'_>],
        is_host_behind: bool,
    ) -> Result<bool> {
        if items.iter().any(|item| item.modifiers.always || table.is_busy(item, Ticket::default()))
        {
            return Ok(false);
        }
        let absent = self.absent_blocks(table, items, crate::host_memory::is_readable)?;
        let mut referred = items
            .iter()
            .filter_map(|item| table.containing(table.counted_for(item, Scope::Kernel)?));
        Ok(referred.all(|mapping| mapping.outlives_launches())
            && items.iter().all(|item| table.is_attached_already(item, !absent.is_empty()))
            && absent
                .iter()
                .all(|(range, _)| !is_host_behind && table.linked_address(range).is_none())
            && absent.iter().map(|(range, _)| range.len()).sum::<usize>() <= HELD_MAPPING_BYTES)
    }
}

impl InFlight<'_> {
    /// Waits for the point after the directive, and ends it.
    ///
    /// # Safety
    /// The request must be the one that was started.
    pub(crate) unsafe fn finish(mut self, request: &Request, end: &Event) -> Result<()> {
        let device = self.device;
        let outcome = end.synchronize();
        device.finish_output();
        outcome.map_err(|error| {
            let failure = match self.launch {
                Some(_) => device.kernel_failure(&error),
                None => self.batch.failure(&error),
            };
            let doubt = "a GPU does not say which kernel failed, so it may be that of a later `nowait` region";
            if device.is_simulated() { failure } else { failure.note(doubt) }.at(request.location)
        })?;
        self.batch.complete();
        self.buffers.into_iter().for_each(|buffer| device.pool.release(buffer));
        let Some((_, referred)) = self.launch else { return Ok(()) };
        lock(&device.table).count_in_flight(&referred, -1);
        // SAFETY: whoever started the request vouched for its items.
        unsafe { request.end_data(device) }
    }
}
