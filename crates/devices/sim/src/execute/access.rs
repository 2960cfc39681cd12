//! Finds the memory that each lane's address names, and refuses the addresses that name none.

use std::hint::black_box;

use super::transfer::{self, Element};
use super::warp::{Path, Warp};
use super::{Executor, Launch, Result};
use crate::address::{self, HOST_ADDRESSES, PARAMETER_WINDOW, SHARED_WINDOW, Window, window_of};
use crate::check::launch::{Context, Event};
use crate::counters::Counts;
use crate::estimate::meter::{Meter, Request};
use crate::fault::{FaultKind, fault};
use crate::memory::{AllocationCache, describe_offset};
use crate::program::{Access, Atomic, Base, DYNAMIC_SHARED_SLOT};
use crate::ptx::Space;
use crate::registers::{
    ALL_LANES, Lanes, PerLane, WARP_SIZE, Width, each_lane, first_lane, lanes_where, per_lane,
};
use crate::storage::{Bytes, Storage};
use crate::vector_unit::VectorUnit;
use crate::watch::Watch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Copy)]
pub enum Backing<'a> {
    Global(Bytes<'a>, Option<&'a Watch>),
    /// With the offset of the variable in the team's shared memory.
    Shared(Bytes<'a>, u32),
    /// Constant memory and the kernel's parameters.
    ReadOnly(Bytes<'a>),
    Local,
}

/// One allocation, variable or stack, as the addresses of one state space see it.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub backing: Backing<'a>,
    pub start: u64,
    pub size: u64,
}

impl<'a> Region<'a> {
    /// `None` for local memory, which is not stored in order.
    #[inline(always)]
    pub fn bytes(&self) -> Option<Bytes<'a>> {
        match self.backing {
            Backing::Global(bytes, _) | Backing::Shared(bytes, _) | Backing::ReadOnly(bytes) => {
                Some(bytes)
            }
            Backing::Local => None,
        }
    }
}

/// The region that `address` is in or near. A generic local region is that of the warp's lane 0.
#[inline(always)]
pub fn locate<'a>(
    launch: &'a Launch,
    shared: &'a Storage,
    allocations: &'a mut AllocationCache,
    (warp, frame): (&Warp, usize),
    space: Space,
    address: u64,
) -> Option<Region<'a>> {
    let local = |start| {
        Some(Region { backing: Backing::Local, start, size: warp.frames[frame].highest_top.into() })
    };
    let shared_variable = |window: u64| {
        let slot = address::shared_slot(address.wrapping_sub(window));
        let extent = launch.shared_extents.get(slot)?;
        Some(Region {
            backing: Backing::Shared(shared.bytes().from(extent.offset as usize), extent.offset),
            start: window + address::shared_start(slot as u32),
            size: extent.size.into(),
        })
    };
    if let (Space::Generic | Space::Global | Space::Constant, Window::Global { slot }) =
        (space, window_of(address))
    {
        let allocation = allocations.get(&launch.conditions.memory.addresses, slot)?;
        let backing = match (allocation.is_read_only(), space) {
            _ if allocation.device != launch.conditions.memory.device => return None,
            (true, Space::Global) | (false, Space::Constant) => return None,
            (true, _) => Backing::ReadOnly(allocation.bytes()),
            (false, _) => Backing::Global(allocation.bytes(), allocation.watch.as_ref()),
        };
        return Some(Region { backing, start: allocation.start, size: allocation.size });
    }
    if space == Space::Shared {
        return shared_variable(0);
    }
    match (black_box(space), window_of(address)) {
        (Space::Local, _) | (Space::Parameter, Window::Other) => local(0),
        (Space::Generic, Window::Shared) => shared_variable(SHARED_WINDOW),
        (Space::Generic, Window::Local) => local(address::local_window(warp.thread(0))),
        (Space::Generic | Space::Parameter, Window::Parameter) => Some(Region {
            backing: Backing::ReadOnly(launch.parameters.bytes()),
            start: PARAMETER_WINDOW,
            size: launch.parameter_size,
        }),
        (Space::Generic | Space::Global, Window::Other) => {
            let (start, size) = match launch.conditions.accepts_host_addresses {
                true => (HOST_ADDRESSES.start, HOST_ADDRESSES.end - HOST_ADDRESSES.start),
                false => launch.conditions.memory.addresses.host_range_near(address)?,
            };
            // SAFETY: the program asked for its kernels to use these bytes, and answers for them.
            let bytes = unsafe { Bytes::of_host(start as usize, size as usize) };
            Some(Region { backing: Backing::Global(bytes, None), start, size })
        }
        _ => None,
    }
}

/// The lanes of one access that fall in one region.
pub struct Part<'a> {
    pub region: Region<'a>,
    pub offsets: &'a PerLane<u64>,
    pub lanes: Lanes,
    pub pattern: Pattern,
}

/// How the offsets of an access lie. Most have one of the two patterns that need no work by lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    /// All active lanes have this one.
    Uniform(usize),
    /// All lanes are active, and each one's bytes follow those of the lane before.
    Adjacent,
    Scattered,
}

/// The lanes of `lanes` whose offsets are aligned and inside a region, and their pattern.
///
/// An aligned access may run over the end, as a byte's atomic does: storage is padded.
#[inline(always)]
fn classify(offsets: &PerLane<u64>, lanes: Lanes, size: u64, limit: u64) -> (Lanes, Pattern) {
    let first = offsets[first_lane(lanes)];
    if first >= limit || first & (size - 1) != 0 {
        return (0, Pattern::Scattered);
    }
    if lanes != ALL_LANES {
        if lanes.is_power_of_two() || lanes & lanes_where(|lane| offsets[lane] != first) == 0 {
            return (lanes, Pattern::Uniform(first as usize));
        }
    } else if offsets[1] == first || offsets[1] == first + size {
        let shift = if offsets[1] == first { 64 } else { size.trailing_zeros() };
        if any_bits(|lane| offsets[lane] ^ (first + (lane as u64).unbounded_shl(shift))) == 0 {
            if shift == 64 {
                return (lanes, Pattern::Uniform(first as usize));
            }
            if offsets[WARP_SIZE - 1] < limit {
                return (lanes, Pattern::Adjacent);
            }
        }
    }
    // The sign bit is set if an offset is negative or beyond the last.
    let flaws = |lane: usize| {
        (offsets[lane] | (limit - 1).wrapping_sub(offsets[lane])) & 1 << 63
            | offsets[lane] & (size - 1)
    };
    let valid = if any_bits(flaws) == 0 { ALL_LANES } else { lanes_where(|lane| flaws(lane) == 0) };
    (lanes & valid, Pattern::Scattered)
}

#[inline(always)]
fn any_bits(bits: impl Fn(usize) -> u64) -> u64 {
    let mut all = 0;
    for lane in 0..WARP_SIZE {
        all |= bits(lane);
    }
    all
}

impl Part<'_> {
    fn count(
        &self,
        counts: &mut Counts,
        meter: &mut Meter,
        access: &Access,
        direction: Direction,
        is_first: bool,
    ) {
        let atomics =
            if direction == Direction::Atomic { self.lanes.count_ones().into() } else { 0 };
        match self.region.backing {
            Backing::Global(..) => {
                counts.global_requests += u64::from(is_first);
                counts.global_atomics += atomics;
                let request = match direction {
                    Direction::Read if access.ordering.scope.is_none() => Request::CachedLoad,
                    Direction::Read => Request::UncachedLoad,
                    Direction::Write => Request::Store,
                    Direction::Atomic => Request::Atomic,
                };
                let addresses = self.offsets.map(|offset| offset.wrapping_add(self.region.start));
                counts.add_global_access(
                    &addresses,
                    self.lanes,
                    access.size().into(),
                    meter,
                    request,
                );
            }
            Backing::Shared(_, start) => {
                counts.shared_requests += u64::from(is_first);
                counts.shared_atomics += atomics;
                let offsets = self.offsets.map(|offset| offset.wrapping_add(start.into()));
                counts.add_shared_access(&offsets, self.lanes, access.size().into());
            }
            Backing::Local if !matches!(access.base, Base::Frame) => {
                counts.local_requests += 1;
                counts.passes += u64::from(access.size().div_ceil(4));
            }
            Backing::Local | Backing::ReadOnly(_) => {}
        }
    }
}

impl Executor<'_> {
    #[inline(always)]
    fn addresses(&mut self, access: &Access, path: &Path) -> PerLane<u64> {
        let offset = access.offset;
        let base = match access.base {
            Base::Register(base) => base,
            Base::Zero => return [offset; WARP_SIZE],
            Base::Frame => {
                return [offset.wrapping_add(self.warp.frames[path.frame].local_base.into());
                    WARP_SIZE];
            }
        };
        let registers = self.warp.registers(self.launch.program, path.frame);
        if base.width == Width::Wide {
            let bases = registers.read::<u64>(base);
            per_lane(|lane| bases[lane].wrapping_add(offset))
        } else {
            let bases = registers.read::<u32>(base);
            per_lane(|lane| bases[lane].wrapping_add(offset as u32).into())
        }
    }

    /// Checks an access, and calls `perform` for each region that its lanes fall in.
    /// An atomic operation returns the bits that it changed.
    #[inline(always)]
    fn for_each_part(
        &mut self,
        access: &Access,
        path: &Path,
        direction: Direction,
        mut perform: impl FnMut(&mut Warp, &Part) -> Option<PerLane<u64>>,
    ) -> Result {
        // `black_box` keeps an array in memory. Left in registers, it is taken apart lane by lane.
        let addresses = self.addresses(access, path);
        let addresses = black_box(&addresses);
        let mut remaining = path.lanes;
        while remaining != 0 {
            let lane = first_lane(remaining);
            let (shared, allocations) = (&self.team.shared, &mut self.worker.allocations);
            let stack = (&*self.warp, path.frame);
            let region =
                locate(self.launch, shared, allocations, stack, access.space, addresses[lane]);
            let permits = |region: &Region| match region.backing {
                Backing::ReadOnly(_) => direction == Direction::Read,
                Backing::Local => direction != Direction::Atomic,
                _ => true,
            };
            let Some(region) = region.filter(permits) else {
                return self.refuse(
                    access.space,
                    access.size(),
                    direction,
                    path,
                    lane,
                    addresses[lane],
                );
            };
            let offsets = if matches!(region.backing, Backing::Local) && region.start != 0 {
                per_lane(|lane| addresses[lane].wrapping_sub(region.start + ((lane as u64) << 32)))
            } else {
                per_lane(|lane| addresses[lane].wrapping_sub(region.start))
            };
            let offsets = black_box(&offsets);
            let (lanes, pattern) = classify(offsets, remaining, access.size().into(), region.size);
            if lanes == 0 {
                return self.refuse(
                    access.space,
                    access.size(),
                    direction,
                    path,
                    lane,
                    addresses[lane],
                );
            }
            let part = Part { region, offsets, lanes, pattern };
            if !self.worker.counts.is_empty() {
                let counts = &mut self.worker.counts[self.warp.origin(self.launch.program, path)];
                part.count(
                    counts,
                    &mut self.worker.meter,
                    access,
                    direction,
                    remaining == path.lanes,
                );
            }
            if access.ordering.scope.is_some()
                && direction != Direction::Write
                && !access.may_be_idle
                && let (Some(checker), Backing::Global(..)) =
                    (&mut self.worker.checker, region.backing)
            {
                checker.await_turn(self.team);
            }
            let mut check = |warp: &Warp, changes: Option<&PerLane<u64>>| {
                let Some(checker) = &mut self.worker.checker else { return Ok(()) };
                let context = Context { launch: self.launch, team: self.team, warp, path };
                checker.access(&Event { context, access, direction, part: &part, changes })
            };
            if direction != Direction::Atomic {
                check(self.warp, None)?;
            }
            if let Some(changes) = perform(self.warp, &part) {
                check(self.warp, Some(&changes))?;
            }
            remaining &= !lanes;
        }
        Ok(())
    }

    /// Runs `work`, which must be `#[inline(always)]`, on the vector unit if there is one.
    #[inline(always)]
    pub fn vectorised(&mut self, work: impl Fn(&mut Self, ()) -> Result) -> Result {
        VectorUnit::run_if_present(self.worker.vector_unit, self, (), work)
    }

    #[inline(never)]
    pub fn load(&mut self, access: &Access, path: &Path) -> Result {
        self.warp.polled |= access.ordering.scope.is_some();
        let program = self.launch.program;
        self.vectorised(
            #[inline(always)]
            |executor, ()| {
                executor.for_each_part(
                    access,
                    path,
                    Direction::Read,
                    #[inline(always)]
                    |warp, part| {
                        transfer::load(warp, Element { program, path, access, part });
                        None
                    },
                )
            },
        )
    }

    #[inline(never)]
    pub fn store(&mut self, access: &Access, path: &Path) -> Result {
        let program = self.launch.program;
        self.vectorised(
            #[inline(always)]
            |executor, ()| {
                executor.for_each_part(
                    access,
                    path,
                    Direction::Write,
                    #[inline(always)]
                    |warp, part| {
                        transfer::store(warp, Element { program, path, access, part });
                        None
                    },
                )
            },
        )
    }

    #[inline(never)]
    pub fn atomic(&mut self, atomic: &Atomic, path: &Path) -> Result {
        let (program, access) = (self.launch.program, &atomic.access);
        let mut changed = false;
        self.for_each_part(access, path, Direction::Atomic, |warp, part| {
            let bytes = part.region.bytes()?;
            let mut changes = [0; WARP_SIZE];
            let mut registers = warp.registers(program, path.frame);
            for lane in each_lane(part.lanes) {
                let [b, c] = atomic.operands.map(|operand| registers.lane(operand, lane));
                let combine = |old| (atomic.combine)(old, b, c);
                let (old, new) =
                    bytes.update(part.offsets[lane] as usize, access.element_size, combine);
                registers.write_lane(access.values[0], lane, old);
                changes[lane] = old ^ new;
                changed |= old != new;
            }
            Some(changes)
        })?;
        self.warp.polled = !changed && (self.warp.polled || atomic.returns);
        if changed {
            (self.warp.polls, self.team.progressed) = (0, true);
        }
        Ok(())
    }

    /// The fault for an access that `lane` may not make.
    #[cold]
    pub fn refuse<T>(
        &mut self,
        space: Space,
        size: u32,
        direction: Direction,
        path: &Path,
        lane: usize,
        address: u64,
    ) -> Result<T> {
        let verb = match direction {
            Direction::Read => "read",
            Direction::Write => "write",
            Direction::Atomic => "atomic update",
        };
        let generic = match space {
            Space::Shared => address.wrapping_add(SHARED_WINDOW),
            Space::Local => address.wrapping_add(address::local_window(self.warp.thread(lane))),
            _ => address,
        };
        let (shared, allocations) = (&self.team.shared, &mut self.worker.allocations);
        let region =
            locate(self.launch, shared, allocations, (self.warp, path.frame), space, address);
        let is_inside = region.is_some_and(|region| match region.backing {
            Backing::Local => (address as u32) < region.size as u32,
            _ => address.wrapping_sub(region.start) < region.size,
        });
        let (kind, problem) = match is_inside && !address.is_multiple_of(size.into()) {
            true => (FaultKind::Misaligned, "misaligned"),
            false => (FaultKind::BadAddress { address: generic, size, direction }, "invalid"),
        };
        let why = self.describe_address(generic, space, direction, lane);
        let plural = if size == 1 { "" } else { "s" };
        fault(kind, lane, format!("{problem} {verb} of {size} byte{plural} at {address:#x}: {why}"))
    }

    fn describe_address(
        &self,
        generic: u64,
        space: Space,
        direction: Direction,
        lane: usize,
    ) -> String {
        let launch = self.launch;
        let what = match window_of(generic) {
            Window::Shared => {
                let slot = address::shared_slot(generic.wrapping_sub(SHARED_WINDOW));
                let Some(extent) = launch.shared_extents.get(slot).filter(|_| slot > 0) else {
                    return "outside shared memory".to_owned();
                };
                let what = match slot {
                    DYNAMIC_SHARED_SLOT => "dynamic shared memory".to_owned(),
                    _ => format!(
                        "the shared variable `{}`",
                        launch.program.shared_variables[slot].name
                    ),
                };
                let offset =
                    generic.wrapping_sub(SHARED_WINDOW + address::shared_start(slot as u32));
                describe_offset(
                    offset,
                    extent.size.into(),
                    &format!("{what} of {} bytes", extent.size),
                )
            }
            Window::Local => match generic.wrapping_sub(address::local_window(0)) >> 32 {
                owner if owner == self.warp.thread(lane) as u64 => match direction {
                    Direction::Atomic => {
                        "in local memory, which has no atomic operations".to_owned()
                    }
                    _ => "in local memory, but no variable on this thread's stack".to_owned(),
                },
                owner if owner < launch.threads_per_team().into() => {
                    format!(
                        "in the local memory of thread {owner}, which no other thread can reach"
                    )
                }
                _ => "outside this thread's local memory".to_owned(),
            },
            Window::Parameter => {
                "in or near the kernel's parameters, which are read-only".to_owned()
            }
            _ => {
                let addresses = &launch.conditions.memory.addresses;
                let place = addresses.describe(generic);
                return match addresses.holding(generic, 1) {
                    Some(allocation) if allocation.device != launch.conditions.memory.device => {
                        format!("{place}, which is on device {}", allocation.device)
                    }
                    Some(allocation) if allocation.is_read_only() => {
                        format!("{place}, in constant memory")
                    }
                    Some(_) if space == Space::Constant => {
                        format!("{place}, not in constant memory")
                    }
                    _ => place,
                };
            }
        };
        if space == Space::Global { format!("{what}, not in global memory") } else { what }
    }
}
