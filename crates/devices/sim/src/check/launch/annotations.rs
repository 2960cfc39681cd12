//! What a compiler tells the checker through `//@check.*` comments, and the rules for barriers.

use std::collections::BTreeMap;

use super::{Checker, Context, check_of};
use crate::check::host::Arguments;
use crate::check::{Description, Finding, Kind, Place};
use crate::check::{lost_writes, wording};
use crate::execute::{Direction, Launch, Path, Result, TeamState, Warp};
use crate::fault::{FaultKind, fault};
use crate::program::{Annotation, AnnotationKind, Operation};
use crate::registers::{ALL_LANES, Lanes, each_lane, first_lane, lanes_where};
use crate::vector_unit::VectorUnit;

/// Some lanes of a warp are about to wait at a barrier of the source program.
#[derive(Clone, Copy)]
pub struct Announcement {
    warp: usize,
    lanes: Lanes,
    origin: usize,
    /// How many threads must do the same.
    threads: u64,
}

/// A write that leaves a thread's own copy of a scalar with another value than the host's.
#[derive(Clone, Copy)]
pub struct ScalarWrite {
    /// The team and the thread.
    writer: (u64, usize),
    value: u64,
    origin: usize,
}

impl ScalarWrite {
    /// Tells the host's side of the first thread's write to each argument.
    pub fn report(launch: &Launch, arguments: &Arguments, mut all: Vec<(usize, ScalarWrite)>) {
        all.sort_by_key(|(argument, write)| (*argument, write.writer));
        all.dedup_by_key(|(argument, _)| *argument);
        for (argument, ScalarWrite { value, origin, .. }) in all {
            let stack = launch.program.source_lines(origin);
            check_of(launch).scalar_written(arguments, argument, &value.to_le_bytes(), stack);
        }
        check_of(launch).find_written_copies(arguments);
    }
}

/// The first of OpenMP's teams to take a lock, where it did, and whether another has too.
#[derive(Clone, Copy)]
pub struct LockUse {
    team: u64,
    origin: usize,
    is_shared: bool,
}

impl LockUse {
    fn merge(&mut self, other: LockUse) {
        let is_shared = self.is_shared || other.is_shared || self.team != other.team;
        *self = LockUse { is_shared, ..if other.team < self.team { other } else { *self } };
    }

    pub fn notes(launch: &Launch, all: Vec<(u64, LockUse)>) -> Vec<Finding> {
        let mut locks = BTreeMap::new();
        all.into_iter().for_each(|(lock, each)| locks.entry(lock).or_insert(each).merge(each));
        let mut origins: Vec<_> =
            locks.values().filter(|it| it.is_shared).map(|it| it.origin).collect();
        origins.sort_unstable();
        origins.dedup();
        let note = |origin| {
            Finding {
            kind: Kind::LockAcrossTeams,
            message: "several teams take one lock or `critical`, which OpenMP makes exclusive only \
                      within a team"
                .to_owned(),
            variable: None,
            places: vec![Place {
                stack: launch.program.source_lines(origin),
                label: "it is taken here".to_owned(),
                thread: None,
            }],
            help: "Warpline makes it exclusive on the whole device, but other compilers need not: use \
                   `atomic` or `reduction` for what teams share"
                .to_owned(),
        }
        };
        origins.into_iter().map(note).collect()
    }
}

impl Checker {
    fn note_scalar(&mut self, argument: usize, write: ScalarWrite) {
        let Some(given) = self.crew.arguments.list.get(argument) else { return };
        let bits = 8 * given.variable.len().clamp(1, size_of::<u64>()) as u32;
        let is_changed = (write.value ^ given.parameter) << (u64::BITS - bits) != 0;
        match self.scalar_writes.get(&argument) {
            Some(known) if known.writer < write.writer => {}
            _ if is_changed => _ = self.scalar_writes.insert(argument, write),
            Some(known) if known.writer == write.writer => {
                self.scalar_writes.remove(&argument);
            }
            _ => {}
        }
    }

    pub fn annotation(&mut self, context: Context, annotation: &Annotation) -> Result {
        VectorUnit::run_if_present(
            self.vector_unit,
            self,
            context,
            #[inline(always)]
            |checker, context| checker.follow_annotation(context, annotation),
        )
    }

    #[inline(always)]
    fn follow_annotation(&mut self, context: Context, annotation: &Annotation) -> Result {
        let (program, origin) = (context.launch.program, context.origin());
        let name = &annotation.name;
        let values = |index: usize| {
            context.warp.values(program, context.path.frame, annotation.operands[index])
        };
        let all = [values(0), values(1), values(2)];
        let lanes = match annotation.kind {
            AnnotationKind::Bounds => lanes_where(|lane| {
                (all[1][lane] > all[2][lane])
                    | (all[0][lane] > all[2][lane].wrapping_sub(all[1][lane]))
            }),
            AnnotationKind::Barrier => {
                let announced = &mut self.residents[context.team.residence].announced;
                let warp = context.warp.number;
                let mut left = context.path.lanes & lanes_where(|lane| all[0][lane] > 1);
                announced.retain_mut(|it| {
                    it.lanes &= if it.warp == warp { !left } else { ALL_LANES };
                    it.lanes != 0
                });
                while left != 0 {
                    let threads = all[0][first_lane(left)];
                    let lanes = left & lanes_where(|lane| all[0][lane] == threads);
                    announced.push(Announcement { warp, lanes, origin, threads });
                    left &= !lanes;
                }
                return Ok(());
            }
            _ => ALL_LANES,
        };
        for lane in each_lane(context.path.lanes & lanes) {
            let operands = [all[0][lane], all[1][lane], all[2][lane]];
            match (annotation.kind, operands) {
                (AnnotationKind::Bounds, [offset, size, limit])
                    if size > 0 && (size > limit || offset > limit - size) =>
                {
                    let kind = FaultKind::OutsideVariable { offset, size, limit };
                    return fault(kind, lane, name.clone());
                }
                (AnnotationKind::Buffer, [offset, writes, _])
                    if let Some(problem) = self.new_problem(Kind::OutOfRange, [origin; 2], 0) =>
                {
                    let direction = if writes != 0 { Direction::Write } else { Direction::Read };
                    self.add(
                        context.team,
                        problem,
                        wording::out_of_range(name, offset, direction, |doing| {
                            context.place(lane, doing)
                        }),
                    );
                }
                (AnnotationKind::Lane, [read, active, _])
                    if active.unbounded_shr(read as u32) & 1 == 0
                        && let Some(problem) =
                            self.new_problem(Kind::InactiveLane, [origin; 2], 0) =>
                {
                    self.add(
                        context.team,
                        problem,
                        wording::inactive_lane(context.place(lane, &format!("reads lane {read}"))),
                    );
                }
                (AnnotationKind::Variable, [start, size, _]) => {
                    let range = start..start.saturating_add(size);
                    self.placed.insert(start, Description::of_symbol(name, range));
                }
                (AnnotationKind::Scalar, [value, argument, _]) => {
                    let writer = (context.team.number, context.warp.thread(lane));
                    self.note_scalar(argument as usize, ScalarWrite { writer, value, origin });
                }
                (AnnotationKind::Lost, [has_changed, ..]) if has_changed != 0 => {
                    let problem = self.new_problem(Kind::LostWrite, [origin; 2], 0);
                    if let Some((problem, finding)) =
                        problem.and_then(|it| Some((it, lost_writes::finding(name)?)))
                    {
                        self.add(context.team, problem, finding);
                    }
                    break;
                }
                (AnnotationKind::Lock, [lock, team, _])
                    if check_of(context.launch).is_for_all_teams(lock) =>
                {
                    let taken = LockUse { team, origin, is_shared: false };
                    self.locks.entry(lock).or_insert(taken).merge(taken);
                }
                (AnnotationKind::Moving, [is_inside, ..]) => {
                    let (movers, thread) = (
                        &mut self.residents[context.team.residence].movers,
                        context.warp.thread(lane),
                    );
                    movers.retain(|&it| it != thread);
                    movers.extend((is_inside != 0).then_some(thread));
                }
                (AnnotationKind::Task, operands) => {
                    let tasks = &mut self.residents[context.team.residence].tasks;
                    tasks.event(context.warp.thread(lane), name, operands);
                }
                (AnnotationKind::Local, [start, size, _]) => {
                    let tasks = &mut self.residents[context.team.residence].tasks;
                    tasks.local(context.warp.thread(lane), start..start.saturating_add(size), name);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Checks that the threads which a barrier releases were all at the same one.
    pub(super) fn check_barrier(&mut self, launch: &Launch, team: &TeamState, warps: &[Warp]) {
        let announced = std::mem::take(&mut self.residents[team.residence].announced);
        let program = launch.program;
        let paths =
            || warps.iter().flat_map(|warp| warp.paths.iter().map(move |path| (warp, path)));
        let announcement = |warp: &Warp, lane: usize| {
            announced.iter().find(|it| it.warp == warp.number && it.lanes >> lane & 1 != 0)
        };
        let source = |origin: usize| {
            program.origins[origin]
                .location
                .map(|at| program.locations[at as usize])
                .map(|at| (at.file, at.line))
        };

        // The barrier that some threads claim is everyone's, and the lanes of a path that are at it.
        let is_aligned = |(warp, path): &(&Warp, &Path)| matches!(warp.operation(program, path), Operation::Barrier(barrier) if barrier.aligned && barrier.threads.is_none());
        let claimed = announced.iter().min_by_key(|it| (it.warp, first_lane(it.lanes))).copied();
        let (origin, expected) = match (claimed, paths().find(is_aligned)) {
            (Some(Announcement { origin, threads, .. }), _) => (origin, threads),
            (None, Some((warp, path))) => {
                (warp.origin(program, path), launch.threads_per_team().into())
            }
            (None, None) => return,
        };
        let present = |warp: &Warp, path: &Path| match claimed {
            Some(_) => announced
                .iter()
                .filter(|own| own.warp == warp.number)
                .filter(|own| own.origin == origin || source(own.origin) == source(origin))
                .fold(0, |lanes, own| lanes | own.lanes & path.lanes),
            None if warp.origin(program, path) == origin => path.lanes,
            None => 0,
        };
        let count: u32 = paths().map(|(warp, path)| present(warp, path).count_ones()).sum();
        // In CUDA, threads that have returned need not come.
        let live = warps.iter().map(|warp| u64::from(warp.live.count_ones())).sum();
        let (team_size, expected) = (expected, if program.is_cuda { live } else { expected });
        if u64::from(count) >= expected {
            return;
        }
        // After one, the threads are out of step at every barrier, so a launch reports only its first.
        let Some(problem) = self.new_problem(Kind::DivergentBarrier, [0; 2], 0) else { return };
        let place = |wanted: bool, doing: &str| {
            paths().find_map(|(warp, path)| {
                let lanes =
                    if wanted { present(warp, path) } else { path.lanes & !present(warp, path) };
                let lane = (lanes != 0)
                    .then(|| first_lane(lanes))
                    .filter(|&lane| (warp.thread(lane) as u64) < team_size)?;
                let mut place = Context { launch, team, warp, path }.place(lane, doing);
                if let Some(own) = announcement(warp, lane) {
                    place.stack = program.source_lines(own.origin);
                }
                Some(place)
            })
        };
        let places = [place(true, "waits here"), place(false, "waits here instead")];
        let message = format!("only {count} of {expected} threads reach this barrier");
        let places = places.into_iter().flatten().collect();
        self.add(
            team,
            problem,
            wording::divergent_barrier(check_of(launch).language_of(program), message, places),
        );
    }
}
