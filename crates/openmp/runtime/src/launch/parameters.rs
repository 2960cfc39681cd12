//! The parameters of a launch that depend on its stream: the runtime's own, and private copies.

use super::stacks::{SharingStacks, Sizes};
use super::versions::Choice;
use super::{Argument, Launch, Prepared, Region, Shape, Wishes};
use crate::data::{Batch, Direction};
use crate::device::Queue;
use crate::loader::Kernel;
use crate::{Bytes, Device, Error, Result, Transfer};
use std::sync::Arc;
use warpline_abi::image::{Extra, ZEROED_SCRATCH_BYTES};
use warpline_abi::mailbox;
use warpline_abi::offload::Passing;
use warpline_cuda::Stream;

impl Device {
    /// Gives a launch the parameters that depend on its stream.
    pub(super) fn finish_parameters<'a>(
        &self,
        choice: &'a Choice<'_>,
        region: &'a mut Region<'_>,
        prepared: &'a mut Prepared,
        queue: &mut Queue,
        batch: &mut Batch<'_>,
    ) -> Result<Launch<'a>> {
        let (kernel, shape) = (choice.kernel, choice.shape);
        self.add_extras(
            &mut prepared.parameters,
            queue,
            kernel,
            shape,
            choice.sizes,
            &region.wishes,
        )?;
        prepared.parameters.extend(&choice.precomputed);
        self.send_private_copies(&queue.stream, batch, region.arguments, prepared)?;
        Ok(Launch {
            location: region.location,
            kernel: &kernel.facts.name,
            shape,
            team_memory: region.wishes.team_memory,
            arguments: region.arguments,
            parameters: &prepared.parameters,
        })
    }

    /// Adds the parameters that follow the region's own.
    pub(super) fn add_extras(
        &self,
        parameters: &mut Vec<u64>,
        queue: &mut Queue,
        kernel: &Kernel,
        shape: Shape,
        sizes: Sizes,
        wishes: &Wishes,
    ) -> Result<()> {
        let settings = &self.shared.settings;
        let stacks = SharingStacks::new(&kernel.facts, shape, settings.sharing_stack_size);
        for &extra in &kernel.facts.extras {
            parameters.push(match extra {
                Extra::Scratch => self.scratch(queue, kernel, shape, stacks)?,
                Extra::Mailbox => match &queue.mailbox {
                    Some(mailbox) => mailbox.address(),
                    None => queue
                        .mailbox
                        .insert(self.context.allocate_pinned(mailbox::WORDS)?)
                        .address(),
                },
                Extra::TeamStack => stacks.team,
                Extra::ThreadStack => stacks.thread,
                Extra::StackPool => self.stack_pool(queue, sizes, shape)?,
                Extra::StackLimit => sizes.private_limit(settings.stack_size),
                Extra::SharingStackLimit => stacks.limit,
                Extra::MostThreads => match wishes.thread_limit {
                    0 => self.capacity.most_threads.into(),
                    limit => limit.min(self.capacity.most_threads.into()),
                },
                Extra::ThreadLimit => match wishes.thread_limit {
                    0 => shape.threads.into(),
                    limit => limit.min(kernel.most_threads.into()),
                },
                Extra::DeviceNumber => self.number() as u64,
                Extra::DeviceCount => self.shared.device_count as u64,
            });
        }
        Ok(())
    }

    /// The address of this launch's scratch memory, which stays with the stream for the next one.
    fn scratch(
        &self,
        queue: &mut Queue,
        kernel: &Kernel,
        shape: Shape,
        stacks: SharingStacks,
    ) -> Result<u64> {
        let per_team = (stacks.thread.saturating_mul(shape.threads.into()))
            .saturating_add(stacks.team)
            .saturating_add(kernel.facts.scratch_per_team);
        let size = per_team.saturating_mul(shape.teams.into()).saturating_add(ZEROED_SCRATCH_BYTES);
        let size = size as usize;
        if let Some(buffer) = queue.scratch.as_ref().filter(|buffer| buffer.size() >= size) {
            return Ok(buffer.address());
        }
        queue.scratch = None;
        let buffer = self.pool.allocate(size).map_err(|error| {
            let doing = format!("cannot get {} for the work of {} teams", Bytes(size), shape.teams);
            Error::driver(doing, &error).help("ask for fewer, with `num_teams`")
        })?;
        self.set_aside(&buffer);
        queue.stream.start_fill(buffer.address(), 0, ZEROED_SCRATCH_BYTES as usize)?;
        Ok(queue.scratch.insert(Arc::new(buffer)).address())
    }

    /// Queues the copying of firstprivate aggregates, and points their parameters at the copies.
    fn send_private_copies(
        &self,
        stream: &Stream,
        batch: &mut Batch<'_>,
        arguments: &mut [Argument],
        prepared: &mut Prepared,
    ) -> Result<()> {
        let mut transfers = Vec::new();
        for (index, argument) in arguments.iter_mut().enumerate() {
            if argument.passing != Passing::Copy || prepared.is_unread(index) {
                continue;
            }
            let (name, bytes) = (argument.name, argument.copy_mut());
            let buffer = self.pool.allocate(bytes.len()).map_err(|error| {
                Error::driver(
                    format!("cannot copy `{}` to the device", name.to_string_lossy()),
                    &error,
                )
            })?;
            self.set_aside(&buffer);
            let host = bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len();
            let transfer = Transfer::plain(Direction::ToDevice, host, buffer.address(), name);
            transfers.extend((!bytes.is_empty()).then(|| transfer.within(buffer.address())));
            prepared.parameters[index] = buffer.address();
            prepared.buffers.push(Arc::new(buffer));
        }
        // SAFETY: the arguments keep their bytes until the region has ended.
        unsafe { batch.queue_unobserved(stream, transfers) }
    }
}
