//! What a compiler tells the checker through `//@check.*` comments, and the rules for barriers.

use super::{Checker, Context};
use crate::check::wording;
use crate::check::{Description, Kind};
use crate::execute::{Direction, Launch, Path, Result, TeamState, Warp};
use crate::fault::{FaultKind, fault};
use crate::program::{Annotation, AnnotationKind, Operation};
use crate::registers::{each_lane, first_lane};

/// A thread is about to wait at a barrier of the source program.
#[derive(Clone, Copy)]
pub struct Announcement {
    origin: usize,
    /// How many threads must do the same.
    threads: u64,
}

impl Checker {
    pub fn annotation(&mut self, context: Context, annotation: &Annotation) -> Result {
        let (program, origin) = (context.launch.program, context.origin());
        let name = &annotation.name;
        for lane in each_lane(context.path.lanes) {
            let operands = annotation
                .operands
                .map(|operand| context.warp.value(program, context.path.frame, operand, lane));
            match (annotation.kind, operands) {
                (AnnotationKind::Bounds, [offset, size, limit])
                    if size > 0 && (size > limit || offset > limit - size) =>
                {
                    let kind = FaultKind::OutsideVariable { offset, size, limit };
                    return fault(kind, lane, name.clone());
                }
                (AnnotationKind::Buffer, [offset, writes, _])
                    if self.is_new(Kind::OutOfRange, [origin; 2], 0) =>
                {
                    let direction = if writes != 0 { Direction::Write } else { Direction::Read };
                    self.findings.push(wording::out_of_range(name, offset, direction, |doing| {
                        context.place(lane, doing)
                    }));
                }
                (AnnotationKind::Lane, [read, active, _])
                    if active.unbounded_shr(read as u32) & 1 == 0
                        && self.is_new(Kind::InactiveLane, [origin; 2], 0) =>
                {
                    self.findings.push(wording::inactive_lane(
                        context.place(lane, &format!("reads lane {read}")),
                    ));
                }
                (AnnotationKind::Variable, [start, size, _]) => {
                    let range = start..start.saturating_add(size);
                    self.placed.insert(
                        start,
                        Description { range, name: name.clone(), ..Description::default() },
                    );
                }
                (AnnotationKind::Scalar, [value, argument, _]) => {
                    self.scalar_writes.insert(argument as usize, (value, origin));
                    break;
                }
                (AnnotationKind::Barrier, [threads @ (2..), ..]) => {
                    let announced = &mut self.residents[context.team.residence].announced;
                    announced.resize(context.launch.threads_per_team() as usize, None);
                    announced[context.warp.thread(lane)] = Some(Announcement { origin, threads });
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
        let announcement = |warp: &Warp, lane| announced.get(warp.thread(lane)).copied().flatten();
        let source = |origin: usize| {
            program.origins[origin]
                .location
                .map(|at| program.locations[at as usize])
                .map(|at| (at.file, at.line))
        };

        // The barrier that some threads claim is everyone's, and the lanes of a path that are at it.
        let is_aligned = |(warp, path): &(&Warp, &Path)| matches!(warp.operation(program, path), Operation::Barrier(barrier) if barrier.aligned && barrier.threads.is_none());
        let claimed = announced.iter().flatten().next().copied();
        let (origin, expected) = match (claimed, paths().find(is_aligned)) {
            (Some(Announcement { origin, threads }), _) => (origin, threads),
            (None, Some((warp, path))) => {
                (warp.origin(program, path), launch.threads_per_team().into())
            }
            (None, None) => return,
        };
        let present = |warp: &Warp, path: &Path| match claimed {
            Some(_) => each_lane(path.lanes)
                .filter(|&lane| {
                    announcement(warp, lane).is_some_and(|own| {
                        own.origin == origin || source(own.origin) == source(origin)
                    })
                })
                .fold(0, |lanes, lane| lanes | 1 << lane),
            None if warp.origin(program, path) == origin => path.lanes,
            None => 0,
        };
        let count: u32 = paths().map(|(warp, path)| present(warp, path).count_ones()).sum();
        // In CUDA, threads that have returned need not come.
        let live = warps.iter().map(|warp| u64::from(warp.live.count_ones())).sum();
        let (team_size, expected) = (expected, if program.is_cuda { live } else { expected });
        // After one, the threads are out of step at every barrier, so a launch reports only its first.
        if u64::from(count) >= expected || !self.is_new(Kind::DivergentBarrier, [0; 2], 0) {
            return;
        }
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
        self.findings.push(wording::divergent_barrier(
            super::check_of(launch).language_of(program),
            message,
            places,
        ));
    }
}
