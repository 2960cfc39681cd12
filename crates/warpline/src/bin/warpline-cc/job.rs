//! Gathers the findings of an MPI job in which each rank runs its own `warpline check`.
//!
//! The ranks share a folder, with a journal for each and a mark for each that has ended. The last to end
//! claims the folder by renaming it, and reports for all. A launcher ends the whole job as soon as one
//! rank fails, so a rank that has failed stays until the report is written.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use warpline_findings::Rank;

/// How long to wait for ranks that may never end, or never start a check.
const PATIENCE: Duration = Duration::from_secs(3);
const LONGEST_REPORT: Duration = Duration::from_secs(60);
const STEP: Duration = Duration::from_millis(20);

pub struct Job {
    rank: Rank,
    folder: PathBuf,
    journal: File,
}

pub enum Turn {
    /// This rank is to report these findings of all, while it holds the claim.
    Reports(String, Claim),
    /// Another rank reports. These findings came too late for it.
    Leaves(String),
}

pub struct Claim(PathBuf);

impl Drop for Claim {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

/// What all ranks of this job share, and no other job has.
fn identity() -> u64 {
    let launchers = [
        ["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"],
        ["SLURM_STEP_ID", "SLURM_JOB_ID"],
    ];
    let mut hasher = DefaultHasher::new();
    match launchers.map(|names| names.map(env::var_os)).iter().find(|values| values[0].is_some()) {
        Some(values) => values.hash(&mut hasher),
        None => std::os::unix::process::parent_id().hash(&mut hasher),
    }
    hasher.finish()
}

/// Machines rarely share their temporary folders, and usually their working folder.
fn shared_folder(rank: Rank) -> io::Result<PathBuf> {
    let is = |name, value: u32| env::var(name).is_ok_and(|it| it == value.to_string());
    let is_local =
        is("OMPI_COMM_WORLD_LOCAL_SIZE", rank.count) || is("MPI_LOCALNRANKS", rank.count);
    if is_local { std::path::absolute(env::temp_dir()) } else { env::current_dir() }
}

fn text_of(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn files_named(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let paths: io::Result<Vec<_>> = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
    Ok(paths?
        .into_iter()
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .collect())
}

impl Job {
    pub fn join(rank: Rank) -> Result<Job> {
        let (parent, user) = (shared_folder(rank)?, fs::metadata("/proc/self")?.uid());
        // A rank's script may check several programs in turn.
        for round in 0.. {
            let folder = parent.join(format!(".warpline-check-{:016x}-{round}", identity()));
            let cannot =
                || format!("cannot use {} to gather the ranks' findings", folder.display());
            fs::DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&folder)
                .with_context(cannot)?;
            ensure!(
                fs::symlink_metadata(&folder)?.uid() == user,
                "{}: it is another user's",
                cannot()
            );
            match File::create_new(folder.join(format!("{}.journal", rank.number))) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                journal => return Ok(Job { rank, journal: journal.with_context(cannot)?, folder }),
            }
        }
        unreachable!("the rounds have no end")
    }

    pub fn journal(&self) -> PathBuf {
        self.folder.join(format!("{}.journal", self.rank.number))
    }

    /// This rank's program has ended. `is_ending` says whether the launcher has begun to end the job.
    pub fn finish(self, has_failed: bool, is_ending: impl Fn() -> bool) -> Result<Turn> {
        let (began, claimed) = (Instant::now(), self.folder.with_added_extension("claimed"));
        // The folder is gone if another rank has claimed it.
        fs::write(self.journal().with_extension("ended"), "").ok();
        let count = |extension| files_named(&self.folder, extension).map(|files| files.len());
        while let (Ok(ended), Ok(joined)) = (count("ended"), count("journal")) {
            let has_waited = began.elapsed() > PATIENCE && (has_failed || ended == joined);
            if ended >= self.rank.count as usize || has_waited || is_ending() {
                match fs::rename(&self.folder, &claimed) {
                    Ok(()) => return Self::collect(Claim(claimed)),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => break,
                    Err(error) => return Err(error).context("cannot gather the ranks' findings"),
                }
            }
            if !has_failed && ended < joined {
                return Ok(Turn::Leaves(String::new()));
            }
            thread::sleep(STEP);
        }
        while claimed.exists() && began.elapsed() < LONGEST_REPORT {
            thread::sleep(STEP);
        }
        // The launcher gives the status of the first rank that fails, which is to be the reporter.
        thread::sleep(if has_failed { 10 * STEP } else { Duration::ZERO });
        Ok(Turn::Leaves(text_of(&self.journal)?))
    }

    /// Empties each journal, so that a rank which is still running can tell what is new.
    fn collect(claim: Claim) -> Result<Turn> {
        let mut all = String::new();
        for path in files_named(&claim.0, "journal")? {
            let journal = File::options().read(true).write(true).open(path)?;
            all += &text_of(&journal)?;
            journal.set_len(0)?;
        }
        Ok(Turn::Reports(all, claim))
    }
}
