//! A process's place in an MPI job, as its launcher's variables give it.

/// Those of Open MPI, and of MPICH and its kin. Slurm's come last: a launcher that runs in a Slurm job
/// inherits that job's.
const VARIABLES: [[&str; 2]; 3] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    pub number: u32,
    pub count: u32,
}

impl Rank {
    /// `None` unless this process is one of several.
    pub fn of_this_process() -> Option<Rank> {
        let read = |name: &str| std::env::var(name).ok()?.parse().ok();
        let rank =
            |[number, count]: [&str; 2]| Some(Rank { number: read(number)?, count: read(count)? });
        VARIABLES.into_iter().find_map(rank).filter(|rank| rank.count > 1)
    }
}
