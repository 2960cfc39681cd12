//! Runs one warp: the instruction loop, divergence and reconvergence.
//!
//! The lanes of a warp form paths, each at its own instruction. The path that is deepest in calls
//! and earliest in the code runs first, and paths that meet are merged; the decoder lays code out so
//! that this reconverges. A path that keeps polling memory gives way, so a lane can wait for its
//! neighbour.

use std::cmp::Reverse;
use std::hint::black_box;
use std::sync::atomic::{self, Ordering::SeqCst};
use std::time::{SystemTime, UNIX_EPOCH};

use super::call::Frame;
use super::{Executor, Result};
use crate::address::local_window;
use crate::check::launch::Context;
use crate::fault::{FaultKind, fault};
use crate::program::{Extent, Function, Operation, Program, Special};
use crate::ptx::Type;
use crate::registers::{
    Lanes, Register, Registers, Row, WARP_SIZE, Width, each_lane, first_lane, per_lane,
};

/// The loop iterations that a warp runs before the next warp has a turn.
const TIME_SLICE: u32 = 4096;
/// The iterations that poll memory and change nothing, after which a path gives way.
const MOST_POLLS: u32 = 8;
/// The iterations of any kind for which a path may keep other lanes of its warp waiting.
const LONGEST_WAIT: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PathState {
    Ready,
    /// Runs again once no other path is ready.
    GaveWay,
    AtBarrier,
    AtCollective,
}

/// Lanes that are at the same instruction of the same call.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Path {
    pub lanes: Lanes,
    pub frame: usize,
    pub position: usize,
    pub state: PathState,
}

/// Why a warp stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Finished,
    Blocked,
    Spinning,
    Preempted,
}

#[derive(Default)]
pub struct Warp {
    /// Its number in the team.
    pub number: usize,
    /// The lanes that have not exited.
    pub live: Lanes,
    /// All paths but the one that is running.
    pub paths: Vec<Path>,
    /// Entries with no lanes are free. The kernel's own frame is the first.
    pub frames: Vec<Frame>,
    pub free_frames: Vec<usize>,
    /// Local memory, interleaved as on hardware: row `n` holds word `n` of every lane.
    pub local: Vec<Row>,
    /// The barrier at which the whole warp waits.
    pub barrier: Option<usize>,
    /// Whether this loop iteration has read memory that it expects another thread to change.
    pub polled: bool,
    pub polls: u32,
    kept_waiting: u32,
    time_left: u32,
    spun: bool,
}

impl Warp {
    pub fn function<'p>(&self, program: &'p Program, frame: usize) -> &'p Function {
        &program.functions[self.frames[frame].function]
    }

    #[inline(always)]
    pub fn registers<'w>(&'w mut self, program: &'w Program, frame: usize) -> Registers<'w> {
        let frame = &mut self.frames[frame];
        Registers {
            frame: &mut frame.rows,
            constants: &program.functions[frame.function].constants,
        }
    }

    /// One lane of a register.
    pub fn value(&self, program: &Program, frame: usize, register: Register, lane: usize) -> u64 {
        self.view(program, frame, register).lane(Register { constant: true, ..register }, lane)
    }

    /// All lanes of a register.
    #[inline(always)]
    pub fn values(&self, program: &Program, frame: usize, register: Register) -> [u64; WARP_SIZE] {
        self.view(program, frame, register).read_any(Register { constant: true, ..register })
    }

    /// The rows that hold a register, as constants.
    #[inline(always)]
    fn view<'w>(&'w self, program: &'w Program, frame: usize, register: Register) -> Registers<'w> {
        let rows = if register.constant {
            &self.function(program, frame).constants
        } else {
            &self.frames[frame].rows
        };
        Registers { frame: &mut [], constants: rows }
    }

    pub fn operation<'p>(&self, program: &'p Program, path: &Path) -> &'p Operation {
        &self.function(program, path.frame).code[path.position].operation
    }

    /// The number in [`Program::origins`] of the instruction that `path` is at.
    pub fn origin(&self, program: &Program, path: &Path) -> usize {
        self.function(program, path.frame).first_origin + path.position
    }

    pub fn thread(&self, lane: usize) -> usize {
        self.number * WARP_SIZE + lane
    }

    /// Adds a path, merging it with one that is at the same place.
    #[inline]
    pub fn add_path(&mut self, path: Path) {
        let place = |path: &Path| (path.frame, path.position, path.state);
        match self.paths.iter_mut().find(|other| place(other) == place(&path)) {
            _ if path.lanes == 0 => {}
            Some(other) => other.lanes |= path.lanes,
            None => self.paths.push(path),
        }
    }

    /// Moves the paths in state `from` on by `step` instructions, and makes them ready.
    pub fn wake(&mut self, from: PathState, step: usize) {
        while let Some(index) = self.paths.iter().position(|path| path.state == from) {
            let path = self.paths.swap_remove(index);
            self.add_path(Path { position: path.position + step, state: PathState::Ready, ..path });
        }
    }

    #[inline]
    fn take_next_path(&mut self) -> Option<Path> {
        let ready =
            self.paths.iter().enumerate().filter(|(_, path)| path.state == PathState::Ready);
        let priority = |path: &Path| (Reverse(self.frames[path.frame].depth), path.position);
        let (index, _) = ready.min_by_key(|(_, path)| priority(path))?;
        Some(self.paths.swap_remove(index))
    }

    /// The earliest position at which other lanes are ready to join `path`.
    #[inline]
    fn meeting_point(&self, path: &Path) -> usize {
        let joins = |other: &&Path| other.state == PathState::Ready && other.frame == path.frame;
        self.paths.iter().filter(joins).map(|other| other.position).min().unwrap_or(usize::MAX)
    }
}

impl Executor<'_> {
    /// Runs until the warp pauses. After a fault, the path at fault is the last of the warp's paths.
    pub fn run_warp(&mut self) -> Result<Pause> {
        self.warp.spun = false;
        self.warp.time_left = match &mut self.worker.random {
            Some(random) => 1 << random.below(7),
            None => TIME_SLICE,
        };
        while self.warp.time_left > 0 {
            let Some(path) = self.warp.take_next_path() else {
                if self.warp.paths.iter().all(|path| path.state != PathState::GaveWay) {
                    return Ok(if self.warp.live == 0 { Pause::Finished } else { Pause::Blocked });
                }
                self.warp.wake(PathState::GaveWay, 0);
                break;
            };
            self.vectorised(
                #[inline(always)]
                move |executor, ()| {
                    let mut path = path;
                    executor.run_path(&mut path).inspect_err(|_| executor.warp.paths.push(path))
                },
            )?;
        }
        Ok(if self.warp.spun { Pause::Spinning } else { Pause::Preempted })
    }

    /// Runs until the path splits, meets another, waits or changes its frame.
    #[inline(always)]
    fn run_path(&mut self, path: &mut Path) -> Result {
        let program = self.launch.program;
        let function = self.warp.function(program, path.frame);
        let meeting_point = self.warp.meeting_point(path);
        let is_counted = !self.worker.counts.is_empty();
        loop {
            let mut registers = self.warp.registers(program, path.frame);
            let mut position = path.position;
            let (operation, lanes) = loop {
                if position >= meeting_point {
                    self.warp.add_path(Path { position, ..*path });
                    return Ok(());
                }
                let instruction = &function.code[position];
                if is_counted {
                    let origin = function.first_origin + position;
                    self.worker.meter.execute(program.origins[origin].cost);
                    let counts = &mut self.worker.counts[origin];
                    counts.instructions += 1;
                    counts.lane_instructions += u64::from(path.lanes.count_ones());
                }
                let lanes = match instruction.guard {
                    Some(guard) => {
                        path.lanes & (registers.predicate(guard.predicate) ^ guard.inverted)
                    }
                    None => path.lanes,
                };
                match &instruction.operation {
                    _ if lanes == 0 => {}
                    Operation::Compute(compute) => compute(&mut registers, lanes),
                    &Operation::Copy { destination, source } => {
                        registers.copy(destination, source, lanes)
                    }
                    operation => break (operation, lanes),
                }
                position += 1;
            };
            path.position = position;
            if !self.run_operation(operation, path, lanes)? {
                return Ok(());
            }
        }
    }

    /// Performs an operation in `lanes`, and says whether `path` runs on.
    #[inline(always)]
    fn run_operation(
        &mut self,
        operation: &Operation,
        path: &mut Path,
        lanes: Lanes,
    ) -> Result<bool> {
        let active = Path { lanes, ..*path };
        let passing = Path { lanes: path.lanes & !lanes, position: path.position + 1, ..*path };
        // Hosts that guard against speculation mispredict every jump through a table. So the common
        // operations are tested for a few at a time, and `black_box` keeps the tests apart.
        match *black_box(operation) {
            Operation::Load(ref access) => self.load(access, &active)?,
            Operation::Store(ref access) => self.store(access, &active)?,
            Operation::Branch(target) if passing.lanes == 0 => return Ok(self.jump(path, target)),
            _ => match *black_box(operation) {
                Operation::ReadSpecial { destination, special } => {
                    self.read_special(&active, destination, special)
                }
                Operation::ReadParameter { destination, extent, signed } => {
                    self.read_parameter(&active, destination, extent, signed)
                }
                Operation::Exit if lanes == self.warp.live => {
                    self.warp.live = 0;
                    return Ok(false);
                }
                _ if self.run_rare_operation(operation, &active)? => {}
                _ => {
                    self.warp.add_path(passing);
                    return Ok(false);
                }
            },
        }
        path.position += 1;
        Ok(self.worker.random.is_none() || !self.preempt_at_random(operation, *path))
    }

    /// Performs an operation, and says whether its lanes go on to the next instruction.
    #[inline(never)]
    fn run_rare_operation(&mut self, operation: &Operation, active: &Path) -> Result<bool> {
        match *operation {
            Operation::Nothing => {}
            Operation::Atomic(ref atomic) => self.atomic(atomic, active)?,
            Operation::Fence(scope) => match &mut self.worker.checker {
                Some(checker) => checker.fence(self.team, self.warp.number, active.lanes, scope),
                None => atomic::fence(SeqCst),
            },
            Operation::Annotation(ref annotation) => {
                let context =
                    Context { launch: self.launch, team: self.team, warp: self.warp, path: active };
                if let Some(checker) = &mut self.worker.checker {
                    checker.annotation(context, annotation)?;
                }
            }
            Operation::Allocate { destination, size, alignment } => {
                self.allocate_on_stack(active, destination, size, alignment)?
            }
            Operation::RestoreStack(saved) => self.restore_stack(active, saved)?,
            Operation::Sleep => self.warp.polled = true,
            Operation::Collective(ref collective) if self.try_collective(collective, active) => {}
            _ => {
                self.leave_path(operation, *active)?;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Performs an operation that takes its lanes elsewhere.
    fn leave_path(&mut self, operation: &Operation, path: Path) -> Result {
        match operation {
            &Operation::Branch(target) => self.split_to(path, target),
            Operation::BranchTable { index, targets } => {
                let indices =
                    *self.warp.registers(self.launch.program, path.frame).read::<u32>(*index);
                for (index, lanes) in group_by(path.lanes, &indices) {
                    let Some(&target) = targets.get(index as usize) else {
                        let message =
                            format!("branch to entry {index} of a table of {}", targets.len());
                        return fault(FaultKind::BadJump, first_lane(lanes), message);
                    };
                    self.split_to(Path { lanes, ..path }, target);
                }
            }
            Operation::Call(call) => self.call(call, &path)?,
            Operation::Return => self.return_to_caller(&path),
            Operation::Exit => {
                self.warp.live &= !path.lanes;
                self.complete_collectives();
            }
            Operation::Barrier(_) => {
                self.warp.add_path(Path { state: PathState::AtBarrier, ..path })
            }
            Operation::Collective(collective) => self.wait_for_members(collective, &path)?,
            _ => {
                return fault(
                    FaultKind::Trap,
                    first_lane(path.lanes),
                    "the kernel trapped".to_owned(),
                );
            }
        }
        Ok(())
    }

    fn split_to(&mut self, mut path: Path, target: u32) {
        if self.jump(&mut path, target) {
            self.warp.add_path(path);
        }
    }

    /// Moves `path`, and says whether it runs on. If not, it has been put among the warp's paths.
    #[inline(always)]
    fn jump(&mut self, path: &mut Path, target: u32) -> bool {
        let loops = target as usize <= path.position;
        path.position = target as usize;
        if !loops {
            return true;
        }
        let warp = &mut *self.warp;
        self.worker.clock += 16;
        warp.time_left = warp.time_left.saturating_sub(1);
        warp.polls += u32::from(std::mem::take(&mut warp.polled));
        warp.kept_waiting = if path.lanes == warp.live { 0 } else { warp.kept_waiting + 1 };
        let gives_way = warp.polls >= MOST_POLLS || warp.kept_waiting >= LONGEST_WAIT;
        if gives_way {
            warp.spun |= warp.polls >= MOST_POLLS;
            (warp.polls, warp.kept_waiting) = (0, 0);
            path.state = PathState::GaveWay;
        }
        if gives_way || warp.time_left == 0 {
            warp.add_path(*path);
            return false;
        }
        true
    }

    /// In a seeded schedule, may let other lanes or other warps run between two accesses.
    fn preempt_at_random(&mut self, last: &Operation, path: Path) -> bool {
        if !matches!(last, Operation::Load(_) | Operation::Store(_) | Operation::Atomic(_)) {
            return false;
        }
        let Some(random) = &mut self.worker.random else { return false };
        self.warp.time_left = self.warp.time_left.saturating_sub(1);
        let gives_way = path.lanes != self.warp.live && random.below(8) == 0;
        if gives_way {
            self.warp.add_path(Path { state: PathState::GaveWay, ..path });
        } else if self.warp.time_left == 0 {
            self.warp.add_path(path);
        }
        gives_way || self.warp.time_left == 0
    }

    #[inline(always)]
    fn read_parameter(&mut self, path: &Path, destination: Register, extent: Extent, signed: bool) {
        let kind = if signed { Type::Signed } else { Type::Unsigned };
        let bits = self.launch.parameters.bytes().read(extent.offset as usize);
        self.broadcast(path, destination, kind(extent.size * 8).extend(bits));
    }

    #[inline(always)]
    fn broadcast(&mut self, path: &Path, destination: Register, value: u64) {
        let mut registers = self.warp.registers(self.launch.program, path.frame);
        match destination.width {
            Width::Narrow => registers.write(destination, &[value as u32; WARP_SIZE], path.lanes),
            _ => registers.write_any(destination, &[value; WARP_SIZE], path.lanes),
        }
    }

    #[inline(always)]
    fn read_special(&mut self, path: &Path, destination: Register, special: Special) {
        match special {
            Special::Thread(axis) if destination.width == Width::Narrow => {
                let ids = &self.launch.thread_ids[self.warp.number][axis];
                self.warp.registers(self.launch.program, path.frame).write(
                    destination,
                    ids,
                    path.lanes,
                );
            }
            Special::Dimension(index) => {
                self.broadcast(
                    path,
                    destination,
                    self.team.dimensions.as_flattened()[index].into(),
                );
            }
            _ => self.read_rare_special(path, destination, special),
        }
    }

    #[inline(never)]
    fn read_rare_special(&mut self, path: &Path, destination: Register, special: Special) {
        let (launch, warp) = (self.launch, &mut *self.warp);
        let multiprocessors = u64::from(launch.conditions.multiprocessors);
        let value = match special {
            Special::Thread(_) | Special::StackTop | Special::LocalWindow => {
                let values = match special {
                    Special::Thread(axis) => launch.thread_ids[warp.number][axis].map(u64::from),
                    Special::StackTop => warp.frames[path.frame].stack_tops.map(u64::from),
                    _ => per_lane(|lane| local_window(warp.thread(lane))),
                };
                let mut registers = warp.registers(launch.program, path.frame);
                return registers.write_any(destination, &values, path.lanes);
            }
            Special::Dimension(index) => self.team.dimensions.as_flattened()[index].into(),
            Special::Warp => warp.number as u64,
            Special::Multiprocessor => self.team.number % multiprocessors,
            Special::MultiprocessorCount => multiprocessors,
            Special::Grid => launch.conditions.number,
            Special::Clock => {
                self.worker.clock += 16;
                self.worker.clock
            }
            Special::Nanoseconds => {
                SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
            }
            Special::DynamicSharedSize => launch.shape.dynamic_shared_bytes.into(),
            Special::TotalSharedSize => launch.shared_size.into(),
            Special::ActiveLanes => path.lanes.into(),
            Special::Frame => warp.frames[path.frame].local_base.into(),
        };
        self.broadcast(path, destination, value);
    }
}

/// Each distinct value among `lanes`, with the lanes that have it.
pub fn group_by<T: Copy + PartialEq>(
    mut lanes: Lanes,
    values: &[T; WARP_SIZE],
) -> impl Iterator<Item = (T, Lanes)> {
    std::iter::from_fn(move || {
        let value = values[each_lane(lanes).next()?];
        let group = lanes & crate::registers::lanes_where(|lane| values[lane] == value);
        lanes &= !group;
        Some((value, group))
    })
}
