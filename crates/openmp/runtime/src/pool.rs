//! Device memory, with freed blocks kept for reuse.
//!
//! The driver's allocation and release each cost far more than a launch, and a release also waits
//! for the whole device, so a directive in a loop should reach neither after its first time.

use crate::lock;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use warpline_cuda::{Buffer, Context, sys};

const SMALLEST_BLOCK: usize = 256;

pub(crate) struct Pool {
    context: Context,
    /// The most bytes that unused blocks may hold. Zero turns reuse off.
    capacity: usize,
    /// What is done to a block before it is kept.
    retire: fn(&Buffer),
    unused: Mutex<Unused>,
}

#[derive(Default)]
struct Unused {
    by_size: HashMap<usize, Vec<Buffer>>,
    bytes: usize,
}

impl Pool {
    pub(crate) fn new(context: Context, capacity: usize, retire: fn(&Buffer)) -> Self {
        Self { context, capacity, retire, unused: Mutex::default() }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.capacity > 0
    }

    pub(crate) fn allocate(&self, size: usize) -> warpline_cuda::Result<Buffer> {
        let rounded = self.block_size(size);
        {
            let mut unused = lock(&self.unused);
            if let Some(buffer) = unused.by_size.get_mut(&rounded).and_then(Vec::pop) {
                unused.bytes -= rounded;
                return Ok(buffer);
            }
        }
        match self.context.allocate(rounded) {
            Err(error) if error.status == sys::CUDA_ERROR_OUT_OF_MEMORY && self.is_on() => {
                self.release_unused();
                self.context.allocate(size)
            }
            result => result,
        }
    }

    /// Takes back a block that no queued work uses.
    pub(crate) fn recycle(&self, buffer: Buffer) {
        let size = buffer.size();
        if size > self.capacity || size != self.block_size(size) {
            return;
        }
        (self.retire)(&buffer);
        let mut unused = lock(&self.unused);
        if unused.bytes + size > self.capacity {
            // Sizes that the program has stopped asking for would otherwise stay for ever.
            *unused = Unused::default();
        }
        unused.bytes += size;
        unused.by_size.entry(size).or_default().push(buffer);
    }

    /// Takes back a shared block, if this was its last user.
    pub(crate) fn release(&self, buffer: Arc<Buffer>) {
        if let Some(buffer) = Arc::into_inner(buffer) {
            self.recycle(buffer);
        }
    }

    pub(crate) fn release_unused(&self) {
        *lock(&self.unused) = Unused::default();
    }

    /// Rounds up by at most an eighth, so that requests of nearly one size share blocks.
    fn block_size(&self, size: usize) -> usize {
        if size > self.capacity {
            return size;
        }
        let step = (size.next_power_of_two() / 16).max(SMALLEST_BLOCK);
        size.max(1).next_multiple_of(step)
    }
}
