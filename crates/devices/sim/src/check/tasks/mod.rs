//! Races between kernels, copies, tasks and the host, judged by what orders them.
//!
//! Each thread, task and stream has a [`Past`]. A kernel, a copy or a stretch of host code is kept, with
//! the addresses that it touched, until every one of them follows it. Until then it is compared with
//! each new one that does not. A program with one thread and no deferred work keeps nothing.
//!
//! | Module | Job |
//! |---|---|
//! | `past`, `graph` | Sets of events, and how tasks pass them on |
//! | `threads` | What the host reports of its threads, tasks, locks and accesses |
//! | `foreign` | The waits of code that reports nothing |
//! | `stretch` | A thread's accesses between two synchronisations |
//! | `device` | What the runtimes report of mappings, copies, kernels and streams |
//! | `operations`, `wording` | Which of them conflict, and the findings |

mod device;
mod foreign;
pub(super) mod graph;
mod operations;
mod past;
mod stretch;
mod threads;
mod wording;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};

pub use foreign::Code;
pub use graph::Dependence;
use graph::{Gate, Task};
pub use operations::Occasion;
use operations::{Actor, History, Operation};
pub use past::Past;
pub use threads::Event;

use super::{Check, Language};
use crate::lock;

/// With more tasks than this, nothing is forgotten early: asking them all would take too long.
const MOST_ASKED: usize = 64;

type Id = u64;

/// A task of the host, which may be a thread's implicit one.
#[derive(Default)]
struct Member {
    task: Task,
    /// The barriers of its team, which take turns, and which of them is next.
    barriers: Option<([Gate; 2], usize)>,
    /// The task that has made its team, or that waits for it because it is not deferred.
    parent: Option<Id>,
    is_explicit: bool,
    is_detached: bool,
    has_begun: bool,
    is_awaited: bool,
}

#[derive(Default)]
struct State {
    /// All that can still do something.
    members: HashMap<Id, Member>,
    /// The threads whose start was not seen.
    strangers: HashMap<Id, Member>,
    last_id: Id,
    /// One of those has used a device, and nothing is known of how it was told to. So from then on each
    /// operation is taken to follow all that any thread does.
    trusts_threads: bool,
    /// Foreign code has made a task, so no more races are looked for.
    trusts_everything: bool,
    /// What the threads and the tasks that have ended follow.
    departed: Past,
    ended_tasks: Past,
    history: History,
    meetings: threads::Meetings,
    /// By their first addresses on the device.
    mappings: BTreeMap<u64, device::Mapped>,
}

/// The first member, which is the process's main thread.
const MAIN: Id = 0;

pub(super) struct Tasks {
    state: Mutex<State>,
    /// Signalled when a task ends, or a kernel is found waiting.
    progress: Condvar,
    has_waiting_kernel: AtomicBool,
    /// Whether anything is kept, or there is more than one member.
    is_concurrent: AtomicBool,
    has_operations: AtomicBool,
    /// Advances when something new is released.
    releases: AtomicU64,
}

impl Default for Tasks {
    fn default() -> Tasks {
        let members = HashMap::from([(MAIN, Member::default())]);
        Tasks {
            state: Mutex::new(State { members, ..State::default() }),
            progress: Condvar::new(),
            has_waiting_kernel: false.into(),
            is_concurrent: false.into(),
            has_operations: false.into(),
            releases: 0.into(),
        }
    }
}

/// What a thread of the host keeps.
#[derive(Default)]
struct Thread {
    /// The tasks that it is running, with the innermost last.
    running: Vec<Id>,
    stretch: stretch::Stretch,
    /// The time before the stretch began.
    began: u64,
    /// Stands in for the task's past while the thread does a stream's work.
    stream: Option<Past>,
    pace: threads::Pace,
    /// The address that it releases as it ends.
    handle: Option<u64>,
}

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::default();
}

/// Does nothing in a signal's handler that has interrupted the checker, or once the thread has ended.
#[inline]
fn with_thread<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    THREAD.try_with(|it| it.try_borrow_mut().ok().map(|mut it| work(&mut it))).ok().flatten()
}

impl Drop for Thread {
    fn drop(&mut self) {
        if let Some(check) =
            crate::driver::SIMULATOR.check.get().filter(|_| !self.running.is_empty())
        {
            check.step_in(self, |step| step.end_thread());
        }
    }
}

/// A thread while it has the state to itself, with its accesses so far dealt with.
struct Step<'a> {
    check: &'a Check,
    state: &'a mut State,
    thread: &'a mut Thread,
}

impl Check {
    /// Whether anything can be unordered with what this thread does next.
    #[inline]
    pub fn is_concurrent(&self) -> bool {
        self.has_company() || with_thread(|thread| thread.stream.is_some()) == Some(true)
    }

    /// The same, leaving aside that the thread may be doing a stream's work.
    #[inline]
    pub fn has_company(&self) -> bool {
        self.tasks.is_concurrent.load(Relaxed)
    }

    fn step<T>(&self, work: impl FnOnce(&mut Step) -> T) -> Option<T> {
        with_thread(|thread| self.step_in(thread, work))
    }

    fn step_in<T>(&self, thread: &mut Thread, work: impl FnOnce(&mut Step) -> T) -> T {
        let state = &mut *lock(&self.tasks.state);
        let mut step = Step { check: self, state, thread };
        step.end_stretch();
        let result = step.allowing_for_foreign_code(work);
        let is_alone = state.members.len() <= 1;
        if is_alone {
            state.close();
        }
        let is_concurrent = !is_alone || !state.history.is_empty();
        if self.tasks.is_concurrent.swap(is_concurrent, Relaxed) != is_concurrent {
            super::host::quiet::forget();
        }
        self.tasks.has_operations.store(state.history.has_operations(), Relaxed);
        thread.began = state.history.now;
        result
    }
}

impl State {
    fn add(&mut self, member: Member) -> Id {
        self.last_id += 1;
        self.members.insert(self.last_id, member);
        self.last_id
    }

    fn close(&mut self) {
        if self.members.len() <= MOST_ASKED {
            self.history.close(self.members.values().map(|member| &member.task.past));
        }
    }

    /// What any thread follows.
    fn past_of_threads(&self) -> Past {
        let mut all = self.departed.clone();
        for member in self.members.values().chain(self.strangers.values()) {
            if !member.is_explicit {
                all.join(&member.task.past);
            }
        }
        all
    }
}

impl Step<'_> {
    fn id(&mut self) -> Id {
        if self.thread.running.is_empty() {
            // SAFETY: neither call has any requirement.
            let is_main = unsafe { libc::gettid() == libc::getpid() };
            self.state.last_id += 1;
            self.thread.running.push(if is_main { MAIN } else { self.state.last_id });
        }
        self.thread.running[self.thread.running.len() - 1]
    }

    fn member(&mut self) -> &mut Member {
        let id = self.id();
        match self.state.members.get_mut(&id) {
            Some(member) => member,
            None => self.state.strangers.entry(id).or_default(),
        }
    }

    fn is_stranger(&mut self) -> bool {
        let id = self.id();
        !self.state.members.contains_key(&id)
    }

    /// What the thread's next operation follows.
    fn past(&mut self) -> &mut Past {
        if self.thread.stream.is_none() {
            return &mut self.member().task.past;
        }
        self.thread.stream.get_or_insert_default()
    }

    /// Makes up for the order that cannot be seen, before the thread uses a device or starts a task.
    fn allow_for_strangers(&mut self) {
        if self.is_stranger() {
            self.state.trusts_threads = true;
            self.follow_ended_tasks();
        }
        if self.state.trusts_threads {
            let all = self.state.past_of_threads();
            self.past().join(&all);
        }
    }

    fn end_stretch(&mut self) {
        let (touches, renewed) = self.thread.stretch.take();
        if !touches.is_empty() && !self.is_stranger() {
            self.perform(Operation::new(Actor::Host, Language::OpenMp, touches, self.thread.began));
        }
        if !renewed.is_empty() {
            self.state.history.renew(renewed);
        }
    }

    /// Reports what an operation races with, and keeps it.
    fn perform(&mut self, operation: Operation) {
        if self.state.trusts_everything {
            return;
        }
        self.allow_for_strangers();
        let (check, mut past) = (self.check, std::mem::take(self.past()));
        self.state.history.compare(&operation, &past, |conflicts| {
            wording::findings(check, &conflicts)
                .for_each(|it| check.log.report_without_callers(it));
        });
        self.state.history.add(operation, &mut past);
        *self.past() = past;
    }
}
