//! Threads that libomp takes for initial threads, because it did not start them.
//!
//! They are kept for reuse, and so is the team that libomp builds for each.

use crate::order_hooks::report;
use crate::process::fail;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use warpline_runtime::{Error, lock};
use warpline_sim::check::tasks::Event;

/// As much as a main thread usually has.
const STACK_SIZE: usize = 8 << 20;

type Job = &'static (dyn Fn() + Sync);

struct RootThread {
    jobs: Sender<Job>,
    done: Receiver<()>,
}

static IDLE: Mutex<Vec<RootThread>> = Mutex::new(Vec::new());

/// Runs a job on such a thread, and waits for it.
pub fn run(job: &(dyn Fn() + Sync)) {
    run_beside(1, job, || {});
}

/// Runs a job on each of `count` such threads while this one does its `own`, and waits for them.
pub fn run_beside(count: usize, job: &(dyn Fn() + Sync), own: impl FnOnce()) {
    let ended = || fail(&Error::new("a thread ended while it ran a target region on the host"));
    // To the checker they are a team, which the caller waits for.
    let key = std::ptr::from_ref(&job).addr() as u64;
    let job: &(dyn Fn() + Sync) = &|| {
        report(Event::Enter { key });
        job();
        report(Event::Leave);
    };
    report(Event::Fork { key });
    // SAFETY: this function returns only once the threads have finished with the job.
    let job = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Job>(job) };
    let give_job = |_| {
        let idle = lock(&IDLE).pop();
        let thread = idle.unwrap_or_else(start);
        thread.jobs.send(job).unwrap_or_else(|_| ended());
        thread
    };
    let threads: Vec<_> = (0..count).map(give_job).collect();
    own();
    threads.iter().for_each(|thread| thread.done.recv().unwrap_or_else(|_| ended()));
    lock(&IDLE).extend(threads);
    report(Event::Join { key });
}

fn start() -> RootThread {
    let (jobs, inbox) = channel::<Job>();
    let (ended, done) = channel();
    let serve = move || {
        for job in inbox {
            job();
            let _ = ended.send(());
        }
    };
    if let Err(error) = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(serve) {
        fail(&Error::new(format!("cannot start a thread for a target region: {error}")));
    }
    RootThread { jobs, done }
}
