//! The memory for a launch's stacks, and the limit that large private copies put on its shape.

use super::shape::{Shape, Wishes, resident_threads};
use crate::device::{Capacity, Queue};
use crate::{Bytes, Device, Error, Result};
use warpline_abi::formula::Formula;
use warpline_abi::image::{Division, KernelFacts, UNBOUNDED};
use warpline_abi::stack::{FIRST_BLOCK_BYTES, FOOTER_BYTES, MOST_RESERVE_PAGES, PAGE_BYTES};
use warpline_cuda::{Buffer, sys};

/// What the first blocks of a launch's sharing stacks may take in all, where their size is ours to choose.
const SHARING_STACK_BUDGET: u64 = 64 << 20;
/// How far a thread's private stack may grow beyond what was foreseen. A host thread has 8 MiB.
const PRIVATE_STACK_LIMIT: u64 = 16 << 20;
const LEAST_COMMON_BYTES: u64 = 256 << 20;
const LEAST_RESERVE_BYTES: u64 = 512 << 20;
/// The shares of the device's memory that the two parts of the pool may take.
const COMMON_SHARE: u64 = 16;
const RESERVE_SHARE: u64 = 4;
/// Every copy of a reduced array is cleared and folded, so more of them pay only in a long loop.
const LEAST_COPY_BUDGET: u64 = 128 << 20;
const COPY_BYTES_PER_ITERATION: u64 = 64;

/// The first blocks of the stacks for locals that other threads can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SharingStacks {
    pub(crate) team: u64,
    pub(crate) thread: u64,
    /// How far each may grow.
    pub(crate) limit: u64,
}

impl SharingStacks {
    /// `setting` is the size that the user gives each stack that the compiler could not bound.
    pub(crate) fn new(facts: &KernelFacts, shape: Shape, setting: Option<usize>) -> Self {
        let size = |needed, stacks: u64, least, most| match (needed, setting) {
            (UNBOUNDED, Some(bytes)) => (bytes as u64).saturating_add(FOOTER_BYTES + 15) & !15,
            (UNBOUNDED, None) => (SHARING_STACK_BUDGET / stacks).clamp(least, most) & !15,
            (bytes, _) => bytes,
        };
        let teams = u64::from(shape.teams);
        SharingStacks {
            team: size(facts.team_stack, teams, 16 << 10, 1 << 20),
            thread: size(facts.thread_stack, teams * u64::from(shape.threads), 1 << 10, 16 << 10),
            limit: if setting.is_some() { 0 } else { u64::MAX },
        }
    }
}

/// What can be told before a launch of the memory that each of its threads will take.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    /// Of the stacks that grow, and the part of that which is the same in every launch.
    stack: u64,
    fixed_stack: u64,
    /// In copies of reduced arrays.
    copies: u64,
    /// In sharing stacks that the compiler has bounded: for the thread, and for its team.
    thread_sharing: u64,
    team_sharing: u64,
    capacity: Capacity,
}

impl Sizes {
    pub(crate) fn new(
        facts: &KernelFacts,
        evaluate: impl Fn(&Formula) -> Option<u64>,
        capacity: Capacity,
    ) -> Self {
        let sum = |sizes: &[Formula]| {
            sizes
                .iter()
                .filter_map(&evaluate)
                .filter(|&it| it as i64 > 0)
                .fold(0, u64::saturating_add)
        };
        let bounded = |bytes| if bytes == UNBOUNDED { 0 } else { bytes };
        Sizes {
            stack: sum(&facts.array_bytes).saturating_add(facts.fixed_stack),
            fixed_stack: facts.fixed_stack,
            copies: sum(&facts.copy_bytes),
            thread_sharing: bounded(facts.thread_stack),
            team_sharing: bounded(facts.team_stack),
            capacity,
        }
    }

    pub(crate) fn private_limit(&self, setting: Option<usize>) -> u64 {
        match setting {
            Some(bytes) => (bytes as u64).saturating_add(self.fixed_stack),
            None => PRIVATE_STACK_LIMIT.saturating_add(self.stack),
        }
    }

    /// The threads of the whole launch whose copies are worth their cost.
    fn affordable_threads(&self, wishes: &Wishes) -> u64 {
        if self.copies <= FIRST_BLOCK_BYTES {
            return u64::MAX;
        }
        let earned = wishes.iterations.unwrap_or(0).saturating_mul(COPY_BYTES_PER_ITERATION);
        earned.max(LEAST_COPY_BUDGET).min(self.capacity.memory / COMMON_SHARE) / self.copies
    }

    /// Lowers the size of a team that the program has left open, and one whose memory cannot be had.
    pub(crate) fn fit_threads(&self, facts: &KernelFacts, wishes: &Wishes, threads: u32) -> u32 {
        if facts.threads_are_teams && wishes.teams > 0 {
            return threads;
        }
        let is_open = wishes.threads == 0 && wishes.thread_limit == 0 && facts.most_threads == 0;
        let each = self.copies.max(self.fixed_stack).saturating_add(self.thread_sharing);
        let mut most = self.capacity.memory / RESERVE_SHARE / 2 / each.max(1);
        if is_open {
            let teams = if facts.division == Division::OneTeam { 1 } else { wishes.teams.max(1) };
            most = most.min(self.affordable_threads(wishes) / teams);
        }
        let warp = u64::from(self.capacity.warp_size);
        match most {
            _ if most >= threads.into() => threads,
            _ if most >= warp => (most / warp * warp) as u32,
            _ => most.max(1) as u32,
        }
    }

    /// Lowers a number of teams that the program has left open.
    pub(crate) fn fit_teams(&self, wishes: &Wishes, shape: Shape) -> Shape {
        if wishes.teams > 0 {
            return shape;
        }
        let threads = u64::from(shape.threads);
        let sharing = self.thread_sharing.saturating_mul(threads).saturating_add(self.team_sharing);
        let most = (self.affordable_threads(wishes) / threads)
            .min(self.capacity.memory / COMMON_SHARE / sharing.max(1));
        Shape { teams: most.clamp(1, shape.teams.into()) as u32, ..shape }
    }

    /// The common part serves all threads that run at once, and the reserve one team with room to spare.
    fn pool_pages(&self, shape: Shape, setting: Option<usize>) -> PoolPages {
        let (memory, resident_threads) = (self.capacity.memory, resident_threads(&self.capacity));
        let threads = u64::from(shape.threads);
        let running = (threads * u64::from(shape.teams)).min(resident_threads);
        // An array that cannot be had is unlikely to be reached.
        let is_served = self.stack > FIRST_BLOCK_BYTES
            && self.stack.saturating_mul(threads) <= memory / RESERVE_SHARE;
        let each = if is_served { self.stack + PAGE_BYTES } else { 0 };
        let common = (each * running).max(LEAST_COMMON_BYTES).min(memory / COMMON_SHARE);
        let reserve = (each.max(setting.unwrap_or(0) as u64).saturating_mul(2 * threads))
            .max(LEAST_RESERVE_BYTES)
            .min(memory / RESERVE_SHARE);
        PoolPages {
            common: common / PAGE_BYTES,
            reserve: (reserve / PAGE_BYTES).min(MOST_RESERVE_PAGES),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct PoolPages {
    common: u64,
    reserve: u64,
}

impl PoolPages {
    fn bytes(self) -> usize {
        ((1 + self.common + self.reserve) * PAGE_BYTES) as usize
    }
}

/// The memory from which the stacks of one stream's launches grow.
pub(crate) struct StackPool {
    buffer: Buffer,
    /// What was asked for. A full device gave less.
    wanted: PoolPages,
}

impl Device {
    /// The address of this launch's pool, which stays with the stream for the next one.
    pub(super) fn stack_pool(&self, queue: &mut Queue, sizes: Sizes, shape: Shape) -> Result<u64> {
        let mut wanted = sizes.pool_pages(shape, self.shared.settings.stack_size);
        if let Some(StackPool { buffer, wanted: before }) = &queue.stack_pool {
            if wanted.common <= before.common && wanted.reserve <= before.reserve {
                return Ok(buffer.address());
            }
            wanted.common = wanted.common.max(before.common);
            wanted.reserve = wanted.reserve.max(before.reserve);
            queue.stream.synchronize()?;
            queue.stack_pool = None;
        }
        let mut pages = wanted;
        let buffer = loop {
            match self.pool.allocate(pages.bytes()) {
                Ok(buffer) => break buffer,
                Err(error)
                    if error.status == sys::CUDA_ERROR_OUT_OF_MEMORY && pages.reserve > 0 =>
                {
                    pages = PoolPages { common: pages.common / 4, reserve: pages.reserve / 2 };
                }
                Err(error) => {
                    let doing = format!("cannot get {} for stacks", Bytes(pages.bytes()));
                    return Err(Error::driver(doing, &error));
                }
            }
        };
        self.set_aside(&buffer);
        let header = [0, 0, pages.common, pages.reserve].map(u64::to_le_bytes);
        queue.stream.write(buffer.address(), header.as_flattened())?;
        Ok(queue.stack_pool.insert(StackPool { buffer, wanted }).buffer.address())
    }
}

#[cfg(test)]
mod tests {
    use super::super::shape::tests::CAPACITY;
    use super::*;

    /// The shape that 1,000 teams of 256 threads come to, with copies of this many `double`s.
    fn fitted(length: u64, wishes: Wishes) -> (u32, u32) {
        let copy_bytes = vec![Formula::from(8 * length)];
        let facts = KernelFacts { copy_bytes, ..KernelFacts::new("k", Division::Threads) };
        let sizes = Sizes::new(&facts, |it| it.evaluate(|_| None), CAPACITY);
        let threads = sizes.fit_threads(&facts, &wishes, 256);
        let shape = sizes.fit_teams(&wishes, Shape { teams: 1000, threads });
        (shape.teams, shape.threads)
    }

    #[test]
    fn large_copies_get_fewer_threads() {
        assert_eq!(fitted(1024, Wishes::default()), (1000, 256));
        assert_eq!(fitted(4096, Wishes::default()), (16, 256));
        assert_eq!(
            fitted(4096, Wishes { iterations: Some(1 << 30), ..Wishes::default() }),
            (128, 256)
        );
        assert_eq!(fitted(100_000, Wishes::default()), (1, 160));
        assert_eq!(fitted(100_000_000, Wishes::default()), (1, 1));
    }

    #[test]
    fn clauses_are_met_while_a_team_fits() {
        let wishes = Wishes { teams: 1000, thread_limit: 256, ..Wishes::default() };
        assert_eq!(fitted(100_000, wishes), (1000, 256));
        assert_eq!(fitted(4 << 20, wishes), (1000, 64));
    }
}
