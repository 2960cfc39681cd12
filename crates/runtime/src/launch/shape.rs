//! How many teams and threads a launch gets.

use crate::device::Capacity;
use warpline_abi::image::{Division, KernelFacts};

/// Teams for each multiprocessor when nothing says how much work there is.
const TEAMS_PER_MULTIPROCESSOR: u64 = 4;

/// What the program asked for. Zero is "not given".
#[derive(Clone, Copy, Debug, Default)]
pub struct Wishes {
    pub teams: u64,
    pub thread_limit: u64,
    /// The limit for a `teams` construct that has no `thread_limit`.
    pub default_thread_limit: u64,
    /// The `num_threads` of a parallel region directly inside.
    pub threads: u64,
    /// The iterations of the kernel's outermost divided loops, all multiplied.
    pub iterations: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub teams: u32,
    pub threads: u32,
}

/// The threads of each team. `most_threads` is the driver's limit for this kernel.
pub(crate) fn threads(
    facts: &KernelFacts,
    wishes: &Wishes,
    capacity: &Capacity,
    most_threads: u32,
) -> u32 {
    let given = [wishes.threads, wishes.thread_limit].into_iter().find(|&count| count > 0);
    let wanted = match (given, facts.division, wishes.iterations) {
        (Some(count), ..) => count,
        // A short loop is spread over all the multiprocessors, in whole warps.
        (None, Division::Threads, Some(iterations)) if wishes.teams == 0 => iterations
            .div_ceil(u64::from(capacity.multiprocessors) * u64::from(facts.iterations_per_thread))
            .clamp(1, facts.threads.into())
            .next_multiple_of(capacity.warp_size.into())
            .min(facts.threads.into()),
        (None, ..) => facts.threads.into(),
    };
    let limits = [wishes.thread_limit, facts.most_threads.into(), most_threads.into()];
    limits.into_iter().filter(|&limit| limit > 0).fold(wanted, u64::min).max(1) as u32
}

/// The number of teams. `resident` asks how many of them one multiprocessor holds at once.
pub(crate) fn teams<E>(
    facts: &KernelFacts,
    wishes: &Wishes,
    capacity: &Capacity,
    threads: u32,
    resident: impl FnOnce() -> Result<u32, E>,
) -> Result<u32, E> {
    let multiprocessors = u64::from(capacity.multiprocessors);
    let mut teams = match (facts.division, wishes.iterations) {
        (Division::OneTeam, _) => return Ok(1),
        _ if wishes.teams > 0 => wishes.teams,
        (Division::Teams, Some(iterations)) => iterations,
        (Division::Threads, Some(iterations)) => {
            iterations.div_ceil(u64::from(threads) * u64::from(facts.iterations_per_thread))
        }
        _ => multiprocessors * TEAMS_PER_MULTIPROCESSOR,
    };
    let one_each = multiprocessors * u64::from(facts.waves);
    if wishes.teams == 0 && facts.waves > 0 && teams > one_each {
        teams = teams.min(one_each * u64::from(resident()?.max(1)));
    }
    Ok(teams.clamp(1, capacity.most_teams.into()) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPACITY: Capacity =
        Capacity { multiprocessors: 8, warp_size: 32, most_teams: i32::MAX as u32 };

    fn shape(facts: &KernelFacts, wishes: Wishes) -> (u32, u32) {
        let threads = threads(facts, &wishes, &CAPACITY, 640);
        let resident = || Ok::<_, ()>(2048 / threads);
        (teams(facts, &wishes, &CAPACITY, threads, resident).unwrap(), threads)
    }

    fn over(iterations: u64) -> Wishes {
        Wishes { iterations: Some(iterations), ..Wishes::default() }
    }

    #[test]
    fn the_grid_covers_a_loop() {
        let facts = KernelFacts::new("k", Division::Threads);
        assert_eq!(shape(&facts, over(100_000)), (391, 256));
        assert_eq!(shape(&facts, over(300)), (5, 64));
        assert_eq!(shape(&facts, over(0)), (1, 32));
        assert_eq!(shape(&facts, over(u64::MAX)), (i32::MAX as u32, 256));
    }

    #[test]
    fn a_reduction_gets_no_more_teams_than_are_resident() {
        let facts = KernelFacts { waves: 1, ..KernelFacts::new("k", Division::Threads) };
        assert_eq!(shape(&facts, over(1 << 30)), (64, 256));
        assert_eq!(shape(&facts, Wishes { teams: 1000, ..over(1 << 30) }), (1000, 256));
    }

    #[test]
    fn clauses_are_met_as_far_as_the_kernel_allows() {
        let facts = KernelFacts::new("k", Division::Teams);
        assert_eq!(shape(&facts, Wishes { thread_limit: 7, threads: 33, ..over(9) }), (9, 7));
        assert_eq!(shape(&facts, Wishes { thread_limit: 1024, ..over(9) }), (9, 640));
        let serial = KernelFacts { most_threads: 1, ..KernelFacts::new("k", Division::OneTeam) };
        assert_eq!(shape(&serial, Wishes { thread_limit: 64, ..Wishes::default() }), (1, 1));
    }
}
