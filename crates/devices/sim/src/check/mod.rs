//! The checker: finds races, unwritten and stale data and bad addresses, and names their variables.
//!
//! | Module | Job |
//! |---|---|
//! | `order` | Happens-before: barriers, fences and atomics |
//! | `shadow` | The last accesses of each word, and which of them a new one races with |
//! | `launch` | What the executor calls while a kernel runs |
//! | `tasks`, `cells` | Races between kernels, copies, tasks and the host |
//! | `host` | The host's side of mapped data |
//! | `wording`, `faults`, `lost_writes` | Findings, in the user's terms |
//! | `log`, `callers` | The findings so far, each once, and the host's calls that led to them |
//! | `journal`, `signals` | Saving findings for `warpline check`, also as the program crashes |
//!
//! See `docs/checking.md`.

mod callers;
mod cells;
mod faults;
pub mod host;
mod indices;
pub mod journal;
pub(crate) mod launch;
mod log;
mod lost_writes;
mod order;
mod shadow;
mod signals;
pub mod tasks;
mod wording;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use warpline_findings::{Finding, Kind, Place};

pub use self::callers::callers;
pub use self::indices::{Dimension, Shape};
use self::log::Log;
use crate::memory::AddressSpace;
pub use crate::watch::Description;

/// The language of the program, which decides the words and the advice of findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    OpenMp,
    Shader,
    Cuda,
}

/// A module that ends in this comment is of [`Language::Cuda`], whatever the rest of the program is.
pub const CUDA_MODULE: &str = "\n// language: CUDA\n";

/// What the checker keeps from launch to launch. [`crate::enable_check`] makes it.
pub struct Check {
    language: Language,
    addresses: Arc<AddressSpace>,
    log: Arc<Log>,
    mappings: host::Mappings,
    tasks: tasks::Tasks,
}

impl Check {
    pub(crate) fn new(language: Language, addresses: Arc<AddressSpace>) -> Check {
        addresses.start_watching();
        let (log, mappings, tasks) = Default::default();
        Check { language, addresses, log, mappings, tasks }
    }

    /// Says what a range of device memory holds.
    pub fn describe(&self, description: Description) {
        if !host::is_in_device_window(description.range.start) {
            return self.describe_shared(description);
        }
        let allocation = self.addresses.holding(description.range.start, 0);
        if let Some(watch) = allocation.as_ref().and_then(|allocation| allocation.watch.as_ref()) {
            watch.describe(description);
        }
    }

    /// Notes where the program has allocated memory that has no name yet.
    pub fn allocated(&self, range: std::ops::Range<u64>) {
        self.describe(Description { range, directive: Some(callers()), ..Description::default() });
    }

    /// Whether an address is in global memory that is no team's own.
    fn is_for_all_teams(&self, address: u64) -> bool {
        let allocation = self.addresses.holding(address, 1);
        let watch = allocation.as_ref().and_then(|it| it.watch.as_ref());
        address >> 48 == 0 || watch.is_some_and(|it| !it.is_set_aside.load(Relaxed))
    }

    fn language_of(&self, program: &crate::program::Program) -> Language {
        if program.is_cuda { Language::Cuda } else { self.language }
    }

    /// Adds a finding that a runtime has made, unless it is known.
    pub fn report(&self, finding: Finding) {
        self.log.report(finding);
    }

    /// The findings since the last call. None is ever returned twice.
    pub fn take_findings(&self) -> Vec<Finding> {
        self.log.take()
    }
}
