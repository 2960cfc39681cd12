//! Runs transfers through pinned memory.
//!
//! The device copies pinned memory by itself and at the bus's full rate, while the driver makes the
//! host wait for any other. So bytes pass through a few blocks in turn: the host fills or empties
//! one while the device works on the others. One thread cannot keep up with the bus, so several
//! share a large transfer.

use super::grouping::{self, Area};
use super::{Direction, Transfer};
use crate::{Device, Error, Location, Result, host_memory, lock};
use std::collections::VecDeque;
use std::sync::Mutex;
use warpline_cuda::{Event, PinnedWords, Stream};

const SMALL_BLOCK: usize = 64 << 10;
pub(crate) const LARGE_BLOCK: usize = 1 << 20;
const BLOCKS_IN_TURN: usize = 4;
/// The least that repays starting a thread.
const BYTES_PER_THREAD: usize = 8 << 20;
const MOST_THREADS: usize = 8;
const ALIGNMENT: usize = 64;
/// What the gaps between new mappings get, so that a missing `to` never finds a value by luck.
pub(crate) const JUNK: u8 = 0xcd;

/// A device's pinned blocks. Pinning is slow, so none is ever given back.
#[derive(Default)]
pub(crate) struct Staging {
    idle: Vec<PinnedWords>,
    /// The bytes of the others.
    pub(crate) lent: usize,
}

/// A block, and the copies that use it.
struct Stage<'a> {
    block: PinnedWords,
    used: usize,
    /// What the host is to get once they are done, each with its offset.
    arrivals: Vec<(usize, Transfer<'a>)>,
    /// The point after them, once the block is full.
    passed: Option<Event>,
}

impl Stage<'_> {
    /// # Safety
    /// No copy of these bytes may be under way.
    unsafe fn bytes(&mut self, offset: usize, size: usize) -> &mut [u8] {
        assert!(offset + size <= self.block.size());
        // SAFETY: the range is in the block, which is this stage's alone.
        unsafe { std::slice::from_raw_parts_mut(self.block.start().add(offset), size) }
    }
}

/// Copies queued on one stream. Dropped before it is complete, as after an error, it frees its blocks.
pub(crate) struct Batch<'a> {
    device: &'a Device,
    location: Location<'a>,
    stages: VecDeque<Stage<'a>>,
    /// What a failed wait is blamed on, if there is anything to wait for.
    first: Option<Transfer<'a>>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(device: &'a Device, location: Location<'a>) -> Self {
        Self { device, location, stages: VecDeque::new(), first: None }
    }

    /// Transfers of up to [`LARGE_BLOCK`] in all follow the stream's work. Larger ones may pass it.
    ///
    /// # Safety
    /// Each transfer's host range must be readable until the batch is finished, and writable too if
    /// it comes from the device and is not a constant of the program.
    pub(crate) unsafe fn queue(
        &mut self,
        stream: &Stream,
        mut transfers: Vec<Transfer<'a>>,
    ) -> Result<()> {
        // An implicit `tofrom` names constants too. The device cannot have changed them.
        let mut constants = host_memory::Constants::default();
        transfers
            .retain(|it| it.direction == Direction::ToDevice || !constants.hold(it.host.start));
        let (device, location) = (self.device, self.location);
        if device.observers().is_empty() {
            // SAFETY: the caller vouches for the host ranges.
            return unsafe { self.queue_unobserved(stream, transfers) };
        }
        for transfer in transfers {
            let observers = || device.observers().iter();
            let copy = crate::observer::Copying { device, stream, transfer: &transfer, location };
            observers().try_for_each(|it| it.before_copy(&copy))?;
            // SAFETY: the caller vouches for the host range.
            unsafe { self.queue_unobserved(stream, vec![transfer.clone()]) }?;
            self.finish(stream)?;
            observers().try_for_each(|it| it.after_copy(&copy))?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Batch::queue`], and no destination may be a constant.
    pub(crate) unsafe fn queue_unobserved(
        &mut self,
        stream: &Stream,
        transfers: Vec<Transfer<'a>>,
    ) -> Result<()> {
        let mut parts = Vec::with_capacity(transfers.len());
        for transfer in transfers {
            if transfer.host.len() <= LARGE_BLOCK {
                parts.push(transfer);
            } else if self.is_pinned(&transfer) {
                let span = Area::Span { start: transfer.device, size: transfer.host.len() };
                // SAFETY: the caller vouches for the host range.
                unsafe { self.start(stream, &transfer, span, transfer.host.start as *mut u8) }?;
            } else {
                parts.extend(transfer.parts(LARGE_BLOCK));
            }
        }
        grouping::sort(&mut parts);
        let size: usize = parts.iter().map(|part| part.host.len()).sum();
        let block_size = if size > SMALL_BLOCK { LARGE_BLOCK } else { SMALL_BLOCK };
        let rest = Mutex::new(&parts[..]);
        let (device, location) = (self.device, self.location);
        // SAFETY: the caller vouches for the host ranges, and each part goes to one thread.
        let work =
            |batch: &mut Self, stream: &Stream| unsafe { batch.stage(stream, &rest, block_size) };
        if size < 2 * BYTES_PER_THREAD {
            return work(self, stream);
        }
        let help = || {
            let (queue, mut batch) = (device.take_queue()?, Self::new(device, location));
            work(&mut batch, &queue.stream)?;
            batch.finish(&queue.stream)
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..(size / BYTES_PER_THREAD).min(MOST_THREADS).min(cores))
                .map_while(|_| std::thread::Builder::new().spawn_scoped(scope, help).ok())
                .collect();
            work(self, stream)?;
            let mut outcomes = helpers.into_iter().map(|helper| helper.join());
            outcomes.try_for_each(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn is_pinned(&self, transfer: &Transfer<'_>) -> bool {
        let ends = [transfer.host.start, transfer.host.end - 1];
        transfer.is_verbatim() && ends.into_iter().all(|end| self.device.context.is_pinned(end))
    }

    /// Takes transfers from `rest` and queues them, until there are none.
    ///
    /// # Safety
    /// As for [`Batch::queue_unobserved`].
    unsafe fn stage(
        &mut self,
        stream: &Stream,
        rest: &Mutex<&[Transfer<'a>]>,
        block_size: usize,
    ) -> Result<()> {
        let take = || {
            let mut rest = lock(rest);
            let (area, count) = rest.first().map(|_| Area::of_first(&rest, LARGE_BLOCK))?;
            Some((area, rest.split_off(..count)?))
        };
        while let Some((area, members)) = take() {
            let stage = self.room(stream, area.size(), block_size)?;
            let start = stage.used;
            stage.used = (start + area.size()).next_multiple_of(ALIGNMENT);
            let placed = members.iter().enumerate().map(|(index, it)| (area.offset(index, it), it));
            if members[0].direction == Direction::FromDevice {
                stage.arrivals.extend(placed.map(|(offset, it)| (start + offset, it.clone())));
            } else {
                // SAFETY: no copy has been given these bytes yet.
                let (bytes, mut filled) = (unsafe { stage.bytes(start, area.size()) }, 0);
                for (offset, member) in placed {
                    bytes[filled..offset].fill(JUNK);
                    filled = offset + member.host.len();
                    // SAFETY: the caller vouches for the host range.
                    unsafe { member.gather(&mut bytes[offset..filled]) };
                }
            }
            let staged = stage.block.start().wrapping_add(start);
            // SAFETY: the stage is kept until its copies have been waited for.
            unsafe { self.start(stream, &members[0], area, staged) }?;
        }
        Ok(())
    }

    /// # Safety
    /// `host` must be valid for the area's bytes until the stream has been waited for.
    unsafe fn start(
        &mut self,
        stream: &Stream,
        first: &Transfer<'a>,
        area: Area,
        host: *mut u8,
    ) -> Result<()> {
        self.first.get_or_insert_with(|| first.clone());
        // SAFETY: the caller vouches for the host's side.
        let started = unsafe {
            match (first.direction, area) {
                (Direction::ToDevice, Area::Span { start, size }) => {
                    stream.start_write(start, host, size)
                }
                (Direction::FromDevice, Area::Span { start, size }) => {
                    stream.start_read(host, start, size)
                }
                (Direction::ToDevice, Area::Rows(rows)) => stream.start_write_rows(rows, host),
                (Direction::FromDevice, Area::Rows(rows)) => stream.start_read_rows(host, rows),
            }
        };
        started.map_err(|error| first.failure(&error))
    }

    /// The last stage, once it has `size` bytes free.
    fn room(&mut self, stream: &Stream, size: usize, block_size: usize) -> Result<&mut Stage<'a>> {
        let has_room = |stage: &Stage<'_>| stage.used + size <= stage.block.size();
        if !self.stages.back().is_some_and(has_room) {
            if let Some(full) = self.stages.back_mut() {
                full.passed = Some(stream.mark()?);
            }
            if self.stages.len() == BLOCKS_IN_TURN {
                self.retire_oldest()?;
            }
            let block =
                self.take_block(if size > block_size { LARGE_BLOCK } else { block_size })?;
            self.stages.push_back(Stage { block, used: 0, arrivals: Vec::new(), passed: None });
        }
        Ok(self.stages.back_mut().expect("a stage has room or was just added"))
    }

    fn take_block(&self, size: usize) -> Result<PinnedWords> {
        let mut staging = lock(&self.device.staging);
        staging.lent += size;
        if let Some(index) = staging.idle.iter().rposition(|block| block.size() == size) {
            return Ok(staging.idle.swap_remove(index));
        }
        drop(staging);
        let pinned = self.device.context.allocate_pinned(size / size_of::<u64>());
        pinned.map_err(|error| Error::driver("cannot pin host memory for copies", &error))
    }

    fn retire_oldest(&mut self) -> Result<()> {
        let Some(stage) = self.stages.pop_front() else { return Ok(()) };
        if let Some(passed) = &stage.passed {
            passed.synchronize().map_err(|error| self.failure(&error))?;
        }
        self.deliver(stage);
        Ok(())
    }

    /// Ends a stage whose copies are done.
    fn deliver(&self, mut stage: Stage<'a>) {
        for (offset, transfer) in std::mem::take(&mut stage.arrivals) {
            // SAFETY: the copy is done, and whoever queued it vouched that the range is writable.
            unsafe { transfer.scatter(stage.bytes(offset, transfer.host.len())) };
        }
        let mut staging = lock(&self.device.staging);
        staging.lent -= stage.block.size();
        staging.idle.push(stage.block);
    }

    pub(crate) fn failure(&self, error: &warpline_cuda::Error) -> Error {
        self.first.as_ref().map_or_else(|| error.clone().into(), |first| first.failure(error))
    }

    /// Waits for the queued copies, if there are any, and ends them.
    pub(crate) fn finish(&mut self, stream: &Stream) -> Result<()> {
        while self.stages.len() > 1 && !self.stages[0].arrivals.is_empty() {
            self.retire_oldest()?;
        }
        if self.first.is_some() {
            stream.synchronize().map_err(|error| self.failure(&error))?;
        }
        self.complete();
        Ok(())
    }

    /// Ends the queued copies, once the stream has passed them.
    pub(crate) fn complete(&mut self) {
        self.first = None;
        while let Some(stage) = self.stages.pop_front() {
            self.deliver(stage);
        }
    }
}

impl Device {
    /// Runs transfers and waits for them.
    ///
    /// # Safety
    /// As for [`Batch::queue`].
    pub(crate) unsafe fn transfer(
        &self,
        transfers: Vec<Transfer<'_>>,
        location: Location<'_>,
    ) -> Result<()> {
        if transfers.is_empty() {
            return Ok(());
        }
        let (queue, mut batch) = (self.take_queue()?, Batch::new(self, location));
        // SAFETY: the caller vouches for the host ranges.
        unsafe { batch.queue(&queue.stream, transfers) }?;
        batch.finish(&queue.stream)
    }
}
